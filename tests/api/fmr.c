// SPDX-License-Identifier: GPL-2.0-only
/* Fast registration and invalidation. The server registers, and the client is the peer. */
#include <linux/scatterlist.h>
#include <linux/vmalloc.h>

#include "../lib/fixture/fixture.h"

#define PAGES	3
#define SIZE	(PAGES * PAGE_SIZE)

enum { REGISTERED = 1, INVALIDATED };

/* The arguments of dat_lmr_fmr() */
struct fmr {
	DAT_LMR_HANDLE lmr;
	DAT_MEM_TYPE type;
	DAT_REGION_DESCRIPTION region;
	DAT_VLEN pages;
	DAT_MEM_PRIV_FLAGS privileges;
	DAT_VA_TYPE va_type;
	DAT_EP_HANDLE ep;
	DAT_COMPLETION_FLAGS flags;
};

struct stage {
	struct fx_pair *pair;
	DAT_EVD_HANDLE evd;
	DAT_PADDR pages[PAGES];
	struct fmr fmr;
	/* The pages, under the keys of the last registration */
	struct fx_buf buf;
	struct scatterlist sgl[PAGES];
	struct scatterlist whole_pages[PAGES];
	struct dat_mapping mapping;
};

static DAT_LMR_HANDLE allocate(struct kunit *test, DAT_COUNT pages, DAT_LMR_SCOPE scope)
{
	DAT_LMR_HANDLE lmr;

	ASSERT_OK(test, dat_lmr_allocate(fx(test)->ia, fx(test)->pz, pages, scope, &lmr));
	return lmr;
}

static struct stage *new_stage(struct kunit *test, const DAT_EP_ATTR *attr)
{
	struct stage *s = fx_alloc(test, sizeof(*s));
	int i;

	s->pair = attr ? fx_narrow_pair(test, attr) : fx_pair(test, NULL);
	s->evd = s->pair->server.request_evd;
	s->buf.data = fx_vmalloc(test, SIZE);
	for (i = 0; i < PAGES; i++)
		s->pages[i] = page_to_phys(vmalloc_to_page(s->buf.data + i * PAGE_SIZE));
	s->buf.size = SIZE;
	s->buf.address = s->pages[0];
	s->fmr = (struct fmr){
		allocate(test, PAGES, DAT_LMR_SCOPE_PZ), DAT_MEM_TYPE_PHYSICAL,
		{ .for_physical = s->pages }, PAGES, FX_REMOTE, DAT_VA_TYPE_VA, s->pair->server.ep
	};
	return s;
}

static DAT_RETURN post_into(struct fmr f, DAT_LMR_CONTEXT *local, DAT_RMR_CONTEXT *remote)
{
	return dat_lmr_fmr(f.lmr, f.type, f.region, f.pages, f.privileges, f.va_type, f.ep,
			   fx_cookie(REGISTERED), f.flags, local, remote);
}

static DAT_RETURN post(struct stage *s, struct fmr f)
{
	return post_into(f, &s->buf.lmr_context, &s->buf.rmr_context);
}

static DAT_RETURN post_invalidate(struct fmr f)
{
	return dat_lmr_invalidate(f.lmr, f.ep, fx_cookie(INVALIDATED), f.flags);
}

static DAT_RMR_TRIPLET map(struct kunit *test, struct stage *s)
{
	ASSERT_OK(test, post(s, s->fmr));
	KUNIT_EXPECT_EQ(test, fx_wait_ok(test, s->evd, REGISTERED)->operation, DAT_DTO_LMR_FMR);
	return fx_remote(&s->buf, 0, SIZE);
}

static void invalidate(struct kunit *test, struct stage *s)
{
	ASSERT_OK(test, post_invalidate(s->fmr));
	KUNIT_EXPECT_EQ(test, fx_wait_ok(test, s->evd, INVALIDATED)->operation,
			DAT_DTO_LMR_INVALIDATE);
}

static bool is_bound(struct kunit *test, DAT_LMR_HANDLE lmr)
{
	DAT_LMR_PARAM param;

	ASSERT_OK(test, dat_lmr_query(lmr, DAT_LMR_FIELD_LMR_STATE, &param));
	KUNIT_EXPECT_TRUE(test, param.lmr_state.fmr_support);
	return param.lmr_state.bound;
}

static void expect_dead(struct kunit *test, struct stage *s, DAT_RMR_TRIPLET window)
{
	memset(s->buf.data, 0, SIZE);
	window.segment_length = min(window.segment_length, 64U);
	fx_expect_denied(test, s->pair, DAT_DTO_RDMA_WRITE, window);
	KUNIT_EXPECT_TRUE(test, fx_zeroed(s->buf.data, SIZE));
	fx_reconnect(test, s->pair);
}

static void allocate_checks_arguments(struct kunit *test)
{
	DAT_COUNT most = fx(test)->limits.max_key_pages;
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_PZ_HANDLE pz = fx(test)->pz;
	DAT_LMR_HANDLE lmr;

	EXPECT_RET(test, dat_lmr_allocate(ia, pz, 0, 0, &lmr), BAD_ARG(3));
	EXPECT_RET(test, dat_lmr_allocate(ia, pz, most + 1, 0, &lmr), BAD_ARG(3));
	EXPECT_RET(test, dat_lmr_allocate(ia, pz, 1, 3, &lmr), BAD_ARG(4));
	EXPECT_RET(test, dat_lmr_allocate(ia, pz, 1, 0, NULL), BAD_ARG(5));
	lmr = allocate(test, most, DAT_LMR_SCOPE_EP);
	KUNIT_EXPECT_FALSE(test, is_bound(test, lmr));
	EXPECT_RET(test, dat_pz_free(pz), BAD_STATE(PZ_IN_USE));
	EXPECT_OK(test, dat_lmr_free(lmr));
	EXPECT_OK(test, dat_pz_free(pz));
}

static void register_and_invalidate(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_RMR_TRIPLET old = {}, window;
	DAT_LMR_PARAM param;
	int round;

	for (round = 0; round < 3; round++) {
		window = map(test, s);
		KUNIT_EXPECT_NE(test, window.rmr_context, old.rmr_context);
		ASSERT_OK(test, dat_lmr_query(s->fmr.lmr, DAT_LMR_FIELD_ALL, &param));
		KUNIT_EXPECT_TRUE(test, param.lmr_state.bound);
		KUNIT_EXPECT_EQ(test, param.rmr_context, window.rmr_context);
		KUNIT_EXPECT_EQ(test, param.registered_address, s->pages[0]);
		KUNIT_EXPECT_EQ(test, param.registered_size, SIZE);
		fx_expect_window(test, s->pair, window, &s->buf, 0);
		invalidate(test, s);
		KUNIT_EXPECT_FALSE(test, is_bound(test, s->fmr.lmr));
		old = window;
	}
	EXPECT_RET(test, fx_recv(s->fmr.ep, fx_local(&s->buf, 0, 8), 1), NO_RIGHT(WRITE));
	expect_dead(test, s, old);

	window = map(test, s);
	ASSERT_OK(test, dat_lmr_free(s->fmr.lmr));
	expect_dead(test, s, window);
}

/* One chain registers, sends from the pages, and invalidates. */
static void later_requests_may_use_the_keys(struct kunit *test)
{
	struct fx_buf *sink = fx_buf(test, SIZE, FX_LOCAL);
	struct stage *s = new_stage(test, NULL);
	struct fmr f = s->fmr;

	fx_exchange(test, &s->pair->client, &s->pair->server);
	fx_fill(s->buf.data + 10, SIZE - 20, 1);
	ASSERT_OK(test, fx_recv(s->pair->client.ep, fx_local(sink, 0, SIZE), 7));
	f.privileges = FX_LOCAL;
	f.flags = DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_DEFER_FLAG;
	ASSERT_OK(test, post(s, f));
	ASSERT_OK(test, fx_send(f.ep, fx_local(&s->buf, 10, SIZE - 20), 8));
	f.flags = DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG;
	ASSERT_OK(test, post_invalidate(f));
	fx_wait_ok(test, s->evd, 8);
	fx_wait_ok(test, s->evd, INVALIDATED);
	fx_wait_ok(test, s->pair->client.recv_evd, 7);
	KUNIT_EXPECT_TRUE(test, fx_filled(sink->data, SIZE - 20, 1));
}

static void fenced_invalidation_waits_for_a_read(struct kunit *test)
{
	struct fx_buf *source = fx_buf(test, SIZE, FX_REMOTE);
	struct stage *s = new_stage(test, NULL);

	fx_exchange(test, &s->pair->client, &s->pair->server);
	fx_fill(source->data, SIZE, 1);
	fx_sync_out(test, source);
	map(test, s);
	ASSERT_OK(test, fx_read(s->fmr.ep, fx_local(&s->buf, 0, SIZE), fx_remote(source, 0, SIZE),
				7));
	s->fmr.flags = DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG;
	ASSERT_OK(test, post_invalidate(s->fmr));
	fx_wait_ok(test, s->evd, 7);
	fx_wait_ok(test, s->evd, INVALIDATED);
	KUNIT_EXPECT_TRUE(test, fx_filled(s->buf.data, SIZE, 1));
}

static void zero_based_and_sized_pages(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_RMR_TRIPLET window;

	s->fmr.type = DAT_MEM_TYPE_PHYSICAL_VAR_PAGES;
	s->fmr.region.for_array = (DAT_PHYSICAL_VAR_PAGES){ PAGE_SIZE, s->pages };
	s->fmr.va_type = DAT_VA_TYPE_ZB;
	s->buf.address = 0;
	window = map(test, s);
	fx_expect_window(test, s->pair, window, &s->buf, 0);
	window.virtual_address = SIZE;
	expect_dead(test, s, window);
}

/* Makes the call with some members of the stage's request changed. */
#define EXPECT_WITH(call, want, changes)		\
	({						\
		struct fmr f = s->fmr;			\
							\
		changes;				\
		EXPECT_RET(test, call, want);		\
	})

static void register_checks_arguments(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_PADDR unaligned[PAGES] = { s->pages[0], s->pages[1] + 1, s->pages[2] };
	DAT_LMR_CONTEXT key;

	EXPECT_WITH(post(s, f), BAD_HANDLE(LMR), f.lmr = fx_buf(test, 8, FX_REMOTE)->lmr);
	EXPECT_WITH(post(s, f), FAILS(RESERVED_LMR),
		    dat_ia_reserved_lmr(fx(test)->ia, &f.lmr, &key));
	EXPECT_WITH(post(s, f), FAILS(PROTECTION_VIOLATION),
		    dat_lmr_allocate(fx(test)->ia, fx_pz(test), PAGES, 0, &f.lmr));
	EXPECT_WITH(post(s, f), BAD_ARG(2), f.type = DAT_MEM_TYPE_LMR);
	EXPECT_WITH(post(s, f), BAD_ARG(3), f.region.for_physical = NULL);
	EXPECT_WITH(post(s, f), BAD_ARG(3), f.region.for_physical = unaligned);
	EXPECT_WITH(post(s, f), BAD_ARG(4), f.pages = 0);
	EXPECT_WITH(post(s, f), BAD_ARG(4), f.lmr = allocate(test, PAGES - 1, 0));
	EXPECT_WITH(post(s, f), BAD_ARG(5), f.privileges = 0x4);
	EXPECT_WITH(post(s, f), BAD_ARG(6), f.va_type = 2);
	EXPECT_WITH(post(s, f), BAD_STATE(EP_UNCONNECTED), f.ep = fx_end(test, NULL)->ep);
	EXPECT_WITH(post(s, f), BAD_ARG(9), f.flags = 0x8000);
	EXPECT_RET(test, post_into(s->fmr, NULL, &key), BAD_ARG(10));
	EXPECT_RET(test, post_into(s->fmr, &key, NULL), FAILS(INVALID_PARAMETER));
	KUNIT_EXPECT_FALSE(test, is_bound(test, s->fmr.lmr));

	map(test, s);
	EXPECT_RET(test, post(s, s->fmr), BAD_STATE(LMR_IN_USE));
	s->fmr.flags = DAT_COMPLETION_DEFER_FLAG;
	ASSERT_OK(test, post_invalidate(s->fmr));
	EXPECT_RET(test, post(s, s->fmr), BAD_STATE(LMR_IN_USE));
	fx_wait_ok(test, s->evd, INVALIDATED);
}

static void invalidate_checks_arguments(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_PZ_HANDLE pz = fx(test)->pz;
	DAT_EP_HANDLE stranger;
	DAT_LMR_CONTEXT key;

	fx(test)->pz = fx_pz(test);
	stranger = fx_pair(test, NULL)->server.ep;
	fx(test)->pz = pz;

	EXPECT_RET(test, post_invalidate(s->fmr), BAD_STATE(LMR_FREE));
	map(test, s);
	EXPECT_WITH(post_invalidate(f), BAD_HANDLE(LMR), f.lmr = fx_buf(test, 8, FX_REMOTE)->lmr);
	EXPECT_WITH(post_invalidate(f), FAILS(RESERVED_LMR),
		    dat_ia_reserved_lmr(fx(test)->ia, &f.lmr, &key));
	EXPECT_WITH(post_invalidate(f), FAILS(PROTECTION_VIOLATION), f.ep = stranger);
	EXPECT_WITH(post_invalidate(f), BAD_STATE(EP_UNCONNECTED), f.ep = fx_end(test, NULL)->ep);
	EXPECT_WITH(post_invalidate(f), BAD_ARG(4), f.flags = 0x8000);
	fx_expect_window(test, s->pair, fx_remote(&s->buf, 0, 64), &s->buf, 0);
}

static void full_queue_changes_no_binding(struct kunit *test)
{
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	DAT_LMR_HANDLE other;
	struct stage *s;

	attr->max_request_dtos = 1;
	s = new_stage(test, attr);
	other = allocate(test, PAGES, DAT_LMR_SCOPE_PZ);
	ASSERT_OK(test, fx_post_se(s->evd, 0));
	ASSERT_OK(test, post(s, s->fmr));
	EXPECT_WITH(post(s, f), NO_RESOURCE(MEMORY), f.lmr = other);
	EXPECT_RET(test, post_invalidate(s->fmr), NO_RESOURCE(MEMORY));
	fx_wait(test, s->evd, DAT_SOFTWARE_EVENT);
	fx_wait_ok(test, s->evd, REGISTERED);
	KUNIT_EXPECT_TRUE(test, is_bound(test, s->fmr.lmr));
	KUNIT_EXPECT_FALSE(test, is_bound(test, other));
}

static void scope_says_which_eps_may_use_it(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	struct fx_pair *other = fx_pair(test, NULL);
	struct fmr f = s->fmr;

	fx_expect_window(test, other, map(test, s), &s->buf, 0);
	f.ep = other->server.ep;
	ASSERT_OK(test, post_invalidate(f));
	fx_wait_ok(test, other->server.request_evd, INVALIDATED);

	s->fmr.lmr = allocate(test, PAGES, DAT_LMR_SCOPE_EP);
	f.lmr = s->fmr.lmr;
	map(test, s);
	EXPECT_RET(test, fx_recv(f.ep, fx_local(&s->buf, 0, 8), 1), FAILS(PROTECTION_VIOLATION));
	EXPECT_RET(test, post_invalidate(f), FAILS(PROTECTION_VIOLATION));
	invalidate(test, s);
	EXPECT_OK(test, post(s, f));
	fx_wait_ok(test, other->server.request_evd, REGISTERED);
}

/* The refusal makes the first EP get on with it, so asking again soon works. */
static void request_on_one_ep_holds_up_another(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	struct fx_pair *other = fx_pair(test, NULL);
	struct fmr f = s->fmr;

	f.flags = DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_DEFER_FLAG;
	ASSERT_OK(test, post(s, f));
	f.ep = other->server.ep;
	f.flags = 0;
	EXPECT_RET(test, post_invalidate(f), BAD_STATE(LMR_IN_USE));
	FX_AWAIT(test, !post_invalidate(f));
	fx_wait_ok(test, other->server.request_evd, INVALIDATED);
	fx_expect_empty(test, s->evd);
}

static void buffer_in_an_srq_holds_the_binding(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_SRQ_HANDLE srq = fx_srq(test, 1);
	DAT_LMR_TRIPLET buffer;

	map(test, s);
	buffer = fx_local(&s->buf, 0, 8);
	ASSERT_OK(test, dat_srq_post_recv(srq, 1, &buffer, fx_cookie(0)));
	EXPECT_RET(test, post_invalidate(s->fmr), BAD_STATE(LMR_IN_USE));
	ASSERT_OK(test, dat_srq_free(srq));
	invalidate(test, s);
}

static void send_with_invalidate(struct kunit *test)
{
	struct fx_buf *note = fx_buf(test, 16, FX_LOCAL);
	DAT_LMR_TRIPLET message = fx_local(note, 0, 8);
	struct stage *s = new_stage(test, NULL);
	struct fx_end *client = &s->pair->client;
	DAT_RMR_TRIPLET window = map(test, s);
	const DAT_DTO_COMPLETION_EVENT_DATA *dto;
	int flag;

	for (flag = DAT_FALSE; flag <= DAT_TRUE; flag++) {
		fx_fill(note->data, 8, flag);
		ASSERT_OK(test, fx_recv(s->fmr.ep, fx_local(note, 8, 8), 7));
		ASSERT_OK(test, dat_ep_post_send_with_invalidate(client->ep, 1, &message,
								 fx_cookie(8), 0, flag,
								 window.rmr_context));
		KUNIT_EXPECT_EQ(test, fx_wait_ok(test, client->request_evd, 8)->operation,
				DAT_DTO_SEND);
		dto = fx_wait_ok(test, s->pair->server.recv_evd, 7);
		KUNIT_EXPECT_EQ(test, dto->operation,
				flag ? DAT_DTO_RECEIVE_WITH_INVALIDATE : DAT_DTO_RECEIVE);
		KUNIT_EXPECT_TRUE(test, fx_filled(note->data + 8, 8, flag));
		KUNIT_EXPECT_EQ(test, is_bound(test, s->fmr.lmr), !flag);
	}
	KUNIT_EXPECT_EQ(test, dto->rmr_context, window.rmr_context);
	EXPECT_RET(test, post_invalidate(s->fmr), BAD_STATE(LMR_FREE));
	expect_dead(test, s, window);
	fx_expect_window(test, s->pair, map(test, s), &s->buf, 0);
}

static void flushed_invalidation_still_revokes(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_RMR_TRIPLET window = map(test, s);

	fx_hang_up(test, s->pair);
	KUNIT_EXPECT_TRUE(test, is_bound(test, s->fmr.lmr));
	ASSERT_OK(test, post_invalidate(s->fmr));
	fx_wait_flushed(test, s->evd, INVALIDATED);
	KUNIT_EXPECT_FALSE(test, is_bound(test, s->fmr.lmr));

	ASSERT_OK(test, post(s, s->fmr));
	fx_wait_flushed(test, s->evd, REGISTERED);
	KUNIT_EXPECT_FALSE(test, is_bound(test, s->fmr.lmr));

	fx_reconnect(test, s->pair);
	expect_dead(test, s, window);
	fx_expect_window(test, s->pair, map(test, s), &s->buf, 0);
}

/* Whether the device got to the registration or not, nobody is left to say. */
static void ep_freed_with_a_registration_under_way(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);

	s->fmr.flags = DAT_COMPLETION_DEFER_FLAG;
	ASSERT_OK(test, post(s, s->fmr));
	ASSERT_OK(test, dat_ep_free(s->fmr.ep));

	s->pair = fx_pair(test, NULL);
	s->evd = s->pair->server.request_evd;
	s->fmr.ep = s->pair->server.ep;
	s->fmr.flags = 0;
	if (is_bound(test, s->fmr.lmr))
		invalidate(test, s);
	fx_expect_window(test, s->pair, map(test, s), &s->buf, 0);
}

/*
 * Lists the stage's memory from byte 100 on, with @middle bytes in its second page. A bounce
 * buffer would not keep those offsets, so the list names parts of pages that are mapped whole.
 */
static void map_list(struct kunit *test, struct stage *s, u32 middle)
{
	const u32 lengths[PAGES] = { PAGE_SIZE - 100, middle, 300 };
	int i;

	sg_init_table(s->whole_pages, PAGES);
	sg_init_table(s->sgl, PAGES);
	for (i = 0; i < PAGES; i++)
		sg_set_page(&s->whole_pages[i], pfn_to_page(PHYS_PFN(s->pages[i])), PAGE_SIZE, 0);
	ASSERT_OK(test, dat_ia_map_sg(fx(test)->ia, s->whole_pages, PAGES, DMA_BIDIRECTIONAL,
				      &s->mapping));
	KUNIT_ASSERT_EQ(test, s->mapping.nents, PAGES);
	for (i = 0; i < PAGES; i++) {
		sg_dma_address(&s->sgl[i]) = sg_dma_address(&s->whole_pages[i]) + (i ? 0 : 100);
		sg_dma_len(&s->sgl[i]) = lengths[i];
	}
}

static DAT_RETURN post_sg(struct fmr f, struct scatterlist *sgl, DAT_COUNT nents, u32 *offset,
			  DAT_RMR_TRIPLET *window, DAT_COUNT *covered)
{
	return dat_lmr_fmr_sg(f.lmr, f.ep, sgl, nents, offset, f.privileges, fx_cookie(REGISTERED),
			      f.flags, window, covered);
}

/* @window opens the part of the stage's list that starts at @data. */
static void expect_list_window(struct kunit *test, struct stage *s, DAT_RMR_TRIPLET window,
			       const u8 *data)
{
	u32 seed = fx_expect_window(test, s->pair, window, NULL, 0);
	struct scatterlist *sg;
	struct fx_buf segment;
	int i;

	ASSERT_OK(test, dat_ia_reserved_lmr(fx(test)->ia, &segment.lmr, &segment.lmr_context));
	for_each_sg(s->sgl, sg, s->mapping.nents, i) {
		segment.address = sg_dma_address(sg);
		segment.size = sg_dma_len(sg);
		fx_sync_in(test, &segment);
	}
	KUNIT_EXPECT_TRUE(test, fx_filled(data, window.segment_length, seed));
}

static void scatterlist_is_bound_to_the_byte(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_RMR_TRIPLET window, edge;
	DAT_COUNT covered;
	u32 offset = 20;

	map_list(test, s, PAGE_SIZE);
	ASSERT_OK(test, post_sg(s->fmr, s->sgl, PAGES, &offset, &window, &covered));
	fx_wait_ok(test, s->evd, REGISTERED);
	KUNIT_EXPECT_EQ(test, covered, PAGES);
	KUNIT_EXPECT_EQ(test, offset, 0);
	KUNIT_ASSERT_EQ(test, window.segment_length, 2 * PAGE_SIZE + 300 - 120);
	expect_list_window(test, s, window, s->buf.data + 120);

	edge = (DAT_RMR_TRIPLET){ window.virtual_address - 1, 1, window.rmr_context };
	expect_dead(test, s, edge);
	edge.virtual_address = window.virtual_address + window.segment_length;
	expect_dead(test, s, edge);
	invalidate(test, s);
	expect_dead(test, s, window);
}

static void binding_stops_at_a_gap(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_RMR_TRIPLET window;
	DAT_COUNT covered;

	map_list(test, s, 50);
	ASSERT_OK(test, post_sg(s->fmr, s->sgl, PAGES, NULL, &window, &covered));
	fx_wait_ok(test, s->evd, REGISTERED);
	KUNIT_EXPECT_EQ(test, covered, 2);
	KUNIT_ASSERT_EQ(test, window.segment_length, PAGE_SIZE - 100 + 50);
	expect_list_window(test, s, window, s->buf.data + 100);
}

static void long_segment_takes_several_lmrs(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	/* At an odd page, where no large page can start */
	u8 *data = fx_pages(test, 16) + PAGE_SIZE + 10;
	DAT_RMR_TRIPLET window;
	u32 offset = 0, done = 0;
	DAT_COUNT covered = 0;

	sg_init_one(s->sgl, data, 7 * PAGE_SIZE);
	ASSERT_OK(test, dat_ia_map_sg(fx(test)->ia, s->sgl, 1, DMA_BIDIRECTIONAL, &s->mapping));
	while (!covered) {
		KUNIT_ASSERT_EQ(test, offset, done);
		s->fmr.lmr = allocate(test, PAGES, DAT_LMR_SCOPE_PZ);
		ASSERT_OK(test, post_sg(s->fmr, s->sgl, 1, &offset, &window, &covered));
		fx_wait_ok(test, s->evd, REGISTERED);
		KUNIT_ASSERT_TRUE(test, window.segment_length);
		KUNIT_ASSERT_TRUE(test, window.segment_length <= SIZE ||
				  !((sg_dma_address(s->sgl) + done) & PAGE_SIZE));
		expect_list_window(test, s, window, data + done);
		done += window.segment_length;
	}
	KUNIT_EXPECT_EQ(test, done, 7 * PAGE_SIZE);
}

static void scatterlist_arguments_are_checked(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	struct scatterlist *sgl = s->sgl;
	DAT_RETURN bad = FAILS(INVALID_PARAMETER);
	u32 past_the_end = 300;
	DAT_LMR_CONTEXT key;
	DAT_RMR_TRIPLET w;
	DAT_COUNT n;

	map_list(test, s, PAGE_SIZE);
	EXPECT_RET(test, post_sg(s->fmr, NULL, 1, NULL, &w, &n), BAD_ARG(3));
	EXPECT_RET(test, post_sg(s->fmr, sgl, 0, NULL, &w, &n), BAD_ARG(4));
	EXPECT_RET(test, post_sg(s->fmr, &sgl[2], 1, &past_the_end, &w, &n), bad);
	EXPECT_WITH(post_sg(f, sgl, 1, NULL, &w, &n), BAD_ARG(6), f.privileges = 0x4);
	EXPECT_WITH(post_sg(f, sgl, 1, NULL, &w, &n), BAD_ARG(8), f.flags = 0x8000);
	EXPECT_RET(test, post_sg(s->fmr, sgl, 1, NULL, NULL, &n), BAD_ARG(9));
	EXPECT_RET(test, post_sg(s->fmr, sgl, 1, NULL, &w, NULL), BAD_ARG(10));
	EXPECT_WITH(post_sg(f, sgl, 1, NULL, &w, &n), FAILS(RESERVED_LMR),
		    dat_ia_reserved_lmr(fx(test)->ia, &f.lmr, &key));
	EXPECT_WITH(post_sg(f, sgl, 1, NULL, &w, &n), FAILS(PROTECTION_VIOLATION),
		    dat_lmr_allocate(fx(test)->ia, fx_pz(test), 1, 0, &f.lmr));
	EXPECT_WITH(post_sg(f, sgl, 1, NULL, &w, &n), BAD_STATE(EP_UNCONNECTED),
		    f.ep = fx_end(test, NULL)->ep);
	map(test, s);
	EXPECT_RET(test, post_sg(s->fmr, sgl, 1, NULL, &w, &n), BAD_STATE(LMR_IN_USE));
}

static struct kunit_case fmr_cases[] = {
	KUNIT_CASE(allocate_checks_arguments),
	KUNIT_CASE(register_and_invalidate),
	KUNIT_CASE(later_requests_may_use_the_keys),
	KUNIT_CASE(fenced_invalidation_waits_for_a_read),
	KUNIT_CASE(zero_based_and_sized_pages),
	KUNIT_CASE(register_checks_arguments),
	KUNIT_CASE(invalidate_checks_arguments),
	KUNIT_CASE(full_queue_changes_no_binding),
	KUNIT_CASE(scope_says_which_eps_may_use_it),
	KUNIT_CASE(request_on_one_ep_holds_up_another),
	KUNIT_CASE(buffer_in_an_srq_holds_the_binding),
	KUNIT_CASE(send_with_invalidate),
	KUNIT_CASE(flushed_invalidation_still_revokes),
	KUNIT_CASE(ep_freed_with_a_registration_under_way),
	KUNIT_CASE(scatterlist_is_bound_to_the_byte),
	KUNIT_CASE(binding_stops_at_a_gap),
	KUNIT_CASE(long_segment_takes_several_lmrs),
	KUNIT_CASE(scatterlist_arguments_are_checked),
	{}
};

FX_SUITE(fmr, fmr_cases);
