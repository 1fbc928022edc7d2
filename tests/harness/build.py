# SPDX-License-Identifier: GPL-2.0-only
"""Builds our modules for a guest kernel, under build/KERNEL/."""

import fcntl
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from .kernel import CACHE, HARNESS, Kernel
from .results import Failure

ROOT = HARNESS.parents[1]
BUILD = ROOT / "build"
TESTS = ROOT / "tests"
COMMON_TREES = CACHE / "trees"


def sources() -> Iterator[Path]:
    """The files of the checkout, less what an in-tree build left there."""
    ignored = [line.strip("/").rpartition("/")[2]
               for line in (ROOT / ".gitignore").read_text().split()]

    def wanted(name: str) -> bool:
        return not any(fnmatch(name, pattern) for pattern in [".git", *ignored])

    for folder, folders, files in os.walk(ROOT):
        folders[:] = filter(wanted, folders)
        for name in filter(wanted, files):
            yield Path(folder, name).relative_to(ROOT)


def mirror(tree: Path) -> None:
    """Links the sources into tree: these kernels only build beside them."""
    for link in tree.rglob("*"):
        if link.is_symlink() and not link.exists():
            link.unlink()
    for source in sources():
        link = tree / source
        if not link.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(ROOT / source)


def kbuild_command(kernel: Kernel, tree: Path) -> list[str]:
    within, kdir = [], kernel.kdir
    if kernel.series == "newest":
        root = Kernel("stock", "newest").folder
        within = [str(HARNESS / "enter.sh"), str(root)]
        # Under any other name than its own, kbuild would take it for the output folder.
        if kdir.is_relative_to(root):
            kdir = "/" / kdir.relative_to(root)
    # No test needs DWARF or BTF, which take longer to make than the module.
    # Guests have time limits and compilers have none, hence nice.
    return ["nice", *within, "make", "-s", f"-j{len(os.sched_getaffinity(0))}",
            "-C", str(kdir), f"M={tree}", "CONFIG_DEBUG_INFO=",
            "CONFIG_DEBUG_INFO_BTF_MODULES="]


def compiler_environment() -> dict[str, str]:
    # In depend mode a miss costs no extra run of the preprocessor.
    return os.environ | {"PATH": f"/usr/lib/ccache:{os.environ['PATH']}",
                         "CCACHE_DIR": str(CACHE / "ccache"), "CCACHE_DEPEND": "1"}


@contextmanager
def common_path(tree: Path) -> Iterator[Path]:
    """Lends tree a path that is the same for all checkouts, so that they share ccache's work."""
    link = COMMON_TREES / tree.name
    link.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{link}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        link.unlink(missing_ok=True)
        link.symlink_to(tree)
        yield link


def build_modules(kernel: Kernel, folders: Sequence[str] = (),
                  options: Sequence[str] = (), variant: str = "") -> dict[str, Path]:
    """Builds kdapl.ko and the modules in folders, and returns them by name.

    Any folder of tests/ brings tests/lib along, except on a stock kernel, which has no KUnit.

    Options go to make. A build with options needs a variant name of its own,
    or it would undo the ordinary one each time.
    """
    tree = BUILD / "-".join(filter(None, [str(kernel), variant]))
    tree.mkdir(parents=True, exist_ok=True)
    if kernel.flavour != "stock" and any(folder.startswith("tests/") for folder in folders):
        folders = [*folders, "tests/lib"]
    dirs = " ".join(sorted({folder.rstrip("/") + "/" for folder in folders}))
    if kernel.flavour == "stock" and "clients/nvme/" in dirs.split():
        options = [f"KSRC={Kernel('source', kernel.series).folder}", *options]

    with common_path(tree) as path:
        mirror(tree)
        made = subprocess.run(
            [*kbuild_command(kernel, path), f"KDAPL_DIRS={dirs}", *options, "modules"],
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace",
            env=compiler_environment())
        if made.returncode or "warning:" in made.stdout.lower():
            # Without their objects, files that warned will warn again.
            for line in made.stdout.splitlines():
                culprit = Path(line.partition(":")[0])
                if culprit.suffix == ".c" and culprit.is_relative_to(path):
                    culprit.with_suffix(".o").unlink(missing_ok=True)
            raise Failure(f"the build for {kernel} is not clean:\n"
                          + made.stdout.replace(f"{path}/", ""))
        # Newer kernels give relative names.
        built = [path / name for name in (tree / "modules.order").read_text().splitlines()]

    return {name.stem.replace("-", "_"): tree / name.relative_to(path).with_suffix(".ko")
            for name in built}


def modinfo(module: Path, field: str) -> str:
    return subprocess.check_output(["modinfo", "-F", field, module], text=True).strip()
