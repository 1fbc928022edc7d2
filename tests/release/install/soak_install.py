# SPDX-License-Identifier: GPL-2.0-only
"""From a git clone to a running outside module and back to nothing, with DKMS and without."""

import shutil

from harness import ROOT, step
from harness.build import sources

from .checks import MODULES, check_consumer, check_modules, check_nothing_is_left, install_test, run
from .system import System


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
