/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The messages of RPC-over-RDMA version 1 (RFC 8166, 8167 and 8797). Nothing
 * here has state or touches a connection.
 */
#ifndef _KDNFS_WIRE_H
#define _KDNFS_WIRE_H

#include <linux/sunrpc/xdr.h>
#include <linux/sunrpc/rpc_rdma.h>

#include <dat2/kdat.h>

/* The most that our client offers. The server takes any number. */
#define KDNFS_CHUNK_SEGMENTS	16

/* The most that a chunk of so many segments adds to a header of RPCRDMA_HDRLEN_MIN bytes. */
#define KDNFS_SOURCE_SIZE(segments)	((segments) * 6 * XDR_UNIT)
#define KDNFS_SINK_SIZE(segments)	((2 + (segments) * 4) * XDR_UNIT)

/*
 * A call offers the server two chunks at most: a source to read the call from,
 * and a sink to write the reply to.
 */
enum kdnfs_chunk_kind {
	KDNFS_CHUNK_NONE,
	KDNFS_CHUNK_PAYLOAD,	/* Read chunk, or Write chunk */
	KDNFS_CHUNK_MESSAGE,	/* position-zero Read chunk, or Reply chunk */
};

struct kdnfs_chunk {
	enum kdnfs_chunk_kind kind;
	u32 position;		/* of a source, in the RPC message */
	unsigned int count;
	DAT_RMR_TRIPLET segments[KDNFS_CHUNK_SEGMENTS];
};

struct kdnfs_reply {
	u32 credits;
	u32 placed;		/* bytes that the server wrote to the sink */
	u32 body_len;
	void *body;		/* the inline part; NULL if all is in the sink */
};

/* The longest messages, with their headers, that each side may send. */
struct kdnfs_thresholds {
	unsigned int send;
	unsigned int receive;
	bool guessed;		/* the peer is older than RFC 8797 */
	bool may_invalidate;	/* the peer takes a Send that invalidates a key */
};

#define KDNFS_WRITE_CHUNKS	8

/* A call as the server sees it. All pointers lead into the message. */
struct kdnfs_request {
	__be32 xid;
	u32 credits;
	/* The Read list. Its first @nr_base entries are the position-zero chunk. */
	__be32 *reads;
	u32 nr_reads;
	u32 nr_base;
	/* The Write list and the Reply chunk, which the reply's header repeats */
	__be32 *sinks;
	u32 sinks_len;
	u32 nr_writes;
	u32 empty_writes;	/* a bit for each Write chunk without a segment */
	u32 sink_segments;
	/* The chunks' key, if @nr_keys is 1. More than one count as 2. */
	u32 key;
	u32 nr_keys;
	void *body;
	u32 body_len;
	/* The RPC message has @len bytes. @body has the first @head_len, which may be set to 0. */
	u32 len;
	u32 head_len;
};

enum kdnfs_verdict {
	KDNFS_CALL,
	KDNFS_CALLBACK_REPLY,
	KDNFS_CALLBACK_ERROR,
	KDNFS_IGNORED,
	KDNFS_BAD_VERSION,
	KDNFS_BAD_CHUNK,
	KDNFS_RUNT,		/* too short to be answered */
};

/* A run of an RPC message's bytes: in the client's memory, or at @data if that is set. */
typedef void kdnfs_visit_fn(void *context, u32 position, const void *data,
			    const DAT_RMR_TRIPLET *segment);

void kdnfs_encode_private(struct rpcrdma_connect_private *data,
			  const struct kdnfs_thresholds *offer);
struct kdnfs_thresholds kdnfs_decode_private(const void *data, size_t len,
					     const struct kdnfs_thresholds *offer);

size_t kdnfs_encode_header(__be32 *header, __be32 xid, u32 credits,
			   const struct kdnfs_chunk *source,
			   const struct kdnfs_chunk *sink);

bool kdnfs_is_callback(const __be32 *message, size_t len);
int kdnfs_decode_reply(__be32 *message, size_t len,
		       const struct kdnfs_chunk *sink,
		       struct kdnfs_reply *reply);

enum kdnfs_verdict kdnfs_decode_request(__be32 *message, size_t len, u32 max_len,
					struct kdnfs_request *request);
void kdnfs_request_walk(const struct kdnfs_request *request, kdnfs_visit_fn *visit,
			void *context);

/* The length of the header that answers @request */
static inline u32 kdnfs_reply_header_len(const struct kdnfs_request *request)
{
	return (rpcrdma_fixed_maxsz + 1) * XDR_UNIT + request->sinks_len;
}

int kdnfs_encode_reply(__be32 *header, const struct kdnfs_request *request, u32 credits,
		       const u32 *payloads, u32 long_len, DAT_RMR_TRIPLET *segments);
size_t kdnfs_encode_error(__be32 *header, const __be32 *call, u32 credits,
			  enum kdnfs_verdict verdict);

#endif /* _KDNFS_WIRE_H */
