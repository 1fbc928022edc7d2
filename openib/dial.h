/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_DIAL_H
#define KDAPL_OPENIB_DIAL_H

#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

struct kdapl_dial;

/* Called once for each start. With @wanted false, it should only report the end. */
typedef void (*kdapl_dial_fn)(struct kdapl_dial *dial, bool wanted);
/* Ends the call's wait, if it is waiting now. Called from a timer until the call returns. */
typedef void (*kdapl_dial_abort_fn)(struct kdapl_dial *dial);

/* One call that may block until a peer answers */
struct kdapl_dial {
	kdapl_dial_fn call;
	kdapl_dial_abort_fn abort;
	struct work_struct work;
	/* On dial.c's list while it waits for a thread of its own */
	struct list_head link;
	/* Holds a reference, if it got one. */
	struct task_struct *thread;
	/* Ends that wait, and later calls @abort. */
	struct timer_list timer;
	bool calling;
	bool interrupted;
	/* The worker's: it has put the dial on the list. */
	bool listed;
	/* Guards @calling and @interrupted. */
	spinlock_t lock;
};

int kdapl_dial_module_init(void);
void kdapl_dial_module_exit(void);

void kdapl_dial_init(struct kdapl_dial *dial, kdapl_dial_fn call, kdapl_dial_abort_fn abort);
void kdapl_dial_start(struct kdapl_dial *dial);
void kdapl_dial_interrupt(struct kdapl_dial *dial);
void kdapl_dial_finish(struct kdapl_dial *dial);

#endif
