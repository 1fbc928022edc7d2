# SPDX-License-Identifier: GPL-2.0-only
"""A file goes to an NFS server and comes back, with kDAPL at both ends."""

from harness import guest_test

from . import nfs


def show(guest, role, command):
    print(f"{role}# {command}")
    output = guest.run(command)
    print(output, end="")
    return output


@guest_test(kernels=["stock-6.12"], devices=["rxe"], peer="same", build=["clients/nfs"],
            peer_build=["clients/nfs"], guest_packages=nfs.NFS_PACKAGES)
def file_over_nfs(client, server):
    print("\nThe kernel's NFS client and server in two guests, both over kdapl_nfs")
    starting = nfs.start_server(client, server)
    client.insmod("kdapl_nfs")
    nfs.give_data("file", 2 * nfs.MIB, client)
    starting.wait()

    mount = nfs.Mount(client, server, "4.2")
    show(client, "client", mount.command)
    show(client, "client", "dd if=/tmp/file of=/mnt/file bs=1M oflag=direct status=none")
    sums = [show(client, "client", "md5sum /tmp/file"),
            show(client, "client", "dd if=/mnt/file bs=1M iflag=direct status=none | md5sum"),
            show(server, "server", f"md5sum {nfs.EXPORT}/file")]
    assert len({line.split()[0] for line in sums}) == 1

    mount.assert_kdapl_carried_it()
    print(f"kDAPL carried {mount.total('rpcsends')} RPCs, and opened "
          f"{mount.total('total_rdma_req'):,} bytes to the server's RDMA Reads and Writes.")
    client.run("umount /mnt")
    nfs.await_unused(client)
    nfs.stop_server(server)
