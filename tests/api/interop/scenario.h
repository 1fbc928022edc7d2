/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * scenario.c is built twice: over kDAPL with kernel.c, and over Debian's uDAPL
 * with user.c. Those two files hold the little in which the APIs differ.
 */
#ifndef _INTEROP_SCENARIO_H
#define _INTEROP_SCENARIO_H

#ifdef __KERNEL__
#include <dat2/kdat.h>
#include <linux/printk.h>
#include <linux/string.h>

#define say(format, ...) pr_info("kdapl_interop: " format, ##__VA_ARGS__)
#else
#include <dat2/udat.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define say(format, ...) printf(format, ##__VA_ARGS__)
#endif

#define MESSAGE_SIZE	1000
#define RDMA_SIZE	10000

struct memory {
	char incoming[2][MESSAGE_SIZE];
	char outgoing[MESSAGE_SIZE];
	char source[RDMA_SIZE];
	char read_sink[RDMA_SIZE];
	char write_sink[RDMA_SIZE];
};

struct side {
	/* Given by the platform */
	char *adapter;
	bool is_server;
	bool is_kernel;
	bool iwarp;
	struct memory *memory;

	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT lmr_context;
	DAT_RMR_CONTEXT rmr_context;
	DAT_EVD_HANDLE cr_evd, connect_evd, recv_evd, request_evd;
	DAT_EP_HANDLE ep;
};

bool run_scenario(struct side *side);

DAT_RETURN create_evd(struct side *side, DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *evd);
DAT_RETURN register_memory(struct side *side);
void sleep_10ms(void);

#endif /* _INTEROP_SCENARIO_H */
