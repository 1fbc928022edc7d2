/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_CORE_WORKQUEUE_H
#define KDAPL_DAPL_CORE_WORKQUEUE_H

#include <linux/workqueue.h>

/* For work that never takes ia->mutex, and for work that does */
extern struct workqueue_struct *kdapl_wq, *kdapl_cleanup_wq;

int kdapl_workqueues_init(void);
void kdapl_workqueues_exit(void);

#endif
