# SPDX-License-Identifier: GPL-2.0-only
"""The public headers are all that clients use, and mean the same on every kernel."""

import re
import subprocess

from harness import ROOT, Kernel, build_modules, host_test
from harness.build import kbuild_command, mirror

# Its assertions hold the released sizes and offsets.
ABI = "tests/release/abi/abi.o"


def symbols(module, *options):
    return set(subprocess.check_output(["nm", "-j", *options, module], text=True).split())


@host_test(builds_for=["stock"])
def clients_use_only_the_api(folder):
    clients = [kbuild.parent.name for kbuild in ROOT.glob("clients/*/Kbuild")]
    modules = build_modules(Kernel.named("stock"), [f"clients/{name}" for name in clients])
    provider = symbols(modules["kdapl"], "--defined-only", "--extern-only")

    for name in clients:
        used = symbols(modules[f"kdapl_{name}"], "--undefined-only")
        assert "dat_pz_create" in used, name
        below = [symbol for symbol in used if re.match("_*(ib|rdma)_", symbol)
                 or symbol in provider and not symbol.startswith("dat_")]
        assert not below, f"{name} uses {below}"


def layouts(kernel, tree):
    mirror(tree)
    subprocess.run([*kbuild_command(Kernel.named(kernel), tree), ABI,
                    "KDAPL_DIRS=tests/release/abi/",
                    "KCFLAGS=-g -fno-eliminate-unused-debug-types"], check=True)
    text = subprocess.check_output(["pahole", "--prefix_filter=dat_", tree / ABI], text=True)
    return sorted(re.findall(r"^(?:struct|union) .*?^}", text, re.MULTILINE | re.DOTALL))


@host_test(builds_for=["stock", "debug"])
def layout_is_the_same_on_stock_and_debug_kernels(folder):
    stock = layouts("stock", folder / "stock")
    for name in ["dat_event", "dat_ep_attr", "dat_mapping"]:
        assert any(layout.startswith(f"struct {name} {{") for layout in stock), name
    assert layouts("debug", folder / "debug") == stock


@host_test(builds_for=["stock"])
def provider_has_no_static_per_cpu_data(folder):
    """All modules share a reserve of 8 KiB, and one that finds it used up does not load."""
    provider = build_modules(Kernel.named("stock"))["kdapl"]
    sections = subprocess.check_output(["readelf", "--sections", "--wide", provider], text=True)
    assert " .data " in sections and " .data..percpu" not in sections, sections
