/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_SELF_QP_H
#define KDAPL_OPENIB_SELF_QP_H

#include "openib/cq.h"
#include "openib/pd.h"

struct ib_qp *kdapl_self_qp_create(struct kdapl_pd *pd, struct kdapl_cq *cq);

#endif
