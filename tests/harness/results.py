# SPDX-License-Identifier: GPL-2.0-only
"""Counts and prints outcomes."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


class Failure(Exception):
    """Ends the current test. The message says all that the reader needs."""


class Skip(Exception):
    """Ends the current test, for the reason given."""


@dataclass
class Tally:
    passed: int = 0
    skipped: int = 0
    failed: int = 0
    quiet: bool = False
    seconds: Counter[str] = field(default_factory=Counter)

    def ok(self, name: str, cases: int = 1) -> None:
        self.passed += cases
        if not self.quiet:
            print(f"  ok    {name}")

    def skip(self, name: str, reason: str) -> None:
        self.skipped += 1
        print(f"  skip  {name}: {reason}")

    def fail(self, name: str, details: str) -> None:
        self.failed += 1
        print(f"  FAIL  {name}")
        print(textwrap.indent(details.rstrip(), " " * 8))

    def time_report(self) -> str:
        longest = self.seconds.most_common(8)
        rest = self.seconds.total() - sum(seconds for _, seconds in longest)
        rows = [*longest, ("all others", rest), ("in all", self.seconds.total())]
        return "\n".join(f"{seconds:6} s  {name}" for name, seconds in rows if seconds)

    def __str__(self) -> str:
        skipped = f"{self.skipped} skipped\n" if self.skipped else ""
        return f"{skipped}{self.passed} passed, {self.failed} failed"


tally = Tally()


@contextmanager
def step(name: str) -> Iterator[None]:
    """Counts part of a test on its own, so that cases can share a boot."""
    try:
        yield
    except Skip as reason:
        tally.skip(name, str(reason))
    except Exception as error:
        error.add_note(f"in step: {name}")
        raise
    else:
        tally.ok(name)
