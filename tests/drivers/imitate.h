/* SPDX-License-Identifier: GPL-2.0-only */
/* Suites in which each case has the strict layer imitate one habit or driver. */
#ifndef KDAPL_TEST_IMITATE_H
#define KDAPL_TEST_IMITATE_H

#include "../lib/fixture/faults.h"

/* These take the place of fx_init(). Any offence against the device then fails the case. */
void imitate(struct kunit *test, const char *profile, const char *quirks);

static inline void imitate_driver(struct kunit *test, const char *driver)
{
	imitate(test, driver, driver);
}

/* For what must hold whatever the driver is called */
static inline void imitate_habits(struct kunit *test, unsigned int habits)
{
	imitate(test, "", "");
	strict_set_habits(habits);
}

void imitate_exit(struct kunit *test);
void imitate_suite_exit(struct kunit_suite *suite);
void only_on(struct kunit *test, bool iwarp);
DAT_EVD_HANDLE polled_evd(struct kunit *test);

#define DRIVERS_SUITE(suite_name, cases)			\
	static struct kunit_suite suite_name##_suite = {	\
		.name = "kdapl_" #suite_name,			\
		.suite_init = faults_add_layer,			\
		.suite_exit = imitate_suite_exit,		\
		.exit = imitate_exit,				\
		.test_cases = cases,				\
	};							\
	kunit_test_suite(suite_name##_suite)

#endif
