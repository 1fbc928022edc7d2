# SPDX-License-Identifier: GPL-2.0-only
"""An NFS/RDMA server in one guest, and mounts of it in the other.

A guest for which kdapl_nfs was built uses that, and any other rpcrdma.
"""

import random
import re
import shlex
from contextlib import contextmanager

from harness.link import prepare_link

NFS_PACKAGES = ["nfs-common", "nfs-kernel-server"]
PACKAGES = [*NFS_PACKAGES, "attr", "fio"]
TWO_GUESTS = dict(build=["clients/nfs"], guest_packages=PACKAGES)
EXPORT = "/srv/export"
EXPORT_OPTIONS = "rw,fsid=0,insecure,no_root_squash,no_subtree_check"
MIB = 1 << 20
DATA_SIZE = 2 * MIB + 4099
# Being static, it starts several times faster under emulation.
DD = "busybox dd status=none"

# The "xprt: rdma" line of mountstats, under the names that nfs-utils uses.
COLUMNS = """port bind_count connect_count connect_time idle_time rpcsends rpcreceives badxids
    inflightsends backlogutil read_segments write_segments reply_segments total_rdma_req
    total_rdma_rep pullup fixup hardway failed_marshal bad_reply nomsg_calls recovered_mrs
    orphaned_mrs allocated_mrs local_invalidates empty_sendctx_q reply_waits_for_send""".split()

# As on real fabrics. Under emulation the cost is in the packets.
JUMBO_FRAMES = "echo 9000 >/sys/class/net/net0/mtu"
# nfsd gives no delegation while lockd is in its grace period.
START_NFSD = ("echo 'rdma 20049' >/proc/fs/nfsd/portlist; echo 8 >/proc/fs/nfsd/threads; "
              "echo Y >/proc/fs/lockd/nlm_end_grace")
STOP_NFSD = "echo 0 >/proc/fs/nfsd/threads"

# A transport is destroyed a moment after its last user has gone.
AWAIT_UNUSED = "while grep -qsvx 0 /sys/module/{}/refcnt; do sleep 0.1; done"


def has_kdapl(guest):
    return "kdapl_nfs" in guest.modules


def load_transport(guest):
    return guest.insmod_script("kdapl_nfs") if has_kdapl(guest) else "modprobe rpcrdma"


def start_server(client, server, start=True, within=""):
    """Returns the job, so that the client can get ready meanwhile.

    NFS is not served over TCP, so that nothing can fall back to it.
    """
    # svcrdma keeps an MR of a WRITE whose connection ends, whoever the client is.
    if server.device == "siw" and not has_kdapl(server):
        server.excuse(r"WARNING: .* ib_destroy_qp_user")
    if client:
        client.run(JUMBO_FRAMES)
    starter = f"{load_transport(server)}; {within} bash -ec {shlex.quote(START_NFSD)}"
    return server.start(f"""
        {JUMBO_FRAMES * (not within)}
        modprobe nfsd
        mkdir -p /srv /run/rpcbind /var/lib/nfs/rpc_pipefs
        touch /var/lib/nfs/{{etab,rmtab}}
        mount -t tmpfs tmpfs /srv
        {within} mount -t nfsd nfsd /proc/fs/nfsd
        {within} mount -t rpc_pipefs rpc_pipefs /var/lib/nfs/rpc_pipefs
        mkdir {EXPORT}
        rm /etc/passwd
        printf '%s::%d:0::/:/bin/false\\n' root 0 _rpc 100 >/etc/passwd
        rm -f /etc/nfs.conf
        {within} nfsdcld
        {within} rpcbind
        {within} exportfs -i -o {EXPORT_OPTIONS} '*:/srv'
        {within} rpc.mountd --no-udp
        echo {MIB} >/proc/fs/nfsd/max_block_size
        echo 10 >/proc/fs/nfsd/nfsv4gracetime
        {starter * start}
    """)


def stop_server(server):
    server.run(STOP_NFSD)
    await_unused(server)


@contextmanager
def serving(client, server, load=True, names=200, **how):
    """Both guests get /tmp/data, and the export a directory "many" of long names."""
    prepare_link(client, server)
    starting = start_server(client, server, **how)
    if load and has_kdapl(client):
        client.insmod("kdapl_nfs")
    give_data("data", DATA_SIZE, client, server)
    starting.wait()
    server.run(f"mkdir {EXPORT}/many; for n in {{1..{names}}}; do "
               f": >{EXPORT}/many/$n-{'n' * 200}; done")
    yield
    await_unused(client)
    if has_kdapl(server):
        stop_server(server)


def give_data(name, size, *guests):
    """Puts the same random bytes into /tmp/NAME in each guest."""
    data = random.Random(name).randbytes(size)
    for guest in guests:
        (guest.share / name).write_bytes(data)
    for job in [guest.start(f"cp {name} /tmp") for guest in guests]:
        job.wait()


def parse_transports(stats):
    return [dict(zip(COLUMNS, map(int, line.split()), strict=True))
            for line in re.findall(r"^\txprt:\trdma (.*)", stats, re.MULTILINE)]


class Mount:
    def __init__(self, client, server, version, options="", ipv6=False, path="/mnt", address=None):
        self.client = client
        self.server = server
        self.path = path
        address = address or (f"[{server.address6}]" if ipv6 else server.address)
        options = f"vers={version},proto=rdma{'6' * ipv6},port=20049,{options}".rstrip(",")
        if version == "3":
            source, options = EXPORT, f"{options},mountproto=tcp{'6' * ipv6},nolock"
        else:
            source = "/export"
        self.command = f"mount -t nfs -o {options} {address}:{source} {path}"

    def __enter__(self):
        self.client.run(f"mkdir -p {self.path}; {self.command}")
        return self

    def __exit__(self, error, *_):
        if not error:
            self.client.run(f"umount {self.path}")

    def stats(self):
        everything = self.client.run('echo "$(</proc/self/mountstats)"')
        return next(part for part in everything.split("\ndevice ")
                    if f" mounted on {self.path} with fstype nfs" in part)

    def transports(self):
        return parse_transports(self.stats())

    def total(self, column):
        return sum(transport[column] for transport in self.transports())

    def operations(self, name):
        return int(re.search(rf"^\s+{name}: (\d+)", self.stats(), re.MULTILINE)[1])

    def assert_kdapl_carried_it(self, *ends):
        """Each RPC was a receive of kDAPL's, on a connection that never broke."""
        transports = self.transports()
        replies = sum(transport["rpcreceives"] for transport in transports)
        ends = ends or [end for end in (self.client, self.server) if has_kdapl(end)]
        assert ends
        for end in ends:
            objects = end.run("[ ! -d /sys/module/rpcrdma ]; "
                              'echo "$(</sys/kernel/debug/kdapl/objects)"')
            receives = re.findall(r"EP .*owner=kdapl_nfs .*recv_ops=(\d+)", objects)
            assert 0 < replies <= sum(map(int, receives)), (replies, objects)
        for transport in transports:
            assert (transport["connect_count"], transport["bad_reply"]) == (1, 0), transport


def await_unused(client, module="kdapl_nfs"):
    client.run(AWAIT_UNUSED.format(module), timeout=60)
