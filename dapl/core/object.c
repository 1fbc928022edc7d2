// SPDX-License-Identifier: GPL-2.0-only
/* The life of an object, and the calls that take a handle of any type. */
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "cno/task.h"
#include "dapl/core/ia.h"
#include "dapl/core/object.h"

/* Far enough from 0 that users who leave after a forced free do not matter */
#define DYING		(INT_MIN / 2)

/* Returns @size zeroed bytes that begin with an object. @ia is NULL for an IA. */
void *kdapl_object_alloc(struct kdapl_ia *ia, DAT_HANDLE_TYPE type, size_t size,
			 unsigned long creator)
{
	struct kdapl_object *object = kzalloc(size, GFP_KERNEL);

	if (!object)
		return NULL;
	if (ia)
		kdapl_object_get(&ia->object);
	object->type = type;
	object->ia = ia ?: container_of(object, struct kdapl_ia, object);
	object->creator = creator;
	kref_init(&object->ref);
	INIT_LIST_HEAD(&object->link);

	if (atomic_inc_return(&object->ia->object_count) <= KDAPL_MAX_OBJECTS)
		object->handle = kdapl_handle_reserve();
	else
		pr_warn_ratelimited("%s: %s has too many objects\n", ia->hca.name, ia->owner);
	if (object->handle)
		return object;
	kdapl_object_put(object);
	return NULL;
}

static void object_release(struct kref *ref)
{
	struct kdapl_object *object = container_of(ref, struct kdapl_object, ref);
	struct kdapl_object *ia = &object->ia->object;

	atomic_dec(&object->ia->object_count);
	if (ia != object)
		kdapl_object_put(ia);
	kfree_rcu(object, rcu);
}

void kdapl_object_put(struct kdapl_object *object)
{
	kref_put(&object->ref, object_release);
}

/* Ends an object that is in no list. Any context. */
void kdapl_object_discard(struct kdapl_object *object)
{
	kdapl_handle_release(object->handle);
	kdapl_object_put(object);
}

void kdapl_object_publish_locked(struct kdapl_object *object)
{
	lockdep_assert_held(&object->ia->lock);

	list_add_tail_rcu(&object->link, &object->ia->objects[object->type]);
	kdapl_handle_publish(&object->handle);
}

DAT_HANDLE kdapl_object_publish(struct kdapl_object *object)
{
	spin_lock_irq(&object->ia->lock);
	kdapl_object_publish_locked(object);
	spin_unlock_irq(&object->ia->lock);
	return object->handle;
}

/* For an object that the consumer is not to find */
void kdapl_object_list(struct kdapl_object *object)
{
	spin_lock_irq(&object->ia->lock);
	list_add_tail_rcu(&object->link, &object->ia->objects[object->type]);
	spin_unlock_irq(&object->ia->lock);
}

void kdapl_object_unlist(struct kdapl_object *object)
{
	spin_lock_irq(&object->ia->lock);
	list_del_init(&object->link);
	spin_unlock_irq(&object->ia->lock);
}

void kdapl_object_remove(struct kdapl_object *object)
{
	kdapl_object_unlist(object);
	kdapl_object_discard(object);
}

/* Begins the free, unless @object has users and there is no @force. */
bool kdapl_object_mark_dying(struct kdapl_object *object, bool force)
{
	if (!force)
		return !atomic_cmpxchg(&object->users, 0, DYING);
	atomic_xchg(&object->users, DYING);
	return true;
}

/*
 * An upcall is going to name @object. Either a later kdapl_object_dying() is
 * true, or the free waits for kdapl_object_unpin(). The IA's close waits too.
 */
void kdapl_object_pin(struct kdapl_object *object, bool may_sleep)
{
	atomic_inc(&object->upcalls[may_sleep]);
	atomic_inc(&object->ia->object.upcalls[may_sleep]);
	/* Pairs with the exchange in kdapl_object_mark_dying(). */
	smp_mb__after_atomic();
}

static void object_put_pin(atomic_t *upcalls)
{
	if (atomic_dec_and_test(upcalls))
		wake_up_var(upcalls);
}

void kdapl_object_unpin(struct kdapl_object *object, bool may_sleep)
{
	object_put_pin(&object->upcalls[may_sleep]);
	object_put_pin(&object->ia->object.upcalls[may_sleep]);
}

/*
 * For a dying object, without ia->mutex. Called from an upcall, it skips the
 * upcalls that may sleep: two of those could wait for each other.
 */
void kdapl_object_await_upcalls(struct kdapl_object *object)
{
	atomic_t *atomic = &object->upcalls[false], *sleeping = &object->upcalls[true];

	wait_var_event(atomic, !atomic_read_acquire(atomic));
	if (atomic_read_acquire(sleeping) && !kdapl_in_upcall())
		wait_var_event(sleeping, !atomic_read_acquire(sleeping));
}

void *kdapl_object_find_in(struct kdapl_ia *ia, DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	struct kdapl_object *object;

	rcu_read_lock();
	object = kdapl_object_find(handle, type);
	if (object && (object->ia != ia || kdapl_object_dying(object)))
		object = NULL;
	rcu_read_unlock();
	return object;
}

void *kdapl_object_enter(DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	struct kdapl_object *object;

	might_sleep();
	object = kdapl_object_get_by_handle(handle, type);
	if (!object)
		return NULL;

	/* Checked before taking ia->mutex too, since a close holds that for long. */
	if (!kdapl_object_or_ia_dying(object)) {
		kdapl_ia_lock(object->ia);
		kdapl_ia_cleanup(object->ia);
		if (kdapl_object_find_in(object->ia, handle, type) &&
		    !kdapl_object_or_ia_dying(object)) {
			atomic_inc(&object->ia->calls);
			return object;
		}
		kdapl_ia_unlock(object->ia);
	}
	kdapl_object_put(object);
	return NULL;
}

/* Undoes kdapl_enter(). Most calls run it on return, through __free(kdapl_leave). */
void kdapl_object_leave(struct kdapl_object *object)
{
	if (atomic_dec_and_test(&object->ia->calls))
		wake_up_var(&object->ia->calls);
	kdapl_ia_unlock(object->ia);
	kdapl_object_put(object);
}

DAT_RETURN dat_get_handle_type(DAT_HANDLE dat_handle, DAT_HANDLE_TYPE *type)
{
	guard(rcu)();
	const struct kdapl_object *object = kdapl_handle_find(dat_handle);

	if (!object)
		return kdapl_result(FAILURE(INVALID_HANDLE));
	if (!type)
		return kdapl_result(BAD_ARG(2));
	*type = object->type;
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_get_handle_type);

DAT_RETURN dat_set_consumer_context(DAT_HANDLE dat_handle, DAT_CONTEXT context)
{
	guard(rcu)();
	struct kdapl_object *object = kdapl_handle_find(dat_handle);

	if (!object)
		return kdapl_result(FAILURE(INVALID_HANDLE));
	atomic64_set_release(&object->consumer_context, context.as_64);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_set_consumer_context);

DAT_RETURN dat_get_consumer_context(DAT_HANDLE dat_handle, DAT_CONTEXT *context)
{
	guard(rcu)();
	struct kdapl_object *object = kdapl_handle_find(dat_handle);

	if (!object)
		return kdapl_result(FAILURE(INVALID_HANDLE));
	if (!context)
		return kdapl_result(BAD_ARG(2));
	context->as_64 = atomic64_read_acquire(&object->consumer_context);
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_get_consumer_context);
