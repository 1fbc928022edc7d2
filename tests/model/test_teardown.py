# SPDX-License-Identifier: GPL-2.0-only
"""An EP's teardown keeps its promises, and needs each of its precautions to do so."""

from harness import host_test, step

from . import spin

MODEL = spin.Model("teardown")
WAITERS = ["FREE", "DRAIN", "REMOVAL"]
ALL_WAITERS = "+".join(WAITERS)

# What goes wrong, the settings, the edit of the model that causes it, and what Spin finds
MISTAKES = [
    ("the free waits with flush_work()", {"WAITERS": "FREE"},
     "await_teardown(FREE)", "flush_work()", "conn"),
    ("the drain waits with flush_work()", {"WAITERS": "DRAIN"},
     "await_teardown(DRAIN)", "flush_work()", "undrained"),
    ("removal waits with flush_work()", {"WAITERS": "REMOVAL"},
     "wait_var_event(REMOVAL, hold_sleepers, true, !device_holds)", "flush_work()", "attached"),
    ("the repair passes over an exposed key that has no MR", {"WAITERS": "REMOVAL"},
     "key_record <= last)", "key_record <= last && has_mr)", spin.LIVELOCK),
    ("the repair skips the barrier", {"WAITERS": "DRAIN"},
     "\t\tmr_barrier();", "", "peer_reaches_memory"),
    ("the repair ignores the key's serial", {"WAITERS": "DRAIN"},
     "exposed && !rebound ->", "exposed ->", "rebound"),
    ("a flush wakes nobody", {"WAITERS": "DRAIN"},
     "wake_up_var(ep_sleepers)\n#else", "\n#else", "returned"),
    ("the teardown wakes nobody", {"WAITERS": "FREE", "HAS_EVD": 0},
     "release_device() }; wake_up_var(ep_sleepers)", "release_device() }", "returned"),
    ("the next attempt inherits DATA_ARRIVED", {"WAITERS": "DRAIN"},
     "news = 0;", "news = news & DATA_ARRIVED;", "fresh"),
    ("a refused post kicks before it sets retry", {"WAITERS": 0},
     "retry = true }; kick_and_unlock(queue_lock)",
     "}; kick_and_unlock(queue_lock); retry = true", "stranded"),
    ("the free leaves the timer running", {"WAITERS": "FREE"},
     "\ttimer_delete_sync();", "", "ep_freed"),
]


@host_test(packages=spin.PACKAGES)
def promises_hold(folder):
    # These searches are shorter than the compiler's optimising would be.
    for waiter in WAITERS:
        MODEL.prove(folder, livelocks=waiter == "REMOVAL", optimise="-O0",
                    WAITERS=waiter, HAS_EVD=1, MOVES=2)
    MODEL.prove(folder, optimise="-O0", WAITERS=ALL_WAITERS, HAS_EVD=0, MOVES=0)


@host_test(packages=spin.PACKAGES, repeats=["all"])
def mistakes_are_found(folder):
    for mistake, settings, right, wrong, symptom in MISTAKES:
        with step(f"if {mistake}"):
            MODEL.refute(folder, right, wrong, symptom, **{"HAS_EVD": 1, "MOVES": 2, **settings})
