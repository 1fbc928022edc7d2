// SPDX-License-Identifier: GPL-2.0-only
#include <linux/delay.h>

#include "verbs_peer.h"

#define PATIENCE_MS	20000
#define EVENT(name)	BIT(RDMA_CM_EVENT_##name)
#define REFUSALS	(EVENT(REJECTED) | EVENT(UNREACHABLE) | EVENT(CONNECT_ERROR))

static int cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct peer *peer = id->context;

	set_bit(event->event, &peer->events);
	wake_up(&peer->changed);
	return 0;
}

static bool wait_for(struct peer *peer, unsigned long events)
{
	return wait_event_timeout(peer->changed, READ_ONCE(peer->events) & events,
				  msecs_to_jiffies(PATIENCE_MS));
}

static void ignore_callback(struct ib_cq *cq, void *context)
{
}

static int resolve(struct peer *peer, const struct sockaddr *address, u16 port)
{
	struct sockaddr_in target = *(const struct sockaddr_in *)address;

	target.sin_port = htons(port);
	if (rdma_resolve_addr(peer->id, NULL, (struct sockaddr *)&target, PATIENCE_MS) ||
	    !wait_for(peer, EVENT(ADDR_RESOLVED)) ||
	    rdma_resolve_route(peer->id, PATIENCE_MS) ||
	    !wait_for(peer, EVENT(ROUTE_RESOLVED)))
		return -EHOSTUNREACH;
	return 0;
}

static int make_qp(struct peer *peer)
{
	struct ib_cq_init_attr cq_attr = { .cqe = 2 * PEER_QUEUE_DEPTH };
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = {
			.max_send_wr = PEER_QUEUE_DEPTH,
			.max_recv_wr = 1,
			.max_send_sge = 1,
			.max_recv_sge = 1,
		},
	};

	peer->pd = ib_alloc_pd(peer->id->device, 0);
	if (IS_ERR(peer->pd))
		return PTR_ERR(peer->pd);
	peer->cq = ib_create_cq(peer->id->device, ignore_callback, NULL, NULL, &cq_attr);
	if (IS_ERR(peer->cq))
		return PTR_ERR(peer->cq);
	attr.send_cq = peer->cq;
	attr.recv_cq = peer->cq;
	return rdma_create_qp(peer->id, peer->pd, &attr);
}

struct peer *peer_dial(const struct sockaddr *address, u16 port,
		       const void *data, u8 size)
{
	struct peer *peer = kzalloc(sizeof(*peer), GFP_KERNEL);
	struct rdma_conn_param param = {
		.private_data = data,
		.private_data_len = size,
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};
	int err;

	if (!peer)
		return ERR_PTR(-ENOMEM);

	init_waitqueue_head(&peer->changed);
	peer->id = rdma_create_id(&init_net, cm_event, peer, RDMA_PS_TCP, IB_QPT_RC);
	err = PTR_ERR_OR_ZERO(peer->id) ?: resolve(peer, address, port) ?:
	      make_qp(peer) ?: rdma_connect(peer->id, &param);

	/* siw reports a closed port at once. */
	if (err == -ECONNREFUSED) {
		set_bit(RDMA_CM_EVENT_REJECTED, &peer->events);
	} else if (err) {
		peer_destroy(peer);
		return ERR_PTR(err);
	}
	return peer;
}

void peer_destroy(struct peer *peer)
{
	struct ib_qp *qp = NULL;

	/* The id goes first, for siw's QP waits for it. */
	if (!IS_ERR(peer->id)) {
		qp = peer->id->qp;
		if (peer->events & EVENT(ESTABLISHED))
			rdma_disconnect(peer->id);
		rdma_destroy_id(peer->id);
	}
	if (qp)
		ib_destroy_qp(qp);
	if (!IS_ERR_OR_NULL(peer->mr))
		ib_dereg_mr(peer->mr);
	if (!IS_ERR_OR_NULL(peer->cq))
		ib_destroy_cq(peer->cq);
	if (!IS_ERR_OR_NULL(peer->pd))
		ib_dealloc_pd(peer->pd);
	free_page((unsigned long)peer->buffer);
	kfree(peer);
}

bool peer_refused(struct peer *peer)
{
	return READ_ONCE(peer->events) & REFUSALS;
}

/* These tests run on rxe and siw, whose mappings need no sync and no undoing. */
static bool register_buffer(struct peer *peer, int access)
{
	struct ib_reg_wr reg = {
		.wr = { .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
		.access = access,
	};

	peer->buffer = (u8 *)get_zeroed_page(GFP_KERNEL);
	peer->mr = ib_alloc_mr(peer->pd, IB_MR_TYPE_MEM_REG, 1);
	if (!peer->buffer || IS_ERR(peer->mr))
		return false;

	sg_init_one(&peer->sg, peer->buffer, PEER_BUFFER_SIZE);
	if (ib_dma_map_sg(peer->id->device, &peer->sg, 1, DMA_BIDIRECTIONAL) != 1 ||
	    ib_map_mr_sg(peer->mr, &peer->sg, 1, NULL, PAGE_SIZE) != 1)
		return false;

	reg.mr = peer->mr;
	reg.key = peer->mr->rkey;
	return !ib_post_send(peer->id->qp, &reg.wr, NULL) &&
	       peer_wait(peer) == IB_WC_SUCCESS;
}

bool peer_connected(struct peer *peer, int access)
{
	return wait_for(peer, EVENT(ESTABLISHED) | REFUSALS) && !peer_refused(peer) &&
	       register_buffer(peer, access);
}

int peer_post(struct peer *peer, enum ib_wr_opcode opcode, u32 length,
	      u64 address, u32 key, bool signalled)
{
	struct ib_sge segment = { peer->mr->iova, length, peer->mr->lkey };
	struct ib_rdma_wr request = {
		.wr = {
			.opcode = opcode,
			.sg_list = &segment,
			.num_sge = 1,
			.send_flags = signalled ? IB_SEND_SIGNALED : 0,
		},
		.remote_addr = address,
		.rkey = key,
	};

	return ib_post_send(peer->id->qp, &request.wr, NULL);
}

int peer_wait(struct peer *peer)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(PATIENCE_MS);
	struct ib_wc wc;

	while (ib_poll_cq(peer->cq, 1, &wc) != 1) {
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		usleep_range(500, 1000);
	}
	return wc.status;
}
