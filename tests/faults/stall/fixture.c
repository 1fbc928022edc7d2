// SPDX-License-Identifier: GPL-2.0-only
#include <linux/io.h>
#include <linux/module.h>

#include "races.h"

#define WORKERS_MASK	"/sys/devices/virtual/workqueue/cpumask"

struct errand {
	long (*fn)(void *arg);
	void *arg;
};

int races_confine_workers(struct kunit_suite *suite)
{
	return inject_shell("echo %lx >" WORKERS_MASK, BIT(CASE_CPU)) ? -EIO : 0;
}

void races_free_workers(struct kunit_suite *suite)
{
	inject_shell("echo %*pb >" WORKERS_MASK, cpumask_pr_args(cpu_possible_mask));
}

int races_init(struct kunit *test)
{
	if (!cpu_online(HELD_CPU))
		kunit_skip(test, "it takes two CPUs");
	return set_cpus_allowed_ptr(current, cpumask_of(CASE_CPU)) ?: fx_init(test);
}

void races_exit(struct kunit *test)
{
	KUNIT_EXPECT_EQ_MSG(test, stall_end_all(), 0, "stalls were never reached");
	faults_exit(test);
}

struct stall *__races_arm(struct kunit *test, const struct stall_plan *plan)
{
	struct stall *stall = stall_arm(plan);

	KUNIT_ASSERT_NOT_NULL(test, stall);
	return stall;
}

const struct stall_visit *__races_reach(struct kunit *test, struct stall *stall)
{
	const struct stall_visit *visit = stall_wait(stall, FX_WAIT_SECONDS * HZ);

	KUNIT_ASSERT_NOT_NULL_MSG(test, visit, "%s:%d: no thread is at the stall",
				  kbasename(fx(test)->file), fx(test)->line);
	return visit;
}

struct stall *__races_advance(struct kunit *test, struct stall *from,
			      const struct stall_plan *plan)
{
	struct stall *to = __races_arm(test, plan);

	stall_release(from);
	__races_reach(test, to);
	return to;
}

static void run_errand(void *arg)
{
	struct errand *errand = arg;

	work_on_cpu(HELD_CPU, errand->fn, errand->arg);
}

void races_spawn(struct kunit *test, long (*fn)(void *arg), void *arg)
{
	struct errand *errand = fx_alloc(test, sizeof(*errand));

	*errand = (struct errand){ fn, arg };
	fx_spawn(test, run_errand, errand);
}

static void remove_and_add(void *arg)
{
	const char *driver = inject_link_driver(fx_adapter);
	struct kunit *test = arg;

	/* The command inherits its CPU from an unbound worker. */
	KUNIT_EXPECT_EQ(test, inject_link_delete(fx_adapter), 0);
	KUNIT_EXPECT_EQ(test, inject_link_add(fx_adapter, driver), 0);
}

void races_remove_device(struct kunit *test)
{
	fx_spawn(test, remove_and_add, test);
}

const struct stall_visit *races_connect(struct kunit *test, struct fx_pair *pair)
{
	struct fx_listener *listener = fx_listen(test);
	DAT_CR_HANDLE cr = fx_request(test, &pair->client, listener);
	const struct stall_visit *kick;
	struct stall *accept;

	accept = races_arm(test, STALL_QUEUED, "ep_work", current);
	fx_accept(test, cr, &pair->client, &pair->server);
	kick = races_reach(test, accept);
	ASSERT_OK(test, dat_psp_free(listener->psp));
	flush_work(kick->work);
	return kick;
}

DAT_LMR_HANDLE races_expose(struct kunit *test, struct fx_end *end)
{
	DAT_PADDR *page = fx_alloc(test, sizeof(*page));
	DAT_REGION_DESCRIPTION region = { .for_physical = page };
	DAT_LMR_CONTEXT context;
	DAT_RMR_CONTEXT key;
	DAT_LMR_HANDLE lmr;

	*page = virt_to_phys(fx_pages(test, 1));
	ASSERT_OK(test, dat_lmr_allocate(fx(test)->ia, fx(test)->pz, 1, DAT_LMR_SCOPE_PZ, &lmr));
	ASSERT_OK(test, dat_lmr_fmr(lmr, DAT_MEM_TYPE_PHYSICAL, region, 1, FX_REMOTE,
				    DAT_VA_TYPE_VA, end->ep, fx_cookie(0), 0, &context, &key));
	fx_wait_ok(test, end->request_evd, 0);
	return lmr;
}

MODULE_DESCRIPTION("Tests of kDAPL with threads held where they race");
MODULE_LICENSE("GPL");
