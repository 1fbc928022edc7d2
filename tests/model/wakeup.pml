/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The loop and the poller of one EVD with one CQ. An inline that has the name of
 * a C function in cno/, evd/ or dapl/ stands for it; change the two together.
 *
 * Spin tries every order of the steps of the actors at the end of this file.
 * Work on data that the EVD's lock guards is merged into the neighbouring step.
 * Memory is sequentially consistent, so the barriers are taken for granted.
 * An event is its index in the ring, which has no backlog, and all events notify.
 * An upcall counts as running from its claim until the next claim or the loop's
 * next lock, so one that is claimed may really begin at any time in between.
 *
 * Define CONTEXT, and the bounds: COMPLETIONS by the device, CALLS that do not
 * sleep, and BAD_ARMS, which fail or report missed events when there are none.
 */

#define SOFTIRQ		1
#define PROCESS		2
#define POLLED		3

/* KDAPL_CNO_BUDGET, and so the longest batch */
#ifndef BUDGET
#define BUDGET		2
#endif

/* In cno->pending */
#define UPCALLS_BIT	1
#define CQ_BIT		2

/* What the last step of an inline releases; a step of its own would only add states. */
#define NOTHING		0
#define LOCK		1
#define RCU		2

#define min(a, b)	((a) < (b) -> (a) : (b))
#define max(a, b)	((a) > (b) -> (a) : (b))

mtype = { DISABLE, SINGLE_INSTANCE, NOTIFY, TEARDOWN, POLL };

/* The device */
byte cq, bad_arms = BAD_ARMS;
bool armed = true, interrupt_raised;

/* The kernel. For a work item, "scheduled" is its pending bit. */
bool scheduled, listed, timer_pending, timer_running;
byte readers, awaited_readers;

/* The CNO. upcalls_on is cno->enabled, a word that Spin keeps for itself. */
bool triggered, upcalls_on = true, closed, caller;
mtype policy = SINGLE_INSTANCE;
byte pending;
short nr_works;

/* The ring. Here all of the oldest that are suspect are withdrawn. */
byte first, count, suspect;

/* The EVD */
bool locked, reachable = true, has_cq = true, cq_has_owner = true;
byte users, batch_size;
short batch_remaining;
/* Somebody sleeps on evd->progress, or on cno->nr_works. */
bool asleep, awaiting_works;
/* kdapl_evd_wait_upcall() has yet to see evd->upcalls move. */
bool awaiting_upcall;

/* Only the assertions read these. */
byte running_upcalls;
/* The oldest event that has not been claimed, dequeued or dropped */
byte next_event;
/* A change of policy, a close or a withdrawal has come since the loop dropped the lock. */
bool overtaken;
/* An event arrived, or INVOC_ANY was asked for, and upcalls have been on since. */
bool owed;
bool teardown_returned, free_returned, memory_freed, owner_returned;

/* The assertions */

inline touch() {
	assert(!memory_freed)
}

/* Each event goes to the consumer once and in order, unless it is withdrawn. */
inline deliver(index) {
	assert(index == next_event);
	assert(!suspect);
	next_event++
}

inline check_upcall() {
	assert(running_upcalls == 1);
	assert(!teardown_returned);
	assert(!free_returned)
}

/* Of the upcalls that are overtaken, only the one already claimed may begin. */
inline check_claim() {
	check_upcall();
	assert(!overtaken);
	assert(upcalls_on)
}

/* The kernel's primitives */

inline spin_lock() {
	!locked -> locked = true; touch()
}

/* While no upcall holds an index, the events are numbered anew, which saves states. */
inline spin_unlock() {
	next_event = next_event - (caller -> 0 : first);
	first = (caller -> first : 0);
	locked = false
}

inline rcu_read_lock() {
	readers = readers | 1 << _pid
}

inline rcu_read_unlock() {
	readers = readers & ~(1 << _pid);
	awaited_readers = awaited_readers & readers
}

inline synchronize_rcu() {
	atomic { awaited_readers = readers; !awaited_readers }
}

inline release(what) {
	d_step {
		if
		:: (what) & LOCK -> spin_unlock()
		:: else
		fi;
		if
		:: (what) & RCU -> rcu_read_unlock()
		:: else
		fi
	}
}

inline irq_poll_sched() {
	touch();
	listed = listed || !scheduled;
	scheduled = true
}

/* cno/cno.c */

#define kdapl_cno_due		(triggered && upcalls_on && !caller)
#define kdapl_cno_delivers	(upcalls_on && policy != NOTIFY && CONTEXT != POLLED)

/* It can be chosen only if @condition holds. The work is counted after it is queued. */
inline kdapl_cno_schedule(condition, which, held) {
#if CONTEXT == POLLED
	atomic { condition -> touch(); release(held) }
#else
	atomic { condition -> touch(); pending = pending | which };
#if CONTEXT == SOFTIRQ
	atomic { irq_poll_sched(); release(held) }
#else
	if
	:: atomic { !scheduled -> touch(); scheduled = true };
		atomic { touch(); nr_works++; release(held) }
	:: atomic { scheduled -> touch(); release(held) }
	fi
#endif
#endif
}

inline kdapl_cno_set_policy(new_policy) {
	triggered = triggered && upcalls_on;
	policy = new_policy;
	upcalls_on = !closed && policy != DISABLE && policy != POLL && policy != TEARDOWN;

	overtaken = caller;
	owed = owed && upcalls_on;
	teardown_returned = teardown_returned && !upcalls_on
}

/* It leaves the caller's loop if it returns true. The first choice is cancel_work(). */
inline cno_work_stopped() {
	if
	:: atomic { scheduled -> scheduled = false }; nr_works--
	:: !scheduled
	fi;
	if
	:: atomic { !nr_works -> awaiting_works = false; break }
	:: nr_works
	fi
}

inline kdapl_cno_destroy() {
#if CONTEXT == SOFTIRQ
	/* irq_poll_disable() */
	atomic { !scheduled -> scheduled = true }
#elif CONTEXT == PROCESS
	/* wait_var_event() */
	do
	:: awaiting_works = true; cno_work_stopped(); !awaiting_works
	od
#else
	skip
#endif
}

/* evd/ring.c */

inline kdapl_ring_skip(entries) {
	first = first + (entries);
	count = count - (entries)
}

inline kdapl_ring_trim(steps) {
	next_event = next_event + steps;
	kdapl_ring_skip(steps);
	suspect = suspect - steps
}

/* evd/evd.c */

inline kdapl_evd_cancel_batch() {
	batch_remaining = max(batch_remaining, 0);
	kdapl_ring_skip(batch_size - batch_remaining);
	batch_remaining = 0;
	triggered = count > 0;
	batch_size = 0
}

inline kdapl_evd_lock() {
	d_step {
		spin_lock();
		if
		:: batch_size -> kdapl_evd_cancel_batch()
		:: else
		fi
	}
}

inline kdapl_evd_unlock(also) {
	if
	:: kdapl_cno_schedule(kdapl_cno_due, UPCALLS_BIT, LOCK | also)
	:: atomic { !kdapl_cno_due -> release(LOCK | also) }
	fi
}

inline kdapl_evd_wake_waiters() {
	asleep = false
}

/* Of all events or of the oldest. A long ring is not rid of them at once. */
inline kdapl_evd_withdraw() {
	if
	:: suspect = count
	:: count > 1 && !suspect -> suspect = 1
	fi;
	if
	:: kdapl_ring_trim(suspect)
	:: suspect
	fi;
	kdapl_evd_wake_waiters();
	overtaken = caller
}

/* The caller has set asleep, which is prepare_to_wait(). */
inline evd_sleep() {
	kdapl_evd_unlock(NOTHING);
	atomic { !asleep && !locked -> kdapl_evd_lock() }
}

inline kdapl_evd_wait_upcall() {
	atomic { kdapl_evd_lock(); awaiting_upcall = true };
	do
	:: atomic { caller && awaiting_upcall -> asleep = true }; evd_sleep()
	:: atomic { !caller || !awaiting_upcall -> awaiting_upcall = false; break }
	od;
	kdapl_evd_unlock(NOTHING)
}

/* All events name the handle, even later ones. */
inline kdapl_evd_drain() {
	kdapl_evd_lock();
	do
	:: atomic { kdapl_cno_delivers && count -> triggered = true; asleep = true }; evd_sleep()
	:: !kdapl_cno_delivers || !count -> break
	od;
	kdapl_evd_unlock(NOTHING);
	kdapl_evd_wait_upcall()
}

inline kdapl_evd_close() {
	atomic {
		kdapl_evd_lock(); closed = true;
		kdapl_cno_set_policy(TEARDOWN);
		kdapl_evd_wake_waiters()
	};
	kdapl_evd_unlock(NOTHING)
}

inline kdapl_evd_destroy() {
	/* timer_delete_sync() */
	atomic { !timer_running -> timer_pending = false };
	kdapl_cno_destroy()
}

/* evd/cq_set.c */

inline kdapl_cq_set_schedule() {
	if
	:: kdapl_cno_schedule(has_cq, CQ_BIT, NOTHING)
	:: !has_cq
	fi
}

inline kdapl_cq_set_close() {
	atomic { kdapl_evd_lock(); has_cq = false };
	kdapl_evd_unlock(NOTHING);
	cq_has_owner = false
}

/* evd/loop.c */

inline evd_poll_cq(limit) {
	reaped = min(cq, limit);
	cq = cq - reaped;
	count = count + reaped;
	triggered = triggered || reaped
}

/* Its result is in unfinished. */
inline evd_drain_and_arm() {
	do
	:: atomic {
			evd_poll_cq(BUDGET - spent);
			spent = spent + (reaped -> reaped : 1);
			reaped = 0;
			if
			:: spent == BUDGET -> unfinished = true; spent = 0; break
			:: else
			fi
		};
		atomic {
			if
			:: !cq -> armed = true; spent = 0; break
			/* A device that reports missed events may or may not have armed. */
			:: cq -> armed = true
			:: cq
			:: bad_arms -> bad_arms--
			:: bad_arms -> bad_arms--; timer_pending = true; spent = 0; break
			fi
		}
	od
}

inline kdapl_evd_drain_cqs() {
	evd_poll_cq((has_cq -> BUDGET : 0));
	reaped = 0
}

inline evd_take() {
	deliver(first);
	kdapl_ring_skip(1)
}

/* The end of a round of evd_dispatch(), whose loop it may leave */
inline end_round(made) {
	awaiting_upcall = awaiting_upcall && !made;
	kdapl_evd_wake_waiters();
	overtaken = false;
	if
	:: made && done < BUDGET && triggered && upcalls_on
	:: else -> caller = false; done = 0; break
	fi
}

inline begin_upcall() {
	caller = true;
	done++;
	running_upcalls++;
	check_claim();
	locked = false
}

inline end_upcall() {
	check_upcall();
	running_upcalls--;
	end_round(true)
}

inline evd_upcall_batch() {
	atomic {
		count > 1 && policy != NOTIFY && !suspect ->
		batch_size = min(count, BUDGET - done);
		batch_remaining = batch_size - 1;
		event = first;
		deliver(event);
		begin_upcall()
	};
	do
	:: atomic {
			batch_remaining--;
			if
			:: batch_remaining >= 0 -> check_claim(); done++; event++; deliver(event)
			:: else -> event = 0; break
			fi
		}
	od;
	/* Nobody reads the counter before the next batch, so zeroing it only saves states. */
	atomic { kdapl_evd_lock(); batch_remaining = 0; end_upcall() }
}

/* It can be chosen where a batch can, since the ring may not be plain. */
inline evd_upcall_one() {
	atomic {
		if
		:: policy == NOTIFY -> triggered = false; owed = false
		/* A break for interrupts */
		:: policy != NOTIFY && suspect -> kdapl_ring_trim(1); end_round(false)
		:: policy != NOTIFY ->
			kdapl_ring_trim(suspect);
			if
			:: count -> evd_take(); triggered = count > 0
			:: else -> triggered = false; end_round(false)
			fi
		fi;
		begin_upcall()
	};
	atomic { spin_lock(); end_upcall() }
}

inline evd_dispatch() {
	if
	:: !kdapl_cno_due
	:: else ->
		do
		:: evd_upcall_batch()
		:: evd_upcall_one()
		od
	fi
}

#define must_drain	(has_cq && cq_pending && policy != POLL)

/* With the poller's xchg() of the pending bits */
inline kdapl_evd_loop() {
	atomic { touch(); cq_pending = (pending & CQ_BIT) != 0; pending = 0 };
	if
	:: atomic { !locked && must_drain -> kdapl_evd_lock(); cq_pending = false };
		evd_drain_and_arm();
		if
		:: kdapl_cno_schedule(unfinished, CQ_BIT, NOTHING); unfinished = false
		:: !unfinished
		fi
	:: atomic { !locked && !must_drain -> kdapl_evd_lock(); cq_pending = false }
	fi;
	evd_dispatch();
	kdapl_evd_unlock(NOTHING)
}

/* One round of it */
inline kdapl_evd_poll() {
	atomic { kdapl_evd_lock(); kdapl_evd_drain_cqs() };
	evd_dispatch();
	release(LOCK)
}

/* Unless the ring is empty, it depends on where the last poll ended. */
inline evd_prepare_to_take() {
	kdapl_ring_trim(suspect);
	if
	:: kdapl_evd_drain_cqs()
	:: count
	fi
}

/* This and the next are the parts under the lock. */
inline kdapl_evd_dequeue() {
	evd_prepare_to_take();
	if
	:: count -> evd_take()
	:: else
	fi;
	kdapl_evd_wake_waiters()
}

inline kdapl_evd_set_upcall(new_policy, deliver_queued) {
	if
	:: policy == POLL ->
		evd_poll_cq((has_cq && !deliver_queued -> COMPLETIONS : 0));
		reaped = 0;
		kdapl_cq_set_schedule()
	:: else
	fi;
	kdapl_cno_set_policy(new_policy);
	kdapl_evd_wake_waiters();
	if
	:: deliver_queued ->
		evd_prepare_to_take();
		triggered = triggered || count;
		owed = upcalls_on
	:: else
	fi
}

/* The pollers of cno/cno.c */

inline cno_softirq_poller() {
	kdapl_evd_loop();
	/* irq_poll_complete() */
	atomic { touch(); scheduled = false };
	if
	:: pending -> atomic { irq_poll_sched(); rcu_read_unlock() }
	:: atomic { !pending -> touch(); rcu_read_unlock() }
	fi
}

inline cno_process_poller() {
	kdapl_evd_loop();
	atomic { rcu_read_lock(); touch(); nr_works-- };
	atomic { touch(); awaiting_works = awaiting_works && !closed; rcu_read_unlock() }
}

/* dapl/ */

inline evd_free() {
	kdapl_evd_close();
	kdapl_evd_wait_upcall(); free_returned = true;

	reachable = false;
	kdapl_cq_set_close();
	synchronize_rcu();

	kdapl_evd_destroy();
	/* The last reference is put, and kfree_rcu() follows. */
	!users;
	synchronize_rcu(); memory_freed = true
}

/* The actors */

active [2] proctype cpu() {
	byte spent, reaped, done, event;
	bool cq_pending, unfinished;

#if CONTEXT == SOFTIRQ
	do
	/* A softirq is an RCU reader. The CPUs are alike, so the first idle one runs it. */
	:: atomic { listed && (!_pid || readers & 1) -> listed = false; rcu_read_lock() };
		cno_softirq_poller()
	od
#elif CONTEXT == PROCESS
	do
	/* A work item never runs on two CPUs at once, so one will do. */
	:: atomic { scheduled && !_pid -> scheduled = false };
		cno_process_poller()
	od
#else
	atomic { reachable -> users++ };
	kdapl_evd_poll();
	users--
#endif
}

/* It may stop at any point, so nothing can count on a later completion. */
active proctype device() {
	byte left = COMPLETIONS;

	do
	:: atomic {
			left -> left--;
			cq++;
			interrupt_raised = interrupt_raised || armed;
			armed = false;
			owed = owed || upcalls_on
		}
	:: atomic { left -> left = 0 }
	od
}

active proctype evd_cq_completed() {
	do
	:: atomic { interrupt_raised && cq_has_owner -> interrupt_raised = false; rcu_read_lock() };
		kdapl_cno_schedule(true, CQ_BIT, RCU)
	od
}

active proctype cq_set_retry_arming() {
	do
	:: atomic { timer_pending -> timer_pending = false; timer_running = true };
		kdapl_evd_lock();
		kdapl_cq_set_schedule();
		kdapl_evd_unlock(NOTHING);
		timer_running = false
	od
}

/* The calls that do not sleep, whether from an upcall or from another thread */
active proctype consumer() {
	byte left = CALLS, reaped;
	mtype wanted;
	bool any;

	do
	:: atomic { left && reachable -> left--; rcu_read_lock() };
		atomic {
			if
			/* A software or connection event */
			:: kdapl_evd_lock(); count++; triggered = true; owed = owed || upcalls_on
			:: kdapl_evd_lock(); kdapl_evd_dequeue()
			:: kdapl_evd_lock(); kdapl_evd_withdraw()
			/* dat_evd_modify_upcall(), with INVOC_NEW or INVOC_ANY */
			:: kdapl_evd_lock();
				if
				:: wanted = DISABLE
				:: wanted = POLL
				:: wanted = SINGLE_INSTANCE
				:: wanted = NOTIFY
				fi;
				if
				:: any = false
				:: any = true
				fi;
				kdapl_evd_set_upcall(wanted, any);
				wanted = 0;
				any = false
			fi
		};
		kdapl_evd_unlock(RCU)
	:: atomic { left -> left = 0 }
	od
}

/* One of the calls that sleep, or none */
active proctype owner() {
	byte reaped;

	if
	:: true
	:: kdapl_evd_drain()
	:: atomic { kdapl_evd_lock(); kdapl_evd_set_upcall(TEARDOWN, false) };
		kdapl_evd_unlock(NOTHING);
		kdapl_evd_wait_upcall(); teardown_returned = policy == TEARDOWN
	:: evd_free()
	fi;
	owner_returned = true
}

/* Runs when nothing else can. */
active proctype judge() {
	byte reaped, done, event;
	bool stranded;

	timeout;
	assert(owner_returned);
#if CONTEXT == POLLED
	do
	:: !closed && (cq || triggered && upcalls_on) -> kdapl_evd_poll()
	:: else -> break
	od;
#endif
	atomic {
		/* All that has left the ring was delivered or withdrawn, and nothing else was. */
		assert(first == next_event);
		assert(!nr_works);
		stranded = !closed && (cq && policy != POLL || owed && count);
		assert(!stranded)
	}
}
