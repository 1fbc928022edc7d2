// SPDX-License-Identifier: GPL-2.0-only
/* Taking an IA apart: at its close, or when its device goes. */
#include <trace/events/kdapl.h>

#include "dapl/ep.h"
#include "dapl/sp.h"
#include "dapl/srq.h"

#define first_of(ia, type) \
	list_first_entry_or_null(&(ia)->objects[type], struct kdapl_object, link)

/* RMRs first, since they hold LMRs */
static const DAT_HANDLE_TYPE memory_types[] = { DAT_HANDLE_TYPE_RMR, DAT_HANDLE_TYPE_LMR };

/* Tidies first, so that no caller is held up by what is already dead. */
void kdapl_ia_lock(struct kdapl_ia *ia)
{
	kdapl_mutex_lock(&ia->mutex);
	kdapl_cr_reject_orphans(ia);
	kdapl_ep_destroy_rejected(ia);
}

static void tidy(struct work_struct *work)
{
	struct kdapl_ia *ia = container_of(work, struct kdapl_ia, tidy_work);

	kdapl_ia_lock(ia);
	kdapl_ia_unlock(ia);
}

/* Any context */
void kdapl_ia_tidy_soon(struct kdapl_ia *ia)
{
	queue_work(kdapl_tidy_wq, &ia->tidy_work);
}

void kdapl_ia_init_teardown(struct kdapl_ia *ia)
{
	INIT_WORK(&ia->tidy_work, tidy);
}

/* Without the mutex: until the connections have ended and the listeners are closed */
static void await_device_holds(struct kdapl_ia *ia)
{
	wait_var_event(&ia->device_holds, !atomic_read_acquire(&ia->device_holds));
}

/* Begins to end all that talks to peers. */
void kdapl_ia_removing(struct kdapl_hca *hca)
{
	struct kdapl_ia *ia = container_of(hca, struct kdapl_ia, hca);
	struct kdapl_sp *sp;
	struct kdapl_ep *ep;
	int i;

	kdapl_ia_lock(ia);
	for (i = 0; i < ARRAY_SIZE(kdapl_sp_types); i++)
		kdapl_for_each(sp, ia, kdapl_sp_types[i])
			kdapl_sp_close_soon(sp);
	kdapl_cr_hang_up_all(ia);
	kdapl_for_each(ep, ia, DAT_HANDLE_TYPE_EP)
		kdapl_ep_device_gone(ep);
	kdapl_ia_unlock(ia);
}

/* Each goes to the end of the list, which may change while the mutex is dropped. */
static void close_pds(struct kdapl_ia *ia)
{
	struct kdapl_object *object;
	struct kdapl_pd *pd;

	while ((object = first_of(ia, DAT_HANDLE_TYPE_PZ))) {
		pd = kdapl_pz_leave_device(container_of(object, struct kdapl_pz, object));
		if (!pd)
			return;
		spin_lock_irq(&ia->lock);
		list_move_tail(&object->link, &ia->objects[DAT_HANDLE_TYPE_PZ]);
		spin_unlock_irq(&ia->lock);
		kdapl_pz_close_pd(ia, pd);
	}
}

/* Lets go of the device, and leaves every handle valid. */
void kdapl_ia_removed(struct kdapl_hca *hca)
{
	struct kdapl_ia *ia = container_of(hca, struct kdapl_ia, hca);
	struct kdapl_dispatcher *dispatcher;
	struct kdapl_memory *memory;
	struct kdapl_srq *srq;
	int i;

	await_device_holds(ia);
	kdapl_ia_lock(ia);
	kdapl_for_each(srq, ia, DAT_HANDLE_TYPE_SRQ)
		kdapl_srq_leave_device(srq);
	for (i = 0; i < ARRAY_SIZE(memory_types); i++)
		kdapl_for_each(memory, ia, memory_types[i])
			kdapl_memory_revoke(memory);
	kdapl_ia_unlock(ia);

	kdapl_mr_barrier(hca);

	kdapl_ia_lock(ia);
	for (i = 0; i < ARRAY_SIZE(memory_types); i++)
		kdapl_for_each(memory, ia, memory_types[i])
			kdapl_memory_unmap(memory);
	kdapl_for_each(dispatcher, ia, DAT_HANDLE_TYPE_EVD)
		kdapl_feeds_close(&dispatcher->evd);
	close_pds(ia);
	kdapl_ia_announce(ia, KDAPL_IA_REMOVED, -ENODEV);
	kdapl_ia_unlock(ia);
}

static bool consumer_must_free(struct kdapl_object *object)
{
	struct kdapl_ep *ep = container_of(object, struct kdapl_ep, object);
	struct kdapl_sp *sp = container_of(object, struct kdapl_sp, object);
	struct kdapl_ia *ia = object->ia;

	switch (object->type) {
	case DAT_HANDLE_TYPE_IA:
		return false;
	case DAT_HANDLE_TYPE_EP:
		return READ_ONCE(ep->state) != DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING;
	case DAT_HANDLE_TYPE_RSP:
		return READ_ONCE(sp->dispatcher);
	default:
		return object->handle != kdapl_handle_of(ia->own_evd) &&
		       object->handle != kdapl_handle_of(ia->reserved_lmr);
	}
}

static bool has_objects(struct kdapl_ia *ia, bool abandon)
{
	struct kdapl_object *object;
	bool found = false;
	int type;

	for (type = 0; type < KDAPL_HANDLE_TYPES; type++) {
		/* The only list that loses objects without the mutex; nobody must free them. */
		if (type == DAT_HANDLE_TYPE_CR)
			continue;
		list_for_each_entry_rcu(object, &ia->objects[type], link, true) {
			if (!consumer_must_free(object))
				continue;
			found = true;
			if (!abandon)
				break;
			trace_kdapl_abandon(object->handle, type, ia->owner, object->creator);
		}
	}
	return found;
}

/* Afterwards no sleeping call and no upcall has to do with @ia. Drops the mutex. */
static void shut_out(struct kdapl_ia *ia)
{
	struct kdapl_dispatcher *dispatcher;

	kdapl_object_retire(&ia->object, true);
	kdapl_async_withdraw(&ia->object, ia->async_events, KDAPL_IA_EVENTS);
	kdapl_for_each(dispatcher, ia, DAT_HANDLE_TYPE_EVD)
		kdapl_cno_close(&dispatcher->evd.cno);
	kdapl_ia_unlock(ia);

	/* Only they could change the list. */
	wait_var_event(&ia->calls, !atomic_read_acquire(&ia->calls));
	kdapl_for_each(dispatcher, ia, DAT_HANDLE_TYPE_EVD)
		kdapl_cno_wait(&dispatcher->evd.cno);
	/* Those of an async EVD that belongs to another open */
	kdapl_object_await_upcalls(&ia->object);
	kdapl_handle_release(ia->object.handle);
	kdapl_ia_lock(ia);
}

/* All at once, so that they share one wait. Drops the mutex. */
static void end_connections(struct kdapl_ia *ia)
{
	struct kdapl_sp *sp;
	struct kdapl_ep *ep;
	int i;

	for (i = 0; i < ARRAY_SIZE(kdapl_sp_types); i++)
		kdapl_for_each(sp, ia, kdapl_sp_types[i]) {
			kdapl_sp_retire(sp);
			kdapl_sp_close_soon(sp);
		}
	kdapl_cr_reject_all(ia);
	kdapl_for_each(ep, ia, DAT_HANDLE_TYPE_EP)
		kdapl_ep_retire(ep, true);
	kdapl_ia_unlock(ia);
	await_device_holds(ia);
	kdapl_ia_lock(ia);
}

/* Service points, EPs and SRQs. May drop the mutex. */
static void destroy_endpoints(struct kdapl_ia *ia)
{
	struct kdapl_object *object;
	struct kdapl_srq *srq;
	int i;

	for (i = 0; i < ARRAY_SIZE(kdapl_sp_types); i++)
		while ((object = first_of(ia, kdapl_sp_types[i])))
			kdapl_object_remove(object);
	while ((object = first_of(ia, DAT_HANDLE_TYPE_EP))) {
		kdapl_ep_destroy(container_of(object, struct kdapl_ep, object));
		cond_resched();
	}
	while ((object = first_of(ia, DAT_HANDLE_TYPE_SRQ))) {
		srq = container_of(object, struct kdapl_srq, object);
		kdapl_srq_retire(srq, true);
		kdapl_srq_destroy(srq);
	}
}

/* Drops the mutex. */
static void destroy_the_rest(struct kdapl_ia *ia)
{
	struct kdapl_dispatcher *dispatcher;
	struct kdapl_object *object;
	struct kdapl_memory *memory;
	int i;

	for (i = 0; i < ARRAY_SIZE(memory_types); i++)
		kdapl_for_each(memory, ia, memory_types[i]) {
			kdapl_memory_retire(memory, true);
			kdapl_memory_revoke(memory);
		}
	kdapl_ia_unlock(ia);
	kdapl_for_each(dispatcher, ia, DAT_HANDLE_TYPE_EVD) {
		kdapl_object_retire(&dispatcher->object, true);
		kdapl_dispatcher_stop(dispatcher);
	}
	kdapl_async_detach(ia);

	/* One for the keys, the EVDs, and the calls that found the IA itself */
	synchronize_rcu();

	kdapl_for_each(dispatcher, ia, DAT_HANDLE_TYPE_EVD)
		kdapl_evd_destroy(&dispatcher->evd);
	kdapl_ia_lock(ia);
	for (i = 0; i < ARRAY_SIZE(memory_types); i++)
		while ((object = first_of(ia, memory_types[i])))
			kdapl_memory_destroy(container_of(object, struct kdapl_memory, object));
	while ((object = first_of(ia, DAT_HANDLE_TYPE_EVD))) {
		kdapl_object_unlist(object);
		kdapl_object_put(object);
	}
	while ((object = first_of(ia, DAT_HANDLE_TYPE_PZ)))
		kdapl_pz_destroy(container_of(object, struct kdapl_pz, object));
}

/* Called with the mutex, which it releases. The caller is not among @ia->calls. */
void kdapl_ia_destroy(struct kdapl_ia *ia)
{
	shut_out(ia);
	end_connections(ia);
	destroy_endpoints(ia);
	destroy_the_rest(ia);
	xa_destroy(&ia->keys);
	kdapl_ia_unlock(ia);

	cancel_work_sync(&ia->tidy_work);
	/* This waits for a removal, which needs the mutex. */
	kdapl_hca_close(&ia->hca);
	kdapl_object_put(&ia->object);
}

static DAT_RETURN check_close(struct kdapl_ia *ia, DAT_CLOSE_FLAGS flags)
{
	bool abrupt = flags == DAT_CLOSE_ABRUPT_FLAG;

	if (!abrupt && flags != DAT_CLOSE_GRACEFUL_FLAG)
		return BAD_ARG(2);
	if (has_objects(ia, abrupt) && !abrupt)
		return BAD_STATE(IA_IN_USE);
	if (!abrupt && ia->own_evd && atomic_read(&ia->own_evd->object.users) > 1)
		return BAD_STATE(IA_IN_USE);
	return DAT_SUCCESS;
}

DAT_RETURN dat_ia_close(DAT_IA_HANDLE ia_handle, DAT_CLOSE_FLAGS close_flags)
{
	struct kdapl_ia *ia;
	DAT_RETURN ret;

	if (kdapl_in_upcall())
		return kdapl_atomic_call(kdapl_find(ia_handle, IA) ? BAD_STATE(IA_IN_USE) :
								     BAD_HANDLE(IA));
	ia = kdapl_enter(ia_handle, IA);
	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	ret = check_close(ia, close_flags);
	if (ret)
		return kdapl_leave(ia, ret);
	atomic_dec(&ia->calls);
	kdapl_ia_destroy(ia);
	kdapl_object_put(&ia->object);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_ia_close);

/* At unload, for consumers that have gone without closing */
void kdapl_ia_close_all(void)
{
	struct kdapl_object *object;
	DAT_HANDLE handle;
	u32 index;

	for (index = 0; index < kdapl_handle_slots(); index++) {
		rcu_read_lock();
		object = (struct kdapl_object *)kdapl_handle_at(index);
		handle = object && object->type == DAT_HANDLE_TYPE_IA ? object->handle : NULL;
		if (handle)
			pr_warn("%s: closing what %s left open\n", object->ia->hca.name,
				object->ia->owner);
		rcu_read_unlock();
		if (handle)
			dat_ia_close(handle, DAT_CLOSE_ABRUPT_FLAG);
	}
}
