/* SPDX-License-Identifier: GPL-2.0-only */
/* What calls return, and the checks that many of them share. */
#ifndef KDAPL_DAPL_CORE_RESULT_H
#define KDAPL_DAPL_CORE_RESULT_H

#include <linux/errno.h>

#include <dat2/kdat_linux.h>

#define BAD_HANDLE(type)	DAT_ERROR(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_##type)
#define BAD_ARG(position)	DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1 + (position) - 1)
#define BAD_STATE(state)	DAT_ERROR(DAT_INVALID_STATE, DAT_INVALID_STATE_##state)
#define BAD_ADDRESS(why)	DAT_ERROR(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_##why)
#define OUT_OF(resource)	DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_##resource)
#define FAILURE(type)		DAT_ERROR(DAT_##type, DAT_NO_SUBTYPE)

void kdapl_trace_refusal(const char *call, DAT_RETURN ret) __cold;

static inline DAT_RETURN kdapl_result_of(const char *call, DAT_RETURN ret)
{
	if (unlikely(ret))
		kdapl_trace_refusal(call, ret);
	return ret;
}

/* Every result leaves an exported call through this, so that refusals are traced. */
#define kdapl_result(ret)	kdapl_result_of(__func__, ret)

static inline DAT_RETURN kdapl_check_query(u64 mask, u64 known, const void *param)
{
	if (mask & ~known)
		return BAD_ARG(2);
	return param ? DAT_SUCCESS : BAD_ARG(3);
}

/* @size is argument number @position of the call, and @data the next. */
static inline DAT_RETURN kdapl_check_private_data(DAT_COUNT size, const void *data,
						  DAT_COUNT limit, int position)
{
	if (size < 0 || size > limit)
		return BAD_ARG(position);
	return size && !data ? BAD_ARG(position + 1) : DAT_SUCCESS;
}

/* For an errno of the address functions */
static inline DAT_RETURN kdapl_address_error(int err)
{
	if (err == -EAFNOSUPPORT)
		return BAD_ADDRESS(MALFORMED);
	return err == -EOPNOTSUPP ? BAD_ADDRESS(UNSUPPORTED) : BAD_ADDRESS(UNREACHABLE);
}

#endif
