// SPDX-License-Identifier: GPL-2.0-only
/*
 * A consumer in the manner of the standard. It includes nothing of the kernel's
 * first, so whatever it uses must come from the DAT headers.
 */
#include <dat2/kdat.h>
#include <dat2/dat.h>
#include <dat2/dat_error.h>
#include <dat2/dat_platform_specific.h>
#include <dat2/dat_registry.h>

#ifndef _KDAT_H_
#error These are not the kernel headers
#endif

#define DAT_ERROR(Type, SubType)	((DAT_RETURN)((Type) | (SubType) | DAT_CLASS_ERROR))

#define WANTED	(DAT_IA_FIELD_IA_ADDRESS_PTR | DAT_IA_FIELD_IA_EXTENSIONS_SUPPORTED)

static_assert(WANTED == 0x100000040);
static_assert(sizeof(UINT64_C(1)) == sizeof(DAT_UINT64));

union any_address {
	DAT_SOCK_ADDR any;
	struct sockaddr_in v4;
	DAT_SOCK_ADDR6 v6;
};

DAT_EXPORT DAT_RETURN DAT_API consumer_open(IN DAT_NAME_PTR name, INOUT DAT_EVD_HANDLE *async_evd,
					    OUT unsigned long *adapter);
DAT_EXPORT DAT_RETURN DAT_API consumer_call_self(IN unsigned long adapter, IN DAT_EP_HANDLE ep);

DAT_RETURN DAT_API consumer_open(IN DAT_NAME_PTR name, INOUT DAT_EVD_HANDLE *async_evd,
				 OUT unsigned long *adapter)
{
	DAT_IA_HANDLE ia;
	DAT_RETURN ret;

	ret = dat_ia_open(name, 8, async_evd, &ia);
	if (ret == DAT_SUCCESS)
		*adapter = DAT_IA_HANDLE_TO_UL(ia);
	return ret;
}
EXPORT_SYMBOL_NOVERS(consumer_open);

DAT_RETURN DAT_API consumer_call_self(IN unsigned long adapter, IN DAT_EP_HANDLE ep)
{
	union any_address self;
	DAT_IA_ATTR attr;
	DAT_RETURN ret;

	ret = dat_ia_query(DAT_UL_TO_IA_HANDLE(adapter), NULL, WANTED, &attr,
			   DAT_PROVIDER_FIELD_NONE, NULL);
	if (ret != DAT_SUCCESS)
		return ret;
	if (attr.ia_address_ptr->sa_family != DAT_AF_INET)
		return DAT_ERROR(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNSUPPORTED);

	self.v4 = *(struct sockaddr_in *)attr.ia_address_ptr;
	return dat_ep_connect(ep, &self.any, UINT64_C(7471), DAT_TIMEOUT_INFINITE, 0, NULL,
			      DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);
}
