# SPDX-License-Identifier: GPL-2.0-only
"""The SRP initiator against ib_srpt in a second guest."""

import re

from harness import guest_test, step
from harness.link import prepare_link

from . import disk, rig, setups
from .faults import FAULTS
from .rig import CLASS, GUID, PORT_ID, Churn, Target, add, expect_refusal, words

RIG = {"build": ["clients/srp"],
       "guest_packages": ["fio", "sg3-utils", "e2fsprogs", "lsscsi"]}


def check_refusals(guest, target):
    with step("a wrong option or a refused login gives an errno and one line"):
        expect_refusal(guest, words(target.dest, pkey="ffff"), "Invalid argument", "write dest=")
        expect_refusal(guest, words(target.dest, id_ext="1"), "No such device", "id_ext")
        expect_refusal(guest, words(target.dest.replace(":5555", ":5556")),
                       "Connection refused", "listens")
        expect_refusal(guest, words("198.51.100.1:5555"), "No route to host", "no RDMA device")
        line = expect_refusal(guest, words(target.dest, i_port_id="ab" * 16),
                              "Permission denied", "ACL")
        assert "ab" * 16 in line
        target.enable(False)
        expect_refusal(guest, words(target.dest), "busy", "disabled")
        target.enable(True)
        assert guest.run(f"ls {CLASS}").split() == ["add_target"]


def check_scsi(guest, host):
    with step("sense data and residuals come through"):
        output = guest.fails(f"sg_raw -r 512 {host.disks[0]} 28 00 ff 00 00 00 00 00 01 00")
        assert "Logical block address out of range" in output, output
        output = guest.run(f"sg_raw -r 1000 -o /dev/null {host.disks[0]} 12 00 00 00 24 00")
        assert "Writing 36 bytes" in output, output


def check_data(guest, target, host):
    with step("fio verifies all sizes and depths through kDAPL, and the backing store agrees"):
        with host.through_kdapl():
            disk.fio(host, target)
    with step("ext4 is made, filled, remounted and checked"), host.through_kdapl():
        disk.Files(host, count=6).finish(target)


def check_late_send(guest, target, host):
    """Drops rxe's acknowledgements: opcode 0x11, after the IP and UDP headers."""
    ingress = f"dev {guest.netdev} ingress"
    write = f"taskset 1 dd if=/dev/urandom of={host.disks[0]} bs=4k count=1 oflag=direct"
    with step("a write that is answered waits for its Send"), host.through_kdapl():
        guest.run(f"""
            {write}
            tc qdisc add {ingress}
            tc filter add {ingress} protocol ip u32 match ip dport 4791 0xffff \\
                match u8 0x11 0xff at 28 action drop
        """)
        responses = host.responses()
        writer = guest.start(write)
        guest.wait_until(lambda: host.responses() > responses, "the response")
        in_flight = guest.run(f"cat /sys/block/{host.disks[0][5:]}/inflight").split()
        guest.run(f"tc qdisc delete {ingress}")
        assert in_flight == ["0", "1"], in_flight
        writer.wait()
        assert host.content(4096) == target.content(4096)


def check_recovery(guest, target, host):
    churn = Churn(host)
    for name, fault in FAULTS.items():
        with step(f"I/O goes on after {name}"):
            fault(host, target)
            churn.await_progress()
    with step("no acknowledged write was lost"):
        churn.finish(target)


def check_timers(guest, target, host):
    with step("I/O fails after fast_io_fail_tmo, and works again with the target"):
        host.set(fast_io_fail_tmo=1)
        reader = host.start_reader()
        target.enable(False)
        assert "Input/output error" in reader.wait()
        host.await_state("fail-fast")
        target.enable(True)
        host.await_state("running")
        assert host.content(1 << 16) == target.content(1 << 16)

    with step("the host goes after dev_loss_tmo"):
        host.set(fast_io_fail_tmo="off", dev_loss_tmo=1)
        reader = host.start_reader()
        target.enable(False)
        reader.wait()
        host.await_removal()
        target.enable(True)

    with step("deletion does not wait for a lost target"):
        host = add(guest, words(target.dest))
        target.enable(False)
        host.await_state("blocked")
        host.delete()
        target.enable(True)


def check_removal(guest, target):
    with step("deletion under load fails the I/O, and the target can be added at once"):
        host = add(guest, words(target.dest))
        churn = Churn(host)
        assert "in use" in guest.fails("rmmod kdapl_srp")
        guest.run(f"echo 1 >{host.rport}/delete; echo '{words(target.dest)}' >{CLASS}/add_target")
        churn.expect_io_error()

    with step("the module unloads under load, and leaves nothing"):
        host = rig.Host(guest)
        reader = host.start_reader()
        guest.run("until rmmod kdapl_srp; do :; done")
        reader.wait()
        guest.run(f"test ! -e {CLASS} -a ! -e {host.disks[0]}")
        assert not rig.objects(guest, "IA")


@guest_test(kernels=["stock-6.1", "plain", "stock-newest"], peer="same",
            repeats=["stock", "siw"], **RIG)
def service(guest, peer):
    prepare_link(guest, peer)
    addresses = [guest.address6] + [guest.address] * (guest.device == "rxe")
    own_id = setups.default_port_id(guest)
    target = Target(peer, acls=[PORT_ID, own_id, setups.default_port_id(guest, setups.EXTENSION)])
    guest.run("modprobe ib_srp")
    rig.load(guest)
    check_refusals(guest, target)

    with step("over each IP version, the default port ID comes from the GID"):
        for address in addresses:
            dest = rig.dest(peer, ipv6=":" in address)
            mark = guest.mark()
            host = add(guest, words(dest, i_port_id=None, src=address, ch_count=1))
            assert ("give i_port_id" in guest.log(mark)) == (guest.device == "siw")
            assert host.read("dest", "i_port_id", "ch_count") == [dest, own_id, "1"]
            host.delete()

    setups.source_port(guest, target)
    if guest.kernel.flavour == "plain" and guest.device == "rxe":
        setups.same_line(guest, target)
        setups.parameters(guest, target)

    with step("a target is listed, with a channel through kDAPL for each hardware queue"):
        host = add(guest, f" DEST = {target.dest}, id_ext=0x{GUID.upper()} ioc_guid={GUID},"
                          f"i_port_id={PORT_ID}\r")
        assert guest.run(f"ls {CLASS}").split() == ["add_target", f"host{host.number}"]
        assert host.read("id_ext", "ioc_guid", "i_port_id") == [GUID, GUID, PORT_ID]
        assert host.read("ch_count") == ["2"]
        assert guest.run(f"ls /sys/block/{host.disks[0][5:]}/mq").split() == ["0", "1"]
        assert sorted(evd["vector"] for evd in rig.objects(guest, "EVD")) == ["0", "0", "1", "1"]
        assert not re.search(r"\[ib_srp\]", guest.run("rdma resource show qp"))
        expect_refusal(guest, words(target.dest), "File exists", "already added")

    check_scsi(guest, host)
    check_data(guest, target, host)
    if guest.kernel.flavour == "stock":  # The others have no traffic filters.
        check_late_send(guest, target, host)
    check_recovery(guest, target, host)
    check_timers(guest, target, host)
    check_removal(guest, target)


@guest_test(kernels=["debug"], devices=["rxe"], peer="plain", repeats=["all"], **RIG)
def sanitized(guest, peer):
    prepare_link(guest, peer)
    target = Target(peer)
    rig.load(guest)
    host = add(guest, words(target.dest))
    check_data(guest, target, host)
    check_recovery(guest, target, host)
    host.delete()
    check_removal(guest, target)
    rig.load(guest)
    setups.unplug(guest, target)
