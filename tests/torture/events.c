// SPDX-License-Identifier: GPL-2.0-only
/* EVDs: taking their events in every way there is, and meddling with them. */
#include "../lib/inject/inject.h"
#include "torture.h"

#define BATCH		4
#define CR_BACKLOG	64

/* Read-held from a dequeue until its events have been booked */
static DEFINE_RWLOCK(observing);

void wait_for_observers(void)
{
	write_lock_bh(&observing);
	write_unlock_bh(&observing);
}

static void book(struct actor *actor, struct evd *evd, const DAT_EVENT *event, bool upcalled)
{
	const DAT_EVENT_DATA *data = &event->event_data;
	unsigned long bit;

	switch ((u32)event->event_number) {
	case DAT_DTO_COMPLETION_EVENT:
	case DAT_RMR_BIND_COMPLETION_EVENT:
		ledger_post_ended(actor, event, upcalled);
		break;
	case DAT_EP_ROOM_EVENT:
		link_has_room(data->dto_completion_event_data.ep_handle);
		break;
	case DAT_CONNECTION_REQUEST_EVENT:
		link_requested(actor, data->cr_arrival_event_data.cr_handle);
		break;
	case DAT_CONNECTION_EVENT_ESTABLISHED ... DAT_CONNECTION_EVENT_UNREACHABLE:
		link_changed(event, upcalled);
		break;
	case DAT_SOFTWARE_EVENT:
		bit = (unsigned long)data->software_event_data.pointer;
		if (bit >= BITS_PER_LONG || !test_and_clear_bit(bit, &evd->software))
			fail("software event %lu was not owed", bit);
		break;
	default:
		fail("event %#x: %s", event->event_number, dat_event_name(event));
	}
}

static bool evd_worked(struct evd *evd, DAT_EVD_HANDLE handle, DAT_RETURN ret, const char *call)
{
	return !ref_lost(&evd->ref, handle, ret) && judge(ret, call);
}

/* Dequeues once, and returns whether that gave anything. */
bool evd_take(struct actor *actor, struct evd *evd)
{
	DAT_EVD_HANDLE handle = READ_ONCE(evd->ref.handle);
	DAT_EVENT events[BATCH];
	DAT_COUNT i, count = 1;
	DAT_RETURN ret;

	read_lock(&observing);
	if (one_in(actor, 4))
		ret = dat_evd_dequeue(handle, events);
	else
		ret = dat_evd_dequeue_batch(handle, events, BATCH, &count);
	if (is(ret, DAT_QUEUE_EMPTY) || !evd_worked(evd, handle, ret, "a dequeue"))
		count = 0;
	for (i = 0; i < count; i++)
		book(actor, evd, &events[i], false);
	read_unlock(&observing);
	return count;
}

static DAT_UPCALL_POLICY any_policy(struct actor *actor)
{
	static const DAT_UPCALL_POLICY policies[] = {
		DAT_UPCALL_SINGLE_INSTANCE, DAT_UPCALL_SINGLE_INSTANCE, DAT_UPCALL_MANY,
		DAT_UPCALL_NOTIFY, DAT_UPCALL_DISABLE, DAT_UPCALL_POLL,
	};

	return policies[roll(actor, ARRAY_SIZE(policies))];
}

static void change_policy(struct actor *actor, struct evd *evd, bool tear_down)
{
	DAT_EVD_HANDLE handle = READ_ONCE(evd->ref.handle);
	DAT_RETURN ret;

	if (test_and_set_bit_lock(0, &evd->changing))
		return;
	if (tear_down) {
		ret = dat_evd_modify_upcall(handle, DAT_UPCALL_TEARDOWN, DAT_UPCALL_SAME,
					    DAT_UPCALL_INVOC_NEW);
		if (evd_worked(evd, handle, ret, "TEARDOWN") &&
		    atomic_read_acquire(&evd->upcalls) &&
		    READ_ONCE(evd->ref.handle) == handle && !READ_ONCE(evd->ref.doomed))
			fail("an upcall outlasted TEARDOWN");
	}
	ret = dat_evd_modify_upcall(handle, any_policy(actor), DAT_UPCALL_SAME,
				    DAT_UPCALL_INVOC_ANY);
	if (evd_worked(evd, handle, ret, "a change of policy"))
		tally(TALLY_POLICIES);
	clear_bit_unlock(0, &evd->changing);
}

static void on_upcall(void *arg, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	struct evd *evd = arg;
	struct actor *actor = &evd->actor;

	if (atomic_inc_return(&evd->upcalls) != 1)
		fail("two upcalls of one EVD overlap");
	if (READ_ONCE(evd->freed))
		fail("an upcall came after its EVD was freed");
	tally(TALLY_UPCALLS);

	if (event)
		book(actor, evd, event, true);
	else
		while (evd_take(actor, evd))
			;

	if (!more && !READ_ONCE(world.lull) && !has_failed()) {
		if (one_in(actor, 2))
			link_act(actor, &world.links[roll(actor, LINKS)]);
		if (one_in(actor, 256))
			change_policy(actor, evd, false);
	}
	if (event)
		final_check_upcall(event);
	atomic_dec_return_release(&evd->upcalls);
}

/* Short, so that rings are often full. A full one would turn requests away. */
static DAT_COUNT any_length(struct actor *actor, struct evd *evd)
{
	return (evd == world.evds ? CR_BACKLOG : 1) + roll(actor, one_in(actor, 2) ? 4 : 100);
}

bool evd_create(struct actor *actor, struct evd *evd)
{
	struct dat_evd_attr attr = {
		.size = sizeof(attr),
		.min_qlen = any_length(actor, evd),
		.flags = evd == world.evds ? DAT_EVD_CR_FLAG : DAT_EVD_DTO_FLAG |
			 DAT_EVD_CONNECTION_FLAG | DAT_EVD_RMR_BIND_FLAG | DAT_EVD_SOFTWARE_FLAG,
		.policy = any_policy(actor),
		.upcall = { evd, on_upcall },
		.context = roll(actor, DAT_EVD_CONTEXT_POLLED + 1),
		.place = roll(actor, nr_cpu_ids),
		.moderation_count = 4,
		.moderation_usecs = 10,
	};
	DAT_EVD_HANDLE handle;

	if (attr.context == DAT_EVD_CONTEXT_PROCESS && one_in(actor, 2))
		attr.placement = DAT_EVD_ON_CPU;
	actor_init(&evd->actor, actor, UPCALLS);
	WRITE_ONCE(evd->context, attr.context);
	if (!CREATE(dat_evd_kcreate_attr(world.ia, &attr, &handle)))
		return false;
	WRITE_ONCE(evd->freed, false);
	ref_set(&evd->ref, handle);
	return true;
}

void evd_free(struct evd *evd)
{
	if (!evd->ref.handle || evd->ref.doomed)
		return;
	ref_doom(&evd->ref);
	if (!MUST(dat_evd_free(evd->ref.handle)))
		return;
	WRITE_ONCE(evd->freed, true);
	if (atomic_read(&evd->upcalls))
		fail("an upcall outlasted its EVD");
	bury(evd->ref.handle);
}

static bool has_upcalls(struct evd *evd)
{
	DAT_EVD_HANDLE handle = READ_ONCE(evd->ref.handle);
	DAT_EVD_PARAM param;

	return evd_worked(evd, handle, dat_evd_query(handle, DAT_EVD_FIELD_ALL, &param),
			  "a query") &&
	       param.upcall_policy > DAT_UPCALL_DISABLE && param.upcall_policy != DAT_UPCALL_POLL;
}

/* Whether its events come with nobody asking for them */
bool evd_delivers(struct evd *evd)
{
	return evd->context != DAT_EVD_CONTEXT_POLLED && has_upcalls(evd);
}

/* Takes events as the policy calls for, and now and then against it. */
bool evd_serve(struct actor *actor, struct evd *evd)
{
	DAT_EVD_HANDLE handle = READ_ONCE(evd->ref.handle);
	DAT_COUNT count = 0;
	DAT_RETURN ret;

	if (!has_upcalls(evd) || one_in(actor, 8)) {
		while (count < RING && evd_take(actor, evd))
			count++;
	} else if (READ_ONCE(evd->context) == DAT_EVD_CONTEXT_POLLED) {
		ret = dat_evd_poll(handle, 1 + roll(actor, 4 * RING), &count);
		if (!evd_worked(evd, handle, ret, "a poll"))
			count = 0;
	}
	return count;
}

static void change_length(struct actor *actor, struct evd *evd)
{
	DAT_EVD_HANDLE handle = READ_ONCE(evd->ref.handle);
	DAT_RETURN ret = dat_evd_resize(handle, any_length(actor, evd));

	/* More may be queued than the new length holds. */
	if (!is(ret, DAT_INVALID_STATE) && evd_worked(evd, handle, ret, "a resize"))
		tally(TALLY_RESIZES);
}

static void post_software_event(struct actor *actor, struct evd *evd)
{
	DAT_EVENT event = { .event_number = DAT_SOFTWARE_EVENT };
	unsigned long bit = roll(actor, BITS_PER_LONG);
	DAT_RETURN ret;

	if (test_and_set_bit(bit, &evd->software))
		return;
	event.event_data.software_event_data.pointer = (void *)bit;
	ret = dat_evd_post_se(evd->ref.handle, &event);
	if (is(ret, DAT_QUEUE_FULL) || !judge(ret, "dat_evd_post_se"))
		clear_bit(bit, &evd->software);
}

void evd_meddle(struct actor *actor, struct evd *evd)
{
	switch (roll(actor, 3)) {
	case 0:
		change_length(actor, evd);
		break;
	case 1:
		change_policy(actor, evd, one_in(actor, 2));
		break;
	default:
		post_software_event(actor, &world.evds[1 + roll(actor, SHARED_EVDS - 1)]);
	}
}
