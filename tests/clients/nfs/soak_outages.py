# SPDX-License-Identifier: GPL-2.0-only
"""Outages that outlast the default timers."""

from harness import guest_test, step

from . import nfs, outages
from .nfs import TWO_GUESTS


@guest_test(kernels=["plain"], peer="plain", **TWO_GUESTS)
def long_outage(client, server):
    with nfs.serving(client, server):
        with step("160 writes, more than have slots, move soon after 200 s with all defaults"):
            outages.reboot(client, server, seconds=200, writers=160)
        with step("NFS 4.2 moves soon after a reboot that is quicker than any timeout"):
            outages.reboot(client, server, seconds=1, writers=4, version="4.2")
        # TCP would next try 51 s after its first loss.
        with step("4 writes move soon after 30 s of silence, before any of them times out"):
            outages.reboot(client, server, seconds=30, writers=4)


@guest_test(kernels=["stock-newest"], peer="plain", **TWO_GUESTS)
def in_a_container(client, server):
    with nfs.serving(client, server):
        outages.in_container(client, server)
