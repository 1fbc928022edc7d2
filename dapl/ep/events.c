// SPDX-License-Identifier: GPL-2.0-only
/* An EP and its EVDs: bringing its events in, and taking them back. */
#include "dapl/core/async.h"
#include "dapl/ep/events.h"

/* Puts the distinct EVDs of @config into @evds, and returns their number. */
int kdapl_ep_list_evds(const struct kdapl_ep_config *config,
		       struct kdapl_evd_object *evds[KDAPL_EP_EVDS])
{
	int count = 0;

	if (config->request_evd)
		evds[count++] = config->request_evd;
	if (config->recv_evd && config->recv_evd != config->request_evd)
		evds[count++] = config->recv_evd;
	if (config->connect_evd && config->connect_evd != config->request_evd &&
	    config->connect_evd != config->recv_evd)
		evds[count++] = config->connect_evd;
	return count;
}

void kdapl_ep_empty_cqs(struct kdapl_ep *ep)
{
	if (ep->config.request_evd)
		kdapl_evd_empty_cq(&ep->config.request_evd->evd, &ep->requests.cq_user);
	if (ep->config.recv_evd)
		kdapl_evd_empty_cq(&ep->config.recv_evd->evd, &ep->receives.cq_user);
}

/* For an EP that makes no more events. Leaves its indirect events to kdapl_evd_drop_indirect(). */
struct kdapl_producer *kdapl_ep_withdraw_locked(struct kdapl_ep *ep, struct kdapl_evd *evd)
{
	struct kdapl_producer *producer = kdapl_ep_producer(ep, evd);
	unsigned long flags;
	u64 most;

	lockdep_assert_held(&ep->lock);

	kdapl_evd_lock(evd, flags);
	most = ep->requests.operations + ep->receives.operations + ep->room.nr_events;
	most -= kdapl_queue_leave_backlog(&ep->requests, evd);
	most -= kdapl_queue_leave_backlog(&ep->receives, evd);
	if (producer)
		kdapl_evd_withdraw(producer, most);
	kdapl_evd_unlock(evd, flags);
	return producer;
}

/* Drops the events in @evd of an EP that makes no more. Sleeps. */
void kdapl_ep_withdraw(struct kdapl_ep *ep, struct kdapl_evd *evd)
{
	struct kdapl_producer *producer;

	spin_lock_irq(&ep->lock);
	producer = kdapl_ep_withdraw_locked(ep, evd);
	spin_unlock_irq(&ep->lock);
	if (producer)
		kdapl_evd_drop_indirect(evd, producer);
}

void kdapl_ep_report_watermark(struct kdapl_ep *ep)
{
	/* So that a dat_ep_set_watermark() that finds nothing due finds the event */
	lockdep_assert_held(&ep->lock);

	if (kdapl_srq_ep_watermark_due(&ep->srq_ep))
		kdapl_async_post(&ep->object, &ep->async_events[KDAPL_EP_SOFT_WATERMARK],
				 DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR,
				 DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT, 0);
}
