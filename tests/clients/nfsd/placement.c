// SPDX-License-Identifier: GPL-2.0-only
/* Chunks that the RFCs allow, and that the Linux client never sends. */

#include "caller.h"

#define FILE_LEN	SZ_256K

/*
 * nfsd itself garbles a second READ or WRITE of a COMPOUND whose data starts within a page.
 * After a READ of this length, less up to 3 bytes, that of the next starts on one.
 */
#define WHOLE_PAGES(bytes)	(PAGE_ALIGN(bytes) - 4 * XDR_UNIT)

static u8 *pattern(struct kunit *test, u32 len, u32 seed)
{
	u8 *data = fx_alloc(test, len);

	fx_fill(data, len, seed);
	return data;
}

static void expect_placed(struct caller *caller, const struct caller_chunk *chunk,
			  const void *data, u32 len)
{
	void *got = fx_alloc(caller->test, len);

	caller_gather(caller, chunk, got, len);
	KUNIT_EXPECT_EQ(caller->test, memcmp(got, data, len), 0);
}

static void expect_nothing_else(struct caller *caller)
{
	KUNIT_EXPECT_TRUE(caller->test, fx_zeroed(caller->window->data, CALLER_WINDOW));
}

/* Goes on with a LOOKUP whose name is left to a chunk. */
static void put_second_lookup(struct caller *caller)
{
	PUT(caller, OP_PUTROOTFH, OP_LOOKUP, 4);
}

static void expect_write_and_lookup(struct caller *caller, const void *data, u32 len)
{
	KUNIT_ASSERT_EQ(caller->test, caller_exchange(caller), RDMA_MSG);
	GET(caller, 0, 0, 0);
	KUNIT_ASSERT_EQ(caller->test, caller_get_status(caller), 0);
	GET(caller, OP_WRITE, 0, len);
	caller->in += 3;
	GET(caller, OP_PUTROOTFH, 0, OP_LOOKUP, 0, OP_SAVEFH, 0);
	caller_expect_file(caller, 1, data, len);
}

static void read_chunks_of_many_segments(struct kunit *test)
{
	struct caller_chunk payload = { SZ_256K, 101, 333 }, name = { SZ_512K, 4, 1 };
	u32 len = 101 * 333, position = COMPOUND_BYTES + WRITE_BYTES;
	struct caller *caller = caller_create(test, 4);
	u8 *data = pattern(test, len, 1);

	caller_ping(caller);
	caller_scatter(caller, &payload, data, len);
	caller_scatter(caller, &name, "file", 4);
	caller_begin(caller, RDMA_MSG);
	caller_read_chunk(caller, position, &payload);
	caller_read_chunk(caller, position + xdr_align_size(len) + 3 * XDR_UNIT, &name);
	PUT(caller, 0, 0, 0);
	caller_compound(caller, 4);
	caller_write(caller, 1, len);
	put_second_lookup(caller);
	PUT(caller, OP_SAVEFH);
	expect_write_and_lookup(caller, data, len);
}

static void position_zero_with_another_chunk(struct kunit *test)
{
	struct caller_chunk whole = { SZ_256K, 12, 12 }, payload = { SZ_512K, 5, 1001 };
	__be32 *header, *message = fx_alloc(test, 12 * 12);
	struct caller *caller = caller_create(test, 4);
	u8 *data = pattern(test, 5 * 1001, 2);

	caller_ping(caller);
	caller_begin(caller, RDMA_NOMSG);
	caller_read_chunk(caller, 0, &whole);
	caller_read_chunk(caller, COMPOUND_BYTES + WRITE_BYTES, &payload);
	PUT(caller, 0, 0, 0);

	header = caller->out;
	caller->out = message;
	caller_compound(caller, 4);
	caller_write(caller, 1, 5 * 1001);
	put_second_lookup(caller);
	memcpy(caller->out++, "file", 4);
	PUT(caller, OP_SAVEFH);
	caller->out = header;
	caller_scatter(caller, &whole, message, 12 * 12);
	caller_scatter(caller, &payload, data, 5 * 1001);
	expect_write_and_lookup(caller, data, 5 * 1001);
}

/* An empty chunk leaves its result inline, and a spare one comes back unused. */
static void write_chunks_of_many_segments(struct kunit *test)
{
	struct caller_chunk first = { SZ_256K, 150, 1237 }, second = { SZ_512K, 3, 25000 };
	struct caller_chunk empty = {}, spare = { 300000, 2, 100 };
	u32 lens[] = { WHOLE_PAGES(SZ_128K) - 3, WHOLE_PAGES(SZ_8K) - 1 };
	struct caller *caller = caller_create(test, 4);
	u8 *data = pattern(test, FILE_LEN, 3);

	caller_fill_file(caller, FILE_LEN, 3);
	caller_begin(caller, RDMA_MSG);
	PUT(caller, 0);
	caller_sink(caller, &first);
	caller_sink(caller, &second);
	caller_sink(caller, &empty);
	caller_sink(caller, &spare);
	PUT(caller, 0, 0);
	caller_compound(caller, 3);
	caller_read(caller, 7, lens[0]);
	caller_read(caller, 4095, lens[1]);
	caller_read(caller, 100, 6);

	KUNIT_ASSERT_EQ(test, caller_exchange(caller), RDMA_MSG);
	GET(caller, 0);
	KUNIT_EXPECT_EQ(test, caller_get_sink(caller, &first), lens[0]);
	KUNIT_EXPECT_EQ(test, caller_get_sink(caller, &second), lens[1]);
	KUNIT_EXPECT_EQ(test, caller_get_sink(caller, &empty), 0);
	KUNIT_EXPECT_EQ(test, caller_get_sink(caller, &spare), 0);
	GET(caller, 0, 0);
	KUNIT_ASSERT_EQ(test, caller_get_status(caller), 0);
	GET(caller, OP_READ, 0, 0, lens[0], OP_READ, 0, 0, lens[1], OP_READ, 0, 0, 6);
	KUNIT_EXPECT_EQ(test, memcmp(caller->in, data + 100, 6), 0);
	KUNIT_EXPECT_EQ(test, (caller->in + 2 - caller->answer) * XDR_UNIT, caller->answer_len);

	expect_placed(caller, &first, data + 7, lens[0]);
	expect_placed(caller, &second, data + 4095, lens[1]);
	expect_nothing_else(caller);
}

static void reply_chunk_beside_a_write_chunk(struct kunit *test)
{
	struct caller_chunk write = { SZ_256K, 2, 40000 }, reply = { SZ_512K, 70, 1021 };
	u32 len = RESULTS_BYTES + 8 * XDR_UNIT + xdr_align_size(65537);
	u32 placed = WHOLE_PAGES(SZ_8K) - 3;
	struct caller *caller = caller_create(test, 4);
	u8 *data = pattern(test, FILE_LEN, 4);

	caller_fill_file(caller, FILE_LEN, 4);
	caller_begin(caller, RDMA_MSG);
	PUT(caller, 0);
	caller_sink(caller, &write);
	PUT(caller, 0);
	caller_sink(caller, &reply);
	caller_compound(caller, 2);
	caller_read(caller, 0, placed);
	caller_read(caller, 11, 65537);

	KUNIT_ASSERT_EQ(test, caller_exchange(caller), RDMA_NOMSG);
	GET(caller, 0);
	KUNIT_EXPECT_EQ(test, caller_get_sink(caller, &write), placed);
	GET(caller, 0);
	KUNIT_ASSERT_EQ(test, caller_get_sink(caller, &reply), len);
	expect_placed(caller, &write, data, placed);

	caller->in = fx_alloc(test, len);
	caller_gather(caller, &reply, caller->in, len);
	KUNIT_ASSERT_EQ(test, caller_get_status(caller), 0);
	GET(caller, OP_READ, 0, 0, placed, OP_READ, 0, 0, 65537);
	KUNIT_EXPECT_EQ(test, memcmp(caller->in, data + 11, 65537), 0);
	KUNIT_EXPECT_TRUE(test, fx_zeroed((u8 *)caller->in + 65537, 3));
	expect_nothing_else(caller);
}

/* With a Write chunk that is a byte short, with such a Reply chunk, and with neither */
static void no_room_for_the_reply(struct kunit *test)
{
	struct caller_chunk chunk = { SZ_256K, 3, 3333 };
	struct caller *caller = caller_create(test, 4);
	int i;

	caller_fill_file(caller, FILE_LEN, 5);
	for (i = 0; i < 3; i++) {
		caller_begin(caller, RDMA_MSG);
		PUT(caller, 0);
		if (i == 0)
			caller_sink(caller, &chunk);
		PUT(caller, 0);
		if (i == 1)
			caller_sink(caller, &chunk);
		else
			PUT(caller, 0);
		caller_compound(caller, 1);
		caller_read(caller, 0, i ? 10000 - RESULTS_BYTES - 4 * XDR_UNIT : 10000);
		KUNIT_ASSERT_EQ(test, caller_exchange(caller), RDMA_ERROR);
		GET(caller, ERR_CHUNK);
		expect_nothing_else(caller);
	}
	caller_ping(caller);
}

/* More than the request queue holds, and than the server fetches at a time */
static void many_long_calls_at_once(struct kunit *test)
{
	struct caller_chunk chunk = { SZ_512K, 100, 5000 };
	struct caller *caller = caller_create(test, FX_DEPTH);
	const int calls = IS_ENABLED(CONFIG_KASAN) ? 6 : 48;
	u8 *data = pattern(test, 500000, 6);
	int i;

	caller_ping(caller);
	caller_scatter(caller, &chunk, data, 500000);
	caller_begin(caller, RDMA_MSG);
	caller_read_chunk(caller, 15 * XDR_UNIT, &chunk);
	PUT(caller, 0, 0, 0);
	caller_rpc(caller, NFSPROC4_NULL);
	for (i = 0; i < calls; i++)
		ASSERT_OK(test, caller_post(caller));
	for (i = 0; i < calls; i++) {
		KUNIT_ASSERT_TRUE(test, caller_receive(caller));
		GET(caller, caller->xid, 1, 128, RDMA_MSG, 0, 0, 0, caller->xid, RPC_REPLY);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(read_chunks_of_many_segments),
	KUNIT_CASE(position_zero_with_another_chunk),
	KUNIT_CASE(write_chunks_of_many_segments),
	KUNIT_CASE(reply_chunk_beside_a_write_chunk),
	KUNIT_CASE(no_room_for_the_reply),
	KUNIT_CASE(many_long_calls_at_once),
	{}
};

FX_SUITE(nfsd_placement, cases);
