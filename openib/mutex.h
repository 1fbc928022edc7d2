/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KDAPL_OPENIB_MUTEX_H
#define KDAPL_OPENIB_MUTEX_H

#include <linux/mutex.h>
#include <linux/sched/mm.h>

/*
 * A mutex that a teardown or a reconnect may need. Writeback can be waiting for either,
 * so the holder's allocations start no I/O. Unlock nested ones in reverse order.
 */
struct kdapl_mutex {
	struct mutex mutex;	/* also guards @noio */
	unsigned int noio;
};

#define kdapl_mutex_init(lock)	mutex_init(&(lock)->mutex)

static inline void kdapl_mutex_lock(struct kdapl_mutex *lock)
{
	mutex_lock(&lock->mutex);
	lock->noio = memalloc_noio_save();
}

static inline void kdapl_mutex_unlock(struct kdapl_mutex *lock)
{
	memalloc_noio_restore(lock->noio);
	mutex_unlock(&lock->mutex);
}

#endif
