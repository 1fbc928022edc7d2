/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_NETNS_H
#define KDAPL_OPENIB_NETNS_H

#include <linux/kref.h>
#include <linux/workqueue.h>

#include "openib/hca.h"

struct nsproxy;

struct kdapl_addr_entry {
	union kdapl_addr addr;
	int ifindex;
	u32 device_index;
	u32 port;
};

/* The addresses of a namespace that lead to RDMA ports, in their order. It never changes. */
struct kdapl_addr_table {
	struct kref ref;
	unsigned int count;
	struct kdapl_addr_entry entries[];
};

#define kdapl_for_each_addr(entry, table) \
	for (entry = (table)->entries; entry < (table)->entries + (table)->count; entry++)

int kdapl_netns_watch(struct kdapl_addr_watch *watch, struct net *net, struct workqueue_struct *wq);
void kdapl_netns_unwatch(struct kdapl_addr_watch *watch);
struct kdapl_addr_table *kdapl_addr_table_get(struct kdapl_addr_watch *watch);
void kdapl_addr_table_put(struct kdapl_addr_table *table);
bool kdapl_entry_equal(const struct kdapl_addr_entry *a, const struct kdapl_addr_entry *b);
bool kdapl_addr_table_has(const struct kdapl_addr_table *table,
			  const struct kdapl_addr_entry *wanted);
void kdapl_addr_watch_retry(struct kdapl_addr_watch *watch);
void kdapl_netns_changed(const struct net *net);
struct nsproxy *kdapl_netns_enter(struct net *net);
void kdapl_netns_leave(struct nsproxy *own);
int kdapl_netns_init(void);
void kdapl_netns_exit(void);

DEFINE_FREE(kdapl_addr_table, struct kdapl_addr_table *, kdapl_addr_table_put(_T))

static inline bool kdapl_entry_is_on(const struct kdapl_addr_entry *entry,
				     const struct kdapl_hca *hca)
{
	return entry->device_index == hca->device->index && entry->port == hca->port;
}

#endif
