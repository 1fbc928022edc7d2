/* SPDX-License-Identifier: GPL-2.0-only */
/* How the queues, the calls and the CM reach an EP's worker: from any context, under any lock. */
#ifndef KDAPL_DAPL_QUEUE_INBOX_H
#define KDAPL_DAPL_QUEUE_INBOX_H

#include <linux/wait_bit.h>

#include "dapl/core/workqueue.h"
#include "evd/ring.h"
#include "openib/conn.h"

enum kdapl_inbox_event {
	/* A completion has failed or was flushed. */
	KDAPL_INBOX_CQE_FAILED,
	/* A receive has completed before the connection was reported. */
	KDAPL_INBOX_DATA_ARRIVED,
	/* kdapl_key_check_queue() wants an unsignalled request to end. */
	KDAPL_INBOX_FORCE_COMPLETION,
	/* A request waits for kdapl_fence_serve(). */
	KDAPL_INBOX_FENCED,
	KDAPL_INBOX_CLOSE_GRACEFULLY,
};

struct kdapl_inbox {
	struct work_struct work;
	unsigned long events;
	/* Why the connection must end, or 0; see kdapl_inbox_end_conn(). */
	atomic_t end;
	/* For the log */
	const char *adapter;
	const union kdapl_addr *peer;
};

void kdapl_inbox_end_conn(struct kdapl_inbox *inbox, DAT_EVENT_NUMBER event, int err);
struct kdapl_conn_end kdapl_inbox_end(const struct kdapl_inbox *inbox);
void kdapl_inbox_transfer_failed(struct kdapl_inbox *inbox, const struct kdapl_entry *entry);

static inline void kdapl_inbox_kick(struct kdapl_inbox *inbox)
{
	queue_work(kdapl_wq, &inbox->work);
}

static inline void kdapl_inbox_post(struct kdapl_inbox *inbox, enum kdapl_inbox_event event)
{
	set_bit(event, &inbox->events);
	kdapl_inbox_kick(inbox);
}

static inline bool kdapl_inbox_ending(const struct kdapl_inbox *inbox)
{
	return atomic_read(&inbox->end);
}

/* After a change that kdapl_ep_await_teardown() may be waiting for */
static inline void kdapl_inbox_wake_waiters(struct kdapl_inbox *inbox)
{
	/* Either the waiter sees the change, or wake_up_var() sees the waiter. */
	smp_mb();
	wake_up_var(inbox);
}

#endif
