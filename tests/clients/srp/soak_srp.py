# SPDX-License-Identifier: GPL-2.0-only
"""The long runs of the SRP initiator, on all kernels and devices."""

import os
import random
import time

from harness import guest_test, step
from harness.link import move_to_namespace, prepare_link, silence

from . import disk, rig, setups, test_puppet, test_target
from .faults import FAULTS

SEED = int(os.environ.get("SEED") or 1)


def endure(guest, peer, rounds, scale):
    prepare_link(guest, peer)
    target = rig.Target(peer)
    rig.load(guest)
    host = rig.add(guest, rig.words(target.dest))
    with step(f"fio verifies each shape in {2 * scale} MiB"), host.through_kdapl():
        disk.fio(host, target, scale)

    with step(f"{rounds} rounds of all faults lose no write and harm no file (SEED={SEED})"):
        chance = random.Random(SEED)
        churn = rig.Churn(host, SEED)
        files = disk.Files(host, count=8) if rig.survives_reads(peer) else None
        for _ in range(rounds):
            for fault in chance.sample(list(FAULTS.values()), len(FAULTS)):
                fault(host, target, outage=chance.choice([0, 0, 1, 3]))
                churn.await_progress()
        churn.finish(target)
        if files:
            files.finish(target)
    host.delete()


@guest_test(kernels=["stock-6.1", "stock-6.12", "plain"], peer="same", **test_target.RIG)
def endurance(guest, peer):
    endure(guest, peer, rounds=4, scale=8)


# On siw this kernel is too slow to log in to ib_srpt; see login_outcome(). The puppet stands in.
@guest_test(kernels=["debug"], devices=["rxe"], peer="plain", **test_target.RIG)
def sanitized_endurance(guest, peer):
    endure(guest, peer, rounds=2, scale=2)


@guest_test(kernels=["debug"], devices=["siw"], **test_puppet.RIG)
def sanitized_puppet(guest):
    test_puppet.misbehaviour(guest)


@guest_test(kernels=["plain"], devices=["rxe"], peer="plain", **test_target.RIG)
def long_outage(guest, peer):
    prepare_link(guest, peer)
    target = rig.Target(peer)
    rig.load(guest)
    host = rig.add(guest, rig.words(target.dest), hurried=False)
    churn = rig.Churn(host, SEED)
    files = disk.Files(host, count=8)
    # Tasks are meant to wait for that long.
    guest.run("echo 400 >/proc/sys/kernel/hung_task_timeout_secs")
    # Longer than the six timeouts after which the midlayer retries nothing
    with step("with all defaults, ext4 outlasts 240 s of silence in which the target restarts"):
        with silence(guest, peer):
            time.sleep(60)
            target.stop()
            time.sleep(180)
            target.start()
        start = time.monotonic()
        host.await_state("running")
        print(f"  (logged in {time.monotonic() - start:.1f} s after the target's return)")
        churn.await_progress()
        churn.finish(target)
        files.finish(target)
    host.delete()


@guest_test(kernels=["plain"], devices=["siw"], peer="plain", **test_target.RIG)
def in_a_container(guest, peer):
    """The rxe of this kernel works only in the first namespace."""
    prepare_link(guest, peer)
    move_to_namespace(guest, "box")
    target = rig.Target(peer)
    rig.load(guest)
    with step("the first namespace does not reach the target"):
        rig.expect_refusal(guest, rig.words(target.dest), "No route to host", "no RDMA device")
    with step("a container logs in, and again after the target's restart"):
        guest.run(f"""nsenter --net=/run/netns/box \\
                      sh -c "echo '{rig.words(target.dest)}' >{rig.CLASS}/add_target" """)
        host = rig.Host(guest)
        churn = rig.Churn(host, SEED)
        target.stop()
        target.start()
        churn.await_progress()
        churn.finish(target)
    host.delete()


@guest_test(kernels=["stock-6.12"], peer="plain", build=["clients/srp"],
            guest_packages=[*test_target.RIG["guest_packages"], "multipath-tools", "udev"])
def administration(guest, peer):
    prepare_link(guest, peer)
    port_ids = [setups.default_port_id(guest, f"{number:016}") for number in range(1, 5)]
    target = rig.Target(peer, acls=[rig.PORT_ID, *port_ids], serials=True)
    guest.run("modprobe ib_srp")
    rig.load(guest)
    setups.let_modprobe_find(guest)
    setups.boot(guest, target)
    setups.memory(guest, target)
    setups.multipath(guest, target)


@guest_test(kernels=["plain"], devices=["rxe"], peer="plain", **test_target.RIG)
def recipe(guest, peer):
    setups.let_modprobe_find(guest)
    setups.recipe(guest, peer)
