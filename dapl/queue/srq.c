// SPDX-License-Identifier: GPL-2.0-only
/* Shared receive queues: their buffers, until an EP takes one. */
#include <linux/slab.h>
#include <trace/events/kdapl.h>

#include "dapl/core/async.h"
#include "dapl/mem/sync.h"
#include "dapl/mem/windows.h"
#include "dapl/queue/srq.h"
#include "evd/wr_id.h"

/* So that most resizes fit the device's queue as it is */
#define MIN_RQ_SIZE	256U
#define REFILL_BUDGET	64

struct srq_block {
	struct list_head link;
	u64 buffers[];
};

/* Hands waiting buffers to the device. Returns true if it can take more. */
bool kdapl_srq_refill(struct kdapl_srq *srq)
{
	struct kdapl_srq_buffer *buffer, *next;
	int padding = !!(srq->object.ia->hca.quirks & KDAPL_SRQ_NEEDS_SEGMENT);
	int budget = REFILL_BUDGET;

	lockdep_assert_held(&srq->lock);

	list_for_each_entry_safe(buffer, next, &srq->waiting, link) {
		struct ib_recv_wr wr = {
			.wr_id = kdapl_wr_id_of_buffer(buffer),
			.sg_list = buffer->result.segments ? buffer->sge : &kdapl_no_sge,
			.num_sge = buffer->result.segments ?: padding,
		};

		if (!srq->rq || srq->posted_count >= srq->rq_size)
			return false;
		if (!budget--)
			return true;
		if (srq->object.ia->hca.need_sync && !kdapl_sync_is_long(buffer->size))
			kdapl_sync_segments(srq->pz, buffer->sge, kdapl_srq_buffer_contexts(buffer),
					    buffer->result.segments, U32_MAX, KDAPL_SYNC_SINK);
		if (ib_post_srq_recv(srq->rq->srq, &wr, NULL))
			return false;
		buffer->sequence = srq->next_sequence++;
		list_move_tail(&buffer->link, &srq->posted);
		srq->posted_count++;
	}
	return false;
}

static void srq_buffer_unpin(struct kdapl_srq_buffer *buffer)
{
	const u32 *contexts = kdapl_srq_buffer_contexts(buffer);

	rcu_read_lock();
	while (buffer->result.segments)
		kdapl_unuse(kdapl_lmr_find(contexts[--buffer->result.segments]));
	rcu_read_unlock();
}

/* The buffer, which is in no list, is the consumer's again. */
void kdapl_srq_buffer_recycle(struct kdapl_srq_buffer *buffer)
{
	lockdep_assert_held(&buffer->srq->lock);
	srq_buffer_unpin(buffer);
	list_add(&buffer->link, &buffer->srq->spare);
	buffer->srq->outstanding--;
}

static void srq_replace_rq(struct kdapl_srq *srq, struct kdapl_device_srq *rq, u32 size)
{
	spin_lock_irq(&srq->lock);
	swap(srq->rq, rq);
	srq->rq_size = size;
	list_splice_init(&srq->posted, &srq->waiting);
	srq->posted_count = 0;
	while (kdapl_srq_refill(srq)) {
		spin_unlock_irq(&srq->lock);
		spin_lock_irq(&srq->lock);
	}
	spin_unlock_irq(&srq->lock);
	if (rq)
		kdapl_device_srq_put(rq);
}

/*
 * Moves the buffers to a new device SRQ for @size. The SRQ has no connected EP,
 * and the caller holds srq->mutex unless the SRQ is unpublished.
 */
int kdapl_srq_rebuild(struct kdapl_srq *srq, u32 size)
{
	struct kdapl_ia *ia = srq->object.ia;
	struct kdapl_device_srq *rq;

	if (kdapl_ia_gone(ia))
		return -ENODEV;
	size = min_t(u32, max(size * 2, MIN_RQ_SIZE), ia->attr.max_recv_per_srq);
	rq = kdapl_device_srq_create(srq->pz->pd, size, srq->segments);
	if (IS_ERR(rq))
		return PTR_ERR(rq);
	srq_replace_rq(srq, rq, size);
	return 0;
}

static int srq_alloc_buffers(struct kdapl_srq *srq, u32 size)
{
	size_t stride = ALIGN(sizeof(struct kdapl_srq_buffer) +
			      srq->segments * (sizeof(struct ib_sge) + sizeof(u32)), sizeof(u64));
	struct kdapl_srq_buffer *buffer;
	struct srq_block *block;
	LIST_HEAD(buffers);
	u32 i;

	if (size <= srq->capacity)
		return 0;
	block = kvzalloc(sizeof(*block) + (size - srq->capacity) * stride, GFP_KERNEL);
	if (!block)
		return -ENOMEM;
	for (i = 0; i < size - srq->capacity; i++) {
		buffer = (void *)block->buffers + i * stride;
		buffer->srq = srq;
		list_add(&buffer->link, &buffers);
	}
	list_add(&block->link, &srq->blocks);
	srq->capacity = size;
	spin_lock_irq(&srq->lock);
	list_splice(&buffers, &srq->spare);
	spin_unlock_irq(&srq->lock);
	return 0;
}

static void srq_post_low_event(struct kdapl_srq *srq)
{
	kdapl_async_post(&srq->object, &srq->low_event, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR,
			 DAT_SRQ_LOW_WATERMARK_EVENT, 0);
}

static void srq_low_work(struct work_struct *work)
{
	struct kdapl_srq *srq = container_of(work, struct kdapl_srq, low_work);
	bool due = false;

	spin_lock_irq(&srq->lock);
	swap(due, srq->low_due);
	spin_unlock_irq(&srq->lock);
	if (due)
		srq_post_low_event(srq);
}

void kdapl_srq_leave_device(struct kdapl_srq *srq)
{
	kdapl_mutex_lock(&srq->mutex);
	srq_replace_rq(srq, NULL, 0);
	kdapl_mutex_unlock(&srq->mutex);
}

bool kdapl_srq_mark_dying(struct kdapl_srq *srq, bool force)
{
	if (!kdapl_object_mark_dying(&srq->object, force))
		return false;
	kdapl_async_withdraw(&srq->object, &srq->low_event, 1);
	return true;
}

/* For an SRQ that is dying, or was never published */
void kdapl_srq_destroy(struct kdapl_srq *srq)
{
	struct kdapl_srq_buffer *buffer;
	struct srq_block *block, *next;

	/* This takes srq->lock, so every later post sees the SRQ dying. */
	kdapl_srq_leave_device(srq);
	cancel_work_sync(&srq->low_work);
	list_for_each_entry(buffer, &srq->waiting, link)
		srq_buffer_unpin(buffer);
	list_for_each_entry_safe(block, next, &srq->blocks, link)
		kvfree(block);
	kdapl_unuse(srq->pz);
	kdapl_object_remove(&srq->object);
}

static struct kdapl_srq *srq_alloc(struct kdapl_pz *pz, const DAT_SRQ_ATTR *attr,
				   unsigned long creator)
{
	struct kdapl_srq *srq;

	srq = kdapl_object_alloc(pz->object.ia, DAT_HANDLE_TYPE_SRQ, sizeof(*srq), creator);
	if (!srq)
		return NULL;
	kdapl_use(pz);
	srq->pz = pz;
	srq->size = attr->max_recv_dtos;
	srq->segments = attr->max_recv_iov;
	srq->low_watermark = attr->low_watermark;
	srq->low_armed = attr->low_watermark;
	kdapl_mutex_init(&srq->mutex);
	spin_lock_init(&srq->lock);
	INIT_LIST_HEAD(&srq->claims);
	INIT_LIST_HEAD(&srq->blocks);
	INIT_LIST_HEAD(&srq->spare);
	INIT_LIST_HEAD(&srq->waiting);
	INIT_LIST_HEAD(&srq->posted);
	INIT_WORK(&srq->low_work, srq_low_work);
	return srq;
}

static bool srq_size_valid(const struct kdapl_ia *ia, DAT_COUNT size)
{
	return size > 0 && size <= ia->attr.max_recv_per_srq;
}

static DAT_RETURN srq_create(struct kdapl_ia *ia, DAT_PZ_HANDLE pz_handle, const DAT_SRQ_ATTR *attr,
			     DAT_SRQ_HANDLE *handle, unsigned long creator)
{
	struct kdapl_pz *pz = kdapl_find_in(ia, pz_handle, PZ);
	struct kdapl_srq *srq;
	DAT_RETURN ret;

	if (!pz)
		return BAD_HANDLE(PZ);
	if (!ia->attr.max_srqs)
		return FAILURE(MODEL_NOT_SUPPORTED);
	if (!attr || !srq_size_valid(ia, attr->max_recv_dtos) || attr->max_recv_iov <= 0 ||
	    attr->max_recv_iov > kdapl_device_srq_max_segments(&ia->hca) ||
	    (u32)attr->low_watermark > attr->max_recv_dtos)
		return BAD_ARG(3);
	if (!handle)
		return BAD_ARG(4);
	if (kdapl_ia_gone(ia))
		return OUT_OF(DEVICE);

	srq = srq_alloc(pz, attr, creator);
	if (!srq)
		return OUT_OF(MEMORY);
	if (srq_alloc_buffers(srq, srq->size))
		ret = OUT_OF(MEMORY);
	else
		ret = kdapl_srq_rebuild(srq, srq->size) ? OUT_OF(SRQ) : DAT_SUCCESS;
	if (ret)
		kdapl_srq_destroy(srq);
	else
		*handle = kdapl_object_publish(&srq->object);
	return ret;
}

DAT_RETURN dat_srq_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle, DAT_SRQ_ATTR *srq_attr,
			  DAT_SRQ_HANDLE *srq_handle)
{
	struct kdapl_ia *ia __free(kdapl_leave) = kdapl_enter(ia_handle, IA);

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	return kdapl_result(srq_create(ia, pz_handle, srq_attr, srq_handle, _RET_IP_));
}
EXPORT_SYMBOL_GPL(dat_srq_create);

DAT_RETURN dat_srq_free(DAT_SRQ_HANDLE srq_handle)
{
	struct kdapl_srq *srq __free(kdapl_leave) = kdapl_enter(srq_handle, SRQ);

	if (!srq)
		return kdapl_result(BAD_HANDLE(SRQ));
	if (!kdapl_srq_mark_dying(srq, false))
		return kdapl_result(BAD_STATE(SRQ_IN_USE));
	kdapl_ia_unlock(srq->object.ia);
	kdapl_object_await_upcalls(&srq->object);
	kdapl_ia_lock(srq->object.ia);
	kdapl_srq_destroy(srq);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_srq_free);

DAT_RETURN dat_srq_query(DAT_SRQ_HANDLE srq_handle, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM *param)
{
	guard(rcu)();
	struct kdapl_srq *srq = kdapl_find(srq_handle, SRQ);
	DAT_RETURN ret = srq ? kdapl_check_query(mask, DAT_SRQ_FIELD_ALL, param) : BAD_HANDLE(SRQ);
	unsigned long flags;

	if (ret)
		return kdapl_result(ret);
	spin_lock_irqsave(&srq->lock, flags);
	*param = (DAT_SRQ_PARAM) {
		.ia_handle = kdapl_handle_of(srq->object.ia),
		.srq_state = srq->rq && !READ_ONCE(srq->rq->failed) ? DAT_SRQ_STATE_OPERATIONAL :
								      DAT_SRQ_STATE_ERROR,
		.pz_handle = kdapl_handle_of(srq->pz),
		.max_recv_dtos = srq->size,
		.max_recv_iov = srq->segments,
		.low_watermark = srq->low_watermark,
		.available_dto_count = srq->available,
		.outstanding_dto_count = srq->outstanding,
	};
	spin_unlock_irqrestore(&srq->lock, flags);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_srq_query);

/* Nothing can take a buffer back from the device, so its LMRs must stay. */
static DAT_RETURN srq_buffer_add_segment(struct kdapl_srq_buffer *buffer,
					 const DAT_LMR_TRIPLET *segment, u32 following)
{
	const DAT_MEM_PRIV_FLAGS needed = DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
	struct kdapl_memory *lmr = kdapl_lmr_find(segment->lmr_context);
	struct kdapl_srq *srq = buffer->srq;
	struct ib_sge *sge = &buffer->sge[buffer->result.segments];
	struct kdapl_binding binding;
	DAT_RETURN ret;
	u32 count = 1;

	ret = kdapl_binding_get(&binding, lmr, srq->pz, srq->object.handle, needed) ?:
	      kdapl_binding_to_sge(&binding, segment->virtual_address, segment->segment_length,
				   needed, 3, sge);
	if (ret)
		return ret;
	/* RCU keeps the windows of an LMR that is being freed. */
	if (binding.windowed)
		count = kdapl_windows_split(lmr->windows, sge,
					    srq->segments - buffer->result.segments - following);
	if (!count)
		return FAILURE(LENGTH_ERROR);
	while (count--) {
		if (!kdapl_object_use(&lmr->object))
			return kdapl_privileges_error(needed);
		kdapl_srq_buffer_contexts(buffer)[buffer->result.segments++] = segment->lmr_context;
	}
	buffer->size = min_t(u64, (u64)buffer->size + segment->segment_length, U32_MAX);
	return DAT_SUCCESS;
}

/* Fills the first spare buffer, and pins the LMRs of its segments. */
static DAT_RETURN srq_fill_buffer(struct kdapl_srq *srq, DAT_COUNT count,
				  const DAT_LMR_TRIPLET *segments, struct kdapl_srq_buffer **filled)
{
	struct kdapl_srq_buffer *buffer;
	DAT_RETURN ret;
	int i;

	if (kdapl_object_dying(&srq->object))
		return BAD_HANDLE(SRQ);
	if (srq->outstanding >= srq->size)
		return OUT_OF(MEMORY);
	buffer = list_first_entry(&srq->spare, struct kdapl_srq_buffer, link);
	buffer->result = (struct kdapl_entry) {};
	buffer->size = 0;
	for (i = 0; i < count; i++) {
		if (!segments[i].segment_length)
			continue;
		ret = srq_buffer_add_segment(buffer, &segments[i], count - i - 1);
		if (ret) {
			srq_buffer_unpin(buffer);
			return ret;
		}
	}
	*filled = buffer;
	return DAT_SUCCESS;
}

static void srq_add_buffer(struct kdapl_srq_buffer *buffer, DAT_DTO_COOKIE cookie)
{
	struct kdapl_srq *srq = buffer->srq;

	buffer->result.cookie = cookie.as_64;
	buffer->result.length = buffer->size;
	buffer->id = srq->next_id++;
	trace_kdapl_post(srq->object.handle, kdapl_srq_buffer_trace_id(buffer), DAT_DTO_RECEIVE,
			 buffer->size, cookie.as_64);
	list_move_tail(&buffer->link, &srq->waiting);
	srq->available++;
	srq->outstanding++;
	kdapl_srq_refill(srq);
}

DAT_RETURN dat_srq_post_recv(DAT_SRQ_HANDLE srq_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			     DAT_DTO_COOKIE cookie)
{
	guard(rcu)();
	struct kdapl_srq *srq = kdapl_find(srq_handle, SRQ);
	struct kdapl_srq_buffer *buffer;
	unsigned long flags;
	DAT_RETURN ret;

	if (!srq)
		return kdapl_result(BAD_HANDLE(SRQ));
	if ((u32)count > srq->segments)
		return kdapl_result(BAD_ARG(2));
	if (count && !segments)
		return kdapl_result(BAD_ARG(3));
	spin_lock_irqsave(&srq->lock, flags);
	ret = srq_fill_buffer(srq, count, segments, &buffer);
	/* As in dto_post(), a long sync runs outside srq->lock; the checks are then repeated. */
	if (!ret && srq->object.ia->hca.need_sync && kdapl_sync_is_long(buffer->size)) {
		srq_buffer_unpin(buffer);
		spin_unlock_irqrestore(&srq->lock, flags);
		kdapl_sync_triplets(segments, count, U32_MAX, KDAPL_SYNC_SINK);
		spin_lock_irqsave(&srq->lock, flags);
		ret = srq_fill_buffer(srq, count, segments, &buffer);
	}
	if (!ret)
		srq_add_buffer(buffer, cookie);
	spin_unlock_irqrestore(&srq->lock, flags);
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_srq_post_recv);

DAT_RETURN dat_srq_resize(DAT_SRQ_HANDLE srq_handle, DAT_COUNT size)
{
	struct kdapl_srq *srq __free(kdapl_leave) = kdapl_enter(srq_handle, SRQ);
	DAT_RETURN ret = DAT_SUCCESS;

	if (!srq)
		return kdapl_result(BAD_HANDLE(SRQ));
	if (!srq_size_valid(srq->object.ia, size))
		return kdapl_result(BAD_ARG(2));
	if (srq_alloc_buffers(srq, size))
		return kdapl_result(OUT_OF(MEMORY));

	spin_lock_irq(&srq->lock);
	if (size < srq->outstanding || size < srq->low_watermark)
		ret = FAILURE(INVALID_STATE);
	else
		srq->size = size;
	spin_unlock_irq(&srq->lock);
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_srq_resize);

DAT_RETURN dat_srq_set_lw(DAT_SRQ_HANDLE srq_handle, DAT_COUNT watermark)
{
	struct kdapl_srq *srq __free(kdapl_leave) = kdapl_enter(srq_handle, SRQ);
	bool low, due = false;

	if (!srq)
		return kdapl_result(BAD_HANDLE(SRQ));
	if ((u32)watermark > srq->size)
		return kdapl_result(BAD_ARG(2));
	spin_lock_irq(&srq->lock);
	swap(due, srq->low_due);
	low = srq->available < watermark;
	srq->low_watermark = watermark;
	srq->low_armed = !low;
	spin_unlock_irq(&srq->lock);
	/* Each setting has its own event. */
	if (due)
		srq_post_low_event(srq);
	if (low)
		srq_post_low_event(srq);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_srq_set_lw);
