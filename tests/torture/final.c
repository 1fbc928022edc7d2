// SPDX-License-Identifier: GPL-2.0-only
/* What must hold from the moment that a drain or a free returns. */
#include <linux/delay.h>

#include "torture.h"

#define POISON	0xa5

/* For an end on which nobody posts, connects or accepts any more */
void final_check_drained(struct end *end)
{
	DAT_BOOLEAN recv_idle, request_idle;
	DAT_EP_STATE state;

	if (!MUST(dat_ep_get_status(end->ep.handle, &state, &recv_idle, &request_idle)))
		return;
	if (!recv_idle || !request_idle ||
	    (state != DAT_EP_STATE_DISCONNECTED && end->ledger.started))
		fail("link %td, side %u: the drain left state %d, receives %s, requests %s",
		     end->link - world.links, side_of(end), state, recv_idle ? "idle" : "busy",
		     request_idle ? "idle" : "busy");
}

/* Takes back the buffers of a freed EP. Those for Writes are the peer's to fill. */
void final_poison(struct end *end)
{
	struct sinks *sinks = sinks_of(end);

	wait_for_observers();
	memset(sinks->receives, POISON, sizeof(sinks->receives));
	memset(sinks->reads, POISON, sizeof(sinks->reads));
	end->poisoned = true;
}

void final_check_poison(struct end *end)
{
	struct sinks *sinks = sinks_of(end);

	if (memchr_inv(sinks->receives, POISON, sizeof(sinks->receives)) ||
	    memchr_inv(sinks->reads, POISON, sizeof(sinks->reads)))
		fail("link %td, side %u: a buffer was written after the free",
		     end->link - world.links, side_of(end));
}

static bool must_hear_of_the_end(struct end *end)
{
	bool must;

	spin_lock_irq(&end->link->lock);
	must = !end->freed && !end->link->lossy && end->ledger.established &&
	       end->peer->ledger.established;
	spin_unlock_irq(&end->link->lock);
	return must;
}

/* For a freed EP, whose peer the others go on using */
void final_await_peer(struct end *end)
{
	unsigned long deadline = jiffies + PATIENCE;
	DAT_EP_STATE state;

	while (!has_failed() && must_hear_of_the_end(end->peer) &&
	       MUST(dat_ep_get_status(end->peer->ep.handle, &state, NULL, NULL)) &&
	       state == DAT_EP_STATE_CONNECTED) {
		if (time_after(jiffies, deadline))
			fail("link %td, side %u: the peer is still connected after the free",
			     end->link - world.links, side_of(end));
		final_check_poison(end);
		usleep_range(500, 1000);
	}
}

static DAT_HANDLE named_by(const DAT_EVENT *event)
{
	const DAT_EVENT_DATA *data = &event->event_data;

	switch ((u32)event->event_number) {
	case DAT_DTO_COMPLETION_EVENT:
	case DAT_EP_ROOM_EVENT:
		return data->dto_completion_event_data.ep_handle;
	case DAT_RMR_BIND_COMPLETION_EVENT:
		return data->rmr_completion_event_data.rmr_handle;
	case DAT_CONNECTION_REQUEST_EVENT:
		return data->cr_arrival_event_data.sp_handle.psp_handle;
	case DAT_CONNECTION_EVENT_ESTABLISHED ... DAT_CONNECTION_EVENT_UNREACHABLE:
		return data->connect_event_data.ep_handle;
	case DAT_SOFTWARE_EVENT:
		return DAT_HANDLE_NULL;
	default:
		return data->asynch_error_event_data.dat_handle;
	}
}

static bool is_freed(DAT_HANDLE handle)
{
	DAT_CONTEXT context;

	return handle && dat_get_consumer_context(handle, &context);
}

/* An upcall's last act, since a free that began meanwhile must still be waiting */
void final_check_upcall(const DAT_EVENT *event)
{
	if (is_freed(event->evd_handle))
		fail("the upcall for event %#x names a freed EVD", event->event_number);
	if (is_freed(named_by(event)))
		fail("the upcall for event %#x names a freed object", event->event_number);
}
