# SPDX-License-Identifier: GPL-2.0-only
"""A writable Debian system inside a guest."""

import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

from harness import Failure, Guest
from harness.build import common_path, compiler_environment, kbuild_command
from harness.kernel import script_result

HERE = Path(__file__).parent
ENVIRONMENT = "PATH=/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive"


class System:
    def __init__(self, guest: Guest) -> None:
        self.guest = guest
        # Gone, so that modprobe has to bring them back.
        guest.run("rmmod rdma_ucm rdma_cm iw_cm ib_cm")
        dkms = script_result("unpack.sh", "amd64", "dkms")
        guest.run(f"{HERE}/system.sh {guest.kernel.folder} {dkms}")
        self._files_at_first = self._files()

    def run(self, script: str, succeeds: bool = True) -> str:
        """Runs a script there, and meanwhile serves make.sh."""
        job = self.guest.start(f"chroot /mnt/system env {ENVIRONMENT} "
                               f"bash -e -o pipefail -c {shlex.quote(script)}")
        request = self.guest.share / "request.tar"
        while job.status is None:
            self.guest.wait_until(lambda: request.exists() or job.status is not None,
                                  f"`{script}`", 600)
            if request.exists():
                self._compile(request)
                request.unlink()
        if (job.status == 0) != succeeds:
            raise self.guest.failure(f"`{script}` gave status {job.status}:\n{job.output}")
        return job.output

    def added_files(self) -> set[str]:
        """Whatever was added since the start, but for the user's own in /tmp."""
        return self._files() - self._files_at_first

    def _files(self) -> set[str]:
        return set(self.guest.run("""
            cd /mnt/changes; find .
            cd /mnt/system; find ./etc/modprobe.d ./usr/lib/modules ./usr/src ./var/lib/dkms
        """).splitlines())

    def _compile(self, request: Path) -> None:
        kernel = self.guest.kernel
        tree = self.guest.folder / str(kernel)
        shutil.rmtree(tree, ignore_errors=True)
        with tarfile.open(request) as source:
            source.extractall(tree)
        # The guest's installed files came along, and their root is now the tree.
        kbuild = tree / "Kbuild"
        kbuild.write_text(kbuild.read_text().replace("\ninclude /", "\ninclude $(src)/"))
        with common_path(tree) as path:
            made = subprocess.run(
                [*kbuild_command(kernel, path), "modules",
                 *(f"KSRC={source}" for source in tree.glob("linux-source-*"))],
                capture_output=True, text=True, env=compiler_environment())
        if made.returncode or "warning:" in made.stderr.lower():
            raise Failure(f"the guest's files do not build cleanly:\n{made.stderr}")
        with tarfile.open(self.guest.share / "built.tar", "w") as built:
            for file in [*tree.rglob("*.ko"), tree / "Module.symvers"]:
                built.add(file, file.relative_to(tree))
