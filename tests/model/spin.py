# SPDX-License-Identifier: GPL-2.0-only
"""Runs Spin's exhaustive search on the models in this folder."""

import re
import subprocess
from pathlib import Path

from harness import step

PACKAGES = ["gcc", "libc6-dev", "spin"]
LIVELOCK = "non-progress cycle"


class Model:
    def __init__(self, name):
        self.text = Path(__file__).with_name(f"{name}.pml").read_text()

    def prove(self, folder, livelocks=False, optimise="-O1", **settings):
        violation, states = search(folder, self.text, settings, optimise, livelocks)
        label = ", ".join(f"{name}={value}" for name, value in settings.items())
        with step(f"{label}{', no livelock' if livelocks else ''}: {states} states"):
            assert not violation, violation

    def refute(self, folder, right, wrong, symptom, **settings):
        """Requires a violation that mentions symptom once right is replaced by wrong."""
        assert self.text.count(right) == 1, right
        violation, _ = search(folder, self.text.replace(right, wrong), settings, "-O0",
                              livelocks=symptom == LIVELOCK)
        assert symptom in str(violation), violation


def search(folder, text, settings, optimise, livelocks):
    """Returns the first violation, or None, and the number of states.

    No step of a model counts as progress, so with livelocks any endless run is a violation.
    """
    (folder / "model.pml").write_text(text)
    defines = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run(["spin", *defines, "-a", "model.pml"], cwd=folder, check=True)
    # Actors may rest anywhere (-E): the model's judge decides whether they should.
    build, run = ("-DNP", "-l") if livelocks else ("-DSAFETY", "-E")
    subprocess.run(["gcc", optimise, "-w", build, "-DMEMLIM=4096", "-o", "pan", "pan.c"],
                   cwd=folder, check=True)
    report = subprocess.check_output(["./pan", run, "-n"], cwd=folder, text=True)

    states = int(float(re.search(r"(\S+) states, stored", report)[1]))
    if violation := re.search(r"^pan:1: (.*) \(at depth", report, re.MULTILINE):
        return violation[1], states
    assert "errors: 0" in report and not re.search("not completed|too small", report), report
    return None, states
