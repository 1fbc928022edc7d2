# SPDX-License-Identifier: GPL-2.0-only
"""All KUnit suites on a kernel that `make test` does not build."""

from harness import guest_test, kunit

FOLDERS = kunit.kunit_folders()


@guest_test(kernels=["plain-newest"], build=kunit.folders_needed_by(FOLDERS))
def newest(guest):
    assert kunit.run_folders(guest, FOLDERS)
