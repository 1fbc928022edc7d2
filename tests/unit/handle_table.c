// SPDX-License-Identifier: GPL-2.0-only
/* The handle table on its own. A variable that holds a handle stands for an object. */
#include <kunit/test.h>
#include <linux/sched.h>

#include "dapl/core/handle.h"

static void make(struct kunit *test, DAT_HANDLE *name)
{
	*name = kdapl_handle_reserve();
	KUNIT_ASSERT_NOT_NULL(test, *name);
	kdapl_handle_publish(name);
}

static void *find(DAT_HANDLE handle)
{
	void *found;

	rcu_read_lock();
	found = kdapl_handle_find(handle);
	rcu_read_unlock();
	return found;
}

static void *find_context(DAT_HANDLE handle)
{
	void *found;

	rcu_read_lock();
	found = kdapl_context_find(kdapl_handle_context(handle));
	rcu_read_unlock();
	return found;
}

static void names_only_while_published(struct kunit *test)
{
	DAT_HANDLE name = kdapl_handle_reserve();

	KUNIT_ASSERT_NOT_NULL(test, name);
	KUNIT_EXPECT_NULL(test, find(name));
	kdapl_handle_publish(&name);
	KUNIT_EXPECT_PTR_EQ(test, find(name), &name);
	KUNIT_EXPECT_PTR_EQ(test, find_context(name), &name);
	kdapl_handle_release(name);
	KUNIT_EXPECT_NULL(test, find(name));
	KUNIT_EXPECT_NULL(test, find_context(name));
}

static void every_bit_counts(struct kunit *test)
{
	DAT_HANDLE name;
	int bit;

	make(test, &name);
	for (bit = 0; bit < BITS_PER_LONG; bit++)
		KUNIT_EXPECT_PTR_NE(test, find((DAT_HANDLE)((unsigned long)name ^ BIT(bit))),
				    &name);
	kdapl_handle_release(name);
}

static void special_values_name_nothing(struct kunit *test)
{
	KUNIT_EXPECT_NULL(test, find(DAT_HANDLE_NULL));
	KUNIT_EXPECT_NULL(test, find(DAT_EVD_ASYNC_EXISTS));
	KUNIT_EXPECT_NULL(test, find(DAT_EVD_OUT_OF_SCOPE));
	KUNIT_EXPECT_NULL(test, find((DAT_HANDLE)ULONG_MAX));
}

static void context_stays_stale_beyond_its_generations(struct kunit *test)
{
	int count = kdapl_handle_slots(), reuses = 0, revivals = 0, i;
	DAT_HANDLE *others = kunit_kcalloc(test, count, sizeof(*others), GFP_KERNEL);
	DAT_HANDLE stale, name;

	/* With no other slot free, the same one is taken each time. */
	KUNIT_ASSERT_NOT_NULL(test, others);
	for (i = 0; i < count; i++)
		make(test, &others[i]);
	make(test, &stale);
	kdapl_handle_release(stale);
	for (i = 0; i < 1000; i++) {
		make(test, &name);
		reuses += kdapl_handle_index(name) == kdapl_handle_index(stale);
		revivals += find(stale) || find_context(stale);
		kdapl_handle_release(name);
	}
	for (i = 0; i < count; i++)
		kdapl_handle_release(others[i]);
	KUNIT_EXPECT_EQ(test, reuses, 255);
	KUNIT_EXPECT_EQ(test, revivals, 0);
}

static void grows_without_moving(struct kunit *test)
{
	const int count = kdapl_handle_slots() + 2 * KDAPL_CHUNK_SLOTS;
	DAT_HANDLE *names = kunit_kcalloc(test, count, sizeof(*names), GFP_KERNEL);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, names);
	for (i = 0; i < count; i++)
		make(test, &names[i]);
	for (i = 0; i < count; i++) {
		KUNIT_EXPECT_PTR_EQ(test, find(names[i]), &names[i]);
		kdapl_handle_release(names[i]);
	}
}

static struct kunit_case handle_table_cases[] = {
	KUNIT_CASE(names_only_while_published),
	KUNIT_CASE(every_bit_counts),
	KUNIT_CASE(special_values_name_nothing),
	KUNIT_CASE(context_stays_stale_beyond_its_generations),
	KUNIT_CASE(grows_without_moving),
	{}
};

static struct kunit_suite handle_table_suite = {
	.name = "kdapl_handle_table",
	.test_cases = handle_table_cases,
};

kunit_test_suite(handle_table_suite);
