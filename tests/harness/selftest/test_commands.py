# SPDX-License-Identifier: GPL-2.0-only
"""make's targets at a terminal, and what they leave when they are cut short."""

import os
import pty
import select
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from clients.ping import ping
from harness import ROOT, Kernel, build_modules, host_test, step
from harness.testbed import turn

CHOICES = ["BUILD", "CASE", "CMDLINE", "DEVICE", "KERNEL", "PACKAGES", "SUITE", "VERBOSE"]
# The shell stays, as a user's does: its end would hang up on whatever make had left.
# If we run in the background, it would inherit an ignored SIGINT.
SHELL = ["env", "--default-signal", "setsid", "--ctty",
         "sh", "-c", 'trap : INT; make "$@"; echo "status $?"; exec sleep 600', "sh"]


class Terminal:
    def __init__(self, words):
        self.screen = ""
        self.keyboard, tty = pty.openpty()
        environment = {name: value for name, value in os.environ.items() if name not in CHOICES}
        self.shell = subprocess.Popen([*SHELL, "-C", ROOT, *words],
                                      stdin=tty, stdout=tty, stderr=tty, env=environment)
        os.close(tty)

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def wait_until(self, done, seconds=120):
        deadline = time.monotonic() + seconds
        while not done():
            assert time.monotonic() < deadline, f"{self.processes()}\n{self.screen}"
            time.sleep(0.1)
            with suppress(OSError):
                if select.select([self.keyboard], [], [], 0)[0]:
                    self.screen += os.read(self.keyboard, 65536).decode(errors="replace")

    def wait_for(self, text):
        self.wait_until(lambda: text in self.screen)

    def processes(self):
        """The name and id of all that runs at this terminal."""
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                name, _, rest = stat.read_text().partition("(")[2].rpartition(")")
                state, _, _, session, *_ = rest.split()
                if int(session) == self.shell.pid and state != "Z":
                    found.append((name, int(stat.parent.name)))
        return found

    def wait_for_end(self):
        """Returns whether make succeeded, once nothing is left of it."""
        self.wait_for("status ")
        self.wait_until(lambda: self.processes() == [("sleep", self.shell.pid)], 20)
        return "status 0" in self.screen


@contextmanager
def make(*words):
    terminal = Terminal(words)
    try:
        yield terminal
    finally:
        for _, pid in terminal.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        terminal.shell.wait()
        os.close(terminal.keyboard)


@host_test(packages=ping.PACKAGES, builds_for=["stock"], repeats=["all"])
def interrupted(folder):
    with step("Ctrl-C leaves no half-made kernel"), \
            make("demo", f"XDG_CACHE_HOME={folder}") as terminal:
        terminal.wait_until(lambda: list(folder.glob("kdapl/*.partial/*")))
        terminal.type("\x03")
        assert not terminal.wait_for_end()
        assert not [entry for entry in folder.glob("kdapl/stock-*") if entry.is_dir()]

    for ending in [signal.SIGINT, signal.SIGKILL]:
        with step(f"{ending.name} leaves no guest"), turn(), \
                make("shell", "BUILD=none") as terminal:
            terminal.wait_until(lambda: "qemu-system-x86" in dict(terminal.processes()))
            os.kill(dict(terminal.processes())["python3"], ending)
            assert not terminal.wait_for_end()


@host_test(packages=ping.PACKAGES, builds_for=["stock"], repeats=["all"])
def shell(folder):
    build_modules(Kernel.named("stock"),
                  [f"clients/{client.name}" for client in ROOT.glob("clients/*")])
    with turn(), make("shell") as terminal:
        terminal.wait_for("guest# ")
        terminal.type("rping -c -a 192.0.2.1 -C 3 -v; exit\n")
        assert terminal.wait_for_end(), terminal.screen
        assert "ping data: rdma-ping-2" in terminal.screen, terminal.screen
