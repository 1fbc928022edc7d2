// SPDX-License-Identifier: GPL-2.0-only
/* Encoding what we send, and decoding what the peer sends, untrusted. */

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
				.may_invalidate = peer->cp_flags & RPCRDMA_CMP_F_SND_W_INV_OK,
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

/* The words of an entry in a Read list, with the one that announces the next */
#define READ_ENTRY_WORDS	rpcrdma_readchunk_maxsz

static __be32 *kdnfs_decode_segment(__be32 *p, DAT_RMR_TRIPLET *segment)
{
	return xdr_decode_rdma_segment(p, &segment->rmr_context, &segment->segment_length,
				       &segment->virtual_address);
}

/* Returns the segment's length. */
static u32 kdnfs_request_take_segment(struct decoder *in, struct kdnfs_request *request)
{
	u32 key = kdnfs_decode_u32(in), length = kdnfs_decode_u32(in);

	/* The address matters only to the client's adapter. */
	kdnfs_decode_u32(in);
	kdnfs_decode_u32(in);
	if (!request->nr_keys || key != request->key)
		request->nr_keys = min(request->nr_keys + 1, 2U);
	request->key = key;
	return length;
}

/*
 * Chunks must come in the order of their positions, which count the chunks before them.
 * The sums cannot overflow, as a message has room for some thousand segments at most.
 */
struct read_list {
	u64 base;	/* bytes of the position-zero chunk */
	u64 inserted;	/* those of the others, with their padding */
	u64 skipped;	/* those of the base or the body that lie before the last chunk */
};

static struct read_list kdnfs_request_take_reads(struct decoder *in, struct kdnfs_request *request)
{
	struct read_list list = {};
	u32 position, last = 0;

	request->reads = in->next + 1;
	for (; kdnfs_decode_bool(in); request->nr_reads++, last = position) {
		position = kdnfs_decode_u32(in);
		if (position != last) {
			list.inserted = ALIGN(list.inserted, XDR_UNIT);
			in->bad |= position % XDR_UNIT || position < list.skipped + list.inserted ||
				   position < RPC_MESSAGE_MIN;
			list.skipped = position - list.inserted;
		}
		if (position) {
			list.inserted += kdnfs_request_take_segment(in, request);
		} else {
			list.base += kdnfs_request_take_segment(in, request);
			request->nr_base++;
		}
	}
	list.inserted = ALIGN(list.inserted, XDR_UNIT);
	return list;
}

/* Returns the number of its segments. */
static u32 kdnfs_request_take_sink(struct decoder *in, struct kdnfs_request *request)
{
	u32 count = kdnfs_decode_u32(in), i;

	for (i = 0; i < count && !in->bad; i++)
		kdnfs_request_take_segment(in, request);
	request->sink_segments += i;
	return i;
}

static bool kdnfs_request_take_chunks(struct decoder *in, u32 procedure, u32 max_len,
				      struct kdnfs_request *request)
{
	struct read_list reads = kdnfs_request_take_reads(in, request);
	u64 base;

	request->sinks = in->next;
	for (; kdnfs_decode_bool(in); request->nr_writes++) {
		if (request->nr_writes == KDNFS_WRITE_CHUNKS)
			return false;
		if (!kdnfs_request_take_sink(in, request))
			request->empty_writes |= BIT(request->nr_writes);
	}
	if (kdnfs_decode_bool(in))
		kdnfs_request_take_sink(in, request);
	request->sinks_len = (in->next - request->sinks) * XDR_UNIT;
	request->body = in->next;
	request->body_len = in->left;
	if (in->bad)
		return false;

	/* Old Linux clients say RDMA_MSG even if all is in a position-zero chunk. */
	if (request->nr_base ? procedure == RDMA_MSG && in->left : procedure == RDMA_NOMSG)
		return false;
	base = request->nr_base ? reads.base : in->left;
	if (base < RPC_MESSAGE_MIN || base < reads.skipped ||
	    ALIGN(base, XDR_UNIT) + reads.inserted > max_len)
		return false;

	if (!request->nr_reads) {
		request->len = round_down(base, XDR_UNIT);
		request->head_len = request->len;
	} else {
		request->len = ALIGN(base, XDR_UNIT) + reads.inserted;
		request->head_len = be32_to_cpup(request->reads);
	}
	return true;
}

/**
 * kdnfs_decode_request() - check a message from a client
 * @message: the message as it was received
 * @len: its length
 * @max_len: the longest RPC message to take
 * @request: returns the XID and the credits, unless the message is a runt; the body of a
 *	callback's reply; and all of a call
 *
 * Return: what the message is.
 */
enum kdnfs_verdict kdnfs_decode_request(__be32 *message, size_t len, u32 max_len,
					struct kdnfs_request *request)
{
	struct decoder in = { .next = message, .left = len };
	u32 version, procedure;

	*request = (struct kdnfs_request){ .xid = cpu_to_be32(kdnfs_decode_u32(&in)) };
	version = kdnfs_decode_u32(&in);
	request->credits = kdnfs_decode_u32(&in);
	procedure = kdnfs_decode_u32(&in);
	if (in.bad)
		return KDNFS_RUNT;
	/* An error is never answered with another. */
	if (procedure == RDMA_ERROR)
		return KDNFS_CALLBACK_ERROR;
	if (version != RPCRDMA_VERSION)
		return KDNFS_BAD_VERSION;
	if (procedure == RDMA_DONE)
		return KDNFS_IGNORED;
	if (procedure > RDMA_NOMSG || !kdnfs_request_take_chunks(&in, procedure, max_len, request))
		return KDNFS_BAD_CHUNK;
	if (!request->nr_reads && in.next[1] == rpc_reply)
		return KDNFS_CALLBACK_REPLY;
	return KDNFS_CALL;
}

struct walk {
	const struct kdnfs_request *request;
	kdnfs_visit_fn *visit;
	void *context;
	/* In the RPC message */
	u32 position;
	/* What is left of the body, or of a segment of the position-zero chunk */
	const void *body;
	DAT_RMR_TRIPLET base;
	u32 next_base;
};

static void kdnfs_walk_visit(struct walk *walk, const void *data, const DAT_RMR_TRIPLET *segment)
{
	if (segment->segment_length)
		walk->visit(walk->context, walk->position, data, segment);
	walk->position += segment->segment_length;
}

static void kdnfs_walk_pad(struct walk *walk)
{
	static const __be32 zero;

	kdnfs_walk_visit(walk, &zero,
			 &(DAT_RMR_TRIPLET){ .segment_length = xdr_pad_size(walk->position) });
}

/* Ends a chunk, and visits what lies between that and @end. */
static void kdnfs_walk_base(struct walk *walk, u32 end)
{
	const struct kdnfs_request *request = walk->request;
	DAT_RMR_TRIPLET part;

	kdnfs_walk_pad(walk);
	while (walk->position < end) {
		if (!walk->base.segment_length) {
			if (walk->next_base == request->nr_base)
				return;
			kdnfs_decode_segment(request->reads + 1 +
					     walk->next_base++ * READ_ENTRY_WORDS, &walk->base);
		}
		part = walk->base;
		part.segment_length = min(part.segment_length, end - walk->position);
		kdnfs_walk_visit(walk, walk->body, &part);
		walk->base.segment_length -= part.segment_length;
		walk->base.virtual_address += part.segment_length;
		if (walk->body)
			walk->body += part.segment_length;
	}
}

/*
 * Visits, in order, all bytes of the RPC message behind its head. Fewer than
 * 2 * @request->nr_reads runs lie in the client's memory.
 */
void kdnfs_request_walk(const struct kdnfs_request *request, kdnfs_visit_fn *visit, void *context)
{
	struct walk walk = { request, visit, context, request->head_len };
	u32 i, last = 0;

	if (!request->nr_base) {
		walk.body = request->body + request->head_len;
		walk.base.segment_length = request->body_len - request->head_len;
	}
	for (i = request->nr_base; i < request->nr_reads; i++) {
		__be32 *entry = request->reads + i * READ_ENTRY_WORDS;
		u32 position = be32_to_cpup(entry);
		DAT_RMR_TRIPLET segment;

		if (position != last)
			kdnfs_walk_base(&walk, position);
		last = position;
		kdnfs_decode_segment(entry + 1, &segment);
		kdnfs_walk_visit(&walk, NULL, &segment);
	}
	kdnfs_walk_base(&walk, request->len);
	kdnfs_walk_pad(&walk);
}

/*
 * Cuts the chunk at *@p down to @len bytes, and moves *@p behind it. Adds its used segments
 * to @segments, which has @count. Returns the new count, or -EMSGSIZE.
 */
static int kdnfs_fill_sink(__be32 **p, u32 len, DAT_RMR_TRIPLET *segments, int count)
{
	u32 left = be32_to_cpup((*p)++);
	DAT_RMR_TRIPLET segment;

	while (left--) {
		kdnfs_decode_segment(*p, &segment);
		segment.segment_length = min(segment.segment_length, len);
		*p = xdr_encode_rdma_segment(*p, segment.rmr_context, segment.segment_length,
					     segment.virtual_address);
		len -= segment.segment_length;
		if (segment.segment_length)
			segments[count++] = segment;
	}
	return len ? -EMSGSIZE : count;
}

/**
 * kdnfs_encode_reply() - write the header of a reply, and list what to write where
 * @header: gets kdnfs_reply_header_len() bytes
 * @request: the call
 * @credits: the grant
 * @payloads: the bytes for each of its Write chunks
 * @long_len: those for its Reply chunk, or 0 if the reply goes inline
 * @segments: returns where all those bytes go, in order; has room for all sink segments
 *
 * Return: the number of @segments, or -EMSGSIZE if a chunk is missing or too small.
 */
int kdnfs_encode_reply(__be32 *header, const struct kdnfs_request *request, u32 credits,
		       const u32 *payloads, u32 long_len, DAT_RMR_TRIPLET *segments)
{
	__be32 *p = header;
	int count = 0;

	*p++ = request->xid;
	*p++ = rpcrdma_version;
	*p++ = cpu_to_be32(credits);
	*p++ = long_len ? rdma_nomsg : rdma_msg;
	*p++ = xdr_zero;
	memcpy(p, request->sinks, request->sinks_len);

	while (*p++) {
		count = kdnfs_fill_sink(&p, *payloads++, segments, count);
		if (count < 0)
			return count;
	}
	if (*p++)
		return kdnfs_fill_sink(&p, long_len, segments, count);
	return long_len ? -EMSGSIZE : count;
}

/* Answers the message @call with an RDMA_ERROR, and returns the length of that. */
size_t kdnfs_encode_error(__be32 *header, const __be32 *call, u32 credits,
			  enum kdnfs_verdict verdict)
{
	__be32 *p = header;

	*p++ = call[0];
	*p++ = call[1];
	*p++ = cpu_to_be32(credits);
	*p++ = rdma_error;
	if (verdict == KDNFS_BAD_VERSION) {
		*p++ = err_vers;
		*p++ = rpcrdma_version;
		*p++ = rpcrdma_version;
	} else {
		*p++ = err_chunk;
	}
	return (p - header) * XDR_UNIT;
}
