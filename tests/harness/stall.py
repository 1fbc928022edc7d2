# SPDX-License-Identifier: GPL-2.0-only
"""Swaps a guest's provider for one whose threads tests/lib/stall/ can stall."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from .guest import Guest

STALL_MODULE = "kdapl_stall"


@contextmanager
def stalled_provider(guest: Guest, **parameters: object) -> Iterator[None]:
    """Unloads our modules before and after. The parameters are those of kdapl_stall.ko.

    The provider's code stays as it was compiled. Only the names that it imports
    change: NAME becomes stalled_NAME wherever kdapl_stall.ko has such a function.
    """
    tool = guest.kernel.arch.tool
    symbols = subprocess.check_output([tool("nm"), guest.modules[STALL_MODULE]], text=True)
    renames = [f"--redefine-sym={name}=stalled_{name}"
               for name in re.findall(r" T stalled_(\w+)$", symbols, re.MULTILINE)]
    subprocess.run([tool("objcopy"), *renames, guest.modules["kdapl"], guest.share / "stalled.ko"],
                   check=True)

    guest.unload_all()
    guest.run(f"{guest.insmod_script(STALL_MODULE, **parameters)}; insmod /share/stalled.ko")
    yield
    guest.unload_all()
