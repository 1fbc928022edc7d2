# SPDX-License-Identifier: GPL-2.0-only
"""The steps that the tests and the soak runs are made of."""

from harness import ROOT, step

from . import failures, nfs, workloads
from .nfs import MIB, Mount

MODPROBE_RULE = "/etc/modprobe.d/kdapl-nfs.conf"


def switch_to_kdapl(client, server):
    with step("refuses to load beside rpcrdma, and says what to do"):
        mark = client.mark()
        client.run("modprobe rpcrdma")
        assert "busy" in client.fails(client.insmod_script("kdapl_nfs"))
        client.wait_for('kdapl_nfs: .*"modprobe -r rpcrdma"', mark)
        client.run("rmmod rpcrdma")

    with step("under the manual's rule, rpcrdma takes over where kdapl_nfs is missing"):
        rule = (ROOT / "Documentation/setup/kdapl-nfs.conf").read_text()
        client.run(f"mkdir -p /etc/modprobe.d; echo '{rule}' >{MODPROBE_RULE}")
        with Mount(client, server, "4.2"):
            client.run("[ -d /sys/module/rpcrdma -a -d /mnt/many ]")
        nfs.await_unused(client, "rpcrdma")
        client.run("rmmod rpcrdma")

    with step("where it is there, the first mount loads kdapl_nfs"):
        rule = rule.replace("modprobe kdapl_nfs", "insmod /modules/kdapl_nfs.ko")
        client.run(f"echo '{rule}' >{MODPROBE_RULE}")
        with Mount(client, server, "4.2") as mount:
            mount.assert_kdapl_carried_it()
            assert "in use" in client.fails("rmmod kdapl_nfs")


def switch_back(client, server):
    with step("rpcrdma takes over again"):
        nfs.await_unused(client)
        client.run(f"rm {MODPROBE_RULE}; rmmod kdapl_nfs")
        with Mount(client, server, "4.2"):
            client.run("[ -d /sys/module/rpcrdma -a -d /mnt/many ]")


def moves_data(mount, server):
    workloads.odd_sizes(mount, server)
    workloads.large_directory(mount, server)
    mount.assert_kdapl_carried_it()


def busy_connections(mount):
    return sum(transport["rpcreceives"] > 1 for transport in mount.transports())


def every_version(client, server):
    with step("NFS 3 with nconnect: odd sizes, a large directory, a long symlink"), \
            Mount(client, server, "3", "nconnect=2") as mount:
        moves_data(mount, server)
        assert busy_connections(mount) == 2
        workloads.long_symlink(mount, server)

    with step("NFS 4.0: odd sizes, a large directory"), Mount(client, server, "4.0") as mount:
        moves_data(mount, server)

    with step("NFS 4.1 over IPv6 with nconnect: the same, and a recall"), \
            Mount(client, server, "4.1", "nconnect=3", ipv6=True) as mount:
        moves_data(mount, server)
        # The NFS 4 client of Linux 6.1 heeds nconnect only over TCP.
        assert busy_connections(mount) == (1 if client.kernel.series == "6.1" else 3)
        workloads.delegation_recall(mount, server)

    with step("NFS 4.2: buffered I/O"), \
            Mount(client, server, "4.2") as mount:
        assert f"rsize={MIB},wsize={MIB}" in mount.stats()
        workloads.buffered(mount, server)
        mount.assert_kdapl_carried_it()
        with step("NFS 4.2: a call too long to go inline"):
            workloads.long_attribute(mount, server)


def workloads_in_depth(client, server, size=MIB, tree=workloads.SMALL_TREE):
    with Mount(client, server, "4.2") as mount:
        with step("fio verifies direct and buffered I/O"):
            workloads.fio(mount, size)
        with step("a source tree arrives whole"):
            workloads.source_tree(mount, server, tree)
        with step("a delegation is recalled over the backchannel"):
            workloads.delegation_recall(mount, server)
        with step("mountstats of nfs-utils reads the mount"):
            report = client.run("mountstats --xprt /mnt")
            for label, column in [("Read segments", "read_segments"),
                                  ("RDMA received", "total_rdma_rep"),
                                  ("Allocated MRs", "allocated_mrs")]:
                assert f"{label}: {mount.total(column)}" in report, report
        mount.assert_kdapl_carried_it()


def recovery(client, server, version="4.2"):
    soft = Mount(client, server, "3", "soft,timeo=10,retrans=1,nosharecache", path="/soft")
    with Mount(client, server, version, "timeo=100") as mount, \
            failures.Load(mount, server) as load:
        with step("I/O survives a server restart"), load.survives():
            failures.restart_server(client, server)
        with step("I/O survives the removal and return of the device"), load.survives():
            failures.replace_device(client)
        with step("I/O survives a write to dstaddr in sysfs"), load.survives():
            failures.drop_connections(client, server, 1)
        with step("I/O survives a cut link, in which a kill works and a soft mount times out"), \
                soft, load.survives(), failures.link_cut(client, server):
            failures.kill_blocked(client, "mkdir /mnt/never")
            assert "Input/output error" in client.fails("mkdir /soft/never")
            client.wait_for(rf"nfs: server {server.address} not responding, timed out")
