# SPDX-License-Identifier: GPL-2.0-only
"""Instructions that the initiator's machine spends per operation, beside ib_srp."""

import re

from bench.measure import CLOCK, FIGURES, Table, busy_instructions, save
from harness import guest_test
from harness.link import prepare_link

from . import rig

# The pace of the other guest moves a figure by several per cent from one round to the next.
ROUNDS = 31
DEPTH = 16
# Kind, KiB, and least number of operations in each round
WORKLOADS = (("read", 4, 1500), ("write", 4, 1500), ("read", 512, 32), ("write", 512, 32))


def measure(guest, disks, kind, kib, operations):
    """Lets one fio for each disk run in turn. Gives each disk's figures, by round.

    Samples are taken while no I/O is in flight, so operations count as wholes.
    """
    column = {"read": 2, "write": 6}[kind]
    output = guest.run(f"""
        rm -f /tmp/samples /tmp/silent
        mkfifo /tmp/silent
        exec 3<>/tmp/silent
        look() {{ read -ra fields </sys/block/$disk/stat; sectors=${{fields[{column}]}}; }}
        nap() {{ read -rt 0.02 -u 3 || :; look; }}
        sample() {{ look; echo "$(<{CLOCK})" sectors=$sectors >>/tmp/samples; }}
        run() {{
            look
            goal=$((sectors + $1 * {kib * 2}))
            kill -CONT ${{fio[$disk]}}
            while ((sectors < goal)); do nap; done
            kill -STOP ${{fio[$disk]}}
            while nap; ((fields[8])); do :; done
        }}

        declare -A fio
        disks="{" ".join(disk[5:] for disk in disks)}"
        for disk in $disks; do
            test -b /dev/$disk
            echo none >/sys/block/$disk/queue/scheduler
            fio --name=load --filename=/dev/$disk --direct=1 --ioengine=libaio --thread \\
                --iodepth={DEPTH} --rw=rand{kind} --bs={kib}k --norandommap --gtod_reduce=1 \\
                --time_based --runtime=1h --output=/dev/null &
            fio[$disk]=$!
            run {DEPTH + 1}
        done
        for ((round = 0; round < {ROUNDS}; round++)); do
            for disk in $disks; do
                sample
                run {operations}
                sample
            done
        done
        kill -KILL ${{fio[@]}}
        wait
        cat /tmp/samples
    """, timeout=600)
    busy = busy_instructions(output)
    sectors = [int(count) for count in re.findall(r"sectors=(\d+)", output)]
    costs = [(busy[at + 1] - busy[at]) * kib * 2 / (sectors[at + 1] - sectors[at])
             for at in range(0, len(busy), 2)]
    return [costs[index::len(disks)] for index in range(len(disks))]


def add_in_tree(guest, target):
    # By default ib_srp takes 12 segments, and would split the large operations.
    guest.run(f"""
        modprobe --all sd_mod ib_srp
        echo {rig.words(target.dest, i_port_id=None, cmd_sg_entries=255)} \\
            >/sys/class/infiniband_srp/srp-{guest.adapter}-1/add_target
    """)
    return rig.Host(guest)


@guest_test(kernels=["stock-6.12"], build=["clients/srp"], peer="same", guest_packages=["fio"],
            icount=True)
def beside_ib_srp(guest, peer):
    prepare_link(guest, peer)
    gid = guest.run(f"cat /sys/class/infiniband/{guest.adapter}/ports/1/gids/0")
    target = rig.Target(peer, acls=[rig.PORT_ID, "0" * 16 + gid.strip().replace(":", "")[16:]],
                        serials=True)
    in_tree = add_in_tree(guest, target)
    rig.load(guest)
    ours = rig.add(guest, rig.words(target.dest))

    table = Table(f"SRP: the initiator's instructions per operation, at depth {DEPTH}",
                  "ib_srp", "kdapl_srp")
    for kind, kib, operations in WORKLOADS:
        with ours.through_kdapl():
            costs = measure(guest, [in_tree.disks[0], ours.disks[0]], kind, kib, operations)
        table.add(f"{kib} KiB {kind}", *costs, max_ratio=1.02)
    in_tree.delete()
    ours.delete()
    save(FIGURES / "srp.txt", table)
