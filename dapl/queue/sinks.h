/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_QUEUE_SINKS_H
#define KDAPL_DAPL_QUEUE_SINKS_H

#include "dapl/queue/queue.h"

struct kdapl_sink {
	struct kdapl_mr mr;
	/* It is in use while the queue holds the WQE at this index. */
	u32 read_index;
	bool used;
};

/* Under queue->lock */
struct kdapl_sinks {
	/* ib_map_mr_sg() keeps nothing of a list, so one serves all. */
	struct scatterlist *sgl;
	u32 count;
	u32 next;
	struct kdapl_sink ring[];
};

int kdapl_sinks_alloc(struct kdapl_queue *queue);
void kdapl_sinks_free(struct kdapl_queue *queue);
struct kdapl_sink *kdapl_sinks_get(struct kdapl_queue *queue, u32 ahead);
void kdapl_sinks_commit(struct kdapl_queue *queue, u32 count);

#endif
