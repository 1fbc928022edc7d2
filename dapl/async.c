// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asynchronous events, and the EVD that several opens of an adapter may share.
 * An object has a place for each kind of event, where one can wait if the EVD is
 * full. Those that follow merge into it.
 */
#include "dapl/dispatcher.h"

/* One for all, since an EVD and the IAs that feed it close in any order */
static DEFINE_SPINLOCK(async_lock);

static bool can_serve(const struct kdapl_dispatcher *dispatcher, const struct kdapl_ia *ia)
{
	const struct kdapl_hca *hca = &dispatcher->object.ia->hca;

	return dispatcher->streams & DAT_EVD_ASYNC_FLAG && hca->parent == ia->hca.parent &&
	       hca->port == ia->hca.port;
}

/* Returns false if @handle is not an async EVD of @ia's adapter. */
bool kdapl_async_attach(struct kdapl_ia *ia, DAT_EVD_HANDLE handle)
{
	struct kdapl_dispatcher *dispatcher;
	bool attached;

	rcu_read_lock();
	spin_lock_irq(&async_lock);
	dispatcher = kdapl_find(handle, EVD);
	attached = dispatcher && can_serve(dispatcher, ia) &&
		   !kdapl_object_ending(&dispatcher->object) &&
		   kdapl_object_use(&dispatcher->object);
	if (attached) {
		ia->async_evd = dispatcher;
		list_add(&ia->async_link, &dispatcher->ias);
	}
	spin_unlock_irq(&async_lock);
	rcu_read_unlock();
	return attached;
}

static void detach(struct kdapl_ia *ia)
{
	list_del(&ia->async_link);
	kdapl_unuse(ia->async_evd);
	ia->async_evd = NULL;
}

/* The events of all of @ia's objects have been withdrawn. */
void kdapl_async_detach(struct kdapl_ia *ia)
{
	spin_lock_irq(&async_lock);
	if (ia->async_evd)
		detach(ia);
	spin_unlock_irq(&async_lock);
}

/* Detaches every IA from a retired EVD whose CNO is closed. Sleeps. */
void kdapl_async_forget(struct kdapl_dispatcher *dispatcher)
{
	struct kdapl_ia *ia;

	/* First, since the backlog lies in objects that can no longer find it afterwards */
	kdapl_evd_clear(&dispatcher->evd);
	do {
		spin_lock_irq(&async_lock);
		ia = list_first_entry_or_null(&dispatcher->ias, struct kdapl_ia, async_link);
		if (ia)
			detach(ia);
		spin_unlock_irq(&async_lock);
	} while (ia);
}

DAT_EVD_HANDLE kdapl_async_handle(struct kdapl_ia *ia)
{
	DAT_EVD_HANDLE handle;
	unsigned long flags;

	spin_lock_irqsave(&async_lock, flags);
	handle = kdapl_handle_of(ia->async_evd) ?: DAT_EVD_OUT_OF_SCOPE;
	spin_unlock_irqrestore(&async_lock, flags);
	return handle;
}

/* Any context, but under no EVD's lock. @place is @object's, for this kind of event. */
void kdapl_async_post(struct kdapl_object *object, struct kdapl_event *place,
		      DAT_EVENT_NUMBER number, DAT_COUNT reason, int err)
{
	const struct kdapl_entry entry = {
		.handle = object->handle,
		.async = { number, reason },
		.err = err,
		.op = KDAPL_OP_ASYNC,
	};
	struct kdapl_dispatcher *dispatcher;
	unsigned long flags;

	spin_lock_irqsave(&async_lock, flags);
	dispatcher = object->ia->async_evd;
	if (dispatcher && !kdapl_object_ending(object))
		kdapl_evd_post_or_merge(&dispatcher->evd, place, &entry);
	spin_unlock_irqrestore(&async_lock, flags);
}

/*
 * Drops the events of an object whose end has begun; it has @count @places. An
 * upcall that already has one is left to kdapl_object_await_upcalls().
 */
void kdapl_async_withdraw(struct kdapl_object *object, struct kdapl_event *places, int count)
{
	/* With an IA go the events of all its objects. */
	bool posted = object->type == DAT_HANDLE_TYPE_IA;
	struct kdapl_dispatcher *dispatcher;
	unsigned long flags;
	int i;

	spin_lock_irq(&async_lock);
	for (i = 0; i < count; i++)
		posted |= places[i].entry.op == KDAPL_OP_ASYNC;
	dispatcher = object->ia->async_evd;
	if (dispatcher && posted) {
		kdapl_evd_lock(&dispatcher->evd, flags);
		for (i = 0; i < count; i++)
			kdapl_ring_unlink(&dispatcher->evd.ring, &places[i]);
		kdapl_evd_suspect(&dispatcher->evd, U32_MAX);
		kdapl_evd_unlock(&dispatcher->evd, flags);
	}
	spin_unlock_irq(&async_lock);
}
