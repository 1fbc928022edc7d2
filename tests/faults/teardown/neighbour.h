/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_TEST_NEIGHBOUR_H
#define KDAPL_TEST_NEIGHBOUR_H

#include <dat2/kdat_linux.h>

/* Opens @adapter in another module's name, with an EVD for software events in process context. */
DAT_RETURN neighbour_open(char *adapter, const DAT_UPCALL_OBJECT *upcall, DAT_IA_HANDLE *ia,
			  DAT_EVD_HANDLE *evd);

#endif /* KDAPL_TEST_NEIGHBOUR_H */
