/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_IA_EVD_CREATE_H
#define KDAPL_DAPL_IA_EVD_CREATE_H

#include "dapl/core/evd_object.h"

struct kdapl_evd_object *kdapl_evd_create_async(struct kdapl_ia *ia, DAT_COUNT length);

static inline bool kdapl_evd_policy_known(DAT_UPCALL_POLICY policy)
{
	return (policy >= DAT_UPCALL_TEARDOWN && policy <= DAT_UPCALL_NOTIFY) ||
	       policy == DAT_UPCALL_MANY || policy == DAT_UPCALL_POLL;
}

#endif
