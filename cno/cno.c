// SPDX-License-Identifier: GPL-2.0-only
/*
 * The poller: runs an EVD's loop in a softirq or a work item whenever a pending bit
 * is set. tests/model/wakeup.pml restates it for Spin; change the two together.
 */
#include <linux/export.h>
#include <linux/wait_bit.h>

#include "cno/cno.h"

static int cno_softirq_poller(struct irq_poll *poller, int weight)
{
	struct kdapl_cno *cno = container_of(poller, struct kdapl_cno, poller);
	int done = cno->loop(cno, xchg(&cno->pending, 0));

	irq_poll_complete(poller);
	/* Until here irq_poll ignored kdapl_cno_schedule(); pairs with its barrier. */
	smp_mb__after_atomic();
	if (READ_ONCE(cno->pending))
		irq_poll_sched(poller);
	/* The full weight would tell irq_poll that we are still on its list. */
	return min(done + 1, weight - 1);
}

static void cno_process_poller(struct work_struct *work)
{
	struct kdapl_cno *cno = container_of(work, struct kdapl_cno, work);

	cno->loop(cno, xchg(&cno->pending, 0));

	/* RCU keeps the memory once kdapl_cno_destroy() has seen the count fall. */
	guard(rcu)();
	atomic_dec_return(&cno->nr_works);
	if (unlikely(READ_ONCE(cno->closed)))
		wake_up_var(&cno->nr_works);
}

/* A CPU that goes offline after this check still has workers. One never online has none. */
static int cno_work_cpu(const struct kdapl_cno *cno)
{
	return cno->cpu != WORK_CPU_UNBOUND && cpu_online(cno->cpu) ? cno->cpu : WORK_CPU_UNBOUND;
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
	else if (queue_work_on(cno_work_cpu(cno), cno->wq, &cno->work))
		atomic_inc(&cno->nr_works);
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_cno_schedule);

/* Under evd->lock. A null @upcall keeps the present one. */
void kdapl_cno_set_policy(struct kdapl_cno *cno, DAT_UPCALL_POLICY policy,
			  const DAT_UPCALL_OBJECT *upcall)
{
	/* What arrived while upcalls were off is no fresh arrival. */
	if (!cno->enabled)
		cno->triggered = false;
	if (upcall)
		cno->upcall = *upcall;
	cno->policy = policy;
	cno->enabled = cno->upcall.upcall_func && !cno->closed && policy != DAT_UPCALL_DISABLE &&
		       policy != DAT_UPCALL_POLL && policy != DAT_UPCALL_TEARDOWN;
}

/* @cno must be zeroed. It starts with upcalls disabled. */
void kdapl_cno_init(struct kdapl_cno *cno, enum dat_evd_context context,
		    struct workqueue_struct *wq, int cpu, kdapl_cno_loop_fn loop)
{
	cno->context = context;
	cno->wq = wq;
	cno->cpu = cpu;
	cno->loop = loop;
	if (context == DAT_EVD_CONTEXT_SOFTIRQ)
		irq_poll_init(&cno->poller, KDAPL_CNO_BUDGET, cno_softirq_poller);
	else if (context == DAT_EVD_CONTEXT_PROCESS)
		INIT_WORK(&cno->work, cno_process_poller);
}

static bool cno_work_stopped(struct kdapl_cno *cno)
{
	if (cancel_work(&cno->work))
		atomic_dec(&cno->nr_works);
	return !atomic_read_acquire(&cno->nr_works);
}

/*
 * Stops the poller of a closed CNO. Nothing may schedule it any more, its own loop included,
 * because nr_works rises only after queue_work(). Free the memory after an RCU grace period:
 * the poller reads it on its way out.
 *
 * Not with cancel_work_sync(). All EVDs share one lockdep class, so that would forbid the
 * caller every lock that an upcall of any EVD takes, though this EVD makes no more upcalls.
 */
void kdapl_cno_destroy(struct kdapl_cno *cno)
{
	WARN_ON_ONCE(!cno->closed);
	if (cno->context == DAT_EVD_CONTEXT_SOFTIRQ)
		irq_poll_disable(&cno->poller);
	else if (cno->context == DAT_EVD_CONTEXT_PROCESS)
		wait_var_event(&cno->nr_works, cno_work_stopped(cno));
}
