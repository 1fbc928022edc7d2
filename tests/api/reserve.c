// SPDX-License-Identifier: GPL-2.0-only
/* Reserving slots, and waiting for room. */
#include "../lib/fixture/fixture.h"

#define DEPTH	16
#define NO_ROOM	FAILS(QUEUE_FULL)

static DAT_EP_ATTR *short_queue(struct kunit *test)
{
	DAT_EP_ATTR *attr = fx_ep_attr(test);

	attr->max_request_dtos = DEPTH;
	return attr;
}

static DAT_RETURN write(struct fx_end *end, struct fx_buf *buf, u64 cookie, u32 flags)
{
	DAT_RMR_TRIPLET remote = fx_remote(buf, 4, 4);
	DAT_LMR_TRIPLET local = fx_local(buf, 0, 4);

	return dat_ep_post_rdma_write(end->ep, 1, &local, fx_cookie(cookie), &remote, flags);
}

static void await_room(struct kunit *test, struct fx_end *end)
{
	const DAT_EVENT *event = fx_wait(test, end->request_evd, DAT_EP_ROOM_EVENT);

	KUNIT_EXPECT_PTR_EQ(test, event->event_data.dto_completion_event_data.ep_handle, end->ep);
}

static void one_event_comes_for_the_smallest_wish(struct kunit *test)
{
	struct fx_end *end = &fx_pair(test, short_queue(test))->client;

	ASSERT_OK(test, dat_ep_reserve(end->ep, DEPTH - 2));
	ASSERT_OK(test, dat_ep_reserve(end->ep, 2));
	EXPECT_RET(test, dat_ep_reserve(end->ep, 2), NO_ROOM);
	EXPECT_RET(test, dat_ep_reserve(end->ep, 5), NO_ROOM);
	ASSERT_OK(test, dat_ep_unreserve(end->ep, 1));
	fx_expect_empty(test, end->request_evd);
	ASSERT_OK(test, dat_ep_unreserve(end->ep, 1));
	await_room(test, end);
	ASSERT_OK(test, dat_ep_unreserve(end->ep, DEPTH - 2));
	fx_expect_empty(test, end->request_evd);
	EXPECT_OK(test, dat_ep_reserve(end->ep, DEPTH));
}

/* Their number is no multiple of the interval at which the provider signals by itself. */
static void silent_and_deferred_posts_give_their_room_back(struct kunit *test)
{
	const u32 flags = DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_DEFER_FLAG;
	struct fx_end *end = &fx_pair(test, short_queue(test))->client;
	struct fx_buf *buf = fx_buf(test, 8, FX_REMOTE);
	int round, i;

	ASSERT_OK(test, dat_ep_reserve(end->ep, DEPTH));
	for (round = 1; round <= DEPTH; round += 5) {
		for (i = 0; i < round; i++)
			ASSERT_OK(test, write(end, buf, i, flags));
		ASSERT_OK(test, dat_ep_unreserve(end->ep, DEPTH));
		ASSERT_RET(test, dat_ep_reserve(end->ep, DEPTH), NO_ROOM);
		await_room(test, end);
		ASSERT_OK(test, dat_ep_reserve(end->ep, DEPTH));
	}
}

static void events_without_room_keep_their_slots(struct kunit *test)
{
	struct fx_end *end = &fx_narrow_pair(test, short_queue(test))->client;
	struct fx_buf *buf = fx_buf(test, 8, FX_REMOTE);
	DAT_BOOLEAN idle;
	int i;

	for (i = 0; i < DEPTH; i++)
		ASSERT_OK(test, write(end, buf, i, 0));
	FX_AWAIT(test, !dat_ep_get_status(end->ep, NULL, NULL, &idle) && idle);
	EXPECT_RET(test, dat_ep_reserve(end->ep, 2), NO_ROOM);
	EXPECT_RET(test, dat_ep_reserve(end->ep, 2), NO_ROOM);
	for (i = 0; i < DEPTH; i++)
		fx_wait_ok(test, end->request_evd, i);
	await_room(test, end);
	fx_expect_empty(test, end->request_evd);
	EXPECT_OK(test, dat_ep_reserve(end->ep, DEPTH));
}

static void end_of_the_connection_wakes_the_waiters(struct kunit *test)
{
	struct fx_pair *pair = fx_pair(test, short_queue(test));

	ASSERT_OK(test, dat_ep_reserve(pair->client.ep, DEPTH));
	EXPECT_RET(test, dat_ep_reserve(pair->client.ep, 1), NO_ROOM);
	fx_hang_up(test, pair);
	await_room(test, &pair->client);
	EXPECT_RET(test, dat_ep_reserve(pair->client.ep, 1), NO_ROOM);
	fx_expect_empty(test, pair->client.request_evd);
	EXPECT_OK(test, dat_ep_unreserve(pair->client.ep, DEPTH));
	await_room(test, &pair->client);
}

/* The first is in the ring, and the second waits for room in it. */
static void free_takes_the_events_along(struct kunit *test)
{
	struct fx_end *end = &fx_narrow_pair(test, short_queue(test))->client;
	int i;

	for (i = 0; i < 2; i++) {
		ASSERT_OK(test, dat_ep_reserve(end->ep, DEPTH));
		EXPECT_RET(test, dat_ep_reserve(end->ep, 1), NO_ROOM);
		ASSERT_OK(test, dat_ep_unreserve(end->ep, DEPTH));
	}
	ASSERT_OK(test, dat_ep_free(end->ep));
	fx_expect_empty(test, end->request_evd);
}

static void arguments_are_checked(struct kunit *test)
{
	DAT_EP_HANDLE ep = fx_pair(test, short_queue(test))->client.ep;

	EXPECT_RET(test, dat_ep_reserve(fx(test)->pz, 1), BAD_HANDLE(EP));
	EXPECT_RET(test, dat_ep_unreserve(fx(test)->pz, 1), BAD_HANDLE(EP));
	EXPECT_RET(test, dat_ep_reserve(fx_end(test, NULL)->ep, 1), BAD_STATE(EP_UNCONNECTED));
	EXPECT_RET(test, dat_ep_reserve(ep, 0), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_reserve(ep, -1), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_reserve(ep, DEPTH + 1), BAD_ARG(2));
	ASSERT_OK(test, dat_ep_reserve(ep, 2));
	EXPECT_RET(test, dat_ep_unreserve(ep, 0), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_unreserve(ep, 3), BAD_ARG(2));
	EXPECT_OK(test, dat_ep_unreserve(ep, 2));
}

static struct kunit_case reserve_cases[] = {
	KUNIT_CASE(one_event_comes_for_the_smallest_wish),
	KUNIT_CASE(silent_and_deferred_posts_give_their_room_back),
	KUNIT_CASE(events_without_room_keep_their_slots),
	KUNIT_CASE(end_of_the_connection_wakes_the_waiters),
	KUNIT_CASE(free_takes_the_events_along),
	KUNIT_CASE(arguments_are_checked),
	{}
};

FX_SUITE(reserve, reserve_cases);
