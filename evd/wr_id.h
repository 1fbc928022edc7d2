/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The format of a work request's id. It is no pointer to a queue, so a completion that
 * outlives its queue is recognised and dropped.
 *
 *    63          44 43    32 31         3     2       1     0
 *   +--------------+--------+------------+---------+-------+---+
 *   |  generation  |  slot  | WQE index  | special | drain | 1 |   for an EP's queue
 *   +--------------+--------+------------+---------+-------+---+
 *   |          address of a struct kdapl_srq_buffer        | 0 |   for an SRQ
 *   +------------------------------------------------------+---+
 *
 * slot:	the queue's place in the table of its CQ; see struct kdapl_cq_users
 * generation:	counts the queues that the CQ has had, and so tells a slot's users apart
 * WQE index:	the low bits of the queue's free-running index
 * special:	the WQE is more than a Send, Receive, Write or Read that notifies
 * drain:	the request has no WQE, and follows all those before the index
 *
 * The generation, the slot and the low bit make up the queue's base id.
 */
#ifndef KDAPL_EVD_WR_ID_H
#define KDAPL_EVD_WR_ID_H

#include <linux/bits.h>
#include <linux/kernel.h>

#define KDAPL_WR_ID_QUEUE		BIT(0)
#define KDAPL_WR_ID_DRAIN		BIT(1)
#define KDAPL_WR_ID_SPECIAL		BIT(2)
#define KDAPL_WR_ID_INDEX_SHIFT		3
#define KDAPL_WR_ID_SLOT_SHIFT		32
#define KDAPL_WR_ID_GENERATION_SHIFT	44
#define KDAPL_WR_ID_SLOTS		BIT(KDAPL_WR_ID_GENERATION_SHIFT - KDAPL_WR_ID_SLOT_SHIFT)

static inline u64 kdapl_wr_id_base(u64 generation, u64 slot)
{
	return generation << KDAPL_WR_ID_GENERATION_SHIFT | slot << KDAPL_WR_ID_SLOT_SHIFT |
	       KDAPL_WR_ID_QUEUE;
}

static inline u64 kdapl_wr_id_of_wqe(u64 base, u32 index, bool special)
{
	return base | index << KDAPL_WR_ID_INDEX_SHIFT | (special ? KDAPL_WR_ID_SPECIAL : 0);
}

static inline u64 kdapl_wr_id_of_drain(u64 base, u32 index)
{
	return kdapl_wr_id_of_wqe(base, index, false) | KDAPL_WR_ID_DRAIN;
}

static inline u64 kdapl_wr_id_of_buffer(const void *buffer)
{
	return (uintptr_t)buffer;
}

/* NULL if @id belongs to an EP's queue, or is the 0 that a driver may give for an error */
static inline void *kdapl_wr_id_buffer(u64 id)
{
	return id & KDAPL_WR_ID_QUEUE ? NULL : (void *)(uintptr_t)id;
}

/* @mask is one less than the size of the table, a power of two up to %KDAPL_WR_ID_SLOTS. */
static inline u32 kdapl_wr_id_slot(u64 id, u32 mask)
{
	return id >> KDAPL_WR_ID_SLOT_SHIFT & mask;
}

static inline bool kdapl_wr_id_has_base(u64 id, u64 base)
{
	return id & KDAPL_WR_ID_QUEUE && upper_32_bits(id) == upper_32_bits(base);
}

static inline bool kdapl_wr_id_is_drain(u64 id)
{
	return id & KDAPL_WR_ID_DRAIN;
}

/* How far the index in @id lies beyond @index */
static inline u32 kdapl_wr_id_distance(u64 id, u32 index)
{
	return (lower_32_bits(id) - (index << KDAPL_WR_ID_INDEX_SHIFT)) >> KDAPL_WR_ID_INDEX_SHIFT;
}

#endif
