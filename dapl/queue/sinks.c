// SPDX-License-Identifier: GPL-2.0-only
/*
 * On iWARP the peer writes the sink of a Read, which therefore needs a remote key. These are the
 * keys of dat_ep_post_rdma_sg(). The Read itself invalidates its key, and WQEs end in order, so
 * the keys form a ring. They belong to one connection, since a flush leaves their state in doubt.
 */
#include <linux/slab.h>

#include "dapl/queue/sinks.h"

/* From the EP's worker, before the queue starts. Call kdapl_sinks_free() also after an error. */
int kdapl_sinks_alloc(struct kdapl_queue *queue)
{
	const struct kdapl_sg_attr *attr = &queue->attr.sg;
	struct kdapl_sinks *sinks;
	int err = 0;

	if (!attr->sinks)
		return 0;
	sinks = kvzalloc(struct_size(sinks, ring, attr->sinks), GFP_KERNEL);
	if (!sinks)
		return -ENOMEM;
	queue->sinks = sinks;
	sinks->sgl = kvmalloc_array(attr->sink_pages, sizeof(*sinks->sgl), GFP_KERNEL);
	if (!sinks->sgl)
		return -ENOMEM;
	sg_init_table(sinks->sgl, attr->sink_pages);
	while (!err && sinks->count < attr->sinks)
		err = kdapl_mr_alloc(&sinks->ring[sinks->count++].mr, queue->attr.pz->pd,
				     attr->sink_pages, false);
	return err;
}

/* From the EP's worker, once the QP has gone. It revokes the keys ahead of their flush events. */
void kdapl_sinks_free(struct kdapl_queue *queue)
{
	struct kdapl_sinks *sinks = queue->sinks;
	u32 i;

	if (!sinks)
		return;
	queue->sinks = NULL;
	for (i = 0; i < sinks->count; i++)
		kdapl_mr_free(&sinks->ring[i].mr);
	if (kdapl_queue_outstanding(queue))
		kdapl_mr_barrier(queue->hca);
	kvfree(sinks->sgl);
	kvfree(sinks);
}

/* The sink @ahead places beyond the next, or NULL if that is in use */
struct kdapl_sink *kdapl_sinks_get(struct kdapl_queue *queue, u32 ahead)
{
	struct kdapl_sinks *sinks = queue->sinks;
	struct kdapl_sink *sink = &sinks->ring[(sinks->next + ahead) % sinks->count];
	/* Pairs with the release in queue_retire(), after the Read's completion. */
	u32 tail = smp_load_acquire(&queue->tail);

	lockdep_assert_held(&queue->lock);

	if (ahead >= sinks->count || (sink->used && sink->read_index - tail < queue->head - tail))
		return NULL;
	sink->used = false;
	return sink;
}

/* The next @count sinks have their read_index, and their post is accepted. */
void kdapl_sinks_commit(struct kdapl_queue *queue, u32 count)
{
	struct kdapl_sinks *sinks = queue->sinks;

	while (count--) {
		sinks->ring[sinks->next].used = true;
		sinks->next = (sinks->next + 1) % sinks->count;
	}
}
