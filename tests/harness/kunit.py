# SPDX-License-Identifier: GPL-2.0-only
"""Finds the KUnit modules, runs them, and reads their results off the console."""

import math
import re
import time
from collections.abc import Sequence
from contextlib import nullcontext

from .build import ROOT, TESTS, modinfo
from .guest import TIMEOUT, Guest
from .qemu import Machine
from .registry import Test
from .results import Failure, tally
from .stall import STALL_MODULE, stalled_provider

FIXTURE = "kdapl_fixture"
FAULT_FIXTURE = "kdapl_fault_fixture"
FIXTURE_PARAMETERS = {"adapter", "address6", "thorough", "oddities"}
# On siw its listeners.c can draw the excused report that turns lockdep off.
LAST_FOLDER = "tests/faults/teardown"

SUITE_START = re.compile(r" {4}# Subtest: (\S+)")
# A suite's own result is not indented, a case's is by four, a parameter's by eight.
RESULT = re.compile(r"( {4})?(ok|not ok) \d+ (?:- )?(\S+)(?: # SKIP ?(.*))?")
SKIPPED_PARAMETER = re.compile(r" {8}ok .* # SKIP (.+)")


class KtapReader:
    def __init__(self, label: str) -> None:
        self.label = label
        self.cases = 0
        self._suite = ""
        self._passed = 0
        self._failed = 0
        self._log: list[str] = []
        self._skip_reason = ""

    def feed(self, line: str) -> None:
        if start := SUITE_START.match(line):
            self._suite, self._passed, self._failed, self._log = start[1], 0, 0, []
        elif result := RESULT.match(line):
            is_case, verdict, name, skipped = result.groups()
            if is_case:
                self._end_case(f"{self._suite}.{name}{self.label}", verdict == "ok", skipped)
            else:
                self._end_suite(name + self.label, verdict == "ok")
            self._log = []
        elif skipped := SKIPPED_PARAMETER.match(line):
            self._skip_reason = skipped[1]
        elif not line.lstrip().startswith("ok "):
            self._log.append(line)

    def _end_case(self, name: str, ok: bool, skipped: str | None) -> None:
        self.cases += 1
        if skipped is not None:
            tally.skip(name, skipped or self._skip_reason)
        elif ok:
            self._passed += 1
        else:
            self._failed += 1
            tally.fail(name, "\n".join(self._log[-40:]))

    def _end_suite(self, name: str, ok: bool) -> None:
        if not ok and not self._failed:
            self.cases += 1
            tally.fail(name, "\n".join(self._log[-40:]))
        elif self._passed:
            others = "other " if self._failed else ""
            tally.ok(f"{name}: {self._passed} {others}cases", self._passed)


def dependencies(guest: Guest, module: str) -> list[str]:
    return modinfo(guest.modules[module], "depends").split(",")


def kunit_script(guest: Guest, module: str, parameters: dict[str, object]) -> str:
    """Loads the fixtures afresh for each module, so that none inherits another's state."""
    fixtures = [name for name in [FAULT_FIXTURE, FIXTURE] if name in dependencies(guest, module)]
    shared = {name: value for name, value in parameters.items() if name in FIXTURE_PARAMETERS}
    own = {name: value for name, value in parameters.items() if name not in shared}
    lines = [guest.insmod_script(FIXTURE, **shared)] if fixtures else []
    lines += [guest.insmod_script(module, **own), " ".join(["rmmod", module, *fixtures])]
    return "; ".join(lines)


def run_kunit(guest: Guest, module: str, silence: float = TIMEOUT, **parameters: object) -> int:
    """Loads and unloads a KUnit module, counts each case, and returns how many ran.

    The FIXTURE_PARAMETERS go to kdapl_fixture.ko, and the others to the module.
    The guest counts as hung once it has logged nothing for `silence` seconds.
    """
    reader = KtapReader(f" ({parameters['adapter']})" if "adapter" in parameters else "")
    position = guest.mark()
    job = guest.start(kunit_script(guest, module, parameters))

    def read_results() -> None:
        nonlocal position
        for line in guest.console.lines[position:guest.console.report_start]:
            reader.feed(line)
            position += 1

    def finished() -> bool:
        read_results()
        if time.monotonic() - guest.console.last_output > silence:
            raise guest.hang(f"{module} has been silent for {silence:.0f} s")
        return job.status is not None

    try:
        guest.wait_until(finished, module, math.inf)
        job.wait()
        guest.mark()
    finally:
        read_results()
    return reader.cases


def modules_in(folder: str) -> list[str]:
    kbuild = (ROOT / folder / "Kbuild").read_text().replace("\\\n", " ")
    lists = re.findall(r"^obj-.*", kbuild, re.MULTILINE)
    return re.findall(r"(\w+_test)\.o", " ".join(lists))


def kunit_folders() -> list[str]:
    folders = [str(kbuild.parent.relative_to(ROOT)) for kbuild in TESTS.rglob("Kbuild")]
    return sorted(filter(modules_in, folders), key=lambda folder: (folder == LAST_FOLDER, folder))


def run_folders(guest: Guest, folders: Sequence[str], deviceless: bool = True) -> int:
    """Runs their KUnit modules, if asked also those that take no adapter. Counts the cases."""
    cases = 0
    for module in (module for folder in folders for module in modules_in(folder)):
        needed = dependencies(guest, module)
        with stalled_provider(guest) if STALL_MODULE in needed else nullcontext():
            if FIXTURE in needed:
                cases += run_kunit(guest, module, adapter=guest.adapter)
            elif deviceless:
                cases += run_kunit(guest, module)
    return cases


def filter_option(suite: str, case: str) -> str:
    return f"kunit.filter_glob=*{suite}*" + (f".*{case}*" if case else "") if suite or case else ""


def kunit_tests(suite: str, case: str, devices: Sequence[str]) -> list[Test]:
    """One test that runs the chosen suites, or none if there are none."""
    folders = [folder for folder in kunit_folders()
               if suite in ("", "kunit", *folder.split("/")[1:])]
    if folders:
        suite = ""
    else:
        folders = [folder for folder in kunit_folders()
                   if any(suite in file.stem for file in (ROOT / folder).glob("*.c"))]

    def body(guest: Guest) -> None:
        first = guest.device == devices[0]
        if not run_folders(guest, folders, deviceless=first) and first:
            raise Failure("no KUnit case ran")

    return [Test("kunit", body, kernels=["plain", "debug"], devices=devices, build=folders,
                 machine=Machine(cmdline=filter_option(suite, case)),
                 coverage=True, repeats=["debug siw"])] if folders else []
