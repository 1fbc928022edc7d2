// SPDX-License-Identifier: GPL-2.0-only
/*
 * The life of a remote key. An MR is mapped only while it is known to be
 * invalid; when a failure leaves that in doubt, it is replaced.
 */
#include <linux/slab.h>

#include "dapl/key.h"

#define REFIT_INTERVAL	(HZ / 10)

static int fit_mr(struct kdapl_key *key)
{
	struct kdapl_memory *memory = key->memory;
	struct kdapl_pz *pz = memory->pz;
	struct kdapl_mr mr = {};
	int err;

	lockdep_assert_held(&pz->key_mutex.mutex);

	if (kdapl_ia_gone(pz->object.ia))
		return -ENODEV;
	err = kdapl_mr_alloc(&mr, pz->pd, key->max_pages);
	if (err)
		return err;
	err = xa_err(xa_store(&pz->object.ia->keys, kdapl_rkey_index(kdapl_mr_rkey(&mr)), key,
			      GFP_KERNEL));
	if (err) {
		kdapl_mr_free(&mr);
		return err;
	}
	spin_lock_irq(&memory->lock);
	key->mr = mr;
	spin_unlock_irq(&memory->lock);
	return 0;
}

DAT_RETURN kdapl_key_create(struct kdapl_key *key, u32 max_pages)
{
	struct kdapl_pz *pz = key->memory->pz;
	int err;

	key->max_pages = max_pages;
	key->extent.sgl = kvmalloc_array(max_pages, sizeof(*key->extent.sgl), GFP_KERNEL);
	if (!key->extent.sgl)
		return OUT_OF(MEMORY);
	sg_init_table(key->extent.sgl, max_pages);

	kdapl_mutex_lock(&pz->key_mutex);
	err = fit_mr(key);
	kdapl_mutex_unlock(&pz->key_mutex);
	if (err == -ENODEV)
		return OUT_OF(DEVICE);
	return err ? OUT_OF(MEMORY_REGION) : DAT_SUCCESS;
}

/* With a @serial, only while that binding is exposed: a peer may have ended it. */
static bool drop_mr(struct kdapl_key *key, const u32 *serial)
{
	struct kdapl_memory *memory = key->memory;
	struct kdapl_mr mr = {};
	bool reachable;

	lockdep_assert_held(&memory->pz->key_mutex.mutex);

	spin_lock_irq(&memory->lock);
	reachable = key->exposed && (!serial || *serial == key->serial);
	if (reachable || !serial)
		swap(mr, key->mr);
	spin_unlock_irq(&memory->lock);

	if (mr.mr)
		xa_erase(&memory->object.ia->keys, kdapl_rkey_index(kdapl_mr_rkey(&mr)));
	kdapl_mr_free(&mr);
	return reachable;
}

/*
 * Returns true if a peer could reach memory through it. That holds until somebody
 * has passed kdapl_mr_barrier(), also if the MR was taken away before.
 */
bool kdapl_key_drop_mr(struct kdapl_key *key)
{
	return drop_mr(key, NULL);
}

static void refit(struct kdapl_pz *pz)
{
	struct kdapl_key *key, *next;

	list_for_each_entry_safe(key, next, &pz->bare_keys, link) {
		int err = fit_mr(key);

		if (err && err != -ENODEV) {
			queue_delayed_work(kdapl_wq, &pz->refit_work, REFIT_INTERVAL);
			return;
		}
		list_del_init(&key->link);
	}
}

void kdapl_keys_refit(struct work_struct *work)
{
	struct kdapl_pz *pz = container_of(to_delayed_work(work), struct kdapl_pz, refit_work);

	kdapl_mutex_lock(&pz->key_mutex);
	refit(pz);
	kdapl_mutex_unlock(&pz->key_mutex);
}

/* The key is invalid. Ends its binding, under the lock of its memory. */
void kdapl_key_release(struct kdapl_key *key)
{
	struct kdapl_memory *memory = key->memory;

	key->state = KDAPL_KEY_FREE;
	key->exposed = false;
	if (memory->kind == KDAPL_LMR_PLAIN)
		return;

	kdapl_unuse(key->lmr);
	key->lmr = NULL;
	if (key != memory->key)
		return;
	kdapl_memory_bind(memory, &(struct kdapl_binding) {});
	memory->bytes.nents = 0;
	kdapl_region_unmap(&memory->region, &memory->object.ia->hca,
			   memory->asked_privileges & DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
}

/* Under RCU: the key with the same MR as @rkey, in any zone of @pz's IA, or NULL */
struct kdapl_key *kdapl_key_find(struct kdapl_pz *pz, u32 rkey)
{
	return xa_load(&pz->object.ia->keys, kdapl_rkey_index(rkey));
}

/* A peer has done it. */
void kdapl_key_invalidated(struct kdapl_pz *pz, u32 rkey)
{
	struct kdapl_key *key;

	rcu_read_lock();
	key = kdapl_key_find(pz, rkey);
	if (key) {
		spin_lock(&key->memory->lock);
		/* Without an MR it is in the hands of a repair or a free. */
		if (key->rkey == rkey && key->exposed && key->mr.mr)
			kdapl_key_release(key);
		spin_unlock(&key->memory->lock);
	}
	rcu_read_unlock();
}

/* Under RCU. An EP that has lost its connection has lost its claim too. */
bool kdapl_key_is_claimed(const struct kdapl_memory *memory)
{
	struct kdapl_ep *owner = kdapl_find(memory->binding.scope, EP);

	return owner && READ_ONCE(owner->state) == DAT_EP_STATE_CONNECTED;
}

/* Whether the flush of @record would leave its key's state in doubt */
bool kdapl_key_needs_repair(const struct kdapl_record *record)
{
	struct kdapl_key *key = record->key;
	unsigned long flags;
	bool needs;

	spin_lock_irqsave(&key->memory->lock, flags);
	needs = record->action != KDAPL_KEY_NOTHING && record->serial == key->serial &&
		key->exposed;
	spin_unlock_irqrestore(&key->memory->lock, flags);
	return needs;
}

void kdapl_key_record_ended(struct kdapl_record *record)
{
	bool failed = record->event.entry.status;
	struct kdapl_key *key = record->key;
	struct kdapl_memory *memory = key->memory;

	/* A free that sees nothing pending takes the lock before it goes on. */
	spin_lock(&memory->lock);
	if (record->serial == key->serial && key->state != KDAPL_KEY_FREE &&
	    (record->action == KDAPL_KEY_INVALIDATE ||
	     (record->action == KDAPL_KEY_REGISTER && failed)))
		kdapl_key_release(key);
	memory->pending--;
	spin_unlock(&memory->lock);
}

/* The key of the next record from *@index up to @end that needs a repair, or NULL */
static struct kdapl_key *next_doubted(struct kdapl_queue *queue, u32 *index, u32 end, u32 *serial)
{
	struct kdapl_key *key = NULL;
	struct kdapl_record *record;

	spin_lock_irq(&queue->lock);
	if ((s32)(*index - READ_ONCE(queue->tail)) < 0)
		*index = READ_ONCE(queue->tail);
	while (!key && (s32)(end - *index) > 0) {
		record = kdapl_record_at(queue, (*index)++);
		if (kdapl_record_has_key(record) && kdapl_key_needs_repair(record)) {
			key = record->key;
			*serial = record->serial;
		}
	}
	spin_unlock_irq(&queue->lock);
	return key;
}

/* For a key that has lost its MR, once no peer can reach memory through that */
static void replace_mr(struct kdapl_key *key)
{
	struct kdapl_pz *pz = key->memory->pz;
	int err;

	/* Before the record can end, so that its event finds the key ready */
	err = fit_mr(key);
	if (err && err != -ENODEV) {
		list_move_tail(&key->link, &pz->bare_keys);
		queue_delayed_work(kdapl_wq, &pz->refit_work, REFIT_INTERVAL);
	}
	spin_lock_irq(&key->memory->lock);
	key->exposed = false;
	spin_unlock_irq(&key->memory->lock);
}

/* NULL if @queue has no record left. Otherwise its zone cannot have changed. */
static struct kdapl_pz *get_zone(struct kdapl_queue *queue, u32 *first, u32 *end)
{
	struct kdapl_pz *pz;

	spin_lock_irq(&queue->lock);
	*first = READ_ONCE(queue->tail);
	*end = queue->head;
	pz = *first != *end ? queue->shape.pz : NULL;
	if (pz)
		kdapl_object_get(&pz->object);
	spin_unlock_irq(&queue->lock);
	return pz;
}

/*
 * From the EP's worker, while it has no QP: replaces the MRs that its records
 * leave in doubt, so that all of them can end. Freeing a key takes the mutex too,
 * so one that is found under it stays.
 */
void kdapl_keys_repair(struct kdapl_queue *queue)
{
	u32 first, end, index, serial;
	bool dropped = false;
	struct kdapl_key *key;
	struct kdapl_pz *pz;

	pz = get_zone(queue, &first, &end);
	if (!pz)
		return;
	kdapl_mutex_lock(&pz->key_mutex);
	for (index = first; (key = next_doubted(queue, &index, end, &serial));)
		dropped |= drop_mr(key, &serial);
	kdapl_mutex_unlock(&pz->key_mutex);

	if (dropped) {
		kdapl_mr_barrier(&pz->object.ia->hca);
		kdapl_mutex_lock(&pz->key_mutex);
		for (index = first; (key = next_doubted(queue, &index, end, &serial));)
			replace_mr(key);
		kdapl_mutex_unlock(&pz->key_mutex);
	}
	kdapl_object_put(&pz->object);
}
