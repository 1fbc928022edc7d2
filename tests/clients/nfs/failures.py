# SPDX-License-Identifier: GPL-2.0-only
"""Things that go wrong under a mount, and I/O that must not notice."""

from contextlib import contextmanager

from harness.link import silence

from .nfs import DD, EXPORT, START_NFSD, STOP_NFSD, give_data

SIZE = 200003
# After so many files a loop starts to replace them, or a long test would fill the export.
FILES = 400
TRANSPORTS = "/sys/kernel/sunrpc/xprt-switches/*/xprt-*-rdma"


class Load:
    """Two loops that write new files and read them back, direct and buffered."""

    def __init__(self, mount, server):
        self.mount = mount
        self.server = server

    def __enter__(self):
        client = self.mount.client
        give_data("load", SIZE, client, self.server)
        client.run(f"mkdir {self.mount.path}/load; rm -f /tmp/stop")
        self.jobs = [client.start(f"""
            for ((n = 0; ; n++)); do
                [ ! -e /tmp/stop ] || exit 0
                file={self.mount.path}/load/{name}$((n % {FILES}))
                {DD} if=/tmp/load of=$file {how}
                {DD} if=$file bs=131073 iflag=direct | busybox cmp - /tmp/load
                echo done
            done
        """) for name, how in [("direct", "bs=50001 oflag=direct"), ("cached", "bs=1M conv=fsync")]]
        self.await_progress()
        return self

    def files(self):
        for job in self.jobs:
            if job.status:
                job.wait()
        return [job.output.count("done") for job in self.jobs]

    def await_progress(self):
        before = self.files()
        self.mount.client.wait_until(
            lambda: all(new > old for old, new in zip(before, self.files())), "I/O to go on", 180)

    @contextmanager
    def survives(self):
        """The body must cost the mount its connection."""
        before = self.mount.total("connect_count")
        yield
        self.await_progress()
        assert self.mount.total("connect_count") > before

    def __exit__(self, error, *_):
        if error:
            return
        self.mount.client.run("touch /tmp/stop")
        for job in self.jobs:
            job.wait()
        # Returns the delegations. After a cut link the server may recall them on the dead
        # connection, and would wait for a whole lease.
        self.mount.client.run("echo 2 >/proc/sys/vm/drop_caches")
        sums = self.server.run(f"md5sum /tmp/load {EXPORT}/load/*; rm -r {EXPORT}/load")
        sums = [line.split()[0] for line in sums.splitlines()]
        assert sums == sums[:1] * (1 + sum(min(count, FILES) for count in self.files())), sums


def await_drop(client):
    client.run(f"while grep -qw CONNECTED {TRANSPORTS}/xprt_state; do sleep 0.2; done")


def restart_server(client, server):
    server.run(STOP_NFSD)
    await_drop(client)
    server.run(START_NFSD)


@contextmanager
def link_cut(client, server):
    """Ends no sooner than the client has noticed."""
    with silence(client, server):
        yield
        await_drop(client)


def replace_device(client):
    mark = client.mark()
    client.run(f"rdma link delete {client.adapter}")
    client.wait_for("no RDMA device leads there", mark)
    client.run(f"rdma link add {client.adapter} type {client.device} netdev {client.netdev}")


def kill_blocked(client, command):
    """Kills a program that is waiting for an RPC."""
    client.run(f"""
        {command} &
        until [[ $(</proc/$!/wchan) = rpc_wait* ]]; do sleep 0.1; done
        kill -KILL $!
        wait $! || [ $? = 137 ]
    """, timeout=30)


def kill_listings(client, count):
    """The replies to READDIR come through memory that the killed program gives up."""
    client.run(f"""
        for ((n = 0; n < {count}; n++)); do
            touch /mnt/many
            busybox ls /mnt/many >/dev/null &
            sleep 0.$((RANDOM % 3))$((RANDOM % 10))
            kill -KILL $! || true
            wait $! || [ $? = 137 ]
        done
    """, timeout=900)


def drop_connections(client, server, count):
    """Giving a transport its address anew makes it reconnect.

    A writer that finds the transport locked by a sender is not woken by sunrpc when that
    has finished. It can be killed, and has then changed nothing.
    """
    client.run(f"""
        for ((n = 0; n < {count}; n++)); do
            for file in {TRANSPORTS}/dstaddr; do
                until busybox timeout -s KILL 2 busybox echo {server.address} >$file; do
                    [ $? = 137 ]
                done
            done
            sleep 0.$((RANDOM % 10))
        done
    """, timeout=900)
