// SPDX-License-Identifier: GPL-2.0-only
/*
 * The worker that takes an EP's connection from its start to its end. Everybody
 * else only leaves news, so nothing here races with itself. It never waits for
 * the peer or the consumer. tests/model/ holds a Spin model of it and of those who
 * wait for it; change the two together.
 */
#include <linux/delay.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "dapl/ep.h"
#include "dapl/names.h"

/* For a stopped QP to flush, and for a peer to answer a graceful disconnect */
#define FLUSH_TIMEOUT	(2 * HZ)
#define HANG_UP_TIMEOUT	(2 * HZ)
#define MAX_PAUSE	(HZ / 10)
#define MAX_FLUSH_PAUSE_US	10000

/* Any context, under any lock */
void kdapl_ep_end(struct kdapl_ep *ep, DAT_EVENT_NUMBER event, int err)
{
	atomic_cmpxchg(&ep->cause, 0, event << 16 | -err);
	kdapl_ep_kick(ep);
}

void kdapl_ep_transfer_failed(struct kdapl_ep *ep, const struct kdapl_entry *entry)
{
	pr_warn_ratelimited("%s: %s with %pISpc failed: %s, vendor syndrome %#x\n",
			    ep->object.ia->hca.name, kdapl_operation_name(entry->op), &ep->remote,
			    kdapl_status_name(entry->status), entry->vendor_status);
	kdapl_ep_end(ep, DAT_CONNECTION_EVENT_BROKEN, kdapl_status_errno(entry->status));
}

static void deliver_notice(struct kdapl_notice *base, DAT_EVENT *event)
{
	struct kdapl_conn_notice *notice = container_of(base, struct kdapl_conn_notice, notice);

	if (event) {
		event->event_number = notice->what.event;
		event->event_data.connect_event_data = (DAT_CONNECTION_EVENT_DATA) {
			base->event.entry.handle, notice->data_size, notice->data,
		};
		event->event_extension_data[KDAPL_EXT_ERRNO] = notice->what.err;
		event->event_extension_data[KDAPL_EXT_REJECT_REASON] = notice->what.reject_reason;
	}
	kfree(notice);
}

static void keep_peer_data(struct kdapl_ep *ep, struct kdapl_conn_notice *notice)
{
	if (ep->conn->passive || !ep->conn->data_size)
		return;
	memcpy(ep->data, ep->conn->data, ep->conn->data_size);
	notice->data = ep->data;
	notice->data_size = ep->conn->data_size;
}

static void announce(struct kdapl_ep *ep, struct kdapl_conn_notice **slot)
{
	struct kdapl_evd *evd = &ep->config.connect_evd->evd;
	struct kdapl_conn_notice *notice = *slot;
	unsigned long flags;

	lockdep_assert_held(&ep->lock);

	*slot = NULL;
	if (kdapl_object_retired(&ep->object)) {
		kfree(notice);
		return;
	}
	kdapl_notice_init(&notice->notice, ep->object.handle, deliver_notice);
	kdapl_evd_lock(evd, flags);
	kdapl_evd_add_notice(kdapl_ep_producer(ep, evd), &notice->notice);
	kdapl_evd_unlock(evd, flags);
}

static int claim_cq(struct kdapl_ep *ep, struct kdapl_queue *queue, u32 extra,
		    struct kdapl_cq_claim *claim)
{
	/* A QP needs two CQs, even for a queue that will never be used. */
	if (!queue->shape.evd)
		return kdapl_evd_claim(&ep->config.connect_evd->evd, 0, claim, NULL);
	return kdapl_evd_claim(queue->shape.evd, queue->shape.depth + extra, claim, &queue->sink);
}

static int make_qp(struct kdapl_ep *ep)
{
	const struct kdapl_queue_shape *requests = &ep->requests.shape;
	struct kdapl_qp_shape shape = {
		.pd = ep->config.pz->pd,
		.requests = requests->depth,
		.request_segments = max3(requests->max_segments, requests->max_read_segments,
					 requests->max_write_segments),
		.receives = ep->receives.shape.depth,
		.receive_segments = ep->receives.shape.max_segments,
	};
	struct kdapl_conn *conn = ep->conn;
	int err;

	err = claim_cq(ep, &ep->requests, KDAPL_MARKER_SLOTS, &conn->request_cq);
	if (err)
		return err;
	if (ep->member.srq)
		return kdapl_srq_join(&ep->member, &ep->config.recv_evd->evd, conn, &shape);

	err = claim_cq(ep, &ep->receives, 0, &conn->receive_cq) ?:
	      kdapl_conn_create_qp(conn, &shape);
	if (err)
		return err;
	kdapl_queue_set_care(&ep->receives, KDAPL_CARE_GATED, 0);
	kdapl_queue_start(&ep->receives, conn->qp);
	return 0;
}

static void offer(struct kdapl_ep *ep)
{
	int err;

	spin_lock_irq(&ep->lock);
	ep->local = ep->conn->local;
	spin_unlock_irq(&ep->lock);

	err = make_qp(ep);
	if (err) {
		kdapl_conn_fail(ep->conn, err);
		return;
	}
	ep->phase = KDAPL_PHASE_OFFERED;
	kdapl_conn_offer(ep->conn);
}

static void establish(struct kdapl_ep *ep)
{
	struct kdapl_conn *conn = ep->conn;
	bool connected;

	kdapl_queue_start(&ep->requests, conn->qp);
	/* The peer may serve fewer Reads than we asked for. No post looks yet. */
	ep->requests.shape.max_reads = conn->params.reads_out;
	kdapl_ep_plan_nudges(ep);

	ep->first_notice->what.event = DAT_CONNECTION_EVENT_ESTABLISHED;
	spin_lock_irq(&ep->lock);
	connected = !kdapl_ep_set_state(ep, DAT_EP_STATE_CONNECTED);
	if (connected) {
		keep_peer_data(ep, ep->first_notice);
		announce(ep, &ep->first_notice);
	}
	spin_unlock_irq(&ep->lock);
	if (!connected)
		return;

	ep->phase = KDAPL_PHASE_ESTABLISHED;
	ep->has_deadline = false;
	ep->pause = 1;
	kdapl_queue_set_care(&ep->receives, 0, KDAPL_CARE_GATED);
}

void kdapl_ep_empty_cqs(struct kdapl_ep *ep)
{
	if (ep->config.request_evd)
		kdapl_evd_empty_cqs(&ep->config.request_evd->evd);
	if (ep->config.recv_evd && ep->config.recv_evd != ep->config.request_evd)
		kdapl_evd_empty_cqs(&ep->config.recv_evd->evd);
}

static void stop(struct kdapl_ep *ep)
{
	kdapl_queue_stop(&ep->requests);
	kdapl_queue_stop(&ep->receives);
	kdapl_conn_stop(ep->conn);
}

/* Returns false while requests are left. Their EVD may be one that nobody polls. */
static bool close_gracefully(struct kdapl_ep *ep)
{
	kdapl_queue_probe(&ep->requests);
	kdapl_ep_empty_cqs(ep);
	if (kdapl_queue_outstanding(&ep->requests))
		return false;
	ep->phase = KDAPL_PHASE_CLOSING;
	ep->deadline = jiffies + HANG_UP_TIMEOUT;
	ep->has_deadline = true;
	stop(ep);
	return true;
}

/* Does what the news allows. Returns false if it must be tried again soon. */
static bool proceed(struct kdapl_ep *ep)
{
	struct kdapl_conn *conn = ep->conn;
	bool settled = true, graceful;

	if (ep->phase == KDAPL_PHASE_NEW) {
		ep->phase = KDAPL_PHASE_ROUTING;
		ep->pause = 1;
		if (!conn->passive)
			kdapl_conn_resolve(conn);
	}
	if (ep->phase == KDAPL_PHASE_ROUTING && kdapl_conn_has(conn, KDAPL_CONN_ROUTED) &&
	    !kdapl_conn_has(conn, KDAPL_CONN_ENDED))
		offer(ep);

	if (ep->phase == KDAPL_PHASE_OFFERED && !kdapl_conn_has(conn, KDAPL_CONN_ESTABLISHED) &&
	    (test_and_clear_bit(KDAPL_EP_DATA_ARRIVED, &ep->news) ||
	     kdapl_conn_has(conn, KDAPL_CONN_DATA_ARRIVED)))
		kdapl_conn_hasten(conn);
	if (READ_ONCE(ep->receives.retry))
		settled = kdapl_queue_push(&ep->receives);
	if (ep->phase == KDAPL_PHASE_OFFERED && kdapl_conn_has(conn, KDAPL_CONN_ESTABLISHED))
		establish(ep);
	if (ep->phase != KDAPL_PHASE_ESTABLISHED)
		return settled;

	if (ep->member.srq)
		kdapl_srq_unpark(&ep->member);
	kdapl_queue_sync_oldest(&ep->receives);
	kdapl_queue_sync_oldest(&ep->requests);
	kdapl_ep_nudge(ep);
	graceful = test_bit(KDAPL_EP_GRACEFUL, &ep->news);
	if (test_and_clear_bit(KDAPL_EP_PROBE, &ep->news)) {
		settled &= kdapl_queue_push(&ep->requests);
		kdapl_queue_probe(&ep->requests);
	} else if (graceful || READ_ONCE(ep->requests.retry)) {
		settled &= kdapl_queue_push(&ep->requests);
	}
	return graceful ? close_gracefully(ep) : settled;
}

static bool is_over(struct kdapl_ep *ep)
{
	struct kdapl_conn *conn = ep->conn;
	bool late = ep->has_deadline && time_after_eq(jiffies, ep->deadline);

	if (ep->phase == KDAPL_PHASE_CLOSING)
		return late || atomic_read(&ep->cause) || kdapl_conn_has(conn, KDAPL_CONN_HUNG_UP);
	if (atomic_read(&ep->cause))
		return true;
	/* If it came to be in the meantime, the consumer hears of that first. */
	if (ep->phase == KDAPL_PHASE_OFFERED && kdapl_conn_has(conn, KDAPL_CONN_ESTABLISHED))
		return false;
	if (kdapl_conn_has(conn, KDAPL_CONN_ENDED))
		return true;
	if (late) {
		kdapl_ep_end(ep, DAT_CONNECTION_EVENT_TIMED_OUT, -ETIMEDOUT);
		return true;
	}
	/* During the handshake, the CM is about to say why. */
	return ep->phase == KDAPL_PHASE_ESTABLISHED &&
	       (test_bit(KDAPL_EP_FLUSHING, &ep->news) ||
		kdapl_conn_has(conn, KDAPL_CONN_QP_FAILED));
}

/* Some devices purge their CQs when a QP is destroyed, so reap first. */
static void await_flush(struct kdapl_ep *ep)
{
	const struct kdapl_quirks *quirks = &ep->conn->hca->quirks;
	unsigned long deadline = jiffies + FLUSH_TIMEOUT, pause = 50;
	bool shared = ep->member.srq && !quirks->no_last_wqe;

	for (;;) {
		bool last_wqe = !shared || kdapl_conn_has(ep->conn, KDAPL_CONN_LAST_WQE);

		kdapl_ep_empty_cqs(ep);
		if (quirks->flushes_at_once || time_after(jiffies, deadline))
			return;
		if (last_wqe && kdapl_queue_accounted(&ep->requests) &&
		    kdapl_queue_accounted(&ep->receives))
			return;
		usleep_range(pause, pause * 2);
		pause = min_t(unsigned long, pause * 2, MAX_FLUSH_PAUSE_US);
	}
}

/* @told is what the CM had said before we stopped the connection, if anything. */
static struct kdapl_conn_end choose_end(struct kdapl_ep *ep, struct kdapl_conn_end told)
{
	int cause = atomic_read(&ep->cause);

	if (cause)
		return (struct kdapl_conn_end) { cause >> 16, -(cause & 0xffff) };
	if (ep->phase == KDAPL_PHASE_CLOSING)
		return (struct kdapl_conn_end) { DAT_CONNECTION_EVENT_DISCONNECTED };
	if (ep->phase == KDAPL_PHASE_ESTABLISHED && kdapl_conn_has(ep->conn, KDAPL_CONN_QP_FAILED))
		return (struct kdapl_conn_end) { DAT_CONNECTION_EVENT_BROKEN, -ECONNABORTED };
	if (told.event)
		return told;
	/* iWARP flushes before it reports that the peer has closed. */
	if (ep->conn->hca->quirks.iwarp)
		return (struct kdapl_conn_end) { DAT_CONNECTION_EVENT_DISCONNECTED };
	return (struct kdapl_conn_end) { DAT_CONNECTION_EVENT_BROKEN, -ECONNABORTED };
}

static void detach(struct kdapl_queue *queue)
{
	if (queue->shape.evd)
		kdapl_evd_detach(queue->shape.evd, &queue->sink);
	kdapl_queue_judge(queue);
}

static void tear_down(struct kdapl_ep *ep)
{
	struct kdapl_conn_notice *notice = ep->last_notice;
	struct kdapl_conn *conn = ep->conn;
	struct kdapl_conn_end told = {};
	bool qp_failed;

	if (kdapl_conn_has(conn, KDAPL_CONN_ENDED))
		told = conn->end;
	stop(ep);
	if (ep->phase >= KDAPL_PHASE_ESTABLISHED)
		await_flush(ep);
	notice->what = choose_end(ep, told);
	if (notice->what.event == DAT_CONNECTION_EVENT_PEER_REJECTED)
		keep_peer_data(ep, notice);
	qp_failed = kdapl_conn_has(conn, KDAPL_CONN_QP_FAILED);

	if (ep->member.srq)
		kdapl_srq_leave(&ep->member, conn);
	else
		kdapl_conn_close(conn);
	kdapl_ep_empty_cqs(ep);
	detach(&ep->requests);
	detach(&ep->receives);
	kdapl_keys_repair(&ep->requests);

	if (qp_failed && notice->what.event == DAT_CONNECTION_EVENT_BROKEN)
		kdapl_async_post(&ep->object, &ep->async_events[KDAPL_EP_BROKEN],
				 DAT_ASYNC_ERROR_EP_BROKEN, DAT_EP_OTHER_ERROR, notice->what.err);
	/* In one piece, so that whoever sees a flush finds the EP disconnected */
	spin_lock_irq(&ep->lock);
	ep->conn = NULL;
	kfree(ep->first_notice);
	ep->first_notice = NULL;
	kdapl_ep_set_state(ep, DAT_EP_STATE_DISCONNECTED);
	announce(ep, &ep->last_notice);
	spin_unlock_irq(&ep->lock);
	kdapl_ia_release_device(ep->object.ia);
	kdapl_ep_wake(ep);
}

static void tend_connection(struct kdapl_ep *ep)
{
	bool settled = atomic_read(&ep->cause) || proceed(ep);

	if (is_over(ep)) {
		tear_down(ep);
	} else if (!settled) {
		mod_timer(&ep->timer, jiffies + ep->pause);
		ep->pause = min_t(unsigned long, ep->pause * 2, MAX_PAUSE);
	} else if (ep->has_deadline) {
		mod_timer(&ep->timer, ep->deadline);
	}
}

static void ep_work(struct work_struct *work)
{
	struct kdapl_ep *ep = container_of(work, struct kdapl_ep, work);
	/* Writeback may be waiting for this connection. */
	unsigned int noio = memalloc_noio_save();
	bool has_conn;

	spin_lock_irq(&ep->lock);
	has_conn = ep->conn;
	if (ep->member.srq)
		kdapl_srq_report_watermark(&ep->member);
	spin_unlock_irq(&ep->lock);

	/*
	 * Nothing more is doomed while there is a connection. Each round gets
	 * past the record that stopped the last flush.
	 */
	while (READ_ONCE(ep->requests.doomed)) {
		kdapl_keys_repair(&ep->requests);
		kdapl_queue_flush(&ep->requests);
		cond_resched();
	}
	if (READ_ONCE(ep->receives.doomed))
		kdapl_queue_flush(&ep->receives);

	if (has_conn)
		tend_connection(ep);
	memalloc_noio_restore(noio);
}

/* Whether no connection is ending, and no record waits for its flush */
static bool is_settled(struct kdapl_ep *ep)
{
	bool settled;

	spin_lock_irq(&ep->lock);
	settled = !(ep->conn && atomic_read(&ep->cause)) && !READ_ONCE(ep->requests.doomed) &&
		  !READ_ONCE(ep->receives.doomed);
	spin_unlock_irq(&ep->lock);
	return settled;
}

/*
 * Drops the IA's mutex if it has to wait. flush_work() would not do: it misses an
 * item that another CPU has marked as pending, but not yet linked.
 */
void kdapl_ep_await_teardown(struct kdapl_ep *ep)
{
	if (is_settled(ep))
		return;
	kdapl_ia_unlock(ep->object.ia);
	wait_var_event(ep, is_settled(ep));
	kdapl_ia_lock(ep->object.ia);
}

static void timer_fired(struct timer_list *timer)
{
	kdapl_ep_kick(container_of(timer, struct kdapl_ep, timer));
}

void kdapl_ep_init_work(struct kdapl_ep *ep)
{
	INIT_WORK(&ep->work, ep_work);
	timer_setup(&ep->timer, timer_fired, 0);
}
