// SPDX-License-Identifier: GPL-2.0-only
/* Regions beyond what one key of the kernel's pages can cover. */
#include <linux/io.h>
#include <linux/sizes.h>

#include "../lib/fixture/fixture.h"

#define HUGE_PAGES	32

static u32 key_size(struct kunit *test)
{
	return fx(test)->limits.max_key_pages << PAGE_SHIFT;
}

/* It starts and ends within a page. */
static struct fx_buf *large_local(struct kunit *test, u32 halves)
{
	u32 size = halves * (key_size(test) / 2) + 5;

	if (size > SZ_16M)
		kunit_skip(test, "the device's keys are too large to exceed here");
	return fx_register(test, fx(test)->pz, fx_vmalloc(test, size + 123) + 123, size, FX_LOCAL);
}

static void pass(struct kunit *test, struct fx_pair *pair, struct fx_buf *buf, u32 from, u32 to,
		 u32 length)
{
	DAT_LMR_TRIPLET sink = fx_local(buf, to, length);

	fx_fill(buf->data + from, length, from);
	ASSERT_OK(test, pair->server.srq ?
		  dat_srq_post_recv(pair->server.srq, 1, &sink, fx_cookie(1)) :
		  fx_recv(pair->server.ep, sink, 1));
	ASSERT_OK(test, fx_send(pair->client.ep, fx_local(buf, from, length), 2));
	fx_wait_ok(test, pair->client.request_evd, 2);
	fx_wait_ok(test, pair->server.recv_evd, 1);
	KUNIT_EXPECT_TRUE_MSG(test, fx_filled(buf->data + to, length, from), "%u to %u", from, to);
}

static DAT_EP_ATTR *attr_with_segments(struct kunit *test, int count)
{
	DAT_EP_ATTR *attr = fx_ep_attr(test);

	attr->max_request_iov = count;
	attr->max_recv_iov = count;
	attr->max_message_size = 2 * key_size(test);
	return attr;
}

static void local_memory_works_all_over(struct kunit *test)
{
	struct fx_pair *pair = fx_pair(test, attr_with_segments(test, 1));
	struct fx_buf *buf = large_local(test, 7);
	u32 half = key_size(test) / 2, edge;

	KUNIT_EXPECT_EQ(test, buf->rmr_context, 0);
	for (edge = half - 123; edge < buf->size; edge += half) {
		pass(test, pair, buf, edge - 10, 0, 20);
		pass(test, pair, buf, buf->size - 20, edge - 10, 20);
	}
	if (!IS_ENABLED(CONFIG_KASAN))
		pass(test, pair, buf, half - 124, buf->size - half, half);
	EXPECT_RET(test, fx_send(pair->client.ep, fx_local(buf, buf->size - 7, 8), 1), BAD_ARG(3));
	/* Bounce buffers may be contiguous, and so need no key. */
	if (!fx(test)->provider_attr.lmr_sync_req)
		EXPECT_RET(test, fx_send(pair->client.ep, fx_local(buf, 0, 2 * half), 1),
			   FAILS(LENGTH_ERROR));
	EXPECT_OK(test, dat_lmr_free(buf->lmr));
}

static void long_segments_take_several(struct kunit *test)
{
	struct fx_buf *buf = large_local(test, 4);
	u32 half = key_size(test) / 2;
	struct fx_pair *pair;

	fx_need_segments(test, 2);
	pair = fx_alloc(test, sizeof(*pair));
	if (fx(test)->provider_attr.srq_supported)
		pair->server.srq = fx_srq(test, 4);
	fx_end_init(test, &pair->client, attr_with_segments(test, 2));
	fx_end_init(test, &pair->server, attr_with_segments(test, 2));
	fx_connect(test, &pair->client, &pair->server);
	pass(test, pair, buf, half - 200, 3 * half - 200, half + 100);
	pass(test, pair, buf, 3 * half - 200, half - 200, half + 100);
	EXPECT_OK(test, dat_lmr_free(buf->lmr));
}

/* siw by itself sends the wrong memory for these. */
static void scattered_segments_go_in_any_order(struct kunit *test)
{
	static const u32 lengths[] = { 100, PAGE_SIZE + 100 };
	u8 *data = fx_vmalloc(test, 8 * PAGE_SIZE);
	struct fx_buf *source = fx_register(test, fx(test)->pz, data, 8 * PAGE_SIZE, FX_LOCAL);
	struct fx_buf *sink = fx_buf(test, 4 * PAGE_SIZE, FX_LOCAL);
	struct fx_pair *pair;
	int i;

	fx_need_segments(test, 2);
	if (fx(test)->iwarp && fx_is_odd("dma_device"))
		kunit_skip(test, "under the layer, siw cannot be given a vmalloc address");
	pair = fx_pair(test, attr_with_segments(test, 2));
	fx_fill(data, 8 * PAGE_SIZE, 1);
	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		DAT_LMR_TRIPLET parts[] = {
			fx_local(source, 7 * PAGE_SIZE, 50), fx_local(source, 9, lengths[i]),
		};

		ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(sink, 0, sink->size), 1));
		ASSERT_OK(test, dat_ep_post_send(pair->client.ep, 2, parts, fx_cookie(2), 0));
		fx_wait_ok(test, pair->server.recv_evd, 1);
		KUNIT_EXPECT_EQ(test, memcmp(sink->data, data + 7 * PAGE_SIZE, 50), 0);
		KUNIT_EXPECT_EQ(test, memcmp(sink->data + 50, data + 9, lengths[i]), 0);
	}
}

/* On siw, a segment that needs a key cannot go back to an earlier page. */
static void page_lists_go_in_any_order_or_are_refused(struct kunit *test)
{
	DAT_PADDR *pages = fx_alloc(test, 3 * sizeof(*pages));
	struct fx_buf *sink = fx_buf(test, 100, FX_LOCAL);
	DAT_LMR_TRIPLET parts[2] = { { 2 * PAGE_SIZE, 50 }, { 9, 50 } };
	u8 *data = fx_pages(test, 3);
	struct fx_pair *pair;
	DAT_LMR_HANDLE lmr;
	int i;

	fx_need_segments(test, 2);
	if (fx(test)->provider_attr.lmr_sync_req)
		kunit_skip(test, "bounce buffers may be contiguous");
	pair = fx_pair(test, attr_with_segments(test, 2));
	fx_fill(data, 3 * PAGE_SIZE, 1);
	for (i = 0; i < 3; i++)
		pages[i] = virt_to_phys(data + (2 - i) * PAGE_SIZE);
	ASSERT_OK(test, dat_lmr_kcreate(fx(test)->ia, DAT_MEM_TYPE_PHYSICAL,
					(DAT_REGION_DESCRIPTION) { .for_physical = pages }, 3,
					fx(test)->pz, FX_LOCAL, DAT_VA_TYPE_ZB, 0, &lmr,
					&parts[0].lmr_context, NULL, NULL, NULL));
	parts[1].lmr_context = parts[0].lmr_context;
	ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(sink, 0, 100), 1));
	ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(sink, 0, 100), 1));
	ASSERT_OK(test, dat_ep_post_send(pair->client.ep, 2, parts, fx_cookie(2), 0));
	fx_wait_ok(test, pair->server.recv_evd, 1);
	KUNIT_EXPECT_EQ(test, memcmp(sink->data, data, 50), 0);
	KUNIT_EXPECT_EQ(test, memcmp(sink->data + 50, data + 2 * PAGE_SIZE + 9, 50), 0);

	parts[1].virtual_address = PAGE_SIZE - 25;
	EXPECT_RET(test, dat_ep_post_send(pair->client.ep, 2, parts, fx_cookie(2), 0),
		   fx(test)->iwarp ? FAILS(MODEL_NOT_SUPPORTED) : DAT_SUCCESS);
}

static void rmr_opens_a_part_of_it(struct kunit *test)
{
	struct fx_buf *buf = large_local(test, 5);
	u32 offset = buf->size - 2 * PAGE_SIZE;
	DAT_LMR_TRIPLET part = fx_local(buf, offset, 5000);
	DAT_RMR_TRIPLET window = { part.virtual_address, 5000 };
	struct fx_pair *pair = fx_pair(test, NULL);
	DAT_RMR_HANDLE rmr;

	ASSERT_OK(test, dat_rmr_create(fx(test)->pz, &rmr));
	ASSERT_OK(test, dat_rmr_bind(rmr, buf->lmr, &part, FX_REMOTE, DAT_VA_TYPE_VA,
				     pair->server.ep, fx_cookie(1), 0, &window.rmr_context));
	fx_wait(test, pair->server.request_evd, DAT_RMR_BIND_COMPLETION_EVENT);
	fx_expect_window(test, pair, window, buf, offset);
}

/* The last of its pages is one of its own. The others are all the same, to save memory. */
static DAT_REGION_DESCRIPTION huge_pages(struct kunit *test, u8 **common, u8 **last)
{
	DAT_PADDR *pages = fx_alloc(test, HUGE_PAGES * sizeof(*pages));
	int i;

	if (fx_is_odd("small_pages"))
		kunit_skip(test, "the device has no large pages, or DMA bounces");
	*common = fx_pages(test, SZ_2M / PAGE_SIZE);
	*last = fx_pages(test, SZ_2M / PAGE_SIZE);
	for (i = 0; i < HUGE_PAGES; i++)
		pages[i] = virt_to_phys(i < HUGE_PAGES - 1 ? *common : *last);
	return (DAT_REGION_DESCRIPTION) { .for_array = { .page_size = SZ_2M, .pages = pages } };
}

static void expect_huge_key(struct kunit *test, struct fx_pair *pair, DAT_RMR_CONTEXT key,
			    const u8 *common, const u8 *last)
{
	DAT_RMR_TRIPLET window = { (HUGE_PAGES - 1) * SZ_2M - 3000, 6000, key };
	u32 seed = fx_expect_window(test, pair, window, NULL, 0);
	u8 *seen = fx_alloc(test, 6000);

	memcpy(seen, common + SZ_2M - 3000, 3000);
	memcpy(seen + 3000, last, 3000);
	KUNIT_EXPECT_TRUE(test, fx_filled(seen, 6000, seed));
	window = (DAT_RMR_TRIPLET) { HUGE_PAGES * SZ_2M - 8, 8, key };
	seed = fx_expect_window(test, pair, window, NULL, 0);
	KUNIT_EXPECT_TRUE(test, fx_filled(last + SZ_2M - 8, 8, seed));
	window.virtual_address++;
	fx_expect_denied(test, pair, DAT_DTO_RDMA_READ, window);
}

static void huge_pages_go_under_one_key(struct kunit *test)
{
	u8 *common, *last;
	DAT_REGION_DESCRIPTION region = huge_pages(test, &common, &last);
	DAT_RMR_CONTEXT key;
	DAT_LMR_HANDLE lmr;
	DAT_VLEN length;

	ASSERT_OK(test, dat_lmr_kcreate(fx(test)->ia, DAT_MEM_TYPE_PHYSICAL_VAR_PAGES, region,
					HUGE_PAGES, fx(test)->pz, FX_REMOTE, DAT_VA_TYPE_ZB, 0,
					&lmr, NULL, &key, &length, NULL));
	KUNIT_EXPECT_EQ(test, length, HUGE_PAGES * SZ_2M);
	expect_huge_key(test, fx_pair(test, NULL), key, common, last);
}

/* rxe would have to sleep. */
static void fast_registration_takes_them_too(struct kunit *test)
{
	u8 *common, *last;
	DAT_REGION_DESCRIPTION region = huge_pages(test, &common, &last);
	struct fx_pair *pair = fx_pair(test, NULL);
	DAT_LMR_CONTEXT context;
	DAT_RMR_CONTEXT key;
	DAT_LMR_HANDLE lmr;

	ASSERT_OK(test, dat_lmr_allocate(fx(test)->ia, fx(test)->pz, HUGE_PAGES, DAT_LMR_SCOPE_PZ,
					 &lmr));
	ASSERT_RET(test, dat_lmr_fmr(lmr, DAT_MEM_TYPE_PHYSICAL_VAR_PAGES, region, HUGE_PAGES,
				     FX_REMOTE, DAT_VA_TYPE_ZB, pair->server.ep, fx_cookie(1), 0,
				     &context, &key), fx(test)->iwarp ? DAT_SUCCESS : BAD_ARG(4));
	if (!fx(test)->iwarp)
		return;
	fx_wait_ok(test, pair->server.request_evd, 1);
	expect_huge_key(test, pair, key, common, last);
}

static struct kunit_case large_cases[] = {
	KUNIT_CASE(local_memory_works_all_over),
	KUNIT_CASE(long_segments_take_several),
	KUNIT_CASE(scattered_segments_go_in_any_order),
	KUNIT_CASE(page_lists_go_in_any_order_or_are_refused),
	KUNIT_CASE(rmr_opens_a_part_of_it),
	KUNIT_CASE(huge_pages_go_under_one_key),
	KUNIT_CASE(fast_registration_takes_them_too),
	{}
};

FX_SUITE(large, large_cases);
