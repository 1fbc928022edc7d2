/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_SRQ_H
#define KDAPL_DAPL_SRQ_H

#include <linux/rbtree.h>

#include "dapl/memory.h"
#include "evd/evd.h"
#include "openib/conn.h"

/* An EP's part in its SRQ. The SRQ's spinlock guards it. */
struct kdapl_srq_member {
	struct kdapl_srq *srq;
	/* While it has a QP */
	struct rb_node node;
	struct rb_node floor_node;
	const struct ib_qp *qp;
	struct kdapl_srq_claim *claim;
	/* Buffers whose events wait for ESTABLISHED, a long sync, or after a failure the end */
	struct list_head parked;
	bool gated;
	bool failed;
	/* It is leaving, and no more of its buffers can succeed. */
	bool spoilt;
	/* It will complete no buffer that was posted before this. */
	u64 floor;
	/* Completed, and not yet delivered */
	int held;
	int soft_watermark;
	int hard_watermark;
	bool soft_watermark_due;
};

/* It may complete in any CQ, so its address is its work request's id. */
struct kdapl_srq_buffer {
	struct kdapl_notice notice;
	struct kdapl_entry result;
	struct list_head link;
	struct kdapl_srq *srq;
	struct kdapl_srq_member *member;
	/* Its place in the device's queue, and its name in traces */
	u64 sequence;
	u32 id;
	u32 size;
	/* Its message waits for the worker to sync it. */
	bool unsynced;
	/* The contexts follow. Each segment is a use of its LMR. */
	struct ib_sge sge[];
};

/* Any buffer may complete on any EP, so each EVD has room for them all. */
struct kdapl_srq_claim {
	struct list_head link;
	struct kdapl_evd *evd;
	struct kdapl_cq_claim cq;
	u32 members;
};

struct kdapl_srq {
	struct kdapl_object object;
	struct kdapl_pz *pz;
	u32 segments;

	/* Guards the claims and changes of @rq. */
	struct kdapl_mutex mutex;
	struct list_head claims;
	/* Arrays of buffers, under the IA's mutex */
	struct list_head blocks;
	u32 capacity;

	/* Guards the rest, and the members. */
	spinlock_t lock;
	/* NULL once the device is gone */
	struct kdapl_shared_rq *rq;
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
	/* The device has taken all that was posted before this. */
	u64 taken;
	/* By QP; and by floor, if the device loses buffers */
	struct rb_root members;
	struct rb_root_cached floors;

	u32 low_watermark;
	bool low_armed;
	bool low_due;
	struct work_struct low_work;
	struct kdapl_event low_event;
};

static inline u32 *kdapl_buffer_contexts(struct kdapl_srq_buffer *buffer)
{
	return (u32 *)&buffer->sge[buffer->srq->segments];
}

static inline u64 kdapl_buffer_trace_id(const struct kdapl_srq_buffer *buffer)
{
	return (u64)kdapl_handle_context(buffer->srq->object.handle) << 32 | buffer->id;
}

void kdapl_srq_leave_device(struct kdapl_srq *srq);
bool kdapl_srq_retire(struct kdapl_srq *srq, bool force);
void kdapl_srq_destroy(struct kdapl_srq *srq);
int kdapl_srq_rebuild(struct kdapl_srq *srq, u32 size);
bool kdapl_srq_feed(struct kdapl_srq *srq);
void kdapl_srq_recycle(struct kdapl_srq_buffer *buffer);

void kdapl_srq_completed(const struct ib_wc *wc);
void kdapl_srq_member_init(struct kdapl_srq_member *member, struct kdapl_srq *srq);
int kdapl_srq_join(struct kdapl_srq_member *member, struct kdapl_evd *evd, struct kdapl_conn *conn,
		   struct kdapl_qp_shape *shape);
void kdapl_srq_unpark(struct kdapl_srq_member *member);
void kdapl_srq_report_watermark(struct kdapl_srq_member *member);
void kdapl_srq_leave(struct kdapl_srq_member *member, struct kdapl_conn *conn);

#endif
