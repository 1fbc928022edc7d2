// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hosts hang below their adapter's PCI function, which gives them its NUMA node,
 * their order in a suspend and their names in /dev/disk/by-path. A host outlives
 * that function, and its sysfs files would not. So a device of ours stands between
 * the two, and moves away with its hosts when the function is unplugged.
 */
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/slab.h>

#include "parent.h"

struct ksrp_parent {
	struct list_head node;
	unsigned int hosts;
	struct device *function;
	struct device *device;
	struct notifier_block notifier;
};

static LIST_HEAD(parents);
/* Guards the list, the counts of hosts and this number. */
static DEFINE_MUTEX(parents_mutex);
static unsigned int next_number;

static int ksrp_parent_notify(struct notifier_block *notifier, unsigned long action, void *device)
{
	struct ksrp_parent *parent = container_of(notifier, struct ksrp_parent, notifier);

	if (action == BUS_NOTIFY_DEL_DEVICE && device == parent->function &&
	    device_move(parent->device, NULL, DPM_ORDER_NONE))
		dev_warn(parent->device, "cannot move away from the unplugged adapter\n");
	return NOTIFY_DONE;
}

static struct ksrp_parent *ksrp_parent_create(struct device *function)
{
	struct ksrp_parent *parent = kzalloc(sizeof(*parent), GFP_KERNEL);
	char name[sizeof(KBUILD_MODNAME ".4294967295")];
	int err;

	if (!parent)
		return ERR_PTR(-ENOMEM);

	parent->function = get_device(function);
	parent->notifier.notifier_call = ksrp_parent_notify;
	/* Such a device needs no code of ours for its release, which may come late. */
	snprintf(name, sizeof(name), KBUILD_MODNAME ".%u", next_number++);
	parent->device = root_device_register(name);
	err = PTR_ERR_OR_ZERO(parent->device);
	if (err)
		goto free;
	dev_set_drvdata(parent->device, parent);
	err = device_move(parent->device, function, DPM_ORDER_NONE) ?:
	      bus_register_notifier(function->bus, &parent->notifier);
	if (err)
		goto unregister;
	list_add(&parent->node, &parents);
	return parent;

unregister:
	root_device_unregister(parent->device);
free:
	put_device(function);
	kfree(parent);
	return ERR_PTR(err);
}

struct device *ksrp_parent_get(struct device *hardware)
{
	struct ksrp_parent *parent;

	while (hardware && !dev_is_pci(hardware))
		hardware = hardware->parent;
	if (!hardware)
		return NULL;

	mutex_lock(&parents_mutex);
	list_for_each_entry(parent, &parents, node)
		if (parent->function == hardware)
			break;
	if (list_entry_is_head(parent, &parents, node))
		parent = ksrp_parent_create(hardware);
	if (!IS_ERR(parent))
		parent->hosts++;
	mutex_unlock(&parents_mutex);
	return IS_ERR(parent) ? ERR_CAST(parent) : parent->device;
}

void ksrp_parent_put(struct device *device)
{
	struct ksrp_parent *parent;

	if (!device)
		return;

	parent = dev_get_drvdata(device);
	mutex_lock(&parents_mutex);
	if (!--parent->hosts) {
		list_del(&parent->node);
		bus_unregister_notifier(parent->function->bus, &parent->notifier);
		root_device_unregister(device);
		put_device(parent->function);
		kfree(parent);
	}
	mutex_unlock(&parents_mutex);
}
