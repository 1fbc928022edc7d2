/* SPDX-License-Identifier: GPL-2.0-only */
/* Tracepoints. An XID is printed as sunrpc's own events print it. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kdapl_nfs

#if !defined(_KDNFS_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _KDNFS_TRACE_H

#include <linux/tracepoint.h>

#include "svc.h"
#include "transport.h"

TRACE_DEFINE_ENUM(KDNFS_CHUNK_NONE);
TRACE_DEFINE_ENUM(KDNFS_CHUNK_PAYLOAD);
TRACE_DEFINE_ENUM(KDNFS_CHUNK_MESSAGE);

#define kdnfs_show_chunk(kind)					\
	__print_symbolic(kind, { KDNFS_CHUNK_NONE, "none" },	\
			 { KDNFS_CHUNK_PAYLOAD, "payload" },	\
			 { KDNFS_CHUNK_MESSAGE, "message" })

TRACE_EVENT(kdapl_nfs_connect,
	    TP_PROTO(const struct kdnfs_xprt *xprt, int err),
	    TP_ARGS(xprt, err),
	    TP_STRUCT__entry(__array(u8, server, sizeof(struct sockaddr_in6))
			     __field(int, err)
			     __field(unsigned int, send)
			     __field(unsigned int, receive)),
	    TP_fast_assign(memcpy(__entry->server, &xprt->rpc.addr, sizeof(__entry->server));
			   __entry->err = err;
			   __entry->send = xprt->thresholds.send;
			   __entry->receive = xprt->thresholds.receive;),
	    TP_printk("server=%pISpc err=%d inline_send=%u inline_receive=%u",
		      __entry->server, __entry->err, __entry->send, __entry->receive));

TRACE_EVENT(kdapl_nfs_drop,
	    TP_PROTO(const struct kdnfs_xprt *xprt, const char *why),
	    TP_ARGS(xprt, why),
	    TP_STRUCT__entry(__array(u8, server, sizeof(struct sockaddr_in6))
			     __array(char, why, 48)),
	    TP_fast_assign(memcpy(__entry->server, &xprt->rpc.addr, sizeof(__entry->server));
			   strscpy(__entry->why, why, sizeof(__entry->why));),
	    TP_printk("server=%pISpc %s", __entry->server, __entry->why));

TRACE_EVENT(kdapl_nfs_call,
	    TP_PROTO(const struct kdnfs_call *call, size_t len),
	    TP_ARGS(call, len),
	    TP_STRUCT__entry(__field(u32, xid)
			     __field(u32, len)
			     __field(u8, source)
			     __field(u8, source_segments)
			     __field(u8, sink)
			     __field(u8, sink_segments)),
	    TP_fast_assign(__entry->xid = be32_to_cpu(call->xid);
			   __entry->len = len;
			   __entry->source = call->source.chunk.kind;
			   __entry->source_segments = call->source.chunk.count;
			   __entry->sink = call->sink.chunk.kind;
			   __entry->sink_segments = call->sink.chunk.count;),
	    TP_printk("xid=0x%08x inline=%u source=%s/%u sink=%s/%u", __entry->xid, __entry->len,
		      kdnfs_show_chunk(__entry->source), __entry->source_segments,
		      kdnfs_show_chunk(__entry->sink), __entry->sink_segments));

TRACE_EVENT(kdapl_nfs_reply,
	    TP_PROTO(const struct kdnfs_call *call, size_t len, bool invalidated),
	    TP_ARGS(call, len, invalidated),
	    TP_STRUCT__entry(__field(u32, xid)
			     __field(int, err)
			     __field(u32, len)
			     __field(u32, placed)
			     __field(u32, credits)
			     __field(bool, invalidated)),
	    TP_fast_assign(__entry->xid = be32_to_cpu(call->xid);
			   __entry->err = call->status;
			   __entry->len = len;
			   __entry->placed = call->status ? 0 : call->reply.placed;
			   __entry->credits = call->reply.credits;
			   __entry->invalidated = invalidated;),
	    TP_printk("xid=0x%08x err=%d inline=%u placed=%u credits=%u invalidated=%d",
		      __entry->xid, __entry->err, __entry->len, __entry->placed,
		      __entry->credits, __entry->invalidated));

TRACE_EVENT(kdapl_nfsd_call,
	    TP_PROTO(const struct kdnfsd_conn *conn, const struct kdnfsd_call *call),
	    TP_ARGS(conn, call),
	    TP_STRUCT__entry(__array(u8, client, sizeof(struct sockaddr_in6))
			     __field(u32, xid)
			     __field(u32, len)
			     __field(u32, sources)
			     __field(u32, sinks)
			     __field(bool, refused)),
	    TP_fast_assign(memcpy(__entry->client, &conn->remote, sizeof(__entry->client));
			   __entry->xid = be32_to_cpu(call->request.xid);
			   __entry->len = call->request.len;
			   __entry->sources = call->request.nr_reads;
			   __entry->sinks = call->request.sink_segments;
			   __entry->refused = call->verdict != KDNFS_CALL;),
	    TP_printk("client=%pISpc xid=0x%08x len=%u sources=%u sinks=%u refused=%d",
		      __entry->client, __entry->xid, __entry->len, __entry->sources,
		      __entry->sinks, __entry->refused));

TRACE_EVENT(kdapl_nfsd_send,
	    TP_PROTO(const struct kdnfsd_conn *conn, const struct kdnfsd_work *send),
	    TP_ARGS(conn, send),
	    TP_STRUCT__entry(__array(u8, client, sizeof(struct sockaddr_in6))
			     __field(u32, xid)
			     __field(u32, len)
			     __field(u32, placed)
			     __field(bool, invalidates)),
	    TP_fast_assign(memcpy(__entry->client, &conn->remote, sizeof(__entry->client));
			   __entry->xid = be32_to_cpup(send->buffer.data);
			   __entry->len = send->len;
			   __entry->placed = send->transfer ? send->transfer->posted_bytes : 0;
			   __entry->invalidates = send->invalidates;),
	    TP_printk("client=%pISpc xid=0x%08x inline=%u placed=%u invalidates=%d",
		      __entry->client, __entry->xid, __entry->len, __entry->placed,
		      __entry->invalidates));

#endif /* _KDNFS_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
