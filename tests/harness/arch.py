# SPDX-License-Identifier: GPL-2.0-only
"""The architectures of guests. Each of the foreign ones is a kernel series of its own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Arch:
    debian: str
    triplet: str
    qemu_package: str
    # The command line of qemu-system-*, from that suffix on
    qemu: str
    console: str
    agent_tty: str
    # Then qemu_package is Debian 13's, and is only unpacked.
    newer_qemu: bool = False

    @property
    def packages(self) -> list[str]:
        return [f"gcc-{self.triplet}", *([] if self.newer_qemu else [self.qemu_package])]

    def tool(self, name: str) -> str:
        return f"{self.triplet}-{name}"


# The default machine computes its PCI interrupts in ACPI code, which takes the debug
# kernel 20 seconds for each device.
NATIVE = Arch("amd64", "x86_64-linux-gnu", "qemu-system-x86",
              "x86_64 -machine q35,sata=off,smbus=off,smm=off", "ttyS0", "ttyS1")
FOREIGN = {
    "arm64": Arch("arm64", "aarch64-linux-gnu", "qemu-system-arm",
                  "aarch64 -machine virt -cpu neoverse-n1", "ttyAMA0", "hvc0"),
    "ppc64le": Arch("ppc64el", "powerpc64le-linux-gnu", "qemu-system-ppc",
                    "ppc64 -machine pseries -cpu power9", "hvc0", "hvc1"),
    # QEMU 7.2 can miss that MVC has overwritten code, and run a module that was unloaded.
    "s390x": Arch("s390x", "s390x-linux-gnu", "qemu-system-s390x",
                  "s390x -machine s390-ccw-virtio -cpu max", "ttysclp0", "hvc0", newer_qemu=True),
}
