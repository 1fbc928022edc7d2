# SPDX-License-Identifier: GPL-2.0-only
"""The long runs. PERCENT= scales them."""

import math
import os

from harness import guest_test

from .run import BUILD, torture, torture_with_stalls

GOALS = {"plain": {"operations": 10_000_000, "cycles": 10_000, "removals": 10},
         "debug": {"operations": 500_000, "cycles": 500, "removals": 100}}
# siw is several times slower.
SHARES = {"rxe": 0.8, "siw": 0.2}
# The time decides. Few operations for each cycle leave more of it to the teardowns.
STALLED_GOALS = {"seconds": 90, "operations": 1000, "cycles": 25, "removals": 5}


def scaled(goals, share=1.0):
    share *= float(os.environ.get("PERCENT") or 100) / 100
    return {name: math.ceil(goal * share) for name, goal in goals.items()}


@guest_test(kernels=list(GOALS), build=BUILD)
def long(guest):
    torture(guest, guest.adapter, **scaled(GOALS[guest.kernel.flavour], SHARES[guest.device]))


@guest_test(kernels=list(GOALS), build=BUILD)
def stalled(guest):
    torture_with_stalls(guest, guest.adapter, **scaled(STALLED_GOALS))
