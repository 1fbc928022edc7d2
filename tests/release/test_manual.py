# SPDX-License-Identifier: GPL-2.0-only
"""The manual builds, and its tutorial does what it says."""

import re
import subprocess

from harness import ROOT, guest_test, host_test, run_kunit, step


@host_test(packages=["man-db"])
def pages(folder):
    with step("make docs gives no warning"):
        made = subprocess.run(["make", "-C", ROOT, "docs", f"DOCS_DIR={folder}"],
                              capture_output=True, text=True)
        assert made.returncode == 0, made.stderr
    with step("every call has an HTML page and a man page, with its context and returns"):
        headers = "".join(header.read_text() for header in ROOT.glob("include/dat2/*.h"))
        calls = re.findall(r"^\w[\w ]* \*?(dat_\w+)\(", headers, re.MULTILINE)
        assert len(calls) > 73
        for call in calls:
            assert (folder / f"html/api/{call}.html").exists(), call
            page = (folder / f"man/man9/{call}.9").read_text()
            assert ".SH CONTEXT" in page and ".SH RETURN" in page, call
    with step("the constants that it names exist"):
        manual = "".join(page.read_text() for page in ROOT.glob("Documentation/*.rst"))
        assert not {name for name in re.findall(r"\bDAT_\w+", manual) if name not in headers}
    with step("man finds them"):
        for name in ["kdapl", "kdapl-tutorial", "dat_ep_connect", "dat_ia_open"]:
            subprocess.run(["man", "-M", folder / "man", "-w", name], check=True,
                           stdout=subprocess.DEVNULL)


@guest_test(kernels=["plain"], build=["Documentation/examples"], repeats=["siw"])
def tutorial(guest):
    def client(**parameters):
        return guest.insmod_script("shout_client", **parameters)

    def ask(server, *texts):
        start = guest.mark()
        guest.run("".join(client(server=server, text=f'"{text}"') + "; rmmod shout_client\n"
                          for text in texts))
        return re.findall("the server says: ?(.*)", guest.log(start))

    with step("mistakes are explained"):
        start = guest.mark()
        guest.fails(guest.insmod_script("shout_server", adapter="nonesuch"))
        guest.fails(client(server="nonesuch"))
        assert "Connection refused" in guest.fails(client(server=guest.address))
        log = guest.log(start)
        assert "DAT_PROVIDER_NOT_FOUND" in log and "must be an IP address" in log, log

    guest.insmod("shout_server", adapter=guest.adapter)
    with step("the text comes back in capitals"):
        assert ask(guest.address, "hello, fabric", "") == ["HELLO, FABRIC", ""]
        assert ask(guest.address6, "x" * 255) == ["X" * 255]
    with step("the server reuses its eight slots"):
        assert ask(guest.address, *"abcdef") == list("ABCDEF")


@guest_test(kernels=["plain", "debug"], repeats=["debug"],
            build=["Documentation/examples", "tests/release/ramdisk"])
def ramdisk(guest):
    with step("the server has at most 300 lines"):
        source = ROOT / "Documentation/examples/ramdisk/ramdisk_server.c"
        assert len(source.read_text().splitlines()) <= 300
    guest.insmod("ramdisk_server")
    assert run_kunit(guest, "kdapl_ramdisk", adapter=guest.adapter)
    with step("its clients have left no EP behind"):
        objects = guest.run("cat /sys/kernel/debug/kdapl/objects")
        assert ("\nSRQ " in f"\n{objects}") == (guest.device == "rxe"), objects
        assert set(re.findall(r"owner=(\w+)", objects)) == {"ramdisk_server"}, objects
        guest.run("while grep -q '^EP ' /sys/kernel/debug/kdapl/objects; do sleep 0.1; done",
                  timeout=20)
    guest.run("rmmod ramdisk_server")
