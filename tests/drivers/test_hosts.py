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
    for prefix, address in [("", guest.address), ("nsenter --net=/run/netns/other", "203.0.113.1")]:
        with step(f"the route to {address} opens that namespace's adapter"):
            mark = guest.mark()
            guest.run(f"{prefix} insmod /modules/kdapl_ping.ko listen={address} connect={address} "
                      "rounds=2")
            assert "came back intact" in guest.log(mark)
            ping.unload(guest)
    guest.run(f"ip netns exec other rdma link delete {guest.adapter}; ip netns delete other")


def bond_fails_over(guest):
    guest.run("""
        modprobe bonding max_bonds=0
        ip link add bond0 up type bond mode active-backup fail_over_mac active
        for link in left right; do ip link add $link type dummy; ip link set $link master bond0; done
        ip address add 198.51.100.1/24 dev bond0
        rdma link add bonded0 type rxe netdev bond0
    """)
    with step("a listener is told that its bond has failed over"):
        ping.load(guest, listen="198.51.100.1")
        mark = guest.mark()
        guest.run("ip link set bond0 type bond active_slave right")
        guest.wait_for("the address may have moved", mark, timeout=20)
        ping.unload(guest)
    guest.run("rdma link delete bonded0; ip link delete bond0")


@guest_test(kernels=["stock-newest"], build=ping.BUILD)
def namespaces_and_bonds(guest):
    same_name_in_two_namespaces(guest)
    bond_fails_over(guest)
