/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_CORE_EVD_OBJECT_H
#define KDAPL_DAPL_CORE_EVD_OBJECT_H

#include "dapl/core/ia.h"
#include "evd/evd.h"

/* An EVD as the consumer knows it */
struct kdapl_evd_object {
	struct kdapl_object object;
	DAT_EVD_FLAGS streams;
	/* The number of EP queues that complete here, and the notification flags that they share */
	u32 queues;
	DAT_COMPLETION_FLAGS queue_mode;
	/* Connection requests among its events */
	atomic_t requests;
	/* The IAs whose async EVD this is, under async_lock */
	struct list_head ias;
	struct kdapl_event async_events[KDAPL_EVD_ERRORS];
	/* What the running upcall has pinned, under evd.lock */
	struct kdapl_object *pinned;
	struct kdapl_evd evd;
};

/* An EVD of @ia that takes one of @streams, or NULL */
static inline struct kdapl_evd_object *kdapl_evd_find(struct kdapl_ia *ia, DAT_EVD_HANDLE handle,
						      DAT_EVD_FLAGS streams)
{
	struct kdapl_evd_object *evd_obj = kdapl_find_in(ia, handle, EVD);

	return evd_obj && evd_obj->streams & streams ? evd_obj : NULL;
}

#endif
