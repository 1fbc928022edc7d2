// SPDX-License-Identifier: GPL-2.0-only
/* Returns as text and as errnos. */
#include "../lib/fixture/fixture.h"

static void names_type_and_subtype(struct kunit *test)
{
	const char *type, *subtype;

	ASSERT_OK(test, dat_strerror(BAD_STATE(PZ_IN_USE), &type, &subtype));
	KUNIT_EXPECT_STREQ(test, type, "DAT_INVALID_STATE");
	KUNIT_EXPECT_STREQ(test, subtype, "DAT_INVALID_STATE_PZ_IN_USE");
	ASSERT_OK(test, dat_strerror(DAT_SUCCESS, &type, NULL));
	KUNIT_EXPECT_STREQ(test, type, "DAT_SUCCESS");
}

static void knows_every_value(struct kunit *test)
{
	const char *type, *subtype;
	u32 value;

	for (value = DAT_ABORT; value <= DAT_COMM_NOT_SUPPORTED;
	     value += DAT_ABORT) {
		ASSERT_OK(test, dat_strerror(DAT_ERROR(value, 0), &type, NULL));
		KUNIT_EXPECT_TRUE(test, str_has_prefix(type, "DAT_"));
		KUNIT_EXPECT_LT(test, dat_to_errno(DAT_ERROR(value, 0)), 0);
	}
	for (value = 0; value <= DAT_THREAD_SAFETY_NOT_FOUND; value++) {
		ASSERT_OK(test, dat_strerror(DAT_ERROR(DAT_ABORT, value), &type,
					     &subtype));
		KUNIT_ASSERT_NOT_NULL(test, subtype);
	}
}

static void refuses_unknown_values(struct kunit *test)
{
	DAT_RETURN past_types = DAT_COMM_NOT_SUPPORTED + DAT_ABORT;
	DAT_RETURN past_subtypes = DAT_THREAD_SAFETY_NOT_FOUND + 1;
	const char *type = NULL;

	EXPECT_RET(test, dat_strerror(DAT_ERROR(past_types, 0), &type, NULL),
		   BAD_ARG(1));
	EXPECT_RET(test, dat_strerror(DAT_ERROR(DAT_ABORT, past_subtypes), &type,
				      NULL), BAD_ARG(1));
	EXPECT_RET(test, dat_strerror(DAT_SUCCESS, NULL, NULL), BAD_ARG(2));
	KUNIT_EXPECT_NULL(test, type);
}

static void converts_to_errno(struct kunit *test)
{
	static const struct {
		DAT_RETURN ret;
		int err;
	} rows[] = {
		{ DAT_SUCCESS, 0 },
		{ BAD_ARG(2), -EINVAL },
		{ BAD_HANDLE(EP), -EBADF },
		{ NO_RESOURCE(MEMORY), -ENOMEM },
		{ BAD_STATE(PZ_IN_USE), -EBUSY },
		{ BAD_STATE(EP_UNCONNECTED), -ENOTCONN },
		{ BAD_STATE(EP_CONNECTED), -EISCONN },
		{ DAT_ERROR(DAT_PROVIDER_NOT_FOUND, 0), -ENODEV },
		{ DAT_ERROR(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNSUPPORTED),
		  -EAFNOSUPPORT },
		{ DAT_ERROR(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE),
		  -EHOSTUNREACH },
		{ DAT_ERROR(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_MALFORMED),
		  -EINVAL },
		/* What is not success must never look like it. */
		{ DAT_CLASS_ERROR, -EIO },
		{ DAT_ERROR(0x1230000, 0), -EIO },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++)
		KUNIT_EXPECT_EQ_MSG(test, dat_to_errno(rows[i].ret), rows[i].err,
				    "for %#x", rows[i].ret);
}

static struct kunit_case strerror_cases[] = {
	KUNIT_CASE(names_type_and_subtype),
	KUNIT_CASE(knows_every_value),
	KUNIT_CASE(refuses_unknown_values),
	KUNIT_CASE(converts_to_errno),
	{}
};

FX_SUITE(strerror, strerror_cases);
