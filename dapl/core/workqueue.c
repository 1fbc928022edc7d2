// SPDX-License-Identifier: GPL-2.0-only
/* The provider's own workqueues. */
#include "dapl/core/workqueue.h"

struct workqueue_struct *kdapl_wq, *kdapl_cleanup_wq;

int kdapl_workqueues_init(void)
{
	/* With one queue, its rescuer could wait for an ia->mutex whose holder waits for it. */
	kdapl_wq = alloc_workqueue("kdapl", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kdapl_wq)
		return -ENOMEM;
	kdapl_cleanup_wq = alloc_workqueue("kdapl_cleanup", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (kdapl_cleanup_wq)
		return 0;
	destroy_workqueue(kdapl_wq);
	return -ENOMEM;
}

void kdapl_workqueues_exit(void)
{
	destroy_workqueue(kdapl_cleanup_wq);
	destroy_workqueue(kdapl_wq);
}
