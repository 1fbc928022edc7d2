# SPDX-License-Identifier: GPL-2.0-only
"""What is run on the strict layer, with the profile of a driver."""

from clients.nfs import nfs, workloads
from clients.ping import ping, test_ping
from clients.srp import disk, rig, test_target
from harness import run_kunit, step
from lib.strict import layer

from . import selftest

SUITES = ["tests/api", "tests/drivers/bounce"]
CLIENTS = {
    "build": [*SUITES, "clients/nfs", "clients/ping", "clients/selftest", "clients/srp"],
    "peer": "plain",
    "peer_build": ["clients/ping", "clients/selftest"],
    "guest_packages": sorted({*nfs.PACKAGES, *test_target.RIG["guest_packages"]}),
}
# Suites that pass mean little unless each hardship came about. Purges are not required:
# the provider empties its CQs first, so only a late completion is left to purge.
HARDSHIPS = ["callbacks_in_hard_irq", "callbacks_in_post", "arms_missed", "arms_silent",
             "slots_freed_late", "errors_scrambled"]
DMA = ["segments_bounced", "regions_bounced"]


def cover(guest, profile, name="strict0"):
    guest.adapter = layer.cover(guest, name)
    layer.use_profile(guest, profile)


def suites(guest, profile):
    bounces = "swiotlb" in guest.run("cat /proc/cmdline")
    oddities = (layer.ODDITIES.get(profile, "none") + ",small_pages" * bounces
                + ",dma_device" * (guest.adapter == "strict0"))
    assert run_kunit(guest, "kdapl_api_test", adapter=guest.adapter, oddities=oddities)
    if bounces:
        assert run_kunit(guest, "kdapl_bounce", adapter=guest.adapter)
    with step(f"{profile} was hard, and the provider broke none of its rules"):
        counts = layer.counters(guest)
        print("        " + ", ".join(f"{name} {count}" for name, count in counts.items() if count))
        wanted = (HARDSHIPS + DMA * (guest.adapter == "strict0")
                  + ["sinks_checked"] * (guest.device == "siw"))
        assert not [name for name in wanted if not counts[name]], counts
        layer.assert_no_offence(guest)


def clients(guest, peer):
    """A short run of each, against a peer on the bare device."""
    with nfs.serving(guest, peer, names=0):
        with step("NFS: fio verifies direct and buffered I/O"), \
                nfs.Mount(guest, peer, "4.2") as mount:
            workloads.fio(mount, nfs.MIB)
            mount.assert_kdapl_carried_it()

    with step("SRP: fio verifies all sizes and alignments"):
        target = rig.Target(peer)
        rig.load(guest)
        host = rig.add(guest, rig.words(target.dest))
        mark = guest.mark()
        with host.through_kdapl():
            disk.fio(host, target)
        assert not rig.logged(guest.log(mark))
        host.delete()

    with step("ping"):
        ping.load(peer, listen=peer.address)
        test_ping.check_own_protocol(guest, peer.address)
        ping.unload(peer)

    with step("the self-test passes with a second host"):
        selftest.assert_passed(selftest.with_peer(guest, peer))
    with step("the clients broke none of the device's rules"):
        layer.assert_no_offence(guest)
