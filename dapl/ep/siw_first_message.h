/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_EP_SIW_FIRST_MESSAGE_H
#define KDAPL_DAPL_EP_SIW_FIRST_MESSAGE_H

#include <linux/types.h>

struct kdapl_siw_followup {
	/* Empty Writes that may still be sent, and when the next is due */
	u32 left;
	unsigned long due;
	/* The counts of the two queues when the connection began */
	u32 posted;
	u64 received;
};

struct kdapl_ep;

void kdapl_siw_followup_init(struct kdapl_ep *ep);
void kdapl_siw_followup(struct kdapl_ep *ep);

#endif
