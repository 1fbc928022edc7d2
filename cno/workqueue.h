/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_CNO_WORKQUEUE_H
#define KDAPL_CNO_WORKQUEUE_H

#include <linux/workqueue.h>

struct workqueue_struct *kdapl_cno_workqueue(const char *module);
void kdapl_cno_workqueues_exit(void);

#endif
