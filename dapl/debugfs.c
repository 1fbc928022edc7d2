// SPDX-License-Identifier: GPL-2.0-only
/* Read-only views of the adapters and objects. The values are samples. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include "dapl/cm/cr.h"
#include "dapl/core/evd_object.h"
#include "dapl/core/names.h"
#include "dapl/debugfs.h"
#include "openib/route.h"

static struct dentry *root;

struct debugfs_port {
	struct list_head link;
	char name[KDAPL_NAME_SIZE];
};

static void debugfs_collect_port(const struct kdapl_port_info *info, void *list)
{
	struct debugfs_port *port = kmalloc(sizeof(*port), GFP_KERNEL);

	if (port) {
		strscpy(port->name, info->name, sizeof(port->name));
		list_add_tail(&port->link, list);
	}
}

static void debugfs_show_limits(struct seq_file *file, struct kdapl_ia *ia)
{
	const struct dat_ia_limits *limits = &ia->hca.limits;
	union kdapl_addr first[2] = {};

	kdapl_hca_find_addresses(&ia->hca, first);
	seq_printf(file, " transport=%s address=%pISc", ia->hca.iwarp ? "iwarp" : "ib", first);
	if (first[1].any.sa_family)
		seq_printf(file, ",%pISc", &first[1]);
	seq_printf(file, " max_dto_per_ep=%d max_iov=%d max_message_size=%u max_rdma_reads=%d",
		   ia->attr.max_dto_per_ep, ia->attr.max_iov_segments_per_dto,
		   ia->attr.max_message_size, ia->attr.max_rdma_read_per_ep_out);
	seq_printf(file, " max_key_pages=%d comp_vectors=%d capabilities=%#x\n",
		   limits->max_key_pages, limits->comp_vectors, limits->capabilities);
}

/* Addresses are found at the open, so each adapter is opened for a moment. */
static void debugfs_show_adapter(struct seq_file *file, char *name)
{
	DAT_EVD_HANDLE async_evd = DAT_EVD_ASYNC_EXISTS;
	const char *type, *subtype;
	DAT_IA_HANDLE handle;
	struct kdapl_ia *ia;
	DAT_RETURN ret;

	seq_puts(file, name);
	ret = dat_ia_open(name, 0, &async_evd, &handle);
	if (ret) {
		dat_strerror(ret, &type, &subtype);
		seq_printf(file, " error=%s/%s\n", type, subtype);
		return;
	}
	ia = kdapl_enter(handle, IA);
	if (ia) {
		debugfs_show_limits(file, ia);
		kdapl_object_leave(&ia->object);
	}
	dat_ia_close(handle, DAT_CLOSE_ABRUPT_FLAG);
}

static int adapters_show(struct seq_file *file, void *unused)
{
	struct debugfs_port *port, *next;
	LIST_HEAD(ports);

	kdapl_ports_visit(&init_net, debugfs_collect_port, &ports);
	list_for_each_entry_safe(port, next, &ports, link) {
		debugfs_show_adapter(file, port->name);
		kfree(port);
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(adapters);

static void debugfs_show_queue(struct seq_file *file, const char *name,
			       const struct kdapl_queue *queue)
{
	seq_printf(file, " %s_depth=%u %s_outstanding=%u", name, queue->attr.depth, name,
		   kdapl_queue_outstanding(queue));
	seq_printf(file, " %s_ops=%llu %s_bytes=%llu %s_errors=%llu", name, queue->operations,
		   name, queue->bytes, name, queue->errors);
}

static void debugfs_show_ep(struct seq_file *file, const struct kdapl_ep *ep)
{
	seq_printf(file, " state=%s", kdapl_ep_state_name(READ_ONCE(ep->state)));
	if (ep->remote.any.sa_family == AF_UNSPEC)
		seq_puts(file, " peer=none");
	else
		seq_printf(file, " peer=%pISpc", &ep->remote);
	debugfs_show_queue(file, "send", &ep->requests);
	debugfs_show_queue(file, "recv", &ep->receives);
}

static void debugfs_show_evd(struct seq_file *file, const struct kdapl_evd_object *evd_obj)
{
	static const char * const contexts[] = { "softirq", "process", "polled" };
	const struct kdapl_evd *evd = &evd_obj->evd;

	seq_printf(file, " state=%s context=%s vector=%d", evd->dead ? "dead" : "open",
		   contexts[evd->cno.context], evd->cq_attr.vector);
	seq_printf(file, " length=%u queued=%u high_water=%u upcalls=%lu", evd->ring.length,
		   evd->ring.count, evd->ring.high_water, evd->upcalls);
}

static void debugfs_show_memory(struct seq_file *file, struct kdapl_memory *memory)
{
	struct kdapl_binding binding = kdapl_memory_binding(memory);

	if (memory->kind == KDAPL_LMR_RESERVED)
		seq_puts(file, " state=reserved");
	else
		seq_printf(file, " state=%s length=%llu privileges=%#x",
			   binding.privileges ? "bound" : "unbound", binding.length,
			   binding.privileges);
}

static void debugfs_show_details(struct seq_file *file, void *object, DAT_HANDLE_TYPE type)
{
	const struct kdapl_srq *srq = object;
	const struct kdapl_ia *ia = object;
	const struct kdapl_pz *pz = object;
	const struct kdapl_cr *cr = object;
	const struct kdapl_sp *sp = object;

	switch (type) {
	case DAT_HANDLE_TYPE_IA:
		seq_printf(file, " state=%s", kdapl_ia_gone(ia) ? "removed" : "open");
		break;
	case DAT_HANDLE_TYPE_EP:
		debugfs_show_ep(file, object);
		break;
	case DAT_HANDLE_TYPE_EVD:
		debugfs_show_evd(file, object);
		break;
	case DAT_HANDLE_TYPE_LMR:
	case DAT_HANDLE_TYPE_RMR:
		debugfs_show_memory(file, object);
		break;
	case DAT_HANDLE_TYPE_SRQ:
		seq_printf(file, " size=%u available=%u outstanding=%u", srq->size, srq->available,
			   srq->outstanding);
		break;
	case DAT_HANDLE_TYPE_CR:
		seq_printf(file, " peer=%pISpc", &cr->remote);
		break;
	case DAT_HANDLE_TYPE_PZ:
		seq_printf(file, " keys=%u", pz->pool_size);
		break;
	default:
		seq_printf(file, " state=%s qualifier=%llu port=%u",
			   READ_ONCE(sp->evd_obj) ? "listening" : "spent", sp->qualifier,
			   sp->listener.port);
	}
}

static void *objects_find_from(loff_t *index)
{
	void *object = NULL;

	while (*index < kdapl_handle_slots() && !(object = kdapl_handle_at(*index)))
		++*index;
	return object;
}

static void *objects_start(struct seq_file *file, loff_t *index)
	__acquires(RCU)
{
	rcu_read_lock();
	return objects_find_from(index);
}

static void *objects_next(struct seq_file *file, void *object, loff_t *index)
{
	++*index;
	return objects_find_from(index);
}

static void objects_stop(struct seq_file *file, void *object)
	__releases(RCU)
{
	rcu_read_unlock();
}

static int objects_show(struct seq_file *file, void *data)
{
	struct kdapl_object *object = data;
	DAT_HANDLE_TYPE type = object->type;

	seq_printf(file, "%s handle=%#lx owner=%s adapter=%s", kdapl_handle_type_name(type),
		   (unsigned long)object->handle, object->ia->owner, object->ia->hca.name);
	debugfs_show_details(file, object, type);
	seq_printf(file, " creator=%ps\n", (void *)object->creator);
	return 0;
}

static const struct seq_operations objects_sops = {
	.start = objects_start,
	.next = objects_next,
	.stop = objects_stop,
	.show = objects_show,
};
DEFINE_SEQ_ATTRIBUTE(objects);

void kdapl_debugfs_init(void)
{
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("adapters", 0400, root, NULL, &adapters_fops);
	debugfs_create_file("objects", 0400, root, NULL, &objects_fops);
}

void kdapl_debugfs_exit(void)
{
	debugfs_remove_recursive(root);
}
