/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_QUEUE_ROOM_H
#define KDAPL_DAPL_QUEUE_ROOM_H

#include "dapl/queue/queue.h"

DAT_RETURN kdapl_room_reserve(struct kdapl_queue *queue, u32 slots);
DAT_RETURN kdapl_room_unreserve(struct kdapl_queue *queue, u32 slots);
void kdapl_room_serve(struct kdapl_queue *queue);
void kdapl_room_recheck(struct kdapl_queue *queue, bool ended);

#endif
