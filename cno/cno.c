// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs an EVD's poller in the chosen context, and makes upcalls by policy.
 * tests/model/ holds a Spin model of the protocol; change the two together.
 */
#include <linux/export.h>
#include <linux/sched.h>
#include <trace/events/kdapl.h>

#include "cno/cno.h"

/* Under the lock: takes the claimed events off the queue, and withdraws the rest. */
void kdapl_cno_end_run(struct kdapl_cno *cno)
{
	int unclaimed = max(atomic_xchg(&cno->unclaimed, 0), 0);

	cno->ops->skip(cno, cno->run_length - unclaimed);
	cno->triggered = *cno->queued;
	cno->run_length = 0;
}
EXPORT_SYMBOL_FOR_TESTS(kdapl_cno_end_run);

/* Makes upcalls until the run is over or somebody takes the lock. Returns their number. */
static noinline int dispatch_run(struct kdapl_cno *cno, int budget, unsigned long flags)
	__must_hold(&cno->lock)
{
	const DAT_EVENT *event = cno->run, *last = NULL;
	DAT_UPCALL_OBJECT upcall = cno->upcall;

	if (cno->policy == DAT_UPCALL_NOTIFY)
		return 0;
	cno->run_length = cno->ops->peek(cno, min(budget, KDAPL_CNO_RUN));
	if (!cno->run_length)
		return 0;
	if (cno->run_length == *cno->queued)
		last = &cno->run[cno->run_length - 1];
	/* The first is claimed here, so that a busy lock cannot starve us. */
	atomic_set(&cno->unclaimed, cno->run_length - 1);

	spin_unlock_irqrestore(&cno->lock, flags);
	do {
		if (trace_kdapl_upcall_enabled())
			trace_kdapl_upcall(cno->evd_handle, event, upcall.upcall_func);
		upcall.upcall_func(upcall.instance_data, event, event != last);
		event++;
	} while (!atomic_add_negative(-1, &cno->unclaimed));
	spin_lock_irq(&cno->lock);
	kdapl_cno_settle(cno);
	return event - cno->run;
}

/* Returns the number of upcalls, which is 0 only if it got no event. */
static __always_inline int dispatch_one(struct kdapl_cno *cno, unsigned long flags)
	__must_hold(&cno->lock)
{
	DAT_UPCALL_OBJECT upcall = cno->upcall;
	const DAT_EVENT *given = &cno->event;
	bool more = true;

	if (unlikely(cno->policy == DAT_UPCALL_NOTIFY)) {
		given = DAT_EVENT_NULL;
		cno->triggered = false;
	} else {
		int queued = cno->ops->take(cno, &cno->event);

		more = queued > 1;
		cno->triggered = more;
		if (unlikely(queued <= 0)) {
			cno->triggered = queued == -EAGAIN;
			return 0;
		}
	}

	spin_unlock_irqrestore(&cno->lock, flags);
	trace_kdapl_upcall(cno->evd_handle, given, upcall.upcall_func);
	upcall.upcall_func(upcall.instance_data, given, more);
	spin_lock_irq(&cno->lock);
	if (unlikely(cno->upcall_returned)) {
		cno->upcall_returned(cno);
		cno->upcall_returned = NULL;
	}
	return 1;
}

static __always_inline int dispatch(struct kdapl_cno *cno, int budget, unsigned long flags)
	__must_hold(&cno->lock)
{
	int done = 0, made;

	if (!kdapl_cno_due(cno))
		return 0;

	cno->dispatcher = current;
	if (kdapl_cno_may_sleep(cno))
		kdapl_cno_task_enter(cno);
	do {
		/* A lone event is cheaper to take under the lock. */
		made = *cno->queued > 1 ? dispatch_run(cno, budget - done, flags) : 0;
		made = made ?: dispatch_one(cno, flags);
		done += made;
		cno->upcalls += made;
		kdapl_cno_wake_waiters(cno);
	} while (made && done < budget && cno->triggered && cno->enabled);
	if (kdapl_cno_may_sleep(cno))
		kdapl_cno_task_leave(cno);
	cno->dispatcher = NULL;
	return done;
}

/*
 * Makes up to @budget upcalls and returns their number. The lock is dropped
 * around them, with the caller's @flags, and a change of policy holds from the next.
 * If it stops short with the trigger set, let interrupts in and call it again.
 */
int kdapl_cno_dispatch(struct kdapl_cno *cno, int budget, unsigned long flags)
	__must_hold(&cno->lock)
{
	return dispatch(cno, budget, flags);
}
EXPORT_SYMBOL_FOR_TESTS(kdapl_cno_dispatch);

/* Returns the number of upcalls, and leaves a pending bit if there is more to do. */
static __always_inline int run(struct kdapl_cno *cno)
{
	unsigned long pending = xchg(&cno->pending, 0);
	unsigned long flags;
	unsigned int bit;
	int done;

	kdapl_cno_lock(cno, flags);
	/* This re-arms, so no event can fall between the reaping and the upcalls. */
	pending = cno->ops->reap(cno, pending);
	done = dispatch(cno, KDAPL_CNO_BUDGET, flags);
	if (cno->triggered && cno->enabled)
		pending |= BIT(KDAPL_CNO_UPCALLS);
	spin_unlock_irqrestore(&cno->lock, flags);

	if (unlikely(pending))
		for_each_set_bit(bit, &pending, BITS_PER_LONG)
			set_bit(bit, &cno->pending);
	return done;
}

static int softirq_poller(struct irq_poll *poller, int weight)
{
	struct kdapl_cno *cno = container_of(poller, struct kdapl_cno, poller);
	int done = run(cno);

	irq_poll_complete(poller);
	/* Until here irq_poll ignored kdapl_cno_schedule(); pairs with its barrier. */
	smp_mb__after_atomic();
	if (READ_ONCE(cno->pending))
		irq_poll_sched(poller);
	/* The full weight would tell irq_poll that we are still on its list. */
	return min(done + 1, weight - 1);
}

static void process_poller(struct work_struct *work)
{
	struct kdapl_cno *cno = container_of(work, struct kdapl_cno, work);

	run(cno);
	if (READ_ONCE(cno->pending))
		queue_work(cno->wq, work);
}

/* Any context. Takes no lock of ours, so a CQ callback may call it. */
void kdapl_cno_schedule(struct kdapl_cno *cno, unsigned int bit)
{
	if (cno->context == DAT_EVD_CONTEXT_POLLED)
		return;
	set_bit(bit, &cno->pending);
	/* Either we see the poller complete, or it sees our bit. */
	smp_mb__after_atomic();
	if (cno->context == DAT_EVD_CONTEXT_SOFTIRQ)
		irq_poll_sched(&cno->poller);
	else
		queue_work(cno->wq, &cno->work);
}
EXPORT_SYMBOL_FOR_TESTS(kdapl_cno_schedule);

/* A null @upcall keeps the present one. */
void kdapl_cno_set_policy(struct kdapl_cno *cno, DAT_UPCALL_POLICY policy,
			  const DAT_UPCALL_OBJECT *upcall)
{
	lockdep_assert_held(&cno->lock);

	/* What arrived while upcalls were off is no fresh arrival. */
	if (!cno->enabled)
		cno->triggered = false;
	if (upcall)
		cno->upcall = *upcall;
	cno->policy = policy;
	cno->enabled = cno->upcall.upcall_func && !cno->closed && policy != DAT_UPCALL_DISABLE &&
		       policy != DAT_UPCALL_POLL && policy != DAT_UPCALL_TEARDOWN;
	kdapl_cno_wake_waiters(cno);
}
EXPORT_SYMBOL_FOR_TESTS(kdapl_cno_set_policy);

/* Waits for the upcall that is running, if any; not for later ones. */
void kdapl_cno_wait(struct kdapl_cno *cno)
{
	unsigned long seen;

	might_sleep();
	spin_lock_irq(&cno->lock);
	kdapl_cno_settle(cno);
	seen = cno->upcalls;
	wait_event_lock_irq(cno->progress, !cno->dispatcher || cno->upcalls != seen, cno->lock);
	spin_unlock_irq(&cno->lock);
}
EXPORT_SYMBOL_FOR_TESTS(kdapl_cno_wait);

/* The same as kdapl_cno_wait(), unless that upcall could be waiting for the caller */
void kdapl_cno_wait_if_safe(struct kdapl_cno *cno)
{
	if (!kdapl_cno_may_sleep(cno) || !kdapl_in_upcall())
		kdapl_cno_wait(cno);
}

/* @cno must be zeroed, but for its handle and workqueue. It starts with upcalls disabled. */
void kdapl_cno_init(struct kdapl_cno *cno, enum dat_evd_context context,
		    const struct kdapl_cno_ops *ops, const u32 *queued)
{
	spin_lock_init(&cno->lock);
	init_waitqueue_head(&cno->progress);
	cno->context = context;
	cno->ops = ops;
	cno->queued = queued;

	if (context == DAT_EVD_CONTEXT_SOFTIRQ)
		irq_poll_init(&cno->poller, KDAPL_CNO_BUDGET, softirq_poller);
	else if (context == DAT_EVD_CONTEXT_PROCESS)
		INIT_WORK(&cno->work, process_poller);
}
EXPORT_SYMBOL_FOR_TESTS(kdapl_cno_init);

/* Ends upcalls for good; kdapl_cno_wait() waits for the last. The poller goes on reaping. */
void kdapl_cno_close(struct kdapl_cno *cno)
{
	spin_lock_irq(&cno->lock);
	kdapl_cno_settle(cno);
	cno->closed = true;
	kdapl_cno_set_policy(cno, DAT_UPCALL_TEARDOWN, NULL);
	spin_unlock_irq(&cno->lock);
}
EXPORT_SYMBOL_FOR_TESTS(kdapl_cno_close);

/*
 * Stops the poller of a closed CNO that nothing can schedule any more. Free the
 * memory after an RCU grace period: irq_poll_disable() returns as soon as the
 * poller has completed, while it is still looking at its pending bits.
 */
void kdapl_cno_destroy(struct kdapl_cno *cno)
{
	if (cno->context == DAT_EVD_CONTEXT_SOFTIRQ) {
		irq_poll_disable(&cno->poller);
	} else if (cno->context == DAT_EVD_CONTEXT_PROCESS) {
		static struct lock_class_key closed;

		/* It makes no more upcalls, so the caller may hold locks that those took. */
		lockdep_init_map(&cno->work.lockdep_map, "closed cno->work", &closed, 0);
		cancel_work_sync(&cno->work);
	}
}
EXPORT_SYMBOL_FOR_TESTS(kdapl_cno_destroy);
