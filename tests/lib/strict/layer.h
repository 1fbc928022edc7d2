/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the strict layer share. */
#ifndef KDAPL_TEST_STRICT_LAYER_H
#define KDAPL_TEST_STRICT_LAYER_H

#include <rdma/ib_verbs.h>

#include "strict.h"

/*
 * The driver's own operations. The layer enlarges the driver's CQs and QPs, and
 * keeps its state behind the size that is recorded here.
 */
extern const struct ib_device_ops *layer_driver;

void layer_count(enum strict_counter counter);
bool layer_fault_due(enum strict_fault fault);

void layer_cq_ops(struct ib_device *device);
bool layer_cq_is_strict(struct ib_cq *cq);
void layer_cq_notify_now(struct ib_cq *cq);
void layer_cq_purge(struct ib_cq *cq, struct ib_qp *qp);

void layer_qp_ops(struct ib_device *device);
void layer_qp_polled(struct ib_wc *wc);

void layer_memory_ops(struct ib_device *device);
void layer_translate(struct ib_pd *pd, struct ib_sge *to,
		     const struct ib_sge *from, int count);
void layer_registered(const struct ib_reg_wr *wr);
void layer_check_sink(struct ib_pd *pd, struct ib_sge *sink);

#endif /* KDAPL_TEST_STRICT_LAYER_H */
