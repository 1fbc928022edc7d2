# SPDX-License-Identifier: GPL-2.0-only
"""All KUnit suites on the kernels that `make test` does not build."""

from harness import guest_test, kunit

FOLDERS = kunit.kunit_folders()


@guest_test(kernels=["plain-6.1", "plain-newest", "debug-rt"], build=FOLDERS)
def suites(guest):
    assert kunit.run_folders(guest, FOLDERS)
