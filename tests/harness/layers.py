# SPDX-License-Identifier: GPL-2.0-only
"""Checks the provider's stack of folders, which Kbuild lists from the bottom up."""

import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .build import ROOT

LARGEST_CIRCLE = 6
STACK = [*map(Path, re.findall(r"\$\(addprefix (\S+)/,", (ROOT / "Kbuild").read_text())),
         Path("dapl")]
Graph = Mapping[Path, set[Path]]


def in_provider(file: Path) -> bool:
    return file.parent in STACK


def may_use(user: Path, used: Path) -> bool:
    """cno/ lies beside openib/, and not above it."""
    if user.parent.name == "cno":
        return used.parent == user.parent
    return STACK.index(used.parent) <= STACK.index(user.parent)


def reachable(graph: Graph, start: Path) -> set[Path]:
    found, todo = {start}, [start]
    while todo:
        fresh = graph[todo.pop()] - found
        found |= fresh
        todo += fresh
    return found


def circles(graph: Graph) -> set[frozenset[Path]]:
    reach = {file: reachable(graph, file) for file in graph}
    return {frozenset(other for other in reach[file] if file in reach[other]) for file in graph}


def check_calls(defined: Mapping[str, Path], used: Mapping[Path, Sequence[str]]) -> Iterator[str]:
    graph = {file: {defined[name] for name in names if name in defined}
             for file, names in used.items()}
    for file, names in used.items():
        for name in names:
            if name in defined and not may_use(file, defined[name]):
                yield f"{file} uses {name} of {defined[name]}, which is not below it"
    for circle in circles(graph):
        if len(circle) > LARGEST_CIRCLE:
            yield f"{len(circle)} files call each other: {' '.join(sorted(map(str, circle)))}"


def check_headers(defined: Mapping[str, Path]) -> Iterator[str]:
    """Inline functions leave no symbols, so an include must not lead upward either."""
    for folder in STACK:
        for file in sorted(path.relative_to(ROOT) for path in (ROOT / folder).glob("*.[ch]")):
            text = (ROOT / file).read_text()
            for header in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
                if not may_use(file, Path(header)):
                    yield f"{file} includes {header}, which is not below it"
            for name in re.findall(r"^(?!static)\w[^(\n]*\b(kdapl_\w+)\(", text, re.MULTILINE):
                if name in defined and defined[name] != file.with_suffix(".c"):
                    yield f"{file} declares {name}, which {defined[name]} defines"


def violations(tree: Path, objects: Sequence[Path]) -> str:
    defined: dict[str, Path] = {}
    used: dict[Path, list[str]] = {}
    for file in objects:
        symbols = subprocess.check_output(["nm", "--extern-only", "--portability", tree / file],
                                          text=True)
        source = file.with_suffix(".c")
        used[source] = re.findall(r"^(\S+) U", symbols, re.MULTILINE)
        defined |= dict.fromkeys(re.findall(r"^(\S+) [^U]", symbols, re.MULTILINE), source)
    # Any folder may fire a tracepoint, wherever it is made.
    defined = {name: file for name, file in defined.items() if not name.startswith("__")
               or name.startswith("__kdapl")}
    return "".join(f"{line}\n" for line in [*check_calls(defined, used), *check_headers(defined)])
