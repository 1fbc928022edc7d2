/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_TEST_DEVICE_H
#define KDAPL_TEST_DEVICE_H

#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

/* Returns a software device with a reference, or NULL. Newer kernels have no such lookup. */
static inline struct ib_device *soft_device_get(const char *name)
{
	struct ib_device *device = NULL;
	struct net_device *netdev;

	rcu_read_lock();
	for_each_netdev_rcu(&init_net, netdev) {
		device = ib_device_get_by_netdev(netdev, RDMA_DRIVER_UNKNOWN);
		if (!device)
			continue;
		if (!strcmp(dev_name(&device->dev), name))
			break;
		ib_device_put(device);
		device = NULL;
	}
	rcu_read_unlock();
	return device;
}

#endif
