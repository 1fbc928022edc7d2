// SPDX-License-Identifier: GPL-2.0-only
/* No stream of events starves another, and no consumer another's upcalls. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_struct.h>

#include "common.h"
#include "errand.h"
#include "neighbour.h"

#define BACKLOG		2
/* More than a pool has idle workers */
#define SLEEPERS	64

static const struct polling {
	const char *name;
	enum dat_evd_context context;
} pollings[] = {
	{ "softirq", DAT_EVD_CONTEXT_SOFTIRQ },
	{ "process", DAT_EVD_CONTEXT_PROCESS },
	{ "polled", DAT_EVD_CONTEXT_POLLED },
};

NAMED_PARAMS(pollings);

/* Takes one event, and never lets the EVD run empty. */
static bool took_a_completion(struct kunit *test, DAT_EVD_HANDLE evd)
{
	ASSERT_OK(test, fx_post_se(evd, 0));
	return fx_next(test, evd)->event_number == DAT_DTO_COMPLETION_EVENT;
}

static void software_events_do_not_starve_completions(struct kunit *test)
{
	DAT_LMR_TRIPLET message = fx_local(fx_buf(test, 8, FX_LOCAL), 0, 8);
	const struct polling *polling = test->param_value;
	struct fx_end server = {}, *client = fx_end(test, NULL);
	int i;

	ASSERT_OK(test, dat_evd_kcreate_ex(fx(test)->ia, 8, DAT_UPCALL_POLL, NULL, ALL_STREAMS,
					   polling->context, 0, &server.recv_evd));
	fx_end_init(test, &server, NULL);
	fx_connect(test, client, &server);
	ASSERT_OK(test, fx_post_se(server.recv_evd, 0));
	for (i = 0; i < 3; i++) {
		ASSERT_OK(test, fx_recv(server.ep, message, i));
		ASSERT_OK(test, fx_send(client->ep, message, i));
		FX_AWAIT(test, took_a_completion(test, server.recv_evd));
	}
}

static bool is_refused(struct kunit *test, struct fx_end **callers, int count)
{
	while (count--)
		if (fx_ep_state(test, callers[count]->ep) == DAT_EP_STATE_DISCONNECTED)
			return true;
	return false;
}

static void only_requests_count_against_the_backlog(struct kunit *test)
{
	struct fx_listener listener = { .qual = fx_unused_qual() };
	struct fx_end *callers[BACKLOG + 1], busy = {};
	int i;

	listener.evd = fx_evd(test, BACKLOG, ALL_STREAMS);
	ASSERT_OK(test, dat_psp_create(fx(test)->ia, listener.qual, listener.evd, 0,
				       &listener.psp));
	busy.recv_evd = listener.evd;
	fx_end_init(test, &busy, NULL);
	flush_receives(test, busy.ep, 0, 2 * BACKLOG);

	for (i = 0; i < ARRAY_SIZE(callers); i++) {
		callers[i] = fx_end(test, NULL);
		ASSERT_OK(test, fx_dial(test, callers[i]->ep, listener.qual));
	}
	FX_AWAIT(test, is_refused(test, callers, ARRAY_SIZE(callers)));

	for (i = 0; i < 2 * BACKLOG; i++)
		fx_wait_flushed(test, listener.evd, i);
	for (i = 0; i < BACKLOG; i++)
		fx_wait(test, listener.evd, DAT_CONNECTION_REQUEST_EVENT);
	fx_expect_empty(test, listener.evd);

	/* Requests that have been read count no longer, though they are unanswered. */
	fx_request(test, fx_end(test, NULL), &listener);
}

/* Newer kernels give their threads an empty root. */
#ifndef scoped_with_init_fs
#define scoped_with_init_fs()
#endif

/* Through the file, since no shell can be started while the limit is low. */
static int swap_thread_limit(int limit)
{
	char text[16] = "";
	int former = -EIO;
	struct file *file;

	scoped_with_init_fs()
		file = filp_open("/proc/sys/kernel/threads-max", O_RDWR, 0);
	if (IS_ERR(file))
		return PTR_ERR(file);
	if (kernel_read(file, text, sizeof(text) - 1, &(loff_t){ 0 }) > 0 &&
	    !kstrtoint(text, 10, &former) &&
	    kernel_write(file, text, sprintf(text, "%d", limit), &(loff_t){ 0 }) < 0)
		former = -EIO;
	fput(file);
	return former;
}

static void sleep_at(void *gate, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	gate_wait(gate);
}

/* When no thread can be made, as under memory pressure, a workqueue has only its rescuer. */
static void consumers_do_not_share_a_rescuer(struct kunit *test)
{
	DAT_EVD_HANDLE *sleepers = fx_alloc(test, SLEEPERS * sizeof(*sleepers)), evd;
	struct recorder *neighbour = recorder_new(test);
	struct gate *gate = gate_new(test);
	int limit, asleep, i;
	DAT_IA_HANDLE ia;

	ASSERT_OK(test, neighbour_open(fx_adapter, &neighbour->upcall, &ia, &evd));
	fx_close_at_exit(test, ia);
	for (i = 0; i < SLEEPERS; i++) {
		sleepers[i] = process_evd(test, 1);
		start_upcalls(test, sleepers[i], sleep_at, gate);
	}
	/* Each CPU has a pool of workers, and upcalls run where they were posted. */
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(raw_smp_processor_id())), 0);

	limit = swap_thread_limit(1);
	KUNIT_ASSERT_GT(test, limit, 1);
	/* No assertion from here on, which would leave the limit in force. */
	for (i = 0; i < SLEEPERS; i++)
		EXPECT_OK(test, fx_post_se(sleepers[i], 0));
	msleep(100);
	EXPECT_OK(test, fx_post_se(evd, 0));
	while (!recorder_calls(neighbour) && !READ_ONCE(gate->gave_way))
		schedule_timeout_uninterruptible(1);
	asleep = atomic_read(&gate->arrivals);
	gate_open(gate);
	KUNIT_EXPECT_EQ(test, swap_thread_limit(limit), 1);

	if (!gate->gave_way)
		KUNIT_EXPECT_LT_MSG(test, asleep, SLEEPERS, "the pool had workers to spare");
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(software_events_do_not_starve_completions, pollings_gen_params),
	KUNIT_CASE(only_requests_count_against_the_backlog),
	KUNIT_CASE(consumers_do_not_share_a_rescuer),
	{}
};

FAULTS_SUITE(fairness, cases);
