# SPDX-License-Identifier: GPL-2.0-only
"""A kernel consumer against a program on Debian's uDAPL, in both roles."""

import re
import subprocess
from pathlib import Path

from clients.ping.ping import wait_for_listener
from harness import guest_test, step

HERE = Path(__file__).parent
# What uDAPL makes of the scenario's qualifier, 70000
PORT = 39532
POINTS = {"reject", "connect and accept, with private data", "Send", "RDMA Read", "RDMA Write",
          "disconnect by this side", "disconnect by the peer"}


def points_passed(output):
    return set(re.findall("passed: (.*)", output))


@guest_test(kernels=["plain"], build=["tests/api/interop"],
            packages=["libdapl-dev", "libdapl2", "ibverbs-providers"], repeats=["siw"])
def both_roles(guest):
    subprocess.run(["gcc", "-Wall", "-Werror", "-o", guest.share / "udapl_side",
                    HERE / "user.c", HERE / "scenario.c", "-ldat2"], check=True)
    (guest.share / "dat.conf").write_text(
        f'udapl u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "{guest.netdev} 0" ""\n')

    def start_user(role):
        return guest.start(f"DAT_OVERRIDE=dat.conf ./udapl_side udapl {role} {guest.device}")

    def start_kernel(role):
        return guest.start(guest.insmod_script("kdapl_interop", adapter=guest.adapter,
                                               server=int(role == "server"),
                                               iwarp=int(guest.device == "siw")))

    for name, order in [("server", [start_kernel, start_user]),
                        ("client", [start_user, start_kernel])]:
        with step(f"the kernel is the {name}"):
            start = guest.mark()
            jobs = {order[0]: order[0]("server")}
            wait_for_listener(guest, PORT)
            jobs[order[1]] = order[1]("client")

            assert points_passed(jobs[start_user].wait()) == POINTS
            jobs[start_kernel].wait()
            assert points_passed(guest.log(start)) == POINTS
            guest.run("rmmod kdapl_interop")
