// SPDX-License-Identifier: GPL-2.0-only
/*
 * The server: a thread that serves one client at a time, in whichever protocol
 * that client speaks. Meanwhile further requests wait in the listener's EVD.
 */
#include "ping.h"

#include <linux/kthread.h>
#include <linux/minmax.h>
#include <linux/nsproxy.h>
#include <linux/string.h>
#include <net/net_namespace.h>

#define BACKLOG		8
#define RETRY_INTERVAL	(60 * HZ)

static struct {
	struct net *net;
	struct sockaddr_storage address;
	u16 port;
	DAT_IA_HANDLE ia;
	DAT_EVD_HANDLE async_events;
	DAT_EVD_HANDLE requests;
	wait_queue_head_t wait;
	struct task_struct *thread;
	DAT_WATCH_HANDLE watch;
	/* An adapter has got an address since the thread last looked. */
	atomic_t address_added;
} server;

/* While one buffer's message is echoed, the other awaits the next. */
static int ping_server_echo(struct ping_link *link, u64 *rounds)
{
	struct ping_buffer *full = &link->source, *empty = &link->sink;
	int err = 0;

	while (!err && !kthread_should_stop()) {
		err = ping_link_exchange(link, ping_segment(full, 0, link->received_length),
					 ping_segment(empty, 0, PING_BUFFER_SIZE));
		swap(full, empty);
		++*rounds;
	}
	return err;
}

/* Takes the region that the client has just named, trusting none of it. */
static int ping_server_parse_region(struct ping_link *link, DAT_RMR_TRIPLET *remote)
{
	if (link->received_length != sizeof(struct ping_region)) {
		pr_err("server: a message of %u bytes is not rping's\n",
		       link->received_length);
		return -EPROTO;
	}

	*remote = ping_remote(link->messages.data);
	if (remote->segment_length > PING_BUFFER_SIZE) {
		pr_err("server: the client's size of %u is above %u\n",
		       remote->segment_length, PING_BUFFER_SIZE);
		return -EMSGSIZE;
	}
	return 0;
}

static int ping_server_rping_round(struct ping_link *link, u64 *rounds)
{
	const struct ping_region go_on = {};
	DAT_RMR_TRIPLET source, sink;
	DAT_LMR_TRIPLET data;
	int err;

	err = ping_server_parse_region(link, &source);
	if (err)
		return err;

	data = ping_segment(&link->sink, 0, source.segment_length);
	err = ping_link_post_read(link, data, source) ?: ping_link_wait(link) ?:
	      ping_link_exchange_region(link, go_on) ?: ping_server_parse_region(link, &sink);
	if (err)
		return err;

	/* The data arrive before the message, so there is no need to wait. */
	++*rounds;
	return ping_link_post_write(link, data, sink) ?: ping_link_exchange_region(link, go_on);
}

static int ping_server_rping(struct ping_link *link, u64 *rounds)
{
	int err = 0;

	while (!err && !kthread_should_stop())
		err = ping_server_rping_round(link, rounds);
	return err;
}

/* Posts the first receive and then accepts, as a client may send at once. */
static int ping_server_accept(struct ping_link *link, DAT_CR_HANDLE cr, bool rping)
{
	struct ping_region region = ping_offer(&link->sink, PING_BUFFER_SIZE);

	if (rping)
		return ping_link_post_recv(link,
					   ping_segment(&link->messages, 0, sizeof(region))) ?:
		       ping_link_accept(link, cr, NULL, 0);

	return ping_link_post_recv(link, ping_segment(&link->source, 0, PING_BUFFER_SIZE)) ?:
	       ping_link_accept(link, cr, &region, sizeof(region));
}

/* InfiniBand pads private data with zeros, so its size tells nothing. */
static bool ping_server_is_hello(const DAT_CR_PARAM *request)
{
	return request->private_data_size >= sizeof(PING_HELLO) &&
	       !memcmp(request->private_data, PING_HELLO, sizeof(PING_HELLO));
}

static void ping_server_serve(DAT_CR_HANDLE cr)
{
	struct ping_link link;
	DAT_CR_PARAM request;
	u64 rounds = 0;
	bool rping;
	int err;

	if (dat_cr_query(cr, DAT_CR_FIELD_ALL, &request) != DAT_SUCCESS ||
	    ping_link_create(&link, server.ia)) {
		dat_cr_reject(cr, 0, NULL);
		return;
	}

	/* What the query points to is gone once the request is answered. */
	rping = !ping_server_is_hello(&request);
	pr_info("server: %s client at %pISc\n", rping ? "rping" : "kdapl_ping",
		request.remote_ia_address_ptr);

	if (ping_server_accept(&link, cr, rping)) {
		dat_cr_reject(cr, 0, NULL);
		ping_link_destroy(&link);
		return;
	}

	err = ping_link_wait(&link);
	if (!err)
		err = rping ? ping_server_rping(&link, &rounds) : ping_server_echo(&link, &rounds);

	if (err == -ENOTCONN && link.ended == DAT_CONNECTION_EVENT_DISCONNECTED)
		pr_info("server: the client left after %llu rounds\n", rounds);
	else
		ping_link_log_error(&link, "server", err);
	ping_link_destroy(&link);
}

/* Under DAT_UPCALL_NOTIFY there is no event: it stays queued for the thread. */
static void ping_server_upcall(void *instance, const DAT_EVENT *event,
			       DAT_BOOLEAN more_events)
{
	wake_up(&server.wait);
}

/* Closes the adapter if it fails. */
static int ping_server_listen(void)
{
	const DAT_UPCALL_OBJECT upcall = { NULL, ping_server_upcall };
	DAT_PSP_HANDLE psp;
	int err;

	err = ping_check(dat_ia_query(server.ia, &server.async_events, 0, NULL, 0, NULL) ?:
			 dat_evd_modify_upcall(server.async_events, DAT_UPCALL_NOTIFY, &upcall,
					       DAT_UPCALL_INVOC_ANY),
			 "watch the adapter") ?:
	      ping_check(dat_evd_kcreate(server.ia, BACKLOG, DAT_UPCALL_NOTIFY, &upcall,
					 DAT_EVD_CR_FLAG, &server.requests),
			 "create an EVD") ?:
	      ping_check(dat_psp_create(server.ia, server.port, server.requests,
					DAT_PSP_CONSUMER_FLAG, &psp),
			 "listen on that port");
	if (err)
		dat_ia_close(server.ia, DAT_CLOSE_ABRUPT_FLAG);
	else
		pr_info("server: listening on %pISc port %u\n", &server.address, server.port);
	return err;
}

/* Returns when the adapter is lost, or the thread must stop. */
static void ping_server_serve_all(void)
{
	DAT_EVENT event;

	for (;;) {
		wait_event_idle(server.wait, kthread_should_stop() ||
				dat_evd_dequeue(server.async_events, &event) == DAT_SUCCESS ||
				dat_evd_dequeue(server.requests, &event) == DAT_SUCCESS);
		if (kthread_should_stop())
			return;
		if (event.event_number == DAT_CONNECTION_REQUEST_EVENT) {
			ping_server_serve(event.event_data.cr_arrival_event_data.cr_handle);
		} else if (event.event_number == DAT_ASYNC_ERROR_IA_CATASTROPHIC &&
			   dat_event_errno(&event) != -ENETDOWN) {
			if (dat_event_errno(&event) == -ENETRESET)
				pr_info("server: the address has moved to another adapter\n");
			else
				pr_warn("server: the adapter is gone; waiting for its return\n");
			return;
		}
	}
}

static void ping_server_watch(void *unused, enum dat_watch_change change, const char *adapter,
			      const struct sockaddr *address)
{
	if (change != DAT_WATCH_ADDRESS_ADDED)
		return;
	atomic_set(&server.address_added, 1);
	wake_up(&server.wait);
}

/* Returns false if the thread must stop instead. */
static bool ping_server_reopen(void)
{
	struct sockaddr *address = (struct sockaddr *)&server.address;

	while (!kthread_should_stop()) {
		atomic_xchg(&server.address_added, 0);
		if (!ping_open_route(server.net, address, address, &server.ia) &&
		    !ping_server_listen())
			return true;
		/* No change is reported when somebody else gives the port up. */
		wait_event_idle_timeout(server.wait, kthread_should_stop() ||
					atomic_read(&server.address_added), RETRY_INTERVAL);
	}
	return false;
}

static int ping_server_thread(void *unused)
{
	do {
		ping_server_serve_all();
		/* An abrupt close frees all that is left, and refuses waiting clients. */
		dat_ia_close(server.ia, DAT_CLOSE_ABRUPT_FLAG);
	} while (ping_server_reopen());
	return 0;
}

int ping_server_start(struct sockaddr_storage *local, u16 port)
{
	struct sockaddr *address = (struct sockaddr *)local;
	struct task_struct *thread;
	int err;

	init_waitqueue_head(&server.wait);
	server.address = *local;
	server.port = port;
	err = ping_open_adapter(address, address, &server.ia) ?: ping_server_listen();
	if (err)
		return err;

	/* The watch holds the namespace. */
	server.net = current->nsproxy->net_ns;
	err = ping_check(dat_watch_create(server.net, ping_server_watch, NULL, &server.watch),
			 "watch the addresses");
	thread = err ? ERR_PTR(err) : kthread_run(ping_server_thread, NULL, KBUILD_MODNAME);
	if (IS_ERR(thread)) {
		dat_watch_free(server.watch);
		dat_ia_close(server.ia, DAT_CLOSE_ABRUPT_FLAG);
		return PTR_ERR(thread);
	}
	server.thread = thread;
	return 0;
}

void ping_server_stop(void)
{
	if (!server.thread)
		return;

	/* A thread that is stopped before it has started never runs. */
	if (kthread_stop(server.thread))
		dat_ia_close(server.ia, DAT_CLOSE_ABRUPT_FLAG);
	dat_watch_free(server.watch);
}
