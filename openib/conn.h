/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_CONN_H
#define KDAPL_OPENIB_CONN_H

#include <linux/workqueue.h>

#include "openib/address.h"
#include "openib/dial.h"
#include "openib/mutex.h"
#include "openib/qp.h"

/* What we send at most, and what a length byte lets a peer send */
#define KDAPL_MAX_PRIVATE_DATA		251
#define KDAPL_PRIVATE_DATA_ROOM		255

/* The most retries that InfiniBand can count */
#define KDAPL_MAX_RETRIES		7

struct rdma_cm_event;
struct rdma_cm_id;

/* What has happened so far. A bit is never cleared. */
enum kdapl_conn_news {
	/* The QP can be made. */
	KDAPL_CONN_ROUTED,
	KDAPL_CONN_ESTABLISHED,
	/* @end says why. */
	KDAPL_CONN_ENDED,
	/* The CM has nothing more to say, so destroying the id will not block. */
	KDAPL_CONN_HUNG_UP,
	/* The device reported an error on the QP. */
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

struct kdapl_qp_shape {
	struct kdapl_pd *pd;
	struct kdapl_shared_rq *srq;
	u32 requests;
	u32 request_segments;
	u32 receives;
	u32 receive_segments;
};

/*
 * One attempt at a connection, with its CM id and QP. Handlers only leave news
 * here and call @notify. The owner acts on it, from one sleepable context.
 */
struct kdapl_conn {
	struct kdapl_hca *hca;
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	/* A leaf lock. Guards the owner, and orders the news with @end. */
	spinlock_t lock;
	unsigned long news;
	void (*notify)(void *owner);
	void *owner;
	struct kdapl_conn_end end;

	bool passive;
	/* We have sent a request or an accept. */
	bool offered;
	/* The device has taken our request, which only the peer or a timeout can end. */
	bool requested;
	bool stopped;
	bool consumer_rejects;
	/* The depths are the agreed ones once the connection is established. */
	struct kdapl_conn_params params;
	union kdapl_addr local;
	union kdapl_addr remote;

	struct kdapl_pd *pd;
	struct kdapl_shared_rq *srq;
	struct kdapl_cq_claim request_cq;
	struct kdapl_cq_claim receive_cq;
	struct kdapl_dial dial;
	struct work_struct close_work;
	struct list_head abandoned_link;

	/* The last private data sent or received */
	u8 data_size;
	u8 data[KDAPL_PRIVATE_DATA_ROOM];
};

/* Called from a CM handler. Returns 0 to take @conn, or an errno to refuse it. */
struct kdapl_listener;
typedef int (*kdapl_request_fn)(struct kdapl_listener *listener, struct kdapl_conn *conn);

struct kdapl_listener {
	struct kdapl_hca *hca;
	/* Guards the two below. Only those who close this listener wait for it. */
	struct kdapl_mutex mutex;
	struct rdma_cm_id *ids[2];
	/* Holds a reference to @hca. */
	bool open;
	kdapl_request_fn request;
	atomic_t arrivals;
	u16 port;
};

static inline bool kdapl_conn_has(const struct kdapl_conn *conn, enum kdapl_conn_news news)
{
	return test_bit_acquire(news, &conn->news);
}

int kdapl_conn_init(void);
void kdapl_conn_exit(void);

struct kdapl_conn *kdapl_conn_alloc(struct kdapl_hca *hca, gfp_t gfp);
void kdapl_conn_free(struct kdapl_conn *conn);
void kdapl_conn_adopt(struct kdapl_conn *conn, struct rdma_cm_id *id,
		      const struct rdma_cm_event *request);
void kdapl_conn_own(struct kdapl_conn *conn, void (*notify)(void *owner), void *owner);
void kdapl_conn_configure(struct kdapl_conn *conn, const struct kdapl_conn_params *params,
			  const void *data, u8 size);
void kdapl_conn_fail(struct kdapl_conn *conn, int err);
void kdapl_conn_resolve(struct kdapl_conn *conn);
int kdapl_conn_create_qp(struct kdapl_conn *conn, const struct kdapl_qp_shape *shape);
void kdapl_conn_offer(struct kdapl_conn *conn);
void kdapl_conn_hasten(struct kdapl_conn *conn);
void kdapl_conn_stop(struct kdapl_conn *conn);
void kdapl_conn_close(struct kdapl_conn *conn);
void kdapl_conn_reject(struct kdapl_conn *conn, const void *data, u8 size);
void kdapl_conn_refuse(struct kdapl_conn *conn);

int kdapl_listen(struct kdapl_listener *listener, struct kdapl_hca *hca,
		 const union kdapl_addr *addr, u16 port, kdapl_request_fn request);
void kdapl_listener_close(struct kdapl_listener *listener);

#endif
