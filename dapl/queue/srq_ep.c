// SPDX-License-Identifier: GPL-2.0-only
/* The EPs of a shared receive queue, and the buffers that they take. */
#include <linux/hash.h>
#include <linux/slab.h>
#include <trace/events/kdapl.h>

#include "dapl/mem/sync.h"
#include "dapl/queue/srq_ep.h"
#include "evd/event.h"

void kdapl_srq_ep_init(struct kdapl_srq_ep *srq_ep, struct kdapl_srq *srq,
		       struct kdapl_queue *queue)
{
	srq_ep->srq = srq;
	srq_ep->queue = queue;
	srq_ep->sharer.user = &queue->cq_user;
	srq_ep->soft_watermark = DAT_WATERMARK_INFINITE;
	srq_ep->hard_watermark = DAT_WATERMARK_INFINITE;
	INIT_LIST_HEAD(&srq_ep->held_back);
}

static void srq_buffer_put_back(struct kdapl_srq_buffer *buffer)
{
	list_add_tail(&buffer->link, &buffer->srq->waiting);
	buffer->srq->available++;
}

/* If the event is dropped with its EP, the buffer goes back to the SRQ instead of being lost. */
static void srq_buffer_deliver(struct kdapl_indirect_event *indirect, DAT_EVENT *event)
{
	struct kdapl_srq_buffer *buffer = container_of(indirect, struct kdapl_srq_buffer, indirect);
	struct kdapl_srq *srq = buffer->srq;

	spin_lock(&srq->lock);
	buffer->srq_ep->held--;
	if (event) {
		kdapl_event_from_completion(&buffer->result, event);
		kdapl_srq_buffer_recycle(buffer);
	} else {
		srq_buffer_put_back(buffer);
		kdapl_srq_refill(srq);
	}
	spin_unlock(&srq->lock);
}

static void srq_buffer_report(struct kdapl_srq_buffer *buffer)
{
	struct kdapl_queue *queue = buffer->srq_ep->queue;
	struct kdapl_entry *result = &buffer->result;

	lockdep_assert_held(&buffer->srq->lock);

	result->handle = queue->ep_handle;
	trace_kdapl_complete(result->handle, kdapl_srq_buffer_trace_id(buffer), result->op,
			     result->length, result->status);
	queue->operations++;
	queue->bytes += result->status ? 0 : result->length;
	queue->errors += result->status > DAT_DTO_ERR_FLUSHED;
	kdapl_indirect_init(&buffer->indirect, result->handle, srq_buffer_deliver);
	kdapl_evd_add_indirect(buffer->srq_ep->producer, &buffer->indirect);
}

static void srq_ep_check_watermarks(struct kdapl_srq_ep *srq_ep)
{
	if (srq_ep->soft_watermark >= 0 && srq_ep->held > srq_ep->soft_watermark) {
		srq_ep->soft_watermark = DAT_WATERMARK_INFINITE;
		srq_ep->soft_watermark_due = true;
		/* The async EVD may be the one whose lock we hold. */
		kdapl_inbox_kick(srq_ep->queue->inbox);
	}
	if (srq_ep->qp && srq_ep->hard_watermark >= 0 && srq_ep->held > srq_ep->hard_watermark)
		kdapl_inbox_end_conn(srq_ep->queue->inbox, DAT_CONNECTION_EVENT_BROKEN, -ENOBUFS);
}

/* The caller has interrupts off. */
void kdapl_srq_ep_set_watermarks(struct kdapl_srq_ep *srq_ep, int soft, int hard)
{
	spin_lock(&srq_ep->srq->lock);
	srq_ep->soft_watermark = soft;
	srq_ep->hard_watermark = hard;
	srq_ep_check_watermarks(srq_ep);
	spin_unlock(&srq_ep->srq->lock);
}

/* Whether the soft watermark was passed since the last call. The caller has interrupts off. */
bool kdapl_srq_ep_watermark_due(struct kdapl_srq_ep *srq_ep)
{
	bool due = false;

	spin_lock(&srq_ep->srq->lock);
	swap(due, srq_ep->soft_watermark_due);
	spin_unlock(&srq_ep->srq->lock);
	return due;
}

static void srq_buffer_sync_arrived(struct kdapl_srq_buffer *buffer)
{
	kdapl_sync_segments(buffer->srq->pz, buffer->sge, kdapl_srq_buffer_contexts(buffer),
			    buffer->result.segments, buffer->result.length, KDAPL_SYNC_ARRIVED);
	buffer->unsynced = false;
}

static void srq_buffer_note_wc(struct kdapl_srq_buffer *buffer, const struct ib_wc *wc)
{
	struct kdapl_entry *result = &buffer->result;
	struct kdapl_inbox *inbox = buffer->srq_ep->queue->inbox;
	struct kdapl_srq *srq = buffer->srq;

	result->status = kdapl_wc_receive_status(wc, &srq->object.ia->hca);
	result->op = DAT_DTO_RECEIVE;
	result->key = 0;
	buffer->unsynced = false;
	if (result->status) {
		result->vendor_status = result->status == DAT_DTO_ERR_FLUSHED ? 0 : wc->vendor_err;
		buffer->srq_ep->failed = true;
		if (result->status != DAT_DTO_ERR_FLUSHED)
			kdapl_inbox_transfer_failed(inbox, result);
		kdapl_inbox_post(inbox, KDAPL_INBOX_CQE_FAILED);
		return;
	}

	result->length = wc->byte_len;
	result->op = kdapl_wc_received(wc, &result->key);
	if (result->op == DAT_DTO_RECEIVE_WITH_INVALIDATE)
		kdapl_key_invalidated(srq->pz, result->key);
	buffer->unsynced = srq->object.ia->hca.need_sync && wc->opcode != IB_WC_RECV_RDMA_WITH_IMM;
	if (buffer->unsynced && !kdapl_sync_is_long(result->length))
		srq_buffer_sync_arrived(buffer);
}

static struct kdapl_srq_ep *srq_ep_of_seq_node(const struct rb_node *node)
{
	return rb_entry(node, struct kdapl_srq_ep, seq_node);
}

static bool srq_ep_seq_less(struct rb_node *a, const struct rb_node *b)
{
	return srq_ep_of_seq_node(a)->min_seq < srq_ep_of_seq_node(b)->min_seq;
}

static bool srq_eps_have_passed(struct kdapl_srq *srq, u64 sequence)
{
	struct rb_node *lowest = rb_first_cached(&srq->eps_by_seq);

	return !lowest || srq_ep_of_seq_node(lowest)->min_seq > sequence;
}

static void srq_ep_add_by_seq(struct kdapl_srq_ep *srq_ep, u64 min_seq)
{
	struct kdapl_srq *srq = srq_ep->srq;
	struct rb_node *node = &srq_ep->seq_node, *last = srq->last_by_seq;

	srq_ep->min_seq = min_seq;
	if (last && srq_ep_seq_less(node, last)) {
		rb_add_cached(node, &srq->eps_by_seq, srq_ep_seq_less);
		return;
	}
	/* Buffers mostly complete in order, which spares the search. */
	rb_link_node(node, last, last ? &last->rb_right : &srq->eps_by_seq.rb_root.rb_node);
	rb_insert_color_cached(node, &srq->eps_by_seq, !last);
	srq->last_by_seq = node;
}

static void srq_ep_remove_by_seq(struct kdapl_srq_ep *srq_ep)
{
	struct kdapl_srq *srq = srq_ep->srq;

	if (srq->last_by_seq == &srq_ep->seq_node)
		srq->last_by_seq = rb_prev(&srq_ep->seq_node);
	rb_erase_cached(&srq_ep->seq_node, &srq->eps_by_seq);
}

/*
 * The device takes buffers in order, and each QP completes its own in order. So
 * a buffer that every EP has passed went to a QP that is gone.
 */
static void srq_recover_lost(struct kdapl_srq *srq)
{
	struct kdapl_srq_buffer *buffer, *next;

	list_for_each_entry_safe(buffer, next, &srq->posted, link) {
		if (buffer->sequence >= srq->taken || !srq_eps_have_passed(srq, buffer->sequence))
			return;
		list_move_tail(&buffer->link, &srq->waiting);
		srq->posted_count--;
	}
}

static int srq_ep_qp_compare(const void *qp, const struct rb_node *node)
{
	const void *other = rb_entry(node, struct kdapl_srq_ep, node)->qp;

	if (qp < other)
		return -1;
	return qp > other;
}

static bool srq_ep_qp_less(struct rb_node *a, const struct rb_node *b)
{
	return srq_ep_qp_compare(rb_entry(a, struct kdapl_srq_ep, node)->qp, b) < 0;
}

/* By the address alone, since a completion can outlast its QP */
static struct rb_root *srq_bucket(struct kdapl_srq *srq, const struct ib_qp *qp)
{
	return &srq->eps[hash_ptr(qp, KDAPL_SRQ_HASH_BITS)];
}

static struct kdapl_srq_ep *srq_find_ep(struct kdapl_srq *srq, const struct ib_qp *qp)
{
	return rb_entry_safe(rb_find(qp, srq_bucket(srq, qp), srq_ep_qp_compare),
			     struct kdapl_srq_ep, node);
}

static void srq_buffer_assign(struct kdapl_srq_buffer *buffer, struct kdapl_srq_ep *srq_ep,
			      const struct ib_wc *wc)
{
	buffer->srq_ep = srq_ep;
	if (srq_ep->srq->object.ia->hca.quirks & KDAPL_LOSES_SRQ_BUFFERS) {
		srq_ep_remove_by_seq(srq_ep);
		srq_ep_add_by_seq(srq_ep, buffer->sequence + 1);
	}
	srq_ep->held++;
	srq_buffer_note_wc(buffer, wc);
	if (srq_ep->not_established)
		kdapl_inbox_post(srq_ep->queue->inbox, KDAPL_INBOX_DATA_ARRIVED);
	else if (buffer->unsynced)
		kdapl_inbox_kick(srq_ep->queue->inbox);
	if (srq_ep->not_established || srq_ep->failed || buffer->unsynced ||
	    !list_empty(&srq_ep->held_back))
		list_add_tail(&buffer->link, &srq_ep->held_back);
	else
		srq_buffer_report(buffer);
	srq_ep_check_watermarks(srq_ep);
}

/* Under the lock of the EVD whose CQ had @wc */
void kdapl_srq_completed(struct kdapl_srq_buffer *buffer, const struct ib_wc *wc)
{
	struct kdapl_srq *srq = buffer->srq;
	struct kdapl_srq_ep *srq_ep;

	spin_lock(&srq->lock);
	list_del(&buffer->link);
	srq->posted_count--;
	srq->available--;
	srq->taken = max(srq->taken, buffer->sequence + 1);
	srq_ep = srq_find_ep(srq, wc->qp);
	if (srq_ep)
		srq_buffer_assign(buffer, srq_ep, wc);
	else
		srq_buffer_put_back(buffer);

	if (srq->low_armed && srq->available < srq->low_watermark) {
		srq->low_armed = false;
		srq->low_due = true;
		/* The async EVD may be the one whose lock we hold. */
		queue_work(kdapl_wq, &srq->low_work);
	}
	if (srq->object.ia->hca.quirks & KDAPL_LOSES_SRQ_BUFFERS)
		srq_recover_lost(srq);
	kdapl_srq_refill(srq);
	spin_unlock(&srq->lock);
}

static bool srq_has_qp(struct kdapl_srq *srq, const struct ib_qp *qp)
{
	bool found;

	spin_lock_irq(&srq->lock);
	found = srq_find_ep(srq, qp);
	spin_unlock_irq(&srq->lock);
	return found;
}

static struct kdapl_srq_claim *srq_get_claim(struct kdapl_srq *srq, struct kdapl_evd *evd)
{
	struct kdapl_srq_claim *claim;
	int err;

	list_for_each_entry(claim, &srq->claims, link) {
		if (claim->evd == evd) {
			claim->eps++;
			return claim;
		}
	}
	claim = kzalloc(sizeof(*claim), GFP_KERNEL);
	if (!claim)
		return ERR_PTR(-ENOMEM);
	err = kdapl_cq_set_claim(evd, srq->rq_size, &claim->cq, NULL);
	if (err) {
		kfree(claim);
		return ERR_PTR(err);
	}
	claim->evd = evd;
	claim->eps = 1;
	list_add(&claim->link, &srq->claims);
	return claim;
}

static void srq_put_claim(struct kdapl_srq_claim *claim)
{
	if (--claim->eps)
		return;
	list_del(&claim->link);
	kdapl_cq_unclaim(&claim->cq);
	kfree(claim);
}

static int srq_ep_join_locked(struct kdapl_srq_ep *srq_ep, struct kdapl_producer *producer,
			      struct kdapl_conn *conn, struct kdapl_qp_attr *attr)
{
	struct kdapl_srq *srq = srq_ep->srq;
	struct kdapl_srq_claim *claim;
	int err;

	/* If this fails, the buffers of a resize only take turns. */
	if (list_empty(&srq->claims) && srq->rq_size < READ_ONCE(srq->size))
		kdapl_srq_rebuild(srq, READ_ONCE(srq->size));
	claim = srq_get_claim(srq, producer->evd);
	if (IS_ERR(claim))
		return PTR_ERR(claim);
	err = kdapl_cq_set_share(claim->evd, &claim->cq, &srq_ep->sharer);
	if (err)
		goto put_claim;
	kdapl_cq_claim(&conn->receive_cq, claim->cq.cq, 0);
	attr->srq = srq->rq;
	err = kdapl_conn_create_qp(conn, attr);
	if (err)
		goto unshare;

	/* An EP whose QP had this address may still be reaping its completions. */
	wait_var_event(srq, !srq_has_qp(srq, conn->qp));
	srq_ep->claim = claim;
	srq_ep->producer = producer;
	spin_lock_irq(&srq->lock);
	srq_ep->qp = conn->qp;
	srq_ep->not_established = true;
	srq_ep->failed = false;
	srq_ep->flush_rest = false;
	rb_add(&srq_ep->node, srq_bucket(srq, conn->qp), srq_ep_qp_less);
	srq_ep_add_by_seq(srq_ep, srq->taken);
	spin_unlock_irq(&srq->lock);
	return 0;

unshare:
	kdapl_cq_set_unshare(claim->evd, &srq_ep->sharer);
put_claim:
	srq_put_claim(claim);
	return err;
}

/* Makes the QP of @conn, with its receives going to the EVD of @producer. */
int kdapl_srq_ep_join(struct kdapl_srq_ep *srq_ep, struct kdapl_producer *producer,
		      struct kdapl_conn *conn, struct kdapl_qp_attr *attr)
{
	int err;

	kdapl_mutex_lock(&srq_ep->srq->mutex);
	err = srq_ep_join_locked(srq_ep, producer, conn, attr);
	kdapl_mutex_unlock(&srq_ep->srq->mutex);
	return err;
}

/* Whether @buffer, the oldest that is held back, can be reported now */
static bool srq_buffer_can_report(struct kdapl_srq_buffer *buffer, bool leaving)
{
	struct kdapl_srq_ep *srq_ep = buffer->srq_ep;

	if (buffer->result.status) {
		srq_ep->flush_rest = leaving;
		return leaving;
	}
	if (!srq_ep->flush_rest)
		return !buffer->unsynced;
	buffer->result.status = DAT_DTO_ERR_FLUSHED;
	buffer->result.op = DAT_DTO_RECEIVE;
	return true;
}

/*
 * Reports or syncs some of the held back buffers: up to the first failure, or when
 * @leaving all. Returns true if it should be called again.
 */
static bool srq_ep_report_held_back(struct kdapl_srq_ep *srq_ep, bool leaving)
{
	struct kdapl_evd *evd = srq_ep->claim->evd;
	struct kdapl_srq *srq = srq_ep->srq;
	struct kdapl_srq_buffer *buffer;
	int budget = KDAPL_RING_STEP;
	unsigned long flags;

	kdapl_evd_lock(evd, flags);
	spin_lock(&srq->lock);
	srq_ep->flush_rest |= leaving && srq_ep->not_established;
	srq_ep->not_established = false;
	while ((buffer = list_first_entry_or_null(&srq_ep->held_back, typeof(*buffer), link)) &&
	       srq_buffer_can_report(buffer, leaving) && budget--) {
		list_del(&buffer->link);
		srq_buffer_report(buffer);
	}
	if (leaving && !buffer) {
		rb_erase(&srq_ep->node, srq_bucket(srq, srq_ep->qp));
		srq_ep_remove_by_seq(srq_ep);
		srq_ep->qp = NULL;
	}
	spin_unlock(&srq->lock);
	kdapl_evd_unlock(evd, flags);

	/* Only the EP's worker takes buffers from srq_ep->held_back. */
	if (buffer && buffer->unsynced && !buffer->result.status)
		srq_buffer_sync_arrived(buffer);
	return buffer && (leaving || !buffer->result.status);
}

/* From the EP's worker, once the consumer knows of the connection */
void kdapl_srq_ep_report(struct kdapl_srq_ep *srq_ep)
{
	/* One step at a time, so that a stream cannot keep the worker from its inbox */
	if (srq_ep_report_held_back(srq_ep, false))
		kdapl_inbox_kick(srq_ep->queue->inbox);
}

/* Closes @conn, and reports what the EP had taken. */
void kdapl_srq_ep_leave(struct kdapl_srq_ep *srq_ep, struct kdapl_conn *conn)
{
	struct kdapl_srq *srq = srq_ep->srq;

	/* Not under srq->mutex: rxe waits for the QP's packets to leave the machine. */
	kdapl_conn_close(conn);
	if (!srq_ep->claim)
		return;
	kdapl_evd_empty_cq(srq_ep->claim->evd, &srq_ep->queue->cq_user);
	kdapl_cq_set_unshare(srq_ep->claim->evd, &srq_ep->sharer);
	while (srq_ep_report_held_back(srq_ep, true))
		cond_resched();
	/* Either srq_ep_join_locked() sees us gone, or wake_up_var() sees it waiting. */
	smp_mb();
	wake_up_var(srq);

	kdapl_mutex_lock(&srq->mutex);
	srq_put_claim(srq_ep->claim);
	srq_ep->claim = NULL;
	/* A QP that did not flush in time has taken its buffers with it, so repost them all. */
	if (list_empty(&srq->claims))
		kdapl_srq_rebuild(srq, READ_ONCE(srq->size));
	kdapl_mutex_unlock(&srq->mutex);
}
