/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_ADDRESS_H
#define KDAPL_OPENIB_ADDRESS_H

#include "openib/hca.h"

static inline u16 kdapl_addr_port(const union kdapl_addr *addr)
{
	return ntohs(addr->any.sa_family == AF_INET ? addr->v4.sin_port : addr->v6.sin6_port);
}

static inline void kdapl_addr_set_port(union kdapl_addr *addr, u16 port)
{
	if (addr->any.sa_family == AF_INET)
		addr->v4.sin_port = htons(port);
	else
		addr->v6.sin6_port = htons(port);
}

int kdapl_addr_copy(union kdapl_addr *to, const struct sockaddr *from);
int kdapl_addr_copy_peer(union kdapl_addr *to, const struct sockaddr *from);
bool kdapl_addr_same_host(const union kdapl_addr *a, const union kdapl_addr *b);
bool kdapl_addr_is_any(const union kdapl_addr *addr);
bool kdapl_addr_is_link_local(const union kdapl_addr *addr);

#endif
