// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads for iWARP's connects. siw makes its TCP connection inside the call,
 * which takes minutes if the host is silent. No such call waits for another,
 * and one that is no longer wanted is cut short, so they do not pile up.
 */
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include "openib/iw_connect.h"

/*
 * This many calls may block in workers, which have a rescuer to fall back on.
 * The rest get threads, so that connect_wq never reaches its max_active.
 */
#define MAX_IN_WORKERS	16

/* A call may not have begun to wait when it is interrupted. */
#define ABORT_INTERVAL	(HZ / 20)

/*
 * kthreadd may be in reclaim, waiting for I/O that needs this very connection. So a
 * call that has no thread after this time is made in a worker after all.
 */
#define THREAD_PATIENCE	HZ

struct iw_connect_handover {
	struct kdapl_iw_connect *iwc;
	struct completion taken;
};

static struct workqueue_struct *connect_wq;
static atomic_t in_workers;

/* Connects that wait for a thread. Whoever unlists a connect makes its call. */
static LIST_HEAD(waiting);
static DEFINE_SPINLOCK(waiting_lock);

static void iw_connect_run(struct kdapl_iw_connect *iwc)
{
	unsigned int noio = memalloc_noio_save();
	bool wanted;

	spin_lock_bh(&iwc->lock);
	iwc->calling = true;
	wanted = !iwc->interrupted;
	spin_unlock_bh(&iwc->lock);

	iwc->call(iwc, wanted);

	spin_lock_bh(&iwc->lock);
	iwc->calling = false;
	spin_unlock_bh(&iwc->lock);
	memalloc_noio_restore(noio);
}

static int iw_connect_thread(void *data)
{
	struct iw_connect_handover *handover = data;
	struct kdapl_iw_connect *iwc = handover->iwc;

	complete(&handover->taken);
	iw_connect_run(iwc);
	return 0;
}

/* Takes @iwc off the list, or with NULL the oldest. Returns NULL if it is not there. */
static struct kdapl_iw_connect *iw_connect_take_waiting(struct kdapl_iw_connect *iwc)
{
	spin_lock_bh(&waiting_lock);
	iwc = iwc ?: list_first_entry_or_null(&waiting, struct kdapl_iw_connect, link);
	if (iwc && !list_empty(&iwc->link))
		list_del_init(&iwc->link);
	else
		iwc = NULL;
	spin_unlock_bh(&waiting_lock);
	return iwc;
}

/* A work item of its own, so that no connect's teardown waits for kthread_create(). */
static void iw_connect_start_threads(struct work_struct *work)
{
	struct task_struct *thread;
	struct iw_connect_handover handover;

	while (!list_empty(&waiting)) {
		thread = kthread_create(iw_connect_thread, &handover, "kdapl_connect");
		if (IS_ERR(thread))
			return;
		handover.iwc = iw_connect_take_waiting(NULL);
		if (!handover.iwc) {
			kthread_stop(thread);
			return;
		}
		handover.iwc->thread = get_task_struct(thread);
		init_completion(&handover.taken);
		wake_up_process(thread);
		wait_for_completion(&handover.taken);
	}
}

static DECLARE_WORK(threads_work, iw_connect_start_threads);

static void iw_connect_wait_for_thread(struct kdapl_iw_connect *iwc)
{
	iwc->listed = true;
	spin_lock_bh(&waiting_lock);
	list_add_tail(&iwc->link, &waiting);
	mod_timer(&iwc->timer, jiffies + THREAD_PATIENCE);
	spin_unlock_bh(&waiting_lock);
	queue_work(system_long_wq, &threads_work);
}

static void iw_connect_work(struct work_struct *work)
{
	struct kdapl_iw_connect *iwc = container_of(work, struct kdapl_iw_connect, work);

	if (iwc->listed) {
		if (iw_connect_take_waiting(iwc))
			iw_connect_run(iwc);
	} else if (atomic_add_unless(&in_workers, 1, MAX_IN_WORKERS)) {
		iw_connect_run(iwc);
		atomic_dec(&in_workers);
	} else {
		iw_connect_wait_for_thread(iwc);
	}
}

static void iw_connect_timer_expired(struct timer_list *timer)
{
	struct kdapl_iw_connect *iwc = container_of(timer, struct kdapl_iw_connect, timer);

	spin_lock_bh(&iwc->lock);
	if (iwc->calling && iwc->interrupted) {
		iwc->abort(iwc);
		mod_timer(timer, jiffies + ABORT_INTERVAL);
	} else if (!list_empty(&iwc->link)) {
		queue_work(connect_wq, &iwc->work);
	}
	spin_unlock_bh(&iwc->lock);
}

void kdapl_iw_connect_init(struct kdapl_iw_connect *iwc, kdapl_iw_connect_fn call,
			   kdapl_iw_connect_abort_fn abort)
{
	*iwc = (struct kdapl_iw_connect) { .call = call, .abort = abort };
	INIT_WORK(&iwc->work, iw_connect_work);
	INIT_LIST_HEAD(&iwc->link);
	timer_setup(&iwc->timer, iw_connect_timer_expired, 0);
	spin_lock_init(&iwc->lock);
}

/* Call at most once for each @iwc. */
void kdapl_iw_connect_start(struct kdapl_iw_connect *iwc)
{
	queue_work(connect_wq, &iwc->work);
}

/* Makes the call return soon, without waiting for that. Process context. */
void kdapl_iw_connect_interrupt(struct kdapl_iw_connect *iwc)
{
	spin_lock_bh(&iwc->lock);
	iwc->interrupted = true;
	if (iwc->calling)
		mod_timer(&iwc->timer, jiffies);
	spin_unlock_bh(&iwc->lock);
}

/* Afterwards nothing uses @iwc. If it was started, the call must be about to return. */
void kdapl_iw_connect_finish(struct kdapl_iw_connect *iwc)
{
	timer_delete_sync(&iwc->timer);
	cancel_work_sync(&iwc->work);
	if (iwc->thread) {
		kthread_stop(iwc->thread);
		put_task_struct(iwc->thread);
	}
}

int kdapl_iw_connect_module_init(void)
{
	connect_wq = alloc_workqueue("kdapl_connect", WQ_UNBOUND | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE);
	return connect_wq ? 0 : -ENOMEM;
}

void kdapl_iw_connect_module_exit(void)
{
	cancel_work_sync(&threads_work);
	destroy_workqueue(connect_wq);
}
