# SPDX-License-Identifier: GPL-2.0-only
"""The wake-up protocol keeps its promises, and needs each of its precautions to do so."""

from harness import host_test, step

from . import spin

MODEL = spin.Model("wakeup")
CONTEXTS = ["SOFTIRQ", "PROCESS", "POLLED"]
BOUNDS = {"COMPLETIONS": 2, "CALLS": 1, "BAD_ARMS": 1}

# What goes wrong, the settings, the edit of the model that causes it, and what Spin finds
MISTAKES = [
    ("the softirq does not recheck its pending bits", {"CONTEXT": "SOFTIRQ"},
     ":: pending -> atomic { irq_poll_sched(); ", ":: pending -> atomic { ", "stranded"),
    ("the loop does not schedule a CQ that it left unfinished", {"CONTEXT": "PROCESS"},
     "kdapl_cno_schedule(unfinished, CQ_BIT, NOTHING);", "unfinished;", "stranded"),
    ("the loop does not schedule the upcalls that it left over",
     {"CONTEXT": "PROCESS", "COMPLETIONS": 1, "CALLS": 2},
     "evd_dispatch();\n\tkdapl_evd_unlock(NOTHING)", "evd_dispatch();\n\trelease(LOCK)",
     "stranded"),
    ("arming does not report missed events", {"CONTEXT": "SOFTIRQ"},
     ":: cq -> armed = true\n\t\t\t:: cq\n", ":: cq -> armed = true; break\n", "stranded"),
    ("a failed arm is not retried", {"CONTEXT": "PROCESS"},
     "timer_pending = true; ", "", "stranded"),
    ("the CQ stays unarmed after the policy POLL", {"CONTEXT": "SOFTIRQ"},
     "reaped = 0;\n\t\tkdapl_cq_set_schedule()", "reaped = 0", "stranded"),
    ("a trigger outside the poller does not start it", {"CONTEXT": "PROCESS"},
     "kdapl_evd_unlock(RCU)", "release(LOCK | RCU)", "stranded"),
    ("a second task may make upcalls", {"CONTEXT": "POLLED"},
     ":: !kdapl_cno_due\n", ":: !triggered || !upcalls_on\n", "running_upcalls"),
    ("TEARDOWN does not wait", {"CONTEXT": "SOFTIRQ"},
     "kdapl_evd_wait_upcall(); teardown_returned", "teardown_returned", "teardown_returned"),
    ("the free does not wait", {"CONTEXT": "SOFTIRQ"},
     "kdapl_evd_wait_upcall(); free_returned", "free_returned", "free_returned"),
    ("upcalls can be turned on again during the free", {"CONTEXT": "SOFTIRQ"},
     "upcalls_on = !closed && ", "upcalls_on = ", "free_returned"),
    ("memory is freed straight after irq_poll_disable()", {"CONTEXT": "SOFTIRQ"},
     "synchronize_rcu(); memory_freed", "memory_freed", "memory_freed"),
    ("the free cancels the work, but does not wait for nr_works", {"CONTEXT": "PROCESS"},
     "atomic { !nr_works -> ", "atomic { true -> ", "memory_freed"),
    ("cancelled work stays counted", {"CONTEXT": "PROCESS"},
     "scheduled = false }; nr_works--", "scheduled = false }", "owner_returned"),
    ("the work lowers nr_works outside RCU", {"CONTEXT": "PROCESS"},
     "rcu_read_lock(); touch(); nr_works--", "touch(); nr_works--", "memory_freed"),
    ("a dequeue's lock does not cancel the batch", {"CONTEXT": "PROCESS"},
     "kdapl_evd_lock(); kdapl_evd_dequeue()", "spin_lock(); kdapl_evd_dequeue()", "next_event"),
    ("a close's lock does not cancel the batch", {"CONTEXT": "PROCESS"},
     "kdapl_evd_lock(); closed = true", "spin_lock(); closed = true", "overtaken"),
    ("a cancel removes the unclaimed events too", {"CONTEXT": "PROCESS"},
     "batch_size - batch_remaining", "batch_size", "next_event"),
    ("a cancel leaves the last claimed event queued", {"CONTEXT": "PROCESS"},
     "batch_size - batch_remaining", "batch_size - batch_remaining - 1", "next_event"),
    ("a claim is not atomic", {"CONTEXT": "PROCESS"},
     ":: atomic {\n\t\t\tbatch_remaining--;",
     ":: reaped = batch_remaining; atomic { batch_remaining = reaped - 1; reaped = 0;",
     "next_event"),
    ("a batch takes withdrawn events", {"CONTEXT": "PROCESS", "CALLS": 2},
     "policy != NOTIFY && !suspect ->", "policy != NOTIFY ->", "suspect"),
]


@host_test(packages=spin.PACKAGES)
def promises_hold(folder):
    for context in CONTEXTS:
        # Only the longest search repays the compiler's optimising.
        MODEL.prove(folder, optimise="-O1" if context == "SOFTIRQ" else "-O0",
                    CONTEXT=context, **BOUNDS)


@host_test(packages=spin.PACKAGES, repeats=["all"])
def mistakes_are_found(folder):
    for mistake, settings, right, wrong, symptom in MISTAKES:
        with step(f"if {mistake}"):
            MODEL.refute(folder, right, wrong, symptom, **{**BOUNDS, **settings})
