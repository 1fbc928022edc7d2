// SPDX-License-Identifier: GPL-2.0-only
/* Each stalled_NAME() takes the place of the kernel's NAME() in kdapl.ko. */
#include <linux/hash.h>
#include <linux/irq_poll.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/wait_bit.h>
#include <rdma/rdma_cm.h>

#include "parts.h"

#define CANCEL_BITS	8

/* The item whose pending bit this CPU has borrowed */
static DEFINE_PER_CPU(struct work_struct *, borrowed);
static atomic_t cancels[1 << CANCEL_BITS];

static void pass(struct stall_visit *visit, enum stall_point point)
{
	visit->point = point;
	stall_by_name(visit);
	stall_at_random(visit);
}

#define PASS(point)	pass(&(struct stall_visit){ .caller = _RET_IP_ }, point)

/* The item may be gone by the second point, so its function is noted at once. */
#define WORK_VISIT(queue, item)	{ .caller = _RET_IP_, queue, item, (item)->func }

/* The declaration has the compiler check the definition against the kernel's. */
#define STAND_IN(name)			\
	typeof(name) stalled_##name;	\
	EXPORT_SYMBOL_GPL(stalled_##name)

static atomic_t *cancels_of(struct work_struct *work)
{
	return &cancels[hash_ptr(work, CANCEL_BITS)];
}

/*
 * The kernel sets the pending bit and then links the item, with interrupts off.
 * To stall in between, this takes the bit itself and gives it back for the real
 * call. Should another thread's queue_work() take it then, the item runs all the
 * same. A cancel must not get it, since the real one would wait for the linking.
 */
STAND_IN(queue_work_on);
bool stalled_queue_work_on(int cpu, struct workqueue_struct *wq, struct work_struct *work)
{
	struct stall_visit visit = WORK_VISIT(wq, work);
	unsigned long flags;
	bool queued;

	local_irq_save(flags);
	/* Either we see the cancel, or stalled_cancel_work_sync() sees us. */
	smp_store_mb(*this_cpu_ptr(&borrowed), work);
	if (!atomic_read(cancels_of(work)) &&
	    !test_and_set_bit(WORK_STRUCT_PENDING_BIT, work_data_bits(work))) {
		pass(&visit, STALL_QUEUE);
		clear_bit_unlock(WORK_STRUCT_PENDING_BIT, work_data_bits(work));
	}
	queued = queue_work_on(cpu, wq, work);
	/* Pairs with stalled_cancel_work_sync(). */
	smp_store_release(this_cpu_ptr(&borrowed), NULL);
	local_irq_restore(flags);

	pass(&visit, STALL_QUEUED);
	return queued;
}

STAND_IN(cancel_work_sync);
bool stalled_cancel_work_sync(struct work_struct *work)
{
	struct stall_visit visit = WORK_VISIT(NULL, work);
	bool pending;
	int cpu;

	pass(&visit, STALL_FLUSH);
	atomic_inc(cancels_of(work));
	/* Pairs with stalled_queue_work_on(). */
	smp_mb__after_atomic();
	for_each_possible_cpu(cpu)
		smp_cond_load_acquire(per_cpu_ptr(&borrowed, cpu), VAL != work);
	pending = cancel_work_sync(work);
	atomic_dec_return_release(cancels_of(work));
	pass(&visit, STALL_FLUSHED);
	return pending;
}

STAND_IN(flush_work);
bool stalled_flush_work(struct work_struct *work)
{
	struct stall_visit visit = WORK_VISIT(NULL, work);
	bool waited;

	pass(&visit, STALL_FLUSH);
	waited = flush_work(work);
	pass(&visit, STALL_FLUSHED);
	return waited;
}

#define SIGNAL(name, type)			\
	STAND_IN(name);				\
	void stalled_##name(type object)	\
	{					\
		PASS(STALL_SIGNAL);		\
		name(object);			\
		PASS(STALL_SIGNALLED);		\
	}

SIGNAL(complete, struct completion *)
SIGNAL(complete_all, struct completion *)
SIGNAL(wake_up_var, void *)
SIGNAL(irq_poll_sched, struct irq_poll *)
SIGNAL(irq_poll_complete, struct irq_poll *)

STAND_IN(__wake_up);
int stalled___wake_up(struct wait_queue_head *head, unsigned int mode, int count, void *key)
{
	int woken;

	PASS(STALL_SIGNAL);
	woken = __wake_up(head, mode, count, key);
	PASS(STALL_SIGNALLED);
	return woken;
}

STAND_IN(mod_timer);
int stalled_mod_timer(struct timer_list *timer, unsigned long expires)
{
	int pending;

	PASS(STALL_SIGNAL);
	pending = mod_timer(timer, expires);
	PASS(STALL_SIGNALLED);
	return pending;
}

STAND_IN(prepare_to_wait_event);
long stalled_prepare_to_wait_event(struct wait_queue_head *head, struct wait_queue_entry *entry,
				   int state)
{
	PASS(STALL_WAIT);
	return prepare_to_wait_event(head, entry, state);
}

#define BEFORE(name, type, point)		\
	STAND_IN(name);				\
	void stalled_##name(type lock)		\
	{					\
		PASS(point);			\
		name(lock);			\
	}

#define AFTER(name, type, point)		\
	STAND_IN(name);				\
	void stalled_##name(type lock)		\
	{					\
		name(lock);			\
		PASS(point);			\
	}

AFTER(mutex_unlock, struct mutex *, STALL_MUTEX_UNLOCK)
AFTER(rdma_unlock_handler, struct rdma_cm_id *, STALL_CM_UNLOCK)
#ifdef CONFIG_PREEMPT_RT
BEFORE(rt_spin_lock, spinlock_t *, STALL_LOCK)
AFTER(rt_spin_unlock, spinlock_t *, STALL_UNLOCK)
#endif
BEFORE(_raw_spin_lock, raw_spinlock_t *, STALL_LOCK)
BEFORE(_raw_spin_lock_irq, raw_spinlock_t *, STALL_LOCK)
#ifdef CONFIG_UNINLINE_SPIN_UNLOCK
AFTER(_raw_spin_unlock, raw_spinlock_t *, STALL_UNLOCK)
#endif
#ifndef CONFIG_INLINE_SPIN_UNLOCK_IRQ
AFTER(_raw_spin_unlock_irq, raw_spinlock_t *, STALL_UNLOCK)
#endif

STAND_IN(_raw_spin_lock_irqsave);
unsigned long stalled__raw_spin_lock_irqsave(raw_spinlock_t *lock)
{
	PASS(STALL_LOCK);
	return _raw_spin_lock_irqsave(lock);
}

STAND_IN(_raw_spin_unlock_irqrestore);
void stalled__raw_spin_unlock_irqrestore(raw_spinlock_t *lock, unsigned long flags)
{
	_raw_spin_unlock_irqrestore(lock, flags);
	PASS(STALL_UNLOCK);
}

#ifdef CONFIG_DEBUG_LOCK_ALLOC
STAND_IN(mutex_lock_nested);
void stalled_mutex_lock_nested(struct mutex *lock, unsigned int subclass)
{
	PASS(STALL_MUTEX_LOCK);
	mutex_lock_nested(lock, subclass);
}
#else
BEFORE(mutex_lock, struct mutex *, STALL_MUTEX_LOCK)
#endif

STAND_IN(synchronize_rcu);
void stalled_synchronize_rcu(void)
{
	PASS(STALL_GRACE_PERIOD);
	synchronize_rcu();
}

STAND_IN(kthread_create_on_node);
struct task_struct *stalled_kthread_create_on_node(int (*function)(void *data), void *data,
						   int node, const char *name, ...)
{
	struct task_struct *thread;
	va_list arguments;

	stall_by_name(&(struct stall_visit){ STALL_NEW_THREAD, _RET_IP_ });
	va_start(arguments, name);
	thread = kthread_create_on_node(function, data, node, "%pV",
					&(struct va_format){ name, &arguments });
	va_end(arguments);
	return thread;
}

MODULE_DESCRIPTION("Stalls for the tests of kDAPL");
MODULE_LICENSE("GPL");
