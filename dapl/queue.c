// SPDX-License-Identifier: GPL-2.0-only
/* The records of a queue: their storage, and which memory they use. */
#include <linux/log2.h>
#include <linux/slab.h>

#include "dapl/ep.h"

#define MAX_SIGNAL_INTERVAL	32U

void kdapl_queue_init(struct kdapl_queue *queue, struct kdapl_ep *ep, bool receives)
{
	const struct kdapl_ia *ia = ep->object.ia;

	spin_lock_init(&queue->lock);
	queue->ep = ep;
	queue->ep_handle = ep->object.handle;
	queue->ia_handle = ia->object.handle;
	queue->receives = receives;
	queue->need_sync = ia->hca.need_sync;
	queue->soft_fence = !receives && ia->hca.quirks.soft_fence;
	queue->care = queue->need_sync || queue->soft_fence ? KDAPL_CARE_DEVICE : 0;
	kdapl_single_wr_init(&queue->express.single, receives);
}

/* Makes the records for the limits in @shape. Free them with kvfree(). */
int kdapl_queue_shape_alloc(struct kdapl_queue_shape *shape, DAT_EP_HANDLE handle)
{
	/* An atomic has its one segment whatever the limits. */
	u32 segments = max(max3(shape->max_segments, shape->max_read_segments,
				shape->max_write_segments), 1U);
	u32 count, i;

	if (!shape->depth)
		return 0;
	count = roundup_pow_of_two(shape->depth);
	shape->mask = count - 1;
	shape->contexts_offset = max(offsetof(struct kdapl_record, sge) +
				     segments * sizeof(struct ib_sge), sizeof(struct kdapl_record));
	shape->stride = ALIGN(shape->contexts_offset + segments * sizeof(u32), sizeof(u64));
	if (!shape->signal_interval)
		shape->signal_interval = clamp(shape->depth / 4, 1U, MAX_SIGNAL_INTERVAL);

	shape->records = kvcalloc(count, shape->stride, GFP_KERNEL);
	if (!shape->records)
		return -ENOMEM;
	for (i = 0; i < count; i++) {
		struct kdapl_record *record = shape->records + i * shape->stride;

		record->event.entry.handle = handle;
	}
	return 0;
}

/* Whether the held records could move to @shape */
bool kdapl_queue_fits(struct kdapl_queue *queue, const struct kdapl_queue_shape *shape)
{
	u32 index;

	lockdep_assert_held(&queue->lock);

	for (index = queue->tail; index != queue->head; index++)
		if (kdapl_record_at(queue, index)->event.entry.segments > shape->max_segments)
			return false;
	return queue->head - queue->tail <= shape->depth;
}

/* Whether an event waits in one of the records for room in the ring */
bool kdapl_queue_in_backlog(struct kdapl_queue *queue)
{
	u32 i;

	for (i = 0; queue->shape.records && i <= queue->shape.mask; i++)
		if (kdapl_event_waiting(&kdapl_record_at(queue, i)->event))
			return true;
	return false;
}

/* Under the lock of @evd: takes the records out of its backlog. Returns their number. */
u32 kdapl_queue_leave_backlog(struct kdapl_queue *queue, struct kdapl_evd *evd)
{
	u32 count = 0, i;

	if (queue->shape.evd != evd)
		return 0;
	for (i = 0; i <= queue->shape.mask && kdapl_ring_has_backlog(&evd->ring); i++)
		count += kdapl_ring_unlink(&evd->ring, &kdapl_record_at(queue, i)->event);
	return count;
}

/* Moves the held records, which must fit. @shape returns the old one. */
void kdapl_queue_reshape(struct kdapl_queue *queue, struct kdapl_queue_shape *shape)
{
	u32 index;

	lockdep_assert_held(&queue->lock);

	swap(queue->shape, *shape);
	for (index = queue->tail; index != queue->head; index++) {
		struct kdapl_record *from = shape->records + (index & shape->mask) * shape->stride;
		struct kdapl_record *to = kdapl_record_at(queue, index);
		u32 *contexts = (void *)from + shape->contexts_offset, i;

		to->event.entry = from->event.entry;
		for (i = 0; i < from->event.entry.segments; i++) {
			to->sge[i] = from->sge[i];
			kdapl_record_contexts(queue, to)[i] = contexts[i];
		}
	}
}

/* For a queue that has no QP. kdapl_queue_flush() then ends the records. */
void kdapl_queue_doom(struct kdapl_queue *queue)
{
	lockdep_assert_held(&queue->lock);

	queue->posted = queue->head;
	queue->doomed = queue->head - queue->tail;
}

/* Under the EP's lock. A @context of 0 blames nothing. */
void kdapl_queue_blame(struct kdapl_queue *queue, DAT_LMR_CONTEXT context)
{
	spin_lock(&queue->lock);
	queue->blamed = context;
	spin_unlock(&queue->lock);
}

static void forget_lmr(struct kdapl_queue *queue)
{
	queue->express.lmr = 0;
	memset(queue->express.size, 0, sizeof(queue->express.size));
}

/* Sums up the checks that express.c does not repeat. The shape is fixed meanwhile. */
static void set_express_limits(struct kdapl_queue *queue)
{
	const struct kdapl_queue_shape *shape = &queue->shape;
	u32 *limit = queue->express.limit;

	memset(limit, 0, sizeof(queue->express.limit));
	forget_lmr(queue);
	if (queue->refusal || !queue->qp || queue->need_sync)
		return;
	if (shape->max_segments)
		limit[queue->receives ? DAT_DTO_RECEIVE : DAT_DTO_SEND] = shape->max_message_size;
	if (shape->max_write_segments)
		limit[DAT_DTO_RDMA_WRITE] = shape->max_rdma_size;
	/* An iWARP Read needs another key, and on siw may have to wait. */
	if (shape->max_read_segments && shape->max_reads && !queue->ep->object.ia->hca.quirks.iwarp)
		limit[DAT_DTO_RDMA_READ] = shape->max_rdma_size;
}

void kdapl_queue_set_qp(struct kdapl_queue *queue, struct ib_qp *qp)
{
	lockdep_assert_held(&queue->lock);

	queue->qp = qp;
	set_express_limits(queue);
}

/* Under the EP's lock */
void kdapl_queue_set_mode(struct kdapl_queue *queue, DAT_RETURN refusal, bool flushing)
{
	spin_lock(&queue->lock);
	queue->refusal = refusal;
	queue->flushing = flushing;
	set_express_limits(queue);
	if (flushing)
		kdapl_queue_doom(queue);
	spin_unlock(&queue->lock);
}

bool kdapl_record_uses(struct kdapl_queue *queue, struct kdapl_record *record,
		       DAT_LMR_CONTEXT context)
{
	int i;

	if (kdapl_record_has_key(record))
		return kdapl_handle_context(record->key->memory->object.handle) == context;
	for (i = 0; i < record->event.entry.segments; i++)
		if (kdapl_record_contexts(queue, record)[i] == context)
			return true;
	return false;
}

/*
 * Counts the records that use the retired @memory; there will be no more.
 * @only_unreported is cleared if one is a transfer whose end the consumer could
 * have waited for.
 */
int kdapl_queue_uses(struct kdapl_queue *queue, const struct kdapl_memory *memory,
		     bool *only_unreported)
{
	DAT_LMR_CONTEXT context = kdapl_handle_context(memory->object.handle);
	struct kdapl_evd *evd = queue->shape.evd;
	unsigned long flags;
	int count = 0;
	u32 index;

	if (!evd)
		return 0;
	kdapl_evd_lock(evd, flags);
	spin_lock(&queue->lock);
	if (queue->express.lmr == context)
		forget_lmr(queue);
	for (index = queue->tail; index != queue->head; index++) {
		struct kdapl_record *record = kdapl_record_at(queue, index);

		if (!kdapl_record_uses(queue, record, context))
			continue;
		count++;
		if (!kdapl_record_has_key(record) && !(record->event.entry.flags & KDAPL_SUPPRESS))
			*only_unreported = false;
	}
	spin_unlock(&queue->lock);
	kdapl_evd_unlock(evd, flags);
	return count;
}
