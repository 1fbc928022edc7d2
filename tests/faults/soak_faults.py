# SPDX-License-Identifier: GPL-2.0-only
"""The fault suites with the cases that `make test` skips on the debug kernel."""

from harness import guest_test, run_kunit


@guest_test(kernels=["debug"], build=["tests/faults"])
def thorough(guest):
    assert run_kunit(guest, "kdapl_faults_test", silence=600, adapter=guest.adapter, thorough=1)
