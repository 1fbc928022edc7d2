// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fences and the limit on Reads, kept in software for siw. While siw waits for either, it
 * answers none of the peer's Reads, so two ends could wait for each other. We hold the WQE
 * back instead, and a later completion has it submitted.
 */
#include "dapl/queue/sw_fence.h"

/* Counts the unfinished Reads before @index. Reads end in order among themselves. */
static u32 sw_fence_reads_under_way(struct kdapl_queue *queue, u32 index)
{
	u32 tail = READ_ONCE(queue->tail), reads = 0;

	while (index != tail) {
		const struct kdapl_entry *entry = &kdapl_queue_wqe(queue, --index)->event.entry;

		if (entry->op != DAT_DTO_RDMA_READ)
			continue;
		if (READ_ONCE(entry->flags) & KDAPL_DONE)
			break;
		reads++;
	}
	return reads;
}

/* Whether the WQE at @index must wait: for its fence, or as a Read beyond the agreed depth */
bool kdapl_sw_fence_holds(struct kdapl_queue *queue, u32 index)
{
	const struct kdapl_entry *entry = &kdapl_queue_wqe(queue, index)->event.entry;
	bool holds;

	lockdep_assert_held(&queue->lock);

	if (!(entry->flags & KDAPL_FENCE) && entry->op != DAT_DTO_RDMA_READ)
		return false;
	WRITE_ONCE(queue->fenced, true);
	/* Pairs with the barrier in kdapl_sw_fence_waiting(). */
	smp_mb();
	if (entry->flags & KDAPL_FENCE)
		holds = READ_ONCE(queue->tail) != index;
	else
		holds = sw_fence_reads_under_way(queue, index) >= queue->attr.max_reads;
	WRITE_ONCE(queue->fenced, holds);
	return holds;
}

/* After a completion: whether to call kdapl_queue_submit_deferred() */
bool kdapl_sw_fence_waiting(const struct kdapl_queue *queue)
{
	/* Either we see the WQE waiting, or kdapl_sw_fence_holds() sees our completion. */
	smp_mb();
	return READ_ONCE(queue->fenced);
}
