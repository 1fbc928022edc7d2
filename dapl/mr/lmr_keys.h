/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_MR_LMR_KEYS_H
#define KDAPL_DAPL_MR_LMR_KEYS_H

#include "dapl/mem/memory.h"

DAT_RETURN kdapl_lmr_register(struct kdapl_memory *lmr, struct kdapl_binding *binding);

#endif
