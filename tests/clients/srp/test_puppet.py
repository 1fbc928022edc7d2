# SPDX-License-Identifier: GPL-2.0-only
"""The SRP initiator against a target that misbehaves on cue (see puppet.c)."""

import struct
import time

from harness import guest_test, step

from . import rig

PARAMETERS = "/sys/module/kdapl_srp_puppet/parameters"
READ = "-r 512 -o /share/data {} 28 00 00 00 00 00 00 00 01 00"
WRITE = "-s 512 -i /share/data {} 2a 00 00 00 00 00 00 00 01 00"
RSPVALID, SNSVALID, DOUNDER, DIUNDER = 0x01, 0x02, 0x08, 0x20
CHECK_CONDITION = 2
REQUEST_TAG = "0123456789abcdef"
DISK = b"\x5a" * 512


def rsp(credits=1, tag=0, flags=0, status=0, unsent=0, unfilled=0, sense=0, code=0, data=b""):
    """A response in hex. The puppet XORs the command's tag into the tag given."""
    return (struct.pack(">B3xi", 0xc1, credits) + struct.pack("<Q", tag)
            + struct.pack(">2xBB4I", flags, status, unsent, unfilled, sense, code) + data).hex()


def credit_request(credits):
    return struct.pack(">B3xi", 0x81, credits).hex() + REQUEST_TAG


def sense_data(key, asc, length=18):
    return bytes([0x70, 0, key, 0, 0, 0, 0, length - 8, 0, 0, 0, 0, asc]).ljust(length, b"\0")


class Puppet:
    def __init__(self, guest):
        self.guest = guest
        rig.load(guest)
        guest.insmod("kdapl_srp_puppet", adapter=guest.adapter)
        self.words = rig.words(rig.dest(guest, ipv6=False))

    def attach(self):
        self.host = rig.add(self.guest, self.words, luns=1)
        self.disk = self.host.disks[0]
        self.read_script = f"dd if={self.disk} of=/share/data count=1 iflag=direct status=none"

    def set(self, **parameters):
        self.guest.run(self.script(**parameters))

    def script(self, **parameters):
        return "".join(f"printf '%s\\0' '{value}' >{PARAMETERS}/{name}\n"
                       for name, value in parameters.items())

    def count(self, name):
        return int(self.guest.run(f"cat {PARAMETERS}/{name}"))

    @property
    def data(self):
        return (self.guest.share / "data").read_bytes()

    def command(self, script, kind=READ):
        """Has the script meet one command, which is not retried. Gives sg_raw's report."""
        return self.guest.run(self.script(next=script) + "sg_raw " + kind.format(self.disk),
                              check=False)

    def read(self, **parameters):
        """Reads through the block layer, which retries. Gives the kernel's log."""
        mark = self.guest.mark()
        self.guest.run(self.script(**parameters) + self.read_script)
        assert self.data == DISK
        return self.guest.log(mark)

    def expect_loss(self, mark, cause=""):
        self.guest.wait_for(f"kdapl_srp: connection lost: .*{cause}", mark)
        self.guest.wait_for("kdapl_srp: reconnected", mark)

    def expect_drop(self, script, cause="", kind=READ):
        """The script costs the connection, and its command does not succeed."""
        mark = self.guest.mark()
        output = self.command(script, kind)
        assert "DID_TRANSPORT_DISRUPTED" in output, f"{script}: {output}"
        self.expect_loss(mark, cause)


def check_logins(guest, puppet):
    with step("a malformed answer to a login is refused"):
        for answer, error, cause in (("c1" * 52, "Protocol error", "no SRP target"),
                                     ("c0000000", "Protocol error", ""),
                                     ("c2", "Connection refused", "")):
            puppet.set(login=answer)
            rig.expect_refusal(guest, puppet.words, error, cause)
        puppet.set(login="")

    with step("the host makes do with one channel and four credits"):
        puppet.attach()
        assert puppet.host.read("ch_count", "device/scsi_host/*/can_queue") == ["1", "3"]


def check_responses(guest, puppet):
    with step("the longest sense data is cut to fit, and a residual is passed on"):
        sense = sense_data(key=3, asc=0x11, length=252)
        output = puppet.command("reply=" + rsp(flags=SNSVALID, status=CHECK_CONDITION,
                                               sense=len(sense), data=sense))
        assert "Unrecovered read error" in output, output
        puppet.command("reply=" + rsp(flags=DIUNDER | DOUNDER, unfilled=412, unsent=9999))
        assert len(puppet.data) == 100

    with step("a response code fails its command"):
        output = puppet.command("reply=" + rsp(flags=RSPVALID, code=4, data=b"\0\0\0\2"))
        assert "DID_ERROR" in output, output

    with step("a repeated response does not complete the next command"):
        mark = guest.mark()
        output = puppet.command(f"old reply={rsp(credits=0, status=8)} new serve")
        assert "Good" in output and puppet.data == DISK, output
        assert rig.logged(guest.log(mark))[0].endswith("ignoring a response to no open request")

    with step("a malformed response costs the connection, and completes nothing"):
        puppet.expect_drop(f"reply={rsp()[:-2]}", "cut short")
        puppet.expect_drop(f"reply=c5{rsp()[2:]}", "unknown opcode")
        puppet.expect_drop(f"reply={rsp(tag=0x80)}", "never sent")
        puppet.expect_drop(f"reply={rsp(flags=DIUNDER, unfilled=513)}", "residual")
        puppet.expect_drop(f"reply={rsp(credits=2**31 - 1)}", "overflows")
        puppet.expect_drop(f"pad=512 reply={rsp()}")
        puppet.expect_drop(f"invalidate reply={rsp()}", "no plain Send")


def check_keys(guest, puppet):
    with step("the target reaches a command's last byte"):
        assert "Good" in puppet.command(f"write=511 reply={rsp()}")
        assert puppet.data[511] == 0xee
        mark = guest.mark()
        assert "Good" in puppet.command("read=511 serve", WRITE)
        guest.wait_for("puppet: read 0xee", mark)

    with step("it reaches no byte more, and only in the command's direction"):
        puppet.expect_drop("write=0 serve", kind=WRITE)
        puppet.expect_drop("read=0 serve")
        puppet.expect_drop("write=512 serve")
        puppet.expect_drop("write=-1 serve")

    with step("the key is dead once the command has completed"):
        puppet.read()
        mark = guest.mark()
        puppet.set(now="write=0")
        puppet.expect_loss(mark)


def check_requests(guest, puppet):
    with step("commands wait for credits, and a credit request is answered"):
        mark = guest.mark()
        puppet.set(now="send=" + credit_request(-3))
        guest.wait_for(f"puppet: got 41{'00' * 7}{REQUEST_TAG}$", mark)
        commands = puppet.count("commands")
        reader = guest.start(puppet.read_script)
        time.sleep(1)
        assert puppet.count("commands") == commands and reader.status is None
        puppet.set(now="send=" + credit_request(3))
        reader.wait()

    with step("an asynchronous event is logged and answered"):
        sense = sense_data(key=6, asc=0x3f)
        event = struct.pack(">4xH6xI4x", 3, len(sense)) + sense
        puppet.set(now=f"send=82{'00' * 7}{REQUEST_TAG}{event.hex()}")
        guest.wait_for("LUN 3 reports sense key 0x6, ASC 0x3f", mark)
        guest.wait_for(f"puppet: got 42{'00' * 7}{REQUEST_TAG}$", mark)

    with step("after a logout the initiator logs in again, and retries"):
        log = puppet.read(next=f"send=8000000000000004{REQUEST_TAG}")
        assert "logs out, with reason 0x4" in log and "reconnected" in log, log


def check_error_handling(guest, puppet):
    puppet.host.set_timeout(1)
    with step("a command that times out is aborted, and retried"):
        log = puppet.read(next="ignore")
        assert "abort of the last command" in log and not rig.logged(log), log

    with step("if the abort fails, the LUN is reset"):
        log = puppet.read(next="ignore", abort_code=5)
        assert "function 0x8 for LUN 0" in log and "resetting the host" not in log, log

    with step("if that fails, the host is reset"):
        logins = puppet.count("logins")
        log = puppet.read(next="ignore", reset_code=4)
        assert "resetting the host" in log and puppet.count("logins") == logins + 1, log

    with step("if that fails too, the command waits for a later login"):
        mark = guest.mark()
        reader = guest.start(puppet.script(next="ignore", login="c2") + puppet.read_script)
        guest.wait_for("reconnect attempt 1 failed", mark)
        puppet.host.await_state("blocked")
        assert reader.status is None, reader.output
        puppet.set(login="")
        reader.wait()
        assert puppet.data == DISK

    with step("silence counts as a lost connection"):
        log = puppet.read(next="ignore", abort_code=-1)
        assert "no answer to task management" in log and "resetting" not in log, log


def check_patience(guest, puppet):
    host = puppet.host
    host.set_timeout(1)
    puppet.set(abort_code=0, reset_code=0)
    logout = f"send=8000000000000004{REQUEST_TAG}"

    def start_outage():
        mark = guest.mark()
        reader = guest.start(puppet.script(next=logout, login="c2") + puppet.read_script)
        guest.wait_for("cannot reconnect", mark)
        return reader

    def end_outage(reader, **parameters):
        assert reader.status is None, reader.output
        puppet.set(**parameters, login="")
        reader.wait()
        assert puppet.data == DISK

    with step("by default a command waits, and is retried after the target's unit attention"):
        reader = start_outage()
        # More than ib_srp's fast_io_fail_tmo, and than six times the command's timeout
        time.sleep(16)
        sense = sense_data(key=6, asc=0x29)
        end_outage(reader, next="reply=" + rsp(flags=SNSVALID, status=CHECK_CONDITION,
                                               sense=len(sense), data=sense))

    with step("with both timers off it waits too"):
        host.set(fast_io_fail_tmo="off", dev_loss_tmo="off")
        reader = start_outage()
        time.sleep(2)
        end_outage(reader)

    with step("it outlasts more losses than it has retries"):
        host.set_timeout(30)
        logins = puppet.count("logins")
        puppet.read(repeats=7, next=logout)
        assert puppet.count("logins") == logins + 8

    with step("only a command that breaks 16 connections fails, though they outlast dev_loss_tmo"):
        host.set(dev_loss_tmo=6)
        host.set_timeout(1)
        logins = puppet.count("logins")
        output = guest.fails(puppet.script(repeats=100, next=logout) + puppet.read_script)
        assert "Input/output error" in output, output
        puppet.set(repeats=0, next="")
        host.set_timeout(30)
        puppet.read()
        # Its last retries are good for six more seconds, with a login in each.
        assert 16 <= puppet.count("logins") - logins <= 24

    with step("a target that returns late is found before dev_loss_tmo"):
        host.set(dev_loss_tmo=8, reconnect_delay=100)
        time.sleep(2)
        end_outage(start_outage())


def check_lost_scan(guest, puppet):
    with step("a scan that a loss has spoilt is repeated"):
        guest.run("echo 1 >/sys/module/kdapl_srp/parameters/fast_io_fail_tmo")
        mark = guest.mark()
        adding = guest.start(puppet.script(repeats=3, next=f"send=8000000000000004{REQUEST_TAG}")
                             + f"echo {puppet.words} >{rig.CLASS}/add_target")
        guest.wait_for("connection lost", mark)
        puppet.set(login="c2")
        adding.wait()
        puppet.set(repeats=0, next="", login="")
        rig.Host(guest, luns=1).delete()


RIG = {"build": ["clients/srp", "tests/clients/srp"], "guest_packages": ["sg3-utils"]}


@guest_test(kernels=["plain", "debug"], devices=["rxe"], repeats=["all"], **RIG)
def misbehaviour(guest):
    puppet = Puppet(guest)
    check_logins(guest, puppet)
    check_responses(guest, puppet)
    check_keys(guest, puppet)
    check_requests(guest, puppet)
    check_error_handling(guest, puppet)
    check_patience(guest, puppet)
    puppet.host.delete()
    check_lost_scan(guest, puppet)


@guest_test(kernels=["plain"], devices=["siw"], repeats=["all"], **RIG)
def over_iwarp(guest):
    misbehaviour(guest)


@guest_test(kernels=["plain"], devices=["rxe"], **RIG)
def shutdown(guest):
    puppet = Puppet(guest)
    puppet.attach()
    with step("a disk's last cache flush does not wait for a lost target"):
        guest.run("echo temporary write back | tee /sys/class/scsi_disk/*/cache_type")
        puppet.set(login="c2", now=f"send=8000000000000004{REQUEST_TAG}")
        puppet.host.await_state("blocked")
        guest.halt(timeout=20)
