# SPDX-License-Identifier: GPL-2.0-only
"""Other page sizes, memory models and byte orders. The peer is always on x86-64."""

from clients.nfs import checks, nfs, workloads
from clients.nvme import rig as nvme_rig, test_host
from clients.ping import ping, test_ping
from clients.srp import rig, test_target
from harness import guest_test, kunit, step
from harness.link import prepare_link

PAGE_KIB = {"arm64": 16, "ppc64le": 64, "s390x": 4}
KERNELS = ["plain-arm64", "plain-ppc64le"]
FOLDERS = kunit.kunit_folders()


def check_page_size(guest):
    kib = PAGE_KIB[guest.kernel.series]
    with step(f"{guest.run('uname -m').strip()} has pages of {kib} KiB"):
        # The block of procfs is a page.
        assert int(guest.run("stat -f -c %s /proc")) == kib * 1024


@guest_test(kernels=KERNELS, build=FOLDERS)
def suites(guest):
    check_page_size(guest)
    assert kunit.run_folders(guest, FOLDERS)


@guest_test(kernels=["plain-s390x"], devices=["rxe"], build=FOLDERS)
def big_endian_suites(guest):
    suites(guest)


@guest_test(kernels=KERNELS, devices=["rxe"], peer="plain", build=ping.BUILD,
            peer_build=ping.BUILD, packages=ping.PACKAGES)
def ping_client(guest, peer):
    prepare_link(guest, peer)
    for client, server, address in [(guest, peer, peer.address), (peer, guest, guest.address6)]:
        with step(f"ping and rping from {client.kernel} to {server.kernel}"):
            ping.load(server, listen=address)
            test_ping.check_own_protocol(client, address)
            test_ping.check_rping_client(client, server, address)
            ping.unload(server)
            test_ping.check_rping_server(client, server, address)


@guest_test(kernels=KERNELS, devices=["rxe"], peer="plain", **nfs.TWO_GUESTS)
def nfs_client(client, server):
    check_page_size(client if nfs.has_kdapl(client) else server)
    with nfs.serving(client, server):
        checks.every_version(client, server)
        with step("fio verifies direct and buffered I/O"), \
                nfs.Mount(client, server, "4.2") as mount:
            workloads.fio(mount, nfs.MIB)
            mount.assert_kdapl_carried_it()


@guest_test(kernels=KERNELS, devices=["rxe"], peer="plain", **nfs.TWO_GUESTS)
def nfs_server(server, client):
    nfs_client(client, server)


@guest_test(kernels=KERNELS, devices=["rxe"], peer="plain", **nvme_rig.TWO_GUESTS)
def nvme_host(guest, peer):
    check_page_size(guest)
    test_host.works(guest, nvme_rig.set_up(guest, peer), polls=False)


@guest_test(kernels=KERNELS, devices=["rxe"], peer="plain", **test_target.RIG)
def srp_client(guest, peer):
    check_page_size(guest)
    prepare_link(guest, peer)
    target = rig.Target(peer)
    rig.load(guest)
    host = rig.add(guest, rig.words(target.dest))
    test_target.check_scsi(guest, host)
    test_target.check_data(guest, target, host)
    host.delete()


# Not on rxe: rxe_icrc_generate() stores the ICRC in the CPU's byte order.
BIG_ENDIAN = {"kernels": ["plain-s390x"], "devices": ["siw"], "peer": "plain"}


@guest_test(**BIG_ENDIAN, build=ping.BUILD, peer_build=ping.BUILD, packages=ping.PACKAGES)
def big_endian_ping(guest, peer):
    ping_client(guest, peer)


@guest_test(**BIG_ENDIAN, **nfs.TWO_GUESTS)
def big_endian_nfs(client, server):
    nfs_client(client, server)


@guest_test(**BIG_ENDIAN, **test_target.RIG)
def big_endian_srp(guest, peer):
    srp_client(guest, peer)
