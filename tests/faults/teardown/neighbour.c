// SPDX-License-Identifier: GPL-2.0-only
/* A second consumer, since the provider tells consumers apart by their modules. */
#include <linux/module.h>

#include "neighbour.h"

DAT_RETURN neighbour_open(char *adapter, const DAT_UPCALL_OBJECT *upcall, DAT_IA_HANDLE *ia,
			  DAT_EVD_HANDLE *evd)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_RETURN ret;

	ret = dat_ia_open(adapter, 1, &async_evd, ia);
	if (ret)
		return ret;
	ret = dat_evd_kcreate_ex(*ia, 1, DAT_UPCALL_SINGLE_INSTANCE, upcall, DAT_EVD_SOFTWARE_FLAG,
				 DAT_EVD_CONTEXT_PROCESS, DAT_COMP_VECTOR_ANY, evd);
	if (ret)
		dat_ia_close(*ia, DAT_CLOSE_ABRUPT_FLAG);
	return ret;
}
EXPORT_SYMBOL_GPL(neighbour_open);

MODULE_DESCRIPTION("A second consumer for the tests of kDAPL");
MODULE_LICENSE("GPL");
