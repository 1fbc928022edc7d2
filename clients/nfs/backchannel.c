// SPDX-License-Identifier: GPL-2.0-only
/* Calls from the server over our connection (RFC 8167), for NFS 4.1 and up. */

#include <linux/slab.h>
#include <linux/sunrpc/bc_xprt.h>
#include <linux/sunrpc/svc.h>

#include "transport.h"

/* The server may reuse a credit before its last callback has been freed. */
#define MAX_CALLBACKS	(2 * KDNFS_CALLBACK_CREDITS)

struct callback {
	struct rpc_rqst rqst;
	unsigned int connect_cookie;
	/* The callback service takes a page's worth of room for granted. */
	__be32 reply[PAGE_SIZE / XDR_UNIT];
	__be32 call[];
};

/* bc_serv may be freed once the last session is gone, so count the sessions. */
int kdnfs_bc_setup(struct rpc_xprt *rpc, unsigned int count)
{
	spin_lock(&rpc->bc_pa_lock);
	rpc->bc_alloc_max += count;
	spin_unlock(&rpc->bc_pa_lock);
	return 0;
}

void kdnfs_bc_destroy(struct rpc_xprt *rpc, unsigned int count)
{
	spin_lock(&rpc->bc_pa_lock);
	rpc->bc_alloc_max -= min(count, rpc->bc_alloc_max);
	spin_unlock(&rpc->bc_pa_lock);
}

size_t kdnfs_bc_maxpayload(struct rpc_xprt *rpc)
{
	struct kdnfs_thresholds *thresholds = &kdnfs_xprt(rpc)->thresholds;

	return min_t(size_t, min(thresholds->send, thresholds->receive),
		     sizeof_field(struct callback, reply)) - RPCRDMA_HDRLEN_MIN;
}

unsigned int kdnfs_bc_num_slots(struct rpc_xprt *rpc)
{
	return KDNFS_CALLBACK_CREDITS;
}

void kdnfs_bc_free_rqst(struct rpc_rqst *rqst)
{
	struct rpc_xprt *rpc = rqst->rq_xprt;

	kfree(container_of(rqst, struct callback, rqst));
	atomic_dec(&kdnfs_xprt(rpc)->callbacks);
	xprt_put(rpc);
}

static void kdnfs_bc_wake_service(struct svc_serv *service, struct rpc_rqst *rqst)
{
#ifdef HAVE_SV_CB_WAITQ
	spin_lock(&service->sv_cb_lock);
	list_add_tail(&rqst->rq_bc_list, &service->sv_cb_list);
	spin_unlock(&service->sv_cb_lock);
	wake_up(&service->sv_cb_waitq);
#else
	lwq_enqueue(&rqst->rq_bc_list, &service->sv_cb_list);
	svc_pool_wake_idle_thread(service->sv_pools);
#endif
}

/*
 * xprt_get() fails if the last reference is gone and the transport is being destroyed.
 * xprt_enqueue_bc_request(), in the kernels that have it, would queue the call even then.
 */
static bool kdnfs_bc_enqueue(struct rpc_xprt *rpc, struct rpc_rqst *rqst)
{
	bool taken;

	spin_lock(&rpc->bc_pa_lock);
	taken = rpc->bc_alloc_max && rpc->bc_serv && xprt_get(rpc);
	if (taken) {
		atomic_inc(&kdnfs_xprt(rpc)->callbacks);
		/* The callback service decrements this. */
		atomic_inc(&rpc->bc_slot_count);
		kdnfs_bc_wake_service(rpc->bc_serv, rqst);
	}
	spin_unlock(&rpc->bc_pa_lock);
	return taken;
}

void kdnfs_bc_receive(struct kdnfs_conn *conn, const __be32 *call, size_t len)
{
	struct rpc_xprt *rpc = &conn->xprt->rpc;
	struct callback *callback;
	struct rpc_rqst *rqst;

	if (atomic_read(&conn->xprt->callbacks) >= MAX_CALLBACKS) {
		kdnfs_xprt_force_disconnect(conn->xprt, "the server exceeds its callback credits");
		return;
	}
	callback = kzalloc(sizeof(*callback) + xdr_align_size(len),
			   GFP_NOIO | __GFP_NOWARN);
	if (!callback) {
		kdnfs_xprt_force_disconnect(conn->xprt, "there is no memory for a callback");
		return;
	}
	memcpy(callback->call, call, len);
	callback->connect_cookie = conn->cookie;

	rqst = &callback->rqst;
	rqst->rq_xprt = rpc;
	rqst->rq_xid = call[0];
	xdr_buf_init(&rqst->rq_snd_buf, callback->reply, sizeof(callback->reply));
	xdr_buf_init(&rqst->rq_rcv_buf, callback->call, len);
	rqst->rq_private_buf.len = len;
	__set_bit(RPC_BC_PA_IN_USE, &rqst->rq_bc_pa_state);

	if (!kdnfs_bc_enqueue(rpc, rqst))
		kfree(callback);
}

int kdnfs_bc_send_reply(struct kdnfs_conn *conn, struct rpc_rqst *rqst)
{
	struct callback *callback = container_of(rqst, struct callback, rqst);
	static const struct kdnfs_chunk none;
	struct xdr_buf *reply = &rqst->rq_snd_buf;
	struct rpc_xprt *rpc = rqst->rq_xprt;
	void *message;
	size_t header;
	bool room;

	/* The server repeats the callbacks of a connection that it lost. */
	if (callback->connect_cookie != conn->cookie)
		return 0;
	if (reply->len > conn->xprt->thresholds.send - RPCRDMA_HDRLEN_MIN) {
		kdnfs_xprt_force_disconnect(conn->xprt, "the reply to a callback is too long");
		return 0;
	}

	spin_lock(&rpc->queue_lock);
	room = kdnfs_conn_can_post(conn);
	if (!room)
		xprt_wait_for_buffer_space(rpc);
	spin_unlock(&rpc->queue_lock);
	if (!room)
		return -EAGAIN;

	message = kdnfs_conn_send_buffer(conn)->data;
	header = kdnfs_encode_header(message, rqst->rq_xid,
				     KDNFS_CALLBACK_CREDITS, &none, &none);
	read_bytes_from_xdr_buf(reply, 0, message + header, reply->len);
	return kdnfs_conn_post_send(conn, header + reply->len);
}
