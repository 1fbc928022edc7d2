# SPDX-License-Identifier: GPL-2.0-only
"""The server's instructions per RPC and memory per connection, beside svcrdma."""

import re
from contextlib import ExitStack, contextmanager

from bench.measure import CLOCK, FIGURES, Table, save
from clients.nfs import costs, nfs
from harness import guest_test
from harness.memory import kernel_memory_kib

from . import serve

ROUNDS = 5
SAMPLE_PORT = 7000
ADDRESSES = [f"192.0.2.{100 + n}" for n in range(10)]
CONNECTIONS = 10


@contextmanager
def served_by(server, module):
    load = server.insmod_script(module) if module in server.modules else f"modprobe {module}"
    server.run(f"{load}; {nfs.START_NFSD}")
    yield
    server.run(nfs.STOP_NFSD)
    nfs.await_unused(server, module)
    server.run(f"rmmod {module}")


def count_rpcs(text):
    return int(re.search(r"^rpc (\d+)", text, re.MULTILINE)[1])


@guest_test(kernels=["stock-6.12"], devices=["rxe"], peer="plain", icount=True, **nfs.TWO_GUESTS)
def beside_svcrdma(server, client):
    nfs.start_server(client, server, start=False).wait()
    server.run(f"head -c 8M /dev/zero >{nfs.EXPORT}/data")
    server.start(f"busybox nc -ll -p {SAMPLE_PORT} -e busybox cat {CLOCK} /proc/net/rpc/nfsd")
    sample = f"busybox nc {server.address} {SAMPLE_PORT}"

    results = {"rpcrdma": [], "kdapl_nfs": []}
    for _ in range(ROUNDS):
        for module, rounds in results.items():
            with served_by(server, module), nfs.Mount(client, server, "4.2", "actimeo=0") as mount:
                rounds.append(costs.measure(client, sample, count_rpcs))
                if module == "kdapl_nfs":
                    mount.assert_kdapl_carried_it()

    table = Table("NFS 4.2 server: instructions per RPC", "svcrdma", "kdapl_nfs")
    for name in costs.NAMES:
        table.add(name, *([each[name] for each in rounds] for rounds in results.values()),
                  max_ratio=1)
    save(FIGURES / "nfsd.txt", table)


def memory_per_connection(client, server):
    """In KiB: once all are there, and after 16 direct reads and writes at a time on each."""
    before = kernel_memory_kib(server)
    with ExitStack() as stack:
        mounts = [stack.enter_context(nfs.Mount(client, server, "3", f"nconnect={CONNECTIONS}",
                                                path=f"/tmp/{address}", address=address))
                  for address in ADDRESSES]
        client.run("busybox stat -f " + " ".join(mount.path for mount in mounts
                                                 for _ in range(CONNECTIONS)))
        idle = kernel_memory_kib(server)
        client.run("fio --thread --size=2M --direct=1 --ioengine=libaio --rw=randrw --bs=8k "
                   f"--iodepth={16 * CONNECTIONS} --minimal "
                   + " ".join(f"--name=deep --filename={mount.path}/data --stonewall"
                              for mount in mounts), timeout=600)
        busy = kernel_memory_kib(server)
        connects = [each["connect_count"] for mount in mounts for each in mount.transports()]
        assert connects == [1] * 100, connects
    return [(after - before) / len(connects) for after in (idle, busy)]


@guest_test(kernels=["stock-6.12"], devices=["rxe"], peer="plain", memory_mib=2048,
            **serve.WITH_OUR_CLIENT)
def memory(server, client):
    nfs.start_server(client, server, start=False).wait()
    client.insmod("kdapl_nfs")
    server.run(f"head -c 2M /dev/zero >{nfs.EXPORT}/data; ip -batch - <<<'"
               + "\n".join(f"address add {each}/24 dev {server.netdev}" for each in ADDRESSES)
               + "'")
    results = []
    for module in ["rpcrdma", "kdapl_nfs"]:
        with served_by(server, module):
            results.append(memory_per_connection(client, server))
        nfs.await_unused(client)

    table = Table("NFS server: KiB for each of 100", "svcrdma", "kdapl_nfs")
    for name, theirs, ours in zip(["Idle connection", "After I/O"], *results):
        table.add(name, [theirs], [ours], max_ratio=1)
    save(FIGURES / "nfsd-memory.txt", table)
