// SPDX-License-Identifier: GPL-2.0-only
/* Sending calls within the server's credits, and giving up on them. */

#include <linux/sunrpc/auth.h>

#include "trace.h"
#include "transport.h"

/*
 * How long an RPC that ends early waits for its reply all the same, so that
 * interrupting a program does not cost a healthy server its connection.
 */
#define LATE_REPLY_WAIT	(HZ / 2)

/* sunrpc counts its XIDs up in host byte order. */
static struct hlist_head *bucket(struct kdnfs_conn *conn, __be32 xid)
{
	return &conn->calls[(__force u32)xid & (conn->nr_buckets - 1)];
}

struct kdnfs_call *kdnfs_find_call(struct kdnfs_conn *conn, __be32 xid)
{
	struct kdnfs_call *call;

	lockdep_assert_held(&conn->xprt->rpc.queue_lock);

	if (!conn->calls)
		return NULL;
	hlist_for_each_entry(call, bucket(conn, xid), node)
		if (call->xid == xid)
			return call;
	return NULL;
}

/* Ends an RPC with -EIO, whichever step its task has reached. */
void kdnfs_fail_rpc(struct rpc_rqst *rqst)
{
	lockdep_assert_held(&rqst->rq_xprt->queue_lock);

	cmpxchg(&rqst->rq_task->tk_rpc_status, 0, -EIO);
	xprt_complete_rqst(rqst->rq_task, 0);
}

/* Returns as kdnfs_pools_check() does. Pools grow only for calls that could be sent. */
static int check_room(struct kdnfs_conn *conn, bool bounce)
{
	if (conn->in_flight >= conn->credits || !kdnfs_can_post(conn))
		return -ENOBUFS;
	return kdnfs_pools_check(conn, bounce);
}

/* The call stays on the idle list, from which only the sender takes. */
static struct kdnfs_call *take_idle(struct kdnfs_conn *conn, bool bounce)
{
	struct kdnfs_call *call = hlist_entry(conn->idle_calls.first, typeof(*call), node);

	if (bounce) {
		call->bounce = conn->idle_bounces.first;
		__hlist_del(call->bounce);
		/* A server that claims bytes it never wrote must not get us to copy a pointer. */
		memset(call->bounce, 0, sizeof(struct hlist_node));
	}
	return call;
}

static struct kdnfs_call *pick_call(struct kdnfs_conn *conn, __be32 xid, bool bounce)
{
	struct rpc_xprt *rpc = &conn->xprt->rpc;
	struct kdnfs_call *call = ERR_PTR(-EAGAIN);
	const char *trouble = NULL;
	int err;

	spin_lock(&rpc->queue_lock);
	err = check_room(conn, bounce);
	if (kdnfs_find_call(conn, xid))
		trouble = "a call must be sent again";
	else if (!err)
		call = take_idle(conn, bounce);
	else if (err == -ENOBUFS && conn->abandoned > conn->in_flight / 2)
		trouble = "interrupted calls hold the credits";
	else
		xprt_wait_for_buffer_space(rpc);
	spin_unlock(&rpc->queue_lock);

	return trouble ? ERR_PTR(kdnfs_drop(conn->xprt, trouble)) : call;
}

static void enter_call(struct kdnfs_conn *conn, struct kdnfs_call *call,
		       bool abandoned)
{
	spin_lock(&conn->xprt->rpc.queue_lock);
	hlist_del(&call->node);
	hlist_add_head(&call->node, bucket(conn, call->xid));
	call->abandoned = abandoned;
	conn->abandoned += abandoned;
	conn->in_flight++;
	kdnfs_probe_watch(conn);
	spin_unlock(&conn->xprt->rpc.queue_lock);
}

/* Returns the credit and the LMRs of a call whose windows are unmapped. */
void kdnfs_retire_call(struct kdnfs_conn *conn, struct kdnfs_call *call)
{
	kdnfs_windows_recycle(conn, call);
	call->received = NULL;
	hlist_del(&call->node);
	hlist_add_head(&call->node, &conn->idle_calls);
	conn->in_flight--;
	if (call->abandoned) {
		conn->abandoned--;
		wake_up_all(&conn->xprt->windows_shut);
	}
}

/*
 * @len bytes must pass through a message that has @room for them. If they do
 * not fit, a chunk takes the payload where that is allowed and enough.
 */
static enum kdnfs_chunk_kind choose_chunk(const struct xdr_buf *buf, size_t len,
					  size_t room, size_t chunk_size,
					  bool payload_may_move)
{
	if (len <= room)
		return KDNFS_CHUNK_NONE;
	if (payload_may_move && len - buf->page_len + chunk_size <= room)
		return KDNFS_CHUNK_PAYLOAD;
	return KDNFS_CHUNK_MESSAGE;
}

/* Integrity and privacy cover the message as a whole. */
static bool is_divisible(const struct rpc_rqst *rqst)
{
	return !test_bit(RPCAUTH_AUTH_DATATOUCH, &rqst->rq_cred->cr_auth->au_flags);
}

static enum kdnfs_chunk_kind choose_sink(struct kdnfs_conn *conn, const struct rpc_rqst *rqst)
{
	const struct xdr_buf *in = &rqst->rq_rcv_buf;

	return choose_chunk(in, in->buflen,
			    conn->xprt->thresholds.receive - RPCRDMA_HDRLEN_MIN,
			    KDNFS_SINK_SIZE(conn->chunk_segments),
			    is_divisible(rqst) && in->flags & XDRBUF_READ);
}

static void choose_source(struct kdnfs_conn *conn, struct kdnfs_call *call,
			  const struct rpc_rqst *rqst)
{
	size_t room = conn->xprt->thresholds.send - RPCRDMA_HDRLEN_MIN;
	struct kdnfs_chunk *source = &call->source.chunk;
	const struct xdr_buf *out = &rqst->rq_snd_buf;

	if (call->sink.chunk.kind)
		room -= KDNFS_SINK_SIZE(conn->chunk_segments);
	source->kind = choose_chunk(out, out->len, room,
				    KDNFS_SOURCE_SIZE(conn->chunk_segments),
				    is_divisible(rqst) && out->flags & XDRBUF_WRITE);
	source->position =
		source->kind == KDNFS_CHUNK_PAYLOAD ? out->head->iov_len : 0;
}

/* Copies what the source does not hold, and returns its length. */
static size_t copy_inline(void *to, const struct xdr_buf *buf,
			  const struct kdnfs_chunk *source)
{
	size_t head = buf->head->iov_len, rest;

	switch (source->kind) {
	case KDNFS_CHUNK_NONE:
		read_bytes_from_xdr_buf(buf, 0, to, buf->len);
		return buf->len;
	case KDNFS_CHUNK_PAYLOAD:
		/* The payload's padding leaves the message along with it. */
		rest = min_t(size_t, head + xdr_align_size(buf->page_len), buf->len);
		memcpy(to, buf->head->iov_base, head);
		read_bytes_from_xdr_buf(buf, rest, to + head, buf->len - rest);
		return head + buf->len - rest;
	default:
		return 0;
	}
}

static size_t compose(struct kdnfs_conn *conn, const struct kdnfs_call *call,
		      struct rpc_rqst *rqst)
{
	const struct kdnfs_chunk *source = &call->source.chunk;
	const struct kdnfs_chunk *sink = &call->sink.chunk;
	struct kdnfs_stats *stats = &conn->xprt->stats;
	void *message = kdnfs_send_buffer(conn)->data;
	size_t header, copied;

	header = kdnfs_encode_header(message, call->xid, conn->max_credits, source,
				     sink);
	copied = copy_inline(message + header, &rqst->rq_snd_buf, source);

	rqst->rq_xmit_bytes_sent += rqst->rq_snd_buf.len;
	stats->bytes_copied_out += copied;
	stats->long_calls += source->kind == KDNFS_CHUNK_MESSAGE;
	stats->read_segments += source->count;
	if (sink->kind == KDNFS_CHUNK_PAYLOAD)
		stats->write_segments += sink->count;
	else
		stats->reply_segments += sink->count;

	return header + copied;
}

/*
 * An error from the sender would go to whichever task is sending, and leave
 * this RPC at the head of the queue. So it counts as sent, and then fails.
 */
static int refuse(struct kdnfs_xprt *xprt, struct rpc_rqst *rqst)
{
	pr_err_ratelimited("%pISpc: an RPC is too large: %u bytes out, %u in\n",
			   &xprt->rpc.addr, rqst->rq_snd_buf.len,
			   rqst->rq_rcv_buf.buflen);
	xprt->stats.failed_calls++;

	spin_lock(&xprt->rpc.queue_lock);
	kdnfs_fail_rpc(rqst);
	spin_unlock(&xprt->rpc.queue_lock);
	return 0;
}

int kdnfs_send_call(struct kdnfs_conn *conn, struct rpc_rqst *rqst)
{
	enum kdnfs_chunk_kind sink = choose_sink(conn, rqst);
	struct kdnfs_call *call;
	size_t len;
	int err;

	call = pick_call(conn, rqst->rq_xid, sink == KDNFS_CHUNK_MESSAGE &&
			 rqst->rq_rcv_buf.buflen <= KDNFS_BOUNCE_SIZE);
	if (IS_ERR(call))
		return PTR_ERR(call);
	call->xid = rqst->rq_xid;
	call->sink.chunk.kind = sink;
	choose_source(conn, call, rqst);

	if (kdnfs_call_has_windows(call)) {
		err = kdnfs_windows_map(conn, call, rqst);
		if (err)
			goto not_mapped;
		err = kdnfs_windows_open(conn, call);
		if (err)
			goto half_open;
	}

	len = compose(conn, call, rqst);
	rqst->rq_xtime = ktime_get();
	trace_kdapl_nfs_call(call, len);
	/* From here on the call is the upcall's. */
	enter_call(conn, call, false);
	return kdnfs_post_send(conn, len);

not_mapped:
	spin_lock(&conn->xprt->rpc.queue_lock);
	kdnfs_windows_recycle(conn, call);
	spin_unlock(&conn->xprt->rpc.queue_lock);
	goto not_sent;
half_open:
	/* The RPC must find the call, to wait for its windows to shut. */
	enter_call(conn, call, true);
	kdnfs_drop(conn->xprt, "memory could not be registered");
not_sent:
	return err == -EMSGSIZE ? refuse(conn->xprt, rqst) : err;
}

static bool exposes_rpc(const struct kdnfs_call *call)
{
	return call->source.chunk.kind || (call->sink.chunk.kind && !call->bounce);
}

/* Returns whether the RPC's memory is out of the server's reach. */
static bool let_go(struct kdnfs_xprt *xprt, __be32 xid)
{
	struct kdnfs_call *call = NULL;
	bool safe = true;

	spin_lock(&xprt->rpc.queue_lock);
	if (xprt->conn)
		call = kdnfs_find_call(xprt->conn, xid);
	if (call) {
		xprt->conn->abandoned += !call->abandoned;
		call->abandoned = true;
		safe = !exposes_rpc(call) || xprt->conn->closed;
	}
	spin_unlock(&xprt->rpc.queue_lock);

	/* A waiting sender must see whether any credit can still come back. */
	if (call)
		xprt_write_space(&xprt->rpc);
	return safe;
}

/**
 * kdnfs_abandon_call() - take an RPC's memory back from its call, if it has one
 * @rqst: the RPC, which is about to be freed or encoded anew
 *
 * Invalidating the keys would not save the connection, which breaks when the
 * server uses them, and could wait behind Sends that a dead link holds up. So
 * the connection goes. We close the adapter ourselves, since sunrpc's close
 * needs a lock and a worker that our caller may be holding.
 *
 * Context: Process context. Sleeps.
 */
void kdnfs_abandon_call(struct rpc_rqst *rqst)
{
	struct kdnfs_xprt *xprt = kdnfs_xprt(rqst->rq_xprt);

	if (wait_event_timeout(xprt->windows_shut, let_go(xprt, rqst->rq_xid),
			       LATE_REPLY_WAIT))
		return;

	mutex_lock(&xprt->closing);
	if (!let_go(xprt, rqst->rq_xid)) {
		kdnfs_drop(xprt, "an RPC ended before its reply came");
		kdnfs_close_adapter(xprt->conn);
	}
	mutex_unlock(&xprt->closing);
}
