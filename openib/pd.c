// SPDX-License-Identifier: GPL-2.0-only
/* Protection domains. */
#include <linux/slab.h>

#include "openib/pd.h"

struct ib_sge kdapl_no_sge __ro_after_init;

struct kdapl_pd *kdapl_pd_create(struct kdapl_hca *hca)
{
	struct kdapl_pd *pd;
	int err;

	pd = kzalloc(sizeof(*pd), GFP_KERNEL);
	if (!pd)
		return ERR_PTR(-ENOMEM);
	pd->pd = ib_alloc_pd(hca->device, 0);
	if (IS_ERR(pd->pd)) {
		err = PTR_ERR(pd->pd);
		kfree(pd);
		return ERR_PTR(err);
	}
	kref_init(&pd->ref);
	kdapl_mutex_init(&pd->loopback_mutex);
	pd->hca = hca;
	kdapl_hca_get(hca);
	return pd;
}

static void pd_release(struct kref *ref)
{
	struct kdapl_pd *pd = container_of(ref, struct kdapl_pd, ref);
	struct kdapl_hca *hca = pd->hca;

	ib_dealloc_pd(pd->pd);
	kfree(pd);
	kdapl_hca_put(hca);
}

void kdapl_pd_put(struct kdapl_pd *pd)
{
	kref_put(&pd->ref, pd_release);
}
