#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: unpack-source.sh PACKAGE
#
# DKMS runs this in the build folder. It unpacks there, of one of Debian's linux-source
# packages, what kdapl_nvme includes and what check-source.sh compares.
exec tar -xf "/usr/src/$1.tar.xz" --wildcards "$1/Makefile" "$1/drivers/nvme/host/*.h" \
	"$1/include/linux/blk*.h" "$1/include/linux/nvme*.h"
