// SPDX-License-Identifier: GPL-2.0-only
/* Good and bad clients of the tutorial's RAM disk server. */
#include <linux/module.h>

#include "../../../Documentation/examples/ramdisk/ramdisk.h"
#include "../../lib/fixture/fixture.h"
#include "../../lib/inject/inject.h"

#define PART	(RAMDISK_MAX_LENGTH / RAMDISK_MAX_KEYS)

struct client {
	struct fx_end *end;
	struct fx_buf *messages, *parts[RAMDISK_MAX_KEYS];
	struct ramdisk_request *request;
	u8 *data;
};

static bool connected(struct kunit *test, struct fx_end *end)
{
	ASSERT_OK(test, fx_dial(test, end->ep, RAMDISK_PORT));
	if (fx_next(test, end->connect_evd)->event_number == DAT_CONNECTION_EVENT_ESTABLISHED)
		return true;
	ASSERT_OK(test, dat_ep_reset(end->ep));
	return false;
}

/* The server takes a moment to follow a change of the network. */
static struct client *new_client(struct kunit *test)
{
	struct client *client = fx_alloc(test, sizeof(*client));
	int i;

	client->end = fx_end(test, NULL);
	FX_AWAIT(test, connected(test, client->end));
	client->messages = fx_buf(test, PAGE_SIZE, FX_LOCAL);
	client->request = (void *)client->messages->data;
	client->data = fx_vmalloc(test, RAMDISK_MAX_LENGTH);
	for (i = 0; i < RAMDISK_MAX_KEYS; i++)
		client->parts[i] = fx_register(test, fx(test)->pz, client->data + i * PART, PART,
					       FX_REMOTE);
	return client;
}

static void compose(struct client *client, bool write, u64 position, u32 length)
{
	struct ramdisk_request *request = client->request;
	int i;

	*request = (struct ramdisk_request){ cpu_to_be32(length), cpu_to_be32(write),
					     cpu_to_be64(position) };
	for (i = 0; length; length -= min_t(u32, length, PART), i++) {
		request->parts[i].address = cpu_to_be64(client->parts[i]->address);
		request->parts[i].length = cpu_to_be32(min_t(u32, length, PART));
		request->parts[i].key = cpu_to_be32(client->parts[i]->rmr_context);
	}
}

static void ask(struct kunit *test, struct client *client, u32 size)
{
	ASSERT_OK(test, fx_recv(client->end->ep, fx_local(client->messages, 1024, 4), 1));
	ASSERT_OK(test, fx_send(client->end->ep, fx_local(client->messages, 0, size), 2));
}

static void do_io(struct kunit *test, struct client *client, bool write, u64 position, u32 length)
{
	compose(client, write, position, length);
	ask(test, client, sizeof(*client->request));
	fx_wait_ok(test, client->end->request_evd, 2);
	fx_wait_ok(test, client->end->recv_evd, 1);
	KUNIT_EXPECT_EQ(test, be32_to_cpup((__be32 *)(client->messages->data + 1024)), length);
}

static void expect_stored(struct kunit *test, struct client *client, u64 position, u32 length,
			  u32 seed)
{
	memset(client->data, 0, length);
	do_io(test, client, false, position, length);
	KUNIT_EXPECT_TRUE_MSG(test, fx_filled(client->data, length, seed), "%u bytes", length);
}

static void store(struct kunit *test, struct client *client, u64 position, u32 length, u32 seed)
{
	fx_fill(client->data, length, seed);
	do_io(test, client, true, position, length);
}

static void one_client_reads_what_another_wrote(struct kunit *test)
{
	struct client *writer = new_client(test), *reader;
	u32 length;

	fx_use_family(test);
	reader = new_client(test);
	for (length = SZ_4K; length <= (IS_ENABLED(CONFIG_KASAN) ? SZ_128K : SZ_4M); length *= 32) {
		store(test, writer, length + 511, length, length);
		expect_stored(test, reader, length + 511, length, length);
	}
}

static void nonsense_costs_only_its_connection(struct kunit *test)
{
	struct client *good = new_client(test), *bad = new_client(test);
	int kind;

	store(test, good, 0, SZ_4K, 1);
	for (kind = 0; kind < 6; kind++) {
		u32 size = sizeof(*bad->request);

		compose(bad, true, kind == 0 ? U64_MAX - 10 : kind == 1 ? SZ_32M - 1 : SZ_1M,
			SZ_4K);
		if (kind == 2)
			bad->request->parts[1].length = cpu_to_be32(U32_MAX);
		if (kind == 3)
			bad->request->parts[0].key ^= cpu_to_be32(0x70000000);
		ask(test, bad, kind == 4 ? 3 : kind == 5 ? size + 1 : size);
		fx_wait_down(test, bad->end);
		fx_wait_flushed(test, bad->end->recv_evd, 1);
		expect_stored(test, good, 0, SZ_4K, 1);
		bad->end = fx_end(test, NULL);
		KUNIT_ASSERT_TRUE(test, connected(test, bad->end));
	}
}

/* On RoCE the server's replies are retried for ever, so its I/Os never end. */
static void deaf_client_costs_only_its_connection(struct kunit *test)
{
	struct client *good = new_client(test), *deaf = new_client(test);
	DAT_LMR_TRIPLET request = fx_local(deaf->messages, 0, sizeof(*deaf->request));
	int i;

	compose(deaf, false, 0, SZ_4K);
	for (i = 0; i < RAMDISK_DEPTH; i++)
		ASSERT_OK(test, fx_send(deaf->end->ep, request, i));
	store(test, good, 0, SZ_4K, 2);
	for (i = 0; i < 3 * RAMDISK_DEPTH; i++)
		fx_send(deaf->end->ep, request, i);
	fx_wait_down(test, deaf->end);
	/* More than the SRQ has buffers */
	for (i = 0; i < FX_SCALE(300); i++)
		expect_stored(test, good, 0, SZ_4K, 2);
}

static void burst_costs_only_its_connection(struct kunit *test)
{
	struct client *good = new_client(test), *rude = new_client(test);
	DAT_LMR_TRIPLET request = fx_local(rude->messages, 0, sizeof(*rude->request));
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	int round, i;

	store(test, good, 0, SZ_4K, 5);
	compose(rude, false, 0, SZ_4K);
	/* More than the SRQ has buffers */
	attr->max_request_dtos = 400;
	for (round = 0; round < 3; round++) {
		rude->end = fx_end(test, attr);
		KUNIT_ASSERT_TRUE(test, connected(test, rude->end));
		for (i = 0; i < attr->max_request_dtos; i++)
			dat_ep_post_send(rude->end->ep, 1, &request, fx_cookie(i),
					 DAT_COMPLETION_DEFER_FLAG);
		dat_ep_post_flush(rude->end->ep);
		expect_stored(test, good, 0, SZ_4K, 5);
		fx_wait_down(test, rude->end);
	}
}

static void serves_a_new_address(struct kunit *test)
{
	store(test, new_client(test), 0, SZ_4K, 3);
	KUNIT_ASSERT_EQ(test, inject_shell("ip address add 198.51.100.1/24 dev net0\n"
					   "ip address delete 192.0.2.1/24 dev net0"), 0);
	memcpy(&fx(test)->address, fx_ip(test, "198.51.100.1", 0), sizeof(fx(test)->address));
	expect_stored(test, new_client(test), 0, SZ_4K, 3);
	KUNIT_ASSERT_EQ(test, inject_shell("ip address add 192.0.2.1/24 dev net0\n"
					   "ip address delete 198.51.100.1/24 dev net0"), 0);
	fx_settle();
}

static void serves_a_device_that_returns(struct kunit *test)
{
	const char *driver = inject_link_driver(fx_adapter);
	struct client *client = new_client(test);

	store(test, client, 0, SZ_4K, 4);
	compose(client, true, SZ_1M, SZ_4M);
	ask(test, client, sizeof(*client->request));
	KUNIT_ASSERT_EQ(test, inject_link_delete(fx_adapter), 0);
	KUNIT_ASSERT_EQ(test, inject_link_add(fx_adapter, driver), 0);
	fx_switch_ia(test);
	expect_stored(test, new_client(test), 0, SZ_4K, 4);
}

static struct kunit_case ramdisk_cases[] = {
	FX_FAMILY_CASE(one_client_reads_what_another_wrote),
	KUNIT_CASE(nonsense_costs_only_its_connection),
	KUNIT_CASE(deaf_client_costs_only_its_connection),
	KUNIT_CASE(burst_costs_only_its_connection),
	KUNIT_CASE(serves_a_new_address),
	KUNIT_CASE(serves_a_device_that_returns),
	{}
};

FX_SUITE(ramdisk, ramdisk_cases);

MODULE_DESCRIPTION("Tests of the tutorial's RAM disk server");
MODULE_LICENSE("GPL");
