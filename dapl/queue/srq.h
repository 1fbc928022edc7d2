/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_QUEUE_SRQ_H
#define KDAPL_DAPL_QUEUE_SRQ_H

#include <linux/rbtree.h>

#include "dapl/mem/memory.h"
#include "openib/srq.h"

/* A tree in each bucket keeps the search short for any number of EPs, with no resizing. */
#define KDAPL_SRQ_HASH_BITS	8

struct kdapl_srq_ep;

/* A buffer may complete in any CQ, so its address is its work request's id. */
struct kdapl_srq_buffer {
	struct kdapl_indirect_event indirect;
	struct kdapl_entry result;
	struct list_head link;
	struct kdapl_srq *srq;
	struct kdapl_srq_ep *srq_ep;
	/* Its place in the device's queue, and its name in traces */
	u64 sequence;
	u32 id;
	u32 size;
	/* Its message waits for the worker to sync it. */
	bool unsynced;
	/* The contexts follow. Each segment is a use of its LMR. */
	struct ib_sge sge[];
};

struct kdapl_srq {
	struct kdapl_object object;
	struct kdapl_pz *pz;
	u32 segments;

	/* Guards the claims and changes of @rq. */
	struct kdapl_mutex mutex;
	struct list_head claims;
	/* Arrays of buffers, under ia->mutex */
	struct list_head blocks;
	u32 capacity;

	/* Guards the rest, and each struct kdapl_srq_ep. */
	spinlock_t lock;
	/* NULL once the device is gone */
	struct kdapl_device_srq *rq;
	/* A device's queue cannot grow; buffers beyond this wait their turn. */
	u32 rq_size;
	u32 size;
	struct list_head spare;
	struct list_head waiting;
	struct list_head posted;
	u32 posted_count;
	u32 available;
	u32 outstanding;
	u32 next_id;
	u64 next_sequence;
	/* The device has consumed every buffer whose sequence is below this. */
	u64 taken;
	/* The connected EPs by QP, and by min_seq for srq_recover_lost() */
	struct rb_root eps[BIT(KDAPL_SRQ_HASH_BITS)];
	struct rb_root_cached eps_by_seq;
	struct rb_node *last_by_seq;

	u32 low_watermark;
	bool low_armed;
	bool low_due;
	struct work_struct low_work;
	struct kdapl_event low_event;
};

static inline u32 *kdapl_srq_buffer_contexts(struct kdapl_srq_buffer *buffer)
{
	return (u32 *)&buffer->sge[buffer->srq->segments];
}

static inline u64 kdapl_srq_buffer_trace_id(const struct kdapl_srq_buffer *buffer)
{
	return (u64)kdapl_handle_context(buffer->srq->object.handle) << 32 | buffer->id;
}

void kdapl_srq_leave_device(struct kdapl_srq *srq);
bool kdapl_srq_mark_dying(struct kdapl_srq *srq, bool force);
void kdapl_srq_destroy(struct kdapl_srq *srq);
int kdapl_srq_rebuild(struct kdapl_srq *srq, u32 size);
bool kdapl_srq_refill(struct kdapl_srq *srq);
void kdapl_srq_buffer_recycle(struct kdapl_srq_buffer *buffer);

#endif
