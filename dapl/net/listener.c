// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listening on all adapters of a namespace: an open of each, with a CSP for each family.
 * A CSP follows the addresses of its own port, so this only follows the ports.
 */
#include <linux/net.h>
#include <linux/slab.h>

#include "cno/task.h"
#include "dapl/ia/open.h"
#include "dapl/net/follower.h"
#include "openib/address.h"

#define ASYNC_EVD_LENGTH	8

struct listener_adapter {
	struct kdapl_known_port port;
	DAT_IA_HANDLE ia;
	/* What the consumer has given for it */
	void *context;
	DAT_EVD_HANDLE evd;
	/* For IPv4 and IPv6 */
	DAT_CSP_HANDLE csps[2];
};

struct kdapl_net_listener {
	struct kdapl_follower follower;
	struct dat_listener_ops ops;
	void *data;
	/* AF_UNSPEC for both wildcards */
	union kdapl_addr address;
	u16 port;
	struct list_head adapters;
};

static bool listener_wants(const struct kdapl_net_listener *listener, const union kdapl_addr *addr)
{
	const union kdapl_addr *own = &listener->address;

	return !own->any.sa_family || kdapl_addr_same_host(own, addr) ||
	       (kdapl_addr_is_any(own) && own->any.sa_family == addr->any.sa_family);
}

static void listener_remove(struct kdapl_net_listener *listener, struct listener_adapter *adapter)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(adapter->csps); i++)
		if (adapter->csps[i])
			dat_csp_free(adapter->csps[i]);
	listener->ops.remove(adapter->context);
	if (kdapl_object_exists(adapter->ia, DAT_HANDLE_TYPE_IA))
		dat_ia_close(adapter->ia, DAT_CLOSE_ABRUPT_FLAG);
	list_del(&adapter->port.link);
	kfree(adapter);
}

static DAT_RETURN listener_add(struct kdapl_net_listener *listener,
			       const struct kdapl_port_info *info)
{
	struct listener_adapter *adapter __free(kfree) = kzalloc(sizeof(*adapter), GFP_KERNEL);
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_RETURN ret;

	if (!adapter)
		return OUT_OF(MEMORY);
	/* Not for the caller of dat_listener_create(), which may be init code that has gone */
	ret = kdapl_ia_open(listener->follower.net, info->name, ASYNC_EVD_LENGTH, &async_evd,
			    &adapter->ia, (unsigned long)listener->ops.add);
	if (ret)
		return ret;
	ret = listener->ops.add(listener->data, adapter->ia, &adapter->evd, &adapter->context);
	if (ret) {
		if (kdapl_object_exists(adapter->ia, DAT_HANDLE_TYPE_IA))
			dat_ia_close(adapter->ia, DAT_CLOSE_ABRUPT_FLAG);
		return ret;
	}
	adapter->port.info = *info;
	list_add_tail(&no_free_ptr(adapter)->port.link, &listener->adapters);
	return DAT_SUCCESS;
}

static struct listener_adapter *listener_find(struct kdapl_net_listener *listener,
					      const struct kdapl_port_info *info)
{
	struct kdapl_known_port *port = kdapl_known_port_find(&listener->adapters,
							      info->device_index, info->port);

	return port ? container_of(port, struct listener_adapter, port) : NULL;
}

static DAT_RETURN listener_serve(struct kdapl_net_listener *listener,
				 const struct kdapl_port_info *info, sa_family_t family)
{
	DAT_RETURN ret = listener_find(listener, info) ? DAT_SUCCESS : listener_add(listener, info);
	struct listener_adapter *adapter = listener_find(listener, info);
	union kdapl_addr address = listener->address;
	DAT_COMM comm = { family, SOCK_STREAM };

	/* An adapter without an EVD is one that the consumer does not want. */
	if (ret || !adapter->evd || adapter->csps[family == AF_INET6])
		return ret;
	address.any.sa_family = family;
	kdapl_addr_set_port(&address, listener->port);
	return dat_csp_create(adapter->ia, &comm, &address.any, adapter->evd,
			      &adapter->csps[family == AF_INET6]);
}

/* A device or an address that has gone meanwhile is no error. */
static bool listener_is_outrun(struct net *net, const struct kdapl_port_info *info, DAT_RETURN ret)
{
	return ret == BAD_ADDRESS(UNREACHABLE) || !kdapl_port_exists(net, info->name);
}

static DAT_RETURN listener_update(struct kdapl_follower *follower, struct kdapl_addr_table *table,
				  struct list_head *ports)
{
	struct kdapl_net_listener *listener = container_of(follower, typeof(*listener), follower);
	struct listener_adapter *adapter, *next;
	const struct kdapl_addr_entry *entry;
	DAT_RETURN ret, first = DAT_SUCCESS;
	struct kdapl_known_port *port;

	list_for_each_entry_safe(adapter, next, &listener->adapters, port.link)
		if (!kdapl_known_port_find(ports, adapter->port.info.device_index,
					   adapter->port.info.port) ||
		    !kdapl_object_exists(adapter->ia, DAT_HANDLE_TYPE_IA))
			listener_remove(listener, adapter);

	kdapl_for_each_addr(entry, table) {
		port = kdapl_known_port_find(ports, entry->device_index, entry->port);
		if (!port || !listener_wants(listener, &entry->addr))
			continue;
		ret = listener_serve(listener, &port->info, entry->addr.any.sa_family);
		if (!ret)
			continue;
		if (listener_is_outrun(follower->net, &port->info, ret)) {
			kdapl_addr_watch_retry(&follower->watch);
		} else {
			if (follower->started)
				pr_warn_ratelimited("%s: cannot listen on port %u yet: %pe\n",
						    port->info.name, listener->port,
						    ERR_PTR(dat_to_errno(ret)));
			first = first ?: ret;
		}
		/* Its other addresses would fare no better. */
		list_del(&port->link);
		kfree(port);
	}
	return first;
}

static void listener_release(struct kdapl_follower *follower)
{
	struct kdapl_net_listener *listener = container_of(follower, typeof(*listener), follower);
	struct listener_adapter *adapter, *next;

	list_for_each_entry_safe(adapter, next, &listener->adapters, port.link)
		listener_remove(listener, adapter);
	kfree(listener);
}

static const struct kdapl_follower_ops listener_ops = {
	.update = listener_update,
	.release = listener_release,
};

DAT_RETURN dat_listener_create(struct net *net, const struct sockaddr *address, u16 port,
			       const struct dat_listener_ops *ops, void *data,
			       DAT_LISTENER_HANDLE *handle)
{
	struct kdapl_net_listener *listener;
	union kdapl_addr addr = {};

	might_sleep();
	if (!net)
		return kdapl_result(BAD_ARG(1));
	if (address && kdapl_addr_copy(&addr, address))
		return kdapl_result(BAD_ADDRESS(MALFORMED));
	if (!port)
		return kdapl_result(BAD_ARG(3));
	if (!ops || !ops->add || !ops->remove)
		return kdapl_result(BAD_ARG(4));
	if (!handle)
		return kdapl_result(BAD_ARG(6));
	if (kdapl_in_upcall())
		return kdapl_result(FAILURE(INVALID_STATE));
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return kdapl_result(OUT_OF(MEMORY));
	listener->ops = *ops;
	listener->data = data;
	listener->address = addr;
	listener->port = port;
	INIT_LIST_HEAD(&listener->adapters);
	return kdapl_result(kdapl_follower_start(&listener->follower, net, &listener_ops, handle));
}
EXPORT_SYMBOL_GPL(dat_listener_create);

DAT_RETURN dat_listener_free(DAT_LISTENER_HANDLE listener)
{
	return kdapl_result(kdapl_follower_free(listener, &listener_ops));
}
EXPORT_SYMBOL_GPL(dat_listener_free);
