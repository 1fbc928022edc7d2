/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_CNO_TASK_H
#define KDAPL_CNO_TASK_H

#include <linux/types.h>

struct kdapl_upcall_task {
	struct task_struct *task;
	/* Hashed while @task makes upcalls that may sleep */
	struct hlist_node link;
};

void kdapl_upcall_task_add(struct kdapl_upcall_task *caller);
void kdapl_upcall_task_remove(struct kdapl_upcall_task *caller);
bool kdapl_in_upcall(void);

#endif
