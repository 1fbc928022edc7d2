// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched.h>

#include "errand.h"

/* Less than RCU allows a reader, and than a case waits for the thread behind the gate */
#define GATE_JIFFIES	(FX_WAIT_SECONDS * HZ * 2 / 5)

static void run_errand(void *arg)
{
	struct errand *errand = arg;

	WRITE_ONCE(errand->task, current);
	errand->ret = errand->call(errand->arg);
	atomic_set_release(&errand->done, 1);
}

static bool at_rest(struct errand *errand)
{
	struct task_struct *task = READ_ONCE(errand->task);

	return errand_done(errand) || (task && !task_is_running(task));
}

struct errand *errand_start(struct kunit *test, DAT_RETURN (*call)(void *arg), void *arg)
{
	struct errand *errand = fx_alloc(test, sizeof(*errand));

	errand->call = call;
	errand->arg = arg;
	fx_spawn(test, run_errand, errand);
	FX_AWAIT(test, at_rest(errand));
	/* Its first sleep may have been a short one. */
	fx_settle();
	return errand;
}

DAT_RETURN errand_finish(struct kunit *test, struct errand *errand)
{
	FX_AWAIT(test, errand_done(errand));
	return errand->ret;
}

struct gate *gate_new(struct kunit *test)
{
	struct gate *gate = fx_alloc(test, sizeof(*gate));

	gate->test = test;
	init_waitqueue_head(&gate->wait);
	return gate;
}

static bool holds(struct gate *gate, unsigned long arrival)
{
	if (READ_ONCE(gate->open) || fx_stopping(gate->test))
		return false;
	if (jiffies - arrival > GATE_JIFFIES)
		WRITE_ONCE(gate->gave_way, true);
	return !READ_ONCE(gate->gave_way);
}

void gate_wait(struct gate *gate)
{
	unsigned long arrival = jiffies;

	atomic_inc(&gate->arrivals);
	/* Seldom, since a pool with a running worker calls for no rescuer. */
	while (holds(gate, arrival))
		wait_event_timeout(gate->wait, READ_ONCE(gate->open), HZ / 4);
}

void gate_wait_as_reader(struct gate *gate)
{
	unsigned long arrival = jiffies;

	rcu_read_lock();
	atomic_inc(&gate->arrivals);
	while (holds(gate, arrival))
		cpu_relax();
	rcu_read_unlock();
}

void __gate_open(struct gate *gate, const char *file, int line)
{
	if (READ_ONCE(gate->gave_way))
		KUNIT_FAIL(gate->test, "%s:%d: the case had to wait for a thread behind the gate",
			   kbasename(file), line);
	WRITE_ONCE(gate->open, true);
	wake_up_all(&gate->wait);
}
