/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_EP_WORKER_H
#define KDAPL_DAPL_EP_WORKER_H

#include "dapl/ep/ep.h"

void kdapl_ep_init_work(struct kdapl_ep *ep);
void kdapl_ep_await_teardown(struct kdapl_ep *ep);

#endif
