// SPDX-License-Identifier: GPL-2.0-only
/* The scatterlists behind the server's RDMA Reads and Writes. */

#include <linux/highmem.h>
#include <linux/pagemap.h>
#include <linux/slab.h>

#include "svc.h"

#ifndef alloc_pages_bulk
#define alloc_pages_bulk alloc_pages_bulk_array
#endif

/* An empty transfer, with room for so many of each */
struct kdnfsd_transfer *kdnfsd_transfer_alloc(u32 pages, u32 nents, u32 segments, gfp_t gfp)
{
	struct kdnfsd_transfer *transfer;
	size_t size = ALIGN(struct_size(transfer, sgl, nents), __alignof__(DAT_RMR_TRIPLET));

	transfer = kvzalloc(size + segments * sizeof(DAT_RMR_TRIPLET) +
			    pages * sizeof(struct page *), gfp | __GFP_NOWARN);
	if (!transfer)
		return NULL;
	transfer->segments = (void *)transfer + size;
	transfer->pages = (struct page **)(transfer->segments + segments);
	return transfer;
}

/* It must not be mapped. */
void kdnfsd_transfer_free(struct kdnfsd_transfer *transfer)
{
	if (!transfer)
		return;
	release_pages(transfer->pages, transfer->nr_pages);
	kvfree(transfer);
}

DAT_RETURN kdnfsd_transfer_map(struct kdnfsd_transfer *transfer, DAT_IA_HANDLE ia,
			       enum dma_data_direction direction)
{
	sg_init_marker(transfer->sgl, transfer->nents);
	return dat_ia_map_sg(ia, transfer->sgl, transfer->nents, direction, &transfer->mapping);
}

struct gathering {
	struct kdnfsd_transfer *transfer;
	u32 head_len;
};

static void kdnfsd_transfer_gather_run(void *context, u32 position, const void *data,
				       const DAT_RMR_TRIPLET *segment)
{
	const struct gathering *gathering = context;
	struct kdnfsd_transfer *transfer = gathering->transfer;
	u32 start = position - gathering->head_len, done, len;

	for (done = 0; done < segment->segment_length; done += len) {
		struct page *page = transfer->pages[PFN_DOWN(start + done)];
		u32 offset = offset_in_page(start + done);

		len = min_t(u32, segment->segment_length - done, PAGE_SIZE - offset);
		if (data)
			memcpy_to_page(page, offset, data + done, len);
		else
			sg_set_page(&transfer->sgl[transfer->nents++], page, len, offset);
	}
	if (!data)
		transfer->segments[transfer->nr_segments++] = *segment;
}

/*
 * Lays out in new pages all of a call that lies behind its head, and lists what must be read.
 * Inline bytes behind a chunk are copied there too: svc_fill_write_vector() ignores a tail, and
 * would run past the pages if a client claimed more data than its chunk has.
 */
struct kdnfsd_transfer *kdnfsd_transfer_gather(const struct kdnfs_request *request, gfp_t gfp)
{
	u32 pages = kdnfsd_request_pages(request), segments = 2 * request->nr_reads, had;
	struct kdnfsd_transfer *transfer;

	transfer = kdnfsd_transfer_alloc(pages, pages + segments, segments, gfp);
	if (!transfer)
		return NULL;
	while ((had = transfer->nr_pages) < pages) {
		transfer->nr_pages = alloc_pages_bulk(gfp | __GFP_NOWARN, pages, transfer->pages);
		if (transfer->nr_pages == had) {
			kdnfsd_transfer_free(transfer);
			return NULL;
		}
	}
	kdnfs_request_walk(request, kdnfsd_transfer_gather_run,
			   &(struct gathering){ transfer, request->head_len });
	return transfer;
}

static void kdnfsd_transfer_add_page(struct kdnfsd_transfer *transfer, struct page *page,
				     u32 offset, u32 len)
{
	get_page(page);
	transfer->pages[transfer->nr_pages++] = page;
	sg_set_page(&transfer->sgl[transfer->nents++], page, len, offset);
}

/* The head and the tail of a reply lie within a page. */
static void kdnfsd_transfer_add_kvec(struct kdnfsd_transfer *transfer, const struct kvec *vec)
{
	if (vec->iov_len)
		kdnfsd_transfer_add_page(transfer, virt_to_page(vec->iov_base),
					 offset_in_page(vec->iov_base), vec->iov_len);
}

/* Adds a range of a reply. kdnfsd_reply_sendto() sees to it that no thread uses its pages again. */
void kdnfsd_transfer_add_xdr(struct kdnfsd_transfer *transfer, const struct xdr_buf *buf,
			     u32 offset, u32 len)
{
	struct xdr_buf range;
	struct page **page;
	u32 left;

	if (!len || WARN_ON_ONCE(xdr_buf_subsegment(buf, &range, offset, len)))
		return;
	kdnfsd_transfer_add_kvec(transfer, range.head);
	page = range.pages + PFN_DOWN(range.page_base);
	offset = offset_in_page(range.page_base);
	for (left = range.page_len; left; left -= len, offset = 0) {
		len = min_t(u32, left, PAGE_SIZE - offset);
		kdnfsd_transfer_add_page(transfer, *page++, offset, len);
	}
	kdnfsd_transfer_add_kvec(transfer, range.tail);
}
