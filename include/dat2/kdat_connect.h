/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Making and ending connections: service points and connection requests.
 *
 * DAT declarations, under the licence in <dat2/kdat.h>:
 * Copyright (c) 2002-2006, Network Appliance, Inc. All rights reserved.
 */
#ifndef _DAT2_KDAT_CONNECT_H
#define _DAT2_KDAT_CONNECT_H

#include <dat2/kdat_error.h>

typedef enum dat_connect_flags {
	DAT_CONNECT_DEFAULT_FLAG		= 0x0,
	DAT_CONNECT_MULTIPATH_FLAG		= 0x1,
	DAT_CONNECT_MULTIPATH_REQUIRED_FLAG	= 0x2,
} DAT_CONNECT_FLAGS;

#define DAT_CONNECT_MULTIPATH_REQUESTED_FLAG	DAT_CONNECT_MULTIPATH_FLAG

/**
 * dat_ep_connect() - start connecting to a service point
 * @ep_handle: An unconnected EP with a zone and a connect EVD.
 * @remote_ia_address: The peer's IPv4 or IPv6 address. Its port is ignored.
 * @remote_conn_qual: The peer's qualifier. Up to 65535 it is the port; above
 *	that the port is 33534 + qualifier % 32001, as in uDAPL.
 * @timeout: Microseconds for the whole attempt, or %DAT_TIMEOUT_INFINITE.
 * @private_data_size: Bytes of @private_data. Every device carries
 *	max_private_data_size.
 * @private_data: Copied, and shown to the peer with the request.
 * @qos: %DAT_QOS_BEST_EFFORT.
 * @connect_flags: %DAT_CONNECT_DEFAULT_FLAG.
 *
 * The attempt ends in exactly one event on the connect EVD: ESTABLISHED,
 * PEER_REJECTED, NON_PEER_REJECTED, UNREACHABLE, TIMED_OUT, DISCONNECTED after
 * dat_ep_disconnect(), or BROKEN if the device or the LMR of a receive goes away.
 * Unless it is the first, the EP is disconnected and its receives are flushed.
 *
 * On iWARP this side must send the first message.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP, or the EP has no connect
 *   EVD.
 * * %DAT_INVALID_PARAMETER - the address is NULL, the qualifier or the timeout
 *   is 0, the private data is too long or missing, or a flag is unknown.
 * * %DAT_INVALID_ADDRESS - the address is of another family, a wildcard,
 *   multicast or broadcast.
 * * %DAT_INVALID_STATE - the EP is not unconnected, or has no zone.
 * * %DAT_MODEL_NOT_SUPPORTED - the quality of service or multipathing is not
 *   supported.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_ep_connect(DAT_EP_HANDLE ep_handle,
			  DAT_IA_ADDRESS_PTR remote_ia_address,
			  DAT_CONN_QUAL remote_conn_qual, DAT_TIMEOUT timeout,
			  DAT_COUNT private_data_size,
			  const DAT_PVOID private_data, DAT_QOS qos,
			  DAT_CONNECT_FLAGS connect_flags);

/**
 * dat_ep_common_connect() - start connecting to an address and port
 * @ep_handle: An unconnected EP with a zone and a connect EVD.
 * @remote_ia_address: The peer's IPv4 or IPv6 address, with its port.
 * @timeout: Microseconds for the whole attempt, or %DAT_TIMEOUT_INFINITE.
 * @private_data_size: Bytes of @private_data.
 * @private_data: Copied, and shown to the peer with the request.
 *
 * Otherwise the same as dat_ep_connect().
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP, or the EP has no connect
 *   EVD.
 * * %DAT_INVALID_PARAMETER - the address is NULL, its port or the timeout is 0,
 *   or the private data is too long or missing.
 * * %DAT_INVALID_ADDRESS - the address is of another family, a wildcard,
 *   multicast or broadcast.
 * * %DAT_INVALID_STATE - the EP is not unconnected, or has no zone.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_ep_common_connect(DAT_EP_HANDLE ep_handle,
				 DAT_IA_ADDRESS_PTR remote_ia_address,
				 DAT_TIMEOUT timeout,
				 DAT_COUNT private_data_size,
				 const DAT_PVOID private_data);

/**
 * dat_ep_dup_connect() - start connecting to where another endpoint is
 *	connected
 * @ep_handle: An unconnected EP with a zone and a connect EVD.
 * @dup_ep_handle: A connected EP, whose remote address and qualifier are used.
 * @timeout: Microseconds for the whole attempt, or %DAT_TIMEOUT_INFINITE.
 * @private_data_size: Bytes of @private_data.
 * @private_data: Copied, and shown to the peer with the request.
 * @qos: %DAT_QOS_BEST_EFFORT.
 *
 * Otherwise the same as dat_ep_connect().
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - either handle is not an EP, or the first has no
 *   connect EVD.
 * * %DAT_INVALID_PARAMETER - the timeout is 0, or the private data is too long
 *   or missing.
 * * %DAT_INVALID_STATE - either EP is in another state, or the first has no
 *   zone.
 * * %DAT_MODEL_NOT_SUPPORTED - the quality of service is not supported.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_ep_dup_connect(DAT_EP_HANDLE ep_handle,
			      DAT_EP_HANDLE dup_ep_handle, DAT_TIMEOUT timeout,
			      DAT_COUNT private_data_size,
			      const DAT_PVOID private_data, DAT_QOS qos);

/**
 * dat_ep_disconnect() - end a connection, or an attempt at one
 * @ep_handle: The EP.
 * @disconnect_flags: %DAT_CLOSE_GRACEFUL_FLAG lets posted requests finish
 *	first. %DAT_CLOSE_ABRUPT_FLAG waits neither for them nor for the peer,
 *	and can hurry a graceful disconnect.
 *
 * Returns at once. What is still outstanding is flushed, in the order of
 * posting, and then %DAT_CONNECTION_EVENT_DISCONNECTED is queued. For an EP
 * that is already disconnected nothing happens.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @ep_handle is not an EP.
 * * %DAT_INVALID_PARAMETER - the flag is unknown.
 * * %DAT_INVALID_STATE - the EP has not begun to connect or accept.
 */
DAT_RETURN dat_ep_disconnect(DAT_EP_HANDLE ep_handle,
			     DAT_CLOSE_FLAGS disconnect_flags);

/* Who supplies the EP for a request: the consumer on accept, or the provider. */
typedef enum dat_psp_flags {
	DAT_PSP_CONSUMER_FLAG	= 0,
	DAT_PSP_PROVIDER_FLAG	= 1,
} DAT_PSP_FLAGS;

typedef struct dat_psp_param {
	DAT_IA_HANDLE ia_handle;
	DAT_CONN_QUAL conn_qual;
	DAT_EVD_HANDLE evd_handle;
	DAT_PSP_FLAGS psp_flags;
} DAT_PSP_PARAM;

typedef enum dat_psp_param_mask {
	DAT_PSP_FIELD_IA_HANDLE		= 0x1,
	DAT_PSP_FIELD_CONN_QUAL		= 0x2,
	DAT_PSP_FIELD_EVD_HANDLE	= 0x4,
	DAT_PSP_FIELD_PSP_FLAGS		= 0x8,
	DAT_PSP_FIELD_ALL		= 0xf,
} DAT_PSP_PARAM_MASK;

/**
 * dat_psp_create() - listen on a qualifier
 * @ia_handle: The IA. Its first IPv4 and IPv6 addresses are listened on,
 *	whichever they are at the time; see kdapl-networks(7).
 * @conn_qual: The qualifier; dat_ep_connect() says which port that is.
 * @evd_handle: An EVD with %DAT_EVD_CR_FLAG. Its length is the backlog:
 *	a request that finds that many unread is refused.
 * @psp_flags: With %DAT_PSP_PROVIDER_FLAG each request comes with a new EP,
 *	which dat_ep_modify() must give a zone and EVDs before the accept.
 * @psp_handle: Receives the public service point.
 *
 * On InfiniBand and RoCE, a service point with two addresses, or two on one
 * port of a device, take that port on all addresses from other users of
 * rdma_cm. Other service points can still use it; see kdapl-endpoints(7).
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - the IA is not valid, or the EVD is not one of its CR
 *   EVDs.
 * * %DAT_INVALID_PARAMETER - the qualifier is 0, the flag is unknown, or
 *   @psp_handle is NULL.
 * * %DAT_CONN_QUAL_IN_USE - something listens on that port.
 * * %DAT_INVALID_ADDRESS - the adapter has lost its address.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_psp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL conn_qual,
			  DAT_EVD_HANDLE evd_handle, DAT_PSP_FLAGS psp_flags,
			  DAT_PSP_HANDLE *psp_handle);

/**
 * dat_psp_create_any() - listen on a qualifier of the provider's choice
 * @ia_handle: As for dat_psp_create().
 * @conn_qual: Receives the qualifier, a free unprivileged port.
 * @evd_handle: As for dat_psp_create().
 * @psp_flags: As for dat_psp_create().
 * @psp_handle: Receives the public service point.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - the IA is not valid, or the EVD is not one of its CR
 *   EVDs.
 * * %DAT_INVALID_PARAMETER - the flag is unknown, or a result pointer is NULL.
 * * %DAT_CONN_QUAL_UNAVAILABLE - no port is free.
 * * %DAT_INVALID_ADDRESS - the adapter has lost its address.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_psp_create_any(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL *conn_qual,
			      DAT_EVD_HANDLE evd_handle,
			      DAT_PSP_FLAGS psp_flags,
			      DAT_PSP_HANDLE *psp_handle);

/**
 * dat_psp_free() - stop listening on a qualifier
 * @psp_handle: The PSP.
 *
 * New requests are refused. Those that have arrived can still be answered, and
 * connections go on. It waits, as dat_ep_free() does, for a running upcall
 * that names the service point.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @psp_handle is not a PSP.
 */
DAT_RETURN dat_psp_free(DAT_PSP_HANDLE psp_handle);

/**
 * dat_psp_query() - read a public service point's parameters
 * @psp_handle: The PSP.
 * @psp_param_mask: The members wanted. Others may be filled too.
 * @psp_param: Receives them.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @psp_handle is not a PSP.
 * * %DAT_INVALID_PARAMETER - the mask has unknown bits, or @psp_param is NULL.
 */
DAT_RETURN dat_psp_query(DAT_PSP_HANDLE psp_handle,
			 DAT_PSP_PARAM_MASK psp_param_mask,
			 DAT_PSP_PARAM *psp_param);

typedef struct dat_rsp_param {
	DAT_IA_HANDLE ia_handle;
	DAT_CONN_QUAL conn_qual;
	DAT_EVD_HANDLE evd_handle;
	DAT_EP_HANDLE ep_handle;
} DAT_RSP_PARAM;

typedef enum dat_rsp_param_mask {
	DAT_RSP_FIELD_IA_HANDLE		= 0x1,
	DAT_RSP_FIELD_CONN_QUAL		= 0x2,
	DAT_RSP_FIELD_EVD_HANDLE	= 0x4,
	DAT_RSP_FIELD_EP_HANDLE		= 0x8,
	DAT_RSP_FIELD_ALL		= 0xf,
} DAT_RSP_PARAM_MASK;

/**
 * dat_rsp_create() - listen for one connection, to a given endpoint
 * @ia_handle: As for dat_psp_create().
 * @conn_qual: The qualifier; dat_ep_connect() says which port that is.
 * @ep_handle: An unconnected EP, which becomes reserved; or null, to have the
 *	provider make one for the request.
 * @evd_handle: An EVD with %DAT_EVD_CR_FLAG.
 * @rsp_handle: Receives the reserved service point.
 *
 * The first request spends the RSP: later ones are refused, and it no longer
 * holds its EP or EVD or delays a graceful close. It can still be freed.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - the IA or the EP is not valid, or the EVD is not one
 *   of the IA's CR EVDs.
 * * %DAT_INVALID_PARAMETER - the qualifier is 0, or @rsp_handle is NULL.
 * * %DAT_INVALID_STATE - the EP is not unconnected.
 * * %DAT_CONN_QUAL_IN_USE - something listens on that port.
 * * %DAT_INVALID_ADDRESS - the adapter has lost its address.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_rsp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL conn_qual,
			  DAT_EP_HANDLE ep_handle, DAT_EVD_HANDLE evd_handle,
			  DAT_RSP_HANDLE *rsp_handle);

/**
 * dat_rsp_free() - destroy a reserved service point
 * @rsp_handle: The RSP.
 *
 * An EP that is still reserved becomes unconnected. A request that has arrived
 * can still be answered.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @rsp_handle is not an RSP.
 */
DAT_RETURN dat_rsp_free(DAT_RSP_HANDLE rsp_handle);

/**
 * dat_rsp_query() - read a reserved service point's parameters
 * @rsp_handle: The RSP.
 * @rsp_param_mask: The members wanted. Others may be filled too.
 * @rsp_param: Receives them.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @rsp_handle is not an RSP.
 * * %DAT_INVALID_PARAMETER - the mask has unknown bits, or @rsp_param is NULL.
 */
DAT_RETURN dat_rsp_query(DAT_RSP_HANDLE rsp_handle,
			 DAT_RSP_PARAM_MASK rsp_param_mask,
			 DAT_RSP_PARAM *rsp_param);

typedef struct dat_csp_param {
	DAT_IA_HANDLE ia_handle;
	DAT_COMM *comm;
	DAT_IA_ADDRESS_PTR address_ptr;
	DAT_EVD_HANDLE evd_handle;
} DAT_CSP_PARAM;

typedef enum dat_csp_param_mask {
	DAT_CSP_FIELD_IA_HANDLE		= 0x1,
	DAT_CSP_FIELD_COMM		= 0x2,
	DAT_CSP_FIELD_IA_ADDRESS	= 0x4,
	DAT_CSP_FIELD_EVD_HANDLE	= 0x8,
	DAT_CSP_FIELD_ALL		= 0xf,
} DAT_CSP_PARAM_MASK;

/**
 * dat_csp_create() - listen on an address and port
 * @ia_handle: The IA.
 * @comm: %AF_INET or %AF_INET6, %SOCK_STREAM, and protocol 0 or %IPPROTO_TCP.
 * @address: An address of the adapter in that family, or the wildcard for all
 *	that it has or gets. With port 0 the provider picks one, which
 *	dat_csp_query() shows.
 * @evd_handle: As for dat_psp_create().
 * @csp_handle: Receives the common service point.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - the IA is not valid, or the EVD is not one of its CR
 *   EVDs.
 * * %DAT_INVALID_PARAMETER - a pointer is NULL.
 * * %DAT_COMM_NOT_SUPPORTED - @comm names another transport.
 * * %DAT_INVALID_ADDRESS - the address is not the adapter's, or not of that
 *   family.
 * * %DAT_PORT_IN_USE - something listens there.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_csp_create(DAT_IA_HANDLE ia_handle, DAT_COMM *comm,
			  DAT_IA_ADDRESS_PTR address, DAT_EVD_HANDLE evd_handle,
			  DAT_CSP_HANDLE *csp_handle);

/**
 * dat_csp_free() - stop listening on an address and port
 * @csp_handle: The CSP.
 *
 * New requests are refused. Those that have arrived can still be answered, and
 * connections go on. It waits, as dat_ep_free() does, for a running upcall
 * that names the service point.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @csp_handle is not a CSP.
 */
DAT_RETURN dat_csp_free(DAT_CSP_HANDLE csp_handle);

/**
 * dat_csp_query() - read a common service point's parameters
 * @csp_handle: The CSP.
 * @csp_param_mask: The members wanted. Others may be filled too.
 * @csp_param: Receives them. Its pointers stay valid until the CSP is freed.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @csp_handle is not a CSP.
 * * %DAT_INVALID_PARAMETER - the mask has unknown bits, or @csp_param is NULL.
 */
DAT_RETURN dat_csp_query(DAT_CSP_HANDLE csp_handle,
			 DAT_CSP_PARAM_MASK csp_param_mask,
			 DAT_CSP_PARAM *csp_param);

/**
 * struct dat_cr_param - what is known of a connection request
 * @remote_ia_address_ptr: The requester's address.
 * @remote_port_qual: Its port, in host byte order.
 * @private_data_size: Length of @private_data, which InfiniBand and RoCE pad
 *	with zeros.
 * @private_data: What the requester sent. Do not trust it.
 * @local_ep_handle: The EP that came with the request, or null.
 */
typedef struct dat_cr_param {
	DAT_IA_ADDRESS_PTR remote_ia_address_ptr;
	DAT_PORT_QUAL remote_port_qual;
	DAT_COUNT private_data_size;
	DAT_PVOID private_data;
	DAT_EP_HANDLE local_ep_handle;
} DAT_CR_PARAM;

typedef enum dat_cr_param_mask {
	DAT_CR_FIELD_REMOTE_IA_ADDRESS_PTR	= 0x01,
	DAT_CR_FIELD_REMOTE_PORT_QUAL		= 0x02,
	DAT_CR_FIELD_PRIVATE_DATA_SIZE		= 0x04,
	DAT_CR_FIELD_PRIVATE_DATA		= 0x08,
	DAT_CR_FIELD_LOCAL_EP_HANDLE		= 0x10,
	DAT_CR_FIELD_ALL			= 0x1f,
} DAT_CR_PARAM_MASK;

/**
 * dat_cr_query() - read a connection request
 * @cr_handle: The request.
 * @cr_param_mask: The members wanted. Others may be filled too.
 * @cr_param: Receives them. Its pointers stay valid until the request is
 *	answered.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @cr_handle is not an unanswered request.
 * * %DAT_INVALID_PARAMETER - the mask has unknown bits, or @cr_param is NULL.
 */
DAT_RETURN dat_cr_query(DAT_CR_HANDLE cr_handle,
			DAT_CR_PARAM_MASK cr_param_mask,
			DAT_CR_PARAM *cr_param);

/**
 * dat_cr_accept() - accept a connection request
 * @cr_handle: The request. Success uses it up; after a failure it can still be
 *	answered.
 * @ep_handle: An unconnected EP with a zone and a connect EVD; null exactly if
 *	the request came with its own.
 * @private_data_size: Bytes of @private_data: up to 196 on every device.
 * @private_data: Copied, and shown to the peer with its ESTABLISHED event.
 *
 * The EP's connect EVD gets ESTABLISHED, or ACCEPT_COMPLETION_ERROR if the
 * requester has given up. Post receives before accepting: the peer may send at
 * once.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - the request is not valid, or the EP is missing,
 *   surplus or without a zone or connect EVD.
 * * %DAT_INVALID_PARAMETER - the private data is too long or missing.
 * * %DAT_INVALID_STATE - the EP is not unconnected.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory.
 */
DAT_RETURN dat_cr_accept(DAT_CR_HANDLE cr_handle, DAT_EP_HANDLE ep_handle,
			 DAT_COUNT private_data_size,
			 const DAT_PVOID private_data);

/**
 * dat_cr_reject() - refuse a connection request
 * @cr_handle: The request. Success uses it up.
 * @private_data_size: Bytes of @private_data: up to 148 on every device.
 * @private_data: Copied, and shown to the peer with its PEER_REJECTED event.
 *
 * An RSP's EP becomes unconnected again, and one that the provider made is
 * destroyed. On iWARP a reject without data cannot be told from a missing
 * listener.
 *
 * If the data starts with the bytes 2, 0, 2, 0, a kDAPL peer takes those four
 * for uDAPL's header and removes them. A uDAPL peer always skips four bytes.
 * On InfiniBand and RoCE, data that is empty or all zeros is sent as that header.
 *
 * Context: Any context, also upcalls and with interrupts off.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @cr_handle is not an unanswered request.
 * * %DAT_INVALID_PARAMETER - the private data is too long or missing.
 */
DAT_RETURN dat_cr_reject(DAT_CR_HANDLE cr_handle, DAT_COUNT private_data_size,
			 const DAT_PVOID private_data);

/**
 * dat_cr_handoff() - pass a connection request to another service point
 * @cr_handle: The request. Success uses it up.
 * @handoff: The qualifier of a service point of the same IA.
 *
 * The request arrives there under a new handle. The requester notices nothing.
 *
 * Context: Process context. May sleep.
 * Return:
 * * %DAT_SUCCESS
 * * %DAT_INVALID_HANDLE - @cr_handle is not an unanswered request.
 * * %DAT_INVALID_PARAMETER - the IA has no such service point.
 * * %DAT_INSUFFICIENT_RESOURCES - there is no memory, or that service point's
 *   backlog is full.
 */
DAT_RETURN dat_cr_handoff(DAT_CR_HANDLE cr_handle, DAT_CONN_QUAL handoff);

#endif /* _DAT2_KDAT_CONNECT_H */
