// SPDX-License-Identifier: GPL-2.0-only
/* Protection zones. */
#include "dapl/memory.h"

static DAT_RETURN create(struct kdapl_ia *ia, DAT_PZ_HANDLE *handle, unsigned long creator)
{
	struct kdapl_pd *pd;
	struct kdapl_pz *pz;

	if (!handle)
		return BAD_ARG(2);
	if (kdapl_ia_gone(ia))
		return OUT_OF(DEVICE);
	pz = kdapl_object_alloc(ia, DAT_HANDLE_TYPE_PZ, sizeof(*pz), creator);
	if (!pz)
		return OUT_OF(MEMORY);
	pd = kdapl_pd_create(&ia->hca);
	if (IS_ERR(pd)) {
		kdapl_object_discard(&pz->object);
		return OUT_OF(PROTECTION_DOMAIN);
	}

	pz->pd = pd;
	pz->local_key = kdapl_pd_local_key(pd);
	INIT_LIST_HEAD(&pz->eps);
	kdapl_mutex_init(&pz->key_mutex);
	INIT_LIST_HEAD(&pz->bare_keys);
	INIT_DELAYED_WORK(&pz->refit_work, kdapl_keys_refit);
	*handle = kdapl_object_publish(&pz->object);
	return DAT_SUCCESS;
}

DAT_RETURN dat_pz_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE *pz_handle)
{
	struct kdapl_ia *ia = kdapl_enter(ia_handle, IA);

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	return kdapl_leave(ia, create(ia, pz_handle, _RET_IP_));
}
EXPORT_SYMBOL_GPL(dat_pz_create);

/* For when its connections have ended and its keys are revoked. Returns the PD, if any. */
struct kdapl_pd *kdapl_pz_leave_device(struct kdapl_pz *pz)
{
	struct kdapl_pd *pd = pz->pd;

	cancel_delayed_work_sync(&pz->refit_work);
	pz->pd = NULL;
	return pd;
}

/* Drops the mutex, since a PD may have a connection to itself. */
void kdapl_pz_close_pd(struct kdapl_ia *ia, struct kdapl_pd *pd)
{
	kdapl_ia_unlock(ia);
	kdapl_pd_close(pd);
	kdapl_ia_lock(ia);
}

/* Drops the mutex. */
void kdapl_pz_destroy(struct kdapl_pz *pz)
{
	struct kdapl_pd *pd = kdapl_pz_leave_device(pz);
	struct kdapl_ia *ia = pz->object.ia;

	kdapl_object_remove(&pz->object);
	if (pd)
		kdapl_pz_close_pd(ia, pd);
}

static DAT_RETURN free_pz(struct kdapl_pz *pz)
{
	if (!kdapl_object_retire(&pz->object, false))
		return BAD_STATE(PZ_IN_USE);
	kdapl_pz_destroy(pz);
	return DAT_SUCCESS;
}

DAT_RETURN dat_pz_free(DAT_PZ_HANDLE pz_handle)
{
	struct kdapl_pz *pz = kdapl_enter(pz_handle, PZ);

	if (!pz)
		return kdapl_result(BAD_HANDLE(PZ));
	return kdapl_leave(pz, free_pz(pz));
}
EXPORT_SYMBOL_GPL(dat_pz_free);

static DAT_RETURN query(const struct kdapl_pz *pz, DAT_PZ_PARAM_MASK mask, DAT_PZ_PARAM *param)
{
	DAT_RETURN ret = pz ? kdapl_check_query(mask, DAT_PZ_FIELD_ALL, param) : BAD_HANDLE(PZ);

	if (!ret)
		param->ia_handle = kdapl_handle_of(pz->object.ia);
	return ret;
}

DAT_RETURN dat_pz_query(DAT_PZ_HANDLE pz_handle, DAT_PZ_PARAM_MASK pz_param_mask,
			DAT_PZ_PARAM *pz_param)
{
	return kdapl_atomic_call(query(kdapl_find(pz_handle, PZ), pz_param_mask, pz_param));
}
EXPORT_SYMBOL_GPL(dat_pz_query);
