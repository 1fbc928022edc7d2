// SPDX-License-Identifier: GPL-2.0-only
/* Immediate data and atomics, or their refusal where the device has none. */
#include "../lib/fixture/fixture.h"

static bool lacks(struct kunit *test, u32 capability)
{
	return !(fx(test)->limits.capabilities & capability);
}

static void write_with_immediate(struct kunit *test)
{
	struct fx_buf *source = fx_buf(test, 100, FX_LOCAL), *sink = fx_buf(test, 100, FX_REMOTE);
	DAT_LMR_TRIPLET local = fx_local(source, 0, 100);
	DAT_RMR_TRIPLET remote = fx_remote(sink, 0, 100);
	struct fx_pair *pair = fx_pair(test, NULL);
	const DAT_DTO_COMPLETION_EVENT_DATA *dto;
	DAT_RETURN ret;

	fx_fill(source->data, 100, 1);
	ASSERT_OK(test, dat_ep_post_recv(pair->server.ep, 0, NULL, fx_cookie(1), 0));
	ret = dat_ib_post_rdma_write_immed(pair->client.ep, 1, &local, fx_cookie(2), &remote,
					   0x01020384, 0);
	if (lacks(test, DAT_IA_CAP_IMMEDIATE)) {
		EXPECT_RET(test, ret, FAILS(MODEL_NOT_SUPPORTED));
		return;
	}
	ASSERT_OK(test, ret);
	dto = fx_wait_ok(test, pair->client.request_evd, 2);
	KUNIT_EXPECT_EQ(test, dto->operation, DAT_IB_DTO_RDMA_WRITE_IMMED);
	dto = fx_wait_ok(test, pair->server.recv_evd, 1);
	KUNIT_EXPECT_EQ(test, dto->operation, DAT_IB_DTO_RECV_IMMED);
	KUNIT_EXPECT_EQ(test, dto->transfered_length, 100);
	KUNIT_EXPECT_EQ(test, dat_event_immediate(&fx(test)->event), 0x01020384);
	fx_sync_in(test, sink);
	KUNIT_EXPECT_TRUE(test, fx_filled(sink->data, 100, 1));
}

static void send_with_immediate(struct kunit *test)
{
	struct fx_buf *source = fx_buf(test, 100, FX_LOCAL), *sink = fx_buf(test, 200, FX_LOCAL);
	DAT_LMR_TRIPLET local = fx_local(source, 0, 100);
	struct fx_pair *pair = fx_pair(test, NULL);
	const DAT_DTO_COMPLETION_EVENT_DATA *dto;
	int segments;

	if (lacks(test, DAT_IA_CAP_IMMEDIATE)) {
		EXPECT_RET(test, dat_ib_post_send_immed(pair->client.ep, 1, &local, fx_cookie(2), 1,
							0), FAILS(MODEL_NOT_SUPPORTED));
		return;
	}
	fx_fill(source->data, 100, 1);
	for (segments = 0; segments < 2; segments++) {
		ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(sink, 0, 200), 1));
		ASSERT_OK(test, dat_ib_post_send_immed(pair->client.ep, segments, &local,
						       fx_cookie(2), 0x01020384 + segments, 0));
		dto = fx_wait_ok(test, pair->client.request_evd, 2);
		KUNIT_EXPECT_EQ(test, dto->operation, DAT_IB_DTO_SEND_IMMED);
		dto = fx_wait_ok(test, pair->server.recv_evd, 1);
		KUNIT_EXPECT_EQ(test, dto->operation, DAT_IB_DTO_RECV_MSG_IMMED);
		KUNIT_EXPECT_EQ(test, dto->transfered_length, 100 * segments);
		KUNIT_EXPECT_EQ(test, dat_event_immediate(&fx(test)->event), 0x01020384 + segments);
	}
	KUNIT_EXPECT_TRUE(test, fx_filled(sink->data, 100, 1));
}

static DAT_RETURN add(DAT_EP_HANDLE ep, const DAT_LMR_TRIPLET *result,
		      const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	return dat_ib_post_fetch_and_add(ep, 5, result, fx_cookie(1), remote, flags);
}

/* Replaces 5 with 9. */
static DAT_RETURN exchange(DAT_EP_HANDLE ep, const DAT_LMR_TRIPLET *result,
			   const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	return dat_ib_post_cmp_and_swap(ep, 5, 9, result, fx_cookie(1), remote, flags);
}

static void atomics_return_the_old_value(struct kunit *test)
{
	static const struct {
		bool swaps;
		u64 before, after;
	} steps[] = { { true, 0, 0 }, { false, 0, 5 }, { true, 5, 9 }, { false, 9, 14 } };
	struct fx_buf *old = fx_buf(test, 8, FX_LOCAL), *value = fx_buf(test, 8, FX_REMOTE);
	DAT_LMR_TRIPLET result = fx_local(old, 0, 8);
	DAT_RMR_TRIPLET remote = fx_remote(value, 0, 8);
	struct fx_pair *pair = fx_pair(test, NULL);
	DAT_EP_HANDLE ep = pair->client.ep;
	int i;

	if (lacks(test, DAT_IA_CAP_ATOMICS)) {
		EXPECT_RET(test, add(ep, &result, &remote, 0), FAILS(MODEL_NOT_SUPPORTED));
		EXPECT_RET(test, exchange(ep, &result, &remote, 0), FAILS(MODEL_NOT_SUPPORTED));
		fx_exchange(test, &pair->client, &pair->server);
		return;
	}
	for (i = 0; i < ARRAY_SIZE(steps); i++) {
		ASSERT_OK(test, (steps[i].swaps ? exchange : add)(ep, &result, &remote, 0));
		KUNIT_EXPECT_EQ(test, fx_wait_ok(test, pair->client.request_evd, 1)->operation,
				steps[i].swaps ? DAT_IB_DTO_CMP_SWAP : DAT_IB_DTO_FETCH_ADD);
		fx_sync_in(test, value);
		KUNIT_EXPECT_EQ(test, *(u64 *)old->data, steps[i].before);
		KUNIT_EXPECT_EQ(test, *(u64 *)value->data, steps[i].after);
	}

	/* Either right alone is not enough. */
	remote = fx_remote(fx_buf(test, 8, DAT_MEM_PRIV_WRITE_FLAG), 0, 8);
	ASSERT_OK(test, add(ep, &result, &remote, 0));
	fx_wait_dto(test, pair->client.request_evd, 1, DAT_DTO_ERR_REMOTE_ACCESS);
	fx_wait_broken(test, &pair->client);
}

static void atomics_check_arguments(struct kunit *test)
{
	struct fx_buf *far = fx_register(test, fx_pz(test), fx_alloc(test, 8), 8, FX_LOCAL);
	struct fx_buf *buf = fx_buf(test, 32, FX_REMOTE);
	DAT_LMR_TRIPLET result = fx_local(buf, 0, 8), bad;
	DAT_RMR_TRIPLET remote = fx_remote(buf, 8, 8), unaligned = fx_remote(buf, 12, 8);
	DAT_RETURN invalid = FAILS(INVALID_PARAMETER);
	DAT_EP_HANDLE ep, idle;
	int swaps;

	if (lacks(test, DAT_IA_CAP_ATOMICS))
		kunit_skip(test, "the device has no atomics");
	ep = fx_pair(test, NULL)->client.ep;
	idle = fx_end(test, NULL)->ep;
	for (swaps = 0; swaps < 2; swaps++) {
		typeof(add) *post = swaps ? exchange : add;

		/* The swap's further argument moves the others up by one. */
		EXPECT_RET(test, post(ep, NULL, &remote, 0), BAD_ARG(3) + swaps);
		EXPECT_RET(test, post(ep, &result, NULL, 0), BAD_ARG(5) + swaps);
		EXPECT_RET(test, post(ep, &result, &unaligned, 0), BAD_ARG(5) + swaps);
		EXPECT_RET(test, post(ep, &result, &remote, 0x8000), BAD_ARG(6) + swaps);
		EXPECT_RET(test, post(idle, &result, &remote, 0), BAD_STATE(EP_UNCONNECTED));
		bad = fx_local(buf, 28, 8);
		EXPECT_RET(test, post(ep, &bad, &remote, 0), invalid);
		bad = fx_local(buf, 0, 7);
		EXPECT_RET(test, post(ep, &bad, &remote, 0), FAILS(LENGTH_ERROR));
		bad = fx_local(far, 0, 8);
		EXPECT_RET(test, post(ep, &bad, &remote, 0), FAILS(PROTECTION_VIOLATION));
		bad = fx_local(fx_buf(test, 8, 0), 0, 8);
		EXPECT_RET(test, post(ep, &bad, &remote, 0), NO_RIGHT(WRITE));
	}
}

static void atomics_need_a_slot_and_a_depth(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 16, FX_REMOTE);
	DAT_LMR_TRIPLET result = fx_local(buf, 0, 8);
	DAT_RMR_TRIPLET remote = fx_remote(buf, 8, 8);
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fx_end *client;

	if (lacks(test, DAT_IA_CAP_ATOMICS))
		kunit_skip(test, "the device has no atomics");
	attr->max_request_dtos = 1;
	client = &fx_narrow_pair(test, attr)->client;
	ASSERT_OK(test, fx_post_se(client->request_evd, 0));
	ASSERT_OK(test, add(client->ep, &result, &remote, 0));
	EXPECT_RET(test, add(client->ep, &result, &remote, 0), NO_RESOURCE(MEMORY));
	EXPECT_RET(test, exchange(client->ep, &result, &remote, 0), NO_RESOURCE(MEMORY));

	attr->max_rdma_read_out = 0;
	client = &fx_pair(test, attr)->client;
	EXPECT_RET(test, add(client->ep, &result, &remote, 0), NO_RESOURCE(CREDITS));
	EXPECT_RET(test, exchange(client->ep, &result, &remote, 0), NO_RESOURCE(CREDITS));
}

static struct kunit_case infiniband_cases[] = {
	KUNIT_CASE(write_with_immediate),
	KUNIT_CASE(send_with_immediate),
	KUNIT_CASE(atomics_return_the_old_value),
	KUNIT_CASE(atomics_check_arguments),
	KUNIT_CASE(atomics_need_a_slot_and_a_depth),
	{}
};

FX_SUITE(infiniband, infiniband_cases);
