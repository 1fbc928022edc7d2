// SPDX-License-Identifier: GPL-2.0-only
/* Turning the entries of a ring into the events that consumers see. */
#include "evd/event.h"

int kdapl_status_errno(DAT_DTO_COMPLETION_STATUS status)
{
	switch (status) {
	case DAT_DTO_SUCCESS:
		return 0;
	case DAT_DTO_ERR_FLUSHED:
		return -ECANCELED;
	case DAT_DTO_ERR_LOCAL_LENGTH:
		return -EMSGSIZE;
	case DAT_DTO_ERR_LOCAL_PROTECTION:
		return -EFAULT;
	case DAT_DTO_ERR_BAD_RESPONSE:
		return -EPROTO;
	case DAT_DTO_ERR_REMOTE_ACCESS:
		return -EACCES;
	case DAT_DTO_ERR_REMOTE_RESPONDER:
		return -EREMOTEIO;
	case DAT_DTO_ERR_TRANSPORT:
		return -ECOMM;
	case DAT_DTO_ERR_RECEIVER_NOT_READY:
		return -ENOBUFS;
	default:
		return -EIO;
	}
}

/* For the end of any post. The extension data of @event must be zero. */
void kdapl_event_from_completion(const struct kdapl_entry *entry, DAT_EVENT *event)
{
	if (entry->op == DAT_DTO_BIND_MW) {
		event->event_number = DAT_RMR_BIND_COMPLETION_EVENT;
		event->event_data.rmr_completion_event_data = (DAT_RMR_BIND_COMPLETION_EVENT_DATA) {
			.rmr_handle = entry->rmr,
			.user_cookie.as_64 = entry->cookie,
			.status = entry->status,
		};
	} else {
		event->event_number = DAT_DTO_COMPLETION_EVENT;
		event->event_data.dto_completion_event_data.status = entry->status;
		kdapl_event_set_transfer(entry, event);
	}

	if (entry->status) {
		event->event_extension_data[KDAPL_EXT_ERRNO] = kdapl_status_errno(entry->status);
		event->event_extension_data[KDAPL_EXT_VENDOR_STATUS] = entry->vendor_status;
	} else if (entry->op == DAT_IB_DTO_RECV_IMMED || entry->op == DAT_IB_DTO_RECV_MSG_IMMED) {
		event->event_extension_data[KDAPL_EXT_IMMEDIATE] = entry->key;
	}
}

/* For an @entry that has just left the ring. @event is zeroed, or holds an earlier event. */
void kdapl_event_from_entry(struct kdapl_evd *evd, struct kdapl_entry entry, DAT_EVENT *event)
{
	lockdep_assert_held(&evd->lock);

	event->evd_handle = evd->handle;
	memset(event->event_extension_data, 0, KDAPL_EXT_WORDS * sizeof(u64));
	switch (entry.op) {
	case KDAPL_OP_SOFTWARE:
		event->event_number = DAT_SOFTWARE_EVENT;
		event->event_data.software_event_data.pointer = entry.pointer;
		break;
	case KDAPL_OP_ROOM:
		event->event_number = DAT_EP_ROOM_EVENT;
		event->event_data.dto_completion_event_data =
			(DAT_DTO_COMPLETION_EVENT_DATA) { .ep_handle = entry.handle };
		break;
	case KDAPL_OP_ASYNC:
		/* A free takes evd->lock in kdapl_async_withdraw() before it looks for pins. */
		evd->ops->pin(evd, entry.handle, false, event);
		event->event_number = entry.async.number;
		event->event_data.asynch_error_event_data.dat_handle = entry.handle;
		event->event_data.asynch_error_event_data.reason = entry.async.reason;
		event->event_extension_data[KDAPL_EXT_ERRNO] = entry.err;
		break;
	case KDAPL_OP_INDIRECT:
		kdapl_indirect_deliver(entry.indirect, event);
		break;
	case DAT_DTO_BIND_MW:
		entry.rmr = evd->ops->pin(evd, entry.rmr, true, event);
		fallthrough;
	default:
		kdapl_event_from_completion(&entry, event);
		break;
	}
}
