/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_SRQ_H
#define KDAPL_OPENIB_SRQ_H

#include "openib/pd.h"

/* Counted, because an abandoned connection attempt can outlive its SRQ. */
struct kdapl_device_srq {
	struct ib_srq *srq;
	struct kdapl_pd *pd;
	struct kref ref;
	bool failed;
};

struct kdapl_device_srq *kdapl_device_srq_create(struct kdapl_pd *pd, u32 size, u32 segments);
void kdapl_device_srq_put(struct kdapl_device_srq *rq);

static inline int kdapl_device_srq_max_segments(const struct kdapl_hca *hca)
{
	return min_t(u32, hca->device->attrs.max_srq_sge, KDAPL_MAX_SEGMENTS);
}

#endif
