// SPDX-License-Identifier: GPL-2.0-only
/* An EP's PZ, EVDs and attributes: checking, applying and changing them. */
#include <linux/slab.h>

#include "dapl/core/evd_object.h"
#include "dapl/ep/attr.h"
#include "dapl/ep/events.h"
#include "dapl/ep/state.h"
#include "dapl/ep/worker.h"
#include "openib/limits.h"

#define DEFAULT_DEPTH		16
#define DEFAULT_SEGMENTS	4
#define DEFAULT_READS		4
#define MAX_NAMED_ATTRS		16

#define FIELD(name)		DAT_EP_FIELD_EP_ATTR_##name
#define NAMED_FIELDS		(FIELD(NUM_TRANSPORT_ATTR) | FIELD(TRANSPORT_SPECIFIC_ATTR) | \
				 FIELD(NUM_PROVIDER_ATTR) | FIELD(PROVIDER_SPECIFIC_ATTR))
#define MODIFIABLE_FIELDS	(FIELD(ALL) | DAT_EP_FIELD_PZ_HANDLE | \
				 DAT_EP_FIELD_RECV_EVD_HANDLE | DAT_EP_FIELD_REQUEST_EVD_HANDLE | \
				 DAT_EP_FIELD_CONNECT_EVD_HANDLE)

enum { RETRIES, RNR_RETRIES, TYPE_OF_SERVICE, SOURCE_PORT };

static const struct {
	const char *name;
	u16 max;
	s16 fallback;
} options[KDAPL_EP_OPTIONS] = {
	[RETRIES]		= { DAT_EP_ATTR_RETRY_COUNT, KDAPL_MAX_RETRIES, KDAPL_MAX_RETRIES },
	[RNR_RETRIES]		= { DAT_EP_ATTR_RNR_RETRY_COUNT, 7, 7 },
	[TYPE_OF_SERVICE]	= { DAT_EP_ATTR_TYPE_OF_SERVICE, U8_MAX, -1 },
	[SOURCE_PORT]		= { DAT_EP_ATTR_SOURCE_PORT, U16_MAX, 0 },
};

/* The default depths depend on the EVDs, so set those in @config first. */
void kdapl_ep_config_defaults(const struct kdapl_ia *ia, struct kdapl_ep_config *config)
{
	const DAT_IA_ATTR *limit = &ia->attr;
	int segments = min(DEFAULT_SEGMENTS, limit->max_iov_segments_per_dto);

	config->attr = (DAT_EP_ATTR) {
		.max_message_size = limit->max_message_size,
		.max_rdma_size = limit->max_rdma_size,
		.max_recv_dtos = config->recv_evd ? DEFAULT_DEPTH : 0,
		.max_request_dtos = config->request_evd ? DEFAULT_DEPTH : 0,
		.max_recv_iov = segments,
		.max_request_iov = segments,
		.max_rdma_read_in = min(DEFAULT_READS, limit->max_rdma_read_per_ep_in),
		.max_rdma_read_out = min(DEFAULT_READS, limit->max_rdma_read_per_ep_out),
		.srq_soft_hw = DAT_HW_DEFAULT,
		.max_rdma_read_iov = min(segments, limit->max_iov_segments_per_rdma_read),
		.max_rdma_write_iov = segments,
	};
}

static bool ep_parse_option(struct kdapl_ep_config *config, const DAT_NAMED_ATTR *attr)
{
	char name[32], text[32];
	u16 value;
	int i;

	if (!attr->name || !attr->value || strscpy(name, attr->name, sizeof(name)) < 0 ||
	    strscpy(text, attr->value, sizeof(text)) < 0)
		return false;
	for (i = 0; i < KDAPL_EP_OPTIONS; i++) {
		if (strcasecmp(strim(name), options[i].name))
			continue;
		if (kstrtou16(strim(text), 0, &value) || value > options[i].max)
			return false;
		config->options[i] = value;
		return true;
	}
	return false;
}

/* Reads the named attributes, which still lie in the consumer's memory. */
DAT_RETURN kdapl_ep_parse_options(struct kdapl_ep_config *config, int position)
{
	const DAT_EP_ATTR *attr = &config->attr;
	int i;

	memset(config->options, -1, sizeof(config->options));
	if (attr->ep_provider_specific_count ||
	    (u32)attr->ep_transport_specific_count > MAX_NAMED_ATTRS ||
	    (attr->ep_transport_specific_count && !attr->ep_transport_specific))
		return BAD_ARG(position);
	for (i = 0; i < attr->ep_transport_specific_count; i++)
		if (!ep_parse_option(config, &attr->ep_transport_specific[i]))
			return BAD_ARG(position);
	return DAT_SUCCESS;
}

static void ep_format_options(struct kdapl_ep *ep)
{
	int i, count = 0;

	for (i = 0; i < KDAPL_EP_OPTIONS; i++) {
		if (ep->config.options[i] < 0)
			continue;
		snprintf(ep->named_values[i], sizeof(ep->named_values[i]), "%u",
			 (u16)ep->config.options[i]);
		ep->named[count++] = (DAT_NAMED_ATTR) { options[i].name, ep->named_values[i] };
	}
	ep->config.attr.ep_transport_specific_count = count;
	ep->config.attr.ep_transport_specific = count ? ep->named : NULL;
	ep->config.attr.ep_provider_specific = NULL;
}

static s32 ep_option(const struct kdapl_ep *ep, int which)
{
	return ep->config.options[which] < 0 ? options[which].fallback : ep->config.options[which];
}

void kdapl_ep_conn_params(const struct kdapl_ep *ep, struct kdapl_conn_params *params)
{
	*params = (struct kdapl_conn_params) {
		.reads_in = ep->config.attr.max_rdma_read_in,
		.reads_out = ep->config.attr.max_rdma_read_out,
		.retries = ep_option(ep, RETRIES),
		.rnr_retries = ep_option(ep, RNR_RETRIES),
		.tos = ep_option(ep, TYPE_OF_SERVICE),
		.source_port = ep_option(ep, SOURCE_PORT),
	};
}

static bool count_within(DAT_COUNT value, DAT_COUNT limit)
{
	return value >= 0 && value <= limit;
}

static bool ep_receives_valid(const struct kdapl_ep *ep, const struct kdapl_ep_config *config)
{
	const DAT_IA_ATTR *limit = &ep->object.ia->attr;
	const DAT_EP_ATTR *attr = &config->attr;

	if (attr->recv_completion_flags & ~(KDAPL_QUIET | KDAPL_SOLICITED |
					    DAT_COMPLETION_EVD_THRESHOLD_FLAG) ||
	    !count_within(attr->max_recv_dtos, limit->max_dto_per_ep))
		return false;
	if (ep->srq_ep.srq)
		return config->recv_evd && config->pz == ep->srq_ep.srq->pz &&
		       attr->srq_soft_hw >= DAT_WATERMARK_INFINITE;
	return !config->recv_evd == !attr->max_recv_dtos &&
	       count_within(attr->max_recv_iov, limit->max_iov_segments_per_dto);
}

static u32 ep_request_depth(const struct kdapl_ep_config *config)
{
	return config->request_evd ? config->attr.max_request_dtos + config->sg_slots : 0;
}

static bool ep_requests_fit(const struct kdapl_ia *ia, const struct kdapl_ep_config *config)
{
	const DAT_EP_ATTR *attr = &config->attr;
	u32 segments = max3(attr->max_request_iov, attr->max_rdma_read_iov,
			    attr->max_rdma_write_iov);

	return ep_request_depth(config) <= ia->attr.max_dto_per_ep &&
	       kdapl_hca_send_queue_fits(&ia->hca, ep_request_depth(config),
					 max(segments, config->sg.write_segments));
}

static bool ep_requests_valid(const struct kdapl_ep *ep, const struct kdapl_ep_config *config)
{
	const DAT_IA_ATTR *limit = &ep->object.ia->attr;
	const DAT_EP_ATTR *attr = &config->attr;

	return !(attr->request_completion_flags &
		 ~(KDAPL_SUPPRESS | KDAPL_SOLICITED | KDAPL_QUIET | KDAPL_FENCE |
		   DAT_COMPLETION_EVD_THRESHOLD_FLAG | DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG)) &&
	       !config->request_evd == !attr->max_request_dtos &&
	       attr->max_message_size <= limit->max_message_size &&
	       attr->max_rdma_size <= limit->max_rdma_size &&
	       count_within(attr->max_request_dtos, limit->max_dto_per_ep) &&
	       count_within(attr->max_request_iov, limit->max_iov_segments_per_dto) &&
	       count_within(attr->max_rdma_read_in, limit->max_rdma_read_per_ep_in) &&
	       count_within(attr->max_rdma_read_out, limit->max_rdma_read_per_ep_out) &&
	       count_within(attr->max_rdma_read_iov, limit->max_iov_segments_per_rdma_read) &&
	       count_within(attr->max_rdma_write_iov, limit->max_iov_segments_per_rdma_write) &&
	       ep_requests_fit(ep->object.ia, config);
}

/* Counts one more queue, unless the EVD's other queues have a different notification @mode. */
static bool evd_add_queue(struct kdapl_evd_object *evd_obj, DAT_COMPLETION_FLAGS mode)
{
	if (!evd_obj)
		return true;
	if (evd_obj->queues && evd_obj->queue_mode != mode)
		return false;
	evd_obj->queues++;
	evd_obj->queue_mode = mode;
	kdapl_evd_set_solicited_only(&evd_obj->evd, mode & KDAPL_SOLICITED);
	return true;
}

static void evd_remove_queue(struct kdapl_evd_object *evd_obj)
{
	if (evd_obj)
		evd_obj->queues--;
}

static bool ep_config_join_evds(const struct kdapl_ep_config *config)
{
	const DAT_EP_ATTR *attr = &config->attr;

	if (!evd_add_queue(config->recv_evd,
			   attr->recv_completion_flags & (KDAPL_QUIET | KDAPL_SOLICITED)))
		return false;
	if (evd_add_queue(config->request_evd, attr->request_completion_flags & KDAPL_QUIET))
		return true;
	evd_remove_queue(config->recv_evd);
	return false;
}

void kdapl_ep_config_leave_evds(const struct kdapl_ep_config *config)
{
	evd_remove_queue(config->recv_evd);
	evd_remove_queue(config->request_evd);
}

static void ep_config_get(const struct kdapl_ep_config *config)
{
	kdapl_use(config->pz);
	kdapl_use(config->recv_evd);
	kdapl_use(config->request_evd);
	kdapl_use(config->connect_evd);
}

void kdapl_ep_config_put(const struct kdapl_ep_config *config)
{
	kdapl_unuse(config->pz);
	kdapl_unuse(config->recv_evd);
	kdapl_unuse(config->request_evd);
	kdapl_unuse(config->connect_evd);
}

static int ep_alloc_queues(const struct kdapl_ep *ep, const struct kdapl_ep_config *config,
			   struct kdapl_queue_attr *requests, struct kdapl_queue_attr *receives)
{
	const DAT_EP_ATTR *attr = &config->attr;

	*requests = (struct kdapl_queue_attr) {
		.depth = ep_request_depth(config),
		.forbidden_flags = ~attr->request_completion_flags & KDAPL_QUIET,
		.max_segments = attr->max_request_iov,
		.max_read_segments = attr->max_rdma_read_iov,
		.max_write_segments = attr->max_rdma_write_iov,
		.max_message_size = attr->max_message_size,
		.max_rdma_size = attr->max_rdma_size,
		.signal_interval = ep->object.ia->hca.quirks & KDAPL_SIGNAL_ALL ? 1 : 0,
		.max_reads = attr->max_rdma_read_out,
		.pz = config->pz,
		.evd = config->request_evd ? &config->request_evd->evd : NULL,
		.sg = config->sg,
	};
	*receives = (struct kdapl_queue_attr) {};
	if (!ep->srq_ep.srq)
		*receives = (struct kdapl_queue_attr) {
			.depth = attr->max_recv_dtos,
			.forbidden_flags = ~attr->recv_completion_flags & KDAPL_QUIET,
			.max_segments = attr->max_recv_iov,
			.max_message_size = U32_MAX,
			.pz = config->pz,
			.evd = config->recv_evd ? &config->recv_evd->evd : NULL,
		};
	return kdapl_queue_alloc_wqes(requests, ep->object.handle) ?:
	       kdapl_queue_alloc_wqes(receives, ep->object.handle);
}

static bool ep_config_has_evd(const struct kdapl_ep_config *config,
			      const struct kdapl_evd_object *evd)
{
	return evd == config->recv_evd || evd == config->request_evd || evd == config->connect_evd;
}

/* Whether the backlog of @evd lies partly in the EP's WQEs, which are about to be replaced */
static bool ep_in_backlog(struct kdapl_ep *ep, const struct kdapl_evd_object *evd)
{
	return (evd == ep->config.request_evd && kdapl_queue_in_backlog(&ep->requests)) ||
	       (evd == ep->config.recv_evd && kdapl_queue_in_backlog(&ep->receives));
}

/* Drops ep->lock. With @withdraw, the EP's own events go too. */
static void ep_sweep_evd(struct kdapl_ep *ep, struct kdapl_evd *evd, bool withdraw)
	__must_hold(&ep->lock)
{
	ep->purging = true;
	spin_unlock_irq(&ep->lock);
	if (withdraw)
		kdapl_ep_withdraw(ep, evd);
	kdapl_evd_sweep(evd);
	spin_lock_irq(&ep->lock);
	ep->purging = false;
}

/*
 * Drops the EP's events from the EVDs that @config leaves, and from those whose backlog
 * points into the WQEs being replaced. Puts these EVDs into @purged. May drop ep->lock.
 */
static void ep_purge_evds(struct kdapl_ep *ep, const struct kdapl_ep_config *config,
			  struct kdapl_evd_object *purged[KDAPL_EP_EVDS])
	__must_hold(&ep->lock)
{
	struct kdapl_evd_object *evds[KDAPL_EP_EVDS], *evd;
	int count = kdapl_ep_list_evds(&ep->config, evds);

	while (count--) {
		evd = evds[count];
		if (ep_config_has_evd(config, evd)) {
			/* The ring may be full only of what others have withdrawn. */
			if (ep_in_backlog(ep, evd))
				ep_sweep_evd(ep, &evd->evd, false);
			if (!ep_in_backlog(ep, evd))
				continue;
		}
		purged[count] = evd;
		kdapl_object_get(&evd->object);
		kdapl_object_pin(&ep->object, kdapl_cno_may_sleep(&evd->evd.cno));
		ep_sweep_evd(ep, &evd->evd, true);
	}
}

static void ep_await_upcalls_of_kind(struct kdapl_ep *ep,
				     struct kdapl_evd_object *purged[KDAPL_EP_EVDS], bool may_sleep)
{
	int i;

	for (i = 0; i < KDAPL_EP_EVDS; i++) {
		if (!purged[i] || kdapl_cno_may_sleep(&purged[i]->evd.cno) != may_sleep)
			continue;
		kdapl_evd_wait_upcall_if_safe(&purged[i]->evd);
		kdapl_object_unpin(&ep->object, may_sleep);
		kdapl_object_put(&purged[i]->object);
		purged[i] = NULL;
	}
}

/* A free knows of these upcalls only by the pins of ep_purge_evds(). May drop ia->mutex. */
static void ep_await_upcalls(struct kdapl_ep *ep, struct kdapl_evd_object *purged[KDAPL_EP_EVDS])
{
	if (!memchr_inv(purged, 0, KDAPL_EP_EVDS * sizeof(*purged)))
		return;
	kdapl_ia_unlock(ep->object.ia);
	/* A sleeping upcall may be in a free that waits for the softirq pins. */
	ep_await_upcalls_of_kind(ep, purged, false);
	ep_await_upcalls_of_kind(ep, purged, true);
	kdapl_ia_lock(ep->object.ia);
}

static void ep_assign_producers(struct kdapl_ep *ep)
{
	struct kdapl_evd_object *evds[KDAPL_EP_EVDS];
	int count = kdapl_ep_list_evds(&ep->config, evds);

	while (count--)
		if (!kdapl_ep_producer(ep, &evds[count]->evd))
			WRITE_ONCE(kdapl_ep_producer(ep, NULL)->evd, &evds[count]->evd);
}

/* Receives in the old PZ cannot be used in the new one. */
static void ep_fail_receives(struct kdapl_ep *ep)
{
	if (!kdapl_queue_outstanding(&ep->receives))
		return;
	kdapl_wqe_fail(kdapl_queue_wqe(&ep->receives, ep->receives.tail),
		       DAT_DTO_ERR_LOCAL_PROTECTION);
	kdapl_ep_flush_receives(ep);
}

/* With new receives refused: whether the change can be made */
static DAT_RETURN ep_check_change(struct kdapl_ep *ep, const struct kdapl_ep_config *config,
				  const struct kdapl_queue_attr *receives, int position)
{
	bool fits;

	/* Flushes of the last connection are still with the worker. */
	if (kdapl_queue_outstanding(&ep->requests) || READ_ONCE(ep->receives.nr_to_flush))
		return BAD_STATE(EP_NOTREADY);
	if (!kdapl_queue_outstanding(&ep->receives) || config->pz != ep->config.pz)
		return DAT_SUCCESS;
	if (config->attr.recv_completion_flags != ep->config.attr.recv_completion_flags)
		return kdapl_ep_state_error(ep->state);
	spin_lock(&ep->receives.lock);
	fits = kdapl_queue_fits(&ep->receives, receives);
	spin_unlock(&ep->receives.lock);
	return fits ? DAT_SUCCESS : BAD_ARG(position);
}

static void ep_resize_queue(struct kdapl_queue *queue, struct kdapl_queue_attr *attr)
{
	spin_lock(&queue->lock);
	kdapl_queue_resize(queue, attr);
	spin_unlock(&queue->lock);
}

static void ep_apply_config(struct kdapl_ep *ep, const struct kdapl_ep_config *config,
			    struct kdapl_queue_attr *requests, struct kdapl_queue_attr *receives)
{
	struct kdapl_ep_config old = ep->config;

	ep_resize_queue(&ep->requests, requests);
	ep_resize_queue(&ep->receives, receives);

	ep_config_get(config);
	ep->config = *config;
	ep_assign_producers(ep);
	list_del_init(&ep->pz_link);
	if (config->pz)
		list_add_tail(&ep->pz_link, &config->pz->eps);
	ep_format_options(ep);
	kdapl_ep_config_put(&old);
	if (ep->srq_ep.srq && (!old.pz || config->attr.srq_soft_hw != old.attr.srq_soft_hw))
		WRITE_ONCE(ep->srq_ep.soft_watermark, config->attr.srq_soft_hw ?: DAT_HW_DEFAULT);
}

/*
 * All or nothing, in one of the @allowed_states. The attributes are argument
 * @position of the call. If the EP had EVDs, it may drop ia->mutex at the end.
 */
DAT_RETURN kdapl_ep_configure(struct kdapl_ep *ep, const struct kdapl_ep_config *config,
			      u32 allowed_states, int position)
{
	struct kdapl_evd_object *purged[KDAPL_EP_EVDS] = {};
	struct kdapl_queue_attr requests, receives;
	DAT_RETURN ret = BAD_ARG(position);
	bool joined;

	if (config->attr.qos != DAT_QOS_BEST_EFFORT)
		return FAILURE(MODEL_NOT_SUPPORTED);
	if (config->attr.service_type != DAT_SERVICE_TYPE_RC || !ep_receives_valid(ep, config) ||
	    !ep_requests_valid(ep, config))
		return BAD_ARG(position);
	if (ep_alloc_queues(ep, config, &requests, &receives)) {
		kvfree(requests.wqes);
		return OUT_OF(MEMORY);
	}

	kdapl_ep_config_leave_evds(&ep->config);
	joined = ep_config_join_evds(config);
	spin_lock_irq(&ep->lock);
	if (!(allowed_states & BIT(ep->state))) {
		ret = kdapl_ep_state_error(ep->state);
	} else if (joined) {
		kdapl_queue_set_mode(&ep->receives, BAD_STATE(EP_NOTREADY), false);
		ret = ep_check_change(ep, config, &receives, position);
		if (!ret) {
			if (config->pz != ep->config.pz)
				ep_fail_receives(ep);
			ep_purge_evds(ep, config, purged);
			ep_apply_config(ep, config, &requests, &receives);
		}
		kdapl_ep_update_queues(ep);
	}
	spin_unlock_irq(&ep->lock);

	if (ret && joined)
		kdapl_ep_config_leave_evds(config);
	if (ret)
		ep_config_join_evds(&ep->config);
	kvfree(requests.wqes);
	kvfree(receives.wqes);
	ep_await_upcalls(ep, purged);
	return ret;
}

static void ep_merge_attributes(DAT_EP_ATTR *attr, DAT_EP_PARAM_MASK mask, const DAT_EP_ATTR *from)
{
	/* The bits of the mask follow the order of the fields. */
#define MEMBER(name) offsetof(DAT_EP_ATTR, name)
	static const u8 offsets[] = {
		MEMBER(service_type), MEMBER(max_message_size), MEMBER(max_rdma_size), MEMBER(qos),
		MEMBER(recv_completion_flags), MEMBER(request_completion_flags),
		MEMBER(max_recv_dtos), MEMBER(max_request_dtos), MEMBER(max_recv_iov),
		MEMBER(max_request_iov), MEMBER(max_rdma_read_in), MEMBER(max_rdma_read_out),
		MEMBER(srq_soft_hw), MEMBER(max_rdma_read_iov), MEMBER(max_rdma_write_iov),
		MEMBER(ep_transport_specific_count), MEMBER(ep_transport_specific),
		MEMBER(ep_provider_specific_count), MEMBER(ep_provider_specific),
		sizeof(DAT_EP_ATTR),
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(offsets) - 1; i++)
		if (mask & FIELD(SERVICE_TYPE) << i)
			memcpy((u8 *)attr + offsets[i], (const u8 *)from + offsets[i],
			       offsets[i + 1] - offsets[i]);
}

/* @depth becomes the default when a queue gets an EVD, and 0 when it loses it. */
static bool ep_merge_evd(struct kdapl_ia *ia, struct kdapl_evd_object **evd_obj,
			 DAT_EVD_HANDLE handle, DAT_EVD_FLAGS streams, DAT_COUNT *depth)
{
	*evd_obj = kdapl_evd_find(ia, handle, streams);
	if (depth)
		*depth = *evd_obj ? *depth ?: DEFAULT_DEPTH : 0;
	return *evd_obj || !handle;
}

static bool ep_merge_handles(struct kdapl_ia *ia, struct kdapl_ep_config *config,
			     DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param)
{
	if (mask & DAT_EP_FIELD_PZ_HANDLE) {
		config->pz = kdapl_find_in(ia, param->pz_handle, PZ);
		if (!config->pz && param->pz_handle)
			return false;
	}
	return (!(mask & DAT_EP_FIELD_RECV_EVD_HANDLE) ||
		ep_merge_evd(ia, &config->recv_evd, param->recv_evd_handle, DAT_EVD_DTO_FLAG,
			     &config->attr.max_recv_dtos)) &&
	       (!(mask & DAT_EP_FIELD_REQUEST_EVD_HANDLE) ||
		ep_merge_evd(ia, &config->request_evd, param->request_evd_handle,
			     KDAPL_REQUEST_STREAMS, &config->attr.max_request_dtos)) &&
	       (!(mask & DAT_EP_FIELD_CONNECT_EVD_HANDLE) ||
		ep_merge_evd(ia, &config->connect_evd, param->connect_evd_handle,
			     DAT_EVD_CONNECTION_FLAG, NULL));
}

DAT_RETURN dat_ep_modify(DAT_EP_HANDLE ep_handle, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param)
{
	struct kdapl_ep *ep __free(kdapl_leave) = kdapl_enter(ep_handle, EP);
	u32 states = BIT(DAT_EP_STATE_UNCONNECTED);
	struct kdapl_ep_config config;

	if (!ep)
		return kdapl_result(BAD_HANDLE(EP));
	kdapl_ep_await_teardown(ep);
	if (kdapl_object_dying(&ep->object))
		return kdapl_result(BAD_HANDLE(EP));
	config = ep->config;
	if (mask & ~MODIFIABLE_FIELDS)
		return kdapl_result(BAD_ARG(2));
	if (!param || !ep_merge_handles(ep->object.ia, &config, mask, param))
		return kdapl_result(BAD_ARG(3));
	ep_merge_attributes(&config.attr, mask, &param->ep_attr);
	if (config.attr.qos != DAT_QOS_BEST_EFFORT ||
	    (mask & NAMED_FIELDS && kdapl_ep_parse_options(&config, 3)))
		return kdapl_result(BAD_ARG(3));

	if (!(mask & NAMED_FIELDS))
		states |= BIT(DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING);
	if (!(mask & (NAMED_FIELDS | DAT_EP_FIELD_PZ_HANDLE)))
		states = KDAPL_EP_MODIFIABLE_STATES;
	return kdapl_result(kdapl_ep_configure(ep, &config, states, 3));
}
EXPORT_SYMBOL_GPL(dat_ep_modify);
