# SPDX-License-Identifier: GPL-2.0-only
"""The server with Kerberos, in a container, on a strict device, and under more failures."""

import os
import random

from clients.nfs import checks, kerberos, nfs, soak_mount, workloads
from clients.nfs.nfs import TWO_GUESTS, Mount
from drivers import profiles
from harness import guest_test, step
from harness.link import move_to_namespace, prepare_link
from lib.strict import layer

from . import serve
from .serve import SCRIPTED, WITH_OUR_CLIENT


@guest_test(kernels=["stock-6.1", "stock-6.12", "stock-newest"], peer="stock",
            build=["clients/nfs"], guest_packages=[*nfs.PACKAGES, *kerberos.PACKAGES])
def with_kerberos(server, client):
    soak_mount.with_kerberos(client, server)


@guest_test(kernels=["stock-newest"], peer="plain", **TWO_GUESTS)
def in_a_container(server, client):
    prepare_link(client, server)
    move_to_namespace(server, "box")
    starting = nfs.start_server(client, server, within="nsenter --net=/run/netns/box")
    nfs.give_data("data", nfs.DATA_SIZE, client, server)
    starting.wait()
    with step("nfsd serves in a network namespace"), Mount(client, server, "4.2") as mount:
        workloads.buffered(mount, server)
        workloads.delegation_recall(mount, server)
        mount.assert_kdapl_carried_it()
    nfs.stop_server(server)


@guest_test(kernels=["plain"], peer="plain", cmdline=layer.CMDLINE, **TWO_GUESTS | SCRIPTED)
def on_a_strict_device(server, client):
    profiles.cover(server, "all")
    with nfs.serving(client, server):
        checks.every_version(client, server)
        checks.workloads_in_depth(client, server)
    with step("the server broke none of the device's rules"):
        assert layer.counters(server)["segments_bounced"]
        layer.assert_no_offence(server)


@guest_test(kernels=["stock-newest", "plain"], peer="plain", **TWO_GUESTS)
def failure_after_failure(server, client):
    with nfs.serving(client, server, names=0):
        for version in ["3", "4.2"]:
            serve.recovery(client, server, version)


@guest_test(kernels=["debug"], devices=["siw"], peer="plain", **WITH_OUR_CLIENT | SCRIPTED)
def sanitized_iwarp(server, client):
    with nfs.serving(client, server):
        serve.scripted_clients(server)
        checks.every_version(client, server)
        serve.recovery(client, server)


@guest_test(kernels=["plain"], **SCRIPTED, guest_packages=nfs.PACKAGES)
def a_thousand_connections(server):
    seed = int(os.environ.get("SEED") or random.getrandbits(32))
    print(f"  SEED={seed}")
    nfs.start_server(None, server).wait()
    serve.scripted_clients(server, thorough=1, seed=seed, silence=600)
    nfs.stop_server(server)
