// SPDX-License-Identifier: GPL-2.0-only
/* What a device can really do, which is not always what it says. */
#include "openib/limits.h"
#include "openib/mr.h"

/* An RMR holds two MRs and a scatterlist of this many pages. */
#define MAX_RMR_PAGES	512

#define MIN_MR_PAGE_SHIFT	9
#define SHORT_PAGE_LIST		128
/* With KDAPL_SPLITS_LARGE_PAGES: the entries of this are 1 MiB in one piece. */
#define MAX_SPLIT_KEY		SZ_256M

/* With KDAPL_LARGE_WQES. The device's max_qp_wr counts WQEs of the nominal size. */
#define WQE_HEADER_SIZE		132
#define WQE_SEGMENT_SIZE	16
#define WQE_BLOCK_SIZE		64
#define WQE_NOMINAL_SIZE	256
/* Linux 6.1 counts blocks instead, and so offers four times this. */
#define MAX_NOMINAL_WQES	8192

/* 0 if the device has none that suits. Drivers encode a size that they lack as some other. */
u32 kdapl_mr_page_size(const struct ib_device *device)
{
	u64 sizes = device->attrs.page_size_cap & GENMASK_ULL(63, MIN_MR_PAGE_SHIFT);

	/* vmw_pvrdma passes on a shift in place of a mask. */
	if (!sizes)
		return PAGE_SIZE;
	sizes &= GENMASK(PAGE_SHIFT, 0);
	return sizes ? rounddown_pow_of_two(sizes) : 0;
}

static void hca_choose_large_pages(struct kdapl_hca *hca)
{
	u32 sizes = hca->device->attrs.page_size_cap;

	if (hca->quirks & KDAPL_ANY_LARGE_PAGES && sizes == PAGE_SIZE)
		sizes = ~0U;
	sizes &= hca->quirks & KDAPL_NO_LARGE_PAGES ? 0 : GENMASK(ilog2(SZ_1G), PAGE_SHIFT + 1);
	hca->large_page_sizes = sizes;
	hca->atomic_page_sizes = sizes;
	hca->max_large_key = KDAPL_MAX_LARGE_KEY;
	if (hca->quirks & KDAPL_SPLITS_LARGE_PAGES) {
		hca->large_page_sizes &= GENMASK(ilog2(SZ_2M), 0);
		hca->atomic_page_sizes = 0;
		hca->max_large_key = MAX_SPLIT_KEY;
	}
}

static u32 hca_max_wrs(const struct kdapl_hca *hca)
{
	u32 wrs = hca->device->attrs.max_qp_wr;

	return hca->quirks & KDAPL_LARGE_WQES ? min_t(u32, wrs, MAX_NOMINAL_WQES) : wrs;
}

/* The QP is made only at the connect, which is too late to refuse an EP's attributes. */
bool kdapl_hca_send_queue_fits(const struct kdapl_hca *hca, u32 depth, u32 segments)
{
	u32 wqe_size = ALIGN(WQE_HEADER_SIZE + segments * WQE_SEGMENT_SIZE, WQE_BLOCK_SIZE);

	return !(hca->quirks & KDAPL_LARGE_WQES) ||
	       (depth + KDAPL_DRAIN_WRS) * wqe_size <= hca_max_wrs(hca) * WQE_NOMINAL_SIZE;
}

static int hca_max_segments(const struct kdapl_hca *hca)
{
	int send = hca->device->attrs.max_send_sge, receive = hca->device->attrs.max_recv_sge;
	/* max_send_sge allows for a header of only two segments. */
	int largest = max(ALIGN_DOWN((send + 2) * WQE_SEGMENT_SIZE, WQE_BLOCK_SIZE),
			  WQE_NOMINAL_SIZE);

	if (hca->quirks & KDAPL_LARGE_WQES)
		send = min(send, (largest - WQE_HEADER_SIZE) / WQE_SEGMENT_SIZE);
	return min3(send, receive, KDAPL_MAX_SEGMENTS);
}

void kdapl_hca_query_limits(struct kdapl_hca *hca)
{
	const struct ib_device_attr *attrs = &hca->device->attrs;
	struct dat_ia_limits *limits = &hca->limits;

	hca->mr_page_size = kdapl_mr_page_size(hca->device);
	hca_choose_large_pages(hca);
	/* A key's length is 32 bits wide. */
	limits->max_key_pages = min_t(u64, mul_u32_u32(attrs->max_fast_reg_page_list_len,
						       hca->mr_page_size), U32_MAX) >> PAGE_SHIFT;
	if (hca->quirks & KDAPL_SHORT_PAGE_LISTS)
		limits->max_key_pages = min(limits->max_key_pages, SHORT_PAGE_LIST);
	limits->max_rmr_pages = min(limits->max_key_pages, MAX_RMR_PAGES);
	limits->max_segment_size = ib_dma_max_seg_size(hca->device);
	if (!ib_uses_virt_dma(hca->device))
		limits->max_segment_size = min_t(size_t, limits->max_segment_size,
						 dma_max_mapping_size(hca->device->dma_device));
	limits->comp_vectors = hca->device->num_comp_vectors;
	limits->numa_node = ibdev_to_node(hca->device);

	hca->atomic_keys = attrs->atomic_cap != IB_ATOMIC_NONE;
	if (hca->atomic_keys && !(hca->quirks & KDAPL_BROKEN_ATOMICS))
		limits->capabilities |= DAT_IA_CAP_ATOMICS;
	if (!(hca->quirks & KDAPL_NO_SOLICITED_WAIT))
		limits->capabilities |= DAT_IA_CAP_SOLICITED_WAIT;
	if (attrs->cq_caps.max_cq_moderation_count && attrs->cq_caps.max_cq_moderation_period)
		limits->capabilities |= DAT_IA_CAP_MODERATION;
	if (attrs->kernel_cap_flags & IBK_SG_GAPS_REG)
		limits->capabilities |= DAT_IA_CAP_KEY_GAPS;

	if (hca->iwarp) {
		/* What a length byte holds, less the four bytes of MPA version 2 */
		limits->max_connect_data = KDAPL_MAX_PRIVATE_DATA;
		limits->max_accept_data = KDAPL_MAX_PRIVATE_DATA;
		limits->max_reject_data = KDAPL_MAX_PRIVATE_DATA;
	} else {
		limits->capabilities |= DAT_IA_CAP_IMMEDIATE | DAT_IA_CAP_RNR_RETRY;
		limits->max_connect_data = KDAPL_IB_CONNECT_DATA;
		limits->max_accept_data = KDAPL_IB_ACCEPT_DATA;
		limits->max_reject_data = KDAPL_IB_REJECT_DATA;
	}
}

/* Fills in what the device decides. The values are cached, so never stale. */
void kdapl_hca_describe(const struct kdapl_hca *hca, DAT_IA_ATTR *attr)
{
	const struct ib_device_attr *dev = &hca->device->attrs;
	int segments = hca_max_segments(hca);

	strscpy(attr->adapter_name, hca->name, sizeof(attr->adapter_name));
	snprintf(attr->vendor_name, sizeof(attr->vendor_name), "%06x:%04x",
		 dev->vendor_id, dev->vendor_part_id);
	attr->hardware_version_major = dev->hw_ver;
	attr->firmware_version_major = upper_32_bits(dev->fw_ver);
	attr->firmware_version_minor = lower_32_bits(dev->fw_ver);
	attr->max_eps = dev->max_qp;
	attr->max_dto_per_ep = min_t(u32, hca_max_wrs(hca), dev->max_cqe) - KDAPL_DRAIN_WRS;
	/* Connection requests carry the depths in a byte. */
	attr->max_rdma_read_per_ep_in = min_t(int, dev->max_qp_rd_atom, U8_MAX);
	attr->max_rdma_read_per_ep_out = min_t(int, dev->max_qp_init_rd_atom, U8_MAX);
	attr->max_evds = dev->max_cq;
	attr->max_iov_segments_per_dto = segments;
	attr->max_lmrs = dev->max_mr;
	attr->max_lmr_block_size = (u32)hca->limits.max_key_pages << PAGE_SHIFT;
	attr->max_pzs = dev->max_pd;
	attr->max_message_size = hca->max_message_size;
	attr->max_rdma_size = hca->max_message_size;
	attr->max_rmrs = dev->max_mr / 2;
	/* vmw_pvrdma has SRQs only for user space. */
	if (hca->device->ops.create_srq && hca->device->ops.post_srq_recv) {
		attr->max_srqs = dev->max_srq;
		attr->max_ep_per_srq = dev->max_qp;
		attr->max_recv_per_srq = min(dev->max_srq_wr, dev->max_cqe);
	}
	attr->max_iov_segments_per_rdma_read = clamp_t(u32, dev->max_sge_rd, 1, segments);
	attr->max_iov_segments_per_rdma_write = segments;
	attr->max_rdma_read_in = dev->max_res_rd_atom;
	attr->max_rdma_read_out = min_t(s64, (s64)dev->max_qp * dev->max_qp_init_rd_atom,
					INT_MAX);
}
