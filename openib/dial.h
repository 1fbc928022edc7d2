/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_DIAL_H
#define KDAPL_OPENIB_DIAL_H

#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

struct kdapl_dial;

/* Called once for each start. With @wanted false, it should only report the end. */
typedef void (*kdapl_dial_fn)(struct kdapl_dial *dial, bool wanted);

/* One call that may block until a peer answers */
struct kdapl_dial {
	kdapl_dial_fn call;
	struct work_struct work;
	/* Holds a reference, if the call got a thread of its own. */
	struct task_struct *thread;
	/* Signals the caller. */
	struct timer_list timer;
	/* Guards the three below. */
	spinlock_t lock;
	struct task_struct *caller;
	unsigned long began;
	bool interrupted;
};

int kdapl_dial_module_init(void);
void kdapl_dial_module_exit(void);

void kdapl_dial_init(struct kdapl_dial *dial, kdapl_dial_fn call);
void kdapl_dial_start(struct kdapl_dial *dial);
void kdapl_dial_interrupt(struct kdapl_dial *dial);
void kdapl_dial_finish(struct kdapl_dial *dial);

#endif
