// SPDX-License-Identifier: GPL-2.0-only
/* From each of DAT's ways to describe memory to a mapped scatterlist. */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "dapl/mem/memory.h"
#include "dapl/mem/region.h"

#define BAD_REGION	BAD_ARG(3)

/* Counts the entries of a region, and fills those that its list has room for. */
struct region_builder {
	struct kdapl_region *region;
	u32 max_segment;
	/*
	 * Any LMR may get a key, through an RMR, and a key needs the offset in the page. A bounce
	 * buffer or an IOMMU with smaller pages keeps that only if it is given whole pages.
	 */
	bool whole_pages;
	u32 last_length;
	phys_addr_t end;
};

static void region_append(struct region_builder *builder, phys_addr_t address, u64 length)
{
	struct kdapl_region *region = builder->region;

	region->length += length;
	while (length) {
		bool joins = region->nents && address == builder->end &&
			     builder->last_length < builder->max_segment;
		u32 part;

		if (!joins) {
			region->nents++;
			builder->last_length = offset_in_page(address);
		}
		/* Counted from a page's start, so that entries are split at pages. */
		part = min_t(u64, length, builder->max_segment - builder->last_length);
		if (region->nents <= region->room) {
			struct scatterlist *sg = &region->sgl[region->nents - 1];

			if (joins)
				sg->length += part;
			else
				sg_set_page(sg, pfn_to_page(PHYS_PFN(address)), part,
					    offset_in_page(address));
		}
		builder->last_length += part;
		address += part;
		length -= part;
		builder->end = address;
	}
}

static DAT_RETURN region_append_virtual(struct region_builder *builder, const u8 *start,
					size_t length)
{
	if (!is_vmalloc_addr(start)) {
		if (!virt_addr_valid(start) || !virt_addr_valid(start + length - 1))
			return BAD_REGION;
		region_append(builder, __pa(start), length);
		return DAT_SUCCESS;
	}

	while (length) {
		size_t part = min_t(size_t, length, PAGE_SIZE - offset_in_page(start));
		struct page *page = is_vmalloc_addr(start) ? vmalloc_to_page(start) : NULL;

		if (!page)
			return BAD_REGION;
		region_append(builder, PFN_PHYS(page_to_pfn(page)) + offset_in_page(start), part);
		start += part;
		length -= part;
		cond_resched();
	}
	return DAT_SUCCESS;
}

static DAT_RETURN region_from_virtual(struct region_builder *builder, const u8 *start, u64 length)
{
	struct kdapl_region *region = builder->region;
	DAT_RETURN ret;

	if (!start || length > ULONG_MAX - PAGE_SIZE - (unsigned long)start)
		return BAD_REGION;
	region->address = (unsigned long)start;
	if (!builder->whole_pages)
		return region_append_virtual(builder, start, length);

	region->offset = offset_in_page(start);
	ret = region_append_virtual(builder, start - region->offset,
				    PAGE_ALIGN(region->offset + length));
	region->length = length;
	return ret;
}

static DAT_RETURN region_from_pages(struct region_builder *builder, const DAT_PADDR *pages,
				    u64 count, u64 size)
{
	u64 i;

	if (!pages || size < PAGE_SIZE || size > SZ_1G || !is_power_of_2(size))
		return BAD_REGION;
	builder->region->address = pages[0];
	for (i = 0; i < count; i++) {
		if (!PAGE_ALIGNED(pages[i]) || pages[i] > PHYS_ADDR_MAX - size ||
		    !pfn_valid(PHYS_PFN(pages[i])) || !pfn_valid(PHYS_PFN(pages[i] + size - 1)))
			return BAD_REGION;
		region_append(builder, pages[i], size);
	}
	return DAT_SUCCESS;
}

static DAT_RETURN region_from_list(struct region_builder *builder, struct scatterlist *sg,
				   u64 count)
{
	struct kdapl_region *region = builder->region;
	u64 length = 0;

	if (!sg || !sg_page(sg))
		return BAD_REGION;
	region->address = sg_phys(sg);
	for (; count; count--, sg = sg_next(sg)) {
		if (!sg || !sg_page(sg))
			return BAD_REGION;
		if (builder->whole_pages && !length && sg->length) {
			region->offset = offset_in_page(sg_phys(sg));
			region_append(builder, sg_phys(sg) - region->offset, region->offset);
		}
		region_append(builder, sg_phys(sg), sg->length);
		length += sg->length;
	}
	if (builder->whole_pages)
		region_append(builder, builder->end, offset_in_page(-builder->end));
	region->length = length;
	return length ? DAT_SUCCESS : FAILURE(LENGTH_ERROR);
}

static DAT_RETURN region_from_device(struct kdapl_region *region, u64 address, u64 length)
{
	if (length > U32_MAX)
		return FAILURE(LENGTH_ERROR);
	if (!address || address != (dma_addr_t)address || address + length < address)
		return BAD_REGION;
	region->premapped = true;
	region->nents = 1;
	region->address = address;
	region->length = length;
	if (region->room) {
		sg_dma_address(region->sgl) = address;
		sg_dma_len(region->sgl) = length;
	}
	return DAT_SUCCESS;
}

static DAT_RETURN region_from_lmr(struct region_builder *builder, struct kdapl_ia *ia,
				  DAT_LMR_HANDLE handle)
{
	struct kdapl_memory *source = kdapl_find_in(ia, handle, LMR);
	struct kdapl_region *region = builder->region;
	DAT_RETURN ret;

	if (source && source->kind == KDAPL_LMR_RESERVED)
		return FAILURE(RESERVED_LMR);
	/* A fast registration could end at any moment. */
	if (!source || source->kind != KDAPL_LMR_PLAIN)
		return BAD_HANDLE(LMR);

	if (source->type == DAT_MEM_TYPE_VIRTUAL)
		ret = region_from_virtual(builder, source->description.for_va,
					  source->region.length);
	else if (source->region.premapped)
		ret = region_from_device(region, sg_dma_address(source->region.sgl),
					 source->region.length);
	else
		ret = region_from_list(builder, source->region.sgl, source->region.nents);
	if (source->type != DAT_MEM_TYPE_VIRTUAL)
		region->offset = source->region.offset;
	region->length = source->region.length;
	region->address = source->binding.start;
	return ret;
}

DAT_RETURN kdapl_check_mem_type(DAT_MEM_TYPE type)
{
	switch (type) {
	case DAT_MEM_TYPE_VIRTUAL:
	case DAT_MEM_TYPE_LMR:
	case DAT_MEM_TYPE_PHYSICAL:
	case DAT_MEM_TYPE_PLATFORM:
	case DAT_MEM_TYPE_IA:
	case DAT_MEM_TYPE_PHYSICAL_VAR_PAGES:
		return DAT_SUCCESS;
	case DAT_MEM_TYPE_BYPASS:
		return FAILURE(MODEL_NOT_SUPPORTED);
	default:
		return BAD_ARG(2);
	}
}

/*
 * Sets the size and address of @region, and fills region->sgl as far as it has
 * room. Sleeps only for virtual addresses.
 */
DAT_RETURN kdapl_region_describe(struct kdapl_region *region, struct kdapl_ia *ia,
				 DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION description,
				 DAT_VLEN length)
{
	struct region_builder builder = {
		.region = region,
		.max_segment = max_t(u32, ia->hca.limits.max_segment_size & PAGE_MASK, PAGE_SIZE),
		.whole_pages = !ib_uses_virt_dma(ia->hca.device),
	};

	region->nents = 0;
	region->length = 0;
	region->offset = 0;
	switch (type) {
	case DAT_MEM_TYPE_VIRTUAL:
		return region_from_virtual(&builder, description.for_va, length);
	case DAT_MEM_TYPE_LMR:
		return region_from_lmr(&builder, ia, description.for_lmr_handle);
	case DAT_MEM_TYPE_PHYSICAL:
		return region_from_pages(&builder, description.for_physical, length, PAGE_SIZE);
	case DAT_MEM_TYPE_PHYSICAL_VAR_PAGES:
		return region_from_pages(&builder, description.for_array.pages, length,
					 description.for_array.page_size);
	case DAT_MEM_TYPE_PLATFORM:
		return region_from_list(&builder, description.for_platform, length);
	default:
		return region_from_device(region, description.for_ia, length);
	}
}

/* Free the list with kvfree(). */
int kdapl_region_alloc(struct kdapl_region *region, int entries)
{
	region->sgl = kvmalloc_array(entries, sizeof(*region->sgl), GFP_KERNEL);
	if (!region->sgl)
		return -ENOMEM;
	sg_init_table(region->sgl, entries);
	region->room = entries;
	return 0;
}

int kdapl_region_map(struct kdapl_region *region, struct kdapl_hca *hca)
{
	region->mapped = region->premapped ? 1 :
			 kdapl_dma_map(hca, region->sgl, region->nents, DMA_BIDIRECTIONAL);
	return region->mapped ? 0 : -ENOMEM;
}

void kdapl_region_unmap(struct kdapl_region *region, struct kdapl_hca *hca, bool copy_back)
{
	if (region->mapped && !region->premapped)
		kdapl_dma_unmap(hca, region->sgl, region->nents, DMA_BIDIRECTIONAL, copy_back);
	region->mapped = 0;
}

bool kdapl_region_contiguous(const struct kdapl_region *region)
{
	const struct scatterlist *sg = region->sgl;
	int i;

	for (i = 1; i < region->mapped; i++, sg++)
		if (sg_dma_address(sg + 1) != sg_dma_address(sg) + sg_dma_len(sg))
			return false;
	return true;
}
