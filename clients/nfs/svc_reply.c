// SPDX-License-Identifier: GPL-2.0-only
/* Sharing a reply out over the Write chunks, the Reply chunk and the Send. */

#include "svc.h"

/* Each result that may be placed uses up the next Write chunk. An empty chunk leaves it inline. */
int kdnfsd_reply_mark_payload(struct svc_rqst *rqstp, unsigned int offset, unsigned int len)
{
	struct kdnfsd_call *call = rqstp->rq_xprt_ctxt;
	u32 index = call->nr_payloads;

	if (index < call->request.nr_writes) {
		call->payload_offsets[index] = offset;
		call->payload_lens[index] = call->request.empty_writes & BIT(index) ? 0 : len;
		call->nr_payloads++;
	}
	return 0;
}

/*
 * Gives every Write chunk a payload, if only an empty one, such that they lie in the reply in
 * order. nfsd may have cut off a result after it has marked it. Returns the bytes that are left.
 */
static u32 kdnfsd_reply_settle_payloads(struct kdnfsd_call *call, const struct xdr_buf *res,
					u32 *placed)
{
	u32 i, end = 0, rest = res->len;

	for (i = 0; i < call->request.nr_writes; i++) {
		u32 offset = call->payload_offsets[i], len = call->payload_lens[i];

		if (i >= call->nr_payloads || offset < end ||
		    (u64)offset + xdr_align_size(len) > res->len) {
			offset = end;
			len = 0;
		}
		call->payload_offsets[i] = offset;
		call->payload_lens[i] = len;
		end = offset + xdr_align_size(len);
		rest -= xdr_align_size(len);
		*placed += len;
	}
	return rest;
}

/* Copies all but the payloads and their padding to @to, or else adds it to @transfer. */
static void kdnfsd_reply_take_rest(const struct kdnfsd_call *call, const struct xdr_buf *res,
				   void *to, struct kdnfsd_transfer *transfer)
{
	u32 i, start = 0, len;

	for (i = 0; i <= call->request.nr_writes; i++) {
		if (i)
			start += len + xdr_align_size(call->payload_lens[i - 1]);
		len = (i < call->request.nr_writes ? call->payload_offsets[i] : res->len) - start;
		if (!to) {
			kdnfsd_transfer_add_xdr(transfer, res, start, len);
		} else if (len) {
			read_bytes_from_xdr_buf(res, start, to, len);
			to += len;
		}
	}
}

/* Returns -EMSGSIZE if the call has not provided for this reply. Then @send has no transfer. */
static int kdnfsd_reply_compose(struct kdnfsd_conn *conn, struct kdnfsd_work *send,
				struct kdnfsd_call *call, const struct xdr_buf *res)
{
	const struct kdnfs_request *request = &call->request;
	u32 header = kdnfs_reply_header_len(request), placed = 0, nents, i;
	u32 rest = kdnfsd_reply_settle_payloads(call, res, &placed);
	u32 long_len = header + rest > conn->thresholds.send ? rest : 0;
	struct kdnfsd_transfer *transfer = NULL;
	int segments;

	placed += long_len;
	if (placed > KDNFSD_MAX_MESSAGE)
		return -EMSGSIZE;
	if (placed) {
		nents = PFN_DOWN(placed) + KDNFSD_LOOSE_ENTRIES *
			(long_len ? 2 * request->nr_writes + 1 : request->nr_writes);
		transfer = kdnfsd_transfer_alloc(nents, nents, request->sink_segments, GFP_KERNEL);
		if (!transfer)
			return -ENOMEM;
	}
	segments = kdnfs_encode_reply(send->buffer.data, request, conn->credits, call->payload_lens,
				      long_len, transfer ? transfer->segments : NULL);
	if (segments < 0) {
		kdnfsd_transfer_free(transfer);
		return segments;
	}

	for (i = 0; i < request->nr_writes; i++)
		kdnfsd_transfer_add_xdr(transfer, res, call->payload_offsets[i],
					call->payload_lens[i]);
	kdnfsd_reply_take_rest(call, res, long_len ? NULL : (void *)send->buffer.data + header,
			       transfer);
	send->len = header + rest - long_len;
	/* With several keys the client has to post an invalidation anyway. */
	send->invalidates = conn->thresholds.may_invalidate && request->nr_keys == 1;
	send->key = request->key;
	if (!transfer)
		return 0;
	transfer->nr_segments = segments;
	send->transfer = transfer;
	return dat_to_errno(kdnfsd_transfer_map(transfer, conn->adapter->ia, DMA_TO_DEVICE));
}

/* Answers @call with @res, or with an RDMA_ERROR. This ends the call. */
static int kdnfsd_reply_send(struct kdnfsd_conn *conn, struct kdnfsd_call *call,
			     const struct xdr_buf *res)
{
	struct kdnfsd_work *send = kdnfsd_queue_get_send(conn, GFP_KERNEL);
	struct kdnfsd_transfer *arguments = call->work.transfer;
	int err = -ENOMEM;

	if (send)
		err = res ? kdnfsd_reply_compose(conn, send, call, res) : -EMSGSIZE;
	if (err == -EMSGSIZE) {
		send->len = kdnfs_encode_error(send->buffer.data, call->work.buffer.data,
					       conn->credits, call->verdict);
	} else if (err) {
		kdnfsd_conn_drop(conn, "there is no memory for a reply");
		return -ENOTCONN;
	}
	call->work.transfer = NULL;
	kdnfsd_queue_send(conn, send, call);
	kdnfsd_transfer_free(arguments);
	return 0;
}

void kdnfsd_reply_refuse(struct kdnfsd_conn *conn, struct kdnfsd_call *call)
{
	kdnfsd_reply_send(conn, call, NULL);
}

int kdnfsd_reply_sendto(struct svc_rqst *rqstp)
{
	struct kdnfsd_call *call = rqstp->rq_xprt_ctxt;
	const struct xdr_buf *res = &rqstp->rq_res;

	/*
	 * The thread writes its next reply into the pages from rq_next_page on. GETACL and the
	 * checksum of krb5i use those without moving it.
	 */
	if (res->page_len)
		rqstp->rq_next_page = max(rqstp->rq_next_page,
					  res->pages + PFN_UP(res->page_base + res->page_len));
	rqstp->rq_xprt_ctxt = NULL;
	return kdnfsd_reply_send(kdnfsd_conn(rqstp->rq_xprt), call, res);
}
