# SPDX-License-Identifier: GPL-2.0-only
"""The proof of an EP's teardown, within wider bounds and with all its waiters at once."""

from harness import host_test

from . import spin
from .test_teardown import ALL_WAITERS, MODEL, WAITERS


@host_test(packages=spin.PACKAGES)
def promises_hold(folder):
    for waiter in WAITERS:
        MODEL.prove(folder, livelocks=True, WAITERS=waiter, HAS_EVD=1, MOVES=3)
    for has_evd in 0, 1:
        MODEL.prove(folder, livelocks=True, WAITERS=ALL_WAITERS, HAS_EVD=has_evd, MOVES=1)
