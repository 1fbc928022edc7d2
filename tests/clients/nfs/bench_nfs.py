# SPDX-License-Identifier: GPL-2.0-only
"""The client's instructions per RPC, over kdapl_nfs and over rpcrdma."""

from bench.measure import CLOCK, FIGURES, Table, busy_instructions, save
from harness import guest_test

from . import nfs

TARGET = 1.02
# The pace of the other guest moves a figure by several per cent from one round to the next.
ROUNDS = 9
TRANSFERS = {
    "4 KiB read": ("--rw=read --bs=4k --iodepth=16", 800),
    "4 KiB write": ("--rw=write --bs=4k --iodepth=16", 800),
    "1 MiB read": ("--rw=read --bs=1m --iodepth=2", 8),
    "1 MiB write": ("--rw=write --bs=1m --iodepth=2", 8),
}
GETATTRS = 800
SAMPLE = f"busybox cat {CLOCK} /proc/self/mountstats"


def passes(count):
    """The difference of the last two leaves out what starting a job costs."""
    return {"warm": count // 8, "brief": count // 8, "long": count}


def cost(client, job, count):
    def sample(name):
        text = (client.share / f"{job}-{name}run.txt").read_text()
        return busy_instructions(text)[0], nfs.parse_transports(text)[0]["rpcreceives"]

    samples = [sample(name) for name in ["brief.pre", "brief.post", "long.pre", "long.post"]]
    instructions, rpcs = ((end - start) - (brief_end - brief_start)
                          for brief_start, brief_end, start, end in zip(*samples))
    assert rpcs >= count - count // 8, (job, samples)
    return instructions / rpcs


def measure(client):
    jobs = [f"--name={index}-{name} {options} --number_ios={ios} --stonewall"
            for index, (options, count) in enumerate(TRANSFERS.values())
            for name, ios in passes(count).items()]
    stats = [f"{SAMPLE} >stat-{name}.prerun.txt; "
             f"busybox stat -c '' {'/mnt ' * count} >/dev/null; {SAMPLE} >stat-{name}.postrun.txt"
             for name, count in passes(GETATTRS).items()]
    client.run(f"""
        cd /tmp
        fio --thread --eta=never --output=fio.out --disk_util=0 --gtod_reduce=1 \\
            --ioengine=libaio --direct=1 --size=8m --filename=/mnt/data \\
            --exec_prerun='{SAMPLE}' --exec_postrun='{SAMPLE}' {' '.join(jobs)}
        {'; '.join(stats)}
        cp *run.txt /share
    """, timeout=900)

    costs = {name: cost(client, index, count)
             for index, (name, (_, count)) in enumerate(TRANSFERS.items())}
    return costs | {"GETATTR": cost(client, "stat", GETATTRS)}


@guest_test(kernels=["stock-6.12"], devices=["rxe"], peer="plain", icount=True, **nfs.TWO_GUESTS)
def beside_rpcrdma(client, server):
    nfs.start_server(client, server).wait()
    server.run(f"head -c 8M /dev/zero >{nfs.EXPORT}/data")

    loads = {"rpcrdma": "modprobe rpcrdma", "kdapl_nfs": client.insmod_script("kdapl_nfs")}
    results = {module: [] for module in loads}
    for _ in range(ROUNDS):
        for module, load in loads.items():
            client.run(load)
            with nfs.Mount(client, server, "4.2", "actimeo=0") as mount:
                results[module].append(measure(client))
                if module == "kdapl_nfs":
                    mount.assert_kdapl_carried_it()
            nfs.await_unused(client, module)
            client.run(f"rmmod {module}")

    table = Table("NFS 4.2 client: instructions per RPC", *loads)
    for name in [*TRANSFERS, "GETATTR"]:
        table.add(name, *([costs[name] for costs in results[module]] for module in loads),
                  max_ratio=TARGET)
    save(FIGURES / "nfs.txt", table)
