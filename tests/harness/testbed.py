# SPDX-License-Identifier: GPL-2.0-only
"""Takes the guests of a test from power-on to the final checks."""

import fcntl
import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from .guest import Guest
from .kernel import CACHE
from .qemu import Machine

# kmemleak reports nothing younger than five seconds, nor on its first sight.
LEAK_SCAN = """
    sleep 5 &
    echo scan >/sys/kernel/debug/kmemleak
    wait
    echo scan >/sys/kernel/debug/kmemleak
    cat /sys/kernel/debug/kmemleak
"""
# siw takes this lock of TCP with softirqs on. Lockdep notices when any listener is closed
# while it has a connection that was not accepted.
SIW_LOCK_REPORT = r"WARNING: .* \(clock-AF_INET6?\)"
# rxe wakes a QP for an arriving packet without holding a reference; see tests/faults/excuses/.
RXE_LATE_WAKE = r"""(?x)
    (BUG:\ KASAN:\ slab-use-after-free | WARNING:\ .*/rxe_task\.c:) .*\n
    (?: (?!\ </IRQ>) .*\n )*?
    (?: \ | RIP:\ \w+: ) rxe_sched_task\+ .*\n
    (?: (?!\ \S+\+0x) .*\n )*
    \ rxe_(resp_queue_pkt|comp_queue_pkt|rcv)\+
"""
# rxe answers a repeated Read without its MR if an empty Read or Write came after it.
RXE_REPEATED_READ = r"""(?x)
    WARNING:\ .*/rxe_mr\.c:\d+\ (at\ )?rxe_mr_copy\+ .*\n
    (?: (?!\ \S+\+0x) .*\n )*
    \ (read_reply|rxe_receiver)\+
"""


@contextmanager
def turn() -> Iterator[None]:
    """Lets one test on this machine run guests at a time, in order of arrival.

    Guests that compete for cores miss their time limits.
    """
    queue = CACHE / "queue"
    queue.mkdir(parents=True, exist_ok=True)
    ticket = queue / f"{time.time_ns()}-{os.getpid()}"
    with open(ticket, "w") as mine, open(CACHE / "guests.lock", "w") as lock:
        fcntl.flock(mine, fcntl.LOCK_EX)
        try:
            ahead = sorted(other for other in queue.iterdir() if other < ticket)
            if ahead:
                print(f"  (waiting for {len(ahead)} other run(s) on this machine)")
            for other in ahead:
                with suppress(FileNotFoundError), open(other) as theirs:
                    fcntl.flock(theirs, fcntl.LOCK_SH)
                    other.unlink()
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            ticket.unlink(missing_ok=True)


def setup_script(guest: Guest, linked: bool) -> str:
    """Starts few programs, since each takes a good part of a second under emulation."""
    if linked:
        net_driver, make_link = "virtio_net", f"link set eth0 name {guest.netdev}"
    else:
        net_driver, make_link = "dummy", f"link add {guest.netdev} type dummy"
    driver = {"rxe": "rdma_rxe", "siw": "siw"}[guest.device]
    if guest.device == "rxe" and guest.kernel.series != "newest":
        driver = f"crc32_generic {driver}"
    return f"""
        echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
        modprobe --all {net_driver} {driver} rdma_ucm
        ip -batch - <<<'{make_link}
            link set lo up
            address add {guest.address}/24 dev {guest.netdev}
            address add {guest.address6}/64 dev {guest.netdev} nodad
            link set {guest.netdev} up'
        rdma link add {guest.adapter} type {guest.device} netdev {guest.netdev}
    """


def name_addresses(guest: Guest, text: str, unloaded: Sequence[str]) -> str:
    """The kernel can no longer name addresses in the modules that it has unloaded."""
    def name(address: re.Match[str]) -> str:
        for module, size, _, _, _, base, *_ in map(str.split, unloaded):
            offset = int(address[0], 16) - int(base, 16)
            if 0 <= offset < int(size):
                function = subprocess.check_output(
                    ["addr2line", "-f", "-j", ".text", "-e", guest.modules[module], hex(offset)],
                    text=True).split()[0]
                return f"{function} [{module}]"
        return address[0]

    return re.sub("0xffffffff[0-9a-f]{8}", name, text)


def check_nothing_is_left(guest: Guest) -> None:
    ours = guest.unload_all()
    if guest.modules:
        resources = guest.run("printf 'resource show %s\\n' cm_id qp cq mr srq pd | rdma -b -")
        left = [line for line in resources.splitlines()
                if any(f"[{name}]" in line for name in guest.modules)]
        if left:
            raise guest.failure("RDMA resources were left:\n" + "\n".join(left))
    if guest.modules and guest.kernel.flavour == "debug":
        leaks = guest.run(LEAK_SCAN)
        if leaks:
            raise guest.failure("memory leaked:\n" + name_addresses(guest, leaks[:5000], ours))
    guest.mark()
    if guest.console.dismissed:
        print(f"  ({guest.console.dismissed} reports of the kernel's own faults were excused)")


@contextmanager
def running(guests: Sequence[Guest], machines: Sequence[Machine], load: bool) -> Iterator[None]:
    """Boots the guests, each with its RDMA device and, if asked, kdapl.ko."""
    linked = len(guests) == 2
    links = socket.socketpair() if linked else [None]
    with ExitStack() as stack:
        boots = []
        for guest, machine, link in zip(guests, machines, links):
            guest.watched = list(guests)
            boots.append(guest.power_on(machine, link))
            stack.callback(guest.power_off)
            if guest.device == "siw":
                guest.excuse(SIW_LOCK_REPORT)
            else:
                guest.excuse_trace(RXE_LATE_WAKE)
                guest.excuse_trace(RXE_REPEATED_READ)
        for boot in boots:
            boot.wait()

        setups = [guest.start(setup_script(guest, linked)
                              + (guest.insmod_script("kdapl") if load and guest.modules else ""))
                  for guest in guests]
        for setup in setups:
            setup.wait()
        yield
        for guest in guests:
            if not guest.halted:
                check_nothing_is_left(guest)
