/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What every object with a handle has.
 *
 * Calls that may not sleep find their objects under RCU. Calls that sleep hold
 * ia->mutex, and only a holder destroys anything but a CR. A call drops ia->mutex
 * to wait for a peer, a connection, an upcall or a grace period; a close waits
 * for such calls. The EPs' workers and the CM handlers never take it.
 *
 * Spinlocks nest in this order: ia->lock, ep->lock, async_lock, evd->lock,
 * queue->lock or srq->lock, memory->lock.
 */
#ifndef KDAPL_DAPL_CORE_OBJECT_H
#define KDAPL_DAPL_CORE_OBJECT_H

#include <linux/cleanup.h>
#include <linux/kref.h>
#include <linux/list.h>

#include "dapl/core/handle.h"
#include "dapl/core/result.h"

#define KDAPL_HANDLE_TYPES	(DAT_HANDLE_TYPE_CSP + 1)

struct kdapl_ia;

/* The first member of its object */
struct kdapl_object {
	DAT_HANDLE handle;
	DAT_HANDLE_TYPE type;
	/* Running upcalls that name it, by whether they may sleep; see kdapl_object_pin(). */
	atomic_t upcalls[2];
	struct kdapl_ia *ia;
	/* Keeps the memory, and that of the IA, but nothing else. */
	struct kref ref;
	/* Objects that forbid its free. Negative once the free has begun. */
	atomic_t users;
	atomic64_t consumer_context;
	/* In the IA's list of its type */
	struct list_head link;
	/* The consumer's code that made it */
	unsigned long creator;
	struct rcu_head rcu;
};

void *kdapl_object_alloc(struct kdapl_ia *ia, DAT_HANDLE_TYPE type, size_t size,
			 unsigned long creator);
void kdapl_object_discard(struct kdapl_object *object);
void kdapl_object_publish_locked(struct kdapl_object *object);
DAT_HANDLE kdapl_object_publish(struct kdapl_object *object);
void kdapl_object_list(struct kdapl_object *object);
void kdapl_object_unlist(struct kdapl_object *object);
void kdapl_object_remove(struct kdapl_object *object);
void kdapl_object_put(struct kdapl_object *object);
bool kdapl_object_mark_dying(struct kdapl_object *object, bool force);
void kdapl_object_pin(struct kdapl_object *object, bool may_sleep);
void kdapl_object_unpin(struct kdapl_object *object, bool may_sleep);
void kdapl_object_await_upcalls(struct kdapl_object *object);
void *kdapl_object_enter(DAT_HANDLE handle, DAT_HANDLE_TYPE type);
void kdapl_object_leave(struct kdapl_object *object);
void *kdapl_object_find_in(struct kdapl_ia *ia, DAT_HANDLE handle, DAT_HANDLE_TYPE type);

static inline void *kdapl_object_find(DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	struct kdapl_object *object = kdapl_handle_find(handle);

	return likely(object && object->type == type) ? object : NULL;
}

static inline void *kdapl_object_get_by_handle(DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	struct kdapl_object *object;

	rcu_read_lock();
	object = kdapl_object_find(handle, type);
	if (object && !kref_get_unless_zero(&object->ref))
		object = NULL;
	rcu_read_unlock();
	return object;
}

static inline bool kdapl_object_exists(DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	guard(rcu)();
	return kdapl_object_find(handle, type);
}

/* Under RCU */
#define kdapl_find(handle, type)	kdapl_object_find(handle, DAT_HANDLE_TYPE_##type)
/* Under RCU or ia->mutex */
#define kdapl_find_in(ia, handle, type)	kdapl_object_find_in(ia, handle, DAT_HANDLE_TYPE_##type)
/* Returns the object with a reference and ia->mutex held, or NULL. */
#define kdapl_enter(handle, type)	kdapl_object_enter(handle, DAT_HANDLE_TYPE_##type)
DEFINE_FREE(kdapl_leave, void *, if (_T) kdapl_object_leave(_T))

static inline void kdapl_object_get(struct kdapl_object *object)
{
	kref_get(&object->ref);
}

/*
 * Forbids the free of @object. Fails once the free has begun, so it cannot fail
 * for an object that kdapl_find_in() has returned under ia->mutex.
 */
static inline bool kdapl_object_use(struct kdapl_object *object)
{
	if (!atomic_inc_unless_negative(&object->users))
		return false;
	kdapl_object_get(object);
	return true;
}

static inline void kdapl_object_unuse(struct kdapl_object *object)
{
	/* Our uses come before a free that sees the count. */
	atomic_dec_return_release(&object->users);
	kdapl_object_put(object);
}

static inline bool kdapl_object_dying(const struct kdapl_object *object)
{
	return atomic_read(&object->users) < 0;
}

/* These take a pointer to an object of any type, or NULL. */
static inline DAT_HANDLE kdapl_handle_of(const void *object)
{
	return object ? *(const DAT_HANDLE *)object : DAT_HANDLE_NULL;
}

static inline void kdapl_use(void *object)
{
	if (object)
		kdapl_object_use(object);
}

static inline void kdapl_unuse(void *object)
{
	if (object)
		kdapl_object_unuse(object);
}

#endif
