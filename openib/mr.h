/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_MR_H
#define KDAPL_OPENIB_MR_H

#include <linux/kref.h>

#include "openib/dma.h"
#include "openib/mutex.h"

struct kdapl_loopback;

/* Counted, because an abandoned connection attempt can outlive its PZ. */
struct kdapl_pd {
	struct ib_pd *pd;
	/* Never registered; see kdapl_wr_marker(). */
	struct ib_mr *marker;
	struct kdapl_hca *hca;
	struct kref ref;

	/* Guards the rest. Only kdapl_loopback_register() takes it. */
	struct kdapl_mutex loopback_mutex;
	struct kdapl_loopback *loopback;
	/* How often the connection has let a registration down, and how it last did */
	unsigned int loopback_failures;
	int loopback_err;
};

/* A fast-registration MR, and what its next registration will ask for */
struct kdapl_mr {
	struct ib_mr *mr;
	int access;
};

/* Device segments without a gap, which one key can cover */
struct kdapl_extent {
	struct scatterlist *sgl;
	int nents;
	u32 length;
};

struct kdapl_pd *kdapl_pd_create(struct kdapl_hca *hca);
void kdapl_pd_close(struct kdapl_pd *pd);
void kdapl_pd_put(struct kdapl_pd *pd);

static inline struct kdapl_pd *kdapl_pd_get(struct kdapl_pd *pd)
{
	kref_get(&pd->ref);
	return pd;
}

/* Covers every device address, for local access only. */
static inline u32 kdapl_pd_local_key(const struct kdapl_pd *pd)
{
	return pd->pd->local_dma_lkey;
}

void __kdapl_extent_cut(struct kdapl_extent *extent, struct kdapl_sg_cursor *from,
			u32 max_length, u32 max_pages);

/* Small I/O is one segment that fits, which needs no walk. */
static __always_inline void kdapl_extent_cut(struct kdapl_extent *extent,
					     struct kdapl_sg_cursor *from, u32 max_length,
					     u32 max_pages)
{
	if (from->nents == 1 && !from->offset) {
		dma_addr_t address = sg_dma_address(from->sg);
		u32 size = sg_dma_len(from->sg);

		if (size && size <= max_length &&
		    (u64)size + offset_in_page(address) <= (u64)max_pages << PAGE_SHIFT) {
			sg_dma_address(extent->sgl) = address;
			sg_dma_len(extent->sgl) = size;
			extent->nents = 1;
			extent->length = size;
			from->nents = 0;
			return;
		}
	}
	__kdapl_extent_cut(extent, from, max_length, max_pages);
}

int kdapl_mr_alloc(struct kdapl_mr *mr, struct kdapl_pd *pd, u32 max_pages);
void kdapl_mr_free(struct kdapl_mr *mr);
void kdapl_mr_barrier(struct kdapl_hca *hca);
int kdapl_mr_map(struct kdapl_mr *mr, const struct kdapl_extent *extent, u64 address,
		 DAT_MEM_PRIV_FLAGS privileges);

static inline u32 kdapl_mr_lkey(const struct kdapl_mr *mr)
{
	return mr->mr->lkey;
}

static inline u32 kdapl_mr_rkey(const struct kdapl_mr *mr)
{
	return mr->mr->rkey;
}

/* The part of a key that names the MR and stays the same across bindings */
static inline u32 kdapl_rkey_index(u32 rkey)
{
	return rkey >> 8;
}

#endif
