/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_MR_LMR_H
#define KDAPL_DAPL_MR_LMR_H

#include "dapl/mem/memory.h"

struct kdapl_memory *kdapl_lmr_create_reserved(struct kdapl_ia *ia);

#endif
