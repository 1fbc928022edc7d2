/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_QUEUE_KEY_RECOVERY_H
#define KDAPL_DAPL_QUEUE_KEY_RECOVERY_H

#include "dapl/queue/queue.h"

bool kdapl_key_needs_repair(const struct kdapl_wqe *wqe);
void kdapl_key_wqe_ended(struct kdapl_wqe *wqe);
void kdapl_keys_repair(struct kdapl_queue *queue);

#endif
