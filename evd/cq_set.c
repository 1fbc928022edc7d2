// SPDX-License-Identifier: GPL-2.0-only
/*
 * The CQs of an EVD. Each queue claims room for all that it can have outstanding,
 * and the EVD adds a CQ when none has that room, so a CQ cannot overflow.
 */
#include <linux/slab.h>

#include "evd/cq_set.h"
#include "evd/loop.h"

#define MIN_CQ_SIZE		256
/* irdma, cxgb4 and erdma allocate a CQ in one piece, and most round size + 1 up. */
#define MAX_GROWN_CQ_SIZE	(SZ_16K - 1)
#define ENTRIES_PER_USER	8
#define ARM_RETRY_JIFFIES	1

/* The CQ callback. It does not re-arm, since rxe calls it under the CQ's lock. */
static void evd_cq_completed(struct ib_cq *ib_cq, void *context)
{
	struct kdapl_evd_cq *cq;

	guard(rcu)();
	cq = kdapl_cq_owner(context);
	if (likely(cq))
		kdapl_cno_schedule(&cq->evd->cno, cq->bit);
}

static void cq_set_queue_error(struct kdapl_evd *evd, enum kdapl_evd_error error)
{
	set_bit(error, &evd->errors);
	queue_work(evd->cno.wq, &evd->error_work);
}

static void evd_cq_event(struct ib_event *event, void *context)
{
	struct kdapl_evd_cq *cq;

	guard(rcu)();
	cq = kdapl_cq_owner(context);
	if (cq && event->event == IB_EVENT_CQ_ERR)
		cq_set_queue_error(cq->evd, KDAPL_EVD_CQ_FAILED);
}

/* @err is what ib_req_notify_cq() gave. While that fails, a timer starts the poller. */
void kdapl_cq_set_note_arm(struct kdapl_evd *evd, int err)
{
	lockdep_assert_held(&evd->lock);

	if (!err) {
		evd->arm_failing &= timer_pending(&evd->arm_timer);
		return;
	}
	if (!evd->arm_failing) {
		evd->arm_failing = true;
		WRITE_ONCE(evd->arm_error, err);
		cq_set_queue_error(evd, KDAPL_EVD_ARM_FAILED);
	}
	mod_timer(&evd->arm_timer, jiffies + ARM_RETRY_JIFFIES);
}

/* Reaps at least all that is in the CQ now, with breaks for interrupts. */
static void evd_cq_empty(void *owner)
{
	struct kdapl_evd_cq *cq = owner;
	unsigned long flags;
	u32 reaped = 0;
	bool more;

	do {
		kdapl_evd_lock(cq->evd, flags);
		more = kdapl_evd_drain_cq(cq);
		kdapl_evd_unlock(cq->evd, flags);
		reaped += KDAPL_CNO_BUDGET;
	} while (more && reaped < cq->size);
}

static const struct kdapl_cq_ops evd_cq_ops = {
	.completed = evd_cq_completed,
	.event = evd_cq_event,
	.empty = evd_cq_empty,
};

/* Empties only the CQ of @user, as their number grows with the EPs. Sleeps. */
void kdapl_evd_empty_cq(struct kdapl_evd *evd, const struct kdapl_cq_user *user)
{
	struct kdapl_evd_cq *cq;

	/* kdapl_cq_set_close() frees no CQ while we hold evd->mutex. */
	kdapl_mutex_lock(&evd->mutex);
	cq = READ_ONCE(user->cq);
	if (cq)
		evd_cq_empty(cq);
	kdapl_mutex_unlock(&evd->mutex);
}

/* Makes the poller drain and arm every CQ. */
void kdapl_cq_set_schedule(struct kdapl_evd *evd)
{
	struct kdapl_evd_cq *cq;

	lockdep_assert_held(&evd->lock);

	list_for_each_entry(cq, &evd->cqs, link)
		kdapl_cno_schedule(&evd->cno, cq->bit);
}

static void cq_set_retry_arming(struct timer_list *timer)
{
	struct kdapl_evd *evd = container_of(timer, struct kdapl_evd, arm_timer);
	unsigned long flags;

	kdapl_evd_lock(evd, flags);
	kdapl_cq_set_schedule(evd);
	kdapl_evd_unlock(evd, flags);
}

void kdapl_evd_set_solicited_only(struct kdapl_evd *evd, bool solicited_only)
{
	unsigned long flags;

	solicited_only &= !!(evd->hca->limits.capabilities & DAT_IA_CAP_SOLICITED_WAIT);
	kdapl_evd_lock(evd, flags);
	if (evd->solicited_only != solicited_only) {
		evd->solicited_only = solicited_only;
		kdapl_cq_set_schedule(evd);
	}
	kdapl_evd_unlock(evd, flags);
}

/* A CQ has lost completions, so no connection of the EVD can be trusted. */
static void cq_set_fail(struct kdapl_evd *evd)
{
	struct kdapl_cq_sharer *sharer;
	struct kdapl_evd_cq *cq;
	unsigned long flags;
	u32 slot;

	kdapl_mutex_lock(&evd->mutex);
	kdapl_evd_lock(evd, flags);
	evd->failed = true;
	evd->dead = !evd->outlives_cqs;
	kdapl_evd_wake_waiters(evd);
	list_for_each_entry(cq, &evd->cqs, link) {
		for (slot = 0; slot <= cq->users.mask; slot++) {
			kdapl_evd_relock(evd, flags);
			if (cq->slots[slot])
				evd->ops->cq_failed(cq->slots[slot]);
		}
	}
	list_for_each_entry(sharer, &evd->sharers, link) {
		kdapl_evd_relock(evd, flags);
		evd->ops->cq_failed(sharer->user);
	}
	kdapl_evd_unlock(evd, flags);
	kdapl_mutex_unlock(&evd->mutex);
}

/* In a worker, since the report may go to this very EVD */
static void cq_set_error_work(struct work_struct *work)
{
	struct kdapl_evd *evd = container_of(work, struct kdapl_evd, error_work);

	if (test_and_clear_bit(KDAPL_EVD_ARM_FAILED, &evd->errors))
		evd->ops->report_error(evd, KDAPL_EVD_ARM_FAILED, READ_ONCE(evd->arm_error));
	if (test_and_clear_bit(KDAPL_EVD_CQ_FAILED, &evd->errors) && !evd->failed) {
		cq_set_fail(evd);
		evd->ops->report_error(evd, KDAPL_EVD_CQ_FAILED, -EOVERFLOW);
	}
}

static struct kdapl_evd_cq *cq_set_add(struct kdapl_evd *evd, u32 size)
{
	u32 slots = min_t(u32, roundup_pow_of_two(DIV_ROUND_UP(size, ENTRIES_PER_USER)),
			  KDAPL_WR_ID_SLOTS);
	struct kdapl_evd_cq *last = list_last_entry(&evd->cqs, struct kdapl_evd_cq, link), *cq;
	unsigned long flags;
	int err;

	cq = kvzalloc(struct_size(cq, slots, slots), GFP_KERNEL);
	if (!cq)
		return ERR_PTR(-ENOMEM);
	cq->evd = evd;
	cq->bit = list_empty(&evd->cqs) ? 1 : last->bit % (BITS_PER_LONG - 1) + 1;
	cq->size = size;
	cq->room = size;
	cq->users = (struct kdapl_cq_users) { cq->slots, slots - 1 };
	cq->cq = kdapl_cq_create(evd->hca, size, &evd->cq_attr, &evd_cq_ops, cq);
	if (IS_ERR(cq->cq)) {
		err = PTR_ERR(cq->cq);
		kvfree(cq);
		return ERR_PTR(err);
	}

	kdapl_evd_lock(evd, flags);
	list_add_tail(&cq->link, &evd->cqs);
	if (evd->cno.context != DAT_EVD_CONTEXT_POLLED) {
		err = kdapl_cq_arm(cq->cq, evd->solicited_only);
		if (err > 0)
			kdapl_cno_schedule(&evd->cno, cq->bit);
		else
			kdapl_cq_set_note_arm(evd, err);
	}
	kdapl_evd_unlock(evd, flags);
	return cq;
}

/*
 * Four times the size of the last CQ, so that a thousand EPs need only a few CQs. Beyond
 * MAX_GROWN_CQ_SIZE the set grows in equal steps, so little of it is ever unclaimed.
 */
static u32 cq_set_next_size(struct kdapl_evd *evd, u32 entries)
{
	u64 size = MIN_CQ_SIZE;

	if (!list_empty(&evd->cqs))
		size = list_last_entry(&evd->cqs, struct kdapl_evd_cq, link)->size * 4ULL;
	size = min_t(u64, max(size, entries * 2ULL), MAX_GROWN_CQ_SIZE);
	return min_t(u64, max_t(u64, size, entries), evd->hca->device->attrs.max_cqe);
}

/* A large CQ may need contiguous memory, so a failure is no reason to give up. */
static struct kdapl_evd_cq *cq_set_grow(struct kdapl_evd *evd, u32 entries)
{
	u32 size = cq_set_next_size(evd, entries), least = max(entries, 1U);
	struct kdapl_evd_cq *cq;

	while (IS_ERR(cq = cq_set_add(evd, size)) && size > least)
		size = max(size / 2, least);
	return cq;
}

static struct kdapl_evd_cq *cq_set_find_room(struct kdapl_evd *evd, u32 entries)
{
	struct kdapl_evd_cq *cq;

	list_for_each_entry(cq, &evd->cqs, link) {
		u32 returned = atomic_xchg(&cq->cq->returned, 0);

		if (returned) {
			/* A destroyed QP may have left completions in that room. */
			evd_cq_empty(cq);
			cq->room += returned;
		}
		if (cq->room >= entries && READ_ONCE(cq->nr_users) <= cq->users.mask)
			return cq;
	}
	return cq_set_grow(evd, entries);
}

static void evd_cq_attach(struct kdapl_evd_cq *cq, struct kdapl_cq_user *user)
{
	u32 slot = cq->generation;
	unsigned long flags;

	WARN_ON_ONCE(user->cq);
	/* Slots are filled only under evd->mutex, so the search does not need evd->lock. */
	while (READ_ONCE(cq->slots[slot & cq->users.mask]))
		slot++;
	slot &= cq->users.mask;
	kdapl_evd_lock(cq->evd, flags);
	user->base_id = kdapl_wr_id_base(++cq->generation, slot);
	user->cq = cq;
	cq->slots[slot] = user;
	cq->nr_users++;
	kdapl_evd_unlock(cq->evd, flags);
}

/* Claims room in a CQ, and attaches @user to it. An SRQ has no @user. Sleeps. */
int kdapl_cq_set_claim(struct kdapl_evd *evd, u32 entries, struct kdapl_cq_claim *claim,
		       struct kdapl_cq_user *user)
{
	struct kdapl_evd_cq *cq;

	kdapl_mutex_lock(&evd->mutex);
	cq = evd->failed ? ERR_PTR(-EIO) : cq_set_find_room(evd, entries);
	if (!IS_ERR(cq)) {
		cq->room -= entries;
		kdapl_cq_claim(claim, cq->cq, entries);
		if (user)
			evd_cq_attach(cq, user);
	}
	kdapl_mutex_unlock(&evd->mutex);
	return PTR_ERR_OR_ZERO(cq);
}

/* No completion reaches @user after this. Does nothing if @user is not attached. */
void kdapl_cq_set_detach(struct kdapl_evd *evd, struct kdapl_cq_user *user)
{
	unsigned long flags;

	if (!user->cq)
		return;
	kdapl_evd_lock(evd, flags);
	WRITE_ONCE(*kdapl_cq_user_slot(user->cq->users, user->base_id), NULL);
	user->cq->nr_users--;
	WRITE_ONCE(user->cq, NULL);
	kdapl_evd_unlock(evd, flags);
}

/* Makes @sharer a user of the CQ in which its SRQ has @claim. Sleeps. */
int kdapl_cq_set_share(struct kdapl_evd *evd, const struct kdapl_cq_claim *claim,
		       struct kdapl_cq_sharer *sharer)
{
	struct kdapl_evd_cq *cq;
	int err = -EIO;

	kdapl_mutex_lock(&evd->mutex);
	list_for_each_entry(cq, &evd->cqs, link) {
		if (cq->cq == claim->cq && !evd->failed) {
			WRITE_ONCE(sharer->user->cq, cq);
			list_add(&sharer->link, &evd->sharers);
			err = 0;
		}
	}
	kdapl_mutex_unlock(&evd->mutex);
	return err;
}

void kdapl_cq_set_unshare(struct kdapl_evd *evd, struct kdapl_cq_sharer *sharer)
{
	kdapl_mutex_lock(&evd->mutex);
	list_del(&sharer->link);
	WRITE_ONCE(sharer->user->cq, NULL);
	kdapl_mutex_unlock(&evd->mutex);
}

void kdapl_cq_set_init(struct kdapl_evd *evd)
{
	kdapl_mutex_init(&evd->mutex);
	INIT_LIST_HEAD(&evd->cqs);
	INIT_LIST_HEAD(&evd->sharers);
	timer_setup(&evd->arm_timer, cq_set_retry_arming, 0);
	INIT_WORK(&evd->error_work, cq_set_error_work);
}

/* Closes the CQs, which have no users left. Their callbacks end within an RCU grace period. */
void kdapl_cq_set_close(struct kdapl_evd *evd)
{
	struct kdapl_evd_cq *cq, *next;
	unsigned long flags;
	LIST_HEAD(cqs);

	kdapl_mutex_lock(&evd->mutex);
	kdapl_evd_lock(evd, flags);
	list_splice_init(&evd->cqs, &cqs);
	kdapl_evd_unlock(evd, flags);

	/* Still under evd->mutex, so that dat_evd_free() cannot overtake a device removal. */
	list_for_each_entry_safe(cq, next, &cqs, link) {
		WARN_ON_ONCE(cq->nr_users);
		kdapl_cq_close(cq->cq);
		kvfree_rcu(cq, rcu);
	}
	kdapl_mutex_unlock(&evd->mutex);
}
