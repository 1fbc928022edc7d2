// SPDX-License-Identifier: GPL-2.0-only
/* Creating, querying, modifying and freeing endpoints. */
#include "../lib/fixture/fixture.h"

/* Like an EP of fx_end(), on the EVDs of @like. */
static DAT_RETURN try_create(struct kunit *test, struct fx_end *like, const DAT_EP_ATTR *attr)
{
	DAT_EP_HANDLE ep;

	return dat_ep_create(fx(test)->ia, fx(test)->pz, like->recv_evd, like->request_evd,
			     like->connect_evd, attr, &ep) ?: dat_ep_free(ep);
}

static void query_shows_what_was_asked(struct kunit *test)
{
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	DAT_EP_PARAM *param;
	struct fx_end *end;

	attr->max_message_size = 1000;
	attr->max_rdma_size = 2000;
	attr->max_recv_dtos = 5;
	attr->max_request_dtos = 7;
	attr->max_recv_iov = min(2, fx_segments(test));
	attr->max_request_iov = min(3, fx_segments(test));
	attr->max_rdma_read_in = 1;
	attr->max_rdma_read_out = 2;
	end = fx_end(test, attr);

	param = fx_ep_param(test, end->ep);
	KUNIT_EXPECT_PTR_EQ(test, param->ia_handle, fx(test)->ia);
	KUNIT_EXPECT_EQ(test, param->ep_state, DAT_EP_STATE_UNCONNECTED);
	KUNIT_EXPECT_PTR_EQ(test, param->pz_handle, fx(test)->pz);
	KUNIT_EXPECT_PTR_EQ(test, param->recv_evd_handle, end->recv_evd);
	KUNIT_EXPECT_PTR_EQ(test, param->request_evd_handle, end->request_evd);
	KUNIT_EXPECT_PTR_EQ(test, param->connect_evd_handle, end->connect_evd);
	KUNIT_EXPECT_NULL(test, param->srq_handle);
	KUNIT_EXPECT_EQ(test, memcmp(&param->ep_attr, attr,
				     offsetof(DAT_EP_ATTR, ep_transport_specific)), 0);
	EXPECT_OK(test, dat_ep_free(end->ep));
	EXPECT_RET(test, dat_ep_free(end->ep), BAD_HANDLE(EP));
}

static void default_attributes_work(struct kunit *test)
{
	struct fx_end *server = fx_end(test, NULL);
	struct fx_end *client = fx_end(test, NULL);
	DAT_EP_ATTR *attr;

	ASSERT_OK(test, dat_ep_free(client->ep));
	ASSERT_OK(test, dat_ep_create(fx(test)->ia, fx(test)->pz, client->recv_evd,
				      client->request_evd, client->connect_evd, NULL, &client->ep));
	attr = &fx_ep_param(test, client->ep)->ep_attr;
	KUNIT_EXPECT_EQ(test, attr->max_recv_dtos, 16);
	KUNIT_EXPECT_EQ(test, attr->max_request_dtos, 16);
	KUNIT_EXPECT_EQ(test, attr->max_recv_iov, fx_segments(test));
	KUNIT_EXPECT_EQ(test, attr->max_request_iov, fx_segments(test));
	KUNIT_EXPECT_EQ(test, attr->max_rdma_read_in, 4);
	KUNIT_EXPECT_EQ(test, attr->max_rdma_read_out, 4);
	fx_connect(test, client, server);
	fx_exchange(test, client, server);
	fx_exchange(test, server, client);
}

#define BAD_ATTR(member, value)	{ #member, offsetof(DAT_EP_ATTR, member), value }

static void create_checks_attributes(struct kunit *test)
{
	const DAT_IA_ATTR *most = &fx(test)->ia_attr;
	const struct {
		const char *name;
		size_t offset;
		u32 value;
	} rows[] = {
		BAD_ATTR(service_type, 1),
		BAD_ATTR(max_message_size, most->max_message_size + 1),
		BAD_ATTR(max_rdma_size, most->max_rdma_size + 1),
		BAD_ATTR(recv_completion_flags, DAT_COMPLETION_SUPPRESS_FLAG),
		BAD_ATTR(recv_completion_flags, 0x8000),
		BAD_ATTR(request_completion_flags, 0x8000),
		BAD_ATTR(max_recv_dtos, 0),
		BAD_ATTR(max_recv_dtos, -1),
		BAD_ATTR(max_recv_dtos, most->max_dto_per_ep + 1),
		BAD_ATTR(max_request_dtos, 0),
		BAD_ATTR(max_request_dtos, -1),
		BAD_ATTR(max_request_dtos, most->max_dto_per_ep + 1),
		BAD_ATTR(max_recv_iov, -1),
		BAD_ATTR(max_recv_iov, most->max_iov_segments_per_dto + 1),
		BAD_ATTR(max_request_iov, -1),
		BAD_ATTR(max_request_iov, most->max_iov_segments_per_dto + 1),
		BAD_ATTR(max_rdma_read_in, -1),
		BAD_ATTR(max_rdma_read_in, most->max_rdma_read_per_ep_in + 1),
		BAD_ATTR(max_rdma_read_out, -1),
		BAD_ATTR(max_rdma_read_out, most->max_rdma_read_per_ep_out + 1),
		BAD_ATTR(max_rdma_read_iov, most->max_iov_segments_per_rdma_read + 1),
		BAD_ATTR(max_rdma_write_iov, most->max_iov_segments_per_rdma_write + 1),
		BAD_ATTR(ep_transport_specific_count, -1),
		BAD_ATTR(ep_transport_specific_count, 1),
		BAD_ATTR(ep_provider_specific_count, 1),
	};
	struct fx_end *end = fx_end(test, NULL);
	DAT_EP_ATTR *attr;
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		attr = fx_ep_attr(test);
		memcpy((u8 *)attr + rows[i].offset, &rows[i].value, sizeof(u32));
		KUNIT_EXPECT_EQ_MSG(test, try_create(test, end, attr), BAD_ARG(6),
				    "for %s %d", rows[i].name, rows[i].value);
	}
	attr = fx_ep_attr(test);
	attr->qos = DAT_QOS_PREMIUM;
	EXPECT_RET(test, try_create(test, end, attr), FAILS(MODEL_NOT_SUPPORTED));
	EXPECT_RET(test, dat_ep_create(fx(test)->ia, NULL, NULL, NULL, NULL, NULL, NULL),
		   BAD_ARG(7));
}

static void create_checks_evds(struct kunit *test)
{
	struct fx_end *end = fx_end(test, NULL);
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fx_end odd = *end;

	odd.recv_evd = end->connect_evd;
	EXPECT_RET(test, try_create(test, &odd, attr), BAD_HANDLE(EVD_RECV));
	odd.recv_evd = DAT_HANDLE_NULL;
	EXPECT_RET(test, try_create(test, &odd, attr), BAD_ARG(6));
	odd = *end;
	odd.request_evd = end->connect_evd;
	EXPECT_RET(test, try_create(test, &odd, attr), BAD_HANDLE(EVD_REQUEST));
	odd.request_evd = DAT_HANDLE_NULL;
	EXPECT_RET(test, try_create(test, &odd, attr), BAD_ARG(6));
	odd = *end;
	odd.connect_evd = end->recv_evd;
	EXPECT_RET(test, try_create(test, &odd, attr), BAD_HANDLE(EVD_CONN));
}

static void queues_of_an_evd_must_agree(struct kunit *test)
{
	struct fx_end *end = fx_end(test, NULL);
	DAT_EP_ATTR *attr = fx_ep_attr(test);

	attr->request_completion_flags = DAT_COMPLETION_UNSIGNALLED_FLAG;
	EXPECT_RET(test, try_create(test, end, attr), BAD_ARG(6));
	attr->request_completion_flags = DAT_COMPLETION_EVD_THRESHOLD_FLAG;
	EXPECT_OK(test, try_create(test, end, attr));
	attr->recv_completion_flags = DAT_COMPLETION_UNSIGNALLED_FLAG;
	EXPECT_RET(test, try_create(test, end, attr), BAD_ARG(6));
	attr->recv_completion_flags = DAT_COMPLETION_SOLICITED_WAIT_FLAG;
	EXPECT_RET(test, try_create(test, end, attr), BAD_ARG(6));

	/* The EVD forgets with its last queue. */
	ASSERT_OK(test, dat_ep_free(end->ep));
	EXPECT_OK(test, try_create(test, end, attr));
}

/* dat_ia_query() does not promise more than the device gives. */
static void largest_attributes_connect(struct kunit *test)
{
	const DAT_IA_ATTR *most = &fx(test)->ia_attr;
	DAT_EP_ATTR *deep = fx_ep_attr(test), *wide = fx_ep_attr(test);
	struct fx_end *client, *server;

	deep->max_recv_dtos = most->max_dto_per_ep;
	deep->max_request_dtos = most->max_dto_per_ep;
	deep->max_recv_iov = 1;
	deep->max_request_iov = 1;
	deep->max_rdma_read_iov = 1;
	deep->max_rdma_write_iov = 1;
	wide->max_recv_iov = most->max_iov_segments_per_dto;
	wide->max_request_iov = most->max_iov_segments_per_dto;
	wide->max_rdma_read_iov = most->max_iov_segments_per_rdma_read;
	wide->max_rdma_write_iov = most->max_iov_segments_per_rdma_write;
	wide->max_rdma_read_in = most->max_rdma_read_per_ep_in;
	wide->max_rdma_read_out = most->max_rdma_read_per_ep_out;
	client = fx_end(test, wide);
	server = fx_end(test, deep);
	fx_connect(test, client, server);
	fx_exchange(test, client, server);
	fx_exchange(test, server, client);
}

static void expect_cannot_connect(struct kunit *test, DAT_EP_HANDLE ep, DAT_EP_HANDLE model,
				  DAT_RETURN want)
{
	EXPECT_RET(test, fx_dial(test, ep, 1), want);
	EXPECT_RET(test, dat_ep_common_connect(ep, fx_address_at(test, 1), 1, 0, NULL), want);
	EXPECT_RET(test, dat_ep_dup_connect(ep, model, 1, 0, NULL, 0), want);
}

static void bare_ep_is_completed_by_modify(struct kunit *test)
{
	DAT_EP_HANDLE model = fx_pair(test, NULL)->client.ep;
	struct fx_end *server = fx_end(test, NULL), *client = fx_end(test, NULL);
	DAT_EP_PARAM *param = fx_ep_param(test, client->ep);
	DAT_EP_HANDLE ep;

	ASSERT_OK(test, dat_ep_free(client->ep));
	ASSERT_OK(test, dat_ep_create(fx(test)->ia, NULL, NULL, NULL, NULL, NULL, &ep));
	client->ep = ep;
	expect_cannot_connect(test, ep, model, BAD_HANDLE(EVD_CONN));
	ASSERT_OK(test, dat_ep_modify(ep, DAT_EP_FIELD_CONNECT_EVD_HANDLE, param));
	expect_cannot_connect(test, ep, model, BAD_STATE(EP_NOTREADY));
	EXPECT_RET(test, dat_ep_post_recv(ep, 0, NULL, fx_cookie(0), 0), FAILS(INVALID_STATE));
	ASSERT_OK(test, dat_ep_modify(ep, DAT_EP_FIELD_PZ_HANDLE, param));
	EXPECT_RET(test, dat_ep_post_recv(ep, 0, NULL, fx_cookie(0), 0), BAD_STATE(EP_EVD_RECV));

	ASSERT_OK(test, dat_ep_modify(ep, DAT_EP_FIELD_RECV_EVD_HANDLE |
				      DAT_EP_FIELD_REQUEST_EVD_HANDLE | DAT_EP_FIELD_EP_ATTR_ALL,
				      param));
	fx_connect(test, client, server);
	fx_exchange(test, client, server);
}

static struct fx_end *end_without_queues(struct kunit *test)
{
	struct fx_end *end = fx_alloc(test, sizeof(*end));

	end->connect_evd = fx_evd(test, 4, DAT_EVD_CONNECTION_FLAG);
	ASSERT_OK(test, dat_ep_create(fx(test)->ia, fx(test)->pz, NULL, NULL, end->connect_evd,
				      NULL, &end->ep));
	return end;
}

/* A pure RDMA target needs neither queue. */
static void ep_without_queues_serves_rdma(struct kunit *test)
{
	struct fx_buf *buf = fx_buf(test, 64, FX_REMOTE);
	struct fx_pair pair = { *fx_end(test, NULL), *end_without_queues(test) };

	fx_connect(test, &pair.client, &pair.server);
	EXPECT_RET(test, fx_send(pair.server.ep, fx_local(buf, 0, 8), 1),
		   BAD_STATE(EP_EVD_REQUEST));
	fx_expect_window(test, &pair, fx_remote(buf, 0, 64), buf, 0);
	fx_hang_up(test, &pair);
}

static void modify_applies_only_the_mask(struct kunit *test)
{
	struct fx_end *end = fx_end(test, NULL);
	DAT_EP_PARAM *param = fx_ep_param(test, end->ep), *now;

	param->ep_attr.max_message_size = 10;
	param->ep_attr.max_recv_dtos = 3;
	param->ep_attr.max_request_dtos = -1;
	param->recv_evd_handle = fx_evd(test, 1, DAT_EVD_DTO_FLAG);
	param->pz_handle = fx_pz(test);
	EXPECT_RET(test, dat_ep_modify(end->ep, DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_EP_ATTR_ALL,
				       param), BAD_ARG(3));
	now = fx_ep_param(test, end->ep);
	KUNIT_EXPECT_PTR_EQ(test, now->pz_handle, fx(test)->pz);
	KUNIT_EXPECT_EQ(test, now->ep_attr.max_recv_dtos, FX_DEPTH);

	ASSERT_OK(test, dat_ep_modify(end->ep, DAT_EP_FIELD_PZ_HANDLE |
				      DAT_EP_FIELD_RECV_EVD_HANDLE |
				      DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, param));
	now = fx_ep_param(test, end->ep);
	KUNIT_EXPECT_PTR_EQ(test, now->pz_handle, param->pz_handle);
	KUNIT_EXPECT_PTR_EQ(test, now->recv_evd_handle, param->recv_evd_handle);
	KUNIT_EXPECT_EQ(test, now->ep_attr.max_recv_dtos, 3);
	KUNIT_EXPECT_EQ(test, now->ep_attr.max_request_dtos, FX_DEPTH);
	KUNIT_EXPECT_NE(test, now->ep_attr.max_message_size, 10);

	/* The EP's holds have moved. */
	EXPECT_OK(test, dat_pz_free(fx(test)->pz));
	EXPECT_OK(test, dat_evd_free(end->recv_evd));
	EXPECT_RET(test, dat_pz_free(param->pz_handle), BAD_STATE(PZ_IN_USE));
	EXPECT_RET(test, dat_evd_free(param->recv_evd_handle), BAD_STATE(EVD_IN_USE));
}

static void modify_checks_arguments(struct kunit *test)
{
	static const DAT_EP_PARAM_MASK refused[] = {
		DAT_EP_FIELD_IA_HANDLE, DAT_EP_FIELD_EP_STATE, DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR,
		DAT_EP_FIELD_LOCAL_PORT_QUAL, DAT_EP_FIELD_REMOTE_IA_ADDRESS_PTR,
		DAT_EP_FIELD_REMOTE_PORT_QUAL, DAT_EP_FIELD_SRQ_HANDLE, DAT_EP_FIELD_ALL + 1,
	};
	struct fx_end *end = fx_end(test, NULL), *other = fx_end(test, NULL);
	DAT_EP_PARAM *param = fx_ep_param(test, end->ep);
	int i;

	for (i = 0; i < ARRAY_SIZE(refused); i++)
		EXPECT_RET(test, dat_ep_modify(end->ep, refused[i], param), BAD_ARG(2));
	EXPECT_RET(test, dat_ep_modify(end->ep, DAT_EP_FIELD_PZ_HANDLE, NULL), BAD_ARG(3));
	param->connect_evd_handle = end->recv_evd;
	EXPECT_RET(test, dat_ep_modify(end->ep, DAT_EP_FIELD_CONNECT_EVD_HANDLE, param),
		   BAD_ARG(3));

	param->request_evd_handle = other->request_evd;
	param->ep_attr.request_completion_flags = DAT_COMPLETION_UNSIGNALLED_FLAG;
	EXPECT_RET(test, dat_ep_modify(end->ep, DAT_EP_FIELD_REQUEST_EVD_HANDLE |
				       DAT_EP_FIELD_EP_ATTR_REQUEST_COMPLETION_FLAGS, param),
		   BAD_ARG(3));
	/* Alone on its EVD, a queue has nobody to agree with. */
	EXPECT_OK(test, dat_ep_modify(end->ep, DAT_EP_FIELD_EP_ATTR_REQUEST_COMPLETION_FLAGS,
				      param));
}

static void modify_checks_the_state(struct kunit *test)
{
	const DAT_EP_PARAM_MASK depth = DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS;
	struct fx_pair *pair = fx_pair(test, NULL);
	DAT_EP_HANDLE ep = pair->client.ep;
	DAT_EP_PARAM *param = fx_ep_param(test, ep);
	DAT_RSP_HANDLE rsp;

	EXPECT_RET(test, dat_ep_modify(ep, depth, param), BAD_STATE(EP_CONNECTED));
	fx_hang_up(test, pair);
	EXPECT_RET(test, dat_ep_modify(ep, depth, param), BAD_STATE(EP_DISCONNECTED));
	ASSERT_OK(test, dat_ep_reset(ep));

	ASSERT_OK(test, dat_rsp_create(fx(test)->ia, fx_unused_qual(), ep,
				       fx_evd(test, 1, DAT_EVD_CR_FLAG), &rsp));
	EXPECT_OK(test, dat_ep_modify(ep, depth, param));
	EXPECT_RET(test, dat_ep_modify(ep, DAT_EP_FIELD_PZ_HANDLE, param), BAD_STATE(EP_RESERVED));
	EXPECT_RET(test, dat_ep_modify(ep, DAT_EP_FIELD_EP_ATTR_NUM_TRANSPORT_ATTR |
				       DAT_EP_FIELD_EP_ATTR_TRANSPORT_SPECIFIC_ATTR, param),
		   BAD_STATE(EP_RESERVED));
}

static void modify_keeps_posted_receives(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL), *server = fx_end(test, NULL);
	DAT_EP_PARAM *param = fx_ep_param(test, server->ep);
	struct fx_buf *buf = fx_buf(test, 32, FX_LOCAL);
	int i;

	for (i = 0; i < 3; i++)
		ASSERT_OK(test, fx_recv(server->ep, fx_local(buf, 8 * i, 8), i));
	param->ep_attr.recv_completion_flags = DAT_COMPLETION_UNSIGNALLED_FLAG;
	EXPECT_RET(test, dat_ep_modify(server->ep, DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS,
				       param), FAILS(INVALID_STATE));
	param->ep_attr.max_recv_dtos = 2;
	KUNIT_EXPECT_NE(test, DAT_SUCCESS,
			dat_ep_modify(server->ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, param));
	param->ep_attr.max_recv_dtos = 3;
	param->recv_evd_handle = fx_evd(test, 4, DAT_EVD_DTO_FLAG);
	ASSERT_OK(test, dat_ep_modify(server->ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS |
				      DAT_EP_FIELD_RECV_EVD_HANDLE, param));
	EXPECT_RET(test, fx_recv(server->ep, fx_local(buf, 0, 8), 3), NO_RESOURCE(MEMORY));

	fx_connect(test, client, server);
	fx_fill(buf->data + 24, 8, 1);
	for (i = 0; i < 3; i++) {
		ASSERT_OK(test, fx_send(client->ep, fx_local(buf, 24, 8), i));
		fx_wait_ok(test, param->recv_evd_handle, i);
		KUNIT_EXPECT_TRUE(test, fx_filled(buf->data + 8 * i, 8, 1));
	}
}

static void receives_fail_outside_a_new_pz(struct kunit *test)
{
	struct fx_end *end = fx_end(test, NULL);
	DAT_EP_PARAM *param = fx_ep_param(test, end->ep);
	struct fx_buf *buf = fx_buf(test, 8, FX_LOCAL);

	ASSERT_OK(test, fx_recv(end->ep, fx_local(buf, 0, 8), 1));
	param->pz_handle = fx_pz(test);
	ASSERT_OK(test, dat_ep_modify(end->ep, DAT_EP_FIELD_PZ_HANDLE, param));
	fx_wait_dto(test, end->recv_evd, 1, DAT_DTO_ERR_LOCAL_PROTECTION);
	EXPECT_RET(test, fx_recv(end->ep, fx_local(buf, 0, 8), 2), FAILS(PROTECTION_VIOLATION));
}

static void named_attributes(struct kunit *test)
{
	DAT_NAMED_ATTR bad[] = {
		{ "colour", "1" },
		{ NULL, "1" },
		{ DAT_EP_ATTR_RETRY_COUNT, NULL },
		{ DAT_EP_ATTR_RETRY_COUNT, "" },
		{ DAT_EP_ATTR_RETRY_COUNT, "8" },
		{ DAT_EP_ATTR_RNR_RETRY_COUNT, "-1" },
		{ DAT_EP_ATTR_TYPE_OF_SERVICE, "256" },
		{ DAT_EP_ATTR_TYPE_OF_SERVICE, "high" },
		{ DAT_EP_ATTR_SOURCE_PORT, "65536" },
	};
	DAT_NAMED_ATTR good[] = {
		{ DAT_EP_ATTR_RETRY_COUNT, "6\n" },
		{ DAT_EP_ATTR_RNR_RETRY_COUNT, "0" },
		{ DAT_EP_ATTR_TYPE_OF_SERVICE, "32" },
	};
	struct fx_end *end = fx_end(test, NULL);
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fx_pair *pair;
	int i;

	attr->ep_transport_specific_count = 1;
	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		attr->ep_transport_specific = &bad[i];
		KUNIT_EXPECT_EQ_MSG(test, try_create(test, end, attr), BAD_ARG(6), "in row %d", i);
	}
	attr->ep_transport_specific_count = ARRAY_SIZE(good);
	attr->ep_transport_specific = good;
	pair = fx_pair(test, attr);
	fx_exchange(test, &pair->client, &pair->server);
	if (!(fx(test)->limits.capabilities & DAT_IA_CAP_RNR_RETRY))
		return;

	/* With the default count this Send would wait for ever. */
	ASSERT_OK(test, dat_ep_post_send(pair->client.ep, 0, NULL, fx_cookie(1), 0));
	fx_wait_dto(test, pair->client.request_evd, 1, DAT_DTO_ERR_RECEIVER_NOT_READY);
	fx_wait_broken(test, &pair->client);
}

static void expect_idle(struct kunit *test, DAT_EP_HANDLE ep, bool recv, bool request)
{
	DAT_BOOLEAN recv_idle, request_idle;

	ASSERT_OK(test, dat_ep_get_status(ep, NULL, &recv_idle, &request_idle));
	KUNIT_EXPECT_EQ(test, recv_idle, recv);
	KUNIT_EXPECT_EQ(test, request_idle, request);
}

static void status_tells_idle_queues(struct kunit *test)
{
	struct fx_pair *pair = fx_pair(test, NULL);
	DAT_EP_HANDLE client = pair->client.ep, server = pair->server.ep;
	DAT_COUNT count, span;

	expect_idle(test, server, true, true);
	ASSERT_OK(test, dat_ep_post_recv(server, 0, NULL, fx_cookie(1), 0));
	expect_idle(test, server, false, true);
	ASSERT_OK(test, dat_ep_recv_query(server, &count, &span));
	KUNIT_EXPECT_EQ(test, count, 1);
	KUNIT_EXPECT_EQ(test, span, 1);

	ASSERT_OK(test, dat_ep_post_send(client, 0, NULL, fx_cookie(2), DAT_COMPLETION_DEFER_FLAG));
	expect_idle(test, client, true, false);
	ASSERT_OK(test, dat_ep_post_flush(client));
	fx_wait_ok(test, pair->client.request_evd, 2);
	fx_wait_ok(test, pair->server.recv_evd, 1);
	expect_idle(test, client, true, true);
	expect_idle(test, server, true, true);
	ASSERT_OK(test, dat_ep_recv_query(server, &count, NULL));
	KUNIT_EXPECT_EQ(test, count, 0);
}

static void free_aborts_and_drops_only_its_events(struct kunit *test)
{
	struct fx_pair *gone = fx_pair(test, NULL);
	struct fx_pair *kept = fx_alloc(test, sizeof(*kept));
	struct fx_buf *buf = fx_buf(test, 8, FX_LOCAL);
	int i;

	kept->server = gone->server;
	fx_end_init(test, &kept->server, NULL);
	fx_end_init(test, &kept->client, NULL);
	fx_connect(test, &kept->client, &kept->server);
	ASSERT_OK(test, fx_recv(kept->server.ep, fx_local(buf, 0, 8), 100));
	for (i = 0; i < FX_DEPTH; i++)
		ASSERT_OK(test, fx_recv(gone->server.ep, fx_local(buf, 0, 8), i));
	ASSERT_OK(test, fx_send(gone->client.ep, fx_local(buf, 0, 8), 1));
	fx_wait_ok(test, gone->client.request_evd, 1);
	ASSERT_OK(test, fx_send(kept->client.ep, fx_local(buf, 0, 8), 1));
	fx_wait_ok(test, kept->client.request_evd, 1);

	ASSERT_OK(test, dat_ep_free(gone->server.ep));
	fx_wait_down(test, &gone->client);
	fx_wait_ok(test, kept->server.recv_evd, 100);
	fx_expect_empty(test, kept->server.recv_evd);
	fx_expect_empty(test, kept->server.connect_evd);
	fx_exchange(test, &kept->client, &kept->server);
}

static struct kunit_case ep_cases[] = {
	KUNIT_CASE(query_shows_what_was_asked),
	KUNIT_CASE(default_attributes_work),
	KUNIT_CASE(create_checks_attributes),
	KUNIT_CASE(create_checks_evds),
	KUNIT_CASE(queues_of_an_evd_must_agree),
	KUNIT_CASE(largest_attributes_connect),
	KUNIT_CASE(bare_ep_is_completed_by_modify),
	KUNIT_CASE(ep_without_queues_serves_rdma),
	KUNIT_CASE(modify_applies_only_the_mask),
	KUNIT_CASE(modify_checks_arguments),
	KUNIT_CASE(modify_checks_the_state),
	KUNIT_CASE(modify_keeps_posted_receives),
	KUNIT_CASE(receives_fail_outside_a_new_pz),
	KUNIT_CASE(named_attributes),
	KUNIT_CASE(status_tells_idle_queues),
	KUNIT_CASE(free_aborts_and_drops_only_its_events),
	{}
};

FX_SUITE(ep, ep_cases);
