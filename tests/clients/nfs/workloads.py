# SPDX-License-Identifier: GPL-2.0-only
"""Work for a mount on /mnt. Each checks its bytes, and how they travelled."""

import tarfile

from harness import ROOT, Skip

from .nfs import DATA_SIZE, DD, EXPORT, MIB

SMALL_TREE = ROOT / "include"


def odd_sizes(mount, server):
    """Pieces that go inline, in small chunks, and in unaligned chunks of 1 MiB."""
    pieces = [(1, 1), (3, 1), (3001, 1), (4095, 1), (4097, 2), (65539, 1), (MIB, 1)]
    offset, writes, reads = 0, [], []
    for size, count in pieces:
        piece = f"{DD} bs={size} count={count} skip={offset} iflag=skip_bytes"
        writes.append(f"{piece} if=/tmp/data of=/mnt/odd seek={offset} oflag=seek_bytes,direct "
                      "conv=notrunc")
        reads.append(f"{piece},direct if=/mnt/odd")
        offset += size * count

    before = mount.transports()
    mount.client.run(f"""
        {'; '.join(writes)}
        {{ {'; '.join(reads)}; }} >/tmp/back
        cmp -n {offset} /tmp/data /tmp/back
        {DD} if=/mnt/odd bs={MIB} skip={offset - 5} iflag=skip_bytes,direct |
            cmp -n 5 - /tmp/data 0 {offset - 5}
    """)
    server.run(f"cmp -n {offset} /tmp/data {EXPORT}/odd; rm {EXPORT}/odd")
    after = mount.transports()

    def rise(column):
        return sum(new[column] - old[column] for old, new in zip(before, after))

    assert rise("read_segments") >= 4 and rise("write_segments") >= 4, (before, after)
    assert MIB + 65539 < rise("total_rdma_rep"), (before, after)


def buffered(mount, server):
    before = mount.total("total_rdma_rep")
    mount.client.run(f"""
        {DD} if=/tmp/data of=/mnt/copy bs=1M conv=fsync
        dd if=/mnt/copy iflag=nocache count=0 status=none
        cmp /tmp/data /mnt/copy
    """)
    server.run(f"cmp /tmp/data {EXPORT}/copy; rm {EXPORT}/copy")
    assert mount.total("total_rdma_rep") - before >= DATA_SIZE


def large_directory(mount, server):
    before = mount.total("reply_segments")
    listing = "find . -type f -printf '%f %s\\n' | sort | md5sum"
    assert mount.client.run(f"cd /mnt/many; {listing}") == \
        server.run(f"cd {EXPORT}/many; {listing}")
    assert mount.total("reply_segments") > before


def long_symlink(mount, server):
    target = "t" * 4095
    mount.client.run(f"ln -s {target} /mnt/link")
    # The client would answer for its own link from its cache.
    server.run(f"cd {EXPORT}; ln -s $(readlink link) twin; rm link")
    assert mount.client.run("readlink /mnt/twin; rm /mnt/twin").strip() == target


def long_attribute(mount, server):
    """A long SETXATTR is the plainest way to a position-zero Read chunk."""
    if server.kernel.series == "6.1":
        raise Skip("the server's tmpfs has no user attributes")
    before = mount.total("nomsg_calls")
    value = "$(head -c 15001 /tmp/data | base64 -w 0)"
    mount.client.run(f"touch /mnt/tagged; setfattr -n user.long -v 0s{value} /mnt/tagged")
    server.run(f"getfattr --absolute-names --only-values -n user.long {EXPORT}/tagged | "
               f"cmp -n 15001 - /tmp/data; rm {EXPORT}/tagged")
    assert mount.total("nomsg_calls") > before


def fio(mount, size):
    before = mount.total("total_rdma_rep")
    mount.client.run(f"""
        fio --directory=/mnt --size={size} --ioengine=libaio --verify=crc32c --verify_fatal=1 \\
            --verify_state_save=0 --unlink=1 --thread --output=/tmp/fio.out \\
            --name=small --direct=1 --rw=randwrite --bs=4k --iodepth=32 \\
            --name=odd --direct=1 --rw=write --bsrange=513-70001 --bs_unaligned --iodepth=8 \\
            --name=huge --direct=1 --rw=write --bs=1m --iomem_align=511 --iodepth=2 \\
            --name=buffered --rw=write --bs=12347 --end_fsync=1 --invalidate=1
    """, timeout=600)
    assert mount.total("total_rdma_rep") - before > 2.5 * size


def source_tree(mount, server, tree):
    with tarfile.open(mount.client.share / "tree.tar", "w", dereference=True) as archive:
        archive.add(tree, "tree")
    mount.client.run("tar -C /mnt -xf tree.tar", timeout=900)
    server.run(f"diff -r {tree} {EXPORT}/tree", timeout=600)
    mount.client.run("rm -r /mnt/tree", timeout=600)


def delegation_recall(mount, server):
    """The server's own write has to wait until the client gives the file up."""
    client = mount.client
    server.run(f"echo old >{EXPORT}/leased")
    holder = client.start("exec 3</mnt/leased; cat <&3; sleep 600")
    client.wait_until(lambda: "old" in holder.output, "the file to be read")
    server.run("grep -q 'type: deleg.*leased' /proc/fs/nfsd/clients/*/states")

    before = mount.operations("DELEGRETURN")
    server.run(f"echo newer >{EXPORT}/leased", timeout=30)
    server.run("grep -q 'callback state: UP' /proc/fs/nfsd/clients/*/info")
    assert client.run("cat /mnt/leased") == "newer\n"
    assert mount.operations("DELEGRETURN") > before
    holder.stop()
    server.run(f"rm {EXPORT}/leased")
