/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_ROUTE_H
#define KDAPL_OPENIB_ROUTE_H

#include "openib/netns.h"

struct kdapl_route {
	u32 device_index;
	u32 port;
	union kdapl_addr source;
};

void kdapl_hca_first_addresses(const struct kdapl_hca *hca, const struct kdapl_addr_table *table,
			       union kdapl_addr first[2]);
int kdapl_hca_find_addresses(struct kdapl_hca *hca, union kdapl_addr first[2]);
int kdapl_hca_update_address(struct kdapl_hca *hca);
void kdapl_hca_free_addresses(struct kdapl_hca *hca);
int kdapl_hca_source(struct kdapl_hca *hca, const union kdapl_addr *peer, union kdapl_addr *source);
int kdapl_route_find(struct net *net, const struct sockaddr *source,
		     const struct sockaddr *destination, unsigned int timeout_ms,
		     struct kdapl_route *route);

#endif
