# SPDX-License-Identifier: GPL-2.0-only
"""These suites with the cases that are too slow for `make test`."""

from harness import guest_test, run_kunit


@guest_test(kernels=["plain"], build=["tests/faults/teardown"], memory_mib=4096)
def thorough(guest):
    assert run_kunit(guest, "kdapl_promises_test", silence=600, adapter=guest.adapter, thorough=1)
