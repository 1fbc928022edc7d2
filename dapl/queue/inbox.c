// SPDX-License-Identifier: GPL-2.0-only
/* Asking an EP's worker to end the connection. */
#include "dapl/core/names.h"
#include "dapl/queue/inbox.h"
#include "evd/event.h"

#define END_EVENT_SHIFT	16

/* The first cause wins, so the event and its errno share one word. */
void kdapl_inbox_end_conn(struct kdapl_inbox *inbox, DAT_EVENT_NUMBER event, int err)
{
	atomic_cmpxchg(&inbox->end, 0, event << END_EVENT_SHIFT | -err);
	kdapl_inbox_kick(inbox);
}

struct kdapl_conn_end kdapl_inbox_end(const struct kdapl_inbox *inbox)
{
	int end = atomic_read(&inbox->end);

	return (struct kdapl_conn_end) { .event = end >> END_EVENT_SHIFT, .err = -(u16)end };
}

void kdapl_inbox_transfer_failed(struct kdapl_inbox *inbox, const struct kdapl_entry *entry)
{
	pr_warn_ratelimited("%s: %s with %pISpc failed: %s, vendor syndrome %#x\n", inbox->adapter,
			    kdapl_operation_name(entry->op), inbox->peer,
			    kdapl_status_name(entry->status), entry->vendor_status);
	kdapl_inbox_end_conn(inbox, DAT_CONNECTION_EVENT_BROKEN, kdapl_status_errno(entry->status));
}
