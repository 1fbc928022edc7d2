#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: unpack.sh {ARCH|trixie} PACKAGE...
#
# Unpacks into the cache whatever the host lacks of these packages and their
# dependencies, and prints the folder. Guests see it laid over the host's files.
# Installing a server's package would start the server, and load its modules.
# Of another architecture or of Debian 13, the host lacks everything.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=cache.sh
. "$(dirname "$(realpath "$0")")/cache.sh"

make_tree() {
	local folder

	[ $# = 0 ] || unpack "$@"
	rm -rf usr/share/{doc,locale,man}
	for folder in bin lib lib64 sbin; do
		[ -d $folder ] || continue
		mkdir -p usr
		cp -a $folder usr
		rm -r $folder
	done
}

arch=$1
shift
case $arch in
amd64) ;;
trixie) private_apt amd64 trixie trixie-backports ;;
*) private_apt "$arch" bookworm bookworm-security ;;
esac
[ "$arch" = amd64 ] || apt_index=()
plan=$(apt-get "${apt_index[@]}" --simulate install --no-install-recommends --no-upgrade "$@" |
	sed -n 's/^Inst \([^ ]*\) [^(]*(\([^ ]*\).*/\1=\2/p' | sort)
# shellcheck disable=SC2086 # a word for each package
cached "packages-$arch-$(sha256sum <<<"$plan" | cut -c-16)" make_tree $plan
