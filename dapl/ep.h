/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_EP_H
#define KDAPL_DAPL_EP_H

#include "dapl/queue.h"
#include "dapl/srq.h"
#include "openib/conn.h"

#define KDAPL_EP_OPTIONS	4
#define KDAPL_EP_EVDS		3
#define KDAPL_REQUEST_STREAMS	(DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG)

/* What others have seen of this connection, for the worker to act on */
enum kdapl_ep_news {
	/* A completion has failed or was flushed. */
	KDAPL_EP_FLUSHING,
	KDAPL_EP_DATA_ARRIVED,
	/* Somebody waits for a suppressed request to end. */
	KDAPL_EP_PROBE,
	KDAPL_EP_GRACEFUL,
};

enum kdapl_ep_event {
	KDAPL_EP_BROKEN,
	KDAPL_EP_SOFT_WATERMARK,
	KDAPL_EP_EVENTS
};

/* How far the worker has taken the connection */
enum kdapl_ep_phase {
	KDAPL_PHASE_NEW,
	KDAPL_PHASE_ROUTING,
	KDAPL_PHASE_OFFERED,
	KDAPL_PHASE_ESTABLISHED,
	/* We have hung up gracefully, and give the peer time to do so. */
	KDAPL_PHASE_CLOSING,
};

/* Made with the attempt, so that reporting on it cannot fail */
struct kdapl_conn_notice {
	struct kdapl_notice notice;
	struct kdapl_conn_end what;
	void *data;
	u8 data_size;
};

struct kdapl_nudges {
	u32 left;
	unsigned long due;
	/* The queues' counts when the connection began */
	u32 posted;
	u64 received;
};

/* All that dat_ep_modify() can change */
struct kdapl_ep_config {
	struct kdapl_pz *pz;
	struct kdapl_dispatcher *recv_evd;
	struct kdapl_dispatcher *request_evd;
	struct kdapl_dispatcher *connect_evd;
	DAT_EP_ATTR attr;
	/* The named attributes; negative where not given */
	s32 options[KDAPL_EP_OPTIONS];
};

struct kdapl_ep {
	struct kdapl_object object;
	struct kdapl_queue requests;
	struct kdapl_queue receives;

	/* Guards the state, @conn, the addresses and changes of @config. */
	spinlock_t lock;
	DAT_EP_STATE state;
	/* Changes take the IA's mutex too, and need an EP without @conn. */
	struct kdapl_ep_config config;
	/* dat_ep_modify() is removing its old events, so it must make no new ones. */
	bool purging;
	/* The provider made it, and its request has been rejected. */
	bool rejected;
	struct llist_node rejected_link;
	/* In its zone's list, under the IA's mutex */
	struct list_head zone_link;
	/* One for each distinct EVD. They are given out under @lock. */
	struct kdapl_producer producers[KDAPL_EP_EVDS];
	struct kdapl_event async_events[KDAPL_EP_EVENTS];
	struct kdapl_srq_member member;

	/* Set to begin an attempt, and from then on the worker's */
	struct kdapl_conn *conn;
	struct kdapl_conn_notice *first_notice;
	struct kdapl_conn_notice *last_notice;
	enum kdapl_ep_phase phase;
	bool has_deadline;
	unsigned long deadline;
	unsigned long pause;
	struct kdapl_nudges nudges;
	struct work_struct work;
	struct timer_list timer;
	unsigned long news;
	/* Why the attempt must end: an event and an errno. The first wins. */
	atomic_t cause;

	union kdapl_addr local;
	union kdapl_addr remote;
	/* What queries and events point to */
	DAT_NAMED_ATTR named[KDAPL_EP_OPTIONS];
	char named_values[KDAPL_EP_OPTIONS][sizeof("65535")];
	u8 data[KDAPL_PRIVATE_DATA_ROOM];
};

static inline void kdapl_ep_kick(struct kdapl_ep *ep)
{
	queue_work(kdapl_wq, &ep->work);
}

/* Any context, under any lock */
static inline void kdapl_ep_tell(struct kdapl_ep *ep, enum kdapl_ep_news news)
{
	set_bit(news, &ep->news);
	kdapl_ep_kick(ep);
}

/* NULL if @ep does not feed @evd, or has withdrawn its events */
static inline struct kdapl_producer *kdapl_ep_producer(struct kdapl_ep *ep,
						       const struct kdapl_evd *evd)
{
	int i;

	for (i = 0; i < KDAPL_EP_EVDS; i++)
		if (READ_ONCE(ep->producers[i].evd) == evd)
			return &ep->producers[i];
	return NULL;
}

/* After a change that kdapl_ep_await_teardown() may be waiting for */
static inline void kdapl_ep_wake(struct kdapl_ep *ep)
{
	/* Either the waiter sees the change, or wake_up_var() sees the waiter. */
	smp_mb();
	wake_up_var(ep);
}

struct kdapl_ep *kdapl_ep_create_tentative(struct kdapl_ia *ia, unsigned long creator);
DAT_RETURN kdapl_ep_retire(struct kdapl_ep *ep, bool force);
void kdapl_ep_destroy(struct kdapl_ep *ep);
void kdapl_ep_reject(struct kdapl_ep *ep);
void kdapl_ep_destroy_rejected(struct kdapl_ia *ia);
int kdapl_ep_list_evds(const struct kdapl_ep_config *config,
		       struct kdapl_dispatcher *evds[KDAPL_EP_EVDS]);
void kdapl_ep_withdraw(struct kdapl_ep *ep, struct kdapl_evd *evd);

void kdapl_ep_defaults(const struct kdapl_ia *ia, struct kdapl_ep_config *config);
DAT_RETURN kdapl_ep_parse_options(struct kdapl_ep_config *config, int position);
DAT_RETURN kdapl_ep_configure(struct kdapl_ep *ep, const struct kdapl_ep_config *config,
			      u32 allowed_states, int position);
void kdapl_ep_leave_evds(struct kdapl_ep *ep);
void kdapl_ep_config_put(const struct kdapl_ep_config *config);
void kdapl_ep_conn_params(const struct kdapl_ep *ep, struct kdapl_conn_params *params);

DAT_RETURN kdapl_ep_state_error(DAT_EP_STATE state);
DAT_RETURN kdapl_ep_set_state(struct kdapl_ep *ep, DAT_EP_STATE state);
void kdapl_ep_update_queues(struct kdapl_ep *ep);
void kdapl_ep_flush_receives(struct kdapl_ep *ep);
void kdapl_ep_abort(struct kdapl_ep *ep);
void kdapl_ep_device_gone(struct kdapl_ep *ep);
DAT_RETURN kdapl_ep_begin(struct kdapl_ep *ep, DAT_EP_STATE state, struct kdapl_conn *conn,
			  const void *data, u8 size);

void kdapl_ep_init_work(struct kdapl_ep *ep);
void kdapl_ep_await_teardown(struct kdapl_ep *ep);
void kdapl_ep_empty_cqs(struct kdapl_ep *ep);
void kdapl_ep_end(struct kdapl_ep *ep, DAT_EVENT_NUMBER event, int err);
void kdapl_ep_transfer_failed(struct kdapl_ep *ep, const struct kdapl_entry *entry);

void kdapl_ep_plan_nudges(struct kdapl_ep *ep);
void kdapl_ep_nudge(struct kdapl_ep *ep);

/* As uDAPL maps them */
static inline u16 kdapl_qualifier_port(DAT_CONN_QUAL qualifier)
{
	return qualifier <= U16_MAX ? qualifier : 33534 + do_div(qualifier, 32001);
}

#endif
