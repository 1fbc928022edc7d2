# SPDX-License-Identifier: GPL-2.0-only
"""The failures on the other kernels and on siw, a strict device, and more mutations."""

import os
import random

from drivers import profiles
from harness import guest_test, step
from lib.strict import layer

from . import checks, rig, test_host, test_puppet
from .rig import TWO_GUESTS


@guest_test(kernels=["stock-6.1", "stock-newest", "plain"], peer="plain", **TWO_GUESTS)
def failure_after_failure(guest, peer):
    target = rig.set_up(guest, peer)
    checks.failures(guest, target)
    checks.two_paths(guest, target)
    checks.endings(guest, target)


@guest_test(kernels=["stock-6.12"], peer="same", **TWO_GUESTS)
def with_authentication(guest, peer):
    target = rig.set_up(guest, peer)
    right, wrong = (guest.run(f"nvme gen-dhchap-key --nqn={rig.HOST_NQN}").strip() for _ in "rw")
    peer.run(f"""
        mkdir {rig.CONFIG}/hosts/{rig.HOST_NQN}
        echo -n {right} >{rig.CONFIG}/hosts/{rig.HOST_NQN}/dhchap_key
        echo 0 >{rig.SUBSYSTEM}/attr_allow_any_host
        ln -s {rig.CONFIG}/hosts/{rig.HOST_NQN} {rig.SUBSYSTEM}/allowed_hosts
    """)
    with step("a wrong secret is refused"):
        guest.fails(rig.connect_script(peer.address, f"--dhchap-secret={wrong}"))
    with step("the right one lets the host in, also after a restart of the target"):
        host = rig.Host(guest, peer.address, f"{rig.HURRIED} --dhchap-secret={right}")
        with host.recovers():
            target.close()
            target.open()
        guest.wait_for("qid 0: authenticated")
    checks.data(host, target)
    host.disconnect()


@guest_test(kernels=["plain"], peer="plain", cmdline=layer.CMDLINE,
            **TWO_GUESTS | {"build": ["clients/nvme", "tests/lib"]})
def on_a_strict_device(guest, peer):
    profiles.cover(guest, "all")
    test_host.works(guest, rig.set_up(guest, peer), polls=False)
    with step("the host broke none of the device's rules"):
        assert layer.counters(guest)["segments_bounced"]
        layer.assert_no_offence(guest)


@guest_test(kernels=["plain"], **test_puppet.RIG)
def other_mutations(guest):
    seed = int(os.environ.get("SEED") or random.getrandbits(32))
    print(f"  SEED={seed}")
    host = test_puppet.start(guest, seed=seed)
    test_puppet.mutations(host, 2000)
    host.disconnect()
