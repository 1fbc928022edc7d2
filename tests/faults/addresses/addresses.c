// SPDX-License-Identifier: GPL-2.0-only
/* What the suites of this folder share. */
#include <linux/module.h>

#include "addresses.h"

/* A CSP on @ip, or with NULL a PSP */
struct fx_listener *listen_on(struct kunit *test, const char *ip)
{
	struct fx_listener *sp;
	struct sockaddr *address;
	DAT_COMM comm;

	if (!ip)
		return fx_listen(test);
	sp = fx_alloc(test, sizeof(*sp));
	sp->qual = fx_unused_qual();
	sp->evd = fx_evd(test, FX_DEPTH, DAT_EVD_CR_FLAG);
	address = fx_ip(test, ip, sp->qual);
	comm = (DAT_COMM){ address->sa_family, SOCK_STREAM };
	ASSERT_OK(test, dat_csp_create(fx(test)->ia, &comm, address, sp->evd, &sp->psp));
	return sp;
}

/* RoCE learns of an address in a worker. */
void await_address(struct kunit *test, struct net *net, const char *adapter, const char *ip)
{
	struct fx_reports *reports = fx_reports(test);

	ASSERT_OK(test, dat_watch_create(net, fx_report, reports, &fx(test)->watch));
	FX_AWAIT(test, fx_reported(reports, "+%s %s", adapter, ip) >= 0);
	ASSERT_OK(test, dat_watch_free(fx(test)->watch));
}

static bool request_arrived(struct kunit *test, struct fx_end *client, struct sockaddr *address,
			    DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	if (!dat_evd_dequeue(evd, event))
		return true;
	if (!dat_evd_dequeue(client->connect_evd, event))
		ASSERT_OK(test, dat_ep_reset(client->ep));
	if (fx_ep_state(test, client->ep) == DAT_EP_STATE_UNCONNECTED)
		ASSERT_OK(test, dat_ep_common_connect(client->ep, address, DAT_TIMEOUT_INFINITE, 0,
						      NULL));
	return false;
}

/* Calls until @sp has followed a change, and hears the request for @ip. */
DAT_CR_HANDLE await_request(struct kunit *test, struct fx_end *client, const char *ip,
			    const struct fx_listener *sp)
{
	struct sockaddr *address = fx_ip(test, ip, sp->qual);
	DAT_CR_ARRIVAL_EVENT_DATA *arrival;
	DAT_EVENT event;

	FX_AWAIT(test, request_arrived(test, client, address, sp->evd, &event));
	arrival = &event.event_data.cr_arrival_event_data;
	KUNIT_EXPECT_TRUE(test, fx_same_ip(arrival->local_ia_address_ptr, address));
	return arrival->cr_handle;
}

void expect_heard(struct kunit *test, const char *ip, const struct fx_listener *sp)
{
	struct fx_end *client = fx_end(test, NULL);

	ASSERT_OK(test, dat_cr_reject(await_request(test, client, ip, sp), 2, "no"));
	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_PEER_REJECTED);
}

void expect_refused(struct kunit *test, const char *ip, u16 port)
{
	struct fx_end *client = fx_end(test, NULL);

	ASSERT_OK(test, dat_ep_common_connect(client->ep, fx_ip(test, ip, port),
					      DAT_TIMEOUT_INFINITE, 0, NULL));
	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

/* Rejects @cr. */
void expect_caller(struct kunit *test, DAT_CR_HANDLE cr, const char *ip)
{
	DAT_CR_PARAM param;

	ASSERT_OK(test, dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
	KUNIT_EXPECT_TRUE_MSG(test, fx_same_ip(param.remote_ia_address_ptr, fx_ip(test, ip, 0)),
			      "it came from %pISc", param.remote_ia_address_ptr);
	ASSERT_OK(test, dat_cr_reject(cr, 0, NULL));
}

MODULE_DESCRIPTION("Tests of the kDAPL API in networks that change, and in namespaces");
MODULE_LICENSE("GPL");
