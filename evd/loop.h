/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_EVD_LOOP_H
#define KDAPL_EVD_LOOP_H

#include "evd/cq_set.h"

int kdapl_evd_loop(struct kdapl_cno *cno, unsigned long pending);
bool kdapl_evd_drain_cq(struct kdapl_evd_cq *cq);
bool kdapl_evd_drain_cqs(struct kdapl_evd *evd);
int kdapl_evd_dequeue(struct kdapl_evd *evd, DAT_EVENT *events, int max);
int kdapl_evd_poll(struct kdapl_evd *evd, int budget);
void kdapl_evd_set_upcall(struct kdapl_evd *evd, DAT_UPCALL_POLICY policy,
			  const DAT_UPCALL_OBJECT *upcall, bool deliver_queued);

#endif
