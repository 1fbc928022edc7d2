// SPDX-License-Identifier: GPL-2.0-only
/* Telling a consumer of the adapters and addresses that come and go. */
#include <linux/slab.h>

#include "dapl/net/follower.h"

struct kdapl_watch {
	struct kdapl_follower follower;
	dat_watch_fn callback;
	void *data;
	/* What the consumer has been told: these ports, and their addresses in @table */
	struct list_head ports;
	struct kdapl_addr_table *table;
};

static void watch_report(struct kdapl_watch *watch, enum dat_watch_change change,
			 const struct kdapl_known_port *port, const struct kdapl_addr_entry *entry)
{
	watch->callback(watch->data, change, port->info.name, entry ? &entry->addr.any : NULL);
}

/* Reports the addresses of @port that @table has, and @other, which may be NULL, lacks. */
static void watch_report_addresses(struct kdapl_watch *watch, enum dat_watch_change change,
				   const struct kdapl_known_port *port,
				   const struct kdapl_addr_table *table,
				   const struct kdapl_addr_table *other)
{
	const struct kdapl_addr_entry *entry;

	kdapl_for_each_addr(entry, table)
		if (entry->device_index == port->info.device_index &&
		    entry->port == port->info.port &&
		    !(other && kdapl_addr_table_has(other, entry)))
			watch_report(watch, change, port, entry);
}

/* All that has gone comes first, so that an address that has moved is never in two places. */
static DAT_RETURN watch_update(struct kdapl_follower *follower, struct kdapl_addr_table *table,
			       struct list_head *ports)
{
	struct kdapl_watch *watch = container_of(follower, struct kdapl_watch, follower);
	struct kdapl_known_port *port, *next, *known;

	list_for_each_entry_safe(port, next, &watch->ports, link) {
		bool stays = kdapl_known_port_find(ports, port->info.device_index, port->info.port);

		watch_report_addresses(watch, DAT_WATCH_ADDRESS_REMOVED, port, watch->table,
				       stays ? table : NULL);
		if (stays)
			continue;
		watch_report(watch, DAT_WATCH_ADAPTER_REMOVED, port, NULL);
		list_del(&port->link);
		kfree(port);
	}
	list_for_each_entry_safe(port, next, ports, link) {
		known = kdapl_known_port_find(&watch->ports, port->info.device_index,
					      port->info.port);
		if (!known) {
			list_move_tail(&port->link, &watch->ports);
			watch_report(watch, DAT_WATCH_ADAPTER_ADDED, port, NULL);
		}
		watch_report_addresses(watch, DAT_WATCH_ADDRESS_ADDED, known ?: port, table,
				       known ? watch->table : NULL);
	}
	kref_get(&table->ref);
	kdapl_addr_table_put(watch->table);
	watch->table = table;
	return DAT_SUCCESS;
}

static void watch_release(struct kdapl_follower *follower)
{
	struct kdapl_watch *watch = container_of(follower, struct kdapl_watch, follower);

	kdapl_known_ports_free(&watch->ports);
	kdapl_addr_table_put(watch->table);
	kfree(watch);
}

static const struct kdapl_follower_ops watch_ops = {
	.update = watch_update,
	.release = watch_release,
};

DAT_RETURN dat_watch_create(struct net *net, dat_watch_fn callback, void *data,
			    DAT_WATCH_HANDLE *handle)
{
	struct kdapl_watch *watch;

	might_sleep();
	if (!net)
		return kdapl_result(BAD_ARG(1));
	if (!callback)
		return kdapl_result(BAD_ARG(2));
	if (!handle)
		return kdapl_result(BAD_ARG(4));
	watch = kzalloc(sizeof(*watch), GFP_KERNEL);
	if (!watch)
		return kdapl_result(OUT_OF(MEMORY));
	watch->callback = callback;
	watch->data = data;
	INIT_LIST_HEAD(&watch->ports);
	return kdapl_result(kdapl_follower_start(&watch->follower, net, &watch_ops, handle));
}
EXPORT_SYMBOL_GPL(dat_watch_create);

DAT_RETURN dat_watch_free(DAT_WATCH_HANDLE watch)
{
	return kdapl_result(kdapl_follower_free(watch, &watch_ops));
}
EXPORT_SYMBOL_GPL(dat_watch_free);
