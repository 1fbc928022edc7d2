// SPDX-License-Identifier: GPL-2.0-only
/* Teardown in the middle of things, at a range of delays. */
#include <linux/delay.h>

#include "../lib/fixture/recorder.h"

static void free_while_the_peer_disconnects(struct kunit *test)
{
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd_in(rec, 4, DAT_EVD_CONTEXT_SOFTIRQ);
	struct fx_end server = { NULL, evd, evd, evd }, *client = fx_end(test, NULL);
	struct fx_listener *listener = fx_listen(test);
	int round, calls = 0;

	for (round = 0; round < FX_ROUNDS; round++) {
		fx_end_init(test, &server, NULL);
		ASSERT_OK(test, dat_ep_post_recv(server.ep, 0, NULL, fx_cookie(0), 0));
		KUNIT_ASSERT_EQ(test, atomic_read(&rec->started), calls);
		ASSERT_OK(test, dat_cr_accept(fx_request(test, client, listener), server.ep, 0,
					      NULL));
		fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
		ASSERT_OK(test, dat_ep_disconnect(client->ep, round % 2));
		fx_pause(round);
		ASSERT_OK(test, dat_ep_free(server.ep));
		calls = recorder_calls(rec);
		fx_wait_down(test, client);
		ASSERT_OK(test, dat_ep_reset(client->ep));
	}
	recorder_expect_still(rec, calls);
	fx_expect_empty(test, client->connect_evd);
}

/* On a software device, this upcall holds up the sender of the Read's answer. */
static void hang_up_and_linger(struct recorder *rec, const DAT_EVENT *event)
{
	dat_ep_disconnect(rec->hook_data, DAT_CLOSE_GRACEFUL_FLAG);
	mdelay(IS_ENABLED(CONFIG_KASAN) ? 100 : 20);
}

static void disconnect_as_soon_as_a_read_ends(struct kunit *test)
{
	struct fx_buf *source = fx_buf(test, 256, FX_REMOTE), *sink = fx_read_sink(test, 256);
	struct recorder *rec = recorder_new(test);
	struct fx_pair pair = { .server = *fx_end(test, NULL) };
	int round;

	pair.client.request_evd = recorder_evd_in(rec, 4, DAT_EVD_CONTEXT_SOFTIRQ);
	fx_end_init(test, &pair.client, NULL);
	rec->hook = hang_up_and_linger;
	rec->hook_data = pair.client.ep;
	for (round = 0; round < FX_ROUNDS / 3; round++) {
		fx_reconnect(test, &pair);
		ASSERT_OK(test, fx_read(pair.client.ep, fx_local(sink, 0, 256),
					fx_remote(source, 0, 256), round));
		fx_wait(test, pair.client.connect_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
		fx_wait(test, pair.server.connect_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	}
	fx_expect_empty(test, fx(test)->async_evd);
}

/* The ends of one queue: successes, then failures, with the cookies 0, 1, 2 and so on. */
struct tally {
	DAT_EVD_HANDLE evd;
	unsigned int posted, ended;
	bool failed;
};

static void collect(struct kunit *test, struct tally *tally)
{
	DAT_EVENT event;
	const DAT_DTO_COMPLETION_EVENT_DATA *dto = &event.event_data.dto_completion_event_data;

	while (!dat_evd_dequeue(tally->evd, &event)) {
		KUNIT_ASSERT_EQ(test, dto->user_cookie.as_64, tally->ended++);
		KUNIT_ASSERT_TRUE(test, dto->status || !tally->failed);
		tally->failed = dto->status;
	}
}

static void count_post(struct kunit *test, struct tally *tally, DAT_RETURN ret)
{
	if (ret)
		ASSERT_RET(test, ret, NO_RESOURCE(MEMORY));
	else
		tally->posted++;
}

/* The client keeps its queue full until the server has aborted. */
static void stream_until_abort(struct kunit *test, struct fx_pair *pair, struct fx_buf *buf,
			       unsigned int messages)
{
	struct tally sends = { pair->client.request_evd }, receives = { pair->server.recv_evd };
	DAT_LMR_TRIPLET source = fx_local(buf, 0, 2000), sink = fx_local(buf, 2000, 2000);
	unsigned long start = jiffies;
	int i;

	while (receives.posted < FX_DEPTH)
		ASSERT_OK(test, fx_recv(pair->server.ep, sink, receives.posted++));
	while (!sends.failed || sends.ended < sends.posted) {
		for (i = 0; i < 6 && !sends.failed && sends.posted < FX_DEPTH; i++)
			count_post(test, &sends, fx_send(pair->client.ep, source, sends.posted));
		if (receives.ended >= messages)
			ASSERT_OK(test, dat_ep_disconnect(pair->server.ep, DAT_CLOSE_ABRUPT_FLAG));
		if (sends.ended == FX_DEPTH && receives.ended == FX_DEPTH)
			break;
		fx_nap(FX_HERE(test), start, "the end of the stream");
		collect(test, &sends);
		collect(test, &receives);
	}
	fx_wait_down(test, &pair->client);
	fx_wait_down(test, &pair->server);
	collect(test, &sends);
	collect(test, &receives);
	KUNIT_EXPECT_EQ(test, sends.ended, sends.posted);
	KUNIT_EXPECT_EQ(test, receives.ended, receives.posted);
}

static void abort_in_the_middle_of_traffic(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 4000, FX_LOCAL);
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fx_pair *pair;
	int round;

	attr->max_request_dtos = 4;
	pair = fx_pair(test, attr);
	for (round = 0; round < FX_ROUNDS; round++) {
		stream_until_abort(test, pair, buf, round);
		fx_reconnect(test, pair);
	}
}

static void post_until_freed(void *arg)
{
	struct recorder *rec = arg;

	while (DAT_GET_TYPE(fx_post_se(rec->hook_data, 0)) != DAT_INVALID_HANDLE &&
	       !fx_stopping(rec->test))
		cond_resched();
}

static void free_an_evd_while_events_arrive(struct kunit *test)
{
	enum dat_evd_context context;
	struct recorder *rec;
	int calls;

	for (context = DAT_EVD_CONTEXT_SOFTIRQ; context <= DAT_EVD_CONTEXT_PROCESS; context++) {
		rec = recorder_new(test);
		rec->hook_data = recorder_evd_in(rec, 4, context);
		fx_spawn(test, post_until_freed, rec);
		recorder_await(rec, 10);
		ASSERT_OK(test, dat_evd_free(rec->hook_data));
		calls = recorder_calls(rec);
		fx_join(test);
		recorder_expect_still(rec, calls);
	}
}

static struct kunit_case race_cases[] = {
	KUNIT_CASE(free_while_the_peer_disconnects),
	KUNIT_CASE(disconnect_as_soon_as_a_read_ends),
	KUNIT_CASE(abort_in_the_middle_of_traffic),
	KUNIT_CASE(free_an_evd_while_events_arrive),
	{}
};

FX_SUITE(race, race_cases);
