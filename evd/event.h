/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_EVD_EVENT_H
#define KDAPL_EVD_EVENT_H

#include "evd/evd.h"

/* Places in &dat_event.event_extension_data; the public accessors read them. */
enum {
	KDAPL_EXT_ERRNO,
	KDAPL_EXT_REJECT_REASON,
	KDAPL_EXT_VENDOR_STATUS,
	KDAPL_EXT_IMMEDIATE,
	KDAPL_EXT_WORDS
};

int kdapl_status_errno(DAT_DTO_COMPLETION_STATUS status);
void kdapl_event_from_completion(const struct kdapl_entry *entry, DAT_EVENT *event);
void kdapl_event_from_entry(struct kdapl_evd *evd, struct kdapl_entry entry, DAT_EVENT *event);

/* Sets what differs from one successful transfer to the next. */
static inline void kdapl_event_set_transfer(const struct kdapl_entry *entry, DAT_EVENT *event)
{
	DAT_DTO_COMPLETION_EVENT_DATA *data = &event->event_data.dto_completion_event_data;

	data->operation = entry->op;
	data->ep_handle = entry->handle;
	data->user_cookie.as_64 = entry->cookie;
	data->transfered_length = entry->length;
	data->rmr_context = entry->key;
}

/* Makes @event ready for kdapl_event_set_transfer(). */
static inline void kdapl_event_init(DAT_EVENT *event, const struct kdapl_evd *evd)
{
	memset(event, 0, sizeof(*event));
	event->event_number = DAT_DTO_COMPLETION_EVENT;
	event->evd_handle = evd->handle;
}

#endif
