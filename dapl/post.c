// SPDX-License-Identifier: GPL-2.0-only
/*
 * Posting transfers. Each call is the inlined sum of the checks that it needs,
 * under RCU and one queue lock.
 */
#include "dapl/ep.h"
#include "dapl/post.h"
#include "dapl/segment.h"

#define SEND_FLAGS	(KDAPL_REQUEST_FLAGS | KDAPL_SOLICITED)
#define RECEIVE_FLAGS	(KDAPL_QUIET | DAT_COMPLETION_DEFER_FLAG)
#define ATOMIC_SIZE	sizeof(u64)
/* No error: the post is valid, but has to come again after its sync. */
#define SYNC_FIRST	FAILURE(INTERNAL_ERROR)

/* All that take one are inlined, so that it exists in memory only for post_synced(). */
struct transfer {
	u8 op;
	DAT_COUNT count;
	const DAT_LMR_TRIPLET *segments;
	const DAT_RMR_TRIPLET *remote;
	DAT_DTO_COOKIE cookie;
	DAT_COMPLETION_FLAGS flags;
	/* Which argument of the call the flags are; the remote one comes before. */
	int flags_position;
	u8 own_flags;
	/* The key to invalidate, or the immediate data */
	u32 value;
	u64 operand;
	u64 swap;
	const DAT_RMR_TRIPLET *rmr_sink;
	bool unsynced;
};

static __always_inline DAT_RETURN translate(const struct kdapl_queue *queue,
					    struct kdapl_memory *memory, u64 address, u32 length,
					    DAT_MEM_PRIV_FLAGS needed, int position,
					    struct ib_sge *sge)
{
	const struct kdapl_poster poster = { queue->shape.pz, queue->ep_handle, queue->ia_handle };

	if (likely(memory))
		kdapl_memory_note_user(memory, poster.ep);
	return kdapl_translate(poster, memory, address, length, needed, position, sge);
}

static __always_inline bool flags_valid(const struct kdapl_queue *queue, const struct transfer *t,
					u32 allowed)
{
	return !(t->flags & (~allowed | queue->shape.forbidden_flags));
}

/*
 * Fills the segments of @record, leaving out the empty ones and what lies
 * beyond @limit. Returns their number and the sum of all the consumer's.
 */
static __always_inline DAT_RETURN gather(struct kdapl_queue *queue, struct kdapl_record *record,
					 const struct transfer *t, DAT_MEM_PRIV_FLAGS needed,
					 u64 limit, u8 *count, u64 *total)
{
	u32 *contexts = kdapl_record_contexts(queue, record);
	const DAT_LMR_TRIPLET *segment = t->segments;
	DAT_RETURN ret;
	int left;

	*count = 0;
	*total = 0;
	if (unlikely(!segment && t->count))
		return BAD_ARG(3);
	for (left = t->count; left; left--, segment++) {
		DAT_LMR_CONTEXT context = segment->lmr_context;
		u32 length = segment->segment_length;
		struct ib_sge *sge = &record->sge[*count];

		if (unlikely(!length))
			continue;
		ret = translate(queue, kdapl_lmr_find(context), segment->virtual_address, length,
				needed, 3, sge);
		if (unlikely(ret))
			return ret;
		if (limit == U64_MAX || *total < limit) {
			if (limit != U64_MAX)
				sge->length = min_t(u64, length, limit - *total);
			contexts[(*count)++] = context;
		}
		*total += length;
	}
	return DAT_SUCCESS;
}

static enum kdapl_sync sync_reason(u8 op)
{
	return kdapl_op_sinks(op) ? KDAPL_SYNC_SINK : KDAPL_SYNC_SOURCE;
}

static __always_inline DAT_RETURN add(struct kdapl_queue *queue, struct kdapl_record *record,
				      const struct transfer *t, u32 length, u8 count)
{
	u8 flags = kdapl_transfer_flags(t->op, (u8)t->flags | t->own_flags);

	if (t->unsynced && kdapl_sync_is_long(length))
		return SYNC_FIRST;
	if (t->unsynced)
		kdapl_sync_segments(queue->shape.pz, record->sge,
				    kdapl_record_contexts(queue, record), count, U32_MAX,
				    sync_reason(t->op));
	record->event.entry.length = length;
	kdapl_queue_add(queue, record, t->op, t->cookie.as_64, flags, count);
	return DAT_SUCCESS;
}

static __always_inline void aim(struct kdapl_record *record, const DAT_RMR_TRIPLET *remote)
{
	record->event.remote_address = remote->virtual_address;
	record->event.entry.key = remote->rmr_context;
}

static __always_inline DAT_RETURN fill_message(struct kdapl_queue *queue, const struct transfer *t)
{
	bool send = t->op == DAT_DTO_SEND;
	struct kdapl_record *record;
	DAT_RETURN ret;
	u64 total;
	u8 count;

	if (unlikely((u32)t->count > queue->shape.max_segments))
		return BAD_ARG(2);
	if (unlikely(!flags_valid(queue, t, send ? SEND_FLAGS : RECEIVE_FLAGS)))
		return BAD_ARG(t->flags_position);
	record = kdapl_queue_room(queue, 0);
	if (unlikely(!record))
		return KDAPL_QUEUE_FULL;
	ret = gather(queue, record, t, send ? DAT_MEM_PRIV_LOCAL_READ_FLAG :
		     DAT_MEM_PRIV_LOCAL_WRITE_FLAG, U64_MAX, &count, &total);
	if (unlikely(ret))
		return ret;
	if (unlikely(total > queue->shape.max_message_size))
		return FAILURE(LENGTH_ERROR);

	record->event.entry.key = t->value;
	return add(queue, record, t, total, count);
}

static __always_inline DAT_RETURN fill_write(struct kdapl_queue *queue, const struct transfer *t)
{
	bool immediate = t->op == DAT_IB_DTO_RDMA_WRITE_IMMED;
	struct kdapl_record *record;
	DAT_RETURN ret;
	u64 total;
	u8 count;

	if (unlikely((u32)t->count > queue->shape.max_write_segments))
		return BAD_ARG(2);
	if (unlikely(!t->remote))
		return BAD_ARG(5);
	if (unlikely(!flags_valid(queue, t, immediate ? SEND_FLAGS : KDAPL_REQUEST_FLAGS)))
		return BAD_ARG(t->flags_position);
	record = kdapl_queue_room(queue, 0);
	if (unlikely(!record))
		return KDAPL_QUEUE_FULL;
	ret = gather(queue, record, t, DAT_MEM_PRIV_LOCAL_READ_FLAG, U64_MAX, &count, &total);
	if (unlikely(ret))
		return ret;
	if (unlikely(total > t->remote->segment_length || total > queue->shape.max_rdma_size))
		return FAILURE(LENGTH_ERROR);

	aim(record, t->remote);
	if (immediate)
		record->event.entry.immediate = t->value;
	return add(queue, record, t, total, count);
}

static DAT_RETURN gather_rmr(struct kdapl_queue *queue, struct kdapl_record *record,
			     const DAT_RMR_TRIPLET *sink, u32 limit, u8 *count, u64 *total)
{
	const DAT_MEM_PRIV_FLAGS needed = DAT_MEM_PRIV_REMOTE_WRITE_FLAG;
	struct kdapl_key *key = kdapl_key_find(queue->shape.pz, sink->rmr_context);
	DAT_RETURN ret;

	*count = 0;
	*total = sink->segment_length;
	if (!*total)
		return DAT_SUCCESS;
	ret = translate(queue, key ? key->memory : NULL, sink->virtual_address,
			sink->segment_length, needed, 2, record->sge);
	if (ret)
		return ret;
	if (record->sge->lkey != sink->rmr_context)
		return kdapl_privileges_error(needed);
	record->sge->length = min(sink->segment_length, limit);
	*kdapl_record_contexts(queue, record) = kdapl_handle_context(key->memory->object.handle);
	*count = !!limit;
	return DAT_SUCCESS;
}

static __always_inline DAT_RETURN fill_read(struct kdapl_queue *queue, const struct transfer *t,
					    bool to_rmr)
{
	struct kdapl_record *record;
	DAT_RETURN ret;
	u32 length;
	u64 total;
	u8 count;

	if (unlikely(to_rmr ? !t->rmr_sink : (u32)t->count > queue->shape.max_read_segments))
		return BAD_ARG(2);
	if (unlikely(!t->remote))
		return BAD_ARG(t->flags_position - 1);
	if (unlikely(!flags_valid(queue, t, KDAPL_REQUEST_FLAGS)))
		return BAD_ARG(t->flags_position);
	if (unlikely(!queue->shape.max_reads))
		return OUT_OF(CREDITS);
	record = kdapl_queue_room(queue, 0);
	if (unlikely(!record))
		return KDAPL_QUEUE_FULL;

	length = t->remote->segment_length;
	if (to_rmr)
		ret = gather_rmr(queue, record, t->rmr_sink, length, &count, &total);
	else if (queue->ep->object.ia->hca.quirks.iwarp)
		ret = gather(queue, record, t, DAT_MEM_PRIV_REMOTE_WRITE_FLAG, length, &count,
			     &total);
	else
		ret = gather(queue, record, t, DAT_MEM_PRIV_LOCAL_WRITE_FLAG, length, &count,
			     &total);
	if (unlikely(ret))
		return ret;
	if (unlikely(total < length || length > queue->shape.max_rdma_size))
		return FAILURE(LENGTH_ERROR);

	aim(record, t->remote);
	return add(queue, record, t, length, count);
}

static __always_inline DAT_RETURN fill_atomic(struct kdapl_queue *queue, const struct transfer *t)
{
	const DAT_LMR_TRIPLET *result = t->segments;
	int result_position = t->flags_position - 3;
	struct kdapl_record *record;
	DAT_RETURN ret;

	if (!result)
		return BAD_ARG(result_position);
	if (!t->remote || !IS_ALIGNED(t->remote->virtual_address, ATOMIC_SIZE))
		return BAD_ARG(t->flags_position - 1);
	if (!flags_valid(queue, t, KDAPL_REQUEST_FLAGS))
		return BAD_ARG(t->flags_position);
	if (result->segment_length < ATOMIC_SIZE || t->remote->segment_length < ATOMIC_SIZE)
		return FAILURE(LENGTH_ERROR);
	if (!queue->shape.max_reads)
		return OUT_OF(CREDITS);
	record = kdapl_queue_room(queue, 0);
	if (!record)
		return KDAPL_QUEUE_FULL;
	ret = translate(queue, kdapl_lmr_find(result->lmr_context), result->virtual_address,
			ATOMIC_SIZE, DAT_MEM_PRIV_LOCAL_WRITE_FLAG, result_position,
			&record->atomic.result);
	if (ret)
		return ret;

	*kdapl_record_contexts(queue, record) = result->lmr_context;
	record->atomic.operand = t->operand;
	record->atomic.swap = t->swap;
	aim(record, t->remote);
	return add(queue, record, t, ATOMIC_SIZE, 1);
}

static DAT_RETURN check_capability(const struct kdapl_queue *queue, u32 capability)
{
	if (queue->ep->object.ia->hca.limits.capabilities & capability)
		return DAT_SUCCESS;
	return FAILURE(MODEL_NOT_SUPPORTED);
}

static __always_inline DAT_RETURN fill(struct kdapl_queue *queue, const struct transfer *t,
				       bool to_rmr)
{
	switch (t->op) {
	case DAT_DTO_SEND:
	case DAT_DTO_RECEIVE:
		return fill_message(queue, t);
	case DAT_DTO_RDMA_WRITE:
		return fill_write(queue, t);
	case DAT_DTO_RDMA_READ:
		return fill_read(queue, t, to_rmr);
	case DAT_IB_DTO_RDMA_WRITE_IMMED:
		return check_capability(queue, DAT_IA_CAP_IMMEDIATE) ?: fill_write(queue, t);
	default:
		return check_capability(queue, DAT_IA_CAP_ATOMICS) ?: fill_atomic(queue, t);
	}
}

static void sync_transfer(struct kdapl_ia *ia, const struct transfer *t)
{
	u32 length = t->op == DAT_DTO_RDMA_READ ? t->remote->segment_length : U32_MAX;
	struct kdapl_key *key;

	if (!t->rmr_sink) {
		kdapl_sync_triplets(t->segments, t->count, length, sync_reason(t->op));
		return;
	}
	key = xa_load(&ia->keys, kdapl_rkey_index(t->rmr_sink->rmr_context));
	if (key)
		kdapl_memory_sync(key->memory, t->rmr_sink->virtual_address, length,
				  KDAPL_SYNC_SINK);
}

/* A long transfer is checked, synced with interrupts as the caller had them, and added. */
static noinline DAT_RETURN post_synced(struct kdapl_queue *queue, struct transfer t, bool to_rmr)
{
	DAT_RETURN ret;

	for (t.unsynced = true;; t.unsynced = false) {
		ret = kdapl_queue_post(queue, t.flags, fill(queue, &t, to_rmr));
		if (ret != SYNC_FIRST)
			return ret;
		sync_transfer(queue->ep->object.ia, &t);
	}
}

static __always_inline DAT_RETURN post(DAT_EP_HANDLE handle, const struct transfer *t, bool to_rmr)
{
	struct kdapl_ep *ep = kdapl_find(handle, EP);
	struct kdapl_queue *queue;

	if (unlikely(!ep))
		return BAD_HANDLE(EP);
	queue = t->op == DAT_DTO_RECEIVE ? &ep->receives : &ep->requests;
	if (unlikely(queue->need_sync))
		return post_synced(queue, *t, to_rmr);
	return kdapl_queue_post(queue, t->flags, fill(queue, t, to_rmr));
}

DAT_RETURN kdapl_post_send(DAT_EP_HANDLE ep_handle, DAT_COUNT num_segments,
			   DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE user_cookie,
			   DAT_COMPLETION_FLAGS completion_flags)
{
	const struct transfer t = {
		DAT_DTO_SEND, num_segments, local_iov, NULL, user_cookie, completion_flags, 5,
	};

	return kdapl_atomic_call_as("dat_ep_post_send", post(ep_handle, &t, false));
}

DAT_RETURN dat_ep_post_send_with_invalidate(DAT_EP_HANDLE ep_handle, DAT_COUNT num_segments,
					    DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE user_cookie,
					    DAT_COMPLETION_FLAGS completion_flags,
					    DAT_BOOLEAN invalidate_flag,
					    DAT_RMR_CONTEXT rmr_context)
{
	const struct transfer t = {
		DAT_DTO_SEND, num_segments, local_iov, NULL, user_cookie, completion_flags, 5,
		invalidate_flag ? KDAPL_INVALIDATES : 0, invalidate_flag ? rmr_context : 0,
	};

	return kdapl_atomic_call(post(ep_handle, &t, false));
}
EXPORT_SYMBOL_GPL(dat_ep_post_send_with_invalidate);

DAT_RETURN kdapl_post_recv(DAT_EP_HANDLE ep_handle, DAT_COUNT num_segments,
			   DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE user_cookie,
			   DAT_COMPLETION_FLAGS completion_flags)
{
	const struct transfer t = {
		DAT_DTO_RECEIVE, num_segments, local_iov, NULL, user_cookie, completion_flags, 5,
	};

	return kdapl_atomic_call_as("dat_ep_post_recv", post(ep_handle, &t, false));
}

DAT_RETURN kdapl_post_rdma_write(DAT_EP_HANDLE ep_handle, DAT_COUNT num_segments,
				 DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE user_cookie,
				 const DAT_RMR_TRIPLET *remote_iov,
				 DAT_COMPLETION_FLAGS completion_flags)
{
	const struct transfer t = {
		DAT_DTO_RDMA_WRITE, num_segments, local_iov, remote_iov, user_cookie,
		completion_flags, 6,
	};

	return kdapl_atomic_call_as("dat_ep_post_rdma_write", post(ep_handle, &t, false));
}

DAT_RETURN kdapl_post_rdma_read(DAT_EP_HANDLE ep_handle, DAT_COUNT num_segments,
				DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE user_cookie,
				const DAT_RMR_TRIPLET *remote_iov,
				DAT_COMPLETION_FLAGS completion_flags)
{
	const struct transfer t = {
		DAT_DTO_RDMA_READ, num_segments, local_iov, remote_iov, user_cookie,
		completion_flags, 6,
	};

	return kdapl_atomic_call_as("dat_ep_post_rdma_read", post(ep_handle, &t, false));
}

DAT_RETURN dat_ep_post_rdma_read_to_rmr(DAT_EP_HANDLE ep_handle, const DAT_RMR_TRIPLET *local_iov,
					DAT_DTO_COOKIE user_cookie,
					const DAT_RMR_TRIPLET *remote_iov,
					DAT_COMPLETION_FLAGS completion_flags)
{
	const struct transfer t = {
		DAT_DTO_RDMA_READ, 0, NULL, remote_iov, user_cookie, completion_flags, 5,
		.rmr_sink = local_iov,
	};

	return kdapl_atomic_call(post(ep_handle, &t, true));
}
EXPORT_SYMBOL_GPL(dat_ep_post_rdma_read_to_rmr);

DAT_RETURN dat_ib_post_rdma_write_immed(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					const DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
					const DAT_RMR_TRIPLET *remote, DAT_UINT32 immediate,
					DAT_COMPLETION_FLAGS flags)
{
	const struct transfer t = {
		DAT_IB_DTO_RDMA_WRITE_IMMED, num_segments, local_iov, remote, cookie, flags, 7,
		.value = immediate,
	};

	return kdapl_atomic_call(post(ep, &t, false));
}
EXPORT_SYMBOL_GPL(dat_ib_post_rdma_write_immed);

DAT_RETURN dat_ib_post_fetch_and_add(DAT_EP_HANDLE ep, DAT_UINT64 addend,
				     const DAT_LMR_TRIPLET *result, DAT_DTO_COOKIE cookie,
				     const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	const struct transfer t = {
		DAT_IB_DTO_FETCH_ADD, 1, result, remote, cookie, flags, 6, KDAPL_SIGNALLED,
		.operand = addend,
	};

	return kdapl_atomic_call(post(ep, &t, false));
}
EXPORT_SYMBOL_GPL(dat_ib_post_fetch_and_add);

DAT_RETURN dat_ib_post_cmp_and_swap(DAT_EP_HANDLE ep, DAT_UINT64 compare, DAT_UINT64 swap,
				    const DAT_LMR_TRIPLET *result, DAT_DTO_COOKIE cookie,
				    const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	const struct transfer t = {
		DAT_IB_DTO_CMP_SWAP, 1, result, remote, cookie, flags, 7, KDAPL_SIGNALLED,
		.operand = compare, .swap = swap,
	};

	return kdapl_atomic_call(post(ep, &t, false));
}
EXPORT_SYMBOL_GPL(dat_ib_post_cmp_and_swap);

static DAT_RETURN release_chains(struct kdapl_ep *ep)
{
	if (!ep)
		return BAD_HANDLE(EP);
	/* Receives first, for the replies that the requests may bring. */
	kdapl_queue_push(&ep->receives);
	kdapl_queue_push(&ep->requests);
	return DAT_SUCCESS;
}

DAT_RETURN dat_ep_post_flush(DAT_EP_HANDLE ep)
{
	return kdapl_atomic_call(release_chains(kdapl_find(ep, EP)));
}
EXPORT_SYMBOL_GPL(dat_ep_post_flush);
