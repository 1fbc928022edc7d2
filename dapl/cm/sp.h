/* SPDX-License-Identifier: GPL-2.0-only */
/* Service points. Guarded by ia->lock. */
#ifndef KDAPL_DAPL_CM_SP_H
#define KDAPL_DAPL_CM_SP_H

#include "dapl/ep/ep.h"
#include "openib/listen.h"

struct kdapl_sp {
	struct kdapl_object object;
	struct kdapl_listener listener;
	/* NULL once it takes no more requests */
	struct kdapl_evd_object *evd_obj;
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

extern const DAT_HANDLE_TYPE kdapl_sp_types[3];

void kdapl_sp_stop_accepting(struct kdapl_sp *sp);
void kdapl_sp_mark_dying(struct kdapl_sp *sp);
void kdapl_sp_queue_close(struct kdapl_sp *sp);
struct kdapl_sp *kdapl_sp_find(struct kdapl_ia *ia, DAT_CONN_QUAL qualifier);

#endif
