/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_CONN_H
#define KDAPL_OPENIB_CONN_H

#include <linux/workqueue.h>

#include "openib/address.h"
#include "openib/cq.h"
#include "openib/iw_connect.h"
#include "openib/srq.h"

/* The most retries that InfiniBand can count */
#define KDAPL_MAX_RETRIES		7

struct rdma_cm_event;
struct rdma_cm_id;

/* How far an attempt has come. A flag is never cleared; dapl/ep/state.h has the whole picture. */
enum kdapl_conn_flag {
	/* The owner's steps, in their order. A passive attempt starts as RESOLVING. */
	KDAPL_CONN_RESOLVING,
	/* The QP exists, and the request or accept is being sent. */
	KDAPL_CONN_HANDSHAKING,
	/* The device has taken the request, which only the peer or a timeout can end. */
	KDAPL_CONN_REQUEST_SENT,
	/* The consumer has been told of the connection. */
	KDAPL_CONN_REPORTED,
	KDAPL_CONN_STOPPED,

	/* From the handlers of rdma_cm. After ROUTED, the QP can be made. */
	KDAPL_CONN_ROUTED,
	KDAPL_CONN_ESTABLISHED,
	/* @end says why. */
	KDAPL_CONN_ENDED,
	/*
	 * The CM has nothing more to say, so destroying the id will not block. A failed handshake
	 * sets it before ENDED, or kdapl_conn_close() could return with the port still bound.
	 */
	KDAPL_CONN_HUNG_UP,

	/* From the asynchronous events of the QP */
	KDAPL_CONN_QP_FAILED,
	KDAPL_CONN_DATA_ARRIVED,
	KDAPL_CONN_LAST_WQE,
};

struct kdapl_conn_end {
	DAT_EVENT_NUMBER event;
	int err;
	u32 reject_reason;
};

struct kdapl_conn_params {
	u8 reads_in;
	u8 reads_out;
	u8 retries;
	u8 rnr_retries;
	/* Negative for the port's default */
	s16 tos;
	/* To connect from; 0 for any */
	u16 source_port;
};

struct kdapl_qp_attr {
	struct kdapl_pd *pd;
	struct kdapl_device_srq *srq;
	u32 requests;
	u32 request_segments;
	u32 receives;
	u32 receive_segments;
};

/*
 * One attempt at a connection, with its CM id and QP. Handlers only set flags
 * here and call @notify. The owner acts on them, from one sleepable context.
 */
struct kdapl_conn {
	struct kdapl_hca *hca;
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	/* A leaf lock. Guards @notify and @owner, and orders @flags with @end. */
	spinlock_t lock;
	unsigned long flags;
	void (*notify)(void *owner);
	void *owner;
	struct kdapl_conn_end end;

	bool passive;
	bool consumer_rejects;
	/* The most bytes that @qp takes inline */
	u8 max_inline;
	/* The Read depths are the agreed ones once the connection is established. */
	struct kdapl_conn_params params;
	union kdapl_addr local;
	union kdapl_addr remote;

	struct kdapl_pd *pd;
	struct kdapl_device_srq *srq;
	struct kdapl_cq_claim request_cq;
	struct kdapl_cq_claim receive_cq;
	struct kdapl_iw_connect iwc;
	struct work_struct close_work;
	struct list_head abandoned_link;

	/* The last private data sent or received */
	u8 data_size;
	u8 data[KDAPL_PRIVATE_DATA_ROOM];
};

static inline bool kdapl_conn_test(const struct kdapl_conn *conn, enum kdapl_conn_flag flag)
{
	return test_bit_acquire(flag, &conn->flags);
}

extern struct workqueue_struct *kdapl_cm_wq;

int kdapl_conn_init(void);
void kdapl_conn_exit(void);
struct kdapl_conn *kdapl_conn_alloc(struct kdapl_hca *hca, gfp_t gfp);
struct kdapl_conn *kdapl_conn_alloc_retry(const struct kdapl_conn *failed);
bool kdapl_conn_met_tcp_port(const struct kdapl_conn *conn, int err);
void kdapl_conn_free(struct kdapl_conn *conn);
void kdapl_conn_adopt(struct kdapl_conn *conn, struct rdma_cm_id *id,
		      const struct rdma_cm_event *request);
void kdapl_conn_set_callback(struct kdapl_conn *conn, void (*notify)(void *owner), void *owner);
void kdapl_conn_configure(struct kdapl_conn *conn, const struct kdapl_conn_params *params,
			  const void *data, u8 size);
void kdapl_conn_fail(struct kdapl_conn *conn, int err);
void kdapl_conn_resolve(struct kdapl_conn *conn);
int kdapl_conn_create_qp(struct kdapl_conn *conn, const struct kdapl_qp_attr *attr);
void kdapl_conn_connect_or_accept(struct kdapl_conn *conn);
void kdapl_conn_notify_established(struct kdapl_conn *conn);
bool kdapl_conn_can_stop(const struct kdapl_conn *conn);
void kdapl_conn_stop(struct kdapl_conn *conn);
void kdapl_conn_close(struct kdapl_conn *conn);
void kdapl_conn_reject_by_consumer(struct kdapl_conn *conn, const void *data, u8 size);
void kdapl_conn_reject_no_resources(struct kdapl_conn *conn);

#endif
