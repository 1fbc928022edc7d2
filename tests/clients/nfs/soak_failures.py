# SPDX-License-Identifier: GPL-2.0-only
"""More failures than `make test` has time for, on every kernel."""

from harness import guest_test, step

from . import checks, failures, nfs, test_mount
from .nfs import TWO_GUESTS, Mount


# On the rxe of 6.1, a cut link can leave threads of nfsd waiting for ever for their completions.
@guest_test(kernels=["stock-6.1", "stock-6.12", "plain"], peer="plain", **TWO_GUESTS)
def failure_after_failure(client, server):
    with nfs.serving(client, server):
        for version in ["4.2", "4.0"]:
            checks.recovery(client, server, version)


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
