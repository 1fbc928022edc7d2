# SPDX-License-Identifier: GPL-2.0-only
"""The cached guest kernels that kernel.sh makes."""

import functools
import os
import signal
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .arch import FOREIGN, NATIVE, Arch

HARNESS = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kdapl")
DEFAULT_SERIES = "6.12"


@dataclass(frozen=True)
class Kernel:
    flavour: str
    series: str

    @classmethod
    def named(cls, name: str) -> "Kernel":
        """Takes "debug-6.1", or just "debug" for the default series."""
        flavour, _, series = name.partition("-")
        return cls(flavour, series or DEFAULT_SERIES)

    def __str__(self) -> str:
        return f"{self.flavour}-{self.series}"

    @property
    def arch(self) -> Arch:
        return FOREIGN.get(self.series, NATIVE)

    @property
    def folder(self) -> Path:
        """Fetches or builds the kernel if it is not in the cache yet."""
        return script_result("kernel.sh", str(self))

    @property
    def kdir(self) -> Path:
        return self.folder / "build"

    @property
    def modules(self) -> Path:
        return next((self.folder / "lib/modules").iterdir())


@contextmanager
def cache_filler(*command: str | Path) -> Iterator["subprocess.Popen[str]"]:
    """Starts a script. On leaving, it is stopped and given time to remove what is half made."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          process_group=0) as filler:
        try:
            yield filler
        finally:
            if filler.poll() is None:
                os.killpg(filler.pid, signal.SIGTERM)
                filler.communicate()


@contextmanager
def made_in_idle_time(kernels: Iterable[Kernel]) -> Iterator[None]:
    """Builds kernels that will be needed later, on what the tests leave of the processors."""
    with ExitStack() as stack:
        for kernel in kernels:
            stack.enter_context(cache_filler("chrt", "--idle", "0", HARNESS / "kernel.sh",
                                             str(kernel)))
        yield


@functools.cache
def script_result(script: str, *arguments: str) -> Path:
    """Runs one of the scripts that fill the cache and print a folder.

    If it fails the run ends, or each later test would spend minutes on failing likewise.
    """
    with cache_filler(HARNESS / script, *arguments) as filler:
        folder = filler.communicate()[0].strip()
    if filler.returncode:
        raise SystemExit(f"{script} could not make {' '.join(arguments)}")
    return Path(folder)
