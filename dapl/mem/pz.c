// SPDX-License-Identifier: GPL-2.0-only
/* Protection zones (PZs). */
#include "dapl/mem/key.h"
#include "dapl/mem/pool.h"
#include "dapl/mem/pz.h"
#include "openib/loopback.h"

DAT_RETURN dat_pz_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE *handle)
{
	struct kdapl_ia *ia __free(kdapl_leave) = kdapl_enter(ia_handle, IA);
	struct kdapl_pd *pd;
	struct kdapl_pz *pz;

	if (!ia)
		return kdapl_result(BAD_HANDLE(IA));
	if (!handle)
		return kdapl_result(BAD_ARG(2));
	if (kdapl_ia_gone(ia))
		return kdapl_result(OUT_OF(DEVICE));
	pz = kdapl_object_alloc(ia, DAT_HANDLE_TYPE_PZ, sizeof(*pz), _RET_IP_);
	if (!pz)
		return kdapl_result(OUT_OF(MEMORY));
	pd = kdapl_pd_create(&ia->hca);
	if (IS_ERR(pd)) {
		kdapl_object_discard(&pz->object);
		return kdapl_result(OUT_OF(PROTECTION_DOMAIN));
	}

	pz->pd = pd;
	pz->local_key = pd->pd->local_dma_lkey;
	INIT_LIST_HEAD(&pz->eps);
	kdapl_mutex_init(&pz->key_mutex);
	INIT_LIST_HEAD(&pz->keys_without_mr);
	INIT_DELAYED_WORK(&pz->realloc_work, kdapl_keys_realloc_work);
	*handle = kdapl_object_publish(&pz->object);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_pz_create);

/* The PZ's connections must have ended, and its keys be revoked. Returns the PD, if any. */
struct kdapl_pd *kdapl_pz_leave_device(struct kdapl_pz *pz)
{
	struct kdapl_pd *pd = pz->pd;

	cancel_delayed_work_sync(&pz->realloc_work);
	pz->pd = NULL;
	return pd;
}

/* Drops ia->mutex, since a PD may have a connection to itself. */
void kdapl_pz_close_pd(struct kdapl_ia *ia, struct kdapl_pd *pd)
{
	kdapl_ia_unlock(ia);
	kdapl_loopback_close(pd);
	kdapl_pd_put(pd);
	kdapl_ia_lock(ia);
}

/* Drops ia->mutex. */
void kdapl_pz_destroy(struct kdapl_pz *pz)
{
	struct kdapl_pd *pd = kdapl_pz_leave_device(pz);
	struct kdapl_ia *ia = pz->object.ia;

	kdapl_pool_free_chunks(pz);
	kdapl_object_remove(&pz->object);
	if (pd)
		kdapl_pz_close_pd(ia, pd);
}

DAT_RETURN dat_pz_free(DAT_PZ_HANDLE pz_handle)
{
	struct kdapl_pz *pz __free(kdapl_leave) = kdapl_enter(pz_handle, PZ);

	if (!pz)
		return kdapl_result(BAD_HANDLE(PZ));
	if (!kdapl_object_mark_dying(&pz->object, false))
		return kdapl_result(BAD_STATE(PZ_IN_USE));
	kdapl_pool_free_keys(pz);
	kdapl_pz_destroy(pz);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_pz_free);

DAT_RETURN dat_pz_query(DAT_PZ_HANDLE pz_handle, DAT_PZ_PARAM_MASK mask, DAT_PZ_PARAM *param)
{
	guard(rcu)();
	const struct kdapl_pz *pz = kdapl_find(pz_handle, PZ);
	DAT_RETURN ret = pz ? kdapl_check_query(mask, DAT_PZ_FIELD_ALL, param) : BAD_HANDLE(PZ);

	if (!ret)
		param->ia_handle = kdapl_handle_of(pz->object.ia);
	return kdapl_result(ret);
}
EXPORT_SYMBOL_GPL(dat_pz_query);
