// SPDX-License-Identifier: GPL-2.0-only
/* What the device is given: empty lists, fences, drain requests and keys. */
#include <linux/sizes.h>
#include <rdma/ib_verbs.h>

#include "../lib/fixture/recorder.h"
#include "imitate.h"

#define SUPPRESS	DAT_COMPLETION_SUPPRESS_FLAG
#define DEFER		DAT_COMPLETION_DEFER_FLAG
#define LONG		SZ_128K

/* For each opcode, how many earlier requests were unfinished when the device last got one */
static int pending_at[IB_WR_REG_MR + 1];

static void note_request(const struct ib_send_wr *wr, unsigned int pending)
{
	/* Not a drain request */
	if (wr->num_sge || wr->opcode != IB_WR_RDMA_WRITE)
		WRITE_ONCE(pending_at[wr->opcode], pending);
}

static void watch_requests(void)
{
	memset(pending_at, -1, sizeof(pending_at));
	strict_watch_requests(note_request);
}

/* With a depth of 1, each empty post gets the WQE of a transfer of 8 bytes. */
static void empty_posts_name_no_memory(struct kunit *test)
{
	struct fx_buf *local, *remote;
	struct fx_end *client, *server;
	DAT_RMR_TRIPLET window;
	DAT_LMR_TRIPLET bytes;
	DAT_EP_ATTR *attr;

	imitate_habits(test, STRICT_USES_FIRST_SEGMENT);
	attr = fx_ep_attr(test);
	attr->max_recv_dtos = 1;
	attr->max_request_dtos = 1;
	client = fx_end(test, attr);
	server = fx_end(test, attr);
	fx_connect(test, client, server);
	local = fx_read_sink(test, 8);
	remote = fx_buf(test, 8, FX_REMOTE);
	bytes = fx_local(local, 0, 8);
	window = fx_remote(remote, 0, 8);

	ASSERT_OK(test, fx_write(client->ep, bytes, window, 1));
	fx_wait_ok(test, client->request_evd, 1);
	fx_settle();
	fx_fill(local->data, 8, 1);
	ASSERT_OK(test, dat_ep_post_rdma_write(client->ep, 0, NULL, fx_cookie(2), &window, 0));
	fx_wait_ok(test, client->request_evd, 2);
	ASSERT_OK(test, fx_read(client->ep, bytes, fx_remote(remote, 0, 0), 3));
	fx_wait_ok(test, client->request_evd, 3);
	KUNIT_EXPECT_TRUE(test, fx_filled(local->data, 8, 1));

	ASSERT_OK(test, fx_recv(server->ep, fx_local(remote, 0, 8), 4));
	ASSERT_OK(test, dat_ep_post_send(client->ep, 0, NULL, fx_cookie(5), 0));
	fx_wait_ok(test, server->recv_evd, 4);
	fx_wait_ok(test, client->request_evd, 5);
	ASSERT_OK(test, dat_ep_post_recv(server->ep, 0, NULL, fx_cookie(6), 0));
	ASSERT_OK(test, fx_send(client->ep, bytes, 7));
	KUNIT_EXPECT_LT(test, dat_event_errno(fx_next(test, server->recv_evd)), 0);
	KUNIT_EXPECT_TRUE(test, fx_zeroed(remote->data, 8));
}

static void empty_srq_buffer(struct kunit *test, bool too_long)
{
	struct fx_end *client = fx_end(test, NULL), server = { .srq = fx_srq(test, 1) };
	struct fx_buf *buf = fx_buf(test, 16, FX_LOCAL);
	DAT_LMR_TRIPLET sink = fx_local(buf, 0, 8);

	fx_end_init(test, &server, NULL);
	fx_connect(test, client, &server);
	ASSERT_OK(test, dat_srq_post_recv(server.srq, 1, &sink, fx_cookie(1)));
	ASSERT_OK(test, fx_send(client->ep, fx_local(buf, 8, 8), 1));
	fx_wait_ok(test, server.recv_evd, 1);
	fx_fill(buf->data + 8, 8, 1);
	ASSERT_OK(test, dat_srq_post_recv(server.srq, 0, NULL, fx_cookie(2)));
	ASSERT_OK(test, fx_send(client->ep, fx_local(buf, 8, too_long ? 8 : 0), 2));
	KUNIT_EXPECT_EQ(test, dat_event_errno(fx_next(test, server.recv_evd)) < 0, too_long);
	KUNIT_EXPECT_TRUE(test, fx_zeroed(buf->data, 8));
}

static void empty_srq_buffer_names_no_memory(struct kunit *test)
{
	imitate_habits(test, STRICT_USES_FIRST_SEGMENT);
	empty_srq_buffer(test, true);
}

static void empty_srq_buffer_is_padded_for_qedr(struct kunit *test)
{
	imitate_driver(test, "qedr");
	empty_srq_buffer(test, false);
}

static void empty_read_is_padded_for_erdma(struct kunit *test)
{
	struct fx_pair *pair;
	struct fx_buf *buf;

	imitate_driver(test, "erdma");
	pair = fx_pair(test, NULL);
	buf = fx_buf(test, 8, FX_REMOTE);
	ASSERT_OK(test, fx_read(pair->client.ep, fx_local(buf, 0, 8), fx_remote(buf, 0, 0), 1));
	fx_wait_ok(test, pair->client.request_evd, 1);
}

struct stage {
	struct fx_pair *pair;
	DAT_EP_HANDLE ep;
	DAT_EVD_HANDLE evd;
	struct fx_buf *local;
	DAT_LMR_TRIPLET bytes;
	DAT_RMR_TRIPLET window;
};

static struct stage new_stage(struct kunit *test)
{
	struct stage s = { fx_pair(test, NULL), .local = fx_read_sink(test, LONG) };

	s.ep = s.pair->client.ep;
	s.evd = s.pair->client.request_evd;
	s.bytes = fx_local(s.local, 0, LONG);
	s.window = fx_remote(fx_buf(test, LONG, FX_REMOTE), 0, LONG);
	/* kdapl_siw_followup() adds requests until the client has received. A third ends those. */
	if (fx(test)->iwarp) {
		fx_exchange(test, &s.pair->client, &s.pair->server);
		fx_exchange(test, &s.pair->server, &s.pair->client);
		fx_exchange(test, &s.pair->client, &s.pair->server);
	}
	watch_requests();
	return s;
}

static DAT_RETURN post_write(struct stage *s, u64 cookie, DAT_COMPLETION_FLAGS flags)
{
	return dat_ep_post_rdma_write(s->ep, 1, &s->bytes, fx_cookie(cookie), &s->window, flags);
}

/* Binds the LMR, which it makes if that is null, to a page of zeros. */
static DAT_RMR_TRIPLET post_fmr(struct kunit *test, DAT_LMR_HANDLE *lmr, DAT_EP_HANDLE ep,
				DAT_MEM_PRIV_FLAGS privileges, DAT_COMPLETION_FLAGS flags)
{
	DAT_PADDR *page = fx_alloc(test, sizeof(*page));
	DAT_RMR_TRIPLET window = { 0, PAGE_SIZE };
	DAT_LMR_CONTEXT context;

	*page = __pa(fx_pages(test, 1));
	if (!*lmr)
		ASSERT_OK(test, dat_lmr_allocate(fx(test)->ia, fx(test)->pz, 1, DAT_LMR_SCOPE_PZ,
						 lmr));
	ASSERT_OK(test, dat_lmr_fmr(*lmr, DAT_MEM_TYPE_PHYSICAL,
				    (DAT_REGION_DESCRIPTION){ .for_physical = page }, 1, privileges,
				    DAT_VA_TYPE_ZB, ep, fx_cookie(0), flags, &context,
				    &window.rmr_context));
	return window;
}

static void fenced_write_waits_for_the_read(struct kunit *test)
{
	struct stage s;
	int round;

	imitate_habits(test, STRICT_DROPS_FENCES);
	s = new_stage(test);
	for (round = 0; round < 4; round++) {
		ASSERT_OK(test, dat_ep_post_rdma_read(s.ep, 1, &s.bytes, fx_cookie(1), &s.window,
						      round & 1 ? DEFER : 0));
		ASSERT_OK(test, post_write(&s, 2, DAT_COMPLETION_BARRIER_FENCE_FLAG));
		/* Without a dequeue, which would poll */
		FX_AWAIT(test, READ_ONCE(pending_at[IB_WR_RDMA_WRITE]) >= 0);
		KUNIT_EXPECT_EQ(test, xchg(&pending_at[IB_WR_RDMA_WRITE], -1), 0);
		fx_wait_ok(test, s.evd, 1);
		fx_wait_ok(test, s.evd, 2);
	}
}

static void fence_waits_for_no_write(struct kunit *test)
{
	struct stage s;

	imitate_habits(test, 0);
	s = new_stage(test);
	ASSERT_OK(test, post_write(&s, 1, DEFER));
	ASSERT_OK(test, post_write(&s, 2, DAT_COMPLETION_BARRIER_FENCE_FLAG));
	KUNIT_EXPECT_EQ(test, pending_at[IB_WR_RDMA_WRITE], 1);
}

static void fenced_invalidation_waits_for_all(struct kunit *test)
{
	const DAT_COMPLETION_FLAGS ways[] = { 0, SUPPRESS, SUPPRESS | DEFER };
	DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
	struct stage s;
	int i;

	imitate_habits(test, STRICT_DROPS_FENCES);
	s = new_stage(test);
	for (i = 0; i < ARRAY_SIZE(ways); i++) {
		post_fmr(test, &lmr, s.ep, FX_REMOTE, SUPPRESS);
		ASSERT_OK(test, post_write(&s, 1, ways[i]));
		ASSERT_OK(test, dat_lmr_invalidate(lmr, s.ep, fx_cookie(2),
						   DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG));
		if (!ways[i])
			fx_wait_ok(test, s.evd, 1);
		fx_wait_ok(test, s.evd, 2);
		KUNIT_EXPECT_EQ(test, xchg(&pending_at[IB_WR_LOCAL_INV], -1), 0);
	}
}

static void post_bind(struct kunit *test, struct stage *s, DAT_RMR_HANDLE rmr, u32 length,
		      DAT_COMPLETION_FLAGS flags)
{
	DAT_LMR_TRIPLET part = fx_local(s->local, 0, length);
	DAT_RMR_CONTEXT key;

	ASSERT_OK(test, dat_rmr_bind(rmr, s->local->lmr, &part, FX_REMOTE, DAT_VA_TYPE_VA, s->ep,
				     fx_cookie(0), flags, &key));
}

static void request_waits_for_an_unbinding(struct kunit *test)
{
	DAT_RMR_HANDLE rmr;
	struct stage s;
	int round;

	imitate_habits(test, 0);
	s = new_stage(test);
	ASSERT_OK(test, dat_rmr_create(fx(test)->pz, &rmr));
	for (round = 0; round < 2; round++) {
		post_bind(test, &s, rmr, 8, SUPPRESS);
		ASSERT_OK(test, post_write(&s, 1, SUPPRESS));
		post_bind(test, &s, rmr, 0, SUPPRESS | (round ? DEFER : 0));
		ASSERT_OK(test, post_write(&s, 2, 0));
		fx_wait_ok(test, s.evd, 2);
		KUNIT_EXPECT_EQ(test, pending_at[IB_WR_RDMA_WRITE], 0);
	}
}

/* The layer takes the invalidation of an MR that was never registered for an offence. */
static void unbinding_twice_asks_nothing_of_the_device(struct kunit *test)
{
	DAT_RMR_HANDLE rmr;
	struct stage s;

	imitate_habits(test, 0);
	s = new_stage(test);
	ASSERT_OK(test, dat_rmr_create(fx(test)->pz, &rmr));
	ASSERT_OK(test, post_write(&s, 1, SUPPRESS));
	post_bind(test, &s, rmr, 0, 0);
	post_bind(test, &s, rmr, 0, SUPPRESS);
	ASSERT_OK(test, post_write(&s, 2, 0));
	KUNIT_EXPECT_EQ(test, dat_event_errno(fx_wait(test, s.evd, DAT_RMR_BIND_COMPLETION_EVENT)),
			0);
	fx_wait_ok(test, s.evd, 2);
	KUNIT_EXPECT_EQ(test, pending_at[IB_WR_LOCAL_INV], -1);
}

static void drain_request_invalidates_nothing(struct kunit *test)
{
	struct stage s;

	imitate_habits(test, 0);
	s = new_stage(test);
	ASSERT_OK(test, post_write(&s, 1, SUPPRESS));
	fx_hang_up(test, s.pair);
	fx_expect_empty(test, s.evd);
	KUNIT_EXPECT_EQ(test, pending_at[IB_WR_LOCAL_INV], -1);
}

static void refused_drain_request_ends_the_connection(struct kunit *test)
{
	struct stage s;

	imitate_habits(test, 0);
	only_on(test, false);
	s = new_stage(test);
	ASSERT_OK(test, post_write(&s, 1, SUPPRESS));
	strict_inject(STRICT_FAIL_SEND, 0, UINT_MAX);
	ASSERT_OK(test, dat_ep_disconnect(s.ep, DAT_CLOSE_GRACEFUL_FLAG));
	fx_wait_broken(test, &s.pair->client);
}

/* The passive side may send nothing before the first message, not even an empty Write. */
static void lone_registration_is_signalled_on_iwarp(struct kunit *test)
{
	DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
	unsigned int late;
	struct stage s;

	imitate(test, "", "-siw");
	only_on(test, true);
	s = new_stage(test);
	fx_settle();
	late = strict_counter(STRICT_SLOTS_FREED_LATE);
	post_fmr(test, &lmr, s.pair->server.ep, FX_REMOTE, SUPPRESS);
	ASSERT_OK(test, dat_lmr_free(lmr));
	KUNIT_EXPECT_EQ(test, strict_counter(STRICT_SLOTS_FREED_LATE), late);
}

static void send_behind_a_write_stays_solicited(struct kunit *test)
{
	struct fx_end *client, server = {};
	struct recorder *rec;
	DAT_RMR_TRIPLET window;
	DAT_LMR_TRIPLET bytes;
	struct fx_buf *buf;
	DAT_EP_ATTR *attr;

	imitate_habits(test, STRICT_FUSES_WRITE_AND_SEND);
	rec = recorder_new(test);
	buf = fx_buf(test, 48, FX_REMOTE);
	bytes = fx_local(buf, 0, 16);
	window = fx_remote(buf, 16, 16);
	attr = fx_ep_attr(test);
	attr->recv_completion_flags = DAT_COMPLETION_SOLICITED_WAIT_FLAG;
	server.recv_evd = recorder_evd(rec, 8, DAT_UPCALL_SINGLE_INSTANCE, DAT_EVD_DTO_FLAG);
	fx_end_init(test, &server, attr);
	client = fx_end(test, NULL);
	fx_connect(test, client, &server);
	fx_settle();
	ASSERT_OK(test, fx_recv(server.ep, fx_local(buf, 32, 16), 0));
	ASSERT_OK(test, dat_ep_post_rdma_write(client->ep, 1, &bytes, fx_cookie(1), &window,
					       DEFER));
	ASSERT_OK(test, dat_ep_post_send(client->ep, 1, &bytes, fx_cookie(2),
					 DAT_COMPLETION_SOLICITED_WAIT_FLAG));
	recorder_await(rec, 1);
}

static void key_is_made_without_a_refused_atomic_right(struct kunit *test)
{
	DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL, other = DAT_HANDLE_NULL;
	DAT_RMR_TRIPLET first, second;
	struct fx_pair *pair;
	struct fx_buf *buf;

	imitate_habits(test, STRICT_REFUSES_ATOMIC_KEYS);
	only_on(test, false);
	buf = fx_buf(test, 64, FX_REMOTE);
	fx_expect_window(test, fx_pair(test, NULL), fx_remote(buf, 0, 64), buf, 0);

	/* A new open learns it from a chain. */
	fx_switch_ia(test);
	pair = fx_pair(test, NULL);
	first = post_fmr(test, &lmr, pair->server.ep, FX_REMOTE, SUPPRESS | DEFER);
	second = post_fmr(test, &other, pair->server.ep, FX_REMOTE, 0);
	fx_wait_ok(test, pair->server.request_evd, 0);
	fx_expect_window(test, pair, first, NULL, 0);
	fx_expect_window(test, pair, second, NULL, 0);
}

static void read_only_key_inherits_no_atomic_right(struct kunit *test)
{
	DAT_LMR_HANDLE lmr = DAT_HANDLE_NULL;
	DAT_RMR_TRIPLET window;
	struct stage s;

	imitate_driver(test, "mlx5");
	only_on(test, false);
	s = new_stage(test);
	ASSERT_OK(test, dat_ib_post_fetch_and_add(s.ep, 1, &s.bytes, fx_cookie(1), &s.window, 0));
	fx_wait_ok(test, s.evd, 1);

	post_fmr(test, &lmr, s.pair->server.ep, FX_REMOTE, SUPPRESS);
	ASSERT_OK(test, dat_lmr_invalidate(lmr, s.pair->server.ep, fx_cookie(0), 0));
	fx_wait_ok(test, s.pair->server.request_evd, 0);
	window = post_fmr(test, &lmr, s.pair->server.ep, DAT_MEM_PRIV_REMOTE_READ_FLAG, 0);
	fx_wait_ok(test, s.pair->server.request_evd, 0);
	ASSERT_OK(test, dat_ib_post_fetch_and_add(s.ep, 1, &s.bytes, fx_cookie(2), &window, 0));
	fx_wait_dto(test, s.evd, 2, DAT_DTO_ERR_REMOTE_ACCESS);
}

static void completion_with_the_id_0_is_dropped(struct kunit *test)
{
	struct fx_pair *pair;

	imitate_habits(test, 0);
	pair = fx_pair(test, NULL);
	strict_inject(STRICT_ZERO_ID, 0, 4);
	fx_exchange(test, &pair->client, &pair->server);
	fx_exchange(test, &pair->server, &pair->client);
	KUNIT_EXPECT_EQ(test, strict_pending(STRICT_ZERO_ID), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(empty_posts_name_no_memory),
	KUNIT_CASE(empty_srq_buffer_names_no_memory),
	KUNIT_CASE(fenced_write_waits_for_the_read),
	KUNIT_CASE(fence_waits_for_no_write),
	KUNIT_CASE(fenced_invalidation_waits_for_all),
	KUNIT_CASE(request_waits_for_an_unbinding),
	KUNIT_CASE(unbinding_twice_asks_nothing_of_the_device),
	KUNIT_CASE(drain_request_invalidates_nothing),
	KUNIT_CASE(refused_drain_request_ends_the_connection),
	KUNIT_CASE(send_behind_a_write_stays_solicited),
	KUNIT_CASE(key_is_made_without_a_refused_atomic_right),
	KUNIT_CASE(completion_with_the_id_0_is_dropped),
	KUNIT_CASE(lone_registration_is_signalled_on_iwarp),
	KUNIT_CASE(empty_srq_buffer_is_padded_for_qedr),
	KUNIT_CASE(empty_read_is_padded_for_erdma),
	KUNIT_CASE(read_only_key_inherits_no_atomic_right),
	{}
};

DRIVERS_SUITE(driver_posts, cases);
