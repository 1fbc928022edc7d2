# SPDX-License-Identifier: GPL-2.0-only
"""Usage: reference.py KERNEL-DOC FOLDER

Writes the API reference into FOLDER: for each public header a page that lists its
calls, a page for each call, and a page of its types.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[1] / "include/dat2"
TITLES = {
    "kdat_ia": "Adapters",
    "kdat_event": "Events",
    "kdat_ep": "Endpoints",
    "kdat_connect": "Connections",
    "kdat_transfer": "Transfers",
    "kdat_memory": "Memory",
    "kdat_srq": "Shared receive queues",
    "kdat_error": "Return values",
    "kdat_types": "Common definitions",
    "kdat_extension": "Numbers for extensions",
    "dat_platform_specific": "Portability macros",
    "kdat_linux": "Additions for Linux",
}

ITEM = re.compile(r"^\.\. c:(\w+):: ([^\n]*)\n(.*?)^\.\. container:: kernelindent\n(.*?)"
                  r"(?=^\.\. c:|\Z)", re.MULTILINE | re.DOTALL)


def heading(text: str, rule: str = "=") -> str:
    return f"{text}\n{rule * len(text)}\n\n"


def sentence(summary: str) -> str:
    return f"{summary[0].upper()}{summary[1:]}."


def call_page(header: Path, name: str, prototype: str, summary: str, body: str) -> str:
    include = header.name if header.stem == "kdat_linux" else "kdat.h"
    result, _, parameters = prototype.removesuffix(")").partition(f"{name} (")
    declaration = f"{result}{name}(\n    " + parameters.replace(", ", ",\n    ") + ");"
    sections = re.sub(r"^\*\*(\w+)\*\*\n", lambda part: heading(part[1], "-"),
                      textwrap.dedent(body), flags=re.MULTILINE)
    # dat_ia_open() is a macro, which the page of its function describes.
    macro = ".. _dat_ia_open:\n" if name == "dat_ia_openv" else ""
    return (f".. summary: {summary}\n\n{macro}.. _{name}:\n\n{heading(name)}"
            f".. only:: html\n\n   {sentence(summary)}\n\n"
            f"{heading('Synopsis', '-')}.. code-block:: c\n\n"
            + textwrap.indent(f"#include <dat2/{include}>\n\n{declaration}", "   ")
            + f"\n\n{sections}")


def declarations(header: Path) -> str:
    """The header's types and constants, which kernel-doc shows without their values."""
    text = header.read_text()
    text = re.sub(r"^/\*\*.*?\*/\n", "", text, flags=re.MULTILINE | re.DOTALL)
    text = re.sub(r"^static inline .*?^}\n|^\w+ dat_\w+\(.*?;\n", "", text,
                  flags=re.MULTILINE | re.DOTALL)
    text = text.partition("#define _DAT2_")[2].partition("\n")[2].rpartition("#endif")[0]
    return re.sub(r"\n{3,}", "\n\n", re.sub("#include .*", "", text)).strip().expandtabs()


def comments(kernel_doc: str, header: Path) -> str:
    """The header's kernel-doc as reStructuredText. To that tool, having none is an error."""
    if "/**" not in header.read_text():
        return ""
    return subprocess.check_output(
        [kernel_doc, "-rst", "-sphinx-version", "5.0", "-Werror", header], text=True)


def write_header(kernel_doc: str, header: Path, folder: Path) -> None:
    title = TITLES[header.stem]
    calls, types = {}, ""
    for kind, signature, summary, body in ITEM.findall(comments(kernel_doc, header)):
        summary = " ".join(summary.split())
        if kind == "function":
            name = re.findall(r"(\w+) \(", signature)[0]
            calls[name] = summary
            (folder / f"{name}.rst").write_text(call_page(header, name, signature, summary, body))
        else:
            members = re.split(r"\*\*(?:Members|Constants)\*\*", body)[1]
            types += (heading(f"{kind} {signature}", "-") + sentence(summary) + "\n"
                      + textwrap.dedent(members).replace("**Description**", "") + "\n")

    pages = list(calls)
    if code := declarations(header):
        pages.append(f"{header.stem}-types")
        (folder / f"{pages[-1]}.rst").write_text(
            heading(f"{title}: types and constants") + types + heading("Declarations", "-")
            + ".. code-block:: c\n\n" + textwrap.indent(code, "   ") + "\n")

    rows = "".join(f"   * - {name}()\n     - {summary}\n" for name, summary in calls.items())
    (folder / f"{header.stem}.rst").write_text(
        heading(title) + (f".. list-table::\n\n{rows}\n" if rows else "")
        + (f"See :doc:`{pages[-1]}`.\n\n" if code else "")
        + ".. toctree::\n   :hidden:\n\n" + "".join(f"   {page}\n" for page in pages))


def main(kernel_doc: str, folder: str) -> None:
    Path(folder).mkdir()
    for header in HEADERS.glob("*_*.h"):
        # The others only include kdat.h.
        if "#define" in header.read_text():
            write_header(kernel_doc, header, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
