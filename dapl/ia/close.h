/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_IA_CLOSE_H
#define KDAPL_DAPL_IA_CLOSE_H

#include "dapl/core/ia.h"

void kdapl_ia_init_teardown(struct kdapl_ia *ia);
void kdapl_ia_removing(struct kdapl_hca *hca);
void kdapl_ia_removed(struct kdapl_hca *hca);
void kdapl_ia_destroy(struct kdapl_ia *ia);
void kdapl_ia_close_all(void);

#endif
