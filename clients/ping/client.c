// SPDX-License-Identifier: GPL-2.0-only
/*
 * The client. Every round sends fresh random bytes from the source, gets them
 * back into the sink, and compares the two. Only the transfers are timed.
 */
#include "ping.h"

#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/prandom.h>
#include <linux/random.h>
#include <linux/string.h>

struct client {
	struct ping_link link;
	struct rnd_state random;
	u32 rounds;
	u64 verified;
};

/* Nanoseconds, summed over the rounds of one size. */
struct rdma_times {
	u64 write;
	u64 read;
};

static void ping_client_fill_source(struct client *client, u32 length)
{
	prandom_bytes_state(&client->random, client->link.source.data, length);
}

static int ping_client_verify_sink(struct client *client, u32 length)
{
	const u8 *sent = client->link.source.data;
	const u8 *back = client->link.sink.data;
	u32 i = 0;

	if (!memcmp(sent, back, length)) {
		client->verified += length;
		return 0;
	}

	while (i < length - 1 && sent[i] == back[i])
		i++;
	pr_err("client: byte %u of %u came back as %#04x, not %#04x\n",
	       i, length, back[i], sent[i]);
	return -EBADMSG;
}

/* The mean of the rounds, as text with two decimals */
struct microseconds {
	char text[24];
};

static struct microseconds ping_client_mean_us(const struct client *client, u64 total_ns)
{
	u64 mean = DIV64_U64_ROUND_CLOSEST(total_ns, (u64)client->rounds * 10);
	unsigned int hundredths = do_div(mean, 100);
	struct microseconds result;

	snprintf(result.text, sizeof(result.text), "%llu.%02u", mean, hundredths);
	return result;
}

static u64 ping_client_mb_per_s(const struct client *client, u32 bytes, u64 total_ns)
{
	return DIV64_U64_ROUND_CLOSEST((u64)bytes * client->rounds * 1000, total_ns ?: 1);
}

static int ping_client_echo_round(struct client *client, u32 size, u64 *total_ns)
{
	struct ping_link *link = &client->link;
	u64 start;
	int err;

	ping_client_fill_source(client, size);
	start = ktime_get_ns();
	err = ping_link_exchange(link, ping_segment(&link->source, 0, size),
				 ping_segment(&link->sink, 0, size));
	if (err)
		return err;
	*total_ns += ktime_get_ns() - start;

	if (link->received_length != size) {
		pr_err("client: %u bytes came back, not %u\n",
		       link->received_length, size);
		return -EBADMSG;
	}
	return ping_client_verify_sink(client, size);
}

/* Writes or reads @count pieces of the server's region, all at once. */
static int ping_client_transfer(struct ping_link *link, DAT_DTOS operation, u32 size,
				u32 count, u64 *total_ns)
{
	DAT_RMR_TRIPLET remote = ping_remote(&link->accept_data);
	u64 start = ktime_get_ns();
	u32 offset;
	int err;

	remote.segment_length = size;
	for (offset = 0; offset < size * count; offset += size) {
		if (operation == DAT_DTO_RDMA_WRITE)
			err = ping_link_post_write(link, ping_segment(&link->source, offset, size),
						   remote);
		else
			err = ping_link_post_read(link, ping_segment(&link->sink, offset, size),
						  remote);
		if (err)
			return err;
		remote.virtual_address += size;
	}

	err = ping_link_wait(link);
	*total_ns += ktime_get_ns() - start;
	return err;
}

static int ping_client_rdma_round(struct client *client, u32 size, u32 count,
				  struct rdma_times *times)
{
	struct ping_link *link = &client->link;

	ping_client_fill_source(client, size * count);
	return ping_client_transfer(link, DAT_DTO_RDMA_WRITE, size, count, &times->write) ?:
	       ping_client_transfer(link, DAT_DTO_RDMA_READ, size, count, &times->read) ?:
	       ping_client_verify_sink(client, size * count);
}

static int ping_client_measure(struct client *client, u32 size)
{
	u32 depth = min_t(u32, PING_DEPTH, PING_BUFFER_SIZE / size);
	struct rdma_times single = {}, stream = {};
	u64 echo = 0;
	u32 round;
	int err;

	for (round = 0; round < client->rounds; round++) {
		err = ping_client_echo_round(client, size, &echo) ?:
		      ping_client_rdma_round(client, size, 1, &single) ?:
		      ping_client_rdma_round(client, size, depth, &stream);
		if (err)
			return err;
	}

	pr_info("%8u %9s %9s %9s %11llu %11llu\n", size,
		ping_client_mean_us(client, echo).text,
		ping_client_mean_us(client, single.write).text,
		ping_client_mean_us(client, single.read).text,
		ping_client_mb_per_s(client, size * depth, stream.write),
		ping_client_mb_per_s(client, size * depth, stream.read));
	return 0;
}

/* rping's server takes the data for a string, and writes back no more. */
static void ping_client_fill_text(struct client *client, u32 size)
{
	u8 *text = client->link.source.data;
	u32 i;

	ping_client_fill_source(client, size);
	for (i = 0; i < size; i++)
		text[i] = 'a' + text[i] % 26;
	text[size - 1] = '\0';
}

/*
 * Here the peer reads and writes our memory, which no completion of ours
 * covers. So where the CPU and the device see different copies, we must sync.
 */
static int ping_client_rping_round(struct client *client, u32 size, u64 *total_ns)
{
	struct ping_link *link = &client->link;
	DAT_LMR_TRIPLET source = ping_segment(&link->source, 0, size);
	DAT_LMR_TRIPLET sink = ping_segment(&link->sink, 0, size);
	u64 start;
	int err;

	ping_client_fill_text(client, size);
	memset(link->sink.data, 0xff, size);
	err = ping_check(dat_lmr_sync_rdma_read(link->ia, &source, 1) ?:
			 dat_lmr_sync_rdma_write(link->ia, &sink, 1), "sync");
	if (err)
		return err;

	start = ktime_get_ns();
	err = ping_link_exchange_region(link, ping_offer(&link->source, size)) ?:
	      ping_link_exchange_region(link, ping_offer(&link->sink, size));
	if (err)
		return err;
	*total_ns += ktime_get_ns() - start;

	return ping_check(dat_lmr_sync_rdma_write(link->ia, &sink, 1), "sync") ?:
	       ping_client_verify_sink(client, size);
}

static int ping_client_measure_rping(struct client *client, u32 size)
{
	u64 total_ns = 0;
	u32 round;
	int err;

	for (round = 0; round < client->rounds; round++) {
		err = ping_client_rping_round(client, size, &total_ns);
		if (err)
			return err;
	}

	pr_info("%8u %9s %11llu\n", size, ping_client_mean_us(client, total_ns).text,
		ping_client_mb_per_s(client, 2 * size, total_ns));
	return 0;
}

static int ping_client_connect(struct ping_link *link, struct sockaddr *server,
			       const struct ping_options *options)
{
	int err;

	if (options->rping)
		return ping_link_connect(link, server, NULL, 0);

	err = ping_link_connect(link, server, PING_HELLO, sizeof(PING_HELLO));
	if (!err && ping_remote(&link->accept_data).segment_length != PING_BUFFER_SIZE) {
		pr_err("client: the server is no kdapl_ping; for rping, add rping=1\n");
		return -EPROTO;
	}
	return err;
}

static int ping_client_session(struct client *client, struct sockaddr *server,
			       const struct ping_options *options)
{
	int err, i;

	err = ping_client_connect(&client->link, server, options);
	if (err)
		return err;

	pr_info("client: connected to %pISc port %u\n", server, options->port);
	if (options->rping)
		pr_info("   bytes  round us        MB/s\n");
	else
		pr_info("   bytes   echo us  write us   read us  write MB/s   read MB/s\n");

	for (i = 0; i < options->num_sizes; i++) {
		if (options->rping)
			err = ping_client_measure_rping(client, options->sizes[i]);
		else
			err = ping_client_measure(client, options->sizes[i]);
		if (err)
			return err;
	}

	pr_info("client: %llu bytes came back intact\n", client->verified);
	return ping_link_disconnect(&client->link);
}

int ping_client_run(struct sockaddr *server, const struct ping_options *options)
{
	struct client client = { .rounds = options->rounds };
	DAT_IA_HANDLE ia;
	int err;

	prandom_seed_state(&client.random, get_random_u64());

	err = ping_open_adapter(NULL, server, &ia);
	if (err)
		return err;

	err = ping_link_create(&client.link, ia);
	if (!err) {
		err = ping_client_session(&client, server, options);
		ping_link_log_error(&client.link, "client", err);
		ping_link_destroy(&client.link);
	}

	dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG);
	return err;
}
