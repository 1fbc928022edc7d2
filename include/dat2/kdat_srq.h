/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shared receive queues (SRQs) and the watermarks on their buffers.
 *
 * DAT declarations, under the licence in <dat2/kdat.h>:
 * Copyright (c) 2002-2006, Network Appliance, Inc. All rights reserved.
 */
#ifndef _DAT2_KDAT_SRQ_H
#define _DAT2_KDAT_SRQ_H

#include <dat2/kdat_memory.h>

/**
 * struct dat_srq_attr - the sizes of a shared receive queue
 * @max_recv_dtos: Buffers outstanding at once.
 * @max_recv_iov: Segments in one buffer.
 * @low_watermark: %DAT_SRQ_LW_DEFAULT. Set one with dat_srq_set_lw() once the
 *	queue has buffers.
 */
typedef struct dat_srq_attr {
	DAT_COUNT max_recv_dtos;
	DAT_COUNT max_recv_iov;
	DAT_COUNT low_watermark;
} DAT_SRQ_ATTR;

/* No low watermark. */
#define DAT_SRQ_LW_DEFAULT	0

typedef enum dat_srq_state {
	DAT_SRQ_STATE_ERROR		= 0,
	DAT_SRQ_STATE_OPERATIONAL	= 1,
	DAT_SRQ_STATE_SHUTDOWN		= 2,
} DAT_SRQ_STATE;

/**
 * struct dat_srq_param - the state of a shared receive queue
 * @ia_handle: Its IA.
 * @srq_state: Whether it works.
 * @pz_handle: Its zone.
 * @max_recv_dtos: Its size.
 * @max_recv_iov: Segments in one buffer.
 * @low_watermark: As last set.
 * @available_dto_count: Buffers that no EP has taken.
 * @outstanding_dto_count: Those, and the taken ones whose events have not been
 *	delivered.
 */
typedef struct dat_srq_param {
	DAT_IA_HANDLE ia_handle;
	DAT_SRQ_STATE srq_state;
	DAT_PZ_HANDLE pz_handle;
	DAT_COUNT max_recv_dtos;
	DAT_COUNT max_recv_iov;
	DAT_COUNT low_watermark;
	DAT_COUNT available_dto_count;
	DAT_COUNT outstanding_dto_count;
} DAT_SRQ_PARAM;

typedef enum dat_srq_param_mask {
	DAT_SRQ_FIELD_IA_HANDLE			= 0x01,
	DAT_SRQ_FIELD_SRQ_STATE			= 0x02,
	DAT_SRQ_FIELD_PZ_HANDLE			= 0x04,
	DAT_SRQ_FIELD_MAX_RECV_DTO		= 0x08,
	DAT_SRQ_FIELD_MAX_RECV_IOV		= 0x10,
	DAT_SRQ_FIELD_LOW_WATERMARK		= 0x20,
	DAT_SRQ_FIELD_AVAILABLE_DTO_COUNT	= 0x40,
	DAT_SRQ_FIELD_OUTSTANDING_DTO_COUNT	= 0x80,
	DAT_SRQ_FIELD_ALL			= 0xff,
} DAT_SRQ_PARAM_MASK;

/**
 * dat_srq_create() - create a shared receive queue
 * @ia_handle: The IA.
 * @pz_handle: The zone of its buffers.
 * @srq_attr: Its sizes.
 * @srq_handle: Receives the SRQ.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - the IA or the PZ is not valid.
 * * %DAT_INVALID_PARAMETER - a size is not positive or is above the IA's limit,
 *   the watermark is negative or above the size, or a pointer is NULL.
 * * %DAT_MODEL_NOT_SUPPORTED - the device has no SRQs.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory, or the device has no more
 *   SRQs.
 */
DAT_RETURN dat_srq_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle,
			  DAT_SRQ_ATTR *srq_attr, DAT_SRQ_HANDLE *srq_handle);

/**
 * dat_srq_free() - destroy a shared receive queue
 * @srq_handle: The SRQ.
 *
 * Buffers that it still holds return to the consumer without events, and its
 * async events are dropped. It waits, as dat_ep_free() does, for a running
 * upcall that names the SRQ.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @srq_handle is not an SRQ.
 * * %DAT_INVALID_STATE - an EP still uses it.
 */
DAT_RETURN dat_srq_free(DAT_SRQ_HANDLE srq_handle);

/**
 * dat_srq_query() - read a shared receive queue's parameters
 * @srq_handle: The SRQ.
 * @srq_param_mask: The members wanted. Others may be filled too.
 * @srq_param: Receives them.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @srq_handle is not an SRQ.
 * * %DAT_INVALID_PARAMETER - the mask has unknown bits, or @srq_param is NULL.
 */
DAT_RETURN dat_srq_query(DAT_SRQ_HANDLE srq_handle,
			 DAT_SRQ_PARAM_MASK srq_param_mask,
			 DAT_SRQ_PARAM *srq_param);

/**
 * dat_srq_post_recv() - post a buffer for one message to any of an SRQ's
 *	endpoints
 * @srq_handle: The SRQ.
 * @num_segments: Entries in @local_iov, from 0 to max_recv_iov.
 * @local_iov: The buffer. The list is copied.
 * @user_cookie: Returned in the event.
 *
 * The event goes to the receive EVD of the EP that takes the buffer, and names
 * that EP. Order holds only within a connection. An EP that disconnects flushes
 * the buffers it has taken, and leaves the others.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @srq_handle is not an SRQ.
 * * %DAT_INVALID_PARAMETER - the count is out of range, or a segment leaves its
 *   LMR.
 * * %DAT_PRIVILEGES_VIOLATION - a key is unknown, or its LMR is not writable.
 * * %DAT_PROTECTION_VIOLATION - an LMR is in another zone than the SRQ.
 * * %DAT_INSUFFICIENT_RESOURCES - the queue is full.
 */
DAT_RETURN dat_srq_post_recv(DAT_SRQ_HANDLE srq_handle, DAT_COUNT num_segments,
			     DAT_LMR_TRIPLET *local_iov,
			     DAT_DTO_COOKIE user_cookie);

/**
 * dat_srq_resize() - change how many buffers a shared receive queue holds
 * @srq_handle: The SRQ.
 * @srq_max_recv_dto: The new size.
 *
 * No buffer is lost. The device's own queue has room for twice the first size,
 * and at least 256, and grows only while no EP is connected. Until then further
 * buffers wait their turn, so on iWARP a burst of more messages than that ends
 * the connection.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @srq_handle is not an SRQ.
 * * %DAT_INVALID_PARAMETER - the size is not positive, or is above
 *   max_recv_per_srq.
 * * %DAT_INVALID_STATE - the size is below the outstanding buffers or the low
 *   watermark.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_srq_resize(DAT_SRQ_HANDLE srq_handle,
			  DAT_COUNT srq_max_recv_dto);

/**
 * dat_srq_set_lw() - ask for an event when a shared receive queue runs low
 * @srq_handle: The SRQ.
 * @low_watermark: The number of available buffers, or 0 for no event.
 *
 * Once fewer are available, which may be at once, the async EVD gets one event
 * with the reason %DAT_SRQ_LOW_WATERMARK_EVENT. Set it again for another.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @srq_handle is not an SRQ.
 * * %DAT_INVALID_PARAMETER - the watermark is negative or above the queue's
 *   size.
 */
DAT_RETURN dat_srq_set_lw(DAT_SRQ_HANDLE srq_handle, DAT_COUNT low_watermark);

/**
 * dat_ep_recv_query() - count the receive buffers that an endpoint holds
 * @ep_handle: The EP.
 * @nbufs_allocated: Receives the number that it holds. May be NULL.
 * @bufs_alloc_span: Receives the number of messages that those span. May be
 *	NULL.
 *
 * An EP holds a buffer of an SRQ from the arrival of its message until its
 * event is delivered. Without an SRQ it holds its outstanding receives.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 */
DAT_RETURN dat_ep_recv_query(DAT_EP_HANDLE ep_handle,
			     DAT_COUNT *nbufs_allocated,
			     DAT_COUNT *bufs_alloc_span);

/**
 * dat_ep_set_watermark() - limit the buffers of an SRQ that an endpoint holds
 * @ep_handle: The EP, in any state.
 * @soft_high_watermark: Above this number the async EVD gets one event with the
 *	reason %DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT. Set it again for another.
 * @hard_high_watermark: Above this number the connection breaks.
 *
 * %DAT_WATERMARK_INFINITE turns either off. Both can fire during the call.
 * Neither fires for an EP without an SRQ.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_PARAMETER - a watermark is negative and not
 *   %DAT_WATERMARK_INFINITE.
 */
DAT_RETURN dat_ep_set_watermark(DAT_EP_HANDLE ep_handle,
				DAT_COUNT soft_high_watermark,
				DAT_COUNT hard_high_watermark);

#endif /* _DAT2_KDAT_SRQ_H */
