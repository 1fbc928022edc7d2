// SPDX-License-Identifier: GPL-2.0-only
/* kdapl_nfs against a server that does what nfsd cannot be made to do. */

#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/slab.h>
#include <trace/events/kmem.h>

#include "../kunit/fixture.c"
#include "echo.h"

static ulong seed = 8166;
module_param(seed, ulong, 0);
MODULE_PARM_DESC(seed, "Seed of the mutation test");

#define SMALL		((struct echo_shape){ .out = 100, .in = 100 })
#define READ_LIKE	((struct echo_shape){ .in = SZ_8K, .placeable = true })
#define WRITE_LIKE	((struct echo_shape){ .out = SZ_8K, .placeable = true })

/* Cases run one at a time. */
static struct echo_server *server;
static struct rpc_clnt *client;

static struct rpc_xprt *transport(void)
{
	return rcu_dereference_protected(client->cl_xprt, true);
}

static int set_up(struct kunit *test)
{
	fx_init(test);
	server = echo_server(test);
	client = echo_client(test, server->listener->qual, 300 * HZ);
	return 0;
}

static void tear_down(struct kunit *test)
{
	fx_exit(test);
	if (!client)
		return;
	clear_bit(RPCAUTH_AUTH_DATATOUCH, &client->cl_auth->au_flags);
	rpc_shutdown_client(client);
	client = NULL;
}

static struct echo_call *serve(struct kunit *test, struct echo_rpc *rpc)
{
	struct echo_call *call = echo_take(test, server);

	echo_answer(test, server, call);
	echo_expect_reply(test, rpc, rpc->shape.in);
	return call;
}

static void round_trip(struct kunit *test, struct echo_shape shape)
{
	serve(test, echo_start(test, client, shape));
}

/* Leaves the client connected, and with the server's credits. */
static void connect(struct kunit *test)
{
	struct echo_rpc *rpc = echo_start(test, client, SMALL);

	echo_accept(test, server);
	serve(test, rpc);
}

static void hang_up(struct kunit *test)
{
	ASSERT_OK(test, dat_ep_disconnect(server->end->ep, DAT_CLOSE_ABRUPT_FLAG));
}

static void expect_connections(struct kunit *test, unsigned long count)
{
	KUNIT_EXPECT_EQ(test, transport()->stat.connect_count, count);
	fx_expect_empty(test, server->listener->evd);
}

static void expect_failure(struct kunit *test, struct echo_rpc *rpc, int status)
{
	FX_AWAIT(test, READ_ONCE(rpc->done));
	KUNIT_EXPECT_EQ(test, rpc->status, status);
}

/* siw reports success for a Write that the peer goes on to refuse. */
static void write_late(struct kunit *test, const struct echo_call *call)
{
	DAT_RMR_TRIPLET target = call->write.segments[0];

	memset(server->staging->data, 0x55, target.segment_length);
	ASSERT_OK(test, fx_write(server->end->ep,
				 fx_local(server->staging, 0, target.segment_length),
				 target, 0));
	fx_wait_down(test, server->end);
}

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

static struct echo_call *interrupt(struct kunit *test, struct echo_rpc *rpc)
{
	struct task_struct *thread = kthread_create(echo_run, rpc, "echo");
	struct echo_call *call;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, thread);
	wake_up_process(thread);
	call = echo_take(test, server);
	send_sig(SIGKILL, thread, 1);
	FX_AWAIT(test, READ_ONCE(rpc->status));
	return call;
}

static void signal_then_late_write(struct kunit *test)
{
	struct echo_rpc *rpc;
	struct echo_call *call;

	connect(test);
	rpc = echo_prepare(test, client, READ_LIKE);
	call = interrupt(test, rpc);
	expect_failure(test, rpc, -ERESTARTSYS);

	write_late(test, call);
	KUNIT_EXPECT_TRUE(test, echo_untouched(rpc));
	connect(test);
}

static void signal_spares_the_connection(struct kunit *test)
{
	struct echo_rpc *rpc;
	struct echo_call *call;

	connect(test);
	rpc = echo_prepare(test, client, SMALL);
	call = interrupt(test, rpc);
	expect_failure(test, rpc, -ERESTARTSYS);
	echo_answer(test, server, call);

	round_trip(test, READ_LIKE);
	KUNIT_EXPECT_TRUE(test, echo_untouched(rpc));
	expect_connections(test, 1);
}

static void lost_credits_bring_a_new_connection(struct kunit *test)
{
	struct echo_rpc *rpc;

	server->credits = 1;
	connect(test);
	rpc = echo_prepare(test, client, SMALL);
	interrupt(test, rpc);
	expect_failure(test, rpc, -ERESTARTSYS);

	connect(test);
	expect_connections(test, 2);
}

static void timeout_resends_on_a_new_connection(struct kunit *test)
{
	struct rpc_clnt *patient = client;
	struct echo_rpc *rpc;
	struct echo_call *call;

	client = echo_client(test, server->listener->qual, 2 * HZ);
	rpc_shutdown_client(patient);

	rpc = echo_start(test, client, READ_LIKE);
	echo_accept(test, server);
	call = echo_take(test, server);
	fx_wait_down(test, server->end);
	/* A second call on that connection would have taken this receive. */
	fx_wait_flushed(test, server->end->recv_evd, 1);

	echo_accept(test, server);
	KUNIT_EXPECT_EQ(test, serve(test, rpc)->xid, call->xid);
}

/* These pass their major timeout while they wait for the connection. */
static void overdue_calls_keep_the_connection(struct kunit *test)
{
	struct rpc_clnt *patient = client;
	struct echo_rpc *rpcs[4];
	unsigned int i;

	client = echo_client(test, server->listener->qual, 4 * HZ);
	rpc_shutdown_client(patient);

	for (i = 0; i < ARRAY_SIZE(rpcs); i++)
		rpcs[i] = echo_start(test, client, SMALL);
	ssleep(5);
	echo_accept(test, server);
	for (i = 0; i < ARRAY_SIZE(rpcs); i++)
		echo_answer(test, server, echo_take(test, server));
	for (i = 0; i < ARRAY_SIZE(rpcs); i++)
		echo_expect_reply(test, rpcs[i], rpcs[i]->shape.in);
	expect_connections(test, 1);
}

/* Its adapter answers the probes, for longer than a dead server would be given. */
static void slow_server_keeps_the_connection(struct kunit *test)
{
	struct echo_rpc *rpc;

	connect(test);
	rpc = echo_start(test, client, READ_LIKE);
	ssleep(10);
	serve(test, rpc);
	expect_connections(test, 1);
}

static const struct rpc_xprt_ops *real_ops;
static struct task_struct *sender;
static unsigned int sender_allocations;

static int spy_on_sender(struct rpc_rqst *rqst)
{
	int err;

	WRITE_ONCE(sender, current);
	err = real_ops->send_request(rqst);
	WRITE_ONCE(sender, NULL);
	return err;
}

static void spy_on_kmalloc(void *data, unsigned long site, const void *ptr, size_t wanted,
			   size_t got, gfp_t flags, int node)
{
	if (current == READ_ONCE(sender) && in_task() && gfpflags_allow_blocking(flags))
		sender_allocations++;
}

static void stop_spying(void *unused)
{
	unregister_trace_kmalloc(spy_on_kmalloc, NULL);
	tracepoint_synchronize_unregister();
}

static void sender_never_waits_for_memory(struct kunit *test)
{
	static struct rpc_xprt_ops ops;
	struct echo_call *calls[24];
	struct echo_rpc *rpcs[24];
	unsigned int i;

	connect(test);
	real_ops = transport()->ops;
	ops = *real_ops;
	ops.send_request = spy_on_sender;
	WRITE_ONCE(transport()->ops, &ops);
	KUNIT_ASSERT_EQ(test, register_trace_kmalloc(spy_on_kmalloc, NULL), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, stop_spying, NULL), 0);

	for (i = 0; i < ARRAY_SIZE(rpcs); i++) {
		rpcs[i] = echo_start(test, client,
				     (struct echo_shape){ .in = SZ_8K, .placeable = i & 1 });
		calls[i] = echo_take(test, server);
	}
	WRITE_ONCE(transport()->ops, real_ops);
	for (i = 0; i < ARRAY_SIZE(rpcs); i++) {
		echo_answer(test, server, calls[i]);
		echo_expect_reply(test, rpcs[i], SZ_8K);
	}
	KUNIT_EXPECT_EQ(test, sender_allocations, 0);
}

/* Takes as many calls as there are credits, and sees that no more come. */
static void serve_burst(struct kunit *test, unsigned int count, u32 new_credits)
{
	struct echo_call **calls = fx_alloc(test, count * sizeof(*calls));
	unsigned int i;

	for (i = 0; i < count; i++)
		calls[i] = echo_take(test, server);
	fx_expect_empty(test, server->end->recv_evd);

	/* Only the last reply lets more calls out. */
	for (i = 0; i < count; i++) {
		server->credits = i == count - 1 ? new_credits : 0;
		echo_answer(test, server, calls[i]);
	}
}

static void reconnect_with_128_waiting(struct kunit *test)
{
	struct echo_rpc **rpcs = fx_alloc(test, 128 * sizeof(*rpcs));
	unsigned int i;

	server->credits = U32_MAX;
	connect(test);
	for (i = 0; i < 128; i++)
		rpcs[i] = echo_start(test, client, i % 8 ? SMALL : READ_LIKE);
	for (i = 0; i < 128; i++)
		KUNIT_EXPECT_EQ(test, echo_take(test, server)->credits, 128);

	hang_up(test);
	echo_accept(test, server);
	serve_burst(test, 1, 5);
	serve_burst(test, 5, 0);
	serve_burst(test, 1, 128);
	serve_burst(test, 121, 128);

	for (i = 0; i < 128; i++)
		echo_expect_reply(test, rpcs[i], rpcs[i]->shape.in);
	expect_connections(test, 2);
}

/* The second call from now finds no receive, and its Send cannot end. */
static void connect_with_one_receive(struct kunit *test)
{
	if (fx(test)->iwarp)
		kunit_skip(test, "iWARP cannot hold up a Send");
	server->receives = 2;
	server->repost = false;
	connect(test);
}

static struct echo_rpc *start_stuck(struct kunit *test, struct echo_shape shape)
{
	struct echo_rpc *rpc = echo_start(test, client, shape);

	FX_AWAIT(test, READ_ONCE(transport()->stat.sends) == 3);
	return rpc;
}

static void break_between_reply_and_invalidation(struct kunit *test)
{
	struct echo_rpc *read, *stuck;
	struct echo_call *call;

	connect_with_one_receive(test);
	read = echo_start(test, client, READ_LIKE);
	call = echo_take(test, server);
	stuck = start_stuck(test, SMALL);

	echo_answer(test, server, call);
	fx_settle();
	KUNIT_EXPECT_FALSE(test, READ_ONCE(read->done));
	hang_up(test);

	echo_accept(test, server);
	echo_answer(test, server, echo_take(test, server));
	echo_answer(test, server, echo_take(test, server));
	echo_expect_reply(test, read, read->shape.in);
	echo_expect_reply(test, stuck, stuck->shape.in);
}

static void reply_before_the_send_ends(struct kunit *test)
{
	struct echo_rpc *early, *later;
	struct echo_call guess = {};

	connect_with_one_receive(test);
	round_trip(test, SMALL);
	guess.xid = be32_to_cpu((__force __be32)transport()->xid);
	early = start_stuck(test, (struct echo_shape){ .out = 3000, .placeable = true });
	guess.seed = early->seed;
	echo_send(test, server, echo_compose(test, server, &guess, 0), 0);
	echo_expect_reply(test, early, 0);

	/* Neither the caller nor the next call can change what is still to go. */
	memset(early->out.data, 0, early->shape.out);
	later = echo_start(test, client, SMALL);
	FX_AWAIT(test, READ_ONCE(transport()->stat.sends) == 4);
	echo_post_receive(test, server, 0);
	echo_post_receive(test, server, 1);
	guess = *echo_take(test, server);
	echo_fetch(test, server, &guess);
	KUNIT_EXPECT_EQ(test, guess.seed, early->seed);
	serve(test, later);
}

static void bad_reply_fails_its_rpc_alone(struct kunit *test)
{
	/* Words of a reply with one Write segment, changed in pairs */
	static const u32 faults[][4] = {
		{ 3, RDMA_ERROR, 4, ERR_CHUNK },
		{ 3, RDMA_ERROR, 4, ERR_VERS },
		{ 1, 2, 1, 2 },
		{ 6, U32_MAX, 6, U32_MAX },
		{ 8, SZ_8K + 1, 8, SZ_8K + 1 },
	};
	struct echo_rpc *bystander, *rpc;
	struct echo_call *waiting, *call;
	unsigned int i;
	size_t len;

	connect(test);
	bystander = echo_start(test, client, READ_LIKE);
	waiting = echo_take(test, server);

	for (i = 0; i < ARRAY_SIZE(faults); i++) {
		rpc = echo_start(test, client, READ_LIKE);
		call = echo_take(test, server);
		len = echo_compose(test, server, call, 0);
		echo_words(server)[faults[i][0]] = cpu_to_be32(faults[i][1]);
		echo_words(server)[faults[i][2]] = cpu_to_be32(faults[i][3]);
		echo_send(test, server, len, 0);
		expect_failure(test, rpc, -EIO);
	}
	echo_answer(test, server, waiting);
	echo_expect_reply(test, bystander, bystander->shape.in);
	expect_connections(test, 1);

	write_late(test, call);
	KUNIT_EXPECT_TRUE(test, echo_untouched(rpc));
}

static void overlong_reply_is_cut_off(struct kunit *test)
{
	struct echo_rpc *rpc;
	struct echo_call *call;
	unsigned int i;

	connect(test);
	for (i = 0; i < 2; i++) {
		rpc = echo_start(test, client, i ? SMALL : READ_LIKE);
		call = echo_take(test, server);
		echo_fetch(test, server, call);
		echo_compose(test, server, call, call->wanted);
		echo_send(test, server, SZ_4K, 0);
		echo_expect_reply(test, rpc, rpc->shape.in);
	}
}

static void stray_message_is_ignored(struct kunit *test)
{
	struct echo_call *call;

	connect(test);
	call = serve(test, echo_start(test, client, SMALL));
	echo_send(test, server, echo_compose(test, server, call, 0), 0);
	echo_send(test, server, 3, 0);
	round_trip(test, READ_LIKE);
	KUNIT_EXPECT_EQ(test, transport()->stat.bad_xids, 2);
	expect_connections(test, 1);
}

static void stray_invalidation_drops_the_connection(struct kunit *test)
{
	struct echo_rpc *first, *second;
	struct echo_call *call;
	unsigned int xid_error;

	connect(test);
	for (xid_error = 0; xid_error < 2; xid_error++) {
		DAT_RMR_CONTEXT other_key;

		first = echo_start(test, client, READ_LIKE);
		other_key = echo_take(test, server)->write.segments[0].rmr_context;
		second = echo_start(test, client, READ_LIKE);
		call = echo_take(test, server);

		call->xid += xid_error;
		echo_send(test, server, echo_compose(test, server, call, 0), other_key);

		echo_accept(test, server);
		echo_answer(test, server, echo_take(test, server));
		echo_answer(test, server, echo_take(test, server));
		echo_expect_reply(test, first, first->shape.in);
		echo_expect_reply(test, second, second->shape.in);
	}
	expect_connections(test, 3);
}

static void callbacks_without_a_service_are_ignored(struct kunit *test)
{
	static const u32 callback[] = { 7, 1, 1, RDMA_MSG, 0, 0, 0, 7, RPC_CALL, 2 };
	unsigned int i;

	connect(test);
	/* In the end, more than the client has receives for. */
	for (i = 1; i <= 160; i++) {
		cpu_to_be32_array(echo_words(server), callback, ARRAY_SIZE(callback));
		echo_send(test, server, sizeof(callback), 0);
		if (i % 16 == 0)
			round_trip(test, SMALL);
	}
	expect_connections(test, 1);
}

static void oversized_rpc_fails(struct kunit *test)
{
	connect(test);
	expect_failure(test, echo_start(test, client, (struct echo_shape){ .in = SZ_2M }),
		       -EIO);
	round_trip(test, SMALL);
	expect_connections(test, 1);
}

static bool call_is_waiting(struct kunit *test, unsigned long *sends)
{
	return READ_ONCE(transport()->stat.sends) > *sends && ++*sends;
}

/*
 * A damaged reply may be taken, fail its RPC, or have sunrpc ask again. The XID
 * and the direction are left alone, since changing them only drops the link.
 */
static void mutated_replies(struct kunit *test)
{
	unsigned int round, failed = 0, rounds = FX_SCALE(400) + 20;
	unsigned long sends = 1;
	struct rnd_state random;

	kunit_info(test, "seed %lu\n", seed);
	prandom_seed_state(&random, seed);
	connect(test);

	for (round = 0; round < rounds; round++) {
		struct echo_shape shape = {
			.in = round % 3 ? 5001 : 60, .placeable = round % 3 == 1
		};
		struct echo_rpc *rpc = echo_start(test, client, shape);
		u32 value = prandom_u32_state(&random);
		struct echo_call *call;
		size_t len, word;

		FX_AWAIT(test, call_is_waiting(test, &sends));
		call = echo_take(test, server);
		echo_fetch(test, server, call);
		len = echo_compose(test, server, call, call->wanted);
		word = 1 + prandom_u32_state(&random) % min_t(size_t, len / 4 - 1, 24);
		if (round % 5 == 0)
			len = 4 + value % (SZ_4K - 3);
		else if (word != 8 || shape.in != 60)
			echo_words(server)[word] = cpu_to_be32(value >> value % 32);
		echo_send(test, server, len, 0);

		FX_AWAIT(test, READ_ONCE(rpc->done) || call_is_waiting(test, &sends));
		if (!rpc->done)
			serve(test, rpc);
		failed += !!rpc->status;
		KUNIT_ASSERT_EQ(test, rpc->in.data[shape.in], ECHO_POISON);
	}
	KUNIT_EXPECT_GT(test, failed, 0);
	KUNIT_EXPECT_LT(test, failed, rounds);
	round_trip(test, READ_LIKE);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_form_of_message),
	KUNIT_CASE(thresholds_follow_each_connection),
	KUNIT_CASE(old_server_has_room_for_padding),
	KUNIT_CASE(key_dies_with_the_reply),
	KUNIT_CASE(call_data_is_read_only),
	KUNIT_CASE(signal_then_late_write),
	KUNIT_CASE(signal_spares_the_connection),
	KUNIT_CASE(lost_credits_bring_a_new_connection),
	KUNIT_CASE(timeout_resends_on_a_new_connection),
	KUNIT_CASE(overdue_calls_keep_the_connection),
	KUNIT_CASE(slow_server_keeps_the_connection),
	KUNIT_CASE(sender_never_waits_for_memory),
	KUNIT_CASE(reconnect_with_128_waiting),
	KUNIT_CASE(break_between_reply_and_invalidation),
	KUNIT_CASE(reply_before_the_send_ends),
	KUNIT_CASE(bad_reply_fails_its_rpc_alone),
	KUNIT_CASE(overlong_reply_is_cut_off),
	KUNIT_CASE(stray_message_is_ignored),
	KUNIT_CASE(stray_invalidation_drops_the_connection),
	KUNIT_CASE(callbacks_without_a_service_are_ignored),
	KUNIT_CASE(oversized_rpc_fails),
	KUNIT_CASE(mutated_replies),
	{}
};

static struct kunit_suite suite = {
	.name = "kdapl_nfs_protocol",
	.init = set_up,
	.exit = tear_down,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of kdapl_nfs against a scripted server");
MODULE_LICENSE("GPL");
