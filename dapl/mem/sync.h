/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_MEM_SYNC_H
#define KDAPL_DAPL_MEM_SYNC_H

#include <linux/sizes.h>

#include "dapl/mem/memory.h"

/* A sync may be a copy, so a longer one is not made with interrupts off. */
#define KDAPL_MAX_LOCKED_SYNC	SZ_64K

void kdapl_memory_sync(struct kdapl_memory *memory, u64 address, u32 length,
		       enum kdapl_sync why);
void kdapl_sync_triplets(const DAT_LMR_TRIPLET *segments, int count, u32 length,
			 enum kdapl_sync why);
void kdapl_sync_segments(struct kdapl_pz *pz, const struct ib_sge *sge, const u32 *contexts,
			 int count, u32 length, enum kdapl_sync why);

static inline bool kdapl_sync_is_long(u64 length)
{
	return length > KDAPL_MAX_LOCKED_SYNC;
}

#endif
