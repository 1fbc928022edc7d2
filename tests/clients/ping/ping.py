# SPDX-License-Identifier: GPL-2.0-only
"""Drives kdapl_ping and rping in a guest."""

import re

MODULE = "kdapl_ping"
BUILD = ["clients/ping"]
PACKAGES = ["rdmacm-utils", "ibverbs-providers"]


def own_lines(log):
    return re.findall(f"^{MODULE}: (.*)", log, re.MULTILINE)


def load(guest, **parameters):
    return "\n".join(own_lines(guest.insmod(MODULE, **parameters)))


def unload(guest):
    guest.run(f"rmmod {MODULE}")


def run(guest, **parameters):
    """Runs a client to its end, and returns its report."""
    report = load(guest, **parameters)
    unload(guest)
    return report


def refusal(guest, **parameters):
    """Returns what the module says when it refuses to load."""
    start = guest.mark()
    guest.fails(guest.insmod_script(MODULE, **parameters))
    return "\n".join(own_lines(guest.log(start)))


def verified_bytes(report):
    return int(re.search(r"client: (\d+) bytes came back intact", report)[1])


def wait_for_listener(guest, port):
    guest.run(f"until [[ $(rdma resource show cm_id) =~ LISTEN.*:{port} ]]; do sleep 0.1; done")


def start_rping_server(guest, address, size):
    server = guest.start(f"rping -s -a {address} -S {size}")
    wait_for_listener(guest, 7174)
    return server


def rping_client(guest, address, size, rounds):
    """Returns what came back in each round. rping compares it with what it sent."""
    complaints = guest.run(f"rping -c -a {address} -S {size} -C {rounds} -V -v >echoes")
    assert "mismatch" not in complaints, complaints
    return re.findall(r"ping data: (rdma-ping-\d+: .*)", (guest.share / "echoes").read_text())
