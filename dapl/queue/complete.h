/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_QUEUE_COMPLETE_H
#define KDAPL_DAPL_QUEUE_COMPLETE_H

#include "dapl/queue/queue.h"

void kdapl_queue_complete_wcs(struct kdapl_evd *evd, const struct kdapl_cq_users *users, int count);
void kdapl_queue_cq_failed(struct kdapl_cq_user *user);
void kdapl_queue_set_slow_flags(struct kdapl_queue *queue, u32 set, u32 clear);
void kdapl_queue_sync_oldest(struct kdapl_queue *queue);
void kdapl_queue_end_no_op(struct kdapl_queue *queue);
bool kdapl_queue_is_drained(struct kdapl_queue *queue);
void kdapl_queue_retire_succeeded(struct kdapl_queue *queue);
bool kdapl_queue_reap(struct kdapl_queue *queue);
bool kdapl_queue_flush(struct kdapl_queue *queue);

#endif
