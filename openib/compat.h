/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Included ahead of every source file of the provider, so that those read as
 * if written for the newest kernel. Kbuild probes for the features.
 */
#ifndef KDAPL_OPENIB_COMPAT_H
#define KDAPL_OPENIB_COMPAT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#ifndef KDAPL_HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

#ifndef KDAPL_HAVE_timer_delete_sync
#define timer_delete_sync del_timer_sync
#endif

#ifndef KDAPL_HAVE_rdma_restrict_node_type
#define rdma_restrict_node_type(...) 0
#endif

#ifndef KDAPL_HAVE_RDMA_DRIVER_IONIC
#define RDMA_DRIVER_IONIC 21
#endif

/* An atomic_t on 6.1 */
#define nsproxy_count(nsproxy)	((refcount_t *)&(nsproxy)->count)

/* Older kernels are told which table of sockets to search. */
#ifdef KDAPL_NAME_TCP_TABLE
#define tcp_table_lookup(lookup, ns, ...) ({				\
	struct net *__net = (ns);					\
									\
	lookup(__net, __net->ipv4.tcp_death_row.hashinfo, __VA_ARGS__);	\
})
#else
#define tcp_table_lookup(lookup, ...) lookup(__VA_ARGS__)
#endif

/* For the unit suites; a kernel without KUnit sees only the dat_* calls. */
#if IS_ENABLED(CONFIG_KUNIT)
#include <kunit/visibility.h>
#else
#define EXPORT_SYMBOL_IF_KUNIT(...)
#endif

#endif
