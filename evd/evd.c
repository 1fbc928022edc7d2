// SPDX-License-Identifier: GPL-2.0-only
/* An event dispatcher's queue: posting, dequeueing and resizing. */
#include <linux/slab.h>

#include "evd/evd.h"

int kdapl_status_errno(DAT_DTO_COMPLETION_STATUS status)
{
	switch (status) {
	case DAT_DTO_SUCCESS:
		return 0;
	case DAT_DTO_ERR_FLUSHED:
		return -ECANCELED;
	case DAT_DTO_ERR_LOCAL_LENGTH:
		return -EMSGSIZE;
	case DAT_DTO_ERR_LOCAL_PROTECTION:
		return -EFAULT;
	case DAT_DTO_ERR_BAD_RESPONSE:
		return -EPROTO;
	case DAT_DTO_ERR_REMOTE_ACCESS:
		return -EACCES;
	case DAT_DTO_ERR_REMOTE_RESPONDER:
		return -EREMOTEIO;
	case DAT_DTO_ERR_TRANSPORT:
		return -ECOMM;
	case DAT_DTO_ERR_RECEIVER_NOT_READY:
		return -ENOBUFS;
	default:
		return -EIO;
	}
}

/* What differs from one good transfer to the next */
static __always_inline void describe_transfer(const struct kdapl_entry *entry, DAT_DTOS op,
					      DAT_EVENT *event)
{
	DAT_DTO_COMPLETION_EVENT_DATA *data = &event->event_data.dto_completion_event_data;

	data->operation = op;
	data->ep_handle = entry->handle;
	data->user_cookie.as_64 = entry->cookie;
	data->transfered_length = entry->length;
	data->rmr_context = entry->key;
}

static __always_inline void expand_transfer(const struct kdapl_entry *entry, DAT_EVENT *event)
{
	describe_transfer(entry, entry->op, event);
	event->event_data.dto_completion_event_data.status = entry->status;
	event->event_number = DAT_DTO_COMPLETION_EVENT;
}

void kdapl_expand_completion(const struct kdapl_entry *entry, DAT_EVENT *event)
{
	if (entry->op == DAT_DTO_BIND_MW) {
		event->event_number = DAT_RMR_BIND_COMPLETION_EVENT;
		event->event_data.rmr_completion_event_data = (DAT_RMR_BIND_COMPLETION_EVENT_DATA) {
			.rmr_handle = entry->rmr,
			.user_cookie.as_64 = entry->cookie,
			.status = entry->status,
		};
	} else {
		expand_transfer(entry, event);
	}

	if (entry->status) {
		event->event_extension_data[KDAPL_EXT_ERRNO] = kdapl_status_errno(entry->status);
		event->event_extension_data[KDAPL_EXT_VENDOR_STATUS] = entry->vendor_status;
	} else if (entry->op == DAT_IB_DTO_RECV_IMMED) {
		event->event_extension_data[KDAPL_EXT_IMMEDIATE] = entry->key;
	}
}

/* The operation if it has succeeded, or else more than any; in one load */
static __always_inline u32 outcome(const struct kdapl_entry *entry)
{
	return entry->op | entry->status << 8;
}

/* Whether expand_transfer() says all that there is to say */
static __always_inline bool is_plain(const struct kdapl_entry *entry)
{
	u32 op = outcome(entry);

	return likely(op < DAT_DTO_BIND_MW) ||
	       unlikely(op == DAT_DTO_LMR_FMR || op == DAT_DTO_LMR_INVALIDATE);
}

static noinline int take_any(struct kdapl_evd *evd, DAT_EVENT *event)
{
	int queued = evd->ring.count;
	struct kdapl_entry entry = kdapl_ring_take(&evd->ring);

	switch (entry.op) {
	case KDAPL_OP_SOFTWARE:
		event->event_number = DAT_SOFTWARE_EVENT;
		event->event_data.software_event_data.pointer = entry.pointer;
		break;
	case KDAPL_OP_ASYNC:
		/* A free that has begun takes our lock before it looks for upcalls. */
		evd->ops->name(evd, entry.handle, false, event);
		event->event_number = entry.async.number;
		event->event_data.asynch_error_event_data.dat_handle = entry.handle;
		event->event_data.asynch_error_event_data.reason = entry.async.reason;
		event->event_extension_data[KDAPL_EXT_ERRNO] = entry.err;
		break;
	case KDAPL_OP_NOTICE:
		kdapl_notice_deliver(entry.notice, event);
		break;
	case DAT_DTO_BIND_MW:
		entry.rmr = evd->ops->name(evd, entry.rmr, true, event);
		fallthrough;
	default:
		kdapl_expand_completion(&entry, event);
		break;
	}
	return queued;
}

/* For a trimmed ring that is not empty. @event may hold an earlier event, but nothing else. */
static __always_inline int take_oldest(struct kdapl_evd *evd, DAT_EVENT *event, bool suspect)
{
	const struct kdapl_entry *entry = kdapl_ring_at(&evd->ring, 0);
	int queued = evd->ring.count;

	event->evd_handle = evd->cno.evd_handle;
	memset(event->event_extension_data, 0, (KDAPL_EXT_IMMEDIATE + 1) * sizeof(u64));
	if (unlikely(suspect || !is_plain(entry) || kdapl_ring_has_backlog(&evd->ring)))
		return take_any(evd, event);
	expand_transfer(entry, event);
	kdapl_ring_skip(&evd->ring, 1);
	return queued;
}

static noinline int take_carefully(struct kdapl_evd *evd, DAT_EVENT *event)
{
	if (evd->dead)
		return 0;
	if (!kdapl_ring_trim(&evd->ring))
		return -EAGAIN;
	return evd->ring.count ? take_oldest(evd, event, true) : 0;
}

static int take(struct kdapl_cno *cno, DAT_EVENT *event)
{
	struct kdapl_evd *evd = container_of(cno, struct kdapl_evd, cno);

	if (unlikely(!evd->ring.count || (evd->dead | evd->ring.suspect)))
		return take_carefully(evd, event);
	return take_oldest(evd, event, false);
}

/*
 * Only plain events, whose expansion has no effect and no extension data. A
 * full ring must make room at once.
 */
static u32 peek(struct kdapl_cno *cno, u32 max)
{
	struct kdapl_evd *evd = container_of(cno, struct kdapl_evd, cno);
	const struct kdapl_entry *first, *entry, *end;
	DAT_EVENT *event = cno->run;

	if (kdapl_ring_full(&evd->ring) || (evd->dead | evd->ring.suspect))
		return 0;
	first = kdapl_ring_at(&evd->ring, 0);
	end = first + min(max, kdapl_ring_adjacent(&evd->ring));
	for (entry = first; entry < end && likely(is_plain(entry)); entry++)
		describe_transfer(entry, outcome(entry), event++);
	return entry - first;
}

static void skip(struct kdapl_cno *cno, u32 count)
{
	struct kdapl_evd *evd = container_of(cno, struct kdapl_evd, cno);

	kdapl_ring_skip(&evd->ring, count);
}

static const struct kdapl_cno_ops evd_cno_ops = {
	.reap = kdapl_feeds_reap,
	.take = take,
	.peek = peek,
	.skip = skip,
};

/* Between the steps of a long job. @flags are those of kdapl_evd_lock(). */
static void let_interrupts_in(struct kdapl_evd *evd, unsigned long flags)
	__must_hold(&evd->cno.lock)
{
	kdapl_cno_wake_waiters(&evd->cno);
	kdapl_evd_unlock(evd, flags);
	kdapl_evd_lock(evd, flags);
}

/*
 * Returns true once the oldest entry, if any, can be taken. The CQs are polled
 * when all that the last poll left is gone: a caller who keeps up then polls in
 * batches, and software events cannot starve the completions.
 */
static __always_inline bool prepare_to_take(struct kdapl_evd *evd)
{
	struct kdapl_ring *ring = &evd->ring;
	bool more;

	if (unlikely(ring->suspect) && !kdapl_ring_trim(ring))
		return false;
	if (evd->poll_at - ring->first - 1 < ring->count)
		return true;
	more = kdapl_feeds_poll(evd);
	evd->poll_at = ring->first + ring->count;
	return ring->count || !more;
}

/* Returns the number of events taken, or -EIO if the EVD is dead. */
int kdapl_evd_dequeue(struct kdapl_evd *evd, DAT_EVENT *events, int max)
{
	unsigned long flags;
	int taken = 0;

	kdapl_evd_lock(evd, flags);
	while (taken < max) {
		if (likely(prepare_to_take(evd))) {
			if (!evd->ring.count || evd->dead)
				break;
			memset(&events[taken], 0, sizeof(*events));
			take_oldest(evd, &events[taken], evd->ring.suspect);
			if (likely(++taken % KDAPL_RING_STEP))
				continue;
		}
		let_interrupts_in(evd, flags);
	}
	if (unlikely(evd->dead) && !taken)
		taken = -EIO;
	kdapl_cno_wake_waiters(&evd->cno);
	kdapl_evd_unlock(evd, flags);
	return taken;
}

/* Returns the number of upcalls made, or -EIO if the EVD is dead. */
int kdapl_evd_poll(struct kdapl_evd *evd, int budget)
{
	unsigned long flags;
	int done = 0, made;
	bool more;

	kdapl_evd_lock(evd, flags);
	while (true) {
		more = kdapl_feeds_poll(evd);
		if (unlikely(evd->dead))
			break;
		made = kdapl_cno_dispatch(&evd->cno, budget - done, flags);
		done += made;
		if (done == budget)
			break;
		if (unlikely(kdapl_cno_due(&evd->cno)))
			let_interrupts_in(evd, flags);
		else if (!more || !made)
			break;
	}
	if (unlikely(evd->dead) && !done)
		done = -EIO;
	spin_unlock_irqrestore(&evd->cno.lock, flags);
	return done;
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
 * Under the lock: sweeps while that is @wanted. It finishes the running sweep and at
 * most one more, so frees that come meanwhile cannot keep the caller.
 */
static void sweep_for_room(struct kdapl_evd *evd, bool (*wanted)(const struct kdapl_ring *ring),
			   unsigned long flags)
	__must_hold(&evd->cno.lock)
{
	struct kdapl_ring *ring = &evd->ring;
	u32 last = ring->sweeps + ring->sweeping + 1;

	while (wanted(ring) && !kdapl_ring_sweep(ring) && (s32)(ring->sweeps - last) < 0)
		let_interrupts_in(evd, flags);
}

/* Copies @event into the ring. Returns -ENOSPC if that is full, -EIO if dead. */
int kdapl_evd_try_post(struct kdapl_evd *evd, struct kdapl_event *event)
{
	unsigned long flags;
	int err = 0;

	kdapl_evd_lock(evd, flags);
	sweep_for_room(evd, kdapl_ring_seems_full, flags);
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
	kdapl_cno_trigger(&evd->cno);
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
	sweep_for_room(evd, kdapl_ring_has_backlog, flags);
	dropped -= evd->ring.dropped;
	kdapl_evd_unlock(evd, flags);
	return dropped;
}

void kdapl_evd_set_upcall(struct kdapl_evd *evd, DAT_UPCALL_POLICY policy,
			  const DAT_UPCALL_OBJECT *upcall, bool deliver_queued)
{
	unsigned long flags;

	kdapl_evd_lock(evd, flags);
	if (evd->cno.policy == DAT_UPCALL_POLL) {
		/* The poller would take what waits in the CQs for a fresh arrival. */
		while (!deliver_queued && kdapl_feeds_poll(evd))
			let_interrupts_in(evd, flags);
		kdapl_feeds_schedule(evd);
	}
	kdapl_cno_set_policy(&evd->cno, policy, upcall);
	if (deliver_queued) {
		while (!prepare_to_take(evd))
			let_interrupts_in(evd, flags);
		if (evd->ring.count)
			kdapl_cno_trigger(&evd->cno);
	}
	kdapl_evd_unlock(evd, flags);
}

/*
 * Under the lock: none of the producer's events is delivered any more. Besides its
 * notices there are up to @most, none of them in the backlog. Call
 * kdapl_evd_drop_notices() next.
 */
void kdapl_evd_withdraw(struct kdapl_producer *producer, u64 most)
{
	struct kdapl_evd *evd = producer->evd;

	WRITE_ONCE(producer->evd, NULL);
	kdapl_evd_suspect(evd, most + !list_empty(&producer->notices));
}

/* For a producer that has withdrawn from @evd. Sleeps. */
void kdapl_evd_drop_notices(struct kdapl_evd *evd, struct kdapl_producer *producer)
{
	struct kdapl_notice *notice;
	unsigned long flags;
	int steps, left;

	while (!list_empty(&producer->notices)) {
		kdapl_evd_lock(evd, flags);
		for (steps = 0, left = 0; steps < KDAPL_RING_STEP; steps++) {
			notice = list_first_entry_or_null(&producer->notices, typeof(*notice),
							  link);
			if (!notice)
				break;
			left += !kdapl_ring_unlink(&evd->ring, &notice->event);
			kdapl_notice_deliver(notice, NULL);
		}
		kdapl_evd_suspect(evd, left);
		kdapl_evd_unlock(evd, flags);
		cond_resched();
	}
}

static void repeat_step(struct kdapl_evd *evd, bool (*step)(struct kdapl_ring *ring))
{
	unsigned long flags;
	bool done;

	do {
		kdapl_evd_lock(evd, flags);
		done = step(&evd->ring);
		kdapl_cno_wake_waiters(&evd->cno);
		kdapl_evd_unlock(evd, flags);
		cond_resched();
	} while (!done);
}

/* Removes the withdrawn events, so that their producer can come back. Sleeps. */
void kdapl_evd_sweep(struct kdapl_evd *evd)
{
	repeat_step(evd, kdapl_ring_sweep);
}

/* Drops all events. Sleeps. */
void kdapl_evd_clear(struct kdapl_evd *evd)
{
	repeat_step(evd, kdapl_ring_clear);
}

static bool drained(struct kdapl_evd *evd, u32 goal)
{
	kdapl_cno_settle(&evd->cno);
	if (evd->dead || !kdapl_cno_delivers(&evd->cno) || !evd->ring.count ||
	    (s32)(kdapl_ring_taken(&evd->ring) - goal) >= 0)
		return true;
	/* The events may be of the kind that notifies nobody. */
	kdapl_cno_trigger(&evd->cno);
	kdapl_cno_schedule(&evd->cno, KDAPL_CNO_UPCALLS);
	return false;
}

/* Waits until upcalls have dealt with the events that name @handle now. */
void kdapl_evd_drain(struct kdapl_evd *evd, DAT_HANDLE handle)
{
	u32 goal;

	spin_lock_irq(&evd->cno.lock);
	kdapl_cno_settle(&evd->cno);
	goal = kdapl_ring_taken(&evd->ring) + kdapl_ring_reach(&evd->ring, handle);
	wait_event_lock_irq(evd->cno.progress, drained(evd, goal), evd->cno.lock);
	spin_unlock_irq(&evd->cno.lock);
	kdapl_cno_wait(&evd->cno);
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

/*
 * @evd must be zeroed, but for what kdapl_cno_init() needs. It has no CQ until a
 * connection claims one.
 */
int kdapl_evd_init(struct kdapl_evd *evd, struct kdapl_hca *hca, u32 length,
		   enum dat_evd_context context, int vector, const struct kdapl_evd_ops *ops)
{
	DAT_EVENT *event;

	if (kdapl_ring_init(&evd->ring, length, ops->withdrawn))
		return -ENOMEM;
	/* The members that peek() leaves alone */
	for (event = evd->cno.run; event < evd->cno.run + KDAPL_CNO_RUN; event++) {
		event->event_number = DAT_DTO_COMPLETION_EVENT;
		event->evd_handle = evd->cno.evd_handle;
	}
	evd->hca = hca;
	evd->vector = vector;
	evd->ops = ops;
	kdapl_feeds_init(evd);
	kdapl_cno_init(&evd->cno, context, &evd_cno_ops, &evd->ring.count);
	return 0;
}

/*
 * The caller has closed the CNO and the feeds, made the EVD unreachable, and
 * waited an RCU grace period. It frees the memory after another.
 */
void kdapl_evd_destroy(struct kdapl_evd *evd)
{
	/* With no feed left, the poller starts neither of these again. */
	timer_delete_sync(&evd->arm_timer);
	cancel_work_sync(&evd->trouble_work);
	kdapl_cno_destroy(&evd->cno);
	kdapl_evd_clear(evd);
	kvfree(evd->ring.entries);
}
