// SPDX-License-Identifier: GPL-2.0-only
/* Service points that share an IP port with each other, and with other users of rdma_cm. */
#include <linux/net.h>
#include <linux/netdevice.h>
#include <net/net_namespace.h>
#include <rdma/rdma_cm.h>

#include "faults.h"

#define IPV4		"192.0.2.1"
/* Of the adapter too, but not its first */
#define ALIAS		"192.0.2.50"
#define LINK_LOCAL	"fe80::7"
#define ELSEWHERE	"203.0.113.1"

#define SHELL(test, ...)	KUNIT_ASSERT_EQ(test, inject_shell(__VA_ARGS__), 0)

static struct rdma_cm_id *stranger;

static int ignore_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

/* Another user of rdma_cm takes the port on one address. */
static int stranger_bind(struct kunit *test, const char *ip, u16 port)
{
	struct rdma_cm_id *id = rdma_create_id(&init_net, ignore_event, NULL, RDMA_PS_TCP,
					       IB_QPT_RC);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, id);
	stranger = id;
	return rdma_bind_addr(id, fx_ip(test, ip, port));
}

static struct fx_listener *listen_on(struct kunit *test, const char *ip, DAT_CONN_QUAL qual)
{
	struct fx_listener *sp = fx_alloc(test, sizeof(*sp));
	struct sockaddr *address = ip ? fx_ip(test, ip, qual) : NULL;
	DAT_COMM comm = { address ? address->sa_family : AF_UNSPEC, SOCK_STREAM };

	sp->qual = qual;
	sp->evd = fx_evd(test, 2, DAT_EVD_CR_FLAG);
	ASSERT_OK(test, ip ? dat_csp_create(fx(test)->ia, &comm, address, sp->evd, &sp->psp) :
			     dat_psp_create(fx(test)->ia, qual, sp->evd, 0, &sp->psp));
	return sp;
}

/* A request for @ip reaches @sp, or with NULL is refused like one for a closed port. */
static void expect_heard_by(struct kunit *test, const char *ip, DAT_CONN_QUAL qual,
			    struct fx_listener *sp)
{
	struct fx_end *client = fx_end(test, NULL);
	const DAT_CR_ARRIVAL_EVENT_DATA *arrival;

	ASSERT_OK(test, dat_ep_common_connect(client->ep, fx_ip(test, ip, qual),
					      DAT_TIMEOUT_INFINITE, 0, NULL));
	if (!sp) {
		fx_wait(test, client->connect_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
		return;
	}
	arrival = &fx_next(test, sp->evd)->event_data.cr_arrival_event_data;
	KUNIT_EXPECT_PTR_EQ(test, arrival->sp_handle.psp_handle, sp->psp);
	KUNIT_EXPECT_TRUE(test, fx_same_ip(arrival->local_ia_address_ptr, fx_ip(test, ip, 0)));
	fx_accept(test, arrival->cr_handle, client, fx_end(test, NULL));
}

/* rdma_cm can free any but the last id of a port and device under a request. */
static int count_ids(DAT_CONN_QUAL qual)
{
	char command[100];

	snprintf(command, sizeof(command),
		 "rdma resource show cm_id link %s | grep -c 'LISTEN.*:%llu ' || :",
		 fx_adapter, qual);
	return inject_shell_number(command);
}

static void psp_hears_its_two_addresses_with_one_id(struct kunit *test)
{
	struct fx_listener *psp = listen_on(test, NULL, fx_unused_qual());

	KUNIT_EXPECT_EQ(test, count_ids(psp->qual), 1);
	expect_heard_by(test, IPV4, psp->qual, psp);
	expect_heard_by(test, fx_address6, psp->qual, psp);
	expect_heard_by(test, ALIAS, psp->qual, NULL);
	fx_expect_empty(test, psp->evd);
}

static void port_is_free_after_its_last_listener(struct kunit *test)
{
	struct fx_listener *psp = listen_on(test, NULL, fx_unused_qual());

	ASSERT_OK(test, dat_psp_free(psp->psp));
	KUNIT_EXPECT_EQ(test, stranger_bind(test, IPV4, psp->qual), 0);
}

static void csps_share_one_id(struct kunit *test)
{
	DAT_CONN_QUAL qual = fx_unused_qual();
	struct fx_listener *v4 = listen_on(test, IPV4, qual);
	struct fx_listener *v6 = listen_on(test, fx_address6, qual);
	struct fx_listener *alias = listen_on(test, ALIAS, qual);
	DAT_PSP_HANDLE psp;

	KUNIT_EXPECT_EQ(test, count_ids(qual), 1);
	EXPECT_RET(test, dat_psp_create(fx(test)->ia, qual, v4->evd, 0, &psp),
		   FAILS(CONN_QUAL_IN_USE));
	expect_heard_by(test, IPV4, qual, v4);
	expect_heard_by(test, fx_address6, qual, v6);
	ASSERT_OK(test, dat_csp_free(v4->psp));
	expect_heard_by(test, IPV4, qual, NULL);
	expect_heard_by(test, ALIAS, qual, alias);
}

static void lone_csp_leaves_other_addresses_alone(struct kunit *test)
{
	struct fx_listener *csp = listen_on(test, IPV4, fx_unused_qual());

	KUNIT_EXPECT_EQ(test, stranger_bind(test, ALIAS, csp->qual), 0);
	/* The wildcard cannot be had, and the first must not suffer from the attempt. */
	expect_heard_by(test, fx_address6, csp->qual, listen_on(test, fx_address6, csp->qual));
	expect_heard_by(test, IPV4, csp->qual, csp);
}

static void psp_comes_after_a_stranger(struct kunit *test)
{
	DAT_CONN_QUAL qual = fx_unused_qual();
	struct fx_listener *psp;

	KUNIT_ASSERT_EQ(test, stranger_bind(test, ALIAS, qual), 0);
	psp = listen_on(test, NULL, qual);
	expect_heard_by(test, IPV4, qual, psp);
	expect_heard_by(test, fx_address6, qual, psp);
}

static void strangers_wildcard_has_the_port(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, 1, DAT_EVD_CR_FLAG);
	DAT_CONN_QUAL qual = fx_unused_qual();
	DAT_PSP_HANDLE psp;

	KUNIT_ASSERT_EQ(test, stranger_bind(test, "0.0.0.0", qual), 0);
	EXPECT_RET(test, dat_psp_create(fx(test)->ia, qual, evd, 0, &psp), FAILS(CONN_QUAL_IN_USE));
}

static struct sockaddr *link_local_on(struct kunit *test, const char *netdev, u16 port)
{
	struct sockaddr_in6 *address = (struct sockaddr_in6 *)fx_ip(test, LINK_LOCAL, port);
	struct net_device *device = dev_get_by_name(&init_net, netdev);

	KUNIT_ASSERT_NOT_NULL(test, device);
	address->sin6_scope_id = device->ifindex;
	dev_put(device);
	return (struct sockaddr *)address;
}

static void links_keep_their_local_addresses_apart(struct kunit *test)
{
	struct fx_listener *v4 = listen_on(test, IPV4, fx_unused_qual());
	DAT_EVD_HANDLE evd = fx_evd(test, 1, DAT_EVD_CR_FLAG);
	DAT_COMM comm = { AF_INET6, SOCK_STREAM };
	struct sockaddr *own, *vlan;
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_CSP_HANDLE csp;

	SHELL(test, "ip link add link net0 name vlan7 up type vlan id 7\n"
	      "for link in net0 vlan7; do ip address add " LINK_LOCAL "/64 dev $link nodad; done");
	own = link_local_on(test, "net0", v4->qual);
	vlan = link_local_on(test, "vlan7", v4->qual);
	/* The GIDs follow the addresses after a moment. */
	FX_AWAIT(test, !dat_csp_create(ia, &comm, own, evd, &csp));
	EXPECT_RET(test, dat_csp_create(ia, &comm, own, evd, &csp), FAILS(PORT_IN_USE));
	FX_AWAIT(test, !dat_csp_create(ia, &comm, vlan, evd, &csp));
	KUNIT_EXPECT_EQ(test, count_ids(v4->qual), 1);
	SHELL(test, "ip link delete vlan7; ip address delete " LINK_LOCAL "/64 dev net0");
}

static void iwarp_adapter_joins_the_port(struct kunit *test)
{
	struct fx_listener *psp = listen_on(test, NULL, fx_unused_qual());
	struct fx_listener *alias = listen_on(test, ALIAS, psp->qual);
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL, evd;
	DAT_PSP_HANDLE other;
	DAT_IA_HANDLE ia;

	SHELL(test, "modprobe siw; ip link add net1 up type dummy\n"
	      "ip address add " ELSEWHERE "/24 dev net1\n"
	      "rdma link add other0 type siw netdev net1");
	ASSERT_OK(test, dat_ia_open("other0", 1, &async_evd, &ia));
	fx_close_at_exit(test, ia);
	ASSERT_OK(test, dat_evd_kcreate(ia, 1, DAT_UPCALL_DISABLE, NULL, DAT_EVD_CR_FLAG, &evd));
	/* The others get ids of their own now, though two addresses are away for the moment. */
	SHELL(test, "ip address delete " ALIAS "/24 dev net0; ip address delete %s/64 dev net0",
	      fx_address6);
	EXPECT_OK(test, dat_psp_create(ia, psp->qual, evd, 0, &other));
	SHELL(test, "ip address add " ALIAS "/24 dev net0; ip address add %s/64 dev net0 nodad",
	      fx_address6);
	FX_AWAIT(test, count_ids(psp->qual) == 3);
	expect_heard_by(test, ALIAS, psp->qual, alias);
	expect_heard_by(test, IPV4, psp->qual, psp);
	expect_heard_by(test, fx_address6, psp->qual, psp);
}

/* An id that stayed bound there would hold up that device's removal until the PSP's free. */
static void second_address_has_moved_to_another_device(struct kunit *test)
{
	DAT_CONN_QUAL qual = fx_unused_qual();
	struct fx_listener *psp;

	KUNIT_ASSERT_EQ(test, stranger_bind(test, ALIAS, qual), 0);
	SHELL(test, "ip link add net2 up type dummy; rdma link add other2 type rxe netdev net2\n"
	      "ip address delete %s/64 dev net0; ip address add %s/64 dev net2 nodad",
	      fx_address6, fx_address6);
	fx_settle();
	psp = listen_on(test, NULL, qual);
	KUNIT_EXPECT_EQ(test,
			inject_shell_number("rdma resource show cm_id link other2 | wc -l"), 0);
	expect_heard_by(test, IPV4, qual, psp);
	EXPECT_OK(test, dat_psp_free(psp->psp));
	SHELL(test, "rdma link delete other2; ip link delete net2\n"
	      "ip address add %s/64 dev net0 nodad", fx_address6);
}

static int ports_init(struct kunit *test)
{
	int err = fx_init(test);

	if (!err && fx(test)->iwarp)
		kunit_skip(test, "iWARP has an id for each address, and no race between them");
	return err;
}

static void ports_exit(struct kunit *test)
{
	if (stranger)
		rdma_destroy_id(stranger);
	stranger = NULL;
	fx_exit(test);
}

static int ports_add_alias(struct kunit_suite *suite)
{
	return inject_shell("exec ip address add " ALIAS "/24 dev net0");
}

static void ports_clean_up(struct kunit_suite *suite)
{
	inject_shell("ip address delete " ALIAS "/24 dev net0\n"
		     "[ -d /sys/class/net/net1 ] || exit 0\n"
		     "rdma link delete other0; ip link delete net1");
}

static struct kunit_case ports_cases[] = {
	KUNIT_CASE(psp_hears_its_two_addresses_with_one_id),
	KUNIT_CASE(port_is_free_after_its_last_listener),
	KUNIT_CASE(csps_share_one_id),
	KUNIT_CASE(lone_csp_leaves_other_addresses_alone),
	KUNIT_CASE(psp_comes_after_a_stranger),
	KUNIT_CASE(strangers_wildcard_has_the_port),
	KUNIT_CASE(links_keep_their_local_addresses_apart),
	KUNIT_CASE(second_address_has_moved_to_another_device),
	KUNIT_CASE(iwarp_adapter_joins_the_port),
	{}
};

static struct kunit_suite ports_suite = {
	.name = "kdapl_ports",
	.suite_init = ports_add_alias,
	.suite_exit = ports_clean_up,
	.init = ports_init,
	.exit = ports_exit,
	.test_cases = ports_cases,
};

kunit_test_suite(ports_suite);
