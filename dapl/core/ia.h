/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_DAPL_CORE_IA_H
#define KDAPL_DAPL_CORE_IA_H

#include <linux/llist.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/wait_bit.h>

#include "dapl/core/object.h"
#include "dapl/core/workqueue.h"
#include "evd/ring.h"
#include "openib/hca.h"
#include "openib/mutex.h"

#define KDAPL_VERSION_MAJOR	1
#define KDAPL_VERSION_MINOR	0

/* For one IA, so that a consumer that leaks leaves handles to the others */
#define KDAPL_MAX_OBJECTS	(KDAPL_MAX_HANDLES / 2)

struct kdapl_evd_object;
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

	/* Held by the calls that sleep; see object.h. */
	struct kdapl_mutex mutex;
	/* Calls between kdapl_enter() and kdapl_object_leave() */
	atomic_t calls;
	/* See kdapl_ia_hold_device(). */
	atomic_t device_holds;
	atomic_t object_count;
	/* Guards changes of the lists, and the state of service points and CRs. */
	spinlock_t lock;
	struct list_head objects[KDAPL_HANDLE_TYPES];

	/* Left for @cleanup by contexts that could not sleep, or could not take @lock */
	struct llist_head rejected_eps;
	struct llist_head orphaned_crs;
	void (*cleanup)(struct kdapl_ia *ia);
	struct work_struct cleanup_work;

	/* These three are under async_lock; see async.c. */
	struct kdapl_evd_object *async_evd;
	struct list_head async_link;
	struct kdapl_event async_events[KDAPL_IA_EVENTS];
	/* For the upcalls of the module @owner */
	struct workqueue_struct *upcall_wq;
	/* The async EVD, if the open made it */
	struct kdapl_evd_object *own_evd;
	struct kdapl_memory *reserved_lmr;
	/* The keys of all its PZs, by kdapl_rkey_index() */
	struct xarray keys;

	/* Kept as text, since the module may unload without closing. */
	char owner[MODULE_NAME_LEN];
	DAT_IA_ATTR attr;
};

/* Under ia->mutex, or in a close once no call is left. CM handlers may add objects meanwhile. */
#define kdapl_for_each(pos, ia, type)						\
	list_for_each_entry_rcu(pos, &(ia)->objects[type], object.link, true)

static inline void kdapl_ia_lock(struct kdapl_ia *ia)
{
	kdapl_mutex_lock(&ia->mutex);
}

static inline void kdapl_ia_unlock(struct kdapl_ia *ia)
{
	kdapl_mutex_unlock(&ia->mutex);
}

/* Any context: makes a worker call kdapl_ia_cleanup(). */
static inline void kdapl_ia_queue_cleanup(struct kdapl_ia *ia)
{
	queue_work(kdapl_cleanup_wq, &ia->cleanup_work);
}

/* Destroys rejected EPs and orphaned CRs, so that they hold up none of the consumer's frees. */
static inline void kdapl_ia_cleanup(struct kdapl_ia *ia)
{
	lockdep_assert_held(&ia->mutex.mutex);
	if (!llist_empty(&ia->rejected_eps) || !llist_empty(&ia->orphaned_crs))
		ia->cleanup(ia);
}

/* Whether the free of @object, or the close of its IA, has begun */
static inline bool kdapl_object_or_ia_dying(const struct kdapl_object *object)
{
	return kdapl_object_dying(object) || kdapl_object_dying(&object->ia->object);
}

/*
 * For a use of the device outside ia->mutex, such as a connection. A removal or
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

#endif
