// SPDX-License-Identifier: GPL-2.0-only
/*
 * The module's parameters. A server runs until the module is unloaded. A client
 * runs while the module loads, so insmod's exit status is its verdict.
 */
#include "ping.h"

#include <linux/inet.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string.h>

#define MAX_ROUNDS	10000000

static char *listen;
module_param(listen, charp, 0444);
MODULE_PARM_DESC(listen, "Be a server on this local IPv4 or IPv6 address");

static char *connect;
module_param(connect, charp, 0444);
MODULE_PARM_DESC(connect, "Be a client of the server at this address");

static unsigned int port = 7174;
module_param(port, uint, 0444);
MODULE_PARM_DESC(port, "The server's port (default 7174, as for rping)");

static char *sizes;
module_param(sizes, charp, 0444);
MODULE_PARM_DESC(sizes, "Sizes to send, up to 512K (default 64,1K,16K,256K; for rping 64)");

static unsigned int rounds = 100;
module_param(rounds, uint, 0444);
MODULE_PARM_DESC(rounds, "Rounds for each size (default 100)");

static bool rping;
module_param(rping, bool, 0444);
MODULE_PARM_DESC(rping, "The server is rping, so speak its protocol (default no)");

static int __init ping_parse_address(const char *name, char *text,
				     struct sockaddr_storage *address)
{
	if (!text)
		return 0;

	text = strim(text);
	if (!inet_pton_with_scope(current->nsproxy->net_ns, AF_UNSPEC, text, NULL,
				  address))
		return 0;

	pr_err("%s: \"%*pE\" is no IPv4 or IPv6 address\n", name,
	       (int)strnlen(text, 64), text);
	return -EINVAL;
}

static int __init ping_parse_size(struct ping_options *options, const char *text)
{
	char *end;
	u64 size = memparse(text, &end);

	/* Only a long number could have wrapped round into the range. */
	if (*end || end - text > 9 || !size || size > PING_BUFFER_SIZE) {
		pr_err("sizes: \"%*pE\" is no size from 1 to %uK\n",
		       (int)strnlen(text, 64), text, PING_BUFFER_SIZE / SZ_1K);
		return -EINVAL;
	}
	if (options->num_sizes == PING_MAX_SIZES) {
		pr_err("sizes: there are more than %u\n", PING_MAX_SIZES);
		return -EINVAL;
	}

	options->sizes[options->num_sizes++] = size;
	return 0;
}

static int __init ping_parse_sizes(struct ping_options *options, const char *list)
{
	char *copy = kstrdup(list, GFP_KERNEL), *rest = copy;
	int err = copy ? 0 : -ENOMEM;

	while (!err && rest)
		err = ping_parse_size(options, strim(strsep(&rest, ",")));
	kfree(copy);
	return err;
}

static int __init ping_parse_options(struct ping_options *options)
{
	if (!listen && !connect) {
		pr_err("give listen=ADDRESS, connect=ADDRESS or both\n");
		return -EINVAL;
	}
	if (!port || port > U16_MAX) {
		pr_err("port: %u is not from 1 to %u\n", port, U16_MAX);
		return -EINVAL;
	}
	if (!rounds || rounds > MAX_ROUNDS) {
		pr_err("rounds: %u is not from 1 to %u\n", rounds, MAX_ROUNDS);
		return -EINVAL;
	}

	*options = (struct ping_options) { .port = port, .rping = rping, .rounds = rounds };
	/* An rping server takes 64 bytes at most, unless it is told otherwise. */
	return ping_parse_sizes(options, sizes ?: rping ? "64" : "64,1K,16K,256K");
}

static int __init ping_init(void)
{
	struct sockaddr_storage local = {}, remote = {};
	struct ping_options options;
	int err;

	err = ping_parse_options(&options) ?:
	      ping_parse_address("listen", listen, &local) ?:
	      ping_parse_address("connect", connect, &remote);
	if (err)
		return err;

	if (listen) {
		err = ping_server_start(&local, options.port);
		if (err)
			return err;
	}

	if (connect) {
		/* IPv6 has its port in the same place. */
		((struct sockaddr_in *)&remote)->sin_port = htons(options.port);
		err = ping_client_run((struct sockaddr *)&remote, &options);
		if (err)
			ping_server_stop();
	}
	return err;
}
module_init(ping_init);

static void __exit ping_exit(void)
{
	ping_server_stop();
}
module_exit(ping_exit);

MODULE_DESCRIPTION("Checks and measures an RDMA fabric through kDAPL");
MODULE_LICENSE("GPL");
