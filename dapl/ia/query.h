/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_IA_QUERY_H
#define KDAPL_DAPL_IA_QUERY_H

#include "dapl/core/ia.h"

void kdapl_ia_describe(struct kdapl_ia *ia);

#endif
