// SPDX-License-Identifier: GPL-2.0-only
/*
 * What siw cannot be asked to do to its TCP connections. Verbs give no access to a
 * connection's socket, but its addresses lead there.
 */
#include <linux/tcp.h>
#include <net/inet6_hashtables.h>
#include <net/inet_hashtables.h>

#include "openib/tcp.h"

/* Returns a reference, or NULL. */
static struct sock *siw_tcp_find_socket(struct net *net, const union kdapl_addr *local,
					const union kdapl_addr *remote)
{
	guard(rcu)();
#if IS_REACHABLE(CONFIG_IPV6)
	if (local->any.sa_family == AF_INET6)
		return tcp_table_lookup(__inet6_lookup_established, net, &remote->v6.sin6_addr,
					remote->v6.sin6_port, &local->v6.sin6_addr,
					kdapl_addr_port(local),
					local->v6.sin6_scope_id ?: remote->v6.sin6_scope_id, 0);
#endif
	return tcp_table_lookup(__inet_lookup_established, net, remote->v4.sin_addr.s_addr,
				remote->v4.sin_port, local->v4.sin_addr.s_addr,
				kdapl_addr_port(local), 0, 0);
}

/*
 * Has TCP close the connection once data has been unacknowledged for @seconds. Sleeps.
 * siw ignores the retry count, and ends a request once TCP has its data. So nothing
 * else tells a consumer of a silent peer, and TCP's pauses grow to two minutes.
 */
void kdapl_tcp_set_timeout(struct net *net, const union kdapl_addr *local,
			   const union kdapl_addr *remote, unsigned int seconds)
{
	struct sock *sk = siw_tcp_find_socket(net, local, remote);

	/* The connection may have ended already. */
	if (!sk)
		return;
	if (sk_fullsock(sk))
		tcp_sock_set_user_timeout(sk, seconds * MSEC_PER_SEC);
	sock_gen_put(sk);
}

/*
 * Fails a connect that is asleep waiting for its SYN-ACK. Softirq context.
 *
 * A signal to the caller would race with the answer. And if siw's caller hangs up before
 * its connection is accepted, siw on the other side frees its own listener.
 */
void kdapl_tcp_abort_connect(struct net *net, const union kdapl_addr *local,
			     const union kdapl_addr *remote)
{
	struct sock *sk = siw_tcp_find_socket(net, local, remote);

	if (!sk)
		return;
	if (sk_fullsock(sk)) {
		bh_lock_sock(sk);
		if (!sock_owned_by_user(sk) && sk->sk_state == TCP_SYN_SENT)
			sk->sk_prot->disconnect(sk, O_NONBLOCK);
		bh_unlock_sock(sk);
	}
	sock_gen_put(sk);
}
