# SPDX-License-Identifier: GPL-2.0-only
"""dat_ep_post_rdma_sg() beside rdma_rw."""

from harness import guest_test

from .measure import FIGURES, Table, save
from .work import rounds

WORK = {f"{name} {operation}": (size, count, int(operation == "Read"))
        for name, size, count in [("64 KiB", 1 << 16, 64), ("1 MiB", 1 << 20, 4)]
        for operation in ["Write", "Read"]}


@guest_test(kernels=["plain"], build=["tests/bench"], icount=True)
def beside_rdma_rw(guest):
    def run(api, size, count, read):
        clock = guest.run(f"""
            cd /sys/module/kdapl_scatter/parameters
            echo {size} >size; echo {count} >count; echo {read} >read; echo {api} >run
            cat run
        """)
        return int(clock.split()[1]) / count

    guest.insmod("kdapl_scatter", address=guest.address)
    figures = rounds(lambda api: {name: run(api, *work) for name, work in WORK.items()}, 5)
    table = Table(f"Instructions per transfer on {guest.device}, both ends", "rdma_rw", "kDAPL")
    for name in WORK:
        table.add(name, *figures[name], 1.02)
    save(FIGURES / f"scatter-{guest.device}.txt", table, targets=False)
