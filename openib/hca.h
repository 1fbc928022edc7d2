/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_HCA_H
#define KDAPL_OPENIB_HCA_H

#include <linux/completion.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

#include <dat2/kdat_linux.h>

#include "openib/mutex.h"
#include "openib/quirks.h"

/* Room for "DEVICE:PORT" */
#define KDAPL_NAME_SIZE		(IB_DEVICE_NAME_MAX + 12)

/* Slots of each send queue that are kept for drain requests; see dapl/queue/submit.c. */
#define KDAPL_DRAIN_WRS		2

#define KDAPL_MAX_SEGMENTS	32

/* The private data that InfiniBand's CM messages leave to a user of rdma_cm */
#define KDAPL_IB_CONNECT_DATA	56
#define KDAPL_IB_ACCEPT_DATA	196
#define KDAPL_IB_REJECT_DATA	148

/* What we send at most, and what a length byte lets a peer send */
#define KDAPL_MAX_PRIVATE_DATA		251
#define KDAPL_PRIVATE_DATA_ROOM		255

union kdapl_addr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct kdapl_device;
struct kdapl_hca;
struct kdapl_map_list;
struct kdapl_netns;

/* Work that runs whenever the addresses of a namespace may have changed; see netns.c. */
struct kdapl_addr_watch {
	struct kdapl_netns *netns;
	struct list_head link;
	struct workqueue_struct *wq;
	struct delayed_work work;
};

/* A port that is offered */
struct kdapl_port_info {
	char name[KDAPL_NAME_SIZE];
	u32 device_index;
	u32 port;
};

/* @removing and @removed are called with no lock held, and perhaps during the close. */
struct kdapl_hca_ops {
	/* Starts to end all connections, without waiting. Precedes @removed of every open. */
	void (*removing)(struct kdapl_hca *hca);
	/* Must put every PD, CQ, SRQ and connection, and close the listeners. */
	void (*removed)(struct kdapl_hca *hca);
	/* The port went down or the device failed. Must not sleep. */
	void (*failed)(struct kdapl_hca *hca, int err);
};

/* One open of a port. Once @gone is set, only the cached fields may be used. */
struct kdapl_hca {
	struct ib_device *device;
	u32 port;
	bool gone;
	bool need_sync;
	/* The peer writes a Read's sink, and connecting blocks. */
	bool iwarp;
	/* What the device has shown so far; see kdapl_mr_repost() and ep_awaits_last_wqe(). */
	bool atomic_keys;
	bool reports_last_wqe;
	/* Bits of enum kdapl_quirk */
	u32 quirks;
	/* What MRs count in; at most PAGE_SIZE */
	u32 mr_page_size;
	/* The larger sizes that an MR may have, and those for which mapping it does not sleep */
	u32 large_page_sizes;
	u32 atomic_page_sizes;
	/* The most bytes under a key with such pages */
	u32 max_large_key;
	struct net *net;
	/* For an open by route: that route's source, and whether the consumer has named it */
	union kdapl_addr route_source;
	bool source_given;
	/* Its first address, or the last that it had. @watch keeps it up to date. */
	union kdapl_addr *address;
	struct list_head addresses;
	/* Guards changes of those two. */
	struct kdapl_mutex address_mutex;
	struct kdapl_addr_watch watch;
	char name[KDAPL_NAME_SIZE];
	struct dat_ia_limits limits;
	/* Holds a reference to @identity.hardware. */
	struct dat_ia_port identity;
	u32 max_message_size;
	struct kdapl_map_list __percpu *mappings;

	const struct kdapl_hca_ops *ops;
	struct kdapl_device *parent;
	struct list_head link;
	struct ib_event_handler events;
	/* One for being open, and one for each verbs object, connection and listener */
	refcount_t users;
	atomic_t open;
	struct completion unused;
	/* iWARP handshakes that have lost their owner. Process context only. */
	spinlock_t abandoned_lock;
	struct list_head abandoned;
};

static inline void kdapl_hca_get(struct kdapl_hca *hca)
{
	refcount_inc(&hca->users);
}

/* Removal waits an RCU grace period between setting hca->gone and acting on it. */
static inline bool kdapl_hca_gone(const struct kdapl_hca *hca)
{
	return READ_ONCE(hca->gone);
}

static inline union kdapl_addr *kdapl_hca_address(struct kdapl_hca *hca)
{
	/* Pairs with kdapl_hca_update_address(). */
	return smp_load_acquire(&hca->address);
}

int kdapl_devices_init(void);
void kdapl_devices_exit(void);
void kdapl_ports_visit(const struct net *net,
		       void (*visit)(const struct kdapl_port_info *port, void *data), void *data);
bool kdapl_port_exists(const struct net *net, const char *name);
int kdapl_hca_open(struct kdapl_hca *hca, struct net *net, const char *name,
		   const struct kdapl_hca_ops *ops);
int kdapl_hca_open_route(struct kdapl_hca *hca, struct net *net,
			 const struct sockaddr *source,
			 const struct sockaddr *destination,
			 unsigned int timeout_ms, const struct kdapl_hca_ops *ops);
void kdapl_hca_put(struct kdapl_hca *hca);
void kdapl_hca_close(struct kdapl_hca *hca);

#endif
