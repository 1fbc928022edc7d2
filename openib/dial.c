// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads for iWARP's connects. siw makes its TCP connection inside the call, which
 * takes minutes if the host is mute. No such call waits for another, and a signal
 * ends one that is no longer wanted, so there are never more than live attempts.
 */
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "openib/dial.h"

/*
 * So many calls may block in workers, which have a rescuer to fall back on. The
 * rest get threads, so that the queue's slots never run out.
 */
#define MAX_IN_WORKERS	16

static struct workqueue_struct *connect_wq;
static atomic_t in_workers;

static void run(struct kdapl_dial *dial)
{
	unsigned int noio = memalloc_noio_save();
	bool wanted;

	/* Not a fatal signal, which would also fail allocations and killable waits */
	allow_kernel_signal(SIGINT);
	spin_lock(&dial->lock);
	dial->caller = current;
	wanted = !dial->interrupted;
	spin_unlock(&dial->lock);

	dial->call(dial, wanted);

	spin_lock(&dial->lock);
	dial->caller = NULL;
	spin_unlock(&dial->lock);
	/* This also discards the signal, so the worker's next item sees none. */
	disallow_signal(SIGINT);
	memalloc_noio_restore(noio);
}

static int connect_thread(void *dial)
{
	run(dial);
	return 0;
}

static bool hand_to_thread(struct kdapl_dial *dial)
{
	unsigned int noio = memalloc_noio_save();
	struct task_struct *thread = kthread_create(connect_thread, dial, "kdapl_connect");

	memalloc_noio_restore(noio);
	if (IS_ERR(thread))
		return false;
	dial->thread = get_task_struct(thread);
	wake_up_process(thread);
	return true;
}

static void connect_work(struct work_struct *work)
{
	struct kdapl_dial *dial = container_of(work, struct kdapl_dial, work);

	if (atomic_add_unless(&in_workers, 1, MAX_IN_WORKERS)) {
		run(dial);
		atomic_dec(&in_workers);
	} else if (!hand_to_thread(dial)) {
		run(dial);
	}
}

void kdapl_dial_init(struct kdapl_dial *dial, kdapl_dial_fn call)
{
	*dial = (struct kdapl_dial) { .call = call };
	INIT_WORK(&dial->work, connect_work);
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
	spin_lock(&dial->lock);
	dial->interrupted = true;
	if (dial->caller)
		send_sig(SIGINT, dial->caller, 1);
	spin_unlock(&dial->lock);
}

/* Afterwards nothing uses @dial. If it was started, the call must be about to return. */
void kdapl_dial_finish(struct kdapl_dial *dial)
{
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
	destroy_workqueue(connect_wq);
}
