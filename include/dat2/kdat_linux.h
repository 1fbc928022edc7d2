/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What Linux clients need and DAT 2.0 lacks. The structures here grow only at
 * the end. That keeps source working, but modules must be rebuilt.
 */
#ifndef _DAT2_KDAT_LINUX_H
#define _DAT2_KDAT_LINUX_H

#include <linux/dma-direction.h>
#include <linux/types.h>

#include <dat2/kdat.h>

struct device;
struct net;
struct page;
struct scatterlist;

/**
 * dat_ia_open_route() - open the adapter that reaches an address
 * @net: network namespace to work in, held until the adapter is closed
 * @source: local address to use, or NULL to let routing choose
 * @destination: IPv4 or IPv6 address of the peer; its port is ignored
 * @timeout: microseconds to spend on address resolution
 * @async_evd_min_qlen: as for dat_ia_openv()
 * @async_evd: as for dat_ia_openv()
 * @ia: returns the adapter
 *
 * The route's source is the adapter's first address for as long as the port has
 * that, and its PSPs and RSPs listen on that family alone. If @source is given,
 * they listen on that address alone, and connections come from it. Open anew
 * for each reconnection that follows a device's removal or a change of route.
 *
 * Context: Process context. Sleeps.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_ADDRESS - @destination is no unicast IP address, @source is of
 *   another family, or no RDMA device leads there.
 * * %DAT_TIMEOUT_EXPIRED
 * * %DAT_INVALID_PARAMETER
 * * %DAT_INVALID_HANDLE - @async_evd is not valid.
 * * %DAT_INSUFFICIENT_RESOURCES
 */
DAT_RETURN dat_ia_open_route(struct net *net, const struct sockaddr *source,
			     const struct sockaddr *destination,
			     DAT_TIMEOUT timeout, DAT_COUNT async_evd_min_qlen,
			     DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *ia);

/**
 * dat_ia_open_net() - open an adapter by name, in a network namespace
 * @net: network namespace to work in, held until the adapter is closed
 * @name: as for dat_ia_openv(), which works in the first namespace
 * @async_evd_min_qlen: as for dat_ia_openv()
 * @async_evd: as for dat_ia_openv()
 * @ia: returns the adapter
 *
 * The adapter has the addresses of its port that lie in @net.
 *
 * Context: Process context. Sleeps.
 * Return: As dat_ia_openv().
 */
DAT_RETURN dat_ia_open_net(struct net *net, const char *name,
			   DAT_COUNT async_evd_min_qlen,
			   DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *ia);

/* These belong to no adapter, so only their own free takes them. */
typedef DAT_HANDLE DAT_WATCH_HANDLE;
typedef DAT_HANDLE DAT_LISTENER_HANDLE;

/**
 * enum dat_watch_change - what a watch reports
 * @DAT_WATCH_ADAPTER_ADDED: the adapter exists. It can be opened once it has an
 *	address.
 * @DAT_WATCH_ADAPTER_REMOVED: it is gone, and its addresses have been reported so
 * @DAT_WATCH_ADDRESS_ADDED: the address leads to the adapter, and can be used
 * @DAT_WATCH_ADDRESS_REMOVED: it does so no longer
 */
enum dat_watch_change {
	DAT_WATCH_ADAPTER_ADDED,
	DAT_WATCH_ADAPTER_REMOVED,
	DAT_WATCH_ADDRESS_ADDED,
	DAT_WATCH_ADDRESS_REMOVED,
};

/* @address is NULL for a change of the adapter. Both last only for the call. */
typedef void (*dat_watch_fn)(void *data, enum dat_watch_change change,
			     const char *adapter, const struct sockaddr *address);

/**
 * dat_watch_create() - learn of adapters and addresses that come and go
 * @net: the network namespace, held until the free
 * @callback: is told of all that exists before this returns, and of each change
 *	soon after it
 * @data: for @callback
 * @watch: returns the watch
 *
 * The calls of one watch never overlap. They are in process context, may sleep,
 * and may open and close adapters; a slow one holds up only its own watch. What
 * comes and goes again between two calls may not be reported.
 *
 * Context: Process context. Sleeps.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_PARAMETER
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory, and nothing was reported.
 */
DAT_RETURN dat_watch_create(struct net *net, dat_watch_fn callback, void *data,
			    DAT_WATCH_HANDLE *watch);

/**
 * dat_watch_free() - end a watch
 * @watch: the watch
 *
 * Waits for a running callback; none follows.
 *
 * Context: Process context, outside upcalls and the callbacks of watches and
 * listeners. Sleeps.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_STATE - from an upcall or its own callback.
 */
DAT_RETURN dat_watch_free(DAT_WATCH_HANDLE watch);

/**
 * struct dat_listener_ops - how a listener hands adapters to its consumer
 * @add: Gets a new open of an adapter. It makes what it needs there, and returns
 *	in its third argument an EVD with %DAT_EVD_CR_FLAG for that adapter's
 *	requests, and in the fourth what @remove is to get. To do without the
 *	adapter, leave the EVD null. After an error the open is closed, and @add
 *	is tried again later.
 * @remove: The adapter's device has gone, or the listener is being freed. No more
 *	requests arrive. The open is closed afterwards; close it here, to free
 *	memory that its objects use.
 *
 * The open gets -ENETRESET like any other, but the listener needs no help with
 * that. If you close it anyway, the next change of the addresses brings @remove
 * and @add.
 *
 * They never overlap, are in process context and may sleep.
 */
struct dat_listener_ops {
	DAT_RETURN (*add)(void *data, DAT_IA_HANDLE ia, DAT_EVD_HANDLE *evd,
			  void **context);
	void (*remove)(void *context);
};

/**
 * dat_listener_create() - listen on all adapters of a network namespace
 * @net: the network namespace, held until the free
 * @address: NULL for all addresses, a wildcard for all of its family, or one
 *	address, which need not exist yet. Its port is ignored.
 * @port: the port
 * @ops: is copied
 * @data: for @ops->add
 * @listener: returns the listener
 *
 * Each adapter that has such an address, now or later, is opened and given to
 * @ops->add; those of now before this returns. So a request's EVD names its
 * adapter. The listener follows an address from one adapter to another, as when
 * a bond fails over. If it cannot listen on a later adapter, it logs that and
 * keeps trying.
 *
 * Context: Process context, outside upcalls. Sleeps.
 * Return:
 * * %DAT_SUCCESS - also if there is no adapter yet.
 * * %DAT_INVALID_PARAMETER
 * * %DAT_INVALID_ADDRESS - @address is not IPv4 or IPv6.
 * * %DAT_INVALID_STATE - from an upcall.
 * * %DAT_PORT_IN_USE
 * * %DAT_INSUFFICIENT_RESOURCES
 * * What @ops->add has returned. After any error, each adapter that was added
 *   has been removed.
 */
DAT_RETURN dat_listener_create(struct net *net, const struct sockaddr *address,
			       u16 port, const struct dat_listener_ops *ops,
			       void *data, DAT_LISTENER_HANDLE *listener);

/**
 * dat_listener_free() - stop listening, and remove all its adapters
 * @listener: the listener
 *
 * Context: As for dat_watch_free().
 * Return: As dat_watch_free().
 */
DAT_RETURN dat_listener_free(DAT_LISTENER_HANDLE listener);

/**
 * enum dat_ia_capability - what an adapter can do beyond the standard
 * @DAT_IA_CAP_IMMEDIATE: dat_ib_post_rdma_write_immed() and
 *	dat_ib_post_send_immed() work
 * @DAT_IA_CAP_ATOMICS: dat_ib_post_fetch_and_add() and
 *	dat_ib_post_cmp_and_swap() work
 * @DAT_IA_CAP_RNR_RETRY: a Send that finds no receive is retried. Without this
 *	(iWARP) it ends the connection, and the active side must send first.
 * @DAT_IA_CAP_SOLICITED_WAIT: an endpoint with the attribute
 *	%DAT_COMPLETION_SOLICITED_WAIT_FLAG is spared the notifications for
 *	unmarked messages. Without this every message notifies.
 * @DAT_IA_CAP_MODERATION: the moderation of &struct dat_evd_attr has an effect
 * @DAT_IA_CAP_KEY_GAPS: one key of dat_ep_expose() can span gaps
 */
enum dat_ia_capability {
	DAT_IA_CAP_IMMEDIATE		= 0x1,
	DAT_IA_CAP_ATOMICS		= 0x2,
	DAT_IA_CAP_RNR_RETRY		= 0x4,
	DAT_IA_CAP_SOLICITED_WAIT	= 0x8,
	DAT_IA_CAP_MODERATION		= 0x10,
	DAT_IA_CAP_KEY_GAPS		= 0x20,
};

/**
 * struct dat_ia_limits - limits that &struct dat_ia_attr has no room for
 * @capabilities: bits of &enum dat_ia_capability
 * @max_key_pages: most pages that one LMR with a remote key may touch. They may be
 *	larger than the kernel's. Only the first and the last may be partly covered.
 * @max_rmr_pages: the same for an RMR
 * @max_segment_size: longest scatterlist entry that the device can map
 * @comp_vectors: number of completion vectors
 * @numa_node: node of the device, or %NUMA_NO_NODE
 * @max_connect_data: most bytes of private data in a connection request
 * @max_accept_data: the same for dat_cr_accept()
 * @max_reject_data: the same for dat_cr_reject()
 * @max_objects: the most objects of all types that this open can have, counting
 *	itself, its reserved LMR and its unanswered connection requests
 * @max_provider_objects: the same for all opens of the machine together
 * @context_reuse_distance: a freed LMR's context, and on a 32-bit kernel any freed
 *	handle, is refused until the machine has made at least this many more objects
 */
struct dat_ia_limits {
	DAT_UINT32 capabilities;
	DAT_COUNT max_key_pages;
	DAT_COUNT max_rmr_pages;
	DAT_SEG_LENGTH max_segment_size;
	DAT_COUNT comp_vectors;
	int numa_node;
	DAT_COUNT max_connect_data;
	DAT_COUNT max_accept_data;
	DAT_COUNT max_reject_data;
	DAT_COUNT max_objects;
	DAT_COUNT max_provider_objects;
	DAT_UINT32 context_reuse_distance;
};

/**
 * dat_ia_query_limits() - get registration limits, vectors and capabilities
 * @ia: the adapter
 * @limits: returns the limits
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER
 */
DAT_RETURN dat_ia_query_limits(DAT_IA_HANDLE ia, struct dat_ia_limits *limits);

/**
 * struct dat_ia_port - the port behind an adapter, as it was at the open
 * @device_name: its RDMA device's name in ``/sys/class/infiniband``
 * @gid: its first GID, which does not depend on its IP addresses; zeros if it
 *	had none
 * @node_guid: the GUID of its RDMA device
 * @number: its number on that device, from 1
 * @hardware: the device that it is part of, such as a PCI function; for rxe and
 *	siw that of the network interface; NULL if there is none. Take a reference
 *	to use it after the adapter is closed. It is not for mapping memory.
 */
struct dat_ia_port {
	char device_name[64];
	u8 gid[16];
	__be64 node_guid;
	DAT_UINT32 number;
	struct device *hardware;
};

/**
 * dat_ia_query_port() - learn which port and hardware an adapter stands for
 * @ia: the adapter
 * @port: returns the description
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER
 */
DAT_RETURN dat_ia_query_port(DAT_IA_HANDLE ia, struct dat_ia_port *port);

/**
 * struct dat_mapping - memory that is mapped for an adapter
 * @address: device address of the first byte
 * @nents: number of device segments, to be read with sg_dma_address() and
 *	sg_dma_len(); 1 after dat_ia_map_page()
 *
 * The consumer provides the structure, so that mapping allocates nothing. It
 * must stay in place until it is unmapped or the adapter is closed. A zeroed
 * one counts as unmapped.
 */
struct dat_mapping {
	DAT_VADDR address;
	DAT_COUNT nents;
	/* private: the provider's */
	DAT_COUNT cpu;
	struct hlist_node node;
	struct scatterlist *sgl;
	DAT_UINT32 size;
	enum dma_data_direction direction;
};

/**
 * dat_ia_map_page() - get a device address for physically contiguous memory
 * @ia: the adapter
 * @page: first page
 * @offset: offset of the first byte in @page
 * @length: number of bytes, which may run on into the following pages
 * @direction: which way data will move
 * @mapping: returns the mapping
 *
 * Device addresses are valid in segments that name the context of
 * dat_ia_reserved_lmr(). Posts and completions sync their own segments.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER
 * * %DAT_INSUFFICIENT_RESOURCES - with %DAT_RESOURCE_DEVICE if the device is
 *   gone.
 */
DAT_RETURN dat_ia_map_page(DAT_IA_HANDLE ia, struct page *page, size_t offset,
			   size_t length, enum dma_data_direction direction,
			   struct dat_mapping *mapping);

/**
 * dat_ia_map_sg() - get device addresses for a scatterlist
 * @ia: the adapter
 * @sgl: the list, which must stay in place until it is unmapped
 * @nents: its number of entries
 * @direction: which way data will move
 * @mapping: returns the mapping, whose count of segments may be below @nents
 *
 * The segments are valid with the reserved LMR and for dat_lmr_fmr_sg().
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: As dat_ia_map_page().
 */
DAT_RETURN dat_ia_map_sg(DAT_IA_HANDLE ia, struct scatterlist *sgl,
			 DAT_COUNT nents, enum dma_data_direction direction,
			 struct dat_mapping *mapping);

/**
 * dat_ia_unmap() - undo dat_ia_map_page() or dat_ia_map_sg()
 * @ia: the adapter
 * @mapping: the mapping, which no outstanding post or bound LMR may still use
 *
 * Unmapping a %DMA_FROM_DEVICE mapping hands the CPU all that the device
 * wrote, so the CPU must not store to that memory while it is mapped. A
 * %DMA_BIDIRECTIONAL mapping is shared: nothing is copied back, and a peer's
 * writes need dat_lmr_sync_rdma_write().
 *
 * Closing the adapter or removing its device undoes every mapping. Unmapping
 * what is not mapped does nothing.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER
 */
DAT_RETURN dat_ia_unmap(DAT_IA_HANDLE ia, struct dat_mapping *mapping);

/**
 * dat_lmr_fmr_sg() - bind an LMR to exactly the bytes of a scatterlist
 * @lmr: an unbound LMR from dat_lmr_allocate()
 * @ep: endpoint on whose request queue the registration takes one slot
 * @sgl: first device segment to bind, of a list mapped by dat_ia_map_sg()
 * @nents: number of device segments from @sgl on
 * @offset: bytes to skip in the first segment; returns the bytes covered of the
 *	segment where binding stopped. NULL means 0.
 * @privileges: the rights to grant
 * @cookie: comes back in the %DAT_DTO_LMR_FMR event
 * @flags: completion flags
 * @triplet: returns address, length and a new key, for the peer
 * @nmapped: returns the number of segments that were covered to their end
 *
 * Binding stops at a gap or when the LMR's pages, which may be large ones, are used
 * up; go on from there with another LMR. The key is good for any request posted
 * later on @ep.
 *
 * The LMR is unbound, out of the peer's reach and ready for the next call when
 * any of these is reported: the end of dat_lmr_invalidate(), even by a flush;
 * a %DAT_DTO_RECEIVE_WITH_INVALIDATE with its key; the failure or flush of this
 * registration. So dat_lmr_invalidate() on a disconnected endpoint still
 * revokes the key, and %DAT_INVALID_STATE_LMR_FREE from it means that nothing
 * was left to revoke.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER
 * * %DAT_RESERVED_LMR
 * * %DAT_PROTECTION_VIOLATION - the PZs differ.
 * * %DAT_INVALID_STATE - for the endpoint's state, or with
 *   %DAT_INVALID_STATE_LMR_IN_USE if @lmr is bound or has a request outstanding
 *   on another endpoint.
 * * %DAT_INSUFFICIENT_RESOURCES - the queue is full or the device is gone.
 */
DAT_RETURN dat_lmr_fmr_sg(DAT_LMR_HANDLE lmr, DAT_EP_HANDLE ep,
			  struct scatterlist *sgl, DAT_COUNT nents,
			  DAT_UINT32 *offset, DAT_MEM_PRIV_FLAGS privileges,
			  DAT_LMR_COOKIE cookie, DAT_COMPLETION_FLAGS flags,
			  DAT_RMR_TRIPLET *triplet, DAT_COUNT *nmapped);

/**
 * dat_pz_add_keys() - add keys to a zone's pool, for dat_ep_expose()
 * @pz: the zone, which frees the keys with itself
 * @count: how many to add
 * @pages: the pages that each can cover, up to &dat_ia_limits.max_key_pages
 *
 * The pool may be in use meanwhile.
 *
 * Context: Process context. Sleeps.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER
 * * %DAT_INSUFFICIENT_RESOURCES - none was added.
 */
DAT_RETURN dat_pz_add_keys(DAT_PZ_HANDLE pz, DAT_COUNT count, DAT_COUNT pages);

/**
 * struct dat_exposure - the keys through which a peer reaches one I/O's memory
 * @keys: their number
 *
 * It starts zeroed, and dat_ep_revoke() leaves it so. Do not copy one that has
 * keys. Once its endpoint is freed, it may be zeroed or forgotten.
 */
struct dat_exposure {
	DAT_COUNT keys;
	/* private: the provider's */
	DAT_EP_HANDLE ep;
	void *first;
};

/**
 * dat_ep_expose() - let the peer reach exactly the bytes of a mapping
 * @ep: a connected endpoint, whose zone's pool gives the keys
 * @mapping: mapped on this adapter. The peer may read it if it is %DMA_TO_DEVICE,
 *	and write it if it is %DMA_FROM_DEVICE.
 * @segments: returns address, length and key of each part, for the peer
 * @count: brings the room in @segments, and returns their number
 * @exposure: gets the keys, besides any that it has from an earlier call on @ep
 *
 * It takes as many keys as the mapping's length and gaps call for, or none. Each
 * takes two slots of the request queue: one for its registration, and one that is
 * kept for dat_ep_revoke(). The registrations go to the device ahead of the next
 * request. They have no event; if one fails, the connection ends.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER - also for a @mapping that is unmapped or
 *   bidirectional, and an @exposure with keys of another endpoint.
 * * %DAT_LENGTH_ERROR - @segments has too little room, or the mapping is empty.
 * * %DAT_INVALID_STATE - @ep is not connected.
 * * %DAT_INSUFFICIENT_RESOURCES - the queue is full, or with
 *   %DAT_RESOURCE_MEMORY_REGION the pool has too few idle keys. A key that another
 *   endpoint has just used may take a moment to become idle.
 */
DAT_RETURN dat_ep_expose(DAT_EP_HANDLE ep, const struct dat_mapping *mapping,
			 DAT_RMR_TRIPLET *segments, DAT_COUNT *count,
			 struct dat_exposure *exposure);

/**
 * dat_ep_revoke() - end an exposure, and give its keys back to the pool
 * @ep: the endpoint of dat_ep_expose()
 * @exposure: the keys, if it has any
 * @cookie: comes back in the %DAT_DTO_LMR_INVALIDATE event
 * @flags: completion flags, but neither suppression nor the fence
 * @posted: returns whether there will be that event. There is none if no key is
 *	left to revoke, as when the peer's Send has invalidated it.
 *
 * The memory is out of the peer's reach, and may be unmapped, once the event has
 * come, even as a flush; or at once if there is none. So this works on a
 * disconnected endpoint too, and dat_ep_reset() gives %DAT_INVALID_STATE_LMR_IN_USE
 * until it is done. dat_ep_free() revokes all that is left.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER
 * * %DAT_INVALID_STATE - as for other posts.
 * * %DAT_INSUFFICIENT_RESOURCES - the slots that were kept for it still hold events
 *   for which the EVD has no room.
 */
DAT_RETURN dat_ep_revoke(DAT_EP_HANDLE ep, struct dat_exposure *exposure,
			 DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags,
			 DAT_BOOLEAN *posted);

/*
 * Comes on the request EVD after dat_ep_reserve() has found no room. Of its
 * &dat_dto_completion_event_data, only the endpoint is set.
 */
#define DAT_EP_ROOM_EVENT	((DAT_EVENT_NUMBER)0x20001)

/**
 * dat_ep_reserve() - reserve slots of the request queue, or ask to be told of room
 * @ep: a connected or disconnected endpoint
 * @slots: the most that the caller's next posts will take
 *
 * Make the posts, and then call dat_ep_unreserve(). If all who post to @ep do so,
 * no post is refused for lack of room, and none needs to be signalled for that.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_QUEUE_FULL - nothing was reserved. A %DAT_EP_ROOM_EVENT comes when the
 *   smallest refused number would fit, or the connection has ended. It is for all
 *   who were refused, who should then try again.
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER - @slots is below 1, or more than the queue has.
 * * %DAT_INVALID_STATE - as for a post.
 */
DAT_RETURN dat_ep_reserve(DAT_EP_HANDLE ep, DAT_COUNT slots);

/**
 * dat_ep_unreserve() - end a reservation
 * @ep: the endpoint, in any state
 * @slots: all that was reserved, however much of it the posts have taken
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER - @slots is below 1, or more than is reserved.
 */
DAT_RETURN dat_ep_unreserve(DAT_EP_HANDLE ep, DAT_COUNT slots);

/**
 * struct dat_rdma_sg_shape - the largest transfer of a scatterlist
 * @length: its bytes
 * @nents: the entries of its list
 * @gaps: the places where one entry does not end, or the next does not start,
 *	on a page boundary. A list of whole pages with ragged ends has none.
 * @num_remote: its remote segments
 */
struct dat_rdma_sg_shape {
	DAT_UINT32 length;
	DAT_UINT32 nents;
	DAT_UINT32 gaps;
	DAT_UINT32 num_remote;
};

/**
 * dat_ep_prepare_rdma_sg() - make room for transfers of scatterlists
 * @ep: an endpoint with a request EVD, in a state that allows dat_ep_modify()
 * @shape: the largest transfer
 * @count: how many of those may be outstanding at once, or 0 for none
 * @slots: returns the queue slots that one of them can take; may be NULL
 *
 * The request queue gets @count times those slots on top of its
 * &dat_ep_attr.max_request_dtos. On iWARP each connection also gets keys for the
 * sinks of Reads. A later call replaces this one.
 *
 * Context: Process context. Sleeps.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER - @shape is missing or has a zero besides its gaps,
 *   or @count is negative or needs a longer queue than the device has.
 * * %DAT_INVALID_STATE
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_ep_prepare_rdma_sg(DAT_EP_HANDLE ep,
				  const struct dat_rdma_sg_shape *shape,
				  DAT_COUNT count, DAT_COUNT *slots);

/**
 * dat_ep_post_rdma_sg() - move a mapped scatterlist to or from remote segments
 * @ep: an endpoint that dat_ep_prepare_rdma_sg() has prepared
 * @mapping: the local bytes, mapped on this adapter: with %DMA_TO_DEVICE for an
 *	RDMA Write, or with %DMA_FROM_DEVICE for an RDMA Read
 * @offset: bytes of @mapping to skip
 * @num_remote: number of remote segments
 * @remote: the remote segments, whose sum is the length of the transfer
 * @cookie: comes back in the %DAT_DTO_RDMA_WRITE or %DAT_DTO_RDMA_READ event
 * @flags: completion flags, but not the fence
 *
 * This is one post with one event, however many requests the device needs. It
 * allocates nothing. On iWARP the peer can write to a Read's sink while that
 * runs, and no longer once the event has come.
 *
 * Unlike other posts it does not sync. A Write sends what the memory held when
 * it was mapped, and a Read's data is there after dat_ia_unmap(). If it fails,
 * any part may have been moved.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER - also for a @mapping that is unmapped or
 *   bidirectional.
 * * %DAT_LENGTH_ERROR - the transfer is empty, goes beyond @mapping, or would
 *   not fit even in the empty queue.
 * * %DAT_INVALID_STATE - as for other posts, or with
 *   %DAT_INVALID_STATE_EP_NOTREADY if @ep was not prepared.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no room now, or the connection
 *   allows no Reads.
 */
DAT_RETURN dat_ep_post_rdma_sg(DAT_EP_HANDLE ep, const struct dat_mapping *mapping,
			       DAT_UINT32 offset, DAT_COUNT num_remote,
			       const DAT_RMR_TRIPLET *remote, DAT_DTO_COOKIE cookie,
			       DAT_COMPLETION_FLAGS flags);

/**
 * enum dat_evd_context - where an EVD's upcalls run
 * @DAT_EVD_CONTEXT_SOFTIRQ: in softirq context, as after dat_evd_kcreate()
 * @DAT_EVD_CONTEXT_PROCESS: on a %WQ_MEM_RECLAIM workqueue; they may sleep
 * @DAT_EVD_CONTEXT_POLLED: only inside dat_evd_poll(); the device raises no
 *	interrupts for this EVD
 * @DAT_EVD_CONTEXT_ANY: as %DAT_EVD_CONTEXT_SOFTIRQ or %DAT_EVD_CONTEXT_PROCESS,
 *	whichever suits the device; they must be fit for both
 */
enum dat_evd_context {
	DAT_EVD_CONTEXT_SOFTIRQ,
	DAT_EVD_CONTEXT_PROCESS,
	DAT_EVD_CONTEXT_POLLED,
	DAT_EVD_CONTEXT_ANY = 0x100,
};

/*
 * An upcall policy. Like %DAT_UPCALL_DISABLE, but the EVD's completions also stop
 * raising interrupts until another policy is set. Meanwhile the provider may learn
 * of them, and of a failure among them, only when the consumer dequeues.
 */
#define DAT_UPCALL_POLL		((DAT_UPCALL_POLICY)0x100)

/* Lets the provider spread EVDs over the completion vectors. */
#define DAT_COMP_VECTOR_ANY	(-1)

/**
 * dat_evd_kcreate_ex() - create an EVD with a chosen upcall context and vector
 * @ia: the adapter
 * @min_qlen: as for dat_evd_kcreate()
 * @policy: as for dat_evd_kcreate()
 * @upcall: as for dat_evd_kcreate()
 * @flags: as for dat_evd_kcreate()
 * @context: where upcalls run
 * @comp_vector: a vector below &dat_ia_limits.comp_vectors, or
 *	%DAT_COMP_VECTOR_ANY
 * @evd: returns the EVD
 *
 * Context: Process context. Sleeps.
 * Return: As dat_evd_kcreate().
 */
DAT_RETURN dat_evd_kcreate_ex(DAT_IA_HANDLE ia, DAT_COUNT min_qlen,
			      DAT_UPCALL_POLICY policy,
			      const DAT_UPCALL_OBJECT *upcall,
			      DAT_EVD_FLAGS flags, enum dat_evd_context context,
			      DAT_COUNT comp_vector, DAT_EVD_HANDLE *evd);

/**
 * enum dat_evd_placement - what &dat_evd_attr.place means
 * @DAT_EVD_ANYWHERE: nothing; the provider spreads EVDs over the vectors
 * @DAT_EVD_ON_VECTOR: a completion vector. Upcalls run where its interrupts arrive.
 * @DAT_EVD_ON_CPU: a possible CPU, on which the upcalls run while it is online. They
 *	are in process context. The vector is the CPU's number modulo their count.
 */
enum dat_evd_placement {
	DAT_EVD_ANYWHERE,
	DAT_EVD_ON_VECTOR,
	DAT_EVD_ON_CPU,
};

/**
 * struct dat_evd_attr - all that can be chosen for an EVD
 * @size: of this structure, so that it can grow. In later members, 0 is the default.
 * @min_qlen: as for dat_evd_kcreate()
 * @flags: as for dat_evd_kcreate()
 * @policy: as for dat_evd_kcreate()
 * @upcall: as for dat_evd_kcreate()
 * @context: where upcalls run
 * @placement: what @place is
 * @place: a vector or a CPU
 * @moderation_count: the device may hold an interrupt back until it has this many
 *	completions,
 * @moderation_usecs: or for this long. Give both or neither. They are cut down to the
 *	device's limits, and ignored without %DAT_IA_CAP_MODERATION. With neither, the
 *	moderation adapts to the load if the device has adaptive-moderation on.
 */
struct dat_evd_attr {
	DAT_UINT32 size;
	DAT_COUNT min_qlen;
	DAT_EVD_FLAGS flags;
	DAT_UPCALL_POLICY policy;
	DAT_UPCALL_OBJECT upcall;
	enum dat_evd_context context;
	enum dat_evd_placement placement;
	DAT_UINT32 place;
	u16 moderation_count;
	u16 moderation_usecs;
};

/**
 * dat_evd_kcreate_attr() - create an EVD on a given CPU, or with moderation
 * @ia: the adapter
 * @attr: the attributes
 * @evd: returns the EVD
 *
 * Context: Process context. Sleeps.
 * Return: As dat_evd_kcreate(), with any fault of @attr in argument 2. Also
 * %DAT_MODEL_NOT_SUPPORTED if @attr sets a member that this provider lacks, or asks
 * for a CPU with %DAT_EVD_CONTEXT_SOFTIRQ or %DAT_EVD_CONTEXT_POLLED.
 */
DAT_RETURN dat_evd_kcreate_attr(DAT_IA_HANDLE ia, const struct dat_evd_attr *attr,
				DAT_EVD_HANDLE *evd);

/**
 * dat_evd_poll() - run a polled EVD's upcalls in the caller
 * @evd: an EVD made with %DAT_EVD_CONTEXT_POLLED
 * @budget: most upcalls to make
 * @count: returns the number made; may be NULL
 *
 * The EVD's policy applies. Upcalls of one EVD never overlap, so a call that
 * finds another caller in one makes none.
 *
 * Context: Any context that suits the upcall.
 * Return:
 * * %DAT_SUCCESS - also if there was nothing to do.
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_PARAMETER
 * * %DAT_INVALID_STATE - @evd is dead or not polled.
 */
DAT_RETURN dat_evd_poll(DAT_EVD_HANDLE evd, DAT_COUNT budget, DAT_COUNT *count);

/**
 * dat_evd_dequeue_batch() - take several events at once
 * @evd: the EVD
 * @events: returns the events, oldest first
 * @max_events: room in @events
 * @count: returns the number taken
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: As dat_evd_dequeue(); %DAT_QUEUE_EMPTY if none was taken.
 */
DAT_RETURN dat_evd_dequeue_batch(DAT_EVD_HANDLE evd, DAT_EVENT *events,
				 DAT_COUNT max_events, DAT_COUNT *count);

/**
 * dat_ep_connect_wait() - connect, and wait for the outcome
 * @ep: as for dat_ep_common_connect()
 * @address: the peer's address and port
 * @timeout: microseconds for all attempts together
 * @size: bytes of @data
 * @data: private data
 * @outcome: returns the event that ends the attempt, with the peer's private data;
 *	zeros if no attempt began. May be NULL.
 *
 * That event does not go to the EVD; the end of an established connection does. So
 * upcalls for the connection can come before this returns. If they need the peer's
 * private data, enable them afterwards.
 *
 * It tries again by itself if the peer still knows an older connection, and keeps the
 * posted receives for that. A failed attempt leaves @ep disconnected.
 *
 * Context: Process context. Sleeps, but a fatal signal ends the attempt.
 * Return:
 * * 0 - the connection is established.
 * * -ECONNREFUSED - nobody listens, or the peer has rejected it.
 * * -ETIMEDOUT
 * * -EHOSTUNREACH - dat_event_errno() of @outcome says more.
 * * -EADDRINUSE - the source port is taken.
 * * -ENOMEM
 * * -ENODEV - the device is gone.
 * * -ECONNABORTED - another thread has disconnected or freed @ep, or it broke.
 * * -EINTR
 * * dat_to_errno() of any other refusal by dat_ep_common_connect().
 */
int dat_ep_connect_wait(DAT_EP_HANDLE ep, const struct sockaddr *address, DAT_TIMEOUT timeout,
			DAT_COUNT size, const void *data, DAT_EVENT *outcome);

/**
 * dat_ep_drain() - end an endpoint's work and wait for its upcalls
 * @ep: the endpoint
 *
 * A connection or an attempt at one is ended as by an abrupt disconnect; an
 * unconnected endpoint has its receives flushed. On return the device touches
 * no posted buffer, every post has ended, and no upcall for @ep is running.
 * Where an EVD delivers events by upcall, all of them have been delivered,
 * including those of posts that the upcalls made meanwhile. On a polled EVD, or
 * under another policy, they are queued. None of this covers async events.
 *
 * dat_ep_free() drops the events that are still queued, so drain first if the
 * cookies matter.
 *
 * Context: Process context, outside upcalls. Sleeps.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 * * %DAT_INVALID_STATE - from an upcall, or if a service point or connection
 *   request holds @ep.
 */
DAT_RETURN dat_ep_drain(DAT_EP_HANDLE ep);

/*
 * Lets the provider hold a post back, to hand a chain of them to the device
 * with one doorbell. The chain belongs to the queue, not to the caller. It is
 * released by the next post on that queue that lacks the flag or is refused, by
 * dat_ep_post_flush(), or earlier.
 */
#define DAT_COMPLETION_DEFER_FLAG	((DAT_COMPLETION_FLAGS)0x100)

/**
 * dat_ep_post_flush() - release the deferred posts of both queues
 * @ep: the endpoint
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE
 */
DAT_RETURN dat_ep_post_flush(DAT_EP_HANDLE ep);

/**
 * struct dat_dto - one post of a batch
 * @operation: %DAT_DTO_SEND, %DAT_DTO_RDMA_WRITE, %DAT_DTO_RDMA_READ or %DAT_DTO_RECEIVE
 * @num_segments: number of local segments
 * @local_iov: the local segments
 * @remote: the peer's memory, for a Write or Read
 * @cookie: comes back in the post's event
 * @flags: as for the single post
 */
struct dat_dto {
	DAT_DTOS operation;
	DAT_COUNT num_segments;
	const DAT_LMR_TRIPLET *local_iov;
	const DAT_RMR_TRIPLET *remote;
	DAT_DTO_COOKIE cookie;
	DAT_COMPLETION_FLAGS flags;
};

/* The most posts of one dat_ep_post_batch(), which keeps interrupts off for them all */
#define DAT_MAX_BATCH	32

/**
 * dat_ep_post_batch() - post several requests, or several receives, with one doorbell
 * @ep: the endpoint
 * @count: from 1 to %DAT_MAX_BATCH, and at most the depth of the queue
 * @dtos: the posts, in order. Receives cannot be mixed with requests.
 *
 * Each post is checked, takes a slot and ends just as a single one does. Either all are
 * accepted or none is, and no other post comes between them. Only the last one's
 * %DAT_COMPLETION_DEFER_FLAG counts, and defers them all.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_PARAMETER - with %DAT_INVALID_ARG3 for anything in @dtos
 * * %DAT_INSUFFICIENT_RESOURCES - also if the queue has room for only some
 * * whatever else the single post of the first faulty DTO would give
 */
DAT_RETURN dat_ep_post_batch(DAT_EP_HANDLE ep, DAT_COUNT count, const struct dat_dto *dtos);

/* Further values of &dat_dto_completion_event_data.operation */
#define DAT_IB_DTO_RDMA_WRITE_IMMED	((DAT_DTOS)8)
#define DAT_IB_DTO_RECV_IMMED		((DAT_DTOS)9)
#define DAT_IB_DTO_FETCH_ADD		((DAT_DTOS)10)
#define DAT_IB_DTO_CMP_SWAP		((DAT_DTOS)11)
#define DAT_IB_DTO_SEND_IMMED		((DAT_DTOS)12)
#define DAT_IB_DTO_RECV_MSG_IMMED	((DAT_DTOS)13)

/**
 * dat_ib_post_send_immed() - post a Send with a value beside the message
 * @ep: the endpoint
 * @num_segments: number of source segments
 * @local_iov: the source segments
 * @cookie: comes back in the %DAT_IB_DTO_SEND_IMMED event
 * @immediate: value for the peer, in host byte order
 * @flags: completion flags
 *
 * The peer's receive ends as %DAT_IB_DTO_RECV_MSG_IMMED; see dat_event_immediate().
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: As dat_ep_post_send(); %DAT_MODEL_NOT_SUPPORTED without
 * %DAT_IA_CAP_IMMEDIATE.
 */
DAT_RETURN dat_ib_post_send_immed(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				  const DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				  DAT_UINT32 immediate, DAT_COMPLETION_FLAGS flags);

/**
 * dat_ib_post_rdma_write_immed() - post an RDMA Write that the peer is told of
 * @ep: the endpoint
 * @num_segments: number of source segments
 * @local_iov: the source segments
 * @cookie: comes back in the %DAT_IB_DTO_RDMA_WRITE_IMMED event
 * @remote: where to write
 * @immediate: value for the peer, in host byte order
 * @flags: completion flags
 *
 * The Write uses up one receive of the peer, which ends as
 * %DAT_IB_DTO_RECV_IMMED with the Write's length; see dat_event_immediate().
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: As dat_ep_post_rdma_write(); %DAT_MODEL_NOT_SUPPORTED without
 * %DAT_IA_CAP_IMMEDIATE.
 */
DAT_RETURN dat_ib_post_rdma_write_immed(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					const DAT_LMR_TRIPLET *local_iov,
					DAT_DTO_COOKIE cookie,
					const DAT_RMR_TRIPLET *remote,
					DAT_UINT32 immediate,
					DAT_COMPLETION_FLAGS flags);

/**
 * dat_ib_post_fetch_and_add() - add to a remote 64-bit value atomically
 * @ep: the endpoint
 * @add: the addend
 * @result: 8 local bytes that receive the old value
 * @cookie: comes back in the %DAT_IB_DTO_FETCH_ADD event
 * @remote: 8 aligned bytes, with both remote read and remote write rights; some
 *	adapters grant atomics only to keys from dat_lmr_kcreate(), or to none
 * @flags: completion flags
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: As dat_ep_post_rdma_read(); %DAT_MODEL_NOT_SUPPORTED without
 * %DAT_IA_CAP_ATOMICS.
 */
DAT_RETURN dat_ib_post_fetch_and_add(DAT_EP_HANDLE ep, DAT_UINT64 add,
				     const DAT_LMR_TRIPLET *result,
				     DAT_DTO_COOKIE cookie,
				     const DAT_RMR_TRIPLET *remote,
				     DAT_COMPLETION_FLAGS flags);

/**
 * dat_ib_post_cmp_and_swap() - replace a remote 64-bit value if it matches
 * @ep: the endpoint
 * @compare: the value expected
 * @swap: the value to store
 * @result: 8 local bytes that receive the old value
 * @cookie: comes back in the %DAT_IB_DTO_CMP_SWAP event
 * @remote: 8 aligned bytes, with both remote read and remote write rights; some
 *	adapters grant atomics only to keys from dat_lmr_kcreate(), or to none
 * @flags: completion flags
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: As dat_ib_post_fetch_and_add().
 */
DAT_RETURN dat_ib_post_cmp_and_swap(DAT_EP_HANDLE ep, DAT_UINT64 compare,
				    DAT_UINT64 swap,
				    const DAT_LMR_TRIPLET *result,
				    DAT_DTO_COOKIE cookie,
				    const DAT_RMR_TRIPLET *remote,
				    DAT_COMPLETION_FLAGS flags);

/*
 * Names for &dat_ep_attr.ep_transport_specific. Values are numbers, as text.
 *
 * The retry counts run from 0 to 7 and default to 7, which for RNR means for
 * ever. On siw, a retry count below 7 ends the connection when data has been
 * unacknowledged for one second more than the count. Otherwise iWARP ignores them.
 * The RNR count is for the peer's Sends, when they find no receive here.
 *
 * The type of service runs from 0 to 255.
 *
 * The source port is the one to connect from, or by default 0 for any. If it is taken,
 * the attempt ends as %DAT_CONNECTION_EVENT_UNREACHABLE with -EADDRINUSE. On iWARP an
 * attempt that has timed out or was given up keeps its port until its handshake ends.
 * With a link-local peer the source port needs an adapter from dat_ia_open_route().
 */
#define DAT_EP_ATTR_RETRY_COUNT		"retry_count"
#define DAT_EP_ATTR_RNR_RETRY_COUNT	"rnr_retry_count"
#define DAT_EP_ATTR_TYPE_OF_SERVICE	"type_of_service"
#define DAT_EP_ATTR_SOURCE_PORT		"source_port"

/**
 * dat_event_errno() - why an event reports a failure
 * @event: any event
 *
 * For %DAT_ASYNC_ERROR_IA_CATASTROPHIC, -ENODEV means that the device is gone
 * for good and the adapter must be opened anew; -ENETDOWN is a port that went
 * down and may come back. -ENETRESET means that the one address of a service
 * point has moved to another adapter, as when a bond fails over. A flush is -ECANCELED.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: A negative errno, or 0 if nothing failed.
 */
static inline int dat_event_errno(const DAT_EVENT *event)
{
	return (int)event->event_extension_data[0];
}

/* The peer still knows an older connection of ours; connecting again helps. */
#define DAT_REJECT_STALE_CONNECTION	10

/**
 * dat_event_reject_reason() - the transport's reason for a rejection
 * @event: a connection event
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: The InfiniBand CM's reject code, such as 8 for no listener, 28 for
 * the consumer or %DAT_REJECT_STALE_CONNECTION; 0 on iWARP and for other events.
 */
static inline DAT_UINT32 dat_event_reject_reason(const DAT_EVENT *event)
{
	return event->event_extension_data[1];
}

/**
 * dat_event_vendor_status() - the device's own code for a failed transfer
 * @event: a DTO or bind completion
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: The vendor's syndrome, or 0.
 */
static inline DAT_UINT32 dat_event_vendor_status(const DAT_EVENT *event)
{
	return event->event_extension_data[2];
}

/**
 * dat_event_immediate() - the value that came with a message
 * @event: a completion with operation %DAT_IB_DTO_RECV_IMMED or
 *	%DAT_IB_DTO_RECV_MSG_IMMED
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: The immediate data, in host byte order.
 */
static inline DAT_UINT32 dat_event_immediate(const DAT_EVENT *event)
{
	return event->event_extension_data[3];
}

/**
 * dat_event_name() - what an event says, in words for a log
 * @event: any event
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: A constant phrase, such as "the connection broke". Never NULL.
 */
const char *dat_event_name(const DAT_EVENT *event);

/**
 * dat_to_errno() - turn the result of a call into an errno
 * @ret: what a dat_* call returned
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return: 0 for %DAT_SUCCESS, else the nearest negative errno.
 */
int dat_to_errno(DAT_RETURN ret);

#endif /* _DAT2_KDAT_LINUX_H */
