# SPDX-License-Identifier: GPL-2.0-only
"""The wake-up protocol keeps its promises, and needs each of its precautions to do so."""

from harness import host_test, step

from . import spin

MODEL = spin.Model("wakeup")
CONTEXTS = ["SOFTIRQ", "PROCESS", "POLLED"]
BOUNDS = {"COMPLETIONS": 2, "CALLS": 1, "BAD_ARMS": 1}

# What goes wrong, in which context, the edit of the model that causes it, and what Spin finds
MISTAKES = [
    ("the poller does not recheck its pending bits", "SOFTIRQ",
     ":: pending -> atomic { start_poller(); ", ":: pending -> atomic { ", "stranded"),
    ("arming does not report missed events", "SOFTIRQ",
     ":: cq -> armed = true\n\t\t\t:: cq\n", ":: cq -> armed = true; break\n", "stranded"),
    ("a failed arm is not retried", "PROCESS",
     "timer_pending = true; ", "", "stranded"),
    ("the CQ stays unarmed after the policy POLL", "SOFTIRQ",
     "reaped = 0;\n\t\tset_pending(FEED_BIT); start_poller()", "reaped = 0", "stranded"),
    ("a trigger outside the poller does not start it", "PROCESS",
     "atomic { start_poller(); locked = false;", "atomic { locked = false;", "stranded"),
    ("a second dispatcher may enter", "POLLED",
     ":: !triggered || !upcalls_on || dispatcher\n", ":: !triggered || !upcalls_on\n",
     "running_upcalls"),
    ("TEARDOWN does not wait", "SOFTIRQ",
     "cno_wait();\n\t\tteardown_returned", "teardown_returned", "teardown_returned"),
    ("the free does not wait", "SOFTIRQ",
     "cno_wait();\n\tfree_returned", "free_returned", "free_returned"),
    ("upcalls can be turned on again during the free", "SOFTIRQ",
     "upcalls_on = !closed && ", "upcalls_on = ", "free_returned"),
    ("memory is freed straight after irq_poll_disable()", "SOFTIRQ",
     "synchronize_rcu(); memory_freed", "memory_freed", "memory_freed"),
]


@host_test(packages=spin.PACKAGES)
def promises_hold(folder):
    for context in CONTEXTS:
        MODEL.prove(folder, CONTEXT=context, **BOUNDS)


@host_test(packages=spin.PACKAGES, repeats=["all"])
def mistakes_are_found(folder):
    for mistake, context, right, wrong, symptom in MISTAKES:
        with step(f"if {mistake}"):
            MODEL.refute(folder, right, wrong, symptom, CONTEXT=context, **BOUNDS)
