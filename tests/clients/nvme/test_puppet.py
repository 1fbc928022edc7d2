# SPDX-License-Identifier: GPL-2.0-only
"""kdapl_nvme against a target that misbehaves, in the same guest. See puppet.c."""

from harness import guest_test, step

from . import rig

NQN = "nqn.2026-01.org.example:puppet"
PARAMETERS = "/sys/module/kdapl_nvme_puppet/parameters"
RIG = {"build": ["clients/nvme", "tests/clients/nvme"], "guest_packages": ["fio", "nvme-cli"]}
TRICKS = [
    ("no slot", "read", "answers no command"),
    ("old use", "read", "answers no command"),
    ("twice", "read", "answers no command"),
    ("short", "read", "too short"),
    ("long", "read", ""),
    ("other key", "read", "another command's key"),
    ("direction", "read", ""),
    ("direction", "write", ""),
    ("before", "read", ""),
    ("beyond", "read", ""),
    ("beyond", "write", ""),
    ("afterwards", "read", ""),
    ("silence", "read", "timed out"),
]


def tell(guest, **parameters):
    guest.run("\n".join(f"echo -n '{value}' >{PARAMETERS}/{name}"
                        for name, value in parameters.items()))


def fio(host, kind="read", count=4, depth=1, more=""):
    """Reads are checked. Writes are too long for a capsule. Buffers start within a page."""
    how = "--bs=4k --verify=pattern --verify_pattern=%o --verify_fatal=1" if kind == "read" \
        else "--bs=8k"
    host.guest.run(f"fio --name=io --filename={host.disks[0]} --allow_file_create=0 --direct=1 "
                   f"--ioengine=libaio --thread --minimal --rw=rand{kind} --iodepth={depth} "
                   f"--number_ios={count} --iomem_align=512 --verify_state_save=0 {how} {more}",
                   timeout=600)


def start(guest, **parameters):
    guest.insmod("kdapl_nvme")
    guest.insmod("kdapl_nvme_puppet", **parameters)
    return rig.Host(guest, guest.address, "--reconnect-delay=1 --keep-alive-tmo=60", NQN, 1)


def mutations(host, reads):
    with step("mutated completions fail a read or cost the connection, but give no wrong data"):
        tell(host.guest, mutate_every=40)
        fio(host, count=reads, depth=8, more="--continue_on_error=read --cpus_allowed=0")
        tell(host.guest, mutate_every=0)
        assert int(host.guest.run(f"cat {PARAMETERS}/mutants")) >= reads // 100
        host.await_state("live")
        fio(host)


@guest_test(kernels=["plain", "debug"], repeats=["debug", "siw"], **RIG)
def misbehaviour(guest):
    with step("a namespace with protection information is refused in words"):
        host = start(guest)
        guest.wait_for("namespace 2 is formatted with metadata or protection information")
        guest.run(f"test ! -e {host.disks[0][:-1]}2")
    with step("keys that the target leaves valid are invalidated here"), host.through_kdapl():
        tell(guest, invalidates=0)
        fio(host, count=100, depth=31)
        tell(guest, invalidates=1)

    for trick, kind, cause in TRICKS:
        with step(f"'{trick}' on a {kind} costs the connection, and the I/O is done again"), \
                host.recovers(cause):
            if trick == "silence":
                guest.run(f"echo 2000 >/sys/block/{host.disks[0][5:]}/queue/io_timeout")
            tell(guest, trick=trick)
            fio(host, kind, depth=2 if trick == "other key" else 1, more="--cpus_allowed=0")
        assert guest.run(f"cat {PARAMETERS}/breaches") == "0\n", trick
    guest.run(f"echo 30000 >/sys/block/{host.disks[0][5:]}/queue/io_timeout")
    mutations(host, 300)

    with step("a controller that comes back with fewer and shorter queues serves all CPUs"):
        tell(guest, queues=1, entries=4)
        guest.run(f"nvme reset /dev/{host.name}")
        assert len(host.endpoints()) == 2
        for cpu in range(2):
            fio(host, count=50, depth=16, more=f"--cpus_allowed={cpu}")
    host.disconnect()

    with step("a rejection is logged with the target's reason"):
        tell(guest, refuses=1)
        mark = guest.mark()
        guest.fails(rig.connect_script(guest.address, nqn=NQN))
        guest.wait_for("cannot connect queue 0 .*: resource not found", mark, 5)
