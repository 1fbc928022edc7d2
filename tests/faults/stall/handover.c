// SPDX-License-Identifier: GPL-2.0-only
/* News that reach an EP's worker at the worst moment. */
#include <rdma/rdma_cm.h>

#include "races.h"

#define SIZE		64
#define RESOLVE_MS	4000
#define UNUSED_QP	0xfffff

struct scene {
	struct fx_pair pair;
	struct fx_buf *buf;
	DAT_RETURN posted;
};

static struct scene *make_scene(struct kunit *test)
{
	struct scene *s = fx_alloc(test, sizeof(*s));

	s->buf = fx_buf(test, 2 * SIZE, FX_LOCAL);
	fx_end_init(test, &s->pair.client, NULL);
	fx_end_init(test, &s->pair.server, NULL);
	return s;
}

/* With no QP of its own, rdma_cm leaves the confirmation to a caller that gives none. */
static int mute_caller_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct rdma_conn_param param = { .qp_num = UNUSED_QP };
	bool *answered = id->context;

	if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED)
		rdma_resolve_route(id, RESOLVE_MS);
	else if (event->event == RDMA_CM_EVENT_ROUTE_RESOLVED)
		rdma_connect_locked(id, &param);
	else if (event->event == RDMA_CM_EVENT_CONNECT_RESPONSE)
		WRITE_ONCE(*answered, true);
	return 0;
}

static int make_mute_caller(struct kunit_resource *resource, void *answered)
{
	resource->data = rdma_create_id(&init_net, mute_caller_event, answered, RDMA_PS_TCP,
					IB_QPT_RC);
	return PTR_ERR_OR_ZERO(resource->data);
}

static void free_mute_caller(struct kunit_resource *resource)
{
	rdma_destroy_id(resource->data);
}

static void accept_mute_caller(struct kunit *test, struct fx_listener *listener, DAT_EP_HANDLE ep)
{
	struct sockaddr *address = fx_address_at(test, listener->qual);
	bool *answered = fx_alloc(test, sizeof(*answered));
	const DAT_EVENT *event;
	struct rdma_cm_id *id;

	id = kunit_alloc_resource(test, make_mute_caller, free_mute_caller, GFP_KERNEL, answered);
	KUNIT_ASSERT_NOT_NULL(test, id);
	KUNIT_ASSERT_EQ(test, rdma_resolve_addr(id, NULL, address, RESOLVE_MS), 0);
	event = fx_wait(test, listener->evd, DAT_CONNECTION_REQUEST_EVENT);
	ASSERT_OK(test, dat_cr_accept(event->event_data.cr_arrival_event_data.cr_handle, ep, 0,
				      NULL));
	FX_AWAIT(test, READ_ONCE(*answered));
}

/* The confirmation and a message both arrive before the server's worker sees either. */
static void connect_with_early_data(struct kunit *test, struct scene *s,
				    struct fx_listener *listener)
{
	struct fx_end *client = &s->pair.client, *server = &s->pair.server;
	DAT_CR_HANDLE cr = fx_request(test, client, listener);
	struct stall *accepted;

	ASSERT_OK(test, fx_recv(server->ep, fx_local(s->buf, SIZE, SIZE), 1));
	accepted = races_arm(test, STALL_CM_UNLOCK, .limit_ms = PATIENTLY_MS);
	ASSERT_OK(test, dat_cr_accept(cr, server->ep, 0, NULL));
	races_reach(test, accepted);

	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	ASSERT_OK(test, fx_send(client->ep, fx_local(s->buf, 0, SIZE), 2));
	fx_wait_ok(test, client->request_evd, 2);
	fx_settle();
	fx_expect_empty(test, server->recv_evd);

	stall_release(accepted);
	fx_wait(test, server->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	fx_wait_ok(test, server->recv_evd, 1);
}

static void early_data_do_not_confirm_the_next_connection(struct kunit *test)
{
	struct fx_listener *listener;
	struct fx_end *server;
	struct scene *s;

	if (fx(test)->iwarp)
		kunit_skip(test, "an iWARP caller does not confirm");
	s = make_scene(test);
	server = &s->pair.server;
	listener = fx_listen(test);
	connect_with_early_data(test, s, listener);
	fx_hang_up(test, &s->pair);
	ASSERT_OK(test, dat_ep_reset(server->ep));

	accept_mute_caller(test, listener, server->ep);
	msleep(BRIEFLY_MS);
	fx_expect_empty(test, server->connect_evd);
	fx_expect_state(test, server->ep, COMPLETION_PENDING);
}

/* A worker that spins until the grace period is over keeps it from ending. */
static void invalidation_does_not_hold_up_a_removal(struct kunit *test)
{
	struct fx_end *server;
	struct stall *stall;
	DAT_LMR_HANDLE lmr;

	if (!fx(test)->iwarp)
		kunit_skip(test, "only siw's keys take a grace period to revoke");
	server = &fx_pair(test, NULL)->server;
	lmr = races_expose(test, server);

	stall = races_arm(test, STALL_MUTEX_LOCK, "kdapl_memory_revoke", .limit_ms = PATIENTLY_MS);
	races_remove_device(test);
	races_reach(test, stall);
	stall = races_advance(test, stall, STALL_GRACE_PERIOD, .limit_ms = PATIENTLY_MS);
	fx_wait_down(test, server);
	ASSERT_OK(test, dat_lmr_invalidate(lmr, server->ep, fx_cookie(1), 0));
	msleep(BRIEFLY_MS);

	stall_release(stall);
	fx_wait_flushed(test, server->request_evd, 1);
}

/* As if kthreadd were in reclaim, and waited for I/O that needs the connection */
static void connect_does_not_wait_for_a_thread(struct kunit *test)
{
	struct fx_listener *listener;
	struct fx_end *client, *mute;
	struct stall *stall;
	int i;

	if (!fx(test)->iwarp)
		kunit_skip(test, "only iWARP's connects block");
	listener = fx_listen(test);
	client = fx_end(test, NULL);
	stall = races_arm(test, STALL_NEW_THREAD, .limit_ms = 2 * PATIENTLY_MS);

	/* The guest's dummy link drops the SYNs. One more than may block in workers. */
	for (i = 0; i < 17; i++) {
		mute = fx_end(test, NULL);
		ASSERT_OK(test, dat_ep_common_connect(mute->ep, fx_ip(test, "192.0.2.100", 1),
						      DAT_TIMEOUT_INFINITE, 0, NULL));
	}
	races_reach(test, stall);
	fx_accept(test, fx_request(test, client, listener), client, fx_end(test, NULL));
	ASSERT_OK(test, dat_ep_free(client->ep));
	races_reach(test, stall);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(connect_does_not_wait_for_a_thread),
	KUNIT_CASE(early_data_do_not_confirm_the_next_connection),
	KUNIT_CASE(invalidation_does_not_hold_up_a_removal),
	{}
};

RACES_SUITE(handover, cases);

static long send_from_server(void *arg)
{
	struct scene *s = arg;

	s->posted = fx_send(s->pair.server.ep, fx_local(s->buf, 0, SIZE), 2);
	return 0;
}

/* The server posts, because on siw a timer would wake a client's worker anyway. */
static void refused_post_is_retried_by_a_quick_worker(struct kunit *test)
{
	struct scene *s = make_scene(test);
	struct work_struct *work = races_connect(test, &s->pair)->work;

	/* A client that has heard from its peer sends no nudge for the layer to refuse. */
	fx_exchange(test, &s->pair.server, &s->pair.client);
	ASSERT_OK(test, fx_recv(s->pair.client.ep, fx_local(s->buf, SIZE, SIZE), 1));

	/* The stall ends by itself: the worker spins on our CPU for the poster's lock. */
	races_arm(test, STALL_QUEUED, .work = work, .limit_ms = BRIEFLY_MS);
	strict_inject(STRICT_BUSY, 0, 1);
	races_spawn(test, send_from_server, s);
	fx_join(test);

	ASSERT_OK(test, s->posted);
	fx_wait_ok(test, s->pair.client.recv_evd, 1);
	fx_wait_ok(test, s->pair.server.request_evd, 2);
}

static int add_layer(struct kunit_suite *suite)
{
	return races_confine_workers(suite) ?: faults_add_layer(suite);
}

static void remove_layer(struct kunit_suite *suite)
{
	faults_remove_layer(suite);
	races_free_workers(suite);
}

static struct kunit_case busy_cases[] = {
	KUNIT_CASE(refused_post_is_retried_by_a_quick_worker),
	{}
};

__RACES_SUITE(handover_busy, busy_cases, add_layer, remove_layer);
