// SPDX-License-Identifier: GPL-2.0-only
/* Connecting in one call, and events in words. */
#include <linux/sched/signal.h>

#include "../lib/fixture/fixture.h"

struct call {
	struct fx_end *end;
	struct sockaddr *address;
	DAT_TIMEOUT timeout;
	struct task_struct *task;
	DAT_EVENT outcome;
	int err;
};

static void make_call(void *arg)
{
	struct call *call = arg;

	allow_signal(SIGKILL);
	WRITE_ONCE(call->task, current);
	call->err = dat_ep_connect_wait(call->end->ep, call->address, call->timeout, 6, "hello",
					&call->outcome);
	disallow_signal(SIGKILL);
}

/* Returns when the server has the request, which is in @cr. */
static struct call *start_call(struct kunit *test, DAT_TIMEOUT timeout, DAT_CR_HANDLE *cr)
{
	struct fx_listener *listener = fx_listen(test);
	struct call *call = fx_alloc(test, sizeof(*call));
	DAT_CR_PARAM param;

	*call = (struct call) { fx_end(test, NULL), fx_address_at(test, listener->qual), timeout };
	ASSERT_OK(test, dat_ep_post_recv(call->end->ep, 0, NULL, fx_cookie(7), 0));
	fx_spawn(test, make_call, call);
	*cr = fx_wait(test, listener->evd,
		      DAT_CONNECTION_REQUEST_EVENT)->event_data.cr_arrival_event_data.cr_handle;
	ASSERT_OK(test, dat_cr_query(*cr, DAT_CR_FIELD_ALL, &param));
	KUNIT_EXPECT_STREQ(test, (char *)param.private_data, "hello");
	return call;
}

static void expect_outcome(struct kunit *test, struct call *call, int err, DAT_EVENT_NUMBER event)
{
	fx_join(test);
	KUNIT_EXPECT_EQ(test, call->err, err);
	KUNIT_ASSERT_EQ(test, call->outcome.event_number, event);
	KUNIT_EXPECT_PTR_EQ(test, call->outcome.event_data.connect_event_data.ep_handle,
			    call->end->ep);
	fx_expect_empty(test, call->end->connect_evd);
}

static void expect_failure(struct kunit *test, struct call *call, int err, DAT_EVENT_NUMBER event)
{
	expect_outcome(test, call, err, event);
	fx_expect_state(test, call->end->ep, DISCONNECTED);
	fx_wait_flushed(test, call->end->recv_evd, 7);
}

static void only_the_end_goes_to_the_evd(struct kunit *test)
{
	struct fx_end *server;
	struct call *call;
	DAT_CR_HANDLE cr;

	fx_use_family(test);
	server = fx_end(test, NULL);
	call = start_call(test, DAT_TIMEOUT_INFINITE, &cr);
	ASSERT_OK(test, dat_cr_accept(cr, server->ep, 4, "yes"));
	expect_outcome(test, call, 0, DAT_CONNECTION_EVENT_ESTABLISHED);
	KUNIT_EXPECT_STREQ(test, (char *)call->outcome.event_data.connect_event_data.private_data,
			   "yes");
	fx_wait(test, server->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	fx_exchange(test, call->end, server);
	KUNIT_EXPECT_EQ(test, dat_ep_connect_wait(call->end->ep, call->address, 1, 0, NULL, NULL),
			-EISCONN);
	ASSERT_OK(test, dat_ep_disconnect(server->ep, DAT_CLOSE_GRACEFUL_FLAG));
	fx_wait_down(test, call->end);
}

static void refusals_are_told_apart(struct kunit *test)
{
	struct call *call;
	DAT_CR_HANDLE cr;

	call = start_call(test, DAT_TIMEOUT_INFINITE, &cr);
	ASSERT_OK(test, dat_cr_reject(cr, 3, "no"));
	expect_failure(test, call, -ECONNREFUSED, DAT_CONNECTION_EVENT_PEER_REJECTED);
	KUNIT_EXPECT_STREQ(test, (char *)call->outcome.event_data.connect_event_data.private_data,
			   "no");
	KUNIT_EXPECT_STREQ(test, dat_event_name(&call->outcome),
			   "the server rejected the connection");

	ASSERT_OK(test, dat_ep_reset(call->end->ep));
	call->address = fx_address_at(test, fx_unused_qual());
	fx_spawn(test, make_call, call);
	expect_outcome(test, call, -ECONNREFUSED, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	KUNIT_EXPECT_NOT_NULL(test, strstr(dat_event_name(&call->outcome), "listening"));
}

/* Some iWARP drivers cannot give a handshake up, so the server answers in the end. */
static void answer_if_stuck(struct kunit *test, struct call *call, DAT_CR_HANDLE cr, int ms)
{
	if (!fx(test)->iwarp)
		return;
	msleep(ms);
	dat_cr_reject(cr, 0, NULL);
}

static void silence_times_out(struct kunit *test)
{
	const int ms = IS_ENABLED(CONFIG_KASAN) ? 3000 : 700;
	DAT_CR_HANDLE cr;
	struct call *call = start_call(test, ms * USEC_PER_MSEC, &cr);

	answer_if_stuck(test, call, cr, ms + 300);
	expect_failure(test, call, -ETIMEDOUT, DAT_CONNECTION_EVENT_TIMED_OUT);
}

static void others_can_end_the_wait(struct kunit *test)
{
	struct call *call;
	DAT_CR_HANDLE cr;

	call = start_call(test, DAT_TIMEOUT_INFINITE, &cr);
	ASSERT_OK(test, dat_ep_disconnect(call->end->ep, DAT_CLOSE_ABRUPT_FLAG));
	answer_if_stuck(test, call, cr, 0);
	expect_failure(test, call, -ECONNABORTED, DAT_CONNECTION_EVENT_DISCONNECTED);

	call = start_call(test, DAT_TIMEOUT_INFINITE, &cr);
	send_sig(SIGKILL, READ_ONCE(call->task), 1);
	FX_AWAIT(test,
		 fx_ep_state(test, call->end->ep) != DAT_EP_STATE_ACTIVE_CONNECTION_PENDING);
	answer_if_stuck(test, call, cr, 0);
	expect_failure(test, call, -EINTR, DAT_CONNECTION_EVENT_DISCONNECTED);

	call = start_call(test, DAT_TIMEOUT_INFINITE, &cr);
	ASSERT_OK(test, dat_ia_close(fx(test)->ia, DAT_CLOSE_ABRUPT_FLAG));
	fx_join(test);
	KUNIT_EXPECT_TRUE(test, call->err == -ECONNABORTED || call->err == -ECONNREFUSED);
}

static void arguments_are_checked(struct kunit *test)
{
	struct sockaddr *address = fx_address_at(test, fx_unused_qual());
	DAT_EVENT outcome = { DAT_SOFTWARE_EVENT };
	DAT_EP_HANDLE ep = fx_end(test, NULL)->ep;

	KUNIT_EXPECT_EQ(test, dat_ep_connect_wait(fx(test)->pz, address, 1, 0, NULL, &outcome),
			-EBADF);
	KUNIT_EXPECT_EQ(test, outcome.event_number, 0);
	KUNIT_EXPECT_EQ(test, dat_ep_connect_wait(ep, NULL, 1, 0, NULL, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, dat_ep_connect_wait(ep, fx_address_at(test, 0), 1, 0, NULL, NULL),
			-EINVAL);
	KUNIT_EXPECT_EQ(test, dat_ep_connect_wait(ep, address, 0, 0, NULL, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, dat_ep_connect_wait(ep, address, 1, 1, NULL, NULL), -EINVAL);
	fx_expect_state(test, ep, UNCONNECTED);
}

static void every_event_has_its_own_name(struct kunit *test)
{
	static const struct {
		u32 number;
		int err;
	} kinds[] = {
		{ 0 }, { DAT_EP_ROOM_EVENT }, { DAT_CONNECTION_REQUEST_EVENT },
		{ DAT_CONNECTION_EVENT_ESTABLISHED }, { DAT_CONNECTION_EVENT_PEER_REJECTED },
		{ DAT_CONNECTION_EVENT_NON_PEER_REJECTED, -ECONNREFUSED },
		{ DAT_CONNECTION_EVENT_NON_PEER_REJECTED, -ENOMEM },
		{ DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR },
		{ DAT_CONNECTION_EVENT_DISCONNECTED }, { DAT_CONNECTION_EVENT_BROKEN },
		{ DAT_CONNECTION_EVENT_TIMED_OUT }, { DAT_CONNECTION_EVENT_UNREACHABLE },
		{ DAT_CONNECTION_EVENT_UNREACHABLE, -EADDRINUSE }, { DAT_ASYNC_ERROR_EVD_OVERFLOW },
		{ DAT_ASYNC_ERROR_IA_CATASTROPHIC, -ENODEV },
		{ DAT_ASYNC_ERROR_IA_CATASTROPHIC, -ENETDOWN },
		{ DAT_ASYNC_ERROR_IA_CATASTROPHIC, -ENETRESET },
		{ DAT_ASYNC_ERROR_IA_CATASTROPHIC, -EIO }, { DAT_ASYNC_ERROR_EP_BROKEN },
		{ DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR }, { DAT_SOFTWARE_EVENT },
	};
	const char *names[ARRAY_SIZE(kinds) + DAT_DTO_ERR_RECEIVER_NOT_READY + 1];
	DAT_EVENT event = {};
	int i, j;

	for (i = 0; i < ARRAY_SIZE(names); i++) {
		bool listed = i < ARRAY_SIZE(kinds);

		event.event_number = listed ? kinds[i].number : DAT_DTO_COMPLETION_EVENT;
		event.event_extension_data[0] = listed ? kinds[i].err : 0;
		event.event_data.dto_completion_event_data.status = i - ARRAY_SIZE(kinds);
		names[i] = dat_event_name(&event);
		for (j = 0; j < i; j++)
			KUNIT_EXPECT_STRNEQ(test, names[i], names[j]);
	}
	KUNIT_EXPECT_STREQ(test, dat_event_name(NULL), names[0]);
	event.event_data.dto_completion_event_data.status = -1;
	KUNIT_EXPECT_STREQ(test, dat_event_name(&event), "a post failed");
}

static struct kunit_case connect_wait_cases[] = {
	FX_FAMILY_CASE(only_the_end_goes_to_the_evd),
	KUNIT_CASE(refusals_are_told_apart),
	KUNIT_CASE(silence_times_out),
	KUNIT_CASE(others_can_end_the_wait),
	KUNIT_CASE(arguments_are_checked),
	KUNIT_CASE(every_event_has_its_own_name),
	{}
};

FX_SUITE(connect_wait, connect_wait_cases);
