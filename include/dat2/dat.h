/* SPDX-License-Identifier: GPL-2.0-only */
/* A header name of the standard's. Here it is another name for <dat2/kdat.h>. */
#include <dat2/kdat.h>
