// SPDX-License-Identifier: GPL-2.0-only
/*
 * siw overlooks a message that arrives before its accept has returned. These cases
 * put the server's socket back into that state, where nothing heeds new data.
 */
#include <net/tcp.h>

#include "faults.h"

/* Well beyond the first nudges, which come 0.1 and 0.3 s after the connection */
#define STALL_MS	800

struct wire {
	struct fx_pair *pair;
	struct fx_buf *buf;
	struct sock *sk;
	void (*data_ready)(struct sock *sk);
};

static void overlook(struct sock *sk)
{
}

static struct sock *socket_of(struct kunit *test, DAT_EP_HANDLE ep)
{
	const struct sockaddr_in *address = (void *)fx_address(test);
	DAT_EP_PARAM *param = fx_ep_param(test, ep);
	struct sock *sk;

	rcu_read_lock();
	sk = tcp_table_lookup(inet_lookup_established, &init_net,
			      address->sin_addr.s_addr, htons(param->remote_port_qual),
			      address->sin_addr.s_addr, htons(param->local_port_qual), 0);
	rcu_read_unlock();
	KUNIT_ASSERT_NOT_NULL(test, sk);
	/* siw holds it for as long as the connection lasts. */
	sock_put(sk);
	return sk;
}

static struct wire *wire_create(struct kunit *test)
{
	struct fx_pair *pair = fx_alloc(test, sizeof(*pair));
	struct wire *wire = fx_alloc(test, sizeof(*wire));

	if (!fx(test)->iwarp)
		kunit_skip(test, "only siw has a socket");
	wire->buf = fx_buf(test, 128, FX_REMOTE);
	/* No interrupt reaps a nudge's completion from this one. */
	ASSERT_OK(test, dat_evd_kcreate_ex(fx(test)->ia, FX_DEPTH, DAT_UPCALL_DISABLE, NULL,
					   DAT_EVD_DTO_FLAG, DAT_EVD_CONTEXT_POLLED, 0,
					   &pair->client.request_evd));
	fx_end_init(test, &pair->client, NULL);
	fx_end_init(test, &pair->server, NULL);
	fx_connect(test, &pair->client, &pair->server);
	wire->pair = pair;
	wire->sk = socket_of(test, pair->server.ep);
	return wire;
}

static u64 bytes_arrived(struct wire *wire)
{
	return READ_ONCE(tcp_sk(wire->sk)->bytes_received);
}

static void swap_callback(struct wire *wire)
{
	write_lock_bh(&wire->sk->sk_callback_lock);
	swap(wire->sk->sk_data_ready, wire->data_ready);
	write_unlock_bh(&wire->sk->sk_callback_lock);
}

static void send_overlooked(struct kunit *test, struct wire *wire, unsigned int stall_ms)
{
	struct fx_pair *pair = wire->pair;
	u64 before = bytes_arrived(wire);

	fx_fill(wire->buf->data, 64, stall_ms + before);
	ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(wire->buf, 64, 64), 1));
	wire->data_ready = overlook;
	swap_callback(wire);
	ASSERT_OK(test, fx_send(pair->client.ep, fx_local(wire->buf, 0, 64), 2));
	FX_AWAIT(test, bytes_arrived(wire) != before);
	fx_settle();
	msleep(stall_ms);
	fx_expect_empty(test, pair->server.recv_evd);
	swap_callback(wire);

	fx_wait_ok(test, pair->server.recv_evd, 1);
	KUNIT_EXPECT_TRUE(test, fx_filled(wire->buf->data + 64, 64, stall_ms + before));
	fx_wait_ok(test, pair->client.request_evd, 2);
	fx_settle();
	fx_expect_empty(test, pair->client.request_evd);
	fx_expect_empty(test, pair->server.recv_evd);
}

static void first_message_arrives_on_each_connection(struct kunit *test)
{
	struct wire *wire = wire_create(test);

	send_overlooked(test, wire, 0);
	fx_exchange(test, &wire->pair->server, &wire->pair->client);
	fx_hang_up(test, wire->pair);

	fx_reconnect(test, wire->pair);
	wire->sk = socket_of(test, wire->pair->server.ep);
	send_overlooked(test, wire, 0);
}

static void first_message_arrives_after_a_long_stall(struct kunit *test)
{
	send_overlooked(test, wire_create(test), STALL_MS);
}

static void expect_silence(struct kunit *test, struct wire *wire)
{
	u64 before = bytes_arrived(wire);

	msleep(STALL_MS);
	KUNIT_EXPECT_EQ(test, bytes_arrived(wire), before);
}

static void idle_connection_is_left_alone(struct kunit *test)
{
	expect_silence(test, wire_create(test));
}

static void answered_connection_is_left_alone(struct kunit *test)
{
	struct wire *wire = wire_create(test);

	/* In this order no nudge can be under way. */
	fx_exchange(test, &wire->pair->server, &wire->pair->client);
	fx_exchange(test, &wire->pair->client, &wire->pair->server);
	expect_silence(test, wire);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(first_message_arrives_on_each_connection),
	KUNIT_CASE(first_message_arrives_after_a_long_stall),
	KUNIT_CASE(idle_connection_is_left_alone),
	KUNIT_CASE(answered_connection_is_left_alone),
	{}
};

FAULTS_SUITE(overlooked, cases);
