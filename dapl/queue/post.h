/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The steps that every post to an EP takes, under queue->lock: find a free WQE, fill it, add
 * it, and have it submitted. dapl/ep/post.c fills in transfers, and dapl/mr/ the work on keys.
 */
#ifndef KDAPL_DAPL_QUEUE_POST_H
#define KDAPL_DAPL_QUEUE_POST_H

#include <trace/events/kdapl.h>

#include "dapl/queue/submit.h"

#define KDAPL_QUEUE_FULL	OUT_OF(MEMORY)

DAT_RETURN kdapl_queue_load_binding(struct kdapl_queue *queue, DAT_LMR_CONTEXT context,
				    DAT_HANDLE_TYPE type, DAT_MEM_PRIV_FLAGS needed);
void kdapl_queue_trace_post(struct kdapl_queue *queue) __cold;
void kdapl_queue_end_post(struct kdapl_queue *queue, DAT_RETURN ret, DAT_COMPLETION_FLAGS dto_flags,
			  unsigned long flags) __releases(&queue->lock);
bool kdapl_queue_make_room(struct kdapl_queue *queue);

/* Whether @wqe, at an @index that is not before the head, may be filled */
static inline bool kdapl_wqe_is_free(const struct kdapl_queue *queue, const struct kdapl_wqe *wqe,
				     u32 index)
{
	/* Pairs with the release in queue_retire(), after the last use of the WQE. */
	return likely(index - smp_load_acquire(&queue->tail) < queue->limit) &&
	       likely(!kdapl_event_waiting(&wqe->event));
}

/* Whether the WQE @ahead places beyond the head is free */
static inline bool kdapl_queue_has_room(const struct kdapl_queue *queue, u32 ahead)
{
	u32 index = queue->head + ahead;

	return kdapl_wqe_is_free(queue, kdapl_queue_wqe(queue, index), index);
}

/* Accepts the post. @wqe is the one at @head, and its other members are filled. */
static inline void kdapl_queue_add(struct kdapl_queue *queue, struct kdapl_wqe *wqe, u32 head,
				   u8 op, u64 cookie, u8 flags, u8 segments)
{
	struct kdapl_entry *entry = &wqe->event.entry;

	lockdep_assert_held(&queue->lock);

	entry->cookie = cookie;
	entry->op = op;
	entry->status = DAT_DTO_SUCCESS;
	entry->flags = flags;
	entry->segments = segments;
	WRITE_ONCE(queue->head, head + 1);
	if (trace_kdapl_post_enabled())
		kdapl_queue_trace_post(queue);
}

/*
 * Under RCU, after a post that gave @ret: whether to repeat it. Room in a full queue may be
 * waiting in a CQ that nobody has polled. The last try is for room that another CPU has made.
 */
static inline bool kdapl_queue_try_again(struct kdapl_queue *queue, DAT_RETURN ret, bool *last_try)
{
	if (likely(ret != KDAPL_QUEUE_FULL) || *last_try)
		return false;
	*last_try = !kdapl_queue_make_room(queue);
	return true;
}

#endif
