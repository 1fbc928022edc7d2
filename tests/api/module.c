// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

MODULE_DESCRIPTION("Tests of the kDAPL API over real connections");
MODULE_LICENSE("GPL");
