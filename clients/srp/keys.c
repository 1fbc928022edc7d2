// SPDX-License-Identifier: GPL-2.0-only
/*
 * A channel's keys. Most commands take one. A command takes more if it is longer
 * than a key, or if bounce buffers have put gaps into its data.
 */
#include <scsi/scsi_cmnd.h>

#include "channel.h"

#define CHAINED	(DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_DEFER_FLAG)

/* The channel is down. The LMRs go when the adapter is closed. */
DAT_RETURN ksrp_keys_create(struct ksrp_channel *ch, DAT_PZ_HANDLE pz)
{
	struct ksrp_key *key;
	DAT_RETURN ret;

	INIT_HLIST_HEAD(&ch->idle_keys);
	ch->nr_idle_keys = ksrp_shape_keys(ch->shape);
	for (key = ch->keys; key < ch->keys + ch->nr_idle_keys; key++) {
		ret = dat_lmr_allocate(ch->ia, pz, ch->shape->key_pages, DAT_LMR_SCOPE_PZ,
				       &key->lmr);
		if (ret)
			return ret;
		hlist_add_head(&key->node, &ch->idle_keys);
	}
	return DAT_SUCCESS;
}

/*
 * Queues the registration of the task's data, for its Send to take along. Returns the
 * number of @pieces, -EMSGSIZE if that would be too many, or the error of a post.
 */
int ksrp_keys_bind(struct ksrp_channel *ch, struct ksrp_task *task, DAT_RMR_TRIPLET *pieces)
{
	unsigned int most = min(ch->shape->command_keys, ch->login_rsp.max_descriptors);
	struct scatterlist *sg = scsi_sglist(task->scmd);
	DAT_COUNT left = task->mapping.nents, covered;
	DAT_MEM_PRIV_FLAGS rights = task->scmd->sc_data_direction == DMA_TO_DEVICE ?
				    DAT_MEM_PRIV_READ_FLAG : DAT_MEM_PRIV_WRITE_FLAG;
	struct ksrp_key *key;
	int count = 0;
	u32 offset = 0;
	DAT_RETURN ret;

	lockdep_assert_held(&ch->lock);
	while (count < most) {
		key = hlist_entry(ch->idle_keys.first, struct ksrp_key, node);
		ret = dat_lmr_fmr_sg(key->lmr, ch->ep, sg, left, &offset, rights,
				     (DAT_DTO_COOKIE){ .as_ptr = task }, CHAINED, &pieces[count++],
				     &covered);
		if (unlikely(ret))
			return dat_to_errno(ret);

		ch->nr_idle_keys--;
		hlist_del(&key->node);
		hlist_add_head(&key->node, &task->keys);
		left -= covered;
		if (likely(!left))
			return count;
		while (covered--)
			sg = sg_next(sg);
	}
	return -EMSGSIZE;
}

/* The last invalidation reports for all, with the task as its cookie. */
DAT_RETURN ksrp_keys_invalidate(struct ksrp_channel *ch, struct ksrp_task *task)
{
	struct ksrp_key *key;
	DAT_RETURN ret;

	lockdep_assert_held(&ch->lock);
	hlist_for_each_entry(key, &task->keys, node) {
		ret = dat_lmr_invalidate(key->lmr, ch->ep, (DAT_DTO_COOKIE){ .as_ptr = task },
					 key->node.next ? CHAINED : DAT_COMPLETION_DEFAULT_FLAG);
		if (unlikely(ret))
			return ret;
	}
	return DAT_SUCCESS;
}

/* Takes back the keys of a task, which must be invalid. */
void ksrp_keys_recycle(struct ksrp_channel *ch, struct ksrp_task *task)
{
	struct hlist_node *next;
	struct ksrp_key *key;

	lockdep_assert_held(&ch->lock);
	hlist_for_each_entry_safe(key, next, &task->keys, node) {
		hlist_add_head(&key->node, &ch->idle_keys);
		ch->nr_idle_keys++;
	}
	INIT_HLIST_HEAD(&task->keys);
}

/* Revokes a task's keys without the endpoint, which is gone. Sleeps. */
void ksrp_keys_free(struct ksrp_task *task)
{
	struct ksrp_key *key;

	hlist_for_each_entry(key, &task->keys, node)
		dat_lmr_free(key->lmr);
}
