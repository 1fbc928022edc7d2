// SPDX-License-Identifier: GPL-2.0-only
/* Taking a reply from its receive to its RPC. All of this runs in kdnfs_conn_upcall(). */

#include "trace.h"
#include "transport.h"

static void kdnfs_reply_repost(struct kdnfs_conn *conn, struct kdnfs_buffer *buffer)
{
	if (kdnfs_conn_post_receive(conn, buffer))
		kdnfs_xprt_force_disconnect(conn->xprt, "a receive was refused");
}

/*
 * The payload is in the pages already. sunrpc only estimates how much comes
 * before it, and would shift the pages if the head were left too long.
 */
static size_t kdnfs_reply_copy_around_payload(struct rpc_rqst *rqst,
					      const struct kdnfs_reply *reply)
{
	struct xdr_buf *buf = &rqst->rq_rcv_buf;
	size_t head = min_t(size_t, buf->head->iov_len, reply->body_len);
	size_t end = head + xdr_align_size(reply->placed);

	buf->buflen -= buf->head->iov_len - head;
	buf->head->iov_len = head;
	rqst->rq_private_buf.buflen = buf->buflen;
	rqst->rq_private_buf.head->iov_len = head;

	memcpy(buf->head->iov_base, reply->body, head);
	if (reply->body_len > head)
		end += kdnfs_xdr_copy_in(buf, end, reply->body + head,
					 reply->body_len - head);
	return min_t(size_t, end, buf->buflen);
}

/* Returns the length of the RPC reply. */
static size_t kdnfs_reply_assemble(struct rpc_rqst *rqst, const struct kdnfs_call *call)
{
	const struct kdnfs_reply *reply = &call->reply;

	if (!reply->body && call->bounce)
		return kdnfs_xdr_copy_in(&rqst->rq_rcv_buf, 0, call->bounce, reply->placed);
	if (!reply->body)
		return reply->placed;
	if (reply->placed)
		return kdnfs_reply_copy_around_payload(rqst, reply);
	return kdnfs_xdr_copy_in(&rqst->rq_rcv_buf, 0, reply->body, reply->body_len);
}

/* Drops queue_lock while it copies. A pinned RPC is neither freed nor encoded anew. */
static void kdnfs_reply_deliver(struct kdnfs_xprt *xprt, const struct kdnfs_call *call)
	__must_hold(&xprt->rpc.queue_lock)
{
	struct rpc_rqst *rqst = xprt_lookup_rqst(&xprt->rpc, call->xid);
	size_t len;

	lockdep_assert_held(&xprt->rpc.queue_lock);

	if (!rqst)
		return;

	xprt_pin_rqst(rqst);
	if (call->status) {
		kdnfs_rqst_fail(rqst);
	} else {
		spin_unlock(&xprt->rpc.queue_lock);
		xprt->stats.bytes_placed += call->reply.placed;
		xprt->stats.bytes_copied_in += call->reply.body_len;
		len = kdnfs_reply_assemble(rqst, call);
		spin_lock(&xprt->rpc.queue_lock);
		xprt_complete_rqst(rqst->rq_task, len);
	}
	xprt_unpin_rqst(rqst);
}

/* Completes a call that has its reply, and whose chunks are invalidated. */
void kdnfs_call_complete(struct kdnfs_conn *conn, struct kdnfs_call *call)
{
	struct kdnfs_buffer *buffer = call->received;
	struct rpc_xprt *rpc = &conn->xprt->rpc;

	kdnfs_chunks_unmap(conn, call);

	spin_lock(&rpc->queue_lock);
	if (!call->status) {
		conn->credits = clamp(call->reply.credits, 1U, conn->max_credits);
		/* This connection has carried a reply, so a reconnect need not back off. */
		WRITE_ONCE(rpc->reestablish_timeout, 0);
	}
	if (!call->abandoned)
		kdnfs_reply_deliver(conn->xprt, call);
	kdnfs_call_recycle(conn, call);
	spin_unlock(&rpc->queue_lock);

	/* The spare batch of receives covers a call that goes out before this. */
	kdnfs_reply_repost(conn, buffer);
	xprt_write_space(rpc);
}

static void kdnfs_reply_log_error(struct kdnfs_xprt *xprt, const struct kdnfs_call *call)
{
	const char *cause = "its reply is malformed";

	if (call->status == -EPROTONOSUPPORT)
		cause = "the server does not speak RPC-over-RDMA version 1";
	else if (call->status == -EREMOTEIO)
		cause = "the server could not use its chunks";

	xprt->stats.bad_replies++;
	pr_warn_ratelimited("%pISpc: RPC %08x failed: %s\n", &xprt->rpc.addr,
			    be32_to_cpu(call->xid), cause);
}

static void kdnfs_reply_receive(struct kdnfs_conn *conn, struct kdnfs_buffer *buffer,
				size_t len, const DAT_RMR_CONTEXT *invalidated)
{
	struct kdnfs_xprt *xprt = conn->xprt;
	struct kdnfs_call *call = NULL;

	spin_lock(&xprt->rpc.queue_lock);
	if (len >= XDR_UNIT)
		call = kdnfs_call_find(conn, buffer->data[0]);
	if (!call || call->received) {
		xprt->rpc.stat.bad_xids++;
		spin_unlock(&xprt->rpc.queue_lock);
		/* A duplicate, or a callback with chunks. It is harmless unless it took a key. */
		if (invalidated)
			kdnfs_xprt_force_disconnect(xprt, "a stray message invalidated a key");
		else
			kdnfs_reply_repost(conn, buffer);
		return;
	}
	spin_unlock(&xprt->rpc.queue_lock);

	call->received = buffer;
	call->status = kdnfs_decode_reply(buffer->data, len, &call->sink.chunk,
					  &call->reply);
	trace_kdapl_nfs_reply(call, len, invalidated);
	if (call->status)
		kdnfs_reply_log_error(xprt, call);

	if (!kdnfs_chunks_invalidate(conn, call, invalidated))
		kdnfs_call_complete(conn, call);
}

void kdnfs_conn_receive(struct kdnfs_conn *conn,
			const DAT_DTO_COMPLETION_EVENT_DATA *dto)
{
	struct kdnfs_buffer *buffer = dto->user_cookie.as_ptr;
	size_t len = dto->transfered_length;

	if (dto->operation == DAT_DTO_RECEIVE_WITH_INVALIDATE) {
		kdnfs_reply_receive(conn, buffer, len, &dto->rmr_context);
	} else if (dto->operation != DAT_DTO_RECEIVE) {
		/* Immediate data: the length is not that of a message. */
		kdnfs_xprt_force_disconnect(conn->xprt, "the server used an unknown operation");
	} else if (IS_ENABLED(CONFIG_SUNRPC_BACKCHANNEL) &&
		   kdnfs_is_callback(buffer->data, len)) {
		kdnfs_bc_receive(conn, (void *)buffer->data + RPCRDMA_HDRLEN_MIN,
				 len - RPCRDMA_HDRLEN_MIN);
		kdnfs_reply_repost(conn, buffer);
	} else {
		kdnfs_reply_receive(conn, buffer, len, NULL);
	}
}
