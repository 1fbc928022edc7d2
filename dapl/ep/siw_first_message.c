// SPDX-License-Identifier: GPL-2.0-only
/*
 * The workaround for siw's overlooked first message.
 *
 * siw_accept() answers a connection request before it starts to watch the socket, and
 * looks at what arrives in between only when more follows. A caller that waits for a
 * reply to its first message would wait for good. So until it hears from the peer, a
 * caller on siw follows up with empty RDMA Writes, which no consumer sees.
 */
#include "dapl/ep/events.h"
#include "dapl/ep/siw_first_message.h"
#include "dapl/queue/submit.h"

/* The pause doubles, so the last comes some 12 seconds after the connection. */
#define FIRST_PAUSE	(HZ / 10)
#define FOLLOWUPS	7

/* From the worker, before the consumer can post a request */
void kdapl_siw_followup_init(struct kdapl_ep *ep)
{
	const struct kdapl_conn *conn = ep->conn;
	bool overlooked = conn->hca->quirks & KDAPL_OVERLOOKS_FIRST_MESSAGE && !conn->passive;

	ep->followup = (struct kdapl_siw_followup) {
		.left = overlooked ? FOLLOWUPS : 0,
		.due = jiffies + FIRST_PAUSE,
		.posted = READ_ONCE(ep->requests.posted),
		.received = READ_ONCE(ep->receives.operations),
	};
}

static bool siw_awaits_first_reply(struct kdapl_ep *ep)
{
	return READ_ONCE(ep->requests.posted) != ep->followup.posted &&
	       READ_ONCE(ep->receives.operations) == ep->followup.received;
}

static void siw_send_zero_write(struct kdapl_queue *queue)
{
	spin_lock_irq(&queue->lock);
	kdapl_queue_post_drain(queue);
	spin_unlock_irq(&queue->lock);
}

/* From the worker, whenever it runs for an established connection */
void kdapl_siw_followup(struct kdapl_ep *ep)
{
	struct kdapl_siw_followup *followup = &ep->followup;

	if (followup->left && time_after_eq(jiffies, followup->due)) {
		/* The reply, or the end of the last Write, may be in a CQ that nobody polls. */
		if (siw_awaits_first_reply(ep))
			kdapl_ep_empty_cqs(ep);
		if (siw_awaits_first_reply(ep))
			siw_send_zero_write(&ep->requests);
		followup->left--;
		followup->due = jiffies + (FIRST_PAUSE << (FOLLOWUPS - followup->left));
	}
	if (followup->left)
		timer_reduce(&ep->timer, followup->due);
}
