/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_LISTEN_H
#define KDAPL_OPENIB_LISTEN_H

#include "openib/conn.h"

struct kdapl_listen_port;
struct kdapl_listener;

/* Called from a CM handler. Returns 0 to take @conn, or an errno to have it rejected. */
typedef int (*kdapl_request_fn)(struct kdapl_listener *listener, struct kdapl_conn *conn);

/* Listens on one IP port of one adapter. */
struct kdapl_listener {
	struct kdapl_hca *hca;
	kdapl_request_fn request;
	u16 port;
	/* Without a port: one address, a wildcard for its family, or AF_UNSPEC for @first */
	union kdapl_addr addr;

	/* Guards @shared. Only kdapl_listen() and kdapl_listener_close() take it. */
	struct kdapl_mutex mutex;
	/* Set while the listener is open and holds a reference to @hca */
	struct kdapl_listen_port *shared;
	/* These change under @shared->mutex and @shared->handlers. */
	struct list_head link;
	union kdapl_addr first[2];
	bool moved;
};

int kdapl_listen(struct kdapl_listener *listener, struct kdapl_hca *hca,
		 const union kdapl_addr *addr, u16 port, kdapl_request_fn request);
void kdapl_listener_close(struct kdapl_listener *listener);

#endif
