# SPDX-License-Identifier: GPL-2.0-only
"""Runs recovery.c on the debug kernel, against a server in another guest."""

from harness import guest_test, run_kunit


@guest_test(kernels=["debug"], build=["tests/faults/reclaim"], peer="plain",
            peer_build=["clients/ping"], repeats=["siw"])
def recovery(guest, peer):
    peer.insmod("kdapl_ping", listen=peer.address)
    assert run_kunit(guest, "kdapl_reclaim", adapter=guest.adapter, server=peer.address)
