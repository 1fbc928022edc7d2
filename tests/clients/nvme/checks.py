# SPDX-License-Identifier: GPL-2.0-only
"""The steps that the tests against nvmet-rdma are made of."""

import time

from clients.srp import disk
from clients.srp.rig import AWAIT, Churn
from harness import ROOT, step
from harness.link import silence

from . import rig
from .rig import HURRIED, NQN, Host

MODPROBE_RULE = "/etc/modprobe.d/kdapl-nvme.conf"
FIO = ("fio --allow_file_create=0 --direct=1 --verify=crc32c --verify_fatal=1 "
       "--verify_state_save=0 --thread --stonewall --minimal")


def switch_to_kdapl(guest, target):
    with step("refuses to load beside nvme-rdma, and says what to do"):
        mark = guest.mark()
        guest.run("modprobe nvme-rdma")
        assert "busy" in guest.fails(guest.insmod_script("kdapl_nvme"))
        guest.wait_for('kdapl_nvme: .*"modprobe -r nvme-rdma"', mark)
        guest.run("rmmod nvme-rdma")

    with step("under the manual's rule, nvme discover loads kdapl_nvme and finds the subsystem"):
        rule = (ROOT / "Documentation/setup/kdapl-nvme.conf").read_text()
        rule = rule.replace("modprobe kdapl_nvme", "insmod /modules/kdapl_nvme.ko 2>/dev/null || "
                            "test -d /sys/module/kdapl_nvme")
        guest.run(f"mkdir -p /etc/modprobe.d; echo '{rule}' >{MODPROBE_RULE}")
        assert NQN in guest.run(f"nvme discover -t rdma -a {target.guest.address} -s 4420 "
                                + rig.HOST)
        guest.run("test -d /sys/module/kdapl_nvme -a ! -d /sys/module/nvme_rdma")


def switch_back(guest, target):
    with step("nvme-rdma takes over again"):
        guest.run(f"rm {MODPROBE_RULE}; rmmod kdapl_nvme")
        host = Host(guest, target.guest.address)
        assert not host.endpoints()
        host.disconnect()


def refusals(guest, target):
    address = target.guest.address
    for name, command, cause in [
        ("a malformed address",
         f"echo transport=rdma,traddr=192.0.2.x,nqn={NQN} >/dev/nvme-fabrics", "no IP address"),
        ("an address without a route", rig.connect_script("198.51.100.1"), "no RDMA device"),
        ("a port where nobody listens", rig.connect_script(address, "-s 4421"), "cannot connect"),
        ("an unknown subsystem", rig.connect_script(address, nqn=NQN + "x"), "Invalid Data"),
    ]:
        with step(f"{name} is refused with its cause"):
            mark = guest.mark()
            guest.fails(command)
            guest.wait_for(cause, mark, 5)
            assert not guest.run("ls /sys/class/nvme; cat /sys/kernel/debug/kdapl/objects")


def data(host, target):
    guest, first = host.guest, host.disks[0]
    with step("fio verifies 512 bytes to 4 MiB, and the backing store agrees"), \
            host.through_kdapl():
        disk.fio(host, target)
        before = target.content(8 << 20)
        guest.run(f"{FIO} --filename={first} --ioengine=libaio --size=8M --rw=write --name=huge "
                  "--bs=4M --iodepth=2 --iomem_align=512")
        assert before != host.content(8 << 20) == target.content(8 << 20)

    with step("small buffered writes, with gaps between them in memory"), host.through_kdapl():
        guest.run(f"""
            head -c 1M /dev/urandom >/tmp/blocks
            exec 3<{first}
            blockdev --setbsz 4096 {first}
            tail -c +8193 /tmp/blocks | dd of={first} bs=4k seek=2 conv=fsync status=none
            cp /tmp/blocks /share
        """)
        assert target.content(1 << 20)[8192:] == (guest.share / "blocks").read_bytes()[8192:]


def commands(host, target):
    guest, first = host.guest, host.disks[0]
    with step("passthrough commands read, write and identify"):
        guest.run(f"""
            head -c 12288 /dev/urandom >/share/sent
            nvme write {first} --start-block=0 --block-count=23 --data-size=12288 --data=/share/sent
            nvme read {first} --start-block=0 --block-count=23 --data-size=12288 --data=/tmp/back
            cmp /share/sent /tmp/back
        """)
        assert target.content(12288) == (guest.share / "sent").read_bytes()
        assert NQN in guest.run(f"nvme id-ctrl /dev/{host.name}")
        assert "Invalid Command Opcode" in \
            guest.fails(f"nvme admin-passthru /dev/{host.name} -o 0xfc")

    with step("discard and write-zeroes reach the backing store"):
        guest.run(f"blkdiscard -f -l 4096 {first}; blkdiscard -f -z -o 4096 -l 4096 {first}")
        assert target.content(12288) == bytes(8192) + (guest.share / "sent").read_bytes()[8192:]

    with step("asynchronous events bring a new namespace, and take it away"):
        third = first[:-1] + "3"
        target.guest.run(target.namespace_script(3))
        guest.run(AWAIT + f"await test -b {third}")
        target.guest.run(f"rmdir {rig.SUBSYSTEM}/namespaces/3")
        guest.run(AWAIT + f"await test ! -e {third}")

    with step("a second connect to the same controller is refused"):
        mark = guest.mark()
        guest.run(rig.connect_script(target.guest.address), check=False)
        assert "connected to" not in guest.log(mark)


def file_system(host, target):
    with step("ext4 is made, filled and checked"), host.through_kdapl():
        disk.Files(host, 12).finish(target)


def queue_kinds(guest, target, polls=True):
    with step("write and poll queues over IPv6, with the other options of nvme-rdma"):
        host = Host(guest, target.guest.address6,
                    f"--nr-io-queues=2 --nr-write-queues=1 --nr-poll-queues={int(polls)} --tos=32 "
                    f"--queue-size=16 --host-traddr={guest.address6} --ctrl-loss-tmo=30")
        assert (host.read("queue_count"), host.read("sqsize")) == (str(4 + polls), "15")
        before = host.endpoints()
        jobs = ["--name=plain --ioengine=libaio"]
        if polls:
            jobs.append("--name=polled --ioengine=io_uring --hipri")
        guest.run(f"{FIO} --filename={host.disks[0]} --size=1M --rw=randwrite --bsrange=4k-32k "
                  f"--iodepth=32 {' '.join(jobs)}")
        busy = [int(new["recv_ops"]) - int(old["recv_ops"]) > 20
                for old, new in zip(before, host.endpoints(), strict=True)]
        assert sum(busy) >= 2 + polls, (before, host.endpoints())
        assert [int(evd["upcalls"]) > 50 for evd in host.objects("EVD")
                if evd["context"] == "polled"] == [True] * polls
        assert host.content(1 << 20) == target.content(1 << 20)
        host.disconnect()


def replace_device(guest):
    mark = guest.mark()
    guest.run(f"rdma link delete {guest.adapter}")
    guest.wait_for("no RDMA device reaches", mark)
    guest.run(f"rdma link add {guest.adapter} type {guest.device} netdev {guest.netdev}")


def failures(guest, target):
    host = Host(guest, target.guest.address)
    churn = Churn(host)
    with step("I/O survives a controller reset"):
        guest.run(f"nvme reset /dev/{host.name}")
        churn.await_progress()
    with step("I/O survives a restart of the target"), host.recovers():
        target.close()
        host.await_state("connecting")
        target.open()
    churn.await_progress()
    with step("I/O survives the removal and return of the device"), host.recovers():
        replace_device(guest)
    churn.await_progress()
    with step("I/O survives silent packet loss"), host.recovers(), silence(guest, target.guest):
        host.await_state("connecting")
    churn.await_progress()
    with step("no acknowledged write was lost"):
        churn.finish(target)
    host.disconnect()


def two_paths(guest, target):
    first, second = Host(guest, target.guest.address), Host(guest, target.guest.address6)
    assert first.disks == second.disks
    churn = Churn(first)
    with step("I/O follows ANA to the other path"):
        target.set_ana(1, "inaccessible")
        guest.run(AWAIT + f"await grep -q inaccessible {first.folder}/nvme*n1/ana_state")
        churn.await_progress()
        before = first.operations(), second.operations()
        churn.await_progress()
        assert first.operations() == before[0] and second.operations() > before[1]
        target.set_ana(1, "optimized")
        guest.run(AWAIT + f"await grep -qx optimized {first.folder}/nvme*n1/ana_state")
    with step("I/O survives the loss of that path, with no acknowledged write lost"):
        target.close(2)
        second.await_state("connecting")
        churn.await_progress()
        churn.finish(target)
    second.disconnect()
    first.disconnect()
    target.open(2)


def endings(guest, target):
    with step("after ctrl_loss_tmo the controller goes, and I/O fails"):
        host = Host(guest, target.guest.address, f"{HURRIED} --ctrl-loss-tmo=2")
        churn = Churn(host)
        target.close()
        churn.expect_io_error()
        host.await_removal()
        target.open()
    with step("a disconnect under load finishes"):
        host = Host(guest, target.guest.address)
        churn = Churn(host)
        host.disconnect()
        churn.expect_io_error()
    with step("so does one from a target that has just fallen silent"):
        host = Host(guest, target.guest.address)
        churn = Churn(host)
        with silence(guest, target.guest):
            host.disconnect()
        churn.expect_io_error()
    with step("so does unloading, also when the target has just fallen silent"):
        churn = Churn(Host(guest, target.guest.address))
        with silence(guest, target.guest):
            start = time.monotonic()
            guest.run("rmmod kdapl_nvme")
            print(f"  (unloading took {time.monotonic() - start:.0f} s)")
        churn.expect_io_error()
