// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

MODULE_DESCRIPTION("Tests of kDAPL under faults");
MODULE_LICENSE("GPL");
