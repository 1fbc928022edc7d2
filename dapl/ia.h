/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_IA_H
#define KDAPL_DAPL_IA_H

#include <linux/llist.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/wait_bit.h>

#include "dapl/object.h"
#include "evd/ring.h"
#include "openib/hca.h"
#include "openib/mutex.h"

#define KDAPL_VERSION_MAJOR	1
#define KDAPL_VERSION_MINOR	0

/* For one IA, so that a consumer that leaks leaves handles to the others */
#define KDAPL_MAX_OBJECTS	(KDAPL_MAX_HANDLES / 2)

struct kdapl_dispatcher;
struct kdapl_memory;

enum kdapl_ia_event {
	KDAPL_IA_PORT_DOWN,
	KDAPL_IA_FATAL,
	KDAPL_IA_REMOVED,
	KDAPL_IA_EVENTS
};

struct kdapl_ia {
	struct kdapl_object object;
	struct kdapl_hca hca;

	/* See object.h. */
	struct kdapl_mutex mutex;
	/* Calls between kdapl_enter() and kdapl_leave() */
	atomic_t calls;
	/* See kdapl_ia_hold_device(). */
	atomic_t device_holds;
	atomic_t object_count;
	/* Guards changes of the lists, and the state of service points and CRs. */
	spinlock_t lock;
	struct list_head objects[KDAPL_HANDLE_TYPES];

	/* Left over from contexts that could not sleep, or take the spinlock */
	struct llist_head rejected_eps;
	struct llist_head orphaned_crs;
	struct work_struct tidy_work;

	/* These three are async.c's. */
	struct kdapl_dispatcher *async_evd;
	struct list_head async_link;
	struct kdapl_event async_events[KDAPL_IA_EVENTS];
	/* For the upcalls of its owner */
	struct workqueue_struct *upcall_wq;
	/* The async EVD, if the open made it */
	struct kdapl_dispatcher *own_evd;
	struct kdapl_memory *reserved_lmr;
	/* The keys of all its zones, by kdapl_rkey_index() */
	struct xarray keys;

	/* Kept as text, since the module may unload without closing. */
	char owner[MODULE_NAME_LEN];
	DAT_IA_ATTR attr;
};

/* For work that never takes an IA's mutex, and for work that does */
extern struct workqueue_struct *kdapl_wq, *kdapl_tidy_wq;

/* Under the mutex. CM handlers may add to the list meanwhile. */
#define kdapl_for_each(pos, ia, type)						\
	list_for_each_entry_rcu(pos, &(ia)->objects[type], object.link, true)

void kdapl_ia_lock(struct kdapl_ia *ia);
void kdapl_ia_tidy_soon(struct kdapl_ia *ia);
void kdapl_ia_init_teardown(struct kdapl_ia *ia);
void kdapl_ia_removing(struct kdapl_hca *hca);
void kdapl_ia_removed(struct kdapl_hca *hca);
void kdapl_ia_destroy(struct kdapl_ia *ia);
void kdapl_ia_close_all(void);
void kdapl_ia_describe(struct kdapl_ia *ia);

static inline void kdapl_ia_unlock(struct kdapl_ia *ia)
{
	kdapl_mutex_unlock(&ia->mutex);
}

/* Whether the free of @object, or the close of its IA, has begun */
static inline bool kdapl_object_ending(const struct kdapl_object *object)
{
	return kdapl_object_retired(object) || kdapl_object_retired(&object->ia->object);
}

/*
 * For what uses the device without the mutex, such as a connection. A removal or
 * a close ends such uses, and waits for their release before it frees anything.
 */
static inline void kdapl_ia_hold_device(struct kdapl_ia *ia)
{
	atomic_inc(&ia->device_holds);
}

static inline void kdapl_ia_release_device(struct kdapl_ia *ia)
{
	if (atomic_dec_and_test(&ia->device_holds))
		wake_up_var(&ia->device_holds);
}

static inline bool kdapl_ia_gone(const struct kdapl_ia *ia)
{
	return kdapl_hca_gone(&ia->hca);
}

bool kdapl_async_attach(struct kdapl_ia *ia, DAT_EVD_HANDLE handle);
void kdapl_async_detach(struct kdapl_ia *ia);
void kdapl_async_forget(struct kdapl_dispatcher *dispatcher);
DAT_EVD_HANDLE kdapl_async_handle(struct kdapl_ia *ia);
void kdapl_async_post(struct kdapl_object *object, struct kdapl_event *place,
		      DAT_EVENT_NUMBER number, DAT_COUNT reason, int err);
void kdapl_async_withdraw(struct kdapl_object *object, struct kdapl_event *places, int count);

static inline void kdapl_ia_announce(struct kdapl_ia *ia, enum kdapl_ia_event event, int err)
{
	kdapl_async_post(&ia->object, &ia->async_events[event], DAT_ASYNC_ERROR_IA_CATASTROPHIC,
			 DAT_IA_CATASTROPHIC_ERROR, err);
}

#endif
