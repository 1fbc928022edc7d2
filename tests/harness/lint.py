# SPDX-License-Identifier: GPL-2.0-only
"""`make lint`: style checks on all code, type checks on all but the tests."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import layers
from .build import BUILD, ROOT, kbuild_command, mirror, sources
from .kernel import DEFAULT_SERIES, Kernel
from .results import tally
from .runner import install

KERNEL = Kernel("stock", DEFAULT_SERIES)
KERNEL_SOURCE = Kernel("source", DEFAULT_SERIES)
PUBLIC_HEADERS = Path("include/dat2")
TREE = BUILD / "lint"
# The standard dictates its typedefs, and tracepoints take their names from X macros.
# The macros of the two test files declare and define functions, and netns.h has a loop.
IDIOMS = {PUBLIC_HEADERS: "NEW_TYPEDEFS", Path("include/trace"): "COMPLEX_MACRO,TRAILING_SEMICOLON",
          Path("tests/lib/stall/calls.c"): "MACRO_ARG_REUSE,MULTISTATEMENT_MACRO_USE_DO_WHILE",
          Path("tests/faults/teardown/common.h"): "MACRO_ARG_REUSE",
          Path("openib/netns.h"): "MACRO_ARG_REUSE"}


def complaints(*command: str | Path) -> str:
    """Runs a checker that is silent when content."""
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace")
    return done.stdout or (f"{command[0]} gave {done.returncode}\n" if done.returncode else "")


def checkpatch(files: Sequence[Path]) -> str:
    # Told DAT's type names, it no longer takes `DAT_EVENT *event` for a product.
    headers = "".join(header.read_text() for header in (ROOT / PUBLIC_HEADERS).glob("*.h"))
    types = re.findall(r"^(?:typedef [^;{(]*?(?:\(\*)?|\} )(DAT_\w+)[;)]", headers, re.MULTILINE)
    typedefs = TREE / "typedefs"
    # It takes the first name that fits, so DAT_EP_PARAM_MASK must precede DAT_EP_PARAM.
    typedefs.write_text("".join(f"{name}\n" for name in sorted(types, reverse=True)))
    command: list[str | Path] = [KERNEL_SOURCE.folder / "scripts/checkpatch.pl", "--terse",
                                 "--no-summary", f"--typedefsfile={typedefs}", "--file"]

    def check(file: Path) -> str:
        ignore = [f"--ignore={types}" for folder, types in IDIOMS.items()
                  if file.is_relative_to(folder)]
        return complaints(*command, *ignore, file)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return "".join(pool.map(check, files))


def kernel_doc(files: Sequence[Path]) -> str:
    return complaints(KERNEL_SOURCE.folder / "scripts/kernel-doc", "-none", "-Wall", "-Werror",
                      *files)


def sparse(files: Sequence[Path]) -> str:
    """Compiles afresh with W=1 and sparse. The kernel's own headers are not our concern."""
    mirror(TREE)
    objects = [file.with_suffix(".o") for file in files]
    for file in objects:
        (TREE / file).unlink(missing_ok=True)
    output = complaints(*kbuild_command(KERNEL, TREE), "-k", "W=1", "C=1",
                        f"KSRC={KERNEL_SOURCE.folder}", *objects)
    return "".join(line.replace(f"{TREE}/", "") for line in output.splitlines(keepends=True)
                   if not line.startswith((str(KERNEL.folder), str(KERNEL_SOURCE.folder)))
                   and "note: in included file" not in line)


def stack(files: Sequence[Path]) -> str:
    """After sparse(), which has left objects for the chosen files. It needs all of them."""
    objects = [file.with_suffix(".o") for file in sources() if layers.in_provider(file)
               and file.suffix == ".c"]
    mirror(TREE)
    return (complaints(*kbuild_command(KERNEL, TREE), "W=1", *objects)
            or layers.violations(TREE, objects))


def is_test(file: Path) -> bool:
    return file.parts[0] == "tests" or "test" in file.stem.split("_")


def chosen_files() -> list[Path]:
    wanted = [Path(name) for name in os.environ.get("FILES", ".").split()]
    files = sorted(sources())
    for name in wanted:
        if not any(file.is_relative_to(name) for file in files):
            sys.exit(f"FILES: {name} is not a file or folder of the project")
    return [file for file in files if any(map(file.is_relative_to, wanted))]


def lint() -> None:
    files = chosen_files()
    c_files = [file for file in files if file.suffix in (".c", ".h")]
    python = [file for file in files if file.suffix == ".py"]
    checks: list[tuple[str, Callable[[Sequence[Path]], str], list[Path]]] = [
        ("checkpatch", checkpatch, c_files),
        ("kernel-doc", kernel_doc, c_files),
        ("sparse and W=1", sparse,
         [file for file in c_files if file.suffix == ".c" and not is_test(file)]),
        ("the stack of folders", stack, list(filter(layers.in_provider, c_files))),
        ("shellcheck", lambda some: complaints("shellcheck", "-x", "-P", "SCRIPTDIR", *some),
         [file for file in files
          if re.match(rb"#!.*\b(ba)?sh\b", (ROOT / file).read_bytes()) or file.suffix == ".sh"]),
        ("flake8", lambda some: complaints(sys.executable, "-m", "flake8", *some), python),
        ("mypy", lambda some: complaints(sys.executable, "-m", "mypy", "--no-error-summary", *some),
         [file for file in python if file.parent == Path("tests/harness") or not is_test(file)]),
    ]

    # The manual's conf.py takes its types from Sphinx.
    install(["@guests", "flake8", "git", "mypy", "perl", "python3-sphinx", "shellcheck", "sparse"])
    TREE.mkdir(parents=True, exist_ok=True)
    for name, check, some in checks:
        if not some:
            continue
        if found := check(some):
            tally.fail(name, found)
        else:
            tally.ok(f"{name}: {len(some)} files")
