/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_QUEUE_SW_FENCE_H
#define KDAPL_DAPL_QUEUE_SW_FENCE_H

#include "dapl/queue/queue.h"

bool kdapl_sw_fence_holds(struct kdapl_queue *queue, u32 index);
bool kdapl_sw_fence_waiting(const struct kdapl_queue *queue);

#endif
