// SPDX-License-Identifier: GPL-2.0-only
/* The device goes, or the adapter is closed, in the middle of everything. */
#include <linux/delay.h>
#include <linux/mm.h>

#include "faults.h"

/* One object of each kind, in a state that needs the device. */
struct household {
	struct flow *flow;
	struct fx_listener *listener;
	struct fx_end *caller;
	DAT_CR_HANDLE cr;
	DAT_SRQ_HANDLE srq;
	DAT_RMR_HANDLE rmr;
	DAT_LMR_HANDLE fmr;
	struct dat_mapping mapping;
	const char *driver;
};

static struct household *fill_adapter(struct kunit *test)
{
	DAT_SRQ_ATTR srq_attr = { .max_recv_dtos = 4, .max_recv_iov = 1 };
	struct household *h = fx_alloc(test, sizeof(*h));
	struct fixture *f = fx(test);
	void *memory = fx_alloc(test, 64);
	DAT_LMR_TRIPLET sink;

	h->driver = inject_link_driver(fx_adapter);
	h->listener = fx_listen(test);
	h->caller = fx_end(test, NULL);
	ASSERT_OK(test, dat_srq_create(f->ia, f->pz, &srq_attr, &h->srq));
	ASSERT_OK(test, dat_rmr_create(f->pz, &h->rmr));
	ASSERT_OK(test, dat_lmr_allocate(f->ia, f->pz, 4, DAT_LMR_SCOPE_PZ, &h->fmr));
	ASSERT_OK(test, dat_ia_map_page(f->ia, virt_to_page(memory),
					offset_in_page(memory), 64, DMA_TO_DEVICE,
					&h->mapping));
	h->flow = flow_start(test);
	sink = fx_local(h->flow->buf, 0, 64);
	ASSERT_OK(test, dat_srq_post_recv(h->srq, 1, &sink, fx_cookie(0)));
	h->cr = fx_request(test, h->caller, h->listener);
	return h;
}

/* The device comes back at once, so that a failure spoils no later case. */
static void remove_device(struct kunit *test, const char *driver)
{
	KUNIT_ASSERT_EQ(test, inject_link_delete(fx_adapter), 0);
	KUNIT_ASSERT_EQ(test, inject_link_add(fx_adapter, driver), 0);
}

static void expect_new_device_to_work(struct kunit *test)
{
	struct fixture *f = fx(test);
	struct fx_pair *pair;

	f->ia = fx_open(test, NULL);
	f->pz = fx_pz(test);
	pair = fx_pair(test, NULL);
	fx_exchange(test, &pair->client, &pair->server);
}

static void free_one_by_one(struct kunit *test, struct household *h)
{
	EXPECT_OK(test, dat_ia_unmap(fx(test)->ia, &h->mapping));
	EXPECT_OK(test, dat_psp_free(h->listener->psp));
	EXPECT_OK(test, dat_evd_free(h->listener->evd));
	EXPECT_OK(test, dat_ep_free(h->caller->ep));
	EXPECT_OK(test, dat_evd_free(h->caller->recv_evd));
	EXPECT_OK(test, dat_evd_free(h->caller->request_evd));
	EXPECT_OK(test, dat_evd_free(h->caller->connect_evd));
	EXPECT_OK(test, dat_ep_free(h->flow->client.ep));
	EXPECT_OK(test, dat_ep_free(h->flow->server.ep));
	EXPECT_OK(test, dat_evd_free(h->flow->evd));
	EXPECT_OK(test, dat_srq_free(h->srq));
	EXPECT_OK(test, dat_rmr_free(h->rmr));
	EXPECT_OK(test, dat_lmr_free(h->fmr));
	EXPECT_OK(test, dat_lmr_free(h->flow->buf->lmr));
	faults_close_gracefully(test);
}

static void under_traffic(struct kunit *test)
{
	struct household *h = fill_adapter(test);
	struct flow_end *client = &h->flow->client;
	const DAT_EVENT *event;
	DAT_PZ_HANDLE pz;

	remove_device(test, h->driver);
	flow_expect_all_ended(test, h->flow);
	KUNIT_EXPECT_EQ(test, client->terminal.event_number,
			DAT_CONNECTION_EVENT_BROKEN);
	event = fx_next(test, h->caller->connect_evd);
	KUNIT_EXPECT_NE(test, event->event_number, DAT_CONNECTION_EVENT_ESTABLISHED);
	fx_expect_empty(test, h->caller->connect_evd);
	do
		event = fx_next(test, fx(test)->async_evd);
	while (event->event_number != DAT_ASYNC_ERROR_IA_CATASTROPHIC);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), -ENODEV);

	/* Handles answer, posts flush, and nothing new can be made. */
	KUNIT_EXPECT_EQ(test, fx_ep_param(test, client->ep)->ep_state,
			DAT_EP_STATE_DISCONNECTED);
	ASSERT_OK(test, fx_send(h->caller->ep, fx_local(h->flow->buf, 0, 8), 7));
	fx_wait_flushed(test, h->caller->request_evd, 7);
	EXPECT_RET(test, dat_pz_create(fx(test)->ia, &pz), NO_RESOURCE(DEVICE));
	EXPECT_RET(test, dat_ep_reset(client->ep), NO_RESOURCE(DEVICE));
	KUNIT_EXPECT_NE(test, dat_cr_accept(h->cr, h->caller->ep, 0, NULL), DAT_SUCCESS);

	free_one_by_one(test, h);
	expect_new_device_to_work(test);
}

struct poster {
	struct kunit *test;
	struct flow *flow;
	unsigned int accepted;
};

static void post_blindly(void *arg)
{
	struct poster *poster = arg;
	struct flow *flow = poster->flow;

	while (!fx_stopping(poster->test)) {
		if (!fx_write(flow->client.ep, fx_local(flow->buf, 0, 64),
			      fx_remote(flow->buf, 64, 64), 0))
			WRITE_ONCE(poster->accepted, poster->accepted + 1);
		usleep_range(2000, 4000);
	}
}

static void consumer_ignores_events(struct kunit *test)
{
	struct poster *poster = fx_alloc(test, sizeof(*poster));
	struct household *h = fill_adapter(test);

	ASSERT_OK(test, dat_evd_modify_upcall(h->flow->evd, DAT_UPCALL_TEARDOWN,
					      DAT_UPCALL_SAME, DAT_UPCALL_INVOC_NEW));
	poster->test = test;
	poster->flow = h->flow;
	fx_spawn(test, post_blindly, poster);
	FX_AWAIT(test, READ_ONCE(poster->accepted) > 16);

	remove_device(test, h->driver);
	KUNIT_EXPECT_EQ(test, fx_ep_state(test, h->flow->client.ep),
			DAT_EP_STATE_DISCONNECTED);
	free_one_by_one(test, h);
	expect_new_device_to_work(test);
}

static void while_muted(struct kunit *test)
{
	struct household *h = fill_adapter(test);

	/* siw would hold the removal up for the 10 s that it gives a request. */
	ASSERT_OK(test, dat_cr_reject(h->cr, 0, NULL));
	fx_next(test, h->caller->connect_evd);
	inject_loss(100);
	KUNIT_ASSERT_EQ(test, inject_link_delete(fx_adapter), 0);
	/* First, or siw would make its GID of the MAC address that the loss has changed. */
	inject_loss(0);
	KUNIT_ASSERT_EQ(test, inject_link_add(fx_adapter, h->driver), 0);
	flow_expect_all_ended(test, h->flow);
	ASSERT_OK(test, dat_ia_close(fx(test)->ia, DAT_CLOSE_ABRUPT_FLAG));
}

static void close_at_first_sign(void *arg)
{
	struct kunit *test = arg;
	DAT_EVENT event;

	while (dat_evd_dequeue(fx(test)->async_evd, &event) && !fx_stopping(test))
		usleep_range(200, 400);
	KUNIT_EXPECT_EQ(test, dat_ia_close(fx(test)->ia, DAT_CLOSE_ABRUPT_FLAG),
			DAT_SUCCESS);
}

static void races_with_close(struct kunit *test)
{
	struct household *h = fill_adapter(test);

	fx_spawn(test, close_at_first_sign, test);
	remove_device(test, h->driver);
	fx_join(test);
	expect_new_device_to_work(test);
}

struct opener {
	struct kunit *test;
	unsigned int opened;
};

/* Each open gets a listener and a connection to itself, for the removal to meet. */
static void open_use_and_close(void *arg)
{
	struct opener *opener = arg;
	struct kunit *test = opener->test;
	DAT_REGION_DESCRIPTION region = { .for_va = opener };

	while (!fx_stopping(test)) {
		DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL, evd;
		DAT_CONN_QUAL qual;
		DAT_PSP_HANDLE psp;
		DAT_LMR_HANDLE lmr;
		DAT_IA_HANDLE ia;
		DAT_PZ_HANDLE pz;

		if (dat_ia_open(fx_adapter, 8, &async_evd, &ia)) {
			msleep(20);
			continue;
		}
		if (!dat_evd_kcreate(ia, 8, DAT_UPCALL_DISABLE, NULL, DAT_EVD_CR_FLAG, &evd))
			dat_psp_create_any(ia, &qual, evd, DAT_PSP_CONSUMER_FLAG, &psp);
		if (!dat_pz_create(ia, &pz))
			dat_lmr_kcreate(ia, DAT_MEM_TYPE_VIRTUAL, region, sizeof(*opener), pz,
					FX_REMOTE, DAT_VA_TYPE_VA, DAT_MEM_OPTIMIZE_DONT_CARE, &lmr,
					NULL, NULL, NULL, NULL);
		KUNIT_EXPECT_EQ(test, dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG), DAT_SUCCESS);
		WRITE_ONCE(opener->opened, opener->opened + 1);
	}
}

static void races_with_several_opens(struct kunit *test)
{
	const char *driver = inject_link_driver(fx_adapter);
	const int count = 3;
	struct opener *openers = fx_alloc(test, count * sizeof(*openers));
	unsigned int opened;
	int i;

	for (i = 0; i < count; i++) {
		openers[i].test = test;
		fx_spawn(test, open_use_and_close, &openers[i]);
	}
	FX_AWAIT(test, READ_ONCE(openers[0].opened));
	remove_device(test, driver);
	for (i = 0; i < count; i++) {
		opened = READ_ONCE(openers[i].opened);
		FX_AWAIT(test, READ_ONCE(openers[i].opened) != opened);
	}
	KUNIT_EXPECT_EQ(test, dat_event_errno(fx_next(test, fx(test)->async_evd)), -ENODEV);
}

static void abrupt_close_leaves_nothing(struct kunit *test)
{
	struct household *h = fill_adapter(test);
	unsigned int round_trips;

	KUNIT_EXPECT_GT(test, faults_resources(), 8);
	ASSERT_OK(test, dat_ia_close(fx(test)->ia, DAT_CLOSE_ABRUPT_FLAG));
	round_trips = READ_ONCE(h->flow->round_trips);
	KUNIT_EXPECT_EQ(test, faults_resources(), 0);
	KUNIT_EXPECT_EQ(test, READ_ONCE(h->flow->round_trips), round_trips);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(under_traffic),
	KUNIT_CASE(consumer_ignores_events),
	KUNIT_CASE(while_muted),
	KUNIT_CASE(races_with_close),
	KUNIT_CASE(races_with_several_opens),
	KUNIT_CASE(abrupt_close_leaves_nothing),
	{}
};

FAULTS_SUITE(removal, cases);
