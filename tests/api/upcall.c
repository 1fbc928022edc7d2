// SPDX-License-Identifier: GPL-2.0-only
/* Upcall policies and contexts, and the calls that wait for upcalls. */
#include <linux/delay.h>

#include "../lib/fixture/recorder.h"

#define SINGLE		DAT_UPCALL_SINGLE_INSTANCE
#define SOFTWARE	DAT_EVD_SOFTWARE_FLAG

static const enum dat_evd_context contexts[] = {
	DAT_EVD_CONTEXT_SOFTIRQ, DAT_EVD_CONTEXT_PROCESS, DAT_EVD_CONTEXT_POLLED
};

static void describe_context(const enum dat_evd_context *context, char *text)
{
	static const char *const names[] = { "softirq", "process", "polled" };

	strscpy(text, names[*context], KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(context, contexts, describe_context);

static enum dat_evd_context context_of(struct kunit *test)
{
	return *(const enum dat_evd_context *)test->param_value;
}

/* Polls in the one context that needs it; the others refuse the call. */
static void await_upcalls(struct recorder *rec, DAT_EVD_HANDLE evd, int calls)
{
	FX_AWAIT(rec->test, (dat_evd_poll(evd, 8, NULL), recorder_calls(rec) >= calls));
}

static void post_values(struct kunit *test, DAT_EVD_HANDLE evd, int first, int end)
{
	for (; first < end; first++)
		ASSERT_OK(test, fx_post_se(evd, first));
}

static void set_policy(struct kunit *test, DAT_EVD_HANDLE evd, DAT_UPCALL_POLICY policy,
		       DAT_UPCALL_FLAG flag)
{
	ASSERT_OK(test, dat_evd_modify_upcall(evd, policy, DAT_UPCALL_SAME, flag));
}

/* A pair whose server receives on @evd. */
static struct fx_pair *pair_into(struct kunit *test, DAT_EVD_HANDLE evd, DAT_COUNT depth)
{
	struct fx_pair *pair = fx_alloc(test, sizeof(*pair));
	DAT_EP_ATTR *attr = fx_ep_attr(test);

	attr->max_recv_dtos = depth;
	attr->max_request_dtos = depth;
	pair->server.recv_evd = evd;
	fx_end_init(test, &pair->server, attr);
	fx_end_init(test, &pair->client, attr);
	fx_connect(test, &pair->client, &pair->server);
	return pair;
}

static void send_values(struct kunit *test, struct fx_pair *pair, int first, int end)
{
	for (; first < end; first++) {
		ASSERT_OK(test, dat_ep_post_recv(pair->server.ep, 0, NULL, fx_cookie(first), 0));
		ASSERT_OK(test, dat_ep_post_send(pair->client.ep, 0, NULL, fx_cookie(first), 0));
	}
}

/* Far more than the queue's length, or than one run's budget. */
static void completions_arrive_in_order(struct kunit *test)
{
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd_in(rec, 4, context_of(test));
	const int count = 200;

	send_values(test, pair_into(test, evd, count), 0, count);
	await_upcalls(rec, evd, count);
	recorder_expect_sequence(rec, count);
	KUNIT_EXPECT_EQ(test, atomic_read(&rec->overlaps), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&rec->in_softirq),
			context_of(test) == DAT_EVD_CONTEXT_SOFTIRQ ? count : 0);
	fx_expect_empty(test, evd);
}

static void backlog_is_delivered_when_enabled(struct kunit *test)
{
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd(rec, 4, DAT_UPCALL_DISABLE, DAT_EVD_DTO_FLAG);
	struct fx_pair *pair = pair_into(test, evd, 200);
	int i;

	send_values(test, pair, 0, 200);
	for (i = 0; i < 200; i++)
		fx_wait_ok(test, pair->client.request_evd, i);
	recorder_expect_still(rec, 0);
	set_policy(test, evd, DAT_UPCALL_MANY, DAT_UPCALL_INVOC_ANY);
	recorder_expect_sequence(rec, 200);
}

static void new_waits_for_an_arrival_and_any_does_not(struct kunit *test)
{
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd(rec, 8, DAT_UPCALL_DISABLE, SOFTWARE);

	post_values(test, evd, 0, 2);
	set_policy(test, evd, SINGLE, DAT_UPCALL_INVOC_NEW);
	recorder_expect_still(rec, 0);
	post_values(test, evd, 2, 3);
	recorder_expect_sequence(rec, 3);
	KUNIT_EXPECT_TRUE(test, rec->more[0] && rec->more[1] && !rec->more[2]);

	set_policy(test, evd, DAT_UPCALL_TEARDOWN, DAT_UPCALL_INVOC_ANY);
	post_values(test, evd, 3, 5);
	recorder_expect_still(rec, 3);
	set_policy(test, evd, SINGLE, DAT_UPCALL_INVOC_ANY);
	recorder_expect_sequence(rec, 5);
}

/* Sends the values, and leaves time for an interrupt that they might raise. */
static void deliver_values(struct kunit *test, struct fx_pair *pair, int first, int end)
{
	for (; first < end; first++) {
		send_values(test, pair, first, first + 1);
		fx_wait_ok(test, pair->client.request_evd, first);
		fx_settle();
	}
}

static void poll_policy_leaves_completions_to_the_consumer(struct kunit *test)
{
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd_in(rec, 8, context_of(test));
	struct fx_pair *pair = pair_into(test, evd, 8);

	set_policy(test, evd, DAT_UPCALL_POLL, DAT_UPCALL_INVOC_ANY);
	deliver_values(test, pair, 0, 2);
	/* This would be refused if the poller had queued both. */
	EXPECT_OK(test, dat_evd_resize(evd, 1));

	/* What was left in the CQ is no fresh arrival, but the next one is heard. */
	set_policy(test, evd, SINGLE, DAT_UPCALL_INVOC_NEW);
	dat_evd_poll(evd, 8, NULL);
	recorder_expect_still(rec, 0);
	deliver_values(test, pair, 2, 3);
	await_upcalls(rec, evd, 3);

	set_policy(test, evd, DAT_UPCALL_POLL, DAT_UPCALL_INVOC_NEW);
	deliver_values(test, pair, 3, 5);
	fx_wait_ok(test, evd, 3);
	KUNIT_EXPECT_EQ(test, recorder_calls(rec), 3);
	set_policy(test, evd, SINGLE, DAT_UPCALL_INVOC_ANY);
	await_upcalls(rec, evd, 4);
	KUNIT_EXPECT_EQ(test, rec->value[3], 4);
}

static void any_context_is_softirq_but_on_rxe(struct kunit *test)
{
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd_in(rec, 8, DAT_EVD_CONTEXT_ANY);

	send_values(test, pair_into(test, evd, 4), 0, 3);
	recorder_expect_sequence(rec, 3);
	KUNIT_EXPECT_EQ(test, atomic_read(&rec->in_softirq), fx(test)->iwarp ? 3 : 0);
}

static void upcall_can_be_replaced_or_removed(struct kunit *test)
{
	struct recorder *old = recorder_new(test), *new = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd(old, 8, SINGLE, SOFTWARE);
	DAT_UPCALL_OBJECT copy = new->upcall;
	DAT_EVD_PARAM param;

	EXPECT_RET(test, dat_evd_modify_upcall(evd, 3, &copy, 0), BAD_ARG(2));
	EXPECT_RET(test, dat_evd_modify_upcall(evd, SINGLE, &copy, 2), BAD_ARG(4));
	post_values(test, evd, 0, 1);
	recorder_expect_sequence(old, 1);

	ASSERT_OK(test, dat_evd_modify_upcall(evd, DAT_UPCALL_MANY, &copy, 0));
	memset(&copy, 0, sizeof(copy));
	ASSERT_OK(test, dat_evd_query(evd, DAT_EVD_FIELD_ALL, &param));
	KUNIT_EXPECT_EQ(test, param.upcall_policy, DAT_UPCALL_MANY);
	KUNIT_EXPECT_PTR_EQ(test, param.upcall.instance_data, (void *)new);
	post_values(test, evd, 0, 1);
	recorder_expect_sequence(new, 1);

	ASSERT_OK(test, dat_evd_modify_upcall(evd, SINGLE, &DAT_UPCALL_NULL, DAT_UPCALL_INVOC_ANY));
	post_values(test, evd, 1, 2);
	recorder_expect_still(new, 1);
	fx_wait(test, evd, DAT_SOFTWARE_EVENT);
}

static void post_during_first_upcall(struct recorder *rec, const DAT_EVENT *event)
{
	if (!recorder_calls(rec))
		fx_post_se(rec->hook_data, 1);
}

static void notify_leaves_events_queued(struct kunit *test)
{
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd(rec, 8, DAT_UPCALL_NOTIFY, SOFTWARE);

	rec->hook = post_during_first_upcall;
	rec->hook_data = evd;
	post_values(test, evd, 0, 1);
	recorder_await(rec, 2);
	recorder_expect_still(rec, 2);
	KUNIT_EXPECT_EQ(test, atomic_read(&rec->without_event), 2);
	KUNIT_EXPECT_EQ(test, atomic_read(&rec->overlaps), 0);
	fx_wait(test, evd, DAT_SOFTWARE_EVENT);
	fx_wait(test, evd, DAT_SOFTWARE_EVENT);
	fx_expect_empty(test, evd);
}

static void disable_own_evd(struct recorder *rec, const DAT_EVENT *event)
{
	dat_evd_modify_upcall(event->evd_handle, DAT_UPCALL_DISABLE, DAT_UPCALL_SAME, 0);
}

static void policy_is_read_before_each_event(struct kunit *test)
{
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd(rec, 8, DAT_UPCALL_DISABLE, SOFTWARE);

	rec->hook = disable_own_evd;
	post_values(test, evd, 0, 2);
	set_policy(test, evd, SINGLE, DAT_UPCALL_INVOC_ANY);
	recorder_await(rec, 1);
	recorder_expect_still(rec, 1);
	fx_wait(test, evd, DAT_SOFTWARE_EVENT);
}

static void dawdle(struct recorder *rec, const DAT_EVENT *event)
{
	if (in_task())
		msleep(40);
	else
		mdelay(40);
}

static void poll_until_an_upcall(void *arg)
{
	struct recorder *rec = arg;

	while (!atomic_read(&rec->started) && !fx_stopping(rec->test)) {
		dat_evd_poll(rec->hook_data, 1, NULL);
		usleep_range(100, 200);
	}
}

/* Returns a pair whose server's EVD is, as a rule, in the middle of an upcall. */
static struct fx_pair *start_slow_upcall(struct kunit *test, struct recorder *rec)
{
	DAT_EVD_HANDLE evd = recorder_evd_in(rec, 4, context_of(test));
	struct fx_pair *pair = pair_into(test, evd, 4);

	rec->hook = dawdle;
	rec->hook_data = evd;
	fx_spawn(test, poll_until_an_upcall, rec);
	send_values(test, pair, 0, 1);
	FX_AWAIT(test, atomic_read(&rec->started));
	return pair;
}

static void teardown_and_frees_wait_for_upcalls(struct kunit *test)
{
	struct recorder *rec = recorder_new(test);

	set_policy(test, start_slow_upcall(test, rec)->server.recv_evd, DAT_UPCALL_TEARDOWN, 0);
	KUNIT_EXPECT_EQ(test, recorder_calls(rec), 1);

	rec = recorder_new(test);
	ASSERT_OK(test, dat_ep_drain(start_slow_upcall(test, rec)->server.ep));
	KUNIT_EXPECT_EQ(test, recorder_calls(rec), 1);

	rec = recorder_new(test);
	ASSERT_OK(test, dat_ep_free(start_slow_upcall(test, rec)->server.ep));
	KUNIT_EXPECT_EQ(test, recorder_calls(rec), 1);
	ASSERT_OK(test, fx_post_se(rec->hook_data, 1));
	ASSERT_OK(test, dat_evd_free(rec->hook_data));
	KUNIT_EXPECT_EQ(test, atomic_read(&rec->running), 0);

	rec = recorder_new(test);
	start_slow_upcall(test, rec);
	ASSERT_OK(test, dat_ia_close(fx(test)->ia, DAT_CLOSE_ABRUPT_FLAG));
	KUNIT_EXPECT_EQ(test, recorder_calls(rec), 1);
}

struct waits {
	DAT_EVD_HANDLE other_evd;
	DAT_EP_HANDLE ep;
	DAT_RETURN teardown, evd_free, drain, close;
};

static void try_to_wait(struct recorder *rec, const DAT_EVENT *event)
{
	struct waits *w = rec->hook_data;

	w->teardown = dat_evd_modify_upcall(w->other_evd, DAT_UPCALL_TEARDOWN, NULL, 0);
	w->evd_free = dat_evd_free(w->other_evd);
	w->drain = dat_ep_drain(w->ep);
	w->close = dat_ia_close(fx(rec->test)->ia, DAT_CLOSE_ABRUPT_FLAG);
}

static void upcalls_may_not_wait_for_upcalls(struct kunit *test)
{
	struct waits *w = fx_alloc(test, sizeof(*w));
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd_in(rec, 1, context_of(test));

	w->other_evd = fx_evd(test, 1, SOFTWARE);
	w->ep = fx_end(test, NULL)->ep;
	rec->hook = try_to_wait;
	rec->hook_data = w;
	post_values(test, evd, 0, 1);
	await_upcalls(rec, evd, 1);
	EXPECT_RET(test, w->teardown, BAD_STATE(EVD_IN_USE));
	EXPECT_RET(test, w->evd_free, BAD_STATE(EVD_IN_USE));
	EXPECT_RET(test, w->drain, FAILS(INVALID_STATE));
	EXPECT_RET(test, w->close, BAD_STATE(IA_IN_USE));
	EXPECT_OK(test, dat_evd_free(w->other_evd));
}

static void free_the_ep(struct recorder *rec, const DAT_EVENT *event)
{
	DAT_RETURN *ret = rec->hook_data;

	*ret = dat_ep_free(event->event_data.dto_completion_event_data.ep_handle);
}

static void process_upcall_frees_its_ep(struct kunit *test)
{
	DAT_RETURN *ret = fx_alloc(test, sizeof(*ret));
	struct recorder *rec = recorder_new(test);
	struct fx_pair *pair = pair_into(test, recorder_evd_in(rec, 4, DAT_EVD_CONTEXT_PROCESS), 4);
	int i;

	rec->hook = free_the_ep;
	rec->hook_data = ret;
	for (i = 0; i < 3; i++)
		ASSERT_OK(test, dat_ep_post_recv(pair->server.ep, 0, NULL, fx_cookie(i), 0));
	ASSERT_OK(test, dat_ep_post_send(pair->client.ep, 0, NULL, fx_cookie(0), 0));
	fx_wait_down(test, &pair->client);
	recorder_await(rec, 1);
	EXPECT_OK(test, *ret);
	recorder_expect_still(rec, 1);
}

/* Each of the first five flushes is answered with a further post. */
static void post_again(struct recorder *rec, const DAT_EVENT *event)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *dto = &event->event_data.dto_completion_event_data;

	if (dto->user_cookie.as_64 < 5)
		dat_ep_post_recv(dto->ep_handle, 0, NULL, fx_cookie(dto->user_cookie.as_64 + 2), 0);
}

static void drain_delivers_everything(struct kunit *test)
{
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd_in(rec, 1, context_of(test));
	struct fx_pair *pair = pair_into(test, evd, 4);
	struct fx_end *server = &pair->server;
	int i;

	rec->hook = post_again;
	for (i = 0; i < 2; i++)
		ASSERT_OK(test, dat_ep_post_recv(server->ep, 0, NULL, fx_cookie(i), 0));
	ASSERT_OK(test, dat_ep_drain(server->ep));
	if (context_of(test) == DAT_EVD_CONTEXT_POLLED) {
		KUNIT_EXPECT_EQ(test, recorder_calls(rec), 0);
		await_upcalls(rec, evd, 7);
	}
	KUNIT_EXPECT_EQ(test, recorder_calls(rec), 7);
	recorder_expect_sequence(rec, 7);
	fx_expect_state(test, server->ep, DISCONNECTED);
	fx_wait(test, server->connect_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	fx_wait_down(test, &pair->client);
	EXPECT_OK(test, dat_ep_drain(server->ep));
	fx_expect_empty(test, server->connect_evd);
}

static void drain_before_a_connection(struct kunit *test)
{
	struct fx_end *end = fx_end(test, NULL);

	ASSERT_OK(test, dat_ep_post_recv(end->ep, 0, NULL, fx_cookie(1), 0));
	ASSERT_OK(test, dat_ep_drain(end->ep));
	fx_wait_flushed(test, end->recv_evd, 1);
	fx_expect_state(test, end->ep, UNCONNECTED);
	fx_expect_empty(test, end->connect_evd);

	ASSERT_OK(test, dat_ep_post_recv(end->ep, 0, NULL, fx_cookie(2), 0));
	fx_request(test, end, fx_listen(test));
	ASSERT_OK(test, dat_ep_drain(end->ep));
	fx_expect_state(test, end->ep, DISCONNECTED);
	fx_wait_flushed(test, end->recv_evd, 2);
	fx_wait(test, end->connect_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
}

static void poll_from_inside(struct recorder *rec, const DAT_EVENT *event)
{
	dat_evd_poll(event->evd_handle, 8, NULL);
}

static void poll_keeps_to_budget_and_policy(struct kunit *test)
{
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd_in(rec, 8, DAT_EVD_CONTEXT_POLLED);
	DAT_COUNT count;

	rec->hook = poll_from_inside;
	post_values(test, evd, 0, 5);
	recorder_expect_still(rec, 0);
	ASSERT_OK(test, dat_evd_poll(evd, 3, &count));
	KUNIT_EXPECT_EQ(test, count, 3);
	recorder_expect_sequence(rec, 3);

	set_policy(test, evd, DAT_UPCALL_DISABLE, 0);
	ASSERT_OK(test, dat_evd_poll(evd, 8, &count));
	KUNIT_EXPECT_EQ(test, count, 0);
	set_policy(test, evd, SINGLE, DAT_UPCALL_INVOC_ANY);
	ASSERT_OK(test, dat_evd_poll(evd, 8, &count));
	KUNIT_EXPECT_EQ(test, count, 2);
	KUNIT_EXPECT_EQ(test, atomic_read(&rec->overlaps), 0);

	EXPECT_RET(test, dat_evd_poll(evd, -1, &count), BAD_ARG(2));
	EXPECT_RET(test, dat_evd_poll(fx_evd(test, 1, SOFTWARE), 1, &count), FAILS(INVALID_STATE));
}

static DAT_RETURN create_on(struct kunit *test, int context, int vector, DAT_EVD_HANDLE *evd)
{
	return dat_evd_kcreate_ex(fx(test)->ia, 1, DAT_UPCALL_DISABLE, NULL, DAT_EVD_DTO_FLAG,
				  context, vector, evd);
}

static void context_and_vector_are_checked(struct kunit *test)
{
	DAT_COUNT vectors = fx(test)->limits.comp_vectors;
	struct fx_pair *pair;
	DAT_EVD_HANDLE evd;

	EXPECT_RET(test, create_on(test, 3, 0, &evd), BAD_ARG(6));
	EXPECT_RET(test, create_on(test, 0, -2, &evd), BAD_ARG(7));
	EXPECT_RET(test, create_on(test, 0, vectors, &evd), BAD_ARG(7));
	EXPECT_RET(test, create_on(test, 0, 0, NULL), BAD_ARG(8));
	ASSERT_OK(test, create_on(test, DAT_EVD_CONTEXT_POLLED, vectors - 1, &evd));
	pair = pair_into(test, evd, 4);
	fx_exchange(test, &pair->client, &pair->server);
}

static struct kunit_case upcall_cases[] = {
	KUNIT_CASE_PARAM(completions_arrive_in_order, context_gen_params),
	KUNIT_CASE(backlog_is_delivered_when_enabled),
	KUNIT_CASE(new_waits_for_an_arrival_and_any_does_not),
	KUNIT_CASE_PARAM(poll_policy_leaves_completions_to_the_consumer, context_gen_params),
	KUNIT_CASE(any_context_is_softirq_but_on_rxe),
	KUNIT_CASE(upcall_can_be_replaced_or_removed),
	KUNIT_CASE(notify_leaves_events_queued),
	KUNIT_CASE(policy_is_read_before_each_event),
	KUNIT_CASE_PARAM(teardown_and_frees_wait_for_upcalls, context_gen_params),
	KUNIT_CASE_PARAM(upcalls_may_not_wait_for_upcalls, context_gen_params),
	KUNIT_CASE(process_upcall_frees_its_ep),
	KUNIT_CASE_PARAM(drain_delivers_everything, context_gen_params),
	KUNIT_CASE(drain_before_a_connection),
	KUNIT_CASE(poll_keeps_to_budget_and_policy),
	KUNIT_CASE(context_and_vector_are_checked),
	{}
};

FX_SUITE(upcall, upcall_cases);
