// SPDX-License-Identifier: GPL-2.0-only
/* Listening for connection requests on one adapter. */
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#include "openib/conn.h"

/* Bounds the handshakes that iWARP keeps in flight; the EVD bounds the rest. */
#define LISTEN_BACKLOG	256
#define PORT_TRIES	16

static int take_request(struct kdapl_listener *listener, struct rdma_cm_id *id,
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

static int listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct kdapl_listener *listener = id->context;
	int err;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	atomic_inc(&listener->arrivals);
	/*
	 * An error makes rdma_cm destroy the new id with no further event, so a
	 * flood leaves nothing behind. On InfiniBand that alone would look like
	 * the consumer's reject.
	 */
	err = take_request(listener, id, event);
	if (err && rdma_cap_ib_cm(id->device, id->port_num))
		rdma_reject(id, NULL, 0, IB_CM_REJ_NO_RESOURCES);
	return err;
}

static int bind_one(struct kdapl_listener *listener, int index, const union kdapl_addr *where)
{
	struct kdapl_hca *hca = listener->hca;
	union kdapl_addr addr = *where;
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(hca->net, listener_event, listener, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	listener->ids[index] = id;

	kdapl_addr_set_port(&addr, listener->port);
	err = rdma_bind_addr(id, &addr.any);
	/* If it found the adapter's port, the address is good and no IP port was free. */
	if (err == -EADDRNOTAVAIL && !listener->port && id->port_num)
		return -EADDRINUSE;
	if (err)
		return err == -ENODEV ? -EADDRNOTAVAIL : err;
	if (id->device != hca->device || id->port_num != hca->port)
		return -EADDRNOTAVAIL;

	kdapl_addr_copy(&addr, (struct sockaddr *)&id->route.addr.src_addr);
	listener->port = kdapl_addr_port(&addr);
	return rdma_listen(id, LISTEN_BACKLOG);
}

static int bind_all(struct kdapl_listener *listener, const union kdapl_addr *addr)
{
	const union kdapl_addr *own = listener->hca->addr;
	int err;

	err = bind_one(listener, 0, addr ?: &own[0]);
	if (err || addr || own[1].any.sa_family == AF_UNSPEC)
		return err;
	/* The second address is a bonus, and may have gone since the open. */
	err = bind_one(listener, 1, &own[1]);
	return err == -EADDRNOTAVAIL ? 0 : err;
}

/* Gives @id an address that no request is for. */
static void hide(struct rdma_cm_id *id)
{
	union kdapl_addr *addr = (union kdapl_addr *)&id->route.addr.src_addr;

	if (addr->any.sa_family == AF_INET)
		addr->v4.sin_addr.s_addr = htonl(INADDR_BROADCAST);
	else if (addr->any.sa_family == AF_INET6)
		memset(&addr->v6.sin6_addr, 0xff, sizeof(addr->v6.sin6_addr));
}

/*
 * On InfiniBand and RoCE, rdma_cm looks up the listener of a request under RCU,
 * and then waits for its mutex without a reference. Only the destruction of the
 * last id on a port waits for such requests; an earlier one, such as that of our
 * second address, is freed beneath them. So we end the lookups and let them pass.
 */
static void await_requests(struct kdapl_listener *listener, int count)
{
	int seen, i;

	for (i = 0; i < count; i++)
		hide(listener->ids[i]);
	do {
		seen = atomic_read(&listener->arrivals);
		synchronize_rcu();
		for (i = 0; i < count; i++) {
			rdma_lock_handler(listener->ids[i]);
			rdma_unlock_handler(listener->ids[i]);
		}
	} while (atomic_read(&listener->arrivals) != seen);
}

static void unbind_all(struct kdapl_listener *listener)
{
	int count = !!listener->ids[0] + !!listener->ids[1];

	if (count && !listener->hca->quirks.iwarp)
		await_requests(listener, count);
	/* The adapter's own address goes last, so that rdma_cm waits for its requests too. */
	while (count--) {
		rdma_destroy_id(listener->ids[count]);
		listener->ids[count] = NULL;
	}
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
	kdapl_mutex_init(&listener->mutex);

	kdapl_mutex_lock(&listener->mutex);
	do {
		listener->port = port;
		err = bind_all(listener, addr);
		if (err)
			unbind_all(listener);
	} while (err == -EADDRINUSE && --tries);
	if (!err) {
		kdapl_hca_get(hca);
		listener->open = true;
	}
	kdapl_mutex_unlock(&listener->mutex);
	return err;
}

/*
 * No request is being handled on return. Any number of threads may call this after
 * kdapl_listen(), even a failed one; each must keep @listener's memory alive.
 */
void kdapl_listener_close(struct kdapl_listener *listener)
{
	kdapl_mutex_lock(&listener->mutex);
	if (listener->open) {
		listener->open = false;
		unbind_all(listener);
		kdapl_hca_put(listener->hca);
	}
	kdapl_mutex_unlock(&listener->mutex);
}
