// SPDX-License-Identifier: GPL-2.0-only
/* Clients that break the rules, and one beside them that must not notice. */

#include <linux/module.h>
#include <linux/prandom.h>

#include "caller.h"

static ulong seed = 8166;
module_param(seed, ulong, 0);
MODULE_PARM_DESC(seed, "Seed of the mutation test");

/* The server ends a connection after 20 seconds of a stall at the latest. */
#define STALL_LIMIT	(25 * HZ)

static void refused_headers(struct kunit *test)
{
	struct caller_chunk huge = { SZ_512K, 100, SZ_16M }, small = { SZ_512K, 1, 8 };
	struct caller *caller = caller_create(test, 4);
	int i;

	for (i = 0; i < 5; i++) {
		caller_begin(caller, i == 1 ? RDMA_MSGP : RDMA_MSG);
		if (i == 0)
			caller->out[-3] = cpu_to_be32(2);
		if (i == 2)
			caller_read_chunk(caller, 16, &huge);
		if (i == 3)
			caller_read_chunk(caller, SZ_2G, &small);
		if (i == 4)
			PUT(caller, 0, 1, U32_MAX);
		PUT(caller, 0, 0, 0);
		caller_rpc(caller, NFSPROC4_NULL);
		KUNIT_ASSERT_EQ(test, caller_exchange(caller), RDMA_ERROR);
		if (i)
			GET(caller, ERR_CHUNK);
		else
			GET(caller, ERR_VERS, 1, 1);
	}
	caller_ping(caller);
}

/* Each gives its receive back, or the 300th would find none. */
static void messages_without_an_answer(struct kunit *test)
{
	static const u32 kinds[] = { RDMA_DONE, RDMA_ERROR, RDMA_MSG };
	struct caller *caller = caller_create(test, 4);
	int i;

	for (i = 0; i < 300; i++) {
		caller_begin(caller, kinds[i % 3]);
		PUT(caller, 0, 0, 0, caller->xid, RPC_REPLY, 0);
		ASSERT_OK(test, caller_post(caller));
		fx_wait_ok(test, caller->end->request_evd, 0);
		if (i % 50 == 49)
			caller_ping(caller);
		while (!dat_evd_dequeue(caller->end->request_evd, &(DAT_EVENT){}))
			;
	}
}

/* Too short, too long, a Read chunk with a wrong key, and such a Write chunk */
static void fatal_messages(struct kunit *test)
{
	struct caller *other = caller_create(test, 4), *caller = caller_create(test, 4);
	int i;

	caller_fill_file(other, SZ_8K, 1);
	for (i = 0; i < 4; i++) {
		caller_begin(caller, RDMA_MSG);
		if (i == 2)
			PUT(caller, 1, COMPOUND_BYTES, 0x7fff00, 8, 0, 0);
		PUT(caller, 0);
		if (i == 3)
			PUT(caller, 1, 1, 0x7fff00, SZ_8K, 0, 0);
		PUT(caller, 0, 0);
		caller_compound(caller, 1);
		caller_read(caller, 0, SZ_8K);
		if (i < 2)
			caller->out = (void *)caller->outbox->data + (i ? CALLER_SLOT + 4 : 12);
		ASSERT_OK(test, caller_post(caller));
		KUNIT_EXPECT_FALSE_MSG(test, caller_receive(caller), "message %d", i);
		caller_ping(other);
		caller_connect(caller, fx_address(test), 4);
	}
}

/* Else the file would get what the server's pages held before. */
static void write_longer_than_its_chunk(struct kunit *test)
{
	struct caller_chunk chunk = { SZ_512K, 1, 1000 };
	struct caller *caller = caller_create(test, 4);
	u8 *data = fx_alloc(test, SZ_16K);
	u32 claimed;

	fx_fill(data, SZ_16K, 2);
	caller_fill_file(caller, SZ_16K, 2);
	for (claimed = 1004; claimed <= SZ_16K; claimed *= 4) {
		caller_begin(caller, RDMA_MSG);
		caller_read_chunk(caller, COMPOUND_BYTES + WRITE_BYTES, &chunk);
		PUT(caller, 0, 0, 0);
		caller_compound(caller, 1);
		caller_write(caller, 0, claimed);
		KUNIT_ASSERT_EQ(test, caller_exchange(caller), RDMA_MSG);
		GET(caller, 0, 0, 0);
		KUNIT_EXPECT_EQ(test, caller_get_status(caller), NFS4ERR_BADXDR);
	}
	caller_expect_file(caller, 0, data, SZ_16K);
}

/* Sends READs, and takes no reply, until the server takes no more. Returns how many. */
static unsigned int flood(struct caller *caller)
{
	struct caller_chunk chunk = { SZ_512K, 1, SZ_8K };
	unsigned long last = jiffies;
	unsigned int sent = 0;

	caller_begin(caller, RDMA_MSG);
	PUT(caller, 0);
	caller_sink(caller, &chunk);
	PUT(caller, 0, 0);
	caller_compound(caller, 1);
	caller_read(caller, 0, SZ_8K);
	while (sent < 5000 && time_before(jiffies, last + HZ) && !caller_is_down(caller)) {
		if (caller_post(caller)) {
			schedule_timeout_uninterruptible(1);
			continue;
		}
		sent++;
		last = jiffies;
	}
	return sent;
}

/* On RoCE the first reply waits for a receive for ever. On iWARP it ends the connection. */
static void flood_without_receives(struct kunit *test)
{
	struct caller *other = caller_create(test, 4), *caller = caller_create(test, 0);
	unsigned long deadline;
	unsigned int sent;

	caller_fill_file(other, SZ_8K, 3);
	sent = flood(caller);
	deadline = jiffies + STALL_LIMIT;
	if (!fx(test)->iwarp) {
		KUNIT_EXPECT_GT(test, sent, 128);
		KUNIT_EXPECT_LT(test, sent, 3 * 128 + FX_DEPTH);
		caller_ping(other);
		KUNIT_EXPECT_FALSE(test, caller_is_down(caller));
	}
	while (!caller_is_down(caller)) {
		KUNIT_ASSERT_TRUE(test, time_before(jiffies, deadline));
		caller_ping(other);
		msleep(200);
	}
	caller_ping(other);
}

static void connection_after_connection(struct kunit *test)
{
	const unsigned int count = fx_thorough ? 1000 : 80;
	struct caller *other = caller_create(test, 4);
	DAT_EVD_HANDLE transfers, connections;
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	unsigned int i, alive = 0;
	const DAT_EVENT *event;

	/* Its IPv6 address makes it another client. */
	caller_connect(other, fx_ip(test, fx_address6, 0), 4);
	caller_ping(other);
	attr->max_recv_dtos = 1;
	attr->max_request_dtos = 1;
	transfers = fx_evd(test, 8, DAT_EVD_DTO_FLAG);
	connections = fx_evd(test, 2 * count, DAT_EVD_CONNECTION_FLAG);
	for (i = 0; i < count || alive > 64;) {
		struct fx_end end = { NULL, transfers, transfers, connections };

		if (i++ < count) {
			fx_end_init(test, &end, attr);
			ASSERT_OK(test, fx_dial(test, end.ep, CALLER_PORT));
			alive++;
		}
		do {
			event = fx_next(test, connections);
			if (event->event_number == DAT_CONNECTION_EVENT_ESTABLISHED)
				break;
			ASSERT_OK(test,
				  dat_ep_free(event->event_data.connect_event_data.ep_handle));
			alive--;
		} while (end.ep);
	}
	KUNIT_EXPECT_GE(test, alive, 32);
	caller_ping(other);
	caller_ping(caller_create(test, 4));
}

/* A call with every kind of chunk. Returns the words of its header. */
static u32 compose_rich_call(struct caller *caller)
{
	struct caller_chunk read = { SZ_64K, 2, 1001 }, write = { SZ_128K, 2, 3000 };
	struct caller_chunk reply = { SZ_256K, 2, 3000 };
	u32 words;

	caller_begin(caller, RDMA_MSG);
	caller_read_chunk(caller, COMPOUND_BYTES + WRITE_BYTES, &read);
	PUT(caller, 0);
	caller_sink(caller, &write);
	PUT(caller, 0);
	caller_sink(caller, &reply);
	words = caller->out - (__be32 *)caller->outbox->data;
	caller_compound(caller, 3);
	caller_write(caller, 0, 2002);
	caller_read(caller, 0, 5000);
	caller_read(caller, 0, 5000);
	return words;
}

/* Whatever comes of a mutant, the next call is answered or the connection ends. */
static void mutated_calls(struct kunit *test)
{
	static const u32 edges[] = { 0, 1, 2, 4, 12, 124, 128, 4096, SZ_1M, S32_MAX, U32_MAX };
	const unsigned int rounds = fx_thorough ? 3000 : IS_ENABLED(CONFIG_KASAN) ? 60 : 300;
	struct caller *other = caller_create(test, 4), *caller = caller_create(test, 8);
	unsigned int round, ended = 0;
	struct rnd_state random;

	prandom_seed_state(&random, seed);
	caller_fill_file(other, SZ_8K, 4);
	for (round = 0; round < rounds; round++) {
		u32 words = compose_rich_call(caller), value = prandom_u32_state(&random);
		__be32 *word = (__be32 *)caller->outbox->data + prandom_u32_state(&random) % words;
		bool up;

		if (round % 2)
			*word ^= cpu_to_be32(BIT(value % 32));
		else
			*word = cpu_to_be32(edges[value % ARRAY_SIZE(edges)]);
		while (!dat_evd_dequeue(caller->end->request_evd, &(DAT_EVENT){}))
			;
		if (!caller_post(caller))
			fx_next(test, caller->end->request_evd);

		caller_begin(caller, RDMA_MSG);
		PUT(caller, 0, 0, 0);
		caller_rpc(caller, NFSPROC4_NULL);
		caller_post(caller);
		do
			up = caller_receive(caller);
		while (up && caller_get(caller) != caller->xid);
		if (!up) {
			ended++;
			caller_connect(caller, fx_address(test), 8);
		}
		if (round % 100 == 99)
			kunit_info(test, "%u mutants\n", round + 1);
	}
	KUNIT_EXPECT_GT(test, ended, 0);
	KUNIT_EXPECT_LT(test, ended, rounds * 3 / 4);
	caller_ping(other);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(refused_headers),
	KUNIT_CASE(messages_without_an_answer),
	KUNIT_CASE(fatal_messages),
	KUNIT_CASE(write_longer_than_its_chunk),
	KUNIT_CASE(flood_without_receives),
	KUNIT_CASE(mutated_calls),
	KUNIT_CASE(connection_after_connection),
	{}
};

FX_SUITE(nfsd_abuse, cases);
