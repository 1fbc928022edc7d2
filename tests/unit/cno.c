// SPDX-License-Identifier: GPL-2.0-only
/* The notification object, over two counters that stand for a CQ and a ring. */
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/rcupdate.h>

#include "cno/cno.h"

#define CQ_BIT		1
#define PATIENCE	(10 * HZ)
/* Long enough for an upcall that must not come */
#define SETTLE_MS	30

struct fixture {
	struct kdapl_cno cno;
	bool started;
	atomic_t in_cq;
	u32 queued;
	unsigned long taken;

	/* Runs inside each upcall. */
	void (*hook)(struct fixture *f);
	wait_queue_head_t changed;
	atomic_t running;
	int entered;
	int upcalls;
	int null_events;
	int without_more;
	bool misordered;
	bool overlapped;
	bool in_task;
	bool known_as_upcall;
};

static unsigned long reap(struct kdapl_cno *cno, unsigned long pending)
{
	struct fixture *f = container_of(cno, struct fixture, cno);
	int count = pending & BIT(CQ_BIT) ? min(atomic_read(&f->in_cq), KDAPL_CNO_BUDGET) : 0;

	atomic_sub(count, &f->in_cq);
	f->queued += count;
	if (count)
		kdapl_cno_trigger(cno);
	return count == KDAPL_CNO_BUDGET ? BIT(CQ_BIT) : 0;
}

static int take(struct kdapl_cno *cno, DAT_EVENT *event)
{
	struct fixture *f = container_of(cno, struct fixture, cno);

	if (!f->queued)
		return 0;
	event->event_data.software_event_data.pointer = (void *)f->taken++;
	return f->queued--;
}

static u32 peek(struct kdapl_cno *cno, u32 max)
{
	struct fixture *f = container_of(cno, struct fixture, cno);
	u32 i;

	for (i = 0; i < min(f->queued, max); i++)
		cno->run[i].event_data.software_event_data.pointer = (void *)(f->taken + i);
	return i;
}

static void skip(struct kdapl_cno *cno, u32 count)
{
	struct fixture *f = container_of(cno, struct fixture, cno);

	f->taken += count;
	f->queued -= count;
}

static const struct kdapl_cno_ops ops = { .reap = reap, .take = take, .peek = peek, .skip = skip };

static void upcall(DAT_PVOID data, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	struct fixture *f = data;

	f->overlapped |= atomic_inc_return(&f->running) > 1;
	if (!event)
		f->null_events++;
	else if ((long)event->event_data.software_event_data.pointer != f->upcalls - f->null_events)
		f->misordered = true;
	f->without_more += !more;
	f->in_task = in_task();
	f->known_as_upcall = kdapl_in_upcall();
	WRITE_ONCE(f->entered, f->entered + 1);
	wake_up(&f->changed);
	if (f->hook)
		f->hook(f);
	atomic_dec(&f->running);
	/* Pairs with await_upcalls(). */
	smp_store_release(&f->upcalls, f->upcalls + 1);
	wake_up(&f->changed);
}

static void set_policy(struct fixture *f, DAT_UPCALL_POLICY policy)
{
	unsigned long flags;

	kdapl_cno_lock(&f->cno, flags);
	kdapl_cno_set_policy(&f->cno, policy, &(DAT_UPCALL_OBJECT) { f, upcall });
	kdapl_cno_unlock(&f->cno, flags);
}

static struct fixture *start(struct kunit *test, enum dat_evd_context context,
			     DAT_UPCALL_POLICY policy)
{
	struct fixture *f = test->priv;

	init_waitqueue_head(&f->changed);
	f->cno.wq = kdapl_cno_workqueue(KBUILD_MODNAME);
	KUNIT_ASSERT_NOT_NULL(test, f->cno.wq);
	kdapl_cno_init(&f->cno, context, &ops, &f->queued);
	f->started = true;
	set_policy(f, policy);
	return f;
}

/* What a CQ and its callback do */
static void complete_some(struct fixture *f, int count)
{
	atomic_add(count, &f->in_cq);
	kdapl_cno_schedule(&f->cno, CQ_BIT);
}

static void await_upcalls(struct kunit *test, int count)
{
	struct fixture *f = test->priv;

	/* Pairs with upcall(). */
	wait_event_timeout(f->changed, smp_load_acquire(&f->upcalls) >= count, PATIENCE);
	KUNIT_ASSERT_GE(test, READ_ONCE(f->upcalls), count);
}

static void expect_upcalls(struct kunit *test, int count)
{
	struct fixture *f = test->priv;

	await_upcalls(test, count);
	msleep(SETTLE_MS);
	KUNIT_EXPECT_EQ(test, READ_ONCE(f->upcalls), count);
	KUNIT_EXPECT_FALSE(test, f->misordered);
	KUNIT_EXPECT_FALSE(test, f->overlapped);
}

static const enum dat_evd_context scheduled[] = {
	DAT_EVD_CONTEXT_SOFTIRQ, DAT_EVD_CONTEXT_PROCESS,
};

static void name_context(const enum dat_evd_context *context, char *name)
{
	strscpy(name, *context == DAT_EVD_CONTEXT_SOFTIRQ ? "softirq" : "process",
		KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(scheduled, scheduled, name_context);

static struct fixture *start_scheduled(struct kunit *test, DAT_UPCALL_POLICY policy)
{
	return start(test, *(const enum dat_evd_context *)test->param_value, policy);
}

static void one_upcall_per_event(struct kunit *test)
{
	struct fixture *f = start_scheduled(test, DAT_UPCALL_SINGLE_INSTANCE);

	complete_some(f, 3);
	expect_upcalls(test, 3);
	KUNIT_EXPECT_EQ(test, f->without_more, 1);
	KUNIT_EXPECT_EQ(test, f->in_task, f->cno.context == DAT_EVD_CONTEXT_PROCESS);
	KUNIT_EXPECT_TRUE(test, f->known_as_upcall);
	KUNIT_EXPECT_FALSE(test, kdapl_in_upcall());
}

static void goes_on_beyond_the_budget(struct kunit *test)
{
	complete_some(start_scheduled(test, DAT_UPCALL_SINGLE_INSTANCE), 5 * KDAPL_CNO_BUDGET + 1);
	expect_upcalls(test, 5 * KDAPL_CNO_BUDGET + 1);
}

static void complete_another(struct fixture *f)
{
	if (f->entered < 100)
		complete_some(f, 1);
}

static void hears_a_callback_during_an_upcall(struct kunit *test)
{
	struct fixture *f = start_scheduled(test, DAT_UPCALL_SINGLE_INSTANCE);

	f->hook = complete_another;
	complete_some(f, 1);
	expect_upcalls(test, 100);
}

static void complete_here(void *f)
{
	complete_some(f, 1);
}

static void callbacks_from_all_cpus(struct kunit *test)
{
	struct fixture *f = start_scheduled(test, DAT_UPCALL_MANY);
	int round;

	for (round = 1; round <= 300; round++) {
		on_each_cpu(complete_here, f, true);
		await_upcalls(test, round * num_online_cpus());
	}
	expect_upcalls(test, 300 * num_online_cpus());
}

static void notify_leaves_the_events(struct kunit *test)
{
	struct fixture *f = start_scheduled(test, DAT_UPCALL_NOTIFY);

	complete_some(f, 3);
	expect_upcalls(test, 1);
	complete_some(f, 1);
	expect_upcalls(test, 2);
	KUNIT_EXPECT_EQ(test, f->null_events, 2);
	KUNIT_EXPECT_EQ(test, f->queued, 4);
}

static void disable(struct fixture *f)
{
	set_policy(f, DAT_UPCALL_DISABLE);
}

static void disabling_holds_from_the_next_upcall(struct kunit *test)
{
	struct fixture *f = start_scheduled(test, DAT_UPCALL_SINGLE_INSTANCE);

	f->hook = disable;
	complete_some(f, 3);
	expect_upcalls(test, 1);

	/* Only a fresh arrival brings the rest. */
	f->hook = NULL;
	set_policy(f, DAT_UPCALL_SINGLE_INSTANCE);
	expect_upcalls(test, 1);
	complete_some(f, 1);
	expect_upcalls(test, 4);
}

/* Whoever takes the lock finds each event either dispatched or still queued. */
static void lock_cuts_runs_short(struct kunit *test)
{
	struct fixture *f = start_scheduled(test, DAT_UPCALL_SINGLE_INSTANCE);
	unsigned long deadline = jiffies + PATIENCE, flags;
	const int events = 100 * KDAPL_CNO_RUN;
	int dispatched, taken;

	atomic_set(&f->in_cq, events - 1);
	smp_call_function_single(cpumask_any_but(cpu_online_mask, raw_smp_processor_id()) %
				 nr_cpu_ids, complete_here, f, false);
	do {
		kdapl_cno_lock(&f->cno, flags);
		dispatched = READ_ONCE(f->entered);
		taken = f->taken;
		kdapl_cno_unlock(&f->cno, flags);
		/* One may be on its way to the upcall. */
		KUNIT_ASSERT_TRUE(test, taken == dispatched || taken == dispatched + 1);
		cond_resched();
	} while (taken < events && time_before(jiffies, deadline));
	expect_upcalls(test, events);
}

static void linger(struct fixture *f)
{
	msleep(SETTLE_MS);
}

static void close_waits_and_is_final(struct kunit *test)
{
	struct fixture *f = start(test, DAT_EVD_CONTEXT_PROCESS, DAT_UPCALL_SINGLE_INSTANCE);
	int upcalls;

	f->hook = linger;
	complete_some(f, 1000);
	KUNIT_ASSERT_TRUE(test, wait_event_timeout(f->changed, READ_ONCE(f->entered), PATIENCE));
	kdapl_cno_close(&f->cno);
	kdapl_cno_wait(&f->cno);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->running), 0);

	upcalls = f->upcalls;
	set_policy(f, DAT_UPCALL_SINGLE_INSTANCE);
	complete_some(f, 1);
	expect_upcalls(test, upcalls);
}

static void polled_runs_only_in_its_caller(struct kunit *test)
{
	struct fixture *f = start(test, DAT_EVD_CONTEXT_POLLED, DAT_UPCALL_SINGLE_INSTANCE);
	unsigned long flags;
	int made;

	complete_some(f, 5);
	expect_upcalls(test, 0);

	kdapl_cno_lock(&f->cno, flags);
	reap(&f->cno, BIT(CQ_BIT));
	made = kdapl_cno_dispatch(&f->cno, 2, flags);
	kdapl_cno_unlock(&f->cno, flags);
	KUNIT_EXPECT_EQ(test, made, 2);
	expect_upcalls(test, 2);
	KUNIT_EXPECT_TRUE(test, f->known_as_upcall);
	KUNIT_EXPECT_FALSE(test, kdapl_in_upcall());
}

static int cno_init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct fixture), GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static void cno_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (!f || !f->started)
		return;
	kdapl_cno_close(&f->cno);
	kdapl_cno_wait(&f->cno);
	kdapl_cno_destroy(&f->cno);
	synchronize_rcu();
}

static struct kunit_case cno_cases[] = {
	KUNIT_CASE_PARAM(one_upcall_per_event, scheduled_gen_params),
	KUNIT_CASE_PARAM(goes_on_beyond_the_budget, scheduled_gen_params),
	KUNIT_CASE_PARAM(hears_a_callback_during_an_upcall, scheduled_gen_params),
	KUNIT_CASE_PARAM(callbacks_from_all_cpus, scheduled_gen_params),
	KUNIT_CASE_PARAM(notify_leaves_the_events, scheduled_gen_params),
	KUNIT_CASE_PARAM(disabling_holds_from_the_next_upcall, scheduled_gen_params),
	KUNIT_CASE_PARAM(lock_cuts_runs_short, scheduled_gen_params),
	KUNIT_CASE(close_waits_and_is_final),
	KUNIT_CASE(polled_runs_only_in_its_caller),
	{}
};

static struct kunit_suite cno_suite = {
	.name = "kdapl_cno",
	.init = cno_init,
	.exit = cno_exit,
	.test_cases = cno_cases,
};

kunit_test_suite(cno_suite);
