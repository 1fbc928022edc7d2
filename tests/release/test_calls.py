# SPDX-License-Identifier: GPL-2.0-only
"""Every call that the headers declare is exported, and the API suites use it."""

import re
import subprocess

from harness import ROOT, Kernel, build_modules, host_test, step

STANDARD_CALLS = 73


def declared(headers):
    text = "".join(header.read_text() for header in headers)
    return set(re.findall(r"^(?:DAT_RETURN |int |const char \*)(dat_\w+)\(", text, re.MULTILINE))


def symbols(module, pattern):
    return set(re.findall(pattern, subprocess.check_output(["nm", module], text=True)))


@host_test(builds_for=["plain"])
def exported_and_used(folder):
    modules = build_modules(Kernel.named("plain"), ["tests/api"])
    headers = list((ROOT / "include/dat2").glob("*.h"))
    calls = declared(headers)
    with step("the headers declare the whole standard"):
        standard = declared(header for header in headers if header.name != "kdat_linux.h")
        assert len(standard) == STANDARD_CALLS, len(standard)
    with step("the provider exports what they declare, and nothing else of that name"):
        exported = symbols(modules["kdapl"], r"__ksymtab_(dat_\w+)")
        assert exported == calls, exported ^ calls
    with step("the suites call all of it"):
        used = {call for name in ["kdapl_api_test", "kdapl_fixture"]
                for call in symbols(modules[name], r" U (dat_\w+)")}
        assert used == calls, used ^ calls
