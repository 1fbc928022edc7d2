// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listening for connection requests.
 *
 * On InfiniBand and RoCE, the ids that listen on one IP port of one device share a listener
 * of ib_cm. cma_ib_req_handler() uses the id that it has looked up without a reference, and
 * only the destruction of the last of them waits for it: any other can be freed under a
 * request. So we avoid having two. Where a port would need them, one id on the wildcard
 * address takes both families for all its listeners, and we sort the requests ourselves.
 */
#include <linux/slab.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#include "openib/listen.h"

/* Bounds the handshakes that iWARP keeps in flight; the EVD bounds the rest. */
#define LISTEN_BACKLOG	256
#define PORT_TRIES	16
#define REBIND_INTERVAL	(HZ / 2)

/* All our listeners on one IP port of a network namespace */
struct kdapl_listen_port {
	/* ports_lock guards link and users. */
	struct list_head link;
	struct net *net;
	u16 number;
	unsigned int users;

	/* Guards the rest. */
	struct kdapl_mutex mutex;
	struct rdma_cm_id *wildcard;
	/* iWARP or another user of rdma_cm has an address here, which rules the wildcard out. */
	bool per_address;
	/* While a listener lacks its ids */
	struct delayed_work rebind_work;
	struct list_head listeners;
	/* Changes of @listeners take this too. The wildcard's handler holds it for reading. */
	struct rw_semaphore handlers;
};

static LIST_HEAD(ports);
static DEFINE_SPINLOCK(ports_lock);

static bool listener_serves(const struct kdapl_listener *listener, const struct ib_device *device,
			    u32 port_num, const union kdapl_addr *addr)
{
	return device == listener->hca->device && port_num == listener->hca->port &&
	       (kdapl_addr_same_host(addr, &listener->addrs[0]) ||
		kdapl_addr_same_host(addr, &listener->addrs[1]));
}

static int listener_take_request(struct kdapl_listener *listener, struct rdma_cm_id *id,
				 const struct rdma_cm_event *event)
{
	struct kdapl_conn *conn;
	int err;

	if (id->device != listener->hca->device || id->port_num != listener->hca->port)
		return -ENODEV;
	conn = kdapl_conn_alloc(listener->hca, GFP_NOIO);
	if (!conn)
		return -ENOMEM;
	kdapl_conn_adopt(conn, id, event);
	err = listener->request(listener, conn);
	if (err)
		kdapl_conn_free(conn);
	return err;
}

/*
 * An error from a handler makes rdma_cm destroy the new id with no further event, so a flood
 * leaves nothing behind. On InfiniBand that alone would look like the consumer's reject.
 */
static int listen_answer(struct rdma_cm_id *id, int err, u8 reason)
{
	if (err && rdma_cap_ib_cm(id->device, id->port_num))
		rdma_reject(id, NULL, 0, reason);
	return err;
}

static int listener_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct kdapl_listener *listener = id->context;

	/* A bond has failed over, perhaps to a port whose requests we refuse. */
	if (event->event == RDMA_CM_EVENT_ADDR_CHANGE)
		listener->hca->ops->failed(listener->hca, -ENETRESET);
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	return listen_answer(id, listener_take_request(listener, id, event),
			     IB_CM_REJ_NO_RESOURCES);
}

static int listen_port_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct kdapl_listen_port *port = id->context;
	u8 reason = IB_CM_REJ_INVALID_SERVICE_ID;
	struct kdapl_listener *listener;
	union kdapl_addr addr;
	int err = -ECONNREFUSED;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	kdapl_addr_copy(&addr, (struct sockaddr *)&id->route.addr.src_addr);
	if (addr.any.sa_family == AF_INET6)
		addr.v6.sin6_scope_id = id->route.addr.dev_addr.bound_dev_if;

	down_read(&port->handlers);
	list_for_each_entry(listener, &port->listeners, link) {
		if (listener_serves(listener, id->device, id->port_num, &addr)) {
			err = listener_take_request(listener, id, event);
			reason = IB_CM_REJ_NO_RESOURCES;
			break;
		}
	}
	up_read(&port->handlers);
	return listen_answer(id, err, reason);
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

/* Listens on @where, which must lead to @hca unless that is NULL. Sets @port->number if it is 0. */
static int listen_port_bind(struct kdapl_listen_port *port, struct rdma_cm_id *id,
			    const union kdapl_addr *where, const struct kdapl_hca *hca)
{
	union kdapl_addr addr = *where;
	int err;

	kdapl_addr_set_port(&addr, port->number);
	err = rdma_bind_addr(id, &addr.any);
	/* If the address is good, this says that no IP port was free, or a wildcard has it. */
	if (err == -EADDRNOTAVAIL && id->port_num)
		return -EADDRINUSE;
	if (err)
		return err == -ENODEV ? -EADDRNOTAVAIL : err;
	if (hca && (id->device != hca->device || id->port_num != hca->port))
		return -EADDRNOTAVAIL;

	kdapl_addr_copy(&addr, (struct sockaddr *)&id->route.addr.src_addr);
	return listen_port_set_number(port, kdapl_addr_port(&addr)) ?:
	       rdma_listen(id, LISTEN_BACKLOG);
}

static void listen_destroy_id(struct rdma_cm_id **id)
{
	if (*id)
		rdma_destroy_id(*id);
	*id = NULL;
}

static void listener_unbind(struct kdapl_listener *listener)
{
	/* The first address has most requests, so its id is the one that waits for them. */
	listen_destroy_id(&listener->ids[1]);
	listen_destroy_id(&listener->ids[0]);
}

/* Does nothing if the listener lacks that address, or has its id already. */
static int listener_bind_one(struct kdapl_listener *listener, struct kdapl_listen_port *port, int i)
{
	struct rdma_cm_id *id;
	int err;

	if (listener->ids[i] || listener->addrs[i].any.sa_family == AF_UNSPEC)
		return 0;
	id = rdma_create_id(port->net, listener_cm_event, listener, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	listener->ids[i] = id;
	err = listen_port_bind(port, id, &listener->addrs[i], listener->hca);
	/* It may be bound to another device, whose removal would wait for it. */
	if (err)
		listen_destroy_id(&listener->ids[i]);
	return err;
}

/* Gives @listener an id for each of its addresses. */
static int listener_bind(struct kdapl_listener *listener, struct kdapl_listen_port *port)
{
	int err = listener_bind_one(listener, port, 0);

	if (!err) {
		err = listener_bind_one(listener, port, 1);
		/* The second address may have gone since the open. */
		if (err == -EADDRNOTAVAIL)
			return 0;
	}
	if (err)
		listener_unbind(listener);
	return err;
}

/* Goes from the wildcard, if there is one, to ids for each listener. */
static void listen_port_split(struct kdapl_listen_port *port)
{
	struct kdapl_listener *listener;
	int i;

	listen_destroy_id(&port->wildcard);
	/* A listener outlasts the absence of its address, and a lack of memory. */
	list_for_each_entry(listener, &port->listeners, link)
		for (i = 0; i < ARRAY_SIZE(listener->ids); i++)
			if (listener_bind_one(listener, port, i))
				queue_delayed_work(kdapl_cm_wq, &port->rebind_work,
						   REBIND_INTERVAL);
}

static void listen_port_rebind_work(struct work_struct *work)
{
	struct kdapl_listen_port *port = container_of(work, typeof(*port), rebind_work.work);

	kdapl_mutex_lock(&port->mutex);
	if (!port->wildcard)
		listen_port_split(port);
	kdapl_mutex_unlock(&port->mutex);
}

/* Undoes listen_port_split(). A port that somebody else uses stays split, which is no error. */
static int listen_port_merge(struct kdapl_listen_port *port)
{
	const union kdapl_addr any = { .v6.sin6_family = AF_INET6 };
	bool any_number = !port->number;
	struct kdapl_listener *listener;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(port->net, listen_port_cm_event, port, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	port->wildcard = id;
	/* So far each of these ids is alone on its device. */
	list_for_each_entry(listener, &port->listeners, link)
		listener_unbind(listener);
	/* Where the kernel allows, it stays off iWARP devices, and so out of TCP's ports. */
	err = rdma_restrict_node_type(id, RDMA_NODE_IB_CA) ?: rdma_set_afonly(id, false) ?:
	      listen_port_bind(port, id, &any, NULL);
	if (!err)
		return 0;
	listen_port_split(port);
	/* kdapl_listen() tries another number. */
	if (any_number && err == -EADDRINUSE)
		return err;
	port->per_address = err != -ENOMEM && err != -EACCES;
	return port->per_address ? 0 : err;
}

/* Gets the ids ready for one more listener. */
static int listen_port_prepare(struct kdapl_listen_port *port, struct kdapl_listener *listener)
{
	bool two_ids = listener->addrs[1].any.sa_family != AF_UNSPEC;
	struct kdapl_hca *hca = listener->hca;
	struct kdapl_listener *other;
	int err;

	list_for_each_entry(other, &port->listeners, link) {
		if (listener_serves(other, hca->device, hca->port, &listener->addrs[0]) ||
		    listener_serves(other, hca->device, hca->port, &listener->addrs[1]))
			return -EADDRINUSE;
		two_ids |= other->hca->device == hca->device;
	}
	if (port->per_address || (!port->wildcard && (hca->iwarp || !two_ids))) {
		err = listener_bind(listener, port);
		port->per_address |= !err && hca->iwarp;
		return err;
	}

	/* First, so that a call with a bad address disturbs no other listener */
	err = kdapl_hca_has_address(hca, &listener->addrs[0]);
	if (!err || err == -ENOMEM)
		return err ?: -EADDRNOTAVAIL;
	if (hca->iwarp) {
		listen_port_split(port);
		err = listener_bind(listener, port);
		if (err)
			listen_port_merge(port);
		else
			port->per_address = true;
		return err;
	}
	err = port->wildcard ? 0 : listen_port_merge(port);
	if (err)
		return err;
	return port->wildcard ? 0 : listener_bind(listener, port);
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
	INIT_LIST_HEAD(&new->listeners);
	init_rwsem(&new->handlers);
	INIT_DELAYED_WORK(&new->rebind_work, listen_port_rebind_work);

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
		cancel_delayed_work_sync(&port->rebind_work);
		WARN_ON_ONCE(port->wildcard);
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
	err = listen_port_prepare(port, listener);
	listener->port = port->number;
	if (!err) {
		kdapl_hca_get(listener->hca);
		listener->shared = port;
		down_write(&port->handlers);
		list_add_tail(&listener->link, &port->listeners);
		up_write(&port->handlers);
	}
	kdapl_mutex_unlock(&port->mutex);
	if (err)
		listen_port_put(port);
	return err;
}

/*
 * Listens on @addr, or on both of the adapter's addresses if that is NULL.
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
	listener->addrs[0] = addr ? *addr : hca->addr[0];
	kdapl_addr_set_port(&listener->addrs[0], 0);
	if (!addr)
		listener->addrs[1] = hca->addr[1];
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
		down_write(&port->handlers);
		list_del(&listener->link);
		up_write(&port->handlers);
		listener_unbind(listener);
		if (list_empty(&port->listeners))
			listen_destroy_id(&port->wildcard);
		kdapl_mutex_unlock(&port->mutex);
		listen_port_put(port);
		kdapl_hca_put(listener->hca);
	}
	kdapl_mutex_unlock(&listener->mutex);
}
