// SPDX-License-Identifier: GPL-2.0-only
/* Remote memory regions. The server binds them, and the client is the peer. */
#include "../lib/fixture/fixture.h"

#define SIZE	(3 * PAGE_SIZE)
#define OPEN	(DAT_MEM_PRIV_REMOTE_READ_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG)

struct bind {
	DAT_RMR_HANDLE rmr;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_TRIPLET part;
	DAT_MEM_PRIV_FLAGS privileges;
	DAT_VA_TYPE va_type;
	DAT_EP_HANDLE ep;
	DAT_COMPLETION_FLAGS flags;
};

struct stage {
	struct fx_pair *pair;
	struct fx_buf *buf;
	/* Opens the whole of @buf through the server. */
	struct bind bind;
};

#define COOKIE	0xb1d

static struct stage *new_stage(struct kunit *test, const DAT_EP_ATTR *attr)
{
	struct stage *s = fx_alloc(test, sizeof(*s));

	s->pair = attr ? fx_narrow_pair(test, attr) : fx_pair(test, NULL);
	s->buf = fx_register(test, fx(test)->pz, fx_vmalloc(test, SIZE), SIZE, FX_LOCAL);
	s->bind = (struct bind){
		NULL, s->buf->lmr, fx_local(s->buf, 0, SIZE), OPEN, DAT_VA_TYPE_VA,
		s->pair->server.ep
	};
	ASSERT_OK(test, dat_rmr_create(fx(test)->pz, &s->bind.rmr));
	return s;
}

static DAT_RETURN post(struct bind b, DAT_RMR_TRIPLET *window)
{
	DAT_RMR_TRIPLET unused;

	window = window ?: &unused;
	window->virtual_address = b.va_type == DAT_VA_TYPE_ZB ? 0 : b.part.virtual_address;
	window->segment_length = b.part.segment_length;
	return dat_rmr_bind(b.rmr, b.lmr, &b.part, b.privileges, b.va_type, b.ep,
			    fx_cookie(COOKIE), b.flags, &window->rmr_context);
}

static void await_bind(struct kunit *test, struct stage *s, DAT_DTO_COMPLETION_STATUS status)
{
	const DAT_RMR_BIND_COMPLETION_EVENT_DATA *data;
	const DAT_EVENT *event;

	event = fx_wait(test, s->pair->server.request_evd, DAT_RMR_BIND_COMPLETION_EVENT);
	data = &event->event_data.rmr_completion_event_data;
	KUNIT_EXPECT_PTR_EQ(test, data->rmr_handle, s->bind.rmr);
	KUNIT_EXPECT_EQ(test, data->user_cookie.as_64, COOKIE);
	KUNIT_ASSERT_EQ(test, data->status, status);
}

static DAT_RMR_TRIPLET bind(struct kunit *test, struct stage *s, size_t offset, size_t length)
{
	DAT_RMR_TRIPLET window;

	s->bind.part = fx_local(s->buf, offset, length);
	ASSERT_OK(test, post(s->bind, &window));
	await_bind(test, s, DAT_DTO_SUCCESS);
	return window;
}

static DAT_RMR_PARAM query(struct kunit *test, DAT_RMR_HANDLE rmr)
{
	DAT_RMR_PARAM param;

	ASSERT_OK(test, dat_rmr_query(rmr, DAT_RMR_FIELD_ALL, &param));
	return param;
}

static void expect_unbound(struct kunit *test, DAT_RMR_HANDLE rmr)
{
	DAT_RMR_PARAM param = query(test, rmr);

	KUNIT_EXPECT_TRUE(test, fx_zeroed(&param.lmr_triplet, sizeof(param.lmr_triplet)));
}

static void expect_dead(struct kunit *test, struct stage *s, DAT_RMR_TRIPLET window)
{
	memset(s->buf->data, 0, SIZE);
	fx_expect_denied(test, s->pair, DAT_DTO_RDMA_WRITE, window);
	KUNIT_EXPECT_TRUE(test, fx_zeroed(s->buf->data, SIZE));
	fx_reconnect(test, s->pair);
}

static void bind_opens_exactly_its_part(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_RMR_TRIPLET window, edge;
	DAT_RMR_PARAM param;

	expect_unbound(test, s->bind.rmr);
	window = bind(test, s, 1000, 2 * PAGE_SIZE);
	param = query(test, s->bind.rmr);
	KUNIT_EXPECT_PTR_EQ(test, param.ia_handle, fx(test)->ia);
	KUNIT_EXPECT_PTR_EQ(test, param.pz_handle, fx(test)->pz);
	KUNIT_EXPECT_EQ(test, memcmp(&param.lmr_triplet, &s->bind.part, sizeof(s->bind.part)), 0);
	KUNIT_EXPECT_EQ(test, param.mem_priv, OPEN);
	KUNIT_EXPECT_EQ(test, param.rmr_context, window.rmr_context);
	KUNIT_EXPECT_EQ(test, param.rmr_scope, DAT_RMR_SCOPE_PZ);
	KUNIT_EXPECT_EQ(test, param.va_type, DAT_VA_TYPE_VA);
	fx_expect_window(test, s->pair, window, s->buf, 1000);

	edge = (DAT_RMR_TRIPLET){ window.virtual_address - 1, 1, window.rmr_context };
	expect_dead(test, s, edge);
	edge.virtual_address = window.virtual_address + window.segment_length;
	expect_dead(test, s, edge);

	/* The binding outlives the connection that made it. */
	fx_expect_window(test, s->pair, window, s->buf, 1000);
}

static void bind_gives_only_its_rights(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);

	s->bind.privileges = DAT_MEM_PRIV_REMOTE_READ_FLAG;
	expect_dead(test, s, bind(test, s, 0, 64));
	s->bind.privileges = DAT_MEM_PRIV_REMOTE_WRITE_FLAG;
	fx_expect_denied(test, s->pair, DAT_DTO_RDMA_READ, bind(test, s, 0, 64));
}

static void rebind_unbind_and_free_kill_the_key(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_RMR_TRIPLET old, new = bind(test, s, 0, 64);
	int i;

	for (i = 1; i < 5; i++) {
		old = new;
		new = bind(test, s, 100 * i, 64);
		KUNIT_EXPECT_NE(test, new.rmr_context, old.rmr_context);
		fx_expect_window(test, s->pair, new, s->buf, 100 * i);
	}
	expect_dead(test, s, old);

	bind(test, s, 0, 0);
	expect_unbound(test, s->bind.rmr);
	expect_dead(test, s, new);
	bind(test, s, 0, 0);

	new = bind(test, s, 0, 64);
	ASSERT_OK(test, dat_rmr_free(s->bind.rmr));
	expect_dead(test, s, new);
}

static void binding_holds_the_lmr(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	struct fx_buf *first = s->buf;

	bind(test, s, 0, 64);
	EXPECT_RET(test, dat_lmr_free(first->lmr), BAD_STATE(LMR_IN_USE));
	s->buf = fx_buf(test, 200, FX_LOCAL);
	s->bind.lmr = s->buf->lmr;
	fx_expect_window(test, s->pair, bind(test, s, 50, 100), s->buf, 50);
	EXPECT_OK(test, dat_lmr_free(first->lmr));
	EXPECT_RET(test, dat_lmr_free(s->buf->lmr), BAD_STATE(LMR_IN_USE));
	ASSERT_OK(test, dat_rmr_free(s->bind.rmr));
	EXPECT_OK(test, dat_lmr_free(s->buf->lmr));
}

static void next_send_may_carry_the_key(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	struct fx_buf *note = fx_buf(test, 2 * sizeof(DAT_RMR_TRIPLET), FX_LOCAL);
	DAT_RMR_TRIPLET *windows = (DAT_RMR_TRIPLET *)note->data;
	const size_t size = sizeof(*windows);
	int round;

	fx_exchange(test, &s->pair->client, &s->pair->server);
	s->bind.flags = DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_DEFER_FLAG;
	for (round = 0; round < 3; round++) {
		ASSERT_OK(test, fx_recv(s->pair->client.ep, fx_local(note, size, size), 1));
		ASSERT_OK(test, post(s->bind, &windows[0]));
		ASSERT_OK(test, fx_send(s->bind.ep, fx_local(note, 0, size), 2));
		fx_wait_ok(test, s->pair->client.recv_evd, 1);
		fx_expect_window(test, s->pair, windows[1], s->buf, 0);
		fx_wait_ok(test, s->pair->server.request_evd, 2);
	}
}

static void zero_based_binding(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);

	s->bind.va_type = DAT_VA_TYPE_ZB;
	fx_expect_window(test, s->pair, bind(test, s, PAGE_SIZE, 5000), s->buf, PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, query(test, s->bind.rmr).va_type, DAT_VA_TYPE_ZB);
	s->bind.part.virtual_address++;
	EXPECT_RET(test, post(s->bind, NULL), FAILS(MODEL_NOT_SUPPORTED));
}

/* Posts the stage's bind, with some members changed. */
#define EXPECT_BIND(want, changes)				\
	({							\
		struct bind b = s->bind;			\
								\
		changes;					\
		EXPECT_RET(test, post(b, NULL), want);		\
	})

static void aim_at(struct bind *b, struct fx_buf *buf)
{
	b->lmr = buf->lmr;
	b->part = fx_local(buf, 0, buf->size);
}

static void bind_checks_arguments(struct kunit *test)
{
	const size_t too_large = (fx(test)->limits.max_rmr_pages + 1) * PAGE_SIZE;
	DAT_RETURN other_zone = FAILS(PROTECTION_VIOLATION);
	struct stage *s = new_stage(test, NULL);
	DAT_PZ_HANDLE other = fx_pz(test);
	struct bind *good = &s->bind;
	DAT_RMR_HANDLE foreign;
	DAT_RMR_CONTEXT key;

	EXPECT_RET(test, dat_rmr_create(other, NULL), BAD_ARG(2));
	EXPECT_RET(test, dat_rmr_create_for_ep(other, NULL), BAD_ARG(2));
	ASSERT_OK(test, dat_rmr_create(other, &foreign));

	EXPECT_RET(test, dat_rmr_bind(good->rmr, good->lmr, NULL, OPEN, 0, good->ep, fx_cookie(0),
				      0, &key), BAD_ARG(3));
	EXPECT_RET(test, dat_rmr_bind(good->rmr, good->lmr, &good->part, OPEN, 0, good->ep,
				      fx_cookie(0), 0, NULL), BAD_ARG(9));
	EXPECT_BIND(BAD_HANDLE(LMR), dat_lmr_allocate(fx(test)->ia, fx(test)->pz, 1, 0, &b.lmr));
	EXPECT_BIND(BAD_ARG(3), b.part.segment_length++);
	EXPECT_BIND(BAD_ARG(3), b.part.virtual_address--);
	EXPECT_BIND(BAD_ARG(3), b.lmr = fx_buf(test, 8, FX_LOCAL)->lmr);
	EXPECT_BIND(BAD_ARG(4), b.privileges = 0x4);
	EXPECT_BIND(BAD_ARG(5), b.va_type = 2);
	EXPECT_BIND(BAD_ARG(8), b.flags = 0x8000);
	EXPECT_BIND(BAD_STATE(EP_UNCONNECTED), b.ep = fx_end(test, NULL)->ep);
	EXPECT_BIND(FAILS(PRIVILEGES_VIOLATION), aim_at(&b, fx_buf(test, 8, 0)));
	EXPECT_BIND(other_zone, b.rmr = foreign);
	EXPECT_BIND(other_zone, aim_at(&b, fx_register(test, other, s->buf->data, 8, FX_LOCAL)));
	EXPECT_BIND(FAILS(RESERVED_LMR),
		    dat_ia_reserved_lmr(fx(test)->ia, &b.lmr, &b.part.lmr_context));
	/* Scattered, so that large pages do not help. Bounce buffers cannot hold so much. */
	if (!fx(test)->provider_attr.lmr_sync_req && too_large <= SZ_16M)
		EXPECT_BIND(FAILS(LENGTH_ERROR),
			    aim_at(&b, fx_register(test, fx(test)->pz, fx_vmalloc(test, too_large),
						   too_large, FX_LOCAL)));
	expect_unbound(test, good->rmr);
	fx_expect_empty(test, s->pair->server.request_evd);
	EXPECT_OK(test, dat_lmr_free(good->lmr));
}

static void rebind_takes_two_slots(struct kunit *test)
{
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	DAT_RMR_TRIPLET window;
	struct stage *s;

	attr->max_request_dtos = 2;
	s = new_stage(test, attr);
	window = bind(test, s, 0, 64);
	ASSERT_OK(test, fx_post_se(s->pair->server.request_evd, 0));
	ASSERT_OK(test, dat_ep_post_recv(s->pair->client.ep, 0, NULL, fx_cookie(1), 0));
	ASSERT_OK(test, dat_ep_post_send(s->bind.ep, 0, NULL, fx_cookie(1), 0));
	EXPECT_RET(test, post(s->bind, NULL), NO_RESOURCE(MEMORY));
	KUNIT_EXPECT_EQ(test, query(test, s->bind.rmr).rmr_context, window.rmr_context);
	fx_wait(test, s->pair->server.request_evd, DAT_SOFTWARE_EVENT);
	fx_wait_ok(test, s->pair->server.request_evd, 1);
	fx_expect_window(test, s->pair, bind(test, s, 0, 64), s->buf, 0);
}

static void rebind_waits_for_the_last_one(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_RMR_TRIPLET window;

	bind(test, s, 0, 64);
	s->bind.flags = DAT_COMPLETION_DEFER_FLAG;
	ASSERT_OK(test, post(s->bind, &window));
	EXPECT_RET(test, post(s->bind, NULL), NO_RESOURCE(MEMORY_REGION));
	await_bind(test, s, DAT_DTO_SUCCESS);
	fx_expect_window(test, s->pair, window, s->buf, 0);
}

static void bind_on_one_ep_holds_up_another(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_EP_HANDLE other = fx_pair(test, NULL)->server.ep;

	s->bind.flags = DAT_COMPLETION_DEFER_FLAG;
	ASSERT_OK(test, post(s->bind, NULL));
	EXPECT_BIND(BAD_STATE(LMR_IN_USE), b.ep = other);
	await_bind(test, s, DAT_DTO_SUCCESS);
	EXPECT_BIND(DAT_SUCCESS, b.ep = other);
}

static void flushed_bind_leaves_it_unbound(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_RMR_TRIPLET old = bind(test, s, 0, 64), never;

	fx_hang_up(test, s->pair);
	ASSERT_OK(test, post(s->bind, &never));
	await_bind(test, s, DAT_RMR_BIND_FAILURE);
	expect_unbound(test, s->bind.rmr);
	fx_reconnect(test, s->pair);
	expect_dead(test, s, old);
	expect_dead(test, s, never);
	fx_expect_window(test, s->pair, bind(test, s, 0, 64), s->buf, 0);
}

static void free_with_a_bind_under_way(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_RMR_TRIPLET window;

	s->bind.flags = DAT_COMPLETION_DEFER_FLAG | DAT_COMPLETION_SUPPRESS_FLAG;
	ASSERT_OK(test, post(s->bind, &window));
	ASSERT_OK(test, dat_rmr_free(s->bind.rmr));
	EXPECT_OK(test, dat_lmr_free(s->buf->lmr));
	fx_exchange(test, &s->pair->client, &s->pair->server);
	expect_dead(test, s, window);
}

static void ep_scope_keeps_to_one_ep(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	struct fx_pair *first = s->pair, *second = fx_pair(test, NULL);

	ASSERT_OK(test, dat_rmr_create_for_ep(fx(test)->pz, &s->bind.rmr));
	KUNIT_EXPECT_EQ(test, query(test, s->bind.rmr).rmr_scope, DAT_RMR_SCOPE_EP);
	fx_expect_window(test, first, bind(test, s, 0, 64), s->buf, 0);
	EXPECT_BIND(FAILS(PROTECTION_VIOLATION), b.ep = second->server.ep);

	bind(test, s, 0, 0);
	s->pair = second;
	s->bind.ep = second->server.ep;
	fx_expect_window(test, second, bind(test, s, 0, 64), s->buf, 0);
}

static void peer_invalidates_the_binding(struct kunit *test)
{
	struct stage *s = new_stage(test, NULL);
	DAT_RMR_TRIPLET window = bind(test, s, 0, 64);
	const DAT_DTO_COMPLETION_EVENT_DATA *dto;

	ASSERT_OK(test, dat_ep_post_recv(s->bind.ep, 0, NULL, fx_cookie(1), 0));
	ASSERT_OK(test, dat_ep_post_send_with_invalidate(s->pair->client.ep, 0, NULL, fx_cookie(2),
							 0, DAT_TRUE, window.rmr_context));
	fx_wait_ok(test, s->pair->client.request_evd, 2);
	dto = fx_wait_ok(test, s->pair->server.recv_evd, 1);
	KUNIT_EXPECT_EQ(test, dto->operation, DAT_DTO_RECEIVE_WITH_INVALIDATE);
	KUNIT_EXPECT_EQ(test, dto->rmr_context, window.rmr_context);
	expect_unbound(test, s->bind.rmr);
	expect_dead(test, s, window);
	fx_expect_window(test, s->pair, bind(test, s, 0, 64), s->buf, 0);
}

static DAT_RETURN read_to(DAT_EP_HANDLE ep, DAT_RMR_TRIPLET sink, DAT_RMR_TRIPLET source,
			  DAT_COMPLETION_FLAGS flags)
{
	return dat_ep_post_rdma_read_to_rmr(ep, &sink, fx_cookie(1), &source, flags);
}

static void read_into_an_rmr(struct kunit *test)
{
	struct fx_buf *far = fx_register(test, fx_pz(test), fx_alloc(test, 100), 100, FX_REMOTE);
	struct fx_buf *source = fx_buf(test, 100, FX_REMOTE), *keyed = fx_buf(test, 100, FX_REMOTE);
	DAT_RMR_TRIPLET from = fx_remote(source, 0, 100), sink, bad;
	struct stage *s = new_stage(test, NULL);
	struct fx_end *server = &s->pair->server;
	DAT_EP_HANDLE ep = server->ep;

	fx_fill(source->data, 100, 1);
	fx_sync_out(test, source);
	fx_exchange(test, &s->pair->client, server);
	sink = bind(test, s, PAGE_SIZE - 30, 150);
	ASSERT_OK(test, read_to(ep, sink, from, 0));
	KUNIT_EXPECT_EQ(test, fx_wait_ok(test, server->request_evd, 1)->transfered_length, 100);
	KUNIT_EXPECT_TRUE(test, fx_filled(s->buf->data + PAGE_SIZE - 30, 100, 1));
	ASSERT_OK(test, read_to(ep, fx_remote(keyed, 0, 100), from, 0));
	fx_wait_ok(test, server->request_evd, 1);
	KUNIT_EXPECT_TRUE(test, fx_filled(keyed->data, 100, 1));

	EXPECT_RET(test, dat_ep_post_rdma_read_to_rmr(ep, NULL, fx_cookie(1), &from, 0),
		   BAD_ARG(2));
	EXPECT_RET(test, dat_ep_post_rdma_read_to_rmr(ep, &sink, fx_cookie(1), NULL, 0),
		   BAD_ARG(4));
	EXPECT_RET(test, read_to(ep, sink, from, 0x8000), BAD_ARG(5));
	EXPECT_RET(test, read_to(fx_end(test, NULL)->ep, sink, from, 0), BAD_STATE(EP_UNCONNECTED));
	EXPECT_RET(test, read_to(ep, fx_remote(far, 0, 100), from, 0), FAILS(PROTECTION_VIOLATION));
	bad = sink;
	bad.virtual_address++;
	EXPECT_RET(test, read_to(ep, bad, from, 0), BAD_ARG(2));
	bad.segment_length = 99;
	EXPECT_RET(test, read_to(ep, bad, from, 0), FAILS(LENGTH_ERROR));
	s->bind.privileges = DAT_MEM_PRIV_REMOTE_READ_FLAG;
	EXPECT_RET(test, read_to(ep, bind(test, s, 0, 100), from, 0), NO_RIGHT(WRITE));
	EXPECT_RET(test, read_to(ep, sink, from, 0), NO_RIGHT(WRITE));
}

static void read_into_an_rmr_keeps_to_the_limits(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 32, FX_REMOTE);
	DAT_RMR_TRIPLET sink = fx_remote(buf, 0, 16);
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fx_end *client;

	attr->max_rdma_size = 8;
	attr->max_request_dtos = 1;
	client = &fx_narrow_pair(test, attr)->client;
	EXPECT_RET(test, read_to(client->ep, sink, fx_remote(buf, 16, 9), 0), FAILS(LENGTH_ERROR));
	ASSERT_OK(test, fx_post_se(client->request_evd, 0));
	ASSERT_OK(test, read_to(client->ep, sink, fx_remote(buf, 16, 8), 0));
	EXPECT_RET(test, read_to(client->ep, sink, fx_remote(buf, 16, 8), 0), NO_RESOURCE(MEMORY));
}

static struct kunit_case rmr_cases[] = {
	KUNIT_CASE(bind_opens_exactly_its_part),
	KUNIT_CASE(bind_gives_only_its_rights),
	KUNIT_CASE(rebind_unbind_and_free_kill_the_key),
	KUNIT_CASE(binding_holds_the_lmr),
	KUNIT_CASE(next_send_may_carry_the_key),
	KUNIT_CASE(zero_based_binding),
	KUNIT_CASE(bind_checks_arguments),
	KUNIT_CASE(rebind_takes_two_slots),
	KUNIT_CASE(rebind_waits_for_the_last_one),
	KUNIT_CASE(bind_on_one_ep_holds_up_another),
	KUNIT_CASE(flushed_bind_leaves_it_unbound),
	KUNIT_CASE(free_with_a_bind_under_way),
	KUNIT_CASE(ep_scope_keeps_to_one_ep),
	KUNIT_CASE(peer_invalidates_the_binding),
	KUNIT_CASE(read_into_an_rmr),
	KUNIT_CASE(read_into_an_rmr_keeps_to_the_limits),
	{}
};

FX_SUITE(rmr, rmr_cases);
