// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which IP addresses lead to which port. Only rdma_cm's opinion counts, so we
 * ask it with a scratch id; that also covers VLANs, bonds and IPoIB.
 */
#include <linux/inetdevice.h>
#include <linux/sched/mm.h>
#include <net/addrconf.h>
#include <net/ipv6.h>
#include <rdma/rdma_cm.h>

#include "openib/address.h"

struct addr_candidate {
	struct list_head link;
	union kdapl_addr addr;
};

struct addr_resolution {
	struct completion done;
	int err;
};

/* Returns -EAFNOSUPPORT for anything but IPv4 and IPv6. */
int kdapl_addr_copy(union kdapl_addr *to, const struct sockaddr *from)
{
	memset(to, 0, sizeof(*to));
	if (from->sa_family == AF_INET)
		to->v4 = *(const struct sockaddr_in *)from;
	else if (from->sa_family == AF_INET6)
		to->v6 = *(const struct sockaddr_in6 *)from;
	else
		return -EAFNOSUPPORT;
	return 0;
}

static bool addr_is_link_local(const union kdapl_addr *addr)
{
	return addr->any.sa_family == AF_INET6 &&
	       ipv6_addr_type(&addr->v6.sin6_addr) & IPV6_ADDR_LINKLOCAL;
}

/* A link-local address is the same only on the same link. */
bool kdapl_addr_same_host(const union kdapl_addr *a, const union kdapl_addr *b)
{
	if (a->any.sa_family != b->any.sa_family || a->any.sa_family == AF_UNSPEC)
		return false;
	if (a->any.sa_family == AF_INET)
		return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
	return ipv6_addr_equal(&a->v6.sin6_addr, &b->v6.sin6_addr) &&
	       (!addr_is_link_local(a) || a->v6.sin6_scope_id == b->v6.sin6_scope_id);
}

bool kdapl_addr_is_any(const union kdapl_addr *addr)
{
	if (addr->any.sa_family == AF_INET)
		return ipv4_is_zeronet(addr->v4.sin_addr.s_addr);
	return ipv6_addr_any(&addr->v6.sin6_addr);
}

static bool addr_is_group(const union kdapl_addr *addr)
{
	if (addr->any.sa_family == AF_INET)
		return ipv4_is_multicast(addr->v4.sin_addr.s_addr) ||
		       ipv4_is_lbcast(addr->v4.sin_addr.s_addr);
	return ipv6_addr_is_multicast(&addr->v6.sin6_addr);
}

/* Also returns -EAFNOSUPPORT for a wildcard, and -EOPNOTSUPP for multicast or broadcast. */
int kdapl_addr_copy_peer(union kdapl_addr *to, const struct sockaddr *from)
{
	if (kdapl_addr_copy(to, from) || kdapl_addr_is_any(to))
		return -EAFNOSUPPORT;
	return addr_is_group(to) ? -EOPNOTSUPP : 0;
}

const union kdapl_addr *kdapl_hca_address(const struct kdapl_hca *hca, sa_family_t family)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(hca->addr); i++)
		if (hca->addr[i].any.sa_family == family)
			return &hca->addr[i];
	return NULL;
}

/* The address to connect from, or NULL to leave that to routing */
const union kdapl_addr *kdapl_hca_source(const struct kdapl_hca *hca,
					 const union kdapl_addr *peer)
{
	const union kdapl_addr *own = kdapl_hca_address(hca, peer->any.sa_family);

	return own && addr_is_link_local(own) == addr_is_link_local(peer) ? own : NULL;
}

static int addr_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct addr_resolution *resolution = id->context;

	if (!resolution)
		return 0;
	if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED)
		resolution->err = 0;
	else if (event->event == RDMA_CM_EVENT_ADDR_ERROR && event->status == -ETIMEDOUT)
		resolution->err = -ETIMEDOUT;
	else
		resolution->err = -EHOSTUNREACH;
	complete(&resolution->done);
	return 0;
}

/*
 * Returns 1 if rdma_cm picks @hca's port for @addr, 0 if not, or -ENOMEM. -EADDRINUSE means
 * that some adapter has the address, but no IP port was free to find out which.
 */
int kdapl_hca_has_address(const struct kdapl_hca *hca, union kdapl_addr *addr)
{
	struct rdma_cm_id *id;
	unsigned int noio;
	int ret;

	id = rdma_create_id(hca->net, addr_cm_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	/* A bind allocates under rdma_cm's global mutex, which every teardown needs. */
	noio = memalloc_noio_save();
	ret = rdma_bind_addr(id, &addr->any);
	memalloc_noio_restore(noio);
	if (ret == -EADDRNOTAVAIL && id->port_num)
		ret = -EADDRINUSE;
	else if (ret != -ENOMEM)
		ret = !ret && id->device == hca->device && id->port_num == hca->port;
	rdma_destroy_id(id);
	return ret;
}

static int addr_add_candidate(struct list_head *list, const union kdapl_addr *addr)
{
	struct addr_candidate *candidate = kmalloc(sizeof(*candidate), GFP_ATOMIC);

	if (!candidate)
		return -ENOMEM;
	candidate->addr = *addr;
	list_add_tail(&candidate->link, list);
	return 0;
}

static int addr_list_ipv4(struct net_device *netdev, struct list_head *list)
{
	struct in_device *in_dev = __in_dev_get_rcu(netdev);
	union kdapl_addr addr = { .v4.sin_family = AF_INET };
	const struct in_ifaddr *ifa;

	if (!in_dev)
		return 0;
	in_dev_for_each_ifa_rcu(ifa, in_dev) {
		addr.v4.sin_addr.s_addr = ifa->ifa_local;
		if (addr_add_candidate(list, &addr))
			return -ENOMEM;
	}
	return 0;
}

static int addr_list_ipv6(struct net_device *netdev, struct list_head *list)
{
	struct inet6_dev *in_dev = __in6_dev_get(netdev);
	union kdapl_addr addr = { .v6.sin6_family = AF_INET6 };
	const struct inet6_ifaddr *ifa;
	int err = 0;

	if (!in_dev)
		return 0;
	read_lock_bh(&in_dev->lock);
	list_for_each_entry(ifa, &in_dev->addr_list, if_list) {
		if (ifa->flags & (IFA_F_TENTATIVE | IFA_F_TEMPORARY))
			continue;
		addr.v6.sin6_addr = ifa->addr;
		addr.v6.sin6_scope_id = addr_is_link_local(&addr) ? netdev->ifindex : 0;
		err = addr_add_candidate(list, &addr);
		if (err)
			break;
	}
	read_unlock_bh(&in_dev->lock);
	return err;
}

/* Under RCU, not RTNL: a driver may hold RTNL while it waits for kdapl_device_remove(). */
static int addr_list_candidates(struct net *net, struct list_head *list)
{
	struct net_device *netdev;
	int err = 0;

	rcu_read_lock();
	for_each_netdev_rcu(net, netdev) {
		if (netdev->flags & IFF_LOOPBACK)
			continue;
		err = addr_list_ipv4(netdev, list) ?: addr_list_ipv6(netdev, list);
		if (err)
			break;
	}
	rcu_read_unlock();
	return err;
}

/* The first address of each family wins, but a link-local one only if alone. */
static int hca_consider_address(const struct kdapl_hca *hca, union kdapl_addr *addr,
				union kdapl_addr found[2])
{
	union kdapl_addr *best = &found[addr->any.sa_family == AF_INET6];
	int ret;

	if (best->any.sa_family != AF_UNSPEC &&
	    (!addr_is_link_local(best) || addr_is_link_local(addr)))
		return 0;
	ret = kdapl_hca_has_address(hca, addr);
	if (ret > 0)
		*best = *addr;
	return ret == -ENOMEM ? ret : 0;
}

/* Fills the zeroed @found as for hca->addr. */
int kdapl_hca_find_addresses(const struct kdapl_hca *hca, union kdapl_addr found[2])
{
	struct addr_candidate *candidate, *next;
	LIST_HEAD(list);
	int err;

	err = addr_list_candidates(hca->net, &list);
	list_for_each_entry_safe(candidate, next, &list, link) {
		err = err ?: hca_consider_address(hca, &candidate->addr, found);
		kfree(candidate);
	}
	if (err)
		return err;

	if (found[0].any.sa_family == AF_UNSPEC)
		swap(found[0], found[1]);
	if (found[0].any.sa_family != AF_UNSPEC)
		return 0;
	pr_warn_ratelimited("%s: its interface has no IP address, or rdma_cm gives that address to another adapter\n",
			    hca->name);
	return -EADDRNOTAVAIL;
}

/* Returns -EHOSTUNREACH if no RDMA device leads to @destination. */
int kdapl_route_find(struct net *net, const struct sockaddr *source,
		     const struct sockaddr *destination, unsigned int timeout_ms,
		     struct kdapl_route *route)
{
	struct addr_resolution resolution;
	union kdapl_addr from, to;
	struct rdma_cm_id *id;
	unsigned int noio;
	int err;

	err = kdapl_addr_copy_peer(&to, destination);
	if (err)
		return err;
	if (source) {
		if (source->sa_family != to.any.sa_family)
			return -EAFNOSUPPORT;
		kdapl_addr_copy(&from, source);
		kdapl_addr_set_port(&from, 0);
	}

	init_completion(&resolution.done);
	id = rdma_create_id(net, addr_cm_event, &resolution, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);

	/* This binds too; see kdapl_hca_has_address(). */
	noio = memalloc_noio_save();
	err = rdma_resolve_addr(id, source ? &from.any : NULL, &to.any, timeout_ms);
	memalloc_noio_restore(noio);
	if (err) {
		err = err == -ENOMEM ? err : -EHOSTUNREACH;
	} else {
		wait_for_completion(&resolution.done);
		err = resolution.err;
	}
	if (!err) {
		route->device_index = id->device->index;
		route->port = id->port_num;
		kdapl_addr_copy(&route->source, (struct sockaddr *)&id->route.addr.src_addr);
		kdapl_addr_set_port(&route->source, 0);
	}
	rdma_destroy_id(id);
	return err;
}
