# SPDX-License-Identifier: GPL-2.0-only
"""An excuse covers one report, and nothing near it."""

from harness import host_test, step
from harness.console import Console
from harness.testbed import RXE_LATE_WAKE


def report(caller, within=""):
    return ("BUG: KASAN: slab-use-after-free in rxe_sched_task+0x2c/0x140 [rdma_rxe]\n"
            f"Call Trace:\n <TASK>\n{within} kasan_report+0xd0/0x110\n"
            " rxe_sched_task+0x2c/0x140 [rdma_rxe]\n ? skb_queue_tail+0x1c/0x100\n"
            f" {caller}+0x31/0x40 [rdma_rxe]\n </TASK>\n")


@host_test()
def trace_excuses(folder):
    def complaint(text):
        (folder / "log").write_text(text)
        console = Console(folder / "log")
        console.excused_traces.append(RXE_LATE_WAKE)
        console.read()
        console.dismiss_excused()
        return None if console.report_start is None else console.lines[console.report_start]

    late, other = report("rxe_resp_queue_pkt"), "WARNING: CPU: 0 PID: 1 at dapl/ep.c:1"
    with step("rxe's late wake-up passes, however many reports it draws"):
        assert complaint(late + report("rxe_comp_queue_pkt")) is None
    with step("the same heading fails a run if a post led there"):
        assert complaint(report("rxe_post_send"))
    with step("so does another kind of report there, or one of an interrupt"):
        assert complaint(late.replace("KASAN: slab-use-after-free", "soft lockup"))
        assert complaint(report("rxe_resp_queue_pkt", within=" kdapl_cq_event+0x1/0x2\n </IRQ>\n"))
    with step("so does another report before, within or after it, or one that is cut off"):
        assert complaint(f"{other}\n{late}") == other
        assert complaint(report("rxe_resp_queue_pkt", within=f"{other}\n"))
        assert complaint(f"{late}{other}\n") == other
        assert complaint(late.replace(" </TASK>\n", ""))
