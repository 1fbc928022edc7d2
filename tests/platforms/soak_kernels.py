# SPDX-License-Identifier: GPL-2.0-only
"""All KUnit suites on the kernels that `make test` does not build."""

from harness import guest_test, kunit

FOLDERS = kunit.kunit_folders()


@guest_test(kernels=["plain-6.1", "plain-newest"], build=FOLDERS)
def suites(guest):
    assert kunit.run_folders(guest, FOLDERS)


# Not on siw, whose locking lockdep rejects there; see Documentation/kernel-faults.rst.
@guest_test(kernels=["debug-rt"], devices=["rxe"], build=FOLDERS)
def realtime(guest):
    suites(guest)
