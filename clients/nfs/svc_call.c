// SPDX-License-Identifier: GPL-2.0-only
/* Taking a call from its receive to a thread of nfsd. */

#include "svc.h"
#include "trace.h"

/* Offers @call to the threads. Without one, a thread goes on with kdnfsd_calls_fetch(). */
static void kdnfsd_call_offer(struct kdnfsd_conn *conn, struct kdnfsd_call *call)
{
	spin_lock(&conn->lock);
	if (call)
		list_add_tail(&call->work.link, &conn->ready);
	set_bit(XPT_DATA, &conn->xprt.xpt_flags);
	spin_unlock(&conn->lock);
	/* Orders XPT_DATA before XPT_BUSY. Pairs with svc_xprt_received(). */
	smp_mb();
	svc_xprt_enqueue(&conn->xprt);
}

static struct kdnfsd_call *kdnfsd_calls_take_unfetched(struct kdnfsd_conn *conn)
{
	struct kdnfsd_call *call;

	spin_lock(&conn->lock);
	call = list_first_entry_or_null(&conn->unfetched, struct kdnfsd_call, work.link);
	if (call && conn->call_pages < KDNFSD_BUDGET) {
		list_del(&call->work.link);
		conn->call_pages += kdnfsd_request_pages(&call->request);
	} else {
		call = NULL;
	}
	spin_unlock(&conn->lock);
	return call;
}

static void kdnfsd_calls_put_unfetched(struct kdnfsd_conn *conn, struct kdnfsd_call *call)
{
	spin_lock(&conn->lock);
	list_add(&call->work.link, &conn->unfetched);
	conn->call_pages -= kdnfsd_request_pages(&call->request);
	spin_unlock(&conn->lock);
}

/* Starts the Reads of all calls that the budget allows. Returns false if memory ran out. */
static bool kdnfsd_calls_fetch(struct kdnfsd_conn *conn, gfp_t gfp)
{
	struct kdnfsd_transfer *transfer;
	struct kdnfsd_call *call;

	while ((call = kdnfsd_calls_take_unfetched(conn))) {
		transfer = kdnfsd_transfer_gather(&call->request, gfp);
		if (!transfer) {
			kdnfsd_calls_put_unfetched(conn, call);
			return false;
		}
		call->work.transfer = transfer;
		if (!transfer->nr_segments)
			kdnfsd_call_offer(conn, call);
		else if (kdnfsd_transfer_map(transfer, conn->adapter->ia, DMA_FROM_DEVICE))
			kdnfsd_conn_drop(conn, "a call could not be mapped");
		else
			kdnfsd_queue_reads(conn, call);
	}
	return true;
}

void kdnfsd_call_fetched(struct kdnfsd_conn *conn, struct kdnfsd_call *call)
{
	/* As in kdnfsd_queue_done() */
	if (!dat_ia_unmap(conn->adapter->ia, &call->work.transfer->mapping))
		kdnfsd_call_offer(conn, call);
}

/*
 * Whether sunrpc may have the head of a call in the receive buffer. It expects the credential
 * and the verifier there, as from TCP, and does not always check. RPCSEC_GSS expects more, and
 * decrypts in place.
 */
static bool kdnfsd_request_head_will_do(const struct kdnfs_request *request)
{
	const __be32 *credential = request->body + RPC_CALLHDRSIZE * XDR_UNIT;
	const u32 least = (RPC_CALLHDRSIZE + 4) * XDR_UNIT;

	return request->head_len >= least && credential[0] != cpu_to_be32(RPC_AUTH_GSS) &&
	       be32_to_cpu(credential[1]) <= round_down(request->head_len - least, XDR_UNIT);
}

/* From kdnfsd_conn_upcall() */
void kdnfsd_call_received(struct kdnfsd_conn *conn, struct kdnfsd_call *call, size_t len)
{
	struct kdnfs_request *request = &call->request;

	percpu_counter_inc(&kdnfsd_counters[KDNFSD_RECEIVES]);
	call->nr_payloads = 0;
	call->verdict = kdnfs_decode_request(call->work.buffer.data, len, conn->max_call, request);
	switch (call->verdict) {
	case KDNFS_RUNT:
		kdnfsd_conn_drop(conn, "a message is too short");
		return;
	case KDNFS_CALLBACK_REPLY:
	case KDNFS_CALLBACK_ERROR:
		kdnfsd_callback_received(conn, call);
		fallthrough;
	case KDNFS_IGNORED:
		kdnfsd_queue_receive(conn, call);
		return;
	case KDNFS_CALL:
		if (kdnfs_reply_header_len(request) > conn->thresholds.send)
			call->verdict = KDNFS_BAD_CHUNK;
		if (!kdnfsd_request_head_will_do(request))
			request->head_len = 0;
		break;
	default:
		break;
	}
	trace_kdapl_nfsd_call(conn, call);

	/* A refusal goes through a thread too, so that it is subject to the write space. */
	if (call->verdict != KDNFS_CALL || !kdnfsd_request_pages(request)) {
		kdnfsd_call_offer(conn, call);
		return;
	}
	spin_lock(&conn->lock);
	list_add_tail(&call->work.link, &conn->unfetched);
	spin_unlock(&conn->lock);
	/* Writeback may need this worker, so only a thread of nfsd may wait for memory. */
	if (!kdnfsd_calls_fetch(conn, GFP_NOWAIT))
		kdnfsd_call_offer(conn, NULL);
}

/* The pages stay the call's. Where there are none, rq_arg keeps the thread's, unused. */
static void kdnfsd_call_describe(const struct kdnfsd_call *call, struct xdr_buf *arg)
{
	const struct kdnfs_request *request = &call->request;
	struct page **pages = call->work.transfer ? call->work.transfer->pages : NULL;

	if (request->head_len)
		*arg->head = (struct kvec){ request->body, request->head_len };
	else
		*arg->head = (struct kvec){ page_address(*pages++),
					    min_t(size_t, request->len, PAGE_SIZE) };
	*arg->tail = (struct kvec){};
	arg->page_base = 0;
	arg->page_len = request->len - arg->head->iov_len;
	if (arg->page_len)
		arg->pages = pages;
	arg->len = request->len;
	arg->buflen = request->len;
}

int kdnfsd_call_recvfrom(struct svc_rqst *rqstp)
{
	struct kdnfsd_conn *conn = kdnfsd_conn(rqstp->rq_xprt);
	struct kdnfsd_call *call;
	bool unfetched;

#ifndef HAVE_OWN_RESPAGES
	rqstp->rq_respages = rqstp->rq_pages;
#endif
	rqstp->rq_next_page = rqstp->rq_respages;

	spin_lock(&conn->lock);
	call = list_first_entry_or_null(&conn->ready, struct kdnfsd_call, work.link);
	if (call) {
		list_del(&call->work.link);
		conn->call_pages -= kdnfsd_work_pages(&call->work);
	}
	if (list_empty(&conn->ready))
		clear_bit(XPT_DATA, &conn->xprt.xpt_flags);
	unfetched = !list_empty(&conn->unfetched);
	spin_unlock(&conn->lock);
	svc_xprt_received(&conn->xprt);

	if (unfetched && !kdnfsd_calls_fetch(conn, GFP_KERNEL))
		kdnfsd_conn_drop(conn, "there is no memory for a call");
	if (!call)
		return 0;
	if (call->verdict != KDNFS_CALL) {
		kdnfsd_reply_refuse(conn, call);
		return 0;
	}

	kdnfsd_call_describe(call, &rqstp->rq_arg);
	rqstp->rq_xprt_ctxt = call;
	/* As svcrdma: a protocol that is neither TCP nor UDP, and ports that prove nothing. */
	rqstp->rq_prot = IPPROTO_MAX;
	set_bit(RQ_SECURE, &rqstp->rq_flags);
	svc_xprt_copy_addrs(rqstp, &conn->xprt);
	return rqstp->rq_arg.len;
}

/* @context is a call that has got no reply, or NULL. */
void kdnfsd_call_release(struct svc_xprt *xprt, void *context)
{
	struct kdnfsd_call *call = context;

	if (!call)
		return;
	kdnfsd_transfer_free(call->work.transfer);
	call->work.transfer = NULL;
	kdnfsd_queue_receive(kdnfsd_conn(xprt), call);
}
