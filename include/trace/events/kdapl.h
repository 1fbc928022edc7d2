/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kdapl

#if !defined(_TRACE_KDAPL_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_KDAPL_H

#include <linux/in.h>
#include <linux/tracepoint.h>

#include <dat2/kdat_linux.h>

#include <trace/kdapl_names.h>
#include <trace/misc/rdma.h>

/* Tools that read the binary format need the values of the enumerators. */
#undef KDAPL_NAME
#define KDAPL_NAME(prefix, name) TRACE_DEFINE_ENUM(prefix##name);
KDAPL_EP_STATE_NAMES
KDAPL_EVENT_NAMES
KDAPL_HANDLE_TYPE_NAMES
KDAPL_OPERATION_NAMES
KDAPL_STATUS_NAMES

#undef KDAPL_NAME
#define KDAPL_NAME(prefix, name) { prefix##name, #name },

#define kdapl_show(value, names) __print_symbolic(value, names { -1, NULL })

/* The DAT_IB_DTO_* values are casts, which a format file cannot carry. */
#define kdapl_show_operation(op)						\
	__print_symbolic(op, KDAPL_OPERATION_NAMES { 8, "RDMA_WRITE_IMMED" },	\
			 { 9, "RECV_IMMED" }, { 10, "FETCH_ADD" }, { 11, "CMP_SWAP" }, \
			 { 12, "SEND_IMMED" }, { 13, "RECV_MSG_IMMED" },	\
			 { 15, "REGISTER_SINK" })

TRACE_EVENT(kdapl_post,
	    TP_PROTO(DAT_HANDLE handle, u64 id, u8 op, u32 length, u64 cookie),
	    TP_ARGS(handle, id, op, length, cookie),
	    TP_STRUCT__entry(__field(u64, id)
			     __field(u64, cookie)
			     __field(unsigned long, handle)
			     __field(u32, length)
			     __field(u8, op)),
	    TP_fast_assign(__entry->id = id;
			   __entry->cookie = cookie;
			   __entry->handle = (unsigned long)handle;
			   __entry->length = op == DAT_DTO_BIND_MW ? 0 : length;
			   __entry->op = op;),
	    TP_printk("handle=%#lx id=%#llx op=%s length=%u cookie=%#llx", __entry->handle,
		      __entry->id, kdapl_show_operation(__entry->op), __entry->length,
		      __entry->cookie)
);

TRACE_EVENT(kdapl_complete,
	    TP_PROTO(DAT_HANDLE handle, u64 id, u8 op, u32 length, u8 status),
	    TP_ARGS(handle, id, op, length, status),
	    TP_STRUCT__entry(__field(u64, id)
			     __field(unsigned long, handle)
			     __field(u32, length)
			     __field(u8, op)
			     __field(u8, status)),
	    TP_fast_assign(__entry->id = id;
			   __entry->handle = (unsigned long)handle;
			   __entry->length = op == DAT_DTO_BIND_MW || status ? 0 : length;
			   __entry->op = op;
			   __entry->status = status;),
	    TP_printk("handle=%#lx id=%#llx op=%s length=%u status=%s", __entry->handle,
		      __entry->id, kdapl_show_operation(__entry->op), __entry->length,
		      kdapl_show(__entry->status, KDAPL_STATUS_NAMES))
);

TRACE_EVENT(kdapl_upcall,
	    TP_PROTO(DAT_EVD_HANDLE evd, const DAT_EVENT *event, DAT_UPCALL_FUNC func),
	    TP_ARGS(evd, event, func),
	    TP_STRUCT__entry(__field(void *, func)
			     __field(unsigned long, evd)
			     __field(u32, number)),
	    TP_fast_assign(__entry->func = func;
			   __entry->evd = (unsigned long)evd;
			   __entry->number = event ? event->event_number : 0;),
	    TP_printk("evd=%#lx event=%s func=%ps", __entry->evd,
		      __print_symbolic(__entry->number, KDAPL_EVENT_NAMES { 0, "NOTIFY" },
				       { 0x20001, "EP_ROOM_EVENT" }),
		      __entry->func)
);

TRACE_EVENT(kdapl_cm_event,
	    TP_PROTO(const struct sockaddr *peer, int event, int status),
	    TP_ARGS(peer, event, status),
	    TP_STRUCT__entry(__array(u8, peer, sizeof(struct sockaddr_in6))
			     __field(int, event)
			     __field(int, status)),
	    TP_fast_assign(memcpy(__entry->peer, peer, sizeof(__entry->peer));
			   __entry->event = event;
			   __entry->status = status;),
	    TP_printk("peer=%pISpc event=%s status=%d", __entry->peer,
		      rdma_show_cm_event(__entry->event), __entry->status)
);

TRACE_EVENT(kdapl_ep_state,
	    TP_PROTO(DAT_HANDLE handle, DAT_EP_STATE from, DAT_EP_STATE to),
	    TP_ARGS(handle, from, to),
	    TP_STRUCT__entry(__field(unsigned long, handle)
			     __field(u8, from)
			     __field(u8, to)),
	    TP_fast_assign(__entry->handle = (unsigned long)handle;
			   __entry->from = from;
			   __entry->to = to;),
	    TP_printk("handle=%#lx from=%s to=%s", __entry->handle,
		      kdapl_show(__entry->from, KDAPL_EP_STATE_NAMES),
		      kdapl_show(__entry->to, KDAPL_EP_STATE_NAMES))
);

TRACE_EVENT(kdapl_refuse,
	    TP_PROTO(const char *call, const char *type, const char *subtype),
	    TP_ARGS(call, type, subtype),
	    TP_STRUCT__entry(__array(char, call, 40)
			     __array(char, type, 32)
			     __array(char, subtype, 40)),
	    TP_fast_assign(strscpy(__entry->call, call, sizeof(__entry->call));
			   strscpy(__entry->type, type, sizeof(__entry->type));
			   strscpy(__entry->subtype, subtype, sizeof(__entry->subtype));),
	    TP_printk("call=%s type=%s subtype=%s", __entry->call, __entry->type,
		      __entry->subtype)
);

TRACE_EVENT(kdapl_abandon,
	    TP_PROTO(DAT_HANDLE handle, u8 type, const char *owner, unsigned long creator),
	    TP_ARGS(handle, type, owner, creator),
	    TP_STRUCT__entry(__field(unsigned long, handle)
			     __field(unsigned long, creator)
			     __array(char, owner, 56)
			     __field(u8, type)),
	    TP_fast_assign(__entry->handle = (unsigned long)handle;
			   __entry->creator = creator;
			   strscpy(__entry->owner, owner, sizeof(__entry->owner));
			   __entry->type = type;),
	    TP_printk("type=%s handle=%#lx owner=%s creator=%pS",
		      kdapl_show(__entry->type, KDAPL_HANDLE_TYPE_NAMES), __entry->handle,
		      __entry->owner, (void *)__entry->creator)
);

#endif

#include <trace/define_trace.h>
