// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which IP addresses of a network namespace lead to which RDMA port. Only rdma_cm's opinion
 * counts, so we ask it with a scratch id; that also covers VLANs, bonds and IPoIB.
 *
 * A notifier only marks the table as stale and starts the watchers' work. The first of them
 * to ask makes the new table, which all then share.
 */
#include <linux/delay.h>
#include <linux/inetdevice.h>
#include <linux/nsproxy.h>
#include <linux/sched/task.h>
#include <net/addrconf.h>
#include <rdma/rdma_cm.h>

#include "openib/address.h"
#include "openib/mutex.h"
#include "openib/netns.h"

/* One command often makes several changes. */
#define SETTLE_TIME	(HZ / 50)
#define RETRY_INTERVAL	(HZ / 2)

struct kdapl_netns {
	/* Under netns_lock */
	struct list_head link;
	struct list_head watches;
	unsigned int users;
	struct net *net;
	unsigned long stale;

	/* Guards the rest. rdma_cm's global mutex nests in it. */
	struct kdapl_mutex mutex;
	struct kdapl_addr_table *table;
	/* As in struct netns_scan. The table then serves until @expiry. */
	bool incomplete;
	unsigned long expiry;
};

static LIST_HEAD(namespaces);
static DEFINE_SPINLOCK(netns_lock);

struct netns_scan {
	struct kdapl_addr_table *table;
	unsigned int room;
	/* An address may be missing, and no notifier will say when it is usable. */
	bool incomplete;
};

static void scan_add(struct netns_scan *scan, const struct net_device *netdev,
		     const union kdapl_addr *addr)
{
	if (scan->table->count < scan->room)
		scan->table->entries[scan->table->count] =
			(struct kdapl_addr_entry) { *addr, netdev->ifindex };
	scan->table->count++;
}

static void scan_ipv4(struct netns_scan *scan, struct net_device *netdev, bool global)
{
	struct in_device *in_dev = __in_dev_get_rcu(netdev);
	union kdapl_addr addr = { .v4.sin_family = AF_INET };
	const struct in_ifaddr *ifa;

	if (!in_dev)
		return;
	in_dev_for_each_ifa_rcu(ifa, in_dev) {
		addr.v4.sin_addr.s_addr = ifa->ifa_local;
		if (ifa->ifa_scope == RT_SCOPE_UNIVERSE ? global : !global)
			scan_add(scan, netdev, &addr);
	}
}

static void scan_ipv6(struct netns_scan *scan, struct net_device *netdev)
{
	struct inet6_dev *in_dev = __in6_dev_get(netdev);
	union kdapl_addr addr = { .v6.sin6_family = AF_INET6 };
	const struct inet6_ifaddr *ifa;

	if (!in_dev)
		return;
	read_lock_bh(&in_dev->lock);
	/* The kernel lists the newest of each scope first. */
	list_for_each_entry_reverse(ifa, &in_dev->addr_list, if_list) {
		scan->incomplete |= (ifa->flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED)) ==
				    IFA_F_TENTATIVE && netif_oper_up(netdev);
		if (ifa->flags & (IFA_F_TENTATIVE | IFA_F_TEMPORARY))
			continue;
		addr.v6.sin6_addr = ifa->addr;
		addr.v6.sin6_scope_id = kdapl_addr_is_link_local(&addr) ? netdev->ifindex : 0;
		scan_add(scan, netdev, &addr);
	}
	read_unlock_bh(&in_dev->lock);
}

/* Under RCU, not RTNL: a driver may hold RTNL while it waits for kdapl_device_remove(). */
static int scan_netdevs(struct netns_scan *scan, struct net *net)
{
	struct net_device *netdev;

	for (scan->room = 16;; scan->room *= 4) {
		scan->table = kvzalloc(struct_size(scan->table, entries, scan->room), GFP_KERNEL);
		if (!scan->table)
			return -ENOMEM;
		rcu_read_lock();
		for_each_netdev_rcu(net, netdev) {
			if (netdev->flags & IFF_LOOPBACK)
				continue;
			scan_ipv4(scan, netdev, true);
			scan_ipv6(scan, netdev);
		}
		/* These come last, though the kernel lists them first. */
		for_each_netdev_rcu(net, netdev)
			if (!(netdev->flags & IFF_LOOPBACK))
				scan_ipv4(scan, netdev, false);
		rcu_read_unlock();
		if (scan->table->count <= scan->room)
			return 0;
		kvfree(scan->table);
	}
}

static int scan_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

/* -EADDRINUSE means that some port has the address, but no IP port was free to learn which. */
static int scan_find_port(struct net *net, struct kdapl_addr_entry *entry)
{
	struct rdma_cm_id *id = rdma_create_id(net, scan_cm_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	int err;

	if (IS_ERR(id))
		return PTR_ERR(id);
	err = rdma_bind_addr(id, &entry->addr.any);
	if (err == -EADDRNOTAVAIL && id->port_num)
		err = -EADDRINUSE;
	else if (!err && !id->device)
		err = -ENODEV;
	if (!err) {
		entry->device_index = id->device->index;
		entry->port = id->port_num;
	}
	rdma_destroy_id(id);
	return err;
}

static bool scan_recall(const struct kdapl_addr_table *old, struct kdapl_addr_entry *entry)
{
	const struct kdapl_addr_entry *known;

	if (!old)
		return false;
	kdapl_for_each_addr(known, old) {
		if (kdapl_addr_same_host(&known->addr, &entry->addr)) {
			*entry = *known;
			return true;
		}
	}
	return false;
}

/* After an error the old table stays. */
static int netns_refresh(struct kdapl_netns *netns)
{
	struct netns_scan scan = {};
	struct kdapl_addr_entry *entry;
	unsigned int kept = 0;
	int err;

	err = scan_netdevs(&scan, netns->net);
	if (err)
		return err;
	kdapl_for_each_addr(entry, scan.table) {
		err = scan_find_port(netns->net, entry);
		if (err == -ENOMEM) {
			kvfree(scan.table);
			return err;
		}
		scan.incomplete |= err == -EADDRINUSE;
		if (!err || (err == -EADDRINUSE && scan_recall(netns->table, entry)))
			scan.table->entries[kept++] = *entry;
	}
	scan.table->count = kept;
	kref_init(&scan.table->ref);
	swap(netns->table, scan.table);
	kdapl_addr_table_put(scan.table);
	netns->incomplete = scan.incomplete;
	netns->expiry = jiffies + RETRY_INTERVAL;
	return 0;
}

/* Has the work of @watch run again soon, as if something had changed. */
void kdapl_addr_watch_retry(struct kdapl_addr_watch *watch)
{
	unsigned long flags;

	spin_lock_irqsave(&netns_lock, flags);
	if (!list_empty(&watch->link))
		queue_delayed_work(watch->wq, &watch->work, RETRY_INTERVAL);
	spin_unlock_irqrestore(&netns_lock, flags);
}

/* Only the first of a burst of changes moves a timer, so that the burst cannot hold it off. */
static void netns_wake(struct kdapl_netns *netns, unsigned long delay, bool hurry)
{
	struct kdapl_addr_watch *watch;

	lockdep_assert_held(&netns_lock);

	list_for_each_entry(watch, &netns->watches, link)
		if (hurry)
			mod_delayed_work(watch->wq, &watch->work, delay);
		else
			queue_delayed_work(watch->wq, &watch->work, delay);
}

/* Gives the present table, or -ENOMEM. Sleeps. */
struct kdapl_addr_table *kdapl_addr_table_get(struct kdapl_addr_watch *watch)
{
	struct kdapl_netns *netns = watch->netns;
	struct kdapl_addr_table *table;
	bool refresh;
	int err;

	kdapl_mutex_lock(&netns->mutex);
	refresh = test_and_clear_bit(0, &netns->stale) ||
		  (netns->incomplete && time_after_eq(jiffies, netns->expiry));
	err = refresh ? netns_refresh(netns) : 0;
	table = err ? ERR_PTR(err) : netns->table;
	if (err)
		set_bit(0, &netns->stale);
	else
		kref_get(&table->ref);
	if (err || (refresh && netns->incomplete)) {
		spin_lock_irq(&netns_lock);
		netns_wake(netns, RETRY_INTERVAL, false);
		spin_unlock_irq(&netns_lock);
	} else if (netns->incomplete) {
		kdapl_addr_watch_retry(watch);
	}
	kdapl_mutex_unlock(&netns->mutex);
	return table;
}

bool kdapl_entry_equal(const struct kdapl_addr_entry *a, const struct kdapl_addr_entry *b)
{
	return a->device_index == b->device_index && a->port == b->port &&
	       kdapl_addr_same_host(&a->addr, &b->addr);
}

bool kdapl_addr_table_has(const struct kdapl_addr_table *table,
			  const struct kdapl_addr_entry *wanted)
{
	const struct kdapl_addr_entry *entry;

	kdapl_for_each_addr(entry, table)
		if (kdapl_entry_equal(entry, wanted))
			return true;
	return false;
}

static void addr_table_release(struct kref *ref)
{
	kvfree(container_of(ref, struct kdapl_addr_table, ref));
}

void kdapl_addr_table_put(struct kdapl_addr_table *table)
{
	if (!IS_ERR_OR_NULL(table))
		kref_put(&table->ref, addr_table_release);
}

/* Any context. With NULL, for all namespaces. */
void kdapl_netns_changed(const struct net *net)
{
	struct kdapl_netns *netns;
	unsigned long flags;

	spin_lock_irqsave(&netns_lock, flags);
	list_for_each_entry(netns, &namespaces, link)
		if (!net || net_eq(net, netns->net))
			netns_wake(netns, SETTLE_TIME, !test_and_set_bit(0, &netns->stale));
	spin_unlock_irqrestore(&netns_lock, flags);
}

/* Has @watch->work, which the caller has set up, run on @wq after each change. Holds @net. */
int kdapl_netns_watch(struct kdapl_addr_watch *watch, struct net *net, struct workqueue_struct *wq)
{
	struct kdapl_netns *netns, *new = kzalloc(sizeof(*new), GFP_KERNEL);

	if (!new)
		return -ENOMEM;
	new->net = get_net(net);
	new->stale = 1;
	INIT_LIST_HEAD(&new->watches);
	kdapl_mutex_init(&new->mutex);
	watch->wq = wq;

	spin_lock_irq(&netns_lock);
	list_add_tail(&new->link, &namespaces);
	list_for_each_entry(netns, &namespaces, link)
		if (net_eq(netns->net, net))
			break;
	if (netns != new)
		list_del(&new->link);
	netns->users++;
	watch->netns = netns;
	list_add_tail(&watch->link, &netns->watches);
	spin_unlock_irq(&netns_lock);

	if (netns != new)
		kfree(new);
	return 0;
}

/* Waits for the work. Does nothing for a zeroed @watch. */
void kdapl_netns_unwatch(struct kdapl_addr_watch *watch)
{
	struct kdapl_netns *netns = watch->netns;
	struct net *net;
	bool last;

	if (!netns)
		return;
	net = netns->net;
	spin_lock_irq(&netns_lock);
	list_del_init(&watch->link);
	spin_unlock_irq(&netns_lock);
	cancel_delayed_work_sync(&watch->work);

	spin_lock_irq(&netns_lock);
	last = !--netns->users;
	if (last)
		list_del(&netns->link);
	spin_unlock_irq(&netns_lock);
	if (last) {
		kdapl_addr_table_put(netns->table);
		kfree(netns);
	}
	watch->netns = NULL;
	put_net(net);
}

/*
 * siw and erdma make their sockets in the namespace of the calling task, and the kernel exports
 * no way to change that. So the task gets a copy of its nsproxy for the time of the call.
 * Returns what to give to kdapl_netns_leave(), or -ENOMEM.
 */
struct nsproxy *kdapl_netns_enter(struct net *net)
{
	struct nsproxy *own = current->nsproxy, *copy;

	/* A task that is exiting has none. */
	if (own && net_eq(own->net_ns, net))
		return own;
	copy = kmemdup(own ?: init_task.nsproxy, sizeof(*copy), GFP_KERNEL);
	if (!copy)
		return ERR_PTR(-ENOMEM);
	refcount_set(nsproxy_count(copy), 1);
	copy->net_ns = net;
	task_lock(current);
	current->nsproxy = copy;
	task_unlock(current);
	return own;
}

void kdapl_netns_leave(struct nsproxy *own)
{
	struct nsproxy *copy = current->nsproxy;

	if (copy == own)
		return;
	task_lock(current);
	current->nsproxy = own;
	task_unlock(current);
	/* setns() with a pidfd holds the nsproxy of its target for a moment. */
	while (!refcount_dec_if_one(nsproxy_count(copy)))
		msleep(20);
	kfree(copy);
}

static int netns_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	kdapl_netns_changed(dev_net(netdev_notifier_info_to_dev(info)));
	return NOTIFY_DONE;
}

static int netns_ipv4_event(struct notifier_block *block, unsigned long event, void *ifa)
{
	kdapl_netns_changed(dev_net(((struct in_ifaddr *)ifa)->ifa_dev->dev));
	return NOTIFY_DONE;
}

static int netns_ipv6_event(struct notifier_block *block, unsigned long event, void *ifa)
{
	kdapl_netns_changed(dev_net(((struct inet6_ifaddr *)ifa)->idev->dev));
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = { .notifier_call = netns_netdev_event };
static struct notifier_block ipv4_notifier = { .notifier_call = netns_ipv4_event };
static struct notifier_block ipv6_notifier = { .notifier_call = netns_ipv6_event };

/* The address chains refuse only a block that they have already. */
int kdapl_netns_init(void)
{
	int err = register_netdevice_notifier(&netdev_notifier);

	if (err)
		return err;
	register_inetaddr_notifier(&ipv4_notifier);
	register_inet6addr_notifier(&ipv6_notifier);
	return 0;
}

void kdapl_netns_exit(void)
{
	unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
}
