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
