// SPDX-License-Identifier: GPL-2.0-only
/* Ending the work on memory that is being freed, and knowing whose that can be. */
#include <linux/delay.h>

#include "dapl/ep.h"

/* For requests that have no event to wait for, before their memory is freed */
#define UNREPORTED_TIMEOUT	(2 * HZ)
#define MIN_PAUSE_US		100
#define MAX_PAUSE_US		10000

/* Under RCU and the queue's lock; see kdapl_memory_note_user(). */
void kdapl_memory_add_user(struct kdapl_memory *memory, DAT_EP_HANDLE ep)
{
	DAT_EP_HANDLE *user, *vacant = NULL;

	for (user = memory->users; user < memory->users + KDAPL_MEMORY_USERS; user++)
		if (READ_ONCE(*user) == ep)
			return;

	spin_lock(&memory->lock);
	for (user = memory->users; user < memory->users + KDAPL_MEMORY_USERS && !vacant; user++)
		if (*user == ep || !kdapl_handle_find(*user))
			vacant = user;
	/* The free may have looked already. The post will find the binding gone. */
	if (!kdapl_object_retired(&memory->object)) {
		if (vacant)
			WRITE_ONCE(*vacant, ep);
		else
			WRITE_ONCE(memory->many_users, true);
	}
	spin_unlock(&memory->lock);
}

static int uses(struct kdapl_ep *ep, const struct kdapl_memory *memory, bool *only_unreported)
{
	*only_unreported = true;
	return kdapl_queue_uses(&ep->requests, memory, only_unreported) +
	       kdapl_queue_uses(&ep->receives, memory, only_unreported);
}

/* As a device would that met a dead key */
static void fail_work(struct kdapl_ep *ep, const struct kdapl_memory *memory)
{
	DAT_LMR_CONTEXT context = kdapl_handle_context(memory->object.handle);
	bool only_unreported;

	spin_lock_irq(&ep->lock);
	/* Under the lock, or this could hit the EP's next connection. */
	if (uses(ep, memory, &only_unreported) && !(ep->conn && atomic_read(&ep->cause))) {
		kdapl_queue_blame(&ep->receives, context);
		if (ep->conn) {
			kdapl_queue_blame(&ep->requests, context);
			kdapl_ep_end(ep, DAT_CONNECTION_EVENT_BROKEN, -EFAULT);
		} else if (kdapl_queue_uses(&ep->receives, memory, &only_unreported)) {
			kdapl_ep_flush_receives(ep);
		}
	}
	spin_unlock_irq(&ep->lock);
}

/* Never waits. Returns true if @ep may still have work on @memory. */
static bool evict_from(struct kdapl_ep *ep, const struct kdapl_memory *memory, bool late)
{
	bool only_unreported;

	if (!ep || ep->config.pz != memory->pz || !uses(ep, memory, &only_unreported))
		return false;
	kdapl_ep_empty_cqs(ep);
	if (!uses(ep, memory, &only_unreported))
		return false;
	if (only_unreported && !late) {
		kdapl_queue_push(&ep->requests);
		kdapl_queue_probe(&ep->requests);
	} else {
		fail_work(ep, memory);
	}
	return true;
}

/* An EP whose free has begun still counts. The IA's mutex keeps it. */
static struct kdapl_ep *user_ep(const struct kdapl_memory *memory, DAT_EP_HANDLE handle)
{
	struct kdapl_ep *ep;

	rcu_read_lock();
	ep = kdapl_find(handle, EP);
	if (ep && (ep->object.ia != memory->object.ia || list_empty(&ep->zone_link)))
		ep = NULL;
	rcu_read_unlock();
	return ep;
}

static bool evict_from_users(struct kdapl_memory *memory, bool late)
{
	DAT_EP_HANDLE key_user;
	struct kdapl_ep *ep;
	bool busy = false;
	int i;

	if (memory->many_users) {
		list_for_each_entry(ep, &memory->pz->eps, zone_link) {
			busy |= evict_from(ep, memory, late);
			cond_resched();
		}
		return busy;
	}

	spin_lock_irq(&memory->lock);
	key_user = memory->pending ? memory->queue->ep_handle : DAT_HANDLE_NULL;
	spin_unlock_irq(&memory->lock);
	for (i = 0; i < KDAPL_MEMORY_USERS; i++)
		busy |= evict_from(user_ep(memory, memory->users[i]), memory, late);
	return evict_from(user_ep(memory, key_user), memory, late) || busy;
}

/*
 * Ends all work on retired @memory, with one deadline for all peers. A post checks
 * the binding under its queue's lock, so none is missed. Drops the IA's mutex.
 */
void kdapl_memory_evict(struct kdapl_memory *memory)
{
	unsigned long deadline = jiffies + UNREPORTED_TIMEOUT, pause = MIN_PAUSE_US;

	while (evict_from_users(memory, time_after(jiffies, deadline))) {
		kdapl_ia_unlock(memory->object.ia);
		usleep_range(pause, pause * 2);
		pause = min_t(unsigned long, pause * 2, MAX_PAUSE_US);
		kdapl_ia_lock(memory->object.ia);
	}
}
