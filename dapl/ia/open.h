/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_IA_OPEN_H
#define KDAPL_DAPL_IA_OPEN_H

#include "dapl/core/ia.h"

DAT_RETURN kdapl_ia_open(struct net *net, const char *name, DAT_COUNT length,
			 DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *handle, unsigned long creator);

#endif
