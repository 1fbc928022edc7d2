// SPDX-License-Identifier: GPL-2.0-only
/*
 * Ending a queue's records, each once and in order. All of it happens under the
 * lock of the queue's EVD.
 */
#include "dapl/ep.h"

#define INDEX_MASK	(U32_MAX >> KDAPL_ID_SHIFT)

static __always_inline void retire(struct kdapl_queue *queue, struct kdapl_record *record,
				   bool report, bool notify)
{
	const struct kdapl_entry *entry = &record->event.entry;

	/* Without the test, the arguments are loaded for nothing. */
	if (trace_kdapl_complete_enabled())
		trace_kdapl_complete(entry->handle, kdapl_trace_id(queue, queue->tail), entry->op,
				     entry->length, entry->status);
	queue->operations++;
	if (report)
		kdapl_evd_add(queue->shape.evd, &record->event, notify);
	/* Pairs with kdapl_queue_outstanding(). */
	smp_store_release(&queue->tail, queue->tail + 1);
}

static bool needs_sync(const struct kdapl_queue *queue, const struct kdapl_entry *entry)
{
	return queue->need_sync && kdapl_op_sinks(entry->op) && entry->segments;
}

static void sync_arrived(struct kdapl_queue *queue, struct kdapl_record *record)
{
	const struct kdapl_entry *entry = &record->event.entry;

	kdapl_sync_segments(queue->shape.pz, record->sge, kdapl_record_contexts(queue, record),
			    entry->segments, entry->length, KDAPL_SYNC_ARRIVED);
}

static void retire_any(struct kdapl_queue *queue, struct kdapl_record *record)
{
	struct kdapl_entry *entry = &record->event.entry;
	bool wanted = !(entry->flags & KDAPL_HIDDEN) && !(queue->care & KDAPL_CARE_DISCARD);

	if (kdapl_record_has_key(record)) {
		kdapl_key_record_ended(record);
	} else if (!entry->status) {
		queue->bytes += entry->length;
		if (needs_sync(queue, entry))
			sync_arrived(queue, record);
	}
	if (entry->status > DAT_DTO_ERR_FLUSHED)
		queue->errors++;
	retire(queue, record, wanted && (entry->status || !(entry->flags & KDAPL_SUPPRESS)),
	       entry->status || !(entry->flags & KDAPL_QUIET));
}

/*
 * Retires the records that are known to have succeeded. One that is not
 * signalled has, if a later one has completed in any way: its own failure or
 * flush would have come first.
 */
static void advance(struct kdapl_queue *queue)
{
	if ((queue->care & (KDAPL_CARE_HORIZON | KDAPL_CARE_SYNC)) != KDAPL_CARE_HORIZON)
		return;
	while (queue->tail != queue->horizon) {
		struct kdapl_record *record = kdapl_record_at(queue, queue->tail);
		const struct kdapl_entry *entry = &record->event.entry;

		if (entry->status ||
		    (entry->flags & (KDAPL_SIGNALLED | KDAPL_DONE)) == KDAPL_SIGNALLED)
			return;
		/* The suppressed Sends, Writes and registrations of a chain need little. */
		if (entry->flags & KDAPL_SUPPRESS && entry->op < DAT_DTO_RDMA_READ) {
			queue->bytes += entry->length;
			retire(queue, record, false, false);
		} else if (entry->flags & KDAPL_SUPPRESS && kdapl_record_has_key(record)) {
			kdapl_key_record_ended(record);
			retire(queue, record, false, false);
		} else if (likely(!needs_sync(queue, entry)) ||
			   !kdapl_sync_is_long(entry->length)) {
			retire_any(queue, record);
		} else {
			queue->care |= KDAPL_CARE_SYNC;
			kdapl_ep_kick(queue->ep);
			return;
		}
	}
	queue->care &= ~KDAPL_CARE_HORIZON;
}

static void release_fence(struct kdapl_queue *queue)
{
	/* Either we see the request waiting, or its poster sees our tail. */
	smp_mb();
	if (READ_ONCE(queue->fenced))
		kdapl_queue_push(queue);
}

static void note_received(struct kdapl_queue *queue, struct kdapl_entry *entry,
			  const struct ib_wc *wc)
{
	entry->length = wc->byte_len;
	entry->op = kdapl_wc_received(wc, &entry->key);
	if (entry->op == DAT_DTO_RECEIVE_WITH_INVALIDATE)
		kdapl_key_invalidated(queue->shape.pz, entry->key);
	/* A Write's data went elsewhere. */
	else if (entry->op == DAT_IB_DTO_RECV_IMMED && kdapl_wc_was_write(wc))
		entry->segments = 0;
}

static void note_failure(struct kdapl_queue *queue, struct kdapl_record *record,
			 const struct ib_wc *wc)
{
	struct kdapl_entry *entry = &record->event.entry;

	entry->status = queue->receives ? kdapl_wc_receive_status(wc, &queue->ep->object.ia->hca) :
					  kdapl_wc_status(wc);
	entry->vendor_status = 0;
	if (entry->status == DAT_DTO_ERR_FLUSHED)
		return;
	if (entry->op == DAT_DTO_BIND_MW)
		entry->status = DAT_RMR_OPERATION_FAILED;
	else if (kdapl_record_has_key(record))
		entry->status = DAT_DTO_ERR_LOCAL_MM_ERROR;
	entry->vendor_status = wc->vendor_err;
	kdapl_ep_transfer_failed(queue->ep, entry);
}

static void note(struct kdapl_queue *queue, const struct ib_wc *wc)
{
	u32 distance = ((lower_32_bits(wc->wr_id) >> KDAPL_ID_SHIFT) - queue->tail) & INDEX_MASK;
	struct kdapl_record *record = kdapl_record_at(queue, queue->tail + distance);
	bool marker = wc->wr_id & KDAPL_ID_MARKER;
	/* A marker speaks for the records before its index. */
	u32 reach = distance + !marker;

	if (marker)
		WRITE_ONCE(queue->marker_out, false);
	if (!reach || reach > READ_ONCE(queue->head) - queue->tail)
		return;
	if (!(queue->care & KDAPL_CARE_HORIZON) || reach > queue->horizon - queue->tail)
		queue->horizon = queue->tail + reach;
	queue->care |= KDAPL_CARE_HORIZON;
	if (marker || record->event.entry.flags & KDAPL_DONE)
		return;

	record->event.entry.flags |= KDAPL_DONE;
	if (kdapl_wc_failed(wc))
		note_failure(queue, record, wc);
	else if (queue->receives)
		note_received(queue, &record->event.entry, wc);
}

static void complete_carefully(struct kdapl_queue *queue, const struct ib_wc *wc)
{
	note(queue, wc);

	if (kdapl_wc_failed(wc) && !(queue->care & KDAPL_CARE_FAILED)) {
		queue->care |= KDAPL_CARE_FAILED;
		kdapl_ep_tell(queue->ep, KDAPL_EP_FLUSHING);
	} else if (queue->care & KDAPL_CARE_GATED) {
		kdapl_ep_tell(queue->ep, KDAPL_EP_DATA_ARRIVED);
	} else if (!(queue->care & KDAPL_CARE_FAILED)) {
		advance(queue);
		if (queue->soft_fence)
			release_fence(queue);
	}
}

static noinline void complete_any(struct kdapl_sinks sinks, const struct ib_wc *wc)
{
	struct kdapl_sink *sink = *kdapl_sink_place(sinks, wc->wr_id);

	if (!(wc->wr_id & 1))
		kdapl_srq_completed(wc);
	else if (likely(sink && upper_32_bits(sink->id) == upper_32_bits(wc->wr_id)))
		complete_carefully(container_of(sink, struct kdapl_queue, sink), wc);
}

/*
 * Ends the oldest record of a queue if @wc is its plain success, and its event
 * needs only to be copied to @place. Otherwise it changes nothing.
 */
static __always_inline bool retire_routine(struct kdapl_sinks sinks, const struct ib_wc *wc,
					   struct kdapl_entry *place)
{
	struct kdapl_sink *sink = *kdapl_sink_place(sinks, wc->wr_id);
	struct kdapl_entry *entry;
	struct kdapl_queue *queue;
	u32 tail, value;

	if (unlikely(!sink))
		return false;
	queue = container_of(sink, struct kdapl_queue, sink);
	tail = queue->tail;
	/* One branch for the three */
	if (unlikely((wc->wr_id ^ kdapl_queue_wr_id(queue, tail)) |
		     (queue->care | kdapl_wc_failed(wc))))
		return false;
	entry = &kdapl_record_at(queue, tail)->event.entry;
	if (unlikely(entry->flags & (KDAPL_SUPPRESS | KDAPL_QUIET)))
		return false;
	if (entry->op == DAT_DTO_RECEIVE) {
		if (unlikely(kdapl_wc_received(wc, &value) != DAT_DTO_RECEIVE))
			return false;
		entry->length = wc->byte_len;
	} else if (unlikely(entry->op > DAT_DTO_RECEIVE)) {
		return false;
	}

	queue->bytes += entry->length;
	*place = *entry;
	queue->operations++;
	/* Pairs with kdapl_queue_outstanding(). */
	smp_store_release(&queue->tail, tail + 1);
	return true;
}

static __always_inline void announce(struct kdapl_evd *evd, u32 count)
{
	kdapl_ring_extend(&evd->ring, count);
	kdapl_cno_trigger(&evd->cno);
}

/* Routine events go straight to the ring, for as long as its free entries are adjacent. */
static noinline void complete_several(struct kdapl_evd *evd, struct kdapl_sinks sinks, int count)
{
	const struct ib_wc *wc = evd->batch, *end = wc + count, *stop;
	struct kdapl_entry *first, *place;

	do {
		first = kdapl_ring_at(&evd->ring, evd->ring.count);
		stop = trace_kdapl_complete_enabled() ? wc :
		       min(end, wc + kdapl_ring_vacant(&evd->ring));
		for (place = first; wc < stop && likely(retire_routine(sinks, wc, place)); wc++)
			place++;
		if (place != first)
			announce(evd, place - first);
		if (place == first || wc < stop)
			complete_any(sinks, wc++);
	} while (wc < end);
}

void kdapl_complete_batch(struct kdapl_evd *evd, const struct kdapl_sinks *sinks, int count)
{
	struct kdapl_ring *ring = &evd->ring;

	if (count > 1)
		complete_several(evd, *sinks, count);
	else if (!trace_kdapl_complete_enabled() && likely(!kdapl_ring_full(ring)) &&
		 likely(retire_routine(*sinks, evd->batch, kdapl_ring_at(ring, ring->count))))
		announce(evd, 1);
	else
		complete_any(*sinks, evd->batch);
}

void kdapl_queue_lost_cq(struct kdapl_sink *sink)
{
	kdapl_ep_end(container_of(sink, struct kdapl_queue, sink)->ep, DAT_CONNECTION_EVENT_BROKEN,
		     -EOVERFLOW);
}

/* The caller keeps the shape from changing, here and in the next two. */
void kdapl_queue_set_care(struct kdapl_queue *queue, u32 set, u32 clear)
{
	struct kdapl_evd *evd = queue->shape.evd;
	unsigned long flags;

	if (!evd)
		return;
	kdapl_evd_lock(evd, flags);
	queue->care = (queue->care | set) & ~clear;
	if (!(queue->care & (KDAPL_CARE_GATED | KDAPL_CARE_FAILED)))
		advance(queue);
	kdapl_evd_unlock(evd, flags);
}

/* From the EP's worker, which alone can end that record. Interrupts stay on for the sync. */
void kdapl_queue_sync_oldest(struct kdapl_queue *queue)
{
	struct kdapl_evd *evd = queue->shape.evd;
	struct kdapl_record *record;
	unsigned long flags;

	if (!(READ_ONCE(queue->care) & KDAPL_CARE_SYNC))
		return;
	kdapl_evd_lock(evd, flags);
	record = kdapl_record_at(queue, queue->tail);
	kdapl_evd_unlock(evd, flags);

	sync_arrived(queue, record);

	kdapl_evd_lock(evd, flags);
	record->event.entry.segments = 0;
	kdapl_evd_unlock(evd, flags);
	kdapl_queue_set_care(queue, 0, KDAPL_CARE_SYNC);
	if (queue->soft_fence)
		release_fence(queue);
}

/* Whether a stopped queue has had a completion for the last of its work */
bool kdapl_queue_accounted(struct kdapl_queue *queue)
{
	struct kdapl_evd *evd = queue->shape.evd;
	unsigned long flags;
	bool accounted;
	u32 heard;

	if (!evd)
		return true;
	kdapl_evd_lock(evd, flags);
	heard = queue->care & KDAPL_CARE_HORIZON ? queue->horizon : queue->tail;
	accounted = evd->failed || heard == queue->posted;
	kdapl_evd_unlock(evd, flags);
	return accounted;
}

/*
 * After the last completion: retires what succeeded before the first record
 * that did not. The consumer gets no success from a connection it never had.
 */
void kdapl_queue_judge(struct kdapl_queue *queue)
{
	struct kdapl_evd *evd = queue->shape.evd;
	unsigned long flags;

	if (!evd)
		return;
	kdapl_evd_lock(evd, flags);
	while (!(queue->care & KDAPL_CARE_GATED)) {
		advance(queue);
		if (!(queue->care & KDAPL_CARE_SYNC))
			break;
		kdapl_evd_unlock(evd, flags);
		kdapl_queue_sync_oldest(queue);
		kdapl_evd_lock(evd, flags);
	}
	queue->care &= KDAPL_CARE_DEVICE | KDAPL_CARE_DISCARD;
	kdapl_evd_unlock(evd, flags);
}

/* Under RCU: polls the queue's CQ. Returns true if that ended any record. */
bool kdapl_queue_reap(struct kdapl_queue *queue)
{
	struct kdapl_evd *evd = READ_ONCE(queue->shape.evd);
	u32 tail = READ_ONCE(queue->tail);
	unsigned long flags;

	if (!evd || !READ_ONCE(queue->qp))
		return false;
	kdapl_evd_lock(evd, flags);
	kdapl_feeds_poll(evd);
	kdapl_evd_unlock(evd, flags);
	return READ_ONCE(queue->tail) != tail;
}

/* Under RCU, for a full queue. Returns true if it made any. */
bool kdapl_queue_make_room(struct kdapl_queue *queue)
{
	struct kdapl_evd *evd = READ_ONCE(queue->shape.evd);

	return kdapl_queue_reap(queue) || (evd && kdapl_evd_relieve_backlog(evd));
}

static void flush_record(struct kdapl_queue *queue, struct kdapl_record *record)
{
	struct kdapl_entry *entry = &record->event.entry;

	if (entry->status <= DAT_DTO_ERR_FLUSHED) {
		entry->status = DAT_DTO_ERR_FLUSHED;
		entry->vendor_status = 0;
		if (queue->blamed && kdapl_record_uses(queue, record, queue->blamed)) {
			entry->status = DAT_DTO_ERR_LOCAL_PROTECTION;
			queue->blamed = 0;
		}
	}
	if (queue->receives)
		entry->op = DAT_DTO_RECEIVE;
	retire_any(queue, record);
}

/*
 * Ends the doomed records. Returns false if it had to leave some to the EP's
 * worker, since their events say that a key is dead, which takes sleeping.
 */
bool kdapl_queue_flush(struct kdapl_queue *queue)
{
	struct kdapl_record *record;
	struct kdapl_evd *evd;
	unsigned long flags;
	bool finished = true;

	rcu_read_lock();
	evd = READ_ONCE(queue->shape.evd);
	if (evd) {
		kdapl_evd_lock(evd, flags);
		spin_lock(&queue->lock);
		for (; queue->doomed && queue->shape.evd == evd; queue->doomed--) {
			record = kdapl_record_at(queue, queue->tail);
			if (kdapl_record_has_key(record) && kdapl_key_needs_repair(record)) {
				kdapl_ep_kick(queue->ep);
				finished = false;
				break;
			}
			flush_record(queue, record);
		}
		spin_unlock(&queue->lock);
		kdapl_evd_unlock(evd, flags);
		kdapl_ep_wake(queue->ep);
	}
	rcu_read_unlock();
	return finished;
}
