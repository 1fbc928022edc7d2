// SPDX-License-Identifier: GPL-2.0-only
/* IPv4 and IPv6 addresses. */
#include <net/ipv6.h>

#include "openib/address.h"

/* Returns -EAFNOSUPPORT for anything but IPv4 and IPv6. */
int kdapl_addr_copy(union kdapl_addr *to, const struct sockaddr *from)
{
	memset(to, 0, sizeof(*to));
	if (from->sa_family == AF_INET)
		to->v4 = *(const struct sockaddr_in *)from;
	else if (from->sa_family == AF_INET6)
		to->v6 = *(const struct sockaddr_in6 *)from;
	else
		return -EAFNOSUPPORT;
	return 0;
}

bool kdapl_addr_is_link_local(const union kdapl_addr *addr)
{
	return addr->any.sa_family == AF_INET6 &&
	       ipv6_addr_type(&addr->v6.sin6_addr) & IPV6_ADDR_LINKLOCAL;
}

/* A link-local address is the same only on the same link. */
bool kdapl_addr_same_host(const union kdapl_addr *a, const union kdapl_addr *b)
{
	if (a->any.sa_family != b->any.sa_family || a->any.sa_family == AF_UNSPEC)
		return false;
	if (a->any.sa_family == AF_INET)
		return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
	return ipv6_addr_equal(&a->v6.sin6_addr, &b->v6.sin6_addr) &&
	       (!kdapl_addr_is_link_local(a) || a->v6.sin6_scope_id == b->v6.sin6_scope_id);
}

bool kdapl_addr_is_any(const union kdapl_addr *addr)
{
	if (addr->any.sa_family == AF_INET)
		return ipv4_is_zeronet(addr->v4.sin_addr.s_addr);
	return ipv6_addr_any(&addr->v6.sin6_addr);
}

static bool addr_is_group(const union kdapl_addr *addr)
{
	if (addr->any.sa_family == AF_INET)
		return ipv4_is_multicast(addr->v4.sin_addr.s_addr) ||
		       ipv4_is_lbcast(addr->v4.sin_addr.s_addr);
	return ipv6_addr_is_multicast(&addr->v6.sin6_addr);
}

/* Also returns -EAFNOSUPPORT for a wildcard, and -EOPNOTSUPP for multicast or broadcast. */
int kdapl_addr_copy_peer(union kdapl_addr *to, const struct sockaddr *from)
{
	if (kdapl_addr_copy(to, from) || kdapl_addr_is_any(to))
		return -EAFNOSUPPORT;
	return addr_is_group(to) ? -EOPNOTSUPP : 0;
}
