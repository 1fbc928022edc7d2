// SPDX-License-Identifier: GPL-2.0-only
/* The transport that the NVMe core knows as "rdma", and its list of controllers. */

#include <linux/delay.h>
#include <linux/inet.h>
#include <linux/slab.h>

#include "host.h"

static bool register_always = true;
module_param(register_always, bool, 0444);
MODULE_PARM_DESC(register_always,
		 "Taken for nvme-rdma's sake. No key ever covers more than its command's data.");

static DEFINE_MUTEX(kdnvme_ctrls_mutex);
static LIST_HEAD(kdnvme_ctrls);

static void kdnvme_ctrl_free(struct nvme_ctrl *core)
{
	struct kdnvme_ctrl *ctrl = kdnvme_ctrl(core);
	unsigned int id;

	for (id = 0; id < ctrl->nr_queues; id++)
		kdnvme_queue_release(&ctrl->queues[id]);
	kfree(ctrl->spare);

	/* Last, since kdnvme_exit() waits for this. */
	mutex_lock(&kdnvme_ctrls_mutex);
	if (!list_empty(&ctrl->link))
		nvmf_free_options(core->opts);
	list_del(&ctrl->link);
	kvfree(ctrl);
	mutex_unlock(&kdnvme_ctrls_mutex);
}

#ifdef HAVE_VIRT_BOUNDARY
/* Then large pages call for no bounce buffer. */
static unsigned long kdnvme_ctrl_virt_boundary(struct nvme_ctrl *core, bool admin)
{
	return PAGE_SIZE - 1;
}
#endif

static const struct nvme_ctrl_ops kdnvme_ctrl_ops = {
	.name			= "rdma",
	.module			= THIS_MODULE,
	.flags			= NVME_F_FABRICS,
	.reg_read32		= nvmf_reg_read32,
	.reg_read64		= nvmf_reg_read64,
	.reg_write32		= nvmf_reg_write32,
	.subsystem_reset	= nvmf_subsystem_reset,
	.get_address		= nvmf_get_address,
	.submit_async_event	= kdnvme_command_request_event,
	.stop_ctrl		= kdnvme_ctrl_stop,
	.delete_ctrl		= kdnvme_ctrl_delete,
	.free_ctrl		= kdnvme_ctrl_free,
#ifdef HAVE_VIRT_BOUNDARY
	.get_virt_boundary	= kdnvme_ctrl_virt_boundary,
#endif
};

static int kdnvme_parse_address(const char *host, const char *port, struct sockaddr_storage *to)
{
	int err = inet_pton_with_scope(&init_net, AF_UNSPEC, host, port, to);

	if (err)
		pr_err("\"%*pE\" with port \"%*pE\" is no IP address and port\n", (int)strlen(host),
		       host, (int)strlen(port), port);
	return err;
}

static int kdnvme_ctrl_take_options(struct kdnvme_ctrl *ctrl, struct nvmf_ctrl_options *opts)
{
	struct kdnvme_ctrl *other;
	int err;

	if (!(opts->mask & NVMF_OPT_TRSVCID)) {
		opts->trsvcid = kasprintf(GFP_KERNEL, "%u", NVME_RDMA_IP_PORT);
		if (!opts->trsvcid)
			return -ENOMEM;
		opts->mask |= NVMF_OPT_TRSVCID;
	}
	ctrl->core.opts = opts;
	err = kdnvme_parse_address(opts->traddr, opts->trsvcid, &ctrl->address);
	if (!err && opts->mask & NVMF_OPT_HOST_TRADDR)
		err = kdnvme_parse_address(opts->host_traddr, "0", &ctrl->source);

	mutex_lock(&kdnvme_ctrls_mutex);
	list_for_each_entry(other, &kdnvme_ctrls, link) {
		if (!opts->duplicate_connect && nvmf_ip_options_match(&other->core, opts))
			err = -EALREADY;
	}
	mutex_unlock(&kdnvme_ctrls_mutex);
	return err;
}

/* After a failure the options stay the caller's. */
static struct nvme_ctrl *kdnvme_ctrl_create(struct device *parent, struct nvmf_ctrl_options *opts)
{
	unsigned int nr_queues = 1 + opts->nr_io_queues + min(opts->nr_write_queues, nr_cpu_ids) +
				 min(opts->nr_poll_queues, nr_cpu_ids);
	struct kdnvme_ctrl *ctrl = kvzalloc(struct_size(ctrl, queues, nr_queues), GFP_KERNEL);
	struct nvme_ctrl *core;
	int err;

	if (!ctrl)
		return ERR_PTR(-ENOMEM);
	core = &ctrl->core;
	ctrl->nr_queues = nr_queues;
	INIT_LIST_HEAD(&ctrl->link);
	err = kdnvme_ctrl_take_options(ctrl, opts);
	if (!err) {
		kdnvme_ctrl_init(ctrl);
		err = nvme_init_ctrl(core, parent, &kdnvme_ctrl_ops, 0);
	}
	if (err) {
		kvfree(ctrl);
		return ERR_PTR(err);
	}
	err = nvme_add_ctrl(core);
	if (err)
		goto put;

	nvme_change_ctrl_state(core, NVME_CTRL_CONNECTING);
	err = kdnvme_ctrl_connect(ctrl);
	if (err)
		goto delete;
	mutex_lock(&kdnvme_ctrls_mutex);
	list_add_tail(&ctrl->link, &kdnvme_ctrls);
	mutex_unlock(&kdnvme_ctrls_mutex);
	dev_info(core->device, "connected to \"%s\" at %pISpc over kDAPL\n", opts->subsysnqn,
		 &ctrl->address);
	kdnvme_ctrl_start(ctrl);
	return core;

delete:
	kdnvme_ctrl_delete(core);
	nvme_uninit_ctrl(core);
put:
	nvme_put_ctrl(core);
	return ERR_PTR(err > 0 ? -EIO : err);
}

static struct nvmf_transport_ops kdnvme_transport = {
	.name		= "rdma",
	.module		= THIS_MODULE,
	.create_ctrl	= kdnvme_ctrl_create,
	.required_opts	= NVMF_OPT_TRADDR,
	.allowed_opts	= NVMF_OPT_TRSVCID | NVMF_OPT_HOST_TRADDR | NVMF_OPT_TOS |
			  NVMF_OPT_NR_WRITE_QUEUES | NVMF_OPT_NR_POLL_QUEUES |
			  NVMF_OPT_RECONNECT_DELAY | NVMF_OPT_CTRL_LOSS_TMO,
};

/* The core takes a second transport of one name, and never uses it. */
static bool kdnvme_has_rival(void)
{
#ifdef MODULE
	struct kobject *rival = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, "nvme_rdma");

	kobject_put(rival);
	return rival;
#else
	return false;
#endif
}

static int __init kdnvme_init(void)
{
	int err;

	if (kdnvme_has_rival()) {
		pr_err("nvme-rdma already provides NVMe over RDMA: disconnect its controllers, run \"modprobe -r nvme-rdma\", and try again\n");
		return -EBUSY;
	}
	kdnvme_wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!kdnvme_wq)
		return -ENOMEM;
	err = nvmf_register_transport(&kdnvme_transport);
	if (err)
		destroy_workqueue(kdnvme_wq);
	return err;
}
module_init(kdnvme_init);

/* A controller does not hold the module, and one that sysfs is deleting is on no workqueue. */
static void __exit kdnvme_exit(void)
{
	struct kdnvme_ctrl *ctrl;

	nvmf_unregister_transport(&kdnvme_transport);
	mutex_lock(&kdnvme_ctrls_mutex);
	list_for_each_entry(ctrl, &kdnvme_ctrls, link)
		nvme_delete_ctrl(&ctrl->core);
	while (!list_empty(&kdnvme_ctrls)) {
		mutex_unlock(&kdnvme_ctrls_mutex);
		msleep(20);
		mutex_lock(&kdnvme_ctrls_mutex);
	}
	mutex_unlock(&kdnvme_ctrls_mutex);
	flush_workqueue(nvme_delete_wq);
	destroy_workqueue(kdnvme_wq);
}
module_exit(kdnvme_exit);

MODULE_DESCRIPTION("NVMe over RDMA host on kDAPL, in place of nvme-rdma");
MODULE_LICENSE("GPL");
