// SPDX-License-Identifier: GPL-2.0-only
/* Connection requests, from their arrival to their answer. */
#include <linux/sched/mm.h>

#include "dapl/cm/cr.h"
#include "dapl/ep/state.h"

static void cr_deliver(struct kdapl_indirect_event *indirect, DAT_EVENT *event)
{
	struct kdapl_cr *cr = container_of(indirect, struct kdapl_cr, indirect);
	struct kdapl_evd *evd = &cr->evd_obj->evd;
	struct kdapl_ia *ia = cr->object.ia;

	atomic_dec(&cr->evd_obj->requests);
	if (!event) {
		/* The list takes over the event's reference. ia->lock cannot nest in evd->lock. */
		llist_add(&cr->orphan_link, &ia->orphaned_crs);
		kdapl_ia_queue_cleanup(ia);
		return;
	}
	event->event_number = DAT_CONNECTION_REQUEST_EVENT;
	event->event_data.cr_arrival_event_data = (DAT_CR_ARRIVAL_EVENT_DATA) {
		.sp_handle.psp_handle = evd->ops->pin(evd, cr->sp_handle, true, event),
		.local_ia_address_ptr = &cr->local.any,
		.conn_qual = cr->qualifier,
		.cr_handle = cr->object.handle,
	};
	kdapl_object_put(&cr->object);
}

/* A CR for @sp, and its EP if the provider is to make one. Nothing is published. */
static struct kdapl_cr *cr_alloc(struct kdapl_sp *sp)
{
	struct kdapl_ia *ia = sp->object.ia;
	struct kdapl_cr *cr;

	cr = kdapl_object_alloc(ia, DAT_HANDLE_TYPE_CR, sizeof(*cr), sp->object.creator);
	if (!cr)
		return NULL;
	/* No free withdraws the event: a request outlives its service point. */
	kdapl_indirect_init(&cr->indirect, DAT_HANDLE_NULL, cr_deliver);
	if (sp->object.type != DAT_HANDLE_TYPE_RSP)
		cr->sp_handle = sp->object.handle;
	if (sp->makes_eps) {
		cr->ep = kdapl_ep_create_tentative(ia, sp->object.creator);
		if (!cr->ep) {
			kdapl_object_discard(&cr->object);
			return NULL;
		}
	}
	return cr;
}

static void cr_discard(struct kdapl_cr *cr)
{
	if (cr->ep)
		kdapl_object_discard(&cr->ep->object);
	kdapl_object_discard(&cr->object);
}

static void cr_attach_ep(struct kdapl_cr *cr, struct kdapl_sp *sp)
{
	if (cr->ep) {
		kdapl_object_get(&cr->ep->object);
		kdapl_object_publish_locked(&cr->ep->object);
	} else {
		swap(cr->ep, sp->ep);
	}
	if (!cr->ep)
		return;
	cr->ep_handle = cr->ep->object.handle;
	spin_lock(&cr->ep->lock);
	cr->ep->local = cr->local;
	cr->ep->remote = cr->remote;
	if (!sp->makes_eps)
		kdapl_ep_move_to(cr->ep, DAT_EP_STATE_PASSIVE_CONNECTION_PENDING);
	spin_unlock(&cr->ep->lock);
}

/* Gives @conn to @cr and tells the consumer. */
static int cr_publish(struct kdapl_cr *cr, struct kdapl_sp *sp, struct kdapl_conn *conn)
{
	struct kdapl_evd *evd;

	lockdep_assert_held(&sp->object.ia->lock);

	if (!sp->evd_obj || kdapl_ia_gone(sp->object.ia))
		return -ECONNREFUSED;
	evd = &sp->evd_obj->evd;
	/* If it is other streams that fill the ring, the event waits in @cr. */
	if (READ_ONCE(evd->dead) ||
	    atomic_read(&sp->evd_obj->requests) >= READ_ONCE(evd->ring.length))
		return -ENOSPC;

	atomic_inc(&sp->evd_obj->requests);
	cr->evd_obj = sp->evd_obj;
	cr->conn = conn;
	cr->qualifier = sp->qualifier;
	cr->local = conn->local;
	cr->remote = conn->remote;
	cr->data_size = conn->data_size;
	memcpy(cr->data, conn->data, conn->data_size);
	cr_attach_ep(cr, sp);
	kdapl_object_publish_locked(&cr->object);
	kdapl_object_get(&cr->object);
	kdapl_evd_post(evd, &cr->indirect.event);

	if (sp->object.type == DAT_HANDLE_TYPE_RSP) {
		kdapl_sp_stop_accepting(sp);
		kdapl_sp_queue_close(sp);
	}
	return 0;
}

/* From a CM handler */
int kdapl_cr_arrived(struct kdapl_listener *listener, struct kdapl_conn *conn)
{
	struct kdapl_sp *sp = container_of(listener, struct kdapl_sp, listener);
	unsigned int noio = memalloc_noio_save();
	struct kdapl_cr *cr = cr_alloc(sp);
	int err;

	memalloc_noio_restore(noio);
	if (!cr)
		return -ENOMEM;
	spin_lock_irq(&sp->object.ia->lock);
	err = cr_publish(cr, sp, conn);
	spin_unlock_irq(&sp->object.ia->lock);
	if (err)
		cr_discard(cr);
	return err;
}

static bool cr_is_answered(const struct kdapl_cr *cr)
{
	lockdep_assert_held(&cr->object.ia->lock);
	return list_empty(&cr->object.link);
}

/* The caller has rejected cr->conn or passed it on. */
static void cr_finish(struct kdapl_cr *cr, bool accepted)
{
	struct kdapl_ep *ep = cr->ep;

	lockdep_assert_held(&cr->object.ia->lock);

	if (ep && !accepted && ep->state == DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING)
		kdapl_ep_reject(ep);
	else if (ep && !accepted)
		kdapl_ep_unreserve(ep);
	if (ep)
		kdapl_object_put(&ep->object);
	cr->ep = NULL;
	cr->conn = NULL;
	list_del_init(&cr->object.link);
	kdapl_object_discard(&cr->object);
}

static void cr_reject_no_resources(struct kdapl_cr *cr)
{
	if (cr->conn)
		kdapl_conn_reject_no_resources(cr->conn);
	cr_finish(cr, false);
}

void kdapl_cr_reject_orphans(struct kdapl_ia *ia)
{
	struct kdapl_cr *cr, *next;

	llist_for_each_entry_safe(cr, next, llist_del_all(&ia->orphaned_crs), orphan_link) {
		spin_lock_irq(&ia->lock);
		if (!cr_is_answered(cr))
			cr_reject_no_resources(cr);
		spin_unlock_irq(&ia->lock);
		kdapl_object_put(&cr->object);
	}
}

static struct kdapl_cr *cr_first(struct kdapl_ia *ia)
{
	return list_first_entry_or_null(&ia->objects[DAT_HANDLE_TYPE_CR], struct kdapl_cr,
					object.link);
}

/* For an IA that gets no more connection requests */
void kdapl_cr_reject_all(struct kdapl_ia *ia)
{
	struct kdapl_cr *cr;

	do {
		spin_lock_irq(&ia->lock);
		cr = cr_first(ia);
		if (cr)
			cr_reject_no_resources(cr);
		spin_unlock_irq(&ia->lock);
	} while (cr);
}

/* At a device removal: rejects the peers. The consumer can still query and reject the CRs. */
void kdapl_cr_hang_up_all(struct kdapl_ia *ia)
{
	struct kdapl_conn *conn;
	struct kdapl_cr *cr;

	do {
		spin_lock_irq(&ia->lock);
		cr = cr_first(ia);
		conn = cr ? cr->conn : NULL;
		if (conn) {
			kdapl_conn_reject_no_resources(conn);
			cr->conn = NULL;
			list_move_tail(&cr->object.link, &ia->objects[DAT_HANDLE_TYPE_CR]);
		}
		spin_unlock_irq(&ia->lock);
	} while (conn);
}

DAT_RETURN dat_cr_query(DAT_CR_HANDLE cr_handle, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *param)
{
	guard(rcu)();
	struct kdapl_cr *cr = kdapl_find(cr_handle, CR);
	DAT_RETURN ret = cr ? kdapl_check_query(mask, DAT_CR_FIELD_ALL, param) : BAD_HANDLE(CR);

	if (!ret)
		*param = (DAT_CR_PARAM) {
			&cr->remote.any, kdapl_addr_port(&cr->remote), cr->data_size,
			cr->data_size ? cr->data : NULL, cr->ep_handle,
		};
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_cr_query);

static DAT_RETURN cr_accept_locked(struct kdapl_cr *cr, DAT_EP_HANDLE handle, const void *data,
				   u8 size)
{
	struct kdapl_ep *ep = cr->ep ?: kdapl_find_in(cr->object.ia, handle, EP);
	DAT_RETURN ret;

	if (cr_is_answered(cr))
		return BAD_HANDLE(CR);
	if (!ep || (cr->ep && handle))
		return BAD_HANDLE(EP);
	if (kdapl_ia_gone(cr->object.ia))
		return OUT_OF(DEVICE);

	spin_lock(&ep->lock);
	if (!cr->ep && ep->state != DAT_EP_STATE_UNCONNECTED)
		ret = kdapl_ep_state_error(ep->state);
	else if (kdapl_object_dying(&ep->object) || !ep->config.pz || !ep->config.connect_evd)
		ret = BAD_HANDLE(EP);
	else
		ret = kdapl_ep_begin(ep, DAT_EP_STATE_COMPLETION_PENDING, cr->conn, data, size);
	spin_unlock(&ep->lock);
	if (!ret)
		cr_finish(cr, true);
	return ret;
}

DAT_RETURN dat_cr_accept(DAT_CR_HANDLE cr_handle, DAT_EP_HANDLE ep, DAT_COUNT size,
			 const DAT_PVOID data)
{
	guard(rcu)();
	struct kdapl_cr *cr = kdapl_find(cr_handle, CR);
	unsigned long flags;
	DAT_RETURN ret;

	if (!cr)
		return kdapl_result(BAD_HANDLE(CR));
	ret = kdapl_check_private_data(size, data, cr->object.ia->hca.limits.max_accept_data, 3);
	if (ret)
		return kdapl_result(ret);
	spin_lock_irqsave(&cr->object.ia->lock, flags);
	ret = cr_accept_locked(cr, ep, data, size);
	spin_unlock_irqrestore(&cr->object.ia->lock, flags);
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_cr_accept);

DAT_RETURN dat_cr_reject(DAT_CR_HANDLE cr_handle, DAT_COUNT size, const DAT_PVOID data)
{
	guard(rcu)();
	struct kdapl_cr *cr = kdapl_find(cr_handle, CR);
	unsigned long flags;
	DAT_RETURN ret;

	if (!cr)
		return kdapl_result(BAD_HANDLE(CR));
	ret = kdapl_check_private_data(size, data, cr->object.ia->hca.limits.max_reject_data, 2);
	if (ret)
		return kdapl_result(ret);
	spin_lock_irqsave(&cr->object.ia->lock, flags);
	if (cr_is_answered(cr)) {
		ret = BAD_HANDLE(CR);
	} else {
		if (cr->conn)
			kdapl_conn_reject_by_consumer(cr->conn, data, size);
		cr_finish(cr, false);
	}
	spin_unlock_irqrestore(&cr->object.ia->lock, flags);
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_cr_reject);

static DAT_RETURN cr_hand_off(struct kdapl_cr *cr, DAT_CONN_QUAL qualifier)
{
	struct kdapl_ia *ia = cr->object.ia;
	struct kdapl_sp *sp = kdapl_sp_find(ia, qualifier);
	DAT_RETURN ret = DAT_SUCCESS;
	struct kdapl_cr *new_cr;

	if (!sp)
		return BAD_ARG(2);
	new_cr = cr_alloc(sp);
	if (!new_cr)
		return OUT_OF(MEMORY);

	spin_lock_irq(&ia->lock);
	if (cr_is_answered(cr))
		ret = BAD_HANDLE(CR);
	else if (kdapl_ia_gone(ia))
		ret = OUT_OF(DEVICE);
	else if (cr_publish(new_cr, sp, cr->conn))
		ret = sp->evd_obj ? OUT_OF(TEVD) : BAD_ARG(2);
	else
		cr_finish(cr, false);
	spin_unlock_irq(&ia->lock);
	if (ret)
		cr_discard(new_cr);
	return ret;
}

DAT_RETURN dat_cr_handoff(DAT_CR_HANDLE cr_handle, DAT_CONN_QUAL handoff)
{
	struct kdapl_cr *cr __free(kdapl_leave) = kdapl_enter(cr_handle, CR);

	return kdapl_result(cr ? cr_hand_off(cr, handoff) : BAD_HANDLE(CR));
}
EXPORT_SYMBOL_GPL(dat_cr_handoff);
