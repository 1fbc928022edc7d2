# SPDX-License-Identifier: GPL-2.0-only
"""Puts the strict layer over a guest's device."""

CMDLINE = "swiotlb=65536,force"
OFFENCES = ["queues_overrun", "sinks_refused", "offences"]
# The drivers whose workarounds the profile "all" needs. On iWARP, erdma's would hide cxgb4's.
ALL_QUIRKS = {"rxe": "bnxt_re,erdma,ionic,irdma,mlx5", "siw": "bnxt_re,cxgb4,ionic,irdma,mlx5"}
# What the API suites cannot learn from kDAPL; see fx_is_odd().
ODDITIES = {
    "all": "padded_data,small_pages,unstoppable",
    "erdma": "no_srq,small_pages,unstoppable",
    "ionic": "no_srq",
    "irdma": "no_srq,padded_data,small_pages,unstoppable",
    "vmw_pvrdma": "no_srq,small_pages",
}


def cover(guest, name="strict0", **parameters):
    """Replaces the guest's device by a layered one; strict.h explains the names."""
    guest.insmod("kdapl_strict", **parameters)
    guest.run(f"rdma link delete {guest.adapter}\n"
              f"rdma link add {name} type {guest.device} netdev {guest.netdev}")
    return name


def use_profile(guest, profile, quirks=None):
    """For later opens. By default kDAPL is told whom the device imitates."""
    if quirks is None:
        quirks = ALL_QUIRKS[guest.device] if profile == "all" else profile
    guest.run(f"echo '{profile}' >/sys/module/kdapl_strict/parameters/profile\n"
              f"echo '{quirks}' >/sys/module/kdapl/parameters/quirks")


def counters(guest):
    lines = guest.run("cd /sys/kernel/debug/kdapl_strict; grep . *").split()
    return {name: int(count) for name, count in (line.split(":") for line in lines)}


def assert_no_offence(guest):
    counts = counters(guest)
    logged = [line for line in guest.log().splitlines() if "offence: " in line]
    assert not [name for name in OFFENCES if counts[name]], (counts, logged)
