// SPDX-License-Identifier: GPL-2.0-only
/* Watches, listeners and opens in a namespace, on a network that stays as it is. */
#include <net/net_namespace.h>

#include "../lib/fixture/fixture.h"

#define BAD_FOLLOWER	DAT_ERROR(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE1)

static void open_names_its_namespace(struct kunit *test)
{
	DAT_IA_ATTR *attr = fx_alloc(test, sizeof(*attr));
	DAT_EVD_HANDLE evd = DAT_EVD_ASYNC_EXISTS;
	DAT_IA_HANDLE ia;

	EXPECT_RET(test, dat_ia_open_net(NULL, fx_adapter, 1, &evd, &ia), BAD_ARG(1));
	EXPECT_RET(test, dat_ia_open_net(&init_net, NULL, 1, &evd, &ia), BAD_ARG(2));
	EXPECT_RET(test, dat_ia_open_net(&init_net, fx_adapter, 1, NULL, &ia), BAD_ARG(4));
	EXPECT_RET(test, dat_ia_open_net(&init_net, fx_adapter, 1, &evd, NULL), BAD_ARG(5));
	EXPECT_RET(test, dat_ia_open_net(&init_net, "none", 1, &evd, &ia),
		   FAILS(PROVIDER_NOT_FOUND));
	ASSERT_OK(test, dat_ia_open_net(&init_net, fx_adapter, 1, &evd, &ia));
	fx_close_at_exit(test, ia);
	ASSERT_OK(test, dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, attr, 0, NULL));
	KUNIT_EXPECT_TRUE(test, fx_same_ip(attr->ia_address_ptr, fx_address(test)));
}

static void watch_first_tells_what_exists(struct kunit *test)
{
	struct fx_reports *reports = fx_reports(test);
	int adapter;

	ASSERT_OK(test, dat_watch_create(&init_net, fx_report, reports, &fx(test)->watch));
	adapter = fx_reported(reports, "+%s", fx_adapter);
	KUNIT_EXPECT_GE(test, adapter, 0);
	KUNIT_EXPECT_GT(test, fx_reported(reports, "+%s %pISc", fx_adapter, fx_address(test)),
			adapter);
	KUNIT_EXPECT_GT(test, fx_reported(reports, "+%s %s", fx_adapter, fx_address6), adapter);
	EXPECT_OK(test, dat_watch_free(fx(test)->watch));
	KUNIT_EXPECT_LT(test, fx_reported(reports, "-%s", fx_adapter), 0);
}

static void watch_checks_arguments(struct kunit *test)
{
	struct fx_reports *reports = fx_reports(test);
	DAT_WATCH_HANDLE *watch = &fx(test)->watch;

	EXPECT_RET(test, dat_watch_create(NULL, fx_report, reports, watch), BAD_ARG(1));
	EXPECT_RET(test, dat_watch_create(&init_net, NULL, reports, watch), BAD_ARG(2));
	EXPECT_RET(test, dat_watch_create(&init_net, fx_report, reports, NULL), BAD_ARG(4));
	KUNIT_EXPECT_STREQ(test, reports->text, "");
	ASSERT_OK(test, dat_watch_create(&init_net, fx_report, reports, watch));
	EXPECT_RET(test, dat_listener_free(*watch), BAD_FOLLOWER);
	EXPECT_RET(test, dat_watch_free(DAT_HANDLE_NULL), BAD_FOLLOWER);
	EXPECT_RET(test, dat_watch_free(fx(test)->ia), BAD_FOLLOWER);
	EXPECT_RET(test, dat_ia_close(*watch, DAT_CLOSE_ABRUPT_FLAG), BAD_HANDLE(IA));
	EXPECT_OK(test, dat_watch_free(*watch));
	EXPECT_RET(test, dat_watch_free(*watch), BAD_FOLLOWER);
}

static DAT_RETURN serve(struct kunit *test, const char *ip, u16 port, struct fx_server *server)
{
	return dat_listener_create(&init_net, ip ? fx_ip(test, ip, 0) : NULL, port, &fx_server_ops,
				   server, &fx(test)->listener);
}

static void expect_refused(struct kunit *test, u16 port)
{
	struct fx_end *client = fx_end(test, NULL);

	ASSERT_OK(test, fx_dial(test, client->ep, port));
	fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

static void listener_serves_until_its_free(struct kunit *test)
{
	struct fx_server *server = fx_alloc(test, sizeof(*server));
	struct fx_end *client = fx_end(test, NULL);
	struct fx_listener sp = { .qual = fx_unused_qual() };
	DAT_CR_HANDLE cr;

	fx_use_family(test);
	ASSERT_OK(test, serve(test, NULL, sp.qual, server));
	KUNIT_ASSERT_EQ(test, atomic_read(&server->added), 1);
	sp.evd = server->evd;
	cr = fx_request(test, client, &sp);
	fx(test)->ia = server->ia;
	fx(test)->pz = fx_pz(test);
	fx_accept(test, cr, client, fx_end(test, NULL));

	ASSERT_OK(test, dat_listener_free(fx(test)->listener));
	KUNIT_EXPECT_EQ(test, atomic_read(&server->removed), 1);
	EXPECT_RET(test, dat_ia_close(server->ia, DAT_CLOSE_ABRUPT_FLAG), BAD_HANDLE(IA));
	EXPECT_RET(test, dat_listener_free(fx(test)->listener), BAD_FOLLOWER);
	fx_wait_down(test, client);
	fx_switch_ia(test);
	expect_refused(test, sp.qual);
}

static void listener_keeps_to_its_family(struct kunit *test)
{
	struct fx_server *server = fx_alloc(test, sizeof(*server));
	u16 port = fx_unused_qual();

	ASSERT_OK(test, serve(test, "::", port, server));
	KUNIT_EXPECT_EQ(test, atomic_read(&server->added), 1);
	expect_refused(test, port);
}

static void listener_does_without_adapters(struct kunit *test)
{
	struct fx_server *server = fx_alloc(test, sizeof(*server));
	u16 port = fx_unused_qual();

	ASSERT_OK(test, serve(test, "198.51.100.77", port, server));
	ASSERT_OK(test, dat_listener_free(fx(test)->listener));
	KUNIT_EXPECT_EQ(test, atomic_read(&server->added), 0);

	server->wants_none = true;
	ASSERT_OK(test, serve(test, NULL, port, server));
	KUNIT_EXPECT_EQ(test, atomic_read(&server->added), 1);
	expect_refused(test, port);
}

static void failed_listener_leaves_nothing(struct kunit *test)
{
	struct fx_server *server = fx_alloc(test, sizeof(*server));

	EXPECT_RET(test, serve(test, NULL, fx_listen(test)->qual, server), FAILS(PORT_IN_USE));
	KUNIT_EXPECT_EQ(test, atomic_read(&server->added), 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->removed), 1);
	EXPECT_RET(test, dat_ia_close(server->ia, DAT_CLOSE_ABRUPT_FLAG), BAD_HANDLE(IA));

	server->refusal = NO_RESOURCE(DEVICE);
	EXPECT_RET(test, serve(test, NULL, fx_unused_qual(), server), NO_RESOURCE(DEVICE));
	KUNIT_EXPECT_EQ(test, atomic_read(&server->removed), 1);
	EXPECT_RET(test, dat_ia_close(server->ia, DAT_CLOSE_ABRUPT_FLAG), BAD_HANDLE(IA));
}

static void listener_checks_arguments(struct kunit *test)
{
	const struct dat_listener_ops *ops = &fx_server_ops, half = { .add = ops->add };
	struct sockaddr_storage local = { .ss_family = AF_UNIX };
	struct fx_server *server = fx_alloc(test, sizeof(*server));
	DAT_LISTENER_HANDLE *made = &fx(test)->listener;

	EXPECT_RET(test, dat_listener_create(NULL, NULL, 1, ops, server, made), BAD_ARG(1));
	EXPECT_RET(test, dat_listener_create(&init_net, (void *)&local, 1, ops, server, made),
		   FAILS(INVALID_ADDRESS));
	EXPECT_RET(test, dat_listener_create(&init_net, NULL, 0, ops, server, made), BAD_ARG(3));
	EXPECT_RET(test, dat_listener_create(&init_net, NULL, 1, NULL, server, made), BAD_ARG(4));
	EXPECT_RET(test, dat_listener_create(&init_net, NULL, 1, &half, server, made), BAD_ARG(4));
	EXPECT_RET(test, dat_listener_create(&init_net, NULL, 1, ops, server, NULL), BAD_ARG(6));
	KUNIT_EXPECT_EQ(test, atomic_read(&server->added), 0);
}

static struct kunit_case follow_cases[] = {
	KUNIT_CASE(open_names_its_namespace),
	KUNIT_CASE(watch_first_tells_what_exists),
	KUNIT_CASE(watch_checks_arguments),
	FX_FAMILY_CASE(listener_serves_until_its_free),
	KUNIT_CASE(listener_keeps_to_its_family),
	KUNIT_CASE(listener_does_without_adapters),
	KUNIT_CASE(failed_listener_leaves_nothing),
	KUNIT_CASE(listener_checks_arguments),
	{}
};

FX_SUITE(follow, follow_cases);
