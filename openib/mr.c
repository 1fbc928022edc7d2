// SPDX-License-Identifier: GPL-2.0-only
/* Fast-registration MRs. */
#include "openib/mr.h"

/*
 * The page size for a key of @max_pages over the bytes at @from, up to their first gap or
 * @max_length. It is the kernel's if that will do, or else the largest of @sizes that the bytes
 * and the key's @address allow. No in-tree consumer registers larger pages in this way, so
 * we spare ordinary I/O the risk.
 */
u32 kdapl_extent_page_size(struct kdapl_sg_cursor from, u32 max_length, u32 max_pages, u32 sizes,
			   u64 address)
{
	u64 length = 0, first = 0, end = 0, misfit;

	for (; from.nents && sizes && length < max_length; from.nents--) {
		u64 start = sg_dma_address(from.sg) + from.offset;
		u32 size = sg_dma_len(from.sg);

		from.sg = sg_next(from.sg);
		if (from.offset >= size) {
			from.offset -= size;
			continue;
		}
		misfit = !length ? (start ^ address) & ~(u64)(PAGE_SIZE - 1) :
			 start != end ? start | end : 0;
		if (offset_in_page(misfit))
			break;
		if (misfit)
			sizes &= misfit ^ (misfit - 1);
		if (!length)
			first = start;
		end = start + size - from.offset;
		length += size - from.offset;
		from.offset = 0;
	}
	length = min_t(u64, length, max_length);
	if (!sizes || offset_in_page(first) + length <= (u64)max_pages << PAGE_SHIFT)
		return PAGE_SIZE;
	sizes &= GENMASK(ilog2(length), 0);
	return sizes ? rounddown_pow_of_two(sizes) : PAGE_SIZE;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_extent_page_size);

/*
 * Copies device segments from @from to @extent->sgl, which has @max_pages
 * entries, up to a gap or a limit, and advances @from. With KDAPL_SPAN_GAPS
 * for a @page_size, only the entries are limited.
 *
 * ib_map_mr_sg() cannot be left to do this: it has no length limit, and siw
 * ignores its offset and fails a list that is too long.
 */
void __kdapl_extent_cut(struct kdapl_extent *extent, struct kdapl_sg_cursor *from,
			u32 max_length, u32 max_pages, u32 page_size)
{
	bool spans_gaps = page_size == KDAPL_SPAN_GAPS;
	u64 room = spans_gaps ? max_length : (u64)max_pages * page_size, end = 0;
	u64 in_page = page_size - 1;
	struct scatterlist *to = NULL;

	if (page_size > PAGE_SIZE)
		max_length = min_t(u32, max_length, KDAPL_MAX_LARGE_KEY);
	*extent = (struct kdapl_extent) { .sgl = extent->sgl, .page_size = page_size };
	for (; from->nents; from->nents--, from->sg = sg_next(from->sg)) {
		u32 size = sg_dma_len(from->sg), part;
		u64 address;

		if (from->offset >= size) {
			from->offset -= size;
			continue;
		}
		address = sg_dma_address(from->sg) + from->offset;
		if (!to)
			room = min_t(u64, room - (address & in_page), max_length);
		part = min_t(u64, size - from->offset, room);
		if (!part)
			return;

		if (to && address == end) {
			/* Merged, so that there are never more entries than pages */
			sg_dma_len(to) += part;
		} else {
			if (to && ((address | end) & in_page || extent->nents == max_pages))
				return;
			to = to ? sg_next(to) : extent->sgl;
			sg_dma_address(to) = address;
			sg_dma_len(to) = part;
			extent->nents++;
		}
		end = address + part;
		room -= part;
		extent->length += part;
		from->offset += part;
		if (from->offset < size)
			return;
		from->offset = 0;
	}
}
EXPORT_SYMBOL_IF_KUNIT(__kdapl_extent_cut);

int kdapl_mr_alloc(struct kdapl_mr *mr, struct kdapl_pd *pd, u32 max_pages, bool spans_gaps)
{
	u32 entries = max_pages * (PAGE_SIZE / pd->hca->mr_page_size);
	struct ib_mr *new = spans_gaps ? ib_alloc_mr(pd->pd, IB_MR_TYPE_SG_GAPS, max_pages) :
					 ib_alloc_mr(pd->pd, IB_MR_TYPE_MEM_REG, entries);

	if (IS_ERR(new))
		return PTR_ERR(new);
	mr->mr = new;
	return 0;
}

/* Revokes the key without a QP. Call kdapl_mr_barrier() before reusing memory. */
void kdapl_mr_free(struct kdapl_mr *mr)
{
	if (mr->mr)
		ib_dereg_mr(mr->mr);
	mr->mr = NULL;
}

void kdapl_mr_barrier(struct kdapl_hca *hca)
{
	if (hca->quirks & KDAPL_DEREG_NEEDS_RCU)
		synchronize_rcu();
}

static int mr_verbs_access(const struct kdapl_mr *mr, const struct kdapl_hca *hca,
			   DAT_MEM_PRIV_FLAGS privileges)
{
	int access = 0;

	if (privileges & DAT_MEM_PRIV_WRITE_FLAG)
		access |= IB_ACCESS_LOCAL_WRITE;
	if (privileges & DAT_MEM_PRIV_REMOTE_WRITE_FLAG)
		access |= IB_ACCESS_REMOTE_WRITE;
	if (privileges & DAT_MEM_PRIV_REMOTE_READ_FLAG)
		access |= IB_ACCESS_REMOTE_READ;
	/* An atomic lets the peer do nothing that these two do not. */
	if (access & IB_ACCESS_REMOTE_READ && access & IB_ACCESS_REMOTE_WRITE &&
	    READ_ONCE(hca->atomic_keys) &&
	    (mr->registered_once || !(hca->quirks & KDAPL_ATOMIC_RIGHT_STICKS)))
		access |= IB_ACCESS_REMOTE_ATOMIC;
	return access;
}

/*
 * Prepares a registration under a new key. This rewrites the MR at once, so it
 * must be known to be invalid. @address must lie at the same offset in its page
 * as the extent's first byte. May sleep for pages beyond hca->atomic_page_sizes.
 */
int kdapl_mr_map(struct kdapl_mr *mr, const struct kdapl_hca *hca,
		 const struct kdapl_extent *extent, u64 address, DAT_MEM_PRIV_FLAGS privileges)
{
	u32 page_size = extent->page_size > PAGE_SIZE ? extent->page_size : hca->mr_page_size;
	int mapped = ib_map_mr_sg(mr->mr, extent->sgl, extent->nents, NULL, page_size);

	if (mapped != extent->nents || mr->mr->length != extent->length)
		return mapped < 0 ? mapped : -EIO;
	mr->mr->iova = address;
	ib_update_fast_reg_key(mr->mr, ib_inc_rkey(mr->mr->rkey));
	mr->access = mr_verbs_access(mr, hca, privileges);
	return 0;
}

/*
 * After ib_post_send() has given @err for *@bad, which must be writable. Some mlx5 firmware
 * has atomics but refuses their right in a fast registration, and no attribute says so. Posts
 * the rest of the chain again without that right, and returns as ib_post_send() does.
 */
int kdapl_mr_repost(struct kdapl_hca *hca, struct ib_qp *qp, const struct ib_send_wr **bad, int err)
{
	while (err == -EINVAL && (*bad)->opcode == IB_WR_REG_MR) {
		struct ib_reg_wr *reg = (struct ib_reg_wr *)reg_wr(*bad);

		if (!(reg->access & IB_ACCESS_REMOTE_ATOMIC))
			break;
		reg->access &= ~IB_ACCESS_REMOTE_ATOMIC;
		err = ib_post_send(qp, &reg->wr, bad);
		if ((!err || *bad != &reg->wr) && READ_ONCE(hca->atomic_keys)) {
			WRITE_ONCE(hca->atomic_keys, false);
			pr_info_ratelimited("%s: peers cannot use atomics on its memory, as it refuses that right\n",
					    hca->name);
		}
	}
	return err;
}
