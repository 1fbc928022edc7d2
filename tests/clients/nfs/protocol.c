// SPDX-License-Identifier: GPL-2.0-only
/* kdapl_nfs against a server that does what nfsd cannot be made to do. */

#include <linux/module.h>

#include "../../lib/fixture/fixture.h"
#include "protocol.h"

struct echo_server *server;
struct rpc_clnt *client;

int protocol_init(struct kunit *test)
{
	fx_init(test);
	server = echo_server(test);
	client = echo_client(test, server->listener->qual, 300 * HZ);
	return 0;
}

void protocol_exit(struct kunit *test)
{
	fx_exit(test);
	if (!client)
		return;
	clear_bit(RPCAUTH_AUTH_DATATOUCH, &client->cl_auth->au_flags);
	rpc_shutdown_client(client);
	client = NULL;
}

MODULE_DESCRIPTION("Tests of kdapl_nfs against a scripted server");
MODULE_LICENSE("GPL");
