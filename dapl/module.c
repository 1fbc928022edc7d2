// SPDX-License-Identifier: GPL-2.0-only
#include "cno/cno.h"
#include "dapl/debugfs.h"
#include "dapl/queue.h"

struct workqueue_struct *kdapl_wq, *kdapl_tidy_wq;

static int __init kdapl_init(void)
{
	int err = -ENOMEM;

	kdapl_handles_init();
	/* Two, or the one rescuer could wait for a mutex whose holder waits for it. */
	kdapl_wq = alloc_workqueue("kdapl", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kdapl_wq)
		return err;
	kdapl_tidy_wq = alloc_workqueue("kdapl_tidy", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kdapl_tidy_wq)
		goto destroy_wq;
	err = kdapl_submit_init();
	if (err)
		goto destroy_tidy_wq;
	err = kdapl_openib_init();
	if (err)
		goto exit_submit;
	kdapl_debugfs_init();
	return 0;

exit_submit:
	kdapl_submit_exit();
destroy_tidy_wq:
	destroy_workqueue(kdapl_tidy_wq);
destroy_wq:
	destroy_workqueue(kdapl_wq);
	return err;
}
module_init(kdapl_init);

static void __exit kdapl_exit(void)
{
	kdapl_debugfs_exit();
	kdapl_ia_close_all();
	kdapl_openib_exit();
	kdapl_cno_workqueues_exit();
	destroy_workqueue(kdapl_tidy_wq);
	destroy_workqueue(kdapl_wq);
	/* A softirq poller may still be on its way out of our code. */
	synchronize_rcu();
	kdapl_submit_exit();
	kdapl_handles_exit();
}
module_exit(kdapl_exit);

MODULE_DESCRIPTION("kDAPL: the DAT 2.0 kernel API over RDMA verbs");
MODULE_VERSION(__stringify(KDAPL_VERSION_MAJOR) "." __stringify(KDAPL_VERSION_MINOR) ".0");
MODULE_LICENSE("GPL");
