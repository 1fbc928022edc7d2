# SPDX-License-Identifier: GPL-2.0-only
"""The two ends of an SRP test: ib_srpt in one guest, an initiator in another."""

import re
from contextlib import contextmanager
from pathlib import Path

from harness.link import netem

PORT = 5555
GUID = "0002c90300a1b2c3"
PORT_ID = "00112233445566778899aabbccddeeff"
LUN_MIB = 16
# A write of this size travels inside its command, however it is aligned.
IMMEDIATE = 4096
CLASS = "/sys/class/kdapl_srp"
CONFIG = "/sys/kernel/config/target"

# Bash: `await CONDITION...` waits for it. The harness limits the time.
AWAIT = 'await() { until "$@" 2>/dev/null; do sleep 0.1; done; }\n'


def dest(guest, ipv6):
    return f"[{guest.address6}]:{PORT}" if ipv6 else f"{guest.address}:{PORT}"


def words(address, **more):
    options = {"id_ext": GUID, "ioc_guid": GUID, "dest": address, "i_port_id": PORT_ID, **more}
    return ",".join(f"{name}={value}" for name, value in options.items() if value is not None)


def survives_reads(guest):
    """Whether the target can close a channel while it is fetching a write's data.

    siw never flushes those RDMA Reads, and ib_srpt waits for them for ever.
    """
    return guest.device != "siw"


def read_disk(guest, disk, length):
    """The first bytes of a disk, past the page cache."""
    guest.run(f"dd if={disk} of=/share/disk bs={length} count=1 iflag=direct status=none")
    return (guest.share / "disk").read_bytes()


def logged(log):
    """The lines that the initiator wrote."""
    return [line for line in log.splitlines() if "kdapl_srp:" in line]


class Target:
    """ib_srpt, with two RAM disks as LUNs 0 and 1. The disks outlive a restart.

    Only with serial numbers do they report their limits, which cut commands to 124 KiB.
    """

    def __init__(self, guest, acls=(PORT_ID,), serials=False):
        self.guest = guest
        self.acls = acls
        # On siw, ib_srpt listens on IPv6 alone.
        self.dest = dest(guest, ipv6=guest.device == "siw")
        gid = guest.run(f"""
            modprobe brd rd_nr=2 rd_size={LUN_MIB * 1024}
            modprobe --all target_core_mod target_core_iblock
            mount -t configfs configfs /sys/kernel/config
            for lun in 0 1; do
                store={CONFIG}/core/iblock_0/ram$lun
                mkdir -p $store
                echo udev_path=/dev/ram$lun >$store/control
                echo 1 >$store/enable
                (({int(not serials)})) || echo 5e71a1$lun >$store/wwn/vpd_unit_serial
            done
            cat /sys/class/infiniband/{guest.adapter}/ports/1/gids/0
        """)
        port = "0x" + gid.strip().replace(":", "")
        self.group = f"{CONFIG}/srpt/{port}/{port}"
        self.start()

    def start(self):
        self.guest.run(f"""
            modprobe ib_srpt srpt_service_guid=0x{GUID}
            mkdir -p {self.group}/lun/lun_{{0,1}}
            cd {self.group}
            for lun in 0 1; do
                ln -s {CONFIG}/core/iblock_0/ram$lun lun/lun_$lun/store
                for acl in {" ".join(self.acls)}; do
                    mkdir -p acls/0x$acl/lun_$lun
                    ln -s $PWD/lun/lun_$lun acls/0x$acl/lun_$lun/lun
                done
            done
            echo 1 >enable
            echo {PORT} >{CONFIG}/srpt/discovery_auth/rdma_cm_port
        """)

    def _close_channels(self, script):
        """On siw, the initiator hears of it only when all are closed.

        Otherwise it closes its other channels first, which can fail a send here. If
        ib_srpt disconnects just then, siw flushes none of the requests behind that
        send, and ib_srpt waits for them for ever.
        """
        if self.guest.device == "siw":
            script = "\n".join([netem(self.guest, "change", 100), script,
                                netem(self.guest, "change", 0)])
        self.guest.run(script)

    def stop(self):
        self._close_channels(f"""
            group={self.group}
            echo 0 >{CONFIG}/srpt/discovery_auth/rdma_cm_port
            echo 0 >$group/enable
            rm $group/acls/*/lun_*/lun
            rmdir $group/acls/*/lun_* $group/acls/*
            rm $group/lun/*/store
            rmdir $group/lun/* $group ${{group%/*}} {CONFIG}/srpt
            rmmod ib_srpt
        """)

    def enable(self, on):
        (self.guest.run if on else self._close_channels)(f"echo {int(on)} >{self.group}/enable")

    def content(self, length):
        return read_disk(self.guest, "/dev/ram0", length)


class Host:
    """The newest SCSI host of a guest, once its disks are there.

    If it is hurried, it tries to reconnect every second.
    """

    def __init__(self, guest, luns=2, hurried=True):
        self.guest = guest
        found = guest.run(AWAIT + f"""
            has_disk() {{ names=($folder/*); disk=/dev/${{names##*/}}; test -b "$disk"; }}
            number=0
            for host in /sys/class/scsi_host/host*; do
                number=$((${{host##*host}} > number ? ${{host##*host}} : number))
            done
            echo $number
            (({int(not hurried)})) ||
                echo 1 >/sys/class/srp_remote_ports/port-$number:1/reconnect_delay
            for ((lun = 0; lun < {luns}; lun++)); do
                folder=/sys/bus/scsi/devices/$number:0:0:$lun/block
                await has_disk
                await dd if=$disk of=/dev/null count=1 iflag=direct
                echo $disk
            done
        """).split()
        self.number, *self.disks = found
        self.folder = f"{CLASS}/host{self.number}"
        self.rport = f"/sys/class/srp_remote_ports/port-{self.number}:1"

    def read(self, *names):
        return self.guest.run(f"cd {self.folder}; cat {' '.join(names)}").split()

    def set(self, **timers):
        self.guest.run("\n".join(f"echo {value} >{self.rport}/{name}"
                                 for name, value in timers.items()))

    def set_timeout(self, seconds):
        self.guest.run(f"for file in /sys/bus/scsi/devices/{self.number}:*/timeout; do "
                       f"echo {seconds} >$file; done")

    def await_state(self, state):
        self.guest.run(AWAIT + f'is() {{ [ "$(<{self.rport}/state)" = {state} ]; }}; await is')

    def await_removal(self):
        self.guest.run(AWAIT + f"await test ! -e /sys/class/scsi_host/host{self.number}")

    def delete(self):
        self.set(delete=1)
        self.await_removal()

    def responses(self):
        return sum(int(fields["recv_ops"]) for fields in objects(self.guest, "EP"))

    def _counts(self):
        """The disks' operations, the responses that kDAPL received, and rxe's retries."""
        counters = f"/sys/class/infiniband/{self.guest.adapter}/ports/1/hw_counters"
        output = self.guest.run(f"""
            cat {" ".join(f"/sys/block/{disk[5:]}/stat" for disk in self.disks)}
            [ ! -d {counters} ] || cat {counters}/{{completer_retry_err,rcvd_rnr_err}}
        """)
        lines = [[int(word) for word in line.split()] for line in output.splitlines()]
        return (sum(fields[0] + fields[4] for fields in lines[:len(self.disks)]), self.responses(),
                sum(fields[0] for fields in lines[len(self.disks):]))

    @contextmanager
    def through_kdapl(self):
        """All that the disks do meanwhile passes through kDAPL, without any recovery.

        The exception is rxe's: it fails a connection when it retransmits registrations.
        """
        mark = self.guest.mark()
        before = self._counts()
        yield
        after = self._counts()
        operations, responses, retries = (new - old for new, old in zip(after, before))
        lines = logged(self.guest.log(mark))
        if lines and retries:
            print(f"  (rxe retransmitted {retries} times: {lines[0]})")
            assert operations > 0 and after[1] > 0, after
        else:
            assert not lines, lines
            assert responses >= operations > 0, (responses, operations)

    def start_reader(self):
        """Reads until that fails, with the disk closed between two reads."""
        job = self.guest.start(f"""
            while dd if={self.disks[0]} of=/dev/null bs=64k count=4 iflag=direct status=none; do
                echo round
                sleep 0.05
            done
        """)
        self.guest.wait_until(lambda: "round" in job.output, "a read")
        return job

    def content(self, length):
        return read_disk(self.guest, self.disks[0], length)


def load(guest):
    guest.run("modprobe sd_mod\n" + guest.insmod_script("kdapl_srp"))


def add(guest, text, luns=2, hurried=True):
    guest.run(f"echo '{text}' >{CLASS}/add_target")
    return Host(guest, luns, hurried)


def expect_refusal(guest, text, error, cause):
    """The write fails with that error, and one log line names the cause."""
    mark = guest.mark()
    output = guest.fails(f"echo '{text}' >{CLASS}/add_target")
    lines = logged(guest.log(mark))
    assert error in output, output
    assert len(lines) == 1 and cause in lines[0], lines
    return lines[0]


def objects(guest, kind):
    """The fields of the initiator's kDAPL objects of one kind."""
    return [dict(re.findall(r"(\w+)=(\S+)", line))
            for line in guest.run("cat /sys/kernel/debug/kdapl/objects").splitlines()
            if line.startswith(f"{kind} ") and "owner=kdapl_srp " in line]


class Churn:
    """Runs churn.py on a host's first disk."""

    def __init__(self, host, seed=1, disk=None):
        self.host = host
        longest = 1 << 16 if survives_reads(host.guest) else IMMEDIATE
        self.job = host.guest.start(f"exec python3 -I -S {Path(__file__).with_name('churn.py')} "
                                    f"{disk or host.disks[0]} {seed} /share/acknowledged "
                                    f"{longest}")
        self.await_progress()

    def await_progress(self):
        """Waits until every thread has been served again, or the job has failed."""
        rounds = self.job.output.count("round")
        self.host.guest.wait_until(
            lambda: self.job.output.count("round") >= rounds + 2 or self.job.status is not None,
            "I/O to go on")
        assert self.job.status is None, self.job.output

    def finish(self, target):
        """Every acknowledged write reads back, and is in the backing store."""
        self.job.stop()
        assert self.job.status == 0 and "verified" in self.job.output, self.job.output
        acknowledged = (self.host.guest.share / "acknowledged").read_bytes()
        assert acknowledged == target.content(len(acknowledged))

    def expect_io_error(self):
        output = self.job.wait(check=False)
        assert self.job.status == 1 and "I/O error" in output, output
