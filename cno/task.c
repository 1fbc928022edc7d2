// SPDX-License-Identifier: GPL-2.0-only
/* Which tasks are making upcalls that may sleep. A task has no field that could say so. */
#include <linux/export.h>
#include <linux/hash.h>
#include <linux/sched.h>

#include "cno/cno.h"

#define BUCKET_BITS	8

static struct bucket {
	/* Nests inside a CNO's lock. */
	spinlock_t lock;
	struct hlist_head cnos;
} ____cacheline_aligned_in_smp buckets[BIT(BUCKET_BITS)] = {
	[0 ... BIT(BUCKET_BITS) - 1] = { .lock = __SPIN_LOCK_UNLOCKED(buckets.lock) },
};

static struct bucket *current_bucket(void)
{
	return &buckets[hash_ptr(current, BUCKET_BITS)];
}

/* Under the lock of @cno, whose dispatcher the caller has become */
void kdapl_cno_task_enter(struct kdapl_cno *cno)
{
	struct bucket *bucket = current_bucket();

	spin_lock(&bucket->lock);
	hlist_add_head(&cno->task_link, &bucket->cnos);
	spin_unlock(&bucket->lock);
}

void kdapl_cno_task_leave(struct kdapl_cno *cno)
{
	struct bucket *bucket = current_bucket();

	spin_lock(&bucket->lock);
	__hlist_del(&cno->task_link);
	spin_unlock(&bucket->lock);
}

/* Interrupt context counts as an upcall: nothing that waits is allowed there. */
bool kdapl_in_upcall(void)
{
	struct bucket *bucket = current_bucket();
	struct kdapl_cno *cno;
	unsigned long flags;
	bool found = false;

	if (!in_task())
		return true;
	spin_lock_irqsave(&bucket->lock, flags);
	hlist_for_each_entry(cno, &bucket->cnos, task_link)
		found |= cno->dispatcher == current;
	spin_unlock_irqrestore(&bucket->lock, flags);
	return found;
}
EXPORT_SYMBOL_FOR_TESTS(kdapl_in_upcall);
