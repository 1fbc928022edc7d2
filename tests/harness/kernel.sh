#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: kernel.sh {stock|plain|debug|source}-{6.1|6.12|rt|newest}
#        kernel.sh plain-{arm64|ppc64le|s390x}
#
# Makes a guest kernel in the user's cache, if it is not there yet, and prints
# its folder. That holds vmlinuz, build/ (the KDIR) and lib/modules/RELEASE/.
# Nothing is installed: Debian's packages are only unpacked. The folder of
# stock-newest is also a root for enter.sh, with the compiler that its series needs.
set -euo pipefail
shopt -s inherit_errexit

harness=$(dirname "$(realpath "$0")")
# shellcheck source=cache.sh
. "$harness/cache.sh"
configs=$harness/config
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "kernel.sh: $*" >&2
	exit 1
}

package_version() {
	apt-cache "${apt_index[@]}" show --no-all-versions "$1" | sed -n 's/^Version: //p' | grep . ||
		die "apt knows no package $1; run apt-get update"
}

# package_depends PACKAGE PATTERN: its dependencies that match
package_depends() {
	apt-cache "${apt_index[@]}" depends "$1" | sed -n 's/^ *|\?Depends: //p' | grep -E "$2"
}

# Most of depmod's time would go to hardware that no guest has.
index_modules() {
	rm -rf lib/modules/"$1"/kernel/{sound,drivers/{gpu,iio,infiniband/hw,media,staging,usb}} \
		lib/modules/"$1"/kernel/drivers/net/{ethernet,wireless}
	depmod -b . "$1"
}

make_stock() {
	local release=$1 headers=linux-headers-$1 parts

	mapfile -t parts < <(package_depends "$headers" '^linux-(kbuild|headers)')
	unpack "linux-image-$release" "$headers" "${parts[@]}"
	[ -e lib ] || ln -s usr/lib lib
	ln -s "boot/vmlinuz-$release" vmlinuz
	ln -s "usr/src/$headers" build
	# shellcheck disable=SC2016 # make expands it
	sed -i 's|^include /usr/src|include $(dir $(realpath $(lastword $(MAKEFILE_LIST))))..|' \
		build/Makefile
	index_modules "$release"
}

# needed PACKAGE...: they and all that they depend on, as NAME=VERSION
needed() {
	apt-get "${apt_index[@]}" --simulate --no-install-recommends install "$@" |
		sed -n 's/^Inst \([^ ]*\) (\([^ ]*\).*/\1=\2/p'
}

make_newest() {
	local folder release

	unpack "$@"
	for folder in bin lib lib64 sbin; do
		ln -s usr/$folder $folder
	done
	ln -s mawk usr/bin/awk
	release=$(ls lib/modules)
	ln -s "usr/src/linux-headers-$release" build
	ln -s "lib/modules/$release/vmlinuz" vmlinuz
	index_modules "$release"
}

make_source() {
	unpack "$1=$2"
	tar -xf "usr/src/$1.tar.xz" --strip-components=1
	rm -r usr/src usr/share
}

show_progress() {
	awk -W interactive -v name="$1" '
		NR % 250 == 0 { print "Building " name ": " NR " steps done" }' 2>/dev/null
}

make_built() {
	local name=$1 source=$2 dropped
	# The flags give the same code a tenth sooner.
	local -a kmake=("${within[@]}" env -u MAKEFLAGS -u KDIR make -C "$source" O="$PWD/build"
		-j"$(nproc)" KBUILD_BUILD_USER=kdapl KCFLAGS='-ftrack-macro-expansion=0 -w -Wno-address'
		"${cross[@]}")

	shift 2
	echo "Building the $name kernel, once; this takes 10 to 15 minutes on two cores"
	KCONFIG_CONFIG=wanted.config "$source/scripts/kconfig/merge_config.sh" -m "$@" >/dev/null
	"${kmake[@]}" -s KCONFIG_ALLCONFIG="$PWD/wanted.config" allnoconfig
	# Kconfig drops an option without a word when a dependency is missing.
	dropped=$(grep ^CONFIG wanted.config | grep -vxFf build/.config) &&
		die "$name lacks: $dropped"
	"${kmake[@]}" "${image##*/}" modules | show_progress "$name"
	"${kmake[@]}" -s INSTALL_MOD_PATH="$PWD" modules_install
	cp "build/$image" vmlinuz
	find build -name '*.[oa]' -delete
	# Newer kernels note their folder, which cached() is about to rename.
	sed -i 's|\.partial/build$|/build|' build/Makefile
	[ ${#cross[@]} = 0 ] || sed -i "1i $(printf 'export %s\\n' "${cross[@]}")" build/Makefile
}

flavour=${1%%-*}
series=${1#*-}
within=() cross=() arch=amd64 image=arch/x86/boot/bzImage
source_package=linux-source-6.12 meta=linux-image-6.12-amd64
case $series in
6.1) meta=linux-image-amd64 source_package=linux-source-6.1 ;;
6.12) ;;
rt) meta=linux-image-6.12-rt-amd64 ;;
arm64) arch=arm64 image=arch/arm64/boot/Image cross=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-) ;;
ppc64le) arch=ppc64el image=vmlinux cross=(ARCH=powerpc CROSS_COMPILE=powerpc64le-linux-gnu-) ;;
s390x) arch=s390x image=arch/s390/boot/bzImage cross=(ARCH=s390 CROSS_COMPILE=s390x-linux-gnu-) ;;
newest)
	private_apt amd64 trixie trixie-backports
	apt_index=(-t trixie-backports)
	meta=linux-headers-amd64
	source_package=linux-source-$(package_version $meta | cut -d. -f1,2)
	;;
*) die "no kernel series '$series'; there are 6.1, 6.12, rt, newest, arm64, ppc64le and s390x" ;;
esac
[[ $arch = amd64 || $flavour = @(plain|source) ]] || die "$series has only the flavour plain"

case $1 in
stock-newest)
	packages=$(needed linux-headers-amd64 bash bc binutils bison coreutils dash diffutils \
		findutils flex gcc grep gzip kmod libc6-dev libelf-dev libssl-dev lz4 make mawk \
		perl-base sed)
	headers=$(grep '^linux-headers-.*-amd64=' <<<"$packages")
	# shellcheck disable=SC2086 # a word for each package
	cached "$1-$(sha256sum <<<"$packages" | cut -c-16)" make_newest $packages \
		"${headers/headers/binary}" "${headers/headers/modules}"
	;;
stock-*)
	package=$(package_depends "$meta" ^linux-image) ||
		die "apt knows no package $meta; run apt-get update"
	version=$(package_version "$package")
	cached "${1%-6*}-$version" make_stock "${package#linux-image-}"
	;;
source-*)
	# The source can be ahead of the signed kernel, and kdapl_nvme needs the two to match.
	version=$(package_version "$meta")
	cached "source-$version" make_source "$source_package" "$version"
	;;
plain-* | debug-*)
	fragments=("$configs"/{common,"$arch","$flavour"}.config)
	[[ $series != @(rt|newest) ]] || fragments+=("$configs/$series.config")
	[ "$series" != newest ] || within=("$harness/enter.sh" "$("$0" stock-newest)")
	version=$(package_version "$meta")
	options=$(grep -hE '^(# )?CONFIG' "${fragments[@]}" | sort | sha256sum | cut -c-8)
	source=$("$0" "source-$series")
	cached "$flavour-$version-$options" make_built "$1" "$source" "${fragments[@]}"
	;;
*) die "no kernel flavour '$flavour'; there are stock, plain and debug" ;;
esac
