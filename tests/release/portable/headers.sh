#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: headers.sh {arm64|armhf|clang|bare}
#
# Makes headers for a kernel that no guest boots, in the user's cache, and
# prints their folder. Its build/ is the KDIR.
set -euo pipefail
shopt -s inherit_errexit

harness=$(realpath "$(dirname "$0")/../../harness")
# shellcheck source=../../harness/cache.sh
. "$harness/cache.sh"

# Kbuild's own programs must be the host's.
make_foreign() {
	local headers=$1 stock=$2

	unpack "$headers" "${headers%-*}-common"
	ln -s "$stock/usr/lib" usr/lib
	ln -s "usr/src/$headers" build
	sed -i "s|^include /usr/src|include $cache/$headers/usr/src|" build/Makefile
}

# make_prepared SOURCE PLAIN PATTERN [OPTION]: the plain kernel's headers, without
# the options that match, and made with an option of make.
make_prepared() {
	grep -hvE "$3" "$harness"/config/{common,amd64,plain}.config >wanted.config
	make -s -C "$1" O="$PWD/build" -j"$(nproc)" "${@:4}" \
		KCONFIG_ALLCONFIG="$PWD/wanted.config" allnoconfig modules_prepare
	cp "$2/build/Module.symvers" build
}

case $1 in
arm64 | armhf)
	stock=$("$harness/kernel.sh" stock-6.12)
	release=$(ls "$stock/lib/modules")
	headers=linux-headers-${release%-amd64}-${1/armhf/armmp}
	private_apt "$1" bookworm bookworm-security
	cached "$headers" make_foreign "$headers" "$stock"
	;;
clang | bare)
	# Debian's headers are configured for gcc, whose options clang refuses.
	variant=('^#' LLVM=1)
	[ "$1" = clang ] || variant=('DEBUG_FS|FTRACE|KUNIT')
	plain=$("$harness/kernel.sh" plain-6.12)
	source=$("$harness/kernel.sh" source-6.12)
	cached "$1-${plain##*/}" make_prepared "$source" "$plain" "${variant[@]}"
	;;
*)
	echo "headers.sh: no target '$1'; there are arm64, armhf, clang and bare" >&2
	exit 1
	;;
esac
