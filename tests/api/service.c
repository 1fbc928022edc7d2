// SPDX-License-Identifier: GPL-2.0-only
/* Public, reserved and common service points, and the requests that reach them. */
#include "../lib/fixture/fixture.h"

static DAT_CR_ARRIVAL_EVENT_DATA next_arrival(struct kunit *test, DAT_EVD_HANDLE evd)
{
	return fx_wait(test, evd, DAT_CONNECTION_REQUEST_EVENT)->event_data.cr_arrival_event_data;
}

static DAT_EP_HANDLE ep_of(struct kunit *test, DAT_CR_HANDLE cr)
{
	DAT_CR_PARAM param;

	ASSERT_OK(test, dat_cr_query(cr, DAT_CR_FIELD_LOCAL_EP_HANDLE, &param));
	return param.local_ep_handle;
}

static void expect_refused(struct kunit *test, DAT_CONN_QUAL qual)
{
	struct fx_end *client = fx_end(test, NULL);

	ASSERT_OK(test, fx_dial(test, client->ep, qual));
	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

/* Accepts a request that came with the EP of @server. */
static void accept_own(struct kunit *test, DAT_CR_HANDLE cr, struct fx_end *client,
		       struct fx_end *server)
{
	ASSERT_OK(test, dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL));
	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	fx_wait(test, server->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	fx_exchange(test, client, server);
}

/* Gives the EP that the provider made for @cr what it lacks, and accepts. */
static void accept_made_ep(struct kunit *test, DAT_CR_HANDLE cr, struct fx_end *client)
{
	struct fx_end *server = fx_end(test, NULL);
	DAT_EP_PARAM *param = fx_ep_param(test, server->ep);

	EXPECT_RET(test, dat_cr_accept(cr, server->ep, 0, NULL), BAD_HANDLE(EP));
	EXPECT_RET(test, dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL), BAD_HANDLE(EP));
	server->ep = ep_of(test, cr);
	fx_expect_state(test, server->ep, TENTATIVE_CONNECTION_PENDING);
	KUNIT_EXPECT_NULL(test, fx_ep_param(test, server->ep)->pz_handle);
	EXPECT_RET(test, dat_ep_free(server->ep), BAD_STATE(EP_TENTCONNPENDING));
	ASSERT_OK(test, dat_ep_modify(server->ep, DAT_EP_FIELD_PZ_HANDLE |
				      DAT_EP_FIELD_RECV_EVD_HANDLE |
				      DAT_EP_FIELD_REQUEST_EVD_HANDLE |
				      DAT_EP_FIELD_CONNECT_EVD_HANDLE |
				      DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS |
				      DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS, param));
	accept_own(test, cr, client, server);
	EXPECT_OK(test, dat_ep_free(server->ep));
}

static struct fx_listener *new_listener(struct kunit *test, DAT_COUNT backlog)
{
	struct fx_listener *listener = fx_alloc(test, sizeof(*listener));

	listener->evd = fx_evd(test, backlog, DAT_EVD_CR_FLAG);
	listener->qual = fx_unused_qual();
	return listener;
}

static struct fx_listener *public(struct kunit *test, DAT_COUNT backlog, DAT_PSP_FLAGS flags)
{
	struct fx_listener *sp = new_listener(test, backlog);

	ASSERT_OK(test, dat_psp_create(fx(test)->ia, sp->qual, sp->evd, flags, &sp->psp));
	return sp;
}

static struct fx_listener *reserved(struct kunit *test, DAT_EP_HANDLE ep)
{
	struct fx_listener *sp = new_listener(test, 4);

	ASSERT_OK(test, dat_rsp_create(fx(test)->ia, sp->qual, ep, sp->evd, &sp->psp));
	return sp;
}

static void psp_checks_arguments(struct kunit *test)
{
	struct fx_listener *sp = public(test, 1, DAT_PSP_PROVIDER_FLAG);
	DAT_EVD_HANDLE evd = sp->evd, wrong = fx_evd(test, 1, DAT_EVD_DTO_FLAG);
	DAT_CONN_QUAL qual = fx_unused_qual();
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_PSP_PARAM param;
	DAT_PSP_HANDLE psp;

	ASSERT_OK(test, dat_psp_query(sp->psp, DAT_PSP_FIELD_ALL, &param));
	KUNIT_EXPECT_PTR_EQ(test, param.ia_handle, ia);
	KUNIT_EXPECT_EQ(test, param.conn_qual, sp->qual);
	KUNIT_EXPECT_PTR_EQ(test, param.evd_handle, evd);
	KUNIT_EXPECT_EQ(test, param.psp_flags, DAT_PSP_PROVIDER_FLAG);

	EXPECT_RET(test, dat_psp_create(ia, 0, evd, 0, &psp), BAD_ARG(2));
	EXPECT_RET(test, dat_psp_create(ia, qual, wrong, 0, &psp), BAD_HANDLE(EVD_CR));
	EXPECT_RET(test, dat_psp_create(ia, qual, evd, 2, &psp), BAD_ARG(4));
	EXPECT_RET(test, dat_psp_create(ia, qual, evd, 0, NULL), BAD_ARG(5));
	EXPECT_RET(test, dat_psp_create(ia, sp->qual, evd, 0, &psp), FAILS(CONN_QUAL_IN_USE));
	EXPECT_RET(test, dat_psp_create_any(ia, NULL, evd, 0, &psp), BAD_ARG(2));
	EXPECT_RET(test, dat_psp_create_any(ia, &qual, wrong, 0, &psp), BAD_HANDLE(EVD_CR));
	EXPECT_RET(test, dat_psp_create_any(ia, &qual, evd, 2, &psp), BAD_ARG(4));
	EXPECT_RET(test, dat_psp_create_any(ia, &qual, evd, 0, NULL), BAD_ARG(5));

	ASSERT_OK(test, dat_psp_free(sp->psp));
	ASSERT_OK(test, dat_psp_create(ia, sp->qual, evd, 0, &psp));
	ASSERT_OK(test, dat_psp_free(psp));
	EXPECT_OK(test, dat_evd_free(evd));
}

static void psp_on_any_qualifier(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	struct fx_listener *a = new_listener(test, 1), *b = new_listener(test, 1);
	DAT_PSP_PARAM param;

	fx_use_family(test);
	ASSERT_OK(test, dat_psp_create_any(fx(test)->ia, &a->qual, a->evd, 0, &a->psp));
	ASSERT_OK(test, dat_psp_create_any(fx(test)->ia, &b->qual, b->evd, 0, &b->psp));
	KUNIT_EXPECT_TRUE(test, a->qual >= 1024 && a->qual <= U16_MAX && a->qual != b->qual);
	ASSERT_OK(test, dat_psp_query(b->psp, DAT_PSP_FIELD_CONN_QUAL, &param));
	KUNIT_EXPECT_EQ(test, param.conn_qual, b->qual);
	fx_accept(test, fx_request(test, client, b), client, server);
	fx_expect_empty(test, a->evd);
}

static void requests_outlive_their_psp(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	struct fx_listener *sp = fx_listen(test);
	DAT_CR_HANDLE cr = fx_request(test, client, sp);

	ASSERT_OK(test, dat_psp_free(sp->psp));
	expect_refused(test, sp->qual);
	fx_accept(test, cr, client, server);
	fx_exchange(test, client, server);
}

#define BACKLOG		2
#define CALLERS		5

/* Dials from more ends than @sp has room for, and waits until the excess is refused. */
static void overfill(struct kunit *test, struct fx_listener *sp, struct fx_end *clients)
{
	DAT_EVD_PARAM param;
	int i;

	ASSERT_OK(test, dat_evd_query(sp->evd, DAT_EVD_FIELD_EVD_QLEN, &param));
	KUNIT_ASSERT_EQ(test, param.evd_qlen, BACKLOG);
	*clients = *fx_end(test, NULL);
	for (i = 0; i < CALLERS; i++) {
		clients[i] = *clients;
		fx_end_init(test, &clients[i], NULL);
		ASSERT_OK(test, fx_dial(test, clients[i].ep, sp->qual));
	}
	for (i = BACKLOG; i < CALLERS; i++)
		fx_wait(test, clients->connect_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

static void full_backlog_refuses(struct kunit *test)
{
	struct fx_listener *sp = public(test, BACKLOG, DAT_PSP_CONSUMER_FLAG);
	struct fx_end clients[CALLERS];
	DAT_CR_ARRIVAL_EVENT_DATA arrival;
	int i;

	overfill(test, sp, clients);
	ASSERT_OK(test, dat_psp_free(sp->psp));
	for (i = 0; i < BACKLOG; i++) {
		arrival = next_arrival(test, sp->evd);
		KUNIT_EXPECT_NULL(test, arrival.sp_handle.psp_handle);
		fx_accept(test, arrival.cr_handle, clients, fx_end(test, NULL));
	}
	fx_expect_empty(test, sp->evd);
	fx_expect_empty(test, fx(test)->async_evd);
}

/* Nobody could learn their handles any more. */
static void freeing_the_evd_refuses_unread_requests(struct kunit *test)
{
	struct fx_listener *sp = public(test, BACKLOG, DAT_PSP_PROVIDER_FLAG);
	struct fx_end clients[CALLERS];
	int i;

	overfill(test, sp, clients);
	ASSERT_OK(test, dat_psp_free(sp->psp));
	ASSERT_OK(test, dat_evd_free(sp->evd));
	for (i = 0; i < BACKLOG; i++)
		fx_wait(test, clients->connect_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

static void provider_makes_eps(struct kunit *test)
{
	struct fx_listener *sp = public(test, 4, DAT_PSP_PROVIDER_FLAG);
	struct fx_end *client = fx_end(test, NULL);
	DAT_EP_HANDLE made;
	DAT_CR_HANDLE cr;

	accept_made_ep(test, fx_request(test, client, sp), client);

	cr = fx_request(test, fx_end(test, NULL), sp);
	made = ep_of(test, cr);
	EXPECT_RET(test, dat_ep_drain(made), FAILS(INVALID_STATE));
	ASSERT_OK(test, dat_cr_reject(cr, 0, NULL));
	EXPECT_RET(test, dat_ep_get_status(made, NULL, NULL, NULL), BAD_HANDLE(EP));

	/* This one is left for the close. */
	fx_request(test, fx_end(test, NULL), sp);
}

static void rsp_checks_arguments(struct kunit *test)
{
	struct fx_end *end = fx_end(test, NULL), *other = fx_end(test, NULL);
	struct fx_listener *sp = reserved(test, end->ep);
	DAT_CONN_QUAL qual = fx_unused_qual();
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_RSP_PARAM param;
	DAT_RSP_HANDLE rsp;

	ASSERT_OK(test, dat_rsp_query(sp->psp, DAT_RSP_FIELD_ALL, &param));
	KUNIT_EXPECT_PTR_EQ(test, param.ia_handle, ia);
	KUNIT_EXPECT_EQ(test, param.conn_qual, sp->qual);
	KUNIT_EXPECT_PTR_EQ(test, param.evd_handle, sp->evd);
	KUNIT_EXPECT_PTR_EQ(test, param.ep_handle, end->ep);

	EXPECT_RET(test, dat_rsp_create(ia, 0, other->ep, sp->evd, &rsp), BAD_ARG(2));
	EXPECT_RET(test, dat_rsp_create(ia, qual, end->ep, sp->evd, &rsp), BAD_STATE(EP_RESERVED));
	EXPECT_RET(test, dat_rsp_create(ia, qual, other->ep, end->recv_evd, &rsp),
		   BAD_HANDLE(EVD_CR));
	EXPECT_RET(test, dat_rsp_create(ia, qual, other->ep, sp->evd, NULL), BAD_ARG(5));
	EXPECT_RET(test, dat_rsp_create(ia, sp->qual, other->ep, sp->evd, &rsp),
		   FAILS(CONN_QUAL_IN_USE));
	fx_expect_state(test, other->ep, UNCONNECTED);

	fx_expect_state(test, end->ep, RESERVED);
	EXPECT_RET(test, dat_ep_free(end->ep), BAD_STATE(EP_RESERVED));
	EXPECT_RET(test, dat_ep_reset(end->ep), BAD_STATE(EP_RESERVED));
	EXPECT_RET(test, dat_ep_drain(end->ep), FAILS(INVALID_STATE));
	EXPECT_RET(test, dat_ep_disconnect(end->ep, 0), BAD_STATE(EP_RESERVED));
	EXPECT_RET(test, fx_dial(test, end->ep, qual), BAD_STATE(EP_RESERVED));
	EXPECT_RET(test, dat_evd_free(sp->evd), BAD_STATE(EVD_IN_USE));
	ASSERT_OK(test, dat_rsp_free(sp->psp));
	fx_expect_state(test, end->ep, UNCONNECTED);
	expect_refused(test, sp->qual);
	EXPECT_OK(test, dat_ep_free(end->ep));
}

static void rsp_takes_one_request(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	struct fx_listener *sp = reserved(test, server->ep);
	struct fx_end *late = fx_end(test, NULL);
	DAT_CR_ARRIVAL_EVENT_DATA arrival;
	DAT_EVENT_NUMBER refusal;

	fx_use_family(test);
	ASSERT_OK(test, fx_dial(test, client->ep, sp->qual));
	arrival = next_arrival(test, sp->evd);
	KUNIT_EXPECT_NULL(test, arrival.sp_handle.rsp_handle);
	KUNIT_EXPECT_PTR_EQ(test, ep_of(test, arrival.cr_handle), server->ep);
	fx_expect_state(test, server->ep, PASSIVE_CONNECTION_PENDING);
	EXPECT_RET(test, dat_ep_free(server->ep), BAD_STATE(EP_PASSCONNPENDING));

	EXPECT_OK(test, dat_evd_free(sp->evd));
	/* It may still be closing, and ib_cm then rejects in the consumer's name. */
	ASSERT_OK(test, fx_dial(test, late->ep, sp->qual));
	refusal = fx_next(test, late->connect_evd)->event_number;
	KUNIT_EXPECT_TRUE(test, refusal == DAT_CONNECTION_EVENT_NON_PEER_REJECTED ||
			  refusal == DAT_CONNECTION_EVENT_PEER_REJECTED);
	EXPECT_OK(test, dat_rsp_free(sp->psp));
	expect_refused(test, sp->qual);
	EXPECT_RET(test, dat_cr_accept(arrival.cr_handle, server->ep, 0, NULL), BAD_HANDLE(EP));
	accept_own(test, arrival.cr_handle, client, server);
}

static void reject_frees_a_reserved_ep(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	DAT_CR_HANDLE cr = fx_request(test, fx_end(test, NULL), reserved(test, server->ep));

	ASSERT_OK(test, dat_cr_reject(cr, 0, NULL));
	fx_expect_state(test, server->ep, UNCONNECTED);
	fx_connect(test, client, server);
}

static void spent_rsp_does_not_block_a_close(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *late = fx_end(test, NULL);
	struct fx_listener *sp;

	accept_made_ep(test, fx_request(test, client, reserved(test, DAT_HANDLE_NULL)), client);

	fx_switch_ia(test);
	sp = reserved(test, DAT_HANDLE_NULL);
	fx_request(test, late, sp);
	ASSERT_OK(test, dat_evd_free(sp->evd));
	ASSERT_OK(test, dat_pz_free(fx(test)->pz));
	EXPECT_OK(test, dat_ia_close(fx(test)->ia, DAT_CLOSE_GRACEFUL_FLAG));
	FX_AWAIT(test, fx_ep_state(test, late->ep) == DAT_EP_STATE_DISCONNECTED);
}

static void csp_listens_on_an_address(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	struct fx_listener *sp = new_listener(test, 2);
	DAT_COMM comm = { 0, SOCK_STREAM, IPPROTO_TCP };
	DAT_CR_ARRIVAL_EVENT_DATA arrival;
	DAT_IA_HANDLE ia = fx(test)->ia;
	struct sockaddr *address;
	DAT_CSP_HANDLE csp, other;
	DAT_CSP_PARAM param;

	fx_use_family(test);
	address = fx_address_at(test, sp->qual);
	comm.domain = address->sa_family;
	ASSERT_OK(test, dat_csp_create(ia, &comm, address, sp->evd, &csp));
	EXPECT_RET(test, dat_csp_create(ia, &comm, address, sp->evd, &other), FAILS(PORT_IN_USE));
	ASSERT_OK(test, dat_csp_query(csp, DAT_CSP_FIELD_ALL, &param));
	KUNIT_EXPECT_PTR_EQ(test, param.ia_handle, ia);
	KUNIT_EXPECT_PTR_EQ(test, param.evd_handle, sp->evd);
	KUNIT_EXPECT_EQ(test, memcmp(param.comm, &comm, sizeof(comm)), 0);
	KUNIT_EXPECT_TRUE(test, fx_same_ip(param.address_ptr, address));

	ASSERT_OK(test, dat_ep_common_connect(client->ep, param.address_ptr, DAT_TIMEOUT_INFINITE,
					      0, NULL));
	arrival = next_arrival(test, sp->evd);
	KUNIT_EXPECT_PTR_EQ(test, arrival.sp_handle.csp_handle, csp);
	KUNIT_EXPECT_EQ(test, arrival.conn_qual, sp->qual);
	ASSERT_OK(test, dat_csp_free(csp));
	expect_refused(test, sp->qual);
	fx_accept(test, arrival.cr_handle, client, server);
	fx_exchange(test, client, server);
}

static void csp_on_the_wildcard_and_any_port(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	struct fx_listener *sp = new_listener(test, 1);
	DAT_COMM comm = { AF_INET, SOCK_STREAM };
	DAT_CSP_PARAM param;

	ASSERT_OK(test, dat_csp_create(fx(test)->ia, &comm, fx_ip(test, "0.0.0.0", 0), sp->evd,
				       &sp->psp));
	ASSERT_OK(test, dat_csp_query(sp->psp, DAT_CSP_FIELD_ALL, &param));
	sp->qual = ntohs(((struct sockaddr_in *)param.address_ptr)->sin_port);
	fx_accept(test, fx_request(test, client, sp), client, server);
}

static void csp_checks_arguments(struct kunit *test)
{
	DAT_COMM others[] = {
		{ AF_UNIX, SOCK_STREAM, 0 },
		{ AF_INET, SOCK_DGRAM, 0 },
		{ AF_INET, SOCK_STREAM, IPPROTO_SCTP },
	};
	DAT_COMM v4 = { AF_INET, SOCK_STREAM }, v6 = { AF_INET6, SOCK_STREAM };
	struct sockaddr *address = fx_address_at(test, fx_unused_qual());
	DAT_EVD_HANDLE evd = fx_evd(test, 1, DAT_EVD_CR_FLAG);
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_CSP_HANDLE csp;
	int i;

	for (i = 0; i < ARRAY_SIZE(others); i++)
		EXPECT_RET(test, dat_csp_create(ia, &others[i], address, evd, &csp),
			   FAILS(COMM_NOT_SUPPORTED));
	EXPECT_RET(test, dat_csp_create(ia, NULL, address, evd, &csp), BAD_ARG(2));
	EXPECT_RET(test, dat_csp_create(ia, &v4, NULL, evd, &csp), BAD_ARG(3));
	EXPECT_RET(test, dat_csp_create(ia, &v4, address, fx_evd(test, 1, DAT_EVD_DTO_FLAG), &csp),
		   BAD_HANDLE(EVD_CR));
	EXPECT_RET(test, dat_csp_create(ia, &v4, address, evd, NULL), BAD_ARG(5));
	EXPECT_RET(test, dat_csp_create(ia, &v6, address, evd, &csp), FAILS(INVALID_ADDRESS));
	EXPECT_RET(test, dat_csp_create(ia, &v4, fx_ip(test, "198.51.100.1", 21000), evd, &csp),
		   FAILS(INVALID_ADDRESS));
	EXPECT_OK(test, dat_evd_free(evd));
}

static void handoff_moves_a_request(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	struct fx_listener *first = fx_listen(test), *second = fx_listen(test);
	DAT_CR_ARRIVAL_EVENT_DATA arrival;
	DAT_CR_PARAM param;
	DAT_CR_HANDLE cr;

	ASSERT_OK(test, dat_ep_connect(client->ep, fx_address(test), first->qual,
				       DAT_TIMEOUT_INFINITE, 6, "hello", 0, 0));
	cr = next_arrival(test, first->evd).cr_handle;
	EXPECT_RET(test, dat_cr_handoff(cr, fx_unused_qual()), BAD_ARG(2));
	ASSERT_OK(test, dat_cr_handoff(cr, second->qual));
	EXPECT_RET(test, dat_cr_reject(cr, 0, NULL), BAD_HANDLE(CR));

	arrival = next_arrival(test, second->evd);
	KUNIT_EXPECT_PTR_EQ(test, arrival.sp_handle.psp_handle, second->psp);
	KUNIT_EXPECT_EQ(test, arrival.conn_qual, second->qual);
	ASSERT_OK(test, dat_cr_query(arrival.cr_handle, DAT_CR_FIELD_ALL, &param));
	KUNIT_EXPECT_STREQ(test, (char *)param.private_data, "hello");
	fx_accept(test, arrival.cr_handle, client, server);
	fx_exchange(test, client, server);
}

static void handoff_changes_the_ep(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	struct fx_listener *maker = public(test, 1, DAT_PSP_PROVIDER_FLAG);
	struct fx_listener *rsp = reserved(test, server->ep);
	DAT_CR_HANDLE cr = fx_request(test, client, maker);
	DAT_EP_HANDLE made = ep_of(test, cr);

	ASSERT_OK(test, dat_cr_handoff(cr, rsp->qual));
	EXPECT_RET(test, dat_ep_get_status(made, NULL, NULL, NULL), BAD_HANDLE(EP));
	cr = next_arrival(test, rsp->evd).cr_handle;
	KUNIT_EXPECT_PTR_EQ(test, ep_of(test, cr), server->ep);
	EXPECT_RET(test, dat_cr_handoff(cr, rsp->qual), BAD_ARG(2));

	ASSERT_OK(test, dat_cr_handoff(cr, maker->qual));
	fx_expect_state(test, server->ep, UNCONNECTED);
	accept_made_ep(test, next_arrival(test, maker->evd).cr_handle, client);
}

static void handoff_to_a_full_backlog_fails(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	struct fx_listener *first = fx_listen(test), *full = public(test, 1, 0);
	DAT_CR_HANDLE cr;

	ASSERT_OK(test, dat_cr_handoff(fx_request(test, fx_end(test, NULL), first), full->qual));
	cr = fx_request(test, client, first);
	EXPECT_RET(test, dat_cr_handoff(cr, full->qual), FAILS(INSUFFICIENT_RESOURCES));
	fx_accept(test, cr, client, server);
}

static struct kunit_case service_cases[] = {
	KUNIT_CASE(psp_checks_arguments),
	FX_FAMILY_CASE(psp_on_any_qualifier),
	KUNIT_CASE(requests_outlive_their_psp),
	KUNIT_CASE(full_backlog_refuses),
	KUNIT_CASE(freeing_the_evd_refuses_unread_requests),
	KUNIT_CASE(provider_makes_eps),
	KUNIT_CASE(rsp_checks_arguments),
	FX_FAMILY_CASE(rsp_takes_one_request),
	KUNIT_CASE(reject_frees_a_reserved_ep),
	KUNIT_CASE(spent_rsp_does_not_block_a_close),
	FX_FAMILY_CASE(csp_listens_on_an_address),
	KUNIT_CASE(csp_on_the_wildcard_and_any_port),
	KUNIT_CASE(csp_checks_arguments),
	KUNIT_CASE(handoff_moves_a_request),
	KUNIT_CASE(handoff_changes_the_ep),
	KUNIT_CASE(handoff_to_a_full_backlog_fails),
	{}
};

FX_SUITE(service, service_cases);
