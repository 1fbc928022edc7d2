# SPDX-License-Identifier: GPL-2.0-only
"""The program behind `make test` and its kin. Its options are make's variables."""

import math
import os
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

from . import coverage
from .arch import FOREIGN
from .build import ROOT
from .guest import Guest
from .kernel import Kernel
from .kunit import filter_option, kunit_tests
from .lint import lint
from .qemu import Machine
from .registry import Body, Test, discover
from .results import tally
from .runner import Run, expand, run_all

DEVICES = ["rxe", "siw"]
FLAVOURS = ["stock", "plain", "debug"]
SERIES = ["6.1", "6.12", "rt", "newest", *FOREIGN]
KERNELS = FLAVOURS + SERIES + [f"{flavour}-{series}" for flavour in FLAVOURS for series in SERIES]


def option(name: str, choices: list[str] | None = None) -> str:
    value = os.environ.get(name, "").strip().lower()
    if value and choices and value not in choices:
        sys.exit(f"{name}={value} is not one of: {' '.join(choices)}")
    return value


def matching_runs(goal: str, suite: str) -> list[Run]:
    case, kernel, device = option("CASE"), option("KERNEL", KERNELS), option("DEVICE", DEVICES)
    tests = kunit_tests(suite, case, [device] if device else DEVICES) if goal == "test" else []
    for test in discover(goal):
        if suite in test.name:
            cmdline = f"{test.machine.cmdline} {filter_option('', case)}"
            tests.append(replace(test, machine=replace(test.machine, cmdline=cmdline)))
    return [run for test in tests for run in expand(test, kernel, device)]


def repeats_part(run: Run) -> str:
    return f"repeats.{run.kernel.flavour if run.kernel else 'host'}"


def chosen_runs(goal: str) -> list[Run]:
    suite = option("SUITE")
    runs = matching_runs(goal, suite)
    if goal == "test" and not any(map(option, ["SUITE", "CASE", "KERNEL", "DEVICE"])):
        runs = [run for run in runs if not run.is_repeat]
    if goal == "soak" and (not suite or suite.startswith("repeats")):
        runs += [run for run in matching_runs("test", "")
                 if run.is_repeat and repeats_part(run).startswith(suite)]
    if not runs:
        sys.exit(f"Nothing to run for that choice of SUITE, KERNEL and DEVICE. `make {goal}` has:\n"
                 + "".join(f"  {test.name} {' '.join(test.kernels)}\n" for test in discover(goal))
                 + {"test": "  and the KUnit suites, on plain and debug",
                    "soak": "  and repeats.stock, .plain, .debug and .host"}.get(goal, ""))
    return runs


def ad_hoc_run(name: str, body: Body, machine: Machine) -> Run:
    device = option("DEVICE", DEVICES) or "rxe"
    wanted = option("KERNEL", KERNELS) or ("stock" if device == "rxe" else "plain")
    flavour = "plain" if wanted in FOREIGN else "stock"
    kernel = Kernel.named(f"{flavour}-{wanted}" if wanted in SERIES else wanted)
    if kernel.flavour == "stock" and device == "siw":
        sys.exit("Debian's kernels have no siw; use KERNEL=plain or KERNEL=debug")
    clients = " ".join(f"clients/{file.parent.name}" for file in ROOT.glob("clients/*/Kbuild"))
    folders = os.environ.get("BUILD", clients).split()
    test = Test(name, body, ["ibverbs-providers", "rdmacm-utils"],
                build=None if folders == ["none"] else folders,
                guest_packages=option("PACKAGES").split(),
                machine=replace(machine, cmdline=os.environ.get("CMDLINE", "")))
    return Run(test, kernel, device)


def run_script(guest: Guest) -> None:
    script = os.environ.get("CMD") or Path(os.environ["SCRIPT"]).read_text()
    start = guest.mark()
    print(guest.run(script), end="")
    print(guest.log(start), end="")


def open_shell(guest: Guest) -> None:
    clients = [name for folder in ROOT.glob("clients/*")
               if (name := f"kdapl_{folder.name}") in guest.modules]
    for name in clients:
        guest.run(guest.insmod_script(name, listen=guest.address) if name == "kdapl_ping"
                  else guest.insmod_script(name))
    # QEMU has made the terminal raw.
    print(f"Linux {guest.kernel} with {guest.adapter} at {guest.address} and {guest.address6}.\r\n"
          "Our modules are in /modules; see lsmod. Leave with `exit`.\r")
    if "kdapl_ping" in clients:
        print(f"kdapl_ping is listening. Try: rping -c -a {guest.address} -C 3 -v\r")
    size = shutil.get_terminal_size()
    guest.run(f"""
        export TERM={os.environ.get('TERM', 'linux')} PS1='guest# '
        exec <>/dev/ttyS2 >&0 2>&0
        stty rows {size.lines} cols {size.columns}
        setsid --wait --ctty bash --norc -i || true
    """, math.inf)


def main(goal: str) -> int:
    # Our own calls of make are not part of the one that started us.
    for name in ["MAKEFLAGS", "MFLAGS", "MAKELEVEL", "KDIR"]:
        os.environ.pop(name, None)
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    tally.quiet = goal in ("demo", "run", "shell")

    if goal == "lint":
        lint()
    elif goal == "check":
        defaults = {"SUITE": "kunit", "KERNEL": "plain", "DEVICE": "rxe"}
        os.environ.update({name: option(name) or value for name, value in defaults.items()})
        run_all(chosen_runs("test"))
    elif goal == "coverage":
        run_all([replace(run, coverage=True) for run in chosen_runs("test")
                 if run.test.coverage and run.kernel == Kernel.named("plain")])
        coverage.summarize()
    elif goal == "shell":
        run_all([ad_hoc_run(goal, open_shell, Machine(terminal=True))])
    elif goal == "run":
        if not os.environ.get("CMD") and not os.path.isfile(os.environ.get("SCRIPT", "")):
            sys.exit("`make run` needs CMD='commands' or SCRIPT=file")
        run_all([ad_hoc_run(goal, run_script, Machine())])
    else:
        run_all(chosen_runs(goal))
    if not tally.quiet:
        print(f"{tally.time_report()}\n{tally}".lstrip("\n"))
    return 1 if tally.failed else 0


if __name__ == "__main__":
    for number in [signal.SIGTERM, signal.SIGHUP]:
        signal.signal(number, signal.default_int_handler)
    try:
        sys.exit(main(sys.argv[1]))
    except (KeyboardInterrupt, BrokenPipeError):
        sys.exit("Interrupted")
