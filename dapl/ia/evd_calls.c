// SPDX-License-Identifier: GPL-2.0-only
/* The calls on an EVD that exists. */
#include "dapl/core/async.h"
#include "dapl/ia/evd_calls.h"
#include "dapl/ia/evd_create.h"
#include "evd/cq_set.h"
#include "evd/loop.h"

#define BAD_EVD		FAILURE(INVALID_HANDLE)
#define DEAD_EVD	FAILURE(INVALID_STATE)

/*
 * Without ia->mutex, for a dying EVD whose last upcall has returned. Wait a
 * grace period, then call kdapl_evd_destroy().
 */
void kdapl_evd_stop(struct kdapl_evd_object *evd_obj)
{
	kdapl_async_withdraw(&evd_obj->object, evd_obj->async_events, KDAPL_EVD_ERRORS);
	kdapl_object_await_upcalls(&evd_obj->object);
	kdapl_handle_release(evd_obj->object.handle);
	kdapl_async_detach_all(evd_obj);
	kdapl_cq_set_close(&evd_obj->evd);
}

static DAT_RETURN evd_free(struct kdapl_evd_object *evd_obj)
{
	struct kdapl_ia *ia = evd_obj->object.ia;

	if (!kdapl_object_mark_dying(&evd_obj->object, false))
		return BAD_STATE(EVD_IN_USE);
	kdapl_evd_close(&evd_obj->evd);

	kdapl_ia_unlock(ia);
	kdapl_evd_wait_upcall(&evd_obj->evd);
	kdapl_evd_stop(evd_obj);
	synchronize_rcu();
	kdapl_evd_destroy(&evd_obj->evd);
	kdapl_ia_lock(ia);

	/* Rejects the requests whose events were still queued. */
	kdapl_ia_cleanup(ia);
	kdapl_object_unlist(&evd_obj->object);
	kdapl_object_put(&evd_obj->object);
	return DAT_SUCCESS;
}

DAT_RETURN dat_evd_free(DAT_EVD_HANDLE evd_handle)
{
	struct kdapl_evd_object *evd_obj __free(kdapl_leave) = NULL;

	if (kdapl_in_upcall())
		return kdapl_result(kdapl_object_exists(evd_handle, DAT_HANDLE_TYPE_EVD) ?
				    BAD_STATE(EVD_IN_USE) : BAD_EVD);
	evd_obj = kdapl_enter(evd_handle, EVD);
	return kdapl_result(evd_obj ? evd_free(evd_obj) : BAD_EVD);
}
EXPORT_SYMBOL_GPL(dat_evd_free);

DAT_RETURN dat_evd_query(DAT_EVD_HANDLE evd_handle, DAT_EVD_PARAM_MASK mask, DAT_EVD_PARAM *param)
{
	guard(rcu)();
	struct kdapl_evd_object *evd_obj = kdapl_find(evd_handle, EVD);
	unsigned long flags;
	DAT_RETURN ret;

	ret = evd_obj ? kdapl_check_query(mask, DAT_EVD_FIELD_ALL, param) : BAD_EVD;
	if (ret)
		return kdapl_result(ret);
	param->ia_handle = kdapl_handle_of(evd_obj->object.ia);
	param->evd_flags = evd_obj->streams;
	kdapl_evd_lock(&evd_obj->evd, flags);
	param->evd_qlen = evd_obj->evd.ring.length;
	param->upcall_policy = evd_obj->evd.cno.policy;
	param->upcall = evd_obj->evd.cno.upcall;
	kdapl_evd_unlock(&evd_obj->evd, flags);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_evd_query);

static DAT_RETURN evd_set_upcall(struct kdapl_evd_object *evd_obj, DAT_UPCALL_POLICY policy,
				 const DAT_UPCALL_OBJECT *upcall, DAT_UPCALL_FLAG flag)
{
	if (!evd_obj)
		return BAD_EVD;
	if (!kdapl_evd_policy_known(policy))
		return BAD_ARG(2);
	if (flag != DAT_UPCALL_INVOC_NEW && flag != DAT_UPCALL_INVOC_ANY)
		return BAD_ARG(4);
	if (policy == DAT_UPCALL_TEARDOWN && kdapl_in_upcall())
		return BAD_STATE(EVD_IN_USE);
	kdapl_evd_set_upcall(&evd_obj->evd, policy, upcall, flag == DAT_UPCALL_INVOC_ANY);
	return DAT_SUCCESS;
}

DAT_RETURN dat_evd_modify_upcall(DAT_EVD_HANDLE evd_handle, DAT_UPCALL_POLICY upcall_policy,
				 const DAT_UPCALL_OBJECT *upcall, DAT_UPCALL_FLAG upcall_flag)
{
	struct kdapl_evd_object *evd_obj;
	DAT_RETURN ret;

	rcu_read_lock();
	ret = evd_set_upcall(kdapl_find(evd_handle, EVD), upcall_policy, upcall, upcall_flag);
	rcu_read_unlock();
	if (ret || upcall_policy != DAT_UPCALL_TEARDOWN)
		return kdapl_result(ret);

	/* If the EVD has been freed meanwhile, dat_evd_free() has done the waiting. */
	evd_obj = kdapl_object_get_by_handle(evd_handle, DAT_HANDLE_TYPE_EVD);
	if (evd_obj) {
		kdapl_evd_wait_upcall(&evd_obj->evd);
		kdapl_object_put(&evd_obj->object);
	}
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_evd_modify_upcall);

DAT_RETURN dat_evd_resize(DAT_EVD_HANDLE evd_handle, DAT_COUNT length)
{
	struct kdapl_evd_object *evd_obj __free(kdapl_leave) = kdapl_enter(evd_handle, EVD);
	int err;

	if (!evd_obj)
		return kdapl_result(BAD_EVD);
	if (length <= 0 || length > KDAPL_MAX_EVD_LENGTH)
		return kdapl_result(BAD_ARG(2));
	err = kdapl_evd_resize(&evd_obj->evd, length);
	if (err == -EBUSY)
		return kdapl_result(FAILURE(INVALID_STATE));
	return kdapl_result(err ? OUT_OF(MEMORY) : DAT_SUCCESS);
}
EXPORT_SYMBOL_GPL(dat_evd_resize);

static DAT_RETURN evd_dequeue(struct kdapl_evd_object *evd_obj, DAT_EVENT *events, DAT_COUNT max,
			      DAT_COUNT *count)
{
	int taken;

	if (!evd_obj)
		return BAD_EVD;
	if (!events)
		return BAD_ARG(2);
	if (max <= 0)
		return BAD_ARG(3);
	if (!count)
		return BAD_ARG(4);
	taken = kdapl_evd_dequeue(&evd_obj->evd, events, max);
	*count = max(taken, 0);
	if (taken > 0)
		return DAT_SUCCESS;
	return taken ? DEAD_EVD : FAILURE(QUEUE_EMPTY);
}

DAT_RETURN dat_evd_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *event)
{
	DAT_COUNT count;

	guard(rcu)();
	return kdapl_result(evd_dequeue(kdapl_find(evd_handle, EVD), event, 1, &count));
}
EXPORT_SYMBOL_GPL(dat_evd_dequeue);

DAT_RETURN dat_evd_dequeue_batch(DAT_EVD_HANDLE evd, DAT_EVENT *events, DAT_COUNT max_events,
				 DAT_COUNT *count)
{
	guard(rcu)();
	return kdapl_result(evd_dequeue(kdapl_find(evd, EVD), events, max_events, count));
}
EXPORT_SYMBOL_GPL(dat_evd_dequeue_batch);

static DAT_RETURN evd_poll(struct kdapl_evd *evd, DAT_COUNT budget, DAT_COUNT *count)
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
 * Not under RCU, since the upcalls may sleep. A reference suffices: once an EVD
 * is closed, polling finds no CQ and leaves the ring alone.
 */
DAT_RETURN dat_evd_poll(DAT_EVD_HANDLE evd, DAT_COUNT budget, DAT_COUNT *count)
{
	struct kdapl_evd_object *evd_obj = kdapl_object_get_by_handle(evd, DAT_HANDLE_TYPE_EVD);
	DAT_RETURN ret;

	if (!evd_obj)
		return kdapl_result(BAD_EVD);
	ret = evd_poll(&evd_obj->evd, budget, count);
	kdapl_object_put(&evd_obj->object);
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_evd_poll);

DAT_RETURN dat_evd_post_se(DAT_EVD_HANDLE evd_handle, const DAT_EVENT *event)
{
	guard(rcu)();
	struct kdapl_evd_object *evd_obj = kdapl_find(evd_handle, EVD);
	struct kdapl_event posted = { .entry.op = KDAPL_OP_SOFTWARE };
	int err;

	if (!evd_obj)
		return kdapl_result(BAD_EVD);
	if (!(evd_obj->streams & DAT_EVD_SOFTWARE_FLAG))
		return kdapl_result(BAD_ARG(1));
	if (!event || event->event_number != DAT_SOFTWARE_EVENT)
		return kdapl_result(BAD_ARG(2));

	posted.entry.pointer = event->event_data.software_event_data.pointer;
	err = kdapl_evd_try_post(&evd_obj->evd, &posted);
	if (err == -ENOSPC)
		return kdapl_result(FAILURE(QUEUE_FULL));
	return kdapl_result(err ? DEAD_EVD : DAT_SUCCESS);
}
EXPORT_SYMBOL_GPL(dat_evd_post_se);
