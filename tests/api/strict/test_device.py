# SPDX-License-Identifier: GPL-2.0-only
"""The API suites, on a device that is as hard as the worst driver."""

from harness import guest_test, run_kunit, step
from lib.strict import layer

# Suites that pass mean little unless each hardship came about. Purges are not required:
# the provider empties its CQs first, so only a late completion is left to purge.
HARDSHIPS = ["callbacks_in_hard_irq", "callbacks_in_post", "arms_missed", "arms_silent",
             "slots_freed_late", "errors_scrambled", "segments_bounced", "regions_bounced"]
OFFENCES = ["queues_overrun", "sinks_refused"]


@guest_test(kernels=["plain"], build=["tests/api", "tests/api/strict"], cmdline=layer.CMDLINE)
def suites(guest):
    adapter = layer.cover(guest)
    assert run_kunit(guest, "kdapl_api_test", adapter=adapter)
    assert run_kunit(guest, "kdapl_bounce", adapter=adapter)
    with step("the device was hard, and the provider broke none of its rules"):
        counts = layer.counters(guest)
        print("        " + ", ".join(f"{name} {count}" for name, count in counts.items() if count))
        wanted = HARDSHIPS + ["sinks_checked"] * (guest.device == "siw")
        assert not [name for name in wanted if not counts[name]], counts
        assert not [name for name in OFFENCES if counts[name]], counts
