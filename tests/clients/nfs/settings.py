# SPDX-License-Identifier: GPL-2.0-only
"""What an administrator has set up for rpcrdma: sysctls, swap files, and room in memory."""

import re

from harness import step
from harness.memory import assert_as_documented, kernel_memory_kib

from . import failures, nfs, outages, workloads
from .nfs import DD, EXPORT, Mount

SYSCTL = "/proc/sys/sunrpc"


def list_sysctls(client):
    return client.run(f"cd {SYSCTL}; grep . rdma_*")


def sysctls(client, server):
    with step("the sunrpc.rdma_* sysctls take effect"), \
            outages.traced(client, "kdapl_nfs_connect", "kdapl_nfs_reply") as trace:
        assert "Invalid argument" in client.fails(f"echo 3 >{SYSCTL}/rdma_slot_table_entries")
        client.run(f"cd {SYSCTL}; echo 5 >rdma_slot_table_entries\n"
                   "echo 2500 >rdma_max_inline_read; echo 1024 >rdma_max_inline_write")
        with Mount(client, server, "3") as mount:
            workloads.odd_sizes(mount, server)
            mount.assert_kdapl_carried_it()
            report = client.run(f"cat {failures.TRANSPORTS}/xprt_info")
            assert re.search(r"max_num_slots=5\b", report), report
        assert "inline_send=1024 inline_receive=2048" in trace()
        client.run(f"cd {SYSCTL}; echo 16384 >rdma_slot_table_entries\n"
                   "echo 4096 | tee rdma_max_inline_*")
        with Mount(client, server, "4.2") as mount:
            mount.assert_kdapl_carried_it()
        client.run(f"echo 128 >{SYSCTL}/rdma_slot_table_entries")


def swap(client, server):
    with step("pages go to a swap file, and come back over a new connection"), \
            Mount(client, server, "3") as mount:
        server.run(f"cd {EXPORT}; {DD} if=/dev/zero of=swap bs=1M count=32; chmod 600 swap\n"
                   "busybox mkswap swap")
        client.run(f"""
            busybox swapon /mnt/swap; busybox swapoff /mnt/swap; busybox swapon /mnt/swap
            groups=/sys/fs/cgroup
            mount -t cgroup2 cgroup2 $groups
            echo +memory >$groups/cgroup.subtree_control
            mkdir $groups/swapper
            (echo $BASHPID >$groups/swapper/cgroup.procs; cp /tmp/data /tmp/swapped)
            echo 2M >$groups/swapper/memory.reclaim || true
            [ $(<$groups/swapper/memory.swap.current) -ge {nfs.MIB} ]
        """)
        failures.restart_server(client, server)
        client.run("busybox cmp /tmp/data /tmp/swapped; busybox swapoff /mnt/swap")
        assert mount.operations("READ") > 0 and mount.total("connect_count") == 2


def memory_per_connection(client, server, module, connections=8):
    """In KiB: after the mount, and after 64 direct reads and writes at a time on each."""
    before = kernel_memory_kib(client)
    with Mount(client, server, "3", f"nconnect={connections}"):
        client.run(f"for ((n = 0; n < {connections}; n++)); do busybox stat -f /mnt; done")
        idle = kernel_memory_kib(client)
        client.run(f"fio --name=deep --filename=/mnt/deep --size=8M --direct=1 --ioengine=libaio "
                   f"--rw=randrw --bs=8k --iodepth={64 * connections} --minimal; rm /mnt/deep")
        busy = kernel_memory_kib(client)
    nfs.await_unused(client, module)
    return (idle - before) // connections, (busy - before) // connections


def memory(client, server):
    with step("a connection takes no more memory than one of rpcrdma"):
        client.run("modprobe rpcrdma")
        # The first mount loads modules and fills caches.
        memory_per_connection(client, server, "rpcrdma", connections=1)
        theirs = memory_per_connection(client, server, "rpcrdma")
        keys = list_sysctls(client)
        client.run("rmmod rpcrdma")
        client.insmod("kdapl_nfs")
        ours = memory_per_connection(client, server, "kdapl_nfs")
        print(f"  (KiB when idle and when busy: kdapl_nfs {ours}, rpcrdma {theirs})")
        assert ours[0] <= theirs[0] and ours[1] <= theirs[1]
        assert_as_documented(ours[0], "nfs.rst", r"A connection takes (\S+) MiB")
    with step("the sysctls have the names and defaults of rpcrdma's"):
        assert list_sysctls(client) == keys
