// SPDX-License-Identifier: GPL-2.0-only
/* The NFS server's decoder of calls, and its encoder of replies. */

#include "nfs_wire.h"

#define MAX_CALL	1000
#define BODY		SEVERAL(XID, RPC_CALL, 2, 7)
#define SOURCE(position, segment)	SEVERAL(1, position, segment)
#define EMPTY		SEVERAL(1, 0)

struct call {
	const char *name;
	u32 words[MAX_WORDS];
	size_t len;
	enum kdnfs_verdict verdict;
	/* The head's length, and then each run: KEY@ADDRESS+LENGTH, body@OFFSET+LENGTH or a pad */
	const char *layout;
};

#define BAD	.verdict = KDNFS_BAD_CHUNK

static const struct call calls[] = {
	{ "inline", WORDS(START(RDMA_MSG), 0, 0, 0, BODY), .layout = "16" },
	{ "Read chunk at the end",
	  WORDS(START(RDMA_MSG), SOURCE(16, FIRST(100)), SOURCE(16, SECOND(50)), 0, 0, 0, BODY),
	  .layout = "16 a1@100001000+100 b2@2000+50 pad+2" },
	{ "Read chunk in the middle", WORDS(START(RDMA_MSG), SOURCE(12, SECOND(5)), 0, 0, 0, BODY),
	  .layout = "12 b2@2000+5 pad+3 body@12+4" },
	{ "two Read chunks",
	  WORDS(START(RDMA_MSG), SOURCE(12, FIRST(7)), SOURCE(24, SECOND(8)), 0, 0, 0, BODY, 9),
	  .layout = "12 a1@100001000+7 pad+1 body@12+4 b2@2000+8 body@16+4" },
	{ "empty Read chunk", WORDS(START(RDMA_MSG), SOURCE(12, FIRST(0)), 0, 0, 0, BODY),
	  .layout = "12 body@12+4" },
	{ "position zero",
	  WORDS(START(RDMA_NOMSG), SOURCE(0, FIRST(5)), SOURCE(0, SECOND(35)), 0, 0, 0),
	  .layout = "0 a1@100001000+5 b2@2000+35" },
	{ "position zero, and a chunk within",
	  WORDS(START(RDMA_NOMSG), SOURCE(0, FIRST(40)), SOURCE(16, SECOND(9)), 0, 0, 0),
	  .layout = "0 a1@100001000+16 b2@2000+9 pad+3 a1@100001010+24" },
	{ "position zero in RDMA_MSG", WORDS(START(RDMA_MSG), SOURCE(0, SECOND(40)), 0, 0, 0),
	  .layout = "0 b2@2000+40" },
	{ "the longest", WORDS(START(RDMA_MSG), SOURCE(16, SECOND(MAX_CALL - 16)), 0, 0, 0, BODY),
	  .layout = "16 b2@2000+984" },
	{ "Write and Reply chunks",
	  WORDS(START(RDMA_MSG), 0, 1, 2, FIRST(100), SECOND(50), EMPTY, 0, 1, 1, FIRST(64), BODY),
	  .layout = "16" },

	{ "a callback's reply", WORDS(START(RDMA_MSG), 0, 0, 0, XID, RPC_REPLY, 0),
	  .verdict = KDNFS_CALLBACK_REPLY },
	{ "RDMA_ERROR", WORDS(START(RDMA_ERROR), ERR_CHUNK), .verdict = KDNFS_CALLBACK_ERROR },
	{ "RDMA_ERROR of version 2", WORDS(XID, 2, 32, RDMA_ERROR, ERR_VERS),
	  .verdict = KDNFS_CALLBACK_ERROR },
	{ "RDMA_DONE", WORDS(START(RDMA_DONE)), .verdict = KDNFS_IGNORED },
	{ "version 2", WORDS(XID, 2, 32, RDMA_MSG, 0, 0, 0, BODY), .verdict = KDNFS_BAD_VERSION },
	{ "three words", WORDS(XID, 1, 32), .verdict = KDNFS_RUNT },

	{ "RDMA_MSGP", WORDS(START(RDMA_MSGP), 0, 0, 0, BODY), BAD },
	{ "procedure 5", WORDS(START(5), 0, 0, 0, BODY), BAD },
	{ "boolean of 2", WORDS(START(RDMA_MSG), 0, 2, 0, BODY), BAD },
	{ "no body", WORDS(START(RDMA_MSG), 0, 0, 0), BAD },
	{ "RDMA_NOMSG without a chunk", WORDS(START(RDMA_NOMSG), 0, 0, 0, BODY), BAD },
	{ "a call in both places",
	  WORDS(START(RDMA_MSG), SOURCE(0, FIRST(40)), 0, 0, 0, BODY), BAD },
	{ "too little at position zero",
	  WORDS(START(RDMA_NOMSG), SOURCE(0, FIRST(8)), 0, 0, 0), BAD },
	{ "position zero comes second",
	  WORDS(START(RDMA_NOMSG), SOURCE(16, FIRST(8)), SOURCE(0, SECOND(40)), 0, 0, 0), BAD },
	{ "odd position", WORDS(START(RDMA_MSG), SOURCE(13, FIRST(8)), 0, 0, 0, BODY), BAD },
	{ "position before the direction",
	  WORDS(START(RDMA_MSG), SOURCE(4, FIRST(8)), 0, 0, 0, BODY), BAD },
	{ "position past the end",
	  WORDS(START(RDMA_MSG), SOURCE(20, FIRST(8)), 0, 0, 0, BODY), BAD },
	{ "chunks that overlap",
	  WORDS(START(RDMA_MSG), SOURCE(12, FIRST(8)), SOURCE(16, SECOND(8)), 0, 0, 0, BODY), BAD },
	{ "chunks out of order",
	  WORDS(START(RDMA_MSG), SOURCE(16, FIRST(8)), SOURCE(12, SECOND(8)), 0, 0, 0, BODY), BAD },
	{ "a byte too long",
	  WORDS(START(RDMA_MSG), SOURCE(16, FIRST(MAX_CALL - 15)), 0, 0, 0, BODY), BAD },
	{ "lengths that wrap",
	  WORDS(START(RDMA_MSG), SOURCE(16, FIRST(U32_MAX)), SOURCE(16, SECOND(9)), 0, 0, 0,
		BODY), BAD },
	{ "four billion segments",
	  WORDS(START(RDMA_MSG), 0, 1, U32_MAX, FIRST(1), 0, 0, BODY), BAD },
	{ "nine Write chunks",
	  WORDS(START(RDMA_MSG), 0, EMPTY, EMPTY, EMPTY, EMPTY, EMPTY, EMPTY, EMPTY, EMPTY, EMPTY,
		0, 0, BODY), BAD },
};

static void describe(const struct call *call, char *text)
{
	strscpy(text, call->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(calls, calls, describe);

/* What a walk has shown. It is @safe if kdnfsd_transfer_gather() can rely on it. */
struct layout {
	const struct kdnfs_request *request;
	u32 position;
	u32 remote_runs;
	bool safe;
	char text[128];
};

static bool was_offered(const struct kdnfs_request *request, const DAT_RMR_TRIPLET *run)
{
	u32 i, key, length;
	u64 address;

	for (i = 0; i < request->nr_reads; i++) {
		xdr_decode_rdma_segment(request->reads + 6 * i + 1, &key, &length, &address);
		if (key == run->rmr_context && run->segment_length <= length &&
		    run->virtual_address - address <= length - run->segment_length)
			return true;
	}
	return false;
}

static void note_run(void *context, u32 position, const void *data, const DAT_RMR_TRIPLET *run)
{
	struct layout *layout = context;
	const struct kdnfs_request *request = layout->request;
	size_t used = strlen(layout->text), room = sizeof(layout->text) - used;
	size_t offset = data - request->body;
	u32 len = run->segment_length;

	layout->safe &= len && position == layout->position && len <= request->len - position;
	layout->position += len;
	if (!data) {
		layout->safe &= was_offered(request, run);
		layout->safe &= ++layout->remote_runs < 2 * request->nr_reads;
		snprintf(layout->text + used, room, " %x@%llx+%u", run->rmr_context,
			 run->virtual_address, len);
	} else if (offset < request->body_len) {
		layout->safe &= len <= request->body_len - offset;
		snprintf(layout->text + used, room, " body@%zu+%u", offset, len);
	} else {
		layout->safe &= len < XDR_UNIT && !memchr_inv(data, 0, len);
		snprintf(layout->text + used, room, " pad+%u", len);
	}
}

/* Every byte of the call must come from somewhere, or nfsd would see what a page held before. */
static struct layout lay_out(const struct kdnfs_request *request)
{
	struct layout layout = { request, request->head_len, .safe = true };

	sprintf(layout.text, "%u", request->head_len);
	if (request->len > request->head_len)
		kdnfs_request_walk(request, note_run, &layout);
	layout.safe &= layout.position == request->len && request->len <= MAX_CALL &&
		       request->len >= 12 && request->head_len <= request->body_len;
	return layout;
}

static void decodes_call(struct kunit *test)
{
	const struct call *row = test->param_value;
	__be32 *message = on_wire(test, row->words, row->len);
	struct kdnfs_request request;
	enum kdnfs_verdict verdict;
	struct layout layout;

	verdict = kdnfs_decode_request(message, row->len, MAX_CALL, &request);
	KUNIT_EXPECT_EQ(test, verdict, row->verdict);
	if (verdict != KDNFS_RUNT)
		KUNIT_EXPECT_EQ(test, be32_to_cpu(request.xid), XID);
	if (verdict == KDNFS_CALL && row->layout) {
		layout = lay_out(&request);
		KUNIT_EXPECT_TRUE(test, layout.safe);
		KUNIT_EXPECT_STREQ(test, &layout.text[0], row->layout);
	}
	kfree(message);
}

static void refuses_every_truncation(struct kunit *test)
{
	struct kdnfs_request request;
	const struct call *row;
	size_t len, needed;
	__be32 *message;

	for (row = calls; row->layout; row++) {
		message = on_wire(test, row->words, row->len);
		kdnfs_decode_request(message, row->len, MAX_CALL, &request);
		needed = row->len - request.body_len + min(request.body_len, 12U);
		kfree(message);

		for (len = 0; len < needed; len++) {
			int verdict;

			message = on_wire(test, row->words, len);
			verdict = kdnfs_decode_request(message, len, MAX_CALL, &request);
			KUNIT_EXPECT_EQ_MSG(test, verdict, len < 16 ? KDNFS_RUNT : KDNFS_BAD_CHUNK,
					    "%s, cut to %zu", row->name, len);
			kfree(message);
		}
	}
}

/* Both allocations are as small as the server's may be. */
static bool reply_is_safe(struct rnd_state *random, const struct kdnfs_request *request)
{
	DAT_RMR_TRIPLET *segments = kcalloc(request->sink_segments, sizeof(*segments), GFP_KERNEL);
	__be32 *header = kmalloc(kdnfs_reply_header_len(request), GFP_KERNEL);
	u32 lens[KDNFS_WRITE_CHUNKS + 1] = {}, i;
	bool safe = false;
	u64 left = 0;
	int count;

	for (i = 0; i <= request->nr_writes; i++) {
		lens[i] = prandom_u32_state(random) % 2 * (prandom_u32_state(random) % 160);
		left += lens[i];
	}
	if (header && segments) {
		count = kdnfs_encode_reply(header, request, 1, lens, lens[request->nr_writes],
					   segments);
		for (i = 0; (int)i < count; i++)
			left -= segments[i].segment_length;
		safe = count == -EMSGSIZE || (count <= request->sink_segments && !left);
	}
	kfree(header);
	kfree(segments);
	return safe;
}

static void survives_mutation(struct kunit *test)
{
	const unsigned int rounds = IS_ENABLED(CONFIG_KASAN) ? 10000 : 200000;
	unsigned int round, changes, accepted = 0;
	struct kdnfs_request request;
	struct rnd_state random;

	prandom_seed_state(&random, nfs_wire_seed);
	for (round = 0; round < rounds; round++) {
		struct call row = calls[round % ARRAY_SIZE(calls)];
		__be32 *message;
		bool safe = true;

		for (changes = 1 + prandom_u32_state(&random) % 3; changes; changes--)
			mutate(&random, row.words, &row.len);
		message = on_wire(test, row.words, row.len);
		if (kdnfs_decode_request(message, row.len, MAX_CALL, &request) == KDNFS_CALL) {
			safe = request.body + request.body_len == (void *)message + row.len &&
			       lay_out(&request).safe && reply_is_safe(&random, &request);
			request.head_len = 0;
			safe &= lay_out(&request).safe;
			accepted++;
		}
		kfree(message);
		KUNIT_ASSERT_TRUE_MSG(test, safe, "seed %lu, round %u", nfs_wire_seed, round);
		cond_resched();
	}
	KUNIT_EXPECT_GT(test, accepted, rounds / 50);
	KUNIT_EXPECT_LT(test, accepted, rounds / 2);
}

static void expect_words(struct kunit *test, const __be32 *got, size_t len, const struct call *want)
{
	__be32 *expected = on_wire(test, want->words, want->len);

	KUNIT_EXPECT_EQ_MSG(test, len, want->len, "%s", want->name);
	KUNIT_EXPECT_EQ_MSG(test, memcmp(got, expected, want->len), 0, "%s", want->name);
	kfree(expected);
}

static void encodes_replies(struct kunit *test)
{
	static const struct call call = {
		WORDS(START(RDMA_MSG), 0, 1, 2, FIRST(100), SECOND(50), 0, 1, 1, FIRST(64), BODY)
	}, short_reply = {
		"inline", WORDS(XID, 1, 9, RDMA_MSG, 0, 1, 2, FIRST(33), SECOND(0), 0,
				1, 1, FIRST(0))
	}, long_reply = {
		"long", WORDS(XID, 1, 9, RDMA_NOMSG, 0, 1, 2, FIRST(100), SECOND(1), 0,
			      1, 1, FIRST(64))
	}, bad_version = {
		"ERR_VERS", WORDS(XID, 1, 9, RDMA_ERROR, ERR_VERS, 1, 1)
	}, bad_chunk = {
		"ERR_CHUNK", WORDS(XID, 1, 9, RDMA_ERROR, ERR_CHUNK)
	};
	__be32 *message = on_wire(test, call.words, call.len), header[MAX_WORDS];
	struct kdnfs_request request;
	DAT_RMR_TRIPLET to[3];

	kdnfs_decode_request(message, call.len, MAX_CALL, &request);
	KUNIT_EXPECT_EQ(test, request.nr_keys, 2);
	KUNIT_EXPECT_EQ(test, kdnfs_encode_reply(header, &request, 9, &(u32){ 33 }, 0, to), 1);
	expect_words(test, header, kdnfs_reply_header_len(&request), &short_reply);
	KUNIT_EXPECT_EQ(test, kdnfs_encode_reply(header, &request, 9, &(u32){ 101 }, 64, to), 3);
	expect_words(test, header, kdnfs_reply_header_len(&request), &long_reply);
	KUNIT_EXPECT_EQ(test, to[1].rmr_context, 0xb2);
	KUNIT_EXPECT_EQ(test, to[1].segment_length, 1);

	KUNIT_EXPECT_EQ(test, kdnfs_encode_reply(header, &request, 9, &(u32){ 151 }, 0, to),
			-EMSGSIZE);
	KUNIT_EXPECT_EQ(test, kdnfs_encode_reply(header, &request, 9, &(u32){ 0 }, 65, to),
			-EMSGSIZE);
	expect_words(test, header, kdnfs_encode_error(header, message, 9, KDNFS_BAD_VERSION),
		     &bad_version);
	expect_words(test, header, kdnfs_encode_error(header, message, 9, KDNFS_BAD_CHUNK),
		     &bad_chunk);
	kfree(message);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(decodes_call, calls_gen_params),
	KUNIT_CASE(refuses_every_truncation),
	KUNIT_CASE(survives_mutation),
	KUNIT_CASE(encodes_replies),
	{}
};

static struct kunit_suite suite = {
	.name = "kdapl_nfs_wire_server",
	.test_cases = cases,
};

kunit_test_suite(suite);
