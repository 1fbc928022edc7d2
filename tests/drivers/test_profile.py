# SPDX-License-Identifier: GPL-2.0-only
"""The habits of all drivers at once, with DMA that bounces."""

from harness import guest_test
from lib.strict import layer

from . import profiles


@guest_test(kernels=["plain"], build=profiles.SUITES, cmdline=layer.CMDLINE)
def suites(guest):
    profiles.cover(guest, "all")
    profiles.suites(guest, "all")


@guest_test(kernels=["plain"], cmdline=layer.CMDLINE, repeats=["siw"], **profiles.CLIENTS)
def clients(guest, peer):
    profiles.cover(guest, "all")
    profiles.clients(guest, peer)
