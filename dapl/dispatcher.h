/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_DISPATCHER_H
#define KDAPL_DAPL_DISPATCHER_H

#include "dapl/ia.h"
#include "evd/evd.h"

/* An EVD as the consumer knows it */
struct kdapl_dispatcher {
	struct kdapl_object object;
	DAT_EVD_FLAGS streams;
	/* The EP queues that feed it, and the way to notify that they agree on */
	u32 queues;
	DAT_COMPLETION_FLAGS queue_mode;
	/* Connection requests among its events */
	atomic_t requests;
	/* The IAs whose async EVD it is; async.c's */
	struct list_head ias;
	struct kdapl_event async_events[KDAPL_TROUBLES];
	/* What the running upcall has pinned, under the EVD's lock */
	struct kdapl_object *named;
	struct kdapl_evd evd;
};

struct kdapl_dispatcher *kdapl_dispatcher_create_async(struct kdapl_ia *ia, DAT_COUNT length);
struct kdapl_dispatcher *kdapl_dispatcher_find(struct kdapl_ia *ia, DAT_EVD_HANDLE handle,
					       DAT_EVD_FLAGS streams);
void kdapl_dispatcher_stop(struct kdapl_dispatcher *dispatcher);

#endif
