// SPDX-License-Identifier: GPL-2.0-only
/* Event dispatchers as queues. Their upcalls are in upcall.c. */
#include <linux/bitmap.h>
#include <linux/delay.h>

#include "../lib/fixture/fixture.h"

#define ALL_STREAMS	(DAT_EVD_DEFAULT_FLAG | DAT_EVD_SOFTWARE_FLAG)

static DAT_COUNT qlen_of(struct kunit *test, DAT_EVD_HANDLE evd)
{
	DAT_EVD_PARAM param;

	ASSERT_OK(test, dat_evd_query(evd, DAT_EVD_FIELD_EVD_QLEN, &param));
	return param.evd_qlen;
}

static unsigned long software_value(const DAT_EVENT *event)
{
	return (unsigned long)event->event_data.software_event_data.pointer;
}

static void expect_software(struct kunit *test, DAT_EVD_HANDLE evd,
			    unsigned long first, unsigned long end)
{
	for (; first < end; first++)
		KUNIT_ASSERT_EQ(test, first,
				software_value(fx_wait(test, evd,
						       DAT_SOFTWARE_EVENT)));
}

static void create_and_query(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, 5, ALL_STREAMS);
	DAT_EVD_PARAM param;

	ASSERT_OK(test, dat_evd_query(evd, DAT_EVD_FIELD_ALL, &param));
	KUNIT_EXPECT_PTR_EQ(test, param.ia_handle, fx(test)->ia);
	KUNIT_EXPECT_GE(test, param.evd_qlen, 5);
	KUNIT_EXPECT_EQ(test, param.evd_flags, ALL_STREAMS);
	KUNIT_EXPECT_EQ(test, param.upcall_policy, DAT_UPCALL_DISABLE);
	KUNIT_EXPECT_NULL(test, param.upcall.upcall_func);
	fx_expect_empty(test, evd);
	EXPECT_RET(test, dat_evd_dequeue(evd, NULL), BAD_ARG(2));

	/* Queued events do not hold it. */
	ASSERT_OK(test, fx_post_se(evd, 1));
	EXPECT_OK(test, dat_evd_free(evd));
	EXPECT_RET(test, dat_evd_free(evd), FAILS(INVALID_HANDLE));
}

static void create_checks_arguments(struct kunit *test)
{
	DAT_COUNT most = fx(test)->ia_attr.max_evd_qlen;
	DAT_EVD_FLAGS flags = DAT_EVD_DTO_FLAG;
	DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia = fx(test)->ia;

	EXPECT_RET(test, dat_evd_kcreate(ia, 0, 0, NULL, flags, &evd), BAD_ARG(2));
	EXPECT_RET(test, dat_evd_kcreate(ia, -1, 0, NULL, flags, &evd), BAD_ARG(2));
	EXPECT_RET(test, dat_evd_kcreate(ia, most + 1, 0, NULL, flags, &evd),
		   NO_RESOURCE(TEVD));
	EXPECT_RET(test, dat_evd_kcreate(ia, 1, 3, NULL, flags, &evd), BAD_ARG(3));
	EXPECT_RET(test, dat_evd_kcreate(ia, 1, 0, NULL, 0, &evd), BAD_ARG(5));
	EXPECT_RET(test, dat_evd_kcreate(ia, 1, 0, NULL, 0x2, &evd), BAD_ARG(5));
	EXPECT_RET(test, dat_evd_kcreate(ia, 1, 0, NULL, flags, NULL), BAD_ARG(6));
	KUNIT_EXPECT_NULL(test, evd);
	KUNIT_EXPECT_GE(test, qlen_of(test, fx_evd(test, most, flags)), most);
}

static void held_by_its_sources(struct kunit *test)
{
	struct fx_listener *listener = fx_listen(test);
	struct fx_end *end = fx_end(test, NULL);
	DAT_EVD_HANDLE evds[] = {
		listener->evd, end->recv_evd, end->request_evd, end->connect_evd
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(evds); i++)
		EXPECT_RET(test, dat_evd_free(evds[i]), BAD_STATE(EVD_IN_USE));
	ASSERT_OK(test, dat_psp_free(listener->psp));
	ASSERT_OK(test, dat_ep_free(end->ep));
	for (i = 0; i < ARRAY_SIZE(evds); i++)
		EXPECT_OK(test, dat_evd_free(evds[i]));
}

static void software_events_fill_and_wrap(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, 3, DAT_EVD_SOFTWARE_FLAG);
	DAT_COUNT qlen = qlen_of(test, evd);
	int i;

	for (i = 0; i < qlen; i++)
		ASSERT_OK(test, fx_post_se(evd, i));
	for (i = qlen; i < 4 * qlen; i++) {
		ASSERT_RET(test, fx_post_se(evd, 0), FAILS(QUEUE_FULL));
		expect_software(test, evd, i - qlen, i - qlen + 1);
		ASSERT_OK(test, fx_post_se(evd, i));
	}
	expect_software(test, evd, 3 * qlen, 4 * qlen);
	fx_expect_empty(test, evd);
	fx_expect_empty(test, fx(test)->async_evd);
}

static void post_se_checks_arguments(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, 1, DAT_EVD_SOFTWARE_FLAG);
	DAT_EVENT event = { .event_number = DAT_DTO_COMPLETION_EVENT };

	EXPECT_RET(test, fx_post_se(fx_evd(test, 1, DAT_EVD_DTO_FLAG), 1),
		   BAD_ARG(1));
	EXPECT_RET(test, dat_evd_post_se(evd, NULL), BAD_ARG(2));
	EXPECT_RET(test, dat_evd_post_se(evd, &event), BAD_ARG(2));
	fx_expect_empty(test, evd);
}

static void batch_takes_what_there_is(struct kunit *test)
{
	DAT_EVENT *events = fx_alloc(test, 4 * sizeof(*events));
	DAT_EVD_HANDLE evd = fx_evd(test, 8, DAT_EVD_SOFTWARE_FLAG);
	DAT_COUNT count;
	int i;

	for (i = 0; i < 6; i++)
		ASSERT_OK(test, fx_post_se(evd, i));
	EXPECT_RET(test, dat_evd_dequeue_batch(evd, NULL, 4, &count), BAD_ARG(2));
	EXPECT_RET(test, dat_evd_dequeue_batch(evd, events, 0, &count), BAD_ARG(3));
	EXPECT_RET(test, dat_evd_dequeue_batch(evd, events, 4, NULL), BAD_ARG(4));

	ASSERT_OK(test, dat_evd_dequeue_batch(evd, events, 4, &count));
	KUNIT_ASSERT_EQ(test, count, 4);
	for (i = 0; i < 4; i++)
		KUNIT_EXPECT_EQ(test, software_value(&events[i]), i);
	ASSERT_OK(test, dat_evd_dequeue_batch(evd, events, 4, &count));
	KUNIT_EXPECT_EQ(test, count, 2);
	KUNIT_EXPECT_EQ(test, software_value(&events[1]), 5);
	EXPECT_RET(test, dat_evd_dequeue_batch(evd, events, 4, &count),
		   FAILS(QUEUE_EMPTY));
}

static void resize_keeps_queued_events(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, 8, DAT_EVD_SOFTWARE_FLAG);
	DAT_COUNT most = fx(test)->ia_attr.max_evd_qlen;
	int i;

	/* Leave the events wrapped round the end of the ring. */
	for (i = 0; i < 6; i++)
		ASSERT_OK(test, fx_post_se(evd, i));
	expect_software(test, evd, 0, 6);
	for (i = 0; i < 5; i++)
		ASSERT_OK(test, fx_post_se(evd, i));

	EXPECT_RET(test, dat_evd_resize(evd, 0), BAD_ARG(2));
	EXPECT_RET(test, dat_evd_resize(evd, most + 1), BAD_ARG(2));
	EXPECT_RET(test, dat_evd_resize(evd, 4), FAILS(INVALID_STATE));
	KUNIT_EXPECT_GE(test, qlen_of(test, evd), 8);

	ASSERT_OK(test, dat_evd_resize(evd, 100));
	KUNIT_EXPECT_GE(test, qlen_of(test, evd), 100);
	for (i = 5; i < 100; i++)
		ASSERT_OK(test, fx_post_se(evd, i));
	expect_software(test, evd, 0, 98);
	ASSERT_OK(test, dat_evd_resize(evd, 2));
	KUNIT_EXPECT_LT(test, qlen_of(test, evd), 100);
	expect_software(test, evd, 98, 100);
	fx_expect_empty(test, evd);
}

struct resizer {
	struct kunit *test;
	DAT_EVD_HANDLE evd;
	atomic_t resizes;
};

static void resize_forever(void *arg)
{
	struct resizer *resizer = arg;
	unsigned int i;

	for (i = 0; !fx_stopping(resizer->test); i++) {
		if (!dat_evd_resize(resizer->evd, 1 << (i % 8)))
			atomic_inc(&resizer->resizes);
		usleep_range(100, 200);
	}
}

static void resize_under_traffic(struct kunit *test)
{
	struct resizer *resizer = fx_alloc(test, sizeof(*resizer));
	struct fx_pair *pair = fx_pair(test, NULL);
	struct fx_buf *buf = fx_buf(test, 8, FX_LOCAL);
	DAT_LMR_TRIPLET segment = fx_local(buf, 0, 8);
	int round, i;

	resizer->test = test;
	resizer->evd = pair->server.recv_evd;
	fx_spawn(test, resize_forever, resizer);
	for (round = 0; round < FX_SCALE(32) ||
	     (atomic_read(&resizer->resizes) < 16 && round < 1000); round++) {
		for (i = 0; i < 16; i++) {
			ASSERT_OK(test, fx_recv(pair->server.ep, segment, i));
			ASSERT_OK(test, fx_send(pair->client.ep, segment, i));
		}
		for (i = 0; i < 16; i++) {
			fx_wait_ok(test, pair->server.recv_evd, i);
			fx_wait_ok(test, pair->client.request_evd, i);
		}
	}
	KUNIT_EXPECT_GE(test, atomic_read(&resizer->resizes), 16);
	fx_expect_empty(test, pair->server.recv_evd);
}

/* A pair whose server has a single EVD for everything. */
static struct fx_pair *merged_pair(struct kunit *test, DAT_COUNT qlen)
{
	struct fx_pair *pair = fx_alloc(test, sizeof(*pair));
	struct fx_end *server = &pair->server;

	server->recv_evd = fx_evd(test, qlen, ALL_STREAMS);
	server->request_evd = server->recv_evd;
	server->connect_evd = server->recv_evd;
	fx_end_init(test, server, NULL);
	fx_end_init(test, &pair->client, NULL);
	return pair;
}

/* The whole life of a connection waits in a queue of one. */
static void merged_streams_keep_order(struct kunit *test)
{
	struct fx_pair *pair = merged_pair(test, 1);
	struct fx_end *client = &pair->client, *server = &pair->server;
	struct fx_listener listener = { .evd = server->recv_evd };
	struct fx_buf *buf = fx_buf(test, 8, FX_LOCAL);
	DAT_LMR_TRIPLET segment = fx_local(buf, 0, 8);
	DAT_BOOLEAN idle;
	DAT_CR_HANDLE cr;
	int i;

	ASSERT_OK(test, dat_psp_create_any(fx(test)->ia, &listener.qual,
					   listener.evd, 0, &listener.psp));
	for (i = 0; i < 20; i++)
		ASSERT_OK(test, fx_recv(server->ep, segment, i));
	cr = fx_request(test, client, &listener);
	ASSERT_OK(test, dat_cr_accept(cr, server->ep, 0, NULL));
	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	for (i = 0; i < 10; i++)
		ASSERT_OK(test, fx_send(client->ep, segment, i));
	ASSERT_OK(test, dat_ep_disconnect(client->ep, DAT_CLOSE_GRACEFUL_FLAG));
	FX_AWAIT(test, fx_ep_state(test, server->ep) == DAT_EP_STATE_DISCONNECTED);

	fx_wait(test, listener.evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	for (i = 0; i < 10; i++)
		fx_wait_ok(test, listener.evd, i);
	for (; i < 20; i++)
		fx_wait_flushed(test, listener.evd, i);
	fx_wait(test, listener.evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	ASSERT_OK(test, dat_ep_get_status(server->ep, NULL, &idle, NULL));
	KUNIT_EXPECT_TRUE(test, idle);
	fx_expect_empty(test, listener.evd);
	fx_expect_empty(test, fx(test)->async_evd);
}

/* Receives finish first, and must not crowd the requests out. */
static void shared_evd_refills_both_queues(struct kunit *test)
{
	struct fx_pair *pair = merged_pair(test, 4);
	struct fx_end *client = &pair->client, *server = &pair->server;
	struct fx_buf *buf = fx_buf(test, 8, FX_LOCAL);
	DAT_LMR_TRIPLET segment = fx_local(buf, 0, 8);
	const DAT_DTO_COMPLETION_EVENT_DATA *dto;
	int round, i, done[2];

	fx_connect(test, client, server);
	for (round = 0; round < 2; round++) {
		for (i = 0; i < FX_DEPTH; i++) {
			ASSERT_OK(test, fx_recv(server->ep, segment, i));
			ASSERT_OK(test, fx_recv(client->ep, segment, i));
			ASSERT_OK(test, fx_send(client->ep, segment, i));
		}
		for (i = 0; i < FX_DEPTH; i++) {
			fx_wait_ok(test, client->request_evd, i);
			ASSERT_OK(test, fx_send(server->ep, segment, i));
		}
		memset(done, 0, sizeof(done));
		for (i = 0; i < 2 * FX_DEPTH; i++) {
			dto = &fx_wait(test, server->recv_evd,
				       DAT_DTO_COMPLETION_EVENT)->
				event_data.dto_completion_event_data;
			KUNIT_ASSERT_EQ(test, dto->status, DAT_DTO_SUCCESS);
			KUNIT_ASSERT_EQ(test, dto->user_cookie.as_64,
					done[dto->operation == DAT_DTO_SEND]++);
		}
		for (i = 0; i < FX_DEPTH; i++)
			fx_wait_ok(test, client->recv_evd, i);
	}
}

/* Together the queues need more room than one completion queue has. */
static void many_deep_eps_share_an_evd(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, 2, DAT_EVD_DTO_FLAG);
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fx_pair *pairs = fx_alloc(test, 3 * sizeof(*pairs));
	int i;

	for (i = 0; i < 3; i++) {
		attr->max_recv_dtos = min(FX_DEPTH << (3 * i), fx(test)->ia_attr.max_dto_per_ep);
		pairs[i].server.recv_evd = evd;
		fx_end_init(test, &pairs[i].server, attr);
		fx_end_init(test, &pairs[i].client, NULL);
		fx_connect(test, &pairs[i].client, &pairs[i].server);
	}
	for (i = 0; i < 3; i++)
		fx_exchange(test, &pairs[i].client, &pairs[i].server);
	ASSERT_OK(test, dat_ep_free(pairs[1].server.ep));
	fx_exchange(test, &pairs[0].client, &pairs[0].server);
	fx_exchange(test, &pairs[2].client, &pairs[2].server);
}

#define CROWD_EVENTS	FX_SCALE(4000)

struct crowd {
	struct kunit *test;
	DAT_EVD_HANDLE evd;
	atomic_t posted;
	atomic_t taken;
	atomic_t faults;
	DECLARE_BITMAP(seen, CROWD_EVENTS);
};

static void crowd_post(void *arg)
{
	struct crowd *crowd = arg;
	int value;

	while ((value = atomic_fetch_inc(&crowd->posted)) < CROWD_EVENTS)
		while (fx_post_se(crowd->evd, value) && !fx_stopping(crowd->test))
			usleep_range(10, 20);
}

static void crowd_take(void *arg)
{
	struct crowd *crowd = arg;
	DAT_EVENT event;

	while (!fx_stopping(crowd->test)) {
		if (dat_evd_dequeue(crowd->evd, &event)) {
			usleep_range(10, 20);
			continue;
		}
		if (software_value(&event) >= CROWD_EVENTS ||
		    test_and_set_bit(software_value(&event), crowd->seen))
			atomic_inc(&crowd->faults);
		atomic_inc_return(&crowd->taken);
	}
}

static const DAT_COUNT crowd_lengths[] = { 1, 3, 8 };

static void describe_length(const DAT_COUNT *qlen, char *text)
{
	snprintf(text, KUNIT_PARAM_DESC_SIZE, "length %d", *qlen);
}

KUNIT_ARRAY_PARAM(crowd, crowd_lengths, describe_length);

static void two_posters_two_takers(struct kunit *test)
{
	struct crowd *crowd = fx_alloc(test, sizeof(*crowd));
	const DAT_COUNT *qlen = test->param_value;
	int i;

	crowd->test = test;
	crowd->evd = fx_evd(test, *qlen, DAT_EVD_SOFTWARE_FLAG);
	for (i = 0; i < 2; i++) {
		fx_spawn(test, crowd_post, crowd);
		fx_spawn(test, crowd_take, crowd);
	}
	FX_AWAIT(test, atomic_read_acquire(&crowd->taken) >= CROWD_EVENTS);
	KUNIT_EXPECT_EQ(test, atomic_read(&crowd->faults), 0);
	KUNIT_EXPECT_TRUE(test, bitmap_full(crowd->seen, CROWD_EVENTS));
	fx_expect_empty(test, crowd->evd);
}

static struct kunit_case evd_cases[] = {
	KUNIT_CASE(create_and_query),
	KUNIT_CASE(create_checks_arguments),
	KUNIT_CASE(held_by_its_sources),
	KUNIT_CASE(software_events_fill_and_wrap),
	KUNIT_CASE(post_se_checks_arguments),
	KUNIT_CASE(batch_takes_what_there_is),
	KUNIT_CASE(resize_keeps_queued_events),
	KUNIT_CASE(resize_under_traffic),
	KUNIT_CASE(merged_streams_keep_order),
	KUNIT_CASE(shared_evd_refills_both_queues),
	KUNIT_CASE(many_deep_eps_share_an_evd),
	KUNIT_CASE_PARAM(two_posters_two_takers, crowd_gen_params),
	{}
};

FX_SUITE(evd, evd_cases);
