/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_DMA_H
#define KDAPL_OPENIB_DMA_H

#include <linux/scatterlist.h>

#include "openib/hca.h"

enum kdapl_sync {
	/* The device is going to read. */
	KDAPL_SYNC_SOURCE,
	/* The device is going to write. */
	KDAPL_SYNC_SINK,
	/* The device has written. */
	KDAPL_SYNC_ARRIVED,
};

/* A place in a list of device segments */
struct kdapl_sg_cursor {
	struct scatterlist *sg;
	int nents;
	u64 offset;
};

int kdapl_dma_init(struct kdapl_hca *hca);
int kdapl_dma_probe(struct kdapl_hca *hca);
void kdapl_dma_exit(struct kdapl_hca *hca);
int kdapl_dma_map(struct kdapl_hca *hca, struct scatterlist *sgl, int nents,
		  enum dma_data_direction direction);
void kdapl_dma_unmap(struct kdapl_hca *hca, struct scatterlist *sgl, int nents,
		     enum dma_data_direction direction, bool copy_back);
void kdapl_dma_sync(struct kdapl_hca *hca, u64 address, u32 length, enum kdapl_sync why);
void kdapl_dma_sync_sg(struct kdapl_hca *hca, struct kdapl_sg_cursor from, u32 length,
		       enum kdapl_sync why);
void kdapl_sg_cursor_advance(struct kdapl_sg_cursor *cursor, u32 length);

int kdapl_mapping_add_listed(struct kdapl_hca *hca, struct dat_mapping *mapping,
			     struct page *page, size_t offset);
void kdapl_mapping_remove_listed(struct kdapl_hca *hca, struct dat_mapping *mapping);
void kdapl_dma_unmap_all(struct kdapl_hca *hca);

/* Under RCU: maps @mapping's scatterlist, or @page if it has none. */
static inline int kdapl_mapping_add(struct kdapl_hca *hca, struct dat_mapping *mapping,
				    struct page *page, size_t offset)
{
	if (hca->mappings)
		return kdapl_mapping_add_listed(hca, mapping, page, offset);
	if (unlikely(kdapl_hca_gone(hca)))
		return -ENODEV;

	/* A software device's addresses are the kernel's, and need no undoing. */
	if (mapping->sgl) {
		mapping->nents = ib_dma_map_sg(hca->device, mapping->sgl, mapping->size,
					       mapping->direction);
		mapping->address = sg_dma_address(mapping->sgl);
	} else {
		mapping->address = ib_dma_map_page(hca->device, page, offset, mapping->size,
						   mapping->direction);
		mapping->nents = 1;
	}
	return 0;
}

static inline void kdapl_mapping_remove(struct kdapl_hca *hca, struct dat_mapping *mapping)
{
	if (hca->mappings && mapping->nents)
		kdapl_mapping_remove_listed(hca, mapping);
	mapping->nents = 0;
}

/* The device segments of @mapping. One of a page has no list, and is described in @single. */
static inline struct kdapl_sg_cursor kdapl_mapping_cursor(const struct dat_mapping *mapping,
							  struct scatterlist *single)
{
	if (mapping->sgl)
		return (struct kdapl_sg_cursor) { mapping->sgl, mapping->nents };
	sg_init_table(single, 1);
	sg_dma_address(single) = mapping->address;
	sg_dma_len(single) = mapping->size;
	return (struct kdapl_sg_cursor) { single, 1 };
}

#endif
