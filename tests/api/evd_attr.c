// SPDX-License-Identifier: GPL-2.0-only
/* EVDs made from a structure of attributes. */
#include "../lib/fixture/recorder.h"

static struct dat_evd_attr plain_attr(void)
{
	return (struct dat_evd_attr) {
		.size = sizeof(struct dat_evd_attr), .min_qlen = 8, .policy = DAT_UPCALL_DISABLE,
		.flags = DAT_EVD_DTO_FLAG | DAT_EVD_SOFTWARE_FLAG,
	};
}

static void note_cpu(struct recorder *rec, const DAT_EVENT *event)
{
	set_bit(raw_smp_processor_id(), rec->hook_data);
}

static void upcalls_run_on_the_cpu(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 8, FX_REMOTE);
	struct dat_evd_attr attr = plain_attr();
	int cpu, i;

	for (cpu = 0; cpu < min(num_online_cpus(), 2U); cpu++) {
		unsigned long *cpus = fx_alloc(test, cpumask_size());
		struct fx_end *client = fx_alloc(test, sizeof(*client));
		struct recorder *rec = recorder_new(test);

		rec->hook = note_cpu;
		rec->hook_data = cpus;
		attr.policy = DAT_UPCALL_SINGLE_INSTANCE;
		attr.upcall = rec->upcall;
		attr.context = cpu ? DAT_EVD_CONTEXT_ANY : DAT_EVD_CONTEXT_PROCESS;
		attr.placement = DAT_EVD_ON_CPU;
		attr.place = cpu;
		attr.moderation_count = 16;
		attr.moderation_usecs = 50;
		ASSERT_OK(test, dat_evd_kcreate_attr(fx(test)->ia, &attr, &client->request_evd));
		fx_end_init(test, client, NULL);
		fx_connect(test, client, fx_end(test, NULL));
		for (i = 0; i < 8; i += 2) {
			ASSERT_OK(test, fx_post_se(client->request_evd, i));
			recorder_await(rec, i + 1);
			ASSERT_OK(test, fx_write(client->ep, fx_local(buf, 0, 4),
						 fx_remote(buf, 4, 4), i + 1));
			recorder_await(rec, i + 2);
		}
		recorder_expect_sequence(rec, 8);
		KUNIT_EXPECT_EQ(test, *cpus, BIT(cpu));
		KUNIT_EXPECT_EQ(test, atomic_read(&rec->in_softirq), 0);
	}
}

#define EXPECT_CREATE(want, changes)						\
	({									\
		struct dat_evd_attr a = plain_attr();				\
										\
		changes;							\
		EXPECT_RET(test, dat_evd_kcreate_attr(ia, &a, &evd), want);	\
	})

static void attributes_are_checked(struct kunit *test)
{
	DAT_IA_HANDLE ia = fx(test)->ia;
	struct {
		struct dat_evd_attr attr;
		u64 unknown;
	} newer = { plain_attr() };
	DAT_EVD_HANDLE evd;

	EXPECT_RET(test, dat_evd_kcreate_attr(fx(test)->pz, &newer.attr, &evd), BAD_HANDLE(IA));
	EXPECT_RET(test, dat_evd_kcreate_attr(ia, NULL, &evd), BAD_ARG(2));
	EXPECT_RET(test, dat_evd_kcreate_attr(ia, &newer.attr, NULL), BAD_ARG(3));
	EXPECT_CREATE(BAD_ARG(2), a.size--);
	EXPECT_CREATE(BAD_ARG(2), a.size = U32_MAX);
	EXPECT_CREATE(BAD_ARG(2), a.min_qlen = 0);
	EXPECT_CREATE(BAD_ARG(2), a.flags = 0);
	EXPECT_CREATE(BAD_ARG(2), a.placement = DAT_EVD_ON_CPU + 1);
	EXPECT_CREATE(BAD_ARG(2), (a.placement = DAT_EVD_ON_CPU, a.place = nr_cpu_ids));
	EXPECT_CREATE(BAD_ARG(2),
		      (a.placement = DAT_EVD_ON_VECTOR, a.place = fx(test)->limits.comp_vectors));
	EXPECT_CREATE(BAD_ARG(2), a.moderation_count = 1);
	EXPECT_CREATE(BAD_ARG(2), a.moderation_usecs = 1);
	EXPECT_CREATE(FAILS(MODEL_NOT_SUPPORTED), a.placement = DAT_EVD_ON_CPU);
	EXPECT_CREATE(DAT_SUCCESS, a.placement = DAT_EVD_ON_VECTOR);

	newer.attr.size = sizeof(newer);
	EXPECT_OK(test, dat_evd_kcreate_attr(ia, &newer.attr, &evd));
	newer.unknown = 1;
	EXPECT_RET(test, dat_evd_kcreate_attr(ia, &newer.attr, &evd), FAILS(MODEL_NOT_SUPPORTED));
}

static struct kunit_case evd_attr_cases[] = {
	KUNIT_CASE(upcalls_run_on_the_cpu),
	KUNIT_CASE(attributes_are_checked),
	{}
};

FX_SUITE(evd_attr, evd_attr_cases);
