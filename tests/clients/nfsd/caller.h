/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An NFS 4.0 client that a case writes word by word, for nfsd in the same guest. It shares no
 * code with the transport. The root of the exports must have a regular file named "file".
 */
#ifndef KDAPL_TEST_CALLER_H
#define KDAPL_TEST_CALLER_H

#include <linux/nfs4.h>
#include <linux/sizes.h>
#include <linux/sunrpc/xdr.h>
#include <linux/sunrpc/rpc_rdma.h>

#include "../../lib/fixture/fixture.h"

#define CALLER_PORT	20049
#define CALLER_SLOT	SZ_4K
#define CALLER_WINDOW	SZ_512K

/* The bytes of caller_compound(), of caller_write(), and of a reply up to the first result */
#define COMPOUND_BYTES	(22 * XDR_UNIT)
#define WRITE_BYTES	(9 * XDR_UNIT)
#define RESULTS_BYTES	(13 * XDR_UNIT)

struct caller {
	struct kunit *test;
	struct fx_end *end;
	struct fx_buf *inbox, *outbox;
	/* Open to the server */
	struct fx_buf *window;
	u32 xid;
	/* Where the next word goes, and where the next of the answer is */
	__be32 *out, *in;
	__be32 answer[CALLER_SLOT / XDR_UNIT];
	u32 answer_len;
};

/* A chunk that lies backwards in the window from @end on, with a gap after each segment */
struct caller_chunk {
	u32 end;
	u32 count;
	u32 segment_len;
};

#define CALLER_GAP	3

struct caller *caller_create(struct kunit *test, unsigned int receives);
void caller_connect(struct caller *caller, struct sockaddr *address, unsigned int receives);
bool caller_is_down(struct caller *caller);

void caller_put(struct caller *caller, const u32 *words, size_t count);
#define PUT(caller, ...) \
	caller_put(caller, (u32[]){ __VA_ARGS__ }, ARRAY_SIZE(((u32[]){ __VA_ARGS__ })))

void caller_begin(struct caller *caller, u32 procedure);
void caller_read_chunk(struct caller *caller, u32 position, const struct caller_chunk *chunk);
void caller_sink(struct caller *caller, const struct caller_chunk *chunk);
void caller_rpc(struct caller *caller, u32 procedure);
void caller_compound(struct caller *caller, u32 operations);
void caller_read(struct caller *caller, u32 offset, u32 len);
void caller_write(struct caller *caller, u32 offset, u32 len);
DAT_RETURN caller_post(struct caller *caller);

/* Copies between the start of a chunk and plain memory. */
void caller_scatter(struct caller *caller, const struct caller_chunk *chunk, const void *from,
		    u32 len);
void caller_gather(struct caller *caller, const struct caller_chunk *chunk, void *to, u32 len);

bool caller_receive(struct caller *caller);
u32 caller_exchange(struct caller *caller);
u32 caller_get(struct caller *caller);
u32 caller_get_sink(struct caller *caller, const struct caller_chunk *chunk);
u32 caller_get_status(struct caller *caller);

void caller_expect(struct caller *caller, const u32 *words, size_t count, int line);
#define GET(caller, ...) \
	caller_expect(caller, (u32[]){ __VA_ARGS__ }, ARRAY_SIZE(((u32[]){ __VA_ARGS__ })), \
		      __LINE__)

void caller_ping(struct caller *caller);
void caller_fill_file(struct caller *caller, u32 len, u32 seed);
void caller_expect_file(struct caller *caller, u32 offset, const void *data, u32 len);

#endif /* KDAPL_TEST_CALLER_H */
