# SPDX-License-Identifier: GPL-2.0-only
"""The client's instructions per RPC, over kdapl_nfs and over rpcrdma."""

from bench.measure import CLOCK, FIGURES, Table, save
from harness import guest_test

from . import costs, nfs

TARGET = 1.02
# The pace of the other guest moves a figure by several per cent from one round to the next.
ROUNDS = 9
SAMPLE = f"busybox cat {CLOCK} /proc/self/mountstats"


def count_rpcs(text):
    return nfs.parse_transports(text)[0]["rpcreceives"]


@guest_test(kernels=["stock-6.12"], devices=["rxe"], peer="plain", icount=True, **nfs.TWO_GUESTS)
def beside_rpcrdma(client, server):
    nfs.start_server(client, server).wait()
    server.run(f"head -c 8M /dev/zero >{nfs.EXPORT}/data")

    loads = {"rpcrdma": "modprobe rpcrdma", "kdapl_nfs": client.insmod_script("kdapl_nfs")}
    results = {module: [] for module in loads}
    for _ in range(ROUNDS):
        for module, load in loads.items():
            client.run(load)
            with nfs.Mount(client, server, "4.2", "actimeo=0") as mount:
                results[module].append(costs.measure(client, SAMPLE, count_rpcs))
                if module == "kdapl_nfs":
                    mount.assert_kdapl_carried_it()
            nfs.await_unused(client, module)
            client.run(f"rmmod {module}")

    table = Table("NFS 4.2 client: instructions per RPC", *loads)
    for name in costs.NAMES:
        table.add(name, *([each[name] for each in results[module]] for module in loads),
                  max_ratio=TARGET)
    save(FIGURES / "nfs.txt", table)
