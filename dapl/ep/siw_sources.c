// SPDX-License-Identifier: GPL-2.0-only
/*
 * The workaround for KDAPL_KEEPS_PAGE_INDEX. siw looks for a segment's first page from where
 * the segment before it ended, even in another MR. If the page lies before that place, siw
 * sends whatever memory its arithmetic leads to. Such a segment must do without its key.
 */
#include "dapl/ep/siw_sources.h"
#include "dapl/mem/windows.h"

static bool sge_drop_key(struct ib_sge *sge, const struct kdapl_memory *lmr,
			 const struct kdapl_queue *queue)
{
	struct kdapl_sg_cursor at = kdapl_memory_cursor(lmr, sge->addr);

	kdapl_sg_cursor_advance(&at, 0);
	if (at.nents && at.offset + sge->length <= sg_dma_len(at.sg))
		sge->addr = sg_dma_address(at.sg) + at.offset;
	/* siw copies a signalled request's bytes, so it can take them from a vmalloc address. */
	else if (lmr->type == DAT_MEM_TYPE_VIRTUAL && ib_uses_virt_dma(queue->hca->device))
		sge->addr += (uintptr_t)lmr->description.for_va - lmr->binding.start;
	else
		return false;
	sge->lkey = queue->attr.pz->local_key;
	return true;
}

/* Under RCU, for the @count SGEs of a Send or Write that is being posted */
DAT_RETURN kdapl_siw_mend_sources(struct kdapl_queue *queue, struct kdapl_wqe *wqe, u32 count)
{
	/* The last that may have taken siw beyond the first entry of a page list */
	const struct ib_sge *last = NULL;
	bool safe = true;
	u32 i;

	for (i = 0; i < count && safe; i++) {
		struct kdapl_memory *lmr = kdapl_lmr_find(kdapl_wqe_contexts(queue, wqe)[i]);
		struct ib_sge *sge = &wqe->sge[i];

		if (sge->lkey == queue->attr.pz->local_key)
			continue;
		spin_lock(&lmr->lock);
		if (!last || (sge->lkey == last->lkey && sge->addr >= last->addr + last->length))
			last = lmr->bytes.nents > 1 ? sge : last;
		else
			safe = sge_drop_key(sge, lmr, queue);
		spin_unlock(&lmr->lock);
	}
	return safe ? DAT_SUCCESS : FAILURE(MODEL_NOT_SUPPORTED);
}
