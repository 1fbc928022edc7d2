# SPDX-License-Identifier: GPL-2.0-only
"""Follows a guest's kernel log, and spots the reports that fail a test."""

import os
import re
import time
from pathlib import Path

TIMESTAMP = re.compile(r"^\[ *\d+\.\d+\] ")
REPORT = re.compile(r"""
    WARNING:\ | BUG[: ] | kernel\ BUG | Oops | Kernel\ panic | general\ protection\ fault
    | UBSAN: | watchdog:\ BUG | (\S+\ \S+\ )?DMA-API:\ (?!preallocated|debugging\ enabled|pool)
    | (rcu:\ )?INFO:\ (task\ .*\ blocked | rcu_\w+\ .*stall | trying\ to\ register)
    | unregister_netdevice:\ waiting | workqueue:\ .*\ deprecated | Call\ Trace:
""", re.VERBOSE)
TRACE_START, TRACE_END = "Call Trace:", " </TASK>"
# The headings of lockdep name no lock, so the first that the report names is added to them.
LOCK_INVERSION = re.compile(r"WARNING: (SOFTIRQ-safe -> SOFTIRQ-unsafe|possible irq lock inv)")
LOCK = re.compile(r"\)\{[-+.?]+\}")
# The page allocator reports a failure with a trace, even one that was injected.
INJECTING = "kdapl_inject: allocations may fail from now on"
ALLOCATOR_NOTICE = re.compile(r": (vmalloc error|page allocation failure)")


class Console:
    def __init__(self, path: Path) -> None:
        path.touch()
        self.path = path
        self.lines: list[str] = []
        self.report_start: int | None = None
        self.last_output = time.monotonic()
        self.excuses: list[str] = []
        self.excused_traces: list[str] = []
        self.dismissed = 0
        self._in_excused_report = False
        self._heading = ""
        self._offset = 0

    def read(self) -> None:
        """Takes in the whole lines that have arrived."""
        with open(self.path, "rb") as log:
            log.seek(self._offset)
            data = log.read()
        for raw in data.split(b"\n")[:-1]:
            self._offset += len(raw) + 1
            self.last_output = time.monotonic()
            line = TIMESTAMP.sub("", raw.decode(errors="replace").rstrip())
            if os.environ.get("VERBOSE"):
                print(f"{self.path.parent.name}: {line}")
            self.lines.append(line)
            if self.report_start is None and self._starts_report(len(self.lines) - 1):
                self.report_start = len(self.lines) - 1

    def _starts_report(self, at: int) -> bool:
        line = self.lines[at]
        if LOCK_INVERSION.match(line):
            self._heading = line
            return False
        if self._heading and LOCK.search(line):
            line, self._heading = f"{self._heading} {line}", ""
        if not REPORT.match(line):
            return False
        if any(re.match(excuse, line) for excuse in self.excuses):
            self._in_excused_report = True
            return False
        if line != TRACE_START:
            return True
        excused, self._in_excused_report = self._in_excused_report, False
        return not (excused or self._injected(at))

    def _injected(self, at: int) -> bool:
        before = self.lines[:at]
        return INJECTING in before and any(map(ALLOCATOR_NOTICE.search, before[-8:]))

    def dismiss_excused(self) -> None:
        """Moves report_start past the reports whose call traces are excused."""
        while self.report_start is not None:
            rest = self.lines[self.report_start:]
            trace = rest[:rest.index(TRACE_END)] if TRACE_END in rest else []
            headings = [line for line in trace if REPORT.match(line) and line != TRACE_START]
            # A question mark stands before a stale word on the stack.
            frames = "\n".join(line for line in trace if not line.startswith(" ? "))
            if len(headings) != 1 or not any(re.match(excuse, frames)
                                             for excuse in self.excused_traces):
                return
            self.dismissed += 1
            later = range(self.report_start + len(trace), len(self.lines))
            self.report_start = next((at for at in later if self._starts_report(at)), None)

    def settle(self) -> None:
        """Waits for the end of whatever the kernel is printing."""
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            time.sleep(1)
            self.read()
            if time.monotonic() - self.last_output > 1.5:
                return

    def report(self) -> str:
        start = max((self.report_start or 0) - 6, 0)
        return "\n".join(self.lines[start:start + 120])

    def tail(self) -> str:
        return "\n".join(self.lines[-25:])
