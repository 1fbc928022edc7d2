// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls that wait for an EP's worker, while another CPU is half way through
 * queueing it. Until that CPU goes on, queue_work() and flush_work() do nothing.
 */
#include "races.h"

#define SIZE	64

enum { RECEIVED = 1, SENT, INVALIDATED };

/* The server is the EP under test. */
struct scene {
	struct fx_pair pair;
	struct fx_buf *source;
	struct fx_buf *sink;
	struct stall_visit kick;
};

static struct scene *make_client(struct kunit *test)
{
	struct scene *s = fx_alloc(test, sizeof(*s));

	s->source = fx_buf(test, SIZE, FX_LOCAL);
	fx_fill(s->source->data, SIZE, 1);
	fx_end_init(test, &s->pair.client, NULL);
	return s;
}

static void add_server(struct kunit *test, struct scene *s)
{
	struct fx_end *server = &s->pair.server;
	DAT_LMR_TRIPLET sink;

	s->sink = fx_buf(test, SIZE, FX_LOCAL);
	sink = fx_local(s->sink, 0, SIZE);
	fx_end_init(test, server, NULL);
	ASSERT_OK(test, server->srq ?
			dat_srq_post_recv(server->srq, 1, &sink, fx_cookie(RECEIVED)) :
			fx_recv(server->ep, sink, RECEIVED));
	s->kick = *races_connect(test, &s->pair);
}

static struct scene *make_scene(struct kunit *test)
{
	struct scene *s = make_client(test);

	add_server(test, s);
	return s;
}

/* As the EP's timer does when it outlives its purpose: under no lock, with no news */
static long kick(void *arg)
{
	struct scene *s = arg;

	return stalled_queue_work_on(WORK_CPU_UNBOUND, s->kick.wq, s->kick.work);
}

static void hold_a_kick(struct kunit *test, struct scene *s)
{
	struct stall *stall;

	flush_work(s->kick.work);
	stall = races_arm(test, STALL_QUEUE, .work = s->kick.work, .limit_ms = BRIEFLY_MS);
	races_spawn(test, kick, s);
	races_reach(test, stall);
}

static void expect_server_gone(struct kunit *test, struct scene *s)
{
	struct fx_end *client = &s->pair.client;

	/* It is refused while the client is disconnecting. */
	if (!fx_send(client->ep, fx_local(s->source, 0, SIZE), SENT))
		fx_wait(test, client->request_evd, DAT_DTO_COMPLETION_EVENT);
	fx_settle();
	KUNIT_EXPECT_TRUE(test, fx_zeroed(s->sink->data, SIZE));
	fx_wait_down(test, client);
}

static void expect_server_idle(struct kunit *test, struct scene *s)
{
	DAT_BOOLEAN recv_idle, request_idle;
	DAT_EP_STATE state;

	ASSERT_OK(test, dat_ep_get_status(s->pair.server.ep, &state, &recv_idle, &request_idle));
	KUNIT_EXPECT_EQ(test, state, DAT_EP_STATE_DISCONNECTED);
	KUNIT_EXPECT_TRUE(test, recv_idle);
	KUNIT_EXPECT_TRUE(test, request_idle);
}

static void drain_ends_every_post(struct kunit *test)
{
	struct scene *s = make_scene(test);

	hold_a_kick(test, s);
	ASSERT_OK(test, dat_ep_drain(s->pair.server.ep));
	expect_server_idle(test, s);
	fx_wait_flushed(test, s->pair.server.recv_evd, RECEIVED);
	expect_server_gone(test, s);
}

static void lmr_free_ends_the_work_on_it(struct kunit *test)
{
	struct scene *s = make_scene(test);

	hold_a_kick(test, s);
	ASSERT_OK(test, dat_lmr_free(s->sink->lmr));
	expect_server_idle(test, s);
	expect_server_gone(test, s);
}

/* Only the worker can end the invalidation of a key that a peer could still use. */
static void modify_waits_for_flushed_posts(struct kunit *test)
{
	struct scene *s = make_scene(test);
	struct fx_end *server = &s->pair.server;
	DAT_LMR_HANDLE lmr = races_expose(test, server);
	DAT_EP_PARAM *param = fx_ep_param(test, server->ep);

	param->ep_attr.max_request_dtos = FX_DEPTH / 2;
	fx_hang_up(test, &s->pair);
	hold_a_kick(test, s);
	ASSERT_OK(test, dat_lmr_invalidate(lmr, server->ep, fx_cookie(INVALIDATED), 0));
	ASSERT_OK(test, dat_ep_reset(server->ep));
	EXPECT_OK(test, dat_ep_modify(server->ep, DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS, param));
	fx_wait_flushed(test, server->request_evd, INVALIDATED);
}

static DAT_COUNT buffers_held(struct kunit *test, DAT_EP_HANDLE ep)
{
	DAT_COUNT held;

	ASSERT_OK(test, dat_ep_recv_query(ep, &held, NULL));
	return held;
}

static void watermark_that_is_passed_reports_at_once(struct kunit *test)
{
	struct scene *s = make_client(test);
	struct fx_end *server = &s->pair.server;
	DAT_EVENT event;

	server->srq = fx_srq(test, 1);
	add_server(test, s);
	ASSERT_OK(test, fx_send(s->pair.client.ep, fx_local(s->source, 0, SIZE), SENT));
	FX_AWAIT(test, buffers_held(test, server->ep));

	hold_a_kick(test, s);
	ASSERT_OK(test, dat_ep_set_watermark(server->ep, 0, DAT_WATERMARK_INFINITE));
	ASSERT_OK(test, dat_evd_dequeue(fx(test)->async_evd, &event));
	KUNIT_EXPECT_EQ(test, event.event_data.asynch_error_event_data.reason,
			DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
}

static void removal_ends_connections_before_memory(struct kunit *test)
{
	struct scene *s = make_scene(test);
	struct stall *stall;

	/* The removal begins with a grace period, which would outlast the kick. */
	stall = races_arm(test, STALL_GRACE_PERIOD, .limit_ms = PATIENTLY_MS);
	races_remove_device(test);
	races_reach(test, stall);
	stall = races_advance(test, stall, STALL_MUTEX_LOCK, .limit_ms = PATIENTLY_MS);

	hold_a_kick(test, s);
	races_advance(test, stall, STALL_MUTEX_LOCK, "kdapl_memory_revoke",
		      .limit_ms = PATIENTLY_MS);
	expect_server_idle(test, s);
}

static void free_ends_the_connection(struct kunit *test)
{
	struct scene *s = make_scene(test);

	hold_a_kick(test, s);
	ASSERT_OK(test, dat_ep_free(s->pair.server.ep));
	expect_server_gone(test, s);
}

static void close_ends_the_connection(struct kunit *test)
{
	struct scene *s = make_client(test);

	fx_switch_ia(test);
	add_server(test, s);
	hold_a_kick(test, s);
	ASSERT_OK(test, dat_ia_close(fx(test)->ia, DAT_CLOSE_ABRUPT_FLAG));
	expect_server_gone(test, s);
}

/* The last two leave an adapter that cannot be closed if they fail. */
static struct kunit_case cases[] = {
	KUNIT_CASE(drain_ends_every_post),
	KUNIT_CASE(lmr_free_ends_the_work_on_it),
	KUNIT_CASE(modify_waits_for_flushed_posts),
	KUNIT_CASE(watermark_that_is_passed_reports_at_once),
	KUNIT_CASE(removal_ends_connections_before_memory),
	KUNIT_CASE(free_ends_the_connection),
	KUNIT_CASE(close_ends_the_connection),
	{}
};

RACES_SUITE(final, cases);
