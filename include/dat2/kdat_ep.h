/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Endpoints (EPs): their attributes, states and lifetime.
 *
 * DAT declarations, under the licence in <dat2/kdat.h>:
 * Copyright (c) 2002-2006, Network Appliance, Inc. All rights reserved.
 */
#ifndef _DAT2_KDAT_EP_H
#define _DAT2_KDAT_EP_H

#include <dat2/kdat_error.h>

typedef enum dat_service_type {
	DAT_SERVICE_TYPE_RC	= 0,
} DAT_SERVICE_TYPE;

/**
 * struct dat_ep_attr - the sizes and options of an endpoint
 * @service_type: %DAT_SERVICE_TYPE_RC, a reliable connection.
 * @max_message_size: Bytes in one send.
 * @max_rdma_size: Bytes in one RDMA Read or Write.
 * @qos: %DAT_QOS_BEST_EFFORT.
 * @recv_completion_flags: %DAT_COMPLETION_UNSIGNALLED_FLAG to allow that flag
 *	on receives, or %DAT_COMPLETION_SOLICITED_WAIT_FLAG to notify only for
 *	marked messages.
 * @request_completion_flags: %DAT_COMPLETION_UNSIGNALLED_FLAG to allow that
 *	flag on requests.
 * @max_recv_dtos: Receives outstanding at once; 0 exactly if there is no
 *	receive EVD.
 * @max_request_dtos: Requests outstanding at once, counting binds,
 *	registrations and invalidations; 0 exactly if there is no request EVD.
 *	A post keeps its slot while its event waits for room in a full EVD.
 * @max_recv_iov: Segments in one receive.
 * @max_request_iov: Segments in one send.
 * @max_rdma_read_in: RDMA Reads of the peer that are served at once.
 * @max_rdma_read_out: RDMA Reads of this EP that run at once; others wait their
 *	turn.
 * @srq_soft_hw: The soft watermark of dat_ep_set_watermark(). Here 0 sets none,
 *	so that zeroed attributes raise no events.
 * @max_rdma_read_iov: Local segments in one RDMA Read.
 * @max_rdma_write_iov: Local segments in one RDMA Write.
 * @ep_transport_specific_count: Entries in @ep_transport_specific.
 * @ep_transport_specific: Connection options by name; <dat2/kdat_linux.h> lists
 *	them.
 * @ep_provider_specific_count: Entries in @ep_provider_specific.
 * @ep_provider_specific: Options of the provider by name; this one has none.
 */
typedef struct dat_ep_attr {
	DAT_SERVICE_TYPE service_type;
	DAT_SEG_LENGTH max_message_size;
	DAT_SEG_LENGTH max_rdma_size;
	DAT_QOS qos;
	DAT_COMPLETION_FLAGS recv_completion_flags;
	DAT_COMPLETION_FLAGS request_completion_flags;
	DAT_COUNT max_recv_dtos;
	DAT_COUNT max_request_dtos;
	DAT_COUNT max_recv_iov;
	DAT_COUNT max_request_iov;
	DAT_COUNT max_rdma_read_in;
	DAT_COUNT max_rdma_read_out;
	DAT_COUNT srq_soft_hw;
	DAT_COUNT max_rdma_read_iov;
	DAT_COUNT max_rdma_write_iov;
	DAT_COUNT ep_transport_specific_count;
	DAT_NAMED_ATTR *ep_transport_specific;
	DAT_COUNT ep_provider_specific_count;
	DAT_NAMED_ATTR *ep_provider_specific;
} DAT_EP_ATTR;

#define DAT_HW_DEFAULT	DAT_WATERMARK_INFINITE

/* The UNCONFIGURED and PATH states are never reported. */
typedef enum dat_ep_state {
	DAT_EP_STATE_UNCONNECTED			= 0,
	DAT_EP_STATE_UNCONFIGURED_UNCONNECTED		= 1,
	DAT_EP_STATE_RESERVED				= 2,
	DAT_EP_STATE_UNCONFIGURED_RESERVED		= 3,
	DAT_EP_STATE_PASSIVE_CONNECTION_PENDING		= 4,
	DAT_EP_STATE_UNCONFIGURED_PASSIVE		= 5,
	DAT_EP_STATE_ACTIVE_CONNECTION_PENDING		= 6,
	DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING	= 7,
	DAT_EP_STATE_UNCONFIGURED_TENTATIVE		= 8,
	DAT_EP_STATE_CONNECTED				= 9,
	DAT_EP_STATE_DISCONNECT_PENDING			= 10,
	DAT_EP_STATE_DISCONNECTED			= 11,
	DAT_EP_STATE_COMPLETION_PENDING			= 12,
	DAT_EP_STATE_CONNECTED_SINGLE_PATH		= 13,
	DAT_EP_STATE_CONNECTED_MULTI_PATH		= 14,
} DAT_EP_STATE;

#define DAT_EP_STATE_ERROR	DAT_EP_STATE_DISCONNECTED

typedef struct dat_ep_param {
	DAT_IA_HANDLE ia_handle;
	DAT_EP_STATE ep_state;
	DAT_COMM comm;
	DAT_IA_ADDRESS_PTR local_ia_address_ptr;
	DAT_PORT_QUAL local_port_qual;
	DAT_IA_ADDRESS_PTR remote_ia_address_ptr;
	DAT_PORT_QUAL remote_port_qual;
	DAT_PZ_HANDLE pz_handle;
	DAT_EVD_HANDLE recv_evd_handle;
	DAT_EVD_HANDLE request_evd_handle;
	DAT_EVD_HANDLE connect_evd_handle;
	DAT_SRQ_HANDLE srq_handle;
	DAT_EP_ATTR ep_attr;
} DAT_EP_PARAM;

typedef DAT_UINT64 DAT_EP_PARAM_MASK;

#define DAT_EP_FIELD_IA_HANDLE				0x00000001ULL
#define DAT_EP_FIELD_EP_STATE				0x00000002ULL
#define DAT_EP_FIELD_COMM				0x00000004ULL
#define DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR		0x00000008ULL
#define DAT_EP_FIELD_LOCAL_PORT_QUAL			0x00000010ULL
#define DAT_EP_FIELD_REMOTE_IA_ADDRESS_PTR		0x00000020ULL
#define DAT_EP_FIELD_REMOTE_PORT_QUAL			0x00000040ULL
#define DAT_EP_FIELD_PZ_HANDLE				0x00000080ULL
#define DAT_EP_FIELD_RECV_EVD_HANDLE			0x00000100ULL
#define DAT_EP_FIELD_REQUEST_EVD_HANDLE			0x00000200ULL
#define DAT_EP_FIELD_CONNECT_EVD_HANDLE			0x00000400ULL
#define DAT_EP_FIELD_SRQ_HANDLE				0x00000800ULL
#define DAT_EP_FIELD_EP_ATTR_SERVICE_TYPE		0x00001000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE		0x00002000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_SIZE		0x00004000ULL
#define DAT_EP_FIELD_EP_ATTR_QOS			0x00008000ULL
#define DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS	0x00010000ULL
#define DAT_EP_FIELD_EP_ATTR_REQUEST_COMPLETION_FLAGS	0x00020000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS		0x00040000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS		0x00080000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV		0x00100000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV		0x00200000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IN		0x00400000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_OUT		0x00800000ULL
#define DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW		0x01000000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IOV		0x02000000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_WRITE_IOV		0x04000000ULL
#define DAT_EP_FIELD_EP_ATTR_NUM_TRANSPORT_ATTR		0x08000000ULL
#define DAT_EP_FIELD_EP_ATTR_TRANSPORT_SPECIFIC_ATTR	0x10000000ULL
#define DAT_EP_FIELD_EP_ATTR_NUM_PROVIDER_ATTR		0x20000000ULL
#define DAT_EP_FIELD_EP_ATTR_PROVIDER_SPECIFIC_ATTR	0x40000000ULL
#define DAT_EP_FIELD_EP_ATTR_ALL			0x7ffff000ULL
#define DAT_EP_FIELD_ALL				0x7fffffffULL

/**
 * dat_ep_create() - create an unconnected endpoint
 * @ia_handle: The IA.
 * @pz_handle: Its zone. It may be null until the EP connects or posts.
 * @recv_evd_handle: The EVD for receives, or null.
 * @request_evd_handle: The EVD for all other posts, or null.
 * @connect_evd_handle: The EVD for connection events. It may be null until the
 *	EP connects.
 * @ep_attributes: Its sizes and options, or NULL for 16 posts in each queue,
 *	4 segments, and 4 RDMA Reads each way.
 * @ep_handle: Receives the EP.
 *
 * One EVD may serve several of these streams, and several EPs. The queues on
 * one EVD must agree on %DAT_COMPLETION_UNSIGNALLED_FLAG and on
 * %DAT_COMPLETION_SOLICITED_WAIT_FLAG.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - a handle is not of its type or of this IA, or an EVD
 *   lacks the flag for its stream.
 * * %DAT_INVALID_PARAMETER - an attribute is bad, above the IA's limit or at
 *   odds with an EVD's other queues, or @ep_handle is NULL.
 * * %DAT_MODEL_NOT_SUPPORTED - the quality of service is not supported.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_ep_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle,
			 DAT_EVD_HANDLE recv_evd_handle,
			 DAT_EVD_HANDLE request_evd_handle,
			 DAT_EVD_HANDLE connect_evd_handle,
			 const DAT_EP_ATTR *ep_attributes,
			 DAT_EP_HANDLE *ep_handle);

/**
 * dat_ep_create_with_srq() - create an endpoint that receives from a shared
 *	queue
 * @ia_handle: The IA.
 * @pz_handle: Its zone.
 * @recv_evd_handle: The EVD for the buffers that this EP takes.
 * @request_evd_handle: The EVD for its requests, or null.
 * @connect_evd_handle: The EVD for connection events.
 * @srq_handle: The SRQ, for the EP's whole life.
 * @ep_attributes: Its sizes and options. Required; max_recv_iov is ignored.
 * @ep_handle: Receives the EP.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - a handle is not of its type or of this IA, or an EVD
 *   lacks the flag for its stream.
 * * %DAT_INVALID_PARAMETER - an attribute is bad or above the IA's limit, a
 *   pointer is NULL, or the zone is not the SRQ's and
 *   srq_ep_pz_difference_supported is false.
 * * %DAT_MODEL_NOT_SUPPORTED - the quality of service is not supported.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_ep_create_with_srq(DAT_IA_HANDLE ia_handle,
				  DAT_PZ_HANDLE pz_handle,
				  DAT_EVD_HANDLE recv_evd_handle,
				  DAT_EVD_HANDLE request_evd_handle,
				  DAT_EVD_HANDLE connect_evd_handle,
				  DAT_SRQ_HANDLE srq_handle,
				  const DAT_EP_ATTR *ep_attributes,
				  DAT_EP_HANDLE *ep_handle);

/**
 * dat_ep_free() - destroy an endpoint
 * @ep_handle: The EP.
 *
 * Aborts its connection, or its attempt at one, without waiting for the peer.
 * On return the provider no longer touches its buffers, and upcalls that name
 * it have finished. Its events that were not yet delivered are dropped, async ones
 * too, and the buffers of those that came from an SRQ go back there.
 *
 * Called from an upcall in process context it waits only for softirq upcalls, so
 * another that was already dispatched may still name the EP.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_STATE - an RSP or an unanswered request holds the EP.
 */
DAT_RETURN dat_ep_free(DAT_EP_HANDLE ep_handle);

/**
 * dat_ep_query() - read an endpoint's parameters
 * @ep_handle: The EP.
 * @ep_param_mask: The members wanted. Others may be filled too.
 * @ep_param: Receives them. Its pointers lead into the EP, and stay valid until
 *	that is reset or freed. Ports are in host byte order.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_PARAMETER - the mask has unknown bits, or @ep_param is NULL.
 */
DAT_RETURN dat_ep_query(DAT_EP_HANDLE ep_handle,
			DAT_EP_PARAM_MASK ep_param_mask,
			DAT_EP_PARAM *ep_param);

/**
 * dat_ep_get_status() - read an endpoint's state
 * @ep_handle: The EP.
 * @ep_state: Receives the state. May be NULL.
 * @recv_idle: Receives whether no receive is outstanding. May be NULL.
 * @request_idle: Receives whether no request is outstanding. May be NULL.
 *
 * This is only a sample; dat_ep_drain() waits.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 */
DAT_RETURN dat_ep_get_status(DAT_EP_HANDLE ep_handle, DAT_EP_STATE *ep_state,
			     DAT_BOOLEAN *recv_idle, DAT_BOOLEAN *request_idle);

/**
 * dat_ep_modify() - change an endpoint before it connects
 * @ep_handle: The EP.
 * @ep_param_mask: The members of @ep_param to apply: all of them, or none on
 *	failure.
 * @ep_param: The new values.
 *
 * The IA, the state, the addresses, the ports and the SRQ cannot be changed.
 * EVDs and attributes can be while the EP is unconnected, reserved or waiting
 * for an accept; the zone only while it is unconnected or made by the provider
 * for a request; named attributes only while it is unconnected; and the receive
 * flags only while no receive is posted. Posted receives must fit the new
 * sizes; a new zone ends them, the first with %DAT_DTO_ERR_LOCAL_PROTECTION.
 * The EP's events are dropped from an EVD that it leaves, and from one that is too
 * short to hold them all. It then waits, as dat_ep_free() does, for that EVD's
 * running upcall.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_PARAMETER - the mask names a fixed or unknown member, or
 *   @ep_param is NULL or holds a bad value or handle.
 * * %DAT_INVALID_STATE - the EP's state does not allow that change.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_ep_modify(DAT_EP_HANDLE ep_handle,
			 DAT_EP_PARAM_MASK ep_param_mask,
			 const DAT_EP_PARAM *ep_param);

/**
 * dat_ep_reset() - make a disconnected endpoint ready to connect again
 * @ep_handle: The EP.
 *
 * An EP that is already unconnected is left as it is, with its receives.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_STATE - the EP is neither disconnected nor unconnected, or
 *   has keys that dat_ep_revoke() is yet to revoke.
 * * %DAT_INSUFFICIENT_RESOURCES - the device is gone.
 */
DAT_RETURN dat_ep_reset(DAT_EP_HANDLE ep_handle);

#endif /* _DAT2_KDAT_EP_H */
