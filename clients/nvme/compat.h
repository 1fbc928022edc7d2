/* SPDX-License-Identifier: GPL-2.0-only */
/* The NVMe core's headers, with the newest kernel's calls on older ones. Kbuild has the probes. */
#ifndef KDNVME_COMPAT_H
#define KDNVME_COMPAT_H

#include <linux/blk-mq.h>
#include <linux/in.h>
#include <linux/module.h>
#include <linux/nvme.h>
#include <linux/nvme-rdma.h>

#include <nvme/host/nvme.h>
#include <nvme/host/fabrics.h>

/* Then nvme_init_ctrl() does this too. */
#ifndef HAVE_ADD_CTRL
#define nvme_add_ctrl(...) 0
#endif

#ifdef HAVE_SHUTDOWN_CTRL
#define nvme_disable_ctrl(ctrl, shutdown) \
	(((shutdown) ? nvme_shutdown_ctrl : nvme_disable_ctrl)(ctrl))
#endif

#ifndef HAVE_UNQUIESCE
#define nvme_unquiesce_io_queues nvme_start_queues
#endif

#ifndef HAVE_WAS_SUSPENDED
#define nvme_init_ctrl_finish(ctrl, ...) nvme_init_ctrl_finish(ctrl)
#endif

#ifndef HAVE_RECONNECT_STATUS
#define nvmf_should_reconnect(ctrl, ...) nvmf_should_reconnect(ctrl)
#endif

#ifdef HAVE_MAP_SG_QUEUE
#define blk_rq_map_sg(rq, sgl) ({ struct request *__rq = (rq); blk_rq_map_sg(__rq->q, __rq, sgl); })
#endif

#ifdef HAVE_SIGNED_NODE
#define KDNVME_NODE int
#else
#define KDNVME_NODE unsigned int
#endif

/* Names and values that the specification has, and some kernels lack */
#define KDNVME_STATUS_DNR	0x4000
#define KDNVME_SGLS_KEYED	BIT(2)
#define KDNVME_SGLS_OFFSET	BIT(20)
#define KDNVME_CM_CNTLID_WORD	4

#endif /* KDNVME_COMPAT_H */
