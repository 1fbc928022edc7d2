/* SPDX-License-Identifier: GPL-2.0-only */
/* An EVD: a ring of events, the CQs that fill it, and the CNO that empties it. */
#ifndef KDAPL_EVD_EVD_H
#define KDAPL_EVD_EVD_H

#include <linux/sizes.h>
#include <linux/timer.h>

#include "cno/cno.h"
#include "evd/ring.h"
#include "openib/cq.h"
#include "openib/mutex.h"

#define KDAPL_MAX_EVD_LENGTH	SZ_256K
/* Completions taken by one ib_poll_cq() */
#define KDAPL_POLL_BATCH	32
/* Upcalls for which evd->lock is dropped only once */
#define KDAPL_UPCALL_BATCH	32

struct kdapl_cq_user;
struct kdapl_cq_users;
struct kdapl_evd;

/* An object whose events can be withdrawn from an EVD. Guarded by evd->lock. */
struct kdapl_producer {
	/* NULL once the events are withdrawn */
	struct kdapl_evd *evd;
	struct list_head indirect_events;
};

enum kdapl_evd_error {
	KDAPL_EVD_ARM_FAILED,
	KDAPL_EVD_CQ_FAILED,
	KDAPL_EVD_ERRORS
};

/* What only dapl/ knows. All but @report_error are called under evd->lock. */
struct kdapl_evd_ops {
	/* Turns the first @count of the EVD's @wcs into events. */
	void (*complete)(struct kdapl_evd *evd, const struct kdapl_cq_users *users, int count);
	/* The CQ of @user has lost completions. */
	void (*cq_failed)(struct kdapl_cq_user *user);
	/* From a worker: posts an asynchronous error of the EVD. */
	void (*report_error)(struct kdapl_evd *evd, enum kdapl_evd_error error, int err);
	/* Whether the object that an entry belongs to has taken it back */
	kdapl_withdrawn_fn withdrawn;
	/*
	 * @event is going to name @handle, which is not an EP of this EVD. Pins the object
	 * for an upcall. Returns @handle, or null if it is @optional and being freed.
	 */
	DAT_HANDLE (*pin)(struct kdapl_evd *evd, DAT_HANDLE handle, bool optional,
			  const DAT_EVENT *event);
};

struct kdapl_evd {
	/*
	 * Guards all down to @mutex. It is held across each poll of a CQ, and never during an
	 * upcall. Take it with kdapl_evd_lock().
	 */
	spinlock_t lock;
	/* Events in @batch, and those of them that are not yet claimed; see evd/loop.c. */
	u32 batch_size;
	atomic_t batch_remaining;
	struct kdapl_ring ring;
	struct kdapl_cno cno;
	const struct kdapl_evd_ops *ops;
	DAT_EVD_HANDLE handle;
	/* A CQ has failed, so the EVD serves no more connections. */
	bool failed;
	/* The EVD delivers no more events. Set with @failed, unless @outlives_cqs. */
	bool dead;
	/* An async EVD must still announce the removal of the device. */
	bool outlives_cqs;
	/* Unsolicited messages raise no interrupt. */
	bool solicited_only;
	/* An error is reported once for each series of failures. */
	bool arm_failing;
	/* Dequeueing polls the CQs when the ring has come to this index. */
	u32 poll_at;
	unsigned long upcalls;
	/* May be set by @ops->pin. Called once, under @lock, after the pinned event's upcall. */
	void (*upcall_returned)(struct kdapl_evd *evd);
	/* Woken when an upcall has returned, events have left, or the policy has changed */
	wait_queue_head_t progress;

	/* Serialises the claims of room in CQs. A change of @cqs takes @lock too. */
	struct kdapl_mutex mutex;
	struct list_head cqs;
	struct list_head sharers;
	struct kdapl_hca *hca;
	struct kdapl_cq_attr cq_attr;

	/* Stands in for the interrupts while arming fails. */
	struct timer_list arm_timer;
	int arm_error;
	unsigned long errors;
	struct work_struct error_work;

	struct ib_wc wcs[KDAPL_POLL_BATCH];
	/* These two belong to the task that makes upcalls. */
	DAT_EVENT event;
	DAT_EVENT batch[KDAPL_UPCALL_BATCH];
};

struct kdapl_evd_attr {
	DAT_EVD_HANDLE handle;
	struct kdapl_hca *hca;
	u32 length;
	enum dat_evd_context context;
	struct workqueue_struct *wq;
	/* For process context */
	bool has_cpu;
	int cpu;
	struct kdapl_cq_attr cq;
	const struct kdapl_evd_ops *ops;
};

int kdapl_evd_init(struct kdapl_evd *evd, const struct kdapl_evd_attr *attr);
void kdapl_evd_close(struct kdapl_evd *evd);
void kdapl_evd_destroy(struct kdapl_evd *evd);
int kdapl_evd_resize(struct kdapl_evd *evd, u32 length);
void kdapl_evd_cancel_batch(struct kdapl_evd *evd);
void kdapl_evd_relock(struct kdapl_evd *evd, unsigned long flags);

void kdapl_evd_post(struct kdapl_evd *evd, struct kdapl_event *event);
int kdapl_evd_try_post(struct kdapl_evd *evd, struct kdapl_event *event);
void kdapl_evd_post_or_merge(struct kdapl_evd *evd, struct kdapl_event *event,
			     const struct kdapl_entry *entry);
bool kdapl_evd_relieve_backlog(struct kdapl_evd *evd);
void kdapl_evd_withdraw(struct kdapl_producer *producer, u64 most);
void kdapl_evd_drop_indirect(struct kdapl_evd *evd, struct kdapl_producer *producer);
void kdapl_evd_sweep(struct kdapl_evd *evd);
void kdapl_evd_clear(struct kdapl_evd *evd);
void kdapl_evd_wait_upcall(struct kdapl_evd *evd);
void kdapl_evd_wait_upcall_if_safe(struct kdapl_evd *evd);
void kdapl_evd_drain(struct kdapl_evd *evd, DAT_HANDLE handle);

/* Like spin_lock_irqsave(). The holder sees each event as either delivered or queued. */
#define kdapl_evd_lock(evd, flags) do {			\
	struct kdapl_evd *__evd = (evd);		\
							\
	spin_lock_irqsave(&__evd->lock, flags);		\
	if (unlikely(__evd->batch_size))		\
		kdapl_evd_cancel_batch(__evd);		\
} while (0)

/* Also starts the poller if the holder has made an upcall due. */
static inline void kdapl_evd_unlock(struct kdapl_evd *evd, unsigned long flags)
	__releases(&evd->lock)
{
	if (kdapl_cno_due(&evd->cno))
		kdapl_cno_schedule(&evd->cno, KDAPL_CNO_UPCALLS);
	spin_unlock_irqrestore(&evd->lock, flags);
}

static inline void kdapl_evd_wake_waiters(struct kdapl_evd *evd)
{
	lockdep_assert_held(&evd->lock);
	/* Waiters join the queue under evd->lock, so this needs no barrier. */
	if (unlikely(waitqueue_active(&evd->progress)))
		wake_up_all(&evd->progress);
}

/* Cannot fail: if the ring is full, @event waits in the backlog. See kdapl_event_waiting(). */
static inline void kdapl_evd_add(struct kdapl_evd *evd, struct kdapl_event *event, bool notify)
{
	lockdep_assert_held(&evd->lock);
	kdapl_ring_add(&evd->ring, event);
	if (notify)
		evd->cno.triggered = true;
}

/* Adds @count notifying events that were written to where kdapl_ring_reserve() said. */
static inline void kdapl_evd_commit(struct kdapl_evd *evd, u32 count)
{
	lockdep_assert_held(&evd->lock);
	if (!count)
		return;
	kdapl_ring_commit(&evd->ring, count);
	evd->cno.triggered = true;
}

static inline void kdapl_evd_add_indirect(struct kdapl_producer *producer,
					  struct kdapl_indirect_event *indirect)
{
	list_add_tail(&indirect->link, &producer->indirect_events);
	kdapl_evd_add(producer->evd, &indirect->event, true);
}

/* Up to @most events in the ring have been withdrawn, besides those that were unlinked. */
static inline void kdapl_evd_suspect(struct kdapl_evd *evd, u64 most)
{
	kdapl_ring_suspect(&evd->ring, most);
	kdapl_evd_wake_waiters(evd);
}

#endif
