# SPDX-License-Identifier: GPL-2.0-only
"""What an administrator has set up for ib_srp, and what the manual tells them to set up."""

import re

from harness import ROOT, step
from harness.memory import assert_as_documented, kernel_memory_kib

from . import rig
from .rig import AWAIT, CLASS, GUID, Host, add, words

EXAMPLES = ROOT / "Documentation/setup"
EXTENSION = "fe80000000000000"


def default_port_id(guest, extension="0" * 16):
    gid = guest.run(f"cat /sys/class/infiniband/{guest.adapter}/ports/1/gids/0")
    return extension + gid.strip().replace(":", "")[16:]


def add_with_ib_srp(guest, text):
    guest.run(f"echo {text} >/sys/class/infiniband_srp/srp-{guest.adapter}-1/add_target")
    return Host(guest)


def describe(host):
    """All that should be the same under both modules."""
    disk = f"/sys/block/{host.disks[0][5:]}"
    return host.guest.run(f"""
        cd /sys/class/scsi_host/host{host.number}
        grep . id_ext ioc_guid sgid local_ib_device local_ib_port ch_count comp_vector \\
            tl_retry_count cmd_sg_entries allow_ext_sg can_queue cmd_per_lun sg_tablesize
        cat {disk}/queue/max_hw_sectors_kb {disk}/device/queue_depth
        lsscsi -t {host.number} | cut -d']' -f2 | cut -d/ -f1
    """)


def same_line(guest, target):
    """The target needs an ACL for default_port_id(guest, EXTENSION)."""
    text = words(target.dest, i_port_id=None, initiator_ext=EXTENSION, queue_size=40,
                 max_cmd_per_lun=9, target_can_queue=20, max_sect=8192, sg_tablesize=1024,
                 cmd_sg_entries=255, allow_ext_sg=1, comp_vector=1, tl_retry_count=6, ch_count=1,
                 io_class="0100")
    with step("a line written for ib_srp has the same effect, and meets the same ACL"):
        host = add_with_ib_srp(guest, text)
        theirs = describe(host)
        host.delete()
        host = add(guest, text)
        assert describe(host) == theirs, (describe(host), theirs)
        assert re.search(r"srp:\w", theirs), theirs
        assert [evd["vector"] for evd in rig.objects(guest, "EVD")] == ["1", "1"]

    with step("commands of 4 MiB, which take several keys, move the right bytes"), \
            host.through_kdapl():
        guest.run(f"""
            echo 4096 >/sys/block/{host.disks[0][5:]}/queue/max_sectors_kb
            dd if=/dev/urandom of={host.disks[0]} bs=4M count=1 iflag=fullblock oflag=direct
        """)
        responses = host.responses()
        assert host.content(4 << 20) == target.content(4 << 20)
        assert host.responses() == responses + 1
    host.delete()


def source_port(guest, target):
    source = f"[{guest.address6}]:4242" if "[" in target.dest else f"{guest.address}:4242"
    with step("a port in src serves one host with one channel, also after a new login"):
        host = add(guest, words(target.dest, src=source))
        assert host.read("ch_count") == ["1"]
        guest.run(f"sg_reset --no-esc --host {host.disks[0]}")
        assert host.content(4096) == target.content(4096)
        ids = guest.run("rdma resource show cm_id")
        assert re.findall(r"src-addr \S+:(\d+)", ids) == ["4242"], ids
        rig.expect_refusal(guest, words(target.dest, src=source, i_port_id=None),
                           "Address already in use", "source port")
        host.delete()


def parameters(guest, target):
    with step("module parameters set the timers and options of a new host"):
        guest.run("rmmod kdapl_srp")
        for wrong, cause in (({"register_always": "N"}, "write register_always=Y"),
                             ({"never_register": "Y"}, "write never_register=N"),
                             ({"reconnect_delay": 0}, "must not be 0")):
            mark = guest.mark()
            guest.fails(guest.insmod_script("kdapl_srp", **wrong))
            assert cause in guest.log(mark)
        guest.insmod("kdapl_srp", dev_loss_tmo=1800, fast_io_fail_tmo=7, reconnect_delay="OFF",
                     ch_count=1, srp_sg_tablesize=40, indirect_sg_entries=99, allow_ext_sg="Y",
                     use_imm_data="N", max_imm_data=0, register_always="Y", never_register="N",
                     topspin_workarounds=0)
        host = add(guest, words(target.dest), hurried=False)
        found = guest.run(f"""
            cd {host.rport}; cat dev_loss_tmo fast_io_fail_tmo reconnect_delay
            cd /sys/class/scsi_host/host{host.number}
            cat ch_count cmd_sg_entries sg_tablesize allow_ext_sg
        """).split()
        assert found == ["1800", "7", "off", "1", "40", "99", "true"], found
        assert host.content(1 << 16) == target.content(1 << 16)
        guest.run("rmmod kdapl_srp")
        rig.load(guest)


def unplug(guest, target):
    """Leaves the guest without its interface."""
    with step("a host hangs below its adapter's PCI function, and outlives it"):
        host = add(guest, words(target.dest))
        function = guest.run(f"realpath /sys/class/net/{guest.netdev}/device/..").strip()
        disk = f"/sys/block/{host.disks[0][5:]}"
        assert guest.run(f"realpath {disk}").startswith(function + "/")
        guest.run(f"echo 1 >{function}/remove")
        host.await_state("blocked")
        assert guest.run(f"cat {disk}/device/state").strip() == "blocked"
        host.delete()
        guest.run(AWAIT + "await test ! -e /sys/devices/kdapl_srp.*")


def let_modprobe_find(guest):
    """Our modules are not installed in a guest."""
    rule = ("install kdapl_srp test -d /sys/module/kdapl_srp || { modprobe scsi_transport_srp; "
            "insmod /modules/kdapl_srp.ko $CMDLINE_OPTS; }")
    guest.run(f"mkdir -p /etc/modprobe.d; echo '{rule}' >/etc/modprobe.d/uninstalled.conf")


def start_unit(guest, name, text):
    """Runs the commands of the manual's unit, as systemd would."""
    unit = (EXAMPLES / "kdapl-srp@.service").read_text().replace("%i", name)
    guest.run(f"mkdir -p /etc/kdapl-srp; echo {text} >/etc/kdapl-srp/{name}\n"
              + "\n".join(re.findall(r"^ExecStart(?:Pre)?=(.*)", unit, re.MULTILINE)))
    return Host(guest)


def install(guest, example, path):
    (guest.share / example).write_text((EXAMPLES / example).read_text())
    guest.run(f"mkdir -p $(dirname {path}); rm -f {path}; cp /share/{example} {path}")


def boot(guest, target):
    with step("the manual's unit logs in, and its fstab line mounts the disk as a network one"):
        host = start_unit(guest, "store", words(target.dest))
        install(guest, "srp.fstab", "/etc/fstab")
        guest.run(f"""
            modprobe ext4
            mkfs.ext4 -q -F -L data {host.disks[1]}
            mkdir -p /srv/data
            mount --all --test-opts no_netdev
            [ ! -d /srv/data/lost+found ]
            mount --all --test-opts _netdev
            grep -q '^{host.disks[1]} /srv/data ' /proc/mounts
            umount /srv/data
        """)
        host.delete()


def multipath(guest, target):
    """The target needs ACLs for the extensions 1 and 2."""
    with step("multipathd joins two paths, and I/O outlasts the loss of each"):
        install(guest, "multipath.conf", "/etc/multipath.conf")
        install(guest, "kdapl-srp.conf", "/etc/modprobe.d/kdapl-srp.conf")
        guest.run("modprobe --all dm_multipath dm_service_time scsi_dh_alua; rmmod kdapl_srp\n"
                  "mkdir -p /run/udev; /lib/systemd/systemd-udevd --daemon")
        hosts = [start_unit(guest, f"path{number}",
                            words(rig.dest(target.guest, ipv6), i_port_id=None,
                                  initiator_ext=number))
                 for number, ipv6 in ((1, False), (2, True))]
        assert guest.run(f"cat {hosts[0].rport}/fast_io_fail_tmo").strip() == "5"
        guest.run("udevadm settle")
        daemon = guest.start("exec multipathd -d")
        holder = f"/sys/block/{hosts[0].disks[0][5:]}/holders"
        device = guest.run(AWAIT + f"""
            joined() {{ paths=({holder}/dm-*/slaves/*); [ ${{#paths[@]}} = 2 ]; }}
            await joined
            ls {holder}
        """).strip()
        # The first filter patches the kernel's receive path. Under traffic QEMU can let
        # the other CPU run the breakpoint after that, which is an oops.
        ingress = f"dev {guest.netdev} ingress"
        match = "u32 match u8 0 0 action"
        guest.run(f"tc qdisc add {ingress}; tc filter add {ingress} prio 2 protocol arp {match} ok")
        churn = rig.Churn(hosts[0], disk=f"/dev/{device}")
        for host, protocol in zip(hosts, ("ip", "ipv6")):
            host.set_timeout(2)
            guest.run(f"tc filter add {ingress} prio 1 protocol {protocol} {match} drop")
            reader = guest.start(f"dd if={host.disks[0]} of=/dev/null count=1 iflag=direct")
            host.await_state("fail-fast")
            reader.wait(check=False)
            churn.await_progress()
            guest.run(f"tc filter delete {ingress} prio 1")
            host.await_state("running")
            host.set_timeout(30)
        churn.finish(target)
        # udev opens a disk again after a writer has closed it.
        guest.run("udevadm settle")
        daemon.stop()
        guest.run("multipath -F -R 10; udevadm control --exit; rm /etc/modprobe.d/kdapl-srp.conf")
        for host in hosts:
            host.delete()


def memory_per_channel(guest, adder, target, hosts=4):
    before = kernel_memory_kib(guest)
    added = [adder(guest, words(target.dest, i_port_id=None, initiator_ext=number + 1))
             for number in range(hosts)]
    used = kernel_memory_kib(guest) - before
    channels = sum(int(guest.run(f"cat /sys/class/scsi_host/host{host.number}/ch_count"))
                   for host in added)
    for host in added:
        host.delete()
    return used // channels


def memory(guest, target):
    """The target needs ACLs for the extensions 1 to 4."""
    with step("a channel takes no more memory than one of ib_srp"):
        ours = memory_per_channel(guest, add, target)
        theirs = memory_per_channel(guest, add_with_ib_srp, target)
        print(f"  (KiB, with a share of the host: kdapl_srp {ours}, ib_srp {theirs})")
        assert ours <= theirs
        assert_as_documented(ours, "srp.rst", r"a connection takes (\S+) MiB")


def recipe(guest, peer):
    """Runs the commands at the top of the manual, with the guests' names put in."""
    text = (ROOT / "Documentation/srp.rst").read_text().split("Options of")[0]
    blocks = [re.sub(r"(?m)^    ", "", block)
              for block in re.findall(r"::\n\n((?:    .*\n|\n(?=    ))+)", text)]
    naming, exporting, adding = (block.replace("rxe0", peer.adapter) for block in blocks[:3])
    with step("the manual's recipe leads to a disk, under a port ID of its own"):
        port_id = guest.run(naming).strip()
        assert re.fullmatch("[0-9a-f]{32}", port_id) and port_id != guest.run(naming).strip()
        peer.run("modprobe brd rd_nr=1; modprobe target_core_mod\n"
                 "mount -t configfs configfs /sys/kernel/config")
        guid = peer.run(exporting.replace("PORT_ID", port_id).replace("/dev/vdb", "/dev/ram0"))
        guest.run(f"modprobe sd_mod; me={port_id}\n" + adding.replace("192.0.2.2", peer.address)
                  .replace(f"0x{GUID}", guid.split()[-1]))
        host = Host(guest, luns=1)
        assert guest.run(f"ls {CLASS}/host*/device/target*/*/block").strip() == host.disks[0][5:]
        host.delete()
