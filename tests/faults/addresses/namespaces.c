// SPDX-License-Identifier: GPL-2.0-only
/* A second network namespace, with the adapter far0, which a veth pair joins to near0. */
#include <linux/netdevice.h>

#include "addresses.h"

#define NEAR	"203.0.113.1"
#define FAR	"203.0.113.2"
#define ON_LO	"198.51.100.9"
/* A veth answers ARP before ib_core waits for that, which then waits for its whole timeout. */
#define NEAR_MAC	"02:00:00:00:00:01"
#define FAR_MAC		"02:00:00:00:00:02"

static struct net *far;

static struct net *net_of_netdev(const char *name)
{
	struct net *net;

	guard(rcu)();
	for_each_net_rcu(net)
		if (dev_get_by_name_rcu(net, name))
			return maybe_get_net(net);
	return NULL;
}

static void use_ia(struct kunit *test, DAT_IA_HANDLE ia)
{
	fx_close_at_exit(test, ia);
	fx(test)->ia = ia;
	fx(test)->pz = fx_pz(test);
}

static void use_adapter(struct kunit *test, struct net *net, const char *name)
{
	DAT_EVD_HANDLE none = DAT_EVD_ASYNC_EXISTS;
	DAT_IA_HANDLE ia;

	ASSERT_OK(test, dat_ia_open_net(net, name, 0, &none, &ia));
	use_ia(test, ia);
}

static void join_far(struct kunit *test)
{
	if (!fx(test)->iwarp)
		kunit_skip(test, "the rxe of 6.12 has sockets only in the first namespace");
	SHELL(test, "ip netns add far\n"
	      "ip link add near up address " NEAR_MAC " type veth peer name far netns far\n"
	      "ip address add " NEAR "/24 dev near; rdma link add near0 type siw netdev near\n"
	      "ip netns exec far sh -ec 'ip link set lo up\n"
	      "ip link set far up address " FAR_MAC "\n"
	      "ip address add " FAR "/24 dev far; ip route add default via " NEAR "\n"
	      "ip neighbour add " NEAR " lladdr " NEAR_MAC " dev far\n"
	      "rdma link add far0 type siw netdev far'\n"
	      "ip neighbour add " FAR " lladdr " FAR_MAC " dev near");
	far = net_of_netdev("far");
	KUNIT_ASSERT_NOT_NULL(test, far);
}

/* The zone's connection to itself must be made there too. */
static void far_side_listens_and_registers(struct kunit *test)
{
	struct fx_end *client, *server;
	struct fx_listener *psp;

	join_far(test);
	use_adapter(test, far, "far0");
	psp = fx_listen(test);
	server = fx_end(test, NULL);
	fx_buf(test, 64, FX_REMOTE);
	use_adapter(test, &init_net, "near0");
	client = fx_end(test, NULL);
	fx_accept(test, await_request(test, client, FAR, psp), client, server);
	expect_refused(test, NEAR, psp->qual);
}

static void far_side_connects_again_and_again(struct kunit *test)
{
	DAT_EVD_HANDLE none = DAT_EVD_ASYNC_EXISTS;
	struct fx_listener *psp;
	DAT_IA_HANDLE ia;
	int round;

	join_far(test);
	use_adapter(test, &init_net, "near0");
	psp = fx_listen(test);
	ASSERT_OK(test, dat_ia_open_route(far, NULL, fx_ip(test, NEAR, 0), 5 * USEC_PER_SEC, 0,
					  &none, &ia));
	use_ia(test, ia);
	for (round = 0; round < 2; round++)
		expect_caller(test, await_request(test, fx_end(test, NULL), NEAR, psp), FAR);
}

static void source_may_be_on_lo(struct kunit *test)
{
	DAT_EVD_HANDLE none = DAT_EVD_ASYNC_EXISTS;
	struct fx_listener *psp;
	DAT_IA_HANDLE ia;

	join_far(test);
	SHELL(test, "ip address add " ON_LO "/32 dev lo; ip route add " FAR " dev near src " ON_LO);
	use_adapter(test, far, "far0");
	psp = fx_listen(test);
	ASSERT_OK(test, dat_ia_open_route(&init_net, NULL, fx_ip(test, FAR, 0), 5 * USEC_PER_SEC, 0,
					  &none, &ia));
	use_ia(test, ia);
	fx_buf(test, 64, FX_REMOTE);
	expect_caller(test, await_request(test, fx_end(test, NULL), FAR, psp), ON_LO);
}

static void each_namespace_has_its_own_addresses(struct kunit *test)
{
	struct fx_reports *reports = fx_reports(test);
	DAT_EVD_HANDLE none = DAT_EVD_ASYNC_EXISTS;
	DAT_IA_HANDLE ia;

	join_far(test);
	EXPECT_RET(test, dat_ia_open("far0", 0, &none, &ia), BAD_ADDRESS(UNREACHABLE));
	EXPECT_RET(test, dat_ia_open_net(far, "near0", 0, &none, &ia), BAD_ADDRESS(UNREACHABLE));
	ASSERT_OK(test, dat_watch_create(far, fx_report, reports, &fx(test)->watch));
	KUNIT_EXPECT_GE(test, fx_reported(reports, "+far0 " FAR), 0);
	KUNIT_EXPECT_LT(test, fx_reported(reports, "+near0 " NEAR), 0);
}

static bool near_exists(void)
{
	guard(rcu)();
	return dev_get_by_name_rcu(&init_net, "near");
}

static void deleted_namespace_lasts_until_the_free(struct kunit *test)
{
	struct fx_server *server = fx_alloc(test, sizeof(*server));
	struct fx_listener sp = { .qual = fx_unused_qual() };

	join_far(test);
	ASSERT_OK(test, dat_listener_create(far, NULL, sp.qual, &fx_server_ops, server,
					    &fx(test)->listener));
	sp.evd = server->evd;
	SHELL(test, "exec ip netns delete far");
	put_net(xchg(&far, NULL));
	fx_settle();
	use_adapter(test, &init_net, "near0");
	expect_heard(test, FAR, &sp);
	SHELL(test, "exec rdma link delete far0");
	ASSERT_OK(test, dat_listener_free(fx(test)->listener));
	FX_AWAIT(test, !near_exists());
}

static void namespaces_exit(struct kunit *test)
{
	fx_exit(test);
	if (far)
		put_net(xchg(&far, NULL));
	if (!fx(test)->iwarp)
		return;
	inject_shell("set +e; rdma link delete far0; rdma link delete near0; ip link delete near\n"
		     "ip netns delete far; ip address delete " ON_LO "/32 dev lo");
	FX_AWAIT(test, inject_shell("[ -d /sys/class/infiniband/near0 ]"));
}

static struct kunit_case namespaces_cases[] = {
	KUNIT_CASE(far_side_listens_and_registers),
	KUNIT_CASE(far_side_connects_again_and_again),
	KUNIT_CASE(source_may_be_on_lo),
	KUNIT_CASE(each_namespace_has_its_own_addresses),
	KUNIT_CASE(deleted_namespace_lasts_until_the_free),
	{}
};

static struct kunit_suite namespaces_suite = {
	.name = "kdapl_namespaces",
	.init = fx_init,
	.exit = namespaces_exit,
	.test_cases = namespaces_cases,
};

kunit_test_suite(namespaces_suite);
