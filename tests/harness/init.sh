#!/boot/busybox sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=dash
#
# A guest's first process. Once the host's files are mounted, the links that
# make up the root lead somewhere, and the host's programs take over.
set -e
busybox=/boot/busybox

$busybox mount -t proc proc /proc
$busybox mount -t sysfs sysfs /sys
$busybox mount -t devtmpfs devtmpfs /dev
# A test may boot with debugfs=off.
$busybox mount -t debugfs debugfs /sys/kernel/debug || true
$busybox ln -s /proc/self/fd /dev/fd
$busybox ln -s fd/0 /dev/stdin
$busybox ln -s fd/1 /dev/stdout
$busybox ln -s fd/2 /dev/stderr

for module in /boot/*.ko; do
	[ ! -e "$module" ] || $busybox insmod "$module"
done
options=trans=virtio,version=9p2000.L,msize=262144
# What the user has unpacked is the user's, so a setuid bit would take root away.
$busybox mount -t 9p -o "$options,ro,nosuid,cache=loose" host /host
$busybox mount -t 9p -o "$options" share /share

for online in /sys/devices/system/cpu/cpu[1-9]*/online; do
	[ ! -e "$online" ] || echo 1 >"$online"
done

exec /bin/bash /boot/agent.sh
