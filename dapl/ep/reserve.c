// SPDX-License-Identifier: GPL-2.0-only
/* The calls that reserve slots; dapl/queue/room.c does the work. */
#include "dapl/ep/ep.h"
#include "dapl/queue/room.h"

DAT_RETURN dat_ep_reserve(DAT_EP_HANDLE handle, DAT_COUNT slots)
{
	guard(rcu)();
	struct kdapl_ep *ep = kdapl_find(handle, EP);

	return kdapl_result(ep ? kdapl_room_reserve(&ep->requests, slots) : BAD_HANDLE(EP));
}
EXPORT_SYMBOL_GPL(dat_ep_reserve);

DAT_RETURN dat_ep_unreserve(DAT_EP_HANDLE handle, DAT_COUNT slots)
{
	guard(rcu)();
	struct kdapl_ep *ep = kdapl_find(handle, EP);

	return kdapl_result(ep ? kdapl_room_unreserve(&ep->requests, slots) : BAD_HANDLE(EP));
}
EXPORT_SYMBOL_GPL(dat_ep_unreserve);
