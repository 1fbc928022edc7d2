/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Stalls threads where the provider hands over to one another. It works on a
 * kdapl.ko whose calls of the kernel tests/harness/stall.py has led through here.
 */
#ifndef KDAPL_TEST_STALL_H
#define KDAPL_TEST_STALL_H

#include <linux/sched.h>
#include <linux/workqueue.h>

enum stall_point {
	/* At these a thread spins, unless the kernel could preempt it there. */
	STALL_QUEUE,		/* in queue_work(): the item is pending, but on no list */
	STALL_QUEUED,		/* after queue_work() */
	STALL_SIGNAL,		/* before a wake-up, a completion, a poll or a timer is set off */
	STALL_SIGNALLED,	/* after that */
	STALL_LOCK,		/* before a spinlock is taken */
	STALL_UNLOCK,		/* after it is released, unless the kernel inlines that */
	STALL_WAIT,		/* before a waiter joins its queue */

	/* At these it sleeps. */
	STALL_FLUSH,		/* before a work item is flushed or cancelled */
	STALL_FLUSHED,		/* after that */
	STALL_MUTEX_LOCK,	/* before a mutex is taken */
	STALL_MUTEX_UNLOCK,	/* after it is released */
	STALL_CM_UNLOCK,	/* after rdma_unlock_handler() */
	STALL_GRACE_PERIOD,	/* before synchronize_rcu() */
	STALL_RANDOM_POINTS,

	/* It sleeps here too, but only by name. */
	STALL_NEW_THREAD = STALL_RANDOM_POINTS,	/* before kthread_create() */
};

/* Which thread to hold. A member that is left out matches all. */
struct stall_plan {
	enum stall_point point;
	/* A work item's function at its points; elsewhere the caller, as %ps names it */
	const char *function;
	struct task_struct *task;
	struct work_struct *work;
	/* It goes on by itself this long after stall_wait(). With 0 it is only noted. */
	unsigned int limit_ms;
};

/* A thread at a point */
struct stall_visit {
	enum stall_point point;
	unsigned long caller;
	struct workqueue_struct *wq;
	struct work_struct *work;
	work_func_t work_function;
};

struct stall;

/* Holds the first thread that fits @plan. Returns NULL if there is no memory. */
struct stall *stall_arm(const struct stall_plan *plan);

/* Waits for that thread. Returns NULL if it did not come, or has not stayed. */
const struct stall_visit *stall_wait(struct stall *stall, unsigned long timeout);

void stall_release(struct stall *stall);

/* Releases and frees all stalls. Returns how many of them were never reached. */
unsigned int stall_end_all(void);

/* What the provider's queue_work_on() has become */
bool stalled_queue_work_on(int cpu, struct workqueue_struct *wq, struct work_struct *work);

#endif /* KDAPL_TEST_STALL_H */
