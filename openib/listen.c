// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listening for connection requests.
 *
 * The ids belong to an IP port, not to its listeners, and we sort the requests ourselves.
 * listen_port_sync() gives the port an id for each address that a listener wants, and runs
 * again whenever the listeners or the addresses change.
 *
 * On InfiniBand and RoCE, the ids that listen on one IP port of one device share a listener
 * of ib_cm. cma_ib_req_handler() uses the id that it has looked up without a reference, and
 * only the destruction of the last of them waits for it: any other can be freed under a
 * request. So we avoid having two. A port that would need them gets one id on the wildcard
 * address instead, which takes both families.
 */
#include <linux/slab.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#include "openib/listen.h"
#include "openib/route.h"

/* Bounds the handshakes that iWARP keeps in flight; the EVD bounds the rest. */
#define LISTEN_BACKLOG	256
#define PORT_TRIES	16

struct listen_id {
	struct list_head link;
	struct rdma_cm_id *id;
	struct kdapl_addr_entry entry;
};

/* All our listeners on one IP port of a network namespace */
struct kdapl_listen_port {
	/* ports_lock guards link and users. */
	struct list_head link;
	struct net *net;
	u16 number;
	unsigned int users;

	/* Guards the rest. */
	struct kdapl_mutex mutex;
	struct kdapl_addr_watch watch;
	/* Either this, or @ids */
	struct rdma_cm_id *wildcard;
	/* The newest first, so that the id with most requests goes last and waits for them */
	struct list_head ids;
	/*
	 * Another user of rdma_cm, or iWARP, has had an address here. That rules the wildcard out
	 * for good, since the way back would destroy ids that share a device.
	 */
	bool shared;
	struct list_head listeners;
	/* Changes of the listeners take this too. A request holds it for reading. */
	struct rw_semaphore handlers;
};

/* Of several listeners that hear an address, the highest gets its requests. */
enum listen_claim { CLAIM_NONE, CLAIM_FAMILY, CLAIM_FIRST, CLAIM_ADDRESS };

static LIST_HEAD(ports);
static DEFINE_SPINLOCK(ports_lock);

static bool listener_takes_family(const struct kdapl_listener *listener)
{
	return listener->addr.any.sa_family && kdapl_addr_is_any(&listener->addr);
}

static enum listen_claim listener_claim(const struct kdapl_listener *listener,
					const union kdapl_addr *addr)
{
	sa_family_t family = addr->any.sa_family;

	if (listener_takes_family(listener))
		return listener->addr.any.sa_family == family ? CLAIM_FAMILY : CLAIM_NONE;
	if (listener->addr.any.sa_family)
		return kdapl_addr_same_host(addr, &listener->addr) ? CLAIM_ADDRESS : CLAIM_NONE;
	return kdapl_addr_same_host(addr, &listener->first[family == AF_INET6]) ? CLAIM_FIRST :
										  CLAIM_NONE;
}

/* Who gets the requests for @entry, or NULL. The caller holds port->mutex or port->handlers. */
static struct kdapl_listener *listen_port_owner(struct kdapl_listen_port *port,
						const struct kdapl_addr_entry *entry)
{
	struct kdapl_listener *listener, *owner = NULL;
	enum listen_claim best = CLAIM_NONE;

	list_for_each_entry(listener, &port->listeners, link) {
		enum listen_claim claim = listener_claim(listener, &entry->addr);

		if (claim > best && kdapl_entry_is_on(entry, listener->hca)) {
			best = claim;
			owner = listener;
		}
	}
	return owner;
}

static int listener_take_request(struct kdapl_listener *listener, struct rdma_cm_id *id,
				 const struct rdma_cm_event *event)
{
	struct kdapl_conn *conn = kdapl_conn_alloc(listener->hca, GFP_NOIO);
	int err;

	if (!conn)
		return -ENOMEM;
	kdapl_conn_adopt(conn, id, event);
	err = listener->request(listener, conn);
	if (err)
		kdapl_conn_free(conn);
	return err;
}

/* An error makes rdma_cm destroy the new id with no further event, so a flood leaves nothing. */
static int listen_port_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct kdapl_listen_port *port = id->context;
	struct kdapl_listener *listener;
	struct kdapl_addr_entry entry;
	int err;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	entry = (struct kdapl_addr_entry) { .device_index = id->device->index, id->port_num };
	kdapl_addr_copy(&entry.addr, (struct sockaddr *)&id->route.addr.src_addr);
	if (entry.addr.any.sa_family == AF_INET6)
		entry.addr.v6.sin6_scope_id = id->route.addr.dev_addr.bound_dev_if;

	down_read(&port->handlers);
	listener = listen_port_owner(port, &entry);
	err = listener ? listener_take_request(listener, id, event) : -ECONNREFUSED;
	up_read(&port->handlers);
	/* On InfiniBand the error alone would give the consumer's reason. */
	if (err && rdma_cap_ib_cm(id->device, id->port_num))
		rdma_reject(id, NULL, 0,
			    listener ? IB_CM_REJ_NO_RESOURCES : IB_CM_REJ_INVALID_SERVICE_ID);
	return err;
}

/* rdma_cm may choose a number that one of our listeners has on another address. */
static int listen_port_set_number(struct kdapl_listen_port *port, u16 number)
{
	struct kdapl_listen_port *other;
	int err = 0;

	spin_lock(&ports_lock);
	list_for_each_entry(other, &ports, link)
		if (!port->number && other->number == number && net_eq(other->net, port->net))
			err = -EADDRINUSE;
	if (!err)
		port->number = number;
	spin_unlock(&ports_lock);
	return err;
}

static int listen_port_bind(struct kdapl_listen_port *port, struct rdma_cm_id *id,
			    const struct kdapl_addr_entry *entry)
{
	union kdapl_addr addr = { .v6.sin6_family = AF_INET6 };
	struct nsproxy *own;
	int err = 0;

	if (entry)
		addr = entry->addr;
	else
		/* Where the kernel allows, it stays off iWARP, and so out of TCP's ports. */
		err = rdma_restrict_node_type(id, RDMA_NODE_IB_CA) ?: rdma_set_afonly(id, false);
	kdapl_addr_set_port(&addr, port->number);
	err = err ?: rdma_bind_addr(id, &addr.any);
	/* If the address is good, this says that no IP port was free, or a wildcard has it. */
	if (err == -EADDRNOTAVAIL && (id->port_num || !entry))
		return -EADDRINUSE;
	if (err)
		return err == -ENODEV ? -EADDRNOTAVAIL : err;
	if (entry && (id->device->index != entry->device_index || id->port_num != entry->port))
		return -EADDRNOTAVAIL;

	kdapl_addr_copy(&addr, (struct sockaddr *)&id->route.addr.src_addr);
	err = listen_port_set_number(port, kdapl_addr_port(&addr));
	if (err)
		return err;
	own = kdapl_netns_enter(port->net);
	if (IS_ERR(own))
		return PTR_ERR(own);
	err = rdma_listen(id, LISTEN_BACKLOG);
	kdapl_netns_leave(own);
	return err;
}

/* Listens on @entry, or with NULL on the wildcard. Sets @port->number if that is 0. */
static struct rdma_cm_id *listen_port_create_id(struct kdapl_listen_port *port,
						const struct kdapl_addr_entry *entry)
{
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(port->net, listen_port_cm_event, port, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return id;
	err = listen_port_bind(port, id, entry);
	if (!err)
		return id;
	rdma_destroy_id(id);
	return ERR_PTR(err);
}

static int listen_port_add_id(struct kdapl_listen_port *port, const struct kdapl_addr_entry *entry)
{
	struct listen_id *listen;
	int err;

	list_for_each_entry(listen, &port->ids, link)
		if (kdapl_entry_equal(&listen->entry, entry))
			return 0;
	listen = kmalloc(sizeof(*listen), GFP_KERNEL);
	if (!listen)
		return -ENOMEM;
	listen->entry = *entry;
	listen->id = listen_port_create_id(port, entry);
	err = PTR_ERR_OR_ZERO(listen->id);
	if (err)
		kfree(listen);
	else
		list_add(&listen->link, &port->ids);
	return err;
}

/* Destroys @all ids, or else those that nobody wants and, with a @table, those that it lacks. */
static void listen_port_prune(struct kdapl_listen_port *port, const struct kdapl_addr_table *table,
			      bool all)
{
	struct listen_id *listen, *next;

	list_for_each_entry_safe(listen, next, &port->ids, link) {
		if (!all && listen_port_owner(port, &listen->entry) &&
		    (!table || kdapl_addr_table_has(table, &listen->entry)))
			continue;
		rdma_destroy_id(listen->id);
		list_del(&listen->link);
		kfree(listen);
	}
}

static void listen_port_drop_wildcard(struct kdapl_listen_port *port)
{
	if (port->wildcard)
		rdma_destroy_id(port->wildcard);
	port->wildcard = NULL;
}

/* iWARP has no race, and there the wildcard would miss the addresses of VLANs. */
static bool listen_port_wants_wildcard(struct kdapl_listen_port *port,
				       const struct kdapl_addr_table *table)
{
	const struct kdapl_addr_entry *entry, *earlier;
	struct kdapl_listener *listener;

	list_for_each_entry(listener, &port->listeners, link)
		port->shared |= listener->hca->iwarp;
	if (port->wildcard || port->shared)
		return !port->shared;
	kdapl_for_each_addr(entry, table) {
		if (!listen_port_owner(port, entry))
			continue;
		for (earlier = table->entries; earlier < entry; earlier++)
			if (earlier->device_index == entry->device_index &&
			    listen_port_owner(port, earlier))
				return true;
	}
	return false;
}

static int listen_port_take_wildcard(struct kdapl_listen_port *port)
{
	bool any_number = !port->number;
	struct rdma_cm_id *id;

	/* So far each of these ids is alone on its device. */
	listen_port_prune(port, NULL, true);
	id = listen_port_create_id(port, NULL);
	if (!IS_ERR(id)) {
		port->wildcard = id;
		return 0;
	}
	/* kdapl_listen() tries another number. */
	if (any_number || PTR_ERR(id) == -ENOMEM || PTR_ERR(id) == -EACCES)
		return PTR_ERR(id);
	port->shared = true;
	return 0;
}

/* Whether the one address that @listener was made for now leads to another port */
static bool listener_has_moved(const struct kdapl_listener *listener,
			       const struct kdapl_addr_table *table)
{
	const union kdapl_addr *addr = &listener->addr;
	const struct kdapl_addr_entry *entry;

	if (!addr->any.sa_family && listener->hca->source_given)
		addr = &listener->hca->route_source;
	kdapl_for_each_addr(entry, table)
		if (kdapl_addr_same_host(&entry->addr, addr))
			return !kdapl_entry_is_on(entry, listener->hca);
	return false;
}

static void listener_update(struct kdapl_listener *listener, const struct kdapl_addr_table *table)
{
	bool moved = listener_has_moved(listener, table);

	if (moved && !listener->moved)
		listener->hca->ops->failed(listener->hca, -ENETRESET);
	listener->moved = moved;
	kdapl_hca_first_addresses(listener->hca, table, listener->first);
}

/* Returns the first error that concerns @newcomer. The others are tried again later. */
static int listen_port_sync(struct kdapl_listen_port *port, const struct kdapl_addr_table *table,
			    const struct kdapl_listener *newcomer)
{
	const struct kdapl_addr_entry *entry;
	struct kdapl_listener *listener;
	int err = 0;

	down_write(&port->handlers);
	list_for_each_entry(listener, &port->listeners, link)
		listener_update(listener, table);
	up_write(&port->handlers);

	if (!listen_port_wants_wildcard(port, table))
		listen_port_drop_wildcard(port);
	else if (!port->wildcard)
		err = listen_port_take_wildcard(port);
	if (err)
		kdapl_addr_watch_retry(&port->watch);
	if (err || port->wildcard)
		return err;

	listen_port_prune(port, table, false);
	kdapl_for_each_addr(entry, table) {
		listener = listen_port_owner(port, entry);
		err = listener ? listen_port_add_id(port, entry) : 0;
		/* An address that has gone since the table was made is no error. */
		if (err && err != -EADDRNOTAVAIL && listener == newcomer)
			return err;
		if (err)
			kdapl_addr_watch_retry(&port->watch);
	}
	return 0;
}

static void listen_port_resync(struct kdapl_listen_port *port)
{
	struct kdapl_addr_table *table = kdapl_addr_table_get(&port->watch);

	if (!IS_ERR(table))
		listen_port_sync(port, table, NULL);
	kdapl_addr_table_put(table);
}

static void listen_port_addresses_changed(struct work_struct *work)
{
	struct kdapl_listen_port *port = container_of(work, typeof(*port), watch.work.work);

	kdapl_mutex_lock(&port->mutex);
	listen_port_resync(port);
	kdapl_mutex_unlock(&port->mutex);
}

/* Needs no memory, so that a device's removal never waits for an id. */
static void listen_port_remove(struct kdapl_listen_port *port, struct kdapl_listener *listener)
{
	down_write(&port->handlers);
	list_del(&listener->link);
	up_write(&port->handlers);
	listen_port_prune(port, NULL, false);
	if (list_empty(&port->listeners))
		listen_port_drop_wildcard(port);
}

/* The address that stands for @listener when it is compared with others, or AF_UNSPEC */
static const union kdapl_addr *listener_main_address(const struct kdapl_listener *listener, bool v6)
{
	static const union kdapl_addr none;

	if (listener->addr.any.sa_family &&
	    listener->addr.any.sa_family != (v6 ? AF_INET6 : AF_INET))
		return &none;
	return listener->addr.any.sa_family && !listener_takes_family(listener) ?
	       &listener->addr : &listener->first[v6];
}

/* A listener on one address may join one on the whole family, except on its first. */
static bool listeners_conflict(const struct kdapl_listener *a, const struct kdapl_listener *b)
{
	if (a->hca->device != b->hca->device || a->hca->port != b->hca->port)
		return false;
	if (listener_takes_family(a) && listener_takes_family(b))
		return a->addr.any.sa_family == b->addr.any.sa_family;
	return kdapl_addr_same_host(listener_main_address(a, false),
				    listener_main_address(b, false)) ||
	       kdapl_addr_same_host(listener_main_address(a, true), listener_main_address(b, true));
}

static bool listener_has_address(const struct kdapl_listener *listener,
				 const struct kdapl_addr_table *table)
{
	const struct kdapl_addr_entry *entry;

	kdapl_for_each_addr(entry, table)
		if (kdapl_entry_is_on(entry, listener->hca) &&
		    listener_claim(listener, &entry->addr))
			return true;
	return false;
}

static int listen_port_add(struct kdapl_listen_port *port, struct kdapl_listener *listener)
{
	struct kdapl_addr_table *table __free(kdapl_addr_table) = NULL;
	struct kdapl_listener *other;
	int err = 0;

	if (!port->watch.netns)
		err = kdapl_netns_watch(&port->watch, port->net, kdapl_cm_wq);
	table = err ? ERR_PTR(err) : kdapl_addr_table_get(&port->watch);
	if (IS_ERR(table))
		return PTR_ERR(table);

	kdapl_hca_first_addresses(listener->hca, table, listener->first);
	/* One for a whole family can wait for an address, if it knows its port. */
	if (!listener_has_address(listener, table) &&
	    !(listener_takes_family(listener) && port->number))
		return -EADDRNOTAVAIL;
	list_for_each_entry(other, &port->listeners, link)
		if (listeners_conflict(listener, other))
			return -EADDRINUSE;

	down_write(&port->handlers);
	list_add_tail(&listener->link, &port->listeners);
	up_write(&port->handlers);
	err = listen_port_sync(port, table, listener);
	if (!err && !port->number)
		err = -EADDRNOTAVAIL;
	if (err) {
		listen_port_remove(port, listener);
		listen_port_sync(port, table, NULL);
	}
	return err;
}

/* With a @number of 0 the result is always new, and gets its number by the first bind. */
static struct kdapl_listen_port *listen_port_get(struct net *net, u16 number)
{
	struct kdapl_listen_port *port, *new = kzalloc(sizeof(*new), GFP_KERNEL);

	if (!new)
		return NULL;
	new->net = net;
	new->number = number;
	kdapl_mutex_init(&new->mutex);
	INIT_LIST_HEAD(&new->ids);
	INIT_LIST_HEAD(&new->listeners);
	init_rwsem(&new->handlers);
	INIT_DELAYED_WORK(&new->watch.work, listen_port_addresses_changed);

	spin_lock(&ports_lock);
	list_add_tail(&new->link, &ports);
	list_for_each_entry(port, &ports, link)
		if (port == new || (number && port->number == number && net_eq(port->net, net)))
			break;
	port->users++;
	if (port != new)
		list_del(&new->link);
	spin_unlock(&ports_lock);

	if (port != new)
		kfree(new);
	return port;
}

static void listen_port_put(struct kdapl_listen_port *port)
{
	bool last;

	spin_lock(&ports_lock);
	last = !--port->users;
	if (last)
		list_del(&port->link);
	spin_unlock(&ports_lock);
	if (last) {
		kdapl_netns_unwatch(&port->watch);
		WARN_ON_ONCE(port->wildcard || !list_empty(&port->ids));
		kfree(port);
	}
}

static int listener_open(struct kdapl_listener *listener, u16 number)
{
	struct kdapl_listen_port *port = listen_port_get(listener->hca->net, number);
	int err;

	if (!port)
		return -ENOMEM;
	kdapl_mutex_lock(&port->mutex);
	err = listen_port_add(port, listener);
	listener->port = port->number;
	if (!err) {
		kdapl_hca_get(listener->hca);
		listener->shared = port;
	}
	kdapl_mutex_unlock(&port->mutex);
	if (err)
		listen_port_put(port);
	return err;
}

/*
 * Listens on @addr, or on the adapter's first address of each family if that is NULL.
 * With a @port of 0, @listener->port returns a free one. @request may be called
 * before this returns, even if it then fails. @listener must be zeroed.
 */
int kdapl_listen(struct kdapl_listener *listener, struct kdapl_hca *hca,
		 const union kdapl_addr *addr, u16 port, kdapl_request_fn request)
{
	/* A port that rdma_cm finds free may be taken in TCP or the other family. */
	int tries = port ? 1 : PORT_TRIES, err;

	listener->hca = hca;
	listener->request = request;
	if (addr) {
		listener->addr = *addr;
		kdapl_addr_set_port(&listener->addr, 0);
	}
	kdapl_mutex_init(&listener->mutex);

	kdapl_mutex_lock(&listener->mutex);
	do {
		err = listener_open(listener, port);
	} while (err == -EADDRINUSE && --tries);
	kdapl_mutex_unlock(&listener->mutex);
	return err;
}

/*
 * No request is being handled on return. Any number of threads may call this after
 * kdapl_listen(), even a failed one; each must keep @listener's memory alive.
 */
void kdapl_listener_close(struct kdapl_listener *listener)
{
	struct kdapl_listen_port *port = NULL;

	kdapl_mutex_lock(&listener->mutex);
	swap(port, listener->shared);
	if (port) {
		kdapl_mutex_lock(&port->mutex);
		listen_port_remove(port, listener);
		kdapl_mutex_unlock(&port->mutex);
		listen_port_put(port);
		kdapl_hca_put(listener->hca);
	}
	kdapl_mutex_unlock(&listener->mutex);
}
