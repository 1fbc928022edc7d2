/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The macros with which source for the standard stays portable between systems.
 *
 * DAT declarations, under the licence in <dat2/kdat.h>:
 * Copyright (c) 2002-2006, Network Appliance, Inc. All rights reserved.
 */
#ifndef _DAT2_DAT_PLATFORM_SPECIFIC_H
#define _DAT2_DAT_PLATFORM_SPECIFIC_H

#include <linux/export.h>

#include <dat2/kdat_types.h>

/* The direction of a parameter, for the reader only. */
#ifndef IN
#define IN
#endif
#ifndef OUT
#define OUT
#endif
#ifndef INOUT
#define INOUT
#endif

/* The calling convention and the linkage of a call. */
#ifndef DAT_API
#define DAT_API
#endif
#ifndef DAT_EXPORT
#define DAT_EXPORT	extern
#endif

#ifndef EXPORT_SYMBOL_NOVERS
#define EXPORT_SYMBOL_NOVERS(sym)	EXPORT_SYMBOL(sym)
#endif

#ifndef UINT64_C
#define UINT64_C(c)	c ## ULL
#endif

#ifndef DAT_IA_HANDLE_TO_UL
#define DAT_IA_HANDLE_TO_UL(handle)	((unsigned long)(handle))
#endif
#ifndef DAT_UL_TO_IA_HANDLE
#define DAT_UL_TO_IA_HANDLE(number)	((DAT_IA_HANDLE)(number))
#endif

#endif /* _DAT2_DAT_PLATFORM_SPECIFIC_H */
