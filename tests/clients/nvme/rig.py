# SPDX-License-Identifier: GPL-2.0-only
"""The two ends of an NVMe test: nvmet-rdma in one guest, a host in another."""

import re
from contextlib import contextmanager

from clients.srp.rig import AWAIT, read_disk
from harness.link import prepare_link

NQN = "nqn.2026-01.org.example:disks"
HOST_NQN = "nqn.2026-01.org.example:host"
HOST = f"--hostnqn={HOST_NQN} --hostid=6b646170-6c00-4000-8000-000000000001"
CONFIG = "/sys/kernel/config/nvmet"
SUBSYSTEM = f"{CONFIG}/subsystems/{NQN}"
TWO_GUESTS = {"build": ["clients/nvme"], "guest_packages": ["e2fsprogs", "fio", "nvme-cli"]}
# So that an outage is noticed, and left behind, in seconds
HURRIED = "--reconnect-delay=1 --keep-alive-tmo=5"


class Target:
    """Two RAM disks as namespaces 1 and 2, on port 1 with IPv4 and port 2 with IPv6."""

    def __init__(self, guest):
        self.guest = guest
        guest.run(f"""
            modprobe brd rd_nr=3 rd_size=16384
            modprobe nvmet-rdma
            mount -t configfs configfs /sys/kernel/config
            mkdir {SUBSYSTEM} {CONFIG}/ports/{{1,2}}
            echo 1 >{SUBSYSTEM}/attr_allow_any_host
            {self.namespace_script(1)}
            {self.namespace_script(2)}
            for port in '1 ipv4 {guest.address}' '2 ipv6 {guest.address6}'; do
                set -- $port
                cd {CONFIG}/ports/$1
                echo rdma >addr_trtype; echo $2 >addr_adrfam; echo $3 >addr_traddr
                echo 4420 >addr_trsvcid
                ln -s {SUBSYSTEM} subsystems
            done
        """)

    @staticmethod
    def namespace_script(nsid):
        return (f"mkdir {SUBSYSTEM}/namespaces/{nsid}; cd {SUBSYSTEM}/namespaces/{nsid}; "
                f"echo -n /dev/ram{nsid - 1} >device_path; echo 1 >enable")

    def close(self, port=1):
        self.guest.run(f"rm {CONFIG}/ports/{port}/subsystems/{NQN}")

    def open(self, port=1):
        self.guest.run(f"ln -s {SUBSYSTEM} {CONFIG}/ports/{port}/subsystems")

    def set_ana(self, port, state):
        self.guest.run(f"echo {state} >{CONFIG}/ports/{port}/ana_groups/1/ana_state")

    def content(self, length):
        return read_disk(self.guest, "/dev/ram0", length)


def set_up(guest, peer, load=True):
    prepare_link(guest, peer)
    if load:
        guest.insmod("kdapl_nvme")
    return Target(peer)


def connect_script(address, options="", nqn=NQN):
    return f"nvme connect -t rdma -a {address} -s 4420 -n {nqn} {HOST} {options}"


class Host:
    """A new controller, once its disks are there. Those are in the order of their NSIDs."""

    def __init__(self, guest, address, options=HURRIED, nqn=NQN, namespaces=2):
        self.guest = guest
        self.name, *self.disks = guest.run(AWAIT + f"""
            shopt -s nullglob
            before=$(echo /sys/class/nvme/*)
            {connect_script(address, options, nqn)} >/dev/null
            for folder in /sys/class/nvme/*; do
                [[ "$before " = *"$folder "* ]] || name=${{folder##*/}}
            done
            echo $name
            scanned() {{ paths=(/sys/class/nvme/$name/nvme*n*); ((${{#paths[@]}} == $1)); }}
            await scanned {namespaces}
            for path in "${{paths[@]}}"; do
                [[ $path =~ (nvme[0-9]+)(c[0-9]+)?(n[0-9]+)$ ]]
                disk=/dev/${{BASH_REMATCH[1]}}${{BASH_REMATCH[3]}}
                await test -b $disk
                await dd if=$disk of=/dev/null bs=4k count=1 iflag=direct
                echo $(<$path/nsid) $disk
            done | sort | cut -d' ' -f2
        """).split()
        self.folder = f"/sys/class/nvme/{self.name}"

    def read(self, name):
        return self.guest.run(f'echo "$(<{self.folder}/{name})"').strip()

    def await_state(self, state):
        self.guest.run(AWAIT + f'is() {{ [ "$(<{self.folder}/state)" = {state} ]; }}; await is')

    def await_removal(self):
        self.guest.run(AWAIT + f"await test ! -e {self.folder}")

    def disconnect(self):
        self.guest.run(f"nvme disconnect -d {self.name}; test ! -e {self.folder}")

    def content(self, length):
        return read_disk(self.guest, self.disks[0], length)

    def endpoints(self):
        return self.objects("EP")

    def objects(self, kind):
        """The fields of kdapl_nvme's objects of one kind."""
        objects = self.guest.run('echo "$(</sys/kernel/debug/kdapl/objects)"')
        return [dict(re.findall(r"(\w+)=(\S+)", line)) for line in objects.splitlines()
                if line.startswith(f"{kind} ") and "owner=kdapl_nvme " in line]

    def operations(self):
        """The reads and writes that have taken this path"""
        stats = self.guest.run(f"cat {self.folder}/nvme*n*/stat").splitlines()
        return sum(int(line.split()[0]) + int(line.split()[4]) for line in stats)

    def _counts(self):
        return self.operations(), sum(int(fields["recv_ops"]) for fields in self.endpoints())

    @contextmanager
    def through_kdapl(self):
        """Each operation of the disks is a completion that kDAPL receives, with no recovery."""
        mark, before = self.guest.mark(), self._counts()
        yield
        operations, completions = (new - old for new, old in zip(self._counts(), before))
        assert "connection lost" not in self.guest.log(mark)
        assert completions >= operations > 0, (completions, operations)

    @contextmanager
    def recovers(self, cause=""):
        mark = self.guest.mark()
        yield
        self.guest.wait_for(f"{self.name}: connection lost.*{cause}", mark)
        self.guest.wait_for(f"{self.name}: reconnected", mark)
        self.await_state("live")
