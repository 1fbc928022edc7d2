# SPDX-License-Identifier: GPL-2.0-only
"""Source written for the standard's own headers compiles on the installed ones, unchanged."""

import re
import subprocess
from pathlib import Path

from harness import ROOT, Failure, Kernel, host_test, step
from harness.build import compiler_environment, kbuild_command

KERNELS = ["stock-6.1", "stock-6.12"]
HEADERS = ROOT / "include/dat2"
# uDAPL's headers, of which these are also the kernel API's.
REFERENCE = Path("/usr/include/dat2")
SHARED = ["dat.h", "dat_error.h", "dat_platform_specific.h"]
STANDARD = [*SHARED, "dat_redirection.h", "dat_registry.h", "dat_vendor_specific.h", "kdat.h",
            "kdat_config.h", "kdat_redirection.h", "kdat_vendor_specific.h"]
# Documentation/standard.rst says why. The second is what the first expands to.
LEFT_OUT = {"DAT_IA_FIELD_IA_MAX_DTO_PER_OP", "DAT_IA_FIELD_IA_MAX_DTO_PER_EP_IN",
            "dat_extension_op"}

KDAT = "#include <dat2/kdat.h>\n"
# linux/poll.h has IN and OUT as arguments of a macro.
LINUX = "".join(f"#include <{name}.h>\n" for name in [
    "linux/module", "linux/poll", "linux/blkdev", "linux/usb", "linux/sunrpc/xprt", "net/tcp",
    "scsi/scsi_host", "rdma/rdma_cm"])
OWN_MACROS = """
#define IN const
#define OUT volatile
#define INOUT IN OUT
#define DAT_API noinline
#define DAT_EXPORT static
#define UINT64_C(value) ((u64)(value))
#define DAT_OPTIMAL_ALIGNMENT 64
#define DAT_ERROR(type, subtype) 7
"""
# What our own headers promise beyond the standard.
OUR_ERROR = "static_assert(DAT_ERROR(DAT_ABORT, 0 ? 2 : 1) == 0x80010001);\n"


def compile_module(folder, kernel, sources):
    """Compiles the sources, given by name, as Documentation/install.rst tells a consumer to."""
    folder.mkdir()
    subprocess.run(["make", "-s", "-C", ROOT, "install-headers", f"DESTDIR={folder}"], check=True)
    for name, text in sources.items():
        (folder / f"{name}.c").write_text(text)
    objects = [f"{name}.o" for name in sources]
    (folder / "Kbuild").write_text(
        f"include $(src)/usr/share/kdapl/kdapl.mk\nobj-m += {' '.join(objects)}\n")
    made = subprocess.run([*kbuild_command(Kernel.named(kernel), folder), "-k", *objects],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          env=compiler_environment())
    if made.returncode or made.stdout:
        raise Failure(made.stdout.replace(f"{folder}/", ""))


@host_test(builds_for=KERNELS)
def consumers_compile(folder):
    consumer = (ROOT / "tests/release/portable/standard/consumer.c").read_text()
    for kernel in KERNELS:
        with step(f"{kernel}: one in the standard's style, with the kernel's headers after it"):
            compile_module(folder / f"standard-{kernel}", kernel, {"consumer": consumer + LINUX})
    with step("one may have its own macros, or use our DAT_ERROR() as a constant"):
        compile_module(folder / "macros", "stock", {
            "own_first": LINUX + OWN_MACROS + KDAT
            + "static_assert(DAT_ERROR(0, 0) + DAT_OPTIMAL_ALIGNMENT == 71);\n"})
        compile_module(folder / "ours", "stock", {
            "ours": KDAT + OUR_ERROR,
            "guarded": KDAT + "#ifndef DAT_ERROR\n#define DAT_ERROR(t, s) 7\n#endif\n" + OUR_ERROR})


@host_test(builds_for=["stock"])
def each_header_compiles_alone(folder):
    names = {*STANDARD, *(header.name for header in HEADERS.glob("*.h"))}
    compile_module(folder / "alone", "stock", {
        Path(name).stem: f"#include <dat2/{name}>\n" * 2 + "DAT_SOCK_ADDR6 six;\n"
        "struct sockaddr_in four;\n" for name in sorted(names)})


def dat_names(headers):
    text = "".join(header.read_text() for header in headers)
    code = re.sub(r"/\*.*?\*/|#(include|error)[^\n]*", "", text, flags=re.DOTALL)
    return set(re.findall(r"\b(?:DAT|dat)_\w+", code))


@host_test(packages=["libdapl-dev"])
def no_name_of_the_reference_is_missing(folder):
    missing = dat_names(REFERENCE / name for name in SHARED) - dat_names(HEADERS.glob("*.h"))
    assert missing == LEFT_OUT, missing ^ LEFT_OUT


@host_test()
def declarations_are_credited(folder):
    standard = [header for header in HEADERS.glob("*.h")
                if "#define" in header.read_text() and header.name != "kdat_linux.h"]
    for file in [ROOT / "debian/copyright", *standard]:
        assert "2002-2006, Network Appliance, Inc." in file.read_text(), file
