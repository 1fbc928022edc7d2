# SPDX-License-Identifier: GPL-2.0-only
"""The link between two guests, and cutting it so that neither is told."""

from collections.abc import Iterator
from contextlib import contextmanager

from .guest import Guest


def netem(guest: Guest, verb: str, loss: int) -> str:
    return f"tc qdisc {verb} dev {guest.netdev} root netem limit 100000 loss {loss}%"


def prepare_link(*guests: Guest) -> None:
    """Jumbo frames spare the emulator packets.

    netem comes before any traffic: a change of qdisc drops packets in a way that rxe
    takes for a fatal error, even on the connection manager's queue pair.
    """
    for job in [guest.start(f"echo 9000 >/sys/class/net/{guest.netdev}/mtu\n"
                            + netem(guest, "add", 0)) for guest in guests]:
        job.wait()


@contextmanager
def silence(*guests: Guest) -> Iterator[None]:
    """All that the guests send meanwhile is lost, ARP too. Needs prepare_link()."""
    for guest in guests:
        guest.run(netem(guest, "change", 100))
    yield
    for guest in guests:
        guest.run(netem(guest, "change", 0))


def move_to_namespace(guest: Guest, name: str) -> None:
    """Gives a new network namespace the guest's interface, addresses and adapter."""
    guest.run(f"""
        rdma link delete {guest.adapter}
        ip netns add {name}
        ip link set {guest.netdev} netns {name}
        ip -n {name} -batch - <<<'address add {guest.address}/24 dev {guest.netdev}
            address add {guest.address6}/64 dev {guest.netdev} nodad
            link set lo up
            link set {guest.netdev} up'
        ip netns exec {name} rdma link add {guest.adapter} type {guest.device} \\
            netdev {guest.netdev}
    """)
