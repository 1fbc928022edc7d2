/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_PD_H
#define KDAPL_OPENIB_PD_H

#include <linux/kref.h>

#include "openib/hca.h"
#include "openib/mutex.h"

struct kdapl_loopback;

/* Counted, because an abandoned connection attempt can outlive its PZ. */
struct kdapl_pd {
	struct ib_pd *pd;
	struct kdapl_hca *hca;
	struct kref ref;

	/* Guards the rest. Only kdapl_loopback_register() takes it. */
	struct kdapl_mutex loopback_mutex;
	struct kdapl_loopback *loopback;
	/* How often @loopback has failed to connect or timed out, and the last error */
	unsigned int loopback_failures;
	int loopback_err;
};

/*
 * The list of a work request without segments. It cannot be NULL, for cxgb4 reads its first
 * entry. Nor can it be stale, for irdma hands that entry to the device.
 */
extern struct ib_sge kdapl_no_sge;

struct kdapl_pd *kdapl_pd_create(struct kdapl_hca *hca);
void kdapl_pd_put(struct kdapl_pd *pd);

static inline struct kdapl_pd *kdapl_pd_get(struct kdapl_pd *pd)
{
	kref_get(&pd->ref);
	return pd;
}

#endif
