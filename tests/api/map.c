// SPDX-License-Identifier: GPL-2.0-only
/* Device addresses and the reserved LMR. */
#include <linux/scatterlist.h>

#include "../lib/fixture/fixture.h"

static DAT_LMR_CONTEXT reserved_key(struct kunit *test)
{
	DAT_LMR_CONTEXT key;
	DAT_LMR_HANDLE lmr;

	ASSERT_OK(test, dat_ia_reserved_lmr(fx(test)->ia, &lmr, &key));
	return key;
}

static struct dat_mapping *map(struct kunit *test, void *data, size_t size,
			       enum dma_data_direction direction)
{
	struct dat_mapping *mapping = fx_alloc(test, sizeof(*mapping));

	ASSERT_OK(test, dat_ia_map_page(fx(test)->ia, virt_to_page(data), offset_in_page(data),
					size, direction, mapping));
	KUNIT_EXPECT_EQ(test, mapping->nents, 1);
	return mapping;
}

static void pages_serve_every_zone(struct kunit *test)
{
	const size_t size = PAGE_SIZE + 10;
	u8 *source = fx_pages(test, 2) + 7, *sink = fx_pages(test, 2) + 9;
	struct dat_mapping *from = map(test, source, size, DMA_TO_DEVICE);
	struct dat_mapping *to = map(test, sink, size, DMA_FROM_DEVICE);
	DAT_LMR_CONTEXT key = reserved_key(test);
	struct fx_end *client = fx_end(test, NULL), *server;
	int round;

	fx(test)->pz = fx_pz(test);
	server = fx_end(test, NULL);
	fx_connect(test, client, server);

	/* Posts and completions sync, so one mapping serves many messages. */
	for (round = 0; round < 2; round++) {
		fx_fill(source, size, round);
		ASSERT_OK(test, fx_recv(server->ep, (DAT_LMR_TRIPLET){ to->address, size, key },
					1));
		ASSERT_OK(test, fx_send(client->ep, (DAT_LMR_TRIPLET){ from->address, size, key },
					2));
		fx_wait_ok(test, server->recv_evd, 1);
		fx_wait_ok(test, client->request_evd, 2);
		KUNIT_EXPECT_TRUE(test, fx_filled(sink, size, round));
	}
	/* The other mapping is left for the close. */
	EXPECT_OK(test, dat_ia_unmap(fx(test)->ia, to));
	EXPECT_OK(test, dat_ia_unmap(fx(test)->ia, to));
	KUNIT_EXPECT_TRUE(test, fx_filled(sink, size, 1));
}

static void scatterlist_as_a_source(struct kunit *test)
{
	struct dat_mapping *mapping = fx_alloc(test, sizeof(*mapping));
	struct scatterlist *sg, *sgl = fx_alloc(test, 2 * sizeof(*sgl));
	struct fx_buf *sink = fx_buf(test, 100, FX_REMOTE);
	DAT_RMR_TRIPLET remote = fx_remote(sink, 0, 100);
	struct fx_pair *pair = fx_pair(test, NULL);
	u8 *data = fx_alloc(test, 200);
	DAT_LMR_CONTEXT key = reserved_key(test);
	DAT_LMR_TRIPLET iov[2];
	int i;

	fx_need_segments(test, 2);
	fx_fill(data, 200, 1);
	sg_init_table(sgl, 2);
	sg_set_buf(&sgl[0], data + 170, 30);
	sg_set_buf(&sgl[1], data, 70);
	ASSERT_OK(test, dat_ia_map_sg(fx(test)->ia, sgl, 2, DMA_TO_DEVICE, mapping));
	KUNIT_EXPECT_EQ(test, mapping->address, sg_dma_address(sgl));
	for_each_sg(sgl, sg, mapping->nents, i)
		iov[i] = (DAT_LMR_TRIPLET){ sg_dma_address(sg), sg_dma_len(sg), key };
	ASSERT_OK(test, dat_ep_post_rdma_write(pair->client.ep, mapping->nents, iov, fx_cookie(1),
					       &remote, 0));
	fx_wait_ok(test, pair->client.request_evd, 1);
	fx_exchange(test, &pair->client, &pair->server);
	EXPECT_OK(test, dat_ia_unmap(fx(test)->ia, mapping));
	fx_sync_in(test, sink);
	KUNIT_EXPECT_TRUE(test, !memcmp(sink->data, data + 170, 30) &&
			  !memcmp(sink->data + 30, data, 70));
}

static void mapping_checks_arguments(struct kunit *test)
{
	const enum dma_data_direction out = DMA_TO_DEVICE;
	struct dat_mapping *m = fx_alloc(test, sizeof(*m));
	struct page *page = virt_to_page(fx_pages(test, 1));
	DAT_IA_HANDLE ia = fx(test)->ia;
	struct scatterlist sg;

	sg_init_one(&sg, page_address(page), 8);
	EXPECT_RET(test, dat_ia_map_page(ia, NULL, 0, 8, out, m), BAD_ARG(2));
	EXPECT_RET(test, dat_ia_map_page(ia, page, 0, 0, out, m), BAD_ARG(4));
	EXPECT_RET(test, dat_ia_map_page(ia, page, 0, SIZE_MAX, out, m), BAD_ARG(4));
	EXPECT_RET(test, dat_ia_map_page(ia, page, 0, 8, DMA_NONE, m), BAD_ARG(5));
	EXPECT_RET(test, dat_ia_map_page(ia, page, 0, 8, out, NULL), BAD_ARG(6));
	EXPECT_RET(test, dat_ia_map_sg(ia, NULL, 1, out, m), BAD_ARG(2));
	EXPECT_RET(test, dat_ia_map_sg(ia, &sg, 0, out, m), BAD_ARG(3));
	EXPECT_RET(test, dat_ia_map_sg(ia, &sg, 1, DMA_NONE, m), BAD_ARG(4));
	EXPECT_RET(test, dat_ia_map_sg(ia, &sg, 1, out, NULL), BAD_ARG(5));
	EXPECT_RET(test, dat_ia_unmap(ia, NULL), BAD_ARG(2));
	EXPECT_OK(test, dat_ia_unmap(ia, m));
}

static void reserved_lmr_is_local_and_lasting(struct kunit *test)
{
	DAT_REGION_DESCRIPTION region;
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_LMR_HANDLE lmr, again;
	DAT_LMR_CONTEXT key;
	DAT_LMR_PARAM param;

	EXPECT_RET(test, dat_ia_reserved_lmr(ia, NULL, &key), BAD_ARG(2));
	EXPECT_RET(test, dat_ia_reserved_lmr(ia, &lmr, NULL), BAD_ARG(3));
	ASSERT_OK(test, dat_ia_reserved_lmr(ia, &lmr, &key));
	ASSERT_OK(test, dat_ia_reserved_lmr(ia, &again, &key));
	KUNIT_EXPECT_PTR_EQ(test, again, lmr);
	ASSERT_OK(test, dat_lmr_query(lmr, DAT_LMR_FIELD_ALL, &param));
	KUNIT_EXPECT_EQ(test, param.lmr_context, key);
	KUNIT_EXPECT_EQ(test, param.rmr_context, 0);
	KUNIT_EXPECT_EQ(test, param.mem_priv, FX_LOCAL);

	EXPECT_RET(test, dat_lmr_free(lmr), FAILS(RESERVED_LMR));
	region.for_lmr_handle = lmr;
	EXPECT_RET(test, dat_lmr_kcreate(ia, DAT_MEM_TYPE_LMR, region, 8, fx(test)->pz, FX_REMOTE,
					 0, 0, &again, NULL, NULL, NULL, NULL),
		   FAILS(RESERVED_LMR));
}

static void reserved_lmr_as_a_read_sink(struct kunit *test)
{
	struct fx_buf *source = fx_buf(test, 64, FX_REMOTE);
	struct fx_pair *pair = fx_pair(test, NULL);
	u8 *data = fx_alloc(test, 64);
	DAT_LMR_TRIPLET sink = {
		map(test, data, 64, DMA_FROM_DEVICE)->address, 64, reserved_key(test)
	};
	DAT_RETURN ret;

	fx_fill(source->data, 64, 1);
	fx_sync_out(test, source);
	ret = fx_read(pair->client.ep, sink, fx_remote(source, 0, 64), 1);
	if (fx(test)->provider_attr.rdma_write_for_rdma_read_req) {
		EXPECT_RET(test, ret, NO_RIGHT(WRITE));
		return;
	}
	ASSERT_OK(test, ret);
	fx_wait_ok(test, pair->client.request_evd, 1);
	KUNIT_EXPECT_TRUE(test, fx_filled(data, 64, 1));
}

static struct kunit_case map_cases[] = {
	KUNIT_CASE(pages_serve_every_zone),
	KUNIT_CASE(scatterlist_as_a_source),
	KUNIT_CASE(mapping_checks_arguments),
	KUNIT_CASE(reserved_lmr_is_local_and_lasting),
	KUNIT_CASE(reserved_lmr_as_a_read_sink),
	{}
};

FX_SUITE(map, map_cases);
