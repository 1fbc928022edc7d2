// SPDX-License-Identifier: GPL-2.0-only
/* A peer's CM that still knows an older connection. A listener on plain verbs stands in for it. */
#include <net/net_namespace.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#include "faults.h"

struct scene {
	struct rdma_cm_id *listener, *held;
	bool holds;
	atomic_t requests;
	struct fx_end *client;
	struct sockaddr *address;
	struct fx_buf *sink;
	DAT_EVENT outcome;
	int err;
};

static int on_request(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct scene *scene = id->context;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	atomic_inc(&scene->requests);
	if (scene->holds) {
		WRITE_ONCE(scene->held, id);
		return 0;
	}
	rdma_reject(id, NULL, 0, IB_CM_REJ_STALE_CONN);
	return -ECONNREFUSED;
}

static void call(void *arg)
{
	struct scene *scene = arg;

	scene->err = dat_ep_connect_wait(scene->client->ep, scene->address, 60 * USEC_PER_SEC, 6,
					 "again", &scene->outcome);
}

static struct scene *start_scene(struct kunit *test, u16 port, bool holds)
{
	struct scene *scene = fx_alloc(test, sizeof(*scene));

	if (fx(test)->iwarp)
		kunit_skip(test, "iWARP has no stale connections");
	scene->holds = holds;
	scene->client = fx_end(test, NULL);
	scene->address = fx_address_at(test, port);
	scene->sink = fx_buf(test, 16, FX_LOCAL);
	ASSERT_OK(test, fx_recv(scene->client->ep, fx_local(scene->sink, 0, 8), 1));
	ASSERT_OK(test, fx_recv(scene->client->ep, fx_local(scene->sink, 8, 8), 2));
	scene->listener = rdma_create_id(&init_net, on_request, scene, RDMA_PS_TCP, IB_QPT_RC);
	KUNIT_ASSERT_FALSE(test, IS_ERR(scene->listener));
	KUNIT_EXPECT_EQ(test, rdma_bind_addr(scene->listener, scene->address) ?:
			rdma_listen(scene->listener, 1), 0);
	fx_spawn(test, call, scene);
	return scene;
}

static void next_attempt_keeps_the_receives(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, 4, DAT_EVD_CR_FLAG);
	struct fx_buf *source = fx_buf(test, 8, FX_LOCAL);
	struct fx_end *server = fx_end(test, NULL);
	u16 port = fx_unused_qual();
	struct scene *scene = start_scene(test, port, true);
	DAT_PSP_HANDLE psp;
	DAT_CR_PARAM param;
	DAT_CR_HANDLE cr;

	FX_AWAIT(test, READ_ONCE(scene->held));
	rdma_destroy_id(scene->listener);
	EXPECT_OK(test, dat_psp_create(fx(test)->ia, port, evd, DAT_PSP_CONSUMER_FLAG, &psp));
	rdma_reject(scene->held, NULL, 0, IB_CM_REJ_STALE_CONN);
	rdma_destroy_id(scene->held);

	cr = fx_wait(test, evd,
		     DAT_CONNECTION_REQUEST_EVENT)->event_data.cr_arrival_event_data.cr_handle;
	ASSERT_OK(test, dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
	KUNIT_EXPECT_STREQ(test, (char *)param.private_data, "again");
	ASSERT_OK(test, dat_cr_accept(cr, server->ep, 0, NULL));
	fx_join(test);
	KUNIT_ASSERT_EQ(test, scene->err, 0);
	fx_wait(test, server->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	fx_fill(source->data, 8, 1);
	ASSERT_OK(test, fx_send(server->ep, fx_local(source, 0, 8), 0));
	/* Its completion is not routine, and so looks at all that the WQE has. */
	ASSERT_OK(test, dat_ib_post_send_immed(server->ep, 0, NULL, fx_cookie(0), 0, 0));
	fx_wait_ok(test, scene->client->recv_evd, 1);
	fx_wait_ok(test, scene->client->recv_evd, 2);
	KUNIT_EXPECT_TRUE(test, fx_filled(scene->sink->data, 8, 1));
	fx_expect_empty(test, scene->client->connect_evd);
}

static void attempts_have_an_end(struct kunit *test)
{
	struct scene *scene = start_scene(test, fx_unused_qual(), false);

	fx_join(test);
	rdma_destroy_id(scene->listener);
	KUNIT_EXPECT_EQ(test, scene->err, -ECONNREFUSED);
	KUNIT_EXPECT_EQ(test, dat_event_reject_reason(&scene->outcome),
			DAT_REJECT_STALE_CONNECTION);
	KUNIT_EXPECT_EQ(test, atomic_read(&scene->requests), 31);
	fx_wait_flushed(test, scene->client->recv_evd, 1);
	fx_wait_flushed(test, scene->client->recv_evd, 2);
	fx_expect_empty(test, scene->client->recv_evd);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(next_attempt_keeps_the_receives),
	KUNIT_CASE(attempts_have_an_end),
	{}
};

FAULTS_SUITE(stale, cases);
