// SPDX-License-Identifier: GPL-2.0-only
/* Freeing an LMR or RMR, and ending the work that still uses it. */
#include <linux/delay.h>

#include "dapl/ep/events.h"
#include "dapl/ep/state.h"
#include "dapl/mr/free.h"
#include "dapl/queue/submit.h"

/* For requests that have no event to wait for, before their memory is freed */
#define UNREPORTED_TIMEOUT	(2 * HZ)
#define MIN_PAUSE_US		100
#define MAX_PAUSE_US		10000

static int ep_uses_memory(struct kdapl_ep *ep, const struct kdapl_memory *memory,
			  bool *only_unreported)
{
	*only_unreported = true;
	return kdapl_queue_uses(&ep->requests, memory, only_unreported) +
	       kdapl_queue_uses(&ep->receives, memory, only_unreported);
}

/* Fails the work on @memory as a device would on meeting an invalid key. */
static void ep_fail_memory_users(struct kdapl_ep *ep, const struct kdapl_memory *memory)
{
	DAT_LMR_CONTEXT context = kdapl_handle_context(memory->object.handle);
	bool only_unreported;

	spin_lock_irq(&ep->lock);
	/* Under ep->lock, or this could hit the EP's next connection. */
	if (ep_uses_memory(ep, memory, &only_unreported) &&
	    !(ep->conn && kdapl_inbox_ending(&ep->inbox))) {
		kdapl_queue_set_freed_lmr(&ep->receives, context);
		if (ep->conn) {
			kdapl_queue_set_freed_lmr(&ep->requests, context);
			kdapl_inbox_end_conn(&ep->inbox, DAT_CONNECTION_EVENT_BROKEN, -EFAULT);
		} else if (kdapl_queue_uses(&ep->receives, memory, &only_unreported)) {
			kdapl_ep_flush_receives(ep);
		}
	}
	spin_unlock_irq(&ep->lock);
}

/* Never waits. Returns true if @ep may still have work on @memory. */
static bool memory_abort_user(struct kdapl_ep *ep, const struct kdapl_memory *memory, bool late)
{
	bool only_unreported;

	if (!ep || ep->config.pz != memory->pz)
		return false;
	kdapl_queue_forget_lmr(&ep->requests, memory);
	kdapl_queue_forget_lmr(&ep->receives, memory);
	if (!ep_uses_memory(ep, memory, &only_unreported))
		return false;
	kdapl_ep_empty_cqs(ep);
	if (!ep_uses_memory(ep, memory, &only_unreported))
		return false;
	if (only_unreported && !late) {
		kdapl_queue_submit_deferred(&ep->requests);
		kdapl_queue_force_completion(&ep->requests);
	} else {
		ep_fail_memory_users(ep, memory);
	}
	return true;
}

/* An EP whose free has begun still counts. ia->mutex keeps it from being destroyed. */
static struct kdapl_ep *memory_user_ep(const struct kdapl_memory *memory, DAT_EP_HANDLE handle)
{
	struct kdapl_ep *ep;

	rcu_read_lock();
	ep = kdapl_find(handle, EP);
	if (ep && (ep->object.ia != memory->object.ia || list_empty(&ep->pz_link)))
		ep = NULL;
	rcu_read_unlock();
	return ep;
}

static bool memory_try_abort_users(struct kdapl_memory *memory, bool late)
{
	DAT_EP_HANDLE key_user;
	struct kdapl_ep *ep;
	bool busy = false;
	int i;

	if (memory->many_users) {
		list_for_each_entry(ep, &memory->pz->eps, pz_link) {
			busy |= memory_abort_user(ep, memory, late);
			cond_resched();
		}
		return busy;
	}

	spin_lock_irq(&memory->lock);
	key_user = memory->pending ? memory->queue->ep_handle : DAT_HANDLE_NULL;
	spin_unlock_irq(&memory->lock);
	for (i = 0; i < KDAPL_MEMORY_USERS; i++)
		busy |= memory_abort_user(memory_user_ep(memory, memory->users[i]), memory, late);
	return memory_abort_user(memory_user_ep(memory, key_user), memory, late) || busy;
}

/*
 * Ends all work on dying @memory, with one deadline for all peers. A post
 * checks the binding under queue->lock, so no post is missed. Drops ia->mutex.
 */
static void memory_abort_users(struct kdapl_memory *memory)
{
	unsigned long deadline = jiffies + UNREPORTED_TIMEOUT, pause = MIN_PAUSE_US;

	while (memory_try_abort_users(memory, time_after(jiffies, deadline))) {
		kdapl_ia_unlock(memory->object.ia);
		usleep_range(pause, pause * 2);
		pause = min_t(unsigned long, pause * 2, MAX_PAUSE_US);
		kdapl_ia_lock(memory->object.ia);
	}
}

DAT_RETURN kdapl_memory_free(struct kdapl_memory *memory)
{
	struct kdapl_ia *ia = memory->object.ia;
	bool reachable;

	if (memory->kind == KDAPL_LMR_RESERVED)
		return FAILURE(RESERVED_LMR);
	if (!kdapl_memory_mark_dying(memory, false))
		return BAD_STATE(LMR_IN_USE);
	memory_abort_users(memory);
	reachable = kdapl_memory_revoke(memory);

	kdapl_ia_unlock(ia);
	if (reachable)
		kdapl_mr_barrier(&ia->hca);
	kdapl_object_await_upcalls(&memory->object);
	kdapl_ia_lock(ia);

	kdapl_memory_destroy(memory);
	return DAT_SUCCESS;
}
