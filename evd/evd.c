// SPDX-License-Identifier: GPL-2.0-only
/* The life of an EVD, and all that changes its ring from outside the loop. */
#include <linux/slab.h>

#include "evd/evd.h"
#include "evd/event.h"
#include "evd/loop.h"

/* Removes the events that the loop has claimed, and leaves the others queued; see evd/loop.c. */
void kdapl_evd_cancel_batch(struct kdapl_evd *evd)
{
	int remaining = max(atomic_xchg(&evd->batch_remaining, 0), 0);

	lockdep_assert_held(&evd->lock);
	kdapl_ring_skip(&evd->ring, evd->batch_size - remaining);
	evd->cno.triggered = evd->ring.count;
	evd->batch_size = 0;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_evd_cancel_batch);

/* Lets interrupts in, between the steps of a long job. @flags are those of kdapl_evd_lock(). */
void kdapl_evd_relock(struct kdapl_evd *evd, unsigned long flags)
	__must_hold(&evd->lock)
{
	kdapl_evd_wake_waiters(evd);
	kdapl_evd_unlock(evd, flags);
	kdapl_evd_lock(evd, flags);
}

/* For an event that must not be lost. It waits in place if the ring is full. */
void kdapl_evd_post(struct kdapl_evd *evd, struct kdapl_event *event)
{
	unsigned long flags;

	kdapl_evd_lock(evd, flags);
	kdapl_evd_add(evd, event, true);
	kdapl_evd_unlock(evd, flags);
}

/*
 * Sweeps while @wanted returns true. It finishes the running sweep and at most
 * one more, so frees that come meanwhile cannot hold the caller up for good.
 */
static void evd_sweep_for_room(struct kdapl_evd *evd, bool (*wanted)(const struct kdapl_ring *ring),
			       unsigned long flags)
	__must_hold(&evd->lock)
{
	struct kdapl_ring *ring = &evd->ring;
	u32 last = ring->sweeps + ring->sweeping + 1;

	while (wanted(ring) && !kdapl_ring_sweep(ring) && (s32)(ring->sweeps - last) < 0)
		kdapl_evd_relock(evd, flags);
}

/* Copies @event into the ring. Returns -ENOSPC if the ring is full, -EIO if the EVD is dead. */
int kdapl_evd_try_post(struct kdapl_evd *evd, struct kdapl_event *event)
{
	unsigned long flags;
	int err = 0;

	kdapl_evd_lock(evd, flags);
	evd_sweep_for_room(evd, kdapl_ring_seems_full, flags);
	if (evd->dead)
		err = -EIO;
	else if (kdapl_ring_full(&evd->ring))
		err = -ENOSPC;
	else
		kdapl_evd_add(evd, event, true);
	kdapl_evd_unlock(evd, flags);
	return err;
}

/* Posts @entry by way of @event, unless an earlier one still waits there for room. */
void kdapl_evd_post_or_merge(struct kdapl_evd *evd, struct kdapl_event *event,
			     const struct kdapl_entry *entry)
{
	unsigned long flags;

	kdapl_evd_lock(evd, flags);
	/* The backlog of a closed EVD may be cleared before its producers hear of it. */
	if (!evd->cno.closed && !kdapl_event_waiting(event)) {
		event->entry = *entry;
		kdapl_evd_add(evd, event, false);
	}
	evd->cno.triggered = true;
	kdapl_evd_unlock(evd, flags);
}

/* Gives the backlog the room of withdrawn events. Returns true if there was any. */
bool kdapl_evd_relieve_backlog(struct kdapl_evd *evd)
{
	unsigned long flags;
	u32 dropped;

	if (!READ_ONCE(evd->ring.suspect))
		return false;
	kdapl_evd_lock(evd, flags);
	dropped = evd->ring.dropped;
	evd_sweep_for_room(evd, kdapl_ring_has_backlog, flags);
	dropped -= evd->ring.dropped;
	kdapl_evd_unlock(evd, flags);
	return dropped;
}

/*
 * Stops the delivery of @producer's events. Besides its indirect events there are
 * up to @most, none of them in the backlog. Call kdapl_evd_drop_indirect() next.
 */
void kdapl_evd_withdraw(struct kdapl_producer *producer, u64 most)
{
	struct kdapl_evd *evd = producer->evd;

	lockdep_assert_held(&evd->lock);
	WRITE_ONCE(producer->evd, NULL);
	kdapl_evd_suspect(evd, most + !list_empty(&producer->indirect_events));
}

/* For a producer that has withdrawn from @evd. Sleeps. */
void kdapl_evd_drop_indirect(struct kdapl_evd *evd, struct kdapl_producer *producer)
{
	struct kdapl_indirect_event *indirect;
	unsigned long flags;
	int steps, left;

	while (!list_empty(&producer->indirect_events)) {
		kdapl_evd_lock(evd, flags);
		for (steps = 0, left = 0; steps < KDAPL_RING_STEP; steps++) {
			indirect = list_first_entry_or_null(&producer->indirect_events,
							    typeof(*indirect), link);
			if (!indirect)
				break;
			left += !kdapl_ring_unlink(&evd->ring, &indirect->event);
			kdapl_indirect_deliver(indirect, NULL);
		}
		kdapl_evd_suspect(evd, left);
		kdapl_evd_unlock(evd, flags);
		cond_resched();
	}
}

static void evd_repeat_step(struct kdapl_evd *evd, bool (*step)(struct kdapl_ring *ring))
{
	unsigned long flags;
	bool done;

	do {
		kdapl_evd_lock(evd, flags);
		done = step(&evd->ring);
		kdapl_evd_wake_waiters(evd);
		kdapl_evd_unlock(evd, flags);
		cond_resched();
	} while (!done);
}

/* Removes the withdrawn events, so that their producer can come back. Sleeps. */
void kdapl_evd_sweep(struct kdapl_evd *evd)
{
	evd_repeat_step(evd, kdapl_ring_sweep);
}

/* Drops all events. Sleeps. */
void kdapl_evd_clear(struct kdapl_evd *evd)
{
	evd_repeat_step(evd, kdapl_ring_clear);
}

/* Sleeps until kdapl_evd_wake_waiters(). wait_event_lock_irq() would not cancel a batch. */
static void evd_sleep(struct kdapl_evd *evd, unsigned long flags)
	__must_hold(&evd->lock)
{
	DEFINE_WAIT(wait);

	prepare_to_wait(&evd->progress, &wait, TASK_UNINTERRUPTIBLE);
	kdapl_evd_unlock(evd, flags);
	schedule();
	finish_wait(&evd->progress, &wait);
	kdapl_evd_lock(evd, flags);
}

/* Waits for the upcall that is running, if any; not for later ones. */
void kdapl_evd_wait_upcall(struct kdapl_evd *evd)
{
	unsigned long flags, seen;

	might_sleep();
	kdapl_evd_lock(evd, flags);
	seen = evd->upcalls;
	while (evd->cno.caller.task && evd->upcalls == seen)
		evd_sleep(evd, flags);
	kdapl_evd_unlock(evd, flags);
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_evd_wait_upcall);

/* Like kdapl_evd_wait_upcall(), unless the running upcall could be waiting for the caller. */
void kdapl_evd_wait_upcall_if_safe(struct kdapl_evd *evd)
{
	if (!kdapl_cno_may_sleep(&evd->cno) || !kdapl_in_upcall())
		kdapl_evd_wait_upcall(evd);
}

/* Waits until upcalls have dealt with the events that name @handle now. */
void kdapl_evd_drain(struct kdapl_evd *evd, DAT_HANDLE handle)
{
	struct kdapl_ring *ring = &evd->ring;
	unsigned long flags;
	u32 goal;

	kdapl_evd_lock(evd, flags);
	goal = kdapl_ring_taken(ring) + kdapl_ring_reach(ring, handle);
	while (!evd->dead && kdapl_cno_delivers(&evd->cno) && ring->count &&
	       (s32)(kdapl_ring_taken(ring) - goal) < 0) {
		/* The events may be of the kind that notifies nobody. */
		evd->cno.triggered = true;
		evd_sleep(evd, flags);
	}
	kdapl_evd_unlock(evd, flags);
	kdapl_evd_wait_upcall(evd);
}

/* Returns -EBUSY if more than @length events are queued. One caller at a time. */
int kdapl_evd_resize(struct kdapl_evd *evd, u32 length)
{
	struct kdapl_resize resize = { kdapl_ring_alloc(length), length };
	unsigned long flags;
	int err;

	if (!resize.entries)
		return -ENOMEM;
	do {
		kdapl_evd_lock(evd, flags);
		err = kdapl_ring_resize(&evd->ring, &resize);
		kdapl_evd_unlock(evd, flags);
		cond_resched();
	} while (err == -EAGAIN);
	kvfree(resize.entries);
	return err;
}

/* @evd must be zeroed. It has no CQ until a connection claims one, and upcalls are off. */
int kdapl_evd_init(struct kdapl_evd *evd, const struct kdapl_evd_attr *attr)
{
	int i;

	if (kdapl_ring_init(&evd->ring, attr->length, attr->ops->withdrawn))
		return -ENOMEM;
	spin_lock_init(&evd->lock);
	init_waitqueue_head(&evd->progress);
	evd->handle = attr->handle;
	evd->hca = attr->hca;
	evd->cq_attr = attr->cq;
	evd->ops = attr->ops;
	for (i = 0; i < KDAPL_UPCALL_BATCH; i++)
		kdapl_event_init(&evd->batch[i], evd);
	kdapl_cq_set_init(evd);
	kdapl_cno_init(&evd->cno, attr->context, attr->wq,
		       attr->has_cpu ? attr->cpu : WORK_CPU_UNBOUND, kdapl_evd_loop);
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_evd_init);

/* Ends upcalls for good; kdapl_evd_wait_upcall() waits for the last one. CQs are still drained. */
void kdapl_evd_close(struct kdapl_evd *evd)
{
	unsigned long flags;

	kdapl_evd_lock(evd, flags);
	WRITE_ONCE(evd->cno.closed, true);
	kdapl_cno_set_policy(&evd->cno, DAT_UPCALL_TEARDOWN, NULL);
	kdapl_evd_wake_waiters(evd);
	kdapl_evd_unlock(evd, flags);
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_evd_close);

/*
 * The caller has closed the EVD and its CQs, made it unreachable, and waited an
 * RCU grace period. It frees the memory after another grace period.
 */
void kdapl_evd_destroy(struct kdapl_evd *evd)
{
	/* With no CQ left, the poller starts neither the timer nor the work again. */
	timer_delete_sync(&evd->arm_timer);
	cancel_work_sync(&evd->error_work);
	kdapl_cno_destroy(&evd->cno);
	kdapl_evd_clear(evd);
	kvfree(evd->ring.entries);
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_evd_destroy);
