# SPDX-License-Identifier: GPL-2.0-only
"""Makes a guest's root: writable, but mostly links into the host's files."""

import lzma
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from .arch import NATIVE
from .build import ROOT
from .kernel import CACHE, HARNESS, Kernel, script_result

EMPTY_FOLDERS = ["boot", "dev", "host", "lib/modules", "mnt", "modules", "proc", "root",
                 "run", "share", "sys", "tmp", "var/lib", "var/tmp"]
# The host's choices of modules and mounts mean nothing in a guest.
NOT_FROM_HOST = {"fstab", "modprobe.d", "modules", "mtab"}
# What the tests take for granted on the host
FOREIGN_BASE = """bash busybox-static coreutils dash diffutils findutils grep iproute2 kmod mount
    netbase sed tar util-linux""".split()


def link_to_host(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(f"/host{target}")


def merge(folder: Path, layers: Sequence[Path]) -> None:
    """Fills folder with links to what the layers hold. The last one wins."""
    entries: dict[str, list[Path]] = {}
    for layer in filter(Path.is_dir, layers):
        for entry in layer.iterdir():
            entries.setdefault(entry.name, []).append(entry)
    for name, found in entries.items():
        if name in NOT_FROM_HOST:
            continue
        if len(found) > 1 and found[-1].is_dir():
            merge(folder / name, found)
        else:
            link_to_host(folder / name, found[-1])


def add_host_files(root: Path, kernel: Kernel, packages: Sequence[str]) -> None:
    if kernel.arch != NATIVE:
        packages = [*FOREIGN_BASE, *packages]
    unpacked = [script_result("unpack.sh", kernel.arch.debian, *packages)] if packages else []
    layers = [Path("/"), *unpacked]
    programs = layers if kernel.arch == NATIVE else unpacked
    merge(root / "etc", [layer / "etc" for layer in layers])
    for name, source in [("usr", "usr"), ("lib", "usr/lib"), ("sbin", "usr/sbin")]:
        merge(root / name, [layer / source for layer in programs])
    shutil.copy(programs[0] / "usr/bin/busybox", root / "boot")
    for name, target in [("bin", "usr/bin"), ("lib64", "usr/lib64"), ("var/run", "/run"),
                         ("etc/mtab", "/proc/self/mounts")]:
        (root / name).symlink_to(target)
    for layer in unpacked:
        if (layer / "var").is_dir():
            shutil.copytree(layer / "var", root / "var", symlinks=True, dirs_exist_ok=True)

    link_to_host(root / "lib/modules" / kernel.modules.name, kernel.modules)
    # These keep their paths, unless a link above them has seen to that already.
    for path in [ROOT, CACHE]:
        if not any((root / above.relative_to("/")).is_symlink() for above in [path, *path.parents]):
            link_to_host(root / path.relative_to("/"), path)


def add_boot_modules(root: Path, kernel: Kernel) -> None:
    """Adds what the kernel needs to mount the host's files, in load order."""
    plan = subprocess.check_output(
        ["modprobe", "-C", "/dev/null", "-d", kernel.folder, "-S", kernel.modules.name,
         "--show-depends", "--all", "virtio_pci", "9pnet_virtio", "9p"], text=True)
    files = dict.fromkeys(Path(line.removeprefix("insmod ").strip())
                          for line in plan.splitlines() if line.startswith("insmod "))
    for order, file in enumerate(files):
        data = file.read_bytes()
        (root / f"boot/{order:02}.ko").write_bytes(
            lzma.decompress(data) if file.suffix == ".xz" else data)


def make_initramfs(image: Path, kernel: Kernel, modules: Mapping[str, Path],
                   packages: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory(dir=image.parent) as staging:
        root = Path(staging)
        root.chmod(0o755)
        for name in EMPTY_FOLDERS:
            (root / name).mkdir(parents=True)
        add_host_files(root, kernel, packages)
        add_boot_modules(root, kernel)
        shutil.copy(HARNESS / "init.sh", root / "init")
        shutil.copy(HARNESS / "agent.sh", root / "boot")
        for name, module in modules.items():
            subprocess.run([kernel.arch.tool("strip"), "--strip-debug", "-o",
                            root / f"modules/{name}.ko", module], check=True)
        with open(image, "wb") as archive:
            subprocess.run("find . -print0 | cpio -0 -o -H newc -R 0:0 --quiet",
                           shell=True, cwd=root, stdout=archive, check=True)
