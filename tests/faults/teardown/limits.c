// SPDX-License-Identifier: GPL-2.0-only
/* What all consumers share: handles and contexts. */
#include <rdma/ib_verbs.h>

#include "../../lib/inject/device.h"
#include "common.h"

/* Twice what 16 bits tell apart */
#define CREATES	140000

static void queries_report_the_limits(struct kunit *test)
{
	const struct dat_ia_limits *limits = &fx(test)->limits;
	const DAT_IA_ATTR *attr = &fx(test)->ia_attr;
	const DAT_COUNT counts[] = {
		attr->max_eps, attr->max_evds, attr->max_lmrs, attr->max_pzs, attr->max_rmrs,
		attr->max_srqs, attr->max_ep_per_srq,
	};
	int i;

	KUNIT_EXPECT_EQ(test, limits->max_objects, 1 << 21);
	KUNIT_EXPECT_EQ(test, limits->max_provider_objects, 1 << 22);
	KUNIT_EXPECT_EQ(test, limits->context_reuse_distance, 1 << 28);
	for (i = 0; i < ARRAY_SIZE(counts); i++)
		KUNIT_EXPECT_LE_MSG(test, counts[i], limits->max_objects, "for count %d", i);
}

/* rxe and siw have fewer, so the device claims more for the length of an open. */
static void device_limits_are_capped(struct kunit *test)
{
	struct ib_device *device = soft_device_get(fx_adapter);
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_ATTR *attr = &fx(test)->ia_attr;
	int max_mr = INT_MAX, max_qp = INT_MAX;
	DAT_IA_HANDLE ia;
	DAT_RETURN ret;

	KUNIT_ASSERT_NOT_NULL(test, device);
	swap(device->attrs.max_mr, max_mr);
	swap(device->attrs.max_qp, max_qp);
	ret = dat_ia_open(fx_adapter, 1, &async_evd, &ia);
	swap(device->attrs.max_mr, max_mr);
	swap(device->attrs.max_qp, max_qp);
	ib_device_put(device);
	ASSERT_OK(test, ret);
	fx_close_at_exit(test, ia);

	ASSERT_OK(test, dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, attr, 0, NULL));
	KUNIT_EXPECT_EQ(test, attr->max_lmrs, fx(test)->limits.max_objects);
	KUNIT_EXPECT_EQ(test, attr->max_rmrs, fx(test)->limits.max_objects);
	KUNIT_EXPECT_EQ(test, attr->max_eps, fx(test)->limits.max_objects);
}

static void stale_context_stays_stale(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 8, FX_LOCAL);
	DAT_REGION_DESCRIPTION region = { .for_va = buf->data };
	DAT_EP_HANDLE ep = fx_end(test, NULL)->ep;
	struct fixture *f = fx(test);
	DAT_LMR_CONTEXT context;
	DAT_LMR_HANDLE lmr;
	int i;

	if (f->iwarp || IS_ENABLED(CONFIG_KASAN))
		kunit_skip(test, "it is long, and one run on rxe without sanitizers is enough");
	lmr = buf->lmr;
	for (i = 0; i < CREATES; i++) {
		ASSERT_OK(test, dat_lmr_free(lmr));
		ASSERT_OK(test, dat_lmr_kcreate(f->ia, DAT_MEM_TYPE_VIRTUAL, region, buf->size,
						f->pz, FX_LOCAL, 0, 0, &lmr, &context, NULL, NULL,
						NULL));
		if (context == buf->lmr_context)
			break;
		cond_resched();
	}
	KUNIT_EXPECT_EQ(test, i, CREATES);
	EXPECT_RET(test, fx_recv(ep, fx_local(buf, 0, 8), 0), FAILS(PRIVILEGES_VIOLATION));
	EXPECT_RET(test, dat_lmr_free(buf->lmr), BAD_HANDLE(LMR));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(queries_report_the_limits),
	KUNIT_CASE(device_limits_are_capped),
	KUNIT_CASE(stale_context_stays_stale),
	{}
};

FAULTS_SUITE(limits, cases);
