// SPDX-License-Identifier: GPL-2.0-only
/* The kDAPL side of the scenario. It runs while the module loads. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "scenario.h"

static struct side kernel_side = { .is_kernel = true };

module_param_named(adapter, kernel_side.adapter, charp, 0444);
module_param_named(server, kernel_side.is_server, bool, 0444);
module_param_named(iwarp, kernel_side.iwarp, bool, 0444);

DAT_RETURN create_evd(struct side *side, DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *evd)
{
	return dat_evd_kcreate(side->ia, 32, DAT_UPCALL_DISABLE, &DAT_UPCALL_NULL, flags, evd);
}

DAT_RETURN register_memory(struct side *side)
{
	DAT_REGION_DESCRIPTION region = { .for_va = side->memory };

	return dat_lmr_kcreate(side->ia, DAT_MEM_TYPE_VIRTUAL, region, sizeof(*side->memory),
			       side->pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA,
			       DAT_MEM_OPTIMIZE_DONT_CARE, &side->lmr, &side->lmr_context,
			       &side->rmr_context, NULL, NULL);
}

void sleep_10ms(void)
{
	fsleep(10 * USEC_PER_MSEC);
}

static int __init interop_init(void)
{
	bool ok;

	kernel_side.memory = vzalloc(sizeof(*kernel_side.memory));
	if (!kernel_side.memory)
		return -ENOMEM;

	ok = run_scenario(&kernel_side);
	vfree(kernel_side.memory);
	return ok ? 0 : -EIO;
}
module_init(interop_init);

static void __exit interop_exit(void)
{
}
module_exit(interop_exit);

MODULE_DESCRIPTION("The kernel's side of kDAPL's test against uDAPL");
MODULE_LICENSE("GPL");
