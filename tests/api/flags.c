// SPDX-License-Identifier: GPL-2.0-only
/* Completion flags, and deferred chains. */
#include <linux/sizes.h>

#include "../lib/fixture/recorder.h"

#define SUPPRESS	DAT_COMPLETION_SUPPRESS_FLAG
#define SOLICITED	DAT_COMPLETION_SOLICITED_WAIT_FLAG
#define UNSIGNALLED	DAT_COMPLETION_UNSIGNALLED_FLAG
#define FENCE		DAT_COMPLETION_BARRIER_FENCE_FLAG
#define DEFER		DAT_COMPLETION_DEFER_FLAG

static DAT_RETURN empty_send(struct fx_end *end, u64 cookie, DAT_COMPLETION_FLAGS flags)
{
	return dat_ep_post_send(end->ep, 0, NULL, fx_cookie(cookie), flags);
}

static DAT_RETURN empty_recv(struct fx_end *end, u64 cookie, DAT_COMPLETION_FLAGS flags)
{
	return dat_ep_post_recv(end->ep, 0, NULL, fx_cookie(cookie), flags);
}

static void post_receives(struct kunit *test, struct fx_end *end, int count)
{
	int i;

	for (i = 0; i < count; i++)
		ASSERT_OK(test, empty_recv(end, i, 0));
}

static void suppressed_requests_give_their_slots_back(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 16, FX_REMOTE);
	DAT_LMR_TRIPLET local = fx_local(buf, 0, 8);
	DAT_RMR_TRIPLET remote = fx_remote(buf, 8, 8);
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fx_pair *pair;
	DAT_EP_HANDLE ep;
	int i;

	attr->max_request_dtos = 4;
	pair = fx_pair(test, attr);
	ep = pair->client.ep;
	for (i = 0; i < 20; i++)
		FX_AWAIT(test, !dat_ep_post_rdma_write(ep, 1, &local, fx_cookie(i), &remote,
						       SUPPRESS));
	for (i = 0; i < 6; i++)
		FX_AWAIT(test, !dat_ep_post_rdma_read(ep, 1, &local, fx_cookie(i), &remote,
						      SUPPRESS));
	FX_AWAIT(test, !fx_write(ep, local, remote, 100));
	fx_wait_ok(test, pair->client.request_evd, 100);
	fx_expect_empty(test, pair->client.request_evd);
}

/* A Send that the peer has received is no failure, though nobody asked how it ended. */
static void finished_suppressed_send_is_not_flushed(struct kunit *test)
{
	struct fx_pair *pair = fx_pair(test, NULL);

	post_receives(test, &pair->server, 1);
	ASSERT_OK(test, empty_send(&pair->client, 1, SUPPRESS));
	fx_wait_ok(test, pair->server.recv_evd, 0);
	fx_hang_up(test, pair);
	fx_expect_empty(test, pair->client.request_evd);
}

/* Without the fence, the Write could change what the Read is still to bring. */
static void fence_waits_for_reads(struct kunit *test)
{
	const size_t size = SZ_128K, tail = size - 8;
	struct fx_buf *shared = fx_buf(test, size, FX_REMOTE), *zeros = fx_buf(test, 8, FX_LOCAL);
	struct fx_buf *before = fx_read_sink(test, size), *after = fx_read_sink(test, 8);
	DAT_LMR_TRIPLET source = fx_local(zeros, 0, 8), sink = fx_local(after, 0, 8);
	DAT_RMR_TRIPLET end = fx_remote(shared, tail, 8);
	struct fx_pair *pair = fx_pair(test, NULL);
	DAT_EP_HANDLE ep = pair->client.ep;
	int i;

	fx_fill(after->data, 8, 1);
	fx_fill(shared->data, size, 1);
	fx_sync_out(test, shared);
	ASSERT_OK(test, fx_read(ep, fx_local(before, 0, size), fx_remote(shared, 0, size), 0));
	ASSERT_OK(test, dat_ep_post_rdma_write(ep, 1, &source, fx_cookie(1), &end, FENCE));
	ASSERT_OK(test, dat_ep_post_rdma_read(ep, 1, &sink, fx_cookie(2), &end, FENCE));
	ASSERT_OK(test, dat_ep_post_rdma_read(ep, 1, &sink, fx_cookie(3), &end, FENCE));
	for (i = 0; i < 4; i++)
		fx_wait_ok(test, pair->client.request_evd, i);
	KUNIT_EXPECT_TRUE(test, fx_filled(before->data, size, 1));
	KUNIT_EXPECT_TRUE(test, fx_zeroed(after->data, 8));
}

/* Nobody polls the requests' EVD: the consumer waits only for the peer. */
static void fenced_send_carries_what_was_read(struct kunit *test)
{
	const size_t size = SZ_128K;
	struct fx_buf *source = fx_buf(test, size, FX_REMOTE), *copy = fx_buf(test, size, FX_LOCAL);
	struct fx_buf *relay = fx_read_sink(test, size);
	DAT_LMR_TRIPLET local = fx_local(relay, 0, size);
	struct fx_pair *pair = fx_alloc(test, sizeof(*pair));
	int round;

	ASSERT_OK(test, dat_evd_kcreate_ex(fx(test)->ia, 8, DAT_UPCALL_DISABLE, NULL,
					   DAT_EVD_DTO_FLAG, DAT_EVD_CONTEXT_POLLED,
					   DAT_COMP_VECTOR_ANY, &pair->client.request_evd));
	fx_end_init(test, &pair->client, NULL);
	fx_end_init(test, &pair->server, NULL);
	fx_connect(test, &pair->client, &pair->server);
	for (round = 1; round <= 3; round++) {
		fx_fill(source->data, size, round);
		fx_sync_out(test, source);
		ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(copy, 0, size), round));
		ASSERT_OK(test, fx_read(pair->client.ep, local, fx_remote(source, 0, size), 0));
		ASSERT_OK(test, dat_ep_post_send(pair->client.ep, 1, &local, fx_cookie(1), FENCE));
		fx_wait_ok(test, pair->server.recv_evd, round);
		KUNIT_EXPECT_TRUE(test, fx_filled(copy->data, size, round));
	}
}

static void unsignalled_events_notify_nobody(struct kunit *test)
{
	struct recorder *sent = recorder_new(test), *received = recorder_new(test);
	struct fx_pair *pair = fx_alloc(test, sizeof(*pair));
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	int i;

	attr->recv_completion_flags = UNSIGNALLED;
	attr->request_completion_flags = UNSIGNALLED;
	pair->client.request_evd = recorder_evd(sent, 8, DAT_UPCALL_SINGLE_INSTANCE,
						DAT_EVD_DTO_FLAG);
	pair->server.recv_evd = recorder_evd(received, 8, DAT_UPCALL_SINGLE_INSTANCE,
					     DAT_EVD_DTO_FLAG);
	fx_end_init(test, &pair->client, attr);
	fx_end_init(test, &pair->server, attr);
	fx_connect(test, &pair->client, &pair->server);

	/* The first is dequeued, and the second waits for one that notifies. */
	for (i = -1; i < 1; i++) {
		ASSERT_OK(test, empty_recv(&pair->server, i, UNSIGNALLED));
		ASSERT_OK(test, empty_send(&pair->client, i, UNSIGNALLED));
	}
	fx_wait_ok(test, pair->client.request_evd, -1);
	fx_wait_ok(test, pair->server.recv_evd, -1);
	recorder_expect_still(sent, 0);
	recorder_expect_still(received, 0);
	ASSERT_OK(test, empty_recv(&pair->server, 1, 0));
	ASSERT_OK(test, empty_send(&pair->client, 1, 0));
	recorder_expect_sequence(sent, 2);
	recorder_expect_sequence(received, 2);

	/* A failure notifies all the same. */
	ASSERT_OK(test, empty_recv(&pair->server, 2, UNSIGNALLED));
	fx_hang_up(test, pair);
	recorder_expect_sequence(received, 3);
}

static void only_marked_messages_notify(struct kunit *test)
{
	struct fx_pair *pair = fx_alloc(test, sizeof(*pair));
	struct recorder *rec = recorder_new(test);
	DAT_EP_ATTR *attr = fx_ep_attr(test);

	attr->recv_completion_flags = SOLICITED;
	pair->server.recv_evd = recorder_evd(rec, 8, DAT_UPCALL_SINGLE_INSTANCE, DAT_EVD_DTO_FLAG);
	fx_end_init(test, &pair->server, attr);
	fx_end_init(test, &pair->client, NULL);
	fx_connect(test, &pair->client, &pair->server);
	post_receives(test, &pair->server, 3);

	ASSERT_OK(test, empty_send(&pair->client, 0, 0));
	fx_wait_ok(test, pair->client.request_evd, 0);
	if (fx(test)->limits.capabilities & DAT_IA_CAP_SOLICITED_WAIT)
		recorder_expect_still(rec, 0);
	else
		recorder_await(rec, 1);
	ASSERT_OK(test, empty_send(&pair->client, 1, SOLICITED));
	recorder_expect_sequence(rec, 2);
	fx_hang_up(test, pair);
	recorder_expect_sequence(rec, 3);
}

static void deferred_chain_is_released(struct kunit *test)
{
	struct fx_pair *pair = fx_pair(test, NULL);
	struct fx_end *client = &pair->client;
	int way, i, done = 0;

	post_receives(test, &pair->server, FX_DEPTH);
	for (way = 0; way < 3; way++) {
		for (i = 0; i < 3; i++)
			ASSERT_OK(test, empty_send(client, done + i, DEFER));
		if (way == 0)
			ASSERT_OK(test, empty_send(client, done + i++, 0));
		else if (way == 1)
			ASSERT_OK(test, dat_ep_post_flush(client->ep));
		else
			ASSERT_RET(test, empty_send(client, 0, DEFER | 0x8000), BAD_ARG(5));
		for (; i; i--, done++) {
			fx_wait_ok(test, client->request_evd, done);
			fx_wait_ok(test, pair->server.recv_evd, done);
		}
	}
	EXPECT_OK(test, dat_ep_post_flush(client->ep));
	fx_expect_empty(test, client->request_evd);
}

static void chain_may_fill_the_queue(struct kunit *test)
{
	struct fx_pair *pair = fx_narrow_pair(test, NULL);
	int round, i;

	/* Start off the ring's first slot, so that the chains wrap. */
	fx_exchange(test, &pair->client, &pair->server);
	for (round = 0; round < 2; round++) {
		for (i = 0; i < FX_DEPTH; i++)
			ASSERT_OK(test, empty_recv(&pair->server, i, DEFER));
		ASSERT_OK(test, dat_ep_post_flush(pair->server.ep));
		ASSERT_OK(test, fx_post_se(pair->client.request_evd, 0));
		for (i = 0; i < FX_DEPTH; i++)
			ASSERT_OK(test, empty_send(&pair->client, i, DEFER));
		ASSERT_RET(test, empty_send(&pair->client, i, DEFER), NO_RESOURCE(MEMORY));
		fx_wait(test, pair->client.request_evd, DAT_SOFTWARE_EVENT);
		for (i = 0; i < FX_DEPTH; i++) {
			fx_wait_ok(test, pair->client.request_evd, i);
			fx_wait_ok(test, pair->server.recv_evd, i);
		}
	}
}

static void deferred_posts_end_with_the_connection(struct kunit *test)
{
	struct fx_pair *pair = fx_pair(test, NULL);
	struct fx_end *client = &pair->client;

	ASSERT_OK(test, empty_recv(client, 1, DEFER));
	ASSERT_OK(test, empty_send(client, 2, DEFER));
	ASSERT_OK(test, dat_ep_disconnect(pair->server.ep, DAT_CLOSE_ABRUPT_FLAG));
	fx_wait_down(test, client);
	fx_wait_flushed(test, client->recv_evd, 1);
	fx_wait_flushed(test, client->request_evd, 2);
	ASSERT_OK(test, empty_send(client, 3, DEFER));
	fx_wait_flushed(test, client->request_evd, 3);
}

static struct kunit_case flags_cases[] = {
	KUNIT_CASE(suppressed_requests_give_their_slots_back),
	KUNIT_CASE(finished_suppressed_send_is_not_flushed),
	KUNIT_CASE(fence_waits_for_reads),
	KUNIT_CASE(fenced_send_carries_what_was_read),
	KUNIT_CASE(unsignalled_events_notify_nobody),
	KUNIT_CASE(only_marked_messages_notify),
	KUNIT_CASE(deferred_chain_is_released),
	KUNIT_CASE(chain_may_fill_the_queue),
	KUNIT_CASE(deferred_posts_end_with_the_connection),
	{}
};

FX_SUITE(flags, flags_cases);
