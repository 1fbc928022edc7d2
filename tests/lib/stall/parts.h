/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_TEST_STALL_PARTS_H
#define KDAPL_TEST_STALL_PARTS_H

#include <linux/rcupdate.h>

#include "stall.h"

static inline bool stall_may_sleep(const struct stall_visit *visit)
{
	/* A sleep would overwrite the state of a task that is about to wait. */
	if (!task_is_running(current))
		return false;
	return visit->point >= STALL_FLUSH || (preemptible() && !rcu_preempt_depth());
}

void stall_by_name(const struct stall_visit *visit);
void stall_at_random(const struct stall_visit *visit);

#endif /* KDAPL_TEST_STALL_PARTS_H */
