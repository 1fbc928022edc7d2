/* SPDX-License-Identifier: GPL-2.0-only */
/* What the suites that stall threads by name add to the fixture. */
#ifndef KDAPL_TEST_RACES_H
#define KDAPL_TEST_RACES_H

#include "../../lib/fixture/faults.h"
#include "../../lib/stall/stall.h"

/* A thread that is held may spin with interrupts off, so it has a CPU to itself. */
#define CASE_CPU	0
#define HELD_CPU	1

/* For a hold that a correct provider waits out, and for one that the case ends */
#define BRIEFLY_MS	(IS_ENABLED(CONFIG_KASAN) ? 400 : 150)
#define PATIENTLY_MS	(FX_WAIT_SECONDS * MSEC_PER_SEC)

/* Keep the unbound workers, such as an EP's, off HELD_CPU for a suite. */
int races_confine_workers(struct kunit_suite *suite);
void races_free_workers(struct kunit_suite *suite);

int races_init(struct kunit *test);

/* Fails the case if one of its stalls was never reached. */
void races_exit(struct kunit *test);

#define __RACES_SUITE(suite_name, cases, before, after)		\
	static struct kunit_suite suite_name##_suite = {	\
		.name = "kdapl_" #suite_name,			\
		.init = races_init,				\
		.exit = races_exit,				\
		.test_cases = cases,				\
		.suite_init = before,				\
		.suite_exit = after,				\
	};							\
	kunit_test_suite(suite_name##_suite)

#define RACES_SUITE(suite_name, cases) \
	__RACES_SUITE(suite_name, cases, races_confine_workers, races_free_workers)

struct stall *__races_arm(struct kunit *test, const struct stall_plan *plan);
const struct stall_visit *__races_reach(struct kunit *test, struct stall *stall);
struct stall *__races_advance(struct kunit *test, struct stall *from,
			      const struct stall_plan *plan);

/* stall_arm() and stall_wait(), which end the case if they fail */
#define races_arm(test, ...)	__races_arm(test, &(struct stall_plan){ __VA_ARGS__ })
#define races_reach(test, stall)	__races_reach(FX_HERE(test), stall)

/* Lets the thread at @from go on to a new stall, and waits for it there. */
#define races_advance(test, from, ...)						\
	__races_advance(FX_HERE(test), from, &(struct stall_plan){ __VA_ARGS__ })

/* As fx_spawn(), on HELD_CPU */
void races_spawn(struct kunit *test, long (*fn)(void *arg), void *arg);

/* Starts to remove the device, on CASE_CPU. It is back after fx_join(). */
void races_remove_device(struct kunit *test);

/* Connects two ends. Returns how the server's worker is queued; it is idle now. */
const struct stall_visit *races_connect(struct kunit *test, struct fx_pair *pair);

/* Posts the binding of a new LMR that the peer may write, and waits for its end. */
DAT_LMR_HANDLE races_expose(struct kunit *test, struct fx_end *end);

#endif /* KDAPL_TEST_RACES_H */
