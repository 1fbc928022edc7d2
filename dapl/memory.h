/* SPDX-License-Identifier: GPL-2.0-only */
/* Protection zones, and what LMRs and RMRs have in common. */
#ifndef KDAPL_DAPL_MEMORY_H
#define KDAPL_DAPL_MEMORY_H

#include <linux/overflow.h>
#include <linux/seqlock.h>
#include <linux/sizes.h>
#include <linux/xarray.h>

#include "dapl/ia.h"
#include "openib/mr.h"

#define KDAPL_REMOTE_RIGHTS	(DAT_MEM_PRIV_REMOTE_READ_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG)

/* A sync may be a copy, so a longer one is not made with interrupts off. */
#define KDAPL_MAX_LOCKED_SYNC	SZ_64K
#define KDAPL_MEMORY_USERS	4

struct kdapl_queue;
struct kdapl_record;

struct kdapl_pz {
	struct kdapl_object object;
	/* NULL once the device is gone */
	struct kdapl_pd *pd;
	u32 local_key;
	/* Under the IA's mutex */
	struct list_head eps;

	/* Serialises the making and freeing of MRs, which EP workers do too. */
	struct kdapl_mutex key_mutex;
	/* Keys whose MR could not be replaced yet */
	struct list_head bare_keys;
	struct delayed_work refit_work;
};

/* Memory as the consumer described it, and its mapping for the device */
struct kdapl_region {
	struct scatterlist *sgl;
	int room;
	int nents;
	/* Device segments; 0 while it is not mapped */
	int mapped;
	/* The consumer has done the mapping. */
	bool premapped;
	/* Bytes of the list that come before the region */
	u32 offset;
	u64 length;
	u64 address;
};

enum kdapl_key_state {
	KDAPL_KEY_FREE,
	KDAPL_KEY_BOUND,
	/* Its invalidation is posted. */
	KDAPL_KEY_REVOKING,
};

/* An MR and its present use. Guarded by the lock of its memory object. */
struct kdapl_key {
	struct kdapl_memory *memory;
	struct kdapl_mr mr;
	struct kdapl_extent extent;
	u32 max_pages;
	u32 rkey;
	/* Counts the bindings, so that a late record leaves a newer one alone. */
	u32 serial;
	enum kdapl_key_state state;
	/* The device has been asked to register it. */
	bool exposed;
	/* For an RMR: the LMR whose mapping it covers */
	struct kdapl_memory *lmr;
	/* Under the PZ's key_mutex, while it has no MR */
	struct list_head link;
};

/* What a post needs to know of the memory */
struct kdapl_binding {
	/* Who may use it: a PZ, an EP, or for the reserved LMR the IA */
	DAT_HANDLE scope;
	u64 start;
	u64 length;
	/* From the consumer's addresses to those that go with @lkey */
	u64 delta;
	u32 lkey;
	u32 rkey;
	/* 0 if it is not bound, or is being freed */
	DAT_MEM_PRIV_FLAGS privileges;
};

enum kdapl_memory_kind {
	KDAPL_LMR_PLAIN,
	KDAPL_LMR_RESERVED,
	KDAPL_LMR_FAST,
	KDAPL_RMR,
};

struct kdapl_memory {
	struct kdapl_object object;
	/* Posts read the binding without the lock. */
	seqcount_spinlock_t seq;
	struct kdapl_binding binding;
	/* The EPs that have posted it, which its free visits; if many, it visits all. */
	bool many_users;
	DAT_EP_HANDLE users[KDAPL_MEMORY_USERS];
	/* Guards the keys and all that changes with a binding. */
	spinlock_t lock;

	enum kdapl_memory_kind kind;
	bool ep_scope;
	struct kdapl_pz *pz;
	/* The device segments from the binding's first byte on */
	struct kdapl_sg_cursor bytes;
	struct kdapl_region region;
	/* An RMR alternates between two; @key is the one that was bound last. */
	struct kdapl_key keys[2];
	struct kdapl_key *key;
	/* Records that name a key. All are on one queue. */
	u32 pending;
	struct kdapl_queue *queue;

	/* Only for queries */
	DAT_MEM_TYPE type;
	DAT_REGION_DESCRIPTION description;
	DAT_VLEN described_length;
	DAT_MEM_PRIV_FLAGS asked_privileges;
	DAT_VA_TYPE va_type;
	DAT_LMR_TRIPLET window;
};

static __always_inline struct kdapl_binding kdapl_memory_binding(struct kdapl_memory *memory)
{
	struct kdapl_binding binding;
	unsigned int seq;

	do {
		seq = raw_seqcount_begin(&memory->seq);
		binding = memory->binding;
	} while (read_seqcount_retry(&memory->seq, seq));
	return binding;
}

static __always_inline void kdapl_memory_bind(struct kdapl_memory *memory,
					      const struct kdapl_binding *binding)
{
	lockdep_assert_held(&memory->lock);

	write_seqcount_begin(&memory->seq);
	memory->binding = *binding;
	write_seqcount_end(&memory->seq);
}

/* Refuses new posts. The range stays, for the syncs of what was posted before. */
static inline void kdapl_memory_forbid(struct kdapl_memory *memory)
{
	lockdep_assert_held(&memory->lock);

	write_seqcount_begin(&memory->seq);
	memory->binding.privileges = 0;
	write_seqcount_end(&memory->seq);
}

static inline bool kdapl_range_covers(u64 start, u64 size, u64 address, u64 length)
{
	u64 end;

	/* Below the start, the offset wraps round to beyond the size. */
	if (check_add_overflow(address - start, length, &end))
		return false;
	return likely(end <= size);
}

static inline bool kdapl_binding_covers(const struct kdapl_binding *binding, u64 address,
					u32 length)
{
	return kdapl_range_covers(binding->start, binding->length, address, length);
}

/* Under RCU */
static __always_inline struct kdapl_memory *kdapl_lmr_find(DAT_LMR_CONTEXT context)
{
	struct kdapl_object *object = kdapl_context_find(context);

	if (unlikely(!object || object->type != DAT_HANDLE_TYPE_LMR))
		return NULL;
	return container_of(object, struct kdapl_memory, object);
}

void kdapl_memory_add_user(struct kdapl_memory *memory, DAT_EP_HANDLE ep);

/* Under RCU and the lock of a queue of @ep, before a post looks at the binding */
static __always_inline void kdapl_memory_note_user(struct kdapl_memory *memory, DAT_EP_HANDLE ep)
{
	if (READ_ONCE(memory->users[0]) != ep && !READ_ONCE(memory->many_users))
		kdapl_memory_add_user(memory, ep);
}

static inline bool kdapl_sync_is_long(u64 length)
{
	return length > KDAPL_MAX_LOCKED_SYNC;
}

/* What a region really allows when the consumer has asked for @privileges */
static inline DAT_MEM_PRIV_FLAGS kdapl_granted(DAT_MEM_PRIV_FLAGS privileges)
{
	if (privileges & DAT_MEM_PRIV_REMOTE_WRITE_FLAG)
		privileges |= DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
	return privileges | DAT_MEM_PRIV_LOCAL_READ_FLAG;
}

struct kdapl_pd *kdapl_pz_leave_device(struct kdapl_pz *pz);
void kdapl_pz_close_pd(struct kdapl_ia *ia, struct kdapl_pd *pd);
void kdapl_pz_destroy(struct kdapl_pz *pz);

DAT_RETURN kdapl_check_mem_type(DAT_MEM_TYPE type);
DAT_RETURN kdapl_region_describe(struct kdapl_region *region, struct kdapl_ia *ia,
				 DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION description,
				 DAT_VLEN length, bool keyed);
int kdapl_region_alloc(struct kdapl_region *region, int entries);
int kdapl_region_map(struct kdapl_region *region, struct kdapl_hca *hca);
void kdapl_region_unmap(struct kdapl_region *region, struct kdapl_hca *hca, bool copy_back);
bool kdapl_region_contiguous(const struct kdapl_region *region);

struct kdapl_memory *kdapl_memory_alloc(struct kdapl_ia *ia, struct kdapl_pz *pz,
					enum kdapl_memory_kind kind, unsigned long creator);
bool kdapl_memory_retire(struct kdapl_memory *memory, bool force);
bool kdapl_memory_revoke(struct kdapl_memory *memory);
void kdapl_memory_unmap(struct kdapl_memory *memory);
void kdapl_memory_destroy(struct kdapl_memory *memory);
void kdapl_memory_evict(struct kdapl_memory *memory);
DAT_RETURN kdapl_memory_free(struct kdapl_memory *memory);
void kdapl_memory_sync(struct kdapl_memory *memory, u64 address, u32 length,
		       enum kdapl_sync why);
void kdapl_sync_triplets(const DAT_LMR_TRIPLET *segments, int count, u32 length,
			 enum kdapl_sync why);
void kdapl_sync_segments(struct kdapl_pz *pz, const struct ib_sge *sge, const u32 *contexts,
			 int count, u32 length, enum kdapl_sync why);
struct kdapl_memory *kdapl_lmr_create_reserved(struct kdapl_ia *ia);

DAT_RETURN kdapl_key_create(struct kdapl_key *key, u32 max_pages);
bool kdapl_key_drop_mr(struct kdapl_key *key);
void kdapl_key_release(struct kdapl_key *key);
void kdapl_keys_refit(struct work_struct *work);
struct kdapl_key *kdapl_key_find(struct kdapl_pz *pz, u32 rkey);
void kdapl_key_invalidated(struct kdapl_pz *pz, u32 rkey);
bool kdapl_key_needs_repair(const struct kdapl_record *record);
void kdapl_key_record_ended(struct kdapl_record *record);
void kdapl_keys_repair(struct kdapl_queue *queue);

#endif
