// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

MODULE_DESCRIPTION("Tests of the kDAPL API when memory, addresses or devices are lacking");
MODULE_LICENSE("GPL");
