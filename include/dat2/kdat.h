/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel Direct Access Transport API (kDAPL), version 2.0.
 *
 * Include this header, not its parts. The additions for Linux are in
 * <dat2/kdat_linux.h>.
 *
 * The declarations are those of the DAT Collaborative's headers:
 *
 * Copyright (c) 2002-2006, Network Appliance, Inc. All rights reserved.
 *
 * They are offered under the Common Public License 1.0, the BSD License or the
 * GNU General Public License (GPL) Version 2, and used here under the last.
 * Source must keep this copyright notice and licence notice, and a binary must
 * have them in the materials that come with it. The names of Network Appliance,
 * Inc. and of the other contributors to the DAT Collaborative may not be used to
 * endorse or promote a derived product without prior written permission.
 */
#ifndef _DAT2_KDAT_H
#define _DAT2_KDAT_H

/* By this, source that also builds on <dat2/udat.h> tells the two apart. */
#define _KDAT_H_

#include <dat2/dat_platform_specific.h>
#include <dat2/kdat_types.h>
#include <dat2/kdat_error.h>
#include <dat2/kdat_event.h>
#include <dat2/kdat_memory.h>
#include <dat2/kdat_ep.h>
#include <dat2/kdat_connect.h>
#include <dat2/kdat_transfer.h>
#include <dat2/kdat_srq.h>
#include <dat2/kdat_ia.h>
#include <dat2/kdat_extension.h>

#endif /* _DAT2_KDAT_H */
