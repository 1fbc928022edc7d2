// SPDX-License-Identifier: GPL-2.0-only
/* The peer's packets stop coming. */
#include <linux/delay.h>

#include "faults.h"

/* The provider gives a flush 2 s. Waiting for the peer takes 4 s on rxe, minutes on siw. */
#define PROMPTLY	(IS_ENABLED(CONFIG_KASAN) ? 3 * HZ : 3 * HZ / 2)

/* Returns once a packet has been dropped. A Read cannot end without an answer. */
static void mute_with_work_posted(struct kunit *test, struct fx_pair *pair)
{
	struct fx_buf *buf = fx_buf(test, 256, FX_REMOTE);
	unsigned int dropped = inject_packets_dropped();

	fx_exchange(test, &pair->client, &pair->server);
	ASSERT_OK(test, fx_recv(pair->client.ep, fx_local(buf, 0, 64), 1));
	inject_loss(100);
	ASSERT_OK(test, fx_read(pair->client.ep, fx_local(buf, 64, 64),
				fx_remote(buf, 128, 64), 2));
	FX_AWAIT(test, inject_packets_dropped() != dropped);
	fx_settle();
	fx_expect_empty(test, pair->client.request_evd);
}

static void expect_end(struct kunit *test, struct fx_end *client,
		       unsigned long start)
{
	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	KUNIT_EXPECT_LT(test, jiffies - start, PROMPTLY);
	fx_wait_flushed(test, client->recv_evd, 1);
	fx_wait_flushed(test, client->request_evd, 2);
}

static void abrupt_disconnect(struct kunit *test)
{
	struct fx_pair *pair = fx_pair(test, NULL);
	unsigned long start;

	mute_with_work_posted(test, pair);
	start = jiffies;
	ASSERT_OK(test, dat_ep_disconnect(pair->client.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_end(test, &pair->client, start);

	/* Retransmissions and the peer's own goodbye now get through. */
	inject_loss(0);
	ASSERT_OK(test, dat_ep_disconnect(pair->server.ep, DAT_CLOSE_ABRUPT_FLAG));
	fx_wait_down(test, &pair->server);
	msleep(600);
	fx_expect_empty(test, pair->client.connect_evd);
	fx_expect_empty(test, pair->client.request_evd);
	fx_expect_empty(test, pair->server.connect_evd);

	ASSERT_OK(test, dat_ep_reset(pair->client.ep));
	ASSERT_OK(test, dat_ep_reset(pair->server.ep));
	fx_connect(test, &pair->client, &pair->server);
	fx_exchange(test, &pair->client, &pair->server);
}

static void abrupt_overtakes_graceful(struct kunit *test)
{
	struct fx_pair *pair = fx_pair(test, NULL);
	unsigned long start;

	mute_with_work_posted(test, pair);
	ASSERT_OK(test, dat_ep_disconnect(pair->client.ep, DAT_CLOSE_GRACEFUL_FLAG));
	fx_settle();
	KUNIT_EXPECT_EQ(test, fx_ep_state(test, pair->client.ep),
			DAT_EP_STATE_DISCONNECT_PENDING);
	start = jiffies;
	ASSERT_OK(test, dat_ep_disconnect(pair->client.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_end(test, &pair->client, start);
}

static void free_and_close_do_not_wait(struct kunit *test)
{
	struct fx_pair *pair = fx_pair(test, NULL);
	unsigned long start;

	mute_with_work_posted(test, pair);
	start = jiffies;
	ASSERT_OK(test, dat_ep_free(pair->client.ep));
	KUNIT_EXPECT_LT(test, jiffies - start, PROMPTLY);
	start = jiffies;
	ASSERT_OK(test, dat_ia_close(fx(test)->ia, DAT_CLOSE_ABRUPT_FLAG));
	KUNIT_EXPECT_LT(test, jiffies - start, PROMPTLY);
}

static void short_silence_loses_nothing(struct kunit *test)
{
	struct flow *flow = flow_start(test);
	unsigned int dropped = inject_packets_dropped();

	inject_loss(100);
	FX_AWAIT(test, inject_packets_dropped() != dropped);
	fx_settle();
	inject_loss(0);
	flow_expect_progress(test, flow);
	KUNIT_EXPECT_EQ(test, flow->client.terminal_events, 0);
	KUNIT_EXPECT_EQ(test, flow->server.terminal_events, 0);
}

/* An end that waits for room for its own Reads must go on answering the other's. */
static void reads_cross_beyond_their_depth(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 192, FX_REMOTE);
	struct fx_pair *pair = fx_pair(test, NULL);
	DAT_RMR_TRIPLET source = fx_remote(buf, 128, 64);
	int i, reads = 4 * fx_ep_attr(test)->max_rdma_read_out;

	fx_exchange(test, &pair->client, &pair->server);
	inject_loss(100);
	for (i = 0; i < reads; i++) {
		ASSERT_OK(test, fx_read(pair->client.ep, fx_local(buf, 0, 64), source, i));
		ASSERT_OK(test, fx_read(pair->server.ep, fx_local(buf, 64, 64), source, i));
	}
	fx_settle();
	inject_loss(0);
	for (i = 0; i < reads; i++) {
		fx_wait_ok(test, pair->client.request_evd, i);
		fx_wait_ok(test, pair->server.request_evd, i);
	}
}

static void retry_count_ends_the_wait(struct kunit *test)
{
	static DAT_NAMED_ATTR once = { DAT_EP_ATTR_RETRY_COUNT, "1" };
	struct fx_pair *hasty, *patient;
	struct fx_buf *buf;
	DAT_EP_ATTR *attr;

	fx_use_family(test);
	attr = fx_ep_attr(test);
	attr->ep_transport_specific_count = 1;
	attr->ep_transport_specific = &once;
	hasty = fx_pair(test, attr);
	patient = fx_pair(test, NULL);
	buf = fx_buf(test, 128, FX_REMOTE);

	mute_with_work_posted(test, patient);
	ASSERT_OK(test, fx_write(hasty->client.ep, fx_local(buf, 0, 64),
				 fx_remote(buf, 64, 64), 1));
	fx_wait_down(test, &hasty->client);
	fx_expect_empty(test, patient->client.connect_evd);
}

static struct kunit_case cases[] = {
	FX_FAMILY_CASE(retry_count_ends_the_wait),
	KUNIT_CASE(abrupt_disconnect),
	KUNIT_CASE(abrupt_overtakes_graceful),
	KUNIT_CASE(free_and_close_do_not_wait),
	KUNIT_CASE(short_silence_loses_nothing),
	KUNIT_CASE(reads_cross_beyond_their_depth),
	{}
};

FAULTS_SUITE(mute, cases);
