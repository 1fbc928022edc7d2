// SPDX-License-Identifier: GPL-2.0-only
/* Names for the log and debugfs, of values that the provider itself has set. */
#include <trace/kdapl_names.h>

#include <dat2/kdat_linux.h>

#include "dapl/core/names.h"

#define KDAPL_NAME(prefix, name) \
	[prefix##name] = #name,

const char *kdapl_operation_name(u8 op)
{
	static const char * const names[] = {
		KDAPL_OPERATION_NAMES
		KDAPL_NAME(DAT_IB_DTO_, RDMA_WRITE_IMMED)
		KDAPL_NAME(DAT_IB_DTO_, RECV_IMMED)
		KDAPL_NAME(DAT_IB_DTO_, FETCH_ADD)
		KDAPL_NAME(DAT_IB_DTO_, CMP_SWAP)
		KDAPL_NAME(DAT_IB_DTO_, SEND_IMMED)
		KDAPL_NAME(DAT_IB_DTO_, RECV_MSG_IMMED)
		KDAPL_NAME(KDAPL_OP_, REGISTER_SINK)
	};

	return names[op];
}

const char *kdapl_status_name(DAT_DTO_COMPLETION_STATUS status)
{
	static const char * const names[] = { KDAPL_STATUS_NAMES };

	return names[status];
}

const char *kdapl_ep_state_name(DAT_EP_STATE state)
{
	static const char * const names[] = { KDAPL_EP_STATE_NAMES };

	return names[state];
}

const char *kdapl_handle_type_name(DAT_HANDLE_TYPE type)
{
	static const char * const names[] = { KDAPL_HANDLE_TYPE_NAMES };

	return names[type];
}
