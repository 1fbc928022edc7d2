/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Interface adapters (IAs), and the calls that take a handle of any type.
 *
 * DAT declarations, under the licence in <dat2/kdat.h>:
 * Copyright (c) 2002-2006, Network Appliance, Inc. All rights reserved.
 */
#ifndef _DAT2_KDAT_IA_H
#define _DAT2_KDAT_IA_H

#include <dat2/kdat_event.h>
#include <dat2/kdat_memory.h>

#ifndef DAT_THREADSAFE
#define DAT_THREADSAFE	DAT_TRUE
#endif

typedef struct dat_provider_info {
	char ia_name[DAT_NAME_MAX_LENGTH];
	DAT_UINT32 dapl_version_major;
	DAT_UINT32 dapl_version_minor;
	DAT_BOOLEAN is_thread_safe;
} DAT_PROVIDER_INFO;

typedef enum dat_ha_relationship {
	DAT_HA_FALSE		= 0,
	DAT_HA_TRUE		= 1,
	DAT_HA_UNKNOWN		= 2,
	DAT_HA_CONFLICTING	= 3,
	DAT_HA_EXTENSION_BASE	= 4,
} DAT_HA_RELATIONSHIP;

/**
 * dat_registry_list_providers() - list the adapters
 * @max_to_return: Entries in @dat_provider_list.
 * @entries_returned: Receives the number of adapters, also when the list is too
 *	short for them.
 * @dat_provider_list: Pointers to the structures to fill.
 *
 * An adapter is one port of an RDMA device. Adapters come and go with their
 * devices.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_PARAMETER - the list is too short, or a pointer is NULL.
 */
DAT_RETURN dat_registry_list_providers(DAT_COUNT max_to_return,
				       DAT_COUNT *entries_returned,
				       DAT_PROVIDER_INFO **dat_provider_list);

/**
 * dat_registry_providers_related() - ask whether two adapters can stand in for
 *	each other
 * @ia1_name: One adapter.
 * @ia2_name: The other.
 * @related: Receives %DAT_HA_FALSE, for this provider does not fail over.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_PROVIDER_NOT_FOUND - there is no adapter of one of the names.
 * * %DAT_INVALID_PARAMETER - a pointer is NULL.
 */
DAT_RETURN dat_registry_providers_related(const DAT_NAME_PTR ia1_name,
					  const DAT_NAME_PTR ia2_name,
					  DAT_HA_RELATIONSHIP *related);

/* Given to dat_ia_open(): make no async EVD, since another open has one. */
#define DAT_EVD_ASYNC_EXISTS	((DAT_EVD_HANDLE)1)

/* Returned in place of the async EVD of an IA that has none of its own. */
#define DAT_EVD_OUT_OF_SCOPE	((DAT_EVD_HANDLE)2)

/**
 * dat_ia_openv() - open an adapter
 * @name: "DEVICE" for a device's first port, or "DEVICE:PORT". Letter case and
 *	surrounding white space are ignored.
 * @async_evd_min_qlen: The length of the async EVD, if one is made.
 * @async_evd_handle: On entry %DAT_HANDLE_NULL, to receive a new async EVD with
 *	upcalls disabled that lasts until the close; or the async EVD of another
 *	open of this adapter, to share it; or %DAT_EVD_ASYNC_EXISTS, to have
 *	none.
 * @ia_handle: Receives the IA.
 * @dat_major: The major version of the API that the caller was written for.
 * @dat_minor: Its minor version.
 * @thread_safety: Whether the caller needs thread safety. It always gets it.
 *
 * Consumers call dat_ia_open(name, qlen, async_evd, ia), which supplies the
 * last three arguments. An adapter can be open any number of times, and each
 * open has its own objects.
 *
 * If the device is removed, connections break, their work is flushed, and the
 * async EVD gets %DAT_ASYNC_ERROR_IA_CATASTROPHIC. Handles stay valid for
 * queries, dequeues, frees and the close. Posts are flushed, and calls that
 * need the device give %DAT_INSUFFICIENT_RESOURCES with %DAT_RESOURCE_DEVICE.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_PROVIDER_NOT_FOUND - there is no such adapter, or no such version.
 * * %DAT_INVALID_PARAMETER - the name is too long, the length is not positive,
 *   or a pointer is NULL.
 * * %DAT_INVALID_HANDLE - the EVD to share is not an async EVD of this adapter.
 * * %DAT_INVALID_ADDRESS - the adapter has no IP address, or shares it with
 *   another adapter that rdma_cm prefers.
 * * %DAT_INSUFFICIENT_RESOURCES - the length is above max_evd_qlen, or there is
 *   no memory.
 */
DAT_RETURN dat_ia_openv(const DAT_NAME_PTR name, DAT_COUNT async_evd_min_qlen,
			DAT_EVD_HANDLE *async_evd_handle,
			DAT_IA_HANDLE *ia_handle, DAT_UINT32 dat_major,
			DAT_UINT32 dat_minor, DAT_BOOLEAN thread_safety);

#define dat_ia_open(name, qlen, async_evd, ia)				\
	dat_ia_openv((name), (qlen), (async_evd), (ia),			\
		     DAT_VERSION_MAJOR, DAT_VERSION_MINOR, DAT_THREADSAFE)

/**
 * dat_ia_close() - close an adapter
 * @ia_handle: The IA.
 * @close_flags: %DAT_CLOSE_ABRUPT_FLAG destroys every object of the IA, in
 *	whatever state. %DAT_CLOSE_GRACEFUL_FLAG expects the consumer to have
 *	freed them.
 *
 * Either kind rejects unanswered requests and destroys the async EVD that the
 * open made. On return no upcall of the IA is running, and none of a shared async
 * EVD names it or its objects.
 *
 * Context: Process context, outside upcalls. Sleeps.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ia_handle is not an open IA.
 * * %DAT_INVALID_PARAMETER - the flag is unknown.
 * * %DAT_INVALID_STATE - the caller is an upcall; or the close is graceful, and
 *   objects remain or another open shares the async EVD.
 */
DAT_RETURN dat_ia_close(DAT_IA_HANDLE ia_handle, DAT_CLOSE_FLAGS close_flags);

/**
 * struct dat_ia_attr - an adapter and its limits
 * @adapter_name: The name to open it by.
 * @vendor_name: Who made it.
 * @hardware_version_major: Its hardware version.
 * @hardware_version_minor: The same, minor part.
 * @firmware_version_major: Its firmware version.
 * @firmware_version_minor: The same, minor part.
 * @ia_address_ptr: Its first address now. What it points to stays until the close.
 * @max_eps: EPs.
 * @max_dto_per_ep: Operations in each queue of an EP.
 * @max_rdma_read_per_ep_in: A peer's RDMA Reads that one EP serves at once.
 * @max_rdma_read_per_ep_out: RDMA Reads that one EP runs at once.
 * @max_evds: EVDs.
 * @max_evd_qlen: The length of an EVD.
 * @max_iov_segments_per_dto: Segments in a send or a receive.
 * @max_lmrs: LMRs.
 * @max_lmr_block_size: Bytes in one LMR with remote rights, if it starts on a
 *	page boundary. Large pages may allow more.
 * @max_lmr_virtual_address: The highest address in an LMR.
 * @max_pzs: PZs.
 * @max_message_size: Bytes in a send.
 * @max_rdma_size: Bytes in an RDMA Read or Write.
 * @max_rmrs: RMRs.
 * @max_rmr_target_address: The highest address in an RMR.
 * @max_srqs: SRQs.
 * @max_ep_per_srq: EPs on one SRQ.
 * @max_recv_per_srq: Buffers in one SRQ.
 * @max_iov_segments_per_rdma_read: Local segments in an RDMA Read.
 * @max_iov_segments_per_rdma_write: Local segments in an RDMA Write.
 * @max_rdma_read_in: Peers' RDMA Reads that the adapter serves at once.
 * @max_rdma_read_out: RDMA Reads that the adapter runs at once.
 * @max_rdma_read_per_ep_in_guaranteed: Whether all EPs can have that many
 *	inbound Reads together.
 * @max_rdma_read_per_ep_out_guaranteed: The same for outbound Reads.
 * @zb_supported: Whether %DAT_VA_TYPE_ZB works.
 * @reserved_lmr_supported: Whether dat_ia_reserved_lmr() works.
 * @num_transport_attr: Entries in @transport_attr.
 * @transport_attr: Facts of the transport, by name.
 * @num_vendor_attr: Entries in @vendor_attr.
 * @vendor_attr: Facts of the vendor, by name.
 *
 * The limits on numbers of objects are the device's, and shared with its other
 * users.
 */
typedef struct dat_ia_attr {
	char adapter_name[DAT_NAME_MAX_LENGTH];
	char vendor_name[DAT_NAME_MAX_LENGTH];
	DAT_UINT32 hardware_version_major;
	DAT_UINT32 hardware_version_minor;
	DAT_UINT32 firmware_version_major;
	DAT_UINT32 firmware_version_minor;
	DAT_IA_ADDRESS_PTR ia_address_ptr;
	DAT_COUNT max_eps;
	DAT_COUNT max_dto_per_ep;
	DAT_COUNT max_rdma_read_per_ep_in;
	DAT_COUNT max_rdma_read_per_ep_out;
	DAT_COUNT max_evds;
	DAT_COUNT max_evd_qlen;
	DAT_COUNT max_iov_segments_per_dto;
	DAT_COUNT max_lmrs;
	DAT_SEG_LENGTH max_lmr_block_size;
	DAT_VADDR max_lmr_virtual_address;
	DAT_COUNT max_pzs;
	DAT_SEG_LENGTH max_message_size;
	DAT_SEG_LENGTH max_rdma_size;
	DAT_COUNT max_rmrs;
	DAT_VADDR max_rmr_target_address;
	DAT_COUNT max_srqs;
	DAT_COUNT max_ep_per_srq;
	DAT_COUNT max_recv_per_srq;
	DAT_COUNT max_iov_segments_per_rdma_read;
	DAT_COUNT max_iov_segments_per_rdma_write;
	DAT_COUNT max_rdma_read_in;
	DAT_COUNT max_rdma_read_out;
	DAT_BOOLEAN max_rdma_read_per_ep_in_guaranteed;
	DAT_BOOLEAN max_rdma_read_per_ep_out_guaranteed;
	DAT_BOOLEAN zb_supported;
	DAT_BOOLEAN reserved_lmr_supported;
	DAT_COUNT num_transport_attr;
	DAT_NAMED_ATTR *transport_attr;
	DAT_COUNT num_vendor_attr;
	DAT_NAMED_ATTR *vendor_attr;
} DAT_IA_ATTR;

/* The names that two members had in DAT 1.x. */
#define max_mtu_size		max_message_size
#define max_rdma_read_per_ep	max_rdma_read_per_ep_in

typedef DAT_UINT64 DAT_IA_ATTR_MASK;

#define DAT_IA_FIELD_NONE					0x0000000000ULL
#define DAT_IA_FIELD_IA_ADAPTER_NAME				0x0000000001ULL
#define DAT_IA_FIELD_IA_VENDOR_NAME				0x0000000002ULL
#define DAT_IA_FIELD_IA_HARDWARE_MAJOR_VERSION			0x0000000004ULL
#define DAT_IA_FIELD_IA_HARDWARE_MINOR_VERSION			0x0000000008ULL
#define DAT_IA_FIELD_IA_FIRMWARE_MAJOR_VERSION			0x0000000010ULL
#define DAT_IA_FIELD_IA_FIRMWARE_MINOR_VERSION			0x0000000020ULL
#define DAT_IA_FIELD_IA_ADDRESS_PTR				0x0000000040ULL
#define DAT_IA_FIELD_IA_MAX_EPS					0x0000000080ULL
#define DAT_IA_FIELD_IA_MAX_DTO_PER_EP				0x0000000100ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_IN			0x0000000200ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_OUT		0x0000000400ULL
#define DAT_IA_FIELD_IA_MAX_EVDS				0x0000000800ULL
#define DAT_IA_FIELD_IA_MAX_EVD_QLEN				0x0000001000ULL
#define DAT_IA_FIELD_IA_MAX_IOV_SEGMENTS_PER_DTO		0x0000002000ULL
#define DAT_IA_FIELD_IA_MAX_LMRS				0x0000004000ULL
#define DAT_IA_FIELD_IA_MAX_LMR_BLOCK_SIZE			0x0000008000ULL
#define DAT_IA_FIELD_IA_MAX_LMR_VIRTUAL_ADDRESS			0x0000010000ULL
#define DAT_IA_FIELD_IA_MAX_PZS					0x0000020000ULL
#define DAT_IA_FIELD_IA_MAX_MESSAGE_SIZE			0x0000040000ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_SIZE				0x0000080000ULL
#define DAT_IA_FIELD_IA_MAX_RMRS				0x0000100000ULL
#define DAT_IA_FIELD_IA_MAX_RMR_TARGET_ADDRESS			0x0000200000ULL
#define DAT_IA_FIELD_IA_MAX_SRQS				0x0000400000ULL
#define DAT_IA_FIELD_IA_MAX_EP_PER_SRQ				0x0000800000ULL
#define DAT_IA_FIELD_IA_MAX_RECV_PER_SRQ			0x0001000000ULL
#define DAT_IA_FIELD_IA_MAX_IOV_SEGMENTS_PER_RDMA_READ		0x0002000000ULL
#define DAT_IA_FIELD_IA_MAX_IOV_SEGMENTS_PER_RDMA_WRITE		0x0004000000ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_IN			0x0008000000ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_OUT			0x0010000000ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_IN_GUARANTEED	0x0020000000ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_OUT_GUARANTEED	0x0040000000ULL
#define DAT_IA_FIELD_IA_ZB_SUPPORTED				0x0080000000ULL
#define DAT_IA_FIELD_IA_RESERVED_LMR_SUPPORTED			0x0100000000ULL
#define DAT_IA_FIELD_IA_NUM_TRANSPORT_ATTR			0x0800000000ULL
#define DAT_IA_FIELD_IA_TRANSPORT_ATTR				0x1000000000ULL
#define DAT_IA_FIELD_IA_NUM_VENDOR_ATTR				0x2000000000ULL
#define DAT_IA_FIELD_IA_VENDOR_ATTR				0x4000000000ULL
#define DAT_IA_FIELD_ALL					0x7fffffffffULL

#define DAT_IA_ALL			DAT_IA_FIELD_ALL
#define DAT_IA_FIELD_IA_MAX_MTU_SIZE	DAT_IA_FIELD_IA_MAX_MESSAGE_SIZE

/* The standard gives this bit two names. It selects reserved_lmr_supported. */
#define DAT_IA_FIELD_IA_EXTENSIONS_SUPPORTED	DAT_IA_FIELD_IA_RESERVED_LMR_SUPPORTED

/* Whose a segment list is once the post has returned. */
typedef enum dat_iov_ownership {
	DAT_IOV_CONSUMER	= 0,
	DAT_IOV_PROVIDER_NOMOD	= 1,
	DAT_IOV_PROVIDER_MOD	= 2,
} DAT_IOV_OWNERSHIP;

typedef enum dat_ep_creator_for_psp {
	DAT_PSP_CREATES_EP_NEVER	= 0,
	DAT_PSP_CREATES_EP_IFASKED	= 1,
	DAT_PSP_CREATES_EP_ALWAYS	= 2,
} DAT_EP_CREATOR_FOR_PSP;

/* Load balancing over several paths. */
typedef DAT_UINT32 DAT_HA_LB;

#define DAT_HA_LB_NONE		0
#define DAT_HA_LB_INTERCOMM	1
#define DAT_HA_LB_INTRACOMM	2

/**
 * struct dat_provider_attr - what the provider can do on an adapter
 * @provider_name: Its name.
 * @provider_version_major: Its version.
 * @provider_version_minor: The same, minor part.
 * @dapl_version_major: The version of the API.
 * @dapl_version_minor: The same, minor part.
 * @lmr_mem_types_supported: The memory types, or-ed. %DAT_MEM_TYPE_VIRTUAL is 0
 *	and always supported.
 * @iov_ownership_on_return: Whose a segment list is after a post.
 * @dat_qos_supported: The qualities of service, or-ed.
 * @completion_flags_supported: The completion flags, or-ed.
 * @is_thread_safe: Whether calls may run in parallel.
 * @max_private_data_size: Bytes of private data that connect, accept and reject
 *	all carry.
 * @supports_multipath: Whether a connection can use several paths.
 * @ep_creator: Whether a PSP makes EPs.
 * @upcall_policy: The most concurrent policy.
 * @optimal_buffer_alignment: The best alignment of a buffer.
 * @evd_stream_merging_supported: Which two streams can share an EVD, in the
 *	order software, CR, DTO, connection, RMR bind, async.
 * @srq_supported: Whether SRQs work.
 * @srq_watermarks_supported: Nonzero if watermarks work.
 * @srq_ep_pz_difference_supported: Whether an EP and its SRQ can be in
 *	different zones.
 * @srq_info_supported: Nonzero if dat_srq_query() counts buffers.
 * @ep_recv_info_supported: Nonzero if dat_ep_recv_query() counts buffers.
 * @lmr_sync_req: Whether the dat_lmr_sync calls are needed.
 * @dto_async_return_guaranteed: Whether a post never waits for its operation.
 * @rdma_write_for_rdma_read_req: Whether an RDMA Read's sink needs the right of
 *	remote writing.
 * @rdma_read_lmr_rmr_context_exposure: Whether an RDMA Read shows its sink's
 *	key to the peer.
 * @rmr_scope_supported: The scopes of RMRs.
 * @is_interrupt_safe: Whether posts can be made with interrupts off.
 * @fmr_supported: Whether fast registration works.
 * @lmr_for_fmr_scope_supported: The scopes of dat_lmr_allocate().
 * @ha_supported: Whether connections fail over.
 * @ha_loadbalancing: How load is spread over paths.
 * @num_provider_specific_attr: Entries in @provider_specific_attr.
 * @provider_specific_attr: Facts of the provider, by name.
 */
typedef struct dat_provider_attr {
	char provider_name[DAT_NAME_MAX_LENGTH];
	DAT_UINT32 provider_version_major;
	DAT_UINT32 provider_version_minor;
	DAT_UINT32 dapl_version_major;
	DAT_UINT32 dapl_version_minor;
	DAT_MEM_TYPE lmr_mem_types_supported;
	DAT_IOV_OWNERSHIP iov_ownership_on_return;
	DAT_QOS dat_qos_supported;
	DAT_COMPLETION_FLAGS completion_flags_supported;
	DAT_BOOLEAN is_thread_safe;
	DAT_COUNT max_private_data_size;
	DAT_BOOLEAN supports_multipath;
	DAT_EP_CREATOR_FOR_PSP ep_creator;
	DAT_UPCALL_POLICY upcall_policy;
	DAT_UINT32 optimal_buffer_alignment;
	DAT_BOOLEAN evd_stream_merging_supported[6][6];
	DAT_BOOLEAN srq_supported;
	DAT_COUNT srq_watermarks_supported;
	DAT_BOOLEAN srq_ep_pz_difference_supported;
	DAT_COUNT srq_info_supported;
	DAT_COUNT ep_recv_info_supported;
	DAT_BOOLEAN lmr_sync_req;
	DAT_BOOLEAN dto_async_return_guaranteed;
	DAT_BOOLEAN rdma_write_for_rdma_read_req;
	DAT_BOOLEAN rdma_read_lmr_rmr_context_exposure;
	DAT_RMR_SCOPE rmr_scope_supported;
	DAT_BOOLEAN is_interrupt_safe;
	DAT_BOOLEAN fmr_supported;
	DAT_LMR_SCOPE lmr_for_fmr_scope_supported;
	DAT_BOOLEAN ha_supported;
	DAT_HA_LB ha_loadbalancing;
	DAT_COUNT num_provider_specific_attr;
	DAT_NAMED_ATTR *provider_specific_attr;
} DAT_PROVIDER_ATTR;

typedef DAT_UINT64 DAT_PROVIDER_ATTR_MASK;

#define DAT_PROVIDER_FIELD_NONE					0x000000000ULL
#define DAT_PROVIDER_FIELD_PROVIDER_NAME			0x000000001ULL
#define DAT_PROVIDER_FIELD_PROVIDER_VERSION_MAJOR		0x000000002ULL
#define DAT_PROVIDER_FIELD_PROVIDER_VERSION_MINOR		0x000000004ULL
#define DAT_PROVIDER_FIELD_DAPL_VERSION_MAJOR			0x000000008ULL
#define DAT_PROVIDER_FIELD_DAPL_VERSION_MINOR			0x000000010ULL
#define DAT_PROVIDER_FIELD_LMR_MEM_TYPE_SUPPORTED		0x000000020ULL
#define DAT_PROVIDER_FIELD_IOV_OWNERSHIP			0x000000040ULL
#define DAT_PROVIDER_FIELD_DAT_QOS_SUPPORTED			0x000000080ULL
#define DAT_PROVIDER_FIELD_COMPLETION_FLAGS_SUPPORTED		0x000000100ULL
#define DAT_PROVIDER_FIELD_IS_THREAD_SAFE			0x000000200ULL
#define DAT_PROVIDER_FIELD_MAX_PRIVATE_DATA_SIZE		0x000000400ULL
#define DAT_PROVIDER_FIELD_SUPPORTS_MULTIPATH			0x000000800ULL
#define DAT_PROVIDER_FIELD_EP_CREATOR				0x000001000ULL
#define DAT_PROVIDER_FIELD_UPCALL_POLICY			0x000002000ULL
#define DAT_PROVIDER_FIELD_OPTIMAL_BUFFER_ALIGNMENT		0x000004000ULL
#define DAT_PROVIDER_FIELD_EVD_STREAM_MERGING_SUPPORTED		0x000008000ULL
#define DAT_PROVIDER_FIELD_SRQ_SUPPORTED			0x000010000ULL
#define DAT_PROVIDER_FIELD_SRQ_WATERMARKS_SUPPORTED		0x000020000ULL
#define DAT_PROVIDER_FIELD_SRQ_EP_PZ_DIFFERENCE_SUPPORTED	0x000040000ULL
#define DAT_PROVIDER_FIELD_SRQ_INFO_SUPPORTED			0x000080000ULL
#define DAT_PROVIDER_FIELD_EP_RECV_INFO_SUPPORTED		0x000100000ULL
#define DAT_PROVIDER_FIELD_LMR_SYNC_REQ				0x000200000ULL
#define DAT_PROVIDER_FIELD_DTO_ASYNC_RETURN_GUARANTEED		0x000400000ULL
#define DAT_PROVIDER_FIELD_RDMA_WRITE_FOR_RDMA_READ_REQ		0x000800000ULL
#define DAT_PROVIDER_FIELD_RDMA_READ_LMR_RMR_CONTEXT_EXPOSURE	0x001000000ULL
#define DAT_PROVIDER_FIELD_RMR_SCOPE_SUPPORTED			0x002000000ULL
#define DAT_PROVIDER_FIELD_IS_INTERRUPT_SAFE			0x004000000ULL
#define DAT_PROVIDER_FIELD_FMR_SUPPORTED			0x008000000ULL
#define DAT_PROVIDER_FIELD_LMR_FOR_FMR_SCOPE			0x010000000ULL
#define DAT_PROVIDER_FIELD_HA_SUPPORTED				0x020000000ULL
#define DAT_PROVIDER_FIELD_HA_LB				0x040000000ULL
#define DAT_PROVIDER_FIELD_NUM_PROVIDER_SPECIFIC_ATTR		0x080000000ULL
#define DAT_PROVIDER_FIELD_PROVIDER_SPECIFIC_ATTR		0x100000000ULL
#define DAT_PROVIDER_FIELD_ALL					0x1ffffffffULL

/**
 * dat_ia_query() - read an adapter's limits and the provider's capabilities
 * @ia_handle: The IA.
 * @async_evd_handle: Receives its async EVD, or %DAT_EVD_OUT_OF_SCOPE. May be
 *	NULL.
 * @ia_attr_mask: The members of @ia_attr wanted. Others may be filled too.
 * @ia_attr: Receives them. May be NULL if its mask is 0.
 * @provider_attr_mask: The members of @provider_attr wanted. Others may be
 *	filled too.
 * @provider_attr: Receives them. May be NULL if its mask is 0.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ia_handle is not an open IA.
 * * %DAT_INVALID_PARAMETER - a mask has unknown bits, or its structure is NULL.
 */
DAT_RETURN dat_ia_query(DAT_IA_HANDLE ia_handle,
			DAT_EVD_HANDLE *async_evd_handle,
			DAT_IA_ATTR_MASK ia_attr_mask, DAT_IA_ATTR *ia_attr,
			DAT_PROVIDER_ATTR_MASK provider_attr_mask,
			DAT_PROVIDER_ATTR *provider_attr);

/**
 * dat_get_handle_type() - ask what a handle names
 * @dat_handle: A handle of any type.
 * @handle_type: Receives the type.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - it names no object.
 * * %DAT_INVALID_PARAMETER - @handle_type is NULL.
 */
DAT_RETURN dat_get_handle_type(DAT_HANDLE dat_handle,
			       DAT_HANDLE_TYPE *handle_type);

/**
 * dat_set_consumer_context() - attach a value to an object
 * @dat_handle: A handle of any type.
 * @context: The value, which replaces the previous one.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - it names no object.
 */
DAT_RETURN dat_set_consumer_context(DAT_HANDLE dat_handle, DAT_CONTEXT context);

/**
 * dat_get_consumer_context() - read the value attached to an object
 * @dat_handle: A handle of any type.
 * @context: Receives the value, which is 0 until one is set.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - it names no object.
 * * %DAT_INVALID_PARAMETER - @context is NULL.
 */
DAT_RETURN dat_get_consumer_context(DAT_HANDLE dat_handle,
				    DAT_CONTEXT *context);

#endif /* _DAT2_KDAT_IA_H */
