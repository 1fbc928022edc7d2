# SPDX-License-Identifier: GPL-2.0-only
"""From the packages or a git clone to a running outside module, and back to nothing."""

import shutil

from harness import ROOT, Kernel, step
from harness.build import sources

from .checks import MODULES, check_consumer, check_modules, check_nothing_is_left, install_test, run
from .system import System
from .test_install import debs


def publish(repository):
    """Commits the checkout as it is now to a repository of its own."""
    for source in sources():
        (repository / source).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / source, repository / source)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "Snapshot")
    run(*git, "gc")


def pack_source(guest):
    """Stands in for Debian's source package, which would take minutes to unpack in a guest."""
    name, source = f"linux-source-{guest.kernel.series}", Kernel("source", guest.kernel.series)
    run("tar", "-C", source.folder, "-cJf", guest.share / f"{name}.tar.xz",
        f"--transform=s|^|{name}/|", "Makefile", "drivers/nvme/host",
        *(file.relative_to(source.folder) for pattern in ["blk*.h", "nvme*.h"]
          for file in (source.folder / "include/linux").glob(pattern)))
    return name


def pretend_installed(system, **versions):
    stanzas = "".join(f"Package: {name}\nStatus: install ok installed\nArchitecture: all\n"
                      f"Version: {version}\n\n" for name, version in versions.items())
    system.run(f"printf '{stanzas}' >/var/lib/dpkg/status")


@install_test
def nvme_from_source_package(guest):
    publish(guest.share / "published")
    source, headers = pack_source(guest), f"linux-headers-{guest.run('uname -r').strip()}"
    system = System(guest)
    system.run(f"cp -r /share/published /tmp/kdapl; cp /share/{source}.tar.xz /usr/src")

    with step("DKMS leaves kdapl_nvme out if the source package has another revision"):
        pretend_installed(system, **{source: "6.1-2", headers: "6.1-1"})
        system.run("make -C /tmp/kdapl dkms-install; modinfo kdapl_srp")
        assert "not found" in system.run("modinfo kdapl_nvme", succeeds=False)
    with step("it builds it if the two match"):
        pretend_installed(system, **{source: "6.1-1", headers: "6.1-1"})
        system.run("make -C /tmp/kdapl dkms-install; modinfo kdapl_nvme")
    with step("it removes it also after the source has gone"):
        system.run(f"rm /usr/src/{source}.tar.xz; make -C /tmp/kdapl dkms-uninstall")
        check_nothing_is_left(system)


@install_test
def from_git(guest):
    publish(guest.share / "published")
    system = System(guest)

    with step("make dkms-install works from a git clone"):
        system.run("""
            export HOME=/tmp
            git config --global safe.directory '*'
            git clone -q file:///share/published /tmp/kdapl
            cd /tmp/kdapl
            cp -r Documentation/examples/shout /tmp
            make dkms-install
        """)
        assert system.run("dkms status").endswith(": installed\n")
        check_modules(system)
        check_consumer(system)
    with step("make dkms-uninstall leaves nothing"):
        system.run("make -C /tmp/kdapl dkms-uninstall")
        check_nothing_is_left(system)

    with step("make install and uninstall keep to DESTDIR"):
        system.run("make -C /tmp/kdapl install DESTDIR='/tmp/the stage'")
        staged = system.run("find '/tmp/the stage' -type f -printf '%f '").split()
        assert {"kdat.h", "kdapl.mk", "Module.symvers", *(f"{name}.ko" for name in MODULES)} \
            <= set(staged), staged
        check_nothing_is_left(system)
        assert not system.run("make -s -C /tmp/kdapl uninstall DESTDIR='/tmp/the stage'\n"
                              "find '/tmp/the stage' -type f -o -name '*kdapl*'")
    with step("make install works"):
        system.run("make -C /tmp/kdapl install")
        check_consumer(system)
    with step("make uninstall leaves nothing"):
        system.run("make -C /tmp/kdapl uninstall")
        check_nothing_is_left(system)


@install_test
def from_packages(guest):
    for deb in debs():
        shutil.copy(deb, guest.share)
    system = System(guest)

    with step("the packages install, and change nothing unasked"):
        # DKMS is only unpacked here.
        system.run("dpkg --install --ignore-depends=dkms /share/*.deb")
        check_modules(system)
    with step("the packaged example builds against them, and runs"):
        system.run("cp -r /usr/share/doc/kdapl-dev/examples/shout /tmp")
        check_consumer(system)
    with step("purging them leaves nothing"):
        system.run("dpkg --purge kdapl-dev kdapl-dkms")
        check_nothing_is_left(system)
