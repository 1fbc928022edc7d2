// SPDX-License-Identifier: GPL-2.0-only
/* What the suites of this folder add to the fixtures. */
#include <linux/module.h>

#include "common.h"

void only_in_soak(struct kunit *test)
{
	if (!fx_thorough)
		kunit_skip(test, "too slow, except for `make soak`");
}

void send_events_to(struct kunit *test, DAT_EVD_HANDLE async_evd)
{
	struct fixture *f = fx(test);

	f->async_evd = async_evd;
	f->ia = fx_open(test, &async_evd);
	f->pz = fx_pz(test);
}

DAT_SRQ_HANDLE starved_srq(struct kunit *test)
{
	DAT_SRQ_HANDLE srq = fx_srq(test, 1);

	ASSERT_OK(test, dat_srq_set_lw(srq, 1));
	return srq;
}

DAT_HANDLE named_by(const DAT_EVENT *event)
{
	const DAT_EVENT_DATA *data = &event->event_data;

	switch (event->event_number) {
	case DAT_DTO_COMPLETION_EVENT:
		return data->dto_completion_event_data.ep_handle;
	case DAT_RMR_BIND_COMPLETION_EVENT:
		return data->rmr_completion_event_data.rmr_handle;
	case DAT_CONNECTION_REQUEST_EVENT:
		return data->cr_arrival_event_data.sp_handle.psp_handle;
	case DAT_CONNECTION_EVENT_ESTABLISHED ... DAT_CONNECTION_EVENT_UNREACHABLE:
		return data->connect_event_data.ep_handle;
	case DAT_ASYNC_ERROR_EVD_OVERFLOW ... DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR:
		return data->asynch_error_event_data.dat_handle;
	default:
		return DAT_HANDLE_NULL;
	}
}

void flush_receives(struct kunit *test, DAT_EP_HANDLE ep, u64 first, int count)
{
	while (count--)
		ASSERT_OK(test, dat_ep_post_recv(ep, 0, NULL, fx_cookie(first++), 0));
	ASSERT_OK(test, dat_ep_drain(ep));
}

DAT_RETURN close_abruptly(DAT_HANDLE ia)
{
	return dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG);
}

void start_upcalls(struct kunit *test, DAT_EVD_HANDLE evd, DAT_UPCALL_FUNC fn, void *data)
{
	DAT_UPCALL_OBJECT upcall = { data, fn };

	ASSERT_OK(test, dat_evd_modify_upcall(evd, DAT_UPCALL_SINGLE_INSTANCE, &upcall,
					      DAT_UPCALL_INVOC_ANY));
}

DAT_EVD_HANDLE process_evd(struct kunit *test, DAT_COUNT qlen)
{
	DAT_EVD_HANDLE evd;

	ASSERT_OK(test, dat_evd_kcreate_ex(fx(test)->ia, qlen, DAT_UPCALL_DISABLE, NULL,
					   ALL_STREAMS, DAT_EVD_CONTEXT_PROCESS,
					   DAT_COMP_VECTOR_ANY, &evd));
	return evd;
}

MODULE_DESCRIPTION("Tests of what kDAPL promises when objects are freed");
MODULE_LICENSE("GPL");
