// SPDX-License-Identifier: GPL-2.0-only
/* The dat_evd_* calls. */
#include "dapl/ep.h"

#define KNOWN_STREAMS	(DAT_EVD_DEFAULT_FLAG | DAT_EVD_SOFTWARE_FLAG)
#define BAD_EVD		FAILURE(INVALID_HANDLE)
#define DEAD_EVD	FAILURE(INVALID_STATE)

struct dispatcher_spec {
	DAT_COUNT length;
	DAT_UPCALL_POLICY policy;
	const DAT_UPCALL_OBJECT *upcall;
	DAT_EVD_FLAGS streams;
	enum dat_evd_context context;
	DAT_COUNT vector;
	unsigned long creator;
};

static void report(struct kdapl_evd *evd, enum kdapl_trouble trouble, int err)
{
	struct kdapl_dispatcher *dispatcher = container_of(evd, struct kdapl_dispatcher, evd);
	struct kdapl_event *place = &dispatcher->async_events[trouble];

	if (trouble == KDAPL_TROUBLE_CQ)
		kdapl_async_post(&dispatcher->object, place, DAT_ASYNC_ERROR_EVD_OVERFLOW,
				 DAT_EVD_OVERFLOW_ERROR, err);
	else
		kdapl_async_post(&dispatcher->object, place,
				 DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, DAT_EVD_OTHER_ERROR, err);
}

static bool withdrawn(const struct kdapl_ring *ring, const struct kdapl_entry *entry)
{
	const struct kdapl_evd *evd = container_of(ring, struct kdapl_evd, ring);
	struct kdapl_object *object;
	bool gone = true;

	rcu_read_lock();
	object = kdapl_handle_find(entry->handle);
	if (object && entry->op == KDAPL_OP_ASYNC)
		gone = kdapl_object_ending(object);
	else if (object && object->type == DAT_HANDLE_TYPE_EP)
		gone = !kdapl_ep_producer(container_of(object, struct kdapl_ep, object), evd);
	rcu_read_unlock();
	return gone;
}

static void unpin_named(struct kdapl_cno *cno)
{
	struct kdapl_object *object = container_of(cno, struct kdapl_dispatcher, evd.cno)->named;

	kdapl_object_unpin(object, kdapl_cno_may_sleep(cno));
	kdapl_object_put(object);
}

static DAT_HANDLE name(struct kdapl_evd *evd, DAT_HANDLE handle, bool optional,
		       const DAT_EVENT *event)
{
	/* Any other event goes to a caller who dequeues. */
	bool upcall = event == &evd->cno.event;
	struct kdapl_object *object;

	rcu_read_lock();
	object = kdapl_handle_find(handle);
	upcall = upcall && object && kref_get_unless_zero(&object->ref);
	if (upcall) {
		kdapl_object_pin(object, kdapl_cno_may_sleep(&evd->cno));
		container_of(evd, struct kdapl_dispatcher, evd)->named = object;
	}
	if (optional && (!object || kdapl_object_retired(object)))
		handle = DAT_HANDLE_NULL;
	if (upcall && handle)
		evd->cno.upcall_returned = unpin_named;
	else if (upcall)
		unpin_named(&evd->cno);
	rcu_read_unlock();
	return handle;
}

static const struct kdapl_evd_ops evd_ops = {
	.complete = kdapl_complete_batch,
	.fail = kdapl_queue_lost_cq,
	.report = report,
	.withdrawn = withdrawn,
	.name = name,
};

static struct kdapl_dispatcher *create(struct kdapl_ia *ia, const struct dispatcher_spec *spec)
{
	static atomic_t next_vector;
	enum dat_evd_context context = spec->context;
	struct kdapl_dispatcher *dispatcher;
	int vector = spec->vector;

	dispatcher = kdapl_object_alloc(ia, DAT_HANDLE_TYPE_EVD, sizeof(*dispatcher),
					spec->creator);
	if (!dispatcher)
		return NULL;
	if (context == DAT_EVD_CONTEXT_ANY)
		context = ia->hca.quirks.completes_in_worker ? DAT_EVD_CONTEXT_PROCESS :
							       DAT_EVD_CONTEXT_SOFTIRQ;
	if (vector == DAT_COMP_VECTOR_ANY)
		vector = (u32)atomic_fetch_add(!!(spec->streams & DAT_EVD_DTO_FLAG), &next_vector) %
			 max(ia->hca.limits.comp_vectors, 1);
	dispatcher->evd.cno.evd_handle = dispatcher->object.handle;
	dispatcher->evd.cno.wq = ia->upcall_wq;
	if (kdapl_evd_init(&dispatcher->evd, &ia->hca, spec->length, context, vector, &evd_ops)) {
		kdapl_object_discard(&dispatcher->object);
		return NULL;
	}
	dispatcher->streams = spec->streams;
	dispatcher->evd.outlives_cqs = spec->streams & DAT_EVD_ASYNC_FLAG;
	INIT_LIST_HEAD(&dispatcher->ias);
	kdapl_evd_set_upcall(&dispatcher->evd, spec->policy, spec->upcall, false);
	kdapl_object_publish(&dispatcher->object);
	return dispatcher;
}

struct kdapl_dispatcher *kdapl_dispatcher_create_async(struct kdapl_ia *ia, DAT_COUNT length)
{
	return create(ia, &(struct dispatcher_spec) {
		.length = length,
		.policy = DAT_UPCALL_DISABLE,
		.streams = DAT_EVD_ASYNC_FLAG,
		.context = DAT_EVD_CONTEXT_SOFTIRQ,
		.creator = ia->object.creator,
	});
}

/* An EVD of @ia that takes one of @streams, or NULL */
struct kdapl_dispatcher *kdapl_dispatcher_find(struct kdapl_ia *ia, DAT_EVD_HANDLE handle,
					       DAT_EVD_FLAGS streams)
{
	struct kdapl_dispatcher *dispatcher = kdapl_find_in(ia, handle, EVD);

	return dispatcher && dispatcher->streams & streams ? dispatcher : NULL;
}

static bool policy_known(DAT_UPCALL_POLICY policy)
{
	return (policy >= DAT_UPCALL_TEARDOWN && policy <= DAT_UPCALL_NOTIFY) ||
	       policy == DAT_UPCALL_MANY || policy == DAT_UPCALL_POLL;
}

static DAT_RETURN check_and_create(struct kdapl_ia *ia, const struct dispatcher_spec *spec,
				   DAT_EVD_HANDLE *handle, int handle_position)
{
	struct kdapl_dispatcher *dispatcher;

	if (spec->length <= 0)
		return BAD_ARG(2);
	if (!policy_known(spec->policy))
		return BAD_ARG(3);
	if (!spec->streams || spec->streams & ~KNOWN_STREAMS)
		return BAD_ARG(5);
	if ((u32)spec->context > DAT_EVD_CONTEXT_POLLED && spec->context != DAT_EVD_CONTEXT_ANY)
		return BAD_ARG(6);
	if (spec->vector < DAT_COMP_VECTOR_ANY || spec->vector >= ia->hca.limits.comp_vectors)
		return BAD_ARG(7);
	if (!handle)
		return BAD_ARG(handle_position);
	if (spec->length > KDAPL_MAX_EVD_LENGTH)
		return OUT_OF(TEVD);
	if (kdapl_ia_gone(ia))
		return OUT_OF(DEVICE);

	dispatcher = create(ia, spec);
	if (!dispatcher)
		return OUT_OF(MEMORY);
	*handle = dispatcher->object.handle;
	return DAT_SUCCESS;
}

DAT_RETURN dat_evd_kcreate(DAT_IA_HANDLE ia_handle, DAT_COUNT evd_min_qlen,
			   DAT_UPCALL_POLICY upcall_policy, const DAT_UPCALL_OBJECT *upcall,
			   DAT_EVD_FLAGS evd_flags, DAT_EVD_HANDLE *evd_handle)
{
	const struct dispatcher_spec spec = {
		evd_min_qlen, upcall_policy, upcall, evd_flags, DAT_EVD_CONTEXT_SOFTIRQ,
		DAT_COMP_VECTOR_ANY, _RET_IP_,
	};
	struct kdapl_ia *ia = kdapl_enter(ia_handle, IA);

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	return kdapl_leave(ia, check_and_create(ia, &spec, evd_handle, 6));
}
EXPORT_SYMBOL_GPL(dat_evd_kcreate);

DAT_RETURN dat_evd_kcreate_ex(DAT_IA_HANDLE ia_handle, DAT_COUNT min_qlen,
			      DAT_UPCALL_POLICY policy, const DAT_UPCALL_OBJECT *upcall,
			      DAT_EVD_FLAGS flags, enum dat_evd_context context,
			      DAT_COUNT comp_vector, DAT_EVD_HANDLE *evd)
{
	const struct dispatcher_spec spec = {
		min_qlen, policy, upcall, flags, context, comp_vector, _RET_IP_,
	};
	struct kdapl_ia *ia = kdapl_enter(ia_handle, IA);

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	return kdapl_leave(ia, check_and_create(ia, &spec, evd, 8));
}
EXPORT_SYMBOL_GPL(dat_evd_kcreate_ex);

/*
 * Without the mutex, for a retired EVD whose last upcall has returned. Wait a
 * grace period, then call kdapl_evd_destroy().
 */
void kdapl_dispatcher_stop(struct kdapl_dispatcher *dispatcher)
{
	kdapl_async_withdraw(&dispatcher->object, dispatcher->async_events, KDAPL_TROUBLES);
	kdapl_object_await_upcalls(&dispatcher->object);
	kdapl_handle_release(dispatcher->object.handle);
	kdapl_async_forget(dispatcher);
	kdapl_feeds_close(&dispatcher->evd);
}

static DAT_RETURN free_dispatcher(struct kdapl_dispatcher *dispatcher)
{
	struct kdapl_ia *ia = dispatcher->object.ia;

	if (!kdapl_object_retire(&dispatcher->object, false))
		return BAD_STATE(EVD_IN_USE);
	kdapl_cno_close(&dispatcher->evd.cno);

	kdapl_ia_unlock(ia);
	kdapl_cno_wait(&dispatcher->evd.cno);
	kdapl_dispatcher_stop(dispatcher);
	synchronize_rcu();
	kdapl_evd_destroy(&dispatcher->evd);
	kdapl_ia_lock(ia);

	kdapl_object_unlist(&dispatcher->object);
	kdapl_object_put(&dispatcher->object);
	return DAT_SUCCESS;
}

static DAT_RETURN refuse_in_upcall(DAT_EVD_HANDLE handle)
{
	return kdapl_find(handle, EVD) ? BAD_STATE(EVD_IN_USE) : BAD_EVD;
}

DAT_RETURN dat_evd_free(DAT_EVD_HANDLE evd_handle)
{
	struct kdapl_dispatcher *dispatcher;

	if (kdapl_in_upcall())
		return kdapl_atomic_call(refuse_in_upcall(evd_handle));
	dispatcher = kdapl_enter(evd_handle, EVD);
	if (!dispatcher)
		return kdapl_result(BAD_EVD);
	return kdapl_leave(dispatcher, free_dispatcher(dispatcher));
}
EXPORT_SYMBOL_GPL(dat_evd_free);

static DAT_RETURN query(struct kdapl_dispatcher *dispatcher, DAT_EVD_PARAM_MASK mask,
			DAT_EVD_PARAM *param)
{
	unsigned long flags;
	DAT_RETURN ret;

	ret = dispatcher ? kdapl_check_query(mask, DAT_EVD_FIELD_ALL, param) : BAD_EVD;
	if (ret)
		return ret;
	param->ia_handle = kdapl_handle_of(dispatcher->object.ia);
	param->evd_flags = dispatcher->streams;
	kdapl_evd_lock(&dispatcher->evd, flags);
	param->evd_qlen = dispatcher->evd.ring.length;
	param->upcall_policy = dispatcher->evd.cno.policy;
	param->upcall = dispatcher->evd.cno.upcall;
	kdapl_evd_unlock(&dispatcher->evd, flags);
	return DAT_SUCCESS;
}

DAT_RETURN dat_evd_query(DAT_EVD_HANDLE evd_handle, DAT_EVD_PARAM_MASK evd_param_mask,
			 DAT_EVD_PARAM *evd_param)
{
	return kdapl_atomic_call(query(kdapl_find(evd_handle, EVD), evd_param_mask, evd_param));
}
EXPORT_SYMBOL_GPL(dat_evd_query);

static DAT_RETURN set_upcall(struct kdapl_dispatcher *dispatcher, DAT_UPCALL_POLICY policy,
			     const DAT_UPCALL_OBJECT *upcall, DAT_UPCALL_FLAG flag)
{
	if (!dispatcher)
		return BAD_EVD;
	if (!policy_known(policy))
		return BAD_ARG(2);
	if (flag != DAT_UPCALL_INVOC_NEW && flag != DAT_UPCALL_INVOC_ANY)
		return BAD_ARG(4);
	if (policy == DAT_UPCALL_TEARDOWN && kdapl_in_upcall())
		return BAD_STATE(EVD_IN_USE);
	kdapl_evd_set_upcall(&dispatcher->evd, policy, upcall, flag == DAT_UPCALL_INVOC_ANY);
	return DAT_SUCCESS;
}

DAT_RETURN dat_evd_modify_upcall(DAT_EVD_HANDLE evd_handle, DAT_UPCALL_POLICY upcall_policy,
				 const DAT_UPCALL_OBJECT *upcall, DAT_UPCALL_FLAG upcall_flag)
{
	struct kdapl_dispatcher *dispatcher;
	DAT_RETURN ret;

	ret = kdapl_atomic_call(set_upcall(kdapl_find(evd_handle, EVD), upcall_policy, upcall,
					   upcall_flag));
	if (ret || upcall_policy != DAT_UPCALL_TEARDOWN)
		return ret;

	/* If it has been freed meanwhile, that has done the waiting. */
	dispatcher = kdapl_object_get_by_handle(evd_handle, DAT_HANDLE_TYPE_EVD);
	if (dispatcher) {
		kdapl_cno_wait(&dispatcher->evd.cno);
		kdapl_object_put(&dispatcher->object);
	}
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_evd_modify_upcall);

static DAT_RETURN resize(struct kdapl_dispatcher *dispatcher, DAT_COUNT length)
{
	int err;

	if (length <= 0 || length > KDAPL_MAX_EVD_LENGTH)
		return BAD_ARG(2);
	err = kdapl_evd_resize(&dispatcher->evd, length);
	if (err == -EBUSY)
		return FAILURE(INVALID_STATE);
	return err ? OUT_OF(MEMORY) : DAT_SUCCESS;
}

DAT_RETURN dat_evd_resize(DAT_EVD_HANDLE evd_handle, DAT_COUNT evd_min_qlen)
{
	struct kdapl_dispatcher *dispatcher = kdapl_enter(evd_handle, EVD);

	if (!dispatcher)
		return kdapl_result(BAD_EVD);
	return kdapl_leave(dispatcher, resize(dispatcher, evd_min_qlen));
}
EXPORT_SYMBOL_GPL(dat_evd_resize);

static __always_inline DAT_RETURN dequeue(struct kdapl_dispatcher *dispatcher, DAT_EVENT *events,
					  DAT_COUNT max, DAT_COUNT *count)
{
	int taken;

	if (!dispatcher)
		return BAD_EVD;
	if (!events)
		return BAD_ARG(2);
	if (max <= 0)
		return BAD_ARG(3);
	if (!count)
		return BAD_ARG(4);
	taken = kdapl_evd_dequeue(&dispatcher->evd, events, max);
	*count = max(taken, 0);
	if (taken > 0)
		return DAT_SUCCESS;
	return taken ? DEAD_EVD : FAILURE(QUEUE_EMPTY);
}

DAT_RETURN dat_evd_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *event)
{
	DAT_COUNT count;

	return kdapl_atomic_call(dequeue(kdapl_find(evd_handle, EVD), event, 1, &count));
}
EXPORT_SYMBOL_GPL(dat_evd_dequeue);

DAT_RETURN dat_evd_dequeue_batch(DAT_EVD_HANDLE evd, DAT_EVENT *events, DAT_COUNT max_events,
				 DAT_COUNT *count)
{
	return kdapl_atomic_call(dequeue(kdapl_find(evd, EVD), events, max_events, count));
}
EXPORT_SYMBOL_GPL(dat_evd_dequeue_batch);

static DAT_RETURN poll(struct kdapl_evd *evd, DAT_COUNT budget, DAT_COUNT *count)
{
	int done;

	if (budget <= 0)
		return BAD_ARG(2);
	if (evd->cno.context != DAT_EVD_CONTEXT_POLLED)
		return FAILURE(INVALID_STATE);
	done = kdapl_evd_poll(evd, budget);
	if (count)
		*count = max(done, 0);
	return done < 0 ? DEAD_EVD : DAT_SUCCESS;
}

/*
 * Not under RCU, since the upcalls may sleep. The memory is enough: once an EVD
 * is closed, polling finds no CQ and leaves the ring alone.
 */
DAT_RETURN dat_evd_poll(DAT_EVD_HANDLE evd, DAT_COUNT budget, DAT_COUNT *count)
{
	struct kdapl_dispatcher *dispatcher = kdapl_object_get_by_handle(evd, DAT_HANDLE_TYPE_EVD);
	DAT_RETURN ret;

	if (!dispatcher)
		return kdapl_result(BAD_EVD);
	ret = poll(&dispatcher->evd, budget, count);
	kdapl_object_put(&dispatcher->object);
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_evd_poll);

static DAT_RETURN post_software(struct kdapl_dispatcher *dispatcher, const DAT_EVENT *event)
{
	struct kdapl_event posted = { .entry.op = KDAPL_OP_SOFTWARE };
	int err;

	if (!dispatcher)
		return BAD_EVD;
	if (!(dispatcher->streams & DAT_EVD_SOFTWARE_FLAG))
		return BAD_ARG(1);
	if (!event || event->event_number != DAT_SOFTWARE_EVENT)
		return BAD_ARG(2);

	posted.entry.pointer = event->event_data.software_event_data.pointer;
	err = kdapl_evd_try_post(&dispatcher->evd, &posted);
	if (err == -ENOSPC)
		return FAILURE(QUEUE_FULL);
	return err ? DEAD_EVD : DAT_SUCCESS;
}

DAT_RETURN dat_evd_post_se(DAT_EVD_HANDLE evd_handle, const DAT_EVENT *event)
{
	return kdapl_atomic_call(post_software(kdapl_find(evd_handle, EVD), event));
}
EXPORT_SYMBOL_GPL(dat_evd_post_se);
