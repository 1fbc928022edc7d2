// SPDX-License-Identifier: GPL-2.0-only
/* Which devices are offered, and with what limits. */
#include <rdma/ib_verbs.h>

#include "imitate.h"

static void expect_largest_key_works(struct kunit *test)
{
	size_t size = (size_t)min(fx(test)->limits.max_key_pages, 128) << PAGE_SHIFT;
	struct fx_buf *buf = fx_register(test, fx(test)->pz, fx_vmalloc(test, size), size,
					 FX_REMOTE);
	DAT_LMR_HANDLE lmr;

	fx_expect_window(test, fx_pair(test, NULL), fx_remote(buf, size - 5000, 5000), buf,
			 size - 5000);
	EXPECT_OK(test, dat_lmr_allocate(fx(test)->ia, fx(test)->pz,
					 fx(test)->limits.max_key_pages, DAT_LMR_SCOPE_PZ, &lmr));
}

/* This device's pages are a quarter of the kernel's. */
static void key_uses_the_devices_page_size(struct kunit *test)
{
	imitate(test, "all", "");
	expect_largest_key_works(test);
}

/* Its 4 MiB are more than a key of small pages covers. */
static void erdma_gets_no_large_pages(struct kunit *test)
{
	DAT_REGION_DESCRIPTION region;
	DAT_LMR_HANDLE lmr;

	imitate_driver(test, "erdma");
	if (fx(test)->ia_attr.max_lmr_block_size >= SZ_4M)
		kunit_skip(test, "the kernel's pages are large enough");
	region.for_va = fx_pages(test, SZ_4M / PAGE_SIZE);
	EXPECT_RET(test, dat_lmr_kcreate(fx(test)->ia, DAT_MEM_TYPE_VIRTUAL, region, SZ_4M,
					 fx(test)->pz, FX_REMOTE, DAT_VA_TYPE_VA, 0, &lmr, NULL,
					 NULL, NULL, NULL), FAILS(LENGTH_ERROR));
}

static void mlx5_gets_the_moderation_that_it_can_do(struct kunit *test)
{
	const struct dat_evd_attr attr = {
		.size = sizeof(attr), .min_qlen = 8, .flags = DAT_EVD_DTO_FLAG,
		.policy = DAT_UPCALL_DISABLE, .moderation_count = 16, .moderation_usecs = U16_MAX,
	};
	struct fx_end client = {};

	imitate_driver(test, "mlx5");
	KUNIT_EXPECT_TRUE(test, fx(test)->limits.capabilities & DAT_IA_CAP_MODERATION);
	ASSERT_OK(test, dat_evd_kcreate_attr(fx(test)->ia, &attr, &client.recv_evd));
	fx_end_init(test, &client, NULL);
	fx_connect(test, &client, fx_end(test, NULL));
	KUNIT_EXPECT_EQ(test, strict_moderation(), 16 << 16 | 4095);
}

static void one_key_spans_gaps(struct kunit *test)
{
	struct dat_exposure exposure = {};
	struct dat_mapping *mapping;
	struct scatterlist *sgl;
	DAT_RMR_TRIPLET window;
	struct fx_buf *source;
	struct fx_pair *pair;
	DAT_COUNT count = 1;
	DAT_BOOLEAN posted;
	u8 *data;
	int i;

	imitate(test, "gaps", "");
	KUNIT_EXPECT_TRUE(test, fx(test)->limits.capabilities & DAT_IA_CAP_KEY_GAPS);
	data = fx_pages(test, 1);
	sgl = fx_alloc(test, 3 * sizeof(*sgl));
	mapping = fx_alloc(test, sizeof(*mapping));
	sg_init_table(sgl, 3);
	for (i = 0; i < 3; i++)
		sg_set_buf(&sgl[i], data + 7 + 200 * i, 100);
	ASSERT_OK(test, dat_ia_map_sg(fx(test)->ia, sgl, 3, DMA_FROM_DEVICE, mapping));
	pair = fx_pair(test, NULL);
	ASSERT_OK(test, dat_pz_add_keys(fx(test)->pz, 1, 3));
	ASSERT_OK(test, dat_ep_expose(pair->client.ep, mapping, &window, &count, &exposure));
	KUNIT_ASSERT_EQ(test, window.segment_length, 300);
	fx_exchange(test, &pair->client, &pair->server);

	source = fx_buf(test, 300, FX_LOCAL);
	fx_fill(source->data, 300, 1);
	ASSERT_OK(test, fx_write(pair->server.ep, fx_local(source, 0, 300), window, 1));
	fx_wait_ok(test, pair->server.request_evd, 1);
	fx_exchange(test, &pair->server, &pair->client);
	ASSERT_OK(test, dat_ep_revoke(pair->client.ep, &exposure, fx_cookie(2), 0, &posted));
	fx_wait_ok(test, pair->client.request_evd, 2);
	ASSERT_OK(test, dat_ia_unmap(fx(test)->ia, mapping));
	for (i = 0; i < 3; i++) {
		KUNIT_EXPECT_EQ(test, memcmp(data + 7 + 200 * i, source->data + 100 * i, 100), 0);
		KUNIT_EXPECT_TRUE(test, fx_zeroed(data + 107 + 200 * i, 100));
	}
}

static void vmw_pvrdma_offers_less_than_it_says(struct kunit *test)
{
	imitate_driver(test, "vmw_pvrdma");
	KUNIT_EXPECT_EQ(test, fx(test)->limits.max_key_pages, 128);
	KUNIT_EXPECT_FALSE(test, fx(test)->provider_attr.srq_supported);
	expect_largest_key_works(test);
}

/* What dat_ep_create() takes must not fail at the connect. */
static void mlx5_refuses_large_queues_at_once(struct kunit *test)
{
	struct fx_end *end;
	DAT_EP_ATTR *attr;
	DAT_EP_HANDLE ep;

	imitate_driver(test, "mlx5");
	only_on(test, false);
	end = fx_end(test, NULL);
	attr = fx_ep_attr(test);
	attr->max_request_dtos = fx(test)->ia_attr.max_dto_per_ep;
	attr->max_request_iov = 8;
	EXPECT_RET(test, dat_ep_create(fx(test)->ia, fx(test)->pz, end->recv_evd, end->request_evd,
				       end->connect_evd, attr, &ep), BAD_ARG(6));
	attr->max_request_iov = 7;
	fx_connect(test, fx_end(test, attr), end);
	attr->max_request_dtos = FX_DEPTH;
	attr->max_request_iov = fx(test)->ia_attr.max_iov_segments_per_dto;
	fx_pair(test, attr);
}

/* Makes the device anew, and opens it. Returns its capabilities, or -1 if it is not offered. */
static int open_as(struct kunit *test, unsigned int driver_id)
{
	const char *driver = fx(test)->iwarp ? "siw" : "rxe";
	DAT_EVD_HANDLE async_evd = DAT_EVD_ASYNC_EXISTS;
	struct dat_ia_limits limits;
	DAT_IA_HANDLE ia;
	DAT_RETURN ret;

	KUNIT_ASSERT_EQ(test, inject_link_delete(fx_adapter), 0);
	strict_pose_as(driver_id);
	KUNIT_ASSERT_EQ(test, inject_link_add(fx_adapter, driver), 0);
	ret = dat_ia_open(fx_adapter, 0, &async_evd, &ia);
	if (DAT_GET_TYPE(ret) == DAT_PROVIDER_NOT_FOUND)
		return -1;
	ASSERT_OK(test, ret);
	EXPECT_OK(test, dat_ia_query_limits(ia, &limits));
	EXPECT_OK(test, dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
	return limits.capabilities;
}

static void expect_logged(struct kunit *test, const char *text)
{
	KUNIT_EXPECT_EQ_MSG(test, inject_shell("dmesg | grep -q 'kdapl: %s: %s'", fx_adapter, text),
			    0, "%s", text);
}

static void drivers_are_known_by_their_id(struct kunit *test)
{
	const int both = DAT_IA_CAP_ATOMICS | DAT_IA_CAP_SOLICITED_WAIT, ionic = 21;

	imitate_habits(test, 0);
	only_on(test, false);
	KUNIT_EXPECT_EQ(test, open_as(test, RDMA_DRIVER_HNS), -1);
	expect_logged(test, "not offered, as hns");
	KUNIT_EXPECT_EQ(test, open_as(test, RDMA_DRIVER_HFI1), -1);
	KUNIT_EXPECT_EQ(test, open_as(test, RDMA_DRIVER_OCRDMA), -1);
	KUNIT_EXPECT_EQ(test, open_as(test, RDMA_DRIVER_IRDMA) & both, DAT_IA_CAP_ATOMICS);
	KUNIT_EXPECT_EQ(test, open_as(test, ionic) & both, DAT_IA_CAP_SOLICITED_WAIT);
	KUNIT_EXPECT_EQ(test, open_as(test, 99), fx(test)->limits.capabilities);
	expect_logged(test, "kDAPL has not been checked");
	open_as(test, 0);
}

static void quirks_are_named_as_people_type(struct kunit *test)
{
	imitate(test, "", " Ionic , IRDMA\r");
	KUNIT_EXPECT_EQ(test, fx(test)->limits.capabilities &
			(DAT_IA_CAP_ATOMICS | DAT_IA_CAP_SOLICITED_WAIT), 0);
	KUNIT_EXPECT_NE(test,
			inject_shell("echo mlx5,mlx6 >/sys/module/kdapl/parameters/quirks"), 0);
	KUNIT_EXPECT_EQ(test,
			inject_shell("grep -qx 'Ionic , IRDMA' /sys/module/kdapl/*/quirks"), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(key_uses_the_devices_page_size),
	KUNIT_CASE(erdma_gets_no_large_pages),
	KUNIT_CASE(mlx5_gets_the_moderation_that_it_can_do),
	KUNIT_CASE(one_key_spans_gaps),
	KUNIT_CASE(drivers_are_known_by_their_id),
	KUNIT_CASE(vmw_pvrdma_offers_less_than_it_says),
	KUNIT_CASE(mlx5_refuses_large_queues_at_once),
	KUNIT_CASE(quirks_are_named_as_people_type),
	{}
};

DRIVERS_SUITE(driver_limits, cases);
