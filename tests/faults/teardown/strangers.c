// SPDX-License-Identifier: GPL-2.0-only
/* A call that waits for a peer, a connection or a grace period holds up no other. */
#include <linux/kthread.h>

#include "common.h"
#include "errand.h"

#define PEERS		4
#define DEADLINE	(2 * HZ)	/* of dat_lmr_free(), for suppressed requests */

/* Sleeping calls that have nothing to wait for themselves */
static void make_unrelated_calls(struct kunit *test)
{
	struct fx_end *end = fx_end(test, NULL);

	ASSERT_OK(test, dat_evd_resize(end->recv_evd, 1));
	flush_receives(test, end->ep, 0, 1);
	ASSERT_OK(test, dat_ep_free(end->ep));
	ASSERT_OK(test, dat_lmr_free(fx_buf(test, 8, FX_LOCAL)->lmr));
	ASSERT_OK(test, dat_srq_free(fx_srq(test, 1)));
	ASSERT_OK(test, dat_pz_free(fx_pz(test)));
}

/* Each client gets a suppressed request on @buf that cannot end. */
static void stall_peers(struct kunit *test, struct fx_pair **pairs, struct fx_buf *buf)
{
	DAT_RMR_TRIPLET source = fx_remote(fx_buf(test, 8, FX_REMOTE), 0, 8);
	DAT_COMPLETION_FLAGS flags = DAT_COMPLETION_SUPPRESS_FLAG;
	DAT_LMR_TRIPLET local = fx_local(buf, 0, 8);
	int i;

	for (i = 0; i < PEERS; i++)
		pairs[i] = fx_pair(test, NULL);
	/* rxe gives up on a silent peer, but not on one that has no receive. */
	if (fx(test)->iwarp)
		inject_loss(100);
	for (i = 0; i < PEERS; i++)
		ASSERT_OK(test, fx(test)->iwarp ?
			  dat_ep_post_rdma_read(pairs[i]->client.ep, 1, &local, fx_cookie(i),
						&source, flags) :
			  dat_ep_post_send(pairs[i]->client.ep, 1, &local, fx_cookie(i), flags));
}

static void stalled_peers_share_one_deadline(struct kunit *test)
{
	struct fx_buf *buf = fx_read_sink(test, 8);
	struct fx_pair *pairs[PEERS];
	struct errand *free;
	unsigned long start;
	int i;

	stall_peers(test, pairs, buf);
	start = jiffies;
	free = errand_start(test, dat_lmr_free, buf->lmr);
	make_unrelated_calls(test);
	KUNIT_EXPECT_LT(test, jiffies - start, DEADLINE);

	EXPECT_OK(test, errand_finish(test, free));
	KUNIT_EXPECT_GE(test, jiffies - start, DEADLINE);
	KUNIT_EXPECT_LT(test, jiffies - start, (PEERS - 1) * DEADLINE);
	for (i = 0; i < PEERS; i++) {
		fx_wait_dto(test, pairs[i]->client.request_evd, i, DAT_DTO_ERR_LOCAL_PROTECTION);
		fx_wait_broken(test, &pairs[i]->client);
	}
}

/* The free must cope with EPs, and then the IA, that go while it waits for them. */
static void stalled_eps_can_be_freed_meanwhile(struct kunit *test)
{
	struct fx_buf *buf = fx_read_sink(test, 8);
	struct fx_pair *pairs[PEERS];
	struct errand *free;
	unsigned long start;
	int i;

	stall_peers(test, pairs, buf);
	start = jiffies;
	free = errand_start(test, dat_lmr_free, buf->lmr);
	for (i = 0; i < PEERS / 2; i++)
		EXPECT_OK(test, dat_ep_free(pairs[i]->client.ep));
	KUNIT_EXPECT_LT(test, jiffies - start, DEADLINE);
	EXPECT_OK(test, close_abruptly(fx(test)->ia));
	EXPECT_OK(test, errand_finish(test, free));
}

struct reader {
	struct gate *gate;
	struct completion left;
};

static int read_until_told(void *arg)
{
	struct reader *reader = arg;

	gate_wait_as_reader(reader->gate);
	kthread_complete_and_exit(&reader->left, 0);
}

static void join_reader(void *arg)
{
	struct reader *reader = arg;

	wait_for_completion(&reader->left);
}

/* No grace period ends until the gate opens. The case moves out of the reader's way. */
static struct gate *hold_grace_periods(struct kunit *test)
{
	struct reader *reader = fx_alloc(test, sizeof(*reader));
	unsigned int ours = cpumask_first(cpu_online_mask);
	unsigned int theirs = cpumask_next(ours, cpu_online_mask);
	struct task_struct *task;

	if (theirs >= nr_cpu_ids)
		kunit_skip(test, "an RCU reader needs a CPU of its own");
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(ours)), 0);
	reader->gate = gate_new(test);
	init_completion(&reader->left);
	task = kthread_create(read_until_told, reader, "kdapl_reader");
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, task);
	kthread_bind(task, theirs);
	set_user_nice(task, MAX_NICE);
	fx_spawn(test, join_reader, reader);
	wake_up_process(task);
	FX_AWAIT(test, atomic_read(&reader->gate->arrivals));
	return reader->gate;
}

struct waiter {
	struct gate *gate;
	struct errand *errand;
};

static struct waiter wait_for_grace(struct kunit *test, DAT_RETURN (*call)(void *arg), void *arg)
{
	struct gate *gate = hold_grace_periods(test);

	return (struct waiter){ gate, errand_start(test, call, arg) };
}

static struct waiter free_an_evd(struct kunit *test)
{
	return wait_for_grace(test, dat_evd_free, fx_evd(test, 1, ALL_STREAMS));
}

static struct waiter free_a_psp(struct kunit *test)
{
	return wait_for_grace(test, dat_psp_free, fx_listen(test)->psp);
}

struct handoff {
	DAT_CR_HANDLE cr;
	DAT_CONN_QUAL qual;
};

static DAT_RETURN hand_off(void *arg)
{
	struct handoff *handoff = arg;

	return dat_cr_handoff(handoff->cr, handoff->qual);
}

/* A handoff spends it with no help from the network, which may need the reader's CPU. */
static struct waiter spend_an_rsp(struct kunit *test)
{
	struct handoff *handoff = fx_alloc(test, sizeof(*handoff));
	struct fx_listener *listener = fx_listen(test);
	DAT_RSP_HANDLE rsp;

	handoff->cr = fx_request(test, fx_end(test, NULL), listener);
	handoff->qual = fx_unused_qual();
	ASSERT_OK(test, dat_rsp_create(fx(test)->ia, handoff->qual, NULL, listener->evd, &rsp));
	return wait_for_grace(test, hand_off, handoff);
}

static struct waiter free_a_keyed_lmr(struct kunit *test)
{
	struct waiter waiter = wait_for_grace(test, dat_lmr_free, fx_buf(test, 8, FX_REMOTE)->lmr);

	/* siw may touch the memory until then. */
	if (fx(test)->iwarp)
		KUNIT_EXPECT_FALSE(test, errand_done(waiter.errand));
	return waiter;
}

struct registration {
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	u8 data[8];
};

static DAT_RETURN register_with_a_key(void *arg)
{
	struct registration *r = arg;
	DAT_REGION_DESCRIPTION region = { .for_va = r->data };
	DAT_LMR_HANDLE lmr;

	return dat_lmr_kcreate(r->ia, DAT_MEM_TYPE_VIRTUAL, region, sizeof(r->data), r->pz,
			       FX_REMOTE, 0, 0, &lmr, NULL, NULL, NULL, NULL);
}

static void stall_qp(void *gate)
{
	gate_wait(gate);
}

/* The first key of a zone needs a connection of the zone to itself. */
static struct waiter create_a_keyed_lmr(struct kunit *test)
{
	struct registration *r = fx_alloc(test, sizeof(*r));
	struct waiter waiter = { gate_new(test) };

	r->ia = fx(test)->ia;
	r->pz = fx(test)->pz;
	strict_before_next_qp(stall_qp, waiter.gate);
	waiter.errand = errand_start(test, register_with_a_key, r);
	FX_AWAIT(test, atomic_read(&waiter.gate->arrivals));
	return waiter;
}

static const struct wait {
	const char *name;
	struct waiter (*begin)(struct kunit *test);
} waits[] = {
	{ "dat_evd_free", free_an_evd },
	{ "dat_psp_free", free_a_psp },
	{ "spent RSP", spend_an_rsp },
	{ "dat_lmr_free", free_a_keyed_lmr },
	{ "dat_lmr_kcreate", create_a_keyed_lmr },
};

NAMED_PARAMS(waits);

static void other_calls_pass_a_waiting_one(struct kunit *test)
{
	const struct wait *wait = test->param_value;
	struct waiter waiter = wait->begin(test);

	make_unrelated_calls(test);
	gate_open(waiter.gate);
	EXPECT_OK(test, errand_finish(test, waiter.errand));
}

/* With the IA's mutex free, a close can begin in the middle of the call. */
static void close_meets_a_waiting_call(struct kunit *test)
{
	const struct wait *wait = test->param_value;
	struct waiter waiter = wait->begin(test);
	struct errand *close = errand_start(test, close_abruptly, fx(test)->ia);
	DAT_RETURN ret;

	gate_open(waiter.gate);
	EXPECT_OK(test, errand_finish(test, close));
	ret = errand_finish(test, waiter.errand);
	if (ret != BAD_HANDLE(IA))
		EXPECT_OK(test, ret);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(other_calls_pass_a_waiting_one, waits_gen_params),
	KUNIT_CASE_PARAM(close_meets_a_waiting_call, waits_gen_params),
	KUNIT_CASE(stalled_peers_share_one_deadline),
	KUNIT_CASE(stalled_eps_can_be_freed_meanwhile),
	{}
};

LAYERED_SUITE(strangers, cases);
