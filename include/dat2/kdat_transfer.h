/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Posting data transfers to an endpoint.
 *
 * Two errors are left out of the lists below. Any post gives DAT_LENGTH_ERROR if a long
 * segment of a large LMR needs more segments than the EP allows; see memory.rst. On siw, a
 * Send or Write can give DAT_MODEL_NOT_SUPPORTED; see kernel-faults.rst.
 *
 * DAT declarations, under the licence in <dat2/kdat.h>:
 * Copyright (c) 2002-2006, Network Appliance, Inc. All rights reserved.
 */
#ifndef _DAT2_KDAT_TRANSFER_H
#define _DAT2_KDAT_TRANSFER_H

#include <dat2/kdat_memory.h>

/**
 * dat_ep_post_send() - post a message to the peer
 * @ep_handle: A connected EP. On a disconnected one the post is flushed at
 *	once.
 * @num_segments: Entries in @local_iov, from 0 to max_request_iov.
 * @local_iov: The message. The list is copied; the memory is in use until the
 *	send ends.
 * @user_cookie: Returned in the event.
 * @completion_flags: Any of SUPPRESS, SOLICITED_WAIT, UNSIGNALLED,
 *	BARRIER_FENCE and DEFER.
 *
 * Every post that is accepted ends exactly once, in the order of its queue,
 * with success, an error or a flush. An error breaks the connection. A post
 * that is refused leaves no trace.
 *
 * The peer needs a receive posted. Without one, InfiniBand and RoCE retry and
 * iWARP breaks the connection.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_PARAMETER - a bad count, pointer or flag, or a segment that
 *   leaves its region.
 * * %DAT_INVALID_STATE - the EP is neither connected nor disconnected, or has
 *   no request EVD.
 * * %DAT_LENGTH_ERROR - the message is longer than max_message_size.
 * * %DAT_PRIVILEGES_VIOLATION - a key is unknown.
 * * %DAT_PROTECTION_VIOLATION - a region is in another zone than the EP.
 * * %DAT_INSUFFICIENT_RESOURCES - the queue is full.
 */
DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep_handle, DAT_COUNT num_segments,
			    DAT_LMR_TRIPLET *local_iov,
			    DAT_DTO_COOKIE user_cookie,
			    DAT_COMPLETION_FLAGS completion_flags);

/**
 * dat_ep_post_send_with_invalidate() - post a message that revokes a peer's key
 * @ep_handle: As for dat_ep_post_send().
 * @num_segments: Entries in @local_iov, from 0 to max_request_iov.
 * @local_iov: The message.
 * @user_cookie: Returned in the event.
 * @completion_flags: As for dat_ep_post_send().
 * @invalidate_flag: If false, this is a plain send.
 * @rmr_context: The peer's key.
 *
 * The key is dead by the time the peer's receive ends, which reports it with
 * the operation %DAT_DTO_RECEIVE_WITH_INVALIDATE.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_PARAMETER - a bad count, pointer or flag, or a segment that
 *   leaves its region.
 * * %DAT_INVALID_STATE - the EP is neither connected nor disconnected, or has
 *   no request EVD.
 * * %DAT_LENGTH_ERROR - the message is longer than max_message_size.
 * * %DAT_PRIVILEGES_VIOLATION - a local key is unknown.
 * * %DAT_PROTECTION_VIOLATION - a region is in another zone than the EP.
 * * %DAT_INSUFFICIENT_RESOURCES - the queue is full.
 */
DAT_RETURN dat_ep_post_send_with_invalidate(DAT_EP_HANDLE ep_handle,
					    DAT_COUNT num_segments,
					    DAT_LMR_TRIPLET *local_iov,
					    DAT_DTO_COOKIE user_cookie,
					    DAT_COMPLETION_FLAGS completion_flags,
					    DAT_BOOLEAN invalidate_flag,
					    DAT_RMR_CONTEXT rmr_context);

/**
 * dat_ep_post_recv() - post a buffer for one message
 * @ep_handle: An EP with a zone, in any state. On a disconnected one the post
 *	is flushed at once.
 * @num_segments: Entries in @local_iov, from 0 to max_recv_iov.
 * @local_iov: The buffer, which is filled in order. The list is copied.
 * @user_cookie: Returned in the event.
 * @completion_flags: Any of UNSIGNALLED and DEFER.
 *
 * Messages take buffers in the order of posting. One that does not fit ends
 * with %DAT_DTO_ERR_LOCAL_LENGTH and breaks the connection.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_PARAMETER - a bad count, pointer or flag, or a segment that
 *   leaves its region.
 * * %DAT_INVALID_STATE - the EP has no zone or no receive EVD, or uses an SRQ.
 * * %DAT_LENGTH_ERROR - the segments add up to 4 GiB or more.
 * * %DAT_PRIVILEGES_VIOLATION - a key is unknown, or its LMR is not writable.
 * * %DAT_PROTECTION_VIOLATION - a region is in another zone than the EP.
 * * %DAT_INSUFFICIENT_RESOURCES - the queue is full.
 */
DAT_RETURN dat_ep_post_recv(DAT_EP_HANDLE ep_handle, DAT_COUNT num_segments,
			    DAT_LMR_TRIPLET *local_iov,
			    DAT_DTO_COOKIE user_cookie,
			    DAT_COMPLETION_FLAGS completion_flags);

/**
 * dat_ep_post_rdma_write() - post a copy into the peer's memory
 * @ep_handle: A connected EP. On a disconnected one the post is flushed at
 *	once.
 * @num_segments: Entries in @local_iov, from 0 to max_rdma_write_iov.
 * @local_iov: The source, all of which is written. The list is copied.
 * @user_cookie: Returned in the event.
 * @remote_iov: The sink.
 * @completion_flags: Any of SUPPRESS, UNSIGNALLED, BARRIER_FENCE and DEFER.
 *
 * The peer gets no event; a send posted after the Write arrives after it. If
 * the peer refuses the access the connection breaks, on iWARP possibly after
 * the Write has reported success.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_PARAMETER - a bad count, pointer or flag, or a segment that
 *   leaves its region.
 * * %DAT_INVALID_STATE - the EP is neither connected nor disconnected, or has
 *   no request EVD.
 * * %DAT_LENGTH_ERROR - the source is longer than the sink or than
 *   max_rdma_size.
 * * %DAT_PRIVILEGES_VIOLATION - a local key is unknown.
 * * %DAT_PROTECTION_VIOLATION - a region is in another zone than the EP.
 * * %DAT_INSUFFICIENT_RESOURCES - the queue is full.
 */
DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep_handle,
				  DAT_COUNT num_segments,
				  DAT_LMR_TRIPLET *local_iov,
				  DAT_DTO_COOKIE user_cookie,
				  const DAT_RMR_TRIPLET *remote_iov,
				  DAT_COMPLETION_FLAGS completion_flags);

/**
 * dat_ep_post_rdma_read() - post a copy from the peer's memory
 * @ep_handle: A connected EP. On a disconnected one the post is flushed at
 *	once.
 * @num_segments: Entries in @local_iov, from 0 to max_rdma_read_iov.
 * @local_iov: The sink, which is filled in order. The list is copied.
 * @user_cookie: Returned in the event.
 * @remote_iov: The source, all of which is read.
 * @completion_flags: Any of SUPPRESS, UNSIGNALLED, BARRIER_FENCE and DEFER.
 *
 * Where the provider attribute rdma_write_for_rdma_read_req is set, as on
 * iWARP, the sink needs %DAT_MEM_PRIV_REMOTE_WRITE_FLAG and the peer learns its
 * key.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_PARAMETER - a bad count, pointer or flag, or a segment that
 *   leaves its region.
 * * %DAT_INVALID_STATE - the EP is neither connected nor disconnected, or has
 *   no request EVD.
 * * %DAT_LENGTH_ERROR - the source is longer than the sink or than
 *   max_rdma_size.
 * * %DAT_PRIVILEGES_VIOLATION - a local key is unknown, or its LMR lacks the
 *   right to be a sink.
 * * %DAT_PROTECTION_VIOLATION - a region is in another zone than the EP.
 * * %DAT_INSUFFICIENT_RESOURCES - the queue is full, or the connection allows
 *   this side no Reads.
 */
DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep_handle,
				 DAT_COUNT num_segments,
				 DAT_LMR_TRIPLET *local_iov,
				 DAT_DTO_COOKIE user_cookie,
				 const DAT_RMR_TRIPLET *remote_iov,
				 DAT_COMPLETION_FLAGS completion_flags);

/**
 * dat_ep_post_rdma_read_to_rmr() - post a copy from the peer's memory into an
 *	RMR
 * @ep_handle: A connected EP. On a disconnected one the post is flushed at
 *	once.
 * @local_iov: The sink, as a peer would name it: a local key with the right of
 *	remote writing.
 * @user_cookie: Returned in the event.
 * @remote_iov: The source, all of which is read.
 * @completion_flags: Any of SUPPRESS, UNSIGNALLED, BARRIER_FENCE and DEFER.
 *
 * On iWARP this shows the peer only the RMR's key, not that of the whole LMR.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_PARAMETER - a bad pointer or flag, or a sink that leaves its
 *   region.
 * * %DAT_INVALID_STATE - the EP is neither connected nor disconnected, or has
 *   no request EVD.
 * * %DAT_LENGTH_ERROR - the source is longer than the sink or than
 *   max_rdma_size.
 * * %DAT_PRIVILEGES_VIOLATION - the sink's key is unknown or not writable.
 * * %DAT_PROTECTION_VIOLATION - a region is in another zone than the EP.
 * * %DAT_INSUFFICIENT_RESOURCES - the queue is full, or the connection allows
 *   this side no Reads.
 */
DAT_RETURN dat_ep_post_rdma_read_to_rmr(DAT_EP_HANDLE ep_handle,
					const DAT_RMR_TRIPLET *local_iov,
					DAT_DTO_COOKIE user_cookie,
					const DAT_RMR_TRIPLET *remote_iov,
					DAT_COMPLETION_FLAGS completion_flags);

#endif /* _DAT2_KDAT_TRANSFER_H */
