// SPDX-License-Identifier: GPL-2.0-only
/* A connection attempt, from address resolution to the destruction of its QP. */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>
#include <trace/events/kdapl.h>

#include "openib/conn.h"
#include "openib/route.h"
#include "openib/tcp.h"

#define RESOLVE_TIMEOUT_MS	4000

/* Abandoned iWARP requests that one open may leave with one address and port */
#define MAX_UNANSWERED		64

/* For rejects, rebinds and abandoned attempts that have ended. Nothing on it waits for a peer. */
struct workqueue_struct *kdapl_cm_wq;
/* kmalloc() would nearly double the size of a connection. */
static struct kmem_cache *conn_cache;

static void conn_set_flag_locked(struct kdapl_conn *conn, enum kdapl_conn_flag flag)
{
	lockdep_assert_held(&conn->lock);

	/* Pairs with kdapl_conn_test(), whose caller then reads the details. */
	smp_mb__before_atomic();
	set_bit(flag, &conn->flags);
	if (conn->notify)
		conn->notify(conn->owner);
}

static void conn_set_flag(struct kdapl_conn *conn, enum kdapl_conn_flag flag)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->lock, flags);
	conn_set_flag_locked(conn, flag);
	spin_unlock_irqrestore(&conn->lock, flags);
}

/* The first cause wins. */
static void conn_end(struct kdapl_conn *conn, DAT_EVENT_NUMBER event, int err, u32 reason)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->lock, flags);
	if (!test_bit(KDAPL_CONN_ENDED, &conn->flags)) {
		conn->end = (struct kdapl_conn_end) { event, err, reason };
		conn_set_flag_locked(conn, KDAPL_CONN_ENDED);
	}
	spin_unlock_irqrestore(&conn->lock, flags);
}

static void conn_end_attempt(struct kdapl_conn *conn, DAT_EVENT_NUMBER event, int err, u32 reason)
{
	if (kdapl_conn_test(conn, KDAPL_CONN_ESTABLISHED))
		event = DAT_CONNECTION_EVENT_BROKEN;
	else if (conn->passive)
		event = DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR;
	conn_end(conn, event, err, reason);
}

/* Ends the attempt because of a local error. */
void kdapl_conn_fail(struct kdapl_conn *conn, int err)
{
	bool unreachable = err == -EHOSTUNREACH || err == -ENETUNREACH || err == -ETIMEDOUT ||
			   err == -EADDRINUSE;

	conn_end_attempt(conn, unreachable ? DAT_CONNECTION_EVENT_UNREACHABLE :
			 DAT_CONNECTION_EVENT_NON_PEER_REJECTED, err, 0);
}

static void conn_handshake_failed(struct kdapl_conn *conn, int err)
{
	conn_set_flag(conn, KDAPL_CONN_HUNG_UP);
	kdapl_conn_fail(conn, err);
}

static void conn_copy_data(struct kdapl_conn *conn, const void *data, u8 size)
{
	conn->data_size = data ? size : 0;
	/* An accept may be given the request's own data. */
	if (conn->data_size)
		memmove(conn->data, data, size);
}

static void conn_address_resolved(struct kdapl_conn *conn, struct rdma_cm_id *id)
{
	/* This runs under the id's handler mutex, for which a teardown waits. */
	unsigned int noio = memalloc_noio_save();
	int err = -ENETUNREACH;

	if (id->device == conn->hca->device && id->port_num == conn->hca->port)
		err = rdma_resolve_route(id, RESOLVE_TIMEOUT_MS);
	memalloc_noio_restore(noio);
	if (err)
		kdapl_conn_fail(conn, err);
}

/* How many Reads the peer serves at once, as far as the event of the establishment tells */
static u8 conn_granted_reads(const struct kdapl_conn *conn, const struct rdma_conn_param *event)
{
	const struct kdapl_hca *hca = conn->hca;

	if (!hca->iwarp)
		return conn->passive ? U8_MAX : event->initiator_depth;
	if (hca->quirks & KDAPL_NO_READ_DEPTHS)
		return U8_MAX;
	/* rdma_cm passes the driver's ORD on as responder_resources. */
	return hca->quirks & KDAPL_SWAPS_READ_DEPTHS ? event->initiator_depth :
						       event->responder_resources;
}

static void conn_established(struct kdapl_conn *conn, const struct rdma_conn_param *reply)
{
	conn->params.reads_out = min(conn->params.reads_out, conn_granted_reads(conn, reply));
	if (!conn->passive)
		conn_copy_data(conn, reply->private_data, reply->private_data_len);
	/* Each try gets a second, which is about what it takes on InfiniBand. */
	if (conn->hca->quirks & KDAPL_HOST_TCP && conn->params.retries < KDAPL_MAX_RETRIES)
		kdapl_tcp_set_timeout(conn->hca->net, &conn->local, &conn->remote,
				      conn->params.retries + 1);
	conn_set_flag(conn, KDAPL_CONN_ESTABLISHED);
}

/* uDAPL puts its DAT and provider versions ahead of its consumer's data. */
static const u8 udapl_header[] = { 2, 0, 2, 0 };

static void conn_rejected(struct kdapl_conn *conn, const struct rdma_cm_event *event)
{
	const u8 *data = event->param.conn.private_data;
	u8 size = data ? event->param.conn.private_data_len : 0;
	bool iwarp = conn->hca->iwarp;
	u32 reason = iwarp ? 0 : event->status;

	if (iwarp && conn->hca->quirks & KDAPL_ECHOES_REQUEST && event->status != -ECONNREFUSED)
		size = 0;
	/*
	 * Not rdma_consumer_reject_data(): it misses siw's rejects, whose status is -ECONNRESET.
	 * And ib_cm gives the consumer's reason, with zeros, if another address has the port.
	 */
	if (iwarp ? !size : reason != IB_CM_REJ_CONSUMER_DEFINED || !memchr_inv(data, 0, size)) {
		conn_end_attempt(conn, DAT_CONNECTION_EVENT_NON_PEER_REJECTED, -ECONNREFUSED,
				 reason);
		return;
	}
	if (size >= sizeof(udapl_header) && !memcmp(data, udapl_header, sizeof(udapl_header))) {
		data += sizeof(udapl_header);
		size -= sizeof(udapl_header);
	}
	/* In any other case conn->data is still in use. */
	if (!conn->passive && !kdapl_conn_test(conn, KDAPL_CONN_ESTABLISHED))
		conn_copy_data(conn, data, size);
	conn_end_attempt(conn, DAT_CONNECTION_EVENT_PEER_REJECTED, -ECONNREFUSED, reason);
}

static int conn_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	int err = event->status < 0 ? event->status : -EHOSTUNREACH;
	struct kdapl_conn *conn = id->context;

	trace_kdapl_cm_event(&conn->remote.any, event->event, event->status);

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		conn_address_resolved(conn, id);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		kdapl_addr_copy(&conn->local, (struct sockaddr *)&id->route.addr.src_addr);
		conn_set_flag(conn, KDAPL_CONN_ROUTED);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		/* qedr reports a failed accept in this way. */
		if (event->status < 0)
			conn_handshake_failed(conn, err);
		else
			conn_established(conn, &event->param.conn);
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		conn_end_attempt(conn, DAT_CONNECTION_EVENT_UNREACHABLE, -ENETRESET, 0);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		conn_end(conn, DAT_CONNECTION_EVENT_BROKEN, -ENODEV, 0);
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		/* This can overtake conn_connect(), which sets the flag for ep_may_retry(). */
		if (!conn->passive)
			set_bit(KDAPL_CONN_REQUEST_SENT, &conn->flags);
		fallthrough;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
		conn_set_flag(conn, KDAPL_CONN_HUNG_UP);
		conn_end_attempt(conn, DAT_CONNECTION_EVENT_UNREACHABLE, err, 0);
		break;
	case RDMA_CM_EVENT_REJECTED:
		conn_set_flag(conn, KDAPL_CONN_HUNG_UP);
		conn_rejected(conn, event);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		/* The peer's disconnect can overtake its last message of the handshake. */
		conn_set_flag(conn, KDAPL_CONN_ESTABLISHED);
		conn_end(conn, DAT_CONNECTION_EVENT_DISCONNECTED, 0, 0);
		conn_set_flag(conn, KDAPL_CONN_HUNG_UP);
		break;
	default:
		break;
	}
	return 0;
}

static void conn_qp_event(struct ib_event *event, void *context)
{
	struct kdapl_conn *conn = context;

	switch (event->event) {
	case IB_EVENT_QP_REQ_ERR:
		/* After a real error siw also closes the connection, and rdma_cm reports that. */
		if (conn->hca->quirks & KDAPL_FALSE_REQUEST_ERRORS)
			break;
		fallthrough;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_ACCESS_ERR:
		conn_set_flag(conn, KDAPL_CONN_QP_FAILED);
		break;
	case IB_EVENT_COMM_EST:
		conn_set_flag(conn, KDAPL_CONN_DATA_ARRIVED);
		break;
	case IB_EVENT_QP_LAST_WQE_REACHED:
		WRITE_ONCE(conn->hca->reports_last_wqe, true);
		set_bit(KDAPL_CONN_LAST_WQE, &conn->flags);
		break;
	default:
		break;
	}
}

static struct rdma_conn_param conn_cm_params(const struct kdapl_conn *conn)
{
	return (struct rdma_conn_param) {
		.private_data = conn->data_size ? conn->data : NULL,
		.private_data_len = conn->data_size,
		.responder_resources = conn->params.reads_in,
		.initiator_depth = conn->params.reads_out,
		.flow_control = 1,
		.retry_count = conn->params.retries,
		.rnr_retry_count = conn->params.rnr_retries,
	};
}

static void conn_connect(struct kdapl_conn *conn)
{
	struct rdma_conn_param params = conn_cm_params(conn);
	struct nsproxy *own = kdapl_netns_enter(conn->hca->net);
	int err;

	if (IS_ERR(own)) {
		conn_handshake_failed(conn, PTR_ERR(own));
		return;
	}
	err = rdma_connect(conn->id, &params);
	kdapl_netns_leave(own);
	/* TCP says this while the last connection between the same ports is still closing. */
	if (err == -EADDRNOTAVAIL && conn->params.source_port)
		err = -EADDRINUSE;
	if (err)
		conn_handshake_failed(conn, err);
	else
		set_bit(KDAPL_CONN_REQUEST_SENT, &conn->flags);
}

/* Each unanswered request keeps a QP, and the consumer may retry at any rate. */
static bool conn_too_many_unanswered(const struct kdapl_conn *conn)
{
	struct kdapl_hca *hca = conn->hca;
	const struct kdapl_conn *other;
	unsigned int count = 0;

	spin_lock(&hca->abandoned_lock);
	list_for_each_entry(other, &hca->abandoned, abandoned_link)
		count += kdapl_conn_test(other, KDAPL_CONN_REQUEST_SENT) &&
			 kdapl_addr_same_host(&other->remote, &conn->remote) &&
			 kdapl_addr_port(&other->remote) == kdapl_addr_port(&conn->remote);
	spin_unlock(&hca->abandoned_lock);
	return count >= MAX_UNANSWERED;
}

static void conn_connect_iwarp(struct kdapl_iw_connect *iwc, bool wanted)
{
	struct kdapl_conn *conn = container_of(iwc, struct kdapl_conn, iwc);

	if (!wanted) {
		conn_handshake_failed(conn, -ECANCELED);
	} else if (conn_too_many_unanswered(conn)) {
		pr_warn_ratelimited("%s: not connecting to %pISpc, which has left %d requests unanswered\n",
				    conn->hca->name, &conn->remote, MAX_UNANSWERED);
		conn_handshake_failed(conn, -EHOSTUNREACH);
	} else {
		conn_connect(conn);
	}
}

static void conn_abort_iwarp(struct kdapl_iw_connect *iwc)
{
	struct kdapl_conn *conn = container_of(iwc, struct kdapl_conn, iwc);

	if (conn->hca->quirks & KDAPL_HOST_TCP)
		kdapl_tcp_abort_connect(conn->hca->net, &conn->local, &conn->remote);
}

static void conn_send_reject(struct kdapl_conn *conn)
{
	rdma_lock_handler(conn->id);
	if (conn->consumer_rejects)
		rdma_reject(conn->id, conn->data_size ? conn->data : NULL, conn->data_size,
			    IB_CM_REJ_CONSUMER_DEFINED);
	else
		rdma_reject(conn->id, NULL, 0, IB_CM_REJ_NO_RESOURCES);
	rdma_unlock_handler(conn->id);
}

static void conn_destroy(struct kdapl_conn *conn)
{
	kdapl_iw_connect_finish(&conn->iwc);
	if (conn->passive && !kdapl_conn_test(conn, KDAPL_CONN_HANDSHAKING))
		conn_send_reject(conn);
	/* The id first: iw_cm holds a reference that siw's QP would wait for. */
	if (conn->id)
		rdma_destroy_id(conn->id);
	if (conn->qp)
		ib_destroy_qp(conn->qp);

	kdapl_cq_unclaim(&conn->request_cq);
	kdapl_cq_unclaim(&conn->receive_cq);
	if (conn->srq)
		kdapl_device_srq_put(conn->srq);
	if (conn->pd)
		kdapl_pd_put(conn->pd);
	kdapl_conn_free(conn);
}

static void conn_close_work(struct work_struct *work)
{
	struct kdapl_conn *conn = container_of(work, struct kdapl_conn, close_work);
	unsigned int noio = memalloc_noio_save();

	/* Waits for conn_close_after_handshake()'s caller to release conn->lock. */
	kdapl_conn_set_callback(conn, NULL, NULL);
	spin_lock(&conn->hca->abandoned_lock);
	list_del(&conn->abandoned_link);
	spin_unlock(&conn->hca->abandoned_lock);
	/* The QP may have flushed only as its handshake ended; see ep_await_flush(). */
	if (conn->qp) {
		kdapl_conn_stop(conn);
		kdapl_cq_empty(conn->receive_cq.cq);
	}
	conn_destroy(conn);
	memalloc_noio_restore(noio);
}

struct kdapl_conn *kdapl_conn_alloc(struct kdapl_hca *hca, gfp_t gfp)
{
	struct kdapl_conn *conn = kmem_cache_zalloc(conn_cache, gfp);

	if (!conn)
		return NULL;
	spin_lock_init(&conn->lock);
	kdapl_iw_connect_init(&conn->iwc, conn_connect_iwarp, conn_abort_iwarp);
	INIT_WORK(&conn->close_work, conn_close_work);
	INIT_LIST_HEAD(&conn->abandoned_link);
	conn->hca = hca;
	kdapl_hca_get(hca);
	return conn;
}

/* Another attempt with the peer and the private data of @failed, or NULL. Sleeps. */
struct kdapl_conn *kdapl_conn_alloc_retry(const struct kdapl_conn *failed)
{
	struct kdapl_conn *conn = kdapl_conn_alloc(failed->hca, GFP_KERNEL);

	if (conn) {
		conn->remote = failed->remote;
		conn_copy_data(conn, failed->data, failed->data_size);
	}
	return conn;
}

/*
 * Whether @err means that TCP has refused the source port which rdma_cm chose. rdma_cm knows
 * neither TCP's listeners nor its connections in TIME_WAIT.
 */
bool kdapl_conn_met_tcp_port(const struct kdapl_conn *conn, int err)
{
	return conn->hca->quirks & KDAPL_HOST_TCP && !conn->params.source_port &&
	       kdapl_conn_test(conn, KDAPL_CONN_HANDSHAKING) &&
	       (err == -EADDRINUSE || err == -EADDRNOTAVAIL);
}

/* For an attempt that has no CM id to destroy, and no QP. Any context. */
void kdapl_conn_free(struct kdapl_conn *conn)
{
	struct kdapl_hca *hca = conn->hca;

	kmem_cache_free(conn_cache, conn);
	kdapl_hca_put(hca);
}

/* Makes @conn the passive side of a request, from that request's handler. */
void kdapl_conn_adopt(struct kdapl_conn *conn, struct rdma_cm_id *id,
		      const struct rdma_cm_event *request)
{
	const struct rdma_conn_param *asked = &request->param.conn;

	conn->passive = true;
	conn->flags = BIT(KDAPL_CONN_RESOLVING) | BIT(KDAPL_CONN_ROUTED);
	conn->params.reads_in = asked->responder_resources;
	conn->params.reads_out = asked->initiator_depth;
	conn_copy_data(conn, asked->private_data, asked->private_data_len);
	kdapl_addr_copy(&conn->local, (struct sockaddr *)&id->route.addr.src_addr);
	kdapl_addr_copy(&conn->remote, (struct sockaddr *)&id->route.addr.dst_addr);
	conn->id = id;
	/* A new id inherits these from its listener, and rdma_cm lets its user change them. */
	id->context = conn;
	id->event_handler = conn_cm_event;
	trace_kdapl_cm_event(&conn->remote.any, request->event, request->status);
}

/* @notify is called under conn->lock, from any context. */
void kdapl_conn_set_callback(struct kdapl_conn *conn, void (*notify)(void *owner), void *owner)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->lock, flags);
	conn->notify = notify;
	conn->owner = owner;
	spin_unlock_irqrestore(&conn->lock, flags);
}

/* Sets what the request or accept will say. Any context. */
void kdapl_conn_configure(struct kdapl_conn *conn, const struct kdapl_conn_params *params,
			  const void *data, u8 size)
{
	struct kdapl_conn_params asked = conn->params;

	conn->params = *params;
	if (conn->passive) {
		conn->params.reads_in = min(params->reads_in, asked.reads_in);
		conn->params.reads_out = min(params->reads_out, asked.reads_out);
	}
	conn_copy_data(conn, data, size);
}

/* Starts towards @conn->remote, from @conn->local if set. The flag ROUTED or ENDED will follow. */
void kdapl_conn_resolve(struct kdapl_conn *conn)
{
	struct rdma_cm_id *id;
	int err = 0;

	set_bit(KDAPL_CONN_RESOLVING, &conn->flags);
	if (!conn->local.any.sa_family)
		err = kdapl_hca_source(conn->hca, &conn->remote, &conn->local);
	id = err ? ERR_PTR(err) :
		   rdma_create_id(conn->hca->net, conn_cm_event, conn, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id)) {
		kdapl_conn_fail(conn, PTR_ERR(id));
		return;
	}
	conn->id = id;
	if (conn->params.tos >= 0)
		rdma_set_service_type(id, conn->params.tos);
	if (conn->params.source_port) {
		conn->local.any.sa_family = conn->remote.any.sa_family;
		kdapl_addr_set_port(&conn->local, conn->params.source_port);
	}

	err = rdma_resolve_addr(id, conn->local.any.sa_family ? &conn->local.any : NULL,
				&conn->remote.any, RESOLVE_TIMEOUT_MS);
	/* cma_check_port() says this when a wildcard meets another user of the port. */
	if (err == -EADDRNOTAVAIL && conn->params.source_port && kdapl_addr_is_any(&conn->local))
		err = -EADDRINUSE;
	if (err == -ENOMEM)
		kdapl_conn_fail(conn, err);
	else if (err)
		conn_end_attempt(conn, DAT_CONNECTION_EVENT_UNREACHABLE, err, 0);
}

/* Both of @conn's CQ claims must have been made. */
int kdapl_conn_create_qp(struct kdapl_conn *conn, const struct kdapl_qp_attr *attr)
{
	struct ib_qp_init_attr init = {
		.event_handler = conn_qp_event,
		.qp_context = conn,
		.send_cq = conn->request_cq.cq->cq,
		.recv_cq = conn->receive_cq.cq->cq,
		.cap.max_send_wr = attr->requests + KDAPL_DRAIN_WRS,
		.cap.max_send_sge = max(attr->request_segments, 1U),
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	u32 max_inline = kdapl_max_inline_of(conn->hca->device);
	int err;

	if (attr->srq) {
		kref_get(&attr->srq->ref);
		conn->srq = attr->srq;
		init.srq = attr->srq->srq;
	} else {
		init.cap.max_recv_wr = max(attr->receives, 1U);
		init.cap.max_recv_sge = max(attr->receive_segments, 1U);
	}
	conn->pd = kdapl_pd_get(attr->pd);
	for (;; max_inline /= 2) {
		struct ib_qp_init_attr granted = init;

		granted.cap.max_inline_data = max_inline;
		err = rdma_create_qp(conn->id, attr->pd->pd, &granted);
		conn->max_inline = min(max_inline, granted.cap.max_inline_data);
		/* No attribute gives the limit, which is lower on irdma's older adapters. */
		if (err != -EINVAL || !max_inline)
			break;
	}
	if (!err)
		conn->qp = conn->id->qp;
	return err;
}

static void conn_accept(struct kdapl_conn *conn)
{
	struct rdma_conn_param params = conn_cm_params(conn);
	int err;

	rdma_lock_handler(conn->id);
	err = rdma_accept(conn->id, &params);
	rdma_unlock_handler(conn->id);
	if (err)
		conn_handshake_failed(conn, err);
}

/* Sends the request or the accept. The flag ESTABLISHED or ENDED will follow. */
void kdapl_conn_connect_or_accept(struct kdapl_conn *conn)
{
	set_bit(KDAPL_CONN_HANDSHAKING, &conn->flags);
	/* The CM has a sender pause for 655 ms. Shorter pauses would use up a limited count. */
	if (!conn->hca->iwarp && conn->params.rnr_retries == KDAPL_MAX_RETRIES)
		rdma_set_min_rnr_timer(conn->id, IB_RNR_TIMER_010_24);
	if (conn->passive)
		conn_accept(conn);
	else if (conn->hca->iwarp)
		kdapl_iw_connect_start(&conn->iwc);
	else
		conn_connect(conn);
}

/* Data has arrived, so there is no need to wait for the end of the handshake. */
void kdapl_conn_notify_established(struct kdapl_conn *conn)
{
	if (conn->passive && kdapl_conn_test(conn, KDAPL_CONN_HANDSHAKING) &&
	    !conn->hca->iwarp)
		rdma_notify(conn->id, IB_EVENT_COMM_EST);
}

/* Tells the peer and makes the QP flush. Never waits for the peer. */
void kdapl_conn_stop(struct kdapl_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (!conn->qp || test_and_set_bit(KDAPL_CONN_STOPPED, &conn->flags))
		return;
	/* On InfiniBand a disconnect includes the change of state. */
	if (kdapl_conn_test(conn, KDAPL_CONN_ESTABLISHED) && !rdma_disconnect(conn->id) &&
	    !conn->hca->iwarp)
		return;
	ib_modify_qp(conn->qp, &attr, IB_QP_STATE);
}

/* iw_cm makes the destruction of an id wait for the end of its handshake. */
static bool conn_in_handshake(const struct kdapl_conn *conn)
{
	return conn->hca->iwarp && kdapl_conn_test(conn, KDAPL_CONN_HANDSHAKING) &&
	       !kdapl_conn_test(conn, KDAPL_CONN_ESTABLISHED) &&
	       !kdapl_conn_test(conn, KDAPL_CONN_HUNG_UP);
}

/* If not, the owner is notified when that changes. */
bool kdapl_conn_can_stop(const struct kdapl_conn *conn)
{
	return !(conn->hca->quirks & KDAPL_UNSTOPPABLE_HANDSHAKE && conn_in_handshake(conn));
}

static void conn_close_after_handshake(void *owner)
{
	struct kdapl_conn *conn = owner;

	lockdep_assert_held(&conn->lock);

	if (conn_in_handshake(conn))
		return;
	conn->notify = NULL;
	queue_work(kdapl_cm_wq, &conn->close_work);
}

/* Makes @conn its own owner, so that no thread has to wait for the handshake. */
static void conn_abandon(struct kdapl_conn *conn)
{
	kdapl_iw_connect_interrupt(&conn->iwc);
	spin_lock(&conn->hca->abandoned_lock);
	list_add(&conn->abandoned_link, &conn->hca->abandoned);
	spin_unlock(&conn->hca->abandoned_lock);

	spin_lock_irq(&conn->lock);
	conn->notify = conn_close_after_handshake;
	conn->owner = conn;
	conn_close_after_handshake(conn);
	spin_unlock_irq(&conn->lock);
}

/*
 * Gives up the owner's claim. The QP is gone on return, unless an iWARP
 * handshake is under way. A request that has been sent cannot be cancelled, so
 * the handshake goes on, with a QP that is stopped as soon as it can be.
 */
void kdapl_conn_close(struct kdapl_conn *conn)
{
	kdapl_conn_set_callback(conn, NULL, NULL);
	if (kdapl_conn_can_stop(conn))
		kdapl_conn_stop(conn);
	if (conn_in_handshake(conn))
		conn_abandon(conn);
	else
		conn_destroy(conn);
}

/* Turns down a request that has no owner, and frees it. Any context. */
void kdapl_conn_reject_no_resources(struct kdapl_conn *conn)
{
	queue_work(kdapl_cm_wq, &conn->close_work);
}

/* Like kdapl_conn_reject_no_resources(), but with the consumer's reason and data. */
void kdapl_conn_reject_by_consumer(struct kdapl_conn *conn, const void *data, u8 size)
{
	conn->consumer_rejects = true;
	conn_copy_data(conn, data, size);
	/* Or conn_rejected() would take it for the CM's own. The padding restores the zeros. */
	if (!conn->hca->iwarp && !memchr_inv(conn->data, 0, conn->data_size))
		conn_copy_data(conn, udapl_header, sizeof(udapl_header));
	queue_work(kdapl_cm_wq, &conn->close_work);
}

int kdapl_conn_init(void)
{
	int err = -ENOMEM;

	conn_cache = KMEM_CACHE(kdapl_conn, 0);
	if (!conn_cache)
		return err;
	kdapl_cm_wq = alloc_workqueue("kdapl_cm", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kdapl_cm_wq)
		goto destroy_cache;
	err = kdapl_iw_connect_module_init();
	if (!err)
		return 0;

	destroy_workqueue(kdapl_cm_wq);
destroy_cache:
	kmem_cache_destroy(conn_cache);
	return err;
}

void kdapl_conn_exit(void)
{
	destroy_workqueue(kdapl_cm_wq);
	kdapl_iw_connect_module_exit();
	kmem_cache_destroy(conn_cache);
}
