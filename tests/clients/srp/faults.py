# SPDX-License-Identifier: GPL-2.0-only
"""What can happen to a host under load. Each returns once the cause is gone."""

import time

from harness.link import silence


def reset_lun(host, target, outage=0):
    host.guest.run(f"sg_reset --no-esc --device {host.disks[0]}")


def reset_host(host, target, outage=0):
    host.guest.run(f"sg_reset --no-esc --host {host.disks[0]}")


def cut_link(host, target, outage=0):
    # TCP keeps trying, so on siw only a command's timeout shows the cut.
    host.set_timeout(2)
    time.sleep(0.5)
    with silence(host.guest, target.guest):
        host.await_state("blocked")
        host.set_timeout(30)
        time.sleep(outage)


def restart_target(host, target, outage=0):
    target.stop()
    host.await_state("blocked")
    time.sleep(outage)
    target.start()


def remove_device(host, target, outage=0):
    guest = host.guest
    guest.run(f"rdma link delete {guest.adapter}")
    host.await_state("blocked")
    time.sleep(outage)
    guest.run(f"rdma link add {guest.adapter} type {guest.device} netdev {guest.netdev}")


FAULTS = {
    "a LUN reset": reset_lun,
    "a host reset": reset_host,
    "a cut link": cut_link,
    "a restart of the target": restart_target,
    "removal and return of the device": remove_device,
}
