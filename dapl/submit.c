// SPDX-License-Identifier: GPL-2.0-only
/* Handing a queue's records to the device. */
#include <linux/spinlock.h>
/* On PREEMPT_RT this one needs spinlock.h, and does not include it. */
#include <linux/local_lock.h>

#include "dapl/ep.h"

#define MAX_CHAIN	32

/* Work requests are needed only during the verb, so records do not carry one. */
struct chain {
	local_lock_t lock;
	union kdapl_wr wrs[MAX_CHAIN];
};

/* Not static: all modules share a few KiB of static per-CPU data. */
static struct chain __percpu *chains __ro_after_init;

int __init kdapl_submit_init(void)
{
	int cpu;

	chains = alloc_percpu(struct chain);
	if (!chains)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		local_lock_init(&per_cpu_ptr(chains, cpu)->lock);
	return 0;
}

void kdapl_submit_exit(void)
{
	free_percpu(chains);
}

static void build_key_request(struct kdapl_queue *queue, struct kdapl_record *record,
			      union kdapl_wr *wr)
{
	if (record->action == KDAPL_KEY_REGISTER) {
		WRITE_ONCE(record->key->exposed, true);
		kdapl_wr_register(wr, &record->key->mr, record->rkey);
	} else if (record->action == KDAPL_KEY_INVALIDATE) {
		kdapl_wr_invalidate(wr, record->rkey);
	} else {
		kdapl_wr_marker(wr, queue->shape.pz->pd);
	}
}

static __always_inline void build_read(struct kdapl_queue *queue, struct kdapl_record *record,
				       union kdapl_wr *wr)
{
	kdapl_wr_read(wr, record->event.remote_address, record->event.entry.key);
	if (unlikely(!record->event.entry.segments))
		kdapl_wr_pad_read(wr, &queue->ep->object.ia->hca, queue->shape.pz->local_key);
}

static __always_inline void build_request(struct kdapl_queue *queue, struct kdapl_record *record,
					  u32 index, union kdapl_wr *wr)
{
	const struct kdapl_entry *entry = &record->event.entry;
	int flags = entry->flags & KDAPL_SIGNALLED ? KDAPL_WR_SIGNALLED : 0;

	if (unlikely(entry->flags & (KDAPL_SOLICITED | KDAPL_FENCE))) {
		if (entry->flags & KDAPL_SOLICITED)
			flags |= KDAPL_WR_SOLICITED;
		if (entry->flags & KDAPL_FENCE && !queue->soft_fence)
			flags |= KDAPL_WR_FENCE;
	}
	kdapl_wr_request(wr, kdapl_queue_wr_id(queue, index), record->sge, entry->segments, flags);

	if (entry->op == DAT_DTO_SEND)
		kdapl_wr_send(wr, entry->flags & KDAPL_INVALIDATES, entry->key);
	else if (entry->op == DAT_DTO_RDMA_WRITE)
		kdapl_wr_write(wr, record->event.remote_address, entry->key);
	else if (entry->op == DAT_DTO_RDMA_READ)
		build_read(queue, record, wr);
	else if (kdapl_record_has_key(record))
		build_key_request(queue, record, wr);
	else if (entry->op == DAT_IB_DTO_RDMA_WRITE_IMMED)
		kdapl_wr_write_immediate(wr, record->event.remote_address, entry->key,
					 entry->immediate);
	else
		kdapl_wr_atomic(wr, record->event.remote_address, entry->key,
				entry->op == DAT_IB_DTO_CMP_SWAP, record->atomic.operand,
				record->atomic.swap);
}

/* Those before @index. Reads end in order among themselves. */
static u32 reads_under_way(struct kdapl_queue *queue, u32 index)
{
	u32 tail = READ_ONCE(queue->tail), reads = 0;

	while (index != tail) {
		const struct kdapl_entry *entry = &kdapl_record_at(queue, --index)->event.entry;

		if (entry->op != DAT_DTO_RDMA_READ)
			continue;
		if (READ_ONCE(entry->flags) & KDAPL_DONE)
			break;
		reads++;
	}
	return reads;
}

/*
 * Whether a record must wait: for its fence, or as a Read beyond the agreed
 * depth. While siw waits for either, it answers none of the peer's Reads, so
 * two ends can wait for each other. Completions submit the record later.
 */
static noinline bool fence_holds(struct kdapl_queue *queue, u32 index)
{
	const struct kdapl_entry *entry = &kdapl_record_at(queue, index)->event.entry;

	if (!(entry->flags & KDAPL_FENCE) && entry->op != DAT_DTO_RDMA_READ)
		return false;
	WRITE_ONCE(queue->fenced, true);
	/* Pairs with the barrier in release_fence(). */
	smp_mb();
	if (entry->flags & KDAPL_FENCE ? READ_ONCE(queue->tail) != index :
					 reads_under_way(queue, index) >= queue->shape.max_reads)
		return true;
	WRITE_ONCE(queue->fenced, false);
	return false;
}

static __always_inline u32 build_requests(struct kdapl_queue *queue, union kdapl_wr *wrs, u32 count)
{
	u32 first = queue->posted, end = first + count, index;
	u32 unsignalled = queue->unsignalled;

	for (index = first; index != end; index++) {
		struct kdapl_record *record = kdapl_record_at(queue, index);
		u8 *flags = &record->event.entry.flags;

		if (unlikely(queue->soft_fence) && fence_holds(queue, index))
			break;
		/* The device frees a slot only with a completion at or behind it. */
		if (*flags & KDAPL_SIGNALLED) {
			unsignalled = 0;
		} else if (unlikely(++unsignalled >= queue->shape.signal_interval) &&
			   (index + 1 == end || queue->shape.signal_interval == 1)) {
			*flags |= KDAPL_SIGNALLED;
			unsignalled = 0;
		}
		build_request(queue, record, index, wrs++);
	}
	queue->unsignalled = unsignalled;
	return index - first;
}

static __always_inline void build_receives(struct kdapl_queue *queue, union kdapl_wr *wrs,
					   u32 count)
{
	u32 i;

	for (i = 0; i < count; i++) {
		struct kdapl_record *record = kdapl_record_at(queue, queue->posted + i);

		kdapl_wr_recv(&wrs[i], kdapl_queue_wr_id(queue, queue->posted + i), record->sge,
			      record->event.entry.segments);
	}
}

/* @wr says what to do. It has no record, and takes one of the markers' slots. */
static void post_unrecorded(struct kdapl_queue *queue, union kdapl_wr *wr)
{
	u32 count = 1;

	kdapl_wr_request(wr, kdapl_queue_wr_id(queue, queue->posted) | KDAPL_ID_MARKER, NULL, 0,
			 KDAPL_WR_SIGNALLED);
	WRITE_ONCE(queue->marker_out, true);
	if (kdapl_qp_post_send(queue->qp, wr, &count))
		WRITE_ONCE(queue->marker_out, false);
	else
		queue->unsignalled = 0;
}

static void post_marker(struct kdapl_queue *queue)
{
	union kdapl_wr wr;

	kdapl_wr_marker(&wr, queue->shape.pz->pd);
	post_unrecorded(queue, &wr);
}

/* Under the lock: the device has refused the first record that is held back. */
void kdapl_queue_submit_failed(struct kdapl_queue *queue, int err)
{
	struct kdapl_entry *entry = &kdapl_record_at(queue, queue->posted)->event.entry;

	if (err == -ENOTCONN) {
		/* Before the kick, since the worker reads it without the lock */
		WRITE_ONCE(queue->retry, true);
		/* The worker's own attempts are paced by its timer. */
		if (!in_task() || current_work() != &queue->ep->work)
			kdapl_ep_kick(queue->ep);
		return;
	}
	/* The post was accepted, so it is owed an event. */
	entry->status = DAT_DTO_ERR_LOCAL_EP;
	entry->vendor_status = 0;
	kdapl_ep_transfer_failed(queue->ep, entry);
	if (!queue->receives)
		post_marker(queue);
	kdapl_queue_set_qp(queue, NULL);
}

/* Hands over up to @count records. Returns false if the rest must wait. */
static __always_inline bool submit(struct kdapl_queue *queue, u32 count)
{
	union kdapl_wr *wrs;
	int err = 0;

	local_lock(&chains->lock);
	wrs = this_cpu_ptr(chains)->wrs;
	if (queue->receives) {
		build_receives(queue, wrs, count);
		err = kdapl_qp_post_recv(queue->qp, wrs, &count);
	} else {
		count = build_requests(queue, wrs, count);
		if (likely(count))
			err = kdapl_qp_post_send(queue->qp, wrs, &count);
	}
	local_unlock(&chains->lock);

	queue->posted += count;
	if (unlikely(err))
		kdapl_queue_submit_failed(queue, err);
	return count && !err;
}

static noinline void submit_chain(struct kdapl_queue *queue)
{
	while (submit(queue, min_t(u32, queue->head - queue->posted, MAX_CHAIN)) &&
	       queue->posted != queue->head)
		;
}

/* Under the lock, for a queue that has a QP and holds records back */
void kdapl_queue_submit(struct kdapl_queue *queue)
{
	/* The constant spares a lone record the loops. */
	if (queue->head - queue->posted == 1)
		submit(queue, 1);
	else
		submit_chain(queue);
}

/* Releases what is held back. Returns false if the device wants it later. */
bool kdapl_queue_push(struct kdapl_queue *queue)
{
	unsigned long flags;
	bool pushed;

	spin_lock_irqsave(&queue->lock, flags);
	WRITE_ONCE(queue->retry, false);
	if (queue->qp && queue->posted != queue->head)
		kdapl_queue_submit(queue);
	pushed = !queue->retry;
	spin_unlock_irqrestore(&queue->lock, flags);
	return pushed;
}

/* Makes the device say when the unsignalled requests at the end are over. */
void kdapl_queue_probe(struct kdapl_queue *queue)
{
	unsigned long flags;

	spin_lock_irqsave(&queue->lock, flags);
	if (queue->qp && queue->unsignalled && !READ_ONCE(queue->marker_out))
		post_marker(queue);
	spin_unlock_irqrestore(&queue->lock, flags);
}

/* Sends an empty Write, for which iWARP checks no key. */
void kdapl_queue_nudge(struct kdapl_queue *queue)
{
	union kdapl_wr wr;

	kdapl_wr_write(&wr, 0, 0);
	spin_lock_irq(&queue->lock);
	if (queue->qp && !READ_ONCE(queue->marker_out))
		post_unrecorded(queue, &wr);
	spin_unlock_irq(&queue->lock);
}

/* The sink must be attached. */
void kdapl_queue_start(struct kdapl_queue *queue, struct ib_qp *qp)
{
	spin_lock_irq(&queue->lock);
	kdapl_queue_set_qp(queue, qp);
	queue->unsignalled = 0;
	queue->marker_out = false;
	queue->fenced = false;
	spin_unlock_irq(&queue->lock);
	kdapl_queue_push(queue);
}

/* Later posts are held back. Every earlier one will be spoken for by a completion. */
void kdapl_queue_stop(struct kdapl_queue *queue)
{
	spin_lock_irq(&queue->lock);
	if (queue->qp && queue->unsignalled)
		post_marker(queue);
	kdapl_queue_set_qp(queue, NULL);
	WRITE_ONCE(queue->retry, false);
	spin_unlock_irq(&queue->lock);
}
