/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_EP_SIW_SOURCES_H
#define KDAPL_DAPL_EP_SIW_SOURCES_H

#include "dapl/queue/queue.h"

DAT_RETURN kdapl_siw_mend_sources(struct kdapl_queue *queue, struct kdapl_wqe *wqe, u32 count);

#endif
