// SPDX-License-Identifier: GPL-2.0-only
/* The life of an LMR or RMR. */
#include <linux/slab.h>

#include "dapl/mem/windows.h"

void kdapl_memory_init_key(struct kdapl_memory *memory, struct kdapl_key *key)
{
	key->memory = memory;
	INIT_LIST_HEAD(&key->link);
}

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
	/* Only dat_ia_close() frees the reserved LMR, so its users need not be tracked. */
	memory->many_users = kind == KDAPL_LMR_RESERVED;
	memory->pz = pz;
	/* The pool goes with its PZ. */
	if (kind != KDAPL_LMR_POOLED)
		kdapl_use(pz);
	for (i = 0; i < ARRAY_SIZE(memory->keys); i++)
		kdapl_memory_init_key(memory, &memory->keys[i]);
	memory->key = memory->keys;
	return memory;
}

/* Under RCU and a queue->lock of @ep, before a post looks at the binding */
void kdapl_memory_add_user(struct kdapl_memory *memory, DAT_EP_HANDLE ep)
{
	DAT_EP_HANDLE *user, *vacant = NULL;

	for (user = memory->users; user < memory->users + KDAPL_MEMORY_USERS; user++)
		if (READ_ONCE(*user) == ep)
			return;

	spin_lock(&memory->lock);
	for (user = memory->users; user < memory->users + KDAPL_MEMORY_USERS && !vacant; user++)
		if (*user == ep || !kdapl_handle_find(*user))
			vacant = user;
	/* kdapl_memory_free() may have read @users already. The post will find the binding gone. */
	if (!kdapl_object_dying(&memory->object)) {
		if (vacant)
			WRITE_ONCE(*vacant, ep);
		else
			WRITE_ONCE(memory->many_users, true);
	}
	spin_unlock(&memory->lock);
}

/* From here on no post can name @memory. Completions still find it for their DMA syncs. */
bool kdapl_memory_mark_dying(struct kdapl_memory *memory, bool force)
{
	bool marked;

	spin_lock_irq(&memory->lock);
	marked = kdapl_object_mark_dying(&memory->object, force);
	if (marked)
		kdapl_memory_forbid(memory);
	spin_unlock_irq(&memory->lock);
	return marked;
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
		reachable |= kdapl_key_drop_mr(&memory->keys[i], NULL);
		list_del_init(&memory->keys[i].link);
	}
	for (i = 0; memory->windows && i < memory->windows->count; i++) {
		reachable |= kdapl_key_drop_mr(&memory->windows->at[i].key, NULL);
		cond_resched();
	}
	kdapl_mutex_unlock(&memory->pz->key_mutex);
	return reachable;
}

/* Call kdapl_memory_revoke() first. */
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

/* @memory, published or not, must have no MRs left. */
void kdapl_memory_destroy(struct kdapl_memory *memory)
{
	int i;

	kdapl_memory_unmap(memory);
	for (i = 0; i < ARRAY_SIZE(memory->keys); i++)
		kvfree(memory->keys[i].extent.sgl);
	if (memory->kind != KDAPL_LMR_FAST)
		kvfree(memory->region.sgl);
	/* kdapl_key_find() may have returned one of its keys. */
	if (memory->windows)
		kvfree_rcu(memory->windows, rcu);
	if (memory->kind != KDAPL_LMR_POOLED)
		kdapl_unuse(memory->pz);
	kdapl_object_remove(&memory->object);
}
