// SPDX-License-Identifier: GPL-2.0-only
/* The EPs of a shared receive queue, and the buffers that they take. */
#include <linux/slab.h>

#include "dapl/ep.h"

static struct kdapl_ep *ep_of(struct kdapl_srq_member *member)
{
	return container_of(member, struct kdapl_ep, member);
}

void kdapl_srq_member_init(struct kdapl_srq_member *member, struct kdapl_srq *srq)
{
	member->srq = srq;
	member->soft_watermark = DAT_WATERMARK_INFINITE;
	member->hard_watermark = DAT_WATERMARK_INFINITE;
	INIT_LIST_HEAD(&member->parked);
}

static void put_back(struct kdapl_srq_buffer *buffer)
{
	list_add_tail(&buffer->link, &buffer->srq->waiting);
	buffer->srq->available++;
}

/* An event that is dropped with its EP would take the buffer along. */
static void deliver(struct kdapl_notice *notice, DAT_EVENT *event)
{
	struct kdapl_srq_buffer *buffer = container_of(notice, struct kdapl_srq_buffer, notice);
	struct kdapl_srq *srq = buffer->srq;

	spin_lock(&srq->lock);
	buffer->member->held--;
	if (event) {
		kdapl_expand_completion(&buffer->result, event);
		kdapl_srq_recycle(buffer);
	} else {
		put_back(buffer);
		kdapl_srq_feed(srq);
	}
	spin_unlock(&srq->lock);
}

/* Under the locks of the EVD and the SRQ */
static void report(struct kdapl_srq_buffer *buffer)
{
	struct kdapl_ep *ep = ep_of(buffer->member);
	struct kdapl_entry *result = &buffer->result;

	result->handle = ep->object.handle;
	trace_kdapl_complete(result->handle, kdapl_buffer_trace_id(buffer), result->op,
			     result->length, result->status);
	ep->receives.operations++;
	ep->receives.bytes += result->status ? 0 : result->length;
	ep->receives.errors += result->status > DAT_DTO_ERR_FLUSHED;
	kdapl_notice_init(&buffer->notice, result->handle, deliver);
	kdapl_evd_add_notice(kdapl_ep_producer(ep, &ep->config.recv_evd->evd), &buffer->notice);
}

static void check_watermarks(struct kdapl_srq_member *member)
{
	if (member->soft_watermark >= 0 && member->held > member->soft_watermark) {
		member->soft_watermark = DAT_WATERMARK_INFINITE;
		member->soft_watermark_due = true;
		/* The async EVD may be the one whose lock we hold. */
		kdapl_ep_kick(ep_of(member));
	}
	if (member->qp && member->hard_watermark >= 0 && member->held > member->hard_watermark)
		kdapl_ep_end(ep_of(member), DAT_CONNECTION_EVENT_BROKEN, -ENOBUFS);
}

/* Under the EP's lock, so that a caller who finds nothing due finds the event */
void kdapl_srq_report_watermark(struct kdapl_srq_member *member)
{
	struct kdapl_ep *ep = ep_of(member);
	bool due = false;

	spin_lock(&member->srq->lock);
	swap(due, member->soft_watermark_due);
	spin_unlock(&member->srq->lock);
	if (due)
		kdapl_async_post(&ep->object, &ep->async_events[KDAPL_EP_SOFT_WATERMARK],
				 DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR,
				 DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT, 0);
}

static void sync_arrived(struct kdapl_srq_buffer *buffer)
{
	kdapl_sync_segments(buffer->srq->pz, buffer->sge, kdapl_buffer_contexts(buffer),
			    buffer->result.segments, buffer->result.length, KDAPL_SYNC_ARRIVED);
	buffer->unsynced = false;
}

static void note_result(struct kdapl_srq_buffer *buffer, const struct ib_wc *wc)
{
	struct kdapl_entry *result = &buffer->result;
	struct kdapl_ep *ep = ep_of(buffer->member);
	struct kdapl_srq *srq = buffer->srq;

	result->status = kdapl_wc_receive_status(wc, &srq->object.ia->hca);
	result->op = DAT_DTO_RECEIVE;
	result->key = 0;
	buffer->unsynced = false;
	if (result->status) {
		result->vendor_status = result->status == DAT_DTO_ERR_FLUSHED ? 0 : wc->vendor_err;
		buffer->member->failed = true;
		if (result->status != DAT_DTO_ERR_FLUSHED)
			kdapl_ep_transfer_failed(ep, result);
		kdapl_ep_tell(ep, KDAPL_EP_FLUSHING);
		return;
	}

	result->length = wc->byte_len;
	result->op = kdapl_wc_received(wc, &result->key);
	if (result->op == DAT_DTO_RECEIVE_WITH_INVALIDATE)
		kdapl_key_invalidated(srq->pz, result->key);
	buffer->unsynced = srq->object.ia->hca.need_sync && !kdapl_wc_was_write(wc);
	if (buffer->unsynced && !kdapl_sync_is_long(result->length))
		sync_arrived(buffer);
}

static struct kdapl_srq_member *floor_member(const struct rb_node *node)
{
	return rb_entry(node, struct kdapl_srq_member, floor_node);
}

static bool floor_less(struct rb_node *a, const struct rb_node *b)
{
	return floor_member(a)->floor < floor_member(b)->floor;
}

static bool all_have_passed(struct kdapl_srq *srq, u64 sequence)
{
	struct rb_node *lowest = rb_first_cached(&srq->floors);

	return !lowest || floor_member(lowest)->floor > sequence;
}

static void raise_floor(struct kdapl_srq_member *member, u64 floor)
{
	rb_erase_cached(&member->floor_node, &member->srq->floors);
	member->floor = floor;
	rb_add_cached(&member->floor_node, &member->srq->floors, floor_less);
}

/*
 * The device takes buffers in order, and each QP completes its own in order. So
 * one that every member has passed went to a QP that is gone.
 */
static void recover_lost(struct kdapl_srq *srq)
{
	struct kdapl_srq_buffer *buffer, *next;

	list_for_each_entry_safe(buffer, next, &srq->posted, link) {
		if (buffer->sequence >= srq->taken || !all_have_passed(srq, buffer->sequence))
			return;
		list_move_tail(&buffer->link, &srq->waiting);
		srq->posted_count--;
	}
}

static int qp_compare(const void *qp, const struct rb_node *node)
{
	const void *other = rb_entry(node, struct kdapl_srq_member, node)->qp;

	if (qp < other)
		return -1;
	return qp > other;
}

static bool qp_less(struct rb_node *a, const struct rb_node *b)
{
	return qp_compare(rb_entry(a, struct kdapl_srq_member, node)->qp, b) < 0;
}

static struct kdapl_srq_member *find_member(struct kdapl_srq *srq, const struct ib_qp *qp)
{
	return rb_entry_safe(rb_find(qp, &srq->members, qp_compare), struct kdapl_srq_member, node);
}

static void give(struct kdapl_srq_buffer *buffer, struct kdapl_srq_member *member,
		 const struct ib_wc *wc)
{
	buffer->member = member;
	if (member->srq->object.ia->hca.quirks.loses_srq_buffers)
		raise_floor(member, buffer->sequence + 1);
	member->held++;
	note_result(buffer, wc);
	if (member->gated)
		kdapl_ep_tell(ep_of(member), KDAPL_EP_DATA_ARRIVED);
	else if (buffer->unsynced)
		kdapl_ep_kick(ep_of(member));
	if (member->gated || member->failed || buffer->unsynced || !list_empty(&member->parked))
		list_add_tail(&buffer->link, &member->parked);
	else
		report(buffer);
	check_watermarks(member);
}

/* Under the lock of the EVD whose CQ had @wc */
void kdapl_srq_completed(const struct ib_wc *wc)
{
	struct kdapl_srq_buffer *buffer = (void *)(uintptr_t)wc->wr_id;
	struct kdapl_srq *srq = buffer->srq;
	struct kdapl_srq_member *member;

	spin_lock(&srq->lock);
	list_del(&buffer->link);
	srq->posted_count--;
	srq->available--;
	srq->taken = max(srq->taken, buffer->sequence + 1);
	member = find_member(srq, wc->qp);
	if (member)
		give(buffer, member, wc);
	else
		put_back(buffer);

	if (srq->low_armed && srq->available < srq->low_watermark) {
		srq->low_armed = false;
		srq->low_due = true;
		/* The async EVD may be this very one. */
		queue_work(kdapl_wq, &srq->low_work);
	}
	if (srq->object.ia->hca.quirks.loses_srq_buffers)
		recover_lost(srq);
	kdapl_srq_feed(srq);
	spin_unlock(&srq->lock);
}

static bool has_member(struct kdapl_srq *srq, const struct ib_qp *qp)
{
	bool found;

	spin_lock_irq(&srq->lock);
	found = find_member(srq, qp);
	spin_unlock_irq(&srq->lock);
	return found;
}

static struct kdapl_srq_claim *get_claim(struct kdapl_srq *srq, struct kdapl_evd *evd)
{
	struct kdapl_srq_claim *claim;
	int err;

	list_for_each_entry(claim, &srq->claims, link) {
		if (claim->evd == evd) {
			claim->members++;
			return claim;
		}
	}
	claim = kzalloc(sizeof(*claim), GFP_KERNEL);
	if (!claim)
		return ERR_PTR(-ENOMEM);
	err = kdapl_evd_claim(evd, srq->rq_size, &claim->cq, NULL);
	if (err) {
		kfree(claim);
		return ERR_PTR(err);
	}
	claim->evd = evd;
	claim->members = 1;
	list_add(&claim->link, &srq->claims);
	return claim;
}

static void put_claim(struct kdapl_srq_claim *claim)
{
	if (--claim->members)
		return;
	list_del(&claim->link);
	kdapl_cq_unclaim(&claim->cq);
	kfree(claim);
}

static int join_locked(struct kdapl_srq_member *member, struct kdapl_evd *evd,
		       struct kdapl_conn *conn, struct kdapl_qp_shape *shape)
{
	struct kdapl_srq *srq = member->srq;
	struct kdapl_srq_claim *claim;
	int err;

	/* If this fails, the buffers of a resize only take turns. */
	if (list_empty(&srq->claims) && srq->rq_size < READ_ONCE(srq->size))
		kdapl_srq_rebuild(srq, READ_ONCE(srq->size));
	claim = get_claim(srq, evd);
	if (IS_ERR(claim))
		return PTR_ERR(claim);
	kdapl_cq_claim(&conn->receive_cq, claim->cq.cq, 0);
	shape->srq = srq->rq;
	err = kdapl_conn_create_qp(conn, shape);
	if (err) {
		put_claim(claim);
		return err;
	}

	/* A member whose QP had this address may still be reaping its completions. */
	wait_var_event(srq, !has_member(srq, conn->qp));
	member->claim = claim;
	spin_lock_irq(&srq->lock);
	member->qp = conn->qp;
	member->gated = true;
	member->failed = false;
	member->spoilt = false;
	member->floor = srq->taken;
	rb_add(&member->node, &srq->members, qp_less);
	rb_add_cached(&member->floor_node, &srq->floors, floor_less);
	spin_unlock_irq(&srq->lock);
	return 0;
}

/* Makes the QP of @conn, with its receives going to @evd. */
int kdapl_srq_join(struct kdapl_srq_member *member, struct kdapl_evd *evd, struct kdapl_conn *conn,
		   struct kdapl_qp_shape *shape)
{
	int err;

	kdapl_mutex_lock(&member->srq->mutex);
	err = join_locked(member, evd, conn, shape);
	kdapl_mutex_unlock(&member->srq->mutex);
	return err;
}

/* Whether @buffer, the oldest that is parked, can be reported now */
static bool judge(struct kdapl_srq_buffer *buffer, bool leaving)
{
	struct kdapl_srq_member *member = buffer->member;

	if (buffer->result.status) {
		member->spoilt = leaving;
		return leaving;
	}
	if (!member->spoilt)
		return !buffer->unsynced;
	buffer->result.status = DAT_DTO_ERR_FLUSHED;
	buffer->result.op = DAT_DTO_RECEIVE;
	return true;
}

/*
 * Reports or syncs some of the parked buffers: up to the first failure, or when
 * @leaving all. Returns true if it should be called again.
 */
static bool unpark(struct kdapl_srq_member *member, bool leaving)
{
	struct kdapl_evd *evd = member->claim->evd;
	struct kdapl_srq *srq = member->srq;
	struct kdapl_srq_buffer *buffer;
	int budget = KDAPL_RING_STEP;
	unsigned long flags;

	kdapl_evd_lock(evd, flags);
	spin_lock(&srq->lock);
	member->spoilt |= leaving && member->gated;
	member->gated = false;
	while ((buffer = list_first_entry_or_null(&member->parked, typeof(*buffer), link)) &&
	       judge(buffer, leaving) && budget--) {
		list_del(&buffer->link);
		report(buffer);
	}
	if (leaving && !buffer) {
		rb_erase(&member->node, &srq->members);
		rb_erase_cached(&member->floor_node, &srq->floors);
		member->qp = NULL;
	}
	spin_unlock(&srq->lock);
	kdapl_evd_unlock(evd, flags);

	/* Only the EP's worker takes buffers from that list. */
	if (buffer && buffer->unsynced && !buffer->result.status)
		sync_arrived(buffer);
	return buffer && (leaving || !buffer->result.status);
}

/* From the EP's worker, once the consumer knows of the connection */
void kdapl_srq_unpark(struct kdapl_srq_member *member)
{
	/* One step for each run, so that a stream cannot keep the worker from its news */
	if (unpark(member, false))
		kdapl_ep_kick(ep_of(member));
}

/* Closes @conn, and reports what the member had taken. */
void kdapl_srq_leave(struct kdapl_srq_member *member, struct kdapl_conn *conn)
{
	struct kdapl_srq *srq = member->srq;

	/* Not under the mutex: rxe waits for the QP's packets to leave the machine. */
	kdapl_conn_close(conn);
	if (!member->claim)
		return;
	kdapl_evd_empty_cqs(member->claim->evd);
	while (unpark(member, true))
		cond_resched();
	/* Either join_locked() sees us gone, or wake_up_var() sees it waiting. */
	smp_mb();
	wake_up_var(srq);

	kdapl_mutex_lock(&srq->mutex);
	put_claim(member->claim);
	member->claim = NULL;
	/* With nobody left to pass a lost buffer, start afresh. */
	if (list_empty(&srq->claims) && srq->object.ia->hca.quirks.loses_srq_buffers)
		kdapl_srq_rebuild(srq, READ_ONCE(srq->size));
	kdapl_mutex_unlock(&srq->mutex);
}

static DAT_RETURN recv_query(struct kdapl_ep *ep, DAT_COUNT *count, DAT_COUNT *span)
{
	DAT_COUNT held;

	if (!ep)
		return BAD_HANDLE(EP);
	held = ep->member.srq ? READ_ONCE(ep->member.held) : kdapl_queue_outstanding(&ep->receives);
	if (count)
		*count = held;
	if (span)
		*span = held;
	return DAT_SUCCESS;
}

DAT_RETURN dat_ep_recv_query(DAT_EP_HANDLE ep_handle, DAT_COUNT *nbufs_allocated,
			     DAT_COUNT *bufs_alloc_span)
{
	return kdapl_atomic_call(recv_query(kdapl_find(ep_handle, EP), nbufs_allocated,
					    bufs_alloc_span));
}
EXPORT_SYMBOL_GPL(dat_ep_recv_query);

static DAT_RETURN set_watermarks(struct kdapl_ep *ep, DAT_COUNT soft, DAT_COUNT hard)
{
	struct kdapl_srq_member *member = &ep->member;

	if (soft < DAT_WATERMARK_INFINITE)
		return BAD_ARG(2);
	if (hard < DAT_WATERMARK_INFINITE)
		return BAD_ARG(3);

	/* Each setting has its own event, and one that is due comes before we return. */
	spin_lock_irq(&ep->lock);
	ep->config.attr.srq_soft_hw = soft;
	if (member->srq) {
		kdapl_srq_report_watermark(member);
		spin_lock(&member->srq->lock);
		member->soft_watermark = soft;
		member->hard_watermark = hard;
		check_watermarks(member);
		spin_unlock(&member->srq->lock);
		kdapl_srq_report_watermark(member);
	}
	spin_unlock_irq(&ep->lock);
	kdapl_ep_await_teardown(ep);
	return DAT_SUCCESS;
}

DAT_RETURN dat_ep_set_watermark(DAT_EP_HANDLE ep_handle, DAT_COUNT soft_high_watermark,
				DAT_COUNT hard_high_watermark)
{
	struct kdapl_ep *ep = kdapl_enter(ep_handle, EP);

	if (!ep)
		return kdapl_result(BAD_HANDLE(EP));
	return kdapl_leave(ep, set_watermarks(ep, soft_high_watermark, hard_high_watermark));
}
EXPORT_SYMBOL_GPL(dat_ep_set_watermark);
