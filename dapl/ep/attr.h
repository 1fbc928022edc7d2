/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_EP_ATTR_H
#define KDAPL_DAPL_EP_ATTR_H

#include "dapl/ep/ep.h"

/* In which an EP's queues and EVDs can change */
#define KDAPL_EP_MODIFIABLE_STATES						\
	(BIT(DAT_EP_STATE_UNCONNECTED) | BIT(DAT_EP_STATE_RESERVED) |		\
	 BIT(DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING) |			\
	 BIT(DAT_EP_STATE_PASSIVE_CONNECTION_PENDING))

void kdapl_ep_config_defaults(const struct kdapl_ia *ia, struct kdapl_ep_config *config);
DAT_RETURN kdapl_ep_parse_options(struct kdapl_ep_config *config, int position);
DAT_RETURN kdapl_ep_configure(struct kdapl_ep *ep, const struct kdapl_ep_config *config,
			      u32 allowed_states, int position);
void kdapl_ep_config_leave_evds(const struct kdapl_ep_config *config);
void kdapl_ep_config_put(const struct kdapl_ep_config *config);
void kdapl_ep_conn_params(const struct kdapl_ep *ep, struct kdapl_conn_params *params);

#endif
