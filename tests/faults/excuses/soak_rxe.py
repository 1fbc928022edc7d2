# SPDX-License-Identifier: GPL-2.0-only
"""Shows that an excused report is the kernel's own. If this fails, drop the excuse."""

from harness import guest_test


@guest_test(kernels=["debug"], devices=["rxe"], build=["tests/faults/excuses"], load=False,
            cpus=1)
def late_wake(guest):
    log = guest.insmod("rxe_late_wake", timeout=300, interface=guest.netdev)
    assert "KASAN: slab-use-after-free in rxe_sched_task" in log, log
    assert "kdapl" not in guest.run("cat /proc/modules")
    print(f"  ({guest.wait_for(r'[0-9]+ rounds')[0]})")


@guest_test(kernels=["plain", "debug", "stock-newest"], devices=["rxe"],
            build=["tests/faults/excuses"], load=False)
def repeated_read(guest):
    log = guest.insmod("rxe_repeated_read", interface=guest.netdev)
    assert "rxe_mr_copy+" in log, log
    assert "kdapl" not in guest.run("cat /proc/modules")
