// SPDX-License-Identifier: GPL-2.0-only
/* The addresses of an open: which are its first, which it connects from, and which port to open. */
#include <linux/sched/mm.h>
#include <net/ipv6.h>
#include <net/route.h>
#include <rdma/rdma_cm.h>

#include "openib/address.h"
#include "openib/route.h"

/* Consumers keep pointers to it, so it lasts until the close. */
struct hca_address {
	struct list_head link;
	union kdapl_addr addr;
	struct rcu_head rcu;
};

struct addr_resolution {
	struct completion done;
	int err;
};

static bool hca_prefers(const struct kdapl_hca *hca, const union kdapl_addr *addr,
			const union kdapl_addr *best)
{
	if (kdapl_addr_same_host(addr, &hca->route_source))
		return true;
	if (hca->route_source.any.sa_family &&
	    (hca->source_given || addr->any.sa_family != hca->route_source.any.sa_family ||
	     kdapl_addr_same_host(best, &hca->route_source)))
		return false;
	return !best->any.sa_family ||
	       (kdapl_addr_is_link_local(best) && !kdapl_addr_is_link_local(addr));
}

/*
 * Gives the first IPv4 and the first IPv6 address, or AF_UNSPEC. A link-local one counts only
 * if it is alone. An open by route has one family, in which that route's source comes first;
 * if the consumer has named the source, it has no other.
 */
void kdapl_hca_first_addresses(const struct kdapl_hca *hca, const struct kdapl_addr_table *table,
			       union kdapl_addr first[2])
{
	const struct kdapl_addr_entry *entry;

	memset(first, 0, 2 * sizeof(*first));
	kdapl_for_each_addr(entry, table) {
		union kdapl_addr *best = &first[entry->addr.any.sa_family == AF_INET6];

		if (kdapl_entry_is_on(entry, hca) && hca_prefers(hca, &entry->addr, best))
			*best = entry->addr;
	}
}

/* The same for the present, but with any that there is in @first[0]. */
int kdapl_hca_find_addresses(struct kdapl_hca *hca, union kdapl_addr first[2])
{
	struct kdapl_addr_table *table __free(kdapl_addr_table) = kdapl_addr_table_get(&hca->watch);

	if (IS_ERR(table))
		return PTR_ERR(table);
	kdapl_hca_first_addresses(hca, table, first);
	if (!first[0].any.sa_family)
		swap(first[0], first[1]);
	return first[0].any.sa_family ? 0 : -EADDRNOTAVAIL;
}

/* Under hca->address_mutex. After an error the last address stays. */
int kdapl_hca_update_address(struct kdapl_hca *hca)
{
	struct hca_address *kept;
	union kdapl_addr first[2];
	int err = kdapl_hca_find_addresses(hca, first);

	if (err)
		return err;
	list_for_each_entry(kept, &hca->addresses, link)
		if (kdapl_addr_same_host(&kept->addr, first))
			goto publish;
	kept = kmalloc(sizeof(*kept), GFP_KERNEL);
	if (!kept)
		return -ENOMEM;
	kept->addr = first[0];
	list_add(&kept->link, &hca->addresses);
publish:
	/* Pairs with kdapl_hca_address(). */
	smp_store_release(&hca->address, &kept->addr);
	return 0;
}

void kdapl_hca_free_addresses(struct kdapl_hca *hca)
{
	struct hca_address *kept, *next;

	list_for_each_entry_safe(kept, next, &hca->addresses, link)
		kfree_rcu(kept, rcu);
}

/* The interface by which routing reaches @peer, or 0. Gives the @source that it picks. */
static int route_lookup(struct net *net, const union kdapl_addr *peer, union kdapl_addr *source)
{
	struct dst_entry *dst = ERR_PTR(-EAFNOSUPPORT);
	int ifindex;

	source->any.sa_family = peer->any.sa_family;
	if (peer->any.sa_family == AF_INET) {
		struct flowi4 flow = { .daddr = peer->v4.sin_addr.s_addr };
		struct rtable *route = ip_route_output_key(net, &flow);

		dst = IS_ERR(route) ? ERR_CAST(route) : &route->dst;
		source->v4.sin_addr.s_addr = flow.saddr;
	} else if (IS_REACHABLE(CONFIG_IPV6)) {
		struct flowi6 flow = { .daddr = peer->v6.sin6_addr };

		dst = ip6_dst_lookup_flow(net, NULL, &flow, NULL);
		source->v6.sin6_addr = flow.saddr;
	}
	if (IS_ERR(dst))
		return 0;
	rcu_read_lock();
	ifindex = READ_ONCE(dst->dev)->ifindex;
	rcu_read_unlock();
	dst_release(dst);
	return ifindex;
}

/* Whether the route to @peer leaves by @hca, with a source that rdma_cm can use there */
static bool route_suits(const struct kdapl_hca *hca, const struct kdapl_addr_table *table,
			const union kdapl_addr *peer)
{
	bool leaves = false, usable = hca->iwarp;
	const struct kdapl_addr_entry *entry;
	union kdapl_addr source = {};
	int ifindex = route_lookup(hca->net, peer, &source);

	kdapl_for_each_addr(entry, table) {
		if (!kdapl_entry_is_on(entry, hca))
			continue;
		leaves |= entry->ifindex == ifindex || kdapl_addr_same_host(&entry->addr, peer);
		usable |= kdapl_addr_same_host(&entry->addr, &source);
	}
	return leaves && usable;
}

/*
 * Gives the address to connect from, or AF_UNSPEC to leave that to routing. Routing decides
 * if route_suits(), which with two ports in one subnet it may not.
 */
int kdapl_hca_source(struct kdapl_hca *hca, const union kdapl_addr *peer, union kdapl_addr *source)
{
	struct kdapl_addr_table *table __free(kdapl_addr_table) = NULL;
	union kdapl_addr first[2];

	memset(source, 0, sizeof(*source));
	if (hca->source_given && hca->route_source.any.sa_family == peer->any.sa_family &&
	    kdapl_addr_is_link_local(&hca->route_source) == kdapl_addr_is_link_local(peer)) {
		*source = hca->route_source;
		return 0;
	}
	table = kdapl_addr_table_get(&hca->watch);
	if (IS_ERR(table))
		return PTR_ERR(table);
	if (!kdapl_addr_is_link_local(peer) && route_suits(hca, table, peer))
		return 0;

	kdapl_hca_first_addresses(hca, table, first);
	*source = first[peer->any.sa_family == AF_INET6];
	if (kdapl_addr_is_link_local(source) != kdapl_addr_is_link_local(peer))
		memset(source, 0, sizeof(*source));
	return 0;
}

static int addr_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct addr_resolution *resolution = id->context;

	if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED)
		resolution->err = 0;
	else if (event->event == RDMA_CM_EVENT_ADDR_ERROR && event->status == -ETIMEDOUT)
		resolution->err = -ETIMEDOUT;
	else
		resolution->err = -EHOSTUNREACH;
	complete(&resolution->done);
	return 0;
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

	/* This allocates under rdma_cm's global mutex, which every teardown needs. */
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
