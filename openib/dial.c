// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads for iWARP's connects. siw makes its TCP connection inside the call, which
 * takes minutes if the host is mute. No such call waits for another, and a signal
 * ends one that is no longer wanted, so they do not pile up.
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

/*
 * A handshake that is being answered is left to finish. If siw's caller hangs up
 * before its connection is accepted, siw on the other side frees its own listener.
 * TCP repeats a lost SYN only after a second.
 */
#define ANSWER_TIME	(HZ / 4)

static struct workqueue_struct *connect_wq;
static atomic_t in_workers;

static void run(struct kdapl_dial *dial)
{
	unsigned int noio = memalloc_noio_save();
	bool wanted;

	/* Not a fatal signal, which would also fail allocations and killable waits */
	allow_kernel_signal(SIGINT);
	spin_lock_bh(&dial->lock);
	dial->caller = current;
	dial->began = jiffies;
	wanted = !dial->interrupted;
	spin_unlock_bh(&dial->lock);

	dial->call(dial, wanted);

	spin_lock_bh(&dial->lock);
	dial->caller = NULL;
	spin_unlock_bh(&dial->lock);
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

static void signal_caller(struct timer_list *timer)
{
	struct kdapl_dial *dial = container_of(timer, struct kdapl_dial, timer);

	/* A caller in any other state is not waiting for the peer, or has its answer. */
	spin_lock_bh(&dial->lock);
	if (dial->caller && READ_ONCE(dial->caller->__state) & TASK_INTERRUPTIBLE)
		send_sig(SIGINT, dial->caller, 1);
	else if (dial->caller)
		mod_timer(timer, jiffies + ANSWER_TIME);
	spin_unlock_bh(&dial->lock);
}

void kdapl_dial_init(struct kdapl_dial *dial, kdapl_dial_fn call)
{
	*dial = (struct kdapl_dial) { .call = call };
	INIT_WORK(&dial->work, connect_work);
	timer_setup(&dial->timer, signal_caller, 0);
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
	if (dial->caller)
		mod_timer(&dial->timer, dial->began + ANSWER_TIME);
	spin_unlock_bh(&dial->lock);
}

/* Afterwards nothing uses @dial. If it was started, the call must be about to return. */
void kdapl_dial_finish(struct kdapl_dial *dial)
{
	cancel_work_sync(&dial->work);
	if (dial->thread) {
		kthread_stop(dial->thread);
		put_task_struct(dial->thread);
	}
	timer_delete_sync(&dial->timer);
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
