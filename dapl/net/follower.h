/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_NET_FOLLOWER_H
#define KDAPL_DAPL_NET_FOLLOWER_H

#include "dapl/core/result.h"
#include "openib/netns.h"

struct kdapl_follower;

/* A port of the namespace. The list is the callee's, to take entries from. */
struct kdapl_known_port {
	struct list_head link;
	struct kdapl_port_info info;
};

struct kdapl_follower_ops {
	/* After each change, and once from kdapl_follower_start(), whose result it gives */
	DAT_RETURN (*update)(struct kdapl_follower *follower, struct kdapl_addr_table *table,
			     struct list_head *ports);
	/* Frees @follower, which gets no more updates. */
	void (*release)(struct kdapl_follower *follower);
};

/* What watches and listeners have in common: they belong to a namespace, not to an IA. */
struct kdapl_follower {
	const struct kdapl_follower_ops *ops;
	struct net *net;
	struct kdapl_addr_watch watch;
	/* Held across @ops->update. Not a kdapl_mutex, since no teardown waits for it. */
	struct mutex mutex;
	struct task_struct *updater;
	/* The first update has succeeded. */
	bool started;
};

DAT_RETURN kdapl_follower_start(struct kdapl_follower *follower, struct net *net,
				const struct kdapl_follower_ops *ops, DAT_HANDLE *handle);
DAT_RETURN kdapl_follower_free(DAT_HANDLE handle, const struct kdapl_follower_ops *ops);
struct kdapl_known_port *kdapl_known_port_find(struct list_head *ports, u32 device_index, u32 port);
void kdapl_known_ports_free(struct list_head *ports);
void kdapl_followers_exit(void);

#endif
