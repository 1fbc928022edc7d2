// SPDX-License-Identifier: GPL-2.0-only
/* The module, which takes the place of rpcrdma in sunrpc. */

#include <linux/module.h>

#include "common.h"

struct workqueue_struct *kdnfs_wq, *kdnfs_grow_wq, *kdnfsd_close_wq;

static int __init kdnfs_init(void)
{
	int err = -ENOMEM;

	kdnfs_wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kdnfs_wq)
		return err;
	kdnfs_grow_wq = alloc_workqueue(KBUILD_MODNAME "_grow", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kdnfs_grow_wq)
		goto destroy_wq;
	kdnfsd_close_wq = alloc_workqueue(KBUILD_MODNAME "_close", WQ_UNBOUND, 0);
	if (!kdnfsd_close_wq)
		goto destroy_grow_wq;

	/* This class goes first, since nothing uses it until the others are there. */
	if (xprt_register_transport(&kdnfsd_callback_class)) {
		pr_err("rpcrdma already provides NFS over RDMA: unmount what uses it, stop nfsd, run \"modprobe -r rpcrdma\", and try again\n");
		/* modprobe would take -EEXIST to mean that we are loaded. */
		err = -EBUSY;
		goto destroy_close_wq;
	}

	/* After that registration, which excludes rpcrdma: it has sysctls of the same names. */
	err = kdnfs_sysctl_init();
	if (err)
		goto unregister_callbacks;
	err = -EBUSY;
	if (svc_reg_xprt_class(&kdnfsd_class))
		goto remove_sysctls;
	if (!xprt_register_transport(&kdnfs_class))
		return 0;

	svc_unreg_xprt_class(&kdnfsd_class);
remove_sysctls:
	kdnfs_sysctl_exit();
unregister_callbacks:
	xprt_unregister_transport(&kdnfsd_callback_class);
destroy_close_wq:
	destroy_workqueue(kdnfsd_close_wq);
destroy_grow_wq:
	destroy_workqueue(kdnfs_grow_wq);
destroy_wq:
	destroy_workqueue(kdnfs_wq);
	return err;
}
module_init(kdnfs_init);

static void __exit kdnfs_exit(void)
{
	xprt_unregister_transport(&kdnfs_class);
	svc_unreg_xprt_class(&kdnfsd_class);
	kdnfs_sysctl_exit();
	xprt_unregister_transport(&kdnfsd_callback_class);
	destroy_workqueue(kdnfsd_close_wq);
	destroy_workqueue(kdnfs_grow_wq);
	destroy_workqueue(kdnfs_wq);
}
module_exit(kdnfs_exit);

MODULE_DESCRIPTION("RPC-over-RDMA client and server on kDAPL, in place of rpcrdma");
MODULE_LICENSE("GPL");
