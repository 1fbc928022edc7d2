# SPDX-License-Identifier: GPL-2.0-only
"""Workloads that prove a disk's content."""

# Block size, depth and operations. Sizes straddle the limits of immediate data and of one command.
SHAPES = (("1M", 2, 2), ("512k", 1, 1), ("64k", 16, 16), ("512-32k", 64, 64), ("8704", 8, 16),
          ("8k", 8, 16), ("4k", 32, 64), ("512", 64, 128), ("512", 1, 8))


def fio(host, target, scale=1):
    """Writes and verifies each shape on LUN 0, in scale times 2 MiB."""
    length = scale * 2 << 20
    jobs = " ".join(
        f"--name={size}x{depth} --{'bsrange' if '-' in size else 'bs'}={size} --iodepth={depth} "
        f"--iomem_align={512 * (index % 3)} --randseed={index} "
        f"--number_ios={operations * scale}"
        for index, (size, depth, operations) in enumerate(SHAPES))
    before = target.content(length)
    host.guest.run(f"""
        test -b {host.disks[0]}
        fio --filename={host.disks[0]} --allow_file_create=0 --direct=1 --ioengine=libaio \\
            --rw=randwrite --size={length} --verify=crc32c \\
            --verify_fatal=1 --verify_state_save=0 --thread --stonewall --minimal {jobs}
    """, timeout=900)
    assert before != host.content(length) == target.content(length)


class Files:
    """Makes ext4 on LUN 1, and keeps rewriting a tree of files on it."""

    def __init__(self, host, count):
        self.host = host
        self.count = count
        host.guest.run(f"""
            modprobe ext4
            mkdir -p /mnt/srp /tmp/tree
            for ((i = 1; i <= {count}; i++)); do
                head -c $((i * i * i * 1031 % 900001)) /dev/urandom >/tmp/tree/$i
            done
            mkfs.ext4 -q -F {host.disks[1]}
            mount -t ext4 {host.disks[1]} /mnt/srp
        """)
        self.job = host.guest.start("""
            while cp -r /tmp/tree /mnt/srp; sync -f /mnt/srp; [ ! -e /tmp/enough ]; do
                sleep 0.5
            done
        """)

    def finish(self, target):
        """Remounts and compares, and checks the file system in the backing store."""
        disk = self.host.disks[1]
        self.host.guest.run("touch /tmp/enough")
        assert not self.job.wait(), self.job.output
        self.host.guest.run(f"""
            umount /mnt/srp
            blockdev --flushbufs {disk}
            mount -t ext4 {disk} /mnt/srp
            diff -r /tmp/tree /mnt/srp/tree
            umount /mnt/srp
            rm -r /tmp/tree /tmp/enough
        """)
        # An empty ext4 uses 11 inodes.
        assert f" {11 + 1 + self.count}/" in target.guest.run("e2fsck -f -n /dev/ram1")
