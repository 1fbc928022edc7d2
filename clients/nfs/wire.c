// SPDX-License-Identifier: GPL-2.0-only
/* Encoding what we send, and decoding what the server sends, untrusted. */

#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/sunrpc/msg_prot.h>

#include "wire.h"

/* XID, direction and one more word: no RPC message is shorter. */
#define RPC_MESSAGE_MIN	(3 * XDR_UNIT)

/* Handle, length and a 64-bit offset */
#define SEGMENT_BYTES	(4 * XDR_UNIT)

void kdnfs_encode_private(struct rpcrdma_connect_private *data,
			  const struct kdnfs_thresholds *offer)
{
	*data = (struct rpcrdma_connect_private){
		.cp_magic = rpcrdma_cmp_magic,
		.cp_version = RPCRDMA_CMP_VERSION,
		.cp_flags = RPCRDMA_CMP_F_SND_W_INV_OK,
		.cp_send_size = rpcrdma_encode_buffer_size(offer->send),
		.cp_recv_size = rpcrdma_encode_buffer_size(offer->receive),
	};
}

static unsigned int kdnfs_decode_threshold(u8 peer_size, unsigned int ours)
{
	return min(rpcrdma_decode_buffer_size(peer_size), ours);
}

/* A lower layer may put data of its own first, so any offset will do. */
struct kdnfs_thresholds kdnfs_decode_private(const void *data, size_t len,
					     const struct kdnfs_thresholds *offer)
{
	const struct rpcrdma_connect_private *peer;

	for (; len >= sizeof(*peer); data++, len--) {
		peer = data;
		if (peer->cp_magic == rpcrdma_cmp_magic &&
		    peer->cp_version == RPCRDMA_CMP_VERSION)
			return (struct kdnfs_thresholds){
				.send = kdnfs_decode_threshold(peer->cp_recv_size, offer->send),
				.receive = kdnfs_decode_threshold(peer->cp_send_size,
								  offer->receive),
			};
	}
	return (struct kdnfs_thresholds){
		.send = RPCRDMA_V1_DEF_INLINE_SIZE,
		.receive = RPCRDMA_V1_DEF_INLINE_SIZE,
		.guessed = true,
	};
}

static __be32 *kdnfs_encode_sink(__be32 *p, const struct kdnfs_chunk *sink)
{
	unsigned int i;

	*p++ = xdr_one;
	*p++ = cpu_to_be32(sink->count);
	for (i = 0; i < sink->count; i++) {
		const DAT_RMR_TRIPLET *segment = &sink->segments[i];

		p = xdr_encode_rdma_segment(p, segment->rmr_context, segment->segment_length,
					    segment->virtual_address);
	}
	return p;
}

/* Returns the header's length. */
size_t kdnfs_encode_header(__be32 *header, __be32 xid, u32 credits,
			   const struct kdnfs_chunk *source,
			   const struct kdnfs_chunk *sink)
{
	__be32 *p = header;
	unsigned int i;

	*p++ = xid;
	*p++ = rpcrdma_version;
	*p++ = cpu_to_be32(credits);
	*p++ = source->kind == KDNFS_CHUNK_MESSAGE ? rdma_nomsg : rdma_msg;

	for (i = 0; i < source->count; i++) {
		const DAT_RMR_TRIPLET *segment = &source->segments[i];

		*p++ = xdr_one;
		p = xdr_encode_read_segment(p, source->position, segment->rmr_context,
					    segment->segment_length, segment->virtual_address);
	}
	*p++ = xdr_zero;

	if (sink->kind == KDNFS_CHUNK_PAYLOAD)
		p = kdnfs_encode_sink(p, sink);
	*p++ = xdr_zero;

	if (sink->kind == KDNFS_CHUNK_MESSAGE)
		p = kdnfs_encode_sink(p, sink);
	else
		*p++ = xdr_zero;

	return (p - header) * XDR_UNIT;
}

/* Whether this is a call from the server, in the one form we take: inline. */
bool kdnfs_is_callback(const __be32 *message, size_t len)
{
	const __be32 *body = message + RPCRDMA_HDRLEN_MIN / XDR_UNIT;

	return len >= RPCRDMA_HDRLEN_MIN + RPC_MESSAGE_MIN &&
	       body[1] == rpc_call && body[0] == message[0] &&
	       message[1] == rpcrdma_version && message[3] == rdma_msg &&
	       !message[4] && !message[5] && !message[6];
}

/*
 * Reading past the end, like any other fault, sets @bad and gives zeros. An
 * xdr_stream would cost a call into sunrpc and an error check for each field.
 */
struct decoder {
	__be32 *next;
	size_t left;
	bool bad;
};

static u32 kdnfs_decode_u32(struct decoder *in)
{
	if (in->left < XDR_UNIT) {
		in->bad = true;
		return 0;
	}
	in->left -= XDR_UNIT;
	return be32_to_cpup(in->next++);
}

static bool kdnfs_decode_bool(struct decoder *in)
{
	u32 word = kdnfs_decode_u32(in);

	in->bad |= word > 1;
	return word == 1;
}

/*
 * The server returns the sink with the lengths that it wrote. Their sum, which
 * is the result, must describe the start of the sink with no hole in it.
 */
static u32 kdnfs_decode_sink(struct decoder *in, const struct kdnfs_chunk *sink,
			     enum kdnfs_chunk_kind kind)
{
	u32 count = kdnfs_decode_u32(in), placed = 0, offered = 0, i;

	if (sink->kind != kind || count > sink->count || in->left < count * SEGMENT_BYTES) {
		in->bad = true;
		return 0;
	}
	in->left -= count * SEGMENT_BYTES;
	for (i = 0; i < count; i++) {
		const DAT_RMR_TRIPLET *segment = &sink->segments[i];
		u32 handle, length;
		u64 offset;	/* tells us nothing */

		in->next = xdr_decode_rdma_segment(in->next, &handle, &length, &offset);
		if (length && (handle != segment->rmr_context ||
			       length > segment->segment_length ||
			       placed != offered))
			in->bad = true;
		placed += length;
		offered += segment->segment_length;
	}
	return placed;
}

static int kdnfs_decode_error(struct decoder *in)
{
	switch (kdnfs_decode_u32(in)) {
	case ERR_VERS:
		return -EPROTONOSUPPORT;
	case ERR_CHUNK:
		return -EREMOTEIO;
	default:
		return -EBADMSG;
	}
}

/**
 * kdnfs_decode_reply() - check a reply against what its call offered
 * @message: the message as it was received
 * @len: its length
 * @sink: the call's sink
 * @reply: returns where the RPC reply is; valid only on success
 *
 * Return: 0; -EPROTONOSUPPORT or -EREMOTEIO for an RDMA_ERROR with ERR_VERS or
 * ERR_CHUNK; -EBADMSG for anything malformed.
 */
int kdnfs_decode_reply(__be32 *message, size_t len,
		       const struct kdnfs_chunk *sink,
		       struct kdnfs_reply *reply)
{
	struct decoder in = { .next = message, .left = len };
	u32 xid, version, procedure, payload = 0, whole = 0;

	xid = kdnfs_decode_u32(&in);
	version = kdnfs_decode_u32(&in);
	reply->credits = kdnfs_decode_u32(&in);
	procedure = kdnfs_decode_u32(&in);
	if (procedure == RDMA_ERROR)
		return kdnfs_decode_error(&in);

	/* A reply has no Read list, and we offer one Write chunk at most. */
	if (version != RPCRDMA_VERSION || kdnfs_decode_bool(&in))
		return -EBADMSG;
	if (kdnfs_decode_bool(&in)) {
		payload = kdnfs_decode_sink(&in, sink, KDNFS_CHUNK_PAYLOAD);
		if (kdnfs_decode_bool(&in))
			return -EBADMSG;
	}
	if (kdnfs_decode_bool(&in))
		whole = kdnfs_decode_sink(&in, sink, KDNFS_CHUNK_MESSAGE);
	if (in.bad)
		return -EBADMSG;

	if (procedure == RDMA_NOMSG && whole >= RPC_MESSAGE_MIN) {
		reply->placed = whole;
		reply->body = NULL;
		reply->body_len = 0;
		return 0;
	}
	if (procedure != RDMA_MSG || whole || in.left < RPC_MESSAGE_MIN)
		return -EBADMSG;

	reply->placed = payload;
	reply->body = in.next;
	reply->body_len = in.left;
	if (kdnfs_decode_u32(&in) != xid || kdnfs_decode_u32(&in) != RPC_REPLY)
		return -EBADMSG;
	return 0;
}
