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
     "kdapl_ep_await_teardown(FREE)", "flush_work()", "conn"),
    ("the drain waits with flush_work()", {"WAITERS": "DRAIN"},
     "kdapl_ep_await_teardown(DRAIN)", "flush_work()", "undrained"),
    ("removal waits with flush_work()", {"WAITERS": "REMOVAL"},
     "wait_var_event(REMOVAL, hold_sleepers, true, !device_holds)", "flush_work()", "attached"),
    ("the repair passes over a registered key that has no MR", {"WAITERS": "REMOVAL"},
     "key_wqe <= last)", "key_wqe <= last && has_mr)", spin.LIVELOCK),
    ("the repair skips the barrier", {"WAITERS": "DRAIN"},
     "\t\tkdapl_mr_barrier();", "", "peer_reaches_memory"),
    ("the repair ignores the key's serial", {"WAITERS": "DRAIN"},
     "reg_posted && !rebound ->", "reg_posted ->", "rebound"),
    ("a flush wakes nobody", {"WAITERS": "DRAIN"},
     "kdapl_inbox_wake_waiters()\n#else", "\n#else", "returned"),
    ("the teardown wakes nobody", {"WAITERS": "FREE", "HAS_EVD": 0},
     "}; kdapl_inbox_wake_waiters()", "}", "returned"),
    ("the next attempt inherits DATA_ARRIVED", {"WAITERS": "DRAIN"},
     "inbox_events = 0;", "inbox_events = inbox_events & DATA_ARRIVED;", "fresh"),
    ("a refused post kicks before it sets retry", {"WAITERS": 0},
     "retry = true }; kdapl_inbox_kick(queue_lock)",
     "}; kdapl_inbox_kick(queue_lock); retry = true", "stranded"),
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
