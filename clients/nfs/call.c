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
static struct hlist_head *kdnfs_call_bucket(struct kdnfs_conn *conn, __be32 xid)
{
	return &conn->calls[(__force u32)xid & (conn->nr_buckets - 1)];
}

struct kdnfs_call *kdnfs_call_find(struct kdnfs_conn *conn, __be32 xid)
{
	struct kdnfs_call *call;

	lockdep_assert_held(&conn->xprt->rpc.queue_lock);

	if (!conn->calls)
		return NULL;
	hlist_for_each_entry(call, kdnfs_call_bucket(conn, xid), node)
		if (call->xid == xid)
			return call;
	return NULL;
}

/* Returns as kdnfs_pools_check() does. Pools grow only for calls that could be sent. */
static int kdnfs_call_check_room(struct kdnfs_conn *conn, bool bounce)
{
	lockdep_assert_held(&conn->xprt->rpc.queue_lock);

	if (conn->in_flight >= conn->credits || !kdnfs_conn_can_post(conn))
		return -ENOBUFS;
	return kdnfs_pools_check(conn, bounce);
}

/* The call stays on the idle list, from which only the sender takes. */
static struct kdnfs_call *kdnfs_call_take_idle(struct kdnfs_conn *conn, bool bounce)
{
	struct kdnfs_call *call = hlist_entry(conn->idle_calls.first, typeof(*call), node);

	lockdep_assert_held(&conn->xprt->rpc.queue_lock);

	if (bounce) {
		call->bounce = conn->idle_bounces.first;
		__hlist_del(call->bounce);
		/* A server that claims bytes it never wrote must not get us to copy a pointer. */
		memset(call->bounce, 0, sizeof(struct hlist_node));
	}
	return call;
}

static struct kdnfs_call *kdnfs_call_reserve(struct kdnfs_conn *conn, __be32 xid, bool bounce)
{
	struct rpc_xprt *rpc = &conn->xprt->rpc;
	struct kdnfs_call *call = ERR_PTR(-EAGAIN);
	const char *cause = NULL;
	int err;

	spin_lock(&rpc->queue_lock);
	err = kdnfs_call_check_room(conn, bounce);
	if (kdnfs_call_find(conn, xid))
		cause = "a call must be sent again";
	else if (!err)
		call = kdnfs_call_take_idle(conn, bounce);
	else if (err == -ENOBUFS && conn->abandoned > conn->in_flight / 2)
		cause = "interrupted calls hold the credits";
	else
		xprt_wait_for_buffer_space(rpc);
	spin_unlock(&rpc->queue_lock);

	return cause ? ERR_PTR(kdnfs_xprt_force_disconnect(conn->xprt, cause)) : call;
}

static void kdnfs_call_hash(struct kdnfs_conn *conn, struct kdnfs_call *call,
			    bool abandoned)
{
	spin_lock(&conn->xprt->rpc.queue_lock);
	hlist_del(&call->node);
	hlist_add_head(&call->node, kdnfs_call_bucket(conn, call->xid));
	call->abandoned = abandoned;
	conn->abandoned += abandoned;
	conn->in_flight++;
	conn->idle_keys -= kdnfs_call_keys(call);
	kdnfs_probe_arm(conn);
	spin_unlock(&conn->xprt->rpc.queue_lock);
}

static void kdnfs_call_put_bounce(struct kdnfs_conn *conn, struct kdnfs_call *call)
{
	lockdep_assert_held(&conn->xprt->rpc.queue_lock);

	if (call->bounce)
		hlist_add_head(call->bounce, &conn->idle_bounces);
	call->bounce = NULL;
}

/* Returns the credit and the keys of a call whose chunks are unmapped. */
void kdnfs_call_recycle(struct kdnfs_conn *conn, struct kdnfs_call *call)
{
	lockdep_assert_held(&conn->xprt->rpc.queue_lock);

	conn->idle_keys += kdnfs_call_keys(call);
	call->source.chunk.count = 0;
	call->sink.chunk.count = 0;
	kdnfs_call_put_bounce(conn, call);
	call->received = NULL;
	hlist_del(&call->node);
	hlist_add_head(&call->node, &conn->idle_calls);
	conn->in_flight--;
	if (call->abandoned) {
		conn->abandoned--;
		wake_up_all(&conn->xprt->chunks_revoked);
	}
}

/*
 * @len bytes must pass through a message that has @room for them. If they do
 * not fit, a chunk takes the payload where that is allowed and enough.
 */
static enum kdnfs_chunk_kind kdnfs_call_choose_chunk(const struct xdr_buf *buf, size_t len,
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
static bool kdnfs_rqst_allows_ddp(const struct rpc_rqst *rqst)
{
	return !test_bit(RPCAUTH_AUTH_DATATOUCH, &rqst->rq_cred->cr_auth->au_flags);
}

static enum kdnfs_chunk_kind kdnfs_call_choose_sink(struct kdnfs_conn *conn,
						    const struct rpc_rqst *rqst)
{
	const struct xdr_buf *in = &rqst->rq_rcv_buf;

	return kdnfs_call_choose_chunk(in, in->buflen,
				       conn->xprt->thresholds.receive - RPCRDMA_HDRLEN_MIN,
				       KDNFS_SINK_SIZE(conn->chunk_segments),
				       kdnfs_rqst_allows_ddp(rqst) && in->flags & XDRBUF_READ);
}

static void kdnfs_call_choose_source(struct kdnfs_conn *conn, struct kdnfs_call *call,
				     const struct rpc_rqst *rqst)
{
	size_t room = conn->xprt->thresholds.send - RPCRDMA_HDRLEN_MIN;
	struct kdnfs_chunk *source = &call->source.chunk;
	const struct xdr_buf *out = &rqst->rq_snd_buf;

	if (call->sink.chunk.kind)
		room -= KDNFS_SINK_SIZE(conn->chunk_segments);
	source->kind = kdnfs_call_choose_chunk(out, out->len, room,
					       KDNFS_SOURCE_SIZE(conn->chunk_segments),
					       kdnfs_rqst_allows_ddp(rqst) &&
					       out->flags & XDRBUF_WRITE);
	source->position =
		source->kind == KDNFS_CHUNK_PAYLOAD ? out->head->iov_len : 0;
}

/* Copies what the source does not hold, and returns its length. */
static size_t kdnfs_call_copy_inline(void *to, const struct xdr_buf *buf,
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

static size_t kdnfs_call_marshal(struct kdnfs_conn *conn, const struct kdnfs_call *call,
				 struct rpc_rqst *rqst)
{
	const struct kdnfs_chunk *source = &call->source.chunk;
	const struct kdnfs_chunk *sink = &call->sink.chunk;
	struct kdnfs_stats *stats = &conn->xprt->stats;
	void *message = kdnfs_conn_send_buffer(conn)->data;
	size_t header, copied;

	header = kdnfs_encode_header(message, call->xid, conn->max_credits, source,
				     sink);
	copied = kdnfs_call_copy_inline(message + header, &rqst->rq_snd_buf, source);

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
static int kdnfs_rqst_fail_oversized(struct kdnfs_xprt *xprt, struct rpc_rqst *rqst)
{
	pr_err_ratelimited("%pISpc: an RPC is too large: %u bytes out, %u in\n",
			   &xprt->rpc.addr, rqst->rq_snd_buf.len,
			   rqst->rq_rcv_buf.buflen);
	xprt->stats.failed_calls++;

	spin_lock(&xprt->rpc.queue_lock);
	kdnfs_rqst_fail(rqst);
	spin_unlock(&xprt->rpc.queue_lock);
	return 0;
}

int kdnfs_call_send(struct kdnfs_conn *conn, struct rpc_rqst *rqst)
{
	enum kdnfs_chunk_kind sink = kdnfs_call_choose_sink(conn, rqst);
	struct kdnfs_call *call;
	size_t len;
	int err;

	call = kdnfs_call_reserve(conn, rqst->rq_xid, sink == KDNFS_CHUNK_MESSAGE &&
				  rqst->rq_rcv_buf.buflen <= KDNFS_BOUNCE_SIZE);
	if (IS_ERR(call))
		return PTR_ERR(call);
	call->xid = rqst->rq_xid;
	call->sink.chunk.kind = sink;
	kdnfs_call_choose_source(conn, call, rqst);

	if (kdnfs_call_has_chunks(call)) {
		err = kdnfs_chunks_map(conn, call, rqst);
		if (err)
			goto not_mapped;
		err = kdnfs_chunks_register(conn, call);
		if (err)
			goto not_registered;
	}

	len = kdnfs_call_marshal(conn, call, rqst);
	rqst->rq_xtime = ktime_get();
	trace_kdapl_nfs_call(call, len);
	/* Once the call is hashed, kdnfs_conn_upcall() may complete and recycle it. */
	kdnfs_call_hash(conn, call, false);
	return kdnfs_conn_post_send(conn, len);

not_mapped:
	spin_lock(&conn->xprt->rpc.queue_lock);
	kdnfs_call_put_bounce(conn, call);
	spin_unlock(&conn->xprt->rpc.queue_lock);
	goto not_sent;
not_registered:
	/* kdnfs_call_abandon() must find the call, to see that its keys are revoked. */
	kdnfs_call_hash(conn, call, true);
	kdnfs_xprt_force_disconnect(conn->xprt, "memory could not be registered");
not_sent:
	return err == -EMSGSIZE ? kdnfs_rqst_fail_oversized(conn->xprt, rqst) : err;
}

static bool kdnfs_call_exposes_rpc(const struct kdnfs_call *call)
{
	return call->source.chunk.kind || (call->sink.chunk.kind && !call->bounce);
}

/* Returns whether the RPC's memory is out of the server's reach. */
static bool kdnfs_call_try_abandon(struct kdnfs_xprt *xprt, __be32 xid)
{
	struct kdnfs_call *call = NULL;
	bool safe = true;

	spin_lock(&xprt->rpc.queue_lock);
	if (xprt->conn)
		call = kdnfs_call_find(xprt->conn, xid);
	if (call) {
		xprt->conn->abandoned += !call->abandoned;
		call->abandoned = true;
		safe = !kdnfs_call_exposes_rpc(call) || xprt->conn->closed;
	}
	spin_unlock(&xprt->rpc.queue_lock);

	/* Have kdnfs_call_reserve() check whether abandoned calls now hold the credits. */
	if (call)
		xprt_write_space(&xprt->rpc);
	return safe;
}

/**
 * kdnfs_call_abandon() - take an RPC's memory back from its call, if it has one
 * @rqst: the RPC, which is about to be freed or encoded anew
 *
 * Invalidating the keys would not save the connection, which breaks when the
 * server uses them, and could wait behind Sends that a dead link holds up. So
 * this disconnects. It closes the IA itself, since sunrpc's autoclose needs
 * XPRT_LOCKED and a worker, either of which our caller may be holding.
 *
 * Context: Process context. Sleeps.
 */
void kdnfs_call_abandon(struct rpc_rqst *rqst)
{
	struct kdnfs_xprt *xprt = kdnfs_xprt(rqst->rq_xprt);

	if (wait_event_timeout(xprt->chunks_revoked, kdnfs_call_try_abandon(xprt, rqst->rq_xid),
			       LATE_REPLY_WAIT))
		return;

	mutex_lock(&xprt->closing);
	if (!kdnfs_call_try_abandon(xprt, rqst->rq_xid)) {
		kdnfs_xprt_force_disconnect(xprt, "an RPC ended before its reply came");
		kdnfs_conn_close_ia(xprt->conn);
	}
	mutex_unlock(&xprt->closing);
}
