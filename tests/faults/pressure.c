// SPDX-License-Identifier: GPL-2.0-only
/* A consumer may be what memory reclaim is waiting for. */
#include <linux/sched/mm.h>

#include "faults.h"

static void traffic_allocates_nothing(struct kunit *test)
{
	struct flow *flow = flow_start(test);
	int i;

	inject_watch(true);
	inject_fail_always();
	for (i = 0; i < 10; i++)
		flow_expect_progress(test, flow);
	KUNIT_EXPECT_EQ(test, inject_tally().by_provider, 0);
	KUNIT_EXPECT_EQ(test, inject_tally().failed, 0);

	/* The watch does see the provider's allocations. */
	inject_fail_none();
	fx_pz(test);
	KUNIT_EXPECT_GT(test, inject_tally().by_provider, 0);
}

static void flush_needs_no_memory(struct kunit *test)
{
	struct flow *flow = flow_start(test);
	DAT_RETURN ret;

	inject_fail_always();
	inject_enter();
	ret = dat_ep_disconnect(flow->client.ep, DAT_CLOSE_ABRUPT_FLAG) ?:
	      dat_ep_drain(flow->server.ep);
	inject_leave();
	ASSERT_OK(test, ret);
	flow_expect_all_ended(test, flow);
}

static void close_needs_no_memory(struct kunit *test)
{
	DAT_RETURN ret;

	flow_start(test);
	fx_listen(test);
	inject_fail_always();
	inject_enter();
	ret = dat_ia_close(fx(test)->ia, DAT_CLOSE_ABRUPT_FLAG);
	inject_leave();
	inject_fail_none();
	ASSERT_OK(test, ret);
	KUNIT_EXPECT_EQ(test, faults_resources(), 0);
}

/* A QP takes memory, so an attempt can fail. It must not hang or spoil the next. */
static void reconnects_when_memory_allows(struct kunit *test)
{
	struct attempt *attempt = attempt_create(test);
	struct flow *bystander = flow_start(test);
	int tries, connections = 0;

	if (fx_rxe_of_6_1(test))
		kunit_skip(test, "this rxe trips lockdep when it cannot make a QP");
	attempt_make_eps(test, attempt);
	inject_fail_always();
	for (tries = 0; tries < 3; tries++) {
		KUNIT_EXPECT_FALSE(test, attempt_connect(test, attempt));
		attempt_end(test, attempt);
	}
	flow_expect_progress(test, bystander);
	ASSERT_OK(test, dat_ep_drain(bystander->client.ep));

	inject_watch(false);
	inject_fail_sometimes();
	for (tries = 0; connections < 2 || inject_tally().failed < 3; tries++) {
		KUNIT_ASSERT_LT(test, tries, 200);
		connections += attempt_connect(test, attempt);
		attempt_end(test, attempt);
	}
}

/* Reclaim inside such an allocation could wait for I/O over this connection. */
static void workers_start_no_io(struct kunit *test)
{
	struct attempt *attempt = attempt_create(test);
	struct inject_tally tally;

	attempt_make_eps(test, attempt);
	inject_watch(true);
	KUNIT_EXPECT_TRUE(test, attempt_connect(test, attempt));
	attempt_end(test, attempt);
	tally = inject_tally();
	KUNIT_EXPECT_GT(test, tally.in_workers, 0);
	KUNIT_EXPECT_EQ_MSG(test, tally.may_start_io, 0, "the last from %pS",
			    (void *)tally.io_call_site);
}

struct reclaimer {
	struct work_struct work;
	struct kunit *test;
	struct fx_pair *pair;
	struct fx_buf *buf;
	DAT_CONN_QUAL qual;
	DAT_RETURN ret;
};

/*
 * Lockdep now objects to a sleeping allocation, and to any lock that is ever
 * held around one. The workqueue objects to a flush of one that has no rescuer.
 */
static void reclaim(struct work_struct *work)
{
	struct reclaimer *r = container_of(work, struct reclaimer, work);
	DAT_LMR_TRIPLET segment = fx_local(r->buf, 0, r->buf->size);
	DAT_EP_HANDLE ep = r->pair->client.ep;
	DAT_EVENT event;

	fs_reclaim_acquire(GFP_KERNEL);
	r->ret = fx_recv(r->pair->server.ep, segment, 1) ?:
		 fx_send(ep, segment, 1) ?:
		 dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG);
	fs_reclaim_release(GFP_KERNEL);

	/* With a listener in this kernel lockdep would object; see reclaim/. */
	r->ret = r->ret ?: dat_ep_drain(ep);

	fs_reclaim_acquire(GFP_KERNEL);
	r->ret = r->ret ?:
		 dat_evd_dequeue(r->pair->client.request_evd, &event) ?:
		 dat_evd_dequeue(r->pair->client.connect_evd, &event) ?:
		 dat_ep_reset(ep) ?:
		 fx_dial(r->test, ep, r->qual);
	fs_reclaim_release(GFP_KERNEL);
}

static void calls_from_reclaim(struct kunit *test)
{
	struct reclaimer *r = fx_alloc(test, sizeof(*r));
	struct fx_listener *listener = fx_listen(test);
	struct fx_end *server = fx_end(test, NULL);
	struct workqueue_struct *queue;
	const DAT_EVENT *event;

	r->test = test;
	r->pair = fx_pair(test, NULL);
	r->buf = fx_buf(test, 64, FX_LOCAL);
	r->qual = listener->qual;
	queue = alloc_ordered_workqueue("kdapl_reclaimer", WQ_MEM_RECLAIM);
	KUNIT_ASSERT_NOT_NULL(test, queue);
	INIT_WORK(&r->work, reclaim);
	queue_work(queue, &r->work);
	destroy_workqueue(queue);
	ASSERT_OK(test, r->ret);

	event = fx_wait(test, listener->evd, DAT_CONNECTION_REQUEST_EVENT);
	fx_accept(test, event->event_data.cr_arrival_event_data.cr_handle,
		  &r->pair->client, server);
	fx_exchange(test, &r->pair->client, server);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(traffic_allocates_nothing),
	KUNIT_CASE(flush_needs_no_memory),
	KUNIT_CASE(close_needs_no_memory),
	KUNIT_CASE(reconnects_when_memory_allows),
	KUNIT_CASE(workers_start_no_io),
	KUNIT_CASE(calls_from_reclaim),
	{}
};

FAULTS_SUITE(pressure, cases);
