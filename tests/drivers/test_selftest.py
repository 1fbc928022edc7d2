# SPDX-License-Identifier: GPL-2.0-only
"""The self-test for owners of hardware."""

import time

from harness import guest_test, step
from harness.link import prepare_link
from lib.strict import layer

from . import selftest
from .selftest import command

# Device: for each profile, the checks that fail if kDAPL does not know the driver
WITHOUT_WORKAROUNDS = {
    "rxe": {"mlx5": {"Large queues"}, "bnxt_re": {"Shared receive queue"}},
    "siw": {"cxgb4": {"Reads in one direction"}, "irdma": {"No listener"}},
}


@guest_test(kernels=["stock-6.12", "stock-6.1", "stock-newest"], build=selftest.BUILD, load=False,
            peer="same", peer_build=selftest.BUILD, repeats=["6.1", "newest"])
def on_debians_kernel(guest, peer):
    prepare_link(guest, peer)
    with step("alone it passes within a minute, and leaves nothing"):
        start = time.monotonic()
        table = guest.run(command(guest, f" {guest.adapter.upper()}/1\r\n"))
        print("        " + table.replace("\n", "\n        ").rstrip())
        selftest.assert_passed(table)
        assert time.monotonic() - start < 60
        guest.run("[ ! -d /sys/module/kdapl_selftest -a ! -s /sys/kernel/debug/kdapl/objects ]")

    with step("wrong input is named"):
        assert "Usage" in guest.fails(command(guest))
        assert "Usage" in guest.fails(command(guest, "--serve", guest.adapter))
        assert "no name" in guest.fails(command(guest, "rxe0 serve=1"))
        assert 'adapter "mlx9"' in guest.fails(command(guest, "mlx9"))
        assert "no IPv4 or IPv6" in guest.fails(command(guest, guest.adapter, "there"))
        assert "Cannot reach" in guest.fails(command(guest, guest.adapter, peer.address))

    with step("a server turns strangers away, and can be stopped"):
        serving = selftest.serve(peer, "192.0.2.77")
        assert "Cannot reach" in guest.fails(command(guest, guest.adapter, peer.address))
        serving.stop()
        peer.run("while [ -d /sys/module/kdapl_selftest ]; do sleep 0.1; done", timeout=10)

    with step("it passes with a second host"):
        selftest.assert_passed(selftest.with_peer(guest, peer))


@guest_test(kernels=["plain"], build=[*selftest.BUILD, "tests/lib"])
def on_profiles(guest):
    """The layer has a DMA device here, which needs no syncs."""
    adapter = layer.cover(guest)
    with step("it passes with the habits of all drivers"):
        layer.use_profile(guest, "all")
        table = guest.run(command(guest, adapter))
        selftest.assert_passed(table)
        assert "no DMA syncs" in table
        layer.assert_no_offence(guest)

    for profile, checks in WITHOUT_WORKAROUNDS[guest.device].items():
        with step(f"it fails on {profile} without that driver's workarounds"):
            layer.use_profile(guest, profile, quirks="")
            table = guest.fails(command(guest, adapter))
            assert checks <= set(selftest.failed(table)), table
