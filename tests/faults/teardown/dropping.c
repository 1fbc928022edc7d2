// SPDX-License-Identifier: GPL-2.0-only
/*
 * The provider drops a freed EP's events in its own time. To the consumer it
 * must look as if they had gone at once.
 */
#include "common.h"

#define EPS		4
#define MAX_EVENTS	4096
#define DEPTH		1024
/* More than the provider looks at with interrupts off */
#define LONG		300

static const struct shape {
	const char *name;
	int qlen;
	int events;
	bool connected;
} shapes[] = {
	{ "long ring", 4096, 3000 },
	{ "long ring and backlog", LONG, 1500 },
	{ "short ring", 8, 600 },
	{ "ring of one", 1, 600 },
};

NAMED_PARAMS(shapes);

/* EPs that share an EVD, and the events that it should hold. A cookie is an index. */
struct model {
	struct kunit *test;
	const struct shape *shape;
	DAT_EVD_HANDLE evd;
	DAT_EP_HANDLE eps[EPS];
	struct fx_buf *buf;
	unsigned int runs;

	u8 owner[MAX_EVENTS];
	int first;
	int end;

	/* For the upcall, which frees the last EP at this index */
	int free_at;
	int wrong_at;
	atomic_t finished;
};

#define DROPPED	EPS

static bool requests_idle(struct kunit *test, DAT_EP_HANDLE ep)
{
	DAT_BOOLEAN idle;

	ASSERT_OK(test, dat_ep_get_status(ep, NULL, NULL, &idle));
	return idle;
}

static void add_run(struct model *m, int owner, int count)
{
	struct kunit *test = m->test;
	DAT_EP_HANDLE ep = m->eps[owner];
	int i;

	KUNIT_ASSERT_LE(test, m->end + count, MAX_EVENTS);
	if (m->shape->connected) {
		for (i = 0; i < count; i++)
			ASSERT_OK(test, fx_write(ep, fx_local(m->buf, 0, 8),
						 fx_remote(m->buf, 8, 8), m->end + i));
		FX_AWAIT(test, requests_idle(test, ep));
	} else {
		flush_receives(test, ep, m->end, count);
	}
	memset(&m->owner[m->end], owner, count);
	m->end += count;
}

/* The EPs that are left take turns, with runs both short and long. */
static void add_events(struct model *m, int count)
{
	static const u8 runs[] = { 1, 2, 140, 1, 1, 33, 5 };
	int owner, run;

	for (; count > 0; m->runs++) {
		owner = m->runs % EPS;
		run = min_t(int, count, runs[m->runs % ARRAY_SIZE(runs)]);
		if (m->eps[owner]) {
			add_run(m, owner, run);
			count -= run;
		}
	}
}

static void add_ep(struct model *m, int owner)
{
	struct fx_end end = { .recv_evd = m->evd, .request_evd = m->evd };
	DAT_EP_ATTR *attr = fx_ep_attr(m->test);

	attr->max_recv_dtos = DEPTH;
	attr->max_request_dtos = m->shape->connected ? 256 : 1;
	fx_end_init(m->test, &end, attr);
	if (m->shape->connected)
		fx_connect(m->test, &end, fx_end(m->test, NULL));
	m->eps[owner] = end.ep;
}

/* The oldest and the newest event are those of EP 0. */
static struct model *fill(struct kunit *test, const struct shape *shape)
{
	struct model *m = fx_alloc(test, sizeof(*m));
	int i;

	m->test = test;
	m->shape = shape;
	m->evd = process_evd(test, shape->qlen);
	if (shape->connected)
		m->buf = fx_buf(test, 16, FX_REMOTE);
	for (i = 0; i < EPS; i++)
		add_ep(m, i);
	add_events(m, shape->events - 2);
	add_run(m, 0, 2);
	return m;
}

static void forget(struct model *m, int owner)
{
	int i;

	for (i = m->first; i < m->end; i++)
		if (m->owner[i] == owner)
			m->owner[i] = DROPPED;
}

static void free_ep(struct model *m, int owner)
{
	KUNIT_EXPECT_EQ(m->test, dat_ep_free(m->eps[owner]), DAT_SUCCESS);
	m->eps[owner] = DAT_HANDLE_NULL;
	forget(m, owner);
}

static int queued(const struct model *m)
{
	int i, count = 0;

	for (i = m->first; i < m->end; i++)
		count += m->owner[i] != DROPPED;
	return count;
}

static bool has_next(struct model *m)
{
	while (m->first < m->end && m->owner[m->first] == DROPPED)
		m->first++;
	return m->first < m->end;
}

static bool is_next(struct model *m, const DAT_EVENT *event)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *dto = &event->event_data.dto_completion_event_data;

	if (!has_next(m) || event->event_number != DAT_DTO_COMPLETION_EVENT ||
	    dto->user_cookie.as_64 != m->first || dto->ep_handle != m->eps[m->owner[m->first]] ||
	    dto->status != (m->shape->connected ? DAT_DTO_SUCCESS : DAT_DTO_ERR_FLUSHED))
		return false;
	m->first++;
	return true;
}

/* Each dequeue must succeed at the first try. */
static void take(struct model *m, int count)
{
	DAT_EVENT event;

	while (count--) {
		ASSERT_OK(m->test, dat_evd_dequeue(m->evd, &event));
		KUNIT_ASSERT_TRUE_MSG(m->test, is_next(m, &event), "cookie %llu, not %d",
				      event.event_data.dto_completion_event_data.user_cookie.as_64,
				      m->first);
	}
}

static void take_the_rest_at_once(struct model *m)
{
	DAT_EVENT *events = fx_vmalloc(m->test, MAX_EVENTS * sizeof(*events));
	DAT_COUNT count, i;

	ASSERT_OK(m->test, dat_evd_dequeue_batch(m->evd, events, MAX_EVENTS, &count));
	KUNIT_EXPECT_EQ(m->test, count, queued(m));
	for (i = 0; i < count; i++)
		KUNIT_ASSERT_TRUE_MSG(m->test, is_next(m, &events[i]), "at %d", m->first);
	fx_expect_empty(m->test, m->evd);
}

static void the_rest_are_dequeued_in_order(struct kunit *test)
{
	struct model *m = fill(test, test->param_value);

	free_ep(m, 0);
	take(m, queued(m) / 4);
	add_events(m, 50);
	free_ep(m, 2);
	take(m, queued(m) / 2);
	/* The new EP is likely to get the place of a freed one. */
	add_ep(m, 2);
	add_events(m, 50);
	free_ep(m, 1);
	take_the_rest_at_once(m);
}

static void check_upcall(void *arg, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	struct model *m = arg;

	if ((!is_next(m, event) || more != has_next(m)) && m->wrong_at < 0)
		m->wrong_at = m->first;
	if (m->first >= m->free_at && m->eps[EPS - 1])
		free_ep(m, EPS - 1);
	if (!has_next(m) || m->wrong_at >= 0)
		atomic_set_release(&m->finished, 1);
}

static void expect_exact_upcalls(struct kunit *test, const struct shape *shape)
{
	struct model *m = fill(test, shape);

	free_ep(m, 0);
	free_ep(m, 2);
	m->free_at = m->end / 2;
	m->wrong_at = -1;
	start_upcalls(test, m->evd, check_upcall, m);
	FX_AWAIT(test, atomic_read_acquire(&m->finished));
	fx_settle();
	KUNIT_EXPECT_EQ(test, m->wrong_at, -1);
	KUNIT_EXPECT_NULL(test, m->eps[EPS - 1]);
	fx_expect_empty(test, m->evd);
}

static void upcalls_know_whether_more_will_come(struct kunit *test)
{
	expect_exact_upcalls(test, test->param_value);
}

/* These go to the upcalls in runs, and not one by one as flushes do. */
static void successes_are_dropped_too(struct kunit *test)
{
	static const struct shape shape = { .qlen = 2 * LONG, .events = LONG, .connected = true };

	expect_exact_upcalls(test, &shape);
}

static void nobody_is_notified_of_dropped_events(struct kunit *test)
{
	struct model *m = fill(test, test->param_value);
	struct recorder *rec = recorder_new(test);
	int i;

	for (i = 0; i < EPS; i++)
		free_ep(m, i);
	ASSERT_OK(test, dat_evd_modify_upcall(m->evd, DAT_UPCALL_NOTIFY, &rec->upcall,
					      DAT_UPCALL_INVOC_ANY));
	recorder_expect_still(rec, 0);
	fx_expect_empty(test, m->evd);
}

static void software_events_find_the_room(struct kunit *test)
{
	struct model *m = fill(test, test->param_value);
	int room, i;

	for (i = 0; i < EPS - 1; i++)
		free_ep(m, i);
	take(m, max(queued(m) - m->shape->qlen / 2, 0));
	room = m->shape->qlen - queued(m);
	for (i = 0; i < room; i++)
		ASSERT_OK(test, fx_post_se(m->evd, i));
	EXPECT_RET(test, fx_post_se(m->evd, i), FAILS(QUEUE_FULL));

	take(m, queued(m));
	for (i = 0; i < room; i++) {
		const DAT_EVENT *event = fx_wait(test, m->evd, DAT_SOFTWARE_EVENT);

		KUNIT_ASSERT_EQ(test, (long)event->event_data.software_event_data.pointer, i);
	}
	fx_expect_empty(test, m->evd);
}

static void resize_finds_the_room(struct kunit *test)
{
	struct model *m = fill(test, test->param_value);

	free_ep(m, 0);
	free_ep(m, 2);
	ASSERT_OK(test, dat_evd_resize(m->evd, queued(m)));
	EXPECT_RET(test, fx_post_se(m->evd, 0), FAILS(QUEUE_FULL));
	free_ep(m, 1);
	EXPECT_RET(test, dat_evd_resize(m->evd, queued(m) - 1), FAILS(INVALID_STATE));
	ASSERT_OK(test, dat_evd_resize(m->evd, queued(m)));
	take_the_rest_at_once(m);
}

static void resize_forever(void *arg)
{
	static const int lengths[] = { MAX_EVENTS, 700, 1, 1500, LONG };
	struct model *m = arg;
	int turn;

	for (turn = 0; !fx_stopping(m->test); turn++) {
		if (!dat_evd_resize(m->evd, lengths[turn % ARRAY_SIZE(lengths)]))
			atomic_inc(&m->finished);
		usleep_range(100, 200);
	}
}

static void resizes_amid_frees_lose_nothing(struct kunit *test)
{
	static const struct shape shape = { .qlen = LONG, .events = 600 };
	struct model *m = fill(test, &shape);
	int round, resizes;

	fx_spawn(test, resize_forever, m);
	for (round = 0; round < 12; round++) {
		resizes = atomic_read(&m->finished);
		free_ep(m, round % EPS);
		take(m, queued(m) / 4);
		add_ep(m, round % EPS);
		add_events(m, 280);
		FX_AWAIT(test, atomic_read(&m->finished) != resizes);
	}
	take(m, queued(m));
	fx_expect_empty(test, m->evd);
}

static void move_ep(struct model *m, int owner, DAT_EVD_HANDLE evd)
{
	DAT_EP_PARAM param = { .recv_evd_handle = evd, .request_evd_handle = evd };

	ASSERT_OK(m->test, dat_ep_modify(m->eps[owner], DAT_EP_FIELD_RECV_EVD_HANDLE |
					 DAT_EP_FIELD_REQUEST_EVD_HANDLE, &param));
}

static void events_do_not_return_with_their_ep(struct kunit *test)
{
	DAT_EVD_HANDLE elsewhere = fx_evd(test, 1, ALL_STREAMS);
	struct model *m = fill(test, test->param_value);

	move_ep(m, 0, elsewhere);
	forget(m, 0);
	move_ep(m, 0, m->evd);
	add_run(m, 0, 3);
	move_ep(m, 2, elsewhere);
	forget(m, 2);
	take_the_rest_at_once(m);
	fx_expect_empty(test, elsewhere);
}

static void modify_drops_only_what_does_not_fit(struct kunit *test)
{
	static const struct shape shape = { .qlen = 2 * LONG, .events = 2 * LONG };
	DAT_EP_PARAM param = { .ep_attr.max_recv_dtos = DEPTH / 2 };
	DAT_EP_PARAM_MASK mask = DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS;
	struct model *m = fill(test, &shape);

	add_run(m, 1, 5);
	ASSERT_OK(test, dat_ep_modify(m->eps[2], mask, &param));
	ASSERT_OK(test, dat_ep_modify(m->eps[1], mask, &param));
	forget(m, 1);
	add_run(m, 1, 2);

	/* Those of this EP fit once the others have gone. */
	add_run(m, 3, LONG);
	free_ep(m, 0);
	free_ep(m, 2);
	KUNIT_ASSERT_LE(test, queued(m), shape.qlen);
	ASSERT_OK(test, dat_ep_modify(m->eps[3], mask, &param));
	take_the_rest_at_once(m);
}

/* A post keeps its slot for as long as its event waits for room. */
static void waiting_events_give_their_slots_back(struct kunit *test)
{
	struct fx_end filler = { .recv_evd = fx_evd(test, LONG, ALL_STREAMS) }, waiter = filler;
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	DAT_EVD_HANDLE evd = filler.recv_evd;
	int i;

	fx_end_init(test, &waiter, attr);
	attr->max_recv_dtos = LONG;
	fx_end_init(test, &filler, attr);
	for (i = 0; i < 2; i++)
		ASSERT_OK(test, fx_post_se(evd, i));
	flush_receives(test, filler.ep, 0, LONG - 2);
	flush_receives(test, waiter.ep, 0, FX_DEPTH);
	EXPECT_RET(test, dat_ep_post_recv(waiter.ep, 0, NULL, fx_cookie(0), 0),
		   FAILS(INSUFFICIENT_RESOURCES));

	ASSERT_OK(test, dat_ep_free(filler.ep));
	flush_receives(test, waiter.ep, FX_DEPTH, FX_DEPTH);
	for (i = 0; i < 2; i++)
		fx_wait(test, evd, DAT_SOFTWARE_EVENT);
	for (i = 0; i < 2 * FX_DEPTH; i++)
		fx_wait_flushed(test, evd, i);
	fx_expect_empty(test, evd);
}

static DAT_COUNT available(struct kunit *test, DAT_SRQ_HANDLE srq)
{
	DAT_SRQ_PARAM param;

	ASSERT_OK(test, dat_srq_query(srq, DAT_SRQ_FIELD_ALL, &param));
	return param.available_dto_count;
}

/* Two of the EP's events are deep in the ring, and two wait for room. */
static void srq_buffers_are_back_at_once(struct kunit *test)
{
	DAT_LMR_TRIPLET message = fx_local(fx_buf(test, 8, FX_LOCAL), 0, 8);
	DAT_EVD_HANDLE evd = fx_evd(test, 2 * LONG + 2, ALL_STREAMS);
	struct fx_end server = { .recv_evd = evd, .srq = fx_srq(test, 4) };
	struct fx_end *client = fx_end(test, NULL);
	int i, j;

	fx_end_init(test, &server, NULL);
	fx_connect(test, client, &server);
	for (i = 0; i < 4; i++)
		ASSERT_OK(test, dat_srq_post_recv(server.srq, 1, &message, fx_cookie(i)));
	for (i = 0; i < 4; i++) {
		for (j = 0; j < LONG && i % 2 == 0; j++)
			ASSERT_OK(test, fx_post_se(evd, j));
		ASSERT_OK(test, fx_send(client->ep, message, i));
		FX_AWAIT(test, available(test, server.srq) == 3 - i);
	}

	ASSERT_OK(test, dat_ep_free(server.ep));
	KUNIT_EXPECT_EQ(test, available(test, server.srq), 4);
	ASSERT_OK(test, dat_srq_free(server.srq));
	for (i = 0; i < 2 * LONG; i++)
		fx_wait(test, evd, DAT_SOFTWARE_EVENT);
	fx_expect_empty(test, evd);
}

static const struct crowd {
	const char *name;
	int users;
} crowds[] = { { "1 EP", 1 }, { "3 EPs", 3 }, { "10 EPs", 10 } };

NAMED_PARAMS(crowds);

static void lmr_is_evicted_from_all_its_users(struct kunit *test)
{
	struct fx_buf *doomed = fx_buf(test, 8, FX_LOCAL), *other = fx_buf(test, 8, FX_LOCAL);
	const struct crowd *crowd = test->param_value;
	struct fx_end **users = fx_alloc(test, crowd->users * sizeof(*users));
	struct fx_end *gone = fx_end(test, NULL), *former = fx_end(test, NULL);
	int i;

	ASSERT_OK(test, fx_recv(gone->ep, fx_local(doomed, 0, 8), 0));
	ASSERT_OK(test, dat_ep_free(gone->ep));
	for (i = 0; i < crowd->users; i++) {
		users[i] = i % 4 ? fx_end(test, NULL) : &fx_pair(test, NULL)->server;
		ASSERT_OK(test, fx_recv(users[i]->ep, fx_local(doomed, 0, 8), 1));
		ASSERT_OK(test, fx_recv(users[i]->ep, fx_local(other, 0, 8), 2));
	}
	ASSERT_OK(test, fx_recv(former->ep, fx_local(doomed, 0, 8), 3));
	ASSERT_OK(test, dat_ep_drain(former->ep));
	fx_wait_flushed(test, former->recv_evd, 3);
	ASSERT_OK(test, fx_recv(former->ep, fx_local(other, 0, 8), 4));

	ASSERT_OK(test, dat_lmr_free(doomed->lmr));
	for (i = 0; i < crowd->users; i++) {
		fx_wait_dto(test, users[i]->recv_evd, 1, DAT_DTO_ERR_LOCAL_PROTECTION);
		fx_wait_flushed(test, users[i]->recv_evd, 2);
	}
	fx_expect_empty(test, former->recv_evd);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(the_rest_are_dequeued_in_order, shapes_gen_params),
	KUNIT_CASE_PARAM(upcalls_know_whether_more_will_come, shapes_gen_params),
	KUNIT_CASE(successes_are_dropped_too),
	KUNIT_CASE_PARAM(nobody_is_notified_of_dropped_events, shapes_gen_params),
	KUNIT_CASE_PARAM(software_events_find_the_room, shapes_gen_params),
	KUNIT_CASE_PARAM(resize_finds_the_room, shapes_gen_params),
	KUNIT_CASE(resizes_amid_frees_lose_nothing),
	KUNIT_CASE_PARAM(events_do_not_return_with_their_ep, shapes_gen_params),
	KUNIT_CASE(modify_drops_only_what_does_not_fit),
	KUNIT_CASE(waiting_events_give_their_slots_back),
	KUNIT_CASE(srq_buffers_are_back_at_once),
	KUNIT_CASE_PARAM(lmr_is_evicted_from_all_its_users, crowds_gen_params),
	{}
};

FAULTS_SUITE(dropping, cases);
