# SPDX-License-Identifier: GPL-2.0-only
"""nfsd over kdapl_nfs. Its client has rpcrdma, unless the test builds ours for the peer."""

from clients.nfs import checks, nfs
from clients.nfs.nfs import TWO_GUESTS
from harness import guest_test

from . import serve
from .serve import SCRIPTED, WITH_OUR_CLIENT


@guest_test(kernels=["stock-6.1", "stock-6.12", "stock-newest"], peer="plain",
            repeats=["6.1", "6.12"], **TWO_GUESTS)
def in_place_of_svcrdma(server, client):
    with nfs.serving(client, server, start=False):
        serve.switch_to_kdapl(server)
        checks.every_version(client, server)
        serve.remote_invalidation(client, server)


@guest_test(kernels=["plain"], peer="plain", repeats=["all"], **WITH_OUR_CLIENT)
def both_ends(server, client):
    with nfs.serving(client, server):
        checks.every_version(client, server)
        checks.workloads_in_depth(client, server)
        serve.sysctls(client, server)
        serve.deferred_call(client, server)
        serve.latecomers(client, server)


@guest_test(kernels=["plain"], **SCRIPTED, guest_packages=nfs.PACKAGES)
def scripted_clients(server):
    nfs.start_server(None, server).wait()
    serve.scripted_clients(server)
    nfs.stop_server(server)


@guest_test(kernels=["debug"], devices=["rxe"], peer="plain", repeats=["all"],
            **WITH_OUR_CLIENT | SCRIPTED)
def under_failures(server, client):
    with nfs.serving(client, server, names=0):
        serve.scripted_clients(server)
        serve.recovery(client, server)
