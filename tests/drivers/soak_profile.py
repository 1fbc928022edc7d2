# SPDX-License-Identifier: GPL-2.0-only
"""The API suites and the clients on the profile of each driver."""

from harness import guest_test
from lib.strict import layer

from . import profiles


def declare(profile, devices, cmdline=""):
    def body(guest, peer):
        profiles.cover(guest, profile)
        profiles.suites(guest, profile)
        profiles.clients(guest, peer)

    body.__name__ = f"{'bouncing' if cmdline else 'direct'}_{profile}"
    guest_test(kernels=["plain"], devices=devices, cmdline=cmdline, **profiles.CLIENTS)(body)


declare("bnxt_re", ["rxe"])
declare("cxgb4", ["siw"])
declare("erdma", ["siw"])
declare("irdma", ["rxe", "siw"])
declare("mlx5", ["rxe"], layer.CMDLINE)
declare("qedr", ["rxe"])


@guest_test(kernels=["plain"], devices=["rxe"], build=profiles.SUITES)
def rarer_drivers(guest):
    guest.adapter = layer.cover(guest)
    for profile in ["ionic", "vmw_pvrdma"]:
        layer.use_profile(guest, profile)
        profiles.suites(guest, profile)


@guest_test(kernels=["plain-arm64"], devices=["rxe"], build=profiles.SUITES)
def irdma_with_large_pages(guest):
    profiles.cover(guest, "irdma", "faulty0")
    profiles.suites(guest, "irdma")
