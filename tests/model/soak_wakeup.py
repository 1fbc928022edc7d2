# SPDX-License-Identifier: GPL-2.0-only
"""The proof of the wake-up protocol, within wider bounds and of its termination too."""

from harness import host_test

from . import spin
from .test_wakeup import CONTEXTS, MODEL


@host_test(packages=spin.PACKAGES)
def promises_hold(folder):
    for context in CONTEXTS:
        MODEL.prove(folder, livelocks=True, CONTEXT=context, COMPLETIONS=3, CALLS=1, BAD_ARMS=1)
        MODEL.prove(folder, CONTEXT=context, COMPLETIONS=2, CALLS=2, BAD_ARMS=1)
    # A batch of three can be cancelled between two of its decrements.
    MODEL.prove(folder, CONTEXT="PROCESS", BUDGET=3, COMPLETIONS=3, CALLS=1, BAD_ARMS=0)
