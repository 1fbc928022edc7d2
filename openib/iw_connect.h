/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_IW_CONNECT_H
#define KDAPL_OPENIB_IW_CONNECT_H

#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

struct kdapl_iw_connect;

/* Called once for each start. With @wanted false, it should only report the end. */
typedef void (*kdapl_iw_connect_fn)(struct kdapl_iw_connect *iwc, bool wanted);
/* Ends the call's wait, if it is waiting now. Called from a timer until the call returns. */
typedef void (*kdapl_iw_connect_abort_fn)(struct kdapl_iw_connect *iwc);

/* One call that may block until a peer answers */
struct kdapl_iw_connect {
	kdapl_iw_connect_fn call;
	kdapl_iw_connect_abort_fn abort;
	struct work_struct work;
	/* On iw_connect.c's list while it waits for a thread of its own */
	struct list_head link;
	/* That thread, with a reference, or NULL */
	struct task_struct *thread;
	/* Ends the wait for a thread, and repeats @abort after an interruption. */
	struct timer_list timer;
	bool calling;
	bool interrupted;
	/* iw_connect_work() has put the connect on the list; nobody else uses this. */
	bool listed;
	/* Guards @calling and @interrupted. */
	spinlock_t lock;
};

int kdapl_iw_connect_module_init(void);
void kdapl_iw_connect_module_exit(void);
void kdapl_iw_connect_init(struct kdapl_iw_connect *iwc, kdapl_iw_connect_fn call,
			   kdapl_iw_connect_abort_fn abort);
void kdapl_iw_connect_start(struct kdapl_iw_connect *iwc);
void kdapl_iw_connect_interrupt(struct kdapl_iw_connect *iwc);
void kdapl_iw_connect_finish(struct kdapl_iw_connect *iwc);

#endif
