// SPDX-License-Identifier: GPL-2.0-only
/* The forms that calls and replies take, and what the server can reach. */

#include "protocol.h"

enum form { INLINE, PAYLOAD, MESSAGE };

static const struct form_case {
	const char *name;
	struct echo_shape shape;
	enum form call, reply;
	u32 shortfall;
	bool invalidate;
	bool protected;
} forms[] = {
	{ "empty", {}, INLINE, INLINE },
	{ "inline", { 3001, 3002, 4000, true }, INLINE, INLINE },
	{ "Read chunk", { 9001, 0, 1, true }, PAYLOAD, INLINE },
	{ "Write chunk", { 0, 9002, 4095, true }, INLINE, PAYLOAD },
	{ "both chunks", { 8192, 8192, 0, true }, PAYLOAD, PAYLOAD },
	{ "short read", { 0, 9000, 3, true }, INLINE, PAYLOAD, .shortfall = 4001 },
	{ "read of nothing", { 0, 9000, 0, true }, INLINE, PAYLOAD, .shortfall = 9000 },
	{ "loose head, Write chunk", { 0, 9001, 0, true, .loose_head = true },
	  INLINE, PAYLOAD },
	{ "loose head, inline", { 0, 901, 0, true, .loose_head = true }, INLINE, INLINE },
	{ "long call", { 9003, 0, 77 }, MESSAGE, INLINE },
	{ "long reply", { 0, 9003, 77 }, INLINE, MESSAGE },
	{ "longer reply", { 0, 40003, 77 }, INLINE, MESSAGE },
	{ "short long reply", { 0, 9000 }, INLINE, MESSAGE, .shortfall = 8995 },
	{ "sparse, inline", { 0, 2000, .sparse = true }, INLINE, INLINE },
	{ "sparse, long reply", { 0, 9000, .sparse = true }, INLINE, MESSAGE },
	{ "the only key invalidated", { 0, 8192, 0, true }, INLINE, PAYLOAD,
	  .invalidate = true },
	{ "one key of several invalidated", { 9000, 9000 }, MESSAGE, MESSAGE,
	  .invalidate = true },
	{ "integrity or privacy", { 9000, 9000, 0, true }, MESSAGE, MESSAGE,
	  .protected = true },
	{ "1 MiB out, unaligned", { SZ_1M, 0, 513, true }, PAYLOAD, INLINE },
	{ "1 MiB in, unaligned", { 0, SZ_1M, 513, true }, INLINE, PAYLOAD },
};

static enum form form_of_call(const struct echo_call *call)
{
	if (!call->read.count)
		return INLINE;
	return call->read.position ? PAYLOAD : MESSAGE;
}

static enum form form_of_reply(const struct echo_call *call)
{
	if (call->write.count)
		return PAYLOAD;
	return call->reply.count ? MESSAGE : INLINE;
}

static u32 chunk_length(const struct echo_chunk *chunk)
{
	u32 length = 0, i;

	for (i = 0; i < chunk->count; i++)
		length += chunk->segments[i].segment_length;
	return length;
}

static void try_form(struct kunit *test, const struct form_case *row)
{
	u32 len = row->shape.in - row->shortfall;
	struct echo_call *call;
	struct echo_rpc *rpc;
	DAT_RMR_CONTEXT key;

	kunit_info(test, "%s\n", row->name);
	assign_bit(RPCAUTH_AUTH_DATATOUCH, &client->cl_auth->au_flags, row->protected);
	server->no_trailer = row->shape.loose_head;

	rpc = echo_start(test, client, row->shape);
	call = echo_take(test, server);
	KUNIT_EXPECT_EQ(test, form_of_call(call), row->call);
	KUNIT_EXPECT_EQ(test, form_of_reply(call), row->reply);
	if (row->call == PAYLOAD)
		KUNIT_EXPECT_EQ(test, chunk_length(&call->read), row->shape.out);
	if (row->reply == PAYLOAD)
		KUNIT_EXPECT_EQ(test, chunk_length(&call->write), row->shape.in);
	if (row->reply == MESSAGE && row->shape.in < 16000)
		KUNIT_EXPECT_EQ(test, call->reply.count, 1);

	key = call->write.segments[0].rmr_context ?: call->reply.segments[0].rmr_context;
	echo_fetch(test, server, call);
	echo_send(test, server, echo_compose(test, server, call, len),
		  row->invalidate ? key : 0);
	echo_expect_reply(test, rpc, len);
}

static void every_form_of_message(struct kunit *test)
{
	unsigned int i;

	connect(test);
	for (i = 0; i < ARRAY_SIZE(forms); i++)
		try_form(test, &forms[i]);
	expect_connections(test, 1);
}

/* The server's steps check each message against the thresholds. */
static void cross_thresholds(struct kunit *test, u32 send, u32 receive)
{
	struct echo_call *call = NULL;
	u32 below;

	for (below = 260; below > 20; below -= 9) {
		struct echo_shape shape = {
			send - below, receive - below, .placeable = below & 1
		};

		call = serve(test, echo_start(test, client, shape));
		if (below == 260) {
			KUNIT_EXPECT_EQ(test, form_of_call(call), INLINE);
			KUNIT_EXPECT_EQ(test, form_of_reply(call), INLINE);
		}
	}
	KUNIT_EXPECT_NE(test, form_of_call(call), INLINE);
	KUNIT_EXPECT_NE(test, form_of_reply(call), INLINE);
}

static void thresholds_follow_each_connection(struct kunit *test)
{
	server->send_size = 2048;
	connect(test);
	cross_thresholds(test, 4096, 2048);

	hang_up(test);
	server->send_size = 0;
	connect(test);
	cross_thresholds(test, 1024, 1024);
}

static void old_server_has_room_for_padding(struct kunit *test)
{
	struct echo_shape shape = { .in = 9001, .placeable = true };

	server->send_size = 0;
	connect(test);
	KUNIT_EXPECT_EQ(test, chunk_length(&serve(test, echo_start(test, client, shape))->write),
			9004);
}

static void key_dies_with_the_reply(struct kunit *test)
{
	struct echo_rpc *rpc;
	struct echo_call *call;

	connect(test);
	rpc = echo_start(test, client, READ_LIKE);
	call = serve(test, rpc);

	memset(rpc->in.data, ECHO_POISON, rpc->shape.in);
	write_late(test, call);
	KUNIT_EXPECT_TRUE(test, echo_untouched(rpc));
}

static void call_data_is_read_only(struct kunit *test)
{
	struct echo_rpc *rpc;
	struct echo_call *call;

	connect(test);
	rpc = echo_start(test, client, WRITE_LIKE);
	call = echo_take(test, server);
	call->write = call->read;
	write_late(test, call);

	echo_accept(test, server);
	serve(test, rpc);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_form_of_message),
	KUNIT_CASE(thresholds_follow_each_connection),
	KUNIT_CASE(old_server_has_room_for_padding),
	KUNIT_CASE(key_dies_with_the_reply),
	KUNIT_CASE(call_data_is_read_only),
	{}
};

PROTOCOL_SUITE(chunks, cases);
