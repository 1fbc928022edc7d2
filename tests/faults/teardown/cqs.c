// SPDX-License-Identifier: GPL-2.0-only
/* The CQs behind an EVD: how they grow, and when one cannot be had or fails. */
#include "common.h"

#define SMALL_CQ	(2 * FX_DEPTH)
/* The largest that is made for growth alone */
#define LARGE_CQ	16383

static struct fx_pair *pair_on(struct kunit *test, const struct fx_end *evds,
			       struct fx_listener *listener, const DAT_EP_ATTR *attr)
{
	struct fx_pair *pair = fx_alloc(test, sizeof(*pair));

	pair->client = *evds;
	pair->server = *evds;
	fx_end_init(test, &pair->client, attr);
	fx_end_init(test, &pair->server, attr);
	fx_accept(test, fx_request(test, &pair->client, listener), &pair->client, &pair->server);
	return pair;
}

static void smaller_cq_is_tried(struct kunit *test)
{
	struct fx_end *evds = fx_end(test, NULL);
	struct fx_listener *listener = fx_listen(test);
	struct fx_pair *pairs[6];
	int i;

	strict_largest_cq();
	strict_limit_cqs(SMALL_CQ);
	for (i = 0; i < ARRAY_SIZE(pairs); i++)
		pairs[i] = pair_on(test, evds, listener, NULL);
	KUNIT_EXPECT_GT(test, strict_largest_cq(), SMALL_CQ);
	for (i = 0; i < ARRAY_SIZE(pairs); i++)
		fx_exchange(test, &pairs[i]->client, &pairs[i]->server);
}

static void no_cq_fails_only_the_attempt(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);

	strict_limit_cqs(FX_DEPTH - 1);
	ASSERT_OK(test, fx_dial(test, client->ep, fx_listen(test)->qual));
	KUNIT_EXPECT_EQ(test, dat_event_errno(fx_next(test, client->connect_evd)), -ENOMEM);
	strict_limit_cqs(0);
	ASSERT_OK(test, dat_ep_reset(client->ep));
	fx_connect(test, client, server);
	fx_exchange(test, client, server);
}

static void expect_cqs_in_proportion(struct kunit *test, int eps, int depth)
{
	const int each = 2 * depth + 2;
	struct fx_listener *listener = fx_listen(test);
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fx_end evds = {};
	int made;

	evds.recv_evd = fx_evd(test, 8, ALL_STREAMS);
	evds.request_evd = evds.recv_evd;
	evds.connect_evd = evds.recv_evd;
	attr->max_recv_dtos = depth;
	attr->max_request_dtos = depth;
	attr->max_recv_iov = 1;
	attr->max_request_iov = 1;
	attr->max_rdma_read_iov = 1;
	attr->max_rdma_write_iov = 1;
	strict_largest_cq();
	for (made = 2; made <= eps; made += 2) {
		pair_on(test, &evds, listener, attr);
		KUNIT_ASSERT_LE(test, strict_cq_entries(), made * each * 9 / 8 + 2 * LARGE_CQ);
		if (made % 1000 == 0)
			kunit_info(test, "%d EPs: %u entries", made, strict_cq_entries());
	}
	KUNIT_EXPECT_EQ(test, strict_largest_cq(), LARGE_CQ);
}

static void cqs_stay_in_proportion(struct kunit *test)
{
	expect_cqs_in_proportion(test, 40, 1000);
}

static void cqs_stay_in_proportion_to_20000_eps(struct kunit *test)
{
	only_in_soak(test);
	if (fx(test)->iwarp)
		kunit_skip(test, "siw would need 20,000 sockets, and show no more than rxe");
	expect_cqs_in_proportion(test, 20000, 16);
}

static void async_evd_outlives_a_failed_cq(struct kunit *test)
{
	struct fx_end client = { .request_evd = fx_evd(test, 8, ALL_STREAMS) };
	struct fx_buf *buf = fx_buf(test, 16, FX_REMOTE);
	DAT_EVD_HANDLE evd = client.request_evd;
	const DAT_EVENT *event;
	DAT_SRQ_HANDLE srq;

	fx_end_init(test, &client, NULL);
	fx_connect(test, &client, fx_end(test, NULL));
	strict_inject(STRICT_CQ_ERROR, 0, 1);
	ASSERT_OK(test, fx_write(client.ep, fx_local(buf, 0, 8), fx_remote(buf, 8, 8), 1));
	fx_wait_broken(test, &client);
	do
		event = fx_next(test, fx(test)->async_evd);
	while (event->event_number != DAT_ASYNC_ERROR_EVD_OVERFLOW);
	KUNIT_EXPECT_PTR_EQ(test, named_by(event), evd);

	event = fx_wait(test, evd, DAT_DTO_COMPLETION_EVENT);
	KUNIT_EXPECT_LT(test, dat_event_errno(event), 0);
	send_events_to(test, evd);
	srq = starved_srq(test);
	KUNIT_EXPECT_PTR_EQ(test, named_by(fx_next(test, evd)), srq);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(smaller_cq_is_tried),
	KUNIT_CASE(no_cq_fails_only_the_attempt),
	KUNIT_CASE(cqs_stay_in_proportion),
	KUNIT_CASE(cqs_stay_in_proportion_to_20000_eps),
	KUNIT_CASE(async_evd_outlives_a_failed_cq),
	{}
};

static void lift_limit(struct kunit *test)
{
	strict_limit_cqs(0);
	faults_exit(test);
}

static struct kunit_suite cqs_suite = {
	.name = "kdapl_cqs",
	.suite_init = faults_add_layer,
	.suite_exit = faults_remove_layer,
	.init = fx_init,
	.exit = lift_limit,
	.test_cases = cases,
};

kunit_test_suite(cqs_suite);
