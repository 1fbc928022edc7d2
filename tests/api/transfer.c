// SPDX-License-Identifier: GPL-2.0-only
/* Sends, receives, Writes and Reads that are accepted, and how they end. */
#include <linux/delay.h>
#include <linux/sizes.h>

#include "../lib/fixture/fixture.h"

static void expect_done(struct kunit *test, struct fx_end *end, u64 cookie, DAT_DTOS op, u32 length)
{
	DAT_EVD_HANDLE evd = op == DAT_DTO_RECEIVE ? end->recv_evd : end->request_evd;
	const DAT_DTO_COMPLETION_EVENT_DATA *dto = fx_wait_ok(test, evd, cookie);

	KUNIT_EXPECT_PTR_EQ(test, dto->ep_handle, end->ep);
	KUNIT_EXPECT_EQ(test, dto->operation, op);
	KUNIT_EXPECT_EQ(test, dto->transfered_length, length);
	KUNIT_EXPECT_EQ(test, dat_event_errno(&fx(test)->event), 0);
	KUNIT_EXPECT_EQ(test, dat_event_vendor_status(&fx(test)->event), 0);
}

#define LARGEST	(SZ_64K + 3)

static const u32 sizes[] = { 1, 63, 1024, 1025, PAGE_SIZE + 1, LARGEST };

/* Each byte of @buf is zero, but for @size bytes of a pattern at offset 1. */
static void expect_landed(struct kunit *test, struct fx_buf *buf, u32 size)
{
	KUNIT_EXPECT_TRUE_MSG(test, !buf->data[0] && fx_filled(buf->data + 1, size, size) &&
			      fx_zeroed(buf->data + 1 + size, buf->size - 1 - size),
			      "for %u bytes", size);
	memset(buf->data, 0, buf->size);
	fx_sync_out(test, buf);
}

static void each_operation_at_each_size(struct kunit *test)
{
	struct fx_buf *source, *sink;
	struct fx_end *client, *server;
	struct fx_pair *pair;
	int i;

	fx_use_family(test);
	source = fx_buf(test, LARGEST + 8, FX_REMOTE);
	sink = fx_buf(test, LARGEST + 8, FX_REMOTE);
	pair = fx_pair(test, NULL);
	client = &pair->client;
	server = &pair->server;

	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		u32 size = sizes[i];

		fx_fill(source->data + 5, size, size);
		ASSERT_OK(test, fx_recv(server->ep, fx_local(sink, 1, LARGEST), U64_MAX));
		ASSERT_OK(test, fx_send(client->ep, fx_local(source, 5, size), 1));
		expect_done(test, client, 1, DAT_DTO_SEND, size);
		expect_done(test, server, U64_MAX, DAT_DTO_RECEIVE, size);
		expect_landed(test, sink, size);

		/* A Write is known to have landed once a later message has. */
		ASSERT_OK(test, fx_write(client->ep, fx_local(source, 5, size),
					 fx_remote(sink, 1, LARGEST), 2));
		expect_done(test, client, 2, DAT_DTO_RDMA_WRITE, size);
		fx_exchange(test, client, server);
		fx_sync_in(test, sink);
		expect_landed(test, sink, size);

		fx_sync_out(test, source);
		ASSERT_OK(test, fx_read(server->ep, fx_local(sink, 1, LARGEST),
					fx_remote(source, 5, size), 3));
		expect_done(test, server, 3, DAT_DTO_RDMA_READ, size);
		expect_landed(test, sink, size);
	}
	fx_expect_empty(test, server->recv_evd);
}

static void empty_operations(struct kunit *test)
{
	DAT_LMR_TRIPLET nothing = { 0xbad, 0, 0xbad };
	struct fx_buf *buf = fx_buf(test, 8, FX_REMOTE);
	DAT_RMR_TRIPLET remote = fx_remote(buf, 0, 0);
	struct fx_pair *pair = fx_pair(test, NULL);
	struct fx_end *client = &pair->client, *server = &pair->server;
	int count;

	for (count = 0; count < 2; count++) {
		DAT_LMR_TRIPLET *iov = count ? &nothing : NULL;

		ASSERT_OK(test, dat_ep_post_recv(server->ep, count, iov, fx_cookie(1), 0));
		ASSERT_OK(test, dat_ep_post_send(client->ep, count, iov, fx_cookie(2), 0));
		ASSERT_OK(test, dat_ep_post_rdma_write(client->ep, count, iov, fx_cookie(3),
						       &remote, 0));
		ASSERT_OK(test, dat_ep_post_rdma_read(client->ep, count, iov, fx_cookie(4),
						      &remote, 0));
		expect_done(test, server, 1, DAT_DTO_RECEIVE, 0);
		expect_done(test, client, 2, DAT_DTO_SEND, 0);
		expect_done(test, client, 3, DAT_DTO_RDMA_WRITE, 0);
		expect_done(test, client, 4, DAT_DTO_RDMA_READ, 0);
	}
}

/* Spreads a buffer of 100 bytes over segments that run backwards; the third is empty. */
static void scatter(DAT_LMR_TRIPLET *iov, struct fx_buf *buf)
{
	iov[0] = fx_local(buf, 90, 10);
	iov[1] = fx_local(buf, 60, 30);
	iov[2] = (DAT_LMR_TRIPLET){};
	iov[3] = fx_local(buf, 0, 60);
}

static bool is_scattered(const u8 *scattered, const u8 *straight, size_t size)
{
	return !memcmp(scattered + 90, straight, 10) &&
	       !memcmp(scattered + 60, straight + 10, 30) &&
	       !memcmp(scattered, straight + 40, size - 40) &&
	       fx_zeroed(scattered + size - 40, 100 - size);
}

static void segments_are_taken_in_order(struct kunit *test)
{
	struct fx_buf *pieces = fx_buf(test, 100, FX_REMOTE);
	struct fx_buf *whole = fx_buf(test, 100, FX_REMOTE);
	DAT_RMR_TRIPLET remote = fx_remote(whole, 0, 100);
	struct fx_pair *pair = fx_pair(test, NULL);
	struct fx_end *client = &pair->client, *server = &pair->server;
	DAT_LMR_TRIPLET iov[4];

	fx_need_segments(test, 4);
	fx_fill(whole->data, 100, 1);
	scatter(iov, pieces);
	ASSERT_OK(test, dat_ep_post_recv(server->ep, 4, iov, fx_cookie(1), 0));
	memset(iov, 0, sizeof(iov));
	ASSERT_OK(test, fx_send(client->ep, fx_local(whole, 0, 77), 2));
	expect_done(test, server, 1, DAT_DTO_RECEIVE, 77);
	fx_wait_ok(test, client->request_evd, 2);
	KUNIT_EXPECT_TRUE(test, is_scattered(pieces->data, whole->data, 77));

	scatter(iov, pieces);
	fx_fill(pieces->data, 100, 2);
	ASSERT_OK(test, fx_recv(server->ep, fx_local(whole, 0, 100), 3));
	ASSERT_OK(test, dat_ep_post_send(client->ep, 4, iov, fx_cookie(4), 0));
	expect_done(test, client, 4, DAT_DTO_SEND, 100);
	fx_wait_ok(test, server->recv_evd, 3);
	KUNIT_EXPECT_TRUE(test, is_scattered(pieces->data, whole->data, 100));

	fx_fill(pieces->data, 100, 3);
	ASSERT_OK(test, dat_ep_post_rdma_write(client->ep, 4, iov, fx_cookie(5), &remote, 0));
	expect_done(test, client, 5, DAT_DTO_RDMA_WRITE, 100);
	fx_exchange(test, client, server);
	fx_sync_in(test, whole);
	KUNIT_EXPECT_TRUE(test, is_scattered(pieces->data, whole->data, 100));

	if (fx(test)->ia_attr.max_iov_segments_per_rdma_read < 4)
		return;
	memset(pieces->data, 0, 100);
	remote.segment_length = 50;
	ASSERT_OK(test, dat_ep_post_rdma_read(client->ep, 4, iov, fx_cookie(6), &remote, 0));
	expect_done(test, client, 6, DAT_DTO_RDMA_READ, 50);
	KUNIT_EXPECT_TRUE(test, is_scattered(pieces->data, whole->data, 50));
}

/* There are more Reads than may run at once, and Writes that could overtake them. */
static void mixed_requests_end_in_order(struct kunit *test)
{
	struct fx_buf *local = fx_read_sink(test, 2048);
	struct fx_buf *remote = fx_buf(test, 2048, FX_REMOTE);
	struct fx_pair *pair = fx_pair(test, NULL);
	DAT_EP_HANDLE ep = pair->client.ep;
	int round, i;

	fx_fill(remote->data, 2000, 1);
	fx_sync_out(test, remote);
	for (round = 0; round < 3; round++) {
		for (i = 0; i < FX_DEPTH - 3; i++)
			ASSERT_OK(test, i % 3 == round ?
				  fx_write(ep, fx_local(local, 2000, 8),
					   fx_remote(remote, 2000, 8), i) :
				  fx_read(ep, fx_local(local, 0, 2000),
					  fx_remote(remote, 0, 2000), i));
		for (i = 0; i < FX_DEPTH - 3; i++)
			fx_wait_ok(test, pair->client.request_evd, i);
	}
	KUNIT_EXPECT_TRUE(test, fx_filled(local->data, 2000, 1));
}

static void send_waits_for_a_receive_if_it_can(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 8, FX_LOCAL);
	struct fx_pair *pair = fx_pair(test, NULL);

	ASSERT_OK(test, fx_send(pair->client.ep, fx_local(buf, 0, 8), 1));
	if (!(fx(test)->limits.capabilities & DAT_IA_CAP_RNR_RETRY)) {
		fx_wait_down(test, &pair->server);
		fx_wait_down(test, &pair->client);
		return;
	}
	fx_settle();
	fx_expect_empty(test, pair->client.request_evd);
	ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(buf, 0, 8), 2));
	fx_wait_ok(test, pair->client.request_evd, 1);
	fx_wait_ok(test, pair->server.recv_evd, 2);
}

static void passive_side_may_send_first(struct kunit *test)
{
	struct fx_pair *pair;

	if (fx(test)->iwarp)
		kunit_skip(test, "on iWARP the active side sends first");
	pair = fx_pair(test, NULL);
	fx_exchange(test, &pair->server, &pair->client);
}

static void oversized_message_breaks(struct kunit *test)
{
	struct fx_buf *source = fx_buf(test, 32, FX_LOCAL), *sink = fx_buf(test, 64, FX_LOCAL);
	struct fx_pair *pair = fx_pair(test, NULL);
	DAT_DTO_COMPLETION_STATUS status;
	const DAT_EVENT *event;

	fx_fill(source->data, 32, 1);
	ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(sink, 0, 16), 1));
	ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(sink, 32, 32), 2));
	ASSERT_OK(test, fx_send(pair->client.ep, fx_local(source, 0, 17), 3));
	fx_wait_dto(test, pair->server.recv_evd, 1, DAT_DTO_ERR_LOCAL_LENGTH);
	KUNIT_EXPECT_EQ(test, dat_event_errno(&fx(test)->event), -EMSGSIZE);
	fx_wait_flushed(test, pair->server.recv_evd, 2);
	event = fx_wait_broken(test, &pair->server);
	KUNIT_EXPECT_LT(test, dat_event_errno(event), 0);
	KUNIT_EXPECT_TRUE(test, fx_zeroed(sink->data + 16, 48));

	/* rxe fails the receive before it tells the sender, so the disconnect may come first. */
	event = fx_wait(test, pair->client.request_evd, DAT_DTO_COMPLETION_EVENT);
	status = event->event_data.dto_completion_event_data.status;
	KUNIT_EXPECT_TRUE(test, fx(test)->iwarp || status == DAT_DTO_ERR_REMOTE_RESPONDER ||
			  status == DAT_DTO_ERR_FLUSHED);
	fx_wait_down(test, &pair->client);
}

static void nothing_succeeds_behind_a_failure(struct kunit *test)
{
	struct fx_buf *local = fx_read_sink(test, 16), *remote = fx_buf(test, 16, FX_REMOTE);
	DAT_LMR_TRIPLET sink = fx_local(local, 0, 16);
	DAT_RMR_TRIPLET good = fx_remote(remote, 0, 16), bad = fx_remote(remote, 1, 16);
	const DAT_COMPLETION_FLAGS flags = DAT_COMPLETION_SUPPRESS_FLAG;
	struct fx_pair *pair = fx_pair(test, NULL);
	struct fx_end *client = &pair->client;
	const DAT_EVENT *event;
	int i;

	ASSERT_OK(test, dat_ep_post_rdma_read(client->ep, 1, &sink, fx_cookie(0), &bad, flags));
	for (i = 1; i < 4; i++)
		ASSERT_OK(test, dat_ep_post_rdma_write(client->ep, 1, &sink, fx_cookie(i), &good,
						       flags));
	event = fx_wait(test, client->request_evd, DAT_DTO_COMPLETION_EVENT);
	KUNIT_EXPECT_EQ(test, event->event_data.dto_completion_event_data.user_cookie.as_64, 0);
	KUNIT_EXPECT_LT(test, dat_event_errno(event), 0);
	if (!fx(test)->iwarp)
		KUNIT_EXPECT_EQ(test, dat_event_errno(event), -EACCES);
	for (i = 1; i < 4; i++)
		fx_wait_flushed(test, client->request_evd, i);
	fx_wait_down(test, client);
	fx_wait_down(test, &pair->server);

	fx_reconnect(test, pair);
	fx_expect_window(test, pair, good, remote, 0);
}

static void posts_flush_when_disconnected(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 8, FX_REMOTE);
	DAT_LMR_TRIPLET local = fx_local(buf, 0, 8);
	DAT_RMR_TRIPLET remote = fx_remote(buf, 0, 8);
	struct fx_pair *pair = fx_pair(test, NULL);
	struct fx_end *end = &pair->client;

	fx_hang_up(test, pair);
	ASSERT_OK(test, fx_recv(end->ep, local, 1));
	ASSERT_OK(test, dat_ep_post_send(end->ep, 1, &local, fx_cookie(2),
					 DAT_COMPLETION_SUPPRESS_FLAG));
	ASSERT_OK(test, fx_write(end->ep, local, remote, 3));
	ASSERT_OK(test, fx_read(end->ep, local, remote, 4));
	KUNIT_EXPECT_EQ(test, fx_wait_flushed(test, end->recv_evd, 1)->operation, DAT_DTO_RECEIVE);
	KUNIT_EXPECT_EQ(test, fx_wait_flushed(test, end->request_evd, 2)->operation, DAT_DTO_SEND);
	KUNIT_EXPECT_EQ(test, fx_wait_flushed(test, end->request_evd, 3)->operation,
			DAT_DTO_RDMA_WRITE);
	KUNIT_EXPECT_EQ(test, fx_wait_flushed(test, end->request_evd, 4)->operation,
			DAT_DTO_RDMA_READ);
}

/* Some are posted before the accept, and the others race with the handshake. */
static void early_receives_keep_their_order(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	DAT_CR_HANDLE cr = fx_request(test, client, fx_listen(test));
	int i;

	for (i = 0; i < FX_DEPTH; i++) {
		if (i == 8)
			ASSERT_OK(test, dat_cr_accept(cr, server->ep, 0, NULL));
		ASSERT_OK(test, dat_ep_post_recv(server->ep, 0, NULL, fx_cookie(i), 0));
		ASSERT_OK(test, dat_ep_post_recv(client->ep, 0, NULL, fx_cookie(i), 0));
		usleep_range(20, 40);
	}
	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	fx_wait(test, server->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	for (i = 0; i < FX_DEPTH; i++) {
		ASSERT_OK(test, dat_ep_post_send(client->ep, 0, NULL, fx_cookie(i), 0));
		ASSERT_OK(test, dat_ep_post_send(server->ep, 0, NULL, fx_cookie(i), 0));
	}
	for (i = 0; i < FX_DEPTH; i++) {
		fx_wait_ok(test, server->recv_evd, i);
		fx_wait_ok(test, client->recv_evd, i);
	}
}

static struct kunit_case transfer_cases[] = {
	FX_FAMILY_CASE(each_operation_at_each_size),
	KUNIT_CASE(empty_operations),
	KUNIT_CASE(segments_are_taken_in_order),
	KUNIT_CASE(mixed_requests_end_in_order),
	KUNIT_CASE(send_waits_for_a_receive_if_it_can),
	KUNIT_CASE(passive_side_may_send_first),
	KUNIT_CASE(oversized_message_breaks),
	KUNIT_CASE(nothing_succeeds_behind_a_failure),
	KUNIT_CASE(posts_flush_when_disconnected),
	KUNIT_CASE(early_receives_keep_their_order),
	{}
};

FX_SUITE(transfer, transfer_cases);
