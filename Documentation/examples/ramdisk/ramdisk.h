/* SPDX-License-Identifier: GPL-2.0-only */
/* The protocol: a client names its buffer, and the server moves the data and then replies. */
#ifndef RAMDISK_H
#define RAMDISK_H

#include <linux/sizes.h>
#include <linux/types.h>

#define RAMDISK_PORT		7176
#define RAMDISK_MAX_LENGTH	SZ_4M
#define RAMDISK_MAX_KEYS	8
/* The most requests that a client may have unanswered */
#define RAMDISK_DEPTH		4

struct ramdisk_request {
	__be32 tag;
	__be32 write;
	__be64 position;
	/* The buffer. Unused parts have the length 0. */
	struct {
		__be64 address;
		__be32 length;
		__be32 key;
	} parts[RAMDISK_MAX_KEYS];
};

/* A reply is the request's tag alone. A request that makes no sense ends the connection. */

#endif
