// SPDX-License-Identifier: GPL-2.0-only
/* Syncing the bytes of LMRs and RMRs, for devices that need it. */
#include "dapl/mem/sync.h"
#include "dapl/mem/windows.h"

/* Under RCU. @address is the consumer's. */
void kdapl_memory_sync(struct kdapl_memory *memory, u64 address, u32 length, enum kdapl_sync why)
{
	struct kdapl_hca *hca = &memory->object.ia->hca;
	struct kdapl_sg_cursor from = {};
	unsigned int seq = 0;
	unsigned long flags;
	u32 part;

	if (memory->kind == KDAPL_LMR_RESERVED) {
		if (!kdapl_hca_gone(hca))
			kdapl_dma_sync(hca, address, length, why);
		return;
	}
	for (; length; address += part, length -= part) {
		part = min_t(u32, length, KDAPL_MAX_LOCKED_SYNC);
		spin_lock_irqsave(&memory->lock, flags);
		if (memory->bytes.nents &&
		    kdapl_binding_covers(&memory->binding, address, length)) {
			if (!from.nents || seq != raw_read_seqcount(&memory->seq)) {
				seq = raw_read_seqcount(&memory->seq);
				from = kdapl_memory_cursor(memory, address);
			}
			kdapl_dma_sync_sg(hca, from, part, why);
			if (part < length)
				kdapl_sg_cursor_advance(&from, part);
		} else {
			part = length;
		}
		spin_unlock_irqrestore(&memory->lock, flags);
	}
}

/* Under RCU: syncs the first @length bytes of a buffer that is about to be posted. */
void kdapl_sync_triplets(const DAT_LMR_TRIPLET *segments, int count, u32 length,
			 enum kdapl_sync why)
{
	struct kdapl_memory *lmr;
	u32 part;

	for (; count && length; count--, segments++, length -= part) {
		part = min(length, segments->segment_length);
		lmr = part ? kdapl_lmr_find(segments->lmr_context) : NULL;
		if (lmr)
			kdapl_memory_sync(lmr, segments->virtual_address, part, why);
	}
}

/* Syncs the first @length bytes of a posted buffer. */
void kdapl_sync_segments(struct kdapl_pz *pz, const struct ib_sge *sge, const u32 *contexts,
			 int count, u32 length, enum kdapl_sync why)
{
	struct kdapl_memory *memory;
	int i;

	rcu_read_lock();
	for (i = 0; i < count && length; i++) {
		u32 part = min(length, sge[i].length);

		if (sge[i].lkey == pz->local_key) {
			kdapl_dma_sync(&pz->object.ia->hca, sge[i].addr, part, why);
		} else {
			memory = kdapl_context_find(contexts[i]);
			if (memory)
				kdapl_memory_sync(memory, sge[i].addr, part, why);
		}
		length -= part;
	}
	rcu_read_unlock();
}
