// SPDX-License-Identifier: GPL-2.0-only
/* Signals, timeouts, credits and connections that end under a call. */

#include <linux/kthread.h>
#include <linux/slab.h>
#include <trace/events/kmem.h>

#include "protocol.h"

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

static int start_spying(struct kunit_resource *resource, void *test)
{
	resource->data = test;
	return register_trace_kmalloc(spy_on_kmalloc, NULL);
}

static void stop_spying(struct kunit_resource *resource)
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
	KUNIT_ASSERT_NOT_NULL(test, kunit_alloc_resource(test, start_spying, stop_spying,
							 GFP_KERNEL, test));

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

static struct kunit_case cases[] = {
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
	{}
};

PROTOCOL_SUITE(delays, cases);
