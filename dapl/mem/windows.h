/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Local memory that is neither contiguous for the device nor small enough for one key. It gets
 * a row of keys that overlap by half, so that a segment of up to half a key lies within one.
 */
#ifndef KDAPL_DAPL_MEM_WINDOWS_H
#define KDAPL_DAPL_MEM_WINDOWS_H

#include "dapl/mem/memory.h"

struct kdapl_window {
	struct kdapl_key key;
	/* The device segments from the window's first byte on */
	struct kdapl_sg_cursor bytes;
	u64 start;
	u32 lkey;
};

struct kdapl_windows {
	struct rcu_head rcu;
	/* Window n > 0 starts at @base + n * @stride. */
	u64 base;
	u32 stride;
	u32 count;
	struct kdapl_window at[];
};

struct kdapl_sg_cursor kdapl_memory_cursor(const struct kdapl_memory *memory, u64 address);
u32 kdapl_windows_split(const struct kdapl_windows *windows, struct ib_sge *sge, u32 room);

#endif
