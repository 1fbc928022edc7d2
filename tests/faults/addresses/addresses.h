/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_TEST_ADDRESSES_H
#define KDAPL_TEST_ADDRESSES_H

#include <linux/net.h>
#include <net/net_namespace.h>

#include "../../lib/fixture/fixture.h"
#include "../../lib/inject/inject.h"

#define SHELL(test, ...)	KUNIT_ASSERT_EQ(test, inject_shell(__VA_ARGS__), 0)

struct fx_listener *listen_on(struct kunit *test, const char *ip);
void await_address(struct kunit *test, struct net *net, const char *adapter, const char *ip);
DAT_CR_HANDLE await_request(struct kunit *test, struct fx_end *client, const char *ip,
			    const struct fx_listener *sp);
void expect_heard(struct kunit *test, const char *ip, const struct fx_listener *sp);
void expect_refused(struct kunit *test, const char *ip, u16 port);
void expect_caller(struct kunit *test, DAT_CR_HANDLE cr, const char *ip);

#endif
