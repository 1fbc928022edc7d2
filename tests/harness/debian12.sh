#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: debian12.sh COMMAND...
#
# Runs a command on Debian 12, whose compilers, emulator and programs the tests use.
# Any other host gets a root of it in the cache, which belongs to the user.
set -euo pipefail
shopt -s inherit_errexit

if grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
	exec "$@"
fi

harness=$(dirname "$(realpath "$0")")
# shellcheck source=cache.sh
. "$harness/cache.sh"

make_root() {
	echo "Making a Debian 12 root for the tests, once"
	mmdebstrap --quiet --variant=minbase --include=fakeroot,make bookworm |
		tar -x --no-same-owner --exclude='./dev/*'
	# That is all the privilege that packages.sh needs in here.
	ln -s /usr/bin/fakeroot usr/local/bin/sudo
}

"$harness/packages.sh" bubblewrap debian-archive-keyring mmdebstrap uidmap
root=$(cached debian-12 make_root)
# In a user namespace a real chown fails with an error that fakeroot does not hide.
export FAKEROOTDONTTRYCHOWN=1 LC_ALL=C.UTF-8 PATH=/usr/local/bin:/usr/bin:/usr/sbin
exec "$harness/enter.sh" "$root" "$@"
