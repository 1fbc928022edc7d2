// SPDX-License-Identifier: GPL-2.0-only
/* The keys of a plain LMR: one if that can cover it, and else a row of windows. */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "dapl/mem/windows.h"
#include "dapl/mr/lmr_keys.h"
#include "openib/loopback.h"

/* From this length on, large pages are worth having even where small ones would do. */
#define LARGE_REGION	SZ_2M

/* What one key is to cover */
struct lmr_span {
	struct kdapl_sg_cursor bytes;
	u64 start;
	u32 length;
	u32 page_size;
};

static u64 lmr_pages(u64 start, u64 length, u32 page_size)
{
	return DIV_ROUND_UP_ULL((start & (page_size - 1)) + length, page_size);
}

/* Drops ia->mutex. A device removal waits for this, and writeback may wait for the removal. */
static int lmr_register_key(struct kdapl_key *key)
{
	struct kdapl_ia *ia = key->memory->object.ia;
	struct kdapl_pd *pd = key->memory->pz->pd;
	unsigned int noio;
	int err;

	kdapl_ia_unlock(ia);
	noio = memalloc_noio_save();
	err = kdapl_loopback_register(pd, &key->mr);
	memalloc_noio_restore(noio);
	kdapl_ia_lock(ia);
	return err;
}

static DAT_RETURN lmr_cover(struct kdapl_key *key, struct lmr_span span,
			    DAT_MEM_PRIV_FLAGS privileges)
{
	struct kdapl_memory *lmr = key->memory;
	DAT_RETURN ret = kdapl_key_create(key, lmr_pages(span.start, span.length, span.page_size));
	int err;

	if (!ret) {
		__kdapl_extent_cut(&key->extent, &span.bytes, span.length, key->max_pages,
				   span.page_size);
		key->mr.registered_once = true;
		if (key->extent.length != span.length)
			ret = BAD_ARG(3);
		else if (kdapl_mr_map(&key->mr, &lmr->object.ia->hca, &key->extent, span.start,
				      privileges))
			ret = OUT_OF(MEMORY_REGION);
	}
	kvfree(key->extent.sgl);
	key->extent.sgl = NULL;
	if (ret)
		return ret;
	err = lmr_register_key(key);
	if (err)
		return err == -EADDRNOTAVAIL ? BAD_ADDRESS(UNREACHABLE) : OUT_OF(MEMORY_REGION);

	spin_lock_irq(&lmr->lock);
	key->rkey = key->mr.mr->rkey;
	key->state = KDAPL_KEY_BOUND;
	key->reg_posted = true;
	spin_unlock_irq(&lmr->lock);
	return DAT_SUCCESS;
}

static DAT_RETURN lmr_cover_with_windows(struct kdapl_memory *lmr,
					 const struct kdapl_binding *binding)
{
	u32 stride = lmr->object.ia->hca.limits.max_key_pages / 2 * PAGE_SIZE;
	u64 base = round_down(binding->start, (u64)PAGE_SIZE);
	u64 end = binding->start + binding->length;
	/* The last covers two strides, like the others. */
	u64 count = DIV_ROUND_UP_ULL(end - base, stride) - 1;
	struct lmr_span span = { lmr->bytes, binding->start, .page_size = PAGE_SIZE };
	struct kdapl_windows *windows;
	struct kdapl_window *window;
	DAT_RETURN ret;

	if (count > lmr->object.ia->attr.max_lmrs)
		return OUT_OF(MEMORY_REGION);
	windows = kvzalloc(struct_size(windows, at, count), GFP_KERNEL);
	if (!windows)
		return OUT_OF(MEMORY);
	windows->base = base;
	windows->stride = stride;
	lmr->windows = windows;

	for (; windows->count < count; base += stride) {
		window = &windows->at[windows->count++];
		kdapl_memory_init_key(lmr, &window->key);
		window->bytes = span.bytes;
		window->start = span.start;
		span.length = min(base + 2ULL * stride, end) - span.start;
		ret = lmr_cover(&window->key, span, binding->privileges);
		if (ret)
			return ret;
		window->lkey = window->key.mr.mr->lkey;
		kdapl_sg_cursor_advance(&span.bytes, base + stride - span.start);
		span.start = base + stride;
	}
	return DAT_SUCCESS;
}

/* The page size with which one key covers all of @binding, or 0 */
static u32 lmr_choose_page_size(const struct kdapl_memory *lmr, const struct kdapl_binding *binding)
{
	const struct kdapl_hca *hca = &lmr->object.ia->hca;
	u32 pages = hca->limits.max_key_pages, size = PAGE_SIZE;

	if (binding->length <= hca->max_large_key)
		size = kdapl_extent_page_size(lmr->bytes, binding->length,
					      min_t(u32, pages, PFN_DOWN(LARGE_REGION - 1)),
					      hca->large_page_sizes, binding->start);
	return lmr_pages(binding->start, binding->length, size) <= pages ? size : 0;
}

/* Makes the keys for a mapped @lmr, and puts them into @binding. Drops ia->mutex. */
DAT_RETURN kdapl_lmr_register(struct kdapl_memory *lmr, struct kdapl_binding *binding)
{
	struct lmr_span span = {
		lmr->bytes, binding->start, binding->length, lmr_choose_page_size(lmr, binding),
	};
	bool remote = binding->privileges & KDAPL_REMOTE_RIGHTS;
	DAT_RETURN ret;

	if (!span.page_size && remote)
		return FAILURE(LENGTH_ERROR);
	/* Devices take the offset in the page from the address. */
	if (offset_in_page((sg_dma_address(lmr->bytes.sg) + lmr->bytes.offset) ^ binding->start))
		return FAILURE(MODEL_NOT_SUPPORTED);
	binding->windowed = !span.page_size;
	if (binding->windowed)
		return lmr_cover_with_windows(lmr, binding);

	ret = lmr_cover(lmr->key, span, binding->privileges);
	if (ret)
		return ret;
	binding->lkey = lmr->key->mr.mr->lkey;
	binding->rkey = remote ? lmr->key->rkey : 0;
	return DAT_SUCCESS;
}
