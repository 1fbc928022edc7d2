# SPDX-License-Identifier: GPL-2.0-only
"""The provider and the ping client, as a user meets them."""

import re

from harness import guest_test, step

from . import ping

SIZES = [1, 4097, 512 * 1024]
BAD_PARAMETERS = [
    ({}, "give listen=ADDRESS, connect=ADDRESS or both"),
    ({"connect": "server.example"}, 'connect: "server.example" is no IPv4 or IPv6 address'),
    ({"listen": "192.0.2.256"}, 'listen: "192.0.2.256" is no IPv4 or IPv6 address'),
    ({"listen": ""}, 'listen: "" is no IPv4'),
    ({"listen": "192.0.2.77"}, "no RDMA adapter has 192.0.2.77"),
    ({"connect": "198.51.100.1"}, "no RDMA adapter reaches 198.51.100.1"),
    ({"connect": "192.0.2.1", "port": 0}, "port: 0 is not from 1 to 65535"),
    ({"connect": "192.0.2.1", "port": 65536}, "port: 65536 is not from 1 to 65535"),
    ({"connect": "192.0.2.1", "rounds": 0}, "rounds: 0 is not from 1 to"),
    ({"connect": "192.0.2.1", "sizes": "64,0"}, 'sizes: "0" is no size from 1 to 512K'),
    ({"connect": "192.0.2.1", "sizes": "524289"}, 'sizes: "524289" is no size'),
    ({"connect": "192.0.2.1", "sizes": "4 pages"}, 'sizes: "4 pages" is no size'),
    ({"connect": "192.0.2.1", "sizes": ",".join("1" * 33)}, "sizes: there are more than 32"),
    ({"connect": "192.0.2.1"}, "connection refused; is a server listening on that port?"),
]


def expected_bytes(sizes, rounds):
    """Each round has an echo, a Write read back, and a stream of those."""
    return rounds * sum(size * (2 + min(16, 512 * 1024 // size)) for size in sizes)


def check_own_protocol(guest, address, sizes=SIZES, **parameters):
    report = ping.run(guest, connect=address, sizes=",".join(map(str, sizes)), rounds=2,
                      **parameters)
    assert ping.verified_bytes(report) == expected_bytes(sizes, 2), report
    rows = re.findall(r"^ *(\d+)(?: +\d+\.\d\d){3}(?: +\d+){2}$", report, re.MULTILINE)
    assert list(map(int, rows)) == sizes, report


def check_rping_client(client, server, address):
    start = server.mark()
    echoes = ping.rping_client(client, address, 5000, 3)
    assert [len(echo) for echo in echoes] == [4999] * 3
    server.wait_for("server: the client left after 3 rounds", start)


def check_rping_server(client, server, address):
    job = ping.start_rping_server(server, address, 5000)
    report = ping.run(client, connect=address, rping="Y", sizes="1,64,5000", rounds=3)
    assert ping.verified_bytes(report) == 3 * (1 + 64 + 5000), report
    job.wait()


def check_mistakes(guest):
    with step("bad parameters are named"):
        for parameters, complaint in BAD_PARAMETERS:
            said = ping.refusal(guest, **{name: f'"{value}"' for name, value in parameters.items()})
            assert complaint in said, f"{parameters}: {said}"

    with step("spaces, a newline and letter case do no harm"):
        report = ping.run(guest, listen=f'" {guest.address6.upper()}\n"', connect=guest.address6,
                          sizes='"1k, 2K "', rounds=1, port=18515)
        assert ping.verified_bytes(report) == expected_bytes([1024, 2048], 1), report

    server = ping.start_rping_server(guest, guest.address, 64)
    with step("a port that is taken"):
        assert "DAT_CONN_QUAL_IN_USE" in ping.refusal(guest, listen=guest.address)
    with step("an rping server, without rping=1"):
        assert "for rping, add rping=1" in ping.refusal(guest, connect=guest.address)
        server.stop()


def check_use(guest):
    for family, address in [("IPv4", guest.address), ("IPv6", guest.address6)]:
        with step(f"two kernel endpoints, {family}"):
            check_own_protocol(guest, address, listen=address)
        with step(f"rping as the client, {family}"):
            ping.load(guest, listen=address)
            check_rping_client(guest, guest, address)
            ping.unload(guest)
        with step(f"rping as the server, {family}"):
            check_rping_server(guest, guest, address)

    with step("the provider cannot be unloaded under a consumer"):
        ping.load(guest, listen=guest.address)
        assert "in use" in guest.fails("rmmod kdapl")

    with step("the server is unloaded under traffic"):
        client = guest.start(f"rping -c -a {guest.address} -v")
        guest.wait_until(lambda: "ping data" in client.output, "rping's first rounds")
        ping.unload(guest)
        guest.wait_until(lambda: "DISCONNECT" in client.output, "rping to notice")
        client.stop()

    with step("load, use and unload, five times"):
        start = guest.mark()
        guest.run(f"""
            rmmod kdapl
            for _ in {{1..5}}; do
                insmod /modules/kdapl.ko
                insmod /modules/kdapl_ping.ko listen={guest.address} connect={guest.address} \\
                    sizes=100 rounds=1
                rmmod kdapl_ping kdapl
            done""")
        assert guest.log(start).count(f"{expected_bytes([100], 1)} bytes came back intact") == 5


@guest_test(kernels=["stock-6.1", "stock-6.12", "stock-newest"], build=ping.BUILD,
            packages=ping.PACKAGES, repeats=["6.12", "newest"])
def one_host(guest):
    check_mistakes(guest)
    check_use(guest)


@guest_test(kernels=["plain"], devices=["siw"], build=ping.BUILD, packages=ping.PACKAGES,
            repeats=["all"])
def over_iwarp(guest):
    check_use(guest)


@guest_test(kernels=["debug"], devices=["rxe"], build=ping.BUILD, repeats=["all"])
def sanitized(guest):
    check_own_protocol(guest, guest.address, [1, 40000], listen=guest.address)
    assert "refused" in ping.refusal(guest, connect=guest.address)


@guest_test(kernels=["stock-6.12"], peer="stock-6.1", build=ping.BUILD, peer_build=ping.BUILD,
            packages=ping.PACKAGES, repeats=["all"])
def two_hosts(new, old):
    for client, server, address in [(new, old, old.address), (old, new, new.address6)]:
        with step(f"from {client.kernel.series} to {server.kernel.series} at {address}"):
            ping.load(server, listen=address)
            check_own_protocol(client, address)
            check_rping_client(client, server, address)
            ping.unload(server)
            check_rping_server(client, server, address)

    with step("a signal stops the client, and the server goes on"):
        ping.load(old, listen=old.address)
        start = old.mark()
        client = new.start(new.insmod_script(ping.MODULE, connect=old.address, rounds=10000000))
        old.wait_for("server: kdapl_ping client at " + new.address, start)
        client.stop("TERM")
        new.run(f"while [ -d /sys/module/{ping.MODULE} ]; do sleep 0.1; done")
        check_own_protocol(new, old.address, [64])

    with step("removing the device under traffic fails the client"):
        start = new.mark()
        client = new.start(new.insmod_script(ping.MODULE, connect=old.address, rounds=10000000))
        new.wait_for("client: connected", start)
        new.run(f"rdma link delete {new.adapter}")
        client.wait(check=False)
        assert client.status and "client: the connection broke" in new.log(start)

    with step("the server listens again when its device returns"):
        start = old.mark()
        old.run(f"rdma link delete {old.adapter}")
        old.wait_for("server: the adapter is gone", start)
        for guest in (new, old):
            guest.run(f"rdma link add {guest.adapter} type {guest.device} netdev {guest.netdev}")
        old.wait_for("server: listening", start)
        check_own_protocol(new, old.address, [64])
