/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_TCP_H
#define KDAPL_OPENIB_TCP_H

#include "openib/address.h"

void kdapl_tcp_set_timeout(struct net *net, const union kdapl_addr *local,
			   const union kdapl_addr *remote, unsigned int seconds);
void kdapl_tcp_abort_connect(struct net *net, const union kdapl_addr *local,
			     const union kdapl_addr *remote);

#endif
