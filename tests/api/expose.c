// SPDX-License-Identifier: GPL-2.0-only
/* The pool of keys. The server exposes, and the client reaches. */
#include <linux/scatterlist.h>

#include "../lib/fixture/fixture.h"

#define MAX_PARTS	70
#define NO_KEY		NO_RESOURCE(MEMORY_REGION)

struct io {
	u8 *data;
	u32 length;
	struct scatterlist sgl[MAX_PARTS];
	struct dat_mapping mapping;
	struct dat_exposure exposure;
	DAT_RMR_TRIPLET segments[MAX_PARTS];
	DAT_COUNT count;
};

/* @parts pieces of @size bytes, with a byte between them. Each needs a key of one page. */
static struct io *new_io(struct kunit *test, int parts, u32 size, enum dma_data_direction direction)
{
	struct io *io = fx_alloc(test, sizeof(*io));
	int i;

	io->data = fx_pages(test, 1);
	io->length = parts * size;
	sg_init_table(io->sgl, parts);
	for (i = 0; i < parts; i++) {
		sg_set_buf(&io->sgl[i], io->data + 1 + i * (size + 1), size);
		if (direction == DMA_TO_DEVICE)
			fx_fill(sg_virt(&io->sgl[i]), size, i);
	}
	ASSERT_OK(test, dat_ia_map_sg(fx(test)->ia, io->sgl, parts, direction, &io->mapping));
	return io;
}

static DAT_RETURN expose(struct fx_end *end, struct io *io)
{
	io->count = MAX_PARTS;
	return dat_ep_expose(end->ep, &io->mapping, io->segments, &io->count, &io->exposure);
}

/* The message takes the registrations along. On iWARP the client must send first. */
static void announce(struct kunit *test, struct fx_pair *pair)
{
	fx_exchange(test, &pair->client, &pair->server);
	fx_exchange(test, &pair->server, &pair->client);
}

static struct fx_pair *pair_with_keys(struct kunit *test, int keys)
{
	ASSERT_OK(test, dat_pz_add_keys(fx(test)->pz, keys, 1));
	return fx_pair(test, NULL);
}

static bool revoke(struct kunit *test, struct fx_end *end, struct io *io)
{
	DAT_BOOLEAN posted;

	ASSERT_OK(test, dat_ep_revoke(end->ep, &io->exposure, fx_cookie(9), 0, &posted));
	KUNIT_EXPECT_EQ(test, io->exposure.keys, 0);
	return posted;
}

static void revoke_and_wait(struct kunit *test, struct fx_end *end, struct io *io)
{
	KUNIT_ASSERT_TRUE(test, revoke(test, end, io));
	KUNIT_EXPECT_EQ(test, fx_wait_ok(test, end->request_evd, 9)->operation,
			DAT_DTO_LMR_INVALIDATE);
	fx_expect_empty(test, end->request_evd);
}

static void expect_readable(struct kunit *test, struct fx_pair *pair, struct io *io)
{
	struct fx_buf *sink = fx_read_sink(test, PAGE_SIZE);
	int i;

	for (i = 0; i < io->count; i++) {
		u32 length = io->segments[i].segment_length;

		KUNIT_ASSERT_EQ(test, length, io->sgl[i].length);
		ASSERT_OK(test, fx_read(pair->client.ep, fx_local(sink, 0, length), io->segments[i],
					i));
		fx_wait_ok(test, pair->client.request_evd, i);
		KUNIT_EXPECT_TRUE(test, fx_filled(sink->data, length, i));
	}
}

static void peer_reads_until_one_event_has_come(struct kunit *test)
{
	struct io *io = new_io(test, 3, 100, DMA_TO_DEVICE);
	struct fx_pair *pair = pair_with_keys(test, 3);
	int round;

	for (round = 0; round < 2; round++) {
		ASSERT_OK(test, expose(&pair->server, io));
		KUNIT_ASSERT_EQ(test, io->count, 3);
		KUNIT_EXPECT_EQ(test, io->exposure.keys, 3);
		announce(test, pair);
		expect_readable(test, pair, io);
		revoke_and_wait(test, &pair->server, io);
	}
	KUNIT_EXPECT_FALSE(test, revoke(test, &pair->server, io));
	fx_expect_denied(test, pair, DAT_DTO_RDMA_READ, io->segments[0]);
}

static void peer_writes_exactly_its_bytes(struct kunit *test)
{
	struct fx_buf *source = fx_buf(test, 100, FX_LOCAL);
	struct io *io = new_io(test, 1, 100, DMA_FROM_DEVICE);
	struct fx_pair *pair = pair_with_keys(test, 1);

	fx_fill(source->data, 100, 5);
	ASSERT_OK(test, expose(&pair->server, io));
	announce(test, pair);
	ASSERT_OK(test, fx_write(pair->client.ep, fx_local(source, 0, 100), io->segments[0], 1));
	fx_wait_ok(test, pair->client.request_evd, 1);
	announce(test, pair);
	revoke_and_wait(test, &pair->server, io);
	ASSERT_OK(test, dat_ia_unmap(fx(test)->ia, &io->mapping));
	KUNIT_EXPECT_TRUE(test, fx_filled(io->data + 1, 100, 5));
	KUNIT_EXPECT_EQ(test, io->data[0] | io->data[101], 0);
}

static void peer_gets_no_other_right_or_byte(struct kunit *test)
{
	struct fx_pair *pair = pair_with_keys(test, 3);
	int kind;

	for (kind = 0; kind < 3; kind++, pair = fx_pair(test, NULL)) {
		struct io *io = new_io(test, 1, 100, kind ? DMA_TO_DEVICE : DMA_FROM_DEVICE);

		ASSERT_OK(test, expose(&pair->server, io));
		announce(test, pair);
		io->segments[0].virtual_address += kind == 2;
		fx_expect_denied(test, pair, kind == 1 ? DAT_DTO_RDMA_WRITE : DAT_DTO_RDMA_READ,
				 io->segments[0]);
	}
}

static void takes_all_keys_or_none(struct kunit *test)
{
	struct io *three = new_io(test, 3, 8, DMA_TO_DEVICE);
	struct io *two = new_io(test, 2, 8, DMA_TO_DEVICE);
	struct fx_pair *pair = pair_with_keys(test, 2);
	struct fx_end *server = &pair->server;

	EXPECT_RET(test, expose(server, three), NO_KEY);
	two->count = 1;
	EXPECT_RET(test, dat_ep_expose(server->ep, &two->mapping, two->segments, &two->count,
				       &two->exposure), FAILS(LENGTH_ERROR));
	KUNIT_EXPECT_EQ(test, three->exposure.keys + two->exposure.keys, 0);
	ASSERT_OK(test, expose(server, two));

	/* The pool grows while in use, and one exposure takes a second mapping. */
	ASSERT_OK(test, dat_pz_add_keys(fx(test)->pz, 3, 1));
	ASSERT_OK(test, dat_ep_expose(server->ep, &three->mapping, three->segments, &three->count,
				      &two->exposure));
	KUNIT_EXPECT_EQ(test, two->exposure.keys, 5);
	announce(test, pair);
	expect_readable(test, pair, two);
	expect_readable(test, pair, three);
	revoke_and_wait(test, server, two);
	EXPECT_OK(test, expose(server, two));
	EXPECT_OK(test, expose(server, three));
}

static void pool_can_be_large_and_goes_with_its_zone(struct kunit *test)
{
	struct io *io = new_io(test, MAX_PARTS, 8, DMA_TO_DEVICE);
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fx_pair *pair;

	attr->max_request_dtos = 2 * MAX_PARTS;
	pair = fx_pair(test, attr);
	ASSERT_OK(test, dat_pz_add_keys(fx(test)->pz, MAX_PARTS - 10, 1));
	ASSERT_OK(test, dat_pz_add_keys(fx(test)->pz, 10, 1));
	ASSERT_OK(test, expose(&pair->client, io));
	KUNIT_EXPECT_EQ(test, io->count, MAX_PARTS);
	revoke_and_wait(test, &pair->client, io);
	ASSERT_OK(test, dat_ep_free(pair->client.ep));
	ASSERT_OK(test, dat_ep_free(pair->server.ep));
	EXPECT_OK(test, dat_pz_free(fx(test)->pz));
}

static void revocation_has_its_slots(struct kunit *test)
{
	struct io *io = new_io(test, 2, 8, DMA_TO_DEVICE);
	struct io *more = new_io(test, 3, 8, DMA_TO_DEVICE);
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fx_end *end;

	attr->max_request_dtos = 4;
	ASSERT_OK(test, dat_pz_add_keys(fx(test)->pz, 8, 1));
	end = &fx_pair(test, attr)->client;
	EXPECT_RET(test, expose(end, more), FAILS(LENGTH_ERROR));
	ASSERT_OK(test, expose(end, io));
	EXPECT_RET(test, expose(end, more), NO_RESOURCE(MEMORY));
	EXPECT_RET(test, dat_ep_reserve(end->ep, 4), FAILS(QUEUE_FULL));
	KUNIT_ASSERT_TRUE(test, revoke(test, end, io));
	fx_wait_ok(test, end->request_evd, 9);
	fx_wait(test, end->request_evd, DAT_EP_ROOM_EVENT);
	EXPECT_OK(test, dat_ep_reserve(end->ep, 4));
}

static void invalidate_remotely(struct kunit *test, struct fx_pair *pair, DAT_RMR_CONTEXT key)
{
	struct fx_buf *buf = fx_buf(test, 16, FX_LOCAL);
	DAT_LMR_TRIPLET message = fx_local(buf, 0, 8);

	ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(buf, 8, 8), 1));
	ASSERT_OK(test, dat_ep_post_send_with_invalidate(pair->client.ep, 1, &message, fx_cookie(2),
							 0, DAT_TRUE, key));
	fx_wait_ok(test, pair->client.request_evd, 2);
	fx_wait_ok(test, pair->server.recv_evd, 1);
}

static void keys_that_the_peer_invalidated_need_no_request(struct kunit *test)
{
	struct io *one = new_io(test, 1, 8, DMA_TO_DEVICE);
	struct io *two = new_io(test, 2, 8, DMA_TO_DEVICE);
	struct fx_pair *pair = pair_with_keys(test, 2);

	ASSERT_OK(test, expose(&pair->server, one));
	announce(test, pair);
	invalidate_remotely(test, pair, one->segments[0].rmr_context);
	EXPECT_RET(test, expose(&pair->server, two), NO_KEY);
	KUNIT_EXPECT_FALSE(test, revoke(test, &pair->server, one));

	ASSERT_OK(test, expose(&pair->server, two));
	announce(test, pair);
	invalidate_remotely(test, pair, two->segments[1].rmr_context);
	revoke_and_wait(test, &pair->server, two);
	fx_expect_denied(test, pair, DAT_DTO_RDMA_READ, two->segments[0]);
}

/* A second connection of the zone shows what has become of the key. */
static void outlive_the_connection(struct kunit *test, bool free)
{
	struct fx_pair *pair = pair_with_keys(test, 1), *other = fx_pair(test, NULL);
	struct io *io = new_io(test, 1, 8, DMA_TO_DEVICE);
	DAT_RMR_TRIPLET old;

	ASSERT_OK(test, expose(&pair->server, io));
	announce(test, pair);
	expect_readable(test, other, io);
	old = io->segments[0];
	fx_hang_up(test, pair);
	EXPECT_RET(test, dat_ep_reset(pair->server.ep), BAD_STATE(LMR_IN_USE));
	if (free) {
		ASSERT_OK(test, dat_ep_free(pair->server.ep));
		io->exposure = (struct dat_exposure) {};
	} else {
		EXPECT_RET(test, expose(&pair->server, io), BAD_STATE(EP_DISCONNECTED));
		KUNIT_ASSERT_TRUE(test, revoke(test, &pair->server, io));
		fx_wait_flushed(test, pair->server.request_evd, 9);
		EXPECT_OK(test, dat_ep_reset(pair->server.ep));
	}
	fx_expect_denied(test, other, DAT_DTO_RDMA_READ, old);

	pair = fx_pair(test, NULL);
	ASSERT_OK(test, expose(&pair->server, io));
	announce(test, pair);
	expect_readable(test, pair, io);
}

static void revokes_without_a_connection(struct kunit *test)
{
	outlive_the_connection(test, false);
}

static void free_of_the_endpoint_revokes(struct kunit *test)
{
	outlive_the_connection(test, true);
}

static void arguments_are_checked(struct kunit *test)
{
	struct io *io = new_io(test, 1, 8, DMA_TO_DEVICE);
	struct fx_pair *pair = pair_with_keys(test, 2);
	struct dat_exposure *exposure = &io->exposure;
	DAT_EP_HANDLE ep = pair->client.ep;
	DAT_PZ_HANDLE pz = fx(test)->pz;
	DAT_CONTEXT cookie = {};
	DAT_BOOLEAN posted;
	DAT_COUNT count = 1;

	EXPECT_RET(test, dat_pz_add_keys(ep, 1, 1), BAD_HANDLE(PZ));
	EXPECT_RET(test, dat_pz_add_keys(pz, 0, 1), BAD_ARG(2));
	EXPECT_RET(test, dat_pz_add_keys(pz, INT_MAX, 1), NO_KEY);
	EXPECT_RET(test, dat_pz_add_keys(pz, 1, 0), BAD_ARG(3));
	EXPECT_RET(test, dat_pz_add_keys(pz, 1, fx(test)->limits.max_key_pages + 1), BAD_ARG(3));

	EXPECT_RET(test, dat_ep_expose(pz, &io->mapping, io->segments, &count, exposure),
		   BAD_HANDLE(EP));
	EXPECT_RET(test, dat_ep_expose(ep, NULL, io->segments, &count, exposure), BAD_ARG(2));
	EXPECT_RET(test, expose(&pair->client, new_io(test, 1, 8, DMA_BIDIRECTIONAL)), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_expose(ep, &io->mapping, NULL, &count, exposure), BAD_ARG(3));
	EXPECT_RET(test, dat_ep_expose(ep, &io->mapping, io->segments, NULL, exposure), BAD_ARG(4));
	EXPECT_RET(test, dat_ep_expose(ep, &io->mapping, io->segments, &count, NULL), BAD_ARG(5));
	EXPECT_RET(test, expose(fx_end(test, NULL), io), BAD_STATE(EP_UNCONNECTED));

	ASSERT_OK(test, expose(&pair->client, io));
	EXPECT_RET(test, expose(&pair->server, io), BAD_ARG(5));
	EXPECT_RET(test, dat_ep_revoke(pz, exposure, cookie, 0, &posted), BAD_HANDLE(EP));
	EXPECT_RET(test, dat_ep_revoke(pair->server.ep, exposure, cookie, 0, &posted), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_revoke(ep, NULL, cookie, 0, &posted), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_revoke(ep, exposure, cookie, DAT_COMPLETION_BARRIER_FENCE_FLAG,
				       &posted), BAD_ARG(4));
	EXPECT_RET(test, dat_ep_revoke(ep, exposure, cookie, 0, NULL), BAD_ARG(5));
	revoke_and_wait(test, &pair->client, io);
}

static struct kunit_case expose_cases[] = {
	KUNIT_CASE(peer_reads_until_one_event_has_come),
	KUNIT_CASE(peer_writes_exactly_its_bytes),
	KUNIT_CASE(peer_gets_no_other_right_or_byte),
	KUNIT_CASE(takes_all_keys_or_none),
	KUNIT_CASE(pool_can_be_large_and_goes_with_its_zone),
	KUNIT_CASE(revocation_has_its_slots),
	KUNIT_CASE(keys_that_the_peer_invalidated_need_no_request),
	KUNIT_CASE(revokes_without_a_connection),
	KUNIT_CASE(free_of_the_endpoint_revokes),
	KUNIT_CASE(arguments_are_checked),
	{}
};

FX_SUITE(expose, expose_cases);
