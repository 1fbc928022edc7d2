# SPDX-License-Identifier: GPL-2.0-only
"""The work of the benchmarks on /mnt/data, and the instructions for each of its RPCs."""

from bench.measure import busy_instructions

TRANSFERS = {
    "4 KiB read": ("--rw=read --bs=4k --iodepth=16", 800),
    "4 KiB write": ("--rw=write --bs=4k --iodepth=16", 800),
    "1 MiB read": ("--rw=read --bs=1m --iodepth=2", 8),
    "1 MiB write": ("--rw=write --bs=1m --iodepth=2", 8),
}
GETATTRS = 800
NAMES = [*TRANSFERS, "GETATTR"]


def passes(count):
    """The difference of the last two leaves out what starting a job costs."""
    return {"warm": count // 8, "brief": count // 8, "long": count}


def cost(client, count_rpcs, job, count):
    def sample(name):
        text = (client.share / f"{job}-{name}run.txt").read_text()
        return busy_instructions(text)[0], count_rpcs(text)

    samples = [sample(name) for name in ["brief.pre", "brief.post", "long.pre", "long.post"]]
    instructions, rpcs = ((end - start) - (brief_end - brief_start)
                          for brief_start, brief_end, start, end in zip(*samples))
    assert rpcs >= count - count // 8, (job, samples)
    return instructions / rpcs


def measure(client, sample, count_rpcs):
    """The command `sample` prints a CLOCK, and the text that count_rpcs() reads."""
    jobs = [f"--name={index}-{name} {options} --number_ios={ios} --stonewall"
            for index, (options, count) in enumerate(TRANSFERS.values())
            for name, ios in passes(count).items()]
    stats = [f"{sample} >stat-{name}.prerun.txt; "
             f"busybox stat -c '' {'/mnt ' * count} >/dev/null; {sample} >stat-{name}.postrun.txt"
             for name, count in passes(GETATTRS).items()]
    client.run(f"""
        cd /tmp
        fio --thread --eta=never --output=fio.out --disk_util=0 --gtod_reduce=1 \\
            --ioengine=libaio --direct=1 --size=8m --filename=/mnt/data \\
            --exec_prerun='{sample}' --exec_postrun='{sample}' {' '.join(jobs)}
        {'; '.join(stats)}
        cp *run.txt /share
    """, timeout=900)

    costs = {name: cost(client, count_rpcs, index, count)
             for index, (name, (_, count)) in enumerate(TRANSFERS.items())}
    return costs | {"GETATTR": cost(client, count_rpcs, "stat", GETATTRS)}
