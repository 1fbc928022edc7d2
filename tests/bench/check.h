/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_BENCH_CHECK_H
#define KDAPL_BENCH_CHECK_H

#include <linux/printk.h>

#include <dat2/kdat_linux.h>

static int __cold complain(DAT_RETURN ret)
{
	const char *type = "", *subtype = "";

	dat_strerror(ret, &type, &subtype);
	pr_err("%s %s\n", type, subtype);
	return dat_to_errno(ret);
}

/* Logs a failure, and gives its errno. */
static __always_inline int check(DAT_RETURN ret)
{
	return likely(ret == DAT_SUCCESS) ? 0 : complain(ret);
}

#endif
