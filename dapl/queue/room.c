// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reserving the slots of a request queue. Posts know nothing of it: until its holder ends a
 * reservation, the slots that it has used count twice, which errs on the safe side.
 */
#include "dapl/queue/room.h"
#include "dapl/queue/submit.h"

static bool room_fits(const struct kdapl_queue *queue, u32 slots)
{
	return (u64)kdapl_queue_outstanding(queue) + queue->room->reserved + slots <= queue->limit;
}

/* Whether an event that the ring had no room for still occupies one of @slots more slots */
static bool room_is_backlogged(const struct kdapl_queue *queue, u32 slots)
{
	/* A WQE joins the backlog before room_fits() can see it retired. */
	if (likely(!data_race(kdapl_ring_has_backlog(&queue->attr.evd->ring))))
		return false;
	/* Other reservations and revocations may come first. */
	slots += queue->room->reserved + queue->attr.depth - queue->limit;
	while (slots--)
		if (kdapl_event_waiting(&kdapl_queue_wqe(queue, queue->head + slots)->event))
			return true;
	return false;
}

/* The event queues behind any backlog, whose WQEs are thus free by the time it is delivered. */
static void room_announce(struct kdapl_queue *queue)
{
	WRITE_ONCE(queue->room->wanted, 0);
	queue->slow_flags &= ~KDAPL_SLOW_ROOM;
	if (kdapl_event_waiting(&queue->room->event))
		return;
	queue->room->nr_events++;
	kdapl_evd_add(queue->attr.evd, &queue->room->event, true);
}

/* After anything that may have made room */
void kdapl_room_serve(struct kdapl_queue *queue)
{
	struct kdapl_room *room = queue->room;

	lockdep_assert_held(&queue->attr.evd->lock);
	lockdep_assert_held(&queue->lock);

	if (!room || !room->wanted || queue->post_error)
		return;
	if (room_fits(queue, room->wanted)) {
		room_announce(queue);
		return;
	}
	queue->slow_flags |= KDAPL_SLOW_ROOM;
	if (queue->qp)
		kdapl_queue_submit(queue);
	/* No completion is due for these. */
	if (queue->unsignalled &&
	    (u64)queue->unsignalled + room->reserved + room->wanted > queue->limit)
		kdapl_queue_post_drain(queue);
}

/* After a change under queue->lock. With @ended, the connection has, which wakes any waiter. */
void kdapl_room_recheck(struct kdapl_queue *queue, bool ended)
{
	struct kdapl_evd *evd;
	unsigned long flags;

	if (!queue->room || likely(!READ_ONCE(queue->room->wanted)))
		return;
	guard(rcu)();
	evd = READ_ONCE(queue->attr.evd);
	if (!evd)
		return;
	kdapl_evd_lock(evd, flags);
	spin_lock(&queue->lock);
	if (ended && queue->room->wanted && !queue->post_error)
		room_announce(queue);
	else if (queue->attr.evd == evd)
		kdapl_room_serve(queue);
	spin_unlock(&queue->lock);
	kdapl_evd_unlock(evd, flags);
}

static DAT_RETURN room_try_reserve(struct kdapl_queue *queue, u32 slots)
{
	if (slots - 1 >= queue->attr.depth)
		return BAD_ARG(2);
	if (unlikely(!room_fits(queue, slots) || room_is_backlogged(queue, slots))) {
		WRITE_ONCE(queue->room->wanted, min_not_zero(queue->room->wanted, slots));
		return FAILURE(QUEUE_FULL);
	}
	queue->room->reserved += slots;
	return DAT_SUCCESS;
}

DAT_RETURN kdapl_room_reserve(struct kdapl_queue *queue, u32 slots)
{
	unsigned long flags;
	DAT_RETURN ret;

	spin_lock_irqsave(&queue->lock, flags);
	ret = queue->post_error ?: room_try_reserve(queue, slots);
	spin_unlock_irqrestore(&queue->lock, flags);
	if (unlikely(ret))
		kdapl_room_recheck(queue, false);
	return ret;
}

DAT_RETURN kdapl_room_unreserve(struct kdapl_queue *queue, u32 slots)
{
	unsigned long flags;
	bool held;

	spin_lock_irqsave(&queue->lock, flags);
	held = slots - 1 < queue->room->reserved;
	if (likely(held))
		queue->room->reserved -= slots;
	spin_unlock_irqrestore(&queue->lock, flags);
	kdapl_room_recheck(queue, false);
	return held ? DAT_SUCCESS : BAD_ARG(2);
}
