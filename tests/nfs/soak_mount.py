# SPDX-License-Identifier: GPL-2.0-only
"""Every check on every kernel, with more data, more failures and Kerberos."""

import os
import random
from pathlib import Path

from harness import guest_test, run_kunit, step
from strict import layer

from . import checks, failures, kerberos, nfs, outages, settings, test_mount, workloads
from .nfs import MIB, TWO_GUESTS, Mount

KERNELS = ["stock-6.1", "stock-6.12", "plain"]


@guest_test(kernels=KERNELS, peer="same", **TWO_GUESTS)
def at_length(client, server):
    with nfs.serving(client, server, names=2000):
        checks.every_version(client, server)
        checks.workloads_in_depth(client, server, 16 * MIB, Path("/usr/include/linux"))


# On the rxe of 6.1, a cut link can leave threads of nfsd waiting for ever for their completions.
@guest_test(kernels=KERNELS, peer="plain", **TWO_GUESTS)
def failure_after_failure(client, server):
    with nfs.serving(client, server):
        for version in ["4.2", "4.0"]:
            checks.recovery(client, server, version)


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


@guest_test(kernels=["plain"], devices=["rxe"], peer="plain",
            **TWO_GUESTS | {"build": ["clients/nfs", "tests/strict"]})
def smaller_keys(client, server):
    with nfs.serving(client, server), Mount(client, server, "3") as mount, \
            step("I/O of 1 MiB goes on when the device gives way to one with keys of 30 pages"):
        layer.cover(client, "faulty0", key_pages=30)
        workloads.odd_sizes(mount, server)
        assert mount.total("connect_count") == 2


@guest_test(kernels=["stock-6.12"], peer="plain", **TWO_GUESTS)
def like_rpcrdma(client, server):
    with nfs.serving(client, server, load=False):
        settings.memory(client, server)
        settings.swap(client, server)


@guest_test(kernels=["debug"], devices=["siw"], peer="plain", **test_mount.WITH_KUNIT)
def sanitized_iwarp(client, server):
    test_mount.under_failures(client, server)


@guest_test(kernels=["plain", "debug"], peer="plain", **TWO_GUESTS)
def signals_and_reconnections(client, server):
    with nfs.serving(client, server), Mount(client, server, "3", "noac") as mount, \
            failures.Load(mount, server) as load:
        with step("I/O survives 100 programs killed in their RPCs"):
            failures.kill_listings(client, 100)
            load.await_progress()
        with step("I/O survives 100 dropped connections"), load.survives():
            failures.drop_connections(client, server, 100)


@guest_test(kernels=["stock-6.1", "stock-6.12"], peer="same", build=["clients/nfs"],
            guest_packages=[*nfs.PACKAGES, *kerberos.PACKAGES])
def with_kerberos(client, server):
    with nfs.serving(client, server):
        kerberos.set_up(client, server)
        for flavour in kerberos.FLAVOURS:
            placed = flavour == "krb5"
            with step(f"sec={flavour}, {'with' if placed else 'without'} direct placement"), \
                    Mount(client, server, "4.2", f"sec={flavour}") as mount:
                workloads.buffered(mount, server)
                workloads.large_directory(mount, server)
                assert (mount.total("write_segments") > 0) == placed, mount.transports()
                assert (mount.total("nomsg_calls") == 0) == placed, mount.transports()
                mount.assert_kdapl_carried_it()


@guest_test(kernels=["plain"], build=["clients/nfs", "tests/nfs"])
def other_mutations(guest):
    seed = int(os.environ.get("SEED") or random.getrandbits(32))
    print(f"  SEED={seed}")
    guest.insmod("kdapl_nfs")
    assert run_kunit(guest, "kdapl_nfs_wire_test", seed=seed)
    assert run_kunit(guest, "kdapl_nfs_protocol", adapter=guest.adapter, seed=seed)
    nfs.await_unused(guest)
