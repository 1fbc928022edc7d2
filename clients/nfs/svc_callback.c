// SPDX-License-Identifier: GPL-2.0-only
/*
 * The server's calls to a client of NFS 4.1 and up, over the client's connection (RFC 8167).
 * nfsd holds a reference to that connection for as long as it makes them.
 */

#include <linux/module.h>
#include <linux/slab.h>

#include "svc.h"

struct kdnfsd_callbacks {
	struct rpc_xprt rpc;
	struct kdnfs_names names;
};

/* From kdnfsd_conn_upcall(), for a reply or an RDMA_ERROR. One that nobody awaits is ignored. */
void kdnfsd_callback_received(struct kdnfsd_conn *conn, const struct kdnfsd_call *call)
{
	/* Pairs with the release in kdnfsd_callback_setup(). */
	struct rpc_xprt *rpc = smp_load_acquire(&conn->xprt.xpt_bc_xprt);
	const struct kdnfs_request *reply = &call->request;
	struct rpc_rqst *rqst;

	if (!rpc)
		return;
	spin_lock(&rpc->transport_lock);
	rpc->cwnd = clamp(reply->credits, 1U, KDNFSD_CALLBACKS) << RPC_CWNDSHIFT;
	spin_unlock(&rpc->transport_lock);

	spin_lock(&rpc->queue_lock);
	rqst = xprt_lookup_rqst(rpc, reply->xid);
	if (rqst) {
		xprt_pin_rqst(rqst);
		if (call->verdict == KDNFS_CALLBACK_ERROR)
			kdnfs_rqst_fail(rqst);
		else
			xprt_complete_rqst(rqst->rq_task,
					   kdnfs_xdr_copy_in(&rqst->rq_rcv_buf, 0, reply->body,
							     reply->body_len));
		xprt_unpin_rqst(rqst);
	}
	spin_unlock(&rpc->queue_lock);
}

static int kdnfsd_callback_send_request(struct rpc_rqst *rqst)
{
	struct rpc_xprt *rpc = rqst->rq_xprt;
	struct kdnfsd_conn *conn = kdnfsd_conn(rpc->bc_xprt);
	const struct xdr_buf *call = &rqst->rq_snd_buf;
	static const struct kdnfs_chunk none;
	struct kdnfsd_work *send;
	size_t header;

	/* sunrpc has not closed @rpc if the connection ended before that was set up. */
	if (test_bit(XPT_CLOSE, &conn->xprt.xpt_flags)) {
		xprt_disconnect_done(rpc);
		return -ENOTCONN;
	}
	/* As in kdnfs_rqst_fail_oversized() */
	if (call->len > conn->thresholds.send - RPCRDMA_HDRLEN_MIN) {
		spin_lock(&rpc->queue_lock);
		kdnfs_rqst_fail(rqst);
		spin_unlock(&rpc->queue_lock);
		return 0;
	}
	if (!xprt_request_get_cong(rpc, rqst))
		return -EBADSLT;

	send = kdnfsd_queue_get_send(conn, rpc_task_gfp_mask());
	if (!send)
		return -ENOBUFS;
	header = kdnfs_encode_header(send->buffer.data, rqst->rq_xid, KDNFSD_CALLBACKS, &none,
				     &none);
	read_bytes_from_xdr_buf(call, 0, (void *)send->buffer.data + header, call->len);
	send->len = header + call->len;
	rqst->rq_xtime = ktime_get();
	rqst->rq_xmit_bytes_sent += call->len;
	kdnfsd_queue_send(conn, send, NULL);
	return 0;
}

static int kdnfsd_callback_buf_alloc(struct rpc_task *task)
{
	struct rpc_rqst *rqst = task->tk_rqstp;

	rqst->rq_buffer = kzalloc(rqst->rq_callsize + rqst->rq_rcvsize, rpc_task_gfp_mask());
	if (!rqst->rq_buffer)
		return -ENOMEM;
	rqst->rq_rbuffer = rqst->rq_buffer + rqst->rq_callsize;
	return 0;
}

static void kdnfsd_callback_buf_free(struct rpc_task *task)
{
	kfree(task->tk_rqstp->rq_buffer);
}

static void kdnfsd_callback_destroy(struct rpc_xprt *rpc)
{
	kfree(rpc->address_strings[RPC_DISPLAY_ADDR]);
	xprt_free(rpc);
	module_put(THIS_MODULE);
}

/* There is no connect, since nfsd's tasks have RPC_TASK_NOCONNECT. */
static const struct rpc_xprt_ops kdnfsd_callback_ops = {
	.reserve_xprt		= xprt_reserve_xprt_cong,
	.release_xprt		= xprt_release_xprt_cong,
	.release_request	= xprt_release_rqst_cong,
	.alloc_slot		= xprt_alloc_slot,
	.free_slot		= xprt_free_slot,
	.buf_alloc		= kdnfsd_callback_buf_alloc,
	.buf_free		= kdnfsd_callback_buf_free,
	.send_request		= kdnfsd_callback_send_request,
	.wait_for_reply_request	= xprt_wait_for_reply_request_def,
	.close			= xprt_disconnect_done,
	.destroy		= kdnfsd_callback_destroy,
};

static const struct rpc_timeout callback_timeout = {
	.to_initval = 60 * HZ,
	.to_maxval = 60 * HZ,
};

static struct rpc_xprt *kdnfsd_callback_setup(struct xprt_create *args)
{
	struct svc_xprt *xprt = args->bc_xprt;
	struct kdnfsd_callbacks *callbacks;
	struct rpc_xprt *rpc;

	if (!xprt || args->addrlen > sizeof(rpc->addr))
		return ERR_PTR(-EINVAL);
	rpc = xprt_alloc(args->net, sizeof(*callbacks), KDNFSD_CALLBACKS, KDNFSD_CALLBACKS);
	if (!rpc)
		return ERR_PTR(-ENOMEM);
	callbacks = container_of(rpc, struct kdnfsd_callbacks, rpc);
	if (kdnfs_xprt_set_address(rpc, &callbacks->names, args)) {
		xprt_free(rpc);
		return ERR_PTR(-ENOMEM);
	}
	rpc->ops = &kdnfsd_callback_ops;
	rpc->xprt_class = &kdnfsd_callback_class;
	rpc->prot = XPRT_TRANSPORT_BC_RDMA;
	rpc->timeout = &callback_timeout;
	rpc->max_payload = kdnfsd_conn(xprt)->thresholds.send - RPCRDMA_HDRLEN_MIN;
	rpc->bc_xprt = xprt;
	xprt_set_bound(rpc);
	xprt_set_connected(rpc);
	__module_get(THIS_MODULE);

	/*
	 * svc_xprt_free() puts this reference. Two client IDs on one connection may race to here,
	 * and add_xprt in sysfs asks for a second one.
	 */
	if (!cmpxchg_release(&xprt->xpt_bc_xprt, NULL, xprt_get(rpc)))
		return rpc;
	kdnfsd_callback_destroy(rpc);
	return ERR_PTR(-EBUSY);
}

struct xprt_class kdnfsd_callback_class = {
	.list	= LIST_HEAD_INIT(kdnfsd_callback_class.list),
	.ident	= XPRT_TRANSPORT_BC_RDMA,
	.setup	= kdnfsd_callback_setup,
	.owner	= THIS_MODULE,
	.name	= "rdma backchannel (kDAPL)",
	.netid	= { "" },
};
