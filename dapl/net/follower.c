// SPDX-License-Identifier: GPL-2.0-only
/* Objects that follow the ports and addresses of a network namespace. */
#include <linux/slab.h>
#include <linux/xarray.h>
#include <net/net_namespace.h>

#include "cno/task.h"
#include "dapl/core/handle.h"
#include "dapl/net/follower.h"

/* A handle is an id above the index 0, which no object of an IA has. */
#define ID_LIMIT	XA_LIMIT(1, min_t(unsigned long, ULONG_MAX >> KDAPL_INDEX_BITS, INT_MAX))

static DEFINE_XARRAY_ALLOC1(followers);
static u32 next_id;

struct port_collection {
	struct list_head ports;
	bool complete;
};

static void follower_collect_port(const struct kdapl_port_info *info, void *data)
{
	struct kdapl_known_port *port = kmalloc(sizeof(*port), GFP_KERNEL);
	struct port_collection *collection = data;

	if (!port) {
		collection->complete = false;
		return;
	}
	port->info = *info;
	list_add_tail(&port->link, &collection->ports);
}

struct kdapl_known_port *kdapl_known_port_find(struct list_head *ports, u32 device_index, u32 port)
{
	struct kdapl_known_port *known;

	list_for_each_entry(known, ports, link)
		if (known->info.device_index == device_index && known->info.port == port)
			return known;
	return NULL;
}

void kdapl_known_ports_free(struct list_head *ports)
{
	struct kdapl_known_port *port, *next;

	list_for_each_entry_safe(port, next, ports, link)
		kfree(port);
	INIT_LIST_HEAD(ports);
}

static DAT_RETURN follower_update(struct kdapl_follower *follower)
{
	struct port_collection now = { LIST_HEAD_INIT(now.ports), true };
	DAT_RETURN ret = OUT_OF(MEMORY);
	struct kdapl_addr_table *table;

	lockdep_assert_held(&follower->mutex);

	WRITE_ONCE(follower->updater, current);
	kdapl_ports_visit(follower->net, follower_collect_port, &now);
	table = kdapl_addr_table_get(&follower->watch);
	if (now.complete && !IS_ERR(table))
		ret = follower->ops->update(follower, table, &now.ports);
	if (ret)
		kdapl_addr_watch_retry(&follower->watch);
	kdapl_addr_table_put(table);
	kdapl_known_ports_free(&now.ports);
	WRITE_ONCE(follower->updater, NULL);
	return ret;
}

static void follower_work(struct work_struct *work)
{
	struct kdapl_follower *follower = container_of(work, typeof(*follower), watch.work.work);

	mutex_lock(&follower->mutex);
	if (follower->started)
		follower_update(follower);
	mutex_unlock(&follower->mutex);
}

static void follower_destroy(struct kdapl_follower *follower)
{
	/* The callbacks of the release may still need the namespace. */
	struct net *net = get_net(follower->net);

	kdapl_netns_unwatch(&follower->watch);
	follower->ops->release(follower);
	put_net(net);
}

/* Takes over the zeroed @follower, also if it fails. */
DAT_RETURN kdapl_follower_start(struct kdapl_follower *follower, struct net *net,
				const struct kdapl_follower_ops *ops, DAT_HANDLE *handle)
{
	DAT_RETURN ret = OUT_OF(MEMORY);
	u32 id = 0;

	follower->ops = ops;
	follower->net = net;
	mutex_init(&follower->mutex);
	INIT_DELAYED_WORK(&follower->watch.work, follower_work);
	mutex_lock(&follower->mutex);
	/* Consumers' callbacks may take long, and allocate as they like. */
	if (xa_alloc_cyclic(&followers, &id, NULL, ID_LIMIT, &next_id, GFP_KERNEL) >= 0 &&
	    !kdapl_netns_watch(&follower->watch, net, system_long_wq))
		ret = follower_update(follower);
	follower->started = !ret;
	mutex_unlock(&follower->mutex);
	if (ret) {
		xa_erase(&followers, id);
		follower_destroy(follower);
		return ret;
	}
	/* The slot is reserved, so this cannot fail. */
	xa_store(&followers, id, follower, GFP_KERNEL);
	*handle = (DAT_HANDLE)((unsigned long)id << KDAPL_INDEX_BITS);
	return DAT_SUCCESS;
}

DAT_RETURN kdapl_follower_free(DAT_HANDLE handle, const struct kdapl_follower_ops *ops)
{
	unsigned long id = (unsigned long)handle >> KDAPL_INDEX_BITS;
	struct kdapl_follower *follower;
	DAT_RETURN ret = DAT_SUCCESS;

	might_sleep();
	xa_lock(&followers);
	follower = xa_load(&followers, id);
	if (kdapl_handle_index(handle) || !follower || follower->ops != ops)
		ret = DAT_ERROR(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE1);
	/* A callback may be closing an IA, which waits for that upcall. */
	else if (READ_ONCE(follower->updater) == current || kdapl_in_upcall())
		ret = FAILURE(INVALID_STATE);
	else
		__xa_erase(&followers, id);
	xa_unlock(&followers);
	if (!ret)
		follower_destroy(follower);
	return ret;
}

/* Their consumers are gone, so they must not be called. kdapl_ia_close_all() has their IAs. */
void kdapl_followers_exit(void)
{
	struct kdapl_follower *follower;
	unsigned long id;

	xa_for_each(&followers, id, follower) {
		pr_warn("a module has left a watch or a listener behind\n");
		kdapl_netns_unwatch(&follower->watch);
	}
	xa_destroy(&followers);
}
