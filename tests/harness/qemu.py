# SPDX-License-Identifier: GPL-2.0-only
"""One QEMU process, with no way out to any network."""

import os
import re
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .arch import NATIVE, Arch
from .kernel import Kernel, script_result

# An NMI is how a guest that no longer answers is made to show its tasks. With norandmaps QEMU
# translates a program once, not each time it starts, which takes up to four times as long.
CMDLINE = ("loglevel=5 kunit.enable=1 printk.devkmsg=on panic=-1 oops=panic nokaslr "
           "panic_print=0x41 net.ifnames=0 dummy.numdummies=0 norandmaps cryptomgr.notests "
           "kunit.autorun=1 random.trust_cpu=on")
# Otherwise an excused report would be KASAN's last.
CMDLINE += " kasan_multi_shot"
# QEMU 7.2 can miss a write to code that another CPU is translating, and a booting kernel patches
# the very code that an idle CPU runs. So one CPU boots, and init.sh starts the others.
# Without lpj, each of those would spend up to a minute on timing its delay loop.
X86_CMDLINE = "maxcpus=1 lpj=10000000 unknown_nmi_panic no_timer_check tsc=reliable"
# QEMU 7.2 can leave garbage in the flags after cmpxchg16b, which crashes a guest at random.
# It can also go on running code that another CPU has patched. With rdrand the kernel patches its
# random number generator at boot, and not in the middle of a test's traffic.
EMULATED = ["-accel", "tcg", "-cpu", "qemu64,cx16=off,rdrand=on"]


@dataclass(frozen=True)
class Machine:
    cpus: int = 2
    memory_mib: int = 1024
    cmdline: str = ""
    icount: bool = False
    terminal: bool = False
    qemu_options: Sequence[str] = ()
    # The source of a plugin for QEMU, and its arguments
    plugin: Path | None = None
    plugin_options: str = ""


def emulator(arch: Arch) -> list[str]:
    program, *options = f"qemu-system-{arch.qemu}".split()
    if not arch.newer_qemu:
        return [program, *options]
    usr = script_result("unpack.sh", "trixie", arch.qemu_package) / "usr"
    libraries = usr / "lib" / NATIVE.triplet
    return [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries),
            f"{usr}/bin/{program}", "-L", f"{usr}/share/qemu", *options]


def accelerator(machine: Machine, linked: bool) -> list[str]:
    if machine.icount:
        # Skipping idle time would run one guest's clock away from the other's.
        return [*EMULATED, "-smp", "1", "-icount", "shift=0" if linked else "shift=0,sleep=off"]
    # Some sandboxes have a /dev/kvm that cannot run a kernel.
    if re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()):
        return ["-accel", "kvm", "-accel", "tcg", "-cpu", "max,cx16=off", "-smp", str(machine.cpus)]
    return [*EMULATED, "-smp", str(machine.cpus)]


def tsc_option() -> str:
    """A guest has the host's TSC. On a busy host it can time that so badly that its clock races."""
    found = re.search(r"^bogomips\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"tsc_early_khz={float(found[1]) * 500:.0f}" if found else ""


class Qemu:
    """Boots folder/initramfs, shares folder/share and writes folder/console.log."""

    def __init__(self, kernel: Kernel, machine: Machine, folder: Path,
                 link: socket.socket | None, number: int) -> None:
        self.agent, agent = socket.socketpair()
        self.monitor, monitor = socket.socketpair()
        inherited = [agent, monitor]
        arch = kernel.arch
        cmdline = f"console={arch.console} agent_tty={arch.agent_tty} {CMDLINE}"
        if machine.icount:
            # Hours can pass on the guest's clock while it waits for a file of the host.
            cmdline += " sysctl.kernel.hung_task_timeout_secs=0"
        if arch == NATIVE:
            cmdline += f" {X86_CMDLINE} {'' if machine.icount else tsc_option()}"
            board = [*accelerator(machine, link is not None), "-serial", "chardev:agent"]
        else:
            board = ["-accel", "tcg", "-smp", str(machine.cpus),
                     "-device", "virtio-serial", "-device", "virtconsole,chardev=agent"]
        command = [
            # The guest dies with us, even if we are killed.
            "setpriv", "--pdeathsig", "KILL", *emulator(arch),
            "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
            "-m", str(machine.memory_mib),
            "-kernel", str(kernel.folder / "vmlinuz"), "-initrd", "initramfs",
            "-append", f"{cmdline} {machine.cmdline}",
            "-serial", "file:console.log",
            "-chardev", f"socket,id=agent,fd={agent.fileno()}", *board,
            "-chardev", f"socket,id=monitor,fd={monitor.fileno()}", "-mon", "monitor",
            "-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,"
                       "multidevs=remap",
            "-virtfs", "local,path=share,mount_tag=share,security_model=none",
            *machine.qemu_options]
        if machine.plugin:
            subprocess.run(["gcc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-o", "plugin.so",
                            machine.plugin], cwd=folder, check=True)
            command += ["-plugin", f"./plugin.so,{machine.plugin_options}".rstrip(",")]
        if link:
            inherited.append(link)
            command += ["-netdev",
                        f"stream,id=link,server=off,addr.type=fd,addr.str={link.fileno()}",
                        "-global", "virtio-net-pci.romfile=",
                        "-device", f"virtio-net,netdev=link,mac=52:54:00:00:00:0{number}"]
        if machine.terminal:
            command += ["-chardev", "stdio,id=terminal,signal=off",
                        "-serial", "chardev:terminal"]

        quiet = None if machine.terminal else subprocess.DEVNULL
        with open(folder / "qemu.log", "w") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdin=quiet, stdout=quiet,
                                            stderr=log,
                                            pass_fds=[end.fileno() for end in inherited])
        for end in inherited:
            end.close()

    def confine(self, cpu: int, gives_way: bool) -> None:
        """With gives_way the guest runs only while all else on that CPU of the host waits."""
        for thread in map(int, os.listdir(f"/proc/{self.process.pid}/task")):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread, {cpu})
                # The first thread moves the packets.
                if gives_way and thread != self.process.pid:
                    os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))

    def send_nmi(self) -> None:
        self.monitor.sendall(b"nmi\n")

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.agent.close()
        self.monitor.close()
