// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "imitate.h"

static const char *current_quirks = "";
static unsigned int offences;

static int set_quirks(const char *quirks)
{
	if (!strcmp(quirks, current_quirks))
		return 0;
	current_quirks = quirks;
	return inject_shell("echo '%s' >/sys/module/kdapl/parameters/quirks", quirks);
}

void imitate(struct kunit *test, const char *profile, const char *quirks)
{
	offences = strict_counter(STRICT_OFFENCES);
	KUNIT_ASSERT_EQ(test, strict_use_profile(profile), 0);
	KUNIT_ASSERT_EQ(test, set_quirks(quirks), 0);
	fx_init(test);
}

void imitate_exit(struct kunit *test)
{
	faults_exit(test);
	KUNIT_EXPECT_EQ(test, strict_counter(STRICT_OFFENCES), offences);
	strict_use_profile("");
}

void imitate_suite_exit(struct kunit_suite *suite)
{
	set_quirks("");
	strict_pose_as(0);
	faults_remove_layer(suite);
}

void only_on(struct kunit *test, bool iwarp)
{
	if (fx(test)->iwarp != iwarp)
		kunit_skip(test, "this concerns only %s", iwarp ? "iWARP" : "InfiniBand and RoCE");
}

DAT_EVD_HANDLE polled_evd(struct kunit *test)
{
	DAT_EVD_HANDLE evd;

	ASSERT_OK(test, dat_evd_kcreate_ex(fx(test)->ia, FX_DEPTH, DAT_UPCALL_DISABLE, NULL,
					   DAT_EVD_DTO_FLAG, DAT_EVD_CONTEXT_POLLED,
					   DAT_COMP_VECTOR_ANY, &evd));
	return evd;
}

MODULE_DESCRIPTION("Tests of kDAPL against the habits of real drivers");
MODULE_LICENSE("GPL");
