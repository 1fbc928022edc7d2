// SPDX-License-Identifier: GPL-2.0-only
/* Messages that no correct server sends. */

#include <linux/module.h>
#include <linux/prandom.h>

#include "protocol.h"

static ulong seed = 8166;
module_param(seed, ulong, 0);
MODULE_PARM_DESC(seed, "Seed of the mutation test");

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
	KUNIT_CASE(bad_reply_fails_its_rpc_alone),
	KUNIT_CASE(overlong_reply_is_cut_off),
	KUNIT_CASE(stray_message_is_ignored),
	KUNIT_CASE(stray_invalidation_drops_the_connection),
	KUNIT_CASE(callbacks_without_a_service_are_ignored),
	KUNIT_CASE(oversized_rpc_fails),
	KUNIT_CASE(mutated_replies),
	{}
};

PROTOCOL_SUITE(nonsense, cases);
