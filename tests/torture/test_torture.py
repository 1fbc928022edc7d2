# SPDX-License-Identifier: GPL-2.0-only
"""A short run of random calls, checked against a model. The debug kernel's is in `make soak`."""

from harness import guest_test, step
from lib.strict import layer

from .run import BUILD, torture, torture_with_stalls

GOALS = {"operations": 20000, "cycles": 60, "removals": 1}


@guest_test(kernels=["plain"], build=BUILD)
def short(guest):
    with step("on the device"):
        torture(guest, guest.adapter, **GOALS)
    with step("with stalls"):
        torture_with_stalls(guest, guest.adapter, operations=2000, cycles=100, removals=1)
    with step("on the strict layer"):
        torture(guest, layer.cover(guest, "faulty0"), **GOALS)
