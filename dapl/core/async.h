/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_CORE_ASYNC_H
#define KDAPL_DAPL_CORE_ASYNC_H

#include "dapl/core/evd_object.h"

bool kdapl_async_attach(struct kdapl_ia *ia, DAT_EVD_HANDLE handle);
void kdapl_async_detach(struct kdapl_ia *ia);
void kdapl_async_detach_all(struct kdapl_evd_object *evd_obj);
DAT_EVD_HANDLE kdapl_async_handle(struct kdapl_ia *ia);
void kdapl_async_post(struct kdapl_object *object, struct kdapl_event *event,
		      DAT_EVENT_NUMBER number, DAT_COUNT reason, int err);
void kdapl_async_withdraw(struct kdapl_object *object, struct kdapl_event *events, int count);

static inline void kdapl_ia_announce(struct kdapl_ia *ia, enum kdapl_ia_event event, int err)
{
	kdapl_async_post(&ia->object, &ia->async_events[event], DAT_ASYNC_ERROR_IA_CATASTROPHIC,
			 DAT_IA_CATASTROPHIC_ERROR, err);
}

#endif
