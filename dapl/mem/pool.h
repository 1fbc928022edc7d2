/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The pool of keys of a PZ, for dat_ep_expose(). EPs of different EVDs share it, so it has no
 * lock: a key is taken by setting its bit. The chunks only grow, under ia->mutex.
 */
#ifndef KDAPL_DAPL_MEM_POOL_H
#define KDAPL_DAPL_MEM_POOL_H

#include <linux/bitops.h>
#include <linux/list.h>

struct kdapl_memory;
struct kdapl_pz;

struct kdapl_pool_chunk {
	/* Also set for the places that have no key */
	unsigned long busy;
	struct kdapl_pool_chunk *next;
	struct kdapl_memory *keys[BITS_PER_LONG];
};

struct kdapl_pool_member {
	struct kdapl_pool_chunk *chunk;
	/* In the list of the queue that has exposed it, under queue->lock */
	struct list_head link;
	u8 index;
	/* It has left that list, and waits for kdapl_pool_settle(). Under memory->lock. */
	bool given_back;
};

void kdapl_pool_revoke(struct kdapl_pz *pz, struct list_head *keys);
void kdapl_pool_free_keys(struct kdapl_pz *pz);
void kdapl_pool_free_chunks(struct kdapl_pz *pz);

static inline void kdapl_pool_put(struct kdapl_pool_member *member)
{
	clear_bit_unlock(member->index, &member->chunk->busy);
}

#endif
