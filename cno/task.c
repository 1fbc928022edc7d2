// SPDX-License-Identifier: GPL-2.0-only
/* Which tasks are making upcalls that may sleep. A task has no field that could say so. */
#include <linux/export.h>
#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "cno/task.h"

#define BUCKET_BITS	8

static struct upcall_bucket {
	/* Nests inside evd->lock. */
	spinlock_t lock;
	struct hlist_head tasks;
} ____cacheline_aligned_in_smp buckets[BIT(BUCKET_BITS)] = {
	[0 ... BIT(BUCKET_BITS) - 1] = { .lock = __SPIN_LOCK_UNLOCKED(buckets.lock) },
};

static struct upcall_bucket *upcall_task_bucket(void)
{
	return &buckets[hash_ptr(current, BUCKET_BITS)];
}

/* Under the lock of the EVD whose upcalls the current task is about to make */
void kdapl_upcall_task_add(struct kdapl_upcall_task *caller)
{
	struct upcall_bucket *bucket = upcall_task_bucket();

	spin_lock(&bucket->lock);
	hlist_add_head(&caller->link, &bucket->tasks);
	spin_unlock(&bucket->lock);
}

void kdapl_upcall_task_remove(struct kdapl_upcall_task *caller)
{
	struct upcall_bucket *bucket = upcall_task_bucket();

	spin_lock(&bucket->lock);
	__hlist_del(&caller->link);
	spin_unlock(&bucket->lock);
}

/* Interrupt context counts as an upcall: nothing that waits is allowed there. */
bool kdapl_in_upcall(void)
{
	struct upcall_bucket *bucket = upcall_task_bucket();
	struct kdapl_upcall_task *caller;
	unsigned long flags;
	bool found = false;

	if (!in_task())
		return true;
	spin_lock_irqsave(&bucket->lock, flags);
	hlist_for_each_entry(caller, &bucket->tasks, link)
		found |= caller->task == current;
	spin_unlock_irqrestore(&bucket->lock, flags);
	return found;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_in_upcall);
