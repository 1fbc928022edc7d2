#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: check-source.sh SOURCE HEADERS VERSION
#
# Prints why SOURCE is not that of the kernel with those HEADERS and that VERSION, such as
# 6.12.9. If it is, it prints nothing.
if [ ! -e "$1/drivers/nvme/host/fabrics.h" ]; then
	echo "$1 has no NVMe source; name the source of Linux $3 with KSRC="
	exit
fi
version=$(sed -En 's/^(VERSION|PATCHLEVEL|SUBLEVEL) = //p' "$1/Makefile" | paste -sd.)
if [ "$version" != "$3" ]; then
	echo "$1 is Linux $version, but the kernel is $3"
	exit
fi
# Distributions backport without a new version.
for header in blk-mq.h blk_types.h blkdev.h nvme.h nvme-rdma.h; do
	if ! cmp -s "$1/include/linux/$header" "$2/include/linux/$header"; then
		echo "$1 is not this kernel's source: its include/linux/$header differs"
		exit
	fi
done
