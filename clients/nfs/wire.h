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
	bool guessed;		/* the server is older than RFC 8797 */
};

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

#endif /* _KDNFS_WIRE_H */
