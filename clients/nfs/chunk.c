// SPDX-License-Identifier: GPL-2.0-only
/*
 * The Read, Write and Reply chunks of a call. The steps are map, register,
 * invalidate and unmap. The last two are left out when the connection
 * is lost, since dat_ia_close() revokes every key and mapping.
 */

#include "transport.h"

/*
 * RFC 8166 leaves the padding out of a Write chunk, but some older servers write it.
 * It has its place at the start of the tail.
 */
static size_t kdnfs_chunk_pad_size(struct kdnfs_conn *conn, const struct xdr_buf *buf,
				   enum kdnfs_chunk_kind kind)
{
	if (likely(!conn->xprt->thresholds.guessed) || kind != KDNFS_CHUNK_PAYLOAD)
		return 0;
	return min(xdr_pad_size(buf->page_len), buf->tail->iov_len);
}

static unsigned int kdnfs_chunk_count_pieces(const struct xdr_buf *buf,
					     enum kdnfs_chunk_kind kind)
{
	unsigned int count = 0;

	if (kind != KDNFS_CHUNK_NONE && buf->page_len)
		count = PFN_UP(offset_in_page(buf->page_base) + buf->page_len);
	if (kind == KDNFS_CHUNK_MESSAGE)
		count += !!buf->head->iov_len + !!buf->tail->iov_len;
	return count;
}

static void kdnfs_chunk_list_pieces(struct scatterlist *sg, const struct xdr_buf *buf,
				    enum kdnfs_chunk_kind kind)
{
	struct page **page = buf->pages + PFN_DOWN(buf->page_base);
	unsigned int offset = offset_in_page(buf->page_base);
	unsigned int left, len;

	if (kind == KDNFS_CHUNK_MESSAGE && buf->head->iov_len)
		sg_set_buf(sg++, buf->head->iov_base, buf->head->iov_len);

	for (left = buf->page_len; left; left -= len, offset = 0) {
		len = min_t(unsigned int, left, PAGE_SIZE - offset);
		sg_set_page(sg++, *page++, len, offset);
	}

	if (kind == KDNFS_CHUNK_MESSAGE && buf->tail->iov_len)
		sg_set_buf(sg, buf->tail->iov_base, buf->tail->iov_len);
}

static DAT_RETURN kdnfs_chunk_map(struct kdnfs_conn *conn, struct kdnfs_mapped_chunk *mapped,
				  unsigned int pieces, enum dma_data_direction direction)
{
	return dat_ia_map_sg(conn->ia, mapped->sgl, pieces, direction,
			     &mapped->mapping);
}

static DAT_RETURN kdnfs_chunk_map_source(struct kdnfs_conn *conn, struct kdnfs_mapped_chunk *mapped,
					 const struct xdr_buf *buf, unsigned int pieces)
{
	if (!mapped->chunk.kind)
		return DAT_SUCCESS;

	sg_init_table(mapped->sgl, pieces);
	kdnfs_chunk_list_pieces(mapped->sgl, buf, mapped->chunk.kind);
	return kdnfs_chunk_map(conn, mapped, pieces, DMA_TO_DEVICE);
}

static DAT_RETURN kdnfs_chunk_map_sink(struct kdnfs_conn *conn, struct kdnfs_call *call,
				       const struct xdr_buf *buf, unsigned int pieces, size_t pad)
{
	struct kdnfs_mapped_chunk *mapped = &call->sink;

	if (!mapped->chunk.kind)
		return DAT_SUCCESS;

	sg_init_table(mapped->sgl, pieces);
	if (call->bounce)
		sg_set_buf(mapped->sgl, call->bounce, buf->buflen);
	else
		kdnfs_chunk_list_pieces(mapped->sgl, buf, mapped->chunk.kind);
	if (pad)
		sg_set_buf(mapped->sgl + pieces - 1, buf->tail->iov_base, pad);
	return kdnfs_chunk_map(conn, mapped, pieces, DMA_FROM_DEVICE);
}

/*
 * Returns -EMSGSIZE if the RPC is too large ever to be sent, and -ENOBUFS if it
 * should be tried again. Either way nothing is left mapped.
 */
int kdnfs_chunks_map(struct kdnfs_conn *conn, struct kdnfs_call *call,
		     struct rpc_rqst *rqst)
{
	const struct xdr_buf *out = &rqst->rq_snd_buf, *in = &rqst->rq_rcv_buf;
	unsigned int out_pieces = kdnfs_chunk_count_pieces(out, call->source.chunk.kind);
	size_t pad = kdnfs_chunk_pad_size(conn, in, call->sink.chunk.kind);
	unsigned int in_pieces = call->bounce ? 1 :
				 kdnfs_chunk_count_pieces(in, call->sink.chunk.kind) + !!pad;

	if (out_pieces + in_pieces > ARRAY_SIZE(call->pieces))
		return -EMSGSIZE;
	call->source.sgl = call->pieces;
	call->sink.sgl = call->pieces + out_pieces;

	if (kdnfs_chunk_map_source(conn, &call->source, out, out_pieces) ||
	    kdnfs_chunk_map_sink(conn, call, in, in_pieces, pad)) {
		kdnfs_chunks_unmap(conn, call);
		return -ENOBUFS;
	}
	return 0;
}

static int kdnfs_chunk_register(struct kdnfs_conn *conn, struct kdnfs_call *call,
				struct kdnfs_mapped_chunk *mapped)
{
	struct kdnfs_chunk *chunk = &mapped->chunk;
	DAT_COUNT count = conn->chunk_segments;
	DAT_RETURN ret;

	if (!chunk->kind)
		return 0;
	ret = dat_ep_expose(conn->ep, &mapped->mapping, chunk->segments, &count, &call->exposure);
	if (ret)
		return DAT_GET_TYPE(ret) == DAT_LENGTH_ERROR ? -EMSGSIZE : -ENOTCONN;
	for (chunk->count = count; count--;)
		conn->xprt->stats.bytes_offered += chunk->segments[count].segment_length;
	return 0;
}

/*
 * Queues the registrations, which the call's Send takes to the device. After a
 * failure the caller must call kdnfs_xprt_force_disconnect().
 */
int kdnfs_chunks_register(struct kdnfs_conn *conn, struct kdnfs_call *call)
{
	return kdnfs_chunk_register(conn, call, &call->source) ?:
	       kdnfs_chunk_register(conn, call, &call->sink);
}

static bool kdnfs_chunk_has_key(const struct kdnfs_chunk *chunk, DAT_RMR_CONTEXT key)
{
	unsigned int i;

	for (i = 0; i < chunk->count; i++)
		if (chunk->segments[i].rmr_context == key)
			return true;
	return false;
}

/**
 * kdnfs_chunks_invalidate() - invalidate the keys of a call that has its reply
 * @conn: the connection
 * @call: the call
 * @invalidated: the key that the server invalidated with its reply, or NULL
 *
 * Return: 0 if the keys are invalid; -EINPROGRESS if they will be when the
 * event with @call as its cookie comes; -ENOTCONN after a forced disconnect.
 */
int kdnfs_chunks_invalidate(struct kdnfs_conn *conn, struct kdnfs_call *call,
			    const DAT_RMR_CONTEXT *invalidated)
{
	DAT_DTO_COOKIE cookie = { .as_ptr = call };
	DAT_BOOLEAN posted = DAT_FALSE;

	if (invalidated && !kdnfs_chunk_has_key(&call->source.chunk, *invalidated) &&
	    !kdnfs_chunk_has_key(&call->sink.chunk, *invalidated))
		return kdnfs_xprt_force_disconnect(conn->xprt,
						   "a reply invalidated another call's key");
	if (call->exposure.keys && dat_ep_revoke(conn->ep, &call->exposure, cookie, 0, &posted))
		return kdnfs_xprt_force_disconnect(conn->xprt, "an invalidation was refused");
	if (!posted)
		return 0;
	conn->xprt->stats.local_invalidations++;
	return -EINPROGRESS;
}

void kdnfs_chunks_unmap(struct kdnfs_conn *conn, struct kdnfs_call *call)
{
	if (call->source.chunk.kind)
		dat_ia_unmap(conn->ia, &call->source.mapping);
	if (call->sink.chunk.kind)
		dat_ia_unmap(conn->ia, &call->sink.mapping);
}
