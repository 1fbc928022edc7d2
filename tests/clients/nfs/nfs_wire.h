/* SPDX-License-Identifier: GPL-2.0-only */
/* RPC-over-RDMA messages that are written out by word, and their mutation. */
#ifndef KDAPL_TEST_NFS_WIRE_H
#define KDAPL_TEST_NFS_WIRE_H

#include <kunit/test.h>
#include <linux/prandom.h>
#include <linux/sunrpc/msg_prot.h>

#include "../../../clients/nfs/wire.h"

#define XID		0x11223344
#define SEVERAL(...)	__VA_ARGS__
#define START(proc)	SEVERAL(XID, 1, 32, proc)
#define FIRST(len)	SEVERAL(0xa1, len, 0x1, 0x1000)
#define SECOND(len)	SEVERAL(0xb2, len, 0x0, 0x2000)

#define MAX_WORDS	40
#define WORDS(...) \
	.words = { __VA_ARGS__ }, .len = sizeof((u32[]){ __VA_ARGS__ })

extern ulong nfs_wire_seed;

/* An allocation of just @len bytes, so that KASAN sees any read beyond. */
static inline __be32 *on_wire(struct kunit *test, const u32 *words, size_t len)
{
	__be32 whole[MAX_WORDS];
	void *copy;

	cpu_to_be32_array(whole, words, MAX_WORDS);
	copy = kmemdup(whole, len, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, copy);
	return copy;
}

/* Makes one change to MAX_WORDS @words, or to how many of their bytes count. */
static inline void mutate(struct rnd_state *random, u32 *words, size_t *len)
{
	static const u32 edges[] = { 0, 1, 2, 3, 8, 9, 12, 16, 50, 51, 100, 101, 0xa1, 0xb2,
				     XID, S32_MAX, 1U << 30, U32_MAX };
	u32 value = prandom_u32_state(random);
	u32 at = prandom_u32_state(random) % (MAX_WORDS - 12);
	size_t behind = (MAX_WORDS - at - 1) * sizeof(u32);
	u32 *word = &words[at];

	switch (prandom_u32_state(random) % 6) {
	case 0:
		*word ^= BIT(value % 32);
		break;
	case 1:
		*word = edges[value % ARRAY_SIZE(edges)];
		break;
	case 2:
		*word = value;
		break;
	case 3:
		memmove(word + 1, word, behind);
		break;
	case 4:
		memmove(word, word + 1, behind);
		break;
	default:
		*len = value % (MAX_WORDS * sizeof(u32) + 1);
	}
}

#endif /* KDAPL_TEST_NFS_WIRE_H */
