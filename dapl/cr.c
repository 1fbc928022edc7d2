// SPDX-License-Identifier: GPL-2.0-only
/* Connection requests, from their arrival to their answer. */
#include <linux/sched/mm.h>

#include "dapl/sp.h"

static void deliver(struct kdapl_notice *notice, DAT_EVENT *event)
{
	struct kdapl_cr *cr = container_of(notice, struct kdapl_cr, notice);
	struct kdapl_evd *evd = &cr->dispatcher->evd;
	struct kdapl_ia *ia = cr->object.ia;

	atomic_dec(&cr->dispatcher->requests);
	if (!event) {
		/* With our reference. The IA's spinlock cannot be taken under the EVD's. */
		llist_add(&cr->orphan_link, &ia->orphaned_crs);
		kdapl_ia_tidy_soon(ia);
		return;
	}
	event->event_number = DAT_CONNECTION_REQUEST_EVENT;
	event->event_data.cr_arrival_event_data = (DAT_CR_ARRIVAL_EVENT_DATA) {
		.sp_handle.psp_handle = evd->ops->name(evd, cr->sp_handle, true, event),
		.local_ia_address_ptr = &cr->local.any,
		.conn_qual = cr->qualifier,
		.cr_handle = cr->object.handle,
	};
	kdapl_object_put(&cr->object);
}

/* A CR for @sp, and its EP if the provider is to make one. Nothing is published. */
static struct kdapl_cr *prepare(struct kdapl_sp *sp)
{
	struct kdapl_ia *ia = sp->object.ia;
	struct kdapl_cr *cr;

	cr = kdapl_object_alloc(ia, DAT_HANDLE_TYPE_CR, sizeof(*cr), sp->object.creator);
	if (!cr)
		return NULL;
	/* No free withdraws it: a request outlives its service point. */
	kdapl_notice_init(&cr->notice, DAT_HANDLE_NULL, deliver);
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

static void unprepare(struct kdapl_cr *cr)
{
	if (cr->ep)
		kdapl_object_discard(&cr->ep->object);
	kdapl_object_discard(&cr->object);
}

static void attach_ep(struct kdapl_cr *cr, struct kdapl_sp *sp)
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
		kdapl_ep_set_state(cr->ep, DAT_EP_STATE_PASSIVE_CONNECTION_PENDING);
	spin_unlock(&cr->ep->lock);
}

/* Under the IA's spinlock: gives @conn to @cr and tells the consumer. */
static int present(struct kdapl_cr *cr, struct kdapl_sp *sp, struct kdapl_conn *conn)
{
	struct kdapl_evd *evd;

	if (!sp->dispatcher || kdapl_ia_gone(sp->object.ia))
		return -ECONNREFUSED;
	evd = &sp->dispatcher->evd;
	/* If it is other streams that fill the ring, the event waits in @cr. */
	if (READ_ONCE(evd->dead) ||
	    atomic_read(&sp->dispatcher->requests) >= READ_ONCE(evd->ring.length))
		return -ENOSPC;

	atomic_inc(&sp->dispatcher->requests);
	cr->dispatcher = sp->dispatcher;
	cr->conn = conn;
	cr->qualifier = sp->qualifier;
	cr->local = conn->local;
	cr->remote = conn->remote;
	cr->data_size = conn->data_size;
	memcpy(cr->data, conn->data, conn->data_size);
	attach_ep(cr, sp);
	kdapl_object_publish_locked(&cr->object);
	kdapl_object_get(&cr->object);
	kdapl_evd_post(evd, &cr->notice.event);

	if (sp->object.type == DAT_HANDLE_TYPE_RSP) {
		kdapl_sp_stop_taking(sp);
		kdapl_sp_close_soon(sp);
	}
	return 0;
}

/* From a CM handler */
int kdapl_cr_arrived(struct kdapl_listener *listener, struct kdapl_conn *conn)
{
	struct kdapl_sp *sp = container_of(listener, struct kdapl_sp, listener);
	unsigned int noio = memalloc_noio_save();
	struct kdapl_cr *cr = prepare(sp);
	int err;

	memalloc_noio_restore(noio);
	if (!cr)
		return -ENOMEM;
	spin_lock_irq(&sp->object.ia->lock);
	err = present(cr, sp, conn);
	spin_unlock_irq(&sp->object.ia->lock);
	if (err)
		unprepare(cr);
	return err;
}

static bool answered(const struct kdapl_cr *cr)
{
	lockdep_assert_held(&cr->object.ia->lock);
	return list_empty(&cr->object.link);
}

/* Under the IA's spinlock. Its connection has gone elsewhere. */
static void consume(struct kdapl_cr *cr, bool accepted)
{
	struct kdapl_ep *ep = cr->ep;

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

static void refuse(struct kdapl_cr *cr)
{
	if (cr->conn)
		kdapl_conn_refuse(cr->conn);
	consume(cr, false);
}

void kdapl_cr_reject_orphans(struct kdapl_ia *ia)
{
	struct kdapl_cr *cr, *next;

	llist_for_each_entry_safe(cr, next, llist_del_all(&ia->orphaned_crs), orphan_link) {
		spin_lock_irq(&ia->lock);
		if (!answered(cr))
			refuse(cr);
		spin_unlock_irq(&ia->lock);
		kdapl_object_put(&cr->object);
	}
}

static struct kdapl_cr *oldest(struct kdapl_ia *ia)
{
	return list_first_entry_or_null(&ia->objects[DAT_HANDLE_TYPE_CR], struct kdapl_cr,
					object.link);
}

/* For an IA that gets no more of them */
void kdapl_cr_reject_all(struct kdapl_ia *ia)
{
	struct kdapl_cr *cr;

	do {
		spin_lock_irq(&ia->lock);
		cr = oldest(ia);
		if (cr)
			refuse(cr);
		spin_unlock_irq(&ia->lock);
	} while (cr);
}

/* The device is going, so no more come. They can still be queried and rejected. */
void kdapl_cr_hang_up_all(struct kdapl_ia *ia)
{
	struct kdapl_conn *conn;
	struct kdapl_cr *cr;

	do {
		spin_lock_irq(&ia->lock);
		cr = oldest(ia);
		conn = cr ? cr->conn : NULL;
		if (conn) {
			kdapl_conn_refuse(conn);
			cr->conn = NULL;
			list_move_tail(&cr->object.link, &ia->objects[DAT_HANDLE_TYPE_CR]);
		}
		spin_unlock_irq(&ia->lock);
	} while (conn);
}

static DAT_RETURN query(struct kdapl_cr *cr, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *param)
{
	DAT_RETURN ret = cr ? kdapl_check_query(mask, DAT_CR_FIELD_ALL, param) : BAD_HANDLE(CR);

	if (!ret)
		*param = (DAT_CR_PARAM) {
			&cr->remote.any, kdapl_addr_port(&cr->remote), cr->data_size,
			cr->data_size ? cr->data : NULL, cr->ep_handle,
		};
	return ret;
}

DAT_RETURN dat_cr_query(DAT_CR_HANDLE cr_handle, DAT_CR_PARAM_MASK cr_param_mask,
			DAT_CR_PARAM *cr_param)
{
	return kdapl_atomic_call(query(kdapl_find(cr_handle, CR), cr_param_mask, cr_param));
}
EXPORT_SYMBOL_GPL(dat_cr_query);

static DAT_RETURN accept_locked(struct kdapl_cr *cr, DAT_EP_HANDLE handle, const void *data,
				u8 size)
{
	struct kdapl_ep *ep = cr->ep ?: kdapl_find_in(cr->object.ia, handle, EP);
	DAT_RETURN ret;

	if (answered(cr))
		return BAD_HANDLE(CR);
	if (!ep || (cr->ep && handle))
		return BAD_HANDLE(EP);
	if (kdapl_ia_gone(cr->object.ia))
		return OUT_OF(DEVICE);

	spin_lock(&ep->lock);
	if (!cr->ep && ep->state != DAT_EP_STATE_UNCONNECTED)
		ret = kdapl_ep_state_error(ep->state);
	else if (kdapl_object_retired(&ep->object) || !ep->config.pz || !ep->config.connect_evd)
		ret = BAD_HANDLE(EP);
	else
		ret = kdapl_ep_begin(ep, DAT_EP_STATE_COMPLETION_PENDING, cr->conn, data, size);
	spin_unlock(&ep->lock);
	if (!ret)
		consume(cr, true);
	return ret;
}

static DAT_RETURN accept(struct kdapl_cr *cr, DAT_EP_HANDLE ep, DAT_COUNT size, const void *data)
{
	unsigned long flags;
	DAT_RETURN ret;

	if (!cr)
		return BAD_HANDLE(CR);
	ret = kdapl_check_private_data(size, data, cr->object.ia->hca.limits.max_accept_data, 3);
	if (ret)
		return ret;
	spin_lock_irqsave(&cr->object.ia->lock, flags);
	ret = accept_locked(cr, ep, data, size);
	spin_unlock_irqrestore(&cr->object.ia->lock, flags);
	return ret;
}

DAT_RETURN dat_cr_accept(DAT_CR_HANDLE cr_handle, DAT_EP_HANDLE ep_handle,
			 DAT_COUNT private_data_size, const DAT_PVOID private_data)
{
	return kdapl_atomic_call(accept(kdapl_find(cr_handle, CR), ep_handle, private_data_size,
					private_data));
}
EXPORT_SYMBOL_GPL(dat_cr_accept);

static DAT_RETURN reject(struct kdapl_cr *cr, DAT_COUNT size, const void *data)
{
	unsigned long flags;
	DAT_RETURN ret;

	if (!cr)
		return BAD_HANDLE(CR);
	ret = kdapl_check_private_data(size, data, cr->object.ia->hca.limits.max_reject_data, 2);
	if (ret)
		return ret;
	spin_lock_irqsave(&cr->object.ia->lock, flags);
	if (answered(cr)) {
		ret = BAD_HANDLE(CR);
	} else {
		if (cr->conn)
			kdapl_conn_reject(cr->conn, data, size);
		consume(cr, false);
	}
	spin_unlock_irqrestore(&cr->object.ia->lock, flags);
	return ret;
}

DAT_RETURN dat_cr_reject(DAT_CR_HANDLE cr_handle, DAT_COUNT private_data_size,
			 const DAT_PVOID private_data)
{
	return kdapl_atomic_call(reject(kdapl_find(cr_handle, CR), private_data_size,
					private_data));
}
EXPORT_SYMBOL_GPL(dat_cr_reject);

static DAT_RETURN hand_off(struct kdapl_cr *cr, DAT_CONN_QUAL qualifier)
{
	struct kdapl_ia *ia = cr->object.ia;
	struct kdapl_sp *sp = kdapl_sp_find(ia, qualifier);
	DAT_RETURN ret = DAT_SUCCESS;
	struct kdapl_cr *heir;

	if (!sp)
		return BAD_ARG(2);
	heir = prepare(sp);
	if (!heir)
		return OUT_OF(MEMORY);

	spin_lock_irq(&ia->lock);
	if (answered(cr))
		ret = BAD_HANDLE(CR);
	else if (kdapl_ia_gone(ia))
		ret = OUT_OF(DEVICE);
	else if (present(heir, sp, cr->conn))
		ret = sp->dispatcher ? OUT_OF(TEVD) : BAD_ARG(2);
	else
		consume(cr, false);
	spin_unlock_irq(&ia->lock);
	if (ret)
		unprepare(heir);
	return ret;
}

DAT_RETURN dat_cr_handoff(DAT_CR_HANDLE cr_handle, DAT_CONN_QUAL handoff)
{
	struct kdapl_cr *cr = kdapl_enter(cr_handle, CR);

	if (!cr)
		return kdapl_result(BAD_HANDLE(CR));
	return kdapl_leave(cr, hand_off(cr, handoff));
}
EXPORT_SYMBOL_GPL(dat_cr_handoff);
