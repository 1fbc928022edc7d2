// SPDX-License-Identifier: GPL-2.0-only
/*
 * Remote memory regions. The kernel has no memory windows, so an RMR is two MRs
 * that take turns to cover part of an LMR's mapping.
 */
#include "dapl/mem/windows.h"
#include "dapl/mr/free.h"
#include "dapl/mr/post_key.h"

struct rmr_request {
	struct kdapl_memory *rmr;
	/* NULL to unbind */
	struct kdapl_memory *lmr;
	DAT_LMR_TRIPLET window;
	DAT_MEM_PRIV_FLAGS privileges;
	DAT_VA_TYPE va_type;
	DAT_RMR_COOKIE cookie;
	DAT_COMPLETION_FLAGS flags;
	DAT_RMR_CONTEXT rkey;
};

static DAT_RETURN rmr_create(struct kdapl_pz *pz, bool ep_scope, DAT_RMR_HANDLE *handle,
			     unsigned long creator)
{
	struct kdapl_ia *ia = pz->object.ia;
	u32 pages = ia->hca.limits.max_rmr_pages;
	struct kdapl_memory *rmr;
	DAT_RETURN ret;

	if (!handle)
		return BAD_ARG(2);
	rmr = kdapl_memory_alloc(ia, pz, KDAPL_RMR, creator);
	if (!rmr)
		return OUT_OF(MEMORY);
	rmr->ep_scope = ep_scope;
	ret = kdapl_key_create(&rmr->keys[0], pages) ?: kdapl_key_create(&rmr->keys[1], pages);
	if (ret) {
		kdapl_memory_revoke(rmr);
		kdapl_memory_destroy(rmr);
		return ret;
	}
	*handle = kdapl_object_publish(&rmr->object);
	return DAT_SUCCESS;
}

DAT_RETURN dat_rmr_create(DAT_PZ_HANDLE pz_handle, DAT_RMR_HANDLE *rmr_handle)
{
	struct kdapl_pz *pz __free(kdapl_leave) = kdapl_enter(pz_handle, PZ);

	if (!pz)
		return kdapl_result(BAD_HANDLE(PZ));
	return kdapl_result(rmr_create(pz, false, rmr_handle, _RET_IP_));
}
EXPORT_SYMBOL_GPL(dat_rmr_create);

DAT_RETURN dat_rmr_create_for_ep(DAT_PZ_HANDLE pz_handle, DAT_RMR_HANDLE *rmr_handle)
{
	struct kdapl_pz *pz __free(kdapl_leave) = kdapl_enter(pz_handle, PZ);

	if (!pz)
		return kdapl_result(BAD_HANDLE(PZ));
	return kdapl_result(rmr_create(pz, true, rmr_handle, _RET_IP_));
}
EXPORT_SYMBOL_GPL(dat_rmr_create_for_ep);

DAT_RETURN dat_rmr_free(DAT_RMR_HANDLE rmr_handle)
{
	struct kdapl_memory *rmr __free(kdapl_leave) = kdapl_enter(rmr_handle, RMR);

	return kdapl_result(rmr ? kdapl_memory_free(rmr) : BAD_HANDLE(RMR));
}
EXPORT_SYMBOL_GPL(dat_rmr_free);

DAT_RETURN dat_rmr_query(DAT_RMR_HANDLE rmr_handle, DAT_RMR_PARAM_MASK mask, DAT_RMR_PARAM *param)
{
	guard(rcu)();
	struct kdapl_memory *rmr = kdapl_find(rmr_handle, RMR);
	DAT_RETURN ret = rmr ? kdapl_check_query(mask, DAT_RMR_FIELD_ALL, param) : BAD_HANDLE(RMR);
	unsigned long flags;

	if (ret)
		return kdapl_result(ret);
	*param = (DAT_RMR_PARAM) {
		.ia_handle = kdapl_handle_of(rmr->object.ia),
		.pz_handle = kdapl_handle_of(rmr->pz),
		.rmr_scope = rmr->ep_scope ? DAT_RMR_SCOPE_EP : DAT_RMR_SCOPE_PZ,
	};
	spin_lock_irqsave(&rmr->lock, flags);
	if (rmr->binding.privileges) {
		param->lmr_triplet = rmr->window;
		param->mem_priv = rmr->asked_privileges;
		param->rmr_context = rmr->binding.rkey;
		param->va_type = rmr->va_type;
	}
	spin_unlock_irqrestore(&rmr->lock, flags);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_rmr_query);

/* The LMR is in use, so its binding and mapping cannot change. */
static DAT_RETURN rmr_cut_window(const struct rmr_request *request, struct kdapl_key *key,
				 u64 address)
{
	const struct kdapl_binding *binding = &request->lmr->binding;
	const DAT_LMR_TRIPLET *window = &request->window;
	struct kdapl_sg_cursor from;

	if (!kdapl_binding_covers(binding, window->virtual_address, window->segment_length))
		return BAD_ARG(3);
	if (request->privileges & DAT_MEM_PRIV_WRITE_FLAG &&
	    !(binding->privileges & DAT_MEM_PRIV_LOCAL_WRITE_FLAG))
		return DAT_ERROR(DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_WRITE);

	from = kdapl_memory_cursor(request->lmr, window->virtual_address);
	kdapl_extent_cut(&key->extent, &from, window->segment_length, key->max_pages,
			 key->page_sizes, address);
	if (key->extent.length != window->segment_length)
		return FAILURE(LENGTH_ERROR);
	if (offset_in_page(address ^ sg_dma_address(key->extent.sgl)))
		return FAILURE(MODEL_NOT_SUPPORTED);
	return DAT_SUCCESS;
}

static DAT_RETURN rmr_bind(struct kdapl_queue *queue, struct rmr_request *request)
{
	u64 address = request->va_type == DAT_VA_TYPE_ZB ? 0 : request->window.virtual_address;
	struct kdapl_memory *rmr = request->rmr;
	struct kdapl_key *old = rmr->key, *new = &rmr->keys[old == rmr->keys];
	bool rebinds = old->state == KDAPL_KEY_BOUND;
	DAT_RETURN ret;

	if (kdapl_ia_gone(rmr->object.ia))
		return OUT_OF(DEVICE);
	if (request->lmr->pz != rmr->pz)
		return FAILURE(PROTECTION_VIOLATION);
	if (new->state != KDAPL_KEY_FREE)
		return OUT_OF(MEMORY_REGION);
	if (!kdapl_queue_has_room(queue, 0) || !kdapl_queue_has_room(queue, rebinds))
		return KDAPL_QUEUE_FULL;
	if (!kdapl_object_use(&request->lmr->object))
		return BAD_HANDLE(LMR);
	ret = rmr_cut_window(request, new, address) ?:
	      kdapl_key_register(new, queue, address, request->privileges);
	if (ret) {
		kdapl_unuse(request->lmr);
		return ret;
	}

	new->lmr = request->lmr;
	rmr->window = request->window;
	rmr->va_type = request->va_type;
	request->rkey = new->rkey;
	if (rebinds) {
		old->state = KDAPL_KEY_REVOKING;
		kdapl_queue_add_key(queue, old, KDAPL_KEY_INVALIDATE, DAT_DTO_BIND_MW, 0,
				    KDAPL_HIDDEN | (request->flags & KDAPL_FENCE));
	}
	/* The old key is free for the next bind only once this has completed. */
	kdapl_queue_add_key(queue, new, KDAPL_KEY_REGISTER, DAT_DTO_BIND_MW, request->cookie.as_64,
			    rebinds ? (request->flags & ~KDAPL_FENCE) | KDAPL_SIGNALLED :
				      request->flags);
	return DAT_SUCCESS;
}

static DAT_RETURN rmr_unbind(struct kdapl_queue *queue, const struct rmr_request *request)
{
	struct kdapl_key *key = request->rmr->key;

	if (!kdapl_queue_has_room(queue, 0))
		return KDAPL_QUEUE_FULL;
	if (key->state == KDAPL_KEY_BOUND)
		kdapl_key_invalidate(key, queue, DAT_DTO_BIND_MW, request->cookie.as_64,
				     request->flags);
	else
		kdapl_queue_add_key(queue, key, KDAPL_KEY_NOTHING, DAT_DTO_BIND_MW,
				    request->cookie.as_64, request->flags | KDAPL_FENCE);
	return DAT_SUCCESS;
}

static DAT_RETURN rmr_fill(struct kdapl_queue *queue, struct rmr_request *request)
{
	DAT_RETURN ret;

	if (request->flags & (~KDAPL_REQUEST_FLAGS | queue->attr.forbidden_flags))
		return BAD_ARG(8);
	spin_lock(&request->rmr->lock);
	ret = kdapl_key_check_queue(request->rmr, queue) ?:
	      request->lmr ? rmr_bind(queue, request) : rmr_unbind(queue, request);
	spin_unlock(&request->rmr->lock);
	return ret;
}

static DAT_RETURN rmr_check_bind(struct rmr_request *request, DAT_LMR_HANDLE lmr_handle,
				 const DAT_LMR_TRIPLET *window, const struct kdapl_ep *ep,
				 const DAT_RMR_CONTEXT *rkey)
{
	struct kdapl_memory *lmr;

	if (!request->rmr)
		return BAD_HANDLE(RMR);
	if (!window)
		return BAD_ARG(3);
	request->window = *window;
	if (window->segment_length) {
		lmr = kdapl_find_in(request->rmr->object.ia, lmr_handle, LMR);
		if (lmr && lmr->kind == KDAPL_LMR_RESERVED)
			return FAILURE(RESERVED_LMR);
		/* A fast registration could end while the RMR is bound to it. */
		if (!lmr || lmr->kind != KDAPL_LMR_PLAIN)
			return BAD_HANDLE(LMR);
		if (window->lmr_context != kdapl_handle_context(lmr_handle))
			return BAD_ARG(3);
		request->lmr = lmr;
	}
	if (request->privileges & ~DAT_MEM_PRIV_ALL_FLAG)
		return BAD_ARG(4);
	if ((u32)request->va_type > DAT_VA_TYPE_ZB)
		return BAD_ARG(5);
	if (!ep || ep->object.ia != request->rmr->object.ia)
		return BAD_HANDLE(EP);
	return rkey ? DAT_SUCCESS : BAD_ARG(9);
}

static DAT_RETURN rmr_post(struct rmr_request *request, DAT_RMR_HANDLE rmr, DAT_LMR_HANDLE lmr,
			   const DAT_LMR_TRIPLET *window, struct kdapl_ep *ep,
			   DAT_RMR_CONTEXT *rkey)
{
	bool last_try = false;
	unsigned long flags;
	DAT_RETURN ret;

	request->rmr = kdapl_find(rmr, RMR);
	ret = rmr_check_bind(request, lmr, window, ep, rkey);
	if (ret) {
		if (ep)
			kdapl_queue_submit_deferred(&ep->requests);
		return ret;
	}
	do {
		spin_lock_irqsave(&ep->requests.lock, flags);
		ret = ep->requests.post_error ?: rmr_fill(&ep->requests, request);
		kdapl_queue_end_post(&ep->requests, ret, request->flags, flags);
	} while (kdapl_queue_try_again(&ep->requests, ret, &last_try));
	if (!ret)
		*rkey = request->rkey;
	return ret;
}

DAT_RETURN dat_rmr_bind(DAT_RMR_HANDLE rmr_handle, DAT_LMR_HANDLE lmr_handle,
			const DAT_LMR_TRIPLET *lmr_triplet, DAT_MEM_PRIV_FLAGS privileges,
			DAT_VA_TYPE va_type, DAT_EP_HANDLE ep_handle, DAT_RMR_COOKIE user_cookie,
			DAT_COMPLETION_FLAGS completion_flags, DAT_RMR_CONTEXT *rmr_context)
{
	struct rmr_request request = {
		.privileges = privileges,
		.va_type = va_type,
		.cookie = user_cookie,
		.flags = completion_flags,
	};

	guard(rcu)();
	return kdapl_result(rmr_post(&request, rmr_handle, lmr_handle, lmr_triplet,
				     kdapl_find(ep_handle, EP), rmr_context));
}
EXPORT_SYMBOL_GPL(dat_rmr_bind);
