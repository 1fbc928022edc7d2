/* SPDX-License-Identifier: GPL-2.0-only */
/* The notification object of an EVD: when and where its loop runs, and its upcall policy. */
#ifndef KDAPL_CNO_CNO_H
#define KDAPL_CNO_CNO_H

#include <linux/wait.h>
#include <linux/workqueue.h>
/* Last, since it does not include what it needs */
#include <linux/irq_poll.h>

#include <dat2/kdat_linux.h>

#include "cno/task.h"

/* Completions reaped from one CQ, and upcalls made, before other EVDs get a turn */
#define KDAPL_CNO_BUDGET	64

/* The pending bit that asks for upcalls only. The others stand for the EVD's CQs. */
#define KDAPL_CNO_UPCALLS	0

struct kdapl_cno;

/* One turn of the EVD's loop, for the bits of @pending. Returns the number of upcalls. */
typedef int (*kdapl_cno_loop_fn)(struct kdapl_cno *cno, unsigned long pending);

struct kdapl_cno {
	/* A notifying event awaits its upcall. evd->lock guards all down to @caller. */
	bool triggered;
	/* There is an upcall, and the policy allows it. */
	bool enabled;
	bool closed;
	DAT_UPCALL_POLICY policy;
	DAT_UPCALL_OBJECT upcall;
	/* Who is making upcalls, if anybody; they never overlap. */
	struct kdapl_upcall_task caller;

	enum dat_evd_context context;
	kdapl_cno_loop_fn loop;
	unsigned long pending;
	struct workqueue_struct *wq;
	/* For @work: a CPU, or WORK_CPU_UNBOUND for the one that schedules it */
	int cpu;
	/* Instances of @work that are queued or running */
	atomic_t nr_works;
	union {
		struct irq_poll poller;
		struct work_struct work;
	};
};

void kdapl_cno_init(struct kdapl_cno *cno, enum dat_evd_context context,
		    struct workqueue_struct *wq, int cpu, kdapl_cno_loop_fn loop);
void kdapl_cno_destroy(struct kdapl_cno *cno);
void kdapl_cno_schedule(struct kdapl_cno *cno, unsigned int bit);
void kdapl_cno_set_policy(struct kdapl_cno *cno, DAT_UPCALL_POLICY policy,
			  const DAT_UPCALL_OBJECT *upcall);

/* Whether an upcall is due, and no task is there to make it */
static inline bool kdapl_cno_due(const struct kdapl_cno *cno)
{
	/* A task that makes upcalls looks at @triggered again before it stops. */
	return cno->triggered && cno->enabled && !cno->caller.task;
}

/* Upcalls that may not sleep wait for nobody, so even another upcall can wait for them. */
static inline bool kdapl_cno_may_sleep(const struct kdapl_cno *cno)
{
	return cno->context != DAT_EVD_CONTEXT_SOFTIRQ;
}

/* Whether the poller will take queued events out by itself */
static inline bool kdapl_cno_delivers(const struct kdapl_cno *cno)
{
	return cno->enabled && cno->policy != DAT_UPCALL_NOTIFY &&
	       cno->context != DAT_EVD_CONTEXT_POLLED;
}

#endif
