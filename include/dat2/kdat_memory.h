/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Protection zones (PZs), and local and remote memory regions (LMRs, RMRs).
 *
 * DAT declarations, under the licence in <dat2/kdat.h>:
 * Copyright (c) 2002-2006, Network Appliance, Inc. All rights reserved.
 */
#ifndef _DAT2_KDAT_MEMORY_H
#define _DAT2_KDAT_MEMORY_H

#include <dat2/kdat_error.h>

typedef struct dat_pz_param {
	DAT_IA_HANDLE ia_handle;
} DAT_PZ_PARAM;

typedef enum dat_pz_param_mask {
	DAT_PZ_FIELD_IA_HANDLE	= 0x1,
	DAT_PZ_FIELD_ALL	= 0x1,
} DAT_PZ_PARAM_MASK;

/**
 * dat_pz_create() - create a protection zone
 * @ia_handle: The IA.
 * @pz_handle: Receives the PZ.
 *
 * An EP and its peer can use only the memory of that EP's zone. Give peers that
 * distrust each other separate zones.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ia_handle is not an open IA.
 * * %DAT_INVALID_PARAMETER - @pz_handle is NULL.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory, or the device has no more
 *   zones.
 */
DAT_RETURN dat_pz_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE *pz_handle);

/**
 * dat_pz_free() - destroy a protection zone
 * @pz_handle: The PZ.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @pz_handle is not a PZ.
 * * %DAT_INVALID_STATE - an EP, LMR, RMR or SRQ is still in it.
 */
DAT_RETURN dat_pz_free(DAT_PZ_HANDLE pz_handle);

/**
 * dat_pz_query() - read a protection zone's parameters
 * @pz_handle: The PZ.
 * @pz_param_mask: The members wanted.
 * @pz_param: Receives them.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @pz_handle is not a PZ.
 * * %DAT_INVALID_PARAMETER - the mask has unknown bits, or @pz_param is NULL.
 */
DAT_RETURN dat_pz_query(DAT_PZ_HANDLE pz_handle,
			DAT_PZ_PARAM_MASK pz_param_mask,
			DAT_PZ_PARAM *pz_param);

/**
 * enum dat_mem_type - how a region is described, and what its length counts
 * @DAT_MEM_TYPE_VIRTUAL: for_va is kmalloc or vmalloc memory. The length is in
 *	bytes, and triplets use the same addresses.
 * @DAT_MEM_TYPE_LMR: for_lmr_handle names an LMR, whose memory and addresses
 *	are used again. The length is ignored, and that LMR may be freed first.
 * @DAT_MEM_TYPE_PHYSICAL: for_physical lists the physical addresses of whole
 *	pages, and the length counts them. Triplet addresses run on from that of
 *	the first page.
 * @DAT_MEM_TYPE_PLATFORM: for_platform is a scatterlist, and the length counts
 *	its entries. Triplet addresses run on from the registered address.
 * @DAT_MEM_TYPE_IA: for_ia is a device address that the consumer has mapped.
 *	The length is in bytes.
 * @DAT_MEM_TYPE_BYPASS: Not supported.
 * @DAT_MEM_TYPE_PHYSICAL_VAR_PAGES: As %DAT_MEM_TYPE_PHYSICAL, with the list
 *	and the size of its pages in for_array.
 */
typedef enum dat_mem_type {
	DAT_MEM_TYPE_VIRTUAL		= 0x000,
	DAT_MEM_TYPE_LMR		= 0x001,
	DAT_MEM_TYPE_PHYSICAL		= 0x010,
	DAT_MEM_TYPE_PLATFORM		= 0x020,
	DAT_MEM_TYPE_IA			= 0x040,
	DAT_MEM_TYPE_BYPASS		= 0x080,
	DAT_MEM_TYPE_PHYSICAL_VAR_PAGES	= 0x100,
} DAT_MEM_TYPE;

typedef struct dat_physical_var_pages {
	DAT_VLEN page_size;
	void *pages;
} DAT_PHYSICAL_VAR_PAGES;

typedef union dat_region_description {
	DAT_PVOID for_va;
	DAT_LMR_HANDLE for_lmr_handle;
	void *for_platform;
	DAT_PHYSICAL_VAR_PAGES for_array;
	DAT_PADDR *for_physical;
	DAT_PADDR for_ia;
} DAT_REGION_DESCRIPTION;

/**
 * enum dat_mem_priv_flags - who may do what to a region
 * @DAT_MEM_PRIV_NONE_FLAG: Nothing beyond local reading.
 * @DAT_MEM_PRIV_LOCAL_READ_FLAG: Be the source of a send or an RDMA Write.
 *	Always granted.
 * @DAT_MEM_PRIV_REMOTE_READ_FLAG: Be read by the peer.
 * @DAT_MEM_PRIV_LOCAL_WRITE_FLAG: Be the sink of a receive or an RDMA Read.
 * @DAT_MEM_PRIV_REMOTE_WRITE_FLAG: Be written by the peer. Implies local
 *	writing.
 * @DAT_MEM_PRIV_ALL_FLAG: All four.
 */
typedef enum dat_mem_priv_flags {
	DAT_MEM_PRIV_NONE_FLAG		= 0x00,
	DAT_MEM_PRIV_LOCAL_READ_FLAG	= 0x01,
	DAT_MEM_PRIV_REMOTE_READ_FLAG	= 0x02,
	DAT_MEM_PRIV_LOCAL_WRITE_FLAG	= 0x10,
	DAT_MEM_PRIV_REMOTE_WRITE_FLAG	= 0x20,
	DAT_MEM_PRIV_ALL_FLAG		= 0x33,
} DAT_MEM_PRIV_FLAGS;

#define DAT_MEM_PRIV_READ_FLAG \
	(DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_REMOTE_READ_FLAG)
#define DAT_MEM_PRIV_WRITE_FLAG \
	(DAT_MEM_PRIV_LOCAL_WRITE_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG)

/* Whether a region's addresses are its own (VA) or start at zero (ZB). */
typedef enum dat_va_type {
	DAT_VA_TYPE_VA	= 0,
	DAT_VA_TYPE_ZB	= 1,
} DAT_VA_TYPE;

/* Hints only: a peer always reaches exactly the bytes that were registered. */
typedef enum dat_mem_optimize_flags {
	DAT_MEM_OPTIMIZE_DONT_CARE	= 0x0,
	DAT_MEM_OPTIMIZE_IA		= 0x1,
	DAT_MEM_OPTIMIZE_MIN_EXPOSURE	= 0x2,
	DAT_MEM_OPTIMIZE_EXACT_EXPOSURE	= 0x4,
} DAT_MEM_OPTIMIZE_FLAGS;

#define DAT_MEM_OPT	DAT_MEM_OPTIMIZE_FLAGS

/**
 * struct dat_lmr_triplet - a segment of local memory
 * @virtual_address: Its first byte, as the LMR addresses it.
 * @segment_length: Its length in bytes. If that is 0, the rest is ignored.
 * @lmr_context: The LMR that holds all of it.
 */
typedef struct dat_lmr_triplet {
	DAT_VADDR virtual_address;
	DAT_SEG_LENGTH segment_length;
	DAT_LMR_CONTEXT lmr_context;
} DAT_LMR_TRIPLET;

/**
 * struct dat_rmr_triplet - a segment of memory that a peer can reach
 * @virtual_address: Its first byte, as its owner registered it.
 * @segment_length: Its length in bytes.
 * @rmr_context: Its key, which is the rkey of the verbs.
 */
typedef struct dat_rmr_triplet {
	DAT_VADDR virtual_address;
	DAT_SEG_LENGTH segment_length;
	DAT_RMR_CONTEXT rmr_context;
} DAT_RMR_TRIPLET;

typedef enum dat_lmr_scope {
	DAT_LMR_SCOPE_EP	= 0,
	DAT_LMR_SCOPE_PZ	= 1,
	DAT_LMR_SCOPE_ANY	= 2,
} DAT_LMR_SCOPE;

typedef struct dat_lmr_state {
	DAT_BOOLEAN fmr_support;
	DAT_BOOLEAN bound;
} DAT_LMR_STATE;

typedef struct dat_lmr_param {
	DAT_IA_HANDLE ia_handle;
	DAT_MEM_TYPE mem_type;
	DAT_REGION_DESCRIPTION region_desc;
	DAT_VLEN length;
	DAT_PZ_HANDLE pz_handle;
	DAT_MEM_PRIV_FLAGS mem_priv;
	DAT_VA_TYPE va_type;
	DAT_LMR_CONTEXT lmr_context;
	DAT_RMR_CONTEXT rmr_context;
	DAT_VLEN registered_size;
	DAT_VADDR registered_address;
	DAT_LMR_STATE lmr_state;
} DAT_LMR_PARAM;

typedef enum dat_lmr_param_mask {
	DAT_LMR_FIELD_IA_HANDLE			= 0x001,
	DAT_LMR_FIELD_MEM_TYPE			= 0x002,
	DAT_LMR_FIELD_REGION_DESC		= 0x004,
	DAT_LMR_FIELD_LENGTH			= 0x008,
	DAT_LMR_FIELD_PZ_HANDLE			= 0x010,
	DAT_LMR_FIELD_MEM_PRIV			= 0x020,
	DAT_LMR_FIELD_VA_TYPE			= 0x040,
	DAT_LMR_FIELD_LMR_CONTEXT		= 0x080,
	DAT_LMR_FIELD_RMR_CONTEXT		= 0x100,
	DAT_LMR_FIELD_REGISTERED_SIZE		= 0x200,
	DAT_LMR_FIELD_REGISTERED_ADDRESS	= 0x400,
	DAT_LMR_FIELD_LMR_STATE			= 0x800,
	DAT_LMR_FIELD_ALL			= 0xfff,
} DAT_LMR_PARAM_MASK;

/**
 * dat_lmr_kcreate() - register memory
 * @ia_handle: The IA.
 * @mem_type: Which member of @region_description is used.
 * @region_description: The memory, which must stay allocated until the LMR is
 *	freed.
 * @length: Its size, in the unit of @mem_type.
 * @pz_handle: The zone whose EPs may use it.
 * @privileges: What they and their peers may do.
 * @va_type: %DAT_VA_TYPE_ZB makes addresses start at 0.
 * @optimization: A hint, which changes nothing.
 * @lmr_handle: Receives the LMR.
 * @lmr_context: Receives the key for local triplets. May be NULL.
 * @rmr_context: Receives the key for peers, or 0 without a remote privilege.
 *	May be NULL.
 * @registered_length: Receives the size in bytes. May be NULL.
 * @registered_address: Receives the triplet address of the first byte. May be
 *	NULL.
 *
 * The keys work at once, on every EP of the zone, until dat_lmr_free(). A peer
 * can reach exactly the bytes and rights given here. A region needs a key of the
 * device unless it is local and contiguous. One with remote rights that is too
 * large for a key is refused, never shortened. Others can be of any size.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - the IA, the PZ or the source LMR is not valid, or the
 *   source is from dat_lmr_allocate().
 * * %DAT_INVALID_PARAMETER - an unknown type or flag, a bad region, or
 *   @lmr_handle is NULL.
 * * %DAT_LENGTH_ERROR - @length is 0, or the region has remote rights and is too
 *   large for one key.
 * * %DAT_MODEL_NOT_SUPPORTED - the memory type is not supported, or a
 *   zero-based region needs a key and does not start on a page boundary.
 * * %DAT_RESERVED_LMR - the source is the reserved LMR.
 * * %DAT_INVALID_ADDRESS - a key on iWARP needs an IP address, and the adapter
 *   has none.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory, or the device cannot
 *   register the region.
 */
DAT_RETURN dat_lmr_kcreate(DAT_IA_HANDLE ia_handle, DAT_MEM_TYPE mem_type,
			   DAT_REGION_DESCRIPTION region_description,
			   DAT_VLEN length, DAT_PZ_HANDLE pz_handle,
			   DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE va_type,
			   DAT_MEM_OPTIMIZE_FLAGS optimization,
			   DAT_LMR_HANDLE *lmr_handle,
			   DAT_LMR_CONTEXT *lmr_context,
			   DAT_RMR_CONTEXT *rmr_context,
			   DAT_VLEN *registered_length,
			   DAT_VADDR *registered_address);

/**
 * dat_lmr_free() - deregister memory
 * @lmr_handle: The LMR.
 *
 * On return neither the provider nor a peer starts any access to the memory,
 * whose contents are kept. If work is still posted on the LMR, the first of it
 * ends with %DAT_DTO_ERR_LOCAL_PROTECTION, the rest of that EP's work is flushed,
 * and its connection breaks. Suppressed requests, registrations and invalidations
 * first get two seconds to finish, however many EPs have some.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @lmr_handle is not an LMR.
 * * %DAT_INVALID_STATE - an RMR is bound to it, or an SRQ holds a buffer in it.
 * * %DAT_RESERVED_LMR - it is the reserved LMR.
 */
DAT_RETURN dat_lmr_free(DAT_LMR_HANDLE lmr_handle);

/**
 * dat_lmr_query() - read a local memory region's parameters
 * @lmr_handle: The LMR.
 * @lmr_param_mask: The members wanted. Others may be filled too.
 * @lmr_param: Receives them.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @lmr_handle is not an LMR.
 * * %DAT_INVALID_PARAMETER - the mask has unknown bits, or @lmr_param is NULL.
 */
DAT_RETURN dat_lmr_query(DAT_LMR_HANDLE lmr_handle,
			 DAT_LMR_PARAM_MASK lmr_param_mask,
			 DAT_LMR_PARAM *lmr_param);

/**
 * dat_ia_memtype_hint() - ask which size and alignment register best
 * @ia_handle: The IA.
 * @mem_type: The type of memory.
 * @length: The bytes needed.
 * @optimization: A hint, which changes nothing.
 * @preferred_length: Receives @length rounded up to whole pages.
 * @preferred_alignment: Receives the page size.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ia_handle is not an open IA.
 * * %DAT_INVALID_PARAMETER - the type is unknown, the length cannot be rounded
 *   up, or a result pointer is NULL.
 * * %DAT_MODEL_NOT_SUPPORTED - the type is not supported.
 */
DAT_RETURN dat_ia_memtype_hint(DAT_IA_HANDLE ia_handle, DAT_MEM_TYPE mem_type,
			       DAT_VLEN length,
			       DAT_MEM_OPTIMIZE_FLAGS optimization,
			       DAT_VLEN *preferred_length,
			       DAT_VADDR *preferred_alignment);

/**
 * dat_ia_reserved_lmr() - get the LMR that covers all device addresses
 * @ia_handle: The IA.
 * @lmr_handle: Receives the LMR.
 * @lmr_context: Receives its key for local triplets.
 *
 * Its triplets hold device addresses, from the mapping calls of
 * <dat2/kdat_linux.h>. It serves every zone of the IA, for local access only.
 * It cannot be freed, and does not hold up a graceful close.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ia_handle is not an open IA.
 * * %DAT_INVALID_PARAMETER - a result pointer is NULL.
 */
DAT_RETURN dat_ia_reserved_lmr(DAT_IA_HANDLE ia_handle,
			       DAT_LMR_HANDLE *lmr_handle,
			       DAT_LMR_CONTEXT *lmr_context);

/**
 * dat_lmr_allocate() - create an unbound LMR for fast registration
 * @ia_handle: The IA.
 * @pz_handle: Its zone.
 * @max_pages: The most pages that one registration will cover.
 * @scope: Whether a registration is meant for one EP or for the whole zone.
 *	This restricts local calls only: every peer in the zone can use its key.
 * @lmr_handle: Receives the LMR.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - the IA or the PZ is not valid.
 * * %DAT_INVALID_PARAMETER - @max_pages is not positive or is above the
 *   device's limit, the scope is unknown, or @lmr_handle is NULL.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory, or the device has no more
 *   regions.
 */
DAT_RETURN dat_lmr_allocate(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle,
			    DAT_COUNT max_pages, DAT_LMR_SCOPE scope,
			    DAT_LMR_HANDLE *lmr_handle);

/**
 * dat_lmr_fmr() - post the registration of whole pages
 * @lmr_handle: An unbound LMR from dat_lmr_allocate().
 * @mem_type: %DAT_MEM_TYPE_PHYSICAL or %DAT_MEM_TYPE_PHYSICAL_VAR_PAGES.
 * @region_description: The pages.
 * @length: How many there are.
 * @privileges: What the zone's EPs and their peers may do.
 * @va_type: %DAT_VA_TYPE_ZB makes addresses start at 0.
 * @ep_handle: The EP whose request queue does the work.
 * @user_cookie: Returned in the event.
 * @completion_flags: As for any request.
 * @lmr_context: Receives the key for local triplets.
 * @rmr_context: Receives a fresh key for peers, or 0 without a remote privilege.
 *
 * Later requests of the EP wait for it, so the next send may carry the key. It
 * ends as a DTO event with the operation %DAT_DTO_LMR_FMR. To expose less than
 * whole pages, use dat_lmr_fmr_sg().
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - the EP is not valid, or the LMR is not from
 *   dat_lmr_allocate().
 * * %DAT_INVALID_PARAMETER - a bad type, region, page count or flag, or a result
 *   pointer is NULL.
 * * %DAT_INVALID_STATE - the LMR is bound, its invalidation has not ended, or it
 *   has a request outstanding on another EP; or the EP is neither connected nor
 *   disconnected.
 * * %DAT_PROTECTION_VIOLATION - the LMR and the EP are in different zones.
 * * %DAT_RESERVED_LMR - it is the reserved LMR.
 * * %DAT_INSUFFICIENT_RESOURCES - the request queue is full, or the device cannot
 *   map the pages.
 */
DAT_RETURN dat_lmr_fmr(DAT_LMR_HANDLE lmr_handle, DAT_MEM_TYPE mem_type,
		       DAT_REGION_DESCRIPTION region_description,
		       DAT_VLEN length, DAT_MEM_PRIV_FLAGS privileges,
		       DAT_VA_TYPE va_type, DAT_EP_HANDLE ep_handle,
		       DAT_LMR_COOKIE user_cookie,
		       DAT_COMPLETION_FLAGS completion_flags,
		       DAT_LMR_CONTEXT *lmr_context,
		       DAT_RMR_CONTEXT *rmr_context);

/**
 * dat_lmr_invalidate() - post the end of a fast registration
 * @lmr_handle: A bound LMR from dat_lmr_allocate().
 * @ep_handle: The EP whose request queue does the work.
 * @user_cookie: Returned in the event.
 * @completion_flags: As for any request, and
 *	%DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG to wait for earlier requests.
 *
 * It ends as a DTO event with the operation %DAT_DTO_LMR_INVALIDATE. By then,
 * even after a flush, the peer's access is over and the LMR can be bound again.
 * A peer's dat_ep_post_send_with_invalidate() has the same effect.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - the EP is not valid, or the LMR is not from
 *   dat_lmr_allocate().
 * * %DAT_INVALID_PARAMETER - a bad flag.
 * * %DAT_INVALID_STATE - the LMR is not bound, holds a buffer of an SRQ or has a
 *   request outstanding on another EP; or the EP is neither connected nor
 *   disconnected.
 * * %DAT_PROTECTION_VIOLATION - the LMR and the EP are in different zones, or the
 *   LMR belongs to another EP.
 * * %DAT_RESERVED_LMR - it is the reserved LMR.
 * * %DAT_INSUFFICIENT_RESOURCES - the request queue is full.
 */
DAT_RETURN dat_lmr_invalidate(DAT_LMR_HANDLE lmr_handle,
			      DAT_EP_HANDLE ep_handle,
			      DAT_LMR_COOKIE user_cookie,
			      DAT_COMPLETION_FLAGS completion_flags);

/**
 * dat_lmr_sync_rdma_read() - make local stores visible to a peer's RDMA Reads
 * @ia_handle: The IA.
 * @local_segments: The memory, which may lie in several LMRs and zones.
 * @num_segments: How many segments there are.
 *
 * Call it after changing memory that a peer will read. It is needed only where
 * the provider attribute lmr_sync_req is set, and harmless elsewhere.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ia_handle is not an open IA.
 * * %DAT_INVALID_PARAMETER - a segment has an unknown key or leaves its LMR.
 */
DAT_RETURN dat_lmr_sync_rdma_read(DAT_IA_HANDLE ia_handle,
				  const DAT_LMR_TRIPLET *local_segments,
				  DAT_VLEN num_segments);

/**
 * dat_lmr_sync_rdma_write() - make a peer's RDMA Writes visible locally
 * @ia_handle: The IA.
 * @local_segments: The memory, which may lie in several LMRs and zones.
 * @num_segments: How many segments there are.
 *
 * Call it after a peer has written and before touching the memory, and again
 * after local stores, before the peer writes. It is needed only where the
 * provider attribute lmr_sync_req is set, and harmless elsewhere.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ia_handle is not an open IA.
 * * %DAT_INVALID_PARAMETER - a segment has an unknown key or leaves its LMR.
 */
DAT_RETURN dat_lmr_sync_rdma_write(DAT_IA_HANDLE ia_handle,
				   const DAT_LMR_TRIPLET *local_segments,
				   DAT_VLEN num_segments);

typedef enum dat_rmr_scope {
	DAT_RMR_SCOPE_EP	= 0,
	DAT_RMR_SCOPE_PZ	= 1,
	DAT_RMR_SCOPE_ANY	= 2,
} DAT_RMR_SCOPE;

typedef struct dat_rmr_param {
	DAT_IA_HANDLE ia_handle;
	DAT_PZ_HANDLE pz_handle;
	DAT_LMR_TRIPLET lmr_triplet;
	DAT_MEM_PRIV_FLAGS mem_priv;
	DAT_RMR_CONTEXT rmr_context;
	DAT_RMR_SCOPE rmr_scope;
	DAT_VA_TYPE va_type;
} DAT_RMR_PARAM;

typedef enum dat_rmr_param_mask {
	DAT_RMR_FIELD_IA_HANDLE		= 0x01,
	DAT_RMR_FIELD_PZ_HANDLE		= 0x02,
	DAT_RMR_FIELD_LMR_TRIPLET	= 0x04,
	DAT_RMR_FIELD_MEM_PRIV		= 0x08,
	DAT_RMR_FIELD_RMR_CONTEXT	= 0x10,
	DAT_RMR_FIELD_RMR_SCOPE		= 0x20,
	DAT_RMR_FIELD_VA_TYPE		= 0x40,
	DAT_RMR_FIELD_ALL		= 0x7f,
} DAT_RMR_PARAM_MASK;

/**
 * dat_rmr_create() - create an unbound remote memory region
 * @pz_handle: Its zone, through any EP of which a peer can use it.
 * @rmr_handle: Receives the RMR.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @pz_handle is not a PZ.
 * * %DAT_INVALID_PARAMETER - @rmr_handle is NULL.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory, or the device has no more
 *   regions.
 */
DAT_RETURN dat_rmr_create(DAT_PZ_HANDLE pz_handle, DAT_RMR_HANDLE *rmr_handle);

/**
 * dat_rmr_create_for_ep() - create an unbound remote memory region for one EP
 * @pz_handle: Its zone.
 * @rmr_handle: Receives the RMR.
 *
 * As dat_rmr_create(), for an RMR that belongs to the EP that bound it until it
 * is unbound. That restricts local calls only: devices let every peer in the
 * zone use its key.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @pz_handle is not a PZ.
 * * %DAT_INVALID_PARAMETER - @rmr_handle is NULL.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory, or the device has no more
 *   regions.
 */
DAT_RETURN dat_rmr_create_for_ep(DAT_PZ_HANDLE pz_handle,
				 DAT_RMR_HANDLE *rmr_handle);

/**
 * dat_rmr_free() - destroy a remote memory region
 * @rmr_handle: The RMR. If it is bound, its key stops working.
 *
 * Work that is still posted on it is treated as by dat_lmr_free(). Its bind
 * completions that are still queued come with a null handle. It waits, as
 * dat_ep_free() does, for a running upcall that names the RMR.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @rmr_handle is not an RMR.
 */
DAT_RETURN dat_rmr_free(DAT_RMR_HANDLE rmr_handle);

/**
 * dat_rmr_query() - read a remote memory region's parameters
 * @rmr_handle: The RMR.
 * @rmr_param_mask: The members wanted. Others may be filled too.
 * @rmr_param: Receives them. The triplet of an unbound RMR is all zeros.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @rmr_handle is not an RMR.
 * * %DAT_INVALID_PARAMETER - the mask has unknown bits, or @rmr_param is NULL.
 */
DAT_RETURN dat_rmr_query(DAT_RMR_HANDLE rmr_handle,
			 DAT_RMR_PARAM_MASK rmr_param_mask,
			 DAT_RMR_PARAM *rmr_param);

/**
 * dat_rmr_bind() - post the opening of part of an LMR to the peer
 * @rmr_handle: The RMR, bound or not.
 * @lmr_handle: The LMR.
 * @lmr_triplet: The part to open. A length of 0 unbinds the RMR.
 * @privileges: What the peer may do. The LMR needs the matching local right.
 * @va_type: %DAT_VA_TYPE_ZB makes the peer's addresses start at 0.
 * @ep_handle: The EP whose request queue does the work.
 * @user_cookie: Returned in the event.
 * @completion_flags: As for any request.
 * @rmr_context: Receives a fresh key.
 *
 * Later requests of the EP wait for it, so the next send may carry the key. It
 * ends as a %DAT_RMR_BIND_COMPLETION_EVENT on the request EVD, and by then the
 * previous key is dead. Binding a bound RMR takes two slots of the queue.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - the RMR, the LMR or the EP is not valid, or the LMR
 *   is from dat_lmr_allocate().
 * * %DAT_INVALID_PARAMETER - the triplet names another LMR or leaves this one, a
 *   flag is bad, or a pointer is NULL.
 * * %DAT_INVALID_STATE - the EP is neither connected nor disconnected, or the RMR
 *   has a bind outstanding on another EP.
 * * %DAT_PRIVILEGES_VIOLATION - the LMR lacks the local right.
 * * %DAT_PROTECTION_VIOLATION - RMR, LMR and EP are not in one zone, or the RMR
 *   belongs to another EP.
 * * %DAT_LENGTH_ERROR - the part touches more pages than max_rmr_pages of
 *   dat_ia_query_limits(), even of the largest size that it allows, or spans a gap.
 * * %DAT_MODEL_NOT_SUPPORTED - a zero-based part does not start on a page
 *   boundary.
 * * %DAT_RESERVED_LMR - the LMR is the reserved one.
 * * %DAT_INSUFFICIENT_RESOURCES - the request queue is full, or the last
 *   rebinding has not ended.
 */
DAT_RETURN dat_rmr_bind(DAT_RMR_HANDLE rmr_handle, DAT_LMR_HANDLE lmr_handle,
			const DAT_LMR_TRIPLET *lmr_triplet,
			DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE va_type,
			DAT_EP_HANDLE ep_handle, DAT_RMR_COOKIE user_cookie,
			DAT_COMPLETION_FLAGS completion_flags,
			DAT_RMR_CONTEXT *rmr_context);

#endif /* _DAT2_KDAT_MEMORY_H */
