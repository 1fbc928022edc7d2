# SPDX-License-Identifier: GPL-2.0-only
"""Tracepoints, debugfs and `rdma resource` tell the truth about observed.c."""

import re
from collections import Counter

from harness import ROOT, guest_test, step

DEBUGFS = "/sys/kernel/debug/kdapl"
TRACING = "/sys/kernel/tracing"
MANUAL = (ROOT / "Documentation/observing.rst").read_text()
OBJECTS = dict(IA=1, PZ=1, EVD=3, EP=6, PSP=1, RSP=1, CSP=1, CR=1, LMR=2, RMR=1, SRQ=1)


def records(text, pattern):
    """Each line's name, under "", and its KEY=VALUE words."""
    return [{"": name, **dict(re.findall(r"(\w+)=(\S*)", rest))}
            for name, rest in re.findall(pattern, text, re.MULTILINE)]


def view(guest, name):
    return records(guest.run(f"cat {DEBUGFS}/{name}"), r"^(\S+) (.*)")


def take_trace(guest):
    return records(guest.run(f"cat {TRACING}/trace; : >{TRACING}/trace"), r": kdapl_(\w+): (.*)")


def select(found, name, **wanted):
    return [record for record in found if record[""] == name
            and all(record[key] == str(value) for key, value in wanted.items())]


def one(found, name, **wanted):
    chosen = select(found, name, **wanted)
    assert len(chosen) == 1, (name, wanted, select(found, name))
    return chosen[0]


def check_objects(guest, objects):
    assert Counter(record[""] for record in objects) == OBJECTS, objects
    assert {record["owner"] for record in objects} == {"observed"}, objects
    one(objects, "EP", state="CONNECTED", peer=f"{guest.address}:7001", send_depth=16,
        send_ops=3, send_bytes=300, send_errors=0, recv_ops=0)
    one(objects, "EP", state="CONNECTED", recv_depth=16, recv_ops=3, recv_bytes=300, send_ops=0)
    one(objects, "EP", state="DISCONNECTED", recv_ops=1, recv_bytes=0, recv_errors=1)
    one(objects, "EP", state="RESERVED")
    one(objects, "EVD", length=64, queued=4, high_water=5, upcalls=0)
    one(objects, "EVD", length=32, queued=0, upcalls=17)


def check_transfers(trace):
    posts = {record["id"]: record for record in select(trace, "post", cookie="0xc00c1e")}
    ends = select(trace, "complete")
    assert len(posts) == 10 and sorted(posts) == sorted(end["id"] for end in ends), trace
    for end in ends:
        post = posts[end["id"]]
        assert (post["handle"], post["op"]) == (end["handle"], end["op"]), (post, end)
        assert trace.index(post) < trace.index(end)
    assert len(select(ends, "complete", op="RECEIVE", status="SUCCESS", length=100)) == 3, ends
    assert len(select(ends, "complete", op="RECEIVE", status="FLUSHED")) == 2, ends


def check_connections(guest, trace, objects):
    sender = one(objects, "EP", send_ops=3)["handle"]
    changes = [(each["from"], each["to"]) for each in select(trace, "ep_state", handle=sender)]
    assert changes[:2] == [("UNCONNECTED", "ACTIVE_CONNECTION_PENDING"),
                           ("ACTIVE_CONNECTION_PENDING", "CONNECTED")], changes
    assert len(select(trace, "cm_event", event="CONNECT_REQUEST")) == 3
    assert len(select(trace, "cm_event", event="ESTABLISHED", peer=f"{guest.address}:7001")) == 2
    upcalls = select(trace, "upcall", func="observed_upcall")
    assert len(upcalls) == 17 and len(select(upcalls, "upcall", event="ESTABLISHED")) == 4, upcalls


@guest_test(kernels=["plain", "stock-6.1"], build=["tests/api/observe"], repeats=["6.1", "siw"])
def objects_and_events(guest):
    with step("debugfs lists an adapter that nobody has open"):
        adapters = view(guest, "adapters")
        one(adapters, guest.adapter, address=f"{guest.address},{guest.address6}",
            max_key_pages={"rxe": 512, "siw": 256}[guest.device])
        assert not view(guest, "objects")

    # The default clock need not agree between CPUs.
    guest.run(f"mount -t tracefs tracefs {TRACING}; cd {TRACING}\n"
              "echo counter >trace_clock; echo 1 >events/kdapl/enable")
    guest.insmod("observed", adapter=guest.adapter)
    objects = view(guest, "objects")
    with step("debugfs lists every object, with its owner, state and counters"):
        check_objects(guest, objects)
    with step("rdma resource names our resources"):
        for kind in ["cq", "pd", "cm_id"]:
            shown = guest.run(f"rdma resource show {kind}")
            assert "[kdapl]" in shown, kind
        assert len(re.findall(r"lqpn \d+ .*\[kdapl\]", shown)) == 3, shown

    trace = take_trace(guest)
    guest.run("rmmod observed")
    closing = take_trace(guest)
    with step("an id ties each post to its one completion"):
        check_transfers(trace + closing)
    with step("upcalls, CM events and states are traced by name"):
        check_connections(guest, trace, objects)
    with step("a refused call is traced"):
        one(trace, "refuse")
        one(trace, "refuse", call="dat_pz_free", type="DAT_INVALID_STATE",
            subtype="DAT_INVALID_STATE_PZ_IN_USE")
    with step("an abrupt close traces what was left to its owner"):
        left = select(closing, "abandon", owner="observed")
        assert Counter(record["type"] for record in left) == \
            Counter(OBJECTS) - Counter(IA=1, CR=1, EVD=1, LMR=1), left
        assert not view(guest, "objects")
    with step("tools that read the binary trace get numbers for the names"):
        formats = guest.run(f"grep -h '^print fmt' {TRACING}/events/kdapl/*/format")
        assert not re.findall(r"\b(?:DAT|RDMA_CM)_\w+", formats), formats
    with step("the manual explains every tracepoint and field"):
        words = {key for record in adapters + objects for key in record if key}
        words |= {f"kdapl_{record['']}" for record in trace + closing}
        assert not [word for word in words if f"``{word}``" not in MANUAL], words

    with step("the manual's filter leaves only the transfers that failed"):
        guest.run(f"cd {TRACING}; " + re.search("echo .*/filter", MANUAL)[0])
        guest.insmod("observed", adapter=guest.adapter, forget=1)
        statuses = {end["status"] for end in select(take_trace(guest), "complete")}
        assert "LOCAL_LENGTH" in statuses and not statuses & {"SUCCESS", "FLUSHED"}, statuses
    with step("a module that unloads without closing is named"):
        guest.run("rmmod observed")
        one(view(guest, "objects"), "PZ", owner="observed")
        start = guest.mark()
        guest.run("rmmod kdapl")
        assert "closing what observed left open" in guest.log(start)


@guest_test(kernels=["plain"], devices=["rxe"], build=["tests/api/observe"], cmdline="debugfs=off")
def without_debugfs(guest):
    guest.insmod("observed", adapter=guest.adapter)
    assert "debugfs" not in guest.run("cat /proc/filesystems")
