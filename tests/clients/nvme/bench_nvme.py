# SPDX-License-Identifier: GPL-2.0-only
"""The host's instructions, doorbells and completions per command, beside nvme-rdma."""

import re

from bench.measure import CLOCK, FIGURES, Table, busy_instructions, save
from harness import guest_test

from . import rig

ROUNDS = 9
TRACING = "/sys/kernel/tracing"
PROBES = {"Doorbells": ["rxe_post_send", "rxe_post_recv"], "Completions": ["rxe_cq_post"]}
# fio's options, and the commands of a long pass
WORKLOADS = {f"{kib} KiB {kind}, depth {depth}": (f"--rw=rand{kind} --bs={kib}k --iodepth={depth}",
                                                  count)
             for kib, count in [(4, 800), (512, 40)] for kind in ["read", "write"]
             for depth in [1, 32]}


def measure(host, sample, read):
    """The difference of a long and a brief pass leaves out what starting a job costs."""
    jobs = [f"--name={index}-{name} {options} --number_ios={count * tenths // 10} --stonewall"
            for index, (options, count) in enumerate(WORKLOADS.values())
            for name, tenths in [("brief", 1), ("long", 11)]]
    host.guest.run(f"""
        cd /tmp
        test -b {host.disks[0]}
        fio --thread --eta=never --output=fio.out --disk_util=0 --gtod_reduce=1 --norandommap \\
            --ioengine=libaio --direct=1 --io_size=1g --filename={host.disks[0]} \\
            --exec_prerun='busybox cat {sample}' --exec_postrun='busybox cat {sample}' \\
            {' '.join(jobs)}
        cp *run.txt /share
    """, timeout=900)

    def rises(job):
        before, after = (read((host.guest.share / f"{job}.{when}run.txt").read_text())
                         for when in ["pre", "post"])
        return {name: after[name] - before[name] for name in after}

    return {(name, work): (long - rises(f"{index}-brief")[name]) / count
            for index, (work, (_, count)) in enumerate(WORKLOADS.items())
            for name, long in rises(f"{index}-long").items()}


def read_clock(text):
    return {"Instructions": busy_instructions(text)[0]}


def read_probes(text):
    """For a hundred commands"""
    return {name: 100 * sum(int(re.search(rf"{probe} +(\d+)", text)[1]) for probe in probes)
            for name, probes in PROBES.items()}


@guest_test(kernels=["stock-6.12"], devices=["rxe"], peer="plain", icount=True, **rig.TWO_GUESTS)
def beside_nvme_rdma(guest, peer):
    rig.set_up(guest, peer, load=False)
    loads = {"nvme-rdma": "modprobe nvme-rdma", "kdapl_nvme": guest.insmod_script("kdapl_nvme")}
    results = {module: {} for module in loads}

    def take_turns(sample, read):
        for module, load in loads.items():
            guest.run(load)
            host = rig.Host(guest, peer.address, "--keep-alive-tmo=3600")
            assert bool(host.endpoints()) == (module == "kdapl_nvme")
            for key, figure in measure(host, sample, read).items():
                results[module].setdefault(key, []).append(figure)
            host.disconnect()
            guest.run(f"rmmod {module}; [ ! -d /sys/module/nvme_rdma ] || rmmod nvme-rdma")

    for _ in range(ROUNDS):
        take_turns(CLOCK, read_clock)
    # Only now, since probes cost instructions
    guest.run(f"mount -t tracefs tracefs {TRACING}; cd {TRACING}\n"
              + "".join(f"echo 'p:{probe} {probe}' >>kprobe_events\n"
                        for probes in PROBES.values() for probe in probes)
              + "echo 0 >tracing_on; echo 1 >events/kprobes/enable")
    take_turns(f"{TRACING}/kprobe_profile", read_probes)

    tables = []
    for name in ["Instructions", *PROBES]:
        each = "each command" if name == "Instructions" else "100 commands"
        tables.append(Table(f"NVMe host: {name.lower()} for {each}", *loads))
        for work in WORKLOADS:
            tables[-1].add(work, *(results[module][name, work] for module in loads), max_ratio=1)
    save(FIGURES / "nvme.txt", *tables)
