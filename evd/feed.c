// SPDX-License-Identifier: GPL-2.0-only
/*
 * The CQs that feed an EVD. Each queue claims room for all that it can have
 * outstanding, and the EVD adds a CQ when none has that room, so a CQ cannot
 * overflow.
 */
#include <linux/slab.h>

#include "evd/evd.h"

#define MIN_CQ_SIZE		256
#define ENTRIES_PER_SINK	8
#define MAX_SINKS		4096
#define ARM_RETRY_JIFFIES	1

/* A sink's id, from the top: generation, place in the feed, the queue's bits, 1 */
#define SINK_PLACE_SHIFT	32
#define SINK_GENERATION_SHIFT	44

struct kdapl_feed {
	struct list_head link;
	struct kdapl_cq *cq;
	struct kdapl_cq_watcher watcher;
	struct kdapl_evd *evd;
	/* Its pending bit in the CNO. Feeds share them when there are too many. */
	unsigned int bit;
	u32 size;
	u32 room;
	u32 generation;
	struct kdapl_sinks sinks;
	u32 sink_count;
	struct rcu_head rcu;
	struct kdapl_sink *places[];
};

static void feed_completed(struct kdapl_cq_watcher *watcher)
{
	struct kdapl_feed *feed = container_of(watcher, struct kdapl_feed, watcher);

	kdapl_cno_schedule(&feed->evd->cno, feed->bit);
}

static void trouble(struct kdapl_evd *evd, enum kdapl_trouble kind)
{
	set_bit(kind, &evd->troubles);
	queue_work(evd->cno.wq, &evd->trouble_work);
}

static void feed_failed(struct kdapl_cq_watcher *watcher)
{
	trouble(container_of(watcher, struct kdapl_feed, watcher)->evd, KDAPL_TROUBLE_CQ);
}

/* Returns the number reaped, which is below a whole batch only if the CQ ran empty. */
static __always_inline int reap_batch(struct kdapl_feed *feed)
{
	struct kdapl_evd *evd = feed->evd;
	int count;

	lockdep_assert_held(&evd->cno.lock);

	count = kdapl_cq_poll(feed->cq, KDAPL_POLL_BATCH, evd->batch);
	if (count <= 0)
		return 0;
	evd->ops->complete(evd, &feed->sinks, count);
	return count;
}

/* Returns the number reaped, which is below @budget only if the CQ ran empty. */
static __always_inline int drain(struct kdapl_feed *feed, int budget)
{
	int reaped = 0, count;

	do {
		count = reap_batch(feed);
		reaped += count;
	} while (count == KDAPL_POLL_BATCH && reaped < budget);
	return reaped;
}

static void arming_failed(struct kdapl_evd *evd, int err)
{
	if (!evd->arm_failing) {
		evd->arm_failing = true;
		WRITE_ONCE(evd->arm_error, err);
		trouble(evd, KDAPL_TROUBLE_ARM);
	}
	mod_timer(&evd->arm_timer, jiffies + ARM_RETRY_JIFFIES);
}

/* Returns false if the budget ran out before the CQ was empty and armed. */
static __always_inline bool drain_and_arm(struct kdapl_feed *feed)
{
	struct kdapl_evd *evd = feed->evd;
	int budget = KDAPL_CNO_BUDGET, count, missed;

	do {
		count = reap_batch(feed);
		/* A round costs something even if a report of missed events was false. */
		budget -= max(count, 1);
		if (unlikely(budget <= 0))
			return false;
	} while (count == KDAPL_POLL_BATCH ||
		 unlikely((missed = kdapl_cq_arm(feed->cq, evd->solicited_only)) > 0));

	if (unlikely(missed))
		arming_failed(evd, missed);
	else if (unlikely(evd->arm_failing) && !timer_pending(&evd->arm_timer))
		evd->arm_failing = false;
	return true;
}

unsigned long kdapl_feeds_reap(struct kdapl_cno *cno, unsigned long pending)
{
	struct kdapl_evd *evd = container_of(cno, struct kdapl_evd, cno);
	unsigned long unfinished = 0;
	struct kdapl_feed *feed;

	/* A CQ that has fired stays unarmed, until kdapl_feeds_schedule(). */
	if (unlikely(cno->policy == DAT_UPCALL_POLL))
		return 0;
	list_for_each_entry(feed, &evd->feeds, link)
		if (pending & BIT(feed->bit) && !drain_and_arm(feed))
			unfinished |= BIT(feed->bit);
	return unfinished;
}

/*
 * Under the lock: reaps on a caller's behalf, and leaves the arming as it is.
 * Returns true if there may be more.
 */
bool kdapl_feeds_poll(struct kdapl_evd *evd)
{
	struct kdapl_feed *feed;
	bool more = false;

	list_for_each_entry(feed, &evd->feeds, link)
		more |= drain(feed, KDAPL_CNO_BUDGET) >= KDAPL_CNO_BUDGET;
	return more;
}

/* Reaps at least all that is in the CQ now, with breaks for interrupts. */
static void empty(struct kdapl_feed *feed)
{
	unsigned long flags;
	u32 total = 0;
	int reaped;

	do {
		kdapl_evd_lock(feed->evd, flags);
		reaped = drain(feed, KDAPL_CNO_BUDGET);
		kdapl_evd_unlock(feed->evd, flags);
		total += reaped;
	} while (reaped >= KDAPL_CNO_BUDGET && total < feed->size);
}

/* Sleeps. */
void kdapl_evd_empty_cqs(struct kdapl_evd *evd)
{
	struct kdapl_feed *feed;

	kdapl_mutex_lock(&evd->mutex);
	list_for_each_entry(feed, &evd->feeds, link)
		empty(feed);
	kdapl_mutex_unlock(&evd->mutex);
}

/* Has the poller drain and arm every CQ. */
void kdapl_feeds_schedule(struct kdapl_evd *evd)
{
	struct kdapl_feed *feed;

	lockdep_assert_held(&evd->cno.lock);

	list_for_each_entry(feed, &evd->feeds, link)
		kdapl_cno_schedule(&evd->cno, feed->bit);
}

static void retry_arming(struct timer_list *timer)
{
	struct kdapl_evd *evd = container_of(timer, struct kdapl_evd, arm_timer);
	unsigned long flags;

	kdapl_evd_lock(evd, flags);
	kdapl_feeds_schedule(evd);
	kdapl_evd_unlock(evd, flags);
}

void kdapl_evd_set_solicited_only(struct kdapl_evd *evd, bool solicited_only)
{
	unsigned long flags;

	solicited_only &= !!(evd->hca->limits.capabilities & DAT_IA_CAP_SOLICITED_WAIT);
	kdapl_evd_lock(evd, flags);
	if (evd->solicited_only != solicited_only) {
		evd->solicited_only = solicited_only;
		kdapl_feeds_schedule(evd);
	}
	kdapl_evd_unlock(evd, flags);
}

static void fail_sink(struct kdapl_feed *feed, u32 place)
{
	unsigned long flags;

	kdapl_evd_lock(feed->evd, flags);
	if (feed->places[place])
		feed->evd->ops->fail(feed->places[place]);
	kdapl_evd_unlock(feed->evd, flags);
}

/* A CQ has lost completions, so no connection of the EVD can be trusted. */
static void fail(struct kdapl_evd *evd)
{
	struct kdapl_feed *feed;
	unsigned long flags;
	u32 i;

	kdapl_mutex_lock(&evd->mutex);
	kdapl_evd_lock(evd, flags);
	evd->failed = true;
	evd->dead = !evd->outlives_cqs;
	kdapl_cno_wake_waiters(&evd->cno);
	kdapl_evd_unlock(evd, flags);
	list_for_each_entry(feed, &evd->feeds, link)
		for (i = 0; i <= feed->sinks.mask; i++)
			fail_sink(feed, i);
	kdapl_mutex_unlock(&evd->mutex);
}

/* In a worker, since the report may go to this very EVD */
static void report_troubles(struct work_struct *work)
{
	struct kdapl_evd *evd = container_of(work, struct kdapl_evd, trouble_work);

	if (test_and_clear_bit(KDAPL_TROUBLE_ARM, &evd->troubles))
		evd->ops->report(evd, KDAPL_TROUBLE_ARM, READ_ONCE(evd->arm_error));
	if (test_and_clear_bit(KDAPL_TROUBLE_CQ, &evd->troubles) && !evd->failed) {
		fail(evd);
		evd->ops->report(evd, KDAPL_TROUBLE_CQ, -EOVERFLOW);
	}
}

static struct kdapl_feed *add_feed(struct kdapl_evd *evd, u32 size)
{
	u32 sinks = min_t(u32, roundup_pow_of_two(DIV_ROUND_UP(size, ENTRIES_PER_SINK)), MAX_SINKS);
	struct kdapl_feed *last = list_last_entry(&evd->feeds, struct kdapl_feed, link);
	bool first = list_empty(&evd->feeds);
	struct kdapl_feed *feed;
	unsigned long flags;
	int err;

	feed = kvzalloc(struct_size(feed, places, sinks), GFP_KERNEL);
	if (!feed)
		return ERR_PTR(-ENOMEM);
	feed->watcher = (struct kdapl_cq_watcher) { feed_completed, feed_failed };
	feed->evd = evd;
	feed->bit = first ? 1 : last->bit % (BITS_PER_LONG - 1) + 1;
	feed->size = size;
	feed->room = size;
	feed->sinks = (struct kdapl_sinks) { feed->places, sinks - 1 };
	feed->cq = kdapl_cq_create(evd->hca, size, evd->vector, &feed->watcher);
	if (IS_ERR(feed->cq)) {
		err = PTR_ERR(feed->cq);
		kvfree(feed);
		return ERR_PTR(err);
	}

	kdapl_evd_lock(evd, flags);
	list_add_tail(&feed->link, &evd->feeds);
	if (evd->cno.context != DAT_EVD_CONTEXT_POLLED && !drain_and_arm(feed))
		kdapl_cno_schedule(&evd->cno, feed->bit);
	kdapl_evd_unlock(evd, flags);
	return feed;
}

/*
 * Four times the last, so that even a thousand EPs need only a few; but no more
 * than a feed's sinks can use, if they are like those of the last.
 */
static u32 next_size(struct kdapl_evd *evd, u32 entries)
{
	u64 size = MIN_CQ_SIZE, each;
	struct kdapl_feed *last;

	if (!list_empty(&evd->feeds)) {
		last = list_last_entry(&evd->feeds, struct kdapl_feed, link);
		each = DIV_ROUND_UP(last->size - last->room, READ_ONCE(last->sink_count) ?: 1);
		size = min(last->size * 4ULL, max_t(u64, each, ENTRIES_PER_SINK) * MAX_SINKS);
	}
	return min_t(u64, max(size, entries * 2ULL), kdapl_cq_max_size(evd->hca));
}

/* A large CQ may need contiguous memory, so a failure is no reason to give up. */
static struct kdapl_feed *grow(struct kdapl_evd *evd, u32 entries)
{
	u32 size = next_size(evd, entries), least = max_t(u32, entries, MIN_CQ_SIZE);
	struct kdapl_feed *feed;

	while (IS_ERR(feed = add_feed(evd, size)) && size > least)
		size = max(size / 4, least);
	return feed;
}

static struct kdapl_feed *find_feed(struct kdapl_evd *evd, u32 entries)
{
	struct kdapl_feed *feed;

	list_for_each_entry(feed, &evd->feeds, link) {
		u32 returned = atomic_xchg(&feed->cq->returned, 0);

		if (returned) {
			/* A destroyed QP may have left completions in that room. */
			empty(feed);
			feed->room += returned;
		}
		if (feed->room >= entries && READ_ONCE(feed->sink_count) <= feed->sinks.mask)
			return feed;
	}
	return grow(evd, entries);
}

static void attach(struct kdapl_feed *feed, struct kdapl_sink *sink)
{
	u32 place = feed->generation;
	unsigned long flags;

	/* Places are filled only under the mutex, so the search needs no lock. */
	while (READ_ONCE(feed->places[place & feed->sinks.mask]))
		place++;
	place &= feed->sinks.mask;
	kdapl_evd_lock(feed->evd, flags);
	feed->generation++;
	sink->id = (u64)feed->generation << SINK_GENERATION_SHIFT |
		   (u64)place << SINK_PLACE_SHIFT | 1;
	sink->feed = feed;
	feed->places[place] = sink;
	feed->sink_count++;
	kdapl_evd_unlock(feed->evd, flags);
}

/* Claims room in a CQ, and attaches @sink to it unless that is NULL. Sleeps. */
int kdapl_evd_claim(struct kdapl_evd *evd, u32 entries, struct kdapl_cq_claim *claim,
		    struct kdapl_sink *sink)
{
	struct kdapl_feed *feed;

	kdapl_mutex_lock(&evd->mutex);
	feed = evd->failed ? ERR_PTR(-EIO) : find_feed(evd, entries);
	if (!IS_ERR(feed)) {
		feed->room -= entries;
		kdapl_cq_claim(claim, feed->cq, entries);
		if (sink)
			attach(feed, sink);
	}
	kdapl_mutex_unlock(&evd->mutex);
	return PTR_ERR_OR_ZERO(feed);
}

/* @sink is not called after this. Does nothing if it is not attached. */
void kdapl_evd_detach(struct kdapl_evd *evd, struct kdapl_sink *sink)
{
	unsigned long flags;

	if (!sink->feed)
		return;
	kdapl_evd_lock(evd, flags);
	WRITE_ONCE(*kdapl_sink_place(sink->feed->sinks, sink->id), NULL);
	sink->feed->sink_count--;
	sink->feed = NULL;
	kdapl_evd_unlock(evd, flags);
}

void kdapl_feeds_init(struct kdapl_evd *evd)
{
	kdapl_mutex_init(&evd->mutex);
	INIT_LIST_HEAD(&evd->feeds);
	timer_setup(&evd->arm_timer, retry_arming, 0);
	INIT_WORK(&evd->trouble_work, report_troubles);
}

/* Lets go of the CQs, which have no sinks left. Their callbacks end with RCU. */
void kdapl_feeds_close(struct kdapl_evd *evd)
{
	struct kdapl_feed *feed, *next;
	unsigned long flags;
	LIST_HEAD(feeds);

	kdapl_mutex_lock(&evd->mutex);
	kdapl_evd_lock(evd, flags);
	list_splice_init(&evd->feeds, &feeds);
	kdapl_evd_unlock(evd, flags);

	/* Still under the mutex, so that a free cannot overtake a removal. */
	list_for_each_entry_safe(feed, next, &feeds, link) {
		kdapl_cq_close(feed->cq);
		kvfree_rcu(feed, rcu);
	}
	kdapl_mutex_unlock(&evd->mutex);
}
