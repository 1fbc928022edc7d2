// SPDX-License-Identifier: GPL-2.0-only
/* Carries out steps on this host. They may come from the peer, so nothing in them is trusted. */
#include "selftest.h"

#include <linux/hash.h>
#include <linux/in6.h>
#include <linux/mm.h>
#include <linux/nsproxy.h>
#include <net/ipv6.h>

#define DEPTH		16
#define LARGE_DEPTH	4096
#define MAX_SEGMENTS	32
#define COOKIE_SIZE	sizeof(__be64)
#define LOCAL_RIGHTS	(DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG)

static u8 pattern_byte(u32 position)
{
	return hash_32(position, 8);
}

static void side_notified(void *data, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	struct side_stream *stream = data;

	atomic_inc(&stream->notices);
	wake_up(&stream->wait);
}

static DAT_RETURN side_create_evds(struct side *side, bool polled)
{
	static const DAT_EVD_FLAGS flags[STREAMS] = {
		[STREAM_CONNECTION] = DAT_EVD_CONNECTION_FLAG,
		[STREAM_REQUEST] = DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG,
		[STREAM_RECEIVE] = DAT_EVD_DTO_FLAG,
		[STREAM_CR] = DAT_EVD_CR_FLAG,
	};
	DAT_RETURN ret = DAT_SUCCESS;
	int i;

	for (i = 0; i < STREAMS && !ret; i++) {
		struct side_stream *stream = &side->streams[i];
		const DAT_UPCALL_OBJECT upcall = { stream, side_notified };

		init_waitqueue_head(&stream->wait);
		atomic_set(&stream->notices, 0);
		stream->polled = polled && (i == STREAM_REQUEST || i == STREAM_RECEIVE);
		ret = dat_evd_kcreate_ex(side->ia, DEPTH, DAT_UPCALL_NOTIFY, &upcall, flags[i],
					 stream->polled ? DAT_EVD_CONTEXT_POLLED :
							  DAT_EVD_CONTEXT_SOFTIRQ,
					 DAT_COMP_VECTOR_ANY, &stream->evd);
	}
	return ret;
}

static DAT_RETURN side_create_ep(struct side *side, u32 flags)
{
	int depth = flags & SIDE_LARGE ? min(side->attr.max_dto_per_ep, LARGE_DEPTH) : DEPTH;
	const struct side_stream *streams = side->streams;
	DAT_SRQ_ATTR srq = { .max_recv_dtos = DEPTH, .max_recv_iov = 1 };
	DAT_EP_ATTR attr = {
		.service_type = DAT_SERVICE_TYPE_RC,
		.max_message_size = BUFFER_SIZE,
		.max_rdma_size = BUFFER_SIZE,
		.recv_completion_flags = flags & SIDE_SOLICITED ?
					 DAT_COMPLETION_SOLICITED_WAIT_FLAG : 0,
		.max_recv_dtos = depth,
		.max_request_dtos = depth,
		.max_recv_iov = side->max_segments,
		.max_request_iov = side->max_segments,
		.max_rdma_read_in = flags & SIDE_NO_READS_IN ? 0 : 4,
		.max_rdma_read_out = 4,
		.srq_soft_hw = DAT_HW_DEFAULT,
		.max_rdma_read_iov = 1,
		.max_rdma_write_iov = side->max_segments,
	};
	DAT_RETURN ret;

	if (flags & SIDE_SRQ && side->attr.max_srqs)
		return dat_srq_create(side->ia, side->pz, &srq, &side->srq) ?:
		       dat_ep_create_with_srq(side->ia, side->pz, streams[STREAM_RECEIVE].evd,
					      streams[STREAM_REQUEST].evd,
					      streams[STREAM_CONNECTION].evd, side->srq, &attr,
					      &side->ep);
	/* An adapter need not take its greatest depth together with its most segments. */
	do {
		ret = dat_ep_create(side->ia, side->pz, streams[STREAM_RECEIVE].evd,
				    streams[STREAM_REQUEST].evd, streams[STREAM_CONNECTION].evd,
				    &attr, &side->ep);
		attr.max_request_dtos /= 2;
	} while (DAT_GET_TYPE(ret) == DAT_INVALID_PARAMETER && attr.max_request_dtos >= DEPTH);
	return ret;
}

/* Addresses start at 0, so the peer learns none of the kernel's. */
static DAT_RETURN side_create_lmr(struct side *side, u32 offset, u32 length,
				  DAT_MEM_PRIV_FLAGS rights, DAT_LMR_HANDLE *lmr,
				  DAT_LMR_CONTEXT *context, DAT_RMR_CONTEXT *key)
{
	DAT_REGION_DESCRIPTION region = { .for_ia = side->mapping.address + offset };

	return dat_lmr_kcreate(side->ia, DAT_MEM_TYPE_IA, region, length, side->pz, rights,
			       DAT_VA_TYPE_ZB, DAT_MEM_OPTIMIZE_DONT_CARE, lmr, context, key, NULL,
			       NULL);
}

static void side_close(struct side *side)
{
	if (side->ia)
		dat_ia_close(side->ia, DAT_CLOSE_ABRUPT_FLAG);
	free_pages((unsigned long)side->buffer, get_order(BUFFER_SIZE));
	memset_startat(side, 0, ia);
}

static s64 side_open(struct side *side, struct step *step)
{
	DAT_EVD_HANDLE no_async_evd = DAT_EVD_ASYNC_EXISTS;
	struct dat_ia_limits limits;
	DAT_RETURN ret;

	side_close(side);
	side->buffer = (u8 *)__get_free_pages(GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN,
					      get_order(BUFFER_SIZE));
	if (!side->buffer)
		return -ENOMEM;
	ret = dat_ia_open_net(current->nsproxy->net_ns, side->adapter, 0, &no_async_evd,
			      &side->ia) ?:
	      dat_ia_query(side->ia, NULL, DAT_IA_FIELD_ALL, &side->attr, 0, NULL) ?:
	      dat_ia_query_limits(side->ia, &limits);
	side->max_segments = min(side->attr.max_iov_segments_per_dto,
				 step->flags & SIDE_LARGE ? MAX_SEGMENTS : 1);
	ret = ret ?: dat_pz_create(side->ia, &side->pz) ?:
	      dat_ia_map_page(side->ia, virt_to_page(side->buffer), 0, BUFFER_SIZE,
			      DMA_BIDIRECTIONAL, &side->mapping) ?:
	      side_create_lmr(side, 0, BUFFER_SIZE, LOCAL_RIGHTS, &side->lmr, &side->context,
			      NULL) ?:
	      side_create_evds(side, step->flags & SIDE_POLLED) ?:
	      side_create_ep(side, step->flags);
	if (ret) {
		side_close(side);
		return ret;
	}
	step->flags = limits.capabilities | (side->attr.max_srqs ? CAP_SRQ : 0) |
		      (side->attr.max_iov_segments_per_dto > 1 ? CAP_SEGMENTS : 0);
	step->length = min3(limits.max_connect_data, limits.max_accept_data,
			    limits.max_reject_data);
	return 0;
}

static DAT_RETURN side_listen(struct side *side, struct step *step)
{
	DAT_EVD_HANDLE evd = side->streams[STREAM_CR].evd;

	if (side->psp)
		return DAT_ERROR(DAT_INVALID_STATE, DAT_NO_SUBTYPE);
	return step->value ?
	       dat_psp_create(side->ia, step->value, evd, DAT_PSP_CONSUMER_FLAG, &side->psp) :
	       dat_psp_create_any(side->ia, &step->value, evd, DAT_PSP_CONSUMER_FLAG, &side->psp);
}

static struct sockaddr *side_peer(struct side *side)
{
	return side->peer.ss_family ? (struct sockaddr *)&side->peer : side->attr.ia_address_ptr;
}

static bool side_is_peer(struct side *side, const struct sockaddr *address)
{
	const struct sockaddr *peer = side_peer(side);

	if (address->sa_family != peer->sa_family)
		return false;
	if (peer->sa_family == AF_INET)
		return ((const struct sockaddr_in *)address)->sin_addr.s_addr ==
		       ((const struct sockaddr_in *)peer)->sin_addr.s_addr;
	return ipv6_addr_equal(&((const struct sockaddr_in6 *)address)->sin6_addr,
			       &((const struct sockaddr_in6 *)peer)->sin6_addr);
}

/* Each kind of message has its own bytes, so that an echo is no answer. */
static void private_data_fill(u8 *data, const struct step *step, enum step_op op)
{
	__be64 cookie = cpu_to_be64(step->address);
	int i;

	for (i = 0; i < step->length; i++)
		data[i] = pattern_byte(op << 8 | i);
	memcpy(data, &cookie, min_t(u64, step->length, COOKIE_SIZE));
}

static bool private_data_matches(const void *data, int size, const struct step *step,
				 enum step_op op)
{
	u8 wanted[U8_MAX];

	private_data_fill(wanted, step, op);
	return size >= step->length && (!step->length || !memcmp(data, wanted, step->length));
}

/* A dequeue polls the CQ, so none follows a wait in vain. That would hide a lost interrupt. */
static int stream_next(struct side_stream *stream, unsigned int ms, DAT_EVENT *event)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(ms);
	long left;

	for (;;) {
		int notices = atomic_read(&stream->notices);

		if ((notices || stream->polled) && !dat_evd_dequeue(stream->evd, event))
			return 0;
		left = deadline - jiffies;
		if (left <= 0)
			return -ETIMEDOUT;
		left = wait_event_interruptible_timeout(stream->wait,
							atomic_read(&stream->notices) != notices,
							stream->polled ? 1 : left);
		if (left < 0)
			return -EINTR;
		if (!left && !stream->polled)
			return -ETIMEDOUT;
	}
}

/* Turns strangers away. */
static s64 side_answer(struct side *side, struct step *step)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(step->value);
	DAT_CR_PARAM param;
	DAT_CR_HANDLE cr;
	DAT_EVENT event;
	u8 data[U8_MAX];
	int err;

	for (;;) {
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		err = stream_next(&side->streams[STREAM_CR], jiffies_to_msecs(deadline - jiffies),
				  &event);
		if (err)
			return err;
		cr = event.event_data.cr_arrival_event_data.cr_handle;
		if (!dat_cr_query(cr, DAT_CR_FIELD_ALL, &param) &&
		    side_is_peer(side, param.remote_ia_address_ptr) &&
		    private_data_matches(param.private_data, param.private_data_size, step,
					 STEP_CONNECT))
			break;
		dat_cr_reject(cr, 0, NULL);
	}
	private_data_fill(data, step, STEP_ACCEPT);
	if (step->op == STEP_REJECT)
		return dat_cr_reject(cr, step->length, data);
	return dat_cr_accept(cr, side->ep, step->length, data) ?: dat_psp_free(side->psp);
}

static DAT_RETURN side_connect(struct side *side, const struct step *step)
{
	u8 data[U8_MAX];

	private_data_fill(data, step, STEP_CONNECT);
	return dat_ep_connect(side->ep, side_peer(side), step->value, PATIENCE_MS * USEC_PER_MSEC,
			      step->length, data, DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);
}

static s64 side_fill_or_compare(struct side *side, const struct step *step)
{
	const DAT_LMR_TRIPLET bytes = { step->offset, step->length, side->context };
	u8 *data = side->buffer + step->offset;
	DAT_RETURN ret;
	u32 i;

	if (step->op == STEP_FILL) {
		for (i = 0; i < step->length; i++)
			data[i] = pattern_byte(step->value + i);
		return dat_lmr_sync_rdma_read(side->ia, &bytes, 1);
	}
	ret = dat_lmr_sync_rdma_write(side->ia, &bytes, 1);
	for (i = 0; i < step->length && !ret; i++)
		if (data[i] != pattern_byte(step->value + i))
			return -EBADMSG;
	return ret;
}

static s64 side_bind_fast(struct side *side, struct step *step)
{
	int which = step->what == KEY_SECOND_FAST, entries = 1, mapped;
	struct scatterlist *list = side->lists[which];
	DAT_RETURN ret = DAT_SUCCESS;
	DAT_RMR_TRIPLET window;

	sg_init_table(list, ARRAY_SIZE(side->lists[0]));
	sg_dma_address(list) = side->mapping.address + step->offset;
	sg_dma_len(list) = step->length;
	if (step->what == KEY_SCATTERED) {
		sg_dma_address(list + 1) = side->mapping.address;
		sg_dma_len(list + 1) = CHUNK;
		entries++;
	}
	if (!side->fast[which])
		ret = dat_lmr_allocate(side->ia, side->pz, 2 * CHUNK / PAGE_SIZE,
				       DAT_LMR_SCOPE_PZ, &side->fast[which]);
	ret = ret ?: dat_lmr_fmr_sg(side->fast[which], side->ep, list, entries, NULL, step->flags,
				    (DAT_LMR_COOKIE){}, 0, &window, &mapped);
	if (ret)
		return ret;
	step->address = window.virtual_address;
	step->key = window.rmr_context;
	step->length = window.segment_length;
	return mapped == entries ? 0 : -EMSGSIZE;
}

/* A @length of 0 unbinds. */
static DAT_RETURN side_bind_rmr(struct side *side, struct step *step, u32 length, u32 flags)
{
	const DAT_LMR_TRIPLET bytes = { step->offset, length, side->context };
	DAT_RETURN ret = side->rmr ? DAT_SUCCESS : dat_rmr_create(side->pz, &side->rmr);
	DAT_RMR_CONTEXT key = 0;

	ret = ret ?: dat_rmr_bind(side->rmr, side->lmr, &bytes, length ? step->flags : 0,
				  DAT_VA_TYPE_VA, side->ep, (DAT_RMR_COOKIE){}, flags, &key);
	step->address = step->offset;
	step->key = key;
	return ret;
}

static s64 side_expose(struct side *side, struct step *step)
{
	DAT_RMR_CONTEXT key = 0;
	DAT_RETURN ret;

	if (step->what == KEY_RMR)
		return side_bind_rmr(side, step, step->length, 0);
	if (step->what != KEY_LMR)
		return side_bind_fast(side, step);
	if (side->keyed)
		return -EBUSY;
	ret = side_create_lmr(side, step->offset, step->length, step->flags, &side->keyed, NULL,
			      &key);
	step->address = 0;
	step->key = key;
	return ret;
}

static DAT_RETURN side_revoke(struct side *side, struct step *step)
{
	if (step->what == KEY_RMR)
		return side_bind_rmr(side, step, 0, step->flags);
	if (step->what == KEY_LMR)
		return dat_lmr_free(side->keyed);
	return dat_lmr_invalidate(side->fast[step->what == KEY_SECOND_FAST], side->ep,
				  (DAT_LMR_COOKIE){}, step->flags);
}

/* The sink of a Read is the second fast key, whose address is in @offset and key in @value. */
static DAT_RETURN side_post(struct side *side, const struct step *step)
{
	int count = min_t(u64, step->segments, side->max_segments), i;
	const DAT_RMR_TRIPLET remote = { step->address, step->length, step->key };
	const DAT_RMR_TRIPLET sink = { step->offset, step->length, step->value };
	u32 each = count ? (u32)step->length / count : 0;
	DAT_LMR_TRIPLET local[MAX_SEGMENTS] = {};
	const DAT_DTO_COOKIE none = {};

	for (i = 0; i < count; i++)
		local[i] = (DAT_LMR_TRIPLET){
			step->offset + i * each, i + 1 < count ? each : step->length - i * each,
			side->context,
		};
	switch (step->what) {
	case DAT_DTO_RECEIVE:
		return side->srq ? dat_srq_post_recv(side->srq, count, local, none) :
				   dat_ep_post_recv(side->ep, count, local, none, 0);
	case DAT_DTO_SEND:
		return dat_ep_post_send_with_invalidate(side->ep, count, local, none, step->flags,
							!!step->key, step->key);
	case DAT_DTO_RDMA_WRITE:
		return dat_ep_post_rdma_write(side->ep, count, local, none, &remote, step->flags);
	case DAT_DTO_RDMA_READ:
		return dat_ep_post_rdma_read_to_rmr(side->ep, &sink, none, &remote, step->flags);
	case DAT_IB_DTO_RDMA_WRITE_IMMED:
		return dat_ib_post_rdma_write_immed(side->ep, count, local, none, &remote,
						    step->value, step->flags);
	case DAT_IB_DTO_SEND_IMMED:
		return dat_ib_post_send_immed(side->ep, count, local, none, step->value,
					      step->flags);
	case DAT_IB_DTO_FETCH_ADD:
		return dat_ib_post_fetch_and_add(side->ep, step->value, local, none, &remote, 0);
	default:
		/* @value is what to compare with, and @flags what to store. */
		return dat_ib_post_cmp_and_swap(side->ep, step->value, step->flags, local, none,
						&remote, 0);
	}
}

/* Returns the event's number or operation in @what, and its status in @flags. */
static s64 side_await(struct side *side, struct step *step)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *dto;
	const DAT_CONNECTION_EVENT_DATA *conn;
	DAT_EVENT event;
	int err;

	if (step->what > STREAM_RECEIVE)
		return -EINVAL;
	err = stream_next(&side->streams[step->what], step->value, &event);
	if (err)
		return err;
	dto = &event.event_data.dto_completion_event_data;
	conn = &event.event_data.connect_event_data;
	if (step->what == STREAM_CONNECTION) {
		step->what = event.event_number;
		step->flags = -dat_event_errno(&event);
		step->value = private_data_matches(conn->private_data, conn->private_data_size,
						   step, STEP_ACCEPT);
	} else if (event.event_number == DAT_RMR_BIND_COMPLETION_EVENT) {
		step->what = DAT_DTO_BIND_MW;
		step->flags = event.event_data.rmr_completion_event_data.status;
	} else {
		step->what = dto->operation;
		step->flags = dto->status;
		step->length = dto->transfered_length;
		step->key = dto->rmr_context;
		step->value = dto->status ? dat_event_vendor_status(&event) :
					    dat_event_immediate(&event);
		/* For an atomic, which step->offset names the result of */
		if (!dto->status && (dto->operation == DAT_IB_DTO_FETCH_ADD ||
				     dto->operation == DAT_IB_DTO_CMP_SWAP))
			memcpy(&step->value, side->buffer + ALIGN_DOWN(step->offset % CHUNK, 8), 8);
	}
	return 0;
}

static bool step_is_in_bounds(const struct step *step)
{
	switch (step->op) {
	case STEP_CONNECT:
	case STEP_ACCEPT:
	case STEP_REJECT:
	case STEP_AWAIT:
		return step->length <= U8_MAX;
	case STEP_FILL:
	case STEP_COMPARE:
	case STEP_EXPOSE:
		return step->offset <= BUFFER_SIZE && step->length <= BUFFER_SIZE - step->offset;
	default:
		/* The provider checks a post against its LMR. */
		return true;
	}
}

static s64 side_step(struct side *side, struct step *step)
{
	if (step->op == STEP_OPEN)
		return side_open(side, step);
	if (step->op == STEP_CLOSE) {
		side_close(side);
		return 0;
	}
	if (!side->ia || !step_is_in_bounds(step))
		return -EINVAL;

	switch (step->op) {
	case STEP_LISTEN:
		return side_listen(side, step);
	case STEP_CONNECT:
		return side_connect(side, step);
	case STEP_ACCEPT:
	case STEP_REJECT:
		return side_answer(side, step);
	case STEP_DISCONNECT:
		return dat_ep_disconnect(side->ep, step->flags);
	case STEP_FILL:
	case STEP_COMPARE:
		return side_fill_or_compare(side, step);
	case STEP_EXPOSE:
		return side_expose(side, step);
	case STEP_REVOKE:
		return side_revoke(side, step);
	case STEP_POST:
		return side_post(side, step);
	case STEP_AWAIT:
		return side_await(side, step);
	default:
		return -EINVAL;
	}
}

void side_do(struct side *side, struct step *step)
{
	step->result = side_step(side, step);
}
