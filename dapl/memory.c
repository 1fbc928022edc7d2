// SPDX-License-Identifier: GPL-2.0-only
/* The life of an LMR or RMR. */
#include <linux/slab.h>

#include "dapl/memory.h"

struct kdapl_memory *kdapl_memory_alloc(struct kdapl_ia *ia, struct kdapl_pz *pz,
					enum kdapl_memory_kind kind, unsigned long creator)
{
	DAT_HANDLE_TYPE type = kind == KDAPL_RMR ? DAT_HANDLE_TYPE_RMR : DAT_HANDLE_TYPE_LMR;
	struct kdapl_memory *memory = kdapl_object_alloc(ia, type, sizeof(*memory), creator);
	int i;

	if (!memory)
		return NULL;
	spin_lock_init(&memory->lock);
	seqcount_spinlock_init(&memory->seq, &memory->lock);
	memory->kind = kind;
	/* Only a close frees it, so its users need no record. */
	memory->many_users = kind == KDAPL_LMR_RESERVED;
	memory->pz = pz;
	kdapl_use(pz);
	for (i = 0; i < ARRAY_SIZE(memory->keys); i++) {
		memory->keys[i].memory = memory;
		INIT_LIST_HEAD(&memory->keys[i].link);
	}
	memory->key = memory->keys;
	return memory;
}

/* From here on no post can name it. Completions still find it, to sync. */
bool kdapl_memory_retire(struct kdapl_memory *memory, bool force)
{
	bool retired;

	spin_lock_irq(&memory->lock);
	retired = kdapl_object_retire(&memory->object, force);
	if (retired)
		kdapl_memory_forbid(memory);
	spin_unlock_irq(&memory->lock);
	return retired;
}

/* Frees the MRs. Returns true if kdapl_mr_barrier() is needed. */
bool kdapl_memory_revoke(struct kdapl_memory *memory)
{
	bool reachable = false;
	int i;

	if (!memory->pz)
		return false;
	kdapl_mutex_lock(&memory->pz->key_mutex);
	for (i = 0; i < ARRAY_SIZE(memory->keys); i++) {
		reachable |= kdapl_key_drop_mr(&memory->keys[i]);
		list_del_init(&memory->keys[i].link);
	}
	kdapl_mutex_unlock(&memory->pz->key_mutex);
	return reachable;
}

/* For revoked memory */
void kdapl_memory_unmap(struct kdapl_memory *memory)
{
	int i;

	spin_lock_irq(&memory->lock);
	for (i = 0; i < ARRAY_SIZE(memory->keys); i++)
		if (memory->keys[i].state != KDAPL_KEY_FREE)
			kdapl_key_release(&memory->keys[i]);
	memory->bytes.nents = 0;
	kdapl_region_unmap(&memory->region, &memory->object.ia->hca, false);
	spin_unlock_irq(&memory->lock);
}

/* For revoked memory, published or not */
void kdapl_memory_destroy(struct kdapl_memory *memory)
{
	int i;

	kdapl_memory_unmap(memory);
	for (i = 0; i < ARRAY_SIZE(memory->keys); i++)
		kvfree(memory->keys[i].extent.sgl);
	if (memory->kind != KDAPL_LMR_FAST)
		kvfree(memory->region.sgl);
	kdapl_unuse(memory->pz);
	kdapl_object_remove(&memory->object);
}

DAT_RETURN kdapl_memory_free(struct kdapl_memory *memory)
{
	struct kdapl_ia *ia = memory->object.ia;
	bool reachable;

	if (memory->kind == KDAPL_LMR_RESERVED)
		return FAILURE(RESERVED_LMR);
	if (!kdapl_memory_retire(memory, false))
		return BAD_STATE(LMR_IN_USE);
	kdapl_memory_evict(memory);
	reachable = kdapl_memory_revoke(memory);

	kdapl_ia_unlock(ia);
	if (reachable)
		kdapl_mr_barrier(&ia->hca);
	kdapl_object_await_upcalls(&memory->object);
	kdapl_ia_lock(ia);

	kdapl_memory_destroy(memory);
	return DAT_SUCCESS;
}
