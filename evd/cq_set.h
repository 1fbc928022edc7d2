/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_EVD_CQ_SET_H
#define KDAPL_EVD_CQ_SET_H

#include "evd/evd.h"
#include "evd/wr_id.h"
#include "openib/cq.h"

/* A queue whose completions go to a CQ of an EVD */
struct kdapl_cq_user {
	/* See evd/wr_id.h. */
	u64 base_id;
	/* NULL while it is not attached */
	struct kdapl_evd_cq *cq;
};

/* The receives of an EP on an SRQ. Their ids name a buffer, so their user has no slot. */
struct kdapl_cq_sharer {
	/* In kdapl_evd.sharers */
	struct list_head link;
	struct kdapl_cq_user *user;
};

/* The users of one CQ, by the slot in their ids. evd->lock guards the slots. */
struct kdapl_cq_users {
	struct kdapl_cq_user **slots;
	u32 mask;
};

struct kdapl_evd_cq {
	struct list_head link;
	struct kdapl_cq *cq;
	struct kdapl_evd *evd;
	/* Its pending bit in the CNO. CQs share bits when there are too many. */
	unsigned int bit;
	u32 size;
	/* Entries that are not claimed, under evd->mutex */
	u32 room;
	u32 generation;
	struct kdapl_cq_users users;
	u32 nr_users;
	struct rcu_head rcu;
	struct kdapl_cq_user *slots[];
};

void kdapl_cq_set_init(struct kdapl_evd *evd);
void kdapl_cq_set_close(struct kdapl_evd *evd);
void kdapl_cq_set_schedule(struct kdapl_evd *evd);
void kdapl_cq_set_note_arm(struct kdapl_evd *evd, int err);
int kdapl_cq_set_claim(struct kdapl_evd *evd, u32 entries, struct kdapl_cq_claim *claim,
		       struct kdapl_cq_user *user);
void kdapl_cq_set_detach(struct kdapl_evd *evd, struct kdapl_cq_user *user);
int kdapl_cq_set_share(struct kdapl_evd *evd, const struct kdapl_cq_claim *claim,
		       struct kdapl_cq_sharer *sharer);
void kdapl_cq_set_unshare(struct kdapl_evd *evd, struct kdapl_cq_sharer *sharer);
void kdapl_evd_empty_cq(struct kdapl_evd *evd, const struct kdapl_cq_user *user);
void kdapl_evd_set_solicited_only(struct kdapl_evd *evd, bool solicited_only);

/* The slot that @id names. It may be empty, or hold a user of another generation. */
static inline struct kdapl_cq_user **kdapl_cq_user_slot(struct kdapl_cq_users users, u64 id)
{
	return &users.slots[kdapl_wr_id_slot(id, users.mask)];
}

#endif
