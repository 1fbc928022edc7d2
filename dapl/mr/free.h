/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_MR_FREE_H
#define KDAPL_DAPL_MR_FREE_H

#include "dapl/mem/memory.h"

DAT_RETURN kdapl_memory_free(struct kdapl_memory *memory);

#endif
