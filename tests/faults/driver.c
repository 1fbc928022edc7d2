// SPDX-License-Identifier: GPL-2.0-only
/* The driver fails an arm or a post, or loses completions. */
#include "faults.h"

#define CHAIN	6

static const DAT_ASYNCH_ERROR_EVENT_DATA *wait_async(struct kunit *test,
						     DAT_EVENT_NUMBER number)
{
	const DAT_EVENT *event = fx_wait(test, fx(test)->async_evd, number);

	return &event->event_data.asynch_error_event_data;
}

static void arm_fails_once(struct kunit *test)
{
	struct flow *flow = flow_start(test);

	strict_inject(STRICT_FAIL_ARM, 0, 1);
	KUNIT_EXPECT_PTR_EQ(test, flow->evd,
			    wait_async(test, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR)->dat_handle);
	flow_expect_progress(test, flow);
	fx_expect_empty(test, fx(test)->async_evd);
}

static void arm_keeps_failing(struct kunit *test)
{
	struct flow *flow = flow_start(test);

	strict_inject(STRICT_FAIL_ARM, 0, UINT_MAX);
	wait_async(test, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR);
	flow_expect_progress(test, flow);
	strict_inject(STRICT_FAIL_ARM, 0, 0);
	flow_expect_progress(test, flow);
}

static void count_upcall(void *count, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	atomic_inc(count);
}

/* Here no traffic is under way that could wake the EVD by chance. */
static void arm_fails_before_a_pause(struct kunit *test)
{
	atomic_t *upcalls = fx_alloc(test, sizeof(*upcalls));
	DAT_UPCALL_OBJECT upcall = { upcalls, count_upcall };
	struct fx_buf *buf = fx_buf(test, 128, FX_REMOTE);
	struct fx_pair *pair = fx_pair(test, NULL);
	int i;

	ASSERT_OK(test, dat_evd_modify_upcall(pair->client.request_evd,
					      DAT_UPCALL_SINGLE_INSTANCE, &upcall,
					      DAT_UPCALL_INVOC_ANY));
	fx_settle();
	strict_inject(STRICT_FAIL_ARM, 0, 1);
	for (i = 1; i <= 3; i++) {
		ASSERT_OK(test, fx_write(pair->client.ep, fx_local(buf, 0, 64),
					 fx_remote(buf, 64, 64), i));
		FX_AWAIT(test, atomic_read(upcalls) == i);
		fx_settle();
	}
	wait_async(test, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR);
}

static void cq_error_kills_one_evd(struct kunit *test)
{
	struct fx_pair *victim = fx_pair(test, NULL), *other = fx_pair(test, NULL);
	struct fx_buf *buf = fx_buf(test, 128, FX_REMOTE);
	DAT_EVD_HANDLE evd = victim->client.request_evd;
	const DAT_ASYNCH_ERROR_EVENT_DATA *error;
	DAT_EVENT event;

	strict_inject(STRICT_CQ_ERROR, 0, 1);
	ASSERT_OK(test, fx_write(victim->client.ep, fx_local(buf, 0, 64),
				 fx_remote(buf, 64, 64), 1));
	FX_AWAIT(test, DAT_GET_TYPE(dat_evd_dequeue(evd, &event)) != DAT_QUEUE_EMPTY);
	EXPECT_RET(test, dat_evd_dequeue(evd, &event), FAILS(INVALID_STATE));
	error = wait_async(test, DAT_ASYNC_ERROR_EVD_OVERFLOW);
	KUNIT_EXPECT_PTR_EQ(test, error->dat_handle, evd);
	KUNIT_EXPECT_EQ(test, error->reason, DAT_EVD_OVERFLOW_ERROR);

	fx_exchange(test, &other->client, &other->server);

	/* The Write's completion is gone for good, and nothing waits for it. */
	ASSERT_OK(test, dat_ep_drain(victim->client.ep));
	fx_wait_down(test, &victim->client);
	ASSERT_OK(test, dat_lmr_free(buf->lmr));
	ASSERT_OK(test, dat_ep_free(victim->client.ep));
	ASSERT_OK(test, dat_evd_free(evd));
}

/* It would go on taking buffers whose events nobody gets. */
static void cq_error_ends_an_ep_on_an_srq(struct kunit *test)
{
	struct fx_end *client = fx_alloc(test, sizeof(*client));
	struct fx_end *server = fx_alloc(test, sizeof(*server));
	struct fx_buf *buf = fx_buf(test, 128, FX_LOCAL);
	DAT_LMR_TRIPLET sink = fx_local(buf, 64, 64);

	/* Nobody polls this one, so the fault is left for the receive's CQ. */
	ASSERT_OK(test, dat_evd_kcreate_ex(fx(test)->ia, FX_DEPTH, DAT_UPCALL_DISABLE, NULL,
					   DAT_EVD_DTO_FLAG, DAT_EVD_CONTEXT_POLLED,
					   DAT_COMP_VECTOR_ANY, &client->request_evd));
	server->srq = fx_srq(test, 4);
	fx_end_init(test, client, NULL);
	fx_end_init(test, server, NULL);
	ASSERT_OK(test, dat_srq_post_recv(server->srq, 1, &sink, fx_cookie(1)));
	fx_connect(test, client, server);
	fx_settle();

	strict_inject(STRICT_CQ_ERROR, 0, 1);
	ASSERT_OK(test, fx_send(client->ep, fx_local(buf, 0, 64), 2));
	KUNIT_EXPECT_PTR_EQ(test, wait_async(test, DAT_ASYNC_ERROR_EVD_OVERFLOW)->dat_handle,
			    server->recv_evd);
	fx_wait_broken(test, server);
}

/* Each of @count posts ends once and in order, and no success follows a failure. */
static void expect_ends(struct kunit *test, DAT_EVD_HANDLE evd, int count)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *dto;
	const DAT_EVENT *event;
	bool failed = false;
	int i;

	for (i = 0; i < count; i++) {
		event = fx_wait(test, evd, DAT_DTO_COMPLETION_EVENT);
		dto = &event->event_data.dto_completion_event_data;
		KUNIT_EXPECT_EQ(test, dto->user_cookie.as_64, i);
		KUNIT_EXPECT_FALSE(test, failed && dto->status == DAT_DTO_SUCCESS);
		failed |= dto->status != DAT_DTO_SUCCESS;
	}
}

static void reconnect(struct kunit *test, struct fx_pair *pair)
{
	struct fx_end *ends[] = { &pair->client, &pair->server };
	int i;

	for (i = 0; i < ARRAY_SIZE(ends); i++) {
		ASSERT_OK(test, dat_ep_drain(ends[i]->ep));
		fx_wait_down(test, ends[i]);
		fx_expect_empty(test, ends[i]->request_evd);
		fx_expect_empty(test, ends[i]->recv_evd);
		ASSERT_OK(test, dat_ep_reset(ends[i]->ep));
	}
	fx_connect(test, &pair->client, &pair->server);
}

static DAT_COMPLETION_FLAGS chain_flags(int i)
{
	return i < CHAIN - 1 ? DAT_COMPLETION_DEFER_FLAG : 0;
}

static void request_chain_is_cut(struct kunit *test)
{
	unsigned int cut_before = strict_counter(STRICT_CHAINS_CUT);
	struct fx_buf *buf = fx_buf(test, 128, FX_REMOTE);
	DAT_RMR_TRIPLET sink = fx_remote(buf, 64, 64);
	DAT_LMR_TRIPLET source = fx_local(buf, 0, 64);
	struct fx_pair *pair = fx_pair(test, NULL);
	int cut, i, accepted;

	for (cut = 0; cut < CHAIN; cut++) {
		strict_inject(STRICT_FAIL_SEND, cut, 1);
		for (i = 0, accepted = 0; i < CHAIN; i++)
			accepted += !dat_ep_post_rdma_write(pair->client.ep, 1, &source,
							    fx_cookie(accepted), &sink,
							    chain_flags(i));
		expect_ends(test, pair->client.request_evd, accepted);
		KUNIT_EXPECT_EQ(test, strict_pending(STRICT_FAIL_SEND), 0);
		reconnect(test, pair);
	}
	KUNIT_EXPECT_GT(test, strict_counter(STRICT_CHAINS_CUT), cut_before);
	fx_exchange(test, &pair->client, &pair->server);
}

static void receive_chain_is_cut(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 64, FX_LOCAL);
	DAT_LMR_TRIPLET sink = fx_local(buf, 0, 64);
	struct fx_pair *pair = fx_pair(test, NULL);
	int cut, i, accepted;

	for (cut = 0; cut < CHAIN; cut++) {
		strict_inject(STRICT_FAIL_RECV, cut, 1);
		for (i = 0, accepted = 0; i < CHAIN; i++)
			accepted += !dat_ep_post_recv(pair->server.ep, 1, &sink,
						      fx_cookie(accepted),
						      chain_flags(i));
		FX_AWAIT(test, !strict_pending(STRICT_FAIL_RECV));
		ASSERT_OK(test, dat_ep_drain(pair->server.ep));
		expect_ends(test, pair->server.recv_evd, accepted);
		reconnect(test, pair);
	}
	fx_exchange(test, &pair->client, &pair->server);
}

static void busy_device_gets_the_post_again(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 4 * 64, FX_REMOTE);
	struct fx_pair *pair = fx_pair(test, NULL);
	int skip;

	for (skip = 0; skip < 2; skip++) {
		/* The receive or the Send, and then the Write or the Read */
		strict_inject(STRICT_BUSY, skip, 1);
		fx_fill(buf->data, 64, skip);
		ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(buf, 64, 64), 1));
		/* On iWARP no message may come before the device has a receive for it. */
		ASSERT_OK(test, dat_ep_post_flush(pair->server.ep));
		ASSERT_OK(test, fx_send(pair->client.ep, fx_local(buf, 0, 64), 2));
		fx_wait_ok(test, pair->server.recv_evd, 1);
		fx_wait_ok(test, pair->client.request_evd, 2);
		KUNIT_EXPECT_TRUE(test, fx_filled(buf->data + 64, 64, skip));
		KUNIT_EXPECT_EQ(test, strict_pending(STRICT_BUSY), 0);

		strict_inject(STRICT_BUSY, skip, 1);
		fx_expect_window(test, pair, fx_remote(buf, 128 + 64 * skip, 64), buf,
				 128 + 64 * skip);
		KUNIT_EXPECT_EQ(test, strict_pending(STRICT_BUSY), 0);
	}
}

/* The provider posts these itself, when it has made the QP. */
static void early_receives_are_cut(struct kunit *test)
{
	struct attempt *attempt = attempt_create(test);
	int cut;

	attempt_make_eps(test, attempt);
	for (cut = 0; cut < 2; cut++) {
		strict_inject(STRICT_FAIL_RECV, cut, 1);
		attempt_connect(test, attempt);
		attempt_end(test, attempt);
		KUNIT_EXPECT_EQ(test, strict_pending(STRICT_FAIL_RECV), 0);
	}
	KUNIT_EXPECT_TRUE(test, attempt_connect(test, attempt));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(arm_fails_once),
	KUNIT_CASE(arm_keeps_failing),
	KUNIT_CASE(arm_fails_before_a_pause),
	KUNIT_CASE(cq_error_kills_one_evd),
	KUNIT_CASE(cq_error_ends_an_ep_on_an_srq),
	KUNIT_CASE(request_chain_is_cut),
	KUNIT_CASE(receive_chain_is_cut),
	KUNIT_CASE(busy_device_gets_the_post_again),
	KUNIT_CASE(early_receives_are_cut),
	{}
};

LAYERED_SUITE(driver, cases);
