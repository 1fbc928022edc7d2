#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: system.sh KERNEL PACKAGES
#
# Runs in a guest. Makes /mnt/system a Debian system that can be installed into:
# the host's files and the unpacked PACKAGES, with all changes kept in memory.
set -euo pipefail

kernel=$1
packages=$2
release=$(uname -r)
root=/mnt/system

modprobe overlay
mount -t tmpfs tmpfs /mnt
mkdir $root /mnt/changes /mnt/work
cp -rT "$packages" /mnt/changes
mount -t overlay -o lowerdir=/host,upperdir=/mnt/changes,workdir=/mnt/work overlay $root

# Without the host's kernels, packages and modprobe settings.
for folder in boot etc/modprobe.d tmp usr/lib/modules usr/src var/lib/dkms var/lib/dpkg; do
	mkdir -p $root/$folder
	mount -t tmpfs tmpfs $root/$folder
done
for folder in dev proc share sys; do
	mkdir -p $root/$folder
	mount --bind /$folder $root/$folder
done
mkdir $root/var/lib/dpkg/{info,updates}
touch $root/var/lib/dpkg/status

# A few of the kernel's modules: under emulation, depmod takes minutes for all.
cd "$kernel/lib/modules/$release"
modules=$root/lib/modules/$release
mkdir "$modules"
cp modules.{builtin,builtin.modinfo,order} "$modules"
modprobe --show-depends --all rdma_cm rpcrdma |
	sed -n "s|^insmod /lib/modules/$release/||p" | sort -u | xargs cp --parents -t "$modules"
ln -s "$kernel/build" "$modules/build"
depmod -b $root

install -D "$(dirname "$0")/make.sh" $root/usr/local/bin/make
