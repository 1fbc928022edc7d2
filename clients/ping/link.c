// SPDX-License-Identifier: GPL-2.0-only
/*
 * One end of a connection: its objects, its upcall and its posts.
 *
 * A thread starts any number of operations and then calls ping_link_wait(). The
 * upcall counts them off, and wakes the thread after the last one or when the
 * connection ends.
 */
#include "ping.h"

#include <linux/nsproxy.h>
#include <linux/sched.h>
#include <linux/string.h>
#include <linux/vmalloc.h>

#define CONNECT_TIMEOUT_US	(10 * USEC_PER_SEC)
#define SILENCE_TIMEOUT		(20 * HZ)
#define ASYNC_EVD_LENGTH	8

/* Completions are only counted, so none needs to be told from another. */
static const DAT_DTO_COOKIE no_cookie;

/* Logs a failed call by name, and returns its result as an errno. */
int ping_check(DAT_RETURN ret, const char *what)
{
	const char *type = "", *subtype = "";

	if (ret == DAT_SUCCESS)
		return 0;

	dat_strerror(ret, &type, &subtype);
	pr_err("cannot %s: %s %s\n", what, type, subtype);
	return dat_to_errno(ret);
}

DAT_RETURN ping_open_route(struct net *net, struct sockaddr *source,
			   struct sockaddr *destination, DAT_IA_HANDLE *ia)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;

	return dat_ia_open_route(net, source, destination, CONNECT_TIMEOUT_US,
				 ASYNC_EVD_LENGTH, &async_evd, ia);
}

int ping_open_adapter(struct sockaddr *source, struct sockaddr *destination,
		      DAT_IA_HANDLE *ia)
{
	DAT_RETURN ret = ping_open_route(current->nsproxy->net_ns, source, destination, ia);

	if (ret != DAT_SUCCESS)
		pr_err("no RDMA adapter %s %pISc\n", source ? "has" : "reaches",
		       destination);
	return ping_check(ret, "open an adapter");
}

/* Runs in softirq context, for one event at a time and in their order. */
static void ping_link_upcall(void *instance, const DAT_EVENT *event,
			     DAT_BOOLEAN more_events)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *transfer;
	struct ping_link *link = instance;

	switch (event->event_number) {
	case DAT_DTO_COMPLETION_EVENT:
		transfer = &event->event_data.dto_completion_event_data;
		/* After a failure, an event that ends the connection follows. */
		if (transfer->status != DAT_DTO_SUCCESS)
			return;
		if (transfer->operation == DAT_DTO_RECEIVE)
			link->received_length = transfer->transfered_length;
		break;
	case DAT_CONNECTION_EVENT_ESTABLISHED:
		break;
	default:
		link->end_name = dat_event_name(event);
		/* Pairs with ping_link_wait(), which must see all earlier events. */
		smp_store_release(&link->ended, event->event_number);
		wake_up(&link->wait);
		return;
	}

	if (atomic_dec_and_test(&link->outstanding))
		wake_up(&link->wait);
}

/*
 * Waits for all that was started. Returns -ENOTCONN if the connection ended
 * first, and -EINTR for a signal or kthread_stop().
 */
int ping_link_wait(struct ping_link *link)
{
	long left;

	left = wait_event_interruptible_timeout(link->wait,
						/* Pairs with ping_link_upcall(). */
						smp_load_acquire(&link->ended) ||
						!atomic_read(&link->outstanding),
						SILENCE_TIMEOUT);
	if (left < 0)
		return -EINTR;
	if (!left)
		return -ETIMEDOUT;
	return atomic_read_acquire(&link->outstanding) ? -ENOTCONN : 0;
}

/* Says why ping_link_wait() failed. Other errors were logged where they arose. */
void ping_link_log_error(const struct ping_link *link, const char *who, int err)
{
	if (err == -ENOTCONN)
		pr_err("%s: %s\n", who, link->end_name);
	else if (err == -ETIMEDOUT)
		pr_err("%s: the peer has gone silent\n", who);
}

/* Addresses start at zero, so that the peer learns no kernel address. */
static int ping_buffer_create(struct ping_link *link, struct ping_buffer *buffer,
			      size_t size, DAT_MEM_PRIV_FLAGS privileges)
{
	DAT_REGION_DESCRIPTION region;

	buffer->data = vzalloc(size);
	if (!buffer->data)
		return -ENOMEM;

	region.for_va = buffer->data;
	return ping_check(dat_lmr_kcreate(link->ia, DAT_MEM_TYPE_VIRTUAL, region,
					  size, link->pz, privileges,
					  DAT_VA_TYPE_ZB,
					  DAT_MEM_OPTIMIZE_DONT_CARE,
					  &buffer->lmr, &buffer->local_key,
					  &buffer->remote_key, NULL, NULL),
			  "register memory");
}

static void ping_buffer_destroy(struct ping_buffer *buffer)
{
	dat_lmr_free(buffer->lmr);
	vfree(buffer->data);
}

DAT_LMR_TRIPLET ping_segment(const struct ping_buffer *buffer, u32 offset,
			     u32 length)
{
	return (DAT_LMR_TRIPLET) {
		.virtual_address = offset,
		.segment_length = length,
		.lmr_context = buffer->local_key,
	};
}

/* Describes the start of a buffer to the peer. */
struct ping_region ping_offer(const struct ping_buffer *buffer, u32 length)
{
	return (struct ping_region) {
		.key = cpu_to_be32(buffer->remote_key),
		.length = cpu_to_be32(length),
	};
}

DAT_RMR_TRIPLET ping_remote(const struct ping_region *region)
{
	return (DAT_RMR_TRIPLET) {
		.virtual_address = be64_to_cpu(region->address),
		.segment_length = be32_to_cpu(region->length),
		.rmr_context = be32_to_cpu(region->key),
	};
}

static int ping_link_create_buffers(struct ping_link *link)
{
	const DAT_MEM_PRIV_FLAGS local = DAT_MEM_PRIV_LOCAL_READ_FLAG |
					 DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
	int err;

	err = ping_buffer_create(link, &link->source, PING_BUFFER_SIZE,
				 local | DAT_MEM_PRIV_REMOTE_READ_FLAG);
	if (err)
		return err;

	/* On iWARP, even our own Reads need a sink that the peer may write. */
	err = ping_buffer_create(link, &link->sink, PING_BUFFER_SIZE,
				 DAT_MEM_PRIV_ALL_FLAG);
	if (err)
		return err;

	return ping_buffer_create(link, &link->messages,
				  2 * sizeof(struct ping_region), local);
}

int ping_link_create(struct ping_link *link, DAT_IA_HANDLE ia)
{
	const DAT_UPCALL_OBJECT upcall = { link, ping_link_upcall };
	int err;

	*link = (struct ping_link) { .ia = ia };
	init_waitqueue_head(&link->wait);

	/* With a zone of its own, this peer can reach no other peer's memory. */
	err = ping_check(dat_pz_create(ia, &link->pz), "create a PZ");
	if (err)
		return err;

	/* One EVD takes all the endpoint's events, which keeps them in order. */
	err = ping_check(dat_evd_kcreate(ia, PING_DEPTH,
					 DAT_UPCALL_SINGLE_INSTANCE, &upcall,
					 DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG,
					 &link->evd),
			 "create an EVD");
	if (err)
		goto destroy;

	err = ping_check(dat_ep_create(ia, link->pz, link->evd, link->evd,
				       link->evd, NULL, &link->ep),
			 "create an endpoint");
	if (err)
		goto destroy;

	err = ping_link_create_buffers(link);
	if (err)
		goto destroy;
	return 0;

destroy:
	ping_link_destroy(link);
	return err;
}

/*
 * Safe at any moment: once the endpoint is freed, nothing touches the buffers
 * and no upcall runs. Handles that were never made are null, and are refused.
 */
void ping_link_destroy(struct ping_link *link)
{
	dat_ep_free(link->ep);
	ping_buffer_destroy(&link->messages);
	ping_buffer_destroy(&link->sink);
	ping_buffer_destroy(&link->source);
	dat_evd_free(link->evd);
	dat_pz_free(link->pz);
}

/*
 * Counts an operation that was accepted. If ping_link_upcall() ran first, the count
 * is negative for a moment. That is safe: only this thread calls ping_link_wait().
 */
static int ping_link_count_op(struct ping_link *link, DAT_RETURN ret, const char *what)
{
	if (ret == DAT_SUCCESS)
		atomic_inc(&link->outstanding);
	return ping_check(ret, what);
}

/* Returns -ENOTCONN, as ping_link_wait() does, if the server cannot be had. */
int ping_link_connect(struct ping_link *link, struct sockaddr *server, void *data, int size)
{
	DAT_EVENT outcome;
	const DAT_CONNECTION_EVENT_DATA *peer = &outcome.event_data.connect_event_data;
	int err = dat_ep_connect_wait(link->ep, server, CONNECT_TIMEOUT_US, size, data, &outcome);

	if (!err && peer->private_data_size >= sizeof(link->accept_data))
		memcpy(&link->accept_data, peer->private_data, sizeof(link->accept_data));
	if (!err || err == -EINTR)
		return err;
	link->end_name = outcome.event_number ? dat_event_name(&outcome) : "cannot connect";
	return -ENOTCONN;
}

int ping_link_accept(struct ping_link *link, DAT_CR_HANDLE cr, void *data, int size)
{
	return ping_link_count_op(link, dat_cr_accept(cr, link->ep, size, data),
				  "accept");
}

/* Ends the connection in good order, and waits until it is over. */
int ping_link_disconnect(struct ping_link *link)
{
	DAT_RETURN ret = dat_ep_disconnect(link->ep, DAT_CLOSE_GRACEFUL_FLAG);
	int err;

	err = ping_link_count_op(link, ret, "disconnect") ?: ping_link_wait(link);
	return err == -ENOTCONN ? 0 : err;
}

int ping_link_post_recv(struct ping_link *link, DAT_LMR_TRIPLET local)
{
	DAT_RETURN ret = dat_ep_post_recv(link->ep, 1, &local, no_cookie,
					  DAT_COMPLETION_DEFAULT_FLAG);

	return ping_link_count_op(link, ret, "post a receive");
}

int ping_link_post_send(struct ping_link *link, DAT_LMR_TRIPLET local)
{
	DAT_RETURN ret = dat_ep_post_send(link->ep, 1, &local, no_cookie,
					  DAT_COMPLETION_DEFAULT_FLAG);

	return ping_link_count_op(link, ret, "post a Send");
}

int ping_link_post_write(struct ping_link *link, DAT_LMR_TRIPLET local,
			 DAT_RMR_TRIPLET remote)
{
	DAT_RETURN ret = dat_ep_post_rdma_write(link->ep, 1, &local, no_cookie,
						&remote,
						DAT_COMPLETION_DEFAULT_FLAG);

	return ping_link_count_op(link, ret, "post an RDMA Write");
}

int ping_link_post_read(struct ping_link *link, DAT_LMR_TRIPLET local,
			DAT_RMR_TRIPLET remote)
{
	DAT_RETURN ret = dat_ep_post_rdma_read(link->ep, 1, &local, no_cookie,
					       &remote,
					       DAT_COMPLETION_DEFAULT_FLAG);

	return ping_link_count_op(link, ret, "post an RDMA Read");
}

/*
 * Sends a message and waits for the peer's next. The receive goes first: on
 * iWARP, a message that finds none ends the connection.
 */
int ping_link_exchange(struct ping_link *link, DAT_LMR_TRIPLET out, DAT_LMR_TRIPLET in)
{
	return ping_link_post_recv(link, in) ?: ping_link_post_send(link, out) ?:
	       ping_link_wait(link);
}

/* The same for rping's messages. The peer's is left in link->messages. */
int ping_link_exchange_region(struct ping_link *link, struct ping_region region)
{
	struct ping_region *messages = link->messages.data;
	const u32 size = sizeof(region);

	messages[1] = region;
	return ping_link_exchange(link, ping_segment(&link->messages, size, size),
				  ping_segment(&link->messages, 0, size));
}
