// SPDX-License-Identifier: GPL-2.0-only
/* An async EVD that gets more events than it holds. */
#include "common.h"

#define QLEN	8
#define FLAPS	12
#define CROWD	(4 * QLEN)

static void expect_failure(struct kunit *test, DAT_EVD_HANDLE evd, DAT_IA_HANDLE ia, int err)
{
	const DAT_EVENT *event = fx_wait(test, evd, DAT_ASYNC_ERROR_IA_CATASTROPHIC);

	KUNIT_EXPECT_PTR_EQ(test, named_by(event), ia);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), err);
}

static void each_object_is_heard(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, QLEN, DAT_EVD_ASYNC_FLAG);
	DAT_SRQ_HANDLE srqs[CROWD];
	int i;

	send_events_to(test, evd);
	for (i = 0; i < CROWD; i++)
		srqs[i] = starved_srq(test);
	/* Some whose events have found room, and some whose events wait for it */
	for (i = 0; i < CROWD; i += 3)
		ASSERT_OK(test, dat_srq_free(srqs[i]));
	for (i = 0; i < CROWD; i++)
		if (i % 3)
			KUNIT_EXPECT_PTR_EQ(test, named_by(fx_next(test, evd)), srqs[i]);
	fx_expect_empty(test, evd);
}

static void raise_a_burst(struct recorder *rec, const DAT_EVENT *event)
{
	DAT_SRQ_HANDLE *srqs = rec->hook_data;
	int i;

	for (i = 0; i < CROWD && event->event_number == DAT_SOFTWARE_EVENT; i++)
		KUNIT_EXPECT_EQ(rec->test, dat_srq_set_lw(srqs[i], 1), DAT_SUCCESS);
}

static void burst_outruns_the_upcalls(struct kunit *test)
{
	DAT_SRQ_HANDLE *srqs = fx_alloc(test, CROWD * sizeof(*srqs));
	struct recorder *rec = recorder_new(test);
	DAT_EVD_HANDLE evd = recorder_evd_in(rec, QLEN, DAT_EVD_CONTEXT_PROCESS);
	int i;

	send_events_to(test, evd);
	for (i = 0; i < CROWD; i++)
		srqs[i] = fx_srq(test, 1);
	rec->hook = raise_a_burst;
	rec->hook_data = srqs;
	ASSERT_OK(test, fx_post_se(evd, 0));
	recorder_await(rec, 1 + CROWD);
	recorder_expect_still(rec, 1 + CROWD);
}

static void replace_device(struct kunit *test)
{
	const char *driver = inject_link_driver(fx_adapter);

	KUNIT_ASSERT_EQ(test, inject_link_delete(fx_adapter), 0);
	KUNIT_ASSERT_EQ(test, inject_link_add(fx_adapter, driver), 0);
}

static void kinds_of_failure_stay_apart(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, 1, ALL_STREAMS);
	int i;

	send_events_to(test, evd);
	ASSERT_OK(test, fx_post_se(evd, 0));
	for (i = 0; i < 3; i++) {
		KUNIT_ASSERT_EQ(test, inject_port_down(fx_adapter), 0);
		KUNIT_ASSERT_EQ(test, inject_device_fatal(fx_adapter), 0);
	}
	replace_device(test);

	fx_wait(test, evd, DAT_SOFTWARE_EVENT);
	expect_failure(test, evd, fx(test)->ia, -ENETDOWN);
	expect_failure(test, evd, fx(test)->ia, -EIO);
	expect_failure(test, evd, fx(test)->ia, -ENODEV);
	fx_expect_empty(test, evd);
}

/* The interface loses its IPv6 address when it goes down. */
static void flap_link(struct kunit *test)
{
	int status;

	status = inject_shell("{ printf 'link set net0 %%s\\n' $(yes down up | head -n %d)\n"
			      "echo address replace %s/64 dev net0 nodad; } | ip -batch -",
			      FLAPS, fx_address6);
	KUNIT_ASSERT_EQ(test, status, 0);
}

static void removal_is_told_after_link_flaps(struct kunit *test)
{
	struct fx_end end = { .recv_evd = fx_evd(test, QLEN, ALL_STREAMS) };
	DAT_EVD_HANDLE unread = DAT_HANDLE_NULL, shared = end.recv_evd;
	DAT_IA_HANDLE owner, borrower = fx_open(test, &shared);
	int i;

	ASSERT_OK(test, dat_ia_open(fx_adapter, QLEN, &unread, &owner));
	fx_close_at_exit(test, owner);
	fx_end_init(test, &end, NULL);
	flush_receives(test, end.ep, 0, QLEN / 2);
	flap_link(test);
	/* This also waits for the events of the flaps. */
	KUNIT_ASSERT_EQ(test, inject_port_down(fx_adapter), 0);
	flush_receives(test, end.ep, QLEN / 2, QLEN / 2);
	replace_device(test);

	for (i = 0; i < QLEN + 1; i++)
		expect_failure(test, unread, owner, -ENETDOWN);
	expect_failure(test, unread, owner, -ENODEV);
	fx_expect_empty(test, unread);

	for (i = 0; i < QLEN / 2; i++)
		fx_wait_flushed(test, shared, i);
	for (i = 0; i < QLEN / 2 + 1; i++)
		expect_failure(test, shared, borrower, -ENETDOWN);
	for (i = QLEN / 2; i < QLEN; i++)
		fx_wait_flushed(test, shared, i);
	expect_failure(test, shared, borrower, -ENODEV);
	fx_expect_empty(test, shared);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_object_is_heard),
	KUNIT_CASE(burst_outruns_the_upcalls),
	KUNIT_CASE(kinds_of_failure_stay_apart),
	KUNIT_CASE(removal_is_told_after_link_flaps),
	{}
};

FAULTS_SUITE(bursts, cases);
