// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asynchronous events, and the EVD that several opens of an adapter may share.
 * An object has a struct kdapl_event for each kind of event, which waits in the
 * backlog if the EVD is full. Later events of that kind merge into it.
 */
#include "dapl/core/async.h"

/* Global, since an async EVD and the IAs that use it close in any order */
static DEFINE_SPINLOCK(async_lock);

static bool async_evd_can_serve(const struct kdapl_evd_object *evd_obj, const struct kdapl_ia *ia)
{
	const struct kdapl_hca *hca = &evd_obj->object.ia->hca;

	return evd_obj->streams & DAT_EVD_ASYNC_FLAG && hca->parent == ia->hca.parent &&
	       hca->port == ia->hca.port;
}

/* Returns false if @handle is not an async EVD of @ia's adapter. */
bool kdapl_async_attach(struct kdapl_ia *ia, DAT_EVD_HANDLE handle)
{
	struct kdapl_evd_object *evd_obj;
	bool attached;

	rcu_read_lock();
	spin_lock_irq(&async_lock);
	evd_obj = kdapl_find(handle, EVD);
	attached = evd_obj && async_evd_can_serve(evd_obj, ia) &&
		   !kdapl_object_or_ia_dying(&evd_obj->object) &&
		   kdapl_object_use(&evd_obj->object);
	if (attached) {
		ia->async_evd = evd_obj;
		list_add(&ia->async_link, &evd_obj->ias);
	}
	spin_unlock_irq(&async_lock);
	rcu_read_unlock();
	return attached;
}

static void async_detach_locked(struct kdapl_ia *ia)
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
		async_detach_locked(ia);
	spin_unlock_irq(&async_lock);
}

/* Detaches every IA from a dying EVD whose CNO is closed. Sleeps. */
void kdapl_async_detach_all(struct kdapl_evd_object *evd_obj)
{
	struct kdapl_ia *ia;

	/* First: the backlog lies in objects that cannot find the EVD once their IA is detached. */
	kdapl_evd_clear(&evd_obj->evd);
	do {
		spin_lock_irq(&async_lock);
		ia = list_first_entry_or_null(&evd_obj->ias, struct kdapl_ia, async_link);
		if (ia)
			async_detach_locked(ia);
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

/* Any context, but not under an evd->lock. @event is @object's own, for this kind of event. */
void kdapl_async_post(struct kdapl_object *object, struct kdapl_event *event,
		      DAT_EVENT_NUMBER number, DAT_COUNT reason, int err)
{
	const struct kdapl_entry entry = {
		.handle = object->handle,
		.async = { number, reason },
		.err = err,
		.op = KDAPL_OP_ASYNC,
	};
	struct kdapl_evd_object *evd_obj;
	unsigned long flags;

	spin_lock_irqsave(&async_lock, flags);
	evd_obj = object->ia->async_evd;
	if (evd_obj && !kdapl_object_or_ia_dying(object))
		kdapl_evd_post_or_merge(&evd_obj->evd, event, &entry);
	spin_unlock_irqrestore(&async_lock, flags);
}

/*
 * Drops the events of a dying object, which has @count @events.
 * kdapl_object_await_upcalls() waits for an upcall that is already delivering one.
 */
void kdapl_async_withdraw(struct kdapl_object *object, struct kdapl_event *events, int count)
{
	/* An IA takes the events of all its objects with it. */
	bool posted = object->type == DAT_HANDLE_TYPE_IA;
	struct kdapl_evd_object *evd_obj;
	unsigned long flags;
	int i;

	spin_lock_irq(&async_lock);
	for (i = 0; i < count; i++)
		posted |= events[i].entry.op == KDAPL_OP_ASYNC;
	evd_obj = object->ia->async_evd;
	if (evd_obj && posted) {
		kdapl_evd_lock(&evd_obj->evd, flags);
		for (i = 0; i < count; i++)
			kdapl_ring_unlink(&evd_obj->evd.ring, &events[i]);
		kdapl_evd_suspect(&evd_obj->evd, U32_MAX);
		kdapl_evd_unlock(&evd_obj->evd, flags);
	}
	spin_unlock_irq(&async_lock);
}
