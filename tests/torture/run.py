# SPDX-License-Identifier: GPL-2.0-only
"""Runs the torture module. SEED= chooses its seed."""

import os
import random
import re
import time

from harness import stalled_provider

BUILD = ["tests/torture"]
SILENCE = 120


def choose_seed():
    return int(os.environ.get("SEED") or random.getrandbits(32))


def torture(guest, adapter, seed=None, **goals):
    seed = choose_seed() if seed is None else seed
    print(f"        SEED={seed}")
    # Frees then take less of the time, and what a grace period protects goes sooner.
    guest.run("echo 1 >/sys/kernel/rcu_expedited")
    start, began = guest.mark(), time.monotonic()
    job = guest.start(guest.insmod_script("kdapl_torture", adapter=adapter, seed=seed, **goals)
                      + "; rmmod kdapl_torture")

    # The module reports its progress every 20 seconds or so.
    position = start
    while job.status is None:
        def progress():
            return [line for line in guest.console.lines[position:] if "so far:" in line]

        guest.wait_until(lambda: job.status is not None or progress(), "progress", SILENCE)
        position = len(guest.console.lines)

    log = guest.log(start)
    verdict = re.search(r"kdapl_torture: passed: (.*)", log)
    assert verdict, "\n".join([job.output, *re.findall(r"kdapl_torture: [fg].*", log)])
    print(f"        {verdict[1]} seconds={time.monotonic() - began:.0f}")


def torture_with_stalls(guest, adapter, **goals):
    seed = choose_seed()
    with stalled_provider(guest, random=1, seed=seed):
        torture(guest, adapter, seed, **goals)
        counts = guest.run("cat /sys/module/kdapl_stall/parameters/counts").strip()
    print(f"        stalls at each kind of point: {counts}")
    assert all(map(int, counts.split(","))), "some kind of point never stalled"
