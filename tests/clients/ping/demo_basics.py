# SPDX-License-Identifier: GPL-2.0-only
"""The first part of `make demo`."""

import textwrap

from harness import guest_test

from . import ping


def show(title, text):
    print(f"\n{title}\n{textwrap.indent(text, '    ')}")


def client_lines(report):
    return "\n".join(line for line in report.splitlines() if not line.startswith("server:"))


@guest_test(kernels=["stock"], build=ping.BUILD, packages=ping.PACKAGES)
def transfers(guest):
    release = guest.run("uname -r").strip()
    print(f"\nkdapl.ko is loaded in a guest with Debian's Linux {release} and Soft-RoCE.")
    print("The times are those of a software device in a virtual machine.")

    report = ping.load(guest, listen=guest.address, connect=guest.address, rounds=5)
    assert ping.verified_bytes(report)
    show("1. Two kernel endpoints: Send, RDMA Write and RDMA Read", client_lines(report))

    echoes = ping.rping_client(guest, guest.address, 64, 3)
    assert len(echoes) == 3
    show("2. Debian's rping is the client: the kernel reads its text and writes it back",
         "\n".join(echoes))
    ping.unload(guest)

    server = ping.start_rping_server(guest, guest.address, 32768)
    report = ping.run(guest, connect=guest.address, rping=1, sizes="64,32K", rounds=5)
    server.wait()
    assert ping.verified_bytes(report)
    show("3. The kernel is the client, and rping the server", report)

    print("\nEvery byte came back intact.")
