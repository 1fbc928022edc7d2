// SPDX-License-Identifier: GPL-2.0-only
/* The module, and /sys/class/kdapl_srp/add_target. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/device.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/sched.h>

#include "target.h"

static ssize_t ksrp_add_target_store(CLASS_CONST struct class *class,
				     CLASS_CONST struct class_attribute *attr,
				     const char *buf, size_t count)
{
	struct net *net = current->nsproxy->net_ns;
	char complaint[KSRP_COMPLAINT_SIZE];
	struct ksrp_options options;
	int err;

	ksrp_options_init(&options);
	err = ksrp_parse_options(net, buf, &options, complaint);
	if (err) {
		pr_err("cannot add a target: %s\n", complaint);
		return err;
	}
	return ksrp_target_add(net, &options) ?: count;
}

static struct class_attribute class_attr_add_target =
	__ATTR(add_target, 0200, NULL, ksrp_add_target_store);

static struct class ksrp_class = {
	.name = KBUILD_MODNAME,
};

static int __init ksrp_init(void)
{
	int err;

	err = class_register(&ksrp_class);
	if (err)
		return err;

	err = ksrp_targets_init(&ksrp_class);
	if (err)
		goto unregister_class;

	err = class_create_file(&ksrp_class, &class_attr_add_target);
	if (err)
		goto exit_targets;
	return 0;

exit_targets:
	ksrp_targets_exit();
unregister_class:
	class_unregister(&ksrp_class);
	return err;
}
module_init(ksrp_init);

static void __exit ksrp_exit(void)
{
	/* This waits for those who are writing to it. */
	class_remove_file(&ksrp_class, &class_attr_add_target);
	ksrp_targets_exit();
	class_unregister(&ksrp_class);
}
module_exit(ksrp_exit);

MODULE_DESCRIPTION("SCSI RDMA Protocol initiator over kDAPL");
MODULE_LICENSE("GPL");
