/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_IA_EVD_CALLS_H
#define KDAPL_DAPL_IA_EVD_CALLS_H

#include "dapl/core/evd_object.h"

void kdapl_evd_stop(struct kdapl_evd_object *evd_obj);

#endif
