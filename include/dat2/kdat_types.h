/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Scalars, handles and the few types that every part of the API shares.
 *
 * DAT declarations, under the licence in <dat2/kdat.h>:
 * Copyright (c) 2002-2006, Network Appliance, Inc. All rights reserved.
 */
#ifndef _DAT2_KDAT_TYPES_H
#define _DAT2_KDAT_TYPES_H

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/net.h>
#include <linux/socket.h>
#include <linux/stddef.h>
#include <linux/types.h>

#define DAT_VERSION_MAJOR	2
#define DAT_VERSION_MINOR	0

typedef u32 DAT_UINT32;
typedef u64 DAT_UINT64;
typedef unsigned long long DAT_UVERYLONG;
typedef void *DAT_PVOID;
typedef int DAT_COUNT;
typedef int DAT_FD;

typedef enum dat_boolean {
	DAT_FALSE	= 0,
	DAT_TRUE	= 1,
} DAT_BOOLEAN;

/* In place of a count that the provider cannot tell. */
#define DAT_VALUE_UNKNOWN	(-2)

/* A watermark that never fires. */
#define DAT_WATERMARK_INFINITE	(-1)

/* Names; the length includes the terminating NUL. */
typedef char *DAT_NAME_PTR;
#define DAT_NAME_MAX_LENGTH	256

typedef struct dat_named_attr {
	const char *name;
	const char *value;
} DAT_NAMED_ATTR;

/* Microseconds. */
typedef DAT_UINT32 DAT_TIMEOUT;
#define DAT_TIMEOUT_INFINITE	0xffffffffU

/* Addresses and lengths of memory. */
typedef DAT_UINT64 DAT_PADDR;
typedef DAT_UINT64 DAT_VADDR;
typedef DAT_UINT64 DAT_VLEN;
typedef DAT_UINT32 DAT_SEG_LENGTH;

/* A buffer alignment that suits every adapter. */
#ifndef DAT_OPTIMAL_ALIGNMENT
#define DAT_OPTIMAL_ALIGNMENT	256
#endif

/* Keys that name registered memory: for local posts, and for the peer. */
typedef DAT_UINT32 DAT_LMR_CONTEXT;
typedef DAT_UINT32 DAT_RMR_CONTEXT;

/* Network addresses. Qualifiers are in host byte order. */
typedef struct sockaddr DAT_SOCK_ADDR;
typedef struct sockaddr_in6 DAT_SOCK_ADDR6;
typedef DAT_SOCK_ADDR *DAT_IA_ADDRESS_PTR;
typedef DAT_UINT64 DAT_CONN_QUAL;
typedef DAT_UINT64 DAT_PORT_QUAL;

#define DAT_AF_INET	AF_INET
#define DAT_AF_INET6	AF_INET6

/* A transport, named as for socket(2). */
typedef struct dat_comm {
	int domain;
	int type;
	int protocol;
} DAT_COMM;

/* A value of the consumer's, which the provider returns and never reads. */
typedef union dat_context {
	DAT_PVOID as_ptr;
	DAT_UINT64 as_64;
	DAT_UVERYLONG as_index;
} DAT_CONTEXT;

typedef DAT_CONTEXT DAT_DTO_COOKIE;
typedef DAT_CONTEXT DAT_LMR_COOKIE;
typedef DAT_CONTEXT DAT_RMR_COOKIE;

/*
 * A handle is an opaque value, not an address. Every call checks it, and gives
 * DAT_INVALID_HANDLE for one that is null, freed or of another type.
 */
typedef DAT_PVOID DAT_HANDLE;
typedef DAT_HANDLE DAT_CR_HANDLE;	/* connection request */
typedef DAT_HANDLE DAT_CSP_HANDLE;	/* common service point */
typedef DAT_HANDLE DAT_EP_HANDLE;	/* endpoint */
typedef DAT_HANDLE DAT_EVD_HANDLE;	/* event dispatcher */
typedef DAT_HANDLE DAT_IA_HANDLE;	/* open interface adapter */
typedef DAT_HANDLE DAT_LMR_HANDLE;	/* local memory region */
typedef DAT_HANDLE DAT_PSP_HANDLE;	/* public service point */
typedef DAT_HANDLE DAT_PZ_HANDLE;	/* protection zone */
typedef DAT_HANDLE DAT_RMR_HANDLE;	/* remote memory region */
typedef DAT_HANDLE DAT_RSP_HANDLE;	/* reserved service point */
typedef DAT_HANDLE DAT_SRQ_HANDLE;	/* shared receive queue */

#define DAT_HANDLE_NULL	((DAT_HANDLE)NULL)

typedef enum dat_handle_type {
	DAT_HANDLE_TYPE_CR	= 0,
	DAT_HANDLE_TYPE_EP	= 1,
	DAT_HANDLE_TYPE_EVD	= 2,
	DAT_HANDLE_TYPE_IA	= 3,
	DAT_HANDLE_TYPE_LMR	= 4,
	DAT_HANDLE_TYPE_PSP	= 5,
	DAT_HANDLE_TYPE_PZ	= 6,
	DAT_HANDLE_TYPE_RMR	= 7,
	DAT_HANDLE_TYPE_RSP	= 8,
	DAT_HANDLE_TYPE_SRQ	= 9,
	DAT_HANDLE_TYPE_CSP	= 10,
} DAT_HANDLE_TYPE;

typedef enum dat_close_flags {
	DAT_CLOSE_ABRUPT_FLAG	= 0,
	DAT_CLOSE_GRACEFUL_FLAG	= 1,
} DAT_CLOSE_FLAGS;

#define DAT_CLOSE_DEFAULT	DAT_CLOSE_ABRUPT_FLAG

typedef enum dat_qos {
	DAT_QOS_BEST_EFFORT	= 0x0,
	DAT_QOS_HIGH_THROUGHPUT	= 0x1,
	DAT_QOS_LOW_LATENCY	= 0x2,
	DAT_QOS_ECONOMY		= 0x4,
	DAT_QOS_PREMIUM		= 0x8,
} DAT_QOS;

/**
 * enum dat_completion_flags - how a posted operation runs and reports its end
 * @DAT_COMPLETION_DEFAULT_FLAG: Queue an event and notify the EVD's upcall.
 * @DAT_COMPLETION_SUPPRESS_FLAG: Requests only: no event on success. A failure
 *	or a flush is still reported.
 * @DAT_COMPLETION_SOLICITED_WAIT_FLAG: On a send, mark the message. As an EP's
 *	receive attribute, notify only for marked messages.
 * @DAT_COMPLETION_UNSIGNALLED_FLAG: Queue the event but notify nobody, unless it
 *	reports an error. The EP's attribute for that queue must have this flag.
 * @DAT_COMPLETION_BARRIER_FENCE_FLAG: Requests only: start after all earlier
 *	RDMA Reads have finished.
 * @DAT_COMPLETION_EVD_THRESHOLD_FLAG: An EP attribute of the user-space API,
 *	taken as the default.
 * @DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG: For dat_lmr_invalidate(): start
 *	after all earlier requests have finished.
 */
typedef enum dat_completion_flags {
	DAT_COMPLETION_DEFAULT_FLAG			= 0x00,
	DAT_COMPLETION_SUPPRESS_FLAG			= 0x01,
	DAT_COMPLETION_SOLICITED_WAIT_FLAG		= 0x02,
	DAT_COMPLETION_UNSIGNALLED_FLAG			= 0x04,
	DAT_COMPLETION_BARRIER_FENCE_FLAG		= 0x08,
	DAT_COMPLETION_EVD_THRESHOLD_FLAG		= 0x10,
	DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG	= 0x20,
} DAT_COMPLETION_FLAGS;

typedef enum dat_extension {
	DAT_EXTENSION_NONE	= 0,
	DAT_EXTENSION_IB	= 1,
	DAT_EXTENSION_IW	= 2,
} DAT_EXTENSION;

#endif /* _DAT2_KDAT_TYPES_H */
