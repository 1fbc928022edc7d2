// SPDX-License-Identifier: GPL-2.0-only
/*
 * Draws rxe's use after free with plain verbs. rxe queues a packet for a QP, and then
 * wakes that QP's task without holding a reference. Here one QP writes to another,
 * which a real-time thread destroys at a random moment. On one CPU that thread has
 * often preempted the sender, and now and then between those two steps.
 */
#include <linux/delay.h>
#include <linux/random.h>

#include "loopback.h"

#define MAX_PAUSE_US	5000
#define PATIENCE	(240 * HZ)

static int play_round(struct ib_pd *pd, struct ib_cq *cq, const struct rdma_ah_attr *path)
{
	struct ib_rdma_wr write = { .wr.opcode = IB_WR_RDMA_WRITE };
	struct ib_qp *sender = create_qp(pd, cq), *receiver = create_qp(pd, cq);
	unsigned int pause = get_random_u32() % MAX_PAUSE_US;
	struct ib_qp_attr attr = {};
	struct ib_wc wc;
	int err, i;

	err = PTR_ERR_OR_ZERO(sender) ?: PTR_ERR_OR_ZERO(receiver) ?:
	      connect_qp(sender, receiver, path) ?: connect_qp(receiver, sender, path);
	for (i = 0; !err && i < DEPTH; i++)
		err = ib_post_send(sender, &write.wr, NULL);
	usleep_range(pause, pause + 1);

	if (!IS_ERR(receiver)) {
		move(receiver, &attr, IB_QPS_ERR, 0);
		ib_destroy_qp(receiver);
	}
	if (!IS_ERR(sender))
		ib_destroy_qp(sender);
	while (ib_poll_cq(cq, 1, &wc) > 0)
		;
	return err;
}

static int play(struct ib_device *device, const struct rdma_ah_attr *path)
{
	struct ib_cq_init_attr cq_attr = { .cqe = 2 * DEPTH };
	struct ib_cq *cq = ib_create_cq(device, NULL, NULL, NULL, &cq_attr);
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	int err = PTR_ERR_OR_ZERO(cq) ?: PTR_ERR_OR_ZERO(pd);
	unsigned long deadline = jiffies + PATIENCE;
	unsigned int rounds;

	sched_set_fifo(current);
	for (rounds = 0; !err && !test_taint(TAINT_BAD_PAGE); rounds++)
		err = time_after(jiffies, deadline) ? -ETIME : play_round(pd, cq, path);
	sched_set_normal(current, 0);
	pr_info("rxe_late_wake: %u rounds\n", rounds);

	if (!IS_ERR(pd))
		ib_dealloc_pd(pd);
	if (!IS_ERR(cq))
		ib_destroy_cq(cq);
	return err;
}

static int __init late_wake_init(void)
{
	return on_rxe(play);
}
module_init(late_wake_init);

static void __exit late_wake_exit(void)
{
}
module_exit(late_wake_exit);

MODULE_DESCRIPTION("Draws a use after free of rxe with plain verbs");
MODULE_LICENSE("GPL");
