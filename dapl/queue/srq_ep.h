/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_QUEUE_SRQ_EP_H
#define KDAPL_DAPL_QUEUE_SRQ_EP_H

#include "dapl/queue/queue.h"
#include "dapl/queue/srq.h"
#include "openib/conn.h"

/* An EP's part in its SRQ. Guarded by srq->lock. */
struct kdapl_srq_ep {
	struct kdapl_srq *srq;
	/* The EP's own receive queue, which is empty but has its inbox and its counters */
	struct kdapl_queue *queue;
	/* While it has a QP */
	struct kdapl_producer *producer;
	struct rb_node node;
	struct rb_node seq_node;
	const struct ib_qp *qp;
	struct kdapl_srq_claim *claim;
	struct kdapl_cq_sharer sharer;
	/* Buffers whose events wait for ESTABLISHED, a long sync, or the teardown */
	struct list_head held_back;
	bool not_established;
	bool failed;
	/* The EP is leaving, and no more of its buffers can succeed. */
	bool flush_rest;
	/* The EP will complete no buffer whose sequence is below this. */
	u64 min_seq;
	/* Buffers that have completed, and are not yet delivered */
	int held;
	int soft_watermark;
	int hard_watermark;
	bool soft_watermark_due;
};

/* Any buffer may complete on any EP, so each EVD has room for them all. */
struct kdapl_srq_claim {
	struct list_head link;
	struct kdapl_evd *evd;
	struct kdapl_cq_claim cq;
	u32 eps;
};

void kdapl_srq_completed(struct kdapl_srq_buffer *buffer, const struct ib_wc *wc);
void kdapl_srq_ep_init(struct kdapl_srq_ep *srq_ep, struct kdapl_srq *srq,
		       struct kdapl_queue *queue);
int kdapl_srq_ep_join(struct kdapl_srq_ep *srq_ep, struct kdapl_producer *producer,
		      struct kdapl_conn *conn, struct kdapl_qp_attr *attr);
void kdapl_srq_ep_report(struct kdapl_srq_ep *srq_ep);
void kdapl_srq_ep_leave(struct kdapl_srq_ep *srq_ep, struct kdapl_conn *conn);
void kdapl_srq_ep_set_watermarks(struct kdapl_srq_ep *srq_ep, int soft, int hard);
bool kdapl_srq_ep_watermark_due(struct kdapl_srq_ep *srq_ep);

#endif
