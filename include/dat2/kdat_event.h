/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Events, and the dispatchers (EVDs) that queue and deliver them.
 *
 * DAT declarations, under the licence in <dat2/kdat.h>:
 * Copyright (c) 2002-2006, Network Appliance, Inc. All rights reserved.
 */
#ifndef _DAT2_KDAT_EVENT_H
#define _DAT2_KDAT_EVENT_H

#include <dat2/kdat_error.h>

typedef enum dat_event_number {
	DAT_DTO_COMPLETION_EVENT			= 0x00001,
	DAT_RMR_BIND_COMPLETION_EVENT			= 0x01001,
	DAT_CONNECTION_REQUEST_EVENT			= 0x02001,
	DAT_CONNECTION_EVENT_ESTABLISHED		= 0x04001,
	DAT_CONNECTION_EVENT_PEER_REJECTED		= 0x04002,
	DAT_CONNECTION_EVENT_NON_PEER_REJECTED		= 0x04003,
	DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR	= 0x04004,
	DAT_CONNECTION_EVENT_DISCONNECTED		= 0x04005,
	DAT_CONNECTION_EVENT_BROKEN			= 0x04006,
	DAT_CONNECTION_EVENT_TIMED_OUT			= 0x04007,
	DAT_CONNECTION_EVENT_UNREACHABLE		= 0x04008,
	DAT_ASYNC_ERROR_EVD_OVERFLOW			= 0x08001,
	DAT_ASYNC_ERROR_IA_CATASTROPHIC			= 0x08002,
	DAT_ASYNC_ERROR_EP_BROKEN			= 0x08003,
	DAT_ASYNC_ERROR_TIMED_OUT			= 0x08004,
	DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR		= 0x08005,
	DAT_HA_DOWN_TO_1				= 0x08101,
	DAT_HA_UP_TO_MULTI_PATH				= 0x08102,
	DAT_SOFTWARE_EVENT				= 0x10001,
} DAT_EVENT_NUMBER;

/* How a posted operation ended. */
typedef enum dat_dto_completion_status {
	DAT_DTO_SUCCESS			= 0,
	DAT_DTO_ERR_FLUSHED		= 1,
	DAT_DTO_ERR_LOCAL_LENGTH	= 2,
	DAT_DTO_ERR_LOCAL_EP		= 3,
	DAT_DTO_ERR_LOCAL_PROTECTION	= 4,
	DAT_DTO_ERR_BAD_RESPONSE	= 5,
	DAT_DTO_ERR_REMOTE_ACCESS	= 6,
	DAT_DTO_ERR_REMOTE_RESPONDER	= 7,
	DAT_DTO_ERR_TRANSPORT		= 8,
	DAT_DTO_ERR_RECEIVER_NOT_READY	= 9,
	DAT_DTO_ERR_PARTIAL_PACKET	= 10,
	DAT_RMR_OPERATION_FAILED	= 11,
	DAT_DTO_ERR_LOCAL_MM_ERROR	= 12,
} DAT_DTO_COMPLETION_STATUS;

#define DAT_DTO_FAILURE			DAT_DTO_ERR_FLUSHED
#define DAT_DTO_LENGTH_ERROR		DAT_DTO_ERR_LOCAL_LENGTH
#define DAT_RMR_BIND_COMPLETION_STATUS	DAT_DTO_COMPLETION_STATUS
#define DAT_RMR_BIND_SUCCESS		DAT_DTO_SUCCESS
#define DAT_RMR_BIND_FAILURE		DAT_DTO_ERR_FLUSHED

/* Which operation ended. A DTO is a data transfer operation. */
typedef enum dat_dtos {
	DAT_DTO_SEND			= 0,
	DAT_DTO_RDMA_WRITE		= 1,
	DAT_DTO_RDMA_READ		= 2,
	DAT_DTO_RECEIVE			= 3,
	DAT_DTO_RECEIVE_WITH_INVALIDATE	= 4,
	DAT_DTO_BIND_MW			= 5,
	DAT_DTO_LMR_FMR			= 6,
	DAT_DTO_LMR_INVALIDATE		= 7,
} DAT_DTOS;

/**
 * struct dat_dto_completion_event_data - the end of a posted operation
 * @ep_handle: The EP it ran on, also when the buffer came from an SRQ.
 * @user_cookie: As given to the post.
 * @status: %DAT_DTO_SUCCESS, %DAT_DTO_ERR_FLUSHED if the connection ended
 *	first, or the error that broke the connection.
 * @transfered_length: Bytes moved. Defined only on success.
 * @operation: What was posted.
 * @rmr_context: For %DAT_DTO_RECEIVE_WITH_INVALIDATE, the key that the peer
 *	revoked.
 */
typedef struct dat_dto_completion_event_data {
	DAT_EP_HANDLE ep_handle;
	DAT_DTO_COOKIE user_cookie;
	DAT_DTO_COMPLETION_STATUS status;
	DAT_SEG_LENGTH transfered_length;
	DAT_DTOS operation;
	DAT_RMR_CONTEXT rmr_context;
} DAT_DTO_COMPLETION_EVENT_DATA;

/**
 * struct dat_rmr_bind_completion_event_data - the end of a dat_rmr_bind()
 * @rmr_handle: The RMR, or null if it has been freed since.
 * @user_cookie: As given to the bind.
 * @status: %DAT_DTO_SUCCESS, %DAT_DTO_ERR_FLUSHED or %DAT_RMR_OPERATION_FAILED.
 */
typedef struct dat_rmr_bind_completion_event_data {
	DAT_RMR_HANDLE rmr_handle;
	DAT_RMR_COOKIE user_cookie;
	DAT_DTO_COMPLETION_STATUS status;
} DAT_RMR_BIND_COMPLETION_EVENT_DATA;

typedef union dat_sp_handle {
	DAT_RSP_HANDLE rsp_handle;
	DAT_PSP_HANDLE psp_handle;
	DAT_CSP_HANDLE csp_handle;
} DAT_SP_HANDLE;

/**
 * struct dat_cr_arrival_event_data - a peer asks for a connection
 * @sp_handle: The service point it reached; null for an RSP, which is then
 *	spent, and for one that has been freed since.
 * @local_ia_address_ptr: The address it reached, valid until the request is
 *	answered.
 * @conn_qual: The service point's qualifier.
 * @cr_handle: The request, to accept, reject or hand off.
 * @truncate_flag: Whether the private data was cut short, which never happens
 *	here.
 */
typedef struct dat_cr_arrival_event_data {
	DAT_SP_HANDLE sp_handle;
	DAT_IA_ADDRESS_PTR local_ia_address_ptr;
	DAT_CONN_QUAL conn_qual;
	DAT_CR_HANDLE cr_handle;
	DAT_BOOLEAN truncate_flag;
} DAT_CR_ARRIVAL_EVENT_DATA;

/**
 * struct dat_connection_event_data - a connection was made, refused or ended
 * @ep_handle: The EP.
 * @private_data_size: Length of @private_data. InfiniBand and RoCE pad it with
 *	zeros to the size of the message, so frame your own data.
 * @private_data: What the peer gave to its accept or reject. It belongs to the
 *	provider and is valid until the EP is reset or freed.
 */
typedef struct dat_connection_event_data {
	DAT_EP_HANDLE ep_handle;
	DAT_COUNT private_data_size;
	DAT_PVOID private_data;
} DAT_CONNECTION_EVENT_DATA;

/* The reasons of asynchronous events, by the type of the object concerned. */
typedef enum ia_async_error_reason {
	DAT_IA_CATASTROPHIC_ERROR	= 0,
	DAT_IA_OTHER_ERROR		= 1,
} DAT_IA_ASYNC_ERROR_REASON;

typedef enum ep_async_error_reason {
	DAT_EP_TRANSFER_TO_ERROR		= 0,
	DAT_EP_OTHER_ERROR			= 1,
	DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT	= 2,
} DAT_EP_ASYNC_ERROR_REASON;

typedef enum evd_async_error_reason {
	DAT_EVD_OVERFLOW_ERROR	= 0,
	DAT_EVD_OTHER_ERROR	= 1,
} DAT_EVD_ASYNC_ERROR_REASON;

typedef enum srq_async_error_reason {
	DAT_SRQ_TRANSFER_TO_ERROR	= 0,
	DAT_SRQ_OTHER_ERROR		= 1,
	DAT_SRQ_LOW_WATERMARK_EVENT	= 2,
} DAT_SRQ_ASYNC_ERROR_REASON;

typedef enum lmr_async_error_reason {
	DAT_LMR_OTHER_ERROR	= 0,
} DAT_LMR_ASYNC_ERROR_REASON;

typedef enum rmr_async_error_reason {
	DAT_RMR_OTHER_ERROR	= 0,
} DAT_RMR_ASYNC_ERROR_REASON;

typedef enum pz_async_error_reason {
	DAT_PZ_OTHER_ERROR	= 0,
} DAT_PZ_ASYNC_ERROR_REASON;

/**
 * struct dat_asynch_error_event_data - an event that no call asked for
 * @dat_handle: The object concerned, or else the IA.
 * @reason: A value of the DAT_*_ASYNC_ERROR_REASON type for that object.
 *
 * Watermarks have no event number of their own: they arrive as
 * %DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR with their reason.
 */
typedef struct dat_asynch_error_event_data {
	DAT_HANDLE dat_handle;
	DAT_COUNT reason;
} DAT_ASYNCH_ERROR_EVENT_DATA;

typedef struct dat_software_event_data {
	DAT_PVOID pointer;
} DAT_SOFTWARE_EVENT_DATA;

typedef union dat_event_data {
	DAT_DTO_COMPLETION_EVENT_DATA dto_completion_event_data;
	DAT_RMR_BIND_COMPLETION_EVENT_DATA rmr_completion_event_data;
	DAT_CR_ARRIVAL_EVENT_DATA cr_arrival_event_data;
	DAT_CONNECTION_EVENT_DATA connect_event_data;
	DAT_ASYNCH_ERROR_EVENT_DATA asynch_error_event_data;
	DAT_SOFTWARE_EVENT_DATA software_event_data;
} DAT_EVENT_DATA;

/**
 * struct dat_event - something that happened
 * @event_number: What happened. It selects the member of @event_data.
 * @evd_handle: The EVD that delivered it.
 * @event_data: The details.
 * @event_extension_data: The provider's; read it through the accessors of
 *	<dat2/kdat_linux.h>.
 */
typedef struct dat_event {
	DAT_EVENT_NUMBER event_number;
	DAT_EVD_HANDLE evd_handle;
	DAT_EVENT_DATA event_data;
	DAT_UINT64 event_extension_data[8];
} DAT_EVENT;

#define DAT_EVENT_NULL	((DAT_EVENT *)NULL)

/* The streams of events that an EVD takes. Any of them may share one. */
typedef enum dat_evd_flags {
	DAT_EVD_SOFTWARE_FLAG	= 0x001,
	DAT_EVD_CR_FLAG		= 0x010,
	DAT_EVD_DTO_FLAG	= 0x020,
	DAT_EVD_CONNECTION_FLAG	= 0x040,
	DAT_EVD_RMR_BIND_FLAG	= 0x080,
	DAT_EVD_ASYNC_FLAG	= 0x100,
	DAT_EVD_DEFAULT_FLAG	= 0x1f0,
} DAT_EVD_FLAGS;

/**
 * enum dat_upcall_policy - when an EVD calls its upcall
 * @DAT_UPCALL_DISABLE: Never; events wait to be dequeued. An upcall that is
 *	running may outlast the call that sets this.
 * @DAT_UPCALL_SINGLE_INSTANCE: Once for each event, in order, and never two at
 *	a time.
 * @DAT_UPCALL_MANY: Once for each event. The standard lets these upcalls
 *	overlap; here they run as under %DAT_UPCALL_SINGLE_INSTANCE.
 * @DAT_UPCALL_TEARDOWN: Never, and setting it waits for running upcalls.
 * @DAT_UPCALL_NORIFY: The standard's spelling of %DAT_UPCALL_NOTIFY.
 * @DAT_UPCALL_NOTIFY: With a NULL event when events have arrived, and never two
 *	at a time. The consumer dequeues them.
 */
typedef enum dat_upcall_policy {
	DAT_UPCALL_DISABLE		= 0,
	DAT_UPCALL_SINGLE_INSTANCE	= 1,
	DAT_UPCALL_MANY			= 100,
	DAT_UPCALL_TEARDOWN		= -1,
	DAT_UPCALL_NORIFY		= 2,
	DAT_UPCALL_NOTIFY		= 2,
} DAT_UPCALL_POLICY;

/**
 * enum dat_upcall_flag - what starts upcalls after dat_evd_modify_upcall()
 * @DAT_UPCALL_INVOC_NEW: The next event to arrive. Those already queued are
 *	then delivered ahead of it.
 * @DAT_UPCALL_INVOC_ANY: Any event, also one already queued. Use this to enable
 *	upcalls again after draining the EVD.
 */
typedef enum dat_upcall_flag {
	DAT_UPCALL_INVOC_NEW	= 0,
	DAT_UPCALL_INVOC_ANY	= 1,
} DAT_UPCALL_FLAG;

typedef void (*DAT_UPCALL_FUNC)(DAT_PVOID instance_data, const DAT_EVENT *event,
				DAT_BOOLEAN more_events);

/**
 * struct dat_upcall_object - a function for an EVD to call
 * @instance_data: Its first argument.
 * @upcall_func: Called under no lock of the provider, never from inside a post,
 *	and in softirq context unless dat_evd_kcreate_ex() chose another. The
 *	event has left the queue and is valid until the function returns. The
 *	last argument hints that more events are waiting.
 */
typedef struct dat_upcall_object {
	DAT_PVOID instance_data;
	DAT_UPCALL_FUNC upcall_func;
} DAT_UPCALL_OBJECT;

/* No upcall. This is an object: pass &DAT_UPCALL_NULL. */
#define DAT_UPCALL_NULL	((DAT_UPCALL_OBJECT){ NULL, NULL })

/* Keep the present upcall. */
#define DAT_UPCALL_SAME	((DAT_UPCALL_OBJECT *)NULL)

typedef struct dat_evd_param {
	DAT_IA_HANDLE ia_handle;
	DAT_COUNT evd_qlen;
	DAT_UPCALL_POLICY upcall_policy;
	DAT_UPCALL_OBJECT upcall;
	DAT_EVD_FLAGS evd_flags;
} DAT_EVD_PARAM;

typedef enum dat_evd_param_mask {
	DAT_EVD_FIELD_IA_HANDLE		= 0x01,
	DAT_EVD_FIELD_EVD_QLEN		= 0x02,
	DAT_EVD_FIELD_UPCALL_POLICY	= 0x04,
	DAT_EVD_FIELD_UPCALL		= 0x08,
	DAT_EVD_FIELD_EVD_FLAGS		= 0x10,
	DAT_EVD_FIELD_ALL		= 0x1f,
} DAT_EVD_PARAM_MASK;

/**
 * dat_evd_kcreate() - create an event dispatcher
 * @ia_handle: The IA.
 * @evd_min_qlen: The least number of events that the queue holds.
 * @upcall_policy: When to call @upcall.
 * @upcall: The upcall, which is copied. NULL for none.
 * @evd_flags: The streams it takes, in any combination.
 * @evd_handle: Receives the EVD.
 *
 * No completion or connection event is lost, however short the queue. Its
 * length limits only software events and unread connection requests. Async
 * events that find it full merge with their like.
 *
 * Each stream keeps its order. Within one EVD, an EP's
 * %DAT_CONNECTION_EVENT_ESTABLISHED comes before its completions, and those
 * come before the event that ends its connection.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ia_handle is not an open IA.
 * * %DAT_INVALID_PARAMETER - the length is not positive, the policy is unknown,
 *   the flags are empty or unknown, or @evd_handle is NULL.
 * * %DAT_INSUFFICIENT_RESOURCES - the length is above max_evd_qlen, or there is
 *   no memory.
 */
DAT_RETURN dat_evd_kcreate(DAT_IA_HANDLE ia_handle, DAT_COUNT evd_min_qlen,
			   DAT_UPCALL_POLICY upcall_policy,
			   const DAT_UPCALL_OBJECT *upcall,
			   DAT_EVD_FLAGS evd_flags, DAT_EVD_HANDLE *evd_handle);

/**
 * dat_evd_free() - destroy an event dispatcher
 * @evd_handle: The EVD.
 *
 * Queued events are dropped. On return no upcall of this EVD is running and
 * none will start, so the consumer's module may unload. No upcall of the async
 * EVD names it either.
 *
 * Context: Process context, outside upcalls. Sleeps.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @evd_handle is not an EVD.
 * * %DAT_INVALID_STATE - an EP, a service point or an IA still feeds it, or the
 *   caller is an upcall.
 */
DAT_RETURN dat_evd_free(DAT_EVD_HANDLE evd_handle);

/**
 * dat_evd_query() - read an event dispatcher's parameters
 * @evd_handle: The EVD.
 * @evd_param_mask: The members wanted. Others may be filled too.
 * @evd_param: Receives them.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @evd_handle is not an EVD.
 * * %DAT_INVALID_PARAMETER - the mask has unknown bits, or @evd_param is NULL.
 */
DAT_RETURN dat_evd_query(DAT_EVD_HANDLE evd_handle,
			 DAT_EVD_PARAM_MASK evd_param_mask,
			 DAT_EVD_PARAM *evd_param);

/**
 * dat_evd_modify_upcall() - change an event dispatcher's policy and upcall
 * @evd_handle: The EVD.
 * @upcall_policy: The new policy. It may also be the addition %DAT_UPCALL_POLL.
 * @upcall: The new upcall, %DAT_UPCALL_SAME to keep the present one, or the
 *	address of %DAT_UPCALL_NULL to have none.
 * @upcall_flag: Whether events already queued start upcalls.
 *
 * Policy and upcall change together, and hold from the next event on.
 * %DAT_UPCALL_TEARDOWN also waits until running upcalls have returned; a later
 * call may enable them again.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * %DAT_UPCALL_TEARDOWN sleeps and is for process context outside upcalls.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @evd_handle is not an EVD.
 * * %DAT_INVALID_PARAMETER - the policy or the flag is unknown.
 * * %DAT_INVALID_STATE - an upcall asked for %DAT_UPCALL_TEARDOWN.
 */
DAT_RETURN dat_evd_modify_upcall(DAT_EVD_HANDLE evd_handle,
				 DAT_UPCALL_POLICY upcall_policy,
				 const DAT_UPCALL_OBJECT *upcall,
				 DAT_UPCALL_FLAG upcall_flag);

/**
 * dat_evd_resize() - change the length of an event dispatcher's queue
 * @evd_handle: The EVD.
 * @evd_min_qlen: The least number of events that the queue is to hold.
 *
 * Traffic may go on meanwhile: no event is lost or reordered.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @evd_handle is not an EVD.
 * * %DAT_INVALID_PARAMETER - the length is not positive, or is above
 *   max_evd_qlen.
 * * %DAT_INVALID_STATE - more events than that are queued.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_evd_resize(DAT_EVD_HANDLE evd_handle, DAT_COUNT evd_min_qlen);

/**
 * dat_evd_dequeue() - take the oldest event
 * @evd_handle: The EVD.
 * @event: Receives the event.
 *
 * Never waits. It works under every upcall policy and from any number of
 * threads; each event goes to one taker.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_QUEUE_EMPTY - there is no event.
 * * %DAT_INVALID_HANDLE - @evd_handle is not an EVD.
 * * %DAT_INVALID_PARAMETER - @event is NULL.
 * * %DAT_INVALID_STATE - the EVD is dead, for it has lost events: the device
 *   reported a queue error. One that takes async events never is.
 */
DAT_RETURN dat_evd_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *event);

/**
 * dat_evd_post_se() - queue a software event
 * @evd_handle: An EVD with %DAT_EVD_SOFTWARE_FLAG.
 * @event: An event with the number %DAT_SOFTWARE_EVENT. Only its pointer is
 *	passed on.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_QUEUE_FULL - the queue is full. The EVD is unharmed.
 * * %DAT_INVALID_HANDLE - @evd_handle is not an EVD.
 * * %DAT_INVALID_PARAMETER - the EVD takes no software events, or @event is
 *   NULL or has another number.
 * * %DAT_INVALID_STATE - the EVD is dead.
 */
DAT_RETURN dat_evd_post_se(DAT_EVD_HANDLE evd_handle, const DAT_EVENT *event);

#endif /* _DAT2_KDAT_EVENT_H */
