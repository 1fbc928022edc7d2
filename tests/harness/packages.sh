#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: packages.sh {PACKAGE|@GROUP}...
#
# Makes sure that Debian packages are there. It installs those that are missing,
# as root or through sudo.
set -euo pipefail

declare -A groups=(
	[@guests]='binutils busybox-static ccache cpio gcc iproute2 kmod libc6-dev libelf1 make
		mount netbase pahole qemu-system-x86 util-linux xz-utils'
	[@kernels]='bc bison flex libelf-dev libssl-dev lz4 perl'
)

missing=()
for word in "$@"; do
	for package in ${groups[$word]:-$word}; do
		[ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
			missing+=("$package")
	done
done

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

if [ ${#missing[@]} = 0 ]; then
	# Guest kernels come through apt, and container images ship without its lists.
	if ! compgen -G '/var/lib/apt/lists/*_Packages*' >/dev/null; then
		"${as_root[@]}" apt-get -qq update
	fi
else
	if ! "${as_root[@]}" apt-get --version >/dev/null; then
		echo "Please install these Debian packages: ${missing[*]}" >&2
		exit 1
	fi
	echo "Installing ${missing[*]}" >&2
	"${as_root[@]}" apt-get -qq update
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
		-o Dpkg::Use-Pty=0 install --no-install-recommends "${missing[@]}" |
		sed -un 's/^Setting up \([^ :]*\).*/  \1/p' >&2
fi
