// SPDX-License-Identifier: GPL-2.0-only
/* The tracepoints are made here, since they name rdma_cm's events. */
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#define CREATE_TRACE_POINTS
#include <trace/events/kdapl.h>
