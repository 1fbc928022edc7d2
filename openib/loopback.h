/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_LOOPBACK_H
#define KDAPL_OPENIB_LOOPBACK_H

#include "openib/mr.h"

int kdapl_loopback_register(struct kdapl_pd *pd, const struct kdapl_mr *mr);
/* No registration may be under way. */
void kdapl_loopback_close(struct kdapl_pd *pd);

#endif
