# SPDX-License-Identifier: GPL-2.0-only
"""What holds after each way to install, and after its removal."""

import re
import subprocess

from harness import ROOT, Failure, guest_test

VERSION = re.search("^PACKAGE_VERSION=(.*)", (ROOT / "dkms.conf").read_text(), re.MULTILINE)[1]
# kdapl_nvme needs the kernel's source.
CLIENTS = sorted({file.parent.name for file in ROOT.glob("clients/*/Kbuild")} - {"nvme"})
MODULES = ["kdapl", *(f"kdapl_{client}" for client in CLIENTS)]

# What dpkg and DKMS keep for themselves
NOT_OURS = re.compile(r"\./(var(/log(/dpkg\.log)?|/cache(/debconf.*)?|/lib(/dkms/mok\.\w+)?)?"
                      r"|usr(/include|/sbin|/share/man(/man8)?|/share(/doc)?)?)")

# Building the clients beforehand fills the compiler's cache while no guest waits.
install_test = guest_test(kernels=["stock-6.1"], build=[f"clients/{name}" for name in CLIENTS],
                          load=False, packages=["git"], memory_mib=1536)


def run(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          **options)
    if done.returncode:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{done.stdout}")
    return done.stdout


def check_modules(system):
    described = system.run(f"modinfo {' '.join(MODULES)}").split("filename:")[1:]
    assert len(described) == len(MODULES)
    for info in described:
        assert re.search(r"^description: +\w", info, re.MULTILINE), info
        assert not re.search(r"^parm: +\w+:( \(\w+\)|\w+)$", info, re.MULTILINE), info
        # An alias could have it loaded in place of an in-tree module.
        assert "\nalias:" not in info, info
    assert re.search(rf"^version: +{VERSION}$", described[0], re.MULTILINE), described[0]
    assert system.run("modprobe --resolve-alias xprtrdma").split() == ["rpcrdma"]
    assert "kdapl" not in system.run("cat /proc/modules")


def check_consumer(system):
    guest = system.guest
    system.run("rm -f /tmp/shout/*.ko\n"
               "make -C /lib/modules/$(uname -r)/build M=/tmp/shout modules")
    start = guest.mark()
    system.run(f"""
        modprobe kdapl
        test -d /sys/module/rdma_cm
        insmod /tmp/shout/shout_server.ko adapter={guest.adapter}
        insmod /tmp/shout/shout_client.ko server={guest.address} text=installed
        kdapl-selftest {guest.adapter}
        rmmod shout_client shout_server kdapl rdma_cm iw_cm ib_cm
    """)
    assert "the server says: INSTALLED" in guest.log(start)


def check_nothing_is_left(system):
    left = [file for file in system.added_files() if not NOT_OURS.fullmatch(file)]
    assert not left, sorted(left)
    assert "not found" in system.run("modprobe kdapl", succeeds=False)
