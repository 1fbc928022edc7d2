/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The life of a remote key. An MR may be mapped only while the device is known to hold it
 * invalid, so each state says what is known:
 *
 *   FREE --(1)--> BOUND --(2)--> REVOKING --(3)--> FREE
 *                   \----------------(4)----------^
 *
 * (1) A bind maps the MR, takes the next rkey and @serial, and posts IB_WR_REG_MR.
 *     @reg_posted is set when the device gets that request. From then on a peer may
 *     reach the memory, whatever becomes of the completion.
 * (2) An invalidation is posted. New posts can no longer name the binding.
 * (3) The invalidation has completed, and kdapl_key_release() unmaps what the bind mapped.
 * (4) A peer's Send has invalidated the key, or its registration has failed.
 *
 * If the WQE of (1) or (2) is flushed while @reg_posted is set, nobody knows the MR's
 * state. The EP's worker then replaces the MR before that WQE ends; see
 * dapl/queue/key_recovery.c. A free, and the removal of the device, deregister the MR in
 * any state. A WQE acts on its key only if @serial is still that of its own binding.
 */
#ifndef KDAPL_DAPL_MEM_KEY_H
#define KDAPL_DAPL_MEM_KEY_H

#include "dapl/mem/pz.h"
#include "openib/mr.h"

enum kdapl_key_state {
	KDAPL_KEY_FREE,
	KDAPL_KEY_BOUND,
	/* Its invalidation is posted. */
	KDAPL_KEY_REVOKING,
};

/* An MR and its present use. Guarded by @memory->lock. */
struct kdapl_key {
	struct kdapl_memory *memory;
	struct kdapl_mr mr;
	struct kdapl_extent extent;
	u32 max_pages;
	/* For kdapl_extent_cut() */
	u32 page_sizes;
	u32 rkey;
	/* Counts the bindings, so that a late WQE leaves a newer one alone. */
	u32 serial;
	enum kdapl_key_state state;
	/* The device has been asked to register it. */
	bool reg_posted;
	/* For an RMR: the LMR whose mapping it covers */
	struct kdapl_memory *lmr;
	/* In pz->keys_without_mr, under pz->key_mutex */
	struct list_head link;
};

DAT_RETURN kdapl_key_create(struct kdapl_key *key, u32 max_pages);
bool kdapl_key_drop_mr(struct kdapl_key *key, const u32 *serial);
void kdapl_key_replace_mr(struct kdapl_key *key);
void kdapl_key_release(struct kdapl_key *key);
void kdapl_keys_realloc_work(struct work_struct *work);
struct kdapl_key *kdapl_key_find(struct kdapl_pz *pz, u32 rkey);
void kdapl_key_invalidated(struct kdapl_pz *pz, u32 rkey);

#endif
