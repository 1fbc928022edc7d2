// SPDX-License-Identifier: GPL-2.0-only
/* The client's transport class, which sunrpc sees. */

#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/sunrpc/clnt.h>

#include "transport.h"

#define FIRST_BACKOFF	(HZ / 4)
#define LONGEST_BACKOFF	(2 * HZ)
#define IDLE_TIMEOUT	(300 * HZ)

static void kdnfs_xprt_connect_worker(struct work_struct *work)
{
	struct kdnfs_xprt *xprt =
		container_of(work, struct kdnfs_xprt, connect_work.work);
	unsigned int scope = kdnfs_scope_begin(xprt);
	struct rpc_xprt *rpc = &xprt->rpc;
	int err;

	xprt->last_attempt = get_jiffies_64();
	err = kdnfs_conn_create(xprt);
	if (!err) {
		rpc->stat.connect_count++;
		rpc->stat.connect_time += jiffies - rpc->stat.connect_start;
		xprt_set_connected(rpc);
	}
	xprt_clear_connecting(rpc);
	xprt_wake_pending_tasks(rpc, err ?: -EAGAIN);

	/* After the wake-up, since dat_ia_close() can be slow if the attempt timed out. */
	if (err) {
		kdnfs_conn_destroy(xprt);
		/* This changes the cookie, so no task blames the next attempt for this one. */
		xprt_force_disconnect(rpc);
	}
	xprt_unlock_connect(rpc, xprt);
	kdnfs_scope_end(scope);
}

static void kdnfs_xprt_connect(struct rpc_xprt *rpc, struct rpc_task *task)
{
	struct kdnfs_xprt *xprt = kdnfs_xprt(rpc);
	/* From the start of the last attempt: after a slow one there is no need to pause. */
	s64 delay = xprt->last_attempt + rpc->reestablish_timeout - get_jiffies_64();

	WARN_ON_ONCE(!xprt_lock_connect(rpc, task, xprt));
	xprt_reconnect_backoff(rpc, FIRST_BACKOFF);
	queue_delayed_work(kdnfs_wq, &xprt->connect_work, max_t(s64, delay, 0));
}

/* xprt_disconnect_done() wakes RPCs to be sent again, so revoke their keys first. */
static void kdnfs_xprt_close(struct rpc_xprt *rpc)
{
	kdnfs_conn_destroy(kdnfs_xprt(rpc));
	xprt_disconnect_done(rpc);
}

static void kdnfs_xprt_free(struct kdnfs_xprt *xprt)
{
	struct hlist_node *buffer, *next;
	unsigned int class;

	for (class = 0; class < KDNFS_XDR_CLASSES; class++)
		hlist_for_each_safe(buffer, next, &xprt->idle_xdr[class])
			kfree(buffer);
	kfree(xprt->rpc.address_strings[RPC_DISPLAY_ADDR]);
	xprt_free(&xprt->rpc);
}

static void kdnfs_xprt_destroy(struct rpc_xprt *rpc)
{
	struct kdnfs_xprt *xprt = kdnfs_xprt(rpc);

	cancel_delayed_work_sync(&xprt->connect_work);
	kdnfs_conn_destroy(xprt);
	mutex_destroy(&xprt->closing);
	kdnfs_xprt_free(xprt);
	module_put(THIS_MODULE);
}

/* Some callers leave the reply's pages for the transport to allocate. */
static int kdnfs_alloc_sparse_pages(struct xdr_buf *buf)
{
	unsigned int i, count = PFN_UP(buf->page_base + buf->page_len);

	for (i = 0; i < count; i++) {
		if (!buf->pages[i])
			buf->pages[i] = alloc_page(rpc_task_gfp_mask());
		if (!buf->pages[i])
			return -ENOMEM;
	}
	return 0;
}

/* Runs after each encoding, before the RPC is queued for its reply. */
static int kdnfs_xprt_prepare_request(struct rpc_rqst *rqst, struct xdr_buf *buf)
{
	if (buf != &rqst->rq_rcv_buf)
		return 0;

	/* The reply to an earlier encoding might not suit the new buffer. */
	if (rqst->rq_ntrans)
		kdnfs_call_abandon(rqst);
	return buf->flags & XDRBUF_SPARSE_PAGES ? kdnfs_alloc_sparse_pages(buf) : 0;
}

static int kdnfs_xprt_send_request(struct rpc_rqst *rqst)
{
	struct kdnfs_conn *conn = kdnfs_xprt(rqst->rq_xprt)->conn;

	if (!conn)
		return -ENOTCONN;
	if (IS_ENABLED(CONFIG_SUNRPC_BACKCHANNEL) && bc_prealloc(rqst))
		return kdnfs_bc_send_reply(conn, rqst);
	return kdnfs_call_send(conn, rqst);
}

/*
 * A hard RPC has no timer while it waits for its turn, so its major timeout may pass
 * unnoticed in an outage. It would then time out as soon as it is sent, and take the
 * new connection with it.
 */
static void kdnfs_xprt_wait_for_reply(struct rpc_task *task)
{
	struct rpc_rqst *rqst = task->tk_rqstp;
	unsigned long due = jiffies + rqst->rq_timeout;

	if (!RPC_IS_SOFT(task) && time_before(rqst->rq_majortimeo, due))
		rqst->rq_majortimeo = due;
	xprt_wait_for_reply_request_def(task);
}

/* A call that got no reply has lost its credit, so start afresh. */
static void kdnfs_xprt_timer(struct rpc_xprt *rpc, struct rpc_task *task)
{
	if (task->tk_rqstp->rq_connect_cookie == READ_ONCE(rpc->connect_cookie))
		kdnfs_xprt_force_disconnect(kdnfs_xprt(rpc), "an RPC timed out");
	kdnfs_call_abandon(task->tk_rqstp);
}

/* The buffer has KDNFS_XDR_SIZE << class bytes. */
static unsigned int kdnfs_xprt_buf_class(const struct rpc_rqst *rqst)
{
	return fls((rqst->rq_callsize + rqst->rq_rcvsize - 1) / KDNFS_XDR_SIZE);
}

/*
 * Buffers of the usual sizes are kept, and there is one of each from the start. So
 * writeback needs no memory for them, and no RPC pays for the clearing of one.
 * A mempool would not do: it calls the allocator first, for every RPC.
 */
static int kdnfs_xprt_buf_alloc(struct rpc_task *task)
{
	struct rpc_rqst *rqst = task->tk_rqstp;
	struct kdnfs_xprt *xprt = kdnfs_xprt(rqst->rq_xprt);
	unsigned int class = kdnfs_xprt_buf_class(rqst);
	struct hlist_node *buffer = NULL;

	spin_lock(&xprt->rpc.reserve_lock);
	if (class < KDNFS_XDR_CLASSES)
		buffer = xprt->idle_xdr[class].first;
	if (buffer)
		hlist_del_init(buffer);
	spin_unlock(&xprt->rpc.reserve_lock);

	rqst->rq_buffer = buffer ?: kmalloc(KDNFS_XDR_SIZE << class, rpc_task_gfp_mask());
	if (!rqst->rq_buffer)
		return -ENOMEM;
	rqst->rq_rbuffer = rqst->rq_buffer + rqst->rq_callsize;
	return 0;
}

static void kdnfs_xprt_buf_free(struct rpc_task *task)
{
	struct rpc_rqst *rqst = task->tk_rqstp;
	struct kdnfs_xprt *xprt = kdnfs_xprt(rqst->rq_xprt);
	unsigned int class = kdnfs_xprt_buf_class(rqst);

	if (!rqst->rq_reply_bytes_recvd)
		kdnfs_call_abandon(rqst);

	if (class >= KDNFS_XDR_CLASSES) {
		kfree(rqst->rq_buffer);
		return;
	}
	spin_lock(&xprt->rpc.reserve_lock);
	hlist_add_head(rqst->rq_buffer, &xprt->idle_xdr[class]);
	spin_unlock(&xprt->rpc.reserve_lock);
}

static int kdnfs_xprt_alloc_buffers(struct kdnfs_xprt *xprt)
{
	struct hlist_node *buffer;
	unsigned int class;

	for (class = 0; class < KDNFS_XDR_CLASSES; class++) {
		buffer = kmalloc(KDNFS_XDR_SIZE << class, GFP_KERNEL);
		if (!buffer)
			return -ENOMEM;
		hlist_add_head(buffer, &xprt->idle_xdr[class]);
	}
	return 0;
}

static void kdnfs_xprt_set_port(struct rpc_xprt *rpc, unsigned short port)
{
	rpc_set_port((struct sockaddr *)&rpc->addr, port);
	kdnfs_names_set_port(&kdnfs_xprt(rpc)->names, port);
}

/* The columns are those that nfs-utils knows for "rdma"; 0 where none fits. */
static void kdnfs_xprt_print_stats(struct rpc_xprt *rpc, struct seq_file *seq)
{
	const struct kdnfs_stats *stats = &kdnfs_xprt(rpc)->stats;
	unsigned long idle = xprt_connected(rpc) ? jiffies - rpc->last_used : 0;

	seq_printf(seq, "\txprt:\trdma 0 %lu %lu %lu %lu %lu %lu %lu %llu %llu",
		   rpc->stat.bind_count, rpc->stat.connect_count,
		   rpc->stat.connect_time / HZ, idle / HZ, rpc->stat.sends,
		   rpc->stat.recvs, rpc->stat.bad_xids, rpc->stat.req_u,
		   rpc->stat.bklog_u);
	seq_printf(seq, " %lu %lu %lu %llu %llu %llu %llu 0 %lu %lu %lu",
		   stats->read_segments, stats->write_segments,
		   stats->reply_segments, stats->bytes_offered,
		   stats->bytes_placed, stats->bytes_copied_out,
		   stats->bytes_copied_in, stats->failed_calls,
		   stats->bad_replies, stats->long_calls);
	seq_printf(seq, " 0 0 %lu %lu %lu 0\n", stats->keys_allocated,
		   stats->local_invalidations, stats->send_queue_waits);
}

/* The count lets sunrpc's senders and kdnfs_xprt_connect_worker() use the emergency reserve. */
static int kdnfs_xprt_enable_swap(struct rpc_xprt *rpc)
{
	atomic_inc(&rpc->swapper);
	return 0;
}

static void kdnfs_xprt_disable_swap(struct rpc_xprt *rpc)
{
	atomic_dec_if_positive(&rpc->swapper);
}

/*
 * Credits are counted in calls, not through sunrpc's congestion window, which
 * takes a credit back when an RPC ends even if the server still has its call.
 */
static const struct rpc_xprt_ops kdnfs_ops = {
	.reserve_xprt		= xprt_reserve_xprt,
	.release_xprt		= xprt_release_xprt,
	.alloc_slot		= xprt_alloc_slot,
	.free_slot		= xprt_free_slot,
	.rpcbind		= rpcb_getport_async,
	.set_port		= kdnfs_xprt_set_port,
	.connect		= kdnfs_xprt_connect,
	.buf_alloc		= kdnfs_xprt_buf_alloc,
	.buf_free		= kdnfs_xprt_buf_free,
	.prepare_request	= kdnfs_xprt_prepare_request,
	.send_request		= kdnfs_xprt_send_request,
	.wait_for_reply_request	= kdnfs_xprt_wait_for_reply,
	.timer			= kdnfs_xprt_timer,
	.close			= kdnfs_xprt_close,
	.destroy		= kdnfs_xprt_destroy,
	.print_stats		= kdnfs_xprt_print_stats,
	.enable_swap		= kdnfs_xprt_enable_swap,
	.disable_swap		= kdnfs_xprt_disable_swap,
	.inject_disconnect	= xprt_force_disconnect,
#ifdef CONFIG_SUNRPC_BACKCHANNEL
	.bc_setup		= kdnfs_bc_setup,
	.bc_destroy		= kdnfs_bc_destroy,
	.bc_maxpayload		= kdnfs_bc_maxpayload,
	.bc_num_slots		= kdnfs_bc_num_slots,
	.bc_free_rqst		= kdnfs_bc_free_rqst,
#endif
};

static const struct rpc_timeout default_timeout = {
	.to_initval = 60 * HZ,
	.to_maxval = 60 * HZ,
};

static struct rpc_xprt *kdnfs_xprt_setup(struct xprt_create *args)
{
	sa_family_t family = args->dstaddr->sa_family;
	unsigned int slots = READ_ONCE(kdnfs_slots);
	struct kdnfs_xprt *xprt;
	struct rpc_xprt *rpc;

	if (family != AF_INET && family != AF_INET6)
		return ERR_PTR(-EAFNOSUPPORT);
	if (args->addrlen > sizeof(rpc->addr))
		return ERR_PTR(-EINVAL);

	rpc = xprt_alloc(args->net, sizeof(*xprt), slots, slots);
	if (!rpc)
		return ERR_PTR(-ENOMEM);
	rpc->ops = &kdnfs_ops;
	rpc->xprt_class = &kdnfs_class;
	/* How to reach rpcbind */
	rpc->prot = IPPROTO_TCP;
	rpc->max_payload = KDNFS_MAX_PAYLOAD;
	rpc->timeout = &default_timeout;
	rpc->bind_timeout = default_timeout.to_initval;
	rpc->connect_timeout = default_timeout.to_initval;
	rpc->max_reconnect_timeout = LONGEST_BACKOFF;
	rpc->idle_timeout = IDLE_TIMEOUT;

	xprt = kdnfs_xprt(rpc);
	if (kdnfs_xprt_set_address(rpc, &xprt->names, args) || kdnfs_xprt_alloc_buffers(xprt)) {
		kdnfs_xprt_free(xprt);
		return ERR_PTR(-ENOMEM);
	}
	xprt->thresholds = kdnfs_decode_private(NULL, 0, NULL);
	mutex_init(&xprt->closing);
	init_waitqueue_head(&xprt->chunks_revoked);
	INIT_DELAYED_WORK(&xprt->connect_work, kdnfs_xprt_connect_worker);

	/* sunrpc holds a reference for as long as this call takes. */
	__module_get(THIS_MODULE);
	return rpc;
}

/* NFS knows no other name or number for a transport over RDMA. */
struct xprt_class kdnfs_class = {
	.list	= LIST_HEAD_INIT(kdnfs_class.list),
	.ident	= XPRT_TRANSPORT_RDMA,
	.setup	= kdnfs_xprt_setup,
	.owner	= THIS_MODULE,
	.name	= "rdma (kDAPL)",
	.netid	= { RPCBIND_NETID_RDMA, RPCBIND_NETID_RDMA6, "" },
};
