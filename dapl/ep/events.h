/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_EP_EVENTS_H
#define KDAPL_DAPL_EP_EVENTS_H

#include "dapl/ep/ep.h"

int kdapl_ep_list_evds(const struct kdapl_ep_config *config,
		       struct kdapl_evd_object *evds[KDAPL_EP_EVDS]);
void kdapl_ep_empty_cqs(struct kdapl_ep *ep);
struct kdapl_producer *kdapl_ep_withdraw_locked(struct kdapl_ep *ep, struct kdapl_evd *evd);
void kdapl_ep_withdraw(struct kdapl_ep *ep, struct kdapl_evd *evd);
void kdapl_ep_report_watermark(struct kdapl_ep *ep);

/* NULL if @ep does not use @evd, or has withdrawn its events from it */
static inline struct kdapl_producer *kdapl_ep_producer(struct kdapl_ep *ep,
						       const struct kdapl_evd *evd)
{
	int i;

	for (i = 0; i < KDAPL_EP_EVDS; i++)
		if (READ_ONCE(ep->producers[i].evd) == evd)
			return &ep->producers[i];
	return NULL;
}

#endif
