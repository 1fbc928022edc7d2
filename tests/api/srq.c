// SPDX-License-Identifier: GPL-2.0-only
/* Shared receive queues and watermarks. */
#include "../lib/fixture/fixture.h"

#define DEPTH	8
#define SLOT	16

/* An SRQ whose buffer with the cookie n is slot n of @sink. */
struct pool {
	DAT_SRQ_HANDLE srq;
	struct fx_buf *sink;
	struct fx_buf *source;
};

static DAT_RETURN supply(struct pool *pool, int slot)
{
	DAT_LMR_TRIPLET sink = fx_local(pool->sink, slot * SLOT, SLOT);

	return dat_srq_post_recv(pool->srq, 1, &sink, fx_cookie(slot));
}

static struct pool *new_pool(struct kunit *test, int buffers)
{
	struct pool *pool = fx_alloc(test, sizeof(*pool));
	int i;

	pool->srq = fx_srq(test, DEPTH);
	pool->sink = fx_buf(test, FX_DEPTH * SLOT, FX_LOCAL);
	pool->source = fx_buf(test, SLOT + 1, FX_LOCAL);
	fx_fill(pool->source->data, SLOT, 1);
	for (i = 0; i < buffers; i++)
		ASSERT_OK(test, supply(pool, i));
	return pool;
}

static struct fx_pair *join(struct kunit *test, struct pool *pool, const DAT_EP_ATTR *attr)
{
	struct fx_pair *pair = fx_alloc(test, sizeof(*pair));

	pair->server.srq = pool->srq;
	fx_end_init(test, &pair->server, attr);
	fx_end_init(test, &pair->client, NULL);
	fx_connect(test, &pair->client, &pair->server);
	return pair;
}

static void send(struct kunit *test, struct pool *pool, struct fx_pair *pair, int count)
{
	while (count--) {
		ASSERT_OK(test, fx_send(pair->client.ep, fx_local(pool->source, 0, SLOT), 0));
		fx_wait_ok(test, pair->client.request_evd, 0);
	}
}

/* Takes the next message, and returns its slot. */
static int take(struct kunit *test, struct pool *pool, struct fx_pair *pair)
{
	const DAT_EVENT *event = fx_wait(test, pair->server.recv_evd, DAT_DTO_COMPLETION_EVENT);
	const DAT_DTO_COMPLETION_EVENT_DATA *dto = &event->event_data.dto_completion_event_data;
	u64 slot = dto->user_cookie.as_64;

	KUNIT_ASSERT_EQ(test, dto->status, DAT_DTO_SUCCESS);
	KUNIT_EXPECT_PTR_EQ(test, dto->ep_handle, pair->server.ep);
	KUNIT_EXPECT_EQ(test, dto->operation, DAT_DTO_RECEIVE);
	KUNIT_EXPECT_EQ(test, dto->transfered_length, SLOT);
	KUNIT_ASSERT_LT(test, slot, FX_DEPTH);
	KUNIT_EXPECT_TRUE(test, fx_filled(pool->sink->data + slot * SLOT, SLOT, 1));
	return slot;
}

/* Sends @count messages, and returns the set of the slots that they took. */
static u64 use_up(struct kunit *test, struct pool *pool, struct fx_pair *pair, int count)
{
	u64 slots = 0;

	send(test, pool, pair, count);
	while (count--)
		slots |= BIT_ULL(take(test, pool, pair));
	return slots;
}

static DAT_SRQ_PARAM query(struct kunit *test, struct pool *pool)
{
	DAT_SRQ_PARAM param;

	ASSERT_OK(test, dat_srq_query(pool->srq, DAT_SRQ_FIELD_ALL, &param));
	return param;
}

static DAT_COUNT held(struct kunit *test, struct fx_pair *pair)
{
	DAT_COUNT count, span;

	ASSERT_OK(test, dat_ep_recv_query(pair->server.ep, &count, &span));
	KUNIT_EXPECT_GE(test, span, count);
	return count;
}

static void expect_watermark(struct kunit *test, DAT_HANDLE handle, DAT_COUNT reason)
{
	const DAT_EVENT *event = fx_wait(test, fx(test)->async_evd,
					 DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR);

	KUNIT_EXPECT_PTR_EQ(test, event->event_data.asynch_error_event_data.dat_handle, handle);
	KUNIT_EXPECT_EQ(test, event->event_data.asynch_error_event_data.reason, reason);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), 0);
}

static void expect_no_watermark(struct kunit *test)
{
	fx_settle();
	fx_expect_empty(test, fx(test)->async_evd);
}

static DAT_RETURN try_create(struct kunit *test, DAT_COUNT size, DAT_COUNT segments, DAT_COUNT low)
{
	DAT_SRQ_ATTR attr = { size, segments, low };
	DAT_SRQ_HANDLE srq;

	return dat_srq_create(fx(test)->ia, fx(test)->pz, &attr, &srq) ?: dat_srq_free(srq);
}

static void create_and_query(struct kunit *test)
{
	const DAT_IA_ATTR *most = &fx(test)->ia_attr;
	struct pool *pool = new_pool(test, 3);
	DAT_SRQ_PARAM param = query(test, pool);
	DAT_SRQ_ATTR attr = { 1, 1 };
	DAT_SRQ_HANDLE srq;

	KUNIT_EXPECT_PTR_EQ(test, param.ia_handle, fx(test)->ia);
	KUNIT_EXPECT_PTR_EQ(test, param.pz_handle, fx(test)->pz);
	KUNIT_EXPECT_EQ(test, param.srq_state, DAT_SRQ_STATE_OPERATIONAL);
	KUNIT_EXPECT_EQ(test, param.max_recv_dtos, DEPTH);
	KUNIT_EXPECT_EQ(test, param.max_recv_iov, fx_segments(test));
	KUNIT_EXPECT_EQ(test, param.low_watermark, 0);
	KUNIT_EXPECT_EQ(test, param.available_dto_count, 3);
	KUNIT_EXPECT_EQ(test, param.outstanding_dto_count, 3);

	EXPECT_RET(test, try_create(test, 0, 1, 0), BAD_ARG(3));
	EXPECT_RET(test, try_create(test, most->max_recv_per_srq + 1, 1, 0), BAD_ARG(3));
	EXPECT_RET(test, try_create(test, 1, -1, 0), BAD_ARG(3));
	EXPECT_RET(test, try_create(test, 1, 1000, 0), BAD_ARG(3));
	EXPECT_RET(test, try_create(test, 1, 1, -1), BAD_ARG(3));
	EXPECT_RET(test, try_create(test, 1, 1, 2), BAD_ARG(3));
	EXPECT_RET(test, dat_srq_create(fx(test)->ia, fx(test)->pz, NULL, &srq), BAD_ARG(3));
	EXPECT_RET(test, dat_srq_create(fx(test)->ia, fx(test)->pz, &attr, NULL), BAD_ARG(4));
	EXPECT_OK(test, try_create(test, most->max_recv_per_srq, 1, 0));

	/* Its buffers hold their LMR, until they go with it. */
	EXPECT_RET(test, dat_lmr_free(pool->sink->lmr), BAD_STATE(LMR_IN_USE));
	EXPECT_OK(test, dat_srq_free(pool->srq));
	EXPECT_OK(test, dat_lmr_free(pool->sink->lmr));
}

static DAT_RETURN try_ep(struct kunit *test, struct fx_end *like, DAT_PZ_HANDLE pz,
			 const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep)
{
	return dat_ep_create_with_srq(fx(test)->ia, pz, like->recv_evd, like->request_evd,
				      like->connect_evd, like->srq, attr, ep);
}

static void ep_on_an_srq(struct kunit *test)
{
	struct fx_end end = { .srq = fx_srq(test, DEPTH) };
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	DAT_PZ_HANDLE pz = fx(test)->pz;
	DAT_EP_HANDLE ep;

	attr->max_recv_iov = 1000;
	fx_end_init(test, &end, attr);
	KUNIT_EXPECT_PTR_EQ(test, fx_ep_param(test, end.ep)->srq_handle, end.srq);
	EXPECT_RET(test, dat_ep_post_recv(end.ep, 0, NULL, fx_cookie(0), 0), BAD_STATE(SRQ_IN_USE));

	EXPECT_RET(test, try_ep(test, &end, pz, NULL, &ep), BAD_ARG(7));
	EXPECT_RET(test, try_ep(test, &end, pz, attr, NULL), BAD_ARG(8));
	KUNIT_ASSERT_FALSE(test, fx(test)->provider_attr.srq_ep_pz_difference_supported);
	EXPECT_RET(test, try_ep(test, &end, fx_pz(test), attr, &ep), BAD_ARG(2));
	attr->qos = DAT_QOS_PREMIUM;
	EXPECT_RET(test, try_ep(test, &end, pz, attr, &ep), FAILS(MODEL_NOT_SUPPORTED));
	attr->qos = DAT_QOS_BEST_EFFORT;
	attr->srq_soft_hw = -3;
	EXPECT_RET(test, try_ep(test, &end, pz, attr, &ep), BAD_ARG(7));

	EXPECT_RET(test, dat_srq_free(end.srq), BAD_STATE(SRQ_IN_USE));
	ASSERT_OK(test, dat_ep_free(end.ep));
	EXPECT_OK(test, dat_srq_free(end.srq));
}

static void post_checks_arguments(struct kunit *test)
{
	struct fx_buf *foreign = fx_register(test, fx_pz(test), fx_alloc(test, 8), 8, FX_LOCAL);
	DAT_LMR_TRIPLET iov[FX_SEGMENTS + 1] = {};
	const DAT_CONTEXT cookie = fx_cookie(99);
	struct pool *pool = new_pool(test, 0);
	DAT_SRQ_HANDLE srq = pool->srq;
	int i;

	EXPECT_RET(test, dat_srq_post_recv(srq, -1, iov, cookie), BAD_ARG(2));
	EXPECT_RET(test, dat_srq_post_recv(srq, FX_SEGMENTS + 1, iov, cookie), BAD_ARG(2));
	EXPECT_RET(test, dat_srq_post_recv(srq, 1, NULL, cookie), BAD_ARG(3));
	iov[1] = fx_local(pool->sink, 1, pool->sink->size);
	EXPECT_RET(test, dat_srq_post_recv(srq, 2, iov, cookie), BAD_ARG(3));
	iov[1] = fx_local(foreign, 0, 8);
	EXPECT_RET(test, dat_srq_post_recv(srq, 2, iov, cookie), FAILS(PROTECTION_VIOLATION));
	iov[1].lmr_context = ~iov[1].lmr_context;
	EXPECT_RET(test, dat_srq_post_recv(srq, 2, iov, cookie), NO_RIGHT(WRITE));
	iov[1] = fx_local(fx_buf(test, 8, 0), 0, 8);
	EXPECT_RET(test, dat_srq_post_recv(srq, 2, iov, cookie), NO_RIGHT(WRITE));

	for (i = 0; i < DEPTH; i++)
		ASSERT_OK(test, supply(pool, i));
	EXPECT_RET(test, supply(pool, DEPTH), NO_RESOURCE(MEMORY));
}

static void buffer_of_several_segments(struct kunit *test)
{
	struct pool *pool = new_pool(test, 0);
	struct fx_pair *pair = join(test, pool, NULL);
	DAT_LMR_TRIPLET iov[] = { fx_local(pool->sink, 0, 5), fx_local(pool->sink, 5, SLOT - 5) };

	ASSERT_OK(test, dat_srq_post_recv(pool->srq, 2, iov, fx_cookie(0)));
	KUNIT_EXPECT_EQ(test, use_up(test, pool, pair, 1), 1);
	ASSERT_OK(test, dat_srq_post_recv(pool->srq, 0, NULL, fx_cookie(1)));
	ASSERT_OK(test, dat_ep_post_send(pair->client.ep, 0, NULL, fx_cookie(0), 0));
	KUNIT_EXPECT_EQ(test, fx_wait_ok(test, pair->server.recv_evd, 1)->transfered_length, 0);
}

static void eps_share_the_buffers(struct kunit *test)
{
	struct pool *pool = new_pool(test, DEPTH);
	struct fx_pair *a, *b;
	int round;

	fx_use_family(test);
	a = join(test, pool, NULL);
	b = join(test, pool, NULL);
	for (round = 0; round < 6; round++) {
		send(test, pool, a, 2);
		send(test, pool, b, 1);
		FX_AWAIT(test, held(test, a) == 2 && held(test, b) == 1);
		KUNIT_EXPECT_EQ(test, query(test, pool).available_dto_count, DEPTH - 3);
		KUNIT_EXPECT_EQ(test, query(test, pool).outstanding_dto_count, DEPTH);
		EXPECT_RET(test, supply(pool, 0), NO_RESOURCE(MEMORY));

		ASSERT_OK(test, supply(pool, take(test, pool, b)));
		ASSERT_OK(test, supply(pool, take(test, pool, a)));
		KUNIT_EXPECT_EQ(test, held(test, a), 1);
		ASSERT_OK(test, supply(pool, take(test, pool, a)));
	}
	fx_exchange(test, &a->server, &a->client);
}

static void leaving_ep_loses_no_buffer(struct kunit *test)
{
	struct pool *pool = new_pool(test, DEPTH);
	struct fx_pair *pair = join(test, pool, NULL), *freed = join(test, pool, NULL);
	u64 slots;

	send(test, pool, pair, 1);
	fx_hang_up(test, pair);
	slots = BIT_ULL(take(test, pool, pair));
	fx_expect_empty(test, pair->server.recv_evd);

	/* These two events are dropped, so their buffers go back. */
	send(test, pool, freed, 2);
	FX_AWAIT(test, held(test, freed) == 2);
	ASSERT_OK(test, dat_ep_free(freed->server.ep));
	KUNIT_EXPECT_EQ(test, query(test, pool).available_dto_count, DEPTH - 1);

	fx_reconnect(test, pair);
	slots |= use_up(test, pool, pair, DEPTH - 1);
	KUNIT_EXPECT_EQ(test, slots, GENMASK_ULL(DEPTH - 1, 0));
	KUNIT_EXPECT_EQ(test, query(test, pool).outstanding_dto_count, 0);
}

/* The buffer comes back with an event, or else goes to the EP that stays. */
static void ep_leaves_in_the_middle_of_a_message(struct kunit *test)
{
	const size_t size = SZ_512K;
	DAT_PZ_HANDLE pz = fx(test)->pz;
	struct fx_buf *source = fx_register(test, pz, fx_vmalloc(test, size), size, FX_LOCAL);
	struct fx_buf *sink = fx_register(test, pz, fx_vmalloc(test, size), size, FX_LOCAL);
	DAT_LMR_TRIPLET large = fx_local(sink, 0, size);
	struct pool *pool = new_pool(test, 0);
	struct fx_pair *leaver = join(test, pool, NULL), *stayer = join(test, pool, NULL);
	DAT_EVENT event;

	ASSERT_OK(test, dat_srq_post_recv(pool->srq, 1, &large, fx_cookie(99)));
	ASSERT_OK(test, supply(pool, 0));
	source->data[0] = 1;
	ASSERT_OK(test, fx_send(leaver->client.ep, fx_local(source, 0, size), 0));
	FX_AWAIT(test, READ_ONCE(sink->data[0]));
	ASSERT_OK(test, dat_ep_drain(leaver->server.ep));

	KUNIT_EXPECT_EQ(test, use_up(test, pool, stayer, 1), 1);
	if (dat_evd_dequeue(leaver->server.recv_evd, &event)) {
		send(test, pool, stayer, 1);
		fx_wait_ok(test, stayer->server.recv_evd, 99);
	}
	KUNIT_EXPECT_EQ(test, query(test, pool).outstanding_dto_count, 0);
}

static void eps_share_an_evd_too(struct kunit *test)
{
	struct pool *pool = new_pool(test, 3);
	struct fx_pair *first = join(test, pool, NULL);
	struct fx_pair second = { *fx_end(test, NULL), first->server };

	fx_end_init(test, &second.server, NULL);
	fx_connect(test, &second.client, &second.server);
	KUNIT_EXPECT_EQ(test, use_up(test, pool, &second, 1), 0x1);
	KUNIT_EXPECT_EQ(test, use_up(test, pool, first, 1), 0x2);
	ASSERT_OK(test, dat_ep_free(first->server.ep));
	KUNIT_EXPECT_EQ(test, use_up(test, pool, &second, 1), 0x4);
}

static void message_invalidates_a_key(struct kunit *test)
{
	struct pool *pool = new_pool(test, 1);
	struct fx_pair *pair = join(test, pool, NULL);
	DAT_LMR_TRIPLET part = fx_local(pool->source, 0, SLOT);
	DAT_RMR_CONTEXT key;
	DAT_RMR_HANDLE rmr;

	ASSERT_OK(test, dat_rmr_create(fx(test)->pz, &rmr));
	ASSERT_OK(test, dat_rmr_bind(rmr, pool->source->lmr, &part, FX_REMOTE, DAT_VA_TYPE_VA,
				     pair->server.ep, fx_cookie(0), 0, &key));
	fx_wait(test, pair->server.request_evd, DAT_RMR_BIND_COMPLETION_EVENT);
	ASSERT_OK(test, dat_ep_post_send_with_invalidate(pair->client.ep, 0, NULL, fx_cookie(0), 0,
							 DAT_TRUE, key));
	KUNIT_EXPECT_EQ(test, fx_wait_ok(test, pair->server.recv_evd, 0)->rmr_context, key);
	EXPECT_OK(test, dat_lmr_free(pool->source->lmr));
}

static void oversized_message_breaks_one_ep(struct kunit *test)
{
	struct pool *pool = new_pool(test, 3);
	struct fx_pair *victim = join(test, pool, NULL), *other = join(test, pool, NULL);

	ASSERT_OK(test, fx_send(victim->client.ep, fx_local(pool->source, 0, SLOT + 1), 0));
	fx_wait_dto(test, victim->server.recv_evd, 0, DAT_DTO_ERR_LOCAL_LENGTH);
	fx_wait_broken(test, &victim->server);
	fx_expect_empty(test, victim->server.recv_evd);
	KUNIT_EXPECT_EQ(test, use_up(test, pool, other, 2), 0x6);
}

static void resize_keeps_the_buffers(struct kunit *test)
{
	const int larger = 5 * DEPTH;
	struct pool *pool = new_pool(test, DEPTH);
	struct fx_pair *pair = join(test, pool, NULL);
	DAT_SRQ_HANDLE srq = pool->srq;
	int i;

	EXPECT_RET(test, dat_srq_resize(srq, 0), BAD_ARG(2));
	EXPECT_RET(test, dat_srq_resize(srq, fx(test)->ia_attr.max_recv_per_srq + 1), BAD_ARG(2));
	EXPECT_RET(test, dat_srq_resize(srq, DEPTH - 1), FAILS(INVALID_STATE));
	ASSERT_OK(test, dat_srq_resize(srq, larger));
	KUNIT_EXPECT_GE(test, query(test, pool).max_recv_dtos, larger);
	for (i = DEPTH; i < larger; i++)
		ASSERT_OK(test, supply(pool, i));
	KUNIT_EXPECT_EQ(test, use_up(test, pool, pair, larger), GENMASK_ULL(larger - 1, 0));

	ASSERT_OK(test, dat_srq_set_lw(srq, 4));
	EXPECT_RET(test, dat_srq_resize(srq, 3), FAILS(INVALID_STATE));
	EXPECT_OK(test, dat_srq_resize(srq, 4));
	ASSERT_OK(test, supply(pool, 0));
	KUNIT_EXPECT_EQ(test, use_up(test, pool, pair, 1), 1);
}

/* The device's own queue cannot grow under an EP, so buffers take turns in it. */
static void resize_far_beyond_the_first_size(struct kunit *test)
{
	struct pool *pool = new_pool(test, 0);
	struct fx_pair *pair = join(test, pool, NULL);
	const int size = 300, batch = 50;
	DAT_EP_HANDLE ep = pair->client.ep;
	int done, i;

	ASSERT_OK(test, dat_srq_resize(pool->srq, size));
	for (i = 0; i < size; i++)
		ASSERT_OK(test, dat_srq_post_recv(pool->srq, 0, NULL, fx_cookie(i)));
	for (done = 0; done < size; done += batch) {
		for (i = 0; i < batch; i++)
			ASSERT_OK(test, dat_ep_post_send(ep, 0, NULL, fx_cookie(i), 0));
		for (i = 0; i < batch; i++) {
			fx_wait_ok(test, pair->server.recv_evd, done + i);
			fx_wait_ok(test, pair->client.request_evd, i);
		}
	}
	fx_hang_up(test, pair);
	fx_reconnect(test, pair);
	ASSERT_OK(test, supply(pool, 0));
	KUNIT_EXPECT_EQ(test, use_up(test, pool, pair, 1), 1);
}

static void low_watermark_fires_once(struct kunit *test)
{
	struct pool *pool = new_pool(test, 6);
	struct fx_pair *pair = join(test, pool, NULL);

	EXPECT_RET(test, dat_srq_set_lw(pool->srq, -1), BAD_ARG(2));
	EXPECT_RET(test, dat_srq_set_lw(pool->srq, DEPTH + 1), BAD_ARG(2));
	ASSERT_OK(test, dat_srq_set_lw(pool->srq, 5));
	KUNIT_EXPECT_EQ(test, query(test, pool).low_watermark, 5);
	use_up(test, pool, pair, 1);
	expect_no_watermark(test);
	send(test, pool, pair, 2);
	expect_watermark(test, pool->srq, DAT_SRQ_LOW_WATERMARK_EVENT);
	expect_no_watermark(test);

	ASSERT_OK(test, dat_srq_set_lw(pool->srq, 4));
	expect_watermark(test, pool->srq, DAT_SRQ_LOW_WATERMARK_EVENT);
	ASSERT_OK(test, dat_srq_set_lw(pool->srq, 2));
	ASSERT_OK(test, dat_srq_set_lw(pool->srq, 0));
	send(test, pool, pair, 3);
	expect_no_watermark(test);
}

static void soft_watermark_fires_once(struct kunit *test)
{
	struct pool *pool = new_pool(test, DEPTH);
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fx_pair *pair;
	DAT_EP_HANDLE ep;

	attr->srq_soft_hw = 2;
	pair = join(test, pool, attr);
	ep = pair->server.ep;
	EXPECT_RET(test, dat_ep_set_watermark(ep, -2, 1), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_set_watermark(ep, 1, -2), BAD_ARG(3));
	send(test, pool, pair, 2);
	expect_no_watermark(test);
	send(test, pool, pair, 2);
	expect_watermark(test, ep, DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
	expect_no_watermark(test);

	FX_AWAIT(test, held(test, pair) == 4);
	ASSERT_OK(test, dat_ep_set_watermark(ep, 3, DAT_WATERMARK_INFINITE));
	expect_watermark(test, ep, DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
	KUNIT_EXPECT_EQ(test, fx_ep_param(test, ep)->ep_attr.srq_soft_hw, 3);
	fx_expect_state(test, ep, CONNECTED);
}

static void zeroed_attributes_set_no_watermark(struct kunit *test)
{
	struct pool *pool = new_pool(test, DEPTH);
	DAT_EP_ATTR *attr = fx_ep_attr(test);

	attr->srq_soft_hw = 0;
	send(test, pool, join(test, pool, attr), 2);
	expect_no_watermark(test);
}

static void hard_watermark_breaks(struct kunit *test)
{
	struct pool *pool = new_pool(test, DEPTH);
	struct fx_pair *greedy = join(test, pool, NULL), *caught = join(test, pool, NULL);

	ASSERT_OK(test, dat_ep_set_watermark(greedy->server.ep, DAT_WATERMARK_INFINITE, 1));
	use_up(test, pool, greedy, 1);
	send(test, pool, greedy, 1);
	fx_settle();
	fx_expect_state(test, greedy->server.ep, CONNECTED);
	ASSERT_OK(test, fx_send(greedy->client.ep, fx_local(pool->source, 0, SLOT), 0));
	fx_wait_broken(test, &greedy->server);
	fx_wait_down(test, &greedy->client);
	take(test, pool, greedy);
	take(test, pool, greedy);

	send(test, pool, caught, 1);
	FX_AWAIT(test, held(test, caught) == 1);
	ASSERT_OK(test, dat_ep_set_watermark(caught->server.ep, DAT_WATERMARK_INFINITE, 0));
	fx_wait_broken(test, &caught->server);
}

static struct kunit_case srq_cases[] = {
	KUNIT_CASE(create_and_query),
	KUNIT_CASE(ep_on_an_srq),
	KUNIT_CASE(post_checks_arguments),
	KUNIT_CASE(buffer_of_several_segments),
	FX_FAMILY_CASE(eps_share_the_buffers),
	KUNIT_CASE(leaving_ep_loses_no_buffer),
	KUNIT_CASE(ep_leaves_in_the_middle_of_a_message),
	KUNIT_CASE(eps_share_an_evd_too),
	KUNIT_CASE(message_invalidates_a_key),
	KUNIT_CASE(oversized_message_breaks_one_ep),
	KUNIT_CASE(resize_keeps_the_buffers),
	KUNIT_CASE(resize_far_beyond_the_first_size),
	KUNIT_CASE(low_watermark_fires_once),
	KUNIT_CASE(soft_watermark_fires_once),
	KUNIT_CASE(zeroed_attributes_set_no_watermark),
	KUNIT_CASE(hard_watermark_breaks),
	{}
};

FX_SUITE(srq, srq_cases);
