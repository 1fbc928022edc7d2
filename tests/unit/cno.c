// SPDX-License-Identifier: GPL-2.0-only
/* The notification object and the loop of an EVD, over a counter that stands for a CQ. */
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/rcupdate.h>

#include "cno/workqueue.h"
#include "evd/loop.h"

#define RING_LENGTH	4096
#define CQ_BIT		1
#define PATIENCE	(10 * HZ)
/* Long enough for an upcall that must not come */
#define SETTLE_MS	30

struct fixture {
	struct kdapl_evd evd;
	kdapl_cno_loop_fn loop;
	bool started;
	atomic_t in_cq;
	unsigned long reaped;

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

/* Returns true if it has used up its budget. */
static bool reap(struct fixture *f)
{
	int count = min(atomic_read(&f->in_cq), KDAPL_CNO_BUDGET), i;
	struct kdapl_event event = { .entry.op = DAT_DTO_SEND };
	unsigned long flags;

	atomic_sub(count, &f->in_cq);
	kdapl_evd_lock(&f->evd, flags);
	for (i = 0; i < count; i++) {
		event.entry.cookie = f->reaped++;
		kdapl_evd_add(&f->evd, &event, true);
	}
	spin_unlock_irqrestore(&f->evd.lock, flags);
	return count == KDAPL_CNO_BUDGET;
}

static int reap_and_loop(struct kdapl_cno *cno, unsigned long pending)
{
	struct fixture *f = container_of(cno, struct fixture, evd.cno);

	if (pending & BIT(CQ_BIT) && reap(f))
		kdapl_cno_schedule(cno, CQ_BIT);
	return f->loop(cno, pending);
}

static void upcall(DAT_PVOID data, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	struct fixture *f = data;

	f->overlapped |= atomic_inc_return(&f->running) > 1;
	if (!event)
		f->null_events++;
	else if (event->event_data.dto_completion_event_data.user_cookie.as_64 !=
		 f->upcalls - f->null_events)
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
	kdapl_evd_set_upcall(&f->evd, policy, &(DAT_UPCALL_OBJECT) { f, upcall }, false);
}

static struct fixture *start(struct kunit *test, enum dat_evd_context context,
			     DAT_UPCALL_POLICY policy)
{
	static const struct kdapl_evd_ops no_ops;
	const struct kdapl_evd_attr attr = {
		.length = RING_LENGTH,
		.context = context,
		.wq = kdapl_cno_workqueue(KBUILD_MODNAME),
		.ops = &no_ops,
	};
	struct fixture *f = test->priv;

	init_waitqueue_head(&f->changed);
	KUNIT_ASSERT_NOT_NULL(test, attr.wq);
	KUNIT_ASSERT_EQ(test, kdapl_evd_init(&f->evd, &attr), 0);
	f->loop = f->evd.cno.loop;
	f->evd.cno.loop = reap_and_loop;
	f->started = true;
	set_policy(f, policy);
	return f;
}

/* What a CQ and its callback do */
static void complete_some(struct fixture *f, int count)
{
	atomic_add(count, &f->in_cq);
	kdapl_cno_schedule(&f->evd.cno, CQ_BIT);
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
	KUNIT_EXPECT_EQ(test, f->in_task, f->evd.cno.context == DAT_EVD_CONTEXT_PROCESS);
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

struct interrupt {
	struct irq_work work;
	struct fixture *fixture;
};

static DEFINE_PER_CPU(struct interrupt, interrupts);

static void complete_in_interrupt(struct irq_work *work)
{
	complete_some(container_of(work, struct interrupt, work)->fixture, 1);
}

/* On PREEMPT_RT an SMP call must not raise a softirq itself. */
static void complete_here(void *f)
{
	struct interrupt *interrupt = this_cpu_ptr(&interrupts);

	*interrupt = (struct interrupt) { IRQ_WORK_INIT_HARD(complete_in_interrupt), f };
	irq_work_queue(&interrupt->work);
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
	KUNIT_EXPECT_EQ(test, f->evd.ring.count, 4);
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
static void lock_cancels_batches(struct kunit *test)
{
	struct fixture *f = start_scheduled(test, DAT_UPCALL_SINGLE_INSTANCE);
	unsigned long deadline = jiffies + PATIENCE, flags;
	const int events = 100 * KDAPL_UPCALL_BATCH;
	int dispatched, taken;

	atomic_set(&f->in_cq, events - 1);
	smp_call_function_single(cpumask_any_but(cpu_online_mask, raw_smp_processor_id()) %
				 nr_cpu_ids, complete_here, f, false);
	do {
		kdapl_evd_lock(&f->evd, flags);
		dispatched = READ_ONCE(f->entered);
		taken = kdapl_ring_taken(&f->evd.ring);
		kdapl_evd_unlock(&f->evd, flags);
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
	kdapl_evd_close(&f->evd);
	kdapl_evd_wait_upcall(&f->evd);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->running), 0);

	upcalls = f->upcalls;
	set_policy(f, DAT_UPCALL_SINGLE_INSTANCE);
	complete_some(f, 1);
	expect_upcalls(test, upcalls);
}

static void polled_runs_only_in_its_caller(struct kunit *test)
{
	struct fixture *f = start(test, DAT_EVD_CONTEXT_POLLED, DAT_UPCALL_SINGLE_INSTANCE);
	int made;

	complete_some(f, 5);
	expect_upcalls(test, 0);

	reap(f);
	made = kdapl_evd_poll(&f->evd, 2);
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
	int cpu;

	if (!f || !f->started)
		return;
	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(interrupts, cpu).work);
	kdapl_evd_close(&f->evd);
	kdapl_evd_wait_upcall(&f->evd);
	kdapl_evd_destroy(&f->evd);
	synchronize_rcu();
}

static struct kunit_case cno_cases[] = {
	KUNIT_CASE_PARAM(one_upcall_per_event, scheduled_gen_params),
	KUNIT_CASE_PARAM(goes_on_beyond_the_budget, scheduled_gen_params),
	KUNIT_CASE_PARAM(hears_a_callback_during_an_upcall, scheduled_gen_params),
	KUNIT_CASE_PARAM(callbacks_from_all_cpus, scheduled_gen_params),
	KUNIT_CASE_PARAM(notify_leaves_the_events, scheduled_gen_params),
	KUNIT_CASE_PARAM(disabling_holds_from_the_next_upcall, scheduled_gen_params),
	KUNIT_CASE_PARAM(lock_cancels_batches, scheduled_gen_params),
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
