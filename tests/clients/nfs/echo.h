/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A toy RPC program, whose client is sunrpc over kdapl_nfs and whose server is
 * the test case itself, one message at a time. The server shares no code with
 * the transport.
 *
 * Call: seed, wanted length, opaque payload, ECHO_TRAILER.
 * Reply: opaque payload, ECHO_TRAILER.
 */
#ifndef KDAPL_TEST_ECHO_H
#define KDAPL_TEST_ECHO_H

#include <linux/sizes.h>
#include <linux/sunrpc/clnt.h>
#include <linux/sunrpc/rpc_rdma.h>

#include "../../lib/fixture/fixture.h"

#define ECHO_TRAILER	0x7e57da7a
#define ECHO_POISON	0xee
#define ECHO_SEGMENTS	16

/* What an RPC looks like. */
struct echo_shape {
	u32 out;		/* payload bytes of the call */
	u32 in;			/* room for the reply's payload */
	u32 base;		/* offset of both in their first page */
	bool placeable;		/* the payloads may travel in chunks of their own */
	bool loose_head;	/* overestimates what precedes the reply's payload */
	bool sparse;		/* the transport must allocate the reply's pages */
};

struct echo_pages {
	u8 *data;		/* at the shape's base */
	struct page **pages;
};

struct echo_rpc {
	struct echo_shape shape;
	struct rpc_clnt *client;
	struct echo_pages out;
	struct echo_pages in;
	u32 seed;
	u32 received;
	int status;
	bool done;
};

struct rpc_clnt *echo_client(struct kunit *test, DAT_CONN_QUAL port,
			     unsigned long timeout);
struct echo_rpc *echo_prepare(struct kunit *test, struct rpc_clnt *client,
			      struct echo_shape shape);
struct echo_rpc *echo_start(struct kunit *test, struct rpc_clnt *client,
			    struct echo_shape shape);
int echo_run(void *rpc);
void echo_expect_reply(struct kunit *test, struct echo_rpc *rpc, u32 len);
bool echo_untouched(const struct echo_rpc *rpc);

struct echo_chunk {
	u32 position;
	u32 count;
	DAT_RMR_TRIPLET segments[ECHO_SEGMENTS];
};

/* A call as the server received it. */
struct echo_call {
	u32 xid;
	u32 credits;
	u32 procedure;
	u32 length;		/* of the Send */
	struct echo_chunk read;
	struct echo_chunk write;
	struct echo_chunk reply;
	void *body;
	u32 body_len;

	/* Known after echo_fetch() */
	u32 seed;
	u32 wanted;
};

struct echo_server {
	struct fx_listener *listener;
	struct fx_end *end;

	/* What the next connection, or the next reply, is like */
	u32 send_size;		/* 0: no private data */
	u32 receive_size;
	u32 receives;
	u32 credits;
	bool repost;
	bool no_trailer;

	struct fx_buf *inbox;
	struct fx_buf *outbox;
	struct fx_buf *staging;
	u8 *message;
};

struct echo_server *echo_server(struct kunit *test);
void echo_accept(struct kunit *test, struct echo_server *server);
void echo_post_receive(struct kunit *test, struct echo_server *server, u32 slot);
struct echo_call *echo_take(struct kunit *test, struct echo_server *server);
void echo_fetch(struct kunit *test, struct echo_server *server,
		struct echo_call *call);
size_t echo_compose(struct kunit *test, struct echo_server *server,
		    const struct echo_call *call, u32 len);
void echo_send(struct kunit *test, struct echo_server *server, size_t len,
	       DAT_RMR_CONTEXT invalidate);
void echo_answer(struct kunit *test, struct echo_server *server,
		 struct echo_call *call);

/* The message that echo_compose() makes and echo_send() sends. */
static inline __be32 *echo_words(struct echo_server *server)
{
	return (__be32 *)server->outbox->data;
}

#endif /* KDAPL_TEST_ECHO_H */
