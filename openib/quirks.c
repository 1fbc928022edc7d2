// SPDX-License-Identifier: GPL-2.0-only
/* The one place that knows drivers by name. */
#include "openib/quirks.h"

struct kdapl_quirks kdapl_quirks_of(struct ib_device *device, u32 port)
{
	bool rxe = device->ops.driver_id == RDMA_DRIVER_RXE;
	bool siw = device->ops.driver_id == RDMA_DRIVER_SIW;

	return (struct kdapl_quirks) {
		.iwarp = rdma_protocol_iwarp(device, port),
		.soft_fence = siw,
		.signal_all = siw,
		.no_solicited_wait = siw,
		.flushes_at_once = siw,
		.false_request_errors = siw,
		.overlooks_first_message = siw,
		.host_tcp = siw,
		.dereg_needs_rcu = siw,
		.completes_in_worker = rxe,
		.flush_tasklets = rxe,
		.loses_srq_buffers = rxe,
		.misnames_short_receive = rxe,
		.no_last_wqe = rxe || siw,
	};
}
