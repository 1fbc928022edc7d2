// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls that find no memory say so, and can be repeated. The allocation suite
 * fails each allocation of the plain create calls; these are the other calls.
 */
#include <linux/io.h>

#include "../../lib/inject/inject.h"
#include "../../lib/fixture/fixture.h"

#define EXPECT_NO_MEMORY(call)					\
	({							\
		DAT_RETURN __ret;				\
								\
		inject_fail_always();				\
		inject_enter();					\
		__ret = (call);					\
		inject_leave();					\
		inject_fail_none();				\
		EXPECT_RET(test, __ret, NO_RESOURCE(MEMORY));	\
	})

static void variants_of_create(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, 1, DAT_EVD_CR_FLAG);
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_CONN_QUAL qual;
	DAT_HANDLE made;

	EXPECT_NO_MEMORY(dat_psp_create_any(ia, &qual, evd, 0, &made));
	EXPECT_NO_MEMORY(dat_rmr_create_for_ep(fx(test)->pz, &made));
	EXPECT_NO_MEMORY(dat_evd_kcreate_ex(ia, 1, DAT_UPCALL_DISABLE, NULL, DAT_EVD_DTO_FLAG,
					    DAT_EVD_CONTEXT_POLLED, 0, &made));

	ASSERT_OK(test, dat_evd_free(evd));
	ASSERT_OK(test, dat_pz_free(fx(test)->pz));
	EXPECT_OK(test, dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG));
}

static void srq_keeps_its_size(struct kunit *test)
{
	DAT_SRQ_HANDLE srq = fx_srq(test, 1);

	EXPECT_NO_MEMORY(dat_srq_resize(srq, 2));
	ASSERT_OK(test, dat_srq_post_recv(srq, 0, NULL, fx_cookie(0)));
	EXPECT_RET(test, dat_srq_post_recv(srq, 0, NULL, fx_cookie(1)), NO_RESOURCE(MEMORY));
	ASSERT_OK(test, dat_srq_resize(srq, 2));
	EXPECT_OK(test, dat_srq_post_recv(srq, 0, NULL, fx_cookie(1)));
}

static void connect_and_answer(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	DAT_EP_HANDLE model = fx_pair(test, NULL)->client.ep;
	struct fx_listener *listener = fx_listen(test);
	struct sockaddr *address = fx_address_at(test, listener->qual);
	const DAT_TIMEOUT ever = DAT_TIMEOUT_INFINITE;
	DAT_CR_HANDLE cr;

	EXPECT_NO_MEMORY(fx_dial(test, client->ep, listener->qual));
	EXPECT_NO_MEMORY(dat_ep_common_connect(client->ep, address, ever, 0, NULL));
	EXPECT_NO_MEMORY(dat_ep_dup_connect(client->ep, model, ever, 0, NULL, 0));
	fx_expect_state(test, client->ep, UNCONNECTED);

	cr = fx_request(test, client, listener);
	EXPECT_NO_MEMORY(dat_cr_handoff(cr, listener->qual));
	EXPECT_NO_MEMORY(dat_cr_accept(cr, server->ep, 0, NULL));
	fx_expect_state(test, server->ep, UNCONNECTED);
	fx_accept(test, cr, client, server);
	fx_exchange(test, client, server);
}

static DAT_RETURN bind_page(DAT_LMR_HANDLE lmr, DAT_EP_HANDLE ep, struct fx_buf *page)
{
	DAT_PADDR address = virt_to_phys(page->data);
	DAT_REGION_DESCRIPTION region = { .for_physical = &address };

	page->address = address;
	return dat_lmr_fmr(lmr, DAT_MEM_TYPE_PHYSICAL, region, 1, FX_REMOTE, DAT_VA_TYPE_VA, ep,
			   fx_cookie(0), 0, &page->lmr_context, &page->rmr_context);
}

/* A flushed invalidation costs the LMR its key, and a new one takes memory. */
static void lmr_gets_a_key_when_memory_returns(struct kunit *test)
{
	struct fx_buf page = { fx_pages(test, 1), PAGE_SIZE };
	struct fx_pair *pair = fx_pair(test, NULL);
	struct fx_end *server = &pair->server;
	DAT_LMR_HANDLE lmr;
	DAT_RETURN ret;

	ASSERT_OK(test, dat_lmr_allocate(fx(test)->ia, fx(test)->pz, 1, DAT_LMR_SCOPE_PZ, &lmr));
	ASSERT_OK(test, bind_page(lmr, server->ep, &page));
	fx_wait_ok(test, server->request_evd, 0);
	fx_hang_up(test, pair);

	inject_fail_always();
	ret = dat_lmr_invalidate(lmr, server->ep, fx_cookie(1), 0) ?: dat_ep_drain(server->ep) ?:
	      bind_page(lmr, server->ep, &page);
	inject_fail_none();
	EXPECT_RET(test, ret, NO_RESOURCE(MEMORY_REGION));
	fx_wait_flushed(test, server->request_evd, 1);

	fx_reconnect(test, pair);
	FX_AWAIT(test, !bind_page(lmr, server->ep, &page));
	fx_wait_ok(test, server->request_evd, 0);
	fx_expect_window(test, pair, fx_remote(&page, 0, PAGE_SIZE), &page, 0);
}

static struct kunit_case no_memory_cases[] = {
	KUNIT_CASE(variants_of_create),
	KUNIT_CASE(srq_keeps_its_size),
	KUNIT_CASE(connect_and_answer),
	KUNIT_CASE(lmr_gets_a_key_when_memory_returns),
	{}
};

FX_SUITE(no_memory, no_memory_cases);
