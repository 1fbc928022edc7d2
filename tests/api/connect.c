// SPDX-License-Identifier: GPL-2.0-only
/* Making, refusing and ending connections. */
#include "../lib/fixture/fixture.h"

#define DATA_ROOM	256
#define IB_REJECT_NO_LISTENER	8
#define IB_REJECT_CONSUMER	28

static u8 *some_data(struct kunit *test, u32 seed)
{
	u8 *data = fx_alloc(test, DATA_ROOM);

	fx_fill(data, DATA_ROOM, seed);
	return data;
}

/* InfiniBand and RoCE pad with zeros; iWARP gives the true length, except on irdma. */
static void expect_data(struct kunit *test, const u8 *data, int size, int sent, u32 seed)
{
	KUNIT_ASSERT_GE(test, size, sent);
	KUNIT_EXPECT_TRUE(test, fx_filled(data, sent, seed));
	if (fx(test)->iwarp)
		KUNIT_EXPECT_EQ(test, size, sent && fx_is_odd("padded_data") ? sent + 4 : sent);
	else
		KUNIT_EXPECT_TRUE(test, fx_zeroed(data + sent, size - sent));
}

static DAT_RETURN dial_with(struct kunit *test, DAT_EP_HANDLE ep, DAT_CONN_QUAL qual,
			    DAT_TIMEOUT timeout, int size, void *data)
{
	return dat_ep_connect(ep, fx_address(test), qual, timeout, size, data, 0, 0);
}

static DAT_CR_HANDLE next_request(struct kunit *test, struct fx_listener *listener)
{
	const DAT_EVENT *event = fx_wait(test, listener->evd, DAT_CONNECTION_REQUEST_EVENT);

	return event->event_data.cr_arrival_event_data.cr_handle;
}

static void expect_addresses(struct kunit *test, struct fx_pair *pair, u16 port)
{
	DAT_EP_PARAM *client = fx_ep_param(test, pair->client.ep);
	DAT_EP_PARAM *server = fx_ep_param(test, pair->server.ep);

	KUNIT_EXPECT_TRUE(test, fx_same_ip(client->local_ia_address_ptr, fx_address(test)));
	KUNIT_EXPECT_TRUE(test, fx_same_ip(client->remote_ia_address_ptr, fx_address(test)));
	KUNIT_EXPECT_TRUE(test, fx_same_ip(server->local_ia_address_ptr, fx_address(test)));
	KUNIT_EXPECT_TRUE(test, fx_same_ip(server->remote_ia_address_ptr, fx_address(test)));
	KUNIT_EXPECT_EQ(test, client->remote_port_qual, port);
	KUNIT_EXPECT_EQ(test, server->local_port_qual, port);
	KUNIT_EXPECT_NE(test, client->local_port_qual, 0);
	KUNIT_EXPECT_EQ(test, server->remote_port_qual, client->local_port_qual);
	KUNIT_EXPECT_EQ(test, client->comm.domain, fx_address(test)->sa_family);
}

static void whole_life(struct kunit *test)
{
	struct fx_pair pair = { *fx_end(test, NULL), *fx_end(test, NULL) };
	struct fx_end *client = &pair.client, *server = &pair.server;
	struct fx_listener *listener = fx_listen(test);
	DAT_CR_ARRIVAL_EVENT_DATA arrival;
	const DAT_EVENT *event;
	DAT_CR_PARAM cr;

	fx_use_family(test);
	ASSERT_OK(test, fx_dial(test, client->ep, listener->qual));
	event = fx_wait(test, listener->evd, DAT_CONNECTION_REQUEST_EVENT);
	arrival = event->event_data.cr_arrival_event_data;
	fx_expect_state(test, client->ep, ACTIVE_CONNECTION_PENDING);
	KUNIT_EXPECT_PTR_EQ(test, arrival.sp_handle.psp_handle, listener->psp);
	KUNIT_EXPECT_EQ(test, arrival.conn_qual, listener->qual);
	KUNIT_EXPECT_TRUE(test, fx_same_ip(arrival.local_ia_address_ptr, fx_address(test)));
	KUNIT_EXPECT_FALSE(test, arrival.truncate_flag);
	ASSERT_OK(test, dat_cr_query(arrival.cr_handle, DAT_CR_FIELD_ALL, &cr));
	KUNIT_EXPECT_TRUE(test, fx_same_ip(cr.remote_ia_address_ptr, fx_address(test)));
	KUNIT_EXPECT_NULL(test, cr.local_ep_handle);

	fx_accept(test, arrival.cr_handle, client, server);
	EXPECT_RET(test, dat_cr_reject(arrival.cr_handle, 0, NULL), BAD_HANDLE(CR));
	fx_expect_state(test, client->ep, CONNECTED);
	fx_expect_state(test, server->ep, CONNECTED);
	expect_addresses(test, &pair, listener->qual);
	KUNIT_EXPECT_EQ(test, cr.remote_port_qual, fx_ep_param(test, client->ep)->local_port_qual);
	fx_exchange(test, client, server);
	fx_exchange(test, server, client);

	fx_hang_up(test, &pair);
	fx_expect_state(test, client->ep, DISCONNECTED);
	fx_expect_state(test, server->ep, DISCONNECTED);
	expect_addresses(test, &pair, listener->qual);
	fx_expect_empty(test, fx(test)->async_evd);
}

static void accept_with_data(struct kunit *test, int request_size, int accept_size)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	struct fx_listener *listener = fx_listen(test);
	u8 *request = some_data(test, 1), *reply = some_data(test, 2);
	DAT_CONNECTION_EVENT_DATA got;
	const DAT_EVENT *event;
	DAT_CR_HANDLE cr;
	DAT_CR_PARAM param;

	ASSERT_OK(test, dial_with(test, client->ep, listener->qual, DAT_TIMEOUT_INFINITE,
				  request_size, request));
	memset(request, 0, DATA_ROOM);
	cr = next_request(test, listener);
	ASSERT_OK(test, dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
	expect_data(test, param.private_data, param.private_data_size, request_size, 1);

	ASSERT_OK(test, dat_cr_accept(cr, server->ep, accept_size, reply));
	memset(reply, 0, DATA_ROOM);
	event = fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), 0);
	got = event->event_data.connect_event_data;
	KUNIT_EXPECT_PTR_EQ(test, got.ep_handle, client->ep);
	event = fx_wait(test, server->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	KUNIT_EXPECT_EQ(test, event->event_data.connect_event_data.private_data_size, 0);

	/* The data outlive the connection. */
	ASSERT_OK(test, dat_ep_free(server->ep));
	fx_wait_down(test, client);
	expect_data(test, got.private_data, got.private_data_size, accept_size, 2);
}

static void private_data_travel(struct kunit *test)
{
	const struct dat_ia_limits *limits = &fx(test)->limits;

	fx_use_family(test);
	accept_with_data(test, 1, 3);
	accept_with_data(test, limits->max_connect_data, limits->max_accept_data);
}

static const DAT_EVENT *reject_with(struct kunit *test, int size, void *data)
{
	struct fx_end *client = fx_end(test, NULL);
	DAT_CR_HANDLE cr = fx_request(test, client, fx_listen(test));

	ASSERT_OK(test, dat_ep_post_recv(client->ep, 0, NULL, fx_cookie(1), 0));
	ASSERT_OK(test, dat_cr_reject(cr, size, data));
	EXPECT_RET(test, dat_cr_reject(cr, 0, NULL), BAD_HANDLE(CR));
	fx_wait_flushed(test, client->recv_evd, 1);
	return fx_next(test, client->connect_evd);
}

static void expect_rejected(struct kunit *test, const DAT_EVENT *event, int size, u32 seed)
{
	const DAT_CONNECTION_EVENT_DATA *got = &event->event_data.connect_event_data;

	KUNIT_ASSERT_EQ(test, event->event_number, DAT_CONNECTION_EVENT_PEER_REJECTED);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), -ECONNREFUSED);
	KUNIT_EXPECT_EQ(test, dat_event_reject_reason(event),
			fx(test)->iwarp ? 0 : IB_REJECT_CONSUMER);
	expect_data(test, got->private_data, got->private_data_size, size, seed);
	fx_expect_state(test, got->ep_handle, DISCONNECTED);
}

static void reject_carries_data(struct kunit *test)
{
	int most = fx(test)->limits.max_reject_data;
	u8 *data = some_data(test, 1);

	fx_use_family(test);
	expect_rejected(test, reject_with(test, most, data), most, 1);

	/* The header that uDAPL puts first is taken off. */
	memcpy(data, (u8[]){ 2, 0, 2, 0 }, 4);
	fx_fill(data + 4, 10, 2);
	expect_rejected(test, reject_with(test, 14, data), 10, 2);

	KUNIT_EXPECT_EQ(test, reject_with(test, 0, NULL)->event_number, fx(test)->iwarp ?
			DAT_CONNECTION_EVENT_NON_PEER_REJECTED :
			DAT_CONNECTION_EVENT_PEER_REJECTED);
}

static void nobody_listens(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	const DAT_EVENT *event;

	fx_use_family(test);
	ASSERT_OK(test, dat_ep_post_recv(client->ep, 0, NULL, fx_cookie(1), 0));
	ASSERT_OK(test, fx_dial(test, client->ep, fx_unused_qual()));
	event = fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), -ECONNREFUSED);
	KUNIT_EXPECT_EQ(test, dat_event_reject_reason(event),
			fx(test)->iwarp ? 0 : IB_REJECT_NO_LISTENER);
	fx_wait_flushed(test, client->recv_evd, 1);

	ASSERT_OK(test, dat_ep_reset(client->ep));
	fx_connect(test, client, server);
	fx_exchange(test, client, server);
}

/* An address for documentation, to which a guest has no route. */
static void no_route(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL);
	const DAT_EVENT *event;

	ASSERT_OK(test, dat_ep_common_connect(client->ep, fx_ip(test, "2001:db8:1::1", 1),
					      DAT_TIMEOUT_INFINITE, 0, NULL));
	event = fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_UNREACHABLE);
	KUNIT_EXPECT_LT(test, dat_event_errno(event), 0);
	fx_expect_state(test, client->ep, DISCONNECTED);
}

/* iWARP's handshake has no third step, so the accept may seem to work. */
static void expect_late_accept_fails(struct kunit *test, DAT_CR_HANDLE cr, struct fx_end *client)
{
	struct fx_end *server = fx_end(test, NULL);
	DAT_EVENT_NUMBER number;

	ASSERT_OK(test, dat_ep_post_recv(server->ep, 0, NULL, fx_cookie(1), 0));
	ASSERT_OK(test, dat_cr_accept(cr, server->ep, 0, NULL));
	number = fx_next(test, server->connect_evd)->event_number;
	if (fx(test)->iwarp && number == DAT_CONNECTION_EVENT_ESTABLISHED)
		fx_wait_down(test, server);
	else
		KUNIT_EXPECT_EQ(test, number, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	fx_wait_flushed(test, server->recv_evd, 1);
	fx_expect_state(test, server->ep, DISCONNECTED);
	fx_expect_empty(test, client->connect_evd);
}

static void need_to_stop_handshakes(struct kunit *test)
{
	if (fx(test)->iwarp && fx_is_odd("unstoppable"))
		kunit_skip(test, "on this driver an attempt lasts until the peer answers");
}

static void unanswered_request_times_out(struct kunit *test)
{
	const unsigned int timeout_ms = IS_ENABLED(CONFIG_KASAN) ? 1500 : 500;
	struct fx_listener *listener = fx_listen(test);
	struct fx_end *client = fx_end(test, NULL);
	ktime_t start = ktime_get();
	const DAT_EVENT *event;
	DAT_CR_HANDLE cr;

	need_to_stop_handshakes(test);
	ASSERT_OK(test, dial_with(test, client->ep, listener->qual, timeout_ms * 1000, 0, NULL));
	cr = next_request(test, listener);
	event = fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_TIMED_OUT);
	KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), start), timeout_ms - 10);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), -ETIMEDOUT);
	expect_late_accept_fails(test, cr, client);
}

static void attempt_can_be_given_up(struct kunit *test)
{
	struct fx_listener *listener = fx_listen(test);
	struct fx_end *client = fx_end(test, NULL);
	DAT_CLOSE_FLAGS how;
	DAT_CR_HANDLE cr;

	need_to_stop_handshakes(test);
	for (how = DAT_CLOSE_ABRUPT_FLAG; how <= DAT_CLOSE_GRACEFUL_FLAG; how++) {
		cr = fx_request(test, client, listener);
		ASSERT_OK(test, dat_ep_disconnect(client->ep, how));
		fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
		expect_late_accept_fails(test, cr, client);
		ASSERT_OK(test, dat_ep_reset(client->ep));
	}
	cr = fx_request(test, client, listener);
	ASSERT_OK(test, dat_ep_free(client->ep));
	expect_late_accept_fails(test, cr, client);
}

static void accept_can_be_given_up(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	DAT_CR_HANDLE cr = fx_request(test, client, fx_listen(test));
	DAT_EVENT_NUMBER number;

	ASSERT_OK(test, dat_cr_accept(cr, server->ep, 0, NULL));
	ASSERT_OK(test, dat_ep_disconnect(server->ep, DAT_CLOSE_ABRUPT_FLAG));
	number = fx_next(test, server->connect_evd)->event_number;
	if (number == DAT_CONNECTION_EVENT_ESTABLISHED)
		number = fx_next(test, server->connect_evd)->event_number;
	KUNIT_EXPECT_EQ(test, number, DAT_CONNECTION_EVENT_DISCONNECTED);
	FX_AWAIT(test, fx_ep_state(test, client->ep) == DAT_EP_STATE_DISCONNECTED);
	fx_expect_empty(test, server->connect_evd);
}

static void connect_checks_arguments(struct kunit *test)
{
	int too_long = fx(test)->limits.max_connect_data + 1;
	struct sockaddr *self = fx_address_at(test, 1);
	struct sockaddr other = { .sa_family = AF_UNIX };
	DAT_RETURN unsupported = FAILS(MODEL_NOT_SUPPORTED);
	struct fx_end *end = fx_end(test, NULL);
	u8 *data = some_data(test, 1);
	DAT_EP_HANDLE ep = end->ep;

	EXPECT_RET(test, dat_ep_connect(ep, NULL, 1, 1, 0, NULL, 0, 0), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_connect(ep, self, 0, 1, 0, NULL, 0, 0), BAD_ARG(3));
	EXPECT_RET(test, dat_ep_connect(ep, self, 1, 0, 0, NULL, 0, 0), BAD_ARG(4));
	EXPECT_RET(test, dat_ep_connect(ep, self, 1, 1, -1, data, 0, 0), BAD_ARG(5));
	EXPECT_RET(test, dat_ep_connect(ep, self, 1, 1, too_long, data, 0, 0), BAD_ARG(5));
	EXPECT_RET(test, dat_ep_connect(ep, self, 1, 1, 1, NULL, 0, 0), BAD_ARG(6));
	EXPECT_RET(test, dat_ep_connect(ep, self, 1, 1, 0, NULL, DAT_QOS_PREMIUM, 0), unsupported);
	EXPECT_RET(test, dat_ep_connect(ep, self, 1, 1, 0, NULL, 0,
					DAT_CONNECT_MULTIPATH_REQUIRED_FLAG), unsupported);
	EXPECT_RET(test, dat_ep_connect(ep, self, 1, 1, 0, NULL, 0, 0x4), BAD_ARG(8));
	EXPECT_RET(test, dat_ep_connect(ep, &other, 1, 1, 0, NULL, 0, 0), BAD_ADDRESS(MALFORMED));
	EXPECT_RET(test, dat_ep_connect(ep, fx_ip(test, "0.0.0.0", 0), 1, 1, 0, NULL, 0, 0),
		   BAD_ADDRESS(MALFORMED));
	EXPECT_RET(test, dat_ep_connect(ep, fx_ip(test, "233.252.0.1", 0), 1, 1, 0, NULL, 0, 0),
		   BAD_ADDRESS(UNSUPPORTED));
	EXPECT_RET(test, dat_ep_connect(ep, fx_ip(test, "255.255.255.255", 0), 1, 1, 0, NULL, 0, 0),
		   BAD_ADDRESS(UNSUPPORTED));

	EXPECT_RET(test, dat_ep_common_connect(ep, NULL, 1, 0, NULL), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_common_connect(ep, fx_address_at(test, 0), 1, 0, NULL), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_common_connect(ep, self, 0, 0, NULL), BAD_ARG(3));
	EXPECT_RET(test, dat_ep_common_connect(ep, self, 1, too_long, data), BAD_ARG(4));
	EXPECT_RET(test, dat_ep_common_connect(ep, self, 1, 1, NULL), BAD_ARG(5));
	EXPECT_RET(test, dat_ep_common_connect(ep, fx_ip(test, "ff05::db8:0:1", 1), 1, 0, NULL),
		   BAD_ADDRESS(UNSUPPORTED));
	fx_expect_state(test, ep, UNCONNECTED);
	fx_expect_empty(test, end->connect_evd);
}

static void failed_answer_leaves_the_request(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	DAT_CR_HANDLE cr = fx_request(test, client, fx_listen(test));
	const struct dat_ia_limits *limits = &fx(test)->limits;
	DAT_IA_HANDLE ia = fx(test)->ia;
	u8 *data = some_data(test, 1);
	DAT_EP_HANDLE bare;

	EXPECT_RET(test, dat_cr_accept(cr, server->ep, -1, data), BAD_ARG(3));
	EXPECT_RET(test, dat_cr_accept(cr, server->ep, limits->max_accept_data + 1, data),
		   BAD_ARG(3));
	EXPECT_RET(test, dat_cr_accept(cr, server->ep, 1, NULL), BAD_ARG(4));
	EXPECT_RET(test, dat_cr_accept(cr, client->ep, 0, NULL), BAD_STATE(EP_ACTCONNPENDING));
	ASSERT_OK(test, dat_ep_create(ia, fx(test)->pz, NULL, NULL, NULL, NULL, &bare));
	EXPECT_RET(test, dat_cr_accept(cr, bare, 0, NULL), BAD_HANDLE(EP));
	ASSERT_OK(test, dat_ep_create(ia, NULL, NULL, NULL, server->connect_evd, NULL, &bare));
	EXPECT_RET(test, dat_cr_accept(cr, bare, 0, NULL), BAD_HANDLE(EP));
	EXPECT_RET(test, dat_cr_reject(cr, -1, data), BAD_ARG(2));
	EXPECT_RET(test, dat_cr_reject(cr, limits->max_reject_data + 1, data), BAD_ARG(2));
	EXPECT_RET(test, dat_cr_reject(cr, 1, NULL), BAD_ARG(3));
	fx_accept(test, cr, client, server);
}

static void calls_check_the_state(struct kunit *test)
{
	struct fx_pair pair = { *fx_end(test, NULL), *fx_end(test, NULL) };
	struct sockaddr *self = fx_address_at(test, 1);
	DAT_EP_HANDLE ep = pair.client.ep;
	DAT_CR_HANDLE cr;

	EXPECT_RET(test, dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG), BAD_STATE(EP_UNCONNECTED));
	ASSERT_OK(test, dat_ep_post_recv(ep, 0, NULL, fx_cookie(1), 0));
	EXPECT_OK(test, dat_ep_reset(ep));
	fx_expect_empty(test, pair.client.recv_evd);

	cr = fx_request(test, &pair.client, fx_listen(test));
	EXPECT_RET(test, fx_dial(test, ep, 1), BAD_STATE(EP_ACTCONNPENDING));
	EXPECT_RET(test, dat_ep_reset(ep), BAD_STATE(EP_ACTCONNPENDING));
	EXPECT_RET(test, dat_ep_post_send(ep, 0, NULL, fx_cookie(2), 0),
		   BAD_STATE(EP_ACTCONNPENDING));

	fx_accept(test, cr, &pair.client, &pair.server);
	EXPECT_RET(test, fx_dial(test, ep, 1), BAD_STATE(EP_CONNECTED));
	EXPECT_RET(test, dat_ep_common_connect(ep, self, 1, 0, NULL), BAD_STATE(EP_CONNECTED));
	EXPECT_RET(test, dat_ep_reset(ep), BAD_STATE(EP_CONNECTED));
	EXPECT_RET(test, dat_ep_disconnect(ep, 2), BAD_ARG(2));

	fx_hang_up(test, &pair);
	fx_wait_flushed(test, pair.client.recv_evd, 1);
	EXPECT_RET(test, fx_dial(test, ep, 1), BAD_STATE(EP_DISCONNECTED));
	EXPECT_OK(test, dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG));
	EXPECT_OK(test, dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG));
	fx_settle();
	fx_expect_empty(test, pair.client.connect_evd);
}

static void large_qualifier_maps_to_a_port(struct kunit *test)
{
	struct fx_pair pair = { *fx_end(test, NULL), *fx_end(test, NULL) };
	struct fx_listener listener = { NULL, fx_evd(test, 1, DAT_EVD_CR_FLAG), 70000 };
	const DAT_EVENT *event;
	DAT_PSP_HANDLE other;

	ASSERT_OK(test, dat_psp_create(fx(test)->ia, 70000, listener.evd, 0, &listener.psp));
	EXPECT_RET(test, dat_psp_create(fx(test)->ia, 39532, listener.evd, 0, &other),
		   FAILS(CONN_QUAL_IN_USE));
	ASSERT_OK(test, fx_dial(test, pair.client.ep, 70000 + (32001ULL << 32)));
	event = fx_wait(test, listener.evd, DAT_CONNECTION_REQUEST_EVENT);
	KUNIT_EXPECT_EQ(test, event->event_data.cr_arrival_event_data.conn_qual, 70000);
	fx_accept(test, event->event_data.cr_arrival_event_data.cr_handle, &pair.client,
		  &pair.server);
	expect_addresses(test, &pair, 39532);
}

static void common_and_duplicate_connect(struct kunit *test)
{
	struct fx_pair first = { *fx_end(test, NULL), *fx_end(test, NULL) };
	struct fx_pair second = { *fx_end(test, NULL), *fx_end(test, NULL) };
	DAT_EP_HANDLE model = first.client.ep, ep = second.client.ep;
	struct fx_listener *listener = fx_listen(test);
	const DAT_TIMEOUT ever = DAT_TIMEOUT_INFINITE;
	u8 *data = some_data(test, 1);
	DAT_CR_PARAM param;
	DAT_CR_HANDLE cr;

	fx_use_family(test);
	EXPECT_RET(test, dat_ep_dup_connect(ep, model, 1, 0, NULL, 0), BAD_STATE(EP_UNCONNECTED));
	ASSERT_OK(test, dat_ep_common_connect(model, fx_address_at(test, listener->qual), ever, 0,
					      NULL));
	fx_accept(test, next_request(test, listener), &first.client, &first.server);

	EXPECT_RET(test, dat_ep_dup_connect(model, model, 1, 0, NULL, 0), BAD_STATE(EP_CONNECTED));
	EXPECT_RET(test, dat_ep_dup_connect(ep, model, 0, 0, NULL, 0), BAD_ARG(3));
	EXPECT_RET(test, dat_ep_dup_connect(ep, model, 1, DATA_ROOM, data, 0), BAD_ARG(4));
	EXPECT_RET(test, dat_ep_dup_connect(ep, model, 1, 1, NULL, 0), BAD_ARG(5));
	EXPECT_RET(test, dat_ep_dup_connect(ep, model, 1, 0, NULL, DAT_QOS_ECONOMY),
		   FAILS(MODEL_NOT_SUPPORTED));
	ASSERT_OK(test, dat_ep_dup_connect(ep, model, ever, 20, data, 0));
	cr = next_request(test, listener);
	ASSERT_OK(test, dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
	expect_data(test, param.private_data, param.private_data_size, 20, 1);
	fx_accept(test, cr, &second.client, &second.server);
	expect_addresses(test, &first, listener->qual);
	expect_addresses(test, &second, listener->qual);
	fx_exchange(test, &second.client, &second.server);
}

static void graceful_disconnect_finishes_requests(struct kunit *test)
{
	struct fx_pair *pair = fx_pair(test, NULL);
	struct fx_buf *source = fx_buf(test, 4096, FX_LOCAL);
	struct fx_buf *sink = fx_buf(test, 4096, FX_LOCAL);
	DAT_LMR_TRIPLET message = fx_local(source, 0, 4096);
	int i;

	fx_fill(source->data, source->size, 1);
	for (i = 0; i < 20; i++)
		ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(sink, 0, 4096), i));
	/* No event is due for these, and nobody releases the last of them. */
	for (i = 0; i < 16; i++)
		ASSERT_OK(test, dat_ep_post_send(pair->client.ep, 1, &message, fx_cookie(i),
						 DAT_COMPLETION_SUPPRESS_FLAG |
						 (i < 12 ? 0 : DAT_COMPLETION_DEFER_FLAG)));
	fx_hang_up(test, pair);

	fx_expect_empty(test, pair->client.request_evd);
	for (i = 0; i < 16; i++)
		fx_wait_ok(test, pair->server.recv_evd, i);
	for (; i < 20; i++)
		fx_wait_flushed(test, pair->server.recv_evd, i);
	KUNIT_EXPECT_TRUE(test, fx_filled(sink->data, sink->size, 1));
}

static void abrupt_disconnect_hurries_a_graceful_one(struct kunit *test)
{
	struct fx_pair *pair;
	DAT_EP_HANDLE ep;

	if (!(fx(test)->limits.capabilities & DAT_IA_CAP_RNR_RETRY))
		kunit_skip(test, "without RNR retry a Send cannot be held up");
	pair = fx_pair(test, NULL);
	ep = pair->client.ep;
	ASSERT_OK(test, dat_ep_post_send(ep, 0, NULL, fx_cookie(1), 0));
	ASSERT_OK(test, dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG));
	fx_settle();
	fx_expect_state(test, ep, DISCONNECT_PENDING);
	EXPECT_OK(test, dat_ep_disconnect(ep, DAT_CLOSE_GRACEFUL_FLAG));
	EXPECT_RET(test, dat_ep_post_send(ep, 0, NULL, fx_cookie(2), 0), BAD_STATE(EP_DISCPENDING));
	EXPECT_RET(test, dat_ep_reset(ep), BAD_STATE(EP_DISCPENDING));
	EXPECT_OK(test, dat_ep_post_recv(ep, 0, NULL, fx_cookie(3), 0));

	ASSERT_OK(test, dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG));
	fx_wait(test, pair->client.connect_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	fx_wait_flushed(test, pair->client.request_evd, 1);
	fx_wait_flushed(test, pair->client.recv_evd, 3);
}

static void disconnect_by(struct kunit *test, struct fx_pair *pair, bool client, bool server)
{
	struct fx_end *ends[] = { &pair->client, &pair->server };
	int end, i;

	for (end = 0; end < 2; end++)
		for (i = 0; i < 3; i++)
			ASSERT_OK(test, dat_ep_post_recv(ends[end]->ep, 0, NULL, fx_cookie(i), 0));
	if (client)
		ASSERT_OK(test, dat_ep_disconnect(pair->client.ep, DAT_CLOSE_ABRUPT_FLAG));
	if (server)
		ASSERT_OK(test, dat_ep_disconnect(pair->server.ep, DAT_CLOSE_ABRUPT_FLAG));
	for (end = 0; end < 2; end++) {
		fx_wait(test, ends[end]->connect_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
		KUNIT_EXPECT_EQ(test, dat_event_errno(&fx(test)->event), 0);
		for (i = 0; i < 3; i++)
			fx_wait_flushed(test, ends[end]->recv_evd, i);
		KUNIT_EXPECT_EQ(test, dat_event_errno(&fx(test)->event), -ECANCELED);
	}
	fx_reconnect(test, pair);
	fx_exchange(test, &pair->client, &pair->server);
}

static void either_side_disconnects_and_reconnects(struct kunit *test)
{
	struct fx_pair *pair = fx_pair(test, NULL);

	disconnect_by(test, pair, true, false);
	disconnect_by(test, pair, false, true);
	disconnect_by(test, pair, true, true);
	fx_expect_empty(test, fx(test)->async_evd);
}

static struct kunit_case connect_cases[] = {
	FX_FAMILY_CASE(whole_life),
	FX_FAMILY_CASE(private_data_travel),
	FX_FAMILY_CASE(reject_carries_data),
	FX_FAMILY_CASE(nobody_listens),
	KUNIT_CASE(no_route),
	KUNIT_CASE(unanswered_request_times_out),
	KUNIT_CASE(attempt_can_be_given_up),
	KUNIT_CASE(accept_can_be_given_up),
	KUNIT_CASE(connect_checks_arguments),
	KUNIT_CASE(failed_answer_leaves_the_request),
	KUNIT_CASE(calls_check_the_state),
	KUNIT_CASE(large_qualifier_maps_to_a_port),
	FX_FAMILY_CASE(common_and_duplicate_connect),
	KUNIT_CASE(graceful_disconnect_finishes_requests),
	KUNIT_CASE(abrupt_disconnect_hurries_a_graceful_one),
	KUNIT_CASE(either_side_disconnects_and_reconnects),
	{}
};

FX_SUITE(connect, connect_cases);
