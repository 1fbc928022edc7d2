// SPDX-License-Identifier: GPL-2.0-only
/* How drivers report a connection, and what they do when it ends. */
#include "imitate.h"

static struct fx_end *end_with_reads(struct kunit *test, int in, int out)
{
	DAT_EP_ATTR *attr = fx_ep_attr(test);

	attr->max_rdma_read_in = in;
	attr->max_rdma_read_out = out;
	return fx_end(test, attr);
}

static DAT_RETURN post_read(struct kunit *test, struct fx_end *end)
{
	struct fx_buf *buf = fx_buf(test, 16, FX_REMOTE);

	return fx_read(end->ep, fx_local(buf, 0, 8), fx_remote(buf, 8, 8), 1);
}

static void expect_caller_can_read(struct kunit *test)
{
	struct fx_end *client = end_with_reads(test, 0, 4);

	only_on(test, true);
	fx_connect(test, client, end_with_reads(test, 4, 0));
	ASSERT_OK(test, post_read(test, client));
	fx_wait_ok(test, client->request_evd, 1);
}

static void caller_can_read_on_cxgb4(struct kunit *test)
{
	imitate_driver(test, "cxgb4");
	expect_caller_can_read(test);
}

static void caller_can_read_on_erdma(struct kunit *test)
{
	imitate_driver(test, "erdma");
	expect_caller_can_read(test);
}

static void callee_takes_its_depth_from_the_establishment(struct kunit *test)
{
	struct fx_end *server;

	imitate_habits(test, STRICT_OVERSTATES_DEPTH);
	only_on(test, true);
	server = end_with_reads(test, 4, 4);
	fx_connect(test, end_with_reads(test, 0, 4), server);
	EXPECT_RET(test, post_read(test, server), NO_RESOURCE(CREDITS));
}

static void own_private_data_is_no_reject(struct kunit *test)
{
	struct fx_listener *listener;
	struct fx_end *client;

	imitate_driver(test, "irdma");
	client = fx_end(test, NULL);
	ASSERT_OK(test, dat_ep_connect(client->ep, fx_address(test), fx_unused_qual(),
				       DAT_TIMEOUT_INFINITE, 5, "login", 0, 0));
	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);

	listener = fx_listen(test);
	ASSERT_OK(test, dat_ep_reset(client->ep));
	ASSERT_OK(test, dat_cr_reject(fx_request(test, client, listener), 2, "no"));
	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_PEER_REJECTED);
}

static void handshake_is_left_to_end_on_irdma(struct kunit *test)
{
	struct fx_end *client;
	DAT_CR_HANDLE cr;

	imitate_driver(test, "irdma");
	only_on(test, true);
	client = fx_end(test, NULL);
	ASSERT_OK(test, dat_ep_post_recv(client->ep, 0, NULL, fx_cookie(1), 0));
	cr = fx_request(test, client, fx_listen(test));
	ASSERT_OK(test, dat_ep_disconnect(client->ep, DAT_CLOSE_ABRUPT_FLAG));
	fx_expect_empty(test, client->connect_evd);
	fx_settle();
	ASSERT_OK(test, dat_cr_accept(cr, fx_end(test, NULL)->ep, 0, NULL));
	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	fx_wait_flushed(test, client->recv_evd, 1);
}

static void failed_accept_is_no_connection(struct kunit *test)
{
	struct fx_end *server;
	DAT_CR_HANDLE cr;

	imitate_habits(test, 0);
	only_on(test, true);
	server = fx_end(test, NULL);
	cr = fx_request(test, fx_end(test, NULL), fx_listen(test));
	strict_inject(STRICT_FAIL_ACCEPT, 0, 1);
	ASSERT_OK(test, dat_cr_accept(cr, server->ep, 0, NULL));
	fx_wait(test, server->connect_evd, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
}

static void last_message_is_not_flushed(struct kunit *test)
{
	struct fx_pair pair = {};

	imitate_habits(test, STRICT_FLUSHES_SUCCESSES);
	pair.server.recv_evd = polled_evd(test);
	fx_end_init(test, &pair.client, NULL);
	fx_end_init(test, &pair.server, NULL);
	fx_connect(test, &pair.client, &pair.server);
	ASSERT_OK(test, dat_ep_post_recv(pair.server.ep, 0, NULL, fx_cookie(1), 0));
	ASSERT_OK(test, dat_ep_post_send(pair.client.ep, 0, NULL, fx_cookie(2), 0));
	fx_hang_up(test, &pair);
	fx_wait_ok(test, pair.server.recv_evd, 1);
}

/* By turns it is rejected, and given up. Nobody polls its flushes meanwhile. */
static void failed_attempt_leaves_no_completion(struct kunit *test)
{
	struct fx_listener *listener;
	struct fx_end client = {};
	DAT_CR_HANDLE cr;
	int round, i;

	imitate_habits(test, STRICT_POINTS_TO_QP);
	listener = fx_listen(test);
	client.recv_evd = polled_evd(test);
	fx_end_init(test, &client, NULL);
	for (round = 0; round < 8; round++) {
		for (i = 0; i < FX_DEPTH; i++)
			ASSERT_OK(test, dat_ep_post_recv(client.ep, 0, NULL, fx_cookie(i), 0));
		cr = fx_request(test, &client, listener);
		if (round & 1)
			ASSERT_OK(test, dat_ep_drain(client.ep));
		dat_cr_reject(cr, 2, "no");
		fx_next(test, client.connect_evd);
		for (i = 0; i < FX_DEPTH; i++)
			fx_wait_flushed(test, client.recv_evd, i);
		ASSERT_OK(test, dat_ep_reset(client.ep));
	}
}

static int srq_number(void)
{
	return inject_shell_number("rdma resource show srq | grep -o 'srqn [0-9]*' | cut -c6-");
}

/* Without rxe's quirks, which spare it the wait and rebuild its SRQ for another reason */
static void srq_is_left_without_the_last_wqe(struct kunit *test)
{
	struct fx_end server = {};
	unsigned long start;
	int before;

	imitate(test, "", "-rxe");
	only_on(test, false);
	if (fx_rxe_of_6_1(test))
		kunit_skip(test, "this rxe cannot do without its quirks");
	strict_set_habits(STRICT_NO_LAST_WQE);
	server.srq = fx_srq(test, 4);
	fx_end_init(test, &server, NULL);
	fx_connect(test, fx_end(test, NULL), &server);
	before = srq_number();
	start = jiffies;
	ASSERT_OK(test, dat_ep_drain(server.ep));
	KUNIT_EXPECT_GE(test, jiffies - start, HZ / 10);
	KUNIT_EXPECT_LT(test, jiffies - start, 3 * HZ / 2);
	KUNIT_EXPECT_NE(test, srq_number(), before);
}

static void late_receive_costs_little(struct kunit *test)
{
	const int rounds = 8;
	struct fx_pair *pair;
	unsigned long start;
	int i;

	imitate_habits(test, 0);
	only_on(test, false);
	pair = fx_pair(test, NULL);
	start = jiffies;
	for (i = 0; i < rounds; i++) {
		ASSERT_OK(test, dat_ep_post_send(pair->client.ep, 0, NULL, fx_cookie(i), 0));
		msleep(25);
		ASSERT_OK(test, dat_ep_post_recv(pair->server.ep, 0, NULL, fx_cookie(i), 0));
		fx_wait_ok(test, pair->client.request_evd, i);
	}
	/* The CM's own pause is 655 ms. */
	KUNIT_EXPECT_LT(test, jiffies_to_msecs(jiffies - start), rounds * 400);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(callee_takes_its_depth_from_the_establishment),
	KUNIT_CASE(failed_accept_is_no_connection),
	KUNIT_CASE(last_message_is_not_flushed),
	KUNIT_CASE(failed_attempt_leaves_no_completion),
	KUNIT_CASE(late_receive_costs_little),
	KUNIT_CASE(srq_is_left_without_the_last_wqe),
	KUNIT_CASE(caller_can_read_on_cxgb4),
	KUNIT_CASE(caller_can_read_on_erdma),
	KUNIT_CASE(own_private_data_is_no_reject),
	KUNIT_CASE(handshake_is_left_to_end_on_irdma),
	{}
};

DRIVERS_SUITE(driver_connections, cases);
