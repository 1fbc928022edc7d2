// SPDX-License-Identifier: GPL-2.0-only
/* Public, reserved and common service points. */
#include <linux/net.h>

#include "dapl/cm/cr.h"
#include "dapl/cm/sp.h"
#include "dapl/core/evd_object.h"
#include "dapl/ep/state.h"

const DAT_HANDLE_TYPE kdapl_sp_types[] = {
	DAT_HANDLE_TYPE_PSP, DAT_HANDLE_TYPE_RSP, DAT_HANDLE_TYPE_CSP,
};

/* In &kdapl_sp.closing */
enum { CLOSE_QUEUED, CLOSE_DONE };

struct sp_spec {
	DAT_HANDLE_TYPE type;
	/* 0 for any */
	DAT_CONN_QUAL qualifier;
	DAT_EVD_HANDLE evd;
	bool makes_eps;
	DAT_EP_HANDLE ep;
	const DAT_COMM *comm;
	union kdapl_addr address;
	unsigned long creator;
};

/* The listener is closed later, where sleeping is allowed. */
void kdapl_sp_stop_accepting(struct kdapl_sp *sp)
{
	lockdep_assert_held(&sp->object.ia->lock);

	kdapl_unuse(sp->evd_obj);
	WRITE_ONCE(sp->evd_obj, NULL);
	if (sp->ep) {
		kdapl_ep_unreserve(sp->ep);
		kdapl_object_put(&sp->ep->object);
		sp->ep = NULL;
	}
}

void kdapl_sp_mark_dying(struct kdapl_sp *sp)
{
	kdapl_object_mark_dying(&sp->object, true);
	spin_lock_irq(&sp->object.ia->lock);
	kdapl_sp_stop_accepting(sp);
	spin_unlock_irq(&sp->object.ia->lock);
}

static void sp_close_work(struct work_struct *work)
{
	struct kdapl_sp *sp = container_of(work, struct kdapl_sp, close_work);
	unsigned int noio = memalloc_noio_save();

	kdapl_listener_close(&sp->listener);
	memalloc_noio_restore(noio);
	set_bit(CLOSE_DONE, &sp->closing);
	kdapl_ia_release_device(sp->object.ia);
	kdapl_object_put(&sp->object);
}

/* Any context */
void kdapl_sp_queue_close(struct kdapl_sp *sp)
{
	if (test_and_set_bit(CLOSE_QUEUED, &sp->closing))
		return;
	kdapl_object_get(&sp->object);
	kdapl_ia_hold_device(sp->object.ia);
	queue_work(kdapl_cleanup_wq, &sp->close_work);
}

/* Drops ia->mutex: closing a listener waits for its handlers. */
static void sp_destroy(struct kdapl_sp *sp)
{
	kdapl_sp_mark_dying(sp);
	kdapl_ia_unlock(sp->object.ia);
	kdapl_listener_close(&sp->listener);
	kdapl_object_await_upcalls(&sp->object);
	kdapl_ia_lock(sp->object.ia);
	kdapl_object_remove(&sp->object);
}

struct kdapl_sp *kdapl_sp_find(struct kdapl_ia *ia, DAT_CONN_QUAL qualifier)
{
	struct kdapl_sp *sp;
	int i;

	lockdep_assert_held(&ia->mutex.mutex);

	for (i = 0; i < ARRAY_SIZE(kdapl_sp_types); i++)
		kdapl_for_each(sp, ia, kdapl_sp_types[i])
			if (sp->qualifier == qualifier && READ_ONCE(sp->evd_obj))
				return sp;
	return NULL;
}

static DAT_RETURN sp_listen_error(const struct sp_spec *spec, int err)
{
	if (err == -EADDRINUSE && spec->comm)
		return FAILURE(PORT_IN_USE);
	if (err == -EADDRINUSE)
		return spec->qualifier ? FAILURE(CONN_QUAL_IN_USE) : FAILURE(CONN_QUAL_UNAVAILABLE);
	if (err == -ENOMEM)
		return OUT_OF(MEMORY);
	return err == -EADDRNOTAVAIL || err == -EINVAL ? BAD_ADDRESS(UNREACHABLE) : OUT_OF(DEVICE);
}

/* With a reference: the RSP that has had its request but may still hold @port, or NULL */
static struct kdapl_sp *sp_get_used_rsp(struct kdapl_ia *ia, u16 port)
{
	struct kdapl_sp *sp;

	kdapl_for_each(sp, ia, DAT_HANDLE_TYPE_RSP) {
		if (sp->listener.port == port && !READ_ONCE(sp->evd_obj) &&
		    !test_bit(CLOSE_DONE, &sp->closing)) {
			kdapl_object_get(&sp->object);
			return sp;
		}
	}
	return NULL;
}

/* Drops ia->mutex. A device removal waits for this, and writeback may wait for the removal. */
static int sp_listen(struct kdapl_sp *sp, const union kdapl_addr *address, u16 port)
{
	struct kdapl_ia *ia = sp->object.ia;
	struct kdapl_sp *used_rsp = sp_get_used_rsp(ia, port);
	unsigned int noio;
	int err;

	kdapl_ia_hold_device(ia);
	kdapl_ia_unlock(ia);
	noio = memalloc_noio_save();
	if (used_rsp) {
		kdapl_listener_close(&used_rsp->listener);
		set_bit(CLOSE_DONE, &used_rsp->closing);
		kdapl_object_put(&used_rsp->object);
	}
	err = kdapl_listen(&sp->listener, &ia->hca, address, port, kdapl_cr_arrived);
	memalloc_noio_restore(noio);
	kdapl_ia_release_device(ia);
	kdapl_ia_lock(ia);
	return err;
}

/*
 * Requests are refused until here, so a create that fails has delivered none.
 * The checks are repeated, since sp_listen() dropped ia->mutex.
 */
static DAT_RETURN sp_start_accepting(struct kdapl_sp *sp)
{
	struct kdapl_ia *ia = sp->object.ia;
	struct kdapl_evd_object *evd_obj = kdapl_find_in(ia, sp->evd_handle, EVD);
	struct kdapl_ep *ep = kdapl_find_in(ia, sp->ep_handle, EP);
	DAT_RETURN ret = DAT_SUCCESS;

	if (!evd_obj)
		return BAD_HANDLE(EVD_CR);
	if (sp->ep_handle && !ep)
		return BAD_HANDLE(EP);
	if (kdapl_ia_gone(ia))
		return OUT_OF(DEVICE);
	spin_lock_irq(&ia->lock);
	if (ep) {
		spin_lock(&ep->lock);
		ret = kdapl_ep_set_state(ep, DAT_EP_STATE_RESERVED);
		spin_unlock(&ep->lock);
	}
	if (!ret) {
		if (ep)
			kdapl_object_get(&ep->object);
		sp->ep = ep;
		kdapl_use(evd_obj);
		sp->evd_obj = evd_obj;
		kdapl_object_publish_locked(&sp->object);
	}
	spin_unlock_irq(&ia->lock);
	return ret;
}

static DAT_RETURN sp_create(struct kdapl_ia *ia, const struct sp_spec *spec, DAT_CONN_QUAL *chosen,
			    DAT_HANDLE *handle)
{
	struct kdapl_sp *sp;
	DAT_RETURN ret;
	int err;

	if (!kdapl_evd_find(ia, spec->evd, DAT_EVD_CR_FLAG))
		return BAD_HANDLE(EVD_CR);
	if (!handle)
		return BAD_ARG(5);
	if (kdapl_ia_gone(ia))
		return OUT_OF(DEVICE);
	sp = kdapl_object_alloc(ia, spec->type, sizeof(*sp), spec->creator);
	if (!sp)
		return OUT_OF(MEMORY);
	sp->makes_eps = spec->makes_eps;
	sp->evd_handle = spec->evd;
	sp->ep_handle = spec->ep;
	INIT_WORK(&sp->close_work, sp_close_work);

	err = sp_listen(sp, spec->comm ? &spec->address : NULL,
			kdapl_qualifier_port(spec->qualifier));
	sp->qualifier = spec->qualifier ?: sp->listener.port;
	if (spec->comm) {
		sp->comm = *spec->comm;
		sp->address = spec->address;
		kdapl_addr_set_port(&sp->address, sp->qualifier);
	}
	ret = err ? sp_listen_error(spec, err) : sp_start_accepting(sp);
	if (ret) {
		sp_destroy(sp);
		return ret;
	}
	if (chosen)
		*chosen = sp->qualifier;
	*handle = sp->object.handle;
	return DAT_SUCCESS;
}

static DAT_RETURN psp_create(struct kdapl_ia *ia, DAT_CONN_QUAL qualifier, DAT_CONN_QUAL *chosen,
			     DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *handle,
			     unsigned long creator)
{
	const struct sp_spec spec = {
		.type = DAT_HANDLE_TYPE_PSP,
		.qualifier = qualifier,
		.evd = evd,
		.makes_eps = flags == DAT_PSP_PROVIDER_FLAG,
		.creator = creator,
	};

	if (!qualifier && !chosen)
		return BAD_ARG(2);
	if ((u32)flags > DAT_PSP_PROVIDER_FLAG)
		return BAD_ARG(4);
	return sp_create(ia, &spec, chosen, handle);
}

DAT_RETURN dat_psp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL conn_qual,
			  DAT_EVD_HANDLE evd_handle, DAT_PSP_FLAGS psp_flags,
			  DAT_PSP_HANDLE *psp_handle)
{
	struct kdapl_ia *ia __free(kdapl_leave) = kdapl_enter(ia_handle, IA);

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	return kdapl_result(psp_create(ia, conn_qual, NULL, evd_handle, psp_flags, psp_handle,
				       _RET_IP_));
}
EXPORT_SYMBOL_GPL(dat_psp_create);

DAT_RETURN dat_psp_create_any(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL *conn_qual,
			      DAT_EVD_HANDLE evd_handle, DAT_PSP_FLAGS psp_flags,
			      DAT_PSP_HANDLE *psp_handle)
{
	struct kdapl_ia *ia __free(kdapl_leave) = kdapl_enter(ia_handle, IA);

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	return kdapl_result(psp_create(ia, 0, conn_qual, evd_handle, psp_flags, psp_handle,
				       _RET_IP_));
}
EXPORT_SYMBOL_GPL(dat_psp_create_any);

static DAT_RETURN rsp_create(struct kdapl_ia *ia, struct sp_spec *spec, DAT_EP_HANDLE ep,
			     DAT_RSP_HANDLE *handle)
{
	if (!spec->qualifier)
		return BAD_ARG(2);
	if (ep && !kdapl_find_in(ia, ep, EP))
		return BAD_HANDLE(EP);
	spec->ep = ep;
	return sp_create(ia, spec, NULL, handle);
}

DAT_RETURN dat_rsp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL conn_qual, DAT_EP_HANDLE ep_handle,
			  DAT_EVD_HANDLE evd_handle, DAT_RSP_HANDLE *rsp_handle)
{
	struct sp_spec spec = {
		.type = DAT_HANDLE_TYPE_RSP,
		.qualifier = conn_qual,
		.evd = evd_handle,
		.makes_eps = !ep_handle,
		.creator = _RET_IP_,
	};
	struct kdapl_ia *ia __free(kdapl_leave) = kdapl_enter(ia_handle, IA);

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	return kdapl_result(rsp_create(ia, &spec, ep_handle, rsp_handle));
}
EXPORT_SYMBOL_GPL(dat_rsp_create);

static DAT_RETURN csp_create(struct kdapl_ia *ia, struct sp_spec *spec,
			     const struct sockaddr *address, DAT_CSP_HANDLE *handle)
{
	const DAT_COMM *comm = spec->comm;

	if (!comm)
		return BAD_ARG(2);
	if (!address)
		return BAD_ARG(3);
	if ((comm->domain != AF_INET && comm->domain != AF_INET6) || comm->type != SOCK_STREAM ||
	    (comm->protocol && comm->protocol != IPPROTO_TCP))
		return FAILURE(COMM_NOT_SUPPORTED);
	if (address->sa_family != comm->domain)
		return BAD_ADDRESS(MALFORMED);
	kdapl_addr_copy(&spec->address, address);
	spec->qualifier = kdapl_addr_port(&spec->address);
	return sp_create(ia, spec, NULL, handle);
}

DAT_RETURN dat_csp_create(DAT_IA_HANDLE ia_handle, DAT_COMM *comm, DAT_IA_ADDRESS_PTR address,
			  DAT_EVD_HANDLE evd_handle, DAT_CSP_HANDLE *csp_handle)
{
	struct sp_spec spec = {
		.type = DAT_HANDLE_TYPE_CSP, .evd = evd_handle, .comm = comm, .creator = _RET_IP_,
	};
	struct kdapl_ia *ia __free(kdapl_leave) = kdapl_enter(ia_handle, IA);

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	return kdapl_result(csp_create(ia, &spec, address, csp_handle));
}
EXPORT_SYMBOL_GPL(dat_csp_create);

static DAT_RETURN sp_free(struct kdapl_sp *sp, DAT_RETURN bad_handle)
{
	if (!sp)
		return bad_handle;
	sp_destroy(sp);
	kdapl_object_leave(&sp->object);
	return DAT_SUCCESS;
}

DAT_RETURN dat_psp_free(DAT_PSP_HANDLE psp_handle)
{
	return kdapl_result(sp_free(kdapl_enter(psp_handle, PSP), BAD_HANDLE(PSP)));
}
EXPORT_SYMBOL_GPL(dat_psp_free);

DAT_RETURN dat_rsp_free(DAT_RSP_HANDLE rsp_handle)
{
	return kdapl_result(sp_free(kdapl_enter(rsp_handle, RSP), BAD_HANDLE(RSP)));
}
EXPORT_SYMBOL_GPL(dat_rsp_free);

DAT_RETURN dat_csp_free(DAT_CSP_HANDLE csp_handle)
{
	return kdapl_result(sp_free(kdapl_enter(csp_handle, CSP), BAD_HANDLE(CSP)));
}
EXPORT_SYMBOL_GPL(dat_csp_free);

DAT_RETURN dat_psp_query(DAT_PSP_HANDLE psp_handle, DAT_PSP_PARAM_MASK mask, DAT_PSP_PARAM *param)
{
	guard(rcu)();
	const struct kdapl_sp *sp = kdapl_find(psp_handle, PSP);
	DAT_RETURN ret = sp ? kdapl_check_query(mask, DAT_PSP_FIELD_ALL, param) : BAD_HANDLE(PSP);

	if (!ret)
		*param = (DAT_PSP_PARAM) {
			kdapl_handle_of(sp->object.ia), sp->qualifier, sp->evd_handle,
			sp->makes_eps ? DAT_PSP_PROVIDER_FLAG : DAT_PSP_CONSUMER_FLAG,
		};
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_psp_query);

DAT_RETURN dat_rsp_query(DAT_RSP_HANDLE rsp_handle, DAT_RSP_PARAM_MASK mask, DAT_RSP_PARAM *param)
{
	guard(rcu)();
	const struct kdapl_sp *sp = kdapl_find(rsp_handle, RSP);
	DAT_RETURN ret = sp ? kdapl_check_query(mask, DAT_RSP_FIELD_ALL, param) : BAD_HANDLE(RSP);

	if (!ret)
		*param = (DAT_RSP_PARAM) {
			kdapl_handle_of(sp->object.ia), sp->qualifier, sp->evd_handle,
			sp->ep_handle,
		};
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_rsp_query);

DAT_RETURN dat_csp_query(DAT_CSP_HANDLE csp_handle, DAT_CSP_PARAM_MASK mask, DAT_CSP_PARAM *param)
{
	guard(rcu)();
	struct kdapl_sp *sp = kdapl_find(csp_handle, CSP);
	DAT_RETURN ret = sp ? kdapl_check_query(mask, DAT_CSP_FIELD_ALL, param) : BAD_HANDLE(CSP);

	if (!ret)
		*param = (DAT_CSP_PARAM) {
			kdapl_handle_of(sp->object.ia), &sp->comm, &sp->address.any, sp->evd_handle,
		};
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_csp_query);
