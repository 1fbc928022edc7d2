/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A layer over rxe or siw that is as hard as the worst driver. While the module
 * is loaded, it takes over a new device by its name:
 *
 *	rdma link add strict0 type rxe netdev net0	all that hardware may do
 *	rdma link add faulty0 type siw netdev net0	the same without bouncing
 *
 * There can be one such device at a time. Bouncing needs swiotlb=force. What a
 * healthy device never does happens only on request, through the calls below.
 */
#ifndef KDAPL_TEST_STRICT_H
#define KDAPL_TEST_STRICT_H

#include <linux/types.h>

enum strict_fault {
	STRICT_FAIL_ARM,	/* ib_req_notify_cq() gives -EIO */
	STRICT_FAIL_SEND,	/* one request of a chain gives -EIO */
	STRICT_FAIL_RECV,	/* likewise for receives */
	STRICT_BUSY,		/* a request or receive gives -ENOTCONN, as siw's may */
	STRICT_CQ_ERROR,	/* a CQ loses this and all later completions */
	STRICT_FAULTS
};

/* Lets @skip chances for @fault pass, and takes the next @count. */
void strict_inject(enum strict_fault fault, unsigned int skip,
		   unsigned int count);

/* How many of that count are still to come. */
unsigned int strict_pending(enum strict_fault fault);

/* Calls @fn, which may sleep, inside the next creation of a connected QP. */
void strict_before_next_qp(void (*fn)(void *arg), void *arg);

/* Reports a fatal error of the connected QP that was made last, which must still exist. */
void strict_fail_newest_qp(void);

/* Refuses CQs of more than @entries for lack of memory; 0 ends that. */
void strict_limit_cqs(unsigned int entries);

/* The size of the largest CQ that was asked for since the last call. */
unsigned int strict_largest_cq(void);

/* What has happened. /sys/kernel/debug/kdapl_strict shows the same. */
enum strict_counter {
	STRICT_CALLBACKS_IN_HARD_IRQ,
	STRICT_CALLBACKS_IN_POST,
	STRICT_ARMS_MISSED,
	STRICT_ARMS_SILENT,
	STRICT_SLOTS_FREED_LATE,
	STRICT_ERRORS_SCRAMBLED,
	STRICT_COMPLETIONS_PURGED,
	STRICT_SEGMENTS_BOUNCED,
	STRICT_REGIONS_BOUNCED,
	STRICT_SINKS_CHECKED,
	STRICT_ARMS_FAILED,
	STRICT_POSTS_FAILED,
	STRICT_CHAINS_CUT,
	STRICT_CQ_ERRORS,
	STRICT_QUEUES_OVERRUN,
	STRICT_SINKS_REFUSED,
	STRICT_NUM_COUNTERS
};

unsigned int strict_counter(enum strict_counter counter);

#endif /* KDAPL_TEST_STRICT_H */
