// SPDX-License-Identifier: GPL-2.0-only
/* What the calls return when an administrator takes away what they need. */
#include <linux/scatterlist.h>
#include <net/ip.h>
#include <rdma/ib_verbs.h>

#include "../../lib/fixture/fixture.h"
#include "../../lib/inject/device.h"
#include "../../lib/inject/inject.h"

#define NETDEV		"net0"
#define ADDRESS		"192.0.2.1"
/* On the guest's own dummy link, where nobody answers */
#define NEIGHBOUR	"192.0.2.99"
#define PORT_RANGE	"/proc/sys/net/ipv4/ip_local_port_range"

#define SHELL(test, ...)	KUNIT_ASSERT_EQ(test, inject_shell(__VA_ARGS__), 0)

static int first_port, last_port;

static DAT_RETURN open_and_close(void)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	return dat_ia_open(fx_adapter, 1, &async_evd, &ia) ?:
	       dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG);
}

static DAT_RETURN open_route(const struct sockaddr *destination, DAT_TIMEOUT timeout)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	return dat_ia_open_route(&init_net, NULL, destination, timeout, 1, &async_evd, &ia) ?:
	       dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG);
}

static DAT_RETURN register_with_a_key(struct kunit *test)
{
	DAT_REGION_DESCRIPTION region = { .for_va = fx_alloc(test, 8) };
	DAT_LMR_HANDLE lmr;

	return dat_lmr_kcreate(fx(test)->ia, DAT_MEM_TYPE_VIRTUAL, region, 8, fx(test)->pz,
			       FX_REMOTE, 0, 0, &lmr, NULL, NULL, NULL, NULL);
}

static void expect_no_listener(struct kunit *test, DAT_EVD_HANDLE evd, DAT_RETURN want)
{
	DAT_COMM comm = { AF_INET, SOCK_STREAM };
	DAT_CONN_QUAL qual = fx_unused_qual();
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_HANDLE sp;

	EXPECT_RET(test, dat_psp_create(ia, qual, evd, 0, &sp), want);
	EXPECT_RET(test, dat_rsp_create(ia, qual, NULL, evd, &sp), want);
	EXPECT_RET(test, dat_csp_create(ia, &comm, fx_address_at(test, qual), evd, &sp), want);
	EXPECT_RET(test, dat_psp_create_any(ia, &qual, evd, 0, &sp), want);
}

static void addresses_are_taken_away(struct kunit *test)
{
	struct fx_end *end = fx_end(test, NULL);

	SHELL(test, "exec ip address flush dev " NETDEV);
	EXPECT_RET(test, open_and_close(), BAD_ADDRESS(UNREACHABLE));
	expect_no_listener(test, fx_evd(test, 1, DAT_EVD_CR_FLAG), BAD_ADDRESS(UNREACHABLE));
	EXPECT_RET(test, register_with_a_key(test),
		   fx(test)->iwarp ? BAD_ADDRESS(UNREACHABLE) : DAT_SUCCESS);
	ASSERT_OK(test, fx_dial(test, end->ep, fx_unused_qual()));
	fx_wait(test, end->connect_evd, DAT_CONNECTION_EVENT_UNREACHABLE);
}

static void registration_outlasts_the_first_address(struct kunit *test)
{
	SHELL(test, "exec ip -4 address flush dev " NETDEV);
	EXPECT_OK(test, register_with_a_key(test));
}

static void ipv6_alone_is_enough(struct kunit *test)
{
	DAT_IA_ATTR *attr = &fx(test)->ia_attr;
	struct sockaddr *own = fx_ip(test, fx_address6, 0);
	struct fx_pair *pair;

	SHELL(test, "exec ip -4 address flush dev " NETDEV);
	fx_switch_ia(test);
	ASSERT_OK(test, dat_ia_query(fx(test)->ia, NULL, DAT_IA_FIELD_ALL, attr, 0, NULL));
	KUNIT_ASSERT_TRUE(test, fx_same_ip(attr->ia_address_ptr, own));
	memcpy(&fx(test)->address, own, sizeof(fx(test)->address));
	pair = fx_pair(test, NULL);
	fx_expect_window(test, pair, fx_remote(fx_buf(test, 64, FX_REMOTE), 0, 64), NULL, 0);
}

static void no_port_is_free(struct kunit *test)
{
	struct fx_listener *taken = fx_listen(test);
	DAT_CONN_QUAL qual;
	DAT_PSP_HANDLE psp;

	SHELL(test, "echo %llu %llu >" PORT_RANGE, taken->qual, taken->qual);
	EXPECT_RET(test, dat_psp_create_any(fx(test)->ia, &qual, taken->evd, 0, &psp),
		   FAILS(CONN_QUAL_UNAVAILABLE));
}

static void neighbour_is_silent(struct kunit *test)
{
	struct sockaddr *neighbour = fx_ip(test, NEIGHBOUR, 1);
	const DAT_TIMEOUT timeout = 100 * USEC_PER_MSEC;
	struct fx_end *end = fx_end(test, NULL);

	SHELL(test, "exec ip link set " NETDEV " arp on");
	EXPECT_RET(test, open_route(neighbour, timeout), FAILS(TIMEOUT_EXPIRED));
	ASSERT_OK(test, dat_ep_common_connect(end->ep, neighbour, timeout, 0, NULL));
	fx_wait(test, end->connect_evd, DAT_CONNECTION_EVENT_TIMED_OUT);
}

static void port_goes_down(struct kunit *test)
{
	const char *driver = inject_link_driver(fx_adapter);
	DAT_EVD_HANDLE other = DAT_HANDLE_NULL;
	const DAT_EVENT *event;

	fx_open(test, &other);
	SHELL(test, "exec ip link set " NETDEV " down");
	event = fx_wait(test, fx(test)->async_evd, DAT_ASYNC_ERROR_IA_CATASTROPHIC);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), -ENETDOWN);
	KUNIT_EXPECT_PTR_EQ(test, event->event_data.asynch_error_event_data.dat_handle,
			    fx(test)->ia);
	fx_wait(test, other, DAT_ASYNC_ERROR_IA_CATASTROPHIC);

	/* rxe has broken the connection manager's own QP, and never mends it. */
	KUNIT_ASSERT_EQ(test, inject_link_delete(fx_adapter), 0);
	KUNIT_ASSERT_EQ(test, inject_link_add(fx_adapter, driver), 0);
}

/* Objects for the calls of a consumer whose device has gone */
struct remains {
	struct fx_end *end;
	struct fx_listener *listener;
	struct fx_buf *buf;
	DAT_SRQ_HANDLE srq;
	DAT_RMR_HANDLE rmr;
	DAT_LMR_HANDLE fast;
	DAT_CR_HANDLE cr;
	struct scatterlist sg;
	struct dat_mapping mapping;
};

#define EXPECT_GONE(call)	EXPECT_RET(test, call, NO_RESOURCE(DEVICE))

static void expect_nothing_is_made(struct kunit *test, struct remains *r)
{
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_PZ_HANDLE pz = fx(test)->pz;
	struct fx_end *end = r->end;
	DAT_HANDLE made;

	EXPECT_GONE(dat_pz_create(ia, &made));
	EXPECT_GONE(dat_evd_kcreate(ia, 1, DAT_UPCALL_DISABLE, NULL, DAT_EVD_DTO_FLAG, &made));
	EXPECT_GONE(dat_ep_create(ia, pz, NULL, NULL, NULL, NULL, &made));
	EXPECT_GONE(dat_ep_create_with_srq(ia, pz, end->recv_evd, end->request_evd, NULL, r->srq,
					   fx_ep_attr(test), &made));
	EXPECT_GONE(dat_srq_create(ia, pz, &(DAT_SRQ_ATTR){ 1, 1 }, &made));
	EXPECT_GONE(register_with_a_key(test));
	EXPECT_GONE(dat_lmr_allocate(ia, pz, 1, DAT_LMR_SCOPE_PZ, &made));
	EXPECT_GONE(dat_rmr_create(pz, &made));
	EXPECT_GONE(dat_rmr_create_for_ep(pz, &made));
	expect_no_listener(test, r->listener->evd, NO_RESOURCE(DEVICE));
}

static void expect_nothing_is_bound(struct kunit *test, struct remains *r)
{
	DAT_LMR_TRIPLET part = fx_local(r->buf, 0, 8);
	DAT_PADDR page = sg_phys(&r->sg) & PAGE_MASK;
	DAT_REGION_DESCRIPTION pages = { .for_physical = &page };
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_EP_HANDLE ep = r->end->ep;
	struct dat_mapping mapping;
	DAT_RMR_TRIPLET window;
	DAT_COUNT count;
	u32 key;

	EXPECT_GONE(dat_ia_map_page(ia, sg_page(&r->sg), 0, 8, DMA_TO_DEVICE, &mapping));
	EXPECT_GONE(dat_ia_map_sg(ia, &r->sg, 1, DMA_TO_DEVICE, &mapping));
	EXPECT_GONE(dat_rmr_bind(r->rmr, r->buf->lmr, &part, FX_REMOTE, 0, ep, fx_cookie(0), 0,
				 &key));
	EXPECT_GONE(dat_lmr_fmr(r->fast, DAT_MEM_TYPE_PHYSICAL, pages, 1, FX_REMOTE, 0, ep,
				fx_cookie(0), 0, &key, &key));
	EXPECT_GONE(dat_lmr_fmr_sg(r->fast, ep, &r->sg, 1, NULL, FX_REMOTE, fx_cookie(0), 0,
				   &window, &count));
}

static void device_is_removed(struct kunit *test)
{
	const char *driver = inject_link_driver(fx_adapter);
	struct remains *r = fx_alloc(test, sizeof(*r));
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_SRQ_PARAM srq;

	r->end = fx_end(test, NULL);
	r->listener = fx_listen(test);
	r->buf = fx_buf(test, 8, FX_LOCAL);
	r->srq = fx_srq(test, 1);
	r->cr = fx_request(test, fx_end(test, NULL), r->listener);
	sg_init_one(&r->sg, fx_alloc(test, 8), 8);
	ASSERT_OK(test, dat_ia_map_sg(ia, &r->sg, 1, DMA_BIDIRECTIONAL, &r->mapping));
	ASSERT_OK(test, dat_rmr_create(fx(test)->pz, &r->rmr));
	ASSERT_OK(test, dat_lmr_allocate(ia, fx(test)->pz, 1, DAT_LMR_SCOPE_PZ, &r->fast));

	KUNIT_ASSERT_EQ(test, inject_link_delete(fx_adapter), 0);
	EXPECT_RET(test, open_and_close(), FAILS(PROVIDER_NOT_FOUND));
	KUNIT_ASSERT_EQ(test, inject_link_add(fx_adapter, driver), 0);

	expect_nothing_is_made(test, r);
	expect_nothing_is_bound(test, r);
	EXPECT_GONE(dat_ep_reset(r->end->ep));
	EXPECT_GONE(fx_dial(test, r->end->ep, r->listener->qual));
	EXPECT_GONE(dat_ep_common_connect(r->end->ep, fx_address_at(test, r->listener->qual), 1, 0,
					  NULL));
	EXPECT_GONE(dat_cr_accept(r->cr, r->end->ep, 0, NULL));
	EXPECT_GONE(dat_cr_handoff(r->cr, r->listener->qual));
	EXPECT_OK(test, dat_cr_reject(r->cr, 0, NULL));
	EXPECT_OK(test, dat_ia_unmap(ia, &r->mapping));
	ASSERT_OK(test, dat_srq_query(r->srq, DAT_SRQ_FIELD_ALL, &srq));
	KUNIT_EXPECT_EQ(test, srq.srq_state, DAT_SRQ_STATE_ERROR);
}

/* rxe and siw have SRQs, so the device denies that for the length of an open. */
static void device_has_no_srqs(struct kunit *test)
{
	struct ib_device *device = soft_device_get(fx_adapter);
	DAT_PROVIDER_ATTR *attr = &fx(test)->provider_attr;
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_SRQ_HANDLE srq;
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	int max_srq = 0;
	DAT_RETURN ret;

	KUNIT_ASSERT_NOT_NULL(test, device);
	swap(device->attrs.max_srq, max_srq);
	ret = dat_ia_open(fx_adapter, 1, &async_evd, &ia);
	swap(device->attrs.max_srq, max_srq);
	ib_device_put(device);
	ASSERT_OK(test, ret);
	fx_close_at_exit(test, ia);

	ASSERT_OK(test, dat_ia_query(ia, NULL, 0, NULL, DAT_PROVIDER_FIELD_ALL, attr));
	KUNIT_EXPECT_FALSE(test, attr->srq_supported);
	ASSERT_OK(test, dat_pz_create(ia, &pz));
	EXPECT_RET(test, dat_srq_create(ia, pz, &(DAT_SRQ_ATTR){ 1, 1 }, &srq),
		   FAILS(MODEL_NOT_SUPPORTED));
}

static int remember_network(struct kunit_suite *suite)
{
	inet_get_local_port_range(&init_net, &first_port, &last_port);
	return 0;
}

static void restore_network(struct kunit *test)
{
	fx_exit(test);
	SHELL(test, "echo %d %d >" PORT_RANGE "\n"
		    "printf '%%s\\n' 'link set " NETDEV " up arp off' \\\n"
		    "'address replace " ADDRESS "/24 dev " NETDEV "' \\\n"
		    "'address replace %s/64 dev " NETDEV " nodad' | ip -batch -",
	      first_port, last_port, fx_address6);

	/* RoCE learns of addresses in a worker. */
	FX_AWAIT(test, !open_route(fx_ip(test, ADDRESS, 0), USEC_PER_SEC) &&
		 !open_route(fx_ip(test, fx_address6, 0), USEC_PER_SEC));
}

static struct kunit_case network_cases[] = {
	KUNIT_CASE(addresses_are_taken_away),
	KUNIT_CASE(registration_outlasts_the_first_address),
	KUNIT_CASE(ipv6_alone_is_enough),
	KUNIT_CASE(no_port_is_free),
	KUNIT_CASE(neighbour_is_silent),
	KUNIT_CASE(port_goes_down),
	KUNIT_CASE(device_is_removed),
	KUNIT_CASE(device_has_no_srqs),
	{}
};

static struct kunit_suite network_suite = {
	.name = "kdapl_network",
	.suite_init = remember_network,
	.init = fx_init,
	.exit = restore_network,
	.test_cases = network_cases,
};

kunit_test_suite(network_suite);
