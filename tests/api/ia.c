// SPDX-License-Identifier: GPL-2.0-only
/* Listing, opening, querying and closing adapters; protection zones. */
#include <linux/netdevice.h>
#include <linux/string_helpers.h>

#include "../lib/fixture/fixture.h"

#define MAX_ADAPTERS	8
#define NOT_FOUND(x)	DAT_ERROR(DAT_PROVIDER_NOT_FOUND, DAT_##x)

static void lists_the_adapter(struct kunit *test)
{
	DAT_PROVIDER_INFO *info = fx_alloc(test, MAX_ADAPTERS * sizeof(*info));
	DAT_PROVIDER_INFO *list[MAX_ADAPTERS];
	DAT_COUNT count, total, i, found = 0;

	for (i = 0; i < MAX_ADAPTERS; i++)
		list[i] = &info[i];
	ASSERT_OK(test, dat_registry_list_providers(MAX_ADAPTERS, &total, list));
	for (i = 0; i < total; i++) {
		found += !strcmp(info[i].ia_name, fx(test)->ia_attr.adapter_name);
		KUNIT_EXPECT_EQ(test, info[i].dapl_version_major, 2);
		KUNIT_EXPECT_EQ(test, info[i].dapl_version_minor, 0);
		KUNIT_EXPECT_TRUE(test, info[i].is_thread_safe);
	}
	KUNIT_EXPECT_EQ(test, found, 1);

	count = -1;
	EXPECT_RET(test, dat_registry_list_providers(total - 1, &count, list),
		   FAILS(INVALID_PARAMETER));
	KUNIT_EXPECT_EQ(test, count, total);
	count = -1;
	EXPECT_RET(test, dat_registry_list_providers(total, &count, NULL),
		   FAILS(INVALID_PARAMETER));
	KUNIT_EXPECT_EQ(test, count, total);
	EXPECT_RET(test, dat_registry_list_providers(total, NULL, list),
		   BAD_ARG(2));
	list[0] = NULL;
	EXPECT_RET(test, dat_registry_list_providers(total, &count, list),
		   FAILS(INVALID_PARAMETER));
}

static void adapters_are_unrelated(struct kunit *test)
{
	DAT_HA_RELATIONSHIP related = DAT_HA_UNKNOWN;
	char *name = fx_adapter;

	EXPECT_OK(test, dat_registry_providers_related(name, name, &related));
	KUNIT_EXPECT_EQ(test, related, DAT_HA_FALSE);
	EXPECT_RET(test, dat_registry_providers_related("none", name, &related),
		   FAILS(PROVIDER_NOT_FOUND));
	EXPECT_RET(test, dat_registry_providers_related(name, "none", &related),
		   FAILS(PROVIDER_NOT_FOUND));
	EXPECT_RET(test, dat_registry_providers_related(NULL, name, &related),
		   BAD_ARG(1));
	EXPECT_RET(test, dat_registry_providers_related(name, NULL, &related),
		   BAD_ARG(2));
	EXPECT_RET(test, dat_registry_providers_related(name, name, NULL),
		   BAD_ARG(3));
}

static DAT_RETURN open_and_close(char *name, u32 major, u32 minor,
				 DAT_BOOLEAN thread_safety)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	return dat_ia_openv(name, 1, &async_evd, &ia, major, minor,
			    thread_safety) ?:
	       dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG);
}

static void opens_by_name(struct kunit *test)
{
	static const struct {
		const char *suffix;
		DAT_RETURN ret;
	} rows[] = {
		{ "", DAT_SUCCESS },
		{ ":1", DAT_SUCCESS },
		{ "\n", DAT_SUCCESS },
		{ ":0", NOT_FOUND(NAME_NOT_REGISTERED) },
		{ ":99", NOT_FOUND(NAME_NOT_REGISTERED) },
		{ ":x", NOT_FOUND(NAME_NOT_REGISTERED) },
		{ "x", NOT_FOUND(NAME_NOT_REGISTERED) },
	};
	char *name = fx_alloc(test, DAT_NAME_MAX_LENGTH + 1);
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		snprintf(name, DAT_NAME_MAX_LENGTH, "%s%s", fx_adapter,
			 rows[i].suffix);
		KUNIT_EXPECT_EQ_MSG(test, open_and_close(name, 2, 0, DAT_TRUE),
				    rows[i].ret, "for '%s'", name);
	}
	EXPECT_RET(test, open_and_close("", 2, 0, DAT_TRUE),
		   NOT_FOUND(NAME_NOT_REGISTERED));
	snprintf(name, DAT_NAME_MAX_LENGTH, " %s ", fx_adapter);
	string_upper(name, name);
	EXPECT_OK(test, open_and_close(name, 2, 0, DAT_TRUE));
	memset(name, 'a', DAT_NAME_MAX_LENGTH - 1);
	EXPECT_RET(test, open_and_close(name, 2, 0, DAT_TRUE),
		   NOT_FOUND(NAME_NOT_REGISTERED));
	memset(name, 'a', DAT_NAME_MAX_LENGTH);
	EXPECT_RET(test, open_and_close(name, 2, 0, DAT_TRUE), BAD_ARG(1));
}

static void open_checks_arguments(struct kunit *test)
{
	DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia = DAT_HANDLE_NULL;
	char *name = fx_adapter;

	EXPECT_OK(test, open_and_close(name, 2, 0, DAT_FALSE));
	EXPECT_RET(test, open_and_close(name, 1, 0, DAT_TRUE),
		   NOT_FOUND(MAJOR_NOT_FOUND));
	EXPECT_RET(test, open_and_close(name, 2, 1, DAT_TRUE),
		   NOT_FOUND(MINOR_NOT_FOUND));
	EXPECT_RET(test, dat_ia_open(NULL, 1, &evd, &ia), BAD_ARG(1));
	EXPECT_RET(test, dat_ia_open(name, 0, &evd, &ia), BAD_ARG(2));
	EXPECT_RET(test, dat_ia_open(name, fx(test)->ia_attr.max_evd_qlen + 1, &evd, &ia),
		   NO_RESOURCE(TEVD));
	EXPECT_RET(test, dat_ia_open(name, 1, NULL, &ia), BAD_ARG(3));
	EXPECT_RET(test, dat_ia_open(name, 1, &evd, NULL), BAD_ARG(4));
	KUNIT_EXPECT_NULL(test, evd);

	evd = fx(test)->pz;
	EXPECT_RET(test, dat_ia_open(name, 1, &evd, &ia), BAD_HANDLE(EVD_ASYNC));
	evd = fx_evd(test, 1, DAT_EVD_DTO_FLAG);
	EXPECT_RET(test, dat_ia_open(name, 1, &evd, &ia), BAD_HANDLE(EVD_ASYNC));
	KUNIT_EXPECT_NULL(test, ia);
}

static DAT_EVD_HANDLE async_evd_of(struct kunit *test, DAT_IA_HANDLE ia)
{
	DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;

	ASSERT_OK(test, dat_ia_query(ia, &evd, 0, NULL, 0, NULL));
	return evd;
}

/* An empty SRQ is below any low watermark. */
static DAT_SRQ_HANDLE raise_async_event(struct kunit *test, DAT_IA_HANDLE ia)
{
	DAT_SRQ_ATTR attr = { 4, 1 };
	DAT_SRQ_HANDLE srq;
	DAT_PZ_HANDLE pz;

	if (!fx(test)->provider_attr.srq_supported)
		kunit_skip(test, "without SRQs, no call makes an async event");
	ASSERT_OK(test, dat_pz_create(ia, &pz));
	ASSERT_OK(test, dat_srq_create(ia, pz, &attr, &srq));
	ASSERT_OK(test, dat_srq_set_lw(srq, 1));
	return srq;
}

static void expect_event_about(struct kunit *test, DAT_HANDLE handle, DAT_EVD_HANDLE evd)
{
	const DAT_EVENT *event = fx_next(test, evd);

	KUNIT_EXPECT_PTR_EQ(test, handle, event->event_data.asynch_error_event_data.dat_handle);
}

static void expect_async_event(struct kunit *test, DAT_IA_HANDLE ia,
			       DAT_EVD_HANDLE evd)
{
	expect_event_about(test, raise_async_event(test, ia), evd);
}

static void own_async_evd(struct kunit *test)
{
	DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia = fx_open(test, &evd);
	DAT_EVD_PARAM param;

	KUNIT_EXPECT_PTR_EQ(test, async_evd_of(test, ia), evd);
	ASSERT_OK(test, dat_evd_query(evd, DAT_EVD_FIELD_ALL, &param));
	KUNIT_EXPECT_PTR_EQ(test, param.ia_handle, ia);
	KUNIT_EXPECT_GE(test, param.evd_qlen, FX_DEPTH);
	KUNIT_EXPECT_EQ(test, param.upcall_policy, DAT_UPCALL_DISABLE);
	KUNIT_EXPECT_TRUE(test, param.evd_flags & DAT_EVD_ASYNC_FLAG);
	EXPECT_RET(test, dat_evd_free(evd), BAD_STATE(EVD_IN_USE));
	EXPECT_OK(test, dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG));
	EXPECT_RET(test, dat_evd_free(evd), FAILS(INVALID_HANDLE));
}

static void shared_async_evd(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx(test)->async_evd;
	DAT_IA_HANDLE borrower;

	ASSERT_OK(test, dat_ia_open(fx_adapter, 0, &evd, &borrower));
	fx_close_at_exit(test, borrower);
	KUNIT_EXPECT_PTR_EQ(test, evd, fx(test)->async_evd);
	KUNIT_EXPECT_PTR_EQ(test, async_evd_of(test, borrower), evd);
	expect_async_event(test, borrower, evd);
	ASSERT_OK(test, dat_ia_close(borrower, DAT_CLOSE_ABRUPT_FLAG));
	expect_async_event(test, fx(test)->ia, evd);
}

static void consumer_evd_as_async_evd(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, 4, DAT_EVD_DEFAULT_FLAG);
	DAT_IA_HANDLE borrower;

	/* The flag alone brings no async events. */
	expect_async_event(test, fx(test)->ia, fx(test)->async_evd);
	fx_expect_empty(test, evd);

	borrower = fx_open(test, &evd);
	expect_async_event(test, borrower, evd);
	EXPECT_RET(test, dat_evd_free(evd), BAD_STATE(EVD_IN_USE));
	ASSERT_OK(test, dat_ia_close(borrower, DAT_CLOSE_ABRUPT_FLAG));
	EXPECT_OK(test, dat_evd_free(evd));
}

static void async_evd_owner_closes_first(struct kunit *test)
{
	DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE owner = fx_open(test, &evd);
	DAT_IA_HANDLE borrower = fx_open(test, &evd);

	EXPECT_RET(test, dat_ia_close(owner, DAT_CLOSE_GRACEFUL_FLAG),
		   BAD_STATE(IA_IN_USE));
	ASSERT_OK(test, dat_ia_close(owner, DAT_CLOSE_ABRUPT_FLAG));
	KUNIT_EXPECT_PTR_EQ(test, async_evd_of(test, borrower),
			    DAT_EVD_OUT_OF_SCOPE);
	raise_async_event(test, borrower);
	EXPECT_OK(test, dat_ia_close(borrower, DAT_CLOSE_ABRUPT_FLAG));
}

static void no_async_evd(struct kunit *test)
{
	DAT_EVD_HANDLE evd = DAT_EVD_ASYNC_EXISTS;
	DAT_IA_HANDLE ia = fx_open(test, &evd);

	KUNIT_EXPECT_PTR_EQ(test, async_evd_of(test, ia), DAT_EVD_OUT_OF_SCOPE);
	raise_async_event(test, ia);
	EXPECT_OK(test, dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
}

static void full_async_evd_merges_events(struct kunit *test)
{
	DAT_SRQ_HANDLE busy, quiet;
	DAT_EVD_HANDLE evd;
	DAT_IA_HANDLE ia;
	int i;

	evd = fx_evd(test, 2, DAT_EVD_ASYNC_FLAG | DAT_EVD_SOFTWARE_FLAG);
	ia = fx_open(test, &evd);
	busy = raise_async_event(test, ia);
	for (i = 0; i < 10; i++)
		ASSERT_OK(test, dat_srq_set_lw(busy, 1));
	quiet = raise_async_event(test, ia);
	EXPECT_RET(test, fx_post_se(evd, 0), FAILS(QUEUE_FULL));

	/* Two found room, and the rest became one. */
	for (i = 0; i < 3; i++)
		expect_event_about(test, busy, evd);
	expect_event_about(test, quiet, evd);
	fx_expect_empty(test, evd);

	ASSERT_OK(test, dat_srq_set_lw(busy, 1));
	expect_event_about(test, busy, evd);
	EXPECT_OK(test, fx_post_se(evd, 0));
}

static void graceful_close_needs_objects_freed(struct kunit *test)
{
	DAT_IA_HANDLE ia = fx(test)->ia;
	DAT_RETURN in_use = BAD_STATE(IA_IN_USE);
	DAT_LMR_CONTEXT key;
	DAT_HANDLE handle;

	EXPECT_RET(test, dat_ia_close(ia, 2), BAD_ARG(2));
	ASSERT_RET(test, dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG), in_use);
	ASSERT_OK(test, dat_pz_free(fx(test)->pz));

	handle = fx_evd(test, 1, DAT_EVD_SOFTWARE_FLAG);
	ASSERT_RET(test, dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG), in_use);
	EXPECT_OK(test, fx_post_se(handle, 1));
	ASSERT_OK(test, dat_evd_free(handle));

	ASSERT_OK(test, dat_ep_create(ia, NULL, NULL, NULL, NULL, NULL, &handle));
	ASSERT_RET(test, dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG), in_use);
	ASSERT_OK(test, dat_ep_free(handle));

	ASSERT_OK(test, dat_ia_reserved_lmr(ia, &handle, &key));
	EXPECT_OK(test, dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG));
	EXPECT_RET(test, dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG),
		   BAD_HANDLE(IA));
}

static void graceful_close_rejects_requests(struct kunit *test)
{
	struct fx_end *client = fx_end(test, NULL);
	struct fx_listener *listener;
	DAT_EVENT_NUMBER number;
	DAT_CR_HANDLE cr;

	fx_switch_ia(test);
	listener = fx_listen(test);
	cr = fx_request(test, client, listener);
	ASSERT_OK(test, dat_psp_free(listener->psp));
	ASSERT_OK(test, dat_evd_free(listener->evd));
	ASSERT_OK(test, dat_pz_free(fx(test)->pz));
	ASSERT_OK(test, dat_ia_close(fx(test)->ia, DAT_CLOSE_GRACEFUL_FLAG));

	EXPECT_RET(test, dat_cr_reject(cr, 0, NULL), BAD_HANDLE(CR));
	number = fx_next(test, client->connect_evd)->event_number;
	KUNIT_EXPECT_TRUE(test, number == DAT_CONNECTION_EVENT_PEER_REJECTED ||
			  number == DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

static void abrupt_close_ends_connections(struct kunit *test)
{
	struct fx_buf *survivor_buf = fx_buf(test, 8, FX_LOCAL);
	struct fx_end *survivor = fx_end(test, NULL);
	struct fx_end *victim;
	struct fx_buf *buf;

	fx_switch_ia(test);
	victim = fx_end(test, NULL);
	buf = fx_buf(test, 8, FX_REMOTE);
	fx_connect(test, survivor, victim);
	ASSERT_OK(test, fx_recv(victim->ep, fx_local(buf, 0, 8), 1));
	ASSERT_OK(test, fx_recv(survivor->ep, fx_local(survivor_buf, 0, 8), 2));

	ASSERT_OK(test, dat_ia_close(fx(test)->ia, DAT_CLOSE_ABRUPT_FLAG));
	fx_wait_down(test, survivor);
	fx_wait_flushed(test, survivor->recv_evd, 2);
}

static void query_checks_arguments(struct kunit *test)
{
	DAT_PROVIDER_ATTR *provider = fx_alloc(test, sizeof(*provider));
	DAT_IA_ATTR *attr = fx_alloc(test, sizeof(*attr));
	DAT_IA_HANDLE ia = fx(test)->ia;

	EXPECT_OK(test, dat_ia_query(ia, NULL, 0, NULL, 0, NULL));
	EXPECT_RET(test, dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL + 1, attr, 0,
				      NULL), BAD_ARG(3));
	EXPECT_RET(test, dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, NULL, 0, NULL),
		   BAD_ARG(4));
	EXPECT_RET(test, dat_ia_query(ia, NULL, 0, NULL,
				      DAT_PROVIDER_FIELD_ALL + 1, provider),
		   BAD_ARG(5));
	EXPECT_RET(test, dat_ia_query(ia, NULL, 0, NULL, DAT_PROVIDER_FIELD_ALL,
				      NULL), BAD_ARG(6));
}

/* The suites of each feature check that these claims, and the limits, hold. */
static void query_describes_the_provider(struct kunit *test)
{
	const DAT_PROVIDER_ATTR *provider = &fx(test)->provider_attr;
	const DAT_IA_ATTR *attr = &fx(test)->ia_attr;
	bool srq = !fx_is_odd("no_srq");
	int i, j;

	KUNIT_EXPECT_STREQ(test, &attr->adapter_name[0], fx_adapter);
	KUNIT_EXPECT_EQ(test, attr->ia_address_ptr->sa_family, AF_INET);
	KUNIT_EXPECT_TRUE(test, attr->zb_supported && attr->reserved_lmr_supported);
	KUNIT_EXPECT_TRUE(test, attr->max_eps > 0 && attr->max_evds > 0 &&
			  attr->max_pzs > 0 && attr->max_lmrs > 0 &&
			  attr->max_rmrs > 0);
	KUNIT_EXPECT_EQ(test, attr->max_srqs > 0 && attr->max_ep_per_srq > 0, srq);
	KUNIT_EXPECT_GE(test, attr->max_rdma_read_in,
			attr->max_rdma_read_per_ep_in);
	KUNIT_EXPECT_GE(test, attr->max_rdma_read_out,
			attr->max_rdma_read_per_ep_out);

	KUNIT_EXPECT_EQ(test, provider->dapl_version_major, 2);
	KUNIT_EXPECT_EQ(test, provider->dapl_version_minor, 0);
	KUNIT_EXPECT_EQ(test, provider->iov_ownership_on_return, DAT_IOV_CONSUMER);
	KUNIT_EXPECT_EQ(test, provider->ep_creator, DAT_PSP_CREATES_EP_IFASKED);
	KUNIT_EXPECT_GE(test, provider->max_private_data_size, 56);
	KUNIT_EXPECT_TRUE(test, provider->is_thread_safe &&
			  provider->is_interrupt_safe &&
			  provider->fmr_supported);
	KUNIT_EXPECT_EQ(test, provider->srq_supported && provider->srq_watermarks_supported, srq);
	KUNIT_EXPECT_FALSE(test, provider->supports_multipath ||
			   provider->ha_supported);
	KUNIT_EXPECT_EQ(test, provider->lmr_mem_types_supported,
			DAT_MEM_TYPE_LMR | DAT_MEM_TYPE_PHYSICAL |
			DAT_MEM_TYPE_PLATFORM | DAT_MEM_TYPE_IA |
			DAT_MEM_TYPE_PHYSICAL_VAR_PAGES);
	for (i = 0; i < 6; i++)
		for (j = 0; j < 6; j++)
			KUNIT_EXPECT_TRUE(test,
					  provider->evd_stream_merging_supported[i][j]);
}

static void port_is_that_of_the_name(struct kunit *test)
{
	struct net_device *netdev;
	struct dat_ia_port port;
	struct device *parent;

	ASSERT_OK(test, dat_ia_query_port(fx(test)->ia, &port));
	KUNIT_EXPECT_STREQ(test, &port.device_name[0], fx_adapter);
	KUNIT_EXPECT_EQ(test, port.number, 1);
	KUNIT_EXPECT_NOT_NULL(test, memchr_inv(port.gid, 0, sizeof(port.gid)));
	KUNIT_EXPECT_NE(test, be64_to_cpu(port.node_guid), 0);
	rcu_read_lock();
	netdev = dev_get_by_name_rcu(&init_net, "net0");
	parent = netdev ? netdev->dev.parent : NULL;
	rcu_read_unlock();
	KUNIT_EXPECT_PTR_EQ(test, port.hardware, parent);
	EXPECT_RET(test, dat_ia_query_port(fx(test)->ia, NULL), BAD_ARG(2));
}

static void limits_describe_the_transport(struct kunit *test)
{
	const struct dat_ia_limits *limits = &fx(test)->limits;
	u32 lossless = DAT_IA_CAP_IMMEDIATE | DAT_IA_CAP_RNR_RETRY;

	KUNIT_EXPECT_EQ(test, limits->capabilities & lossless,
			fx(test)->iwarp ? 0 : lossless);
	KUNIT_EXPECT_GE(test, limits->max_connect_data,
			fx(test)->provider_attr.max_private_data_size);
	KUNIT_EXPECT_GE(test, limits->max_accept_data, 196);
	KUNIT_EXPECT_GE(test, limits->max_reject_data, 148);
	KUNIT_EXPECT_GE(test, limits->max_segment_size, PAGE_SIZE);
	EXPECT_RET(test, dat_ia_query_limits(fx(test)->ia, NULL), BAD_ARG(2));
}

/* The columns of Documentation/devices.rst */
static void software_devices_are_as_documented(struct kunit *test)
{
	const struct dat_ia_limits *limits = &fx(test)->limits;
	const DAT_IA_ATTR *attr = &fx(test)->ia_attr;
	bool siw = fx(test)->iwarp;

	if (strcmp(fx_adapter, siw ? "siw0" : "rxe0"))
		kunit_skip(test, "the manual has figures only for bare rxe and siw");
	KUNIT_EXPECT_EQ(test, limits->capabilities, siw ? 0 : DAT_IA_CAP_IMMEDIATE |
			DAT_IA_CAP_ATOMICS | DAT_IA_CAP_RNR_RETRY | DAT_IA_CAP_SOLICITED_WAIT);
	KUNIT_EXPECT_FALSE(test, fx(test)->provider_attr.lmr_sync_req);
	KUNIT_EXPECT_EQ(test, limits->max_connect_data, siw ? 251 : 56);
	KUNIT_EXPECT_EQ(test, limits->max_accept_data, siw ? 251 : 196);
	KUNIT_EXPECT_EQ(test, limits->max_reject_data, siw ? 251 : 148);
	KUNIT_EXPECT_EQ(test, limits->max_key_pages, siw ? 256 : 512);
	KUNIT_EXPECT_EQ(test, attr->max_iov_segments_per_dto, siw ? 6 : 32);
	KUNIT_EXPECT_EQ(test, attr->max_iov_segments_per_rdma_write, siw ? 6 : 32);
	KUNIT_EXPECT_EQ(test, attr->max_iov_segments_per_rdma_read, siw ? 1 : 32);
	KUNIT_EXPECT_EQ(test, attr->max_rdma_read_per_ep_in, 128);
	KUNIT_EXPECT_EQ(test, attr->max_rdma_read_per_ep_out, 128);
}

static void pz_is_held_by_its_objects(struct kunit *test)
{
	DAT_RETURN in_use = BAD_STATE(PZ_IN_USE);
	DAT_PZ_HANDLE pz = fx(test)->pz;
	DAT_PZ_PARAM param;
	DAT_HANDLE handle;

	EXPECT_RET(test, dat_pz_create(fx(test)->ia, NULL), BAD_ARG(2));
	ASSERT_OK(test, dat_pz_query(pz, DAT_PZ_FIELD_ALL, &param));
	KUNIT_EXPECT_PTR_EQ(test, param.ia_handle, fx(test)->ia);

	handle = fx_end(test, NULL)->ep;
	ASSERT_RET(test, dat_pz_free(pz), in_use);
	ASSERT_OK(test, dat_ep_free(handle));

	handle = fx_buf(test, 8, FX_REMOTE)->lmr;
	ASSERT_RET(test, dat_pz_free(pz), in_use);
	ASSERT_OK(test, dat_lmr_free(handle));

	ASSERT_OK(test, dat_rmr_create(pz, &handle));
	ASSERT_RET(test, dat_pz_free(pz), in_use);
	ASSERT_OK(test, dat_rmr_free(handle));

	handle = fx_srq(test, 1);
	ASSERT_RET(test, dat_pz_free(pz), in_use);
	ASSERT_OK(test, dat_srq_free(handle));

	EXPECT_OK(test, dat_pz_free(pz));
	EXPECT_RET(test, dat_pz_free(pz), BAD_HANDLE(PZ));
}

static struct kunit_case ia_cases[] = {
	KUNIT_CASE(lists_the_adapter),
	KUNIT_CASE(adapters_are_unrelated),
	KUNIT_CASE(opens_by_name),
	KUNIT_CASE(open_checks_arguments),
	KUNIT_CASE(own_async_evd),
	KUNIT_CASE(shared_async_evd),
	KUNIT_CASE(consumer_evd_as_async_evd),
	KUNIT_CASE(async_evd_owner_closes_first),
	KUNIT_CASE(no_async_evd),
	KUNIT_CASE(full_async_evd_merges_events),
	KUNIT_CASE(graceful_close_needs_objects_freed),
	KUNIT_CASE(graceful_close_rejects_requests),
	KUNIT_CASE(abrupt_close_ends_connections),
	KUNIT_CASE(query_checks_arguments),
	KUNIT_CASE(query_describes_the_provider),
	KUNIT_CASE(limits_describe_the_transport),
	KUNIT_CASE(port_is_that_of_the_name),
	KUNIT_CASE(software_devices_are_as_documented),
	KUNIT_CASE(pz_is_held_by_its_objects),
	{}
};

FX_SUITE(ia, ia_cases);
