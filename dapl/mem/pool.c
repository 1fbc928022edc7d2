// SPDX-License-Identifier: GPL-2.0-only
/* Filling and emptying the pool of a PZ. dapl/mr/expose.c uses its keys. */
#include <linux/slab.h>

#include "dapl/mem/memory.h"

/* Gives @key the next place, which stays busy. */
static DAT_RETURN pool_place_key(struct kdapl_pz *pz, u32 place, struct kdapl_memory *key)
{
	struct kdapl_pool_chunk **link = &pz->pool, *chunk;

	for (; place >= BITS_PER_LONG; place -= BITS_PER_LONG)
		link = &(*link)->next;
	chunk = *link ?: kzalloc(sizeof(*chunk), GFP_KERNEL);
	if (!chunk)
		return OUT_OF(MEMORY);
	if (!*link) {
		chunk->busy = ULONG_MAX;
		/* Pairs with READ_ONCE() in expose_take_key(). */
		smp_store_release(link, chunk);
	}
	chunk->keys[place] = key;
	key->pooled.chunk = chunk;
	key->pooled.index = place;
	return DAT_SUCCESS;
}

/* For a key that no peer can use */
static void pool_free_key(struct kdapl_memory *key)
{
	kdapl_memory_revoke(key);
	kdapl_memory_destroy(key);
}

static DAT_RETURN pool_add_keys(struct kdapl_pz *pz, u32 count, u32 pages, unsigned long creator)
{
	struct kdapl_memory *key, *next;
	DAT_RETURN ret = DAT_SUCCESS;
	LIST_HEAD(keys);
	u32 i;

	for (i = 0; i < count && !ret; i++) {
		key = kdapl_memory_alloc(pz->object.ia, pz, KDAPL_LMR_POOLED, creator);
		if (key)
			list_add(&key->pooled.link, &keys);
		ret = !key ? OUT_OF(MEMORY) : kdapl_key_create(key->key, pages) ?:
		      pool_place_key(pz, pz->pool_size + i, key);
		cond_resched();
	}
	list_for_each_entry_safe(key, next, &keys, pooled.link) {
		if (ret) {
			pool_free_key(key);
			continue;
		}
		/* There a removal of the device and a close find it. */
		kdapl_object_list(&key->object);
		kdapl_pool_put(&key->pooled);
		pz->pool_size++;
	}
	return ret;
}

DAT_RETURN dat_pz_add_keys(DAT_PZ_HANDLE handle, DAT_COUNT count, DAT_COUNT pages)
{
	struct kdapl_pz *pz __free(kdapl_leave) = kdapl_enter(handle, PZ);

	if (!pz)
		return kdapl_result(BAD_HANDLE(PZ));
	if (count <= 0)
		return kdapl_result(BAD_ARG(2));
	if (pages <= 0 || pages > pz->object.ia->hca.limits.max_key_pages)
		return kdapl_result(BAD_ARG(3));
	if (count > min_t(u32, pz->object.ia->attr.max_lmrs, KDAPL_MAX_OBJECTS) - pz->pool_size)
		return kdapl_result(OUT_OF(MEMORY_REGION));
	return kdapl_result(pool_add_keys(pz, count, pages, _RET_IP_));
}
EXPORT_SYMBOL_GPL(dat_pz_add_keys);

/* Takes back the @keys of an EP that is being freed, and has no WQE left. Without ia->mutex. */
void kdapl_pool_revoke(struct kdapl_pz *pz, struct list_head *keys)
{
	struct kdapl_memory *memory, *next;
	bool dropped = false;

	kdapl_mutex_lock(&pz->key_mutex);
	list_for_each_entry(memory, keys, pooled.link)
		dropped |= kdapl_key_drop_mr(memory->key, &memory->key->serial);
	kdapl_mutex_unlock(&pz->key_mutex);
	if (dropped)
		kdapl_mr_barrier(&pz->object.ia->hca);

	kdapl_mutex_lock(&pz->key_mutex);
	list_for_each_entry_safe(memory, next, keys, pooled.link) {
		list_del(&memory->pooled.link);
		if (READ_ONCE(memory->key->reg_posted))
			kdapl_key_replace_mr(memory->key);
		spin_lock_irq(&memory->lock);
		memory->pooled.given_back = true;
		kdapl_key_release(memory->key);
		spin_unlock_irq(&memory->lock);
	}
	kdapl_mutex_unlock(&pz->key_mutex);
}

/* For a PZ without EPs. A close frees the keys with the other LMRs instead. */
void kdapl_pool_free_keys(struct kdapl_pz *pz)
{
	struct kdapl_pool_chunk *chunk = pz->pool;
	u32 i;

	for (i = 0; i < pz->pool_size; i++) {
		if (i && !(i % BITS_PER_LONG))
			chunk = chunk->next;
		pool_free_key(chunk->keys[i % BITS_PER_LONG]);
		cond_resched();
	}
}

void kdapl_pool_free_chunks(struct kdapl_pz *pz)
{
	struct kdapl_pool_chunk *chunk;

	while ((chunk = pz->pool)) {
		pz->pool = chunk->next;
		kfree(chunk);
	}
}
