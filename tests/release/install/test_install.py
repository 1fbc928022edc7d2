# SPDX-License-Identifier: GPL-2.0-only
"""From the Debian packages to a running outside module, and back to nothing."""

import functools
import shutil

from harness import ROOT, host_test, step
from harness.build import BUILD

from .checks import VERSION, check_consumer, check_modules, check_nothing_is_left, install_test, run
from .system import System


@functools.cache
def debs():
    folder = BUILD / "test-deb"
    run("make", "-C", ROOT, "deb", f"DEB_DIR={folder}")
    return [folder / f"kdapl-{name}_{VERSION}_all.deb" for name in ("dkms", "dev")]


@host_test()
def packages(folder):
    with step("make deb gives two packages that pass lintian"):
        assert all(deb.exists() for deb in debs()), "debian/changelog has another version"
    with step("apt can meet their dependencies"):
        assert "Inst kdapl-dev" in run("apt-get", "--simulate", "reinstall", *debs())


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
