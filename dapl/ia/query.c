// SPDX-License-Identifier: GPL-2.0-only
/* What an adapter and the provider can do. */
#include "dapl/core/async.h"
#include "dapl/ia/query.h"
#include "dapl/mem/region.h"
#include "openib/limits.h"

#define COMPLETION_FLAGS (DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_SOLICITED_WAIT_FLAG | \
			  DAT_COMPLETION_UNSIGNALLED_FLAG | DAT_COMPLETION_BARRIER_FENCE_FLAG | \
			  DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG)

void kdapl_ia_describe(struct kdapl_ia *ia)
{
	DAT_IA_ATTR *attr = &ia->attr;
	DAT_COUNT *counts[] = {
		&attr->max_eps, &attr->max_evds, &attr->max_lmrs, &attr->max_pzs, &attr->max_rmrs,
		&attr->max_srqs, &attr->max_ep_per_srq,
	};
	int i;

	kdapl_hca_describe(&ia->hca, attr);
	for (i = 0; i < ARRAY_SIZE(counts); i++)
		*counts[i] = min_t(u32, *counts[i], KDAPL_MAX_OBJECTS);
	attr->max_evd_qlen = KDAPL_MAX_EVD_LENGTH;
	attr->max_lmr_virtual_address = U64_MAX;
	attr->max_rmr_target_address = U64_MAX;
	attr->zb_supported = DAT_TRUE;
	attr->reserved_lmr_supported = DAT_TRUE;
}

static void ia_describe_provider(const struct kdapl_ia *ia, DAT_PROVIDER_ATTR *attr)
{
	bool srq = ia->attr.max_srqs;
	int i, j;

	memset(attr, 0, sizeof(*attr));
	strscpy(attr->provider_name, KBUILD_MODNAME, sizeof(attr->provider_name));
	attr->provider_version_major = KDAPL_VERSION_MAJOR;
	attr->provider_version_minor = KDAPL_VERSION_MINOR;
	attr->dapl_version_major = DAT_VERSION_MAJOR;
	attr->dapl_version_minor = DAT_VERSION_MINOR;
	attr->lmr_mem_types_supported = DAT_MEM_TYPE_LMR | DAT_MEM_TYPE_PHYSICAL |
		DAT_MEM_TYPE_PLATFORM | DAT_MEM_TYPE_IA | DAT_MEM_TYPE_PHYSICAL_VAR_PAGES;
	attr->iov_ownership_on_return = DAT_IOV_CONSUMER;
	attr->dat_qos_supported = DAT_QOS_BEST_EFFORT;
	attr->completion_flags_supported = COMPLETION_FLAGS;
	attr->is_thread_safe = DAT_TRUE;
	/* The smallest limit of all CM messages on all transports */
	attr->max_private_data_size = KDAPL_IB_CONNECT_DATA;
	attr->ep_creator = DAT_PSP_CREATES_EP_IFASKED;
	attr->upcall_policy = DAT_UPCALL_MANY;
	attr->optimal_buffer_alignment = DAT_OPTIMAL_ALIGNMENT;
	for (i = 0; i < ARRAY_SIZE(attr->evd_stream_merging_supported); i++)
		for (j = 0; j < ARRAY_SIZE(attr->evd_stream_merging_supported[i]); j++)
			attr->evd_stream_merging_supported[i][j] = DAT_TRUE;
	attr->srq_supported = srq;
	attr->srq_watermarks_supported = srq;
	attr->srq_info_supported = srq;
	attr->ep_recv_info_supported = true;
	attr->lmr_sync_req = ia->hca.need_sync;
	attr->dto_async_return_guaranteed = DAT_TRUE;
	attr->rdma_write_for_rdma_read_req = ia->hca.iwarp;
	attr->rdma_read_lmr_rmr_context_exposure = ia->hca.iwarp;
	attr->rmr_scope_supported = DAT_RMR_SCOPE_ANY;
	attr->is_interrupt_safe = DAT_TRUE;
	attr->fmr_supported = DAT_TRUE;
	attr->lmr_for_fmr_scope_supported = DAT_LMR_SCOPE_ANY;
}

DAT_RETURN dat_ia_query(DAT_IA_HANDLE ia_handle, DAT_EVD_HANDLE *async_evd,
			DAT_IA_ATTR_MASK ia_mask, DAT_IA_ATTR *ia_attr,
			DAT_PROVIDER_ATTR_MASK provider_mask, DAT_PROVIDER_ATTR *provider_attr)
{
	guard(rcu)();
	struct kdapl_ia *ia = kdapl_find(ia_handle, IA);

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	if (ia_mask & ~DAT_IA_FIELD_ALL)
		return kdapl_result(BAD_ARG(3));
	if (ia_mask && !ia_attr)
		return kdapl_result(BAD_ARG(4));
	if (provider_mask & ~DAT_PROVIDER_FIELD_ALL)
		return kdapl_result(BAD_ARG(5));
	if (provider_mask && !provider_attr)
		return kdapl_result(BAD_ARG(6));

	if (async_evd)
		*async_evd = kdapl_async_handle(ia);
	if (ia_mask) {
		*ia_attr = ia->attr;
		ia_attr->ia_address_ptr = &kdapl_hca_address(&ia->hca)->any;
	}
	if (provider_mask)
		ia_describe_provider(ia, provider_attr);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_ia_query);

DAT_RETURN dat_ia_query_limits(DAT_IA_HANDLE ia_handle, struct dat_ia_limits *limits)
{
	guard(rcu)();
	const struct kdapl_ia *ia = kdapl_find(ia_handle, IA);

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	if (!limits)
		return kdapl_result(BAD_ARG(2));
	*limits = ia->hca.limits;
	limits->max_objects = KDAPL_MAX_OBJECTS;
	limits->max_provider_objects = KDAPL_MAX_HANDLES;
	limits->context_reuse_distance = KDAPL_REUSE_DISTANCE;
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_ia_query_limits);

DAT_RETURN dat_ia_query_port(DAT_IA_HANDLE ia_handle, struct dat_ia_port *port)
{
	guard(rcu)();
	const struct kdapl_ia *ia = kdapl_find(ia_handle, IA);

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	if (!port)
		return kdapl_result(BAD_ARG(2));
	*port = ia->hca.identity;
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_ia_query_port);

DAT_RETURN dat_ia_memtype_hint(DAT_IA_HANDLE ia_handle, DAT_MEM_TYPE type, DAT_VLEN length,
			       DAT_MEM_OPTIMIZE_FLAGS optimization, DAT_VLEN *preferred_length,
			       DAT_VADDR *preferred_alignment)
{
	guard(rcu)();
	const struct kdapl_ia *ia = kdapl_find(ia_handle, IA);
	DAT_RETURN ret = ia ? kdapl_check_mem_type(type) : BAD_HANDLE(IA);

	if (ret)
		return kdapl_result(ret);
	if (length > U64_MAX - PAGE_SIZE + 1)
		return kdapl_result(BAD_ARG(3));
	if (!preferred_length)
		return kdapl_result(BAD_ARG(5));
	if (!preferred_alignment)
		return kdapl_result(BAD_ARG(6));
	*preferred_length = ALIGN(length, PAGE_SIZE);
	*preferred_alignment = PAGE_SIZE;
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_ia_memtype_hint);
