// SPDX-License-Identifier: GPL-2.0-only
/*
 * Draws rxe's use after free with plain verbs. rxe queues a packet for a QP, and then
 * wakes that QP's task without holding a reference. Here one QP writes to another,
 * which a real-time thread destroys at a random moment. On one CPU that thread has
 * often preempted the sender, and now and then between those two steps.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/random.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

#define WRITES		64
#define MAX_PAUSE_US	5000
#define PATIENCE	(240 * HZ)

static char *interface;
module_param(interface, charp, 0);
MODULE_PARM_DESC(interface, "The interface below rxe");

static struct ib_qp *create_qp(struct ib_pd *pd, struct ib_cq *cq)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = WRITES, .max_recv_wr = 1, .max_send_sge = 1,
			 .max_recv_sge = 1 },
	};

	return ib_create_qp(pd, &attr);
}

static int move(struct ib_qp *qp, struct ib_qp_attr *attr, enum ib_qp_state state, int mask)
{
	attr->qp_state = state;
	return ib_modify_qp(qp, attr, IB_QP_STATE | mask);
}

static int connect_qp(struct ib_qp *qp, struct ib_qp *peer, const struct rdma_ah_attr *path)
{
	struct ib_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = IB_ACCESS_REMOTE_WRITE,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = peer->qp_num,
		.ah_attr = *path,
	};

	return move(qp, &attr, IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS) ?:
	       move(qp, &attr, IB_QPS_RTR, IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
		    IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER) ?:
	       move(qp, &attr, IB_QPS_RTS, IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
		    IB_QP_SQ_PSN | IB_QP_MAX_QP_RD_ATOMIC);
}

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
	for (i = 0; !err && i < WRITES; i++)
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
	struct ib_cq_init_attr cq_attr = { .cqe = 2 * WRITES };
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
	struct net_device *netdev = interface ? dev_get_by_name(&init_net, interface) : NULL;
	struct rdma_ah_attr path = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 };
	struct ib_device *device;
	union ib_gid gid;
	int err;

	if (!netdev)
		return -ENODEV;
	ether_addr_copy(path.roce.dmac, netdev->dev_addr);
	device = ib_device_get_by_netdev(netdev, RDMA_DRIVER_RXE);
	dev_put(netdev);
	if (!device)
		return -ENODEV;

	/* The first GID after the default one is the interface's IPv4 address. */
	err = rdma_query_gid(device, 1, 1, &gid);
	if (!err) {
		rdma_ah_set_grh(&path, &gid, 0, 1, IPV6_DEFAULT_HOPLIMIT, 0);
		err = play(device, &path);
	}
	ib_device_put(device);
	return err;
}
module_init(late_wake_init);

static void __exit late_wake_exit(void)
{
}
module_exit(late_wake_exit);

MODULE_DESCRIPTION("Draws a use after free of rxe with plain verbs");
MODULE_LICENSE("GPL");
