// SPDX-License-Identifier: GPL-2.0-only
/* What the end of a WQE means for the key that it registers or invalidates; see mem/key.h. */
#include "dapl/queue/key_recovery.h"

/* Whether the flush of @wqe would leave its key's state in doubt */
bool kdapl_key_needs_repair(const struct kdapl_wqe *wqe)
{
	struct kdapl_key *key = wqe->key;
	unsigned long flags;
	bool needs;

	spin_lock_irqsave(&key->memory->lock, flags);
	needs = wqe->action != KDAPL_KEY_NOTHING && wqe->serial == key->serial &&
		key->reg_posted;
	spin_unlock_irqrestore(&key->memory->lock, flags);
	return needs;
}

void kdapl_key_wqe_ended(struct kdapl_wqe *wqe)
{
	bool failed = wqe->event.entry.status;
	struct kdapl_key *key = wqe->key;
	struct kdapl_memory *memory = key->memory;

	/* kdapl_memory_free() takes memory->lock after it has seen nothing pending. */
	spin_lock(&memory->lock);
	if (wqe->serial == key->serial && key->state != KDAPL_KEY_FREE &&
	    (wqe->action == KDAPL_KEY_INVALIDATE ||
	     (wqe->action == KDAPL_KEY_REGISTER && failed)))
		kdapl_key_release(key);
	WARN_ON_ONCE(!memory->pending);
	memory->pending--;
	spin_unlock(&memory->lock);
}

/* The key of the next WQE from *@index up to @end that needs a repair, or NULL */
static struct kdapl_key *queue_next_key_to_repair(struct kdapl_queue *queue, u32 *index, u32 end,
						  u32 *serial)
{
	struct kdapl_key *key = NULL;
	struct kdapl_wqe *wqe;

	spin_lock_irq(&queue->lock);
	if ((s32)(*index - READ_ONCE(queue->tail)) < 0)
		*index = READ_ONCE(queue->tail);
	while (!key && (s32)(end - *index) > 0) {
		wqe = kdapl_queue_wqe(queue, (*index)++);
		if (kdapl_wqe_has_key(wqe) && kdapl_key_needs_repair(wqe)) {
			key = wqe->key;
			*serial = wqe->serial;
		}
	}
	spin_unlock_irq(&queue->lock);
	return key;
}

/* NULL if @queue has no WQE left. Otherwise its PZ cannot have changed. */
static struct kdapl_pz *queue_get_pz(struct kdapl_queue *queue, u32 *first, u32 *end)
{
	struct kdapl_pz *pz;

	spin_lock_irq(&queue->lock);
	*first = READ_ONCE(queue->tail);
	*end = queue->head;
	pz = *first != *end ? queue->attr.pz : NULL;
	if (pz)
		kdapl_object_get(&pz->object);
	spin_unlock_irq(&queue->lock);
	return pz;
}

/*
 * From the EP's worker, while the EP has no QP: replaces the MRs that the WQEs
 * leave in doubt, so that all of them can end. Freeing a key takes
 * pz->key_mutex too, so a key that is found under that mutex stays.
 */
void kdapl_keys_repair(struct kdapl_queue *queue)
{
	u32 first, end, index, serial;
	bool dropped = false;
	struct kdapl_key *key;
	struct kdapl_pz *pz;

	pz = queue_get_pz(queue, &first, &end);
	if (!pz)
		return;
	kdapl_mutex_lock(&pz->key_mutex);
	for (index = first; (key = queue_next_key_to_repair(queue, &index, end, &serial));)
		dropped |= kdapl_key_drop_mr(key, &serial);
	kdapl_mutex_unlock(&pz->key_mutex);

	if (dropped) {
		kdapl_mr_barrier(&pz->object.ia->hca);
		kdapl_mutex_lock(&pz->key_mutex);
		for (index = first; (key = queue_next_key_to_repair(queue, &index, end, &serial));)
			kdapl_key_replace_mr(key);
		kdapl_mutex_unlock(&pz->key_mutex);
	}
	kdapl_object_put(&pz->object);
}
