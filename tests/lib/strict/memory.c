// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory: DMA through bounce buffers, and iWARP's rule for the sinks of Reads.
 *
 * With a DMA device, consumers hold bus addresses of swiotlb's buffers. rxe and
 * siw want kernel addresses, so they get those of the same buffers, and see
 * only what a sync has copied there.
 */
#include <linux/io.h>
#include <linux/xarray.h>

#include "layer.h"

#define MAX_REGION_SEGMENTS	1024
#define KEY_INDEX(key)		((key) >> 8)

static DEFINE_SPINLOCK(region_lock);
static struct scatterlist region[MAX_REGION_SEGMENTS];

/* For each MR: its entries, and the rights with which it was last registered */
#define RIGHTS			GENMASK(7, 0)
#define REGISTERED		BIT(8)
#define ENTRIES_SHIFT		9
static DEFINE_XARRAY_FLAGS(rights, XA_FLAGS_LOCK_IRQ);

static u64 to_driver(u64 bus_address)
{
	return (uintptr_t)phys_to_virt(bus_address);
}

void layer_translate(struct ib_pd *pd, struct ib_sge *to,
		     const struct ib_sge *from, int count)
{
	int i;

	for (i = 0; i < count; i++) {
		to[i] = from[i];
		if (pd->device->dma_device && to[i].length &&
		    to[i].lkey == pd->local_dma_lkey) {
			to[i].addr = to_driver(to[i].addr);
			layer_count(STRICT_SEGMENTS_BOUNCED);
		}
	}
}

/* The largest page of the profile that is within the kernel's */
static u32 profile_page_size(void)
{
	u32 sizes = layer_profile()->page_sizes & GENMASK(PAGE_SHIFT, 9);

	return sizes ? rounddown_pow_of_two(sizes) : PAGE_SIZE;
}

u32 layer_entries_per_page(void)
{
	return PAGE_SIZE / profile_page_size();
}

static unsigned long mr_state(u32 key)
{
	return xa_to_value(xa_load(&rights, KEY_INDEX(key)));
}

/* A real device would map the wrong memory, and say nothing. */
static int check_page_list(struct ib_mr *mr, struct scatterlist *sgl, int nents)
{
	u32 size = profile_page_size(), entries = 0;
	struct scatterlist *sg;
	int i;

	if (size == PAGE_SIZE && mr->page_size == size)
		return 0;
	if (mr->page_size > PAGE_SIZE && !layer_has(STRICT_IGNORES_PAGE_SIZE) &&
	    mr->page_size & (layer_profile()->page_sizes ?: U32_MAX))
		return 0;
	if (mr->page_size != size)
		return layer_offence("an MR has a page size that the device lacks");
	for_each_sg(sgl, sg, nents, i)
		entries += DIV_ROUND_UP((sg_dma_address(sg) & (size - 1)) + sg_dma_len(sg), size);
	if (entries > mr_state(mr->lkey) >> ENTRIES_SHIFT)
		return layer_offence("an MR has too few entries");
	/* rxe and siw are right only with the kernel's pages. */
	mr->page_size = PAGE_SIZE;
	return 0;
}

static int strict_map_mr_sg(struct ib_mr *mr, struct scatterlist *sgl, int nents,
			    unsigned int *offset)
{
	struct scatterlist *sg;
	unsigned long flags;
	int i, mapped;

	if (mr->type == IB_MR_TYPE_SG_GAPS)
		return layer_map_with_gaps(mr, sgl, nents);
	if (check_page_list(mr, sgl, nents))
		return -EINVAL;
	if (!mr->device->dma_device || nents <= 0)
		return layer_driver->map_mr_sg(mr, sgl, nents, offset);

	nents = min(nents, MAX_REGION_SEGMENTS);
	spin_lock_irqsave(&region_lock, flags);
	sg_init_table(region, nents);
	for_each_sg(sgl, sg, nents, i) {
		sg_dma_address(&region[i]) = to_driver(sg_dma_address(sg));
		sg_dma_len(&region[i]) = sg_dma_len(sg);
	}
	mapped = layer_driver->map_mr_sg(mr, region, nents, offset);
	spin_unlock_irqrestore(&region_lock, flags);

	mr->iova -= to_driver(0);
	layer_count(STRICT_REGIONS_BOUNCED);
	return mapped;
}

int layer_register(struct ib_reg_wr *wr)
{
	unsigned long state = mr_state(wr->key), flags;

	if (wr->access & IB_ACCESS_REMOTE_ATOMIC && layer_has(STRICT_REFUSES_ATOMIC_KEYS))
		return -EINVAL;
	if (layer_has(STRICT_KEEPS_ATOMIC_RIGHT))
		wr->access |= state & IB_ACCESS_REMOTE_ATOMIC;

	/* The entry exists, so this allocates nothing. */
	xa_lock_irqsave(&rights, flags);
	__xa_store(&rights, KEY_INDEX(wr->key),
		   xa_mk_value((state & ~RIGHTS) | REGISTERED | (wr->access & RIGHTS)), GFP_ATOMIC);
	xa_unlock_irqrestore(&rights, flags);
	return 0;
}

/* No consumer in the kernel's tree shows what firmware makes of this. */
int layer_invalidate(u32 key)
{
	if (xa_load(&rights, KEY_INDEX(key)) && !(mr_state(key) & REGISTERED))
		return layer_offence("an MR that was never registered is invalidated");
	layer_unmap_with_gaps(key);
	return 0;
}

/* The response to a Read is a tagged write, which siw does not check as one. */
void layer_check_sink(struct ib_pd *pd, struct ib_sge *sink)
{
	void *entry = xa_load(&rights, KEY_INDEX(sink->lkey));

	if (!rdma_protocol_iwarp(pd->device, 1) || !sink->length)
		return;

	layer_count(STRICT_SINKS_CHECKED);
	if (!entry || !(xa_to_value(entry) & IB_ACCESS_REMOTE_WRITE)) {
		layer_count(STRICT_SINKS_REFUSED);
		/* A key that does not exist makes the driver fail the Read. */
		sink->lkey = U32_MAX;
	}
}

static struct ib_mr *strict_alloc_mr(struct ib_pd *pd, enum ib_mr_type type,
				     u32 pages)
{
	struct ib_mr *mr;

	if (pages > (layer_profile()->key_pages ?: U32_MAX))
		return ERR_PTR(-EINVAL);
	if (type == IB_MR_TYPE_SG_GAPS && layer_profile()->spans_gaps)
		type = IB_MR_TYPE_MEM_REG;
	mr = layer_driver->alloc_mr(pd, type, DIV_ROUND_UP(pages, layer_entries_per_page()));
	if (IS_ERR(mr))
		return mr;
	if (xa_is_err(xa_store_irq(&rights, KEY_INDEX(mr->lkey),
				   xa_mk_value((unsigned long)pages << ENTRIES_SHIFT),
				   GFP_KERNEL))) {
		/* The driver expects what ib_alloc_mr() would have filled in. */
		mr->device = pd->device;
		mr->pd = pd;
		layer_driver->dereg_mr(mr, NULL);
		return ERR_PTR(-ENOMEM);
	}
	return mr;
}

static int strict_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	xa_erase_irq(&rights, KEY_INDEX(mr->lkey));
	return layer_driver->dereg_mr(mr, udata);
}

void layer_memory_ops(struct ib_device *device)
{
	device->ops.alloc_mr = strict_alloc_mr;
	device->ops.dereg_mr = strict_dereg_mr;
	device->ops.map_mr_sg = strict_map_mr_sg;
}
