// SPDX-License-Identifier: GPL-2.0-only
/*
 * Synchronous registration. Verbs register kernel memory only through a
 * connected QP of the same PD, so each PD that needs it connects to itself: on
 * iWARP through rdma_cm, which alone can connect a QP there, else by self_qp.c.
 */
#include <crypto/algapi.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "openib/listen.h"
#include "openib/loopback.h"
#include "openib/route.h"
#include "openib/self_qp.h"

#define STEP_TIMEOUT	(20 * HZ)
#define WAIT_SLICE	(HZ / 100 + 1)
#define COOKIE_SIZE	16

/* One registration at a time, and room for whatever the QPs flush */
#define CQ_SIZE		8

struct kdapl_loopback {
	struct kdapl_hca *hca;
	/* That of @active, if there is one */
	struct ib_qp *qp;
	struct kdapl_conn *active;
	struct kdapl_conn *passive;
	struct kdapl_cq *cq;
	wait_queue_head_t wait;
	struct rcu_head rcu;
};

/* Apart from struct kdapl_loopback, so that the listener can close outside loopback_mutex */
struct loopback_server {
	struct kdapl_listener listener;
	/* Guards @loop, which is NULL once no request is wanted. */
	spinlock_t lock;
	struct kdapl_loopback *loop;
	/* The network can reach the listener, so a request must carry this secret. */
	u8 cookie[COOKIE_SIZE];
};

/* In slices, since neither a removal nor a CQ that failed to arm wakes us */
#define await_step(loop, condition) ({							\
	unsigned long __deadline = jiffies + STEP_TIMEOUT;				\
	struct kdapl_loopback *__loop = (loop);						\
	int __err = 0;									\
											\
	while (!__err && !wait_event_timeout(__loop->wait, condition, WAIT_SLICE))	\
		__err = loopback_wait_error(__loop, __deadline);			\
	__err;										\
})

static int loopback_wait_error(const struct kdapl_loopback *loop, unsigned long deadline)
{
	if (kdapl_hca_gone(loop->hca))
		return -ENODEV;
	return time_after(jiffies, deadline) ? -ETIMEDOUT : 0;
}

static void loopback_wake(void *owner)
{
	struct kdapl_loopback *loop = owner;

	wake_up(&loop->wait);
}

static void loopback_cq_completed(struct ib_cq *cq, void *context)
{
	struct kdapl_loopback *loop;

	guard(rcu)();
	loop = kdapl_cq_owner(context);
	if (loop)
		loopback_wake(loop);
}

static const struct kdapl_cq_ops loopback_cq_ops = { .completed = loopback_cq_completed };

static int loopback_request_arrived(struct kdapl_listener *listener, struct kdapl_conn *conn)
{
	struct loopback_server *server = container_of(listener, struct loopback_server, listener);
	struct kdapl_loopback *loop;

	if (conn->data_size < COOKIE_SIZE || crypto_memneq(conn->data, server->cookie, COOKIE_SIZE))
		return -EACCES;
	spin_lock(&server->lock);
	loop = server->loop;
	server->loop = NULL;
	if (loop) {
		/* Pairs with loopback_connect(), which does not take server->lock. */
		smp_store_release(&loop->passive, conn);
		loopback_wake(loop);
	}
	spin_unlock(&server->lock);
	return loop ? 0 : -EBUSY;
}

static int loopback_await(struct kdapl_loopback *loop, struct kdapl_conn *conn,
			  enum kdapl_conn_flag flag)
{
	int err = await_step(loop, kdapl_conn_test(conn, flag) ||
			     kdapl_conn_test(conn, KDAPL_CONN_ENDED));

	if (!err && kdapl_conn_test(conn, KDAPL_CONN_ENDED))
		return conn->end.err ?: -ECONNRESET;
	return err;
}

/* Neither side has receives or Read resources: the pair only registers. */
static int loopback_connect_or_accept(struct kdapl_loopback *loop, struct kdapl_conn *conn,
				      struct kdapl_pd *pd)
{
	struct kdapl_qp_attr attr = { .pd = pd, .requests = 1 };
	int err;

	kdapl_cq_claim(&conn->request_cq, loop->cq, 0);
	kdapl_cq_claim(&conn->receive_cq, loop->cq, 0);
	err = kdapl_conn_create_qp(conn, &attr);
	if (!err)
		kdapl_conn_connect_or_accept(conn);
	return err;
}

static int loopback_connect(struct kdapl_loopback *loop, struct kdapl_pd *pd,
			    const struct loopback_server *server)
{
	static const struct kdapl_conn_params params = { .retries = KDAPL_MAX_RETRIES, .tos = -1 };
	struct kdapl_conn *passive;
	int err;

	loop->active = kdapl_conn_alloc(pd->hca, GFP_KERNEL);
	if (!loop->active)
		return -ENOMEM;
	loop->active->local = server->listener.addr;
	loop->active->remote = loop->active->local;
	kdapl_addr_set_port(&loop->active->remote, server->listener.port);
	kdapl_conn_configure(loop->active, &params, server->cookie, COOKIE_SIZE);
	kdapl_conn_set_callback(loop->active, loopback_wake, loop);
	kdapl_conn_resolve(loop->active);
	err = loopback_await(loop, loop->active, KDAPL_CONN_ROUTED) ?:
	      loopback_connect_or_accept(loop, loop->active, pd);
	if (err)
		return err;

	err = await_step(loop, READ_ONCE(loop->passive) ||
			 kdapl_conn_test(loop->active, KDAPL_CONN_ENDED));
	if (err)
		return err;
	/* Pairs with loopback_request_arrived(). */
	passive = smp_load_acquire(&loop->passive);
	if (!passive)
		return -ECONNREFUSED;
	kdapl_conn_configure(passive, &params, NULL, 0);
	kdapl_conn_set_callback(passive, loopback_wake, loop);
	return loopback_connect_or_accept(loop, passive, pd) ?:
	       loopback_await(loop, passive, KDAPL_CONN_ESTABLISHED) ?:
	       loopback_await(loop, loop->active, KDAPL_CONN_ESTABLISHED);
}

/* Leaves it to the caller to close the listener, if @server->listener.hca is set. */
static int loopback_open_pair(struct kdapl_pd *pd, struct loopback_server *server)
{
	union kdapl_addr addrs[2];
	int err;

	err = kdapl_hca_find_addresses(pd->hca, addrs);
	if (err)
		return err;
	spin_lock_init(&server->lock);
	server->loop = pd->loopback;
	get_random_bytes(server->cookie, COOKIE_SIZE);
	err = kdapl_listen(&server->listener, pd->hca, addrs, 0, loopback_request_arrived) ?:
	      loopback_connect(pd->loopback, pd, server);
	spin_lock(&server->lock);
	server->loop = NULL;
	spin_unlock(&server->lock);
	if (!err)
		pd->loopback->qp = pd->loopback->active->qp;
	return err;
}

static int loopback_open(struct kdapl_pd *pd, struct loopback_server *server)
{
	struct kdapl_loopback *loop;
	struct ib_qp *qp;
	int err;

	loop = kzalloc(sizeof(*loop), GFP_KERNEL);
	if (!loop)
		return -ENOMEM;
	init_waitqueue_head(&loop->wait);
	loop->hca = pd->hca;
	loop->cq = kdapl_cq_create(pd->hca, CQ_SIZE, &(struct kdapl_cq_attr) {}, &loopback_cq_ops,
				   loop);
	if (IS_ERR(loop->cq)) {
		err = PTR_ERR(loop->cq);
		kfree(loop);
		return err;
	}
	pd->loopback = loop;
	if (pd->hca->iwarp)
		return loopback_open_pair(pd, server);

	qp = kdapl_self_qp_create(pd, loop->cq);
	if (!IS_ERR(qp))
		loop->qp = qp;
	return PTR_ERR_OR_ZERO(qp);
}

void kdapl_loopback_close(struct kdapl_pd *pd)
{
	struct kdapl_loopback *loop = pd->loopback;

	if (!loop)
		return;
	if (loop->passive)
		kdapl_conn_close(loop->passive);
	if (loop->active)
		kdapl_conn_close(loop->active);
	else if (loop->qp)
		ib_destroy_qp(loop->qp);
	kdapl_cq_close(loop->cq);
	kfree_rcu(loop, rcu);
	pd->loopback = NULL;
}

static bool loopback_has_ended(const struct kdapl_loopback *loop)
{
	return loop->active && kdapl_conn_test(loop->active, KDAPL_CONN_ENDED);
}

static bool loopback_completed(struct kdapl_loopback *loop, struct ib_wc *wc)
{
	/* Armed first, so a completion that the poll misses still wakes us. */
	kdapl_cq_arm(loop->cq, false);
	return ib_poll_cq(loop->cq->cq, 1, wc) == 1;
}

static int loopback_post_and_wait(struct kdapl_loopback *loop, const struct kdapl_mr *mr)
{
	unsigned long deadline = jiffies + STEP_TIMEOUT;
	struct ib_reg_wr reg = {
		.wr = { .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
		.mr = mr->mr,
		.key = mr->mr->rkey,
		.access = mr->access,
	};
	const struct ib_send_wr *bad = &reg.wr;
	struct ib_wc wc;
	int err;

	/* siw announces a connection while it still has the QP locked. */
	while ((err = ib_post_send(loop->qp, &reg.wr, &bad)) == -ENOTCONN &&
	       !loopback_has_ended(loop) && !loopback_wait_error(loop, deadline))
		schedule_timeout_uninterruptible(1);
	err = kdapl_mr_repost(loop->hca, loop->qp, &bad, err) ?:
	      await_step(loop, loopback_completed(loop, &wc));
	if (err)
		return err;
	return wc.status == IB_WC_SUCCESS ? 0 : -EIO;
}

static int loopback_register_locked(struct kdapl_pd *pd, const struct kdapl_mr *mr,
				    struct loopback_server *server)
{
	bool connected;
	int err;

	if (kdapl_hca_gone(pd->hca))
		return -ENODEV;
	if (pd->loopback && loopback_has_ended(pd->loopback))
		kdapl_loopback_close(pd);
	err = pd->loopback ? 0 : loopback_open(pd, server);
	connected = !err;
	err = err ?: loopback_post_and_wait(pd->loopback, mr);
	if (!err)
		return 0;

	if (!kdapl_hca_gone(pd->hca))
		pr_warn_ratelimited("%s: cannot register memory through a connection to itself: %pe\n",
				    pd->hca->name, ERR_PTR(err));
	kdapl_loopback_close(pd);
	/* A registration that the device refuses says nothing about the next. */
	if (!connected || err == -ETIMEDOUT) {
		pd->loopback_err = err;
		WRITE_ONCE(pd->loopback_failures, pd->loopback_failures + 1);
	}
	return err;
}

/*
 * Registers an MR that kdapl_mr_map() prepared. Free the MR if this fails. Callers
 * that have waited for a connection that failed share its error.
 */
int kdapl_loopback_register(struct kdapl_pd *pd, const struct kdapl_mr *mr)
{
	unsigned int failures = READ_ONCE(pd->loopback_failures);
	struct loopback_server server = {};
	int err;

	kdapl_mutex_lock(&pd->loopback_mutex);
	if (pd->loopback_failures == failures)
		err = loopback_register_locked(pd, mr, &server);
	else
		err = pd->loopback_err;
	kdapl_mutex_unlock(&pd->loopback_mutex);

	/* Not under loopback_mutex, since it waits for the CM's handlers. */
	if (server.listener.hca)
		kdapl_listener_close(&server.listener);
	return err;
}
