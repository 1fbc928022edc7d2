// SPDX-License-Identifier: GPL-2.0-only
/* Connecting from a chosen port. */
#include <linux/net.h>
#include <net/net_namespace.h>

#include "../lib/fixture/fixture.h"

static DAT_EP_ATTR *from_port(struct kunit *test, u16 port)
{
	DAT_NAMED_ATTR *named = fx_alloc(test, sizeof(*named));
	char *text = fx_alloc(test, sizeof("65535"));
	DAT_EP_ATTR *attr = fx_ep_attr(test);

	sprintf(text, "%u", port);
	*named = (DAT_NAMED_ATTR){ DAT_EP_ATTR_SOURCE_PORT, text };
	attr->ep_transport_specific_count = 1;
	attr->ep_transport_specific = named;
	return attr;
}

static void connects_from_the_chosen_port(struct kunit *test)
{
	DAT_CONN_QUAL port = fx_unused_qual();
	struct fx_end *client, *second, *server;
	const DAT_EVENT *event;
	DAT_EP_PARAM *shown;
	DAT_EP_ATTR *attr;

	fx_use_family(test);
	attr = from_port(test, port);
	client = fx_end(test, attr);
	second = fx_end(test, attr);
	server = fx_end(test, NULL);
	shown = fx_ep_param(test, client->ep);
	KUNIT_EXPECT_STREQ(test, shown->ep_attr.ep_transport_specific->value,
			   attr->ep_transport_specific->value);

	fx_connect(test, client, server);
	KUNIT_EXPECT_EQ(test, fx_ep_param(test, server->ep)->remote_port_qual, port);

	ASSERT_OK(test, fx_dial(test, second->ep, fx_listen(test)->qual));
	event = fx_wait(test, second->connect_evd, DAT_CONNECTION_EVENT_UNREACHABLE);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), -EADDRINUSE);
	fx_exchange(test, client, server);
}

static void source_port_of_a_tcp_listener_is_taken(struct kunit *test)
{
	DAT_CONN_QUAL port = fx_unused_qual(), service = fx_listen(test)->qual;
	struct sockaddr *address = fx_address_at(test, port);
	const DAT_EVENT *event;
	struct fx_end *client;
	struct socket *socket;

	if (!fx(test)->iwarp)
		kunit_skip(test, "only siw shares TCP's ports");
	client = fx_end(test, from_port(test, port));

	KUNIT_ASSERT_EQ(test, sock_create_kern(&init_net, AF_INET, SOCK_STREAM, 0, &socket), 0);
	KUNIT_EXPECT_EQ(test, kernel_bind(socket, (void *)address, sizeof(struct sockaddr_in)), 0);
	KUNIT_EXPECT_EQ(test, kernel_listen(socket, 1), 0);
	EXPECT_OK(test, fx_dial(test, client->ep, service));
	event = fx_next(test, client->connect_evd);
	sock_release(socket);
	KUNIT_EXPECT_EQ(test, event->event_number, DAT_CONNECTION_EVENT_UNREACHABLE);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), -EADDRINUSE);
}

/* Many attempts, so that the EP's worker overtakes the thread that reports a refusal. */
static void refused_attempt_has_left_its_port(struct kunit *test)
{
	struct fx_end *client = fx_end(test, from_port(test, fx_unused_qual()));
	struct sockaddr *nobody = fx_address_at(test, fx_unused_qual());
	DAT_EVENT outcome;
	int i, err;

	if (!fx(test)->iwarp)
		kunit_skip(test, "only on iWARP can an id outlast its attempt");
	for (i = 0; i < 100; i++) {
		err = dat_ep_connect_wait(client->ep, nobody, DAT_TIMEOUT_INFINITE, 0, NULL,
					  &outcome);
		KUNIT_ASSERT_EQ_MSG(test, err, -ECONNREFUSED, "attempt %d", i);
		ASSERT_OK(test, dat_ep_reset(client->ep));
	}
}

static struct kunit_case cases[] = {
	FX_FAMILY_CASE(connects_from_the_chosen_port),
	KUNIT_CASE(source_port_of_a_tcp_listener_is_taken),
	KUNIT_CASE(refused_attempt_has_left_its_port),
	{}
};

FX_SUITE(source_port, cases);
