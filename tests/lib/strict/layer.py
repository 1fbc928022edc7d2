# SPDX-License-Identifier: GPL-2.0-only
"""Puts the strict layer over a guest's device."""

CMDLINE = "swiotlb=65536,force"


def cover(guest, name="strict0", **parameters):
    """Replaces the guest's device by a layered one; strict.h explains the names."""
    guest.insmod("kdapl_strict", **parameters)
    guest.run(f"rdma link delete {guest.adapter}\n"
              f"rdma link add {name} type {guest.device} netdev {guest.netdev}")
    return name


def counters(guest):
    lines = guest.run("cd /sys/kernel/debug/kdapl_strict; grep . *").split()
    return {name: int(count) for name, count in (line.split(":") for line in lines)}
