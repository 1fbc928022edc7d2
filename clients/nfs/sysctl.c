// SPDX-License-Identifier: GPL-2.0-only
/* The sunrpc.rdma_* settings, with the ranges that rpcrdma gives them. */

#include <linux/sunrpc/xprtrdma.h>
#include <linux/sysctl.h>

#include "transport.h"

unsigned int kdnfs_slots = RPCRDMA_DEF_SLOT_TABLE;
unsigned int kdnfs_inline_receive = RPCRDMA_DEF_INLINE;
unsigned int kdnfs_inline_send = RPCRDMA_DEF_INLINE;

/* rpcrdma keeps these three too, and does nothing with them. */
static unsigned int write_padding;
static unsigned int memreg_strategy = RPCRDMA_FRWR;
static unsigned int pad_optimize;

#define SETTING(name, variable, least, most) {		\
	.procname = name,				\
	.data = &(variable),				\
	.maxlen = sizeof(variable),			\
	.mode = 0644,					\
	.proc_handler = proc_dointvec_minmax,		\
	.extra1 = &(int){ least },			\
	.extra2 = &(int){ most },			\
}

static struct ctl_table settings[] = {
	SETTING("rdma_slot_table_entries", kdnfs_slots,
		RPCRDMA_MIN_SLOT_TABLE, RPCRDMA_MAX_SLOT_TABLE),
	SETTING("rdma_max_inline_read", kdnfs_inline_receive,
		RPCRDMA_MIN_INLINE, RPCRDMA_MAX_INLINE),
	SETTING("rdma_max_inline_write", kdnfs_inline_send,
		RPCRDMA_MIN_INLINE, RPCRDMA_MAX_INLINE),
	SETTING("rdma_inline_write_padding", write_padding, 0, PAGE_SIZE),
	SETTING("rdma_memreg_strategy", memreg_strategy,
		RPCRDMA_BOUNCEBUFFERS, RPCRDMA_LAST - 1),
	SETTING("rdma_pad_optimize", pad_optimize, INT_MIN, INT_MAX),
	/* Where register_sysctl() is no macro, it cannot take the array's size. */
#ifndef register_sysctl
	{}
#endif
};

static struct ctl_table_header *header;

int kdnfs_sysctl_init(void)
{
	header = register_sysctl("sunrpc", settings);
	return header || !IS_ENABLED(CONFIG_SYSCTL) ? 0 : -ENOMEM;
}

void kdnfs_sysctl_exit(void)
{
	unregister_sysctl_table(header);
}
