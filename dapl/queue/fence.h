/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_QUEUE_FENCE_H
#define KDAPL_DAPL_QUEUE_FENCE_H

#include "dapl/queue/queue.h"

bool kdapl_fence_holds(struct kdapl_queue *queue, u32 index);
void kdapl_fence_release(struct kdapl_queue *queue);
bool kdapl_fence_serve(struct kdapl_queue *queue);

#endif
