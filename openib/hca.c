// SPDX-License-Identifier: GPL-2.0-only
/* Devices as they come and go, and the opening of their ports. */
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <rdma/ib_cache.h>

#include "openib/address.h"
#include "openib/conn.h"
#include "openib/dma.h"
#include "openib/hca.h"
#include "openib/limits.h"
#include "openib/mutex.h"
#include "openib/route.h"

struct kdapl_device {
	struct ib_device *device;
	struct list_head link;
	struct kref ref;
	/* Guards @hcas and @gone. Never held across a wait or a call of kdapl_hca_ops. */
	struct kdapl_mutex mutex;
	struct list_head hcas;
	bool gone;
	/* One until the removal, and one for each open that has users */
	refcount_t users;
	struct completion unused;
	struct ib_event_handler events;
	/* By port number; 0 for a port that is not offered */
	u32 max_message_size[];
};

static LIST_HEAD(devices);
static struct kdapl_mutex devices_mutex = { .mutex = __MUTEX_INITIALIZER(devices_mutex.mutex) };

static void device_release(struct kref *ref)
{
	struct kdapl_device *dev = container_of(ref, struct kdapl_device, ref);

	put_device(&dev->device->dev);
	kfree(dev);
}

static void device_port_name(struct ib_device *device, u32 port, char *name)
{
	if (port == rdma_start_port(device))
		strscpy(name, dev_name(&device->dev), KDAPL_NAME_SIZE);
	else
		snprintf(name, KDAPL_NAME_SIZE, "%s:%u", dev_name(&device->dev), port);
}

static bool device_port_usable(const struct kdapl_device *dev, u32 port)
{
	return rdma_is_port_valid(dev->device, port) && dev->max_message_size[port];
}

void kdapl_ports_visit(const struct net *net,
		       void (*visit)(const struct kdapl_port_info *port, void *data), void *data)
{
	struct kdapl_port_info info;
	struct kdapl_device *dev;

	kdapl_mutex_lock(&devices_mutex);
	list_for_each_entry(dev, &devices, link) {
		if (!rdma_dev_access_netns(dev->device, net))
			continue;
		rdma_for_each_port(dev->device, info.port) {
			if (!device_port_usable(dev, info.port))
				continue;
			device_port_name(dev->device, info.port, info.name);
			info.device_index = dev->device->index;
			visit(&info, data);
		}
	}
	kdapl_mutex_unlock(&devices_mutex);
}

/* An exact match wins over one that differs in case. Other namespaces may have the same name. */
static struct kdapl_device *device_get_by_name(const struct net *net, const char *name)
{
	struct kdapl_device *dev, *found = NULL;

	kdapl_mutex_lock(&devices_mutex);
	list_for_each_entry(dev, &devices, link) {
		const char *candidate = dev_name(&dev->device->dev);

		if (!rdma_dev_access_netns(dev->device, net))
			continue;
		if (!strcmp(candidate, name) || (!found && !strcasecmp(candidate, name)))
			found = dev;
	}
	if (found)
		kref_get(&found->ref);
	kdapl_mutex_unlock(&devices_mutex);
	return found;
}

static struct kdapl_device *device_get_by_index(u32 index)
{
	struct kdapl_device *dev, *found = NULL;

	kdapl_mutex_lock(&devices_mutex);
	list_for_each_entry(dev, &devices, link)
		if (dev->device->index == index)
			found = dev;
	if (found)
		kref_get(&found->ref);
	kdapl_mutex_unlock(&devices_mutex);
	return found;
}

static struct kdapl_device *device_get_by_port_name(const struct net *net, const char *typed,
						    u32 *port)
{
	char buffer[DAT_NAME_MAX_LENGTH], *name, *colon;
	struct kdapl_device *dev;

	strscpy(buffer, typed, sizeof(buffer));
	name = strim(buffer);
	colon = strrchr(name, ':');
	if (colon && !kstrtou32(colon + 1, 10, port))
		*colon = '\0';
	else
		colon = NULL;

	dev = device_get_by_name(net, name);
	if (!dev)
		return NULL;
	if (!colon)
		*port = rdma_start_port(dev->device);
	if (device_port_usable(dev, *port))
		return dev;
	kref_put(&dev->ref, device_release);
	return NULL;
}

bool kdapl_port_exists(const struct net *net, const char *name)
{
	struct kdapl_device *dev;
	u32 port;

	dev = device_get_by_port_name(net, name, &port);
	if (dev)
		kref_put(&dev->ref, device_release);
	return dev;
}

static void hca_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct kdapl_hca *hca = container_of(handler, struct kdapl_hca, events);

	if (event->event == IB_EVENT_DEVICE_FATAL)
		hca->ops->failed(hca, -EIO);
	else if (event->event == IB_EVENT_PORT_ERR && event->element.port_num == hca->port)
		hca->ops->failed(hca, -ENETDOWN);
}

static void hca_query_identity(struct kdapl_hca *hca)
{
	const struct ib_gid_attr *first = rdma_get_gid_attr(hca->device, hca->port, 0);
	struct dat_ia_port *identity = &hca->identity;
	struct net_device *netdev;

	strscpy(identity->device_name, dev_name(&hca->device->dev), sizeof(identity->device_name));
	identity->node_guid = hca->device->node_guid;
	identity->number = hca->port;
	identity->hardware = get_device(hca->device->dev.parent);
	if (IS_ERR(first))
		return;

	memcpy(identity->gid, first->gid.raw, sizeof(identity->gid));
	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(first);
	if (!identity->hardware && !IS_ERR_OR_NULL(netdev))
		identity->hardware = get_device(netdev->dev.parent);
	rcu_read_unlock();
	rdma_put_gid_attr(first);
}

static int hca_attach(struct kdapl_hca *hca, struct kdapl_device *dev)
{
	int err;

	lockdep_assert_held(&dev->mutex.mutex);

	if (dev->gone)
		return -ENODEV;
	hca->iwarp = rdma_protocol_iwarp(hca->device, hca->port);
	hca->quirks = kdapl_quirks_of(hca->device);
	kdapl_hca_query_limits(hca);
	err = kdapl_dma_probe(hca);
	if (err)
		return err;

	hca_query_identity(hca);
	refcount_set(&hca->users, 1);
	atomic_set(&hca->open, 1);
	init_completion(&hca->unused);
	spin_lock_init(&hca->abandoned_lock);
	INIT_LIST_HEAD(&hca->abandoned);
	hca->parent = dev;
	refcount_inc(&dev->users);
	list_add_tail(&hca->link, &dev->hcas);
	INIT_IB_EVENT_HANDLER(&hca->events, hca->device, hca_event);
	ib_register_event_handler(&hca->events);
	return 0;
}

static void hca_addresses_changed(struct work_struct *work)
{
	struct kdapl_hca *hca = container_of(work, struct kdapl_hca, watch.work.work);

	kdapl_mutex_lock(&hca->address_mutex);
	if (kdapl_hca_update_address(hca) == -ENOMEM)
		kdapl_addr_watch_retry(&hca->watch);
	kdapl_mutex_unlock(&hca->address_mutex);
}

static int hca_learn_address(struct kdapl_hca *hca)
{
	int err;

	/* A route's source need not be on the port: iWARP takes one from lo too. */
	if (hca->route_source.any.sa_family)
		hca->address = &hca->route_source;
	kdapl_mutex_init(&hca->address_mutex);
	INIT_DELAYED_WORK(&hca->watch.work, hca_addresses_changed);
	err = kdapl_netns_watch(&hca->watch, hca->net, kdapl_cm_wq);
	if (err || hca->route_source.any.sa_family)
		return err;

	kdapl_mutex_lock(&hca->address_mutex);
	err = kdapl_hca_update_address(hca);
	kdapl_mutex_unlock(&hca->address_mutex);
	if (err == -EADDRNOTAVAIL)
		pr_warn_ratelimited("%s: its interface has no IP address, or rdma_cm gives that address to another adapter\n",
				    hca->name);
	return err;
}

static void hca_forget_addresses(struct kdapl_hca *hca)
{
	kdapl_netns_unwatch(&hca->watch);
	kdapl_hca_free_addresses(hca);
}

static int hca_prepare(struct kdapl_hca *hca, struct kdapl_device *dev)
{
	int err;

	if (!device_port_usable(dev, hca->port))
		return -ENODEV;
	hca->device = dev->device;
	hca->max_message_size = dev->max_message_size[hca->port];
	device_port_name(hca->device, hca->port, hca->name);

	err = hca_learn_address(hca);
	/* No address leads to a device that has gone meanwhile. */
	if (err)
		return READ_ONCE(dev->gone) ? -ENODEV : err;
	return kdapl_dma_init(hca);
}

/* Takes over the reference to @dev. */
static int hca_open(struct kdapl_hca *hca, struct kdapl_device *dev)
{
	int err;

	if (!dev)
		return -ENODEV;
	INIT_LIST_HEAD(&hca->addresses);
	err = hca_prepare(hca, dev);
	if (!err) {
		kdapl_mutex_lock(&dev->mutex);
		err = hca_attach(hca, dev);
		kdapl_mutex_unlock(&dev->mutex);
	}
	if (err) {
		kdapl_dma_exit(hca);
		hca_forget_addresses(hca);
		kref_put(&dev->ref, device_release);
	}
	return err;
}

/* @hca must be zeroed. @ops may be called before this returns. */
int kdapl_hca_open(struct kdapl_hca *hca, struct net *net, const char *name,
		   const struct kdapl_hca_ops *ops)
{
	hca->ops = ops;
	hca->net = net;
	return hca_open(hca, device_get_by_port_name(net, name, &hca->port));
}

int kdapl_hca_open_route(struct kdapl_hca *hca, struct net *net,
			 const struct sockaddr *source,
			 const struct sockaddr *destination,
			 unsigned int timeout_ms, const struct kdapl_hca_ops *ops)
{
	struct kdapl_route route;
	int err;

	err = kdapl_route_find(net, source, destination, timeout_ms, &route);
	if (err)
		return err;
	hca->ops = ops;
	hca->net = net;
	hca->port = route.port;
	hca->route_source = route.source;
	hca->source_given = source && !kdapl_addr_copy_peer(&route.source, source);
	return hca_open(hca, device_get_by_index(route.device_index));
}

static void device_unuse(struct kdapl_device *dev)
{
	if (refcount_dec_and_test(&dev->users))
		complete(&dev->unused);
}

/* Any context */
void kdapl_hca_put(struct kdapl_hca *hca)
{
	struct kdapl_device *dev = hca->parent;

	if (!refcount_dec_and_test(&hca->users))
		return;
	complete(&hca->unused);
	device_unuse(dev);
}

/* Drops the open's own reference, at the close or the removal, whichever comes first. */
static void hca_put_open(struct kdapl_hca *hca)
{
	if (atomic_xchg(&hca->open, 0))
		kdapl_hca_put(hca);
}

/* Lasts as long as an abandoned iWARP handshake does. */
static void hca_wait_unused(struct completion *unused, const char *name)
{
	/* In slices: a silent peer takes longer than the hung-task limit. */
	while (!wait_for_completion_timeout(unused, 30 * HZ))
		pr_info("%s: waiting for a connection attempt to give up\n", name);
}

static void hca_detach(struct kdapl_hca *hca)
{
	lockdep_assert_held(&hca->parent->mutex.mutex);

	ib_unregister_event_handler(&hca->events);
	kdapl_dma_unmap_all(hca);
	list_del_init(&hca->link);
}

/* The caller has put its verbs objects, and no call can reach @hca any more. */
void kdapl_hca_close(struct kdapl_hca *hca)
{
	struct kdapl_device *dev = hca->parent;

	hca_put_open(hca);
	hca_wait_unused(&hca->unused, hca->name);
	kdapl_mutex_lock(&dev->mutex);
	if (!list_empty(&hca->link))
		hca_detach(hca);
	kdapl_mutex_unlock(&dev->mutex);

	kdapl_dma_exit(hca);
	put_device(hca->identity.hardware);
	hca_forget_addresses(hca);
	kref_put(&dev->ref, device_release);
}

/*
 * Not left to the open: ib_query_port() takes RTNL, which a driver may hold while
 * it waits for our removal, and the removal would have to wait for the query.
 */
static u32 device_query_message_size(struct ib_device *device, u32 port)
{
	struct ib_port_attr attr;
	int err;

	if (!rdma_cap_ib_cm(device, port) && !rdma_cap_iw_cm(device, port))
		return 0;
	err = ib_query_port(device, port, &attr);
	if (err) {
		pr_warn("%s: port %u is not offered, as it cannot be queried: %pe\n",
			dev_name(&device->dev), port, ERR_PTR(err));
		return 0;
	}
	/* siw reports U32_MAX, but counts bytes in an int. */
	return min_not_zero(attr.max_msg_sz, (u32)INT_MAX);
}

static bool device_is_offered(struct ib_device *device)
{
	const struct kdapl_driver *driver = kdapl_driver_of(device);
	const char *name = dev_name(&device->dev), *refusal = driver ? driver->refusal : NULL;

	if (!(device->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS))
		refusal = "it lacks fast registration";
	else if (!kdapl_mr_page_size(device))
		refusal = "its smallest page is larger than the kernel's";

	if (refusal)
		pr_info("%s: not offered, as %s\n", name, refusal);
	else if (!driver)
		pr_notice("%s: kDAPL has not been checked against its driver; try kdapl-selftest\n",
			  name);
	return !refusal;
}

/* A RoCE port gets the GID for an address only some time after the interface has that. */
static void device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	if (event->event == IB_EVENT_GID_CHANGE || event->event == IB_EVENT_PORT_ACTIVE)
		kdapl_netns_changed(NULL);
}

static struct ib_client client;

static int kdapl_device_add(struct ib_device *device)
{
	struct kdapl_device *dev;
	u32 port;

	if (!device_is_offered(device))
		return -EOPNOTSUPP;

	dev = kzalloc(struct_size(dev, max_message_size, rdma_end_port(device) + 1), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;
	/* Keeps the name and the attributes readable after a removal. */
	get_device(&device->dev);
	dev->device = device;
	kref_init(&dev->ref);
	kdapl_mutex_init(&dev->mutex);
	INIT_LIST_HEAD(&dev->hcas);
	refcount_set(&dev->users, 1);
	init_completion(&dev->unused);
	rdma_for_each_port(device, port)
		dev->max_message_size[port] = device_query_message_size(device, port);
	ib_set_client_data(device, &client, dev);

	kdapl_mutex_lock(&devices_mutex);
	list_add_tail(&dev->link, &devices);
	kdapl_mutex_unlock(&devices_mutex);
	INIT_IB_EVENT_HANDLER(&dev->events, device, device_event);
	ib_register_event_handler(&dev->events);
	kdapl_netns_changed(NULL);
	return 0;
}

/* Calls @visit without dev->mutex. A close waits only for the visit of its own open. */
static void device_visit_hcas(struct kdapl_device *dev, void (*visit)(struct kdapl_hca *hca))
{
	struct kdapl_hca *hca;

	kdapl_mutex_lock(&dev->mutex);
	list_for_each_entry(hca, &dev->hcas, link) {
		if (!refcount_inc_not_zero(&hca->users))
			continue;
		kdapl_mutex_unlock(&dev->mutex);
		visit(hca);
		/* Lock first, or kdapl_hca_close() could unlist @hca under our walk. */
		kdapl_mutex_lock(&dev->mutex);
		kdapl_hca_put(hca);
	}
	kdapl_mutex_unlock(&dev->mutex);
}

static void hca_begin_removal(struct kdapl_hca *hca)
{
	hca->ops->removing(hca);
}

static void hca_finish_removal(struct kdapl_hca *hca)
{
	hca->ops->removed(hca);
	hca_put_open(hca);
}

static void kdapl_device_remove(struct ib_device *device, void *data)
{
	struct kdapl_device *dev = data;
	struct kdapl_hca *hca, *next;

	kdapl_mutex_lock(&devices_mutex);
	list_del(&dev->link);
	kdapl_mutex_unlock(&devices_mutex);
	ib_unregister_event_handler(&dev->events);

	kdapl_mutex_lock(&dev->mutex);
	WRITE_ONCE(dev->gone, true);
	list_for_each_entry(hca, &dev->hcas, link)
		WRITE_ONCE(hca->gone, true);
	kdapl_mutex_unlock(&dev->mutex);
	synchronize_rcu();

	device_visit_hcas(dev, hca_begin_removal);
	device_visit_hcas(dev, hca_finish_removal);
	device_unuse(dev);
	hca_wait_unused(&dev->unused, dev_name(&device->dev));

	kdapl_mutex_lock(&dev->mutex);
	list_for_each_entry_safe(hca, next, &dev->hcas, link)
		hca_detach(hca);
	kdapl_mutex_unlock(&dev->mutex);
	kdapl_netns_changed(NULL);
	kref_put(&dev->ref, device_release);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = kdapl_device_add,
	.remove = kdapl_device_remove,
};

int kdapl_devices_init(void)
{
	int err = kdapl_netns_init();

	if (err)
		return err;
	err = ib_register_client(&client);
	if (err)
		kdapl_netns_exit();
	return err;
}

void kdapl_devices_exit(void)
{
	ib_unregister_client(&client);
	kdapl_netns_exit();
}
