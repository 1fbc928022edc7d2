// SPDX-License-Identifier: GPL-2.0-only
/*
 * Draws rxe's warning about a repeated Read with plain verbs. read_reply() looks for the MR
 * again only if the QP's latest Read or Write had a length. Here an empty Write follows a Read,
 * and the reader then starts again from its first PSN, as it would after a lost response.
 */
#include <linux/iopoll.h>
#include <linux/slab.h>

#include "loopback.h"

#define LENGTH	64

/* Returns the status of its completion, or an errno. */
static int perform(struct ib_qp *qp, const struct ib_rdma_wr *request)
{
	struct ib_wc wc;
	int count;

	return ib_post_send(qp, &request->wr, NULL) ?:
	       read_poll_timeout(ib_poll_cq, count, count > 0, USEC_PER_MSEC, 10 * USEC_PER_SEC,
				 false, qp->send_cq, 1, &wc) ?: wc.status;
}

static int read_twice(struct ib_qp *reader, struct ib_qp *source, const struct rdma_ah_attr *path)
{
	u8 *buffer = kzalloc(2 * LENGTH, GFP_KERNEL);
	struct ib_sge sink = { (uintptr_t)buffer, LENGTH, reader->pd->local_dma_lkey };
	const struct ib_rdma_wr read = {
		.wr = { .opcode = IB_WR_RDMA_READ, .send_flags = IB_SEND_SIGNALED,
			.sg_list = &sink, .num_sge = 1 },
		.remote_addr = sink.addr + LENGTH,
		.rkey = source->pd->unsafe_global_rkey,
	};
	const struct ib_rdma_wr write = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .send_flags = IB_SEND_SIGNALED },
	};
	struct ib_qp_attr attr = {};
	int err;

	if (!buffer)
		return -ENOMEM;
	err = connect_qp(reader, source, path) ?: connect_qp(source, reader, path) ?:
	      perform(reader, &read) ?: perform(reader, &write) ?:
	      move(reader, &attr, IB_QPS_RESET, 0) ?: connect_qp(reader, source, path);
	if (!err)
		pr_info("rxe_repeated_read: status %d\n", perform(reader, &read));
	kfree(buffer);
	return err > 0 ? -EIO : err;
}

static int play(struct ib_device *device, const struct rdma_ah_attr *path)
{
	struct ib_cq_init_attr cq_attr = { .cqe = DEPTH };
	struct ib_cq *cq = ib_create_cq(device, NULL, NULL, NULL, &cq_attr);
	struct ib_pd *pd = ib_alloc_pd(device, IB_PD_UNSAFE_GLOBAL_RKEY);
	int err = PTR_ERR_OR_ZERO(cq) ?: PTR_ERR_OR_ZERO(pd);
	struct ib_qp *reader, *source;

	if (!err) {
		reader = create_qp(pd, cq);
		source = create_qp(pd, cq);
		err = PTR_ERR_OR_ZERO(reader) ?: PTR_ERR_OR_ZERO(source) ?:
		      read_twice(reader, source, path);
		if (!IS_ERR(reader))
			ib_destroy_qp(reader);
		if (!IS_ERR(source))
			ib_destroy_qp(source);
	}
	if (!IS_ERR(pd))
		ib_dealloc_pd(pd);
	if (!IS_ERR(cq))
		ib_destroy_cq(cq);
	return err;
}

static int __init repeated_read_init(void)
{
	return on_rxe(play);
}
module_init(repeated_read_init);

static void __exit repeated_read_exit(void)
{
}
module_exit(repeated_read_exit);

MODULE_DESCRIPTION("Draws a warning of rxe with plain verbs");
MODULE_LICENSE("GPL");
