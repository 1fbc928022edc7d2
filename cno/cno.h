/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_CNO_CNO_H
#define KDAPL_CNO_CNO_H

#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
/* Last, since it does not include what it needs */
#include <linux/irq_poll.h>

#include <dat2/kdat_linux.h>

/* Completions reaped from one CQ, and upcalls made, before others get a turn */
#define KDAPL_CNO_BUDGET	64

/* Upcalls for which the lock is dropped only once */
#define KDAPL_CNO_RUN		32

/* The pending bit that asks for upcalls only. The others are the owner's. */
#define KDAPL_CNO_UPCALLS	0

struct kdapl_cno;

/* Called from the poller, or from kdapl_cno_dispatch() */
struct kdapl_cno_ops {
	/*
	 * Under the lock: reaps and re-arms the sources named by the bits of
	 * @pending. Returns the bits of those that need another run.
	 */
	unsigned long (*reap)(struct kdapl_cno *cno, unsigned long pending);
	/*
	 * Under the lock: takes the oldest event. Returns how many there were,
	 * or -EAGAIN to be called again after a break for interrupts.
	 */
	int (*take)(struct kdapl_cno *cno, DAT_EVENT *event);
	/*
	 * Under the lock: may copy up to @max of the oldest events to the run,
	 * and returns how many. They stay queued.
	 */
	u32 (*peek)(struct kdapl_cno *cno, u32 max);
	/* Under the lock: drops @count of those. */
	void (*skip)(struct kdapl_cno *cno, u32 count);
};

/* The notification object of an EVD. It shares that EVD's lock. */
struct kdapl_cno {
	/* Never held during an upcall */
	spinlock_t lock;
	/* A notifying event has arrived and is not yet dealt with. */
	bool triggered;
	/* There is an upcall, and the policy allows it. */
	bool enabled;
	bool closed;
	enum dat_evd_context context;
	DAT_UPCALL_POLICY policy;
	DAT_UPCALL_OBJECT upcall;
	const struct kdapl_cno_ops *ops;
	/* The owner's count of events */
	const u32 *queued;
	DAT_EVD_HANDLE evd_handle;
	/* Who is making upcalls; they never overlap. */
	struct task_struct *dispatcher;
	/* Lets kdapl_in_upcall() find it meanwhile. */
	struct hlist_node task_link;
	unsigned long upcalls;
	/* May be set during a take. Called once, under the lock, after that event's upcall. */
	void (*upcall_returned)(struct kdapl_cno *cno);
	wait_queue_head_t progress;
	/* Events that the dispatcher may claim without the lock; see kdapl_cno_settle(). */
	u32 run_length;
	atomic_t unclaimed;

	unsigned long pending;
	struct workqueue_struct *wq;
	union {
		struct irq_poll poller;
		struct work_struct work;
	};
	/* The dispatcher's */
	DAT_EVENT event;
	DAT_EVENT run[KDAPL_CNO_RUN];
};

struct workqueue_struct *kdapl_cno_workqueue(const char *module);
void kdapl_cno_workqueues_exit(void);

void kdapl_cno_init(struct kdapl_cno *cno, enum dat_evd_context context,
		    const struct kdapl_cno_ops *ops, const u32 *queued);
void kdapl_cno_close(struct kdapl_cno *cno);
void kdapl_cno_destroy(struct kdapl_cno *cno);
void kdapl_cno_schedule(struct kdapl_cno *cno, unsigned int bit);
void kdapl_cno_set_policy(struct kdapl_cno *cno, DAT_UPCALL_POLICY policy,
			  const DAT_UPCALL_OBJECT *upcall);
int kdapl_cno_dispatch(struct kdapl_cno *cno, int budget, unsigned long flags);
void kdapl_cno_end_run(struct kdapl_cno *cno);
void kdapl_cno_wait(struct kdapl_cno *cno);
void kdapl_cno_wait_if_safe(struct kdapl_cno *cno);

void kdapl_cno_task_enter(struct kdapl_cno *cno);
void kdapl_cno_task_leave(struct kdapl_cno *cno);
bool kdapl_in_upcall(void);

/*
 * The first step of whoever takes the lock. It leaves all as if the dispatcher
 * had taken each event under the lock, and makes it take the lock for the next.
 */
static inline void kdapl_cno_settle(struct kdapl_cno *cno)
{
	if (unlikely(cno->run_length))
		kdapl_cno_end_run(cno);
}

#define kdapl_cno_lock(cno, flags) do {		\
	struct kdapl_cno *__cno = (cno);	\
						\
	spin_lock_irqsave(&__cno->lock, flags);	\
	kdapl_cno_settle(__cno);		\
} while (0)

static inline void kdapl_cno_trigger(struct kdapl_cno *cno)
{
	lockdep_assert_held(&cno->lock);
	cno->triggered = true;
}

/* Under the lock */
static inline void kdapl_cno_wake_waiters(struct kdapl_cno *cno)
{
	/* They join the queue under that lock too. */
	if (unlikely(waitqueue_active(&cno->progress)))
		wake_up_all(&cno->progress);
}

/* Whether an upcall is due, and nobody is there to make it */
static inline bool kdapl_cno_due(const struct kdapl_cno *cno)
{
	/* A dispatcher looks at the trigger again before it stops. */
	return cno->triggered && cno->enabled && !cno->dispatcher;
}

/* If not, its upcalls wait for nobody, and so even an upcall can wait for them. */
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

/* Unlocks, seeing to it that a trigger made meanwhile leads to an upcall. */
static inline void kdapl_cno_unlock(struct kdapl_cno *cno, unsigned long flags)
	__releases(&cno->lock)
{
	if (kdapl_cno_due(cno))
		kdapl_cno_schedule(cno, KDAPL_CNO_UPCALLS);
	spin_unlock_irqrestore(&cno->lock, flags);
}

#endif
