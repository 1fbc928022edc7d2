# SPDX-License-Identifier: GPL-2.0-only
"""How much memory a guest's kernel holds."""

import re

from .build import ROOT
from .guest import Guest


def kernel_memory_kib(guest: Guest) -> int:
    """Slabs that cannot be reclaimed, large allocations, vmalloc and per-CPU memory."""
    report = guest.run("echo 3 >/proc/sys/vm/drop_caches; sleep 2\n"
                       "echo 1 >/proc/sys/vm/stat_refresh; cat /proc/meminfo")
    return sum(map(int, re.findall(r"^(?:SUnreclaim|VmallocUsed|Percpu): +(\d+)", report,
                                   re.MULTILINE)))


def assert_as_documented(kib: int, page: str, pattern: str) -> None:
    """The pattern's group is a figure in MiB, which the measurement may pass by a fifth."""
    figure = re.search(pattern, (ROOT / "Documentation" / page).read_text())
    assert figure and kib / 1024 <= 1.2 * float(figure[1]), (kib, figure)
