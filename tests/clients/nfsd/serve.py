# SPDX-License-Identifier: GPL-2.0-only
"""The steps that the server's tests are made of. The server is the first guest."""

import re

from clients.nfs import checks, failures, nfs, outages, workloads
from clients.nfs.nfs import DD, EXPORT, START_NFSD, STOP_NFSD, Mount
from harness import ROOT, run_kunit, step
from harness.link import silence

SYSCTL = "/proc/sys/sunrpc/svc_rdma"
WITH_OUR_CLIENT = nfs.TWO_GUESTS | {"peer_build": ["clients/nfs"]}
SCRIPTED = {"build": ["clients/nfs", "tests/clients/nfsd"]}


def scripted_clients(server, **parameters):
    server.run("touch /srv/file; until [ $(</proc/fs/nfsd/v4_end_grace) = Y ]; do sleep 0.2; done")
    assert run_kunit(server, "kdapl_nfsd_scripted", adapter=server.adapter, **parameters)


def list_sysctls(server):
    return server.run(f"cd {SYSCTL}; echo *")


def switch_to_kdapl(server):
    """Begins with nfsd stopped, and neither module loaded."""
    with step("kdapl_nfs does not need nfsd, and has the sysctls of svcrdma"):
        assert "nfsd" not in server.insmod_script("kdapl_nfs")
        server.run("modprobe rpcrdma")
        theirs = list_sysctls(server)
        server.run(f"rmmod rpcrdma; {server.insmod_script('kdapl_nfs')}")
        assert list_sysctls(server) == theirs
        server.run("rmmod kdapl_nfs")

    with step("under the manual's rule, rdma=y in nfs.conf loads kdapl_nfs"):
        rule = (ROOT / "Documentation/setup/kdapl-nfs.conf").read_text()
        rule = rule.replace("modprobe kdapl_nfs", "insmod /modules/kdapl_nfs.ko")
        server.run(f"""
            mkdir -p /etc/modprobe.d; echo '{rule}' >{checks.MODPROBE_RULE}
            printf '[nfsd]\\nrdma=y\\nrdma-port=20049\\n' >/etc/nfs.conf
            rpc.nfsd
            echo Y >/proc/fs/lockd/nlm_end_grace
            grep -qx 'rdma 20049' /proc/fs/nfsd/portlist
        """)
        assert "in use" in server.fails("rmmod kdapl_nfs")

    with step("a port that is taken is refused"):
        assert "in use" in server.fails("echo 'rdma 20049' >/proc/fs/nfsd/portlist")


def remote_invalidation(client, server):
    with step("replies invalidate the client's keys"), Mount(client, server, "3") as mount:
        before = mount.total("local_invalidates"), mount.total("write_segments")
        client.run(f"{DD} if=/tmp/data of=/mnt/keys bs=64k oflag=direct\n"
                   f"{DD} if=/mnt/keys bs=64k iflag=direct | cmp - /tmp/data; rm /mnt/keys")
        assert mount.total("local_invalidates") == before[0]
        assert mount.total("write_segments") >= before[1] + 32


def deferred_call(client, server):
    """nfsd puts a call aside if rpc.mountd takes more than five seconds over it."""
    with step("a call that waits for rpc.mountd is answered later"), \
            Mount(client, server, "3") as mount, \
            outages.traced(server, "svc_defer_recv") as trace:
        server.run("exportfs -f; kill -STOP $(pidof rpc.mountd)")
        job = client.start("mkdir /mnt/deferred")
        server.run("sleep 7; kill -CONT $(pidof rpc.mountd)")
        job.wait(timeout=30)
        assert "svc_defer_recv" in trace()
        server.run(f"rmdir {EXPORT}/deferred")
        mount.assert_kdapl_carried_it()


def sysctls(client, server):
    """Needs kdapl_nfs on the client, whose trace shows what the server grants."""
    with step("the sunrpc.svc_rdma sysctls take effect"), \
            outages.traced(client, "kdapl_nfs_connect", "kdapl_nfs_reply") as trace:
        assert "Invalid argument" in server.fails(f"echo 3 >{SYSCTL}/max_requests")
        client.run("echo 65536 | tee /proc/sys/sunrpc/rdma_max_inline_*")
        server.run(f"cd {SYSCTL}; echo 5 >max_requests; echo 9000 >max_req_size\n"
                   "echo 1 >max_outbound_read_requests; echo 0 | tee rdma_stat_*")
        with Mount(client, server, "3") as mount:
            workloads.fio(mount, nfs.MIB)
            mount.assert_kdapl_carried_it()
            counts = server.run(f"cd {SYSCTL}; cat rdma_stat_{{recv,read,write}}").split()
            assert int(counts[0]) >= mount.total("rpcreceives") and "0" not in counts, counts
        assert "inline_send=8192 inline_receive=8192" in trace()
        assert set(re.findall(r"credits=(\d+)", trace())) == {"5"}
        client.run("echo 4096 | tee /proc/sys/sunrpc/rdma_max_inline_*")
        server.run(f"cd {SYSCTL}; echo 128 >max_requests; echo 4096 >max_req_size\n"
                   "echo 16 >max_outbound_read_requests")


def add_device(server):
    return f"rdma link add {server.adapter} type {server.device} netdev {server.netdev}"


def latecomers(client, server):
    with step("nfsd starts without an adapter, and serves one and an address that come later"):
        server.run(f"""
            {STOP_NFSD}; rdma link delete {server.adapter}; {START_NFSD}
            {add_device(server)}
            ip address add 192.0.2.77/24 dev {server.netdev}
        """)
        with Mount(client, server, "3", address="192.0.2.77") as mount:
            workloads.buffered(mount, server)
            mount.assert_kdapl_carried_it()


def recovery(client, server, version="3"):
    with Mount(client, server, version, "timeo=100") as mount, \
            failures.Load(mount, server) as load:
        with step("I/O survives a stop of nfsd and the unloading of both modules"), load.survives():
            nfs.stop_server(server)
            server.run(f"rmmod kdapl_nfs kdapl; {server.insmod_script('kdapl_nfs')}; {START_NFSD}")
        with step("I/O survives the removal and return of the server's device"), load.survives():
            server.run(f"rdma link delete {server.adapter}; {add_device(server)}")
        if version != "3":
            return
        with step("a client that falls silent holds no thread, and nfsd stops"), load.survives(), \
                silence(client, server):
            server.run("""
                for thread in $(pidof nfsd); do
                    until [[ $(</proc/$thread/wchan) = svc_* ]]; do sleep 0.1; done
                done
            """, timeout=15)
            server.run(f"{STOP_NFSD}; {START_NFSD}", timeout=60)
