/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_CM_CR_H
#define KDAPL_DAPL_CM_CR_H

#include "dapl/cm/sp.h"

/* A connection request. Guarded by ia->lock. */
struct kdapl_cr {
	struct kdapl_object object;
	/* Holds a reference to the CR while it is queued. */
	struct kdapl_indirect_event indirect;
	/* NULL once the CR is answered, or the device is gone */
	struct kdapl_conn *conn;
	struct kdapl_ep *ep;
	/* Where its event is queued */
	struct kdapl_evd_object *evd_obj;
	/* In ia->orphaned_crs if the event is dropped, since nobody will answer the CR then */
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

int kdapl_cr_arrived(struct kdapl_listener *listener, struct kdapl_conn *conn);
void kdapl_cr_reject_orphans(struct kdapl_ia *ia);
void kdapl_cr_reject_all(struct kdapl_ia *ia);
void kdapl_cr_hang_up_all(struct kdapl_ia *ia);

#endif
