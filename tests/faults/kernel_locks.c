// SPDX-License-Identifier: GPL-2.0-only
/* Someone holds RTNL or the CPU-hotplug lock, and waits for a call of ours. */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/rtnetlink.h>

#include "faults.h"

/* Calls that a thread makes once the lock is held */
struct errand {
	struct kunit *test;
	struct completion locked;
	struct completion done;
	bool in_time;
	struct fx_pair *pair;
	struct fx_listener *listener;
	struct fx_buf *buf;
};

static struct errand *new_errand(struct kunit *test)
{
	struct errand *errand = fx_alloc(test, sizeof(*errand));

	errand->test = test;
	init_completion(&errand->locked);
	init_completion(&errand->done);
	return errand;
}

static void wait_with_lock_held(struct errand *errand)
{
	complete(&errand->locked);
	errand->in_time = wait_for_completion_timeout(&errand->done, FX_WAIT_SECONDS * HZ);
}

static void free_end(struct kunit *test, struct fx_end *end)
{
	EXPECT_OK(test, dat_ep_free(end->ep));
	EXPECT_OK(test, dat_evd_free(end->recv_evd));
	EXPECT_OK(test, dat_evd_free(end->request_evd));
	EXPECT_OK(test, dat_evd_free(end->connect_evd));
}

/* The server's end and the zone are left to the close. */
static void free_everything(void *arg)
{
	struct errand *errand = arg;
	struct kunit *test = errand->test;

	wait_for_completion(&errand->locked);
	free_end(test, &errand->pair->client);
	EXPECT_OK(test, dat_psp_free(errand->listener->psp));
	EXPECT_OK(test, dat_lmr_free(errand->buf->lmr));
	EXPECT_OK(test, dat_ia_close(fx(test)->ia, DAT_CLOSE_ABRUPT_FLAG));
	complete(&errand->done);
}

static struct errand *at_offline;

static int cpu_goes(unsigned int cpu)
{
	wait_with_lock_held(at_offline);
	/* The CPU stays, for the cases that follow. */
	return -EBUSY;
}

static void frees_while_a_cpu_goes(struct kunit *test)
{
	struct errand *errand = new_errand(test);
	int state;

	if (!IS_ENABLED(CONFIG_HOTPLUG_CPU) || !cpu_online(1))
		kunit_skip(test, "needs a CPU that can go offline");
	errand->pair = fx_pair(test, NULL);
	errand->listener = fx_listen(test);
	errand->buf = fx_buf(test, 64, FX_REMOTE);
	fx_exchange(test, &errand->pair->client, &errand->pair->server);

	at_offline = errand;
	state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "kdapl/test:online", NULL, cpu_goes);
	KUNIT_ASSERT_GT(test, state, 0);
	fx_spawn(test, free_everything, errand);
	KUNIT_EXPECT_EQ(test, remove_cpu(1), -EBUSY);
	cpuhp_remove_state_nocalls(state);
	complete(&errand->locked);
	fx_join(test);
	KUNIT_EXPECT_TRUE(test, errand->in_time);
}

static void open_and_close(void *arg)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	struct errand *errand = arg;
	DAT_IA_HANDLE ia = NULL;

	wait_for_completion(&errand->locked);
	EXPECT_OK(errand->test, dat_ia_open(fx_adapter, 8, &async_evd, &ia));
	EXPECT_OK(errand->test, dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG));
	complete(&errand->done);
}

/* A driver may hold RTNL while it removes its device, so no open may wait for it. */
static void opens_while_rtnl_is_held(struct kunit *test)
{
	struct errand *errand = new_errand(test);

	fx_spawn(test, open_and_close, errand);
	rtnl_lock();
	wait_with_lock_held(errand);
	rtnl_unlock();
	fx_join(test);
	KUNIT_EXPECT_TRUE(test, errand->in_time);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(frees_while_a_cpu_goes),
	KUNIT_CASE(opens_while_rtnl_is_held),
	{}
};

FAULTS_SUITE(kernel_locks, cases);
