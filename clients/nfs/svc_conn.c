// SPDX-License-Identifier: GPL-2.0-only
/* The life of a client's connection to the server, and its events. */

#include <linux/slab.h>

#include "svc.h"

/* The request queue has room for so many Sends, and so many of the largest transfers. */
#define QUEUED_SENDS		128
#define QUEUED_TRANSFERS	4

static void kdnfsd_conn_dto_done(struct kdnfsd_conn *conn, const DAT_DTO_COMPLETION_EVENT_DATA *dto)
{
	void *cookie = dto->user_cookie.as_ptr;

	switch (dto->operation) {
	case DAT_DTO_RECEIVE:
		kdnfsd_call_received(conn, cookie, dto->transfered_length);
		break;
	case DAT_DTO_SEND:
		kdnfsd_queue_done(conn, cookie);
		break;
	case DAT_DTO_RDMA_READ:
	case DAT_DTO_RDMA_WRITE:
		kdnfsd_queue_done(conn, NULL);
		if (cookie)
			kdnfsd_call_fetched(conn, container_of(cookie, struct kdnfsd_call, work));
		break;
	default:
		kdnfsd_conn_drop(conn, "it used an unknown operation");
	}
}

static void kdnfsd_conn_upcall(void *instance, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *dto = &event->event_data.dto_completion_event_data;
	bool transfer = event->event_number == DAT_DTO_COMPLETION_EVENT;
	struct kdnfsd_conn *conn = instance;

	if (likely(transfer && dto->status == DAT_DTO_SUCCESS))
		kdnfsd_conn_dto_done(conn, dto);
	else if (transfer && dto->status != DAT_DTO_ERR_FLUSHED)
		kdnfsd_conn_drop(conn, dat_event_name(event));
	else if (event->event_number != DAT_CONNECTION_EVENT_ESTABLISHED)
		svc_xprt_deferred_close(&conn->xprt);
}

/* The zone is the connection's own, since on iWARP the sinks of its Reads have remote keys. */
static DAT_RETURN kdnfsd_conn_create_ep(struct kdnfsd_conn *conn)
{
	const struct dat_rdma_sg_shape largest = {
		.length = KDNFSD_MAX_MESSAGE,
		.nents = KDNFSD_MAX_MESSAGE / PAGE_SIZE + 2 * KDNFSD_POST_SEGMENTS,
		.gaps = KDNFSD_POST_SEGMENTS,
		.num_remote = KDNFSD_POST_SEGMENTS,
	};
	const struct kdnfsd_adapter *adapter = conn->adapter;
	DAT_UPCALL_OBJECT handler = { conn, kdnfsd_conn_upcall };
	DAT_EP_ATTR attr = {
		.service_type = DAT_SERVICE_TYPE_RC,
		.max_message_size = conn->inline_size,
		.max_recv_dtos = kdnfsd_conn_nr_calls(conn),
		.max_request_dtos = QUEUED_SENDS,
		.max_recv_iov = 1,
		.max_request_iov = 1,
		.max_rdma_read_out = min_t(DAT_COUNT, READ_ONCE(kdnfsd_reads),
					   adapter->attr.max_rdma_read_per_ep_out),
	};

	return dat_pz_create(adapter->ia, &conn->pz) ?:
	       dat_evd_kcreate_ex(adapter->ia, attr.max_recv_dtos, DAT_UPCALL_SINGLE_INSTANCE,
				  &handler, DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG,
				  DAT_EVD_CONTEXT_PROCESS, DAT_COMP_VECTOR_ANY, &conn->evd) ?:
	       dat_ep_create(adapter->ia, conn->pz, conn->evd, conn->evd, conn->evd, &attr,
			     &conn->ep) ?:
	       dat_ep_prepare_rdma_sg(conn->ep, &largest, QUEUED_TRANSFERS, NULL);
}

static int kdnfsd_conn_create_calls(struct kdnfsd_conn *conn)
{
	struct kdnfsd_call *call;
	int err;

	conn->calls = kvcalloc(kdnfsd_conn_nr_calls(conn), sizeof(*call),
			       GFP_KERNEL | __GFP_NOWARN);
	if (!conn->calls)
		return -ENOMEM;
	for (call = conn->calls; call < conn->calls + kdnfsd_conn_nr_calls(conn); call++) {
		err = kdnfs_buffer_create(&call->work.buffer, conn->adapter->ia, conn->inline_size,
					  DMA_FROM_DEVICE, GFP_KERNEL);
		if (err)
			return err;
		kdnfsd_queue_receive(conn, call);
	}
	return 0;
}

static void kdnfsd_conn_init(struct kdnfsd_conn *conn, struct svc_xprt *listener)
{
	const DAT_IA_ATTR *device = &conn->adapter->attr;
	struct svc_xprt *xprt = &conn->xprt;

	svc_xprt_init(listener->xpt_net, &kdnfsd_class, xprt, listener->xpt_server);
	set_bit(XPT_CONG_CTRL, &xprt->xpt_flags);
	set_bit(XPT_CACHE_AUTH, &xprt->xpt_flags);
	svc_xprt_set_local(xprt, &conn->local.any, svc_addr_len(&conn->local.any));
	svc_xprt_set_remote(xprt, &conn->remote.any, svc_addr_len(&conn->remote.any));
	/* The reply cache must know a call again that comes over a new connection and port. */
	rpc_set_port((struct sockaddr *)&xprt->xpt_remote, 0);

	/* Both queues share a CQ. */
	conn->credits = min3(READ_ONCE(kdnfsd_credits),
			     device->max_dto_per_ep - KDNFSD_SPARE_RECEIVES,
			     device->max_evd_qlen / 2 - KDNFSD_SPARE_RECEIVES);
	conn->max_call = min_t(size_t, xprt->xpt_server->sv_max_mesg, KDNFSD_MAX_MESSAGE);
	spin_lock_init(&conn->lock);
	INIT_LIST_HEAD(&conn->unfetched);
	INIT_LIST_HEAD(&conn->ready);
	INIT_LIST_HEAD(&conn->backlog);
	INIT_LIST_HEAD(&conn->posted);
	INIT_LIST_HEAD(&conn->idle_sends);
	INIT_DELAYED_WORK(&conn->watchdog, kdnfsd_queue_watch);
}

/* Makes @conn a transport for sunrpc. If it cannot be accepted, it is one that has XPT_CLOSE. */
void kdnfsd_conn_accept(struct kdnfsd_conn *conn, struct svc_xprt *listener)
{
	struct kdnfs_thresholds offer = { conn->inline_size, conn->inline_size };
	struct rpcrdma_connect_private private_data;
	int err;

	kdnfsd_conn_init(conn, listener);
	kdnfs_encode_private(&private_data, &offer);

	down_read(&conn->adapter->closing);
	err = dat_to_errno(kdnfsd_conn_create_ep(conn)) ?: kdnfsd_conn_create_calls(conn) ?:
	      dat_to_errno(dat_cr_accept(conn->cr, conn->ep, sizeof(private_data), &private_data));
	if (err) {
		pr_notice_ratelimited("client %pISpc: cannot set up a connection: %pe\n",
				      &conn->remote, ERR_PTR(err));
		dat_cr_reject(conn->cr, 0, NULL);
		svc_xprt_deferred_close(&conn->xprt);
	}
	up_read(&conn->adapter->closing);
}

/*
 * Ends the connection, its upcalls and the watchdog. Threads may still work on its calls.
 * Their posts then fail on the stale handle.
 */
void kdnfsd_conn_close(struct kdnfsd_conn *conn)
{
	down_read(&conn->adapter->closing);
	dat_ep_free(conn->ep);
	dat_evd_free(conn->evd);
	dat_pz_free(conn->pz);
	up_read(&conn->adapter->closing);

	/* After this, kdnfsd_queue_run() sees XPT_CLOSE and starts no watch. */
	spin_lock(&conn->lock);
	spin_unlock(&conn->lock);
	cancel_delayed_work_sync(&conn->watchdog);
}

static void kdnfsd_work_destroy(struct kdnfsd_work *work, DAT_IA_HANDLE ia)
{
	if (work->transfer)
		dat_ia_unmap(ia, &work->transfer->mapping);
	kdnfsd_transfer_free(work->transfer);
	dat_ia_unmap(ia, &work->buffer.mapping);
	kfree(work->buffer.data);
}

/* Also for one that was never accepted */
void kdnfsd_conn_free(struct kdnfsd_conn *conn)
{
	struct kdnfsd_adapter *adapter = conn->adapter;
	struct kdnfsd_work *send;
	struct hlist_node *next;
	unsigned int i;

	down_read(&adapter->closing);
	for (i = 0; conn->calls && i < kdnfsd_conn_nr_calls(conn); i++)
		kdnfsd_work_destroy(&conn->calls[i].work, adapter->ia);
	hlist_for_each_entry_safe(send, next, &conn->sends, node) {
		kdnfsd_work_destroy(send, adapter->ia);
		kfree(send);
	}
	up_read(&adapter->closing);
	kvfree(conn->calls);
	kfree(conn);
}
