// SPDX-License-Identifier: GPL-2.0-only
/*
 * The Nth allocation fails, for every N up to the first run that needs fewer.
 * A graceful close shows that no object is left, and kmemleak does the rest.
 */
#include <linux/net.h>
#include <net/net_namespace.h>

#include "faults.h"

#define REGION_SIZE	(5 * PAGE_SIZE)

/* What a create call may need. */
struct stage {
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_EVD_HANDLE evd;
	DAT_EP_HANDLE ep;
	DAT_SRQ_HANDLE srq;
	void *linear;
	void *scattered;
	void *large;
	u32 key_size;
	struct sockaddr *address;
};

struct creator {
	const char *name;
	DAT_RETURN (*create)(struct stage *stage, DAT_HANDLE *made);
	DAT_RETURN (*free)(DAT_HANDLE made);
	/* The kernel's routing and TCP's bind have other names for a lack of memory. */
	DAT_RETURN_TYPE misnomer;
};

static DAT_RETURN open_by_name(struct stage *stage, DAT_HANDLE *made)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;

	return dat_ia_open(fx_adapter, 8, &async_evd, made);
}

static DAT_RETURN open_by_route(struct stage *stage, DAT_HANDLE *made)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;

	return dat_ia_open_route(&init_net, NULL, stage->address,
				 5 * USEC_PER_SEC, 8, &async_evd, made);
}

static DAT_RETURN close_gracefully(DAT_HANDLE ia)
{
	return dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG);
}

static DAT_RETURN pz(struct stage *stage, DAT_HANDLE *made)
{
	return dat_pz_create(stage->ia, made);
}

static DAT_RETURN evd(struct stage *stage, DAT_HANDLE *made)
{
	return dat_evd_kcreate(stage->ia, 100, DAT_UPCALL_DISABLE, NULL,
			       DAT_EVD_DEFAULT_FLAG, made);
}

/* Small, here and in ep_modify(): a large array has vmalloc() to fall back on. */
static DAT_RETURN evd_resize(struct stage *stage, DAT_HANDLE *made)
{
	return dat_evd_resize(stage->evd, 20);
}

static DAT_RETURN ep(struct stage *stage, DAT_HANDLE *made)
{
	return dat_ep_create(stage->ia, stage->pz, stage->evd, stage->evd,
			     stage->evd, NULL, made);
}

static DAT_RETURN ep_with_srq(struct stage *stage, DAT_HANDLE *made)
{
	DAT_EP_PARAM param;

	return dat_ep_query(stage->ep, DAT_EP_FIELD_ALL, &param) ?:
	       dat_ep_create_with_srq(stage->ia, stage->pz, stage->evd, stage->evd,
				      stage->evd, stage->srq, &param.ep_attr, made);
}

static DAT_RETURN ep_modify(struct stage *stage, DAT_HANDLE *made)
{
	DAT_EP_PARAM param = {
		.ep_attr = { .max_recv_dtos = 8, .max_request_dtos = 8 },
	};

	return dat_ep_modify(stage->ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS |
			     DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS, &param);
}

static DAT_RETURN psp_create(struct stage *stage, DAT_HANDLE *made)
{
	return dat_psp_create(stage->ia, fx_unused_qual(), stage->evd,
			      DAT_PSP_CONSUMER_FLAG, made);
}

static DAT_RETURN rsp_create(struct stage *stage, DAT_HANDLE *made)
{
	return dat_rsp_create(stage->ia, fx_unused_qual(), stage->ep, stage->evd,
			      made);
}

static DAT_RETURN csp_create(struct stage *stage, DAT_HANDLE *made)
{
	struct sockaddr_in address = *(struct sockaddr_in *)stage->address;
	DAT_COMM comm = { AF_INET, SOCK_STREAM, 0 };

	address.sin_port = htons(fx_unused_qual());
	return dat_csp_create(stage->ia, &comm, (struct sockaddr *)&address,
			      stage->evd, made);
}

static DAT_RETURN lmr(struct stage *stage, void *memory,
		      DAT_MEM_PRIV_FLAGS privileges, DAT_HANDLE *made)
{
	DAT_REGION_DESCRIPTION region = { .for_va = memory };

	return dat_lmr_kcreate(stage->ia, DAT_MEM_TYPE_VIRTUAL, region, REGION_SIZE,
			       stage->pz, privileges, DAT_VA_TYPE_VA,
			       DAT_MEM_OPTIMIZE_DONT_CARE, made, NULL, NULL, NULL,
			       NULL);
}

static DAT_RETURN lmr_local(struct stage *stage, DAT_HANDLE *made)
{
	return lmr(stage, stage->linear, FX_LOCAL, made);
}

/* The first key of a PZ also makes the private connection that registers it. */
static DAT_RETURN lmr_with_key(struct stage *stage, DAT_HANDLE *made)
{
	struct stage fresh = *stage;
	DAT_RETURN ret;

	ret = dat_pz_create(stage->ia, &fresh.pz);
	if (ret)
		return ret;
	ret = lmr(&fresh, stage->scattered, FX_REMOTE, made);
	if (!ret)
		ret = dat_lmr_free(*made);
	return dat_pz_free(fresh.pz) ?: ret;
}

static DAT_RETURN lmr_allocate(struct stage *stage, DAT_HANDLE *made)
{
	return dat_lmr_allocate(stage->ia, stage->pz, 8, DAT_LMR_SCOPE_PZ, made);
}

static DAT_RETURN lmr_with_windows(struct stage *stage, DAT_HANDLE *made)
{
	return dat_lmr_kcreate(stage->ia, DAT_MEM_TYPE_VIRTUAL,
			       (DAT_REGION_DESCRIPTION) { .for_va = stage->large + 1 },
			       stage->key_size, stage->pz, FX_LOCAL, DAT_VA_TYPE_VA,
			       DAT_MEM_OPTIMIZE_DONT_CARE, made, NULL, NULL, NULL, NULL);
}

static DAT_RETURN pool(struct stage *stage, DAT_HANDLE *made)
{
	return dat_pz_add_keys(stage->pz, 2, 1);
}

static void ignore_change(void *data, enum dat_watch_change change, const char *adapter,
			  const struct sockaddr *address)
{
}

static DAT_RETURN watch(struct stage *stage, DAT_HANDLE *made)
{
	return dat_watch_create(&init_net, ignore_change, NULL, made);
}

static DAT_RETURN rmr(struct stage *stage, DAT_HANDLE *made)
{
	return dat_rmr_create(stage->pz, made);
}

static DAT_RETURN srq(struct stage *stage, DAT_HANDLE *made)
{
	DAT_SRQ_ATTR attr = { .max_recv_dtos = 16, .max_recv_iov = 2 };

	return dat_srq_create(stage->ia, stage->pz, &attr, made);
}

#define CREATOR(create, free, ...)	{ #create, create, free, __VA_ARGS__ }

static const struct creator creators[] = {
	CREATOR(open_by_name, close_gracefully),
	CREATOR(open_by_route, close_gracefully, DAT_INVALID_ADDRESS),
	CREATOR(pz, dat_pz_free),
	CREATOR(evd, dat_evd_free),
	CREATOR(evd_resize, NULL),
	CREATOR(ep, dat_ep_free),
	CREATOR(ep_with_srq, dat_ep_free),
	CREATOR(ep_modify, NULL),
	CREATOR(psp_create, dat_psp_free, DAT_CONN_QUAL_IN_USE),
	CREATOR(rsp_create, dat_rsp_free, DAT_CONN_QUAL_IN_USE),
	CREATOR(csp_create, dat_csp_free, DAT_PORT_IN_USE),
	CREATOR(lmr_local, dat_lmr_free),
	CREATOR(lmr_with_key, NULL),
	CREATOR(lmr_allocate, dat_lmr_free),
	CREATOR(lmr_with_windows, dat_lmr_free),
	CREATOR(pool, NULL),
	CREATOR(watch, dat_watch_free),
	CREATOR(rmr, dat_rmr_free),
	CREATOR(srq, dat_srq_free),
};

static void name_creator(const struct creator *creator, char *name)
{
	strscpy(name, creator->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(creator, creators, name_creator);

static void each_create(struct kunit *test)
{
	const struct creator *creator = test->param_value;
	struct stage stage = {
		.ia = fx(test)->ia,
		.pz = fx(test)->pz,
		.evd = fx_evd(test, 8, DAT_EVD_DEFAULT_FLAG),
		.linear = fx_alloc(test, REGION_SIZE),
		.scattered = fx_vmalloc(test, REGION_SIZE),
		.address = fx_address(test),
		.key_size = fx(test)->ia_attr.max_lmr_block_size,
	};
	unsigned int n = 0, refusals = 0;
	DAT_HANDLE made;
	DAT_RETURN ret;

	if (creator->create == lmr_with_windows)
		stage.large = fx_vmalloc(test, stage.key_size + 1);
	ASSERT_OK(test, ep(&stage, &stage.ep));
	ASSERT_OK(test, srq(&stage, &stage.srq));
	do {
		inject_watch(false);
		inject_fail_nth(++n);
		inject_enter();
		ret = creator->create(&stage, &made);
		inject_leave();
		inject_fail_none();

		if (!ret) {
			if (creator->free)
				ASSERT_OK(test, creator->free(made));
		} else if (DAT_GET_TYPE(ret) != creator->misnomer) {
			refusals++;
			EXPECT_RET(test, ret, FAILS(INSUFFICIENT_RESOURCES));
		}
	} while (inject_tally().failed);

	EXPECT_OK(test, ret);
	KUNIT_EXPECT_GT(test, refusals, 0);
	kunit_info(test, "%s: %u allocations, %u refusals\n", creator->name, n - 1,
		   refusals);
	ASSERT_OK(test, dat_srq_free(stage.srq));
	ASSERT_OK(test, dat_ep_free(stage.ep));
	ASSERT_OK(test, dat_evd_free(stage.evd));
	faults_close_gracefully(test);
}

/* New EVDs each time, since they get their CQs with the first connection. */
static void connect_accept_disconnect(struct kunit *test)
{
	struct attempt *attempt = attempt_create(test);
	unsigned int n = 0, in_workers = 0, failures = 0;
	bool connected;

	do {
		attempt_make_eps(test, attempt);
		inject_watch(false);
		inject_fail_nth(++n);
		connected = attempt_connect(test, attempt);
		attempt_end(test, attempt);
		inject_fail_none();
		attempt_free_eps(test, attempt);

		in_workers += inject_tally().failed_in_workers;
		failures += !connected;
	} while (inject_tally().failed);

	KUNIT_EXPECT_TRUE(test, connected);
	KUNIT_EXPECT_GT(test, in_workers, 0);
	KUNIT_EXPECT_GT(test, failures, 0);
	kunit_info(test, "%u allocations, %u in workers, %u failed connections\n",
		   n - 1, in_workers, failures);
	attempt_free(test, attempt);
	faults_close_gracefully(test);
	KUNIT_EXPECT_EQ(test, faults_resources(), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(each_create, creator_gen_params),
	KUNIT_CASE(connect_accept_disconnect),
	{}
};

SLOW_SUITE(allocation, cases);
