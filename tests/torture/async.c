// SPDX-License-Identifier: GPL-2.0-only
/* The async EVD, and watermarks that give it events about objects soon to be freed. */
#include "../lib/inject/inject.h"
#include "torture.h"

static void book(const DAT_EVENT *event)
{
	DAT_COUNT reason = event->event_data.asynch_error_event_data.reason;

	if (event->event_number == DAT_ASYNC_ERROR_IA_CATASTROPHIC && READ_ONCE(world.removing))
		WRITE_ONCE(world.removal_announced, true);
	else if (event->event_number == DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR &&
		 (reason == DAT_SRQ_LOW_WATERMARK_EVENT ||
		  reason == DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT))
		tally(TALLY_WATERMARKS);
	else if (event->event_number != DAT_ASYNC_ERROR_EP_BROKEN)
		fail("asynchronous event %#x, reason %d", event->event_number, reason);
}

static void on_upcall(void *unused, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	book(event);
	final_check_upcall(event);
}

static void set_policy(DAT_UPCALL_POLICY policy)
{
	DAT_UPCALL_OBJECT object = { NULL, on_upcall };

	MUST(dat_evd_modify_upcall(world.async_evd, policy, &object, DAT_UPCALL_INVOC_ANY));
}

/* With the threads stopped: books every event so far. */
void async_settle(void)
{
	DAT_EVENT event;

	set_policy(DAT_UPCALL_TEARDOWN);
	while (!dat_evd_dequeue(world.async_evd, &event))
		book(&event);
}

/* An SRQ that is empty is below its watermark at once. */
static void free_an_srq_that_is_low(void)
{
	DAT_SRQ_ATTR attr = { .max_recv_dtos = 1, .max_recv_iov = 1 };
	DAT_SRQ_HANDLE srq;

	if (!MUST(dat_srq_create(READ_ONCE(world.ia), world.pz, &attr, &srq)))
		return;
	MUST(dat_srq_set_lw(srq, 1));
	if (MUST(dat_srq_free(srq)))
		bury(srq);
}

static void set_soft_watermark(struct end *end)
{
	DAT_EP_HANDLE ep = READ_ONCE(end->ep.handle);
	DAT_RETURN ret = dat_ep_set_watermark(ep, 0, DAT_WATERMARK_INFINITE);

	if (!ref_lost(&end->ep, ep, ret))
		judge(ret, "dat_ep_set_watermark");
}

void async_meddle(struct actor *actor)
{
	/* While upcalls are off, events wait for a free to overtake them. */
	if (one_in(actor, 2))
		set_policy(one_in(actor, 2) ? DAT_UPCALL_DISABLE : DAT_UPCALL_SINGLE_INSTANCE);
	else if (one_in(actor, 8))
		free_an_srq_that_is_low();
	else
		set_soft_watermark(&world.links[roll(actor, LINKS)].ends[roll(actor, 2)]);
}
