// SPDX-License-Identifier: GPL-2.0-only
/*
 * A whole close and reconnection in memory reclaim. Lockdep then objects to any lock on
 * that path whose holder ever allocates with I/O allowed.
 *
 * The server is another machine, and nothing else runs in this boot: rdma_cm allocates
 * so under a listener's mutex, which lockdep cannot tell from a connection's. It also
 * does when it has to choose a source address, so we give one.
 */
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/tracepoint.h>
#include <net/net_namespace.h>

#include "../../lib/fixture/fixture.h"
#include "../../lib/inject/inject.h"

static char *server;
module_param(server, charp, 0);
MODULE_PARM_DESC(server, "Address at which kdapl_ping listens");

/*
 * The workers of ib_cm, iw_cm and siw have the driver modify the QP, which allocates under
 * the connection's mutex in rdma_cm. kDAPL has no say in that, so keep it from lockdep.
 */
static bool is_cm_worker(work_func_t fn)
{
	char name[32];

	snprintf(name, sizeof(name), "%ps", fn);
	return strstr(name, "cm_work_handler");
}

static void work_starts(void *unused, struct work_struct *work)
{
	if (is_cm_worker(work->func))
		current->flags |= PF_MEMALLOC_NOIO;
}

static void work_ends(void *unused, struct work_struct *work, work_func_t fn)
{
	if (is_cm_worker(fn))
		current->flags &= ~PF_MEMALLOC_NOIO;
}

static void switch_probe(struct tracepoint *point, void *on)
{
	void *probe = !strcmp(point->name, "workqueue_execute_start") ? (void *)work_starts :
		      !strcmp(point->name, "workqueue_execute_end") ? work_ends : NULL;

	if (probe && on)
		WARN_ON(tracepoint_probe_register(point, probe, NULL));
	else if (probe)
		tracepoint_probe_unregister(point, probe, NULL);
}

static int hide_cm_workers(struct kunit_suite *suite)
{
	for_each_kernel_tracepoint(switch_probe, suite);
	return 0;
}

static void show_cm_workers(struct kunit_suite *suite)
{
	/* For the last words of the connection */
	msleep(500);
	for_each_kernel_tracepoint(switch_probe, NULL);
	tracepoint_synchronize_unregister();
}

/* What a storage client holds for one connection */
struct session {
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_EVD_HANDLE evd;
	DAT_EP_HANDLE ep;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_HANDLE fast;
	u8 data[64];
};

static DAT_RETURN session_open(struct session *s, const struct sockaddr *source,
			       const struct sockaddr *peer)
{
	DAT_REGION_DESCRIPTION region = { .for_va = s->data };
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;

	return dat_ia_open_route(&init_net, source, peer, FX_WAIT_SECONDS * USEC_PER_SEC, 8,
				 &async_evd, &s->ia) ?:
	       dat_pz_create(s->ia, &s->pz) ?:
	       dat_evd_kcreate(s->ia, 8, DAT_UPCALL_DISABLE, NULL, DAT_EVD_DEFAULT_FLAG, &s->evd) ?:
	       dat_ep_create(s->ia, s->pz, s->evd, s->evd, s->evd, NULL, &s->ep) ?:
	       dat_lmr_kcreate(s->ia, DAT_MEM_TYPE_VIRTUAL, region, sizeof(s->data), s->pz,
			       FX_LOCAL, 0, 0, &s->lmr, NULL, NULL, NULL, NULL) ?:
	       dat_lmr_allocate(s->ia, s->pz, 4, DAT_LMR_SCOPE_PZ, &s->fast);
}

static DAT_RETURN session_close(struct session *s)
{
	return dat_ep_drain(s->ep) ?:
	       dat_ep_free(s->ep) ?:
	       dat_lmr_free(s->fast) ?:
	       dat_lmr_free(s->lmr) ?:
	       dat_evd_free(s->evd) ?:
	       dat_pz_free(s->pz) ?:
	       dat_ia_close(s->ia, DAT_CLOSE_GRACEFUL_FLAG);
}

struct recovery {
	struct work_struct work;
	struct session session;
	struct sockaddr *source;
	struct sockaddr *server;
	DAT_RETURN ret;
};

static DAT_RETURN dial_server(struct recovery *r)
{
	return dat_ep_common_connect(r->session.ep, r->server, DAT_TIMEOUT_INFINITE, 0, NULL);
}

/* The consumer keeps its own allocations from starting I/O, as the manual asks. */
static void recover(struct work_struct *work)
{
	struct recovery *r = container_of(work, struct recovery, work);
	unsigned int noio;

	fs_reclaim_acquire(GFP_KERNEL);
	noio = memalloc_noio_save();
	r->ret = session_close(&r->session) ?:
		 session_open(&r->session, r->source, r->server) ?:
		 dial_server(r);
	memalloc_noio_restore(noio);
	fs_reclaim_release(GFP_KERNEL);
}

static void run_with_a_rescuer(struct kunit *test, struct work_struct *work, work_func_t fn)
{
	struct workqueue_struct *queue = alloc_ordered_workqueue("kdapl_reclaimer", WQ_MEM_RECLAIM);

	KUNIT_ASSERT_NOT_NULL(test, queue);
	INIT_WORK(work, fn);
	queue_work(queue, work);
	destroy_workqueue(queue);
}

/* All with GFP_KERNEL, so lockdep learns under which locks another consumer enters reclaim. */
static void be_another_consumer(struct kunit *test)
{
	DAT_RMR_HANDLE rmr;

	fx_switch_ia(test);
	fx_end(test, NULL);
	fx_buf(test, 64, FX_LOCAL);
	ASSERT_OK(test, dat_srq_resize(fx_srq(test, 4), 8));
	ASSERT_OK(test, dat_rmr_create(fx(test)->pz, &rmr));
	ASSERT_OK(test, dat_evd_resize(fx(test)->async_evd, 4));
	KUNIT_ASSERT_EQ(test, inject_shell("exec cat /sys/kernel/debug/kdapl/* >/dev/null"), 0);
}

static void recovery_waits_for_no_allocator(struct kunit *test)
{
	struct sockaddr_storage *address = fx_alloc(test, sizeof(*address));
	struct recovery *r = fx_alloc(test, sizeof(*r));

	KUNIT_ASSERT_TRUE(test, IS_ENABLED(CONFIG_PROVE_LOCKING));
	KUNIT_ASSERT_EQ(test, inet_pton_with_scope(&init_net, AF_UNSPEC, server, "7174", address),
			0);
	r->source = fx_address(test);
	r->server = (struct sockaddr *)address;
	ASSERT_OK(test, session_open(&r->session, r->source, r->server));
	ASSERT_OK(test, dial_server(r));
	fx_wait(test, r->session.evd, DAT_CONNECTION_EVENT_ESTABLISHED);

	run_with_a_rescuer(test, &r->work, recover);
	ASSERT_OK(test, r->ret);
	fx_close_at_exit(test, r->session.ia);
	fx_wait(test, r->session.evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	be_another_consumer(test);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(recovery_waits_for_no_allocator),
	{}
};

static struct kunit_suite suite = {
	.name = "kdapl_reclaim",
	.suite_init = hide_cm_workers,
	.suite_exit = show_cm_workers,
	.init = fx_init,
	.exit = fx_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("kDAPL reconnecting in memory reclaim");
MODULE_LICENSE("GPL");
