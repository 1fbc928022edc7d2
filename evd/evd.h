/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_EVD_EVD_H
#define KDAPL_EVD_EVD_H

#include <linux/sizes.h>
#include <linux/timer.h>

#include "cno/cno.h"
#include "evd/ring.h"
#include "openib/cq.h"
#include "openib/mutex.h"

#define KDAPL_MAX_EVD_LENGTH	SZ_256K
#define KDAPL_POLL_BATCH	32

/* Places in &dat_event.event_extension_data; the public accessors read them. */
enum {
	KDAPL_EXT_ERRNO,
	KDAPL_EXT_REJECT_REASON,
	KDAPL_EXT_VENDOR_STATUS,
	KDAPL_EXT_IMMEDIATE,
};

struct kdapl_evd;
struct kdapl_feed;

/*
 * Where the completions of one queue go. A work request's id is not a pointer
 * but names the sink, which is looked up in its CQ, so a completion that comes
 * after its queue has left is dropped. The id's low bit is set, which leaves
 * pointers to the buffers of SRQs; bits 1 to 31 are the queue's.
 */
struct kdapl_sink {
	/* The queue adds its own bits to this. */
	u64 id;
	struct kdapl_feed *feed;
};

/* The sinks of one CQ */
struct kdapl_sinks {
	struct kdapl_sink **places;
	u32 mask;
};

/* The sink in the place that @id names, if any. It may have another id. */
static __always_inline struct kdapl_sink **kdapl_sink_place(struct kdapl_sinks sinks, u64 id)
{
	return &sinks.places[upper_32_bits(id) & sinks.mask];
}

/* An object whose events can be withdrawn from an EVD. That EVD's lock guards it. */
struct kdapl_producer {
	/* NULL once they are */
	struct kdapl_evd *evd;
	struct list_head notices;
};

enum kdapl_trouble {
	KDAPL_TROUBLE_ARM,
	KDAPL_TROUBLE_CQ,
	KDAPL_TROUBLES
};

struct kdapl_evd_ops {
	/* Under the lock: deals with the first @count completions of the EVD's batch. */
	void (*complete)(struct kdapl_evd *evd, const struct kdapl_sinks *sinks, int count);
	/* Under the lock: the CQ of @sink has failed. */
	void (*fail)(struct kdapl_sink *sink);
	/* From a worker, under no lock: an asynchronous error of the EVD */
	void (*report)(struct kdapl_evd *evd, enum kdapl_trouble trouble, int err);
	/* Under the lock: whether the object that @entry belongs to has taken it back */
	kdapl_withdrawn_fn withdrawn;
	/*
	 * Under the lock: @event is going to name @handle, which is not an EP that
	 * feeds this EVD. Returns @handle, or null if it is @optional and being freed.
	 */
	DAT_HANDLE (*name)(struct kdapl_evd *evd, DAT_HANDLE handle, bool optional,
			   const DAT_EVENT *event);
};

/* The CNO's lock guards all that changes here, and is held across each poll. */
struct kdapl_evd {
	struct kdapl_cno cno;
	struct kdapl_ring ring;
	const struct kdapl_evd_ops *ops;
	/* A CQ has failed, so it serves no more connections. */
	bool failed;
	/* Nor does it deliver, unless it has to announce the removal of the device. */
	bool dead;
	bool outlives_cqs;
	/* Dequeueing polls the CQs when the ring has come to this index. */
	u32 poll_at;
	/* Unmarked messages raise no interrupt. */
	bool solicited_only;

	/* Serialises the claims, and changes of @feeds along with the lock. */
	struct kdapl_mutex mutex;
	struct list_head feeds;
	struct kdapl_hca *hca;
	int vector;

	/* Stands in for the interrupts while arming fails. */
	struct timer_list arm_timer;
	/* Reported once for each run of failures */
	bool arm_failing;
	int arm_error;
	unsigned long troubles;
	struct work_struct trouble_work;

	struct ib_wc batch[KDAPL_POLL_BATCH];
};

int kdapl_evd_init(struct kdapl_evd *evd, struct kdapl_hca *hca, u32 length,
		   enum dat_evd_context context, int vector, const struct kdapl_evd_ops *ops);
void kdapl_evd_destroy(struct kdapl_evd *evd);
int kdapl_evd_resize(struct kdapl_evd *evd, u32 length);
void kdapl_evd_set_upcall(struct kdapl_evd *evd, DAT_UPCALL_POLICY policy,
			  const DAT_UPCALL_OBJECT *upcall, bool deliver_queued);

void kdapl_evd_post(struct kdapl_evd *evd, struct kdapl_event *event);
int kdapl_evd_try_post(struct kdapl_evd *evd, struct kdapl_event *event);
void kdapl_evd_post_or_merge(struct kdapl_evd *evd, struct kdapl_event *event,
			     const struct kdapl_entry *entry);
bool kdapl_evd_relieve_backlog(struct kdapl_evd *evd);
int kdapl_evd_dequeue(struct kdapl_evd *evd, DAT_EVENT *events, int max);
int kdapl_evd_poll(struct kdapl_evd *evd, int budget);
void kdapl_evd_withdraw(struct kdapl_producer *producer, u64 most);
void kdapl_evd_drop_notices(struct kdapl_evd *evd, struct kdapl_producer *producer);
void kdapl_evd_sweep(struct kdapl_evd *evd);
void kdapl_evd_clear(struct kdapl_evd *evd);
void kdapl_evd_drain(struct kdapl_evd *evd, DAT_HANDLE handle);
void kdapl_expand_completion(const struct kdapl_entry *entry, DAT_EVENT *event);
int kdapl_status_errno(DAT_DTO_COMPLETION_STATUS status);

void kdapl_feeds_init(struct kdapl_evd *evd);
void kdapl_feeds_close(struct kdapl_evd *evd);
unsigned long kdapl_feeds_reap(struct kdapl_cno *cno, unsigned long pending);
bool kdapl_feeds_poll(struct kdapl_evd *evd);
void kdapl_feeds_schedule(struct kdapl_evd *evd);
int kdapl_evd_claim(struct kdapl_evd *evd, u32 entries, struct kdapl_cq_claim *claim,
		    struct kdapl_sink *sink);
void kdapl_evd_detach(struct kdapl_evd *evd, struct kdapl_sink *sink);
void kdapl_evd_empty_cqs(struct kdapl_evd *evd);
void kdapl_evd_set_solicited_only(struct kdapl_evd *evd, bool solicited_only);

#define kdapl_evd_lock(evd, flags)	kdapl_cno_lock(&(evd)->cno, flags)
#define kdapl_evd_unlock(evd, flags)	kdapl_cno_unlock(&(evd)->cno, flags)

/* Under the lock. Cannot fail; see kdapl_event_waiting(). */
static inline void kdapl_evd_add(struct kdapl_evd *evd, struct kdapl_event *event, bool notify)
{
	kdapl_ring_add(&evd->ring, event);
	if (notify)
		kdapl_cno_trigger(&evd->cno);
}

/* Under the lock: up to @most events are withdrawn, besides those that were unlinked. */
static inline void kdapl_evd_suspect(struct kdapl_evd *evd, u64 most)
{
	kdapl_ring_suspect(&evd->ring, most);
	kdapl_cno_wake_waiters(&evd->cno);
}

/* Under the lock of the producer's EVD */
static inline void kdapl_evd_add_notice(struct kdapl_producer *producer,
					struct kdapl_notice *notice)
{
	list_add_tail(&notice->link, &producer->notices);
	kdapl_evd_add(producer->evd, &notice->event, true);
}

#endif
