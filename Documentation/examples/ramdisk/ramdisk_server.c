// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/scatterlist.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <net/net_namespace.h>

#include <dat2/kdat_linux.h>

#include "ramdisk.h"

#define DISK_SIZE	SZ_32M
#define BUFFERS		256
/* A reply's completion may come after the request that the reply has allowed. */
#define SLOTS		(2 * RAMDISK_DEPTH)

struct adapter {
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_SRQ_HANDLE srq;
	DAT_LMR_CONTEXT key;
	struct dat_ia_limits limits;
	struct mutex mutex;	/* guards @clients */
	struct list_head clients;
	unsigned int accepted;
	struct ramdisk_request buffers[BUFFERS] ____cacheline_aligned;
	DAT_EVD_HANDLE evds[];
};

struct io {
	bool busy;
	__be32 tag;
	struct sg_table list;
	struct dat_mapping mapping;
};

/* All its events go to one EVD, whose upcalls never overlap, so it needs no lock. */
struct client {
	struct list_head link;
	DAT_EP_HANDLE ep;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT key;
	/* The connection and each busy I/O */
	unsigned int users;
	struct io ios[SLOTS];
	/* If the adapter has no SRQ */
	struct ramdisk_request buffers[SLOTS] ____cacheline_aligned;
};

static void *disk;
static struct page *pages[DISK_SIZE / PAGE_SIZE];
static DAT_LISTENER_HANDLE listener;

static DAT_RETURN register_memory(struct adapter *adapter, void *start, size_t size,
				  DAT_LMR_HANDLE *lmr, DAT_LMR_CONTEXT *key)
{
	return dat_lmr_kcreate(adapter->ia, DAT_MEM_TYPE_VIRTUAL,
			       (DAT_REGION_DESCRIPTION) { .for_va = start }, size, adapter->pz,
			       DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG,
			       DAT_VA_TYPE_VA, 0, lmr, key, NULL, NULL, NULL);
}

static DAT_RETURN post_buffer(struct adapter *adapter, struct client *client,
			      struct ramdisk_request *buffer)
{
	DAT_LMR_CONTEXT key = adapter->srq ? adapter->key : client->key;
	DAT_LMR_TRIPLET segment = { (uintptr_t)buffer, sizeof(*buffer), key };
	DAT_DTO_COOKIE cookie = { .as_ptr = buffer };

	return adapter->srq ? dat_srq_post_recv(adapter->srq, 1, &segment, cookie) :
			      dat_ep_post_recv(client->ep, 1, &segment, cookie, 0);
}

static void client_free(struct client *client)
{
	for (int i = 0; i < SLOTS; i++)
		sg_free_table(&client->ios[i].list);
	kfree(client);
}

static void client_put(struct adapter *adapter, struct client *client)
{
	/* These frees fail only while adapter_remove() closes, which then frees the client. */
	if (--client->users || (client->ep && dat_ep_free(client->ep)) ||
	    (client->lmr && dat_lmr_free(client->lmr)))
		return;
	scoped_guard(mutex, &adapter->mutex)
		list_del(&client->link);
	client_free(client);
}

static bool io_start(struct adapter *adapter, struct client *client,
		     const struct ramdisk_request *request)
{
	u64 position = be64_to_cpu(request->position), length = 0;
	DAT_RMR_TRIPLET remote[RAMDISK_MAX_KEYS];
	struct io *io = client->ios;

	for (int i = 0; i < RAMDISK_MAX_KEYS; i++) {
		remote[i] = (DAT_RMR_TRIPLET) { be64_to_cpu(request->parts[i].address),
						be32_to_cpu(request->parts[i].length),
						be32_to_cpu(request->parts[i].key) };
		length += remote[i].segment_length;
	}
	while (io < client->ios + SLOTS && io->busy)
		io++;
	if (io == client->ios + SLOTS || !length || length > RAMDISK_MAX_LENGTH ||
	    position > DISK_SIZE - length)
		return false;

	io->tag = request->tag;
	sg_free_table(&io->list);
	if (sg_alloc_table_from_pages_segment(&io->list, &pages[position >> PAGE_SHIFT],
					      PFN_UP(offset_in_page(position) + length),
					      offset_in_page(position), length,
					      adapter->limits.max_segment_size, GFP_KERNEL) ||
	    dat_ia_map_sg(adapter->ia, io->list.sgl, io->list.nents,
			  request->write ? DMA_FROM_DEVICE : DMA_TO_DEVICE, &io->mapping))
		return false;
	io->busy = !dat_ep_post_rdma_sg(client->ep, &io->mapping, 0, RAMDISK_MAX_KEYS, remote,
					(DAT_DTO_COOKIE) { .as_ptr = io }, 0);
	if (!io->busy)
		dat_ia_unmap(adapter->ia, &io->mapping);
	client->users += io->busy;
	return io->busy;
}

/* After the transfer comes the reply, and after that the I/O has ended. */
static void io_advance(struct adapter *adapter, struct client *client,
		       const DAT_DTO_COMPLETION_EVENT_DATA *done)
{
	struct io *io = done->user_cookie.as_ptr;
	DAT_LMR_TRIPLET reply = { (uintptr_t)&io->tag, sizeof(io->tag), client->key };

	dat_ia_unmap(adapter->ia, &io->mapping);
	if (done->status == DAT_DTO_SUCCESS && done->operation != DAT_DTO_SEND) {
		if (!dat_ep_post_send(client->ep, 1, &reply, done->user_cookie, 0))
			return;
		dat_ep_disconnect(client->ep, DAT_CLOSE_ABRUPT_FLAG);
	}
	io->busy = false;
	client_put(adapter, client);
}

static struct client *client_of(DAT_EP_HANDLE ep)
{
	DAT_CONTEXT context;

	return dat_get_consumer_context(ep, &context) ? NULL : context.as_ptr;
}

static void on_client_event(void *data, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *done = &event->event_data.dto_completion_event_data;
	bool transfer = event->event_number == DAT_DTO_COMPLETION_EVENT;
	struct client *client = client_of(transfer ? done->ep_handle :
					  event->event_data.connect_event_data.ep_handle);
	struct adapter *adapter = data;

	if (!client || event->event_number == DAT_CONNECTION_EVENT_ESTABLISHED)
		return;
	if (!transfer) {
		client_put(adapter, client);
	} else if (done->operation == DAT_DTO_SEND || done->operation == DAT_DTO_RDMA_READ ||
		   done->operation == DAT_DTO_RDMA_WRITE) {
		io_advance(adapter, client, done);
	} else {
		/* The buffer goes back at once, so that no client can keep it from the others. */
		if (done->status != DAT_DTO_SUCCESS || done->operation != DAT_DTO_RECEIVE ||
		    done->transfered_length != sizeof(struct ramdisk_request) ||
		    !io_start(adapter, client, done->user_cookie.as_ptr))
			dat_ep_disconnect(client->ep, DAT_CLOSE_ABRUPT_FLAG);
		if (adapter->srq || done->status == DAT_DTO_SUCCESS)
			post_buffer(adapter, client, done->user_cookie.as_ptr);
	}
}

static DAT_RETURN client_accept(struct adapter *adapter, struct client *client, DAT_CR_HANDLE cr)
{
	DAT_EVD_HANDLE evd = adapter->evds[adapter->accepted++ % num_possible_cpus()];
	const struct dat_rdma_sg_shape largest = {
		RAMDISK_MAX_LENGTH, RAMDISK_MAX_LENGTH / PAGE_SIZE + 1, 0, RAMDISK_MAX_KEYS
	};
	const DAT_EP_ATTR attr = {
		.max_message_size = sizeof(struct ramdisk_request), .max_request_dtos = SLOTS,
		.max_request_iov = 1, .max_rdma_read_out = RAMDISK_DEPTH,
		.max_recv_dtos = SLOTS, .max_recv_iov = 1,
	};
	DAT_RETURN ret;

	ret = register_memory(adapter, client, sizeof(*client), &client->lmr, &client->key) ?:
	      adapter->srq ? dat_ep_create_with_srq(adapter->ia, adapter->pz, evd, evd, evd,
						    adapter->srq, &attr, &client->ep) :
			     dat_ep_create(adapter->ia, adapter->pz, evd, evd, evd, &attr,
					   &client->ep);
	ret = ret ?: dat_ep_prepare_rdma_sg(client->ep, &largest, RAMDISK_DEPTH, NULL) ?:
	      dat_ep_set_watermark(client->ep, DAT_WATERMARK_INFINITE, SLOTS) ?:
	      dat_set_consumer_context(client->ep, (DAT_CONTEXT) { .as_ptr = client });
	for (int i = 0; !ret && !adapter->srq && i < SLOTS; i++)
		ret = post_buffer(adapter, client, &client->buffers[i]);
	return ret ?: dat_cr_accept(cr, client->ep, 0, NULL);
}

static void on_request(void *data, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	DAT_CR_HANDLE cr = event->event_data.cr_arrival_event_data.cr_handle;
	struct client *client = kzalloc(sizeof(*client), GFP_KERNEL);
	struct adapter *adapter = data;

	if (client) {
		client->users = 1;
		scoped_guard(mutex, &adapter->mutex)
			list_add(&client->link, &adapter->clients);
		if (!client_accept(adapter, client, cr))
			return;
		client_put(adapter, client);
	}
	dat_cr_reject(cr, 0, NULL);
}

static DAT_RETURN create_evd(struct adapter *adapter, DAT_UPCALL_FUNC upcall, DAT_EVD_FLAGS flags,
			     int cpu, DAT_EVD_HANDLE *evd)
{
	const struct dat_evd_attr attr = {
		.size = sizeof(attr), .min_qlen = BUFFERS, .flags = flags,
		.policy = DAT_UPCALL_SINGLE_INSTANCE, .upcall = { adapter, upcall },
		.context = DAT_EVD_CONTEXT_PROCESS, .placement = DAT_EVD_ON_CPU, .place = cpu,
		.moderation_count = RAMDISK_DEPTH, .moderation_usecs = 8,
	};

	return dat_evd_kcreate_attr(adapter->ia, &attr, evd);
}

static void adapter_remove(void *data)
{
	struct adapter *adapter = data;
	struct client *client, *next;

	dat_ia_close(adapter->ia, DAT_CLOSE_ABRUPT_FLAG);
	list_for_each_entry_safe(client, next, &adapter->clients, link)
		client_free(client);
	kfree(adapter);
}

static DAT_RETURN adapter_add(void *unused, DAT_IA_HANDLE ia, DAT_EVD_HANDLE *evd, void **context)
{
	struct adapter *adapter = kzalloc(struct_size(adapter, evds, nr_cpu_ids), GFP_KERNEL);
	DAT_LMR_HANDLE lmr;
	DAT_RETURN ret;

	if (!adapter)
		return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
	adapter->ia = ia;
	mutex_init(&adapter->mutex);
	INIT_LIST_HEAD(&adapter->clients);
	*context = adapter;
	ret = dat_ia_query_limits(ia, &adapter->limits) ?: dat_pz_create(ia, &adapter->pz) ?:
	      register_memory(adapter, adapter->buffers, sizeof(adapter->buffers), &lmr,
			      &adapter->key) ?:
	      create_evd(adapter, on_request, DAT_EVD_CR_FLAG, 0, evd);
	for (int i = 0; !ret && i < num_possible_cpus(); i++)
		ret = create_evd(adapter, on_client_event,
				 DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG,
				 cpumask_nth(i, cpu_possible_mask), &adapter->evds[i]);
	/* Where Sends are not retried, a burst that empties an SRQ ends others' connections. */
	if (!ret && adapter->limits.capabilities & DAT_IA_CAP_RNR_RETRY)
		dat_srq_create(ia, adapter->pz, &(DAT_SRQ_ATTR) { BUFFERS, 1 }, &adapter->srq);
	for (int i = 0; !ret && adapter->srq && i < BUFFERS; i++)
		ret = post_buffer(adapter, NULL, &adapter->buffers[i]);
	if (ret)
		adapter_remove(adapter);
	return ret;
}

static int __init ramdisk_init(void)
{
	const struct dat_listener_ops ops = { adapter_add, adapter_remove };
	DAT_RETURN ret;

	disk = vzalloc(DISK_SIZE);
	if (!disk)
		return -ENOMEM;
	for (int i = 0; i < ARRAY_SIZE(pages); i++)
		pages[i] = vmalloc_to_page(disk + i * PAGE_SIZE);
	ret = dat_listener_create(&init_net, NULL, RAMDISK_PORT, &ops, NULL, &listener);
	if (ret)
		vfree(disk);
	return dat_to_errno(ret);
}

static void __exit ramdisk_exit(void)
{
	dat_listener_free(listener);
	vfree(disk);
}

module_init(ramdisk_init);
module_exit(ramdisk_exit);
MODULE_DESCRIPTION("The RAM disk server of the kDAPL tutorial");
MODULE_LICENSE("GPL");
