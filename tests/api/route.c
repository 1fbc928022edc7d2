// SPDX-License-Identifier: GPL-2.0-only
/* Opening the adapter that leads to an address. */
#include <net/net_namespace.h>

#include "../lib/fixture/fixture.h"

#define TIMEOUT	(5 * USEC_PER_SEC)

static DAT_RETURN open_route(const struct sockaddr *source, const struct sockaddr *destination,
			     DAT_IA_HANDLE *ia)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;

	return dat_ia_open_route(&init_net, source, destination, TIMEOUT, 4, &async_evd, ia);
}

static void finds_the_adapter(struct kunit *test)
{
	DAT_IA_ATTR *attr = fx_alloc(test, sizeof(*attr));
	struct fx_pair *pair;
	DAT_IA_HANDLE ia;
	int given;

	fx_use_family(test);
	for (given = 0; given < 2; given++) {
		ASSERT_OK(test, open_route(given ? fx_address_at(test, 1) : NULL,
					   fx_address_at(test, 1), &ia));
		fx_close_at_exit(test, ia);
		ASSERT_OK(test, dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, attr, 0, NULL));
		KUNIT_EXPECT_STREQ(test, &attr->adapter_name[0], fx_adapter);
		KUNIT_EXPECT_TRUE(test, fx_same_ip(attr->ia_address_ptr, fx_address(test)));
	}

	/* A key needs the private connection, here on this address alone. */
	fx(test)->ia = ia;
	fx(test)->pz = fx_pz(test);
	pair = fx_pair(test, NULL);
	fx_expect_window(test, pair, fx_remote(fx_buf(test, 64, FX_REMOTE), 0, 64), NULL, 0);
}

/* The addresses are those for documentation, to which a guest has no route. */
static void checks_arguments(struct kunit *test)
{
	struct sockaddr *self = fx_address(test), other = { .sa_family = AF_UNIX };
	DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;
	struct net *net = &init_net;
	DAT_IA_HANDLE ia = NULL;

	EXPECT_RET(test, open_route(NULL, &other, &ia), BAD_ADDRESS(MALFORMED));
	EXPECT_RET(test, open_route(NULL, fx_ip(test, "233.252.0.1", 0), &ia),
		   BAD_ADDRESS(UNSUPPORTED));
	EXPECT_RET(test, open_route(fx_ip(test, "2001:db8:1::1", 0), self, &ia),
		   FAILS(INVALID_ADDRESS));
	EXPECT_RET(test, open_route(fx_ip(test, "198.51.100.1", 0), self, &ia),
		   BAD_ADDRESS(UNREACHABLE));
	EXPECT_RET(test, open_route(NULL, fx_ip(test, "198.51.100.1", 0), &ia),
		   BAD_ADDRESS(UNREACHABLE));

	EXPECT_RET(test, dat_ia_open_route(NULL, NULL, self, TIMEOUT, 1, &evd, &ia), BAD_ARG(1));
	EXPECT_RET(test, dat_ia_open_route(net, NULL, NULL, TIMEOUT, 1, &evd, &ia), BAD_ARG(3));
	EXPECT_RET(test, dat_ia_open_route(net, NULL, self, 0, 1, &evd, &ia), BAD_ARG(4));
	EXPECT_RET(test, dat_ia_open_route(net, NULL, self, TIMEOUT, 0, &evd, &ia), BAD_ARG(5));
	EXPECT_RET(test, dat_ia_open_route(net, NULL, self, TIMEOUT, 1, NULL, &ia), BAD_ARG(6));
	EXPECT_RET(test, dat_ia_open_route(net, NULL, self, TIMEOUT, 1, &evd, NULL), BAD_ARG(7));
	evd = fx(test)->pz;
	EXPECT_RET(test, dat_ia_open_route(net, NULL, self, TIMEOUT, 1, &evd, &ia),
		   BAD_HANDLE(EVD_ASYNC));
	KUNIT_EXPECT_NULL(test, ia);
}

static struct kunit_case route_cases[] = {
	FX_FAMILY_CASE(finds_the_adapter),
	KUNIT_CASE(checks_arguments),
	{}
};

FX_SUITE(route, route_cases);
