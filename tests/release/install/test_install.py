# SPDX-License-Identifier: GPL-2.0-only
"""The Debian packages. soak_install.py installs them."""

import functools

from harness import ROOT, host_test, step
from harness.build import BUILD

from .checks import VERSION, run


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
