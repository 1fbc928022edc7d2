# SPDX-License-Identifier: GPL-2.0-only
"""The kernel's NFS client over kdapl_nfs, against nfsd and svcrdma.

The checks are shared out over the kernels; the soaks run all on each.
"""

from harness import guest_test, run_kunit, step

from . import checks, nfs, outages, settings
from .nfs import TWO_GUESTS

WITH_KUNIT = TWO_GUESTS | {"build": ["clients/nfs", "tests/clients/nfs"]}


@guest_test(kernels=["stock-6.1", "stock-newest"], peer="plain", repeats=["6.1"], **TWO_GUESTS)
def every_version(client, server):
    with nfs.serving(client, server):
        checks.every_version(client, server)


@guest_test(kernels=["stock-6.12"], peer="plain", **TWO_GUESTS)
def in_place_of_rpcrdma(client, server):
    with nfs.serving(client, server, load=False):
        checks.switch_to_kdapl(client, server)
        checks.workloads_in_depth(client, server)
        settings.sysctls(client, server)
        outages.mount_too_early(client, server)
        with step("16 writes move soon after a silent reboot that outlasts their timeouts"):
            outages.reboot(client, server, seconds=17, writers=16, options="timeo=50")
        checks.switch_back(client, server)


@guest_test(kernels=["plain"], devices=["siw"], peer="plain", repeats=["all"], **TWO_GUESTS)
def over_iwarp(client, server):
    with nfs.serving(client, server):
        checks.every_version(client, server)
        checks.workloads_in_depth(client, server)


@guest_test(kernels=["debug"], devices=["rxe"], peer="plain", **WITH_KUNIT)
def under_failures(client, server):
    with nfs.serving(client, server):
        assert run_kunit(client, "kdapl_nfs_protocol", adapter=client.adapter)
        checks.recovery(client, server)


@guest_test(kernels=["plain"], devices=["siw"], peer="plain", repeats=["all"], **WITH_KUNIT)
def iwarp_under_failures(client, server):
    under_failures(client, server)
