# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# For the scripts that keep things in the user's cache.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/kdapl
mkdir -p "$cache"

# Container images turn apt's index off, so that each call would spend a second on making it.
apt_index=(-o "Dir::Cache::pkgcache=$cache/apt.bin" -o Dir::Cache::srcpkgcache=)

# unpack PACKAGE...: into the current folder
unpack() {
	local deb

	echo "Fetching $*" >&2
	apt-get "${apt_index[@]}" -qq -o APT::Sandbox::User=root download "$@" >&2
	for deb in *.deb; do
		dpkg -x "$deb" .
		rm "$deb"
	done
}

# private_apt ARCH SUITE...: lets apt see those packages, and none as installed,
# without changing the host's own lists.
private_apt() {
	local arch=$1 state=$cache/apt-$1 suite archive

	shift
	mkdir -p "$state/lists/partial"
	for suite in "$@"; do
		archive=debian
		[[ $suite != *-security ]] || archive=debian-security
		echo "deb http://deb.debian.org/$archive $suite main"
	done >"$state/sources.list"
	cat >"$state/apt.conf" <<-EOF
		APT::Architecture "$arch";
		APT::Architectures { "$arch"; };
		Dir::Cache "$state";
		Dir::State "$state";
		Dir::State::status "/dev/null";
		Dir::Etc::SourceList "$state/sources.list";
		Dir::Etc::SourceParts "/dev/null";
	EOF
	export APT_CONFIG=$state/apt.conf
	flock "$state" apt-get -qq -o APT::Sandbox::User=root update >&2
}

# cached NAME COMMAND...: prints the entry's folder, running COMMAND to make it
# if need be. It is made aside and renamed, so it is either whole or absent.
cached() (
	entry=$cache/$1
	shift
	exec 9>"$entry.lock"
	[ -d "$entry" ] || flock 9
	if [ ! -d "$entry" ]; then
		trap 'rm -rf "$entry.partial"' EXIT
		trap 'exit 130' INT TERM HUP
		rm -rf "$entry.partial"
		mkdir "$entry.partial"
		cd "$entry.partial" || exit
		"$@" >&2
		mv "$entry.partial" "$entry"
	fi
	echo "$entry"
)
