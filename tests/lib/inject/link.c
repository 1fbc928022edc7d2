// SPDX-License-Identifier: GPL-2.0-only
/* Removes and adds the guest's RDMA device, and drops its packets. */
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/netfilter.h>
#include <linux/rtnetlink.h>
#include <linux/umh.h>
#include <rdma/ib_verbs.h>

#include "device.h"
#include "inject.h"
#include "parts.h"

static char *netdev_name_param = "net0";
module_param_named(netdev, netdev_name_param, charp, 0444);
MODULE_PARM_DESC(netdev, "The interface under the RDMA device");

static int answer;
module_param(answer, int, 0200);
MODULE_PARM_DESC(answer, "Where a shell command leaves its result");

static struct net_device *netdev;
static u8 own_mac[ETH_ALEN];
static unsigned int loss_percent;
static atomic_t dropped;

int inject_shell(const char *format, ...)
{
	char shell[] = "/bin/sh", options[] = "-ec", path[] = "PATH=/usr/sbin:/usr/bin";
	char *words[4] = { shell, options };
	char *environment[2] = { path };
	va_list arguments;
	int status;

	va_start(arguments, format);
	words[2] = kvasprintf(GFP_KERNEL, format, arguments);
	va_end(arguments);
	if (!words[2])
		return -ENOMEM;

	status = call_usermodehelper(words[0], words, environment, UMH_WAIT_PROC);
	if (status)
		pr_err(KBUILD_MODNAME ": `%s` gave %#x\n", words[2], status);
	kfree(words[2]);
	return status;
}
EXPORT_SYMBOL_GPL(inject_shell);

int inject_shell_number(const char *command)
{
	if (inject_shell("n=$(%s); echo $n >/sys/module/%s/parameters/answer",
			 command, KBUILD_MODNAME))
		return -EIO;
	return answer;
}
EXPORT_SYMBOL_GPL(inject_shell_number);

const char *inject_link_driver(const char *name)
{
	struct ib_device *device = soft_device_get(name);
	bool siw = device && device->ops.driver_id == RDMA_DRIVER_SIW;

	if (device)
		ib_device_put(device);
	return siw ? "siw" : "rxe";
}
EXPORT_SYMBOL_GPL(inject_link_driver);

int inject_link_delete(const char *name)
{
	return inject_shell("exec rdma link delete %s", name);
}
EXPORT_SYMBOL_GPL(inject_link_delete);

int inject_link_add(const char *name, const char *driver)
{
	return inject_shell("exec rdma link add %s type %s netdev %s", name,
			    driver, netdev->name);
}
EXPORT_SYMBOL_GPL(inject_link_add);

static int announce(const char *name, enum ib_event_type type)
{
	struct ib_event event = {
		.device = soft_device_get(name),
		.element.port_num = 1,
		.event = type,
	};

	if (!event.device)
		return -ENODEV;
	ib_dispatch_event(&event);
	flush_workqueue(ib_wq);
	ib_device_put(event.device);
	return 0;
}

int inject_port_down(const char *name)
{
	return announce(name, IB_EVENT_PORT_ERR);
}
EXPORT_SYMBOL_GPL(inject_port_down);

int inject_device_fatal(const char *name)
{
	return announce(name, IB_EVENT_DEVICE_FATAL);
}
EXPORT_SYMBOL_GPL(inject_device_fatal);

static unsigned int filter(void *unused, struct sk_buff *skb,
			   const struct nf_hook_state *state)
{
	unsigned int percent = READ_ONCE(loss_percent);

	if (percent && get_random_u32() % 100 < percent) {
		atomic_inc(&dropped);
		return NF_DROP;
	}
	/* rxe takes no packet from the loopback interface. */
	if (state->pf == NFPROTO_IPV4 && ip_hdr(skb)->protocol == IPPROTO_UDP)
		skb->dev = netdev;
	return NF_ACCEPT;
}

static const struct nf_hook_ops filters[] = {
	{ .hook = filter, .pf = NFPROTO_IPV4, .hooknum = NF_INET_LOCAL_IN },
	{ .hook = filter, .pf = NFPROTO_IPV6, .hooknum = NF_INET_LOCAL_IN },
};

/*
 * rxe hands a packet for its own MAC address straight to itself. Changing that
 * address, with no notification, sends the packets of existing connections
 * through the IP stack and so through the filter. Not for siw, which the rdma_cm
 * of 6.1 finds by that address.
 */
void inject_loss(unsigned int percent)
{
	struct ib_device *rxe = ib_device_get_by_netdev(netdev, RDMA_DRIVER_RXE);
	u8 mac[ETH_ALEN];

	ether_addr_copy(mac, own_mac);
	if (rxe) {
		if (percent)
			eth_addr_inc(mac);
		ib_device_put(rxe);
	}

	rtnl_lock();
	WRITE_ONCE(loss_percent, percent);
	eth_hw_addr_set(netdev, mac);
	rtnl_unlock();
}
EXPORT_SYMBOL_GPL(inject_loss);

unsigned int inject_packets_dropped(void)
{
	return atomic_read(&dropped);
}
EXPORT_SYMBOL_GPL(inject_packets_dropped);

static int __init inject_init(void)
{
	int err;

	netdev = dev_get_by_name(&init_net, netdev_name_param);
	if (!netdev)
		return -ENODEV;
	ether_addr_copy(own_mac, netdev->dev_addr);

	err = nf_register_net_hooks(&init_net, filters, ARRAY_SIZE(filters));
	if (err)
		goto put_netdev;
	err = inject_memory_init();
	if (err)
		goto remove_filter;
	return 0;

remove_filter:
	nf_unregister_net_hooks(&init_net, filters, ARRAY_SIZE(filters));
put_netdev:
	dev_put(netdev);
	return err;
}
module_init(inject_init);

static void __exit inject_exit(void)
{
	inject_memory_exit();
	inject_loss(0);
	nf_unregister_net_hooks(&init_net, filters, ARRAY_SIZE(filters));
	synchronize_net();
	dev_put(netdev);
}
module_exit(inject_exit);

MODULE_DESCRIPTION("Faults for the tests of kDAPL");
MODULE_LICENSE("GPL");
