// SPDX-License-Identifier: GPL-2.0-only
/* DMA mappings and syncs. */
#include <linux/percpu.h>

#include "openib/dma.h"

/* The consumer's mappings, listed per CPU so that its queues share no lock */
struct kdapl_map_list {
	/* Also held across the (un)mapping, so that kdapl_dma_unmap_all() waits for it. */
	spinlock_t lock;
	struct hlist_head head;
};

/* The DMA API answers per address, so ask about a page that stands for all. */
int kdapl_dma_probe(struct kdapl_hca *hca)
{
	struct device *dma_device = hca->device->dma_device;
	dma_addr_t address;
	struct page *page;
	int err;

	if (ib_uses_virt_dma(hca->device))
		return 0;
	page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!page)
		return -ENOMEM;
	address = dma_map_page(dma_device, page, 0, PAGE_SIZE, DMA_TO_DEVICE);
	err = dma_mapping_error(dma_device, address);
	if (!err) {
		hca->need_sync = dma_need_sync(dma_device, address) ||
				 dma_addressing_limited(dma_device);
		dma_unmap_page(dma_device, address, PAGE_SIZE, DMA_TO_DEVICE);
	}
	__free_page(page);
	return err;
}

int kdapl_dma_init(struct kdapl_hca *hca)
{
	int cpu;

	/* Software devices use kernel addresses: nothing to sync or undo. */
	if (ib_uses_virt_dma(hca->device))
		return 0;

	hca->mappings = alloc_percpu(struct kdapl_map_list);
	if (!hca->mappings)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		spin_lock_init(&per_cpu_ptr(hca->mappings, cpu)->lock);
	return 0;
}

void kdapl_dma_exit(struct kdapl_hca *hca)
{
	free_percpu(hca->mappings);
}

/*
 * Returns the number of device segments, or 0. Regions may overlap, which the
 * DMA API allows only to callers that do their own syncs.
 */
int kdapl_dma_map(struct kdapl_hca *hca, struct scatterlist *sgl, int nents,
		  enum dma_data_direction direction)
{
	int mapped = ib_dma_map_sg_attrs(hca->device, sgl, nents, direction,
					 DMA_ATTR_SKIP_CPU_SYNC);

	if (mapped && hca->need_sync)
		dma_sync_sg_for_device(hca->device->dma_device, sgl, nents, direction);
	return mapped;
}

void kdapl_dma_unmap(struct kdapl_hca *hca, struct scatterlist *sgl, int nents,
		     enum dma_data_direction direction, bool copy_back)
{
	ib_dma_unmap_sg_attrs(hca->device, sgl, nents, direction,
			      copy_back ? 0 : DMA_ATTR_SKIP_CPU_SYNC);
}

/* Page by page: behind an IOMMU, a device segment is not contiguous in memory. */
void kdapl_dma_sync(struct kdapl_hca *hca, u64 address, u32 length, enum kdapl_sync why)
{
	struct ib_device *device = hca->device;

	while (length) {
		u32 part = min_t(u32, length, PAGE_SIZE - offset_in_page(address));

		if (why == KDAPL_SYNC_ARRIVED)
			ib_dma_sync_single_for_cpu(device, address, part, DMA_FROM_DEVICE);
		else if (why == KDAPL_SYNC_SINK)
			ib_dma_sync_single_for_device(device, address, part, DMA_FROM_DEVICE);
		else
			ib_dma_sync_single_for_device(device, address, part, DMA_TO_DEVICE);
		address += part;
		length -= part;
	}
}

void kdapl_dma_sync_sg(struct kdapl_hca *hca, struct kdapl_sg_cursor from, u32 length,
		       enum kdapl_sync why)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(from.sg, sg, from.nents, i) {
		u32 part;

		if (!length)
			break;
		if (from.offset >= sg_dma_len(sg)) {
			from.offset -= sg_dma_len(sg);
			continue;
		}
		part = min_t(u32, length, sg_dma_len(sg) - from.offset);
		kdapl_dma_sync(hca, sg_dma_address(sg) + from.offset, part, why);
		from.offset = 0;
		length -= part;
	}
}

static int mapping_map(struct kdapl_hca *hca, struct dat_mapping *mapping, struct page *page,
		       size_t offset)
{
	struct device *dma_device = hca->device->dma_device;

	if (kdapl_hca_gone(hca))
		return -ENODEV;

	if (mapping->sgl) {
		mapping->nents = kdapl_dma_map(hca, mapping->sgl, mapping->size,
					       mapping->direction);
		mapping->address = sg_dma_address(mapping->sgl);
		return mapping->nents ? 0 : -ENOMEM;
	}

	mapping->address = dma_map_page_attrs(dma_device, page, offset, mapping->size,
					      mapping->direction, DMA_ATTR_SKIP_CPU_SYNC);
	if (dma_mapping_error(dma_device, mapping->address))
		return -ENOMEM;
	dma_sync_single_for_device(dma_device, mapping->address, mapping->size, mapping->direction);
	mapping->nents = 1;
	return 0;
}

static void mapping_unmap(struct kdapl_hca *hca, struct dat_mapping *mapping)
{
	bool copy_back = mapping->direction == DMA_FROM_DEVICE;

	hlist_del_init(&mapping->node);
	if (mapping->sgl)
		kdapl_dma_unmap(hca, mapping->sgl, mapping->size, mapping->direction,
				copy_back);
	else
		dma_unmap_page_attrs(hca->device->dma_device, mapping->address, mapping->size,
				     mapping->direction, copy_back ? 0 : DMA_ATTR_SKIP_CPU_SYNC);
}

int kdapl_mapping_add_listed(struct kdapl_hca *hca, struct dat_mapping *mapping,
			     struct page *page, size_t offset)
{
	struct kdapl_map_list *list;
	unsigned long flags;
	int err;

	mapping->cpu = raw_smp_processor_id();
	list = per_cpu_ptr(hca->mappings, mapping->cpu);
	spin_lock_irqsave(&list->lock, flags);
	err = mapping_map(hca, mapping, page, offset);
	if (!err)
		hlist_add_head(&mapping->node, &list->head);
	spin_unlock_irqrestore(&list->lock, flags);
	return err;
}

void kdapl_mapping_remove_listed(struct kdapl_hca *hca, struct dat_mapping *mapping)
{
	struct kdapl_map_list *list = per_cpu_ptr(hca->mappings, mapping->cpu);
	unsigned long flags;

	spin_lock_irqsave(&list->lock, flags);
	if (!hlist_unhashed(&mapping->node))
		mapping_unmap(hca, mapping);
	spin_unlock_irqrestore(&list->lock, flags);
}

static bool mapping_unmap_first(struct kdapl_hca *hca, struct kdapl_map_list *list)
{
	struct dat_mapping *mapping;

	spin_lock_irq(&list->lock);
	mapping = hlist_entry_safe(list->head.first, struct dat_mapping, node);
	if (mapping)
		mapping_unmap(hca, mapping);
	spin_unlock_irq(&list->lock);
	return mapping;
}

/* hca->gone is set or the IA is closed, so the lists only shrink. Sleeps. */
void kdapl_dma_unmap_all(struct kdapl_hca *hca)
{
	int cpu;

	if (!hca->mappings)
		return;
	for_each_possible_cpu(cpu)
		while (mapping_unmap_first(hca, per_cpu_ptr(hca->mappings, cpu)))
			cond_resched();
}

/* Leaves @cursor in the segment that holds its byte, so that the next user need not walk. */
void kdapl_sg_cursor_advance(struct kdapl_sg_cursor *cursor, u32 length)
{
	cursor->offset += length;
	while (cursor->nents && cursor->offset >= sg_dma_len(cursor->sg)) {
		cursor->offset -= sg_dma_len(cursor->sg);
		cursor->sg = sg_next(cursor->sg);
		cursor->nents--;
	}
}
