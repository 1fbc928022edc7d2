// SPDX-License-Identifier: GPL-2.0-only
/* The most that post_sg.c can make of a transfer, and room for that in an EP. */
#include "dapl/ep/attr.h"
#include "dapl/ep/worker.h"

/* Every WQE of the queue is as large as the largest. */
#define MAX_SG_SEGMENTS	16
/* With pages of 4 KiB, all that siw can do */
#define MAX_SINK_PAGES	256

/*
 * A piece ends with a remote segment, at the device's limit for a message, or when it is full.
 * Each full one has finished @segments entries.
 */
static u64 sg_max_pieces(const struct kdapl_hca *hca, const struct dat_rdma_sg_shape *shape,
			 u32 segments)
{
	return (u64)shape->num_remote + shape->length / hca->max_message_size +
	       shape->nents / segments;
}

/* Under a key, a piece also ends at a gap, and a full one has more than @pages - 1 pages. */
static u64 sg_max_sinks(const struct kdapl_hca *hca, const struct dat_rdma_sg_shape *shape,
			u32 pages)
{
	/* A bounce buffer moves an entry within its page, unless the entry fills that. */
	u64 gaps = hca->need_sync ? 3ULL * shape->gaps + 2 : shape->gaps;

	return (u64)shape->num_remote + shape->length / hca->max_message_size +
	       min_t(u64, gaps, shape->nents - 1) + shape->length / ((pages - 1) * PAGE_SIZE + 1);
}

/* Returns the slots of one transfer, and gives in @attr what one needs. */
static u64 sg_size(const struct kdapl_ia *ia, const struct dat_rdma_sg_shape *shape,
		   struct kdapl_sg_attr *attr)
{
	const struct kdapl_hca *hca = &ia->hca;
	u64 sinks;

	attr->write_segments = min3(shape->nents, (u32)ia->attr.max_iov_segments_per_rdma_write,
				    (u32)MAX_SG_SEGMENTS);
	attr->read_segments = min_t(u32, attr->write_segments,
				    ia->attr.max_iov_segments_per_rdma_read);
	if (!hca->iwarp)
		return sg_max_pieces(hca, shape, attr->read_segments);

	attr->sink_pages = min3(shape->length / (u32)PAGE_SIZE + 2, (u32)hca->limits.max_key_pages,
				(u32)MAX_SINK_PAGES);
	sinks = sg_max_sinks(hca, shape, attr->sink_pages);
	attr->sinks = sinks;
	return max(sg_max_pieces(hca, shape, attr->write_segments), 2 * sinks);
}

DAT_RETURN dat_ep_prepare_rdma_sg(DAT_EP_HANDLE handle, const struct dat_rdma_sg_shape *shape,
				  DAT_COUNT count, DAT_COUNT *slots)
{
	struct kdapl_ep *ep __free(kdapl_leave) = kdapl_enter(handle, EP);
	struct kdapl_sg_attr attr = {};
	struct kdapl_ep_config config;
	DAT_RETURN ret;
	u64 each;

	if (!ep)
		return kdapl_result(BAD_HANDLE(EP));
	kdapl_ep_await_teardown(ep);
	if (kdapl_object_dying(&ep->object))
		return kdapl_result(BAD_HANDLE(EP));
	if (!shape || !shape->length || !shape->nents || !shape->num_remote)
		return kdapl_result(BAD_ARG(2));
	each = sg_size(ep->object.ia, shape, &attr);
	if (each > ep->object.ia->attr.max_dto_per_ep)
		return kdapl_result(BAD_ARG(2));
	if (count < 0 || each * count > ep->object.ia->attr.max_dto_per_ep)
		return kdapl_result(BAD_ARG(3));
	if (!ep->config.request_evd)
		return kdapl_result(BAD_STATE(EP_EVD_REQUEST));

	config = ep->config;
	config.sg_slots = each * count;
	config.sg = count ? attr : (struct kdapl_sg_attr) {};
	config.sg.sinks *= count;
	ret = kdapl_ep_configure(ep, &config, KDAPL_EP_MODIFIABLE_STATES, 3);
	if (!ret && slots)
		*slots = each;
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_ep_prepare_rdma_sg);
