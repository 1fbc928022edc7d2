/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The numbers that the standard keeps for extensions, if DAT_EXTENSIONS is defined.
 *
 * DAT declarations, under the licence in <dat2/kdat.h>:
 * Copyright (c) 2002-2006, Network Appliance, Inc. All rights reserved.
 */
#ifndef _DAT2_KDAT_EXTENSION_H
#define _DAT2_KDAT_EXTENSION_H

#include <dat2/kdat_types.h>

/* There is no dat_extension_op(): the additions are the calls of <dat2/kdat_linux.h>. */
#ifdef DAT_EXTENSIONS

typedef int DAT_EXTENDED_OP;

#define DAT_IB_EXTENSION		1
#define DAT_IW_EXTENSION		2

/* The first number of each kind that an extension may take. */
#define DAT_EXTENSION_BASE		0x10000000
#define DAT_HANDLE_TYPE_EXTENSION_BASE	11
#define DAT_DTO_EXTENSION_BASE		8
#define DAT_EVD_EXTENSION_BASE		0x200
#define DAT_MEM_PRIV_EXTENSION_BASE	0x40
#define DAT_SERVICE_TYPE_EXTENSION_BASE	1
#define DAT_OPEN_EXTENSION_BASE		0x1000
#define DAT_CLOSE_EXTENSION_BASE	0x2000
#define DAT_EXTENSION_EVENT		0x20000
#define DAT_IB_EXTENSION_RANGE_BASE	0x40000
#define DAT_IW_EXTENSION_RANGE_BASE	0x80000

/* dat_ia_query() accepts these bits, but DAT_IA_ATTR has no members for them. */
#define DAT_IA_FIELD_IA_EXTENSION		0x0200000000ULL
#define DAT_IA_FIELD_IA_EXTENSION_VERSION	0x0400000000ULL

#endif /* DAT_EXTENSIONS */

#endif /* _DAT2_KDAT_EXTENSION_H */
