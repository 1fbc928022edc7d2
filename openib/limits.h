/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_LIMITS_H
#define KDAPL_OPENIB_LIMITS_H

#include "openib/hca.h"

u32 kdapl_mr_page_size(const struct ib_device *device);
void kdapl_hca_query_limits(struct kdapl_hca *hca);
void kdapl_hca_describe(const struct kdapl_hca *hca, DAT_IA_ATTR *attr);
bool kdapl_hca_send_queue_fits(const struct kdapl_hca *hca, u32 depth, u32 segments);

#endif
