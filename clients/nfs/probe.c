// SPDX-License-Identifier: GPL-2.0-only
/*
 * Telling a slow server from a dead one. If a server crashes after its adapter has
 * taken our calls, nothing is on the wire, and they would wait for their timeouts.
 * An empty RDMA Write asks the server's adapter alone, and needs no key or credit.
 */

#include "transport.h"

/* Seconds without an event, while calls are in flight */
#define PROBE_AFTER	2
#define GIVE_UP_AFTER	7

static void kdnfs_probe_send(struct kdnfs_conn *conn)
{
	/* Some iWARP adapters give key 0 a meaning of its own. */
	static const DAT_RMR_TRIPLET nowhere = { .rmr_context = 1 };

	WRITE_ONCE(conn->probing, true);
	if (dat_ep_post_rdma_write(conn->ep, 0, NULL, (DAT_DTO_COOKIE){}, &nowhere,
				   DAT_COMPLETION_DEFAULT_FLAG))
		kdnfs_xprt_force_disconnect(conn->xprt, "a probe was refused");
}

void kdnfs_probe_work(struct work_struct *work)
{
	struct kdnfs_conn *conn = container_of(work, struct kdnfs_conn, probe_work.work);
	unsigned int events = READ_ONCE(conn->events);
	struct rpc_xprt *rpc = &conn->xprt->rpc;
	bool busy;

	spin_lock(&rpc->queue_lock);
	conn->probe_armed = false;
	busy = conn->in_flight && !conn->closed;
	if (busy)
		kdnfs_probe_arm(conn);
	spin_unlock(&rpc->queue_lock);

	if (!busy || events != conn->events_seen) {
		conn->events_seen = events;
		conn->silence = 0;
	} else if (++conn->silence >= GIVE_UP_AFTER) {
		kdnfs_xprt_force_disconnect(conn->xprt, "the server's adapter does not answer");
	} else if (conn->silence >= PROBE_AFTER && !READ_ONCE(conn->probing)) {
		kdnfs_probe_send(conn);
	}
}
