# SPDX-License-Identifier: GPL-2.0-only
"""Every check on every kernel, with more data, other devices and Kerberos."""

import os
import random
from pathlib import Path

from harness import guest_test, run_kunit, step
from lib.strict import layer

from . import checks, kerberos, nfs, settings, workloads
from .nfs import MIB, TWO_GUESTS, Mount


@guest_test(kernels=["stock-6.1", "stock-6.12", "plain"], peer="same", **TWO_GUESTS)
def at_length(client, server):
    with nfs.serving(client, server, names=2000):
        checks.every_version(client, server)
        checks.workloads_in_depth(client, server, 16 * MIB, Path("/usr/include/linux"))


@guest_test(kernels=["plain"], devices=["rxe"], peer="plain",
            **TWO_GUESTS | {"build": ["clients/nfs", "tests/lib"]})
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


@guest_test(kernels=["plain"], build=["clients/nfs", "tests/clients/nfs"])
def other_mutations(guest):
    seed = int(os.environ.get("SEED") or random.getrandbits(32))
    print(f"  SEED={seed}")
    guest.insmod("kdapl_nfs")
    assert run_kunit(guest, "kdapl_nfs_wire_test", seed=seed)
    assert run_kunit(guest, "kdapl_nfs_protocol", adapter=guest.adapter, seed=seed)
    nfs.await_unused(guest)
