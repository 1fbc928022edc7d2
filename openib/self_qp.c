// SPDX-License-Identifier: GPL-2.0-only
/*
 * A QP of InfiniBand or RoCE that is its own peer. It only registers memory and never sends,
 * so it needs no address, route, subnet manager or link.
 */
#include <rdma/ib_cache.h>

#include "openib/self_qp.h"

/* Any unicast LID will do. The port has none until a subnet manager has found it. */
#define SELF_QP_DLID	1
#define SELF_QP_TIMEOUT	14

static void self_qp_event(struct ib_event *event, void *context)
{
}

static int self_qp_aim(struct kdapl_hca *hca, struct rdma_ah_attr *ah)
{
	int entries = hca->device->port_data[hca->port].immutable.gid_tbl_len, index;
	const struct ib_gid_attr *gid = ERR_PTR(-ENONET);
	union ib_gid dgid;

	for (index = 0; IS_ERR(gid) && index < entries; index++)
		gid = rdma_get_gid_attr(hca->device, hca->port, index);
	if (IS_ERR(gid))
		return -ENONET;

	ah->type = rdma_ah_find_type(hca->device, hca->port);
	rdma_ah_set_port_num(ah, hca->port);
	rdma_ah_set_dlid(ah, SELF_QP_DLID);
	dgid = gid->gid;
	rdma_move_grh_sgid_attr(ah, &dgid, 0, 1, 0, gid);
	if (ah->type != RDMA_AH_ATTR_TYPE_ROCE)
		return 0;
	return rdma_read_gid_l2_fields(gid, NULL, ah->roce.dmac);
}

static int self_qp_modify(struct ib_qp *qp, struct ib_qp_attr *attr, enum ib_qp_state state,
			  int mask)
{
	attr->qp_state = state;
	return ib_modify_qp(qp, attr, IB_QP_STATE | mask);
}

static int self_qp_start(struct kdapl_hca *hca, struct ib_qp *qp)
{
	struct ib_qp_attr attr = {
		.port_num = hca->port,
		.path_mtu = IB_MTU_256,
		.dest_qp_num = qp->qp_num,
		.timeout = SELF_QP_TIMEOUT,
	};
	int err;

	err = self_qp_aim(hca, &attr.ah_attr) ?:
	      self_qp_modify(qp, &attr, IB_QPS_INIT,
			     IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS) ?:
	      self_qp_modify(qp, &attr, IB_QPS_RTR,
			     IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			     IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER) ?:
	      self_qp_modify(qp, &attr, IB_QPS_RTS,
			     IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
			     IB_QP_MAX_QP_RD_ATOMIC);
	rdma_destroy_ah_attr(&attr.ah_attr);
	return err;
}

/* The QP takes one request at a time, and gives a peer no rights. */
struct ib_qp *kdapl_self_qp_create(struct kdapl_pd *pd, struct kdapl_cq *cq)
{
	struct ib_qp_init_attr init = {
		.event_handler = self_qp_event,
		.send_cq = cq->cq,
		.recv_cq = cq->cq,
		.cap = { .max_send_wr = 2, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = pd->hca->port,
	};
	struct ib_qp *qp = ib_create_qp(pd->pd, &init);
	int err;

	if (IS_ERR(qp))
		return qp;
	err = self_qp_start(pd->hca, qp);
	if (!err)
		return qp;
	ib_destroy_qp(qp);
	return ERR_PTR(err);
}
