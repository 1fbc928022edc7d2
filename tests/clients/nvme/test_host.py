# SPDX-License-Identifier: GPL-2.0-only
"""Debian's nvme-cli and kdapl_nvme, against nvmet-rdma."""

import subprocess

from harness import ROOT, Kernel, guest_test, host_test, step

from . import checks, rig
from .rig import TWO_GUESTS, Host


def works(guest, target, polls):
    host = Host(guest, target.guest.address, "")
    with step("each CPU has a queue, on a vector of its own"):
        assert (host.read("queue_count"), len(host.endpoints())) == ("3", 3)
        assert {evd["vector"] for evd in host.objects("EVD")} == {"0", "1"}
    checks.data(host, target)
    checks.commands(host, target)
    checks.file_system(host, target)
    host.disconnect()
    checks.queue_kinds(guest, target, polls)


@guest_test(kernels=["stock-6.1", "stock-6.12", "stock-newest"], peer="plain",
            repeats=["6.1", "6.12"], **TWO_GUESTS)
def in_place_of_nvme_rdma(guest, peer):
    target = rig.set_up(guest, peer, load=False)
    checks.switch_to_kdapl(guest, target)
    checks.refusals(guest, target)
    works(guest, target, polls=True)
    checks.switch_back(guest, target)


# The plain kernel has no io_uring.
@guest_test(kernels=["plain"], devices=["siw"], peer="plain", repeats=["all"], **TWO_GUESTS)
def over_iwarp(guest, peer):
    works(guest, rig.set_up(guest, peer), polls=False)


@guest_test(kernels=["debug"], devices=["rxe"], peer="plain", repeats=["all"], **TWO_GUESTS)
def under_failures(guest, peer):
    target = rig.set_up(guest, peer)
    checks.queue_kinds(guest, target)
    checks.failures(guest, target)
    checks.two_paths(guest, target)
    checks.endings(guest, target)


@host_test(builds_for=["stock-6.1"])
def needs_the_kernels_source(folder):
    """Asks Kbuild for the module's objects, in a copy that has none of their sources."""
    kernel = Kernel.named("stock-6.1")
    (folder / "Kbuild").write_text("export CONFIG_KDAPL_NVME := m\nobj-m += nvme/\n")
    (folder / "nvme").mkdir()
    for name in ["Kbuild", "check-source.sh"]:
        (folder / "nvme" / name).symlink_to(ROOT / "clients/nvme" / name)

    def make(source):
        return subprocess.run(["make", "-s", "-C", kernel.kdir, f"M={folder}", f"KSRC={source}"],
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    with step("without a source, one line says why kdapl_nvme is not built"):
        made = make("")
        assert not made.returncode and made.stdout.count("\n") == 1, made.stdout
        assert made.stdout.startswith("kdapl_nvme is not built") and "KSRC=" in made.stdout
    with step("the source of another version is refused"):
        made = make(Kernel.named("source").folder)
        assert made.returncode and "but the kernel is 6.1." in made.stdout, made.stdout
    with step("so is one that differs under the same version"):
        source = Kernel("source", "6.1").folder
        (folder / "patched/include/linux").mkdir(parents=True)
        for name in ["Makefile", "drivers"]:
            (folder / "patched" / name).symlink_to(source / name)
        (folder / "patched/include/linux/blk-mq.h").write_text("")
        made = make(folder / "patched")
        assert made.returncode and "blk-mq.h differs" in made.stdout, made.stdout
