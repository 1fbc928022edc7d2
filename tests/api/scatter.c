// SPDX-License-Identifier: GPL-2.0-only
/* Transfers of scatterlists. */
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "../lib/fixture/fixture.h"

#define MAX_REMOTE	64
#define WINDOW		SZ_256K
#define NO_ROOM		NO_RESOURCE(MEMORY)

/* The client's list, and the server's windows, which are all in one buffer */
struct transfer {
	u32 length;
	u8 *local, *far;
	struct scatterlist *sgl;
	struct dat_rdma_sg_shape shape;
	struct fx_buf *windows[MAX_REMOTE];
	DAT_RMR_TRIPLET remote[MAX_REMOTE];
	struct dat_mapping mapping;
};

/* Its entries have at most @piece bytes, and the first starts @offset bytes into a page. */
static struct transfer *new_transfer(struct kunit *test, u32 length, u32 offset, u32 piece)
{
	struct transfer *t = fx_alloc(test, sizeof(*t));
	u32 room = length / min_t(u32, piece, PAGE_SIZE) + length / PAGE_SIZE + 3, done, size;

	t->length = length;
	t->local = fx_vmalloc(test, offset + length + 1) + offset;
	t->far = fx_vmalloc(test, length + 1);
	t->sgl = fx_vmalloc(test, room * sizeof(*t->sgl));
	sg_init_table(t->sgl, room);
	t->shape.length = length;
	for (done = 0; done < length; done += size) {
		u8 *at = t->local + done;

		size = min3(length - done, piece, (u32)(PAGE_SIZE - offset_in_page(at)));
		t->shape.gaps += done && offset_in_page(at);
		sg_set_page(&t->sgl[t->shape.nents++], vmalloc_to_page(at), size,
			    offset_in_page(at));
	}
	for (done = 0; done < length; done += size) {
		struct fx_buf **window = &t->windows[t->shape.num_remote];

		size = min_t(u32, length - done, WINDOW);
		*window = fx_register(test, fx(test)->pz, t->far + done, size, FX_REMOTE);
		t->remote[t->shape.num_remote++] = fx_remote(*window, 0, size);
	}
	return t;
}

static struct fx_pair *prepared_pair(struct kunit *test, const struct transfer *t, int count)
{
	struct fx_pair *pair = fx_alloc(test, sizeof(*pair));
	DAT_EP_ATTR *attr = fx_ep_attr(test);

	/* So that the transfers have only the slots that they were given, and one more */
	attr->max_request_dtos = 1;
	attr->max_rdma_read_iov = 0;
	attr->max_rdma_write_iov = 0;
	fx_end_init(test, &pair->client, attr);
	fx_end_init(test, &pair->server, NULL);
	ASSERT_OK(test, dat_ep_prepare_rdma_sg(pair->client.ep, &t->shape, count, NULL));
	fx_connect(test, &pair->client, &pair->server);
	return pair;
}

static void map(struct kunit *test, struct transfer *t, enum dma_data_direction direction)
{
	ASSERT_OK(test, dat_ia_unmap(fx(test)->ia, &t->mapping));
	ASSERT_OK(test, dat_ia_map_sg(fx(test)->ia, t->sgl, t->shape.nents, direction,
				      &t->mapping));
}

static DAT_RETURN post(struct fx_pair *pair, struct transfer *t, u64 cookie, u32 flags)
{
	return dat_ep_post_rdma_sg(pair->client.ep, &t->mapping, 0, t->shape.num_remote, t->remote,
				   fx_cookie(cookie), flags);
}

static void await(struct kunit *test, struct fx_pair *pair, u64 cookie, DAT_DTOS op, u32 length)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *done = fx_wait_ok(test, pair->client.request_evd,
							       cookie);

	KUNIT_EXPECT_EQ(test, done->operation, op);
	KUNIT_EXPECT_EQ(test, done->transfered_length, length);
}

/* The Read comes behind the Write, so that the Write has landed when the Read has ended. */
static void write_and_read_back(struct kunit *test, struct fx_pair *pair, struct transfer *t,
				u32 seed)
{
	int i;

	/* First, or a bounce buffer of an earlier Read would be copied over the pattern. */
	ASSERT_OK(test, dat_ia_unmap(fx(test)->ia, &t->mapping));
	fx_fill(t->local, t->length, seed);
	map(test, t, DMA_TO_DEVICE);
	ASSERT_OK(test, post(pair, t, 1, 0));
	await(test, pair, 1, DAT_DTO_RDMA_WRITE, t->length);

	memset(t->local, 0, t->length);
	map(test, t, DMA_FROM_DEVICE);
	ASSERT_OK(test, post(pair, t, 2, 0));
	await(test, pair, 2, DAT_DTO_RDMA_READ, t->length);
	ASSERT_OK(test, dat_ia_unmap(fx(test)->ia, &t->mapping));
	for (i = 0; i < t->shape.num_remote; i++)
		fx_sync_in(test, t->windows[i]);
	KUNIT_EXPECT_TRUE_MSG(test, fx_filled(t->far, t->length, seed), "%u bytes", t->length);
	KUNIT_EXPECT_TRUE_MSG(test, fx_filled(t->local, t->length, seed), "%u bytes", t->length);
	KUNIT_EXPECT_EQ(test, t->local[t->length] | t->far[t->length], 0);
	fx_expect_empty(test, pair->client.request_evd);
}

static void moves_any_length_at_any_alignment(struct kunit *test)
{
	static const u32 lists[][3] = {
		{ 1, 0, PAGE_SIZE }, { 2, PAGE_SIZE - 1, PAGE_SIZE }, { SZ_64K, 0, PAGE_SIZE },
		{ 20000, 700, 1000 }, { 40, 3, 1 }, { SZ_1M + 5, 123, PAGE_SIZE },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(lists); i++) {
		struct transfer *t = new_transfer(test, lists[i][0], lists[i][1], lists[i][2]);

		write_and_read_back(test, prepared_pair(test, t, 1), t, i + 1);
	}
}

static void moves_16_mib(struct kunit *test)
{
	struct transfer *t;

	if (IS_ENABLED(CONFIG_KASAN) || fx(test)->provider_attr.lmr_sync_req)
		kunit_skip(test, "it is too slow with sanitizers, and too large to bounce");
	t = new_transfer(test, SZ_16M, 1, PAGE_SIZE);
	if (t->shape.nents + MAX_REMOTE >= fx(test)->ia_attr.max_dto_per_ep)
		kunit_skip(test, "the device's queues may be too short");
	write_and_read_back(test, prepared_pair(test, t, 1), t, 1);
}

static void offset_skips_bytes_of_a_page_mapping(struct kunit *test)
{
	struct transfer *t = new_transfer(test, PAGE_SIZE, 0, PAGE_SIZE);
	DAT_RMR_TRIPLET remote[] = { fx_remote(t->windows[0], 0, 10), {},
				     fx_remote(t->windows[0], 10, 90) };
	u8 *page = fx_pages(test, 1);
	struct fx_pair *pair;

	t->shape.num_remote = 2;
	pair = prepared_pair(test, t, 1);
	fx_fill(t->far, 100, 1);
	fx_sync_out(test, t->windows[0]);
	ASSERT_OK(test, dat_ia_map_page(fx(test)->ia, virt_to_page(page), 0, 1000, DMA_FROM_DEVICE,
					&t->mapping));
	EXPECT_RET(test, dat_ep_post_rdma_sg(pair->client.ep, &t->mapping, 901, 3, remote,
					     fx_cookie(1), 0), FAILS(LENGTH_ERROR));
	ASSERT_OK(test, dat_ep_post_rdma_sg(pair->client.ep, &t->mapping, 900, 3, remote,
					    fx_cookie(2), 0));
	await(test, pair, 2, DAT_DTO_RDMA_READ, 100);
	ASSERT_OK(test, dat_ia_unmap(fx(test)->ia, &t->mapping));
	KUNIT_EXPECT_TRUE(test, fx_zeroed(page, 900) && fx_filled(page + 900, 100, 1));
}

/* The rounds take the queue and the keys round several times. */
static void prepared_number_always_fits(struct kunit *test)
{
	struct transfer *t = new_transfer(test, 5 * PAGE_SIZE, 9, 3000);
	struct fx_pair *pair = prepared_pair(test, t, 3);
	int round, i;

	for (round = 0; round < 6; round++) {
		map(test, t, round & 1 ? DMA_TO_DEVICE : DMA_FROM_DEVICE);
		for (i = 0; i < 3; i++)
			ASSERT_OK(test, post(pair, t, i, DAT_COMPLETION_DEFER_FLAG));
		ASSERT_OK(test, dat_ep_post_flush(pair->client.ep));
		for (i = 0; i < 3; i++)
			fx_wait_ok(test, pair->client.request_evd, i);
	}
	write_and_read_back(test, pair, t, 1);
}

static void is_all_or_nothing(struct kunit *test)
{
	struct transfer *t = new_transfer(test, 40, 0, 1);
	struct transfer *huge = new_transfer(test, 2000, 0, 1);
	struct fx_pair *pair = prepared_pair(test, t, 2);
	int accepted = 0, i;
	DAT_RETURN ret;

	map(test, t, DMA_TO_DEVICE);
	/* A full queue is polled, so it may take a few more than it holds. */
	while (!(ret = post(pair, t, accepted, DAT_COMPLETION_DEFER_FLAG)) && accepted < 1000)
		accepted++;
	EXPECT_RET(test, ret, NO_ROOM);
	KUNIT_EXPECT_GE(test, accepted, 2);
	for (i = 0; i < accepted; i++)
		await(test, pair, i, DAT_DTO_RDMA_WRITE, 40);

	memset(huge->local, 1, huge->length);
	map(test, huge, DMA_TO_DEVICE);
	EXPECT_RET(test, post(pair, huge, 0, 0), FAILS(LENGTH_ERROR));
	write_and_read_back(test, pair, t, 1);
	fx_sync_in(test, huge->windows[0]);
	KUNIT_EXPECT_TRUE(test, fx_zeroed(huge->far, huge->length));
}

static void suppressed_one_has_no_event(struct kunit *test)
{
	struct transfer *t = new_transfer(test, 40, 0, 1);
	struct fx_pair *pair = prepared_pair(test, t, 2);

	map(test, t, DMA_TO_DEVICE);
	ASSERT_OK(test, post(pair, t, 1, DAT_COMPLETION_SUPPRESS_FLAG));
	ASSERT_OK(test, post(pair, t, 2, 0));
	await(test, pair, 2, DAT_DTO_RDMA_WRITE, 40);
}

static void suppressed_posts_give_their_slots_back(struct kunit *test)
{
	struct transfer *t = new_transfer(test, 640, 0, 1);
	struct fx_pair *pair = prepared_pair(test, t, 1);
	int i;

	for (i = 0; i < 5; i++)
		ASSERT_OK(test, dat_ep_post_rdma_write(pair->client.ep, 0, NULL, fx_cookie(0),
						       t->remote, DAT_COMPLETION_SUPPRESS_FLAG));
	map(test, t, DMA_TO_DEVICE);
	FX_AWAIT(test, post(pair, t, 1, 0) != NO_ROOM);
	await(test, pair, 1, DAT_DTO_RDMA_WRITE, 640);
}

static void failed_piece_gives_the_event_its_cause(struct kunit *test)
{
	struct transfer *t = new_transfer(test, 2 * WINDOW, 0, PAGE_SIZE);
	struct fx_pair *pair = prepared_pair(test, t, 1);
	const DAT_DTO_COMPLETION_EVENT_DATA *done;

	t->remote[0].virtual_address -= PAGE_SIZE;
	map(test, t, DMA_FROM_DEVICE);
	ASSERT_OK(test, post(pair, t, 7, 0));
	done = &fx_next(test, pair->client.request_evd)->event_data.dto_completion_event_data;
	KUNIT_EXPECT_EQ(test, done->user_cookie.as_64, 7);
	KUNIT_EXPECT_NE(test, done->status, DAT_DTO_SUCCESS);
	/* An iWARP peer just ends the connection. */
	if (!fx(test)->iwarp)
		KUNIT_EXPECT_EQ(test, done->status, DAT_DTO_ERR_REMOTE_ACCESS);
	fx_wait_down(test, &pair->client);
	fx_wait_down(test, &pair->server);
	fx_expect_empty(test, pair->client.request_evd);

	ASSERT_OK(test, post(pair, t, 8, 0));
	fx_wait_flushed(test, pair->client.request_evd, 8);
	t->remote[0].virtual_address += PAGE_SIZE;
	fx_reconnect(test, pair);
	write_and_read_back(test, pair, t, 1);
}

static void each_ends_once_under_a_disconnect(struct kunit *test)
{
	struct transfer *t = new_transfer(test, SZ_32K, 5, 3000);
	struct fx_pair *pair = prepared_pair(test, t, 4);
	const DAT_EVENT_DATA *data;
	int round, i;

	for (round = 0; round < FX_ROUNDS / 2; round++) {
		map(test, t, round & 1 ? DMA_TO_DEVICE : DMA_FROM_DEVICE);
		for (i = 0; i < 4; i++)
			ASSERT_OK(test, post(pair, t, i, 0));
		fx_pause(2 * round);
		ASSERT_OK(test, dat_ep_drain(pair->client.ep));
		for (i = 0; i < 4; i++) {
			data = &fx_next(test, pair->client.request_evd)->event_data;
			KUNIT_EXPECT_EQ(test, data->dto_completion_event_data.user_cookie.as_64, i);
		}
		fx_expect_empty(test, pair->client.request_evd);
		fx_wait_down(test, &pair->client);
		fx_wait_down(test, &pair->server);
		fx_reconnect(test, pair);
	}
}

static void preparing_checks_arguments(struct kunit *test)
{
	struct dat_rdma_sg_shape shape = { SZ_64K, 16, 0, 1 }, empty = { 1, 1 };
	struct dat_rdma_sg_shape vast = { U32_MAX, U32_MAX, U32_MAX, U32_MAX };
	DAT_EP_HANDLE ep = fx_end(test, NULL)->ep, bare;
	DAT_COUNT slots = 0;

	EXPECT_RET(test, dat_ep_prepare_rdma_sg(NULL, &shape, 1, NULL), BAD_HANDLE(EP));
	EXPECT_RET(test, dat_ep_prepare_rdma_sg(ep, NULL, 1, NULL), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_prepare_rdma_sg(ep, &empty, 1, NULL), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_prepare_rdma_sg(ep, &vast, 1, NULL), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_prepare_rdma_sg(ep, &shape, -1, NULL), BAD_ARG(3));
	EXPECT_RET(test, dat_ep_prepare_rdma_sg(ep, &shape, INT_MAX, NULL), BAD_ARG(3));
	EXPECT_RET(test, dat_ep_prepare_rdma_sg(fx_pair(test, NULL)->client.ep, &shape, 1, NULL),
		   BAD_STATE(EP_CONNECTED));
	ASSERT_OK(test, dat_ep_create(fx(test)->ia, fx(test)->pz, NULL, NULL, NULL, NULL, &bare));
	EXPECT_RET(test, dat_ep_prepare_rdma_sg(bare, &shape, 1, NULL), BAD_STATE(EP_EVD_REQUEST));
	EXPECT_OK(test, dat_ep_prepare_rdma_sg(ep, &shape, 2, &slots));
	KUNIT_EXPECT_TRUE(test, slots >= 1 && slots <= 17);
	KUNIT_EXPECT_EQ(test, fx_ep_param(test, ep)->ep_attr.max_request_dtos, FX_DEPTH);
}

static void posting_checks_arguments(struct kunit *test)
{
	struct transfer *t = new_transfer(test, 100, 0, PAGE_SIZE);
	struct fx_pair *pair = prepared_pair(test, t, 1);
	DAT_EP_HANDLE ep = pair->client.ep;
	DAT_DTO_COOKIE none = {};

	EXPECT_RET(test, post(pair, t, 0, 0), BAD_ARG(2));
	map(test, t, DMA_BIDIRECTIONAL);
	EXPECT_RET(test, post(pair, t, 0, 0), BAD_ARG(2));
	map(test, t, DMA_TO_DEVICE);
	EXPECT_RET(test, dat_ep_post_rdma_sg(NULL, &t->mapping, 0, 1, t->remote, none, 0),
		   BAD_HANDLE(EP));
	EXPECT_RET(test, dat_ep_post_rdma_sg(ep, NULL, 0, 1, t->remote, none, 0), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_post_rdma_sg(ep, &t->mapping, 0, -1, t->remote, none, 0),
		   BAD_ARG(4));
	EXPECT_RET(test, dat_ep_post_rdma_sg(ep, &t->mapping, 0, 1, NULL, none, 0), BAD_ARG(5));
	EXPECT_RET(test, dat_ep_post_rdma_sg(ep, &t->mapping, 0, 0, NULL, none, 0),
		   FAILS(LENGTH_ERROR));
	EXPECT_RET(test, dat_ep_post_rdma_sg(ep, &t->mapping, 1, 1, t->remote, none, 0),
		   FAILS(LENGTH_ERROR));
	EXPECT_RET(test, post(pair, t, 0, DAT_COMPLETION_BARRIER_FENCE_FLAG), BAD_ARG(7));
	EXPECT_RET(test, post(prepared_pair(test, t, 0), t, 0, 0), BAD_STATE(EP_NOTREADY));
	write_and_read_back(test, pair, t, 1);
}

static struct kunit_case scatter_cases[] = {
	KUNIT_CASE(moves_any_length_at_any_alignment),
	KUNIT_CASE(moves_16_mib),
	KUNIT_CASE(offset_skips_bytes_of_a_page_mapping),
	KUNIT_CASE(prepared_number_always_fits),
	KUNIT_CASE(is_all_or_nothing),
	KUNIT_CASE(suppressed_one_has_no_event),
	KUNIT_CASE(suppressed_posts_give_their_slots_back),
	KUNIT_CASE(failed_piece_gives_the_event_its_cause),
	KUNIT_CASE(each_ends_once_under_a_disconnect),
	KUNIT_CASE(preparing_checks_arguments),
	KUNIT_CASE(posting_checks_arguments),
	{}
};

FX_SUITE(scatter, scatter_cases);
