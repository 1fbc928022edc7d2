# SPDX-License-Identifier: GPL-2.0-only
"""Drives kdapl-selftest in a guest."""

import re
import shlex

from clients.ping.ping import wait_for_listener
from harness import ROOT

BUILD = ["clients/selftest"]
CONTROL_PORT = 7473


def command(guest, *words):
    """Lays the files out as in a checkout that has been built."""
    folder = "/tmp/kdapl/clients/selftest"
    guest.run(f"mkdir -p {folder}; ln -sf /modules/kdapl.ko /tmp/kdapl\n"
              f"ln -sf /modules/kdapl_selftest.ko {ROOT}/clients/selftest/kdapl-selftest {folder}")
    return shlex.join([f"{folder}/kdapl-selftest", *words])


def serve(server, caller_address):
    job = server.start(command(server, "--serve", server.adapter, caller_address))
    wait_for_listener(server, CONTROL_PORT)
    return job


def with_peer(guest, peer):
    serving = serve(peer, guest.address)
    table = guest.run(command(guest, guest.adapter, peer.address), timeout=300)
    assert "which has the table" in serving.wait()
    return table


def rows(table, verdict):
    return re.findall(rf"^(.{{31}}) (?:\w+ +)?{verdict}\b", table, re.MULTILINE)


def failed(table):
    return [name.strip() for name in rows(table, "FAILED")]


def assert_passed(table):
    passes, skips = map(int, re.search(r"^(\d+) passed, 0 failed, (\d+) skipped$", table,
                                       re.MULTILINE).groups())
    assert passes >= 2 * skips and passes >= 20, table
