# SPDX-License-Identifier: GPL-2.0-only
"""kDAPL inside a Linux source tree, by the commands of Documentation/install.rst."""

import os
import re
import shutil
import subprocess

from harness import ROOT, Failure, Kernel, host_test, step
from harness.build import modinfo
from harness.kernel import HARNESS
from harness.testbed import turn

OURS = "drivers/infiniband/ulp/kdapl"
# What the kernel logs of a fault, which kunit.py overlooks.
TROUBLE = r"WARNING:|BUG:|Call Trace:"


def run(folder, *command):
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, env=environment)
    if done.returncode or re.search(r"kdapl.*warning:|modpost", done.stdout):
        raise Failure(done.stdout[-6000:])
    return done.stdout


def suites_in(*patterns):
    text = "".join(file.read_text() for pattern in patterns for file in ROOT.glob(pattern))
    return len(re.findall(r"^(kunit_test_suite|FX_SUITE)\(", text, re.MULTILINE))


@host_test(packages=["@guests", "@kernels"])
def built_in_and_as_modules(folder):
    linux = folder / "linux"
    shutil.copytree(Kernel.named("source").folder, linux, symlinks=True)
    kunit = ["tools/testing/kunit/kunit.py", "--arch=x86_64", "--qemu_args=-smp 2 -nic none"]

    with step("make in-tree can be repeated"):
        for _ in range(2):
            run(ROOT, "make", "in-tree", f"KSRC={linux}")
        for name in ["Kconfig", "ulp/Makefile"]:
            assert (linux / "drivers/infiniband" / name).read_text().count("kdapl") == 1

    with step("the provider, the clients and the suites are built in"):
        run(linux, kunit[0], "build", kunit[1], f"--kunitconfig={OURS}",
            "--kconfig_add=CONFIG_MODULES=y")
        assert "kdapl_srp.ko" in (linux / ".kunit/modules.builtin").read_text()

    with step("kunit.py runs the unit, parser and API suites"):
        with turn():
            summary = run(linux, kunit[0], "exec", *kunit[1:])
        log = (linux / ".kunit/test.log").read_text()
        assert not re.search(TROUBLE, log), log[-6000:]
        assert len(re.findall(r"^ok \d+ kdapl", log, re.MULTILINE)) == suites_in(
            "tests/api/*.c", "tests/unit/*.c", "tests/clients/nfs/nfs_wire*.c",
            "tests/clients/srp/srp_*.c")
        print("       ", re.search("Ran .*", summary)[0])

    with step("they build as modules"):
        names = ["KDAPL", "KDAPL_NFS", "KDAPL_NVME", "KDAPL_SRP", "KDAPL_PING",
                 "KDAPL_KUNIT_TEST"]
        run(linux, "scripts/config", "--file", ".kunit/.config",
            *(word for name in names for word in ["--module", name]))
        run(linux, "make", "-s", f"-j{len(os.sched_getaffinity(0))}", "O=.kunit",
            "olddefconfig", "vmlinux", "modules")
        for client in ["nfs", "nvme", "srp", "ping"]:
            module = linux / ".kunit" / OURS / f"clients/{client}/kdapl_{client}.ko"
            assert modinfo(module, "intree") == "Y"
            assert "kdapl" in modinfo(module, "depends").split(",")
    shutil.rmtree(linux)


@host_test(packages=["@guests", "@kernels", "bubblewrap"])
def other_series(folder):
    newest_root = [HARNESS / "enter.sh", Kernel.named("stock-newest").folder]
    for series, within in [("6.1", []), ("newest", newest_root)]:
        linux = folder / series
        shutil.copytree(Kernel("source", series).folder, linux, symlinks=True)
        make = [*within, "make", "-s", f"-j{len(os.sched_getaffinity(0))}", "-C", linux]
        with step(f"all compiles as built-in code of the series {series}"):
            run(ROOT, "make", "in-tree", f"KSRC={linux}")
            shutil.copy(ROOT / ".kunitconfig", linux / ".config")
            run(ROOT, *make, "olddefconfig", f"{OURS}/")
            objects = run(linux / OURS, "ar", "t", "built-in.a")
            for part in ["evd/", "clients/nfs/", "clients/srp/", "tests/unit/", "tests/api/",
                         "tests/lib/fixture/"]:
                assert re.search(f"(?<!tests/){part}", objects), objects
        shutil.rmtree(linux)
