// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads for iWARP's connects. siw makes its TCP connection inside the call, which
 * takes minutes if the host is mute. No such call waits for another, and one that
 * is no longer wanted is cut short, so they do not pile up.
 */
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include "openib/dial.h"

/*
 * So many calls may block in workers, which have a rescuer to fall back on. The
 * rest get threads, so that the queue's slots never run out.
 */
#define MAX_IN_WORKERS	16

/* A call may not have begun to wait when it is interrupted. */
#define ABORT_INTERVAL	(HZ / 20)

/*
 * kthreadd may be in reclaim, waiting for I/O that needs this very connection. So a
 * call that has no thread after this time is made in a worker after all.
 */
#define THREAD_PATIENCE	HZ

struct handover {
	struct kdapl_dial *dial;
	struct completion taken;
};

static struct workqueue_struct *connect_wq;
static atomic_t in_workers;

/* Dials that wait for a thread. Whoever takes one off makes its call. */
static LIST_HEAD(waiting);
static DEFINE_SPINLOCK(waiting_lock);

static void run(struct kdapl_dial *dial)
{
	unsigned int noio = memalloc_noio_save();
	bool wanted;

	spin_lock_bh(&dial->lock);
	dial->calling = true;
	wanted = !dial->interrupted;
	spin_unlock_bh(&dial->lock);

	dial->call(dial, wanted);

	spin_lock_bh(&dial->lock);
	dial->calling = false;
	spin_unlock_bh(&dial->lock);
	memalloc_noio_restore(noio);
}

static int connect_thread(void *data)
{
	struct handover *handover = data;
	struct kdapl_dial *dial = handover->dial;

	complete(&handover->taken);
	run(dial);
	return 0;
}

/* Takes @dial off the list, or with NULL the oldest. Returns NULL if it is not there. */
static struct kdapl_dial *take_waiting(struct kdapl_dial *dial)
{
	spin_lock_bh(&waiting_lock);
	dial = dial ?: list_first_entry_or_null(&waiting, struct kdapl_dial, link);
	if (dial && !list_empty(&dial->link))
		list_del_init(&dial->link);
	else
		dial = NULL;
	spin_unlock_bh(&waiting_lock);
	return dial;
}

/* Belongs to no dial, so that no teardown waits for kthread_create(). */
static void start_threads(struct work_struct *work)
{
	struct task_struct *thread;
	struct handover handover;

	while (!list_empty(&waiting)) {
		thread = kthread_create(connect_thread, &handover, "kdapl_connect");
		if (IS_ERR(thread))
			return;
		handover.dial = take_waiting(NULL);
		if (!handover.dial) {
			kthread_stop(thread);
			return;
		}
		handover.dial->thread = get_task_struct(thread);
		init_completion(&handover.taken);
		wake_up_process(thread);
		wait_for_completion(&handover.taken);
	}
}

static DECLARE_WORK(threads_work, start_threads);

static void wait_for_thread(struct kdapl_dial *dial)
{
	dial->listed = true;
	spin_lock_bh(&waiting_lock);
	list_add_tail(&dial->link, &waiting);
	mod_timer(&dial->timer, jiffies + THREAD_PATIENCE);
	spin_unlock_bh(&waiting_lock);
	queue_work(system_long_wq, &threads_work);
}

static void connect_work(struct work_struct *work)
{
	struct kdapl_dial *dial = container_of(work, struct kdapl_dial, work);

	if (dial->listed) {
		if (take_waiting(dial))
			run(dial);
	} else if (atomic_add_unless(&in_workers, 1, MAX_IN_WORKERS)) {
		run(dial);
		atomic_dec(&in_workers);
	} else {
		wait_for_thread(dial);
	}
}

static void timer_expired(struct timer_list *timer)
{
	struct kdapl_dial *dial = container_of(timer, struct kdapl_dial, timer);

	spin_lock_bh(&dial->lock);
	if (dial->calling && dial->interrupted) {
		dial->abort(dial);
		mod_timer(timer, jiffies + ABORT_INTERVAL);
	} else if (!list_empty(&dial->link)) {
		queue_work(connect_wq, &dial->work);
	}
	spin_unlock_bh(&dial->lock);
}

void kdapl_dial_init(struct kdapl_dial *dial, kdapl_dial_fn call, kdapl_dial_abort_fn abort)
{
	*dial = (struct kdapl_dial) { .call = call, .abort = abort };
	INIT_WORK(&dial->work, connect_work);
	INIT_LIST_HEAD(&dial->link);
	timer_setup(&dial->timer, timer_expired, 0);
	spin_lock_init(&dial->lock);
}

/* At most once */
void kdapl_dial_start(struct kdapl_dial *dial)
{
	queue_work(connect_wq, &dial->work);
}

/* Makes the call return soon, without waiting for that. Process context. */
void kdapl_dial_interrupt(struct kdapl_dial *dial)
{
	spin_lock_bh(&dial->lock);
	dial->interrupted = true;
	if (dial->calling)
		mod_timer(&dial->timer, jiffies);
	spin_unlock_bh(&dial->lock);
}

/* Afterwards nothing uses @dial. If it was started, the call must be about to return. */
void kdapl_dial_finish(struct kdapl_dial *dial)
{
	timer_delete_sync(&dial->timer);
	cancel_work_sync(&dial->work);
	if (dial->thread) {
		kthread_stop(dial->thread);
		put_task_struct(dial->thread);
	}
}

int kdapl_dial_module_init(void)
{
	connect_wq = alloc_workqueue("kdapl_connect", WQ_UNBOUND | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE);
	return connect_wq ? 0 : -ENOMEM;
}

void kdapl_dial_module_exit(void)
{
	cancel_work_sync(&threads_work);
	destroy_workqueue(connect_wq);
}
