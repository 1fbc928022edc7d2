// SPDX-License-Identifier: GPL-2.0-only
/*
 * Posting a data transfer operation (DTO). Every call describes its DTO, and dto_add() checks
 * that and makes it a WQE. dto_post() does so for any DTO. For a routine one it is inlined
 * into the call instead, where the compiler drops all that this DTO cannot need.
 */
#include "dapl/ep/ep.h"
#include "dapl/ep/siw_sources.h"
#include "dapl/mem/sync.h"
#include "dapl/mem/windows.h"
#include "dapl/queue/post.h"

#define SEND_FLAGS	(KDAPL_REQUEST_FLAGS | KDAPL_SOLICITED)
#define RECEIVE_FLAGS	(KDAPL_QUIET | DAT_COMPLETION_DEFER_FLAG)
#define ATOMIC_SIZE	sizeof(u64)
/* No error: the DTO is valid, but too long to be synced with interrupts off. */
#define SYNC_FIRST	FAILURE(INTERNAL_ERROR)
/*
 * No error either: an empty segment, a Read that does not fill its segment, or windows. It may
 * share its value with SYNC_FIRST, because dto_post_routine() passes no result on.
 */
#define NOT_ROUTINE	FAILURE(INTERNAL_ERROR)

struct dto {
	u8 op;
	DAT_COUNT count;
	const DAT_LMR_TRIPLET *segments;
	const DAT_RMR_TRIPLET *remote;
	DAT_DTO_COOKIE cookie;
	DAT_COMPLETION_FLAGS flags;
	/* Where remote and flags stand among the arguments, for the subtype of an error */
	u8 remote_position;
	u8 flags_position;
	/* For the WQE, besides the consumer's */
	u8 own_flags;
	/* It has one segment, and queue->routine_ops allows it. */
	bool routine;
	/* A Read into a key instead of @segments */
	bool to_rmr;
	const DAT_RMR_TRIPLET *rmr_sink;
	/* The key to invalidate, or the immediate data */
	u32 value;
	u64 operand;
	u64 swap;
};

/* What the segments of a DTO have come to */
struct dto_extent {
	/* The sum of the consumer's segments */
	u64 bytes;
	u8 nr_sges;
};

static inline bool op_is_atomic(u8 op)
{
	return op == DAT_IB_DTO_FETCH_ADD || op == DAT_IB_DTO_CMP_SWAP;
}

static inline bool op_is_message(u8 op)
{
	return op == DAT_DTO_SEND || op == DAT_DTO_RECEIVE || op == DAT_IB_DTO_SEND_IMMED;
}

static inline bool op_has_immediate(u8 op)
{
	return op == DAT_IB_DTO_RDMA_WRITE_IMMED || op == DAT_IB_DTO_SEND_IMMED;
}

static inline u32 op_max_segments(const struct kdapl_queue_attr *attr, u8 op)
{
	if (op_is_message(op))
		return attr->max_segments;
	return op == DAT_DTO_RDMA_READ ? attr->max_read_segments : attr->max_write_segments;
}

static inline struct kdapl_queue *op_queue(struct kdapl_ep *ep, u8 op)
{
	return op == DAT_DTO_RECEIVE ? &ep->receives : &ep->requests;
}

/* All that can be judged without looking at memory or at the room in the queue */
static __always_inline DAT_RETURN dto_check(const struct kdapl_queue *queue, const struct dto *dto)
{
	const struct kdapl_queue_attr *attr = &queue->attr;
	bool immediate = op_has_immediate(dto->op), atomic = op_is_atomic(dto->op);
	u32 capability = atomic ? DAT_IA_CAP_ATOMICS : immediate ? DAT_IA_CAP_IMMEDIATE : 0;
	u32 allowed = dto->op == DAT_DTO_SEND || immediate ? SEND_FLAGS :
		      dto->op == DAT_DTO_RECEIVE ? RECEIVE_FLAGS : KDAPL_REQUEST_FLAGS;
	u32 max_segments = op_max_segments(attr, dto->op);

	if (capability && !(queue->hca->limits.capabilities & capability))
		return FAILURE(MODEL_NOT_SUPPORTED);
	if (atomic && !dto->segments)
		return BAD_ARG(dto->remote_position - 2);
	if (!atomic && !dto->routine &&
	    unlikely(dto->to_rmr ? !dto->rmr_sink : (u32)dto->count > max_segments))
		return BAD_ARG(2);
	if (!op_is_message(dto->op) && unlikely(!dto->remote))
		return BAD_ARG(dto->remote_position);
	if (atomic && !IS_ALIGNED(dto->remote->virtual_address, ATOMIC_SIZE))
		return BAD_ARG(dto->remote_position);
	if (unlikely(dto->flags & (~allowed | attr->forbidden_flags)))
		return BAD_ARG(dto->flags_position);
	if (atomic && min(dto->segments->segment_length, dto->remote->segment_length) < ATOMIC_SIZE)
		return FAILURE(LENGTH_ERROR);
	if ((atomic || dto->op == DAT_DTO_RDMA_READ) && !dto->routine && unlikely(!attr->max_reads))
		return OUT_OF(CREDITS);
	return DAT_SUCCESS;
}

/* For the last SGE of @extent, whose LMR has windows. There is room for @spare more. */
static DAT_RETURN dto_split_last(struct kdapl_queue *queue, struct kdapl_wqe *wqe, u32 spare,
				 struct dto_extent *extent)
{
	u32 *context = &kdapl_wqe_contexts(queue, wqe)[extent->nr_sges - 1];
	/* Its free must still take queue->lock; see kdapl_queue_load_binding(). */
	const struct kdapl_memory *lmr = kdapl_lmr_find(*context);
	u32 count = kdapl_windows_split(lmr->windows, &wqe->sge[extent->nr_sges - 1], spare + 1);

	if (!count)
		return FAILURE(LENGTH_ERROR);
	memset32(context, *context, count);
	extent->nr_sges += count - 1;
	return DAT_SUCCESS;
}

/* Fills the SGEs of @wqe, leaving out the empty segments and what lies beyond @limit. */
static __always_inline DAT_RETURN dto_gather(struct kdapl_queue *queue, struct kdapl_wqe *wqe,
					     const struct dto *dto, DAT_MEM_PRIV_FLAGS needed,
					     u64 limit, struct dto_extent *extent)
{
	bool atomic = op_is_atomic(dto->op);
	const DAT_LMR_TRIPLET *segment = dto->segments;
	DAT_RETURN ret;
	int left;

	if (unlikely(!segment && dto->count))
		return BAD_ARG(3);
	for (left = dto->count; left; left--, segment++) {
		struct ib_sge *sge = &wqe->sge[extent->nr_sges];
		bool wanted;
		u32 length;

		if (unlikely(!segment->segment_length)) {
			if (dto->routine)
				return NOT_ROUTINE;
			continue;
		}
		if (unlikely(segment->lmr_context != queue->cached_lmr)) {
			ret = kdapl_queue_load_binding(queue, segment->lmr_context,
						       DAT_HANDLE_TYPE_LMR, needed);
			if (unlikely(ret))
				return ret;
			if (dto->routine && unlikely(queue->binding.windowed))
				return NOT_ROUTINE;
		}
		length = atomic ? ATOMIC_SIZE : segment->segment_length;
		ret = kdapl_binding_to_sge(&queue->binding, segment->virtual_address, length,
					   needed, atomic ? dto->remote_position - 2 : 3, sge);
		if (unlikely(ret))
			return ret;
		wanted = limit == U64_MAX || extent->bytes < limit;
		if (wanted && limit != U64_MAX)
			sge->length = min_t(u64, length, limit - extent->bytes);
		extent->bytes += length;
		if (!wanted)
			continue;
		kdapl_wqe_contexts(queue, wqe)[extent->nr_sges++] = segment->lmr_context;
		if (!dto->routine && unlikely(queue->binding.windowed)) {
			int spare = op_max_segments(&queue->attr, dto->op) - extent->nr_sges;

			ret = dto_split_last(queue, wqe, max(spare - (left - 1), 0), extent);
			if (ret)
				return ret;
		}
	}
	return DAT_SUCCESS;
}

static DAT_RETURN dto_gather_rmr(struct kdapl_queue *queue, struct kdapl_wqe *wqe,
				 const DAT_RMR_TRIPLET *sink, u32 limit, struct dto_extent *extent)
{
	const DAT_MEM_PRIV_FLAGS needed = DAT_MEM_PRIV_REMOTE_WRITE_FLAG;
	struct kdapl_key *key = kdapl_key_find(queue->attr.pz, sink->rmr_context);
	DAT_LMR_CONTEXT context;
	DAT_RETURN ret;

	if (!sink->segment_length)
		return DAT_SUCCESS;
	if (!key)
		return kdapl_privileges_error(needed);
	context = kdapl_handle_context(key->memory->object.handle);
	ret = kdapl_queue_load_binding(queue, context, key->memory->object.type, needed) ?:
	      kdapl_binding_to_sge(&queue->binding, sink->virtual_address, sink->segment_length,
				   needed, 2, wqe->sge);
	if (ret)
		return ret;
	if (wqe->sge->lkey != sink->rmr_context)
		return kdapl_privileges_error(needed);
	wqe->sge->length = min(sink->segment_length, limit);
	*kdapl_wqe_contexts(queue, wqe) = context;
	*extent = (struct dto_extent) { .bytes = sink->segment_length, .nr_sges = !!limit };
	return DAT_SUCCESS;
}

/* Fills the SGEs of @wqe and checks their length. @extent->bytes returns that of the transfer. */
static __always_inline DAT_RETURN dto_map(struct kdapl_queue *queue, struct kdapl_wqe *wqe,
					  const struct dto *dto, struct dto_extent *extent)
{
	DAT_MEM_PRIV_FLAGS needed = kdapl_op_writes_memory(dto->op) ?
				    DAT_MEM_PRIV_LOCAL_WRITE_FLAG : DAT_MEM_PRIV_LOCAL_READ_FLAG;
	bool read = dto->op == DAT_DTO_RDMA_READ, too_long;
	u64 limit = read && !dto->routine ? dto->remote->segment_length : U64_MAX;
	DAT_RETURN ret;

	if (dto->to_rmr)
		ret = dto_gather_rmr(queue, wqe, dto->rmr_sink, limit, extent);
	/* On iWARP the peer writes the sink of a Read. */
	else if (read && !dto->routine && queue->hca->iwarp)
		ret = dto_gather(queue, wqe, dto, DAT_MEM_PRIV_REMOTE_WRITE_FLAG, limit, extent);
	else
		ret = dto_gather(queue, wqe, dto, needed, limit, extent);
	if (!dto->routine && unlikely(queue->hca->quirks & KDAPL_KEEPS_PAGE_INDEX) && !ret &&
	    extent->nr_sges > 1 && !kdapl_op_writes_memory(dto->op))
		ret = kdapl_siw_mend_sources(queue, wqe, extent->nr_sges);
	if (unlikely(ret) || op_is_atomic(dto->op))
		return ret;

	if (op_is_message(dto->op)) {
		too_long = extent->bytes > queue->attr.max_message_size;
	} else if (read && dto->routine) {
		if (unlikely(extent->bytes != dto->remote->segment_length))
			return NOT_ROUTINE;
		too_long = extent->bytes > queue->attr.max_rdma_size;
	} else if (read) {
		too_long = unlikely(limit > extent->bytes) || limit > queue->attr.max_rdma_size;
		extent->bytes = limit;
	} else {
		too_long = unlikely(extent->bytes > dto->remote->segment_length) ||
			   extent->bytes > queue->attr.max_rdma_size;
	}
	return unlikely(too_long) ? FAILURE(LENGTH_ERROR) : DAT_SUCCESS;
}

/* What the WQE has besides its segments */
static __always_inline void dto_set_operands(struct kdapl_wqe *wqe, const struct dto *dto)
{
	struct kdapl_entry *entry = &wqe->event.entry;

	if (op_has_immediate(dto->op))
		entry->immediate = dto->value;
	if (op_is_message(dto->op)) {
		entry->key = op_has_immediate(dto->op) ? 0 : dto->value;
		return;
	}
	wqe->event.remote_address = dto->remote->virtual_address;
	entry->key = dto->remote->rmr_context;
	if (op_is_atomic(dto->op)) {
		wqe->atomic.operand = dto->operand;
		wqe->atomic.swap = dto->swap;
	}
}

/* Checks @dto, and adds it as @wqe at @index, the head. Does nothing if it gives an error. */
static __always_inline DAT_RETURN dto_add(struct kdapl_queue *queue, struct kdapl_wqe *wqe,
					  u32 index, const struct dto *dto, bool synced)
{
	u8 flags = (u8)dto->flags | dto->own_flags;
	struct dto_extent extent = {};
	DAT_RETURN ret;

	ret = dto_check(queue, dto);
	if (unlikely(ret))
		return ret;
	if (!kdapl_wqe_is_free(queue, wqe, index))
		return KDAPL_QUEUE_FULL;
	ret = dto_map(queue, wqe, dto, &extent);
	if (unlikely(ret))
		return ret;
	if (!dto->routine && unlikely(queue->need_sync) && !synced && !(flags & KDAPL_FENCE)) {
		if (kdapl_sync_is_long(extent.bytes))
			return SYNC_FIRST;
		kdapl_sync_segments(queue->attr.pz, wqe->sge, kdapl_wqe_contexts(queue, wqe),
				    extent.nr_sges, U32_MAX, kdapl_op_sync_reason(dto->op));
	}

	/* Reads are always signalled: siw can complete later requests ahead of them. */
	if (!(flags & KDAPL_SUPPRESS) || dto->op == DAT_DTO_RDMA_READ)
		flags |= KDAPL_SIGNALLED;
	dto_set_operands(wqe, dto);
	wqe->event.entry.length = extent.bytes;
	kdapl_queue_add(queue, wqe, index, dto->op, dto->cookie.as_64, flags, extent.nr_sges);
	return DAT_SUCCESS;
}

/* For a valid DTO. Interrupts are as the caller had them. */
static void dto_sync_unlocked(struct kdapl_ia *ia, const struct dto *dto)
{
	u32 length = dto->op == DAT_DTO_RDMA_READ ? dto->remote->segment_length : U32_MAX;
	struct kdapl_key *key;

	if (!dto->to_rmr) {
		kdapl_sync_triplets(dto->segments, dto->count, length,
				    kdapl_op_sync_reason(dto->op));
		return;
	}
	key = xa_load(&ia->keys, kdapl_rkey_index(dto->rmr_sink->rmr_context));
	if (key)
		kdapl_memory_sync(key->memory, dto->rmr_sink->virtual_address, length,
				  KDAPL_SYNC_SINK);
}

static DAT_RETURN dto_post(DAT_EP_HANDLE handle, const struct dto *dto)
{
	bool last_try = false, synced = false;
	struct kdapl_queue *queue;
	struct kdapl_ep *ep;
	unsigned long flags;
	DAT_RETURN ret;

	guard(rcu)();
	ep = kdapl_find(handle, EP);
	if (!ep)
		return BAD_HANDLE(EP);
	queue = op_queue(ep, dto->op);
	do {
		spin_lock_irqsave(&queue->lock, flags);
		ret = queue->post_error ?:
		      dto_add(queue, kdapl_queue_wqe(queue, queue->head), queue->head, dto, synced);
		kdapl_queue_end_post(queue, ret, dto->flags, flags);
		if (ret == SYNC_FIRST) {
			dto_sync_unlocked(ep->object.ia, dto);
			synced = true;
		}
	} while (ret == SYNC_FIRST || kdapl_queue_try_again(queue, ret, &last_try));
	return ret;
}

/*
 * With interrupts off, objects can be looked up as under RCU, and queue->lock needs no irqsave
 * of its own. PREEMPT_RT forbids that, and needs only RCU.
 */
static __always_inline unsigned long dto_enter(void)
{
	unsigned long flags = 0;

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		rcu_read_lock();
	else
		local_irq_save(flags);
	return flags;
}

static inline void dto_leave(unsigned long flags)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		rcu_read_unlock();
	else
		local_irq_restore(flags);
}

/*
 * Posts one segment on a queue whose routine_ops allow it. On any obstacle it has done nothing
 * and returns false, so that dto_post() decides what the error is.
 */
static __always_inline bool dto_post_routine(DAT_EP_HANDLE handle, u8 op,
					     const DAT_LMR_TRIPLET *segment, DAT_DTO_COOKIE cookie,
					     const DAT_RMR_TRIPLET *remote, u32 dto_flags)
{
	const struct dto dto = {
		.op = op, .count = 1, .segments = segment, .cookie = cookie, .remote = remote,
		.flags = dto_flags, .routine = true,
	};
	unsigned long flags = dto_enter();
	struct kdapl_ep *ep = kdapl_find(handle, EP);
	struct kdapl_queue *queue;
	struct kdapl_wqe *wqe;
	u32 index;

	if (unlikely(!ep))
		goto leave;
	queue = op_queue(ep, op);
	spin_lock(&queue->lock);
	if (unlikely(!(queue->routine_ops & BIT(op))))
		goto unlock;
	index = queue->head;
	wqe = kdapl_queue_wqe(queue, index);
	if (unlikely(dto_add(queue, wqe, index, &dto, false)))
		goto unlock;

	if (!dto_flags && likely(queue->posted == index))
		kdapl_queue_submit_alone(queue, wqe, index, op);
	else if (!(dto_flags & DAT_COMPLETION_DEFER_FLAG))
		kdapl_queue_submit(queue);
	spin_unlock(&queue->lock);
	dto_leave(flags);
	return true;

unlock:
	spin_unlock(&queue->lock);
leave:
	dto_leave(flags);
	return false;
}

/* Not inlined, since a DTO in memory would cost the routine post a stack canary. */
static noinline DAT_RETURN dto_post_args(DAT_EP_HANDLE handle, DAT_COUNT count,
					 const DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					 const DAT_RMR_TRIPLET *remote, u32 flags, u8 op)
{
	const struct dto dto = {
		.op = op, .count = count, .segments = segments, .cookie = cookie,
		.remote = remote, .remote_position = 5,
		.flags = flags, .flags_position = op_is_message(op) ? 5 : 6,
	};

	return dto_post(handle, &dto);
}

/* For Send, Receive, Write and Read. Having no flags is worth a copy of its own. */
static __always_inline DAT_RETURN dto_post_common(DAT_EP_HANDLE handle, u8 op, DAT_COUNT count,
						  const DAT_LMR_TRIPLET *segments,
						  DAT_DTO_COOKIE cookie,
						  const DAT_RMR_TRIPLET *remote, u32 flags)
{
	if (unlikely(count != 1))
		return dto_post_args(handle, count, segments, cookie, remote, flags, op);
	if (likely(!flags))
		return likely(dto_post_routine(handle, op, segments, cookie, remote, 0)) ?
		       DAT_SUCCESS : dto_post_args(handle, 1, segments, cookie, remote, 0, op);
	return likely(dto_post_routine(handle, op, segments, cookie, remote, flags)) ?
	       DAT_SUCCESS : dto_post_args(handle, 1, segments, cookie, remote, flags, op);
}

DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return kdapl_result(dto_post_common(ep, DAT_DTO_SEND, count, local, cookie, NULL, flags));
}
EXPORT_SYMBOL_GPL(dat_ep_post_send);

DAT_RETURN dat_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return kdapl_result(dto_post_common(ep, DAT_DTO_RECEIVE, count, local, cookie, NULL,
					    flags));
}
EXPORT_SYMBOL_GPL(dat_ep_post_recv);

DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
				  DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				  DAT_COMPLETION_FLAGS flags)
{
	return kdapl_result(dto_post_common(ep, DAT_DTO_RDMA_WRITE, count, local, cookie, remote,
					    flags));
}
EXPORT_SYMBOL_GPL(dat_ep_post_rdma_write);

DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
				 DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				 DAT_COMPLETION_FLAGS flags)
{
	return kdapl_result(dto_post_common(ep, DAT_DTO_RDMA_READ, count, local, cookie, remote,
					    flags));
}
EXPORT_SYMBOL_GPL(dat_ep_post_rdma_read);

DAT_RETURN dat_ep_post_send_with_invalidate(DAT_EP_HANDLE ep, DAT_COUNT count,
					    DAT_LMR_TRIPLET *local, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags, DAT_BOOLEAN invalidate,
					    DAT_RMR_CONTEXT rmr_context)
{
	const struct dto dto = {
		.op = DAT_DTO_SEND, .count = count, .segments = local, .cookie = cookie,
		.flags = flags, .flags_position = 5,
		.own_flags = invalidate ? KDAPL_INVALIDATES : 0,
		.value = invalidate ? rmr_context : 0,
	};

	return kdapl_result(dto_post(ep, &dto));
}
EXPORT_SYMBOL_GPL(dat_ep_post_send_with_invalidate);

DAT_RETURN dat_ep_post_rdma_read_to_rmr(DAT_EP_HANDLE ep, const DAT_RMR_TRIPLET *local,
					DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
					DAT_COMPLETION_FLAGS flags)
{
	const struct dto dto = {
		.op = DAT_DTO_RDMA_READ, .to_rmr = true, .rmr_sink = local, .cookie = cookie,
		.remote = remote, .remote_position = 4, .flags = flags, .flags_position = 5,
	};

	return kdapl_result(dto_post(ep, &dto));
}
EXPORT_SYMBOL_GPL(dat_ep_post_rdma_read_to_rmr);

DAT_RETURN dat_ib_post_send_immed(DAT_EP_HANDLE ep, DAT_COUNT count, const DAT_LMR_TRIPLET *local,
				  DAT_DTO_COOKIE cookie, DAT_UINT32 immediate,
				  DAT_COMPLETION_FLAGS flags)
{
	const struct dto dto = {
		.op = DAT_IB_DTO_SEND_IMMED, .count = count, .segments = local, .cookie = cookie,
		.value = immediate, .flags = flags, .flags_position = 6,
	};

	return kdapl_result(dto_post(ep, &dto));
}
EXPORT_SYMBOL_GPL(dat_ib_post_send_immed);

DAT_RETURN dat_ib_post_rdma_write_immed(DAT_EP_HANDLE ep, DAT_COUNT count,
					const DAT_LMR_TRIPLET *local, DAT_DTO_COOKIE cookie,
					const DAT_RMR_TRIPLET *remote, DAT_UINT32 immediate,
					DAT_COMPLETION_FLAGS flags)
{
	const struct dto dto = {
		.op = DAT_IB_DTO_RDMA_WRITE_IMMED, .count = count, .segments = local,
		.cookie = cookie, .remote = remote, .remote_position = 5, .value = immediate,
		.flags = flags, .flags_position = 7,
	};

	return kdapl_result(dto_post(ep, &dto));
}
EXPORT_SYMBOL_GPL(dat_ib_post_rdma_write_immed);

DAT_RETURN dat_ib_post_fetch_and_add(DAT_EP_HANDLE ep, DAT_UINT64 addend,
				     const DAT_LMR_TRIPLET *result, DAT_DTO_COOKIE cookie,
				     const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	const struct dto dto = {
		.op = DAT_IB_DTO_FETCH_ADD, .operand = addend, .count = 1, .segments = result,
		.cookie = cookie, .remote = remote, .remote_position = 5, .flags = flags,
		.flags_position = 6, .own_flags = KDAPL_SIGNALLED,
	};

	return kdapl_result(dto_post(ep, &dto));
}
EXPORT_SYMBOL_GPL(dat_ib_post_fetch_and_add);

DAT_RETURN dat_ib_post_cmp_and_swap(DAT_EP_HANDLE ep, DAT_UINT64 compare, DAT_UINT64 swap,
				    const DAT_LMR_TRIPLET *result, DAT_DTO_COOKIE cookie,
				    const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	const struct dto dto = {
		.op = DAT_IB_DTO_CMP_SWAP, .operand = compare, .swap = swap, .count = 1,
		.segments = result, .cookie = cookie, .remote = remote, .remote_position = 6,
		.flags = flags, .flags_position = 7, .own_flags = KDAPL_SIGNALLED,
	};

	return kdapl_result(dto_post(ep, &dto));
}
EXPORT_SYMBOL_GPL(dat_ib_post_cmp_and_swap);

DAT_RETURN dat_ep_post_flush(DAT_EP_HANDLE ep_handle)
{
	struct kdapl_ep *ep;

	guard(rcu)();
	ep = kdapl_find(ep_handle, EP);
	if (!ep)
		return kdapl_result(BAD_HANDLE(EP));
	/* Receives first, for the replies that the requests may bring. */
	kdapl_queue_submit_deferred(&ep->receives);
	kdapl_queue_submit_deferred(&ep->requests);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_ep_post_flush);
