# SPDX-License-Identifier: GPL-2.0-only
"""Adapters in namespaces and in bonds."""

from clients.ping import ping
from harness import guest_test, step


def same_name_in_two_namespaces(guest):
    guest.run(f"""
        rdma system set netns exclusive
        ip netns add other
        ip netns exec other sh -ec '
            ip link set lo up; ip link add net1 up type dummy
            ip address add 203.0.113.1/24 dev net1
            rdma link add other0 type rxe netdev net1'
        rdma dev set other0 netns other
        ip netns exec other rdma dev set other0 name {guest.adapter}
    """)
    with step("only this namespace's adapter is listed"):
        [line] = guest.run("cat /sys/kernel/debug/kdapl/adapters").splitlines()
        assert f"address={guest.address}" in line, line
    with step("the route opens this namespace's adapter"):
        mark = guest.mark()
        ping.load(guest, listen=guest.address, connect=guest.address, rounds=2)
        assert "came back intact" in guest.log(mark)
        ping.unload(guest)
    # An rxe device that has changed its namespace has no QP1, and so cannot connect.
    with step("the same name opens the other adapter in the other namespace"):
        guest.run("nsenter --net=/run/netns/other insmod /modules/kdapl_ping.ko listen=203.0.113.1")
        assert "203.0.113.1:7174" in guest.run("ip netns exec other rdma resource show cm_id")
        assert "7174" not in guest.run("rdma resource show cm_id")
        ping.unload(guest)
    guest.run(f"ip netns exec other rdma link delete {guest.adapter}; ip netns delete other")


def bond_fails_over(guest):
    guest.run("""
        modprobe bonding max_bonds=0
        ip link add bond0 up type bond mode active-backup fail_over_mac active
        for link in left right; do ip link add $link master bond0 type dummy; done
        ip address add 198.51.100.1/24 dev bond0
        rdma link add bonded0 type rxe netdev bond0
    """)
    with step("a listener outlasts the failover of its bond"):
        ping.load(guest, listen="198.51.100.1")
        guest.run("ip link set bond0 type bond active_slave right; sleep 1")
        guest.run("rping -c -a 198.51.100.1 -p 7174 -C 2 -V")
        ping.unload(guest)
    guest.run("rdma link delete bonded0; ip link delete bond0")


@guest_test(kernels=["stock-newest"], build=ping.BUILD, guest_packages=ping.PACKAGES)
def namespaces_and_bonds(guest):
    same_name_in_two_namespaces(guest)
    bond_fails_over(guest)
