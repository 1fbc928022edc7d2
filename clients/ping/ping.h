/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * kdapl_ping checks a fabric, and shows how a consumer uses kDAPL. Start
 * reading at link.c, which holds what nearly every consumer needs.
 *
 * It speaks two protocols. In its own, the client connects with PING_HELLO as
 * private data. The server accepts with a struct ping_region, which the client
 * may write and read as it likes, and echoes every Send.
 *
 * In that of rping, there is no private data. Each round, the client sends the
 * struct ping_region of its source, which the server reads, and then that of
 * its sink, which the server writes. The server answers both messages with one
 * of the same size, whose content means nothing.
 */
#ifndef _KDAPL_PING_H
#define _KDAPL_PING_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/atomic.h>
#include <linux/printk.h>
#include <linux/sizes.h>
#include <linux/wait.h>

#include <dat2/kdat.h>
#include <dat2/kdat_linux.h>

#define PING_HELLO		"kdapl_ping 1"

/* Some adapters cover no more than this with one key. */
#define PING_BUFFER_SIZE	SZ_512K

/* As many requests as an endpoint with default attributes can queue. */
#define PING_DEPTH		16

#define PING_MAX_SIZES		32

struct ping_region {
	__be64 address;
	__be32 key;
	__be32 length;
};

struct ping_options {
	u16 port;
	bool rping;
	u32 rounds;
	u32 sizes[PING_MAX_SIZES];
	int num_sizes;
};

struct ping_buffer {
	void *data;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT local_key;
	DAT_RMR_CONTEXT remote_key;
};

/* One end of a connection, driven by one thread. */
struct ping_link {
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_EVD_HANDLE evd;
	DAT_EP_HANDLE ep;
	struct ping_buffer source;
	struct ping_buffer sink;
	/* Room for rping's messages: the one received, then the one to send. */
	struct ping_buffer messages;

	/* ping_link_upcall() writes the rest; it is valid after ping_link_wait(). */
	wait_queue_head_t wait;
	atomic_t outstanding;
	DAT_EVENT_NUMBER ended;
	const char *end_name;
	u32 received_length;
	struct ping_region accept_data;
};

int ping_check(DAT_RETURN ret, const char *what);
DAT_RETURN ping_open_route(struct net *net, struct sockaddr *source,
			   struct sockaddr *destination, DAT_IA_HANDLE *ia);
int ping_open_adapter(struct sockaddr *source, struct sockaddr *destination,
		      DAT_IA_HANDLE *ia);

int ping_link_create(struct ping_link *link, DAT_IA_HANDLE ia);
void ping_link_destroy(struct ping_link *link);
int ping_link_connect(struct ping_link *link, struct sockaddr *server, void *data, int size);
int ping_link_accept(struct ping_link *link, DAT_CR_HANDLE cr, void *data, int size);
int ping_link_disconnect(struct ping_link *link);

DAT_LMR_TRIPLET ping_segment(const struct ping_buffer *buffer, u32 offset,
			     u32 length);
struct ping_region ping_offer(const struct ping_buffer *buffer, u32 length);
DAT_RMR_TRIPLET ping_remote(const struct ping_region *region);

int ping_link_post_recv(struct ping_link *link, DAT_LMR_TRIPLET local);
int ping_link_post_send(struct ping_link *link, DAT_LMR_TRIPLET local);
int ping_link_post_write(struct ping_link *link, DAT_LMR_TRIPLET local,
			 DAT_RMR_TRIPLET remote);
int ping_link_post_read(struct ping_link *link, DAT_LMR_TRIPLET local,
			DAT_RMR_TRIPLET remote);
int ping_link_wait(struct ping_link *link);
int ping_link_exchange(struct ping_link *link, DAT_LMR_TRIPLET out,
		       DAT_LMR_TRIPLET in);
int ping_link_exchange_region(struct ping_link *link, struct ping_region region);
void ping_link_log_error(const struct ping_link *link, const char *who, int err);

int ping_client_run(struct sockaddr *server, const struct ping_options *options);
int ping_server_start(struct sockaddr_storage *local, u16 port);
void ping_server_stop(void);

#endif /* _KDAPL_PING_H */
