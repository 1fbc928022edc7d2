/* SPDX-License-Identifier: GPL-2.0-only */
/* Steps for the suites that run kdapl_nfs against a scripted server. */
#ifndef KDAPL_TEST_PROTOCOL_H
#define KDAPL_TEST_PROTOCOL_H

#include "echo.h"

#define SMALL		((struct echo_shape){ .out = 100, .in = 100 })
#define READ_LIKE	((struct echo_shape){ .in = SZ_8K, .placeable = true })
#define WRITE_LIKE	((struct echo_shape){ .out = SZ_8K, .placeable = true })

/* Cases run one at a time. */
extern struct echo_server *server;
extern struct rpc_clnt *client;

int protocol_init(struct kunit *test);
void protocol_exit(struct kunit *test);

#define PROTOCOL_SUITE(suite_name, cases)			\
	static struct kunit_suite suite_name##_suite = {	\
		.name = "kdapl_nfs_" #suite_name,		\
		.init = protocol_init,				\
		.exit = protocol_exit,				\
		.test_cases = cases,				\
	};							\
	kunit_test_suite(suite_name##_suite)

static inline struct rpc_xprt *transport(void)
{
	return rcu_dereference_protected(client->cl_xprt, true);
}

static inline struct echo_call *serve(struct kunit *test, struct echo_rpc *rpc)
{
	struct echo_call *call = echo_take(test, server);

	echo_answer(test, server, call);
	echo_expect_reply(test, rpc, rpc->shape.in);
	return call;
}

static inline void round_trip(struct kunit *test, struct echo_shape shape)
{
	serve(test, echo_start(test, client, shape));
}

/* Leaves the client connected, and with the server's credits. */
static inline void connect(struct kunit *test)
{
	struct echo_rpc *rpc = echo_start(test, client, SMALL);

	echo_accept(test, server);
	serve(test, rpc);
}

static inline void hang_up(struct kunit *test)
{
	ASSERT_OK(test, dat_ep_disconnect(server->end->ep, DAT_CLOSE_ABRUPT_FLAG));
}

static inline void expect_connections(struct kunit *test, unsigned long count)
{
	KUNIT_EXPECT_EQ(test, transport()->stat.connect_count, count);
	fx_expect_empty(test, server->listener->evd);
}

static inline void expect_failure(struct kunit *test, struct echo_rpc *rpc, int status)
{
	FX_AWAIT(test, READ_ONCE(rpc->done));
	KUNIT_EXPECT_EQ(test, rpc->status, status);
}

/* siw reports success for a Write that the peer goes on to refuse. */
static inline void write_late(struct kunit *test, const struct echo_call *call)
{
	DAT_RMR_TRIPLET target = call->write.segments[0];

	memset(server->staging->data, 0x55, target.segment_length);
	ASSERT_OK(test, fx_write(server->end->ep,
				 fx_local(server->staging, 0, target.segment_length),
				 target, 0));
	fx_wait_down(test, server->end);
}

#endif
