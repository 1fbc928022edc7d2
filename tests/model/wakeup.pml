/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The wake-up protocol of one EVD with one CQ. Each inline stands for the C
 * function of its name in cno/, evd/ or dapl/; change the two together.
 *
 * Spin tries every order of the steps of the actors at the end of this file.
 * Work on data that the EVD's lock guards is merged into the neighbouring step.
 * Memory is sequentially consistent, so the barriers are taken for granted.
 * Events are only counted, and all of them notify. Each is taken under the lock,
 * which is what kdapl_cno_settle() makes a run of upcalls amount to.
 *
 * Define CONTEXT, and the bounds: COMPLETIONS by the device, CALLS that do not
 * sleep, and BAD_ARMS, which fail or report missed events when there are none.
 */

#define SOFTIRQ		1
#define PROCESS		2
#define POLLED		3

#define BUDGET		2
#define UPCALLS_BIT	1
#define FEED_BIT	2

mtype = { DISABLE, SINGLE_INSTANCE, NOTIFY, TEARDOWN, POLL };

/* The device */
byte cq, bad_arms = BAD_ARMS;
bool armed = true, interrupt_raised;

/* The kernel. For a work item, "scheduled" is its pending bit. */
bool scheduled, listed, working, timer_pending, timer_running;
byte readers, awaited_readers;

/* The provider. upcalls_on is cno->enabled, a word that Spin keeps for itself. */
bool locked, triggered, upcalls_on = true, closed, dispatcher, asleep;
bool reachable = true, has_feed = true, watched = true;
mtype policy = SINGLE_INSTANCE;
byte ring, pending, users;
/* cno_wait() has yet to see cno->upcalls move. */
bool awaiting_upcall;

/* Only the assertions read these. */
byte running_upcalls;
/* An event arrived, or INVOC_ANY was asked for, and upcalls have been on since. */
bool owed;
bool teardown_returned, free_returned, memory_freed, owner_returned;

/* The kernel's primitives */

inline touch() {
	assert(!memory_freed)
}

inline lock() {
	!locked -> locked = true; touch()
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

/* One round of wait_event_lock_irq() */
inline sleep() {
	atomic { asleep = true; locked = false };
	atomic { !asleep && !locked -> lock() }
}

/* irq_poll_sched() or queue_work() */
inline start_poller() {
	touch();
#if CONTEXT != POLLED
	listed = listed || !scheduled;
	scheduled = true
#endif
}

/* irq_poll_disable() or cancel_work_sync() */
inline stop_poller() {
#if CONTEXT == SOFTIRQ
	atomic { !scheduled -> scheduled = true }
#else
	atomic { scheduled = true; listed = false };
	atomic { !working -> scheduled = false }
#endif
}

/* cno/: what others call */

/* This and start_poller() are the two steps of kdapl_cno_schedule(). */
inline set_pending(which) {
	atomic { touch(); pending = pending | (CONTEXT == POLLED -> 0 : which) }
}

/* It also ends the caller's RCU section, if there is one. */
inline cno_unlock() {
	if
	:: atomic { triggered && upcalls_on && !dispatcher -> set_pending(UPCALLS_BIT) };
		atomic { start_poller(); locked = false; rcu_read_unlock() }
	:: atomic { !triggered || !upcalls_on || dispatcher -> locked = false; rcu_read_unlock() }
	fi
}

inline cno_set_policy(new_policy) {
	triggered = triggered && upcalls_on;
	policy = new_policy;
	upcalls_on = !closed && policy != DISABLE && policy != POLL && policy != TEARDOWN;
	asleep = false;

	owed = owed && upcalls_on;
	teardown_returned = teardown_returned && !upcalls_on
}

inline cno_wait() {
	atomic { lock(); awaiting_upcall = true };
	do
	:: dispatcher && awaiting_upcall -> sleep()
	:: atomic { !dispatcher || !awaiting_upcall -> awaiting_upcall = false; break }
	od;
	locked = false
}

/* evd/ */

inline drain(limit) {
	reaped = (cq < limit -> cq : limit);
	cq = cq - reaped;
	ring = ring + reaped;
	triggered = triggered || reaped
}

inline drain_and_arm() {
	budget = BUDGET;
	do
	:: atomic {
			drain(budget);
			budget = budget - (reaped -> reaped : 1);
			reaped = 0;
			if
			:: !budget -> unfinished = FEED_BIT; break
			:: else
			fi
		};
		atomic {
			if
			:: !cq -> armed = true; budget = 0; break
			/* A device that reports missed events may or may not have armed. */
			:: cq -> armed = true
			:: cq
			:: bad_arms -> bad_arms--
			:: bad_arms -> bad_arms--; timer_pending = true; budget = 0; break
			fi
		}
	od
}

inline feeds_poll() {
	drain((has_feed -> BUDGET : 0));
	reaped = 0
}

/* Unless the ring is empty, it depends on where the last poll ended. */
inline prepare_to_take() {
	if
	:: feeds_poll()
	:: ring
	fi
}

/* The start of kdapl_evd_set_upcall() */
inline leave_poll_policy() {
	if
	:: policy == POLL && has_feed ->
		if
		:: drain(COMPLETIONS)
		:: true
		fi;
		reaped = 0;
		set_pending(FEED_BIT); start_poller()
	:: policy != POLL || !has_feed
	fi
}

inline evd_drain() {
	atomic { lock() };
	do
	:: upcalls_on && policy != NOTIFY && CONTEXT != POLLED && ring ->
		set_pending(UPCALLS_BIT);
		atomic { start_poller(); triggered = true };
		sleep()
	:: else -> break
	od;
	locked = false;
	cno_wait()
}

/* cno/: the poller */

inline check_upcall() {
	assert(running_upcalls == 1);
	assert(!teardown_returned);
	assert(!free_returned)
}

inline cno_dispatch() {
	if
	:: !triggered || !upcalls_on || dispatcher
	:: else ->
		do
		:: atomic {
				dispatcher = true;
				if
				:: policy == NOTIFY -> triggered = false; owed = false
				:: policy != NOTIFY && ring -> ring--; triggered = ring > 0
				/* -EAGAIN: it has only dropped withdrawn events. */
				:: policy != NOTIFY && ring ->
					ring--; asleep = false; dispatcher = false; done = 0; break
				:: else -> triggered = false; dispatcher = false; done = 0; break
				fi;
				locked = false;
				running_upcalls++;
				check_upcall()
			};
			atomic {
				lock();
				check_upcall();
				running_upcalls--;
				awaiting_upcall = false;
				asleep = false;
				done++;
				if
				:: done < BUDGET && triggered && upcalls_on
				:: else -> dispatcher = false; done = 0; break
				fi
			}
		od
	fi
}

inline cno_run() {
	atomic { touch(); taken = pending & FEED_BIT; pending = 0 };
	if
	:: atomic { !locked && has_feed && taken && policy != POLL -> lock(); taken = 0 };
		drain_and_arm()
	:: atomic { !locked && !(has_feed && taken && policy != POLL) -> lock(); taken = 0 }
	fi;
	cno_dispatch();
	atomic {
		unfinished = unfinished | (triggered && upcalls_on -> UPCALLS_BIT : 0);
		locked = false
	};
	atomic { touch(); pending = pending | unfinished; unfinished = 0 }
}

inline leave_poller() {
	touch();
	working = false;
	rcu_read_unlock()
}

inline recheck() {
	if
	:: pending -> atomic { start_poller(); leave_poller() }
	:: atomic { !pending -> leave_poller() }
	fi
}

inline evd_poll() {
	atomic { lock(); feeds_poll() };
	cno_dispatch();
	locked = false
}

/* dapl/ */

inline dat_evd_free() {
	atomic { lock(); closed = true; cno_set_policy(TEARDOWN); locked = false };
	cno_wait();
	free_returned = true;

	reachable = false;
	atomic { lock(); has_feed = false; locked = false };
	watched = false;
	synchronize_rcu();

	atomic { !timer_running -> timer_pending = false };
	stop_poller();
	/* The last reference is put, and kfree_rcu() follows. */
	!users;
	synchronize_rcu(); memory_freed = true
}

/* The actors */

active [2] proctype cpu() {
	byte taken, unfinished, budget, reaped, done;

#if CONTEXT == SOFTIRQ
	do
	/* A softirq is an RCU reader. The CPUs are alike, so the first idle one runs it. */
	:: atomic { listed && (!_pid || readers & 1) -> listed = false; rcu_read_lock() };
		cno_run();
		atomic { touch(); scheduled = false };
		recheck()
	od
#elif CONTEXT == PROCESS
	do
	/* A work item never runs on two CPUs at once, so one will do. */
	:: atomic { listed && !_pid -> listed = false; scheduled = false; working = true };
		cno_run();
		recheck()
	od
#else
	atomic { reachable -> users++ };
	evd_poll();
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

active proctype interrupt() {
	do
	:: atomic { interrupt_raised && watched -> interrupt_raised = false; rcu_read_lock() };
		set_pending(FEED_BIT);
		atomic { start_poller(); rcu_read_unlock() }
	od
}

active proctype retry_arming() {
	do
	:: atomic { timer_pending -> timer_pending = false; timer_running = true };
		atomic { lock() };
		if
		:: has_feed -> set_pending(FEED_BIT); atomic { start_poller() }
		:: else
		fi;
		cno_unlock();
		timer_running = false
	od
}

/* The calls that do not sleep, whether from an upcall or from another thread */
active proctype caller() {
	byte left = CALLS, reaped;

	do
	:: atomic { left && reachable -> left--; rcu_read_lock() };
		atomic {
			lock();
			if
			/* A software or connection event */
			:: ring++; triggered = true; owed = owed || upcalls_on
			/* dat_evd_dequeue(), or the dropping of a withdrawn event */
			:: prepare_to_take(); ring = (ring -> ring - 1 : 0); asleep = false
			/* dat_evd_modify_upcall(), with INVOC_NEW or INVOC_ANY */
			:: leave_poll_policy();
				if
				:: cno_set_policy(DISABLE)
				:: cno_set_policy(POLL)
				:: cno_set_policy(SINGLE_INSTANCE)
				:: cno_set_policy(NOTIFY)
				fi;
				if
				:: true
				:: prepare_to_take();
					triggered = triggered || ring;
					owed = upcalls_on
				fi
			fi
		};
		cno_unlock()
	:: atomic { left -> left = 0 }
	od
}

/* One of the calls that sleep, or none */
active proctype owner() {
	byte reaped;

	if
	:: true
	:: evd_drain()
	:: atomic { lock(); leave_poll_policy(); cno_set_policy(TEARDOWN); locked = false };
		cno_wait();
		teardown_returned = policy == TEARDOWN
	:: dat_evd_free()
	fi;
	owner_returned = true
}

/* Runs when nothing else can. */
active proctype judge() {
	byte reaped, done;
	bool stranded;

	timeout;
	assert(owner_returned);
#if CONTEXT == POLLED
	do
	:: !closed && (cq || triggered && upcalls_on) -> evd_poll()
	:: else -> break
	od;
#endif
	stranded = !closed && (cq && policy != POLL || owed && ring);
	assert(!stranded)
}
