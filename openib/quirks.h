/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_QUIRKS_H
#define KDAPL_OPENIB_QUIRKS_H

#include <rdma/ib_verbs.h>

/* What a device does differently, named for what we do about it */
struct kdapl_quirks {
	/* iWARP: the peer writes a Read's sink, and connecting blocks. */
	bool iwarp;
	/* siw fails a fenced Read, and serves none while one of its own must wait. */
	bool soft_fence;
	/* siw lends an unsignalled Send's pages to TCP beyond its completion. */
	bool signal_all;
	/* siw never wakes a CQ that is armed for solicited completions. */
	bool no_solicited_wait;
	/* siw flushes inside the call that stops a QP, and may leave Reads out. */
	bool flushes_at_once;
	/* siw reports a failed answer to a Read if the reader takes it and closes at once. */
	bool false_request_errors;
	/* siw leaves a message that comes right behind its accept unread until the next. */
	bool overlooks_first_message;
	/* siw connects and retransmits with the host's TCP, and ignores the retry count. */
	bool host_tcp;
	/* siw deregisters an MR without waiting for data being placed. */
	bool dereg_needs_rcu;
	/* rxe on 6.12 completes in a worker, so a softirq needs a wake-up too, yet batches less. */
	bool completes_in_worker;
	/* rxe on 6.1 may have a tasklet queued on a CQ that it frees; see tasklets_ruled_out. */
	bool flush_tasklets;
	/* rxe on 6.12 drops the SRQ buffer of a half-received message. */
	bool loses_srq_buffers;
	/* rxe calls a receive that is too short for its message a malformed one. */
	bool misnames_short_receive;
	/* rxe and siw cannot be relied on to raise LAST_WQE_REACHED. */
	bool no_last_wqe;
};

struct kdapl_quirks kdapl_quirks_of(struct ib_device *device, u32 port);

#endif
