/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_MEM_PZ_H
#define KDAPL_DAPL_MEM_PZ_H

#include "dapl/core/ia.h"
#include "openib/pd.h"

struct kdapl_pz {
	struct kdapl_object object;
	/* NULL once the device is gone */
	struct kdapl_pd *pd;
	u32 local_key;
	/* Under ia->mutex */
	struct list_head eps;
	/* See pool.h. */
	struct kdapl_pool_chunk *pool;
	u32 pool_size;

	/* Serialises the making and freeing of MRs, which EP workers do too. */
	struct kdapl_mutex key_mutex;
	/* Keys whose MR could not be replaced yet */
	struct list_head keys_without_mr;
	struct delayed_work realloc_work;
};

struct kdapl_pd *kdapl_pz_leave_device(struct kdapl_pz *pz);
void kdapl_pz_close_pd(struct kdapl_ia *ia, struct kdapl_pd *pd);
void kdapl_pz_destroy(struct kdapl_pz *pz);

#endif
