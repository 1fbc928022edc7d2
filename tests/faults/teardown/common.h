/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_TEST_TEARDOWN_COMMON_H
#define KDAPL_TEST_TEARDOWN_COMMON_H

#include "../../lib/fixture/faults.h"
#include "../../lib/fixture/recorder.h"

#define ALL_STREAMS	(DAT_EVD_DEFAULT_FLAG | DAT_EVD_SOFTWARE_FLAG)

/* Lists a case once for each element of @array, whose member "name" describes it. */
#define NAMED_PARAMS(array)							\
	static void describe_##array(typeof(&(array)[0]) param, char *text)	\
	{									\
		strscpy(text, param->name, KUNIT_PARAM_DESC_SIZE);		\
	}									\
	KUNIT_ARRAY_PARAM(array, array, describe_##array)

void only_in_soak(struct kunit *test);

/* Moves the fixture on to a new IA and PZ, whose async EVD is another open's. */
void send_events_to(struct kunit *test, DAT_EVD_HANDLE async_evd);

/* An SRQ that has just raised its low watermark. */
DAT_SRQ_HANDLE starved_srq(struct kunit *test);

/* The object that an event is about, or null. */
DAT_HANDLE named_by(const DAT_EVENT *event);

/* Has an unconnected EP queue @count flushes, with cookies that count from @first. */
void flush_receives(struct kunit *test, DAT_EP_HANDLE ep, u64 first, int count);

DAT_RETURN close_abruptly(DAT_HANDLE ia);

/* An EVD for every stream, whose upcalls may sleep once start_upcalls() enables them. */
DAT_EVD_HANDLE process_evd(struct kunit *test, DAT_COUNT qlen);
void start_upcalls(struct kunit *test, DAT_EVD_HANDLE evd, DAT_UPCALL_FUNC fn, void *data);

#endif /* KDAPL_TEST_TEARDOWN_COMMON_H */
