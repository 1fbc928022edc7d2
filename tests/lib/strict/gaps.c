// SPDX-License-Identifier: GPL-2.0-only
/*
 * One key over gaps, which rxe and siw lack. They get a copy of its bytes without the gaps,
 * and its invalidation copies them back.
 */
#include <linux/io.h>

#include "layer.h"

#define MAX_PIECES	8

static u8 copy[PAGE_SIZE] __aligned(PAGE_SIZE);
static struct kvec pieces[MAX_PIECES];
static int nr_pieces;
static u32 key_index, start;

int layer_map_with_gaps(struct ib_mr *mr, struct scatterlist *sgl, int nents)
{
	u8 *to = page_address(vmalloc_to_page(copy));
	struct scatterlist *sg, whole;
	u32 end;
	int i;

	start = offset_in_page(sg_dma_address(sgl));
	end = start;
	for_each_sg(sgl, sg, nents, i) {
		if (i == MAX_PIECES || end + sg_dma_len(sg) > PAGE_SIZE)
			return -ENOSPC;
		pieces[i].iov_base = mr->device->dma_device ? phys_to_virt(sg_dma_address(sg)) :
							      (void *)(uintptr_t)sg_dma_address(sg);
		pieces[i].iov_len = sg_dma_len(sg);
		memcpy(copy + end, pieces[i].iov_base, sg_dma_len(sg));
		end += sg_dma_len(sg);
	}
	/* rxe knows no other. So this serves the MR's first use only. */
	mr->type = IB_MR_TYPE_MEM_REG;
	nr_pieces = nents;
	key_index = mr->rkey >> 8;
	sg_init_one(&whole, to + start, end - start);
	sg_dma_address(&whole) = (uintptr_t)(to + start);
	sg_dma_len(&whole) = end - start;
	return layer_driver->map_mr_sg(mr, &whole, 1, NULL) == 1 ? nents : -EIO;
}

void layer_unmap_with_gaps(u32 key)
{
	const u8 *from = copy + start;
	int i;

	if (key >> 8 != key_index)
		return;
	for (i = 0; i < nr_pieces; from += pieces[i++].iov_len)
		memcpy(pieces[i].iov_base, from, pieces[i].iov_len);
	nr_pieces = 0;
}
