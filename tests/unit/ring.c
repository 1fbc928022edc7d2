// SPDX-License-Identifier: GPL-2.0-only
/* The event ring on its own. An event's cookie is its place in the order of arrival. */
#include <kunit/test.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/slab.h>

#include "evd/ring.h"

#define EVENTS	12
#define EVEN	((DAT_HANDLE)0x10)
#define ODD	((DAT_HANDLE)0x20)
#define OWNERS	8192

struct fixture {
	struct kdapl_ring ring;
	struct kdapl_event events[EVENTS];
	struct kdapl_indirect_event notices[2];
	/* By the value of the handle */
	DECLARE_BITMAP(gone, OWNERS);
	int looks;
};

static bool withdrawn(const struct kdapl_ring *ring, const struct kdapl_entry *entry)
{
	struct fixture *f = container_of(ring, struct fixture, ring);

	f->looks++;
	return test_bit((uintptr_t)entry->handle, f->gone);
}

static void withdraw(struct fixture *f, DAT_HANDLE handle, struct kdapl_event *events, int count)
{
	__set_bit((uintptr_t)handle, f->gone);
	while (count--)
		if (events[count].entry.handle == handle)
			kdapl_ring_unlink(&f->ring, &events[count]);
	kdapl_ring_suspect(&f->ring, U32_MAX);
}

static void resize(struct kunit *test, u32 length)
{
	struct kdapl_resize resize = { kdapl_ring_alloc(length), length };
	struct fixture *f = test->priv;
	int err;

	KUNIT_ASSERT_NOT_NULL(test, resize.entries);
	do {
		err = kdapl_ring_resize(&f->ring, &resize);
	} while (err == -EAGAIN);
	kvfree(resize.entries);
	KUNIT_ASSERT_EQ(test, err, 0);
}

static void add(struct kunit *test, int from, int to)
{
	struct fixture *f = test->priv;

	for (; from < to; from++) {
		struct kdapl_event *event = &f->events[from % EVENTS];

		KUNIT_ASSERT_FALSE(test, kdapl_event_waiting(event));
		event->entry.handle = from % 2 ? ODD : EVEN;
		event->entry.cookie = from;
		kdapl_ring_add(&f->ring, event);
	}
}

static void expect_taken(struct kunit *test, int from, int to, int step)
{
	struct fixture *f = test->priv;

	for (; from < to; from += step) {
		KUNIT_ASSERT_GT(test, f->ring.count, 0);
		KUNIT_ASSERT_EQ(test, kdapl_ring_take(&f->ring).cookie, from);
	}
}

static int waiting(const struct fixture *f)
{
	int count = 0, i;

	for (i = 0; i < EVENTS; i++)
		count += kdapl_event_waiting(&f->events[i]);
	return count;
}

static void keeps_order_across_the_wrap(struct kunit *test)
{
	struct fixture *f = test->priv;
	int i;

	f->ring.first = U32_MAX - 7;
	for (i = 0; i < 30; i += 3) {
		add(test, i, i + 3);
		expect_taken(test, i, i + 3, 1);
	}
	KUNIT_EXPECT_EQ(test, f->ring.count, 0);
	KUNIT_EXPECT_EQ(test, f->ring.high_water, 3);
}

static void is_full_at_its_length(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(test, 0, 4);
	KUNIT_EXPECT_FALSE(test, kdapl_ring_full(&f->ring));
	add(test, 4, 5);
	KUNIT_EXPECT_TRUE(test, kdapl_ring_full(&f->ring));
	KUNIT_EXPECT_EQ(test, waiting(f), 0);
}

static void overflow_waits_in_place(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(test, 0, 8);
	KUNIT_EXPECT_EQ(test, waiting(f), 3);
	expect_taken(test, 0, 1, 1);
	KUNIT_EXPECT_FALSE(test, kdapl_event_waiting(&f->events[5]));
	KUNIT_EXPECT_EQ(test, waiting(f), 2);

	add(test, 8, EVENTS);
	expect_taken(test, 1, EVENTS, 1);
	KUNIT_EXPECT_EQ(test, waiting(f), 0);
	KUNIT_EXPECT_EQ(test, f->ring.high_water, EVENTS - 1);
}

static void growing_takes_in_the_backlog(struct kunit *test)
{
	add(test, 0, 3);
	expect_taken(test, 0, 3, 1);
	add(test, 3, 11);
	resize(test, 8);
	KUNIT_EXPECT_EQ(test, waiting(test->priv), 0);
	expect_taken(test, 3, 11, 1);
}

static void shrinking_keeps_what_is_queued(struct kunit *test)
{
	add(test, 0, 5);
	expect_taken(test, 0, 3, 1);
	resize(test, 2);
	add(test, 5, 7);
	KUNIT_EXPECT_EQ(test, waiting(test->priv), 2);
	expect_taken(test, 3, 7, 1);
}

static void finds_a_handle_in_the_backlog(struct kunit *test)
{
	struct fixture *f = test->priv;

	resize(test, 1);
	add(test, 0, 1);
	KUNIT_EXPECT_EQ(test, kdapl_ring_reach(&f->ring, EVEN), 1);
	KUNIT_EXPECT_EQ(test, kdapl_ring_reach(&f->ring, ODD), 0);
	add(test, 1, 3);
	KUNIT_EXPECT_EQ(test, kdapl_ring_reach(&f->ring, ODD), 2);
}

static void withdrawal_leaves_the_others_in_order(struct kunit *test)
{
	struct fixture *f = test->priv;

	add(test, 0, EVENTS);
	withdraw(f, EVEN, f->events, EVENTS);
	KUNIT_EXPECT_EQ(test, f->ring.count, EVENTS / 2);
	KUNIT_EXPECT_EQ(test, waiting(f), 1);
	expect_taken(test, 1, EVENTS, 2);
}

#define CHURN_EVENTS	4096
#define CHURN_OWNERS	16
#define CHURN_STEPS	20000

/* The events are used in turn, and from @taken to @added are what the ring should hold. */
struct churn {
	struct kdapl_event *events;
	uintptr_t owners[CHURN_OWNERS];
	uintptr_t next_owner;
	struct kdapl_resize resize;
	struct rnd_state random;
	u32 taken;
	u32 added;
	int resizes;
	int long_jobs;
};

static u32 below(struct churn *c, u32 limit)
{
	return prandom_u32_state(&c->random) % limit;
}

/* Passes over the withdrawn events, and returns whether one is left. */
static bool expect_more(struct fixture *f, struct churn *c)
{
	while (c->taken != c->added &&
	       test_bit((uintptr_t)c->events[c->taken % CHURN_EVENTS].entry.handle, f->gone))
		c->taken++;
	return c->taken != c->added;
}

static void churn_add(struct fixture *f, struct churn *c)
{
	uintptr_t owner = c->owners[below(c, CHURN_OWNERS)];
	int count = 1 << below(c, 9);

	for (; count && c->added - c->taken < CHURN_EVENTS; count--, c->added++) {
		struct kdapl_event *event = &c->events[c->added % CHURN_EVENTS];

		event->entry = (struct kdapl_entry) { (DAT_HANDLE)owner, .cookie = c->added };
		kdapl_ring_add(&f->ring, event);
	}
}

static void churn_take(struct kunit *test, struct churn *c, int count)
{
	struct fixture *f = test->priv;

	while (count--) {
		if (!kdapl_ring_trim(&f->ring)) {
			c->long_jobs++;
			return;
		}
		if (!expect_more(f, c)) {
			KUNIT_ASSERT_EQ(test, f->ring.count, 0);
			return;
		}
		KUNIT_ASSERT_GT(test, f->ring.count, 0);
		KUNIT_ASSERT_EQ(test, kdapl_ring_take(&f->ring).cookie, c->taken);
		c->taken++;
		KUNIT_ASSERT_EQ(test, (bool)f->ring.count, expect_more(f, c));
	}
}

static void churn_resize(struct kunit *test, struct churn *c)
{
	struct fixture *f = test->priv;
	int err;

	if (!c->resize.entries) {
		u32 length = 1 + below(c, 1 << below(c, 13));

		c->resize = (struct kdapl_resize) { kdapl_ring_alloc(length), length };
		KUNIT_ASSERT_NOT_NULL(test, c->resize.entries);
	}
	err = kdapl_ring_resize(&f->ring, &c->resize);
	if (err == -EAGAIN)
		return;
	c->resizes += !err;
	kvfree(c->resize.entries);
	c->resize.entries = NULL;
}

static void churn_sweep(struct kunit *test, struct churn *c)
{
	struct fixture *f = test->priv;
	u32 live = 0, i;

	if (!kdapl_ring_sweep(&f->ring))
		return;
	for (i = c->taken; i != c->added; i++)
		live += !test_bit((uintptr_t)c->events[i % CHURN_EVENTS].entry.handle, f->gone);
	KUNIT_ASSERT_EQ(test, f->ring.count, live);
}

/* Each step of a long job can be followed by anything, as when its caller drops the lock. */
static void withdrawn_events_are_never_seen_and_steps_are_short(struct kunit *test)
{
	struct churn c = { .next_owner = 1 };
	struct fixture *f = test->priv;
	int step, i;

	c.events = kunit_kcalloc(test, CHURN_EVENTS, sizeof(*c.events), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, c.events);
	prandom_seed_state(&c.random, 1);
	for (i = 0; i < CHURN_OWNERS; i++)
		c.owners[i] = c.next_owner++;
	f->ring.first = U32_MAX - 5000;

	for (step = 0; step < CHURN_STEPS; step++) {
		/* By turns it fills and empties. */
		u32 choice = below(&c, 16), adds = step / 500 % 2 ? 2 : 7;

		f->looks = 0;
		if (choice < adds) {
			churn_add(f, &c);
		} else if (choice < 9) {
			churn_take(test, &c, 1 << below(&c, 8));
			continue;
		} else if (choice < 10) {
			i = below(&c, CHURN_OWNERS);
			withdraw(f, (DAT_HANDLE)c.owners[i], c.events, CHURN_EVENTS);
			c.owners[i] = c.next_owner++;
		} else if (choice < 12) {
			churn_sweep(test, &c);
		} else {
			churn_resize(test, &c);
		}
		KUNIT_ASSERT_LE(test, f->looks, 3 * KDAPL_RING_STEP);
		cond_resched();
	}
	kvfree(c.resize.entries);
	KUNIT_EXPECT_GT(test, c.resizes, 10);
	KUNIT_EXPECT_GT(test, c.long_jobs, 0);
}

static void count_drop(struct kdapl_indirect_event *notice, DAT_EVENT *event)
{
	notice->event.entry.length += !event;
}

static void clearing_tells_a_notice_once(struct kunit *test)
{
	struct fixture *f = test->priv;
	int i;

	/* So that the second is in the backlog */
	resize(test, 1);
	for (i = 0; i < ARRAY_SIZE(f->notices); i++) {
		kdapl_indirect_init(&f->notices[i], ODD, count_drop);
		kdapl_ring_add(&f->ring, &f->notices[i].event);
	}
	withdraw(f, EVEN, NULL, 0);
	KUNIT_EXPECT_EQ(test, f->ring.count, 2);
	KUNIT_EXPECT_TRUE(test, kdapl_ring_clear(&f->ring));
	KUNIT_EXPECT_EQ(test, f->ring.count, 0);
	for (i = 0; i < ARRAY_SIZE(f->notices); i++) {
		KUNIT_EXPECT_EQ(test, f->notices[i].event.entry.length, 1);
		KUNIT_EXPECT_FALSE(test, kdapl_event_waiting(&f->notices[i].event));
	}
}

static int ring_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	test->priv = f;
	/* Not a power of two, so that the array is longer than the ring */
	return f ? kdapl_ring_init(&f->ring, 5, withdrawn) : -ENOMEM;
}

static void ring_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (f)
		kvfree(f->ring.entries);
}

static struct kunit_case ring_cases[] = {
	KUNIT_CASE(keeps_order_across_the_wrap),
	KUNIT_CASE(is_full_at_its_length),
	KUNIT_CASE(overflow_waits_in_place),
	KUNIT_CASE(growing_takes_in_the_backlog),
	KUNIT_CASE(shrinking_keeps_what_is_queued),
	KUNIT_CASE(finds_a_handle_in_the_backlog),
	KUNIT_CASE(withdrawal_leaves_the_others_in_order),
	KUNIT_CASE(withdrawn_events_are_never_seen_and_steps_are_short),
	KUNIT_CASE(clearing_tells_a_notice_once),
	{}
};

static struct kunit_suite ring_suite = {
	.name = "kdapl_ring",
	.init = ring_init,
	.exit = ring_exit,
	.test_cases = ring_cases,
};

kunit_test_suite(ring_suite);

MODULE_DESCRIPTION("Unit suites for the parts of kDAPL that need no device");
MODULE_LICENSE("GPL");
/* MODULE_IMPORT_NS() wants a string on new kernels, and a bare word on old ones. */
MODULE_INFO(import_ns, "EXPORTED_FOR_KUNIT_TESTING");
