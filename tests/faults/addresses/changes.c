// SPDX-License-Identifier: GPL-2.0-only
/* Adapters, service points, watches and listeners while addresses come, go and move. */
#include "addresses.h"

#define IPV4		"192.0.2.1"
#define NEW4		"198.51.100.1"
#define NEW6		"2001:db8:1::1"
#define ON_VLAN		"203.0.113.1"

struct family {
	const char *old, *new, *any, *prefix, *flags;
};

static struct family family_of(struct kunit *test)
{
	if (*(const sa_family_t *)test->param_value == AF_INET)
		return (struct family){ IPV4, NEW4, "0.0.0.0", "24", "" };
	return (struct family){ fx_address6, NEW6, "::", "64", "nodad" };
}

static void add_address(struct kunit *test, const struct family *ips)
{
	SHELL(test, "exec ip address add %s/%s dev net0 %s", ips->new, ips->prefix, ips->flags);
	await_address(test, &init_net, fx_adapter, ips->new);
}

static const struct sockaddr *adapter_address(struct kunit *test)
{
	DAT_IA_ATTR *attr = &fx(test)->ia_attr;

	ASSERT_OK(test, dat_ia_query(fx(test)->ia, NULL, DAT_IA_FIELD_ALL, attr, 0, NULL));
	return attr->ia_address_ptr;
}

/* With a new zone, which must register memory anew */
static void expect_served(struct kunit *test, const char *ip, const struct fx_listener *sp)
{
	struct fx_pair *pair = fx_alloc(test, sizeof(*pair));

	fx(test)->pz = fx_pz(test);
	fx_end_init(test, &pair->client, NULL);
	fx_end_init(test, &pair->server, NULL);
	fx_accept(test, await_request(test, &pair->client, ip, sp), &pair->client, &pair->server);
	fx_expect_window(test, pair, fx_remote(fx_buf(test, 64, FX_REMOTE), 0, 64), NULL, 0);
}

static void adapter_is_renumbered(struct kunit *test)
{
	const struct sockaddr *before = adapter_address(test);
	struct fx_listener *psp = fx_listen(test);
	struct family ips = family_of(test);

	add_address(test, &ips);
	expect_heard(test, ips.old, psp);
	expect_refused(test, ips.new, psp->qual);

	SHELL(test, "exec ip address delete %s/%s dev net0", ips.old, ips.prefix);
	expect_served(test, ips.new, psp);
	expect_served(test, ips.new, fx_listen(test));
	if (!strcmp(ips.old, IPV4)) {
		const struct sockaddr *new = fx_ip(test, NEW4, 0);

		FX_AWAIT(test, fx_same_ip(adapter_address(test), new));
	}
	KUNIT_EXPECT_TRUE(test, fx_same_ip(before, fx_ip(test, IPV4, 0)));
	fx_expect_empty(test, fx(test)->async_evd);
}

static void service_outlasts_its_ipv4_address(struct kunit *test)
{
	struct fx_listener *psp = fx_listen(test);

	SHELL(test, "exec ip -4 address flush dev net0");
	expect_served(test, fx_address6, psp);
	SHELL(test, "exec ip address add " NEW4 "/24 dev net0");
	expect_served(test, NEW4, psp);
}

static void wildcard_hears_its_whole_family(struct kunit *test)
{
	struct family ips = family_of(test);
	struct fx_listener *csp = listen_on(test, ips.any);

	expect_heard(test, ips.old, csp);
	add_address(test, &ips);
	expect_heard(test, ips.new, csp);
	expect_heard(test, ips.old, csp);
	expect_refused(test, strcmp(ips.old, IPV4) ? IPV4 : fx_address6, csp->qual);
}

static void wildcard_hears_a_stacked_interface(struct kunit *test)
{
	struct fx_listener *csp = listen_on(test, "0.0.0.0");

	SHELL(test, "ip link add link net0 name vlan7 up type vlan id 7\n"
	      "ip address add " ON_VLAN "/24 dev vlan7");
	await_address(test, &init_net, fx_adapter, ON_VLAN);
	expect_heard(test, ON_VLAN, csp);
	SHELL(test, "exec ip link delete vlan7");
	expect_heard(test, IPV4, csp);
}

static void csp_waits_for_its_address(struct kunit *test)
{
	struct family ips = family_of(test);
	struct fx_listener *csp;

	add_address(test, &ips);
	csp = listen_on(test, ips.new);
	/* On RoCE, ib_cm itself gives the reason of a consumer here. */
	expect_refused(test, ips.old, csp->qual);
	SHELL(test, "exec ip address delete %s/%s dev net0", ips.new, ips.prefix);
	fx_settle();
	add_address(test, &ips);
	expect_heard(test, ips.new, csp);
	fx_expect_empty(test, fx(test)->async_evd);
}

static void routing_picks_the_source(struct kunit *test)
{
	struct fx_listener *psp = fx_listen(test);

	SHELL(test, "ip address add " NEW4 "/24 dev net0\n"
	      "ip route replace local " IPV4 " dev net0 table local src " NEW4);
	await_address(test, &init_net, fx_adapter, NEW4);
	expect_caller(test, await_request(test, fx_end(test, NULL), IPV4, psp), NEW4);
}

static void roce_keeps_off_a_foreign_source(struct kunit *test)
{
	struct fx_listener *psp = fx_listen(test);

	if (fx(test)->iwarp)
		kunit_skip(test, "iWARP can use that source");
	SHELL(test, "ip link add net1 up type dummy; ip address add " NEW4 "/32 dev net1\n"
	      "ip route replace local " IPV4 " dev net0 table local src " NEW4);
	expect_caller(test, await_request(test, fx_end(test, NULL), IPV4, psp), IPV4);
}

static void link_scope_address_is_not_the_first(struct kunit *test)
{
	SHELL(test, "exec ip address add 169.254.1.1/16 dev net0 scope link");
	await_address(test, &init_net, fx_adapter, "169.254.1.1");
	fx_switch_ia(test);
	KUNIT_EXPECT_TRUE(test, fx_same_ip(adapter_address(test), fx_ip(test, IPV4, 0)));
	SHELL(test, "exec ip address delete 169.254.1.1/16 dev net0");
}

static void add_other_adapter(struct kunit *test)
{
	SHELL(test, "ip link add net1 up type dummy; rdma link add other0 type %s netdev net1",
	      fx(test)->iwarp ? "siw" : "rxe");
}

static void move_address(struct kunit *test)
{
	SHELL(test, "ip address delete " NEW4 "/24 dev net0; ip address add " NEW4 "/24 dev net1");
}

static void switch_to_other_adapter(struct kunit *test)
{
	DAT_EVD_HANDLE none = DAT_EVD_ASYNC_EXISTS;

	await_address(test, &init_net, "other0", NEW4);
	ASSERT_OK(test, dat_ia_open("other0", 0, &none, &fx(test)->ia));
	fx_close_at_exit(test, fx(test)->ia);
	fx(test)->pz = fx_pz(test);
}

static void csp_is_told_that_its_address_has_moved(struct kunit *test)
{
	const DAT_EVENT *event;

	add_other_adapter(test);
	add_address(test, &(struct family){ .new = NEW4, .prefix = "24", .flags = "" });
	listen_on(test, NEW4);
	move_address(test);
	event = fx_wait(test, fx(test)->async_evd, DAT_ASYNC_ERROR_IA_CATASTROPHIC);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), -ENETRESET);
}

static void watch_tells_each_change_in_order(struct kunit *test)
{
	struct fx_reports *reports = fx_reports(test);

	ASSERT_OK(test, dat_watch_create(&init_net, fx_report, reports, &fx(test)->watch));
	SHELL(test, "exec ip address add " NEW4 "/24 dev net0");
	FX_AWAIT(test, fx_reported(reports, "+%s " NEW4, fx_adapter) >= 0);
	add_other_adapter(test);
	FX_AWAIT(test, fx_reported(reports, "+other0") >= 0);
	move_address(test);
	FX_AWAIT(test, fx_reported(reports, "+other0 " NEW4) >= 0);
	KUNIT_EXPECT_GE(test, fx_reported(reports, "-%s " NEW4, fx_adapter), 0);
	KUNIT_EXPECT_LT(test, fx_reported(reports, "-%s " NEW4, fx_adapter),
			fx_reported(reports, "+other0 " NEW4));
	KUNIT_ASSERT_EQ(test, inject_link_delete("other0"), 0);
	FX_AWAIT(test, fx_reported(reports, "-other0") >= 0);
	KUNIT_EXPECT_GE(test, fx_reported(reports, "-other0 " NEW4), 0);
	KUNIT_EXPECT_LT(test, fx_reported(reports, "-%s " IPV4, fx_adapter), 0);
}

struct self_freeing {
	DAT_WATCH_HANDLE *watch;
	DAT_RETURN ret;
};

static void free_own_watch(void *data, enum dat_watch_change change, const char *adapter,
			   const struct sockaddr *address)
{
	struct self_freeing *state = data;

	if (READ_ONCE(*state->watch))
		WRITE_ONCE(state->ret, dat_watch_free(*state->watch));
}

static void callback_cannot_free_its_watch(struct kunit *test)
{
	struct self_freeing *state = fx_alloc(test, sizeof(*state));

	state->watch = &fx(test)->watch;
	ASSERT_OK(test, dat_watch_create(&init_net, free_own_watch, state, state->watch));
	SHELL(test, "exec ip address add " NEW4 "/24 dev net0");
	FX_AWAIT(test, READ_ONCE(state->ret));
	EXPECT_RET(test, state->ret, FAILS(INVALID_STATE));
}

static void expect_server_hears(struct kunit *test, struct fx_server *server, int added, u16 port)
{
	FX_AWAIT(test, atomic_read_acquire(&server->added) == added);
	expect_heard(test, NEW4, &(struct fx_listener){ .evd = server->evd, .qual = port });
}

static void listener_follows_a_floating_address(struct kunit *test)
{
	struct fx_server *server = fx_alloc(test, sizeof(*server));
	u16 port = fx_unused_qual();
	DAT_IA_HANDLE first;

	add_other_adapter(test);
	ASSERT_OK(test, dat_listener_create(&init_net, fx_ip(test, NEW4, 0), port, &fx_server_ops,
					    server, &fx(test)->listener));
	SHELL(test, "exec ip address add " NEW4 "/24 dev net0");
	expect_server_hears(test, server, 1, port);
	first = server->ia;
	move_address(test);
	switch_to_other_adapter(test);
	expect_server_hears(test, server, 2, port);

	/* As a consumer might for -ENETRESET */
	ASSERT_OK(test, dat_ia_close(first, DAT_CLOSE_ABRUPT_FLAG));
	SHELL(test, "ip address delete " NEW4 "/24 dev net1; ip address add " NEW4 "/24 dev net0");
	fx_switch_ia(test);
	expect_server_hears(test, server, 3, port);
}

static void listener_follows_a_device(struct kunit *test)
{
	struct fx_server *server = fx_alloc(test, sizeof(*server));
	u16 port = fx_unused_qual();
	DAT_IA_HANDLE former;

	ASSERT_OK(test, dat_listener_create(&init_net, NULL, port, &fx_server_ops, server,
					    &fx(test)->listener));
	add_other_adapter(test);
	SHELL(test, "exec ip address add " NEW4 "/24 dev net1");
	switch_to_other_adapter(test);
	expect_server_hears(test, server, 2, port);

	former = server->ia;
	KUNIT_ASSERT_EQ(test, inject_link_delete("other0"), 0);
	FX_AWAIT(test, atomic_read(&server->removed) == 1);
	/* The first add of the new device fails. */
	WRITE_ONCE(server->refusal, NO_RESOURCE(MEMORY));
	SHELL(test, "exec rdma link add other0 type %s netdev net1",
	      inject_link_driver(fx_adapter));
	FX_AWAIT(test, READ_ONCE(server->ia) != former);
	WRITE_ONCE(server->refusal, DAT_SUCCESS);
	EXPECT_RET(test, dat_ia_close(former, DAT_CLOSE_ABRUPT_FLAG), BAD_HANDLE(IA));
	switch_to_other_adapter(test);
	expect_server_hears(test, server, 3, port);
}

static void changes_exit(struct kunit *test)
{
	fx_exit(test);
	SHELL(test, "if [ -d /sys/class/infiniband/other0 ]; then rdma link delete other0; fi\n"
	      "for link in net1 vlan7; do\n"
	      "  if [ -d /sys/class/net/$link ]; then ip link delete $link; fi\n"
	      "done\n"
	      "printf '%%s\\n' 'address flush dev net0 scope global' \\\n"
	      "'address add " IPV4 "/24 dev net0' 'address add %s/64 dev net0 nodad' | ip -batch -",
	      fx_address6);
	await_address(test, &init_net, fx_adapter, IPV4);
	await_address(test, &init_net, fx_adapter, fx_address6);
}

static struct kunit_case changes_cases[] = {
	FX_FAMILY_CASE(adapter_is_renumbered),
	KUNIT_CASE(service_outlasts_its_ipv4_address),
	FX_FAMILY_CASE(wildcard_hears_its_whole_family),
	KUNIT_CASE(wildcard_hears_a_stacked_interface),
	FX_FAMILY_CASE(csp_waits_for_its_address),
	KUNIT_CASE(routing_picks_the_source),
	KUNIT_CASE(roce_keeps_off_a_foreign_source),
	KUNIT_CASE(link_scope_address_is_not_the_first),
	KUNIT_CASE(csp_is_told_that_its_address_has_moved),
	KUNIT_CASE(watch_tells_each_change_in_order),
	KUNIT_CASE(callback_cannot_free_its_watch),
	KUNIT_CASE(listener_follows_a_floating_address),
	KUNIT_CASE(listener_follows_a_device),
	{}
};

static struct kunit_suite changes_suite = {
	.name = "kdapl_address_changes",
	.init = fx_init,
	.exit = changes_exit,
	.test_cases = changes_cases,
};

kunit_test_suite(changes_suite);
