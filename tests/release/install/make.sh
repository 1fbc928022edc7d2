#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Stands in for make in the guest. An emulated compiler takes a minute for each
# file, so when kbuild is asked for modules, the host compiles them from the
# files that the guest has. All else is left to the real make.
set -euo pipefail
shopt -s nullglob

if [ "${1:-}" != -C ] || [[ ${3:-} != M=* ]] || [[ ${4:-} != @(modules|clean) ]]; then
	exec -a make /usr/bin/make "$@"
fi
test -e "$2/Module.symvers"
# DKMS cleans before and after, in a copy that it then deletes.
[ "$4" = modules ] || exit 0

source=${3#M=}
installed=(/usr/{include,lib,share}/kdap[l] /var/lib/dkms/kdapl/kernel-*/module/*.symvers)
tar -c --exclude=.git --exclude='*.ko' -f /share/request.part -C "$source" . \
	${installed:+-C / "${installed[@]#/}"}
mv /share/request.part /share/request.tar
while [ -e /share/request.tar ]; do
	sleep 0.2
done
tar -C "$source" -xf /share/built.tar
