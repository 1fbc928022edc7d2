/* SPDX-License-Identifier: GPL-2.0-only */
/* Service points and connection requests. The IA's spinlock guards both. */
#ifndef KDAPL_DAPL_SP_H
#define KDAPL_DAPL_SP_H

#include "dapl/ep.h"

struct kdapl_sp {
	struct kdapl_object object;
	struct kdapl_listener listener;
	/* NULL once it takes no more requests */
	struct kdapl_dispatcher *dispatcher;
	/* An RSP's EP, until the request takes it over */
	struct kdapl_ep *ep;
	bool makes_eps;
	/* Closes the listener for those who cannot wait. */
	struct work_struct close_work;
	unsigned long closing;

	DAT_CONN_QUAL qualifier;
	DAT_EVD_HANDLE evd_handle;
	DAT_EP_HANDLE ep_handle;
	DAT_COMM comm;
	union kdapl_addr address;
};

struct kdapl_cr {
	struct kdapl_object object;
	/* Holds a reference while it is queued. */
	struct kdapl_notice notice;
	/* NULL once it is answered, or the device is gone */
	struct kdapl_conn *conn;
	struct kdapl_ep *ep;
	/* Where its event is queued */
	struct kdapl_dispatcher *dispatcher;
	/* If that is dropped, so that nobody will answer it */
	struct llist_node orphan_link;

	DAT_HANDLE sp_handle;
	DAT_EP_HANDLE ep_handle;
	DAT_CONN_QUAL qualifier;
	/* Copies, so that a query does not race with the end of the connection */
	union kdapl_addr local;
	union kdapl_addr remote;
	u8 data_size;
	u8 data[KDAPL_PRIVATE_DATA_ROOM];
};

extern const DAT_HANDLE_TYPE kdapl_sp_types[3];

void kdapl_sp_stop_taking(struct kdapl_sp *sp);
void kdapl_sp_retire(struct kdapl_sp *sp);
void kdapl_sp_close_soon(struct kdapl_sp *sp);
struct kdapl_sp *kdapl_sp_find(struct kdapl_ia *ia, DAT_CONN_QUAL qualifier);

int kdapl_cr_arrived(struct kdapl_listener *listener, struct kdapl_conn *conn);
void kdapl_cr_reject_orphans(struct kdapl_ia *ia);
void kdapl_cr_reject_all(struct kdapl_ia *ia);
void kdapl_cr_hang_up_all(struct kdapl_ia *ia);

/* Under the IA's spinlock: an RSP or its request lets go of the consumer's EP. */
static inline void kdapl_ep_unreserve(struct kdapl_ep *ep)
{
	spin_lock(&ep->lock);
	if (ep->state != DAT_EP_STATE_DISCONNECTED)
		kdapl_ep_set_state(ep, DAT_EP_STATE_UNCONNECTED);
	spin_unlock(&ep->lock);
}

#endif
