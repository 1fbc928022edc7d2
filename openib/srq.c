// SPDX-License-Identifier: GPL-2.0-only
/* The device's side of a shared receive queue. */
#include <linux/slab.h>

#include "openib/srq.h"

/* The QPs on a failed SRQ fail too, and report that themselves. */
static void device_srq_event(struct ib_event *event, void *context)
{
	struct kdapl_device_srq *rq = context;

	if (event->event == IB_EVENT_SRQ_ERR)
		WRITE_ONCE(rq->failed, true);
}

struct kdapl_device_srq *kdapl_device_srq_create(struct kdapl_pd *pd, u32 size, u32 segments)
{
	struct ib_srq_init_attr init = {
		.event_handler = device_srq_event,
		.attr = { .max_wr = size, .max_sge = max(segments, 1U) },
		.srq_type = IB_SRQT_BASIC,
	};
	struct kdapl_device_srq *rq;
	int err;

	rq = kzalloc(sizeof(*rq), GFP_KERNEL);
	if (!rq)
		return ERR_PTR(-ENOMEM);
	init.srq_context = rq;
	rq->srq = ib_create_srq(pd->pd, &init);
	if (IS_ERR(rq->srq)) {
		err = PTR_ERR(rq->srq);
		kfree(rq);
		return ERR_PTR(err);
	}
	kref_init(&rq->ref);
	rq->pd = kdapl_pd_get(pd);
	return rq;
}

static void device_srq_release(struct kref *ref)
{
	struct kdapl_device_srq *rq = container_of(ref, struct kdapl_device_srq, ref);

	ib_destroy_srq(rq->srq);
	kdapl_pd_put(rq->pd);
	kfree(rq);
}

void kdapl_device_srq_put(struct kdapl_device_srq *rq)
{
	kref_put(&rq->ref, device_srq_release);
}
