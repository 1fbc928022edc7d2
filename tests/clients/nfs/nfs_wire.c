// SPDX-License-Identifier: GPL-2.0-only
/* The NFS transport's encoder and decoder, on messages written out by word. */

#include <linux/module.h>

#include "nfs_wire.h"

/* Built in beside the client, a second copy would not link. */
#if defined(MODULE) || !IS_BUILTIN(CONFIG_KDAPL_NFS)
#include "../../../clients/nfs/wire.c"
#endif

ulong nfs_wire_seed = 8166;
module_param_named(seed, nfs_wire_seed, ulong, 0);
MODULE_PARM_DESC(seed, "Seed of the mutation tests");

#define BODY		SEVERAL(XID, RPC_REPLY, 0)

#define TWO_SEGMENTS \
	.count = 2, .segments = { { 0x100001000, 100, 0xa1 }, { 0x2000, 50, 0xb2 } }

static const struct kdnfs_chunk no_chunk;
static const struct kdnfs_chunk payload_chunk = {
	.kind = KDNFS_CHUNK_PAYLOAD, .position = 120, TWO_SEGMENTS
};

static const struct kdnfs_chunk message_chunk = {
	.kind = KDNFS_CHUNK_MESSAGE, TWO_SEGMENTS
};

struct message {
	const char *name;
	const struct kdnfs_chunk *sink;
	u32 words[MAX_WORDS];
	size_t len;
	int status;
	u32 placed;
	u32 body_len;
};

#define BAD	.status = -EBADMSG

static const struct message replies[] = {
	{ "inline", &no_chunk, WORDS(START(RDMA_MSG), 0, 0, 0, BODY, 7),
	  .body_len = 16 },
	{ "full Write chunk", &payload_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, 2, FIRST(100), SECOND(50), 0, 0, BODY),
	  .placed = 150, .body_len = 12 },
	{ "short Write chunk", &payload_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, 2, FIRST(33), SECOND(0), 0, 0, BODY),
	  .placed = 33, .body_len = 12 },
	{ "Write chunk without segments", &payload_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, 0, 0, 0, BODY), .body_len = 12 },
	{ "Write chunk left out", &payload_chunk,
	  WORDS(START(RDMA_MSG), 0, 0, 0, BODY), .body_len = 12 },
	{ "Reply chunk", &message_chunk,
	  WORDS(START(RDMA_NOMSG), 0, 0, 1, 2, FIRST(100), SECOND(4)),
	  .placed = 104 },
	{ "unused Reply chunk", &message_chunk,
	  WORDS(START(RDMA_MSG), 0, 0, 1, 2, FIRST(0), SECOND(0), BODY),
	  .body_len = 12 },

	{ "ERR_VERS", &no_chunk, WORDS(START(RDMA_ERROR), ERR_VERS, 2, 2),
	  .status = -EPROTONOSUPPORT },
	{ "ERR_CHUNK", &payload_chunk, WORDS(START(RDMA_ERROR), ERR_CHUNK),
	  .status = -EREMOTEIO },
	{ "unknown error", &no_chunk, WORDS(START(RDMA_ERROR), 3), BAD },
	{ "error without a code", &no_chunk, WORDS(START(RDMA_ERROR)), BAD },

	{ "version 2", &no_chunk, WORDS(XID, 2, 32, RDMA_MSG, 0, 0, 0, BODY), BAD },
	{ "RDMA_MSGP", &no_chunk, WORDS(START(RDMA_MSGP), 0, 0, 0, BODY), BAD },
	{ "RDMA_DONE", &no_chunk, WORDS(START(RDMA_DONE), 0, 0, 0, BODY), BAD },
	{ "Read list", &no_chunk,
	  WORDS(START(RDMA_MSG), 1, 0, FIRST(8), 0, 0, 0, BODY), BAD },
	{ "boolean of 2", &no_chunk, WORDS(START(RDMA_MSG), 0, 2, 0, BODY), BAD },
	{ "another XID in the body", &no_chunk,
	  WORDS(START(RDMA_MSG), 0, 0, 0, XID + 1, RPC_REPLY, 0), BAD },
	{ "a call in the body", &no_chunk,
	  WORDS(START(RDMA_MSG), 0, 0, 0, XID, RPC_CALL, 0), BAD },
	{ "Write chunk not offered", &no_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, 1, FIRST(8), 0, 0, BODY), BAD },
	{ "Write chunk for a Reply chunk", &message_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, 1, FIRST(8), 0, 0, BODY), BAD },
	{ "Reply chunk for a Write chunk", &payload_chunk,
	  WORDS(START(RDMA_NOMSG), 0, 0, 1, 1, FIRST(24)), BAD },
	{ "two Write chunks", &payload_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, 1, FIRST(8), 1, 0, 0, 0, BODY), BAD },
	{ "a segment too many", &payload_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, 3, FIRST(100), SECOND(50), SECOND(0), 0, 0,
		BODY), BAD },
	{ "four billion segments", &payload_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, U32_MAX, FIRST(1), 0, 0, BODY), BAD },
	{ "a byte too many", &payload_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, 1, FIRST(101), 0, 0, BODY), BAD },
	{ "lengths that wrap", &payload_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, 2, FIRST(100), SECOND(U32_MAX), 0, 0, BODY),
	  BAD },
	{ "a hole", &payload_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, 2, FIRST(99), SECOND(1), 0, 0, BODY), BAD },
	{ "a foreign handle", &payload_chunk,
	  WORDS(START(RDMA_MSG), 0, 1, 1, SECOND(8), 0, 0, BODY), BAD },
	{ "RDMA_NOMSG without a chunk", &message_chunk,
	  WORDS(START(RDMA_NOMSG), 0, 0, 0, BODY), BAD },
	{ "RDMA_NOMSG with too little", &message_chunk,
	  WORDS(START(RDMA_NOMSG), 0, 0, 1, 1, FIRST(8)), BAD },
	{ "a reply in both places", &message_chunk,
	  WORDS(START(RDMA_MSG), 0, 0, 1, 1, FIRST(24), BODY), BAD },
};

static void describe(const struct message *message, char *text)
{
	strscpy(text, message->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(replies, replies, describe);

static void decodes_reply(struct kunit *test)
{
	const struct message *row = test->param_value;
	__be32 *message = on_wire(test, row->words, row->len);
	void *body = (void *)message + row->len - row->body_len;
	struct kdnfs_reply reply;
	int status;

	status = kdnfs_decode_reply(message, row->len, row->sink, &reply);
	KUNIT_EXPECT_EQ(test, status, row->status);
	if (!status) {
		KUNIT_EXPECT_FALSE(test, kdnfs_is_callback(message, row->len));
		KUNIT_EXPECT_EQ(test, reply.credits, 32);
		KUNIT_EXPECT_EQ(test, reply.placed, row->placed);
		KUNIT_EXPECT_EQ(test, reply.body_len, row->body_len);
		KUNIT_EXPECT_PTR_EQ(test, reply.body, row->body_len ? body : NULL);
	}
	kfree(message);
}

static void refuses_every_truncation(struct kunit *test)
{
	const struct message *row;
	struct kdnfs_reply reply;
	size_t len;

	for (row = replies; !row->status; row++) {
		size_t needed = row->len - row->body_len + (row->body_len ? 12 : 0);

		for (len = 0; len < needed; len++) {
			__be32 *message = on_wire(test, row->words, len);
			int status = kdnfs_decode_reply(message, len, row->sink, &reply);

			KUNIT_EXPECT_EQ_MSG(test, status, -EBADMSG, "%s, cut to %zu",
					    row->name, len);
			kfree(message);
		}
	}
}

static bool is_callback(struct kunit *test, const u32 *words, size_t len)
{
	__be32 *message = on_wire(test, words, len);
	bool verdict = kdnfs_is_callback(message, len);

	kfree(message);
	return verdict;
}

static void tells_callbacks(struct kunit *test)
{
	u32 words[MAX_WORDS] = { START(RDMA_MSG), 0, 0, 0, XID, RPC_CALL, 2 };
	unsigned int i;

	KUNIT_EXPECT_TRUE(test, is_callback(test, words, 40));
	for (i = 0; i < 40; i++)
		KUNIT_EXPECT_FALSE(test, is_callback(test, words, i));

	/* Every word up to the direction matters, except the credits. */
	for (i = 0; i < 9; i++) {
		words[i]++;
		KUNIT_EXPECT_EQ_MSG(test, is_callback(test, words, 40), i == 2,
				    "word %u", i);
		words[i]--;
	}
}

/* All that the transport relies on when it copies an accepted reply. */
static bool is_safe(const struct message *row, void *message,
		    const struct kdnfs_reply *reply)
{
	if (reply->placed > (row->sink->count ? 150 : 0))
		return false;
	if (!reply->body)
		return row->sink == &message_chunk && reply->placed >= 12;
	return (!reply->placed || row->sink == &payload_chunk) &&
	       reply->body >= message + RPCRDMA_HDRLEN_MIN &&
	       reply->body_len >= 12 && reply->body_len <= row->len &&
	       reply->body + reply->body_len == message + row->len &&
	       !kdnfs_is_callback(message, row->len);
}

static void survives_mutation(struct kunit *test)
{
	const unsigned int rounds = IS_ENABLED(CONFIG_KASAN) ? 10000 : 200000;
	unsigned int round, changes, accepted = 0;
	struct kdnfs_reply reply;
	struct rnd_state random;

	prandom_seed_state(&random, nfs_wire_seed);
	for (round = 0; round < rounds; round++) {
		struct message row = replies[round % ARRAY_SIZE(replies)];
		__be32 *message;
		bool safe = true;

		for (changes = 1 + prandom_u32_state(&random) % 3; changes; changes--)
			mutate(&random, row.words, &row.len);
		message = on_wire(test, row.words, row.len);
		if (!kdnfs_decode_reply(message, row.len, row.sink, &reply)) {
			safe = is_safe(&row, message, &reply);
			accepted++;
		}
		kfree(message);
		KUNIT_ASSERT_TRUE_MSG(test, safe, "seed %lu, round %u", nfs_wire_seed, round);
		cond_resched();
	}
	KUNIT_EXPECT_GT(test, accepted, rounds / 50);
	KUNIT_EXPECT_LT(test, accepted, rounds / 2);
}

static void expect_header(struct kunit *test, const struct kdnfs_chunk *source,
			  const struct message *want)
{
	__be32 *expected = on_wire(test, want->words, want->len);
	__be32 header[MAX_WORDS];
	size_t len;

	len = kdnfs_encode_header(header, cpu_to_be32(XID), 32, source, want->sink);
	KUNIT_EXPECT_EQ(test, len, want->len);
	KUNIT_EXPECT_EQ_MSG(test, memcmp(header, expected, want->len), 0, "%s",
			    want->name);
	kfree(expected);
}

static void encodes_calls(struct kunit *test)
{
	static const struct message plain = {
		"inline", &no_chunk, WORDS(START(RDMA_MSG), 0, 0, 0)
	}, payloads = {
		"Read and Write chunks", &payload_chunk,
		WORDS(START(RDMA_MSG), 1, 120, FIRST(100), 1, 120, SECOND(50), 0,
		      1, 2, FIRST(100), SECOND(50), 0, 0)
	}, messages = {
		"position-zero and Reply chunks", &message_chunk,
		WORDS(START(RDMA_NOMSG), 1, 0, FIRST(100), 1, 0, SECOND(50), 0, 0,
		      1, 2, FIRST(100), SECOND(50))
	};

	expect_header(test, &no_chunk, &plain);
	expect_header(test, &payload_chunk, &payloads);
	expect_header(test, &message_chunk, &messages);
}

/* The choice between inline and chunk counts on these sizes. */
static void longest_header_is_as_stated(struct kunit *test)
{
	struct kdnfs_chunk chunk = {
		.kind = KDNFS_CHUNK_PAYLOAD, .count = KDNFS_CHUNK_SEGMENTS
	};
	__be32 *header = kunit_kzalloc(test, SZ_1K, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, header);
	KUNIT_EXPECT_EQ(test, kdnfs_encode_header(header, 0, 1, &chunk, &chunk),
			RPCRDMA_HDRLEN_MIN + KDNFS_SOURCE_SIZE(chunk.count) +
			KDNFS_SINK_SIZE(chunk.count));
}

static void negotiates_thresholds(struct kunit *test)
{
	static const struct {
		const char *data;
		size_t len;
		unsigned int send, receive;
	} rows[] = {
		{ "\xf6\xab\x0e\x18\1\0\1\2", 8, 3072, 2048 },
		{ "\xf6\xab\x0e\x18\1\0\xff\xff\0\0", 10, 4096, 4096 },
		{ "\1\2\3\xf6\xab\x0e\x18\1\0\3\3", 11, 4096, 4096 },
		{ NULL, 0, 1024, 1024 },
		{ "\xf6\xab\x0e\x18\1\0\3\3", 7, 1024, 1024 },
		{ "\xf6\xab\x0e\x18\2\0\3\3", 8, 1024, 1024 },
		{ "\xf6\xab\x0e\x19\1\0\3\3", 8, 1024, 1024 },
	};
	struct kdnfs_thresholds offer = { SZ_64K, SZ_2K };
	struct rpcrdma_connect_private ours;
	struct kdnfs_thresholds got;
	unsigned int i;

	kdnfs_encode_private(&ours, &offer);
	KUNIT_EXPECT_EQ(test, memcmp(&ours, "\xf6\xab\x0e\x18\1\1\x3f\1", 8), 0);
	offer = (struct kdnfs_thresholds){ SZ_4K, SZ_4K };
	kdnfs_encode_private(&ours, &offer);
	KUNIT_EXPECT_EQ(test, memcmp(&ours, "\xf6\xab\x0e\x18\1\1\3\3", 8), 0);

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		got = kdnfs_decode_private(rows[i].data, rows[i].len, &offer);
		KUNIT_EXPECT_EQ_MSG(test, got.guessed, rows[i].send == 1024, "row %u", i);
		KUNIT_EXPECT_EQ_MSG(test, got.send, rows[i].send, "row %u", i);
		KUNIT_EXPECT_EQ_MSG(test, got.receive, rows[i].receive, "row %u", i);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(decodes_reply, replies_gen_params),
	KUNIT_CASE(refuses_every_truncation),
	KUNIT_CASE(tells_callbacks),
	KUNIT_CASE(survives_mutation),
	KUNIT_CASE(encodes_calls),
	KUNIT_CASE(longest_header_is_as_stated),
	KUNIT_CASE(negotiates_thresholds),
	{}
};

static struct kunit_suite suite = {
	.name = "kdapl_nfs_wire",
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("Tests of the RPC-over-RDMA encoder and decoder");
MODULE_LICENSE("GPL");
