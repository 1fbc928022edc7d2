// SPDX-License-Identifier: GPL-2.0-only
/*
 * A list of single pages through dat_ep_post_rdma_sg() and through rdma_rw, one transfer at a
 * time, each with its mapping. The peer is the same for both: a kDAPL endpoint with one key.
 * Write "verbs" or "dat" to the parameter "run", and read the clock from it.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inet.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include <rdma/rdma_cm.h>
#include <rdma/rw.h>

#include "check.h"
#include "clock.h"

#define MAX_SIZE	SZ_1M
#define MAX_PAGES	(MAX_SIZE / PAGE_SIZE)
#define TIMEOUT_MS	20000

static char *address = "";
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "An IP address of the RDMA port");

static unsigned int size = SZ_64K, count = 1;
module_param(size, uint, 0644);
MODULE_PARM_DESC(size, "Bytes in each transfer: whole pages, up to 1 MiB");
module_param(count, uint, 0644);
MODULE_PARM_DESC(count, "Transfers");

static bool read;
module_param(read, bool, 0644);
MODULE_PARM_DESC(read, "RDMA Reads instead of Writes");

static struct sockaddr_storage server;
static struct scatterlist sgl[MAX_PAGES];
static void *local, *remote;
static DAT_RMR_TRIPLET window;
static DAT_IA_HANDLE ia;
static DAT_EP_HANDLE near_ep, far_ep;
static struct rdma_cm_id *id;
static struct ib_pd *pd;
static struct ib_cq *cq;
static DECLARE_COMPLETION(done);
static bool failed;
static struct bench_clock clock;

static void finish(bool ok)
{
	failed |= !ok;
	complete(&done);
}

static int await(void)
{
	return !wait_for_completion_timeout(&done, msecs_to_jiffies(TIMEOUT_MS)) ? -ETIMEDOUT :
	       failed ? -EIO : 0;
}

static void upcall(void *unused, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	const DAT_EVENT_DATA *data = &event->event_data;

	if (event->event_number == DAT_CONNECTION_REQUEST_EVENT)
		dat_cr_accept(data->cr_arrival_event_data.cr_handle, far_ep, 0, NULL);
	else
		finish(!dat_event_errno(event));
}

static void verbs_done(struct ib_cq *cq, struct ib_wc *wc)
{
	finish(wc->status == IB_WC_SUCCESS);
}

static int verbs_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	finish(!event->status);
	return 0;
}

static int verbs_connect(DAT_PZ_HANDLE unused, DAT_EVD_HANDLE evd, u16 port)
{
	struct rdma_conn_param params = { .responder_resources = 4, .initiator_depth = 4,
					  .retry_count = 7, .rnr_retry_count = 7 };
	struct ib_qp_init_attr attr = { .sq_sig_type = IB_SIGNAL_REQ_WR, .qp_type = IB_QPT_RC };
	int err;

	/* The port is at the same place in both families. */
	((struct sockaddr_in *)&server)->sin_port = htons(port);
	id = rdma_create_id(&init_net, verbs_cm_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	err = PTR_ERR_OR_ZERO(id) ?: rdma_resolve_addr(id, NULL, (void *)&server, TIMEOUT_MS) ?:
	      await() ?: rdma_resolve_route(id, TIMEOUT_MS) ?: await();
	if (err)
		return err;
	pd = ib_alloc_pd(id->device, 0);
	cq = ib_alloc_cq_any(id->device, NULL, 2 * MAX_PAGES, IB_POLL_SOFTIRQ);
	if (IS_ERR(pd) || IS_ERR(cq))
		return -ENOMEM;
	attr.send_cq = cq;
	attr.recv_cq = cq;
	attr.cap = (struct ib_qp_cap) {
		.max_send_wr = MAX_PAGES, .max_recv_wr = 1, .max_recv_sge = 1,
		.max_send_sge = id->device->attrs.max_send_sge,
		.max_rdma_ctxs = rdma_rw_mr_factor(id->device, id->port_num, MAX_PAGES),
	};
	return rdma_create_qp(id, pd, &attr) ?: rdma_connect(id, &params);
}

static int verbs_transfer(enum dma_data_direction direction)
{
	static struct ib_cqe cqe = { verbs_done };
	struct rdma_rw_ctx ctx;
	int err;

	err = rdma_rw_ctx_init(&ctx, id->qp, id->port_num, sgl, size / PAGE_SIZE, 0,
			       window.virtual_address, window.rmr_context, direction);
	if (err < 0)
		return err;
	err = rdma_rw_ctx_post(&ctx, id->qp, id->port_num, &cqe, NULL) ?: await();
	if (err)
		ib_drain_qp(id->qp);
	rdma_rw_ctx_destroy(&ctx, id->qp, id->port_num, sgl, size / PAGE_SIZE, direction);
	return err;
}

static void verbs_close(void)
{
	if (!IS_ERR_OR_NULL(id) && id->qp)
		rdma_destroy_qp(id);
	if (!IS_ERR_OR_NULL(cq))
		ib_free_cq(cq);
	if (!IS_ERR_OR_NULL(pd))
		ib_dealloc_pd(pd);
	if (!IS_ERR_OR_NULL(id))
		rdma_destroy_id(id);
	id = NULL;
	cq = NULL;
	pd = NULL;
}

static int dat_connect(DAT_PZ_HANDLE pz, DAT_EVD_HANDLE evd, u16 port)
{
	const struct dat_rdma_sg_shape shape = { MAX_SIZE, MAX_PAGES, 0, 1 };

	return check(dat_ep_create(ia, pz, evd, evd, evd, NULL, &near_ep) ?:
		     dat_ep_prepare_rdma_sg(near_ep, &shape, 1, NULL) ?:
		     dat_ep_connect(near_ep, (void *)&server, port, DAT_TIMEOUT_INFINITE, 0, NULL,
				    DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
}

static int dat_transfer(enum dma_data_direction direction)
{
	struct dat_mapping mapping = {};
	int err;

	err = check(dat_ia_map_sg(ia, sgl, size / PAGE_SIZE, direction, &mapping) ?:
		    dat_ep_post_rdma_sg(near_ep, &mapping, 0, 1, &window, (DAT_DTO_COOKIE) {},
					0)) ?: await();
	if (err)
		dat_ep_drain(near_ep);
	dat_ia_unmap(ia, &mapping);
	return err;
}

static int open_and_connect(bool verbs)
{
	DAT_EVD_HANDLE none = DAT_EVD_ASYNC_EXISTS, evd;
	DAT_HANDLE pz, lmr, psp;
	DAT_CONN_QUAL port;
	u32 key;

	window = (DAT_RMR_TRIPLET) { (uintptr_t)remote, size };
	return check(dat_ia_open_route(&init_net, NULL, (void *)&server, USEC_PER_SEC, 0, &none,
				       &ia) ?: dat_pz_create(ia, &pz) ?:
		     dat_lmr_kcreate(ia, DAT_MEM_TYPE_VIRTUAL,
				     (DAT_REGION_DESCRIPTION) { .for_va = remote }, size, pz,
				     DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, 0, &lmr, &key,
				     &window.rmr_context, NULL, NULL) ?:
		     dat_evd_kcreate(ia, 16, DAT_UPCALL_SINGLE_INSTANCE,
				     &(DAT_UPCALL_OBJECT) { NULL, upcall }, DAT_EVD_DTO_FLAG |
				     DAT_EVD_CONNECTION_FLAG | DAT_EVD_CR_FLAG, &evd) ?:
		     dat_ep_create(ia, pz, evd, evd, evd, NULL, &far_ep) ?:
		     dat_psp_create_any(ia, &port, evd, 0, &psp)) ?:
	       (verbs ? verbs_connect : dat_connect)(pz, evd, port) ?: await() ?: await();
}

static int transfer(bool verbs, enum dma_data_direction direction, unsigned int times)
{
	int err = 0;

	while (times-- && !err)
		err = verbs ? verbs_transfer(direction) : dat_transfer(direction);
	return err;
}

static int measure(bool verbs)
{
	int err = open_and_connect(verbs) ?: transfer(verbs, DMA_FROM_DEVICE, 1);

	if (err)
		return err;
	get_random_bytes(read ? remote : local, size);
	/* Until the empty Writes that follow a first message on siw have ended */
	msleep(5000);
	start_clock(&clock);
	err = transfer(verbs, read ? DMA_FROM_DEVICE : DMA_TO_DEVICE, count);
	/* A Write may end before it has landed, so its work is counted up to here. */
	if (!err && !read)
		msleep(500);
	return stop_clock(&clock, err) ?: memcmp(local, remote, size) ? -EILSEQ : 0;
}

static int set_run(const char *value, const struct kernel_param *param)
{
	bool verbs = sysfs_streq(value, "verbs");
	unsigned int i;
	int err = -ENOMEM;

	if ((!verbs && !sysfs_streq(value, "dat")) || !size || size > MAX_SIZE ||
	    offset_in_page(size) ||
	    inet_pton_with_scope(&init_net, AF_UNSPEC, address, NULL, &server))
		return -EINVAL;
	local = vzalloc(size);
	remote = vzalloc(size);
	if (local && remote) {
		sg_init_table(sgl, size / PAGE_SIZE);
		for (i = 0; i < size / PAGE_SIZE; i++)
			sg_set_page(&sgl[i], vmalloc_to_page(local + i * PAGE_SIZE), PAGE_SIZE, 0);
		reinit_completion(&done);
		failed = false;
		err = measure(verbs);
		verbs_close();
		dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG);
	}
	vfree(local);
	vfree(remote);
	return err;
}

static int get_run(char *buffer, const struct kernel_param *param)
{
	return show_clock(&clock, buffer);
}

static const struct kernel_param_ops run_ops = { .set = set_run, .get = get_run };
module_param_cb(run, &run_ops, NULL, 0644);
MODULE_PARM_DESC(run, "verbs or dat");

MODULE_DESCRIPTION("A scatterlist through kDAPL and through rdma_rw");
MODULE_LICENSE("GPL");
