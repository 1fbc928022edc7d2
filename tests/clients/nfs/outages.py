# SPDX-License-Identifier: GPL-2.0-only
"""A server that falls silent, reboots and returns, and how soon its mounts notice."""

import re
import time
from contextlib import contextmanager

from harness import step
from harness.link import move_to_namespace, silence

from .nfs import DD, EXPORT, START_NFSD, STOP_NFSD, Mount, give_data

# Seconds in which data must move again
RECOVERY = 10
TRACING = "/sys/kernel/tracing"
ENETUNREACH, EHOSTUNREACH = 101, 113


@contextmanager
def traced(client, *events):
    """Gives a function that reads the trace."""
    client.run(f"[ -e {TRACING}/trace ] || mount -t tracefs tracefs {TRACING}\n"
               f"echo >{TRACING}/trace; echo {' '.join(events)} >{TRACING}/set_event")
    yield lambda: client.run(f"cat {TRACING}/trace")
    client.run(f"echo >{TRACING}/set_event")


def reboot(client, server, seconds, writers, version="3", options=""):
    """Each writer has one WRITE waiting. The server forgets the connection, and says nothing."""
    give_data("block", 8192, client, server)
    with Mount(client, server, version, options) as mount:
        # Each writer opens its file, and then waits for its data at a gate.
        job = client.start(f"""
            for ((n = 0; n < {writers}; n++)); do
                mkfifo /tmp/gate$n
                {DD} if=/tmp/gate$n |
                    {DD} of=/mnt/waiting$n bs=8192 iflag=fullblock oflag=direct &
            done
            wait
        """)
        client.run(f"""
            until [ "$(ls -l /proc/[0-9]*/fd/1 2>&1 | grep -c /mnt/waiting)" = {writers} ]; do
                sleep 0.5
            done
        """)
        connections = mount.total("connect_count")
        with silence(client, server):
            client.run(f'for gate in /tmp/gate*; do {DD} if=/tmp/block of=$gate bs=8192; done')
            server.run(f"{STOP_NFSD}; {START_NFSD}")
            time.sleep(seconds)
            assert job.status is None, job.output
            written = mount.operations("WRITE")
        start = time.monotonic()
        client.wait_until(lambda: mount.operations("WRITE") > written, "a WRITE")
        took = time.monotonic() - start
        assert not job.wait(), job.output
        print(f"  (data moved {took:.1f} s after the server's return)")
        assert took < RECOVERY + (0 if version == "3" else 10), took
        assert mount.total("connect_count") == connections + 1, mount.transports()
    client.run("rm /tmp/gate*")
    sums = server.run(f"md5sum /tmp/block {EXPORT}/waiting*; rm {EXPORT}/waiting*")
    sums = [line.split()[0] for line in sums.splitlines()]
    assert sums == sums[:1] * (1 + writers), sums


def connect_errors(trace):
    return set(map(int, re.findall(r"rpc_connect_status: .* status=-(\d+)", trace)))


def mount_too_early(client, server):
    """Linux 6.15 and later fail even a hard mount's writes in a container after ENETUNREACH."""
    mount = Mount(client, server, "4.2")
    with step("a mount keeps trying while the server is silent on ARP"), \
            traced(client, "rpc_connect_status", "kdapl_nfs:*") as trace:
        mark = client.mark()
        with silence(client, server):
            job = client.start(f"ip neigh flush all; mkdir -p /mnt; {mount.command}")
            client.wait_for("no RDMA device leads there", mark)
            # mount.nfs gives up after 6 s of errors that it takes as final.
            time.sleep(8)
            assert job.status is None, job.output
        job.wait()
        client.run("umount /mnt")
        errors = connect_errors(trace())
        assert EHOSTUNREACH in errors and ENETUNREACH not in errors, errors
        for event in ("connect: .* err=0", "call: xid=", "reply: .* err=0"):
            assert re.search(f"kdapl_nfs_{event}", trace()), event

    with step("without a route it fails at once"):
        output = client.fails(mount.command.replace(server.address, "198.51.100.1"), timeout=30)
        assert "Network is unreachable" in output, output


def in_container(client, server):
    """Moves the client's interface and device into a network namespace, and leaves them there."""
    move_to_namespace(client, "box")
    mount = Mount(client, server, "3")
    mount.command = f"nsenter --net=/run/netns/box {mount.command}"
    with step("a hard mount in a container loses nothing while the server is silent on ARP"), mount:
        assert "fatal_neterrors=ENETDOWN:ENETUNREACH" in client.run("grep /mnt /proc/mounts")
        mark = client.mark()
        with silence(server):
            job = client.start(f"ip -n box neigh flush all\n"
                               f"{DD} if=/tmp/data of=/mnt/kept bs=1M conv=fsync")
            client.wait_for("no RDMA device leads there", mark)
            time.sleep(8)
            assert job.status is None, job.output
        job.wait()
        server.run(f"cmp /tmp/data {EXPORT}/kept")
