// SPDX-License-Identifier: GPL-2.0-only
/* The sunrpc.rdma_* and sunrpc.svc_rdma.* settings, with the ranges that rpcrdma gives them. */

#include <linux/sunrpc/xprtrdma.h>
#include <linux/sysctl.h>

#include "common.h"

unsigned int kdnfs_slots = RPCRDMA_DEF_SLOT_TABLE;
unsigned int kdnfs_inline_receive = RPCRDMA_DEF_INLINE;
unsigned int kdnfs_inline_send = RPCRDMA_DEF_INLINE;

unsigned int kdnfsd_credits = 128;
unsigned int kdnfsd_inline = SZ_4K;
unsigned int kdnfsd_reads = 16;
struct percpu_counter kdnfsd_counters[KDNFSD_COUNTERS];

/* rpcrdma keeps these too, and does nothing with them. */
static unsigned int unused_counter;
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

static struct ctl_table client_settings[] = {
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

#ifdef HAVE_CONST_CTL_TABLE
#define CTL_TABLE_CONST const
#else
#define CTL_TABLE_CONST
#endif

/* Any write clears a counter. */
static int kdnfs_sysctl_counter(CTL_TABLE_CONST struct ctl_table *table, int write, void *buffer,
				size_t *len, loff_t *position)
{
	unsigned long sum = percpu_counter_sum_positive(table->data);
	struct ctl_table number = { .data = &sum, .maxlen = sizeof(sum) };

	if (!write)
		return proc_doulongvec_minmax(&number, write, buffer, len, position);
	percpu_counter_set(table->data, 0);
	return 0;
}

#define COUNTER(name, index) {				\
	.procname = name,				\
	.data = &kdnfsd_counters[index],		\
	.maxlen = sizeof(unsigned long),		\
	.mode = 0644,					\
	.proc_handler = kdnfs_sysctl_counter,		\
}

static struct ctl_table server_settings[] = {
	SETTING("max_requests", kdnfsd_credits, 4, 16384),
	SETTING("max_req_size", kdnfsd_inline, SZ_4K, SZ_64K),
	SETTING("max_outbound_read_requests", kdnfsd_reads, 1, 255),
	COUNTER("rdma_stat_read", KDNFSD_READS),
	COUNTER("rdma_stat_recv", KDNFSD_RECEIVES),
	COUNTER("rdma_stat_write", KDNFSD_WRITES),
	COUNTER("rdma_stat_sq_starve", KDNFSD_FULL_QUEUES),
	SETTING("rdma_stat_rq_starve", unused_counter, 0, 0),
	SETTING("rdma_stat_rq_poll", unused_counter, 0, 0),
	SETTING("rdma_stat_rq_prod", unused_counter, 0, 0),
	SETTING("rdma_stat_sq_poll", unused_counter, 0, 0),
	SETTING("rdma_stat_sq_prod", unused_counter, 0, 0),
#ifndef register_sysctl
	{}
#endif
};

static struct ctl_table_header *client_header, *server_header;

int kdnfs_sysctl_init(void)
{
	int i, err = 0;

	for (i = 0; !err && i < KDNFSD_COUNTERS; i++)
		err = percpu_counter_init(&kdnfsd_counters[i], 0, GFP_KERNEL);
	if (!err) {
		client_header = register_sysctl("sunrpc", client_settings);
		server_header = register_sysctl("sunrpc/svc_rdma", server_settings);
		if ((client_header && server_header) || !IS_ENABLED(CONFIG_SYSCTL))
			return 0;
	}
	kdnfs_sysctl_exit();
	return -ENOMEM;
}

void kdnfs_sysctl_exit(void)
{
	int i;

	unregister_sysctl_table(server_header);
	unregister_sysctl_table(client_header);
	for (i = 0; i < KDNFSD_COUNTERS; i++)
		percpu_counter_destroy(&kdnfsd_counters[i]);
}
