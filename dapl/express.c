// SPDX-License-Identifier: GPL-2.0-only
/*
 * The short way for the commonest post: one segment of an LMR that stays bound.
 * It takes only what post.c would accept, and leaves all else, with nothing
 * changed, for post.c to judge.
 */
#include "dapl/ep.h"
#include "dapl/post.h"

#define EXPRESS_FLAGS	(DAT_COMPLETION_DEFER_FLAG | DAT_COMPLETION_SUPPRESS_FLAG)

/* Only bindings that last until the free, since nothing else tells the queue. */
static noinline bool remember_lmr(struct kdapl_queue *queue, u8 op, DAT_LMR_CONTEXT context)
{
	struct kdapl_memory *lmr = kdapl_lmr_find(context);
	struct kdapl_express *express = &queue->express;
	const struct kdapl_pz *pz = queue->shape.pz;
	DAT_MEM_PRIV_FLAGS rights;
	bool reserved;

	/* With a limit the queue has a zone. */
	if (!lmr || !express->limit[op])
		return false;
	reserved = lmr == pz->object.ia->reserved_lmr;
	if (!reserved && (lmr->kind != KDAPL_LMR_PLAIN || lmr->pz != pz))
		return false;
	kdapl_memory_note_user(lmr, queue->ep_handle);
	/* A free takes them away, and then our lock. */
	rights = READ_ONCE(lmr->binding.privileges);
	if (!rights)
		return false;

	express->lmr = context;
	express->start = lmr->binding.start;
	express->size[false] = lmr->binding.length;
	express->size[true] = rights & DAT_MEM_PRIV_LOCAL_WRITE_FLAG ? lmr->binding.length : 0;
	express->delta = lmr->binding.delta;
	express->single.sge.lkey = reserved ? pz->local_key : lmr->binding.lkey;
	return true;
}

static __always_inline bool is_remote(u8 op)
{
	return op == DAT_DTO_RDMA_WRITE || op == DAT_DTO_RDMA_READ;
}

/* For a segment of the remembered LMR */
static __always_inline bool is_valid(const struct kdapl_express *express, u8 op, u64 address,
				     u32 length, const DAT_RMR_TRIPLET *remote)
{
	/* The length of an empty segment wraps round. */
	if (unlikely(length - 1 >= express->limit[op]))
		return false;
	if (unlikely(!kdapl_range_covers(express->start, express->size[kdapl_op_sinks(op)], address,
					 length)))
		return false;
	if (op == DAT_DTO_RDMA_WRITE)
		return likely(length <= remote->segment_length);
	return op != DAT_DTO_RDMA_READ || likely(length == remote->segment_length);
}

/* The record gets what it needs to be submitted again. */
static __cold noinline void refused_alone(struct kdapl_queue *queue, int err)
{
	struct kdapl_record *record = kdapl_record_at(queue, --queue->posted);

	*record->sge = queue->express.single.sge;
	record->event.remote_address = kdapl_wr_remote_address(&queue->express.single.wr);
	kdapl_queue_submit_failed(queue, err);
}

/* What kdapl_queue_submit() does, for the only record that is held back */
static __always_inline void submit_alone(struct kdapl_queue *queue, u32 index, u8 op,
					 DAT_RMR_TRIPLET remote)
{
	struct kdapl_single_wr *single = &queue->express.single;
	int err;

	if (op == DAT_DTO_SEND)
		kdapl_wr_send(&single->wr, false, 0);
	else if (op == DAT_DTO_RDMA_WRITE)
		kdapl_wr_write(&single->wr, remote.virtual_address, remote.rmr_context);
	else if (op == DAT_DTO_RDMA_READ)
		kdapl_wr_read(&single->wr, remote.virtual_address, remote.rmr_context);
	if (op != DAT_DTO_RECEIVE)
		queue->unsignalled = 0;
	queue->posted = index + 1;
	err = kdapl_qp_post_single(queue->qp, single, kdapl_queue_wr_id(queue, index),
				   op == DAT_DTO_RECEIVE);
	if (unlikely(err))
		refused_alone(queue, err);
}

static __always_inline bool post_locked(struct kdapl_queue *queue, u8 op,
					const DAT_LMR_TRIPLET *segment, u64 cookie,
					const DAT_RMR_TRIPLET *remote, u32 flags)
{
	struct kdapl_express *express = &queue->express;
	DAT_RMR_TRIPLET target = {};
	struct kdapl_record *record;
	u32 index, length;
	u64 address;

	if (unlikely(segment->lmr_context != express->lmr) &&
	    !remember_lmr(queue, op, segment->lmr_context))
		return false;
	address = segment->virtual_address;
	length = segment->segment_length;
	index = queue->head;
	if (!is_valid(express, op, address, length, remote))
		return false;
	record = kdapl_record_at(queue, index);
	if (!kdapl_record_is_free(queue, record, index))
		return false;

	if (is_remote(op))
		target = *remote;
	address += express->delta;
	record->event.entry.length = length;
	*kdapl_record_contexts(queue, record) = express->lmr;
	record->event.entry.key = target.rmr_context;

	if (likely(!flags) && likely(queue->posted == index)) {
		express->single.sge.addr = address;
		express->single.sge.length = length;
		kdapl_queue_add_untraced(queue, index, record, op, cookie, KDAPL_SIGNALLED, 1);
		submit_alone(queue, index, op, target);
		return true;
	}
	*record->sge = (struct ib_sge) { address, length, express->single.sge.lkey };
	if (is_remote(op))
		record->event.remote_address = target.virtual_address;
	kdapl_queue_add_untraced(queue, index, record, op, cookie, kdapl_transfer_flags(op, flags),
				 1);
	if (!(flags & DAT_COMPLETION_DEFER_FLAG))
		kdapl_queue_submit(queue);
	return true;
}

static __always_inline DAT_RETURN leave_to_post_c(DAT_EP_HANDLE ep, u8 op, DAT_COUNT count,
						  DAT_LMR_TRIPLET *local, DAT_DTO_COOKIE cookie,
						  const DAT_RMR_TRIPLET *remote, u32 flags)
{
	switch (op) {
	case DAT_DTO_SEND:
		return kdapl_post_send(ep, count, local, cookie, flags);
	case DAT_DTO_RECEIVE:
		return kdapl_post_recv(ep, count, local, cookie, flags);
	case DAT_DTO_RDMA_WRITE:
		return kdapl_post_rdma_write(ep, count, local, cookie, remote, flags);
	default:
		return kdapl_post_rdma_read(ep, count, local, cookie, remote, flags);
	}
}

static __always_inline DAT_RETURN post_one(DAT_EP_HANDLE handle, u8 op, DAT_LMR_TRIPLET *segment,
					   DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
					   u32 flags)
{
	struct kdapl_queue *queue;
	unsigned long irq_flags;
	struct kdapl_ep *ep;

	local_irq_save(irq_flags);
	if (unlikely(!segment))
		goto out;
	ep = kdapl_find(handle, EP);
	if (likely(ep) && (!is_remote(op) || likely(remote))) {
		queue = op == DAT_DTO_RECEIVE ? &ep->receives : &ep->requests;
		/* Neither the EP nor its handle is kept, so that the rest fits in registers. */
		OPTIMIZER_HIDE_VAR(queue);
		spin_lock(&queue->lock);
		if (likely(post_locked(queue, op, segment, cookie.as_64, remote, flags))) {
			spin_unlock(&queue->lock);
			local_irq_restore(irq_flags);
			return DAT_SUCCESS;
		}
		handle = queue->ep_handle;
		spin_unlock(&queue->lock);
	}
out:
	local_irq_restore(irq_flags);
	return leave_to_post_c(handle, op, 1, segment, cookie, remote, flags);
}

/* @op is a constant, and the flags of most posts become one. */
static __always_inline DAT_RETURN post(DAT_EP_HANDLE ep, u8 op, DAT_COUNT count,
				       DAT_LMR_TRIPLET *local, DAT_DTO_COOKIE cookie,
				       const DAT_RMR_TRIPLET *remote, u32 flags)
{
	u32 allowed = op == DAT_DTO_RECEIVE ? DAT_COMPLETION_DEFER_FLAG : EXPRESS_FLAGS;

	/* Having interrupts off stands for RCU here, but forbids a lock that sleeps. */
	if (likely(count == 1) && !IS_ENABLED(CONFIG_PREEMPT_RT) && !trace_kdapl_post_enabled()) {
		if (likely(!flags))
			return post_one(ep, op, local, cookie, remote, 0);
		if (likely(!(flags & ~allowed)))
			return post_one(ep, op, local, cookie, remote, flags);
	}
	return leave_to_post_c(ep, op, count, local, cookie, remote, flags);
}

DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return post(ep, DAT_DTO_SEND, count, local, cookie, NULL, flags);
}
EXPORT_SYMBOL_GPL(dat_ep_post_send);

DAT_RETURN dat_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return post(ep, DAT_DTO_RECEIVE, count, local, cookie, NULL, flags);
}
EXPORT_SYMBOL_GPL(dat_ep_post_recv);

DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
				  DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				  DAT_COMPLETION_FLAGS flags)
{
	return post(ep, DAT_DTO_RDMA_WRITE, count, local, cookie, remote, flags);
}
EXPORT_SYMBOL_GPL(dat_ep_post_rdma_write);

DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *local,
				 DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				 DAT_COMPLETION_FLAGS flags)
{
	return post(ep, DAT_DTO_RDMA_READ, count, local, cookie, remote, flags);
}
EXPORT_SYMBOL_GPL(dat_ep_post_rdma_read);
