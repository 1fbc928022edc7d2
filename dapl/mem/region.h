/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_MEM_REGION_H
#define KDAPL_DAPL_MEM_REGION_H

#include "dapl/core/ia.h"
#include "openib/dma.h"

/* Memory as the consumer described it, and its mapping for the device */
struct kdapl_region {
	struct scatterlist *sgl;
	int room;
	int nents;
	/* Device segments; 0 while it is not mapped */
	int mapped;
	/* The consumer has done the mapping. */
	bool premapped;
	/* Bytes of the list that come before the region */
	u32 offset;
	u64 length;
	u64 address;
};

DAT_RETURN kdapl_check_mem_type(DAT_MEM_TYPE type);
DAT_RETURN kdapl_region_describe(struct kdapl_region *region, struct kdapl_ia *ia,
				 DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION description,
				 DAT_VLEN length);
int kdapl_region_alloc(struct kdapl_region *region, int entries);
int kdapl_region_map(struct kdapl_region *region, struct kdapl_hca *hca);
void kdapl_region_unmap(struct kdapl_region *region, struct kdapl_hca *hca, bool copy_back);
bool kdapl_region_contiguous(const struct kdapl_region *region);

#endif
