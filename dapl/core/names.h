/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_CORE_NAMES_H
#define KDAPL_DAPL_CORE_NAMES_H

#include <dat2/kdat.h>

/* Beside the values of DAT_DTOS: the hidden registration ahead of an iWARP Read */
#define KDAPL_OP_REGISTER_SINK	15

const char *kdapl_operation_name(u8 op);
const char *kdapl_status_name(DAT_DTO_COMPLETION_STATUS status);
const char *kdapl_ep_state_name(DAT_EP_STATE state);
const char *kdapl_handle_type_name(DAT_HANDLE_TYPE type);

#endif
