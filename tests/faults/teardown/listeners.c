// SPDX-License-Identifier: GPL-2.0-only
/*
 * Freeing service points while requests arrive. On siw that can draw the report
 * that harness/testbed.py excuses, after which lockdep checks nothing more. So
 * these cases have a module of their own, which runs after the others.
 */
#include <linux/module.h>

#include "../../lib/fixture/fixture.h"

#define CALLERS	3

/* iw_cm drops the requests that it holds for a closing listener, unanswered. */
static DAT_RETURN dial_closing(struct kunit *test, DAT_EP_HANDLE ep, DAT_CONN_QUAL qual, bool ipv6)
{
	struct sockaddr *address = ipv6 ? fx_ip(test, fx_address6, 0) : fx_address(test);
	DAT_TIMEOUT timeout = fx(test)->iwarp ? USEC_PER_SEC / 2 : DAT_TIMEOUT_INFINITE;

	return dat_ep_connect(ep, address, qual, timeout, 0, NULL, DAT_QOS_BEST_EFFORT,
			      DAT_CONNECT_DEFAULT_FLAG);
}

/* Whichever side of the free a request falls on, its caller gets one answer. */
static void free_while_requests_arrive(struct kunit *test)
{
	struct fx_end *server = fx_end(test, NULL), *callers[CALLERS];
	DAT_EVD_HANDLE evd = fx_evd(test, CALLERS, DAT_EVD_CR_FLAG);
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_CONN_QUAL qual;
	DAT_EVENT event;
	const DAT_CR_ARRIVAL_EVENT_DATA *arrival = &event.event_data.cr_arrival_event_data;
	DAT_HANDLE sp;
	int round, i;

	for (i = 0; i < CALLERS; i++)
		callers[i] = fx_end(test, NULL);
	for (round = 0; round < FX_ROUNDS; round++) {
		qual = fx_unused_qual();
		ASSERT_OK(test, round % 2 ? dat_rsp_create(ia, qual, server->ep, evd, &sp) :
					    dat_psp_create(ia, qual, evd, 0, &sp));
		for (i = 0; i < CALLERS; i++)
			ASSERT_OK(test, dial_closing(test, callers[i]->ep, qual, i % 2));
		fx_pause(round);
		ASSERT_OK(test, round % 2 ? dat_rsp_free(sp) : dat_psp_free(sp));

		while (!dat_evd_dequeue(evd, &event))
			EXPECT_OK(test, dat_cr_reject(arrival->cr_handle, 2, "no"));
		for (i = 0; i < CALLERS; i++) {
			event = *fx_next(test, callers[i]->connect_evd);
			KUNIT_EXPECT_LT(test, dat_event_errno(&event), 0);
			ASSERT_OK(test, dat_ep_reset(callers[i]->ep));
		}
		fx_expect_state(test, server->ep, UNCONNECTED);
	}
	fx_expect_empty(test, evd);
}

static void answer_a_request_held_through_the_free(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, CALLERS, DAT_EVD_CR_FLAG);
	struct fx_pair pair = { *fx_end(test, NULL), *fx_end(test, NULL) };
	struct fx_end *late = fx_end(test, NULL);
	struct fx_listener listener = { .evd = evd };
	DAT_EVENT event;
	const DAT_CR_ARRIVAL_EVENT_DATA *arrival = &event.event_data.cr_arrival_event_data;
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_CR_HANDLE held;
	int round;

	for (round = 0; round < FX_ROUNDS; round += 3) {
		listener.qual = fx_unused_qual();
		ASSERT_OK(test, round % 2 ?
			  dat_rsp_create(ia, listener.qual, pair.server.ep, evd, &listener.psp) :
			  dat_psp_create(ia, listener.qual, evd, 0, &listener.psp));
		held = fx_request(test, &pair.client, &listener);
		ASSERT_OK(test, dial_closing(test, late->ep, listener.qual, false));
		fx_pause(round);
		ASSERT_OK(test, round % 2 ? dat_rsp_free(listener.psp) :
					    dat_psp_free(listener.psp));

		/* The request of an RSP brings its own EP. */
		ASSERT_OK(test, dat_cr_accept(held, round % 2 ? DAT_HANDLE_NULL : pair.server.ep, 0,
					      NULL));
		fx_wait(test, pair.client.connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
		fx_wait(test, pair.server.connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
		fx_exchange(test, &pair.client, &pair.server);
		fx_hang_up(test, &pair);
		while (!dat_evd_dequeue(evd, &event))
			EXPECT_OK(test, dat_cr_reject(arrival->cr_handle, 2, "no"));
		KUNIT_EXPECT_LT(test, dat_event_errno(fx_next(test, late->connect_evd)), 0);
		ASSERT_OK(test, dat_ep_reset(late->ep));
		ASSERT_OK(test, dat_ep_reset(pair.client.ep));
		ASSERT_OK(test, dat_ep_reset(pair.server.ep));
	}
}

static struct kunit_case listeners_cases[] = {
	KUNIT_CASE(free_while_requests_arrive),
	KUNIT_CASE(answer_a_request_held_through_the_free),
	{}
};

FX_SUITE(listeners, listeners_cases);

MODULE_DESCRIPTION("Tests of kDAPL service points that are freed under traffic");
MODULE_LICENSE("GPL");
