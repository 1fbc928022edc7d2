// SPDX-License-Identifier: GPL-2.0-only
/* Events in words, for consumers' logs. */
#include <linux/export.h>
#include <linux/kernel.h>

#include <dat2/kdat_linux.h>

static const char *event_status_name(DAT_DTO_COMPLETION_STATUS status)
{
	static const char * const names[] = {
		[DAT_DTO_SUCCESS]			= "a post succeeded",
		[DAT_DTO_ERR_FLUSHED]			= "a post was flushed",
		[DAT_DTO_ERR_LOCAL_LENGTH]		= "a message was too long",
		[DAT_DTO_ERR_LOCAL_EP]			= "the device refused a post",
		[DAT_DTO_ERR_LOCAL_PROTECTION]		= "a post had no right to its memory",
		[DAT_DTO_ERR_BAD_RESPONSE]		= "the peer's response was malformed",
		[DAT_DTO_ERR_REMOTE_ACCESS]		= "the peer denied access to its memory",
		[DAT_DTO_ERR_REMOTE_RESPONDER]		= "the peer could not serve a request",
		[DAT_DTO_ERR_TRANSPORT]			= "the peer stopped answering",
		[DAT_DTO_ERR_RECEIVER_NOT_READY]	= "the peer had no receive posted",
		[DAT_DTO_ERR_LOCAL_MM_ERROR]		= "work on a key failed",
		[DAT_RMR_OPERATION_FAILED]		= "a bind failed",
	};

	return (u32)status < ARRAY_SIZE(names) && names[status] ? names[status] : "a post failed";
}

static const char *event_refusal_name(const DAT_EVENT *event)
{
	if (dat_event_reject_reason(event) == DAT_REJECT_STALE_CONNECTION)
		return "the peer still knows an older connection";
	if (dat_event_errno(event) != -ECONNREFUSED)
		return "the adapter cannot set up a connection";
	return "connection refused; is a server listening on that port?";
}

static const char *event_adapter_error_name(const DAT_EVENT *event)
{
	switch (dat_event_errno(event)) {
	case -ENODEV:
		return "the device is gone";
	case -ENETDOWN:
		return "the port went down";
	case -ENETRESET:
		return "an address moved to another adapter";
	default:
		return "the adapter failed";
	}
}

const char *dat_event_name(const DAT_EVENT *event)
{
	switch (event ? (u32)event->event_number : 0) {
	case DAT_DTO_COMPLETION_EVENT:
		return event_status_name(event->event_data.dto_completion_event_data.status);
	case DAT_RMR_BIND_COMPLETION_EVENT:
		return event_status_name(event->event_data.rmr_completion_event_data.status);
	case DAT_EP_ROOM_EVENT:
		return "the request queue has room";
	case DAT_CONNECTION_REQUEST_EVENT:
		return "a peer asks to connect";
	case DAT_CONNECTION_EVENT_ESTABLISHED:
		return "the connection is established";
	case DAT_CONNECTION_EVENT_PEER_REJECTED:
		return "the server rejected the connection";
	case DAT_CONNECTION_EVENT_NON_PEER_REJECTED:
		return event_refusal_name(event);
	case DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR:
		return "the client gave up";
	case DAT_CONNECTION_EVENT_DISCONNECTED:
		return "the connection was closed";
	case DAT_CONNECTION_EVENT_BROKEN:
		return "the connection broke";
	case DAT_CONNECTION_EVENT_TIMED_OUT:
		return "the server does not answer";
	case DAT_CONNECTION_EVENT_UNREACHABLE:
		return dat_event_errno(event) == -EADDRINUSE ? "the source port is in use" :
							       "the server cannot be reached";
	case DAT_ASYNC_ERROR_EVD_OVERFLOW:
		return "a completion queue failed";
	case DAT_ASYNC_ERROR_IA_CATASTROPHIC:
		return event_adapter_error_name(event);
	case DAT_ASYNC_ERROR_EP_BROKEN:
		return "a queue pair failed";
	case DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR:
		return dat_event_errno(event) ? "the device reported an error" :
						"a watermark was reached";
	case DAT_SOFTWARE_EVENT:
		return "a software event";
	default:
		return "no known event";
	}
}
EXPORT_SYMBOL_GPL(dat_event_name);
