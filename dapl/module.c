// SPDX-License-Identifier: GPL-2.0-only
#include "cno/workqueue.h"
#include "dapl/debugfs.h"
#include "dapl/ia/close.h"
#include "dapl/net/follower.h"
#include "dapl/queue/submit.h"

static int __init kdapl_init(void)
{
	int err;

	kdapl_handles_init();
	err = kdapl_workqueues_init();
	if (err)
		return err;
	err = kdapl_submit_init();
	if (err)
		goto exit_workqueues;
	err = kdapl_conn_init();
	if (err)
		goto exit_submit;
	err = kdapl_devices_init();
	if (err)
		goto exit_conn;
	kdapl_debugfs_init();
	return 0;

exit_conn:
	kdapl_conn_exit();
exit_submit:
	kdapl_submit_exit();
exit_workqueues:
	kdapl_workqueues_exit();
	return err;
}
module_init(kdapl_init);

static void __exit kdapl_exit(void)
{
	kdapl_debugfs_exit();
	kdapl_followers_exit();
	kdapl_ia_close_all();
	kdapl_devices_exit();
	kdapl_conn_exit();
	kdapl_cno_workqueues_exit();
	kdapl_workqueues_exit();
	/* A softirq poller may still be on its way out of our code. */
	synchronize_rcu();
	kdapl_submit_exit();
	kdapl_handles_exit();
}
module_exit(kdapl_exit);

MODULE_DESCRIPTION("kDAPL: the DAT 2.0 kernel API over RDMA verbs");
MODULE_VERSION(__stringify(KDAPL_VERSION_MAJOR) "." __stringify(KDAPL_VERSION_MINOR) ".0");
MODULE_LICENSE("GPL");
