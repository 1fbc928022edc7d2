/* SPDX-License-Identifier: GPL-2.0-only */
/* QPs of plain verbs that are connected to each other on one rxe device. */
#ifndef EXCUSES_LOOPBACK_H
#define EXCUSES_LOOPBACK_H

#include <linux/module.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

#define DEPTH	64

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
		.cap = { .max_send_wr = DEPTH, .max_recv_wr = 1, .max_send_sge = 1,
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
		.qp_access_flags = IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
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

static int on_rxe(int (*play)(struct ib_device *device, const struct rdma_ah_attr *path))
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

#endif
