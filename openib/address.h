/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_ADDRESS_H
#define KDAPL_OPENIB_ADDRESS_H

#include "openib/hca.h"

struct kdapl_route {
	u32 device_index;
	u32 port;
	union kdapl_addr source;
};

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
const union kdapl_addr *kdapl_hca_address(const struct kdapl_hca *hca, sa_family_t family);
const union kdapl_addr *kdapl_hca_source(const struct kdapl_hca *hca,
					 const union kdapl_addr *peer);
int kdapl_hca_has_address(const struct kdapl_hca *hca, union kdapl_addr *addr);
int kdapl_hca_find_addresses(const struct kdapl_hca *hca, union kdapl_addr found[2]);
int kdapl_route_find(struct net *net, const struct sockaddr *source,
		     const struct sockaddr *destination, unsigned int timeout_ms,
		     struct kdapl_route *route);

#endif
