# SPDX-License-Identifier: GPL-2.0-only
"""How much memory a guest's kernel holds."""

import re

from .guest import Guest


def kernel_memory_kib(guest: Guest) -> int:
    """Slabs that cannot be reclaimed, large allocations, vmalloc and per-CPU memory."""
    report = guest.run("echo 3 >/proc/sys/vm/drop_caches; sleep 2\n"
                       "echo 1 >/proc/sys/vm/stat_refresh; cat /proc/meminfo")
    return sum(map(int, re.findall(r"^(?:SUnreclaim|VmallocUsed|Percpu): +(\d+)", report,
                                   re.MULTILINE)))
