# SPDX-License-Identifier: GPL-2.0-only
"""The provider, the clients and the tutorial build for other kernels, without a warning."""

from harness import ROOT, Kernel, build_modules, host_test, step
from harness.build import modinfo

FOLDERS = [*(f"clients/{file.parent.name}/" for file in ROOT.glob("clients/*/Kbuild")),
           "Documentation/examples/"]


def build_for(kernel):
    modules = build_modules(Kernel.named(kernel), FOLDERS)
    release = modinfo(modules["kdapl"], "vermagic").split()[0]
    with step(f"{len(modules)} modules for Linux {release}"):
        assert {"kdapl_nfs", "kdapl_nvme", "kdapl_srp", "shout_server"} <= set(modules)
    return modules["kdapl"]


@host_test(builds_for=["stock-newest"])
def newest(folder):
    build_for("stock-newest")


@host_test(builds_for=["stock-rt"])
def realtime(folder):
    assert b"rt_spin_lock" in build_for("stock-rt").read_bytes()
