/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One EP's worker, those who kick it, and those who wait for its teardown. An inline
 * or macro that has the name of a C function in dapl/, openib/ or the kernel stands
 * for it; change the two together.
 *
 * Spin tries every order of the steps of the actors at the end of this file.
 * A locked section is one step, but for its kicks and the locks that it takes.
 * Memory is sequentially consistent, so the barriers are taken for granted.
 * Only requests have WQEs. One of them may invalidate the only key, which
 * starts out registered. Upcalls, SRQs, long syncs, probes and graceful disconnects
 * are left out.
 *
 * Define WAITERS as a sum of FREE, DRAIN and REMOVAL; HAS_EVD, without which there
 * are no posts and a flush does nothing; and the bound MOVES. A move is a post, a
 * disconnect, a new attempt, a completion, a refusal by the device, a hang-up, a
 * timeout, or a peer's invalidation of the key.
 */

#define FREE		1
#define DRAIN		2
#define REMOVAL		4

/* In inbox->events, where they begin with KDAPL_INBOX_ */
#define CQE_FAILED	1
#define DATA_ARRIVED	2
/* Only in fresh, where it stands for inbox->end */
#define END		4

mtype = { UNCONNECTED, CONNECTING, CONNECTED, DISCONNECTING, DISCONNECTED };
/* What the timer is set for */
mtype = { DEADLINE, PAUSE };

byte moves = MOVES;
bool peer_answers = true;

/* The kernel. A set of sleepers has the bits of the WAITERS. */
bool pending = true, linked = true, working, timer_running;
mtype timer;
byte inbox_sleepers, hold_sleepers;

bool ia_mutex, key_mutex, ep_lock, conn_lock, evd_lock, queue_lock;

/* The IA and the key. Once rebound, it has another serial than the WQE. */
bool gone, has_mr = true, reg_posted = true, rebound;
byte device_holds = 1;

/* The EP, whose first attempt has just begun */
mtype state = CONNECTING;
bool conn = true, late, dying, listed = true;

/* Its inbox */
bool inbox_end;
byte inbox_events;

/* Its connection. The last four are in conn->flags. */
bool has_callback = true, qp, handshaking, established, reported, ended;

/* Its queues. The last two are in queue->slow_flags. */
bool accepting, flushing, started, retry, attached, not_established, failed;
/* key_wqe is one more than the index of the WQE that invalidates the key, or 0. */
byte head, posted, tail, nr_to_flush, key_wqe;

/* Only the assertions read these. */
bool ep_freed, device_released, peer_reaches_memory = true;
/* What has come to the inbox since the attempt began */
byte fresh;
/* The connection that a drain found is still there. */
bool undrained;
byte returned;

inline touch() {
	assert(!ep_freed)
}

inline use_device() {
	assert(!device_released)
}

/* The kernel's primitives */

inline lock(which) {
	!which -> which = true
}

/* queue_work() sets the pending bit, and links the item only later. It clears @which. */
inline kdapl_inbox_kick(which) {
	if
	:: atomic { !pending -> touch(); pending = true };
		atomic { touch(); linked = true; which = false }
	:: atomic { pending -> touch(); which = false }
	fi
}

/* It pays no heed to the pending bit, and so only a mistake of the tests uses it. */
inline flush_work() {
	!linked && !working
}

/* It spins until a pending item is linked. Kicks are lost while it waits. */
inline cancel_work_sync() {
	atomic { !pending || linked -> pending = true; linked = false };
	atomic { !working -> pending = false }
}

inline timer_delete_sync() {
	atomic { !timer_running -> timer = 0 }
}

/* Reading the condition takes a lock, which is free when @readable holds. */
inline wait_var_event(waiter, sleepers, readable, condition) {
	do
	:: sleepers = sleepers | waiter;
		if
		:: atomic { readable && condition -> sleepers = sleepers & ~waiter; break }
		:: readable && !condition
		fi;
		!(sleepers & waiter)
	od
}

/* It reaches only those who have already joined the queue. */
inline wake_up_var(sleepers) {
	sleepers = 0
}

inline kdapl_inbox_wake_waiters() {
	wake_up_var(inbox_sleepers)
}

/* The key */

#define kdapl_key_needs_repair	(key_wqe > tail && reg_posted)

inline kdapl_key_drop_mr() {
	assert(!has_mr || !device_released);
	assert(!rebound || gone);
	has_mr = false
}

inline kdapl_mr_barrier() {
	peer_reaches_memory = peer_reaches_memory && has_mr
}

/* It releases the mutex. */
inline kdapl_key_replace_mr() {
	if
	:: !gone -> atomic { use_device(); has_mr = true }
	:: gone
	fi;
	atomic { reg_posted = false; key_mutex = false }
}

/* For a key that queue_next_key_to_repair() has found. It releases the mutex. */
inline repair_key() {
	if
	:: atomic { reg_posted && !rebound -> kdapl_key_drop_mr(); key_mutex = false };
		kdapl_mr_barrier();
		if
		:: atomic { !key_mutex && kdapl_key_needs_repair -> lock(key_mutex) };
			kdapl_key_replace_mr()
		:: !key_mutex && !kdapl_key_needs_repair
		fi
	:: atomic { !reg_posted || rebound -> key_mutex = false }
	fi
}

/* queue_next_key_to_repair() looks no further than the head that queue_get_pz() saw. */
#define key_is_found	(kdapl_key_needs_repair && key_wqe <= last)

inline kdapl_keys_repair() {
	if
	:: !queue_lock && head == tail
	:: atomic { !queue_lock && head != tail -> last = head };
		if
		:: atomic { !key_mutex && key_is_found -> last = 0; lock(key_mutex) }; repair_key()
		:: atomic { !key_mutex && !key_is_found -> last = 0 }
		fi
	fi
}

/* The queue */

inline queue_retire() {
	touch();
	tail++;
	/* That WQE's event says that the key is dead. */
	assert(tail != key_wqe || !peer_reaches_memory)
}

inline kdapl_queue_mark_for_flush() {
	posted = head;
	nr_to_flush = head - tail
}

inline flush_wqes() {
	do
	:: nr_to_flush && !(kdapl_key_needs_repair && key_wqe == tail + 1) ->
		queue_retire();
		nr_to_flush--
	:: else -> break
	od
}

#define can_flush	(!evd_lock && !queue_lock)
#define needs_worker	(kdapl_key_needs_repair && key_wqe <= tail + nr_to_flush)

/* The kick does without the queue's lock here, which only allows more orders. */
inline kdapl_queue_flush() {
#if HAS_EVD
	if
	:: atomic { can_flush && needs_worker -> lock(evd_lock); flush_wqes() };
		kdapl_inbox_kick(evd_lock)
	:: atomic { can_flush && !needs_worker -> flush_wqes() }
	fi;
	kdapl_inbox_wake_waiters()
#else
	skip
#endif
}

/* The device may say "not just now". */
inline kdapl_queue_submit(refused) {
	if
	:: use_device(); posted = head
	:: moves -> moves--; refused = true
	fi
}

inline kdapl_queue_submit_deferred() {
	!queue_lock -> retry = false;
	if
	:: started && posted != head -> kdapl_queue_submit(retry)
	:: else
	fi
}

/* The EP's state */

/* This and the next lack their kicks, which the callers add. */
inline kdapl_inbox_post(what) {
	touch();
	inbox_events = inbox_events | what;
	fresh = fresh | what
}

inline kdapl_inbox_end_conn() {
	touch();
	inbox_end = true;
	fresh = fresh | END
}

/* This and the next are for a step that has found the queue's lock free. */
inline kdapl_ep_update_queues() {
	accepting = HAS_EVD && !dying && (state == CONNECTED || state == DISCONNECTED);
	flushing = state == DISCONNECTED;
	if
	:: flushing -> kdapl_queue_mark_for_flush()
	:: else
	fi
}

inline kdapl_ep_set_state(next) {
	state = next;
	kdapl_ep_update_queues()
}

/* The next three release the EP's lock. */
inline kdapl_ep_abort() {
	atomic { !queue_lock -> kdapl_ep_set_state(DISCONNECTING); kdapl_inbox_end_conn() };
	kdapl_inbox_kick(ep_lock)
}

inline kdapl_ep_begin() {
	atomic {
		!queue_lock -> kdapl_ep_set_state(CONNECTING);
		fresh = 0;
		inbox_events = 0;
		inbox_end = false;
		device_holds++;
		conn = true;
		has_callback = true;
		peer_answers = true
	};
	kdapl_inbox_kick(ep_lock)
}

inline end_if_connected() {
	if
	:: atomic { conn -> kdapl_inbox_end_conn() }; kdapl_inbox_kick(ep_lock)
	:: atomic { !conn -> ep_lock = false }
	fi
}

/* The worker */

#define ep_is_handshaking	(handshaking && !reported)
#define must_report		(ep_is_handshaking && established)

inline act_on(what) {
	assert(fresh & what)
}

inline ep_connect_or_accept() {
	use_device();
	attached = HAS_EVD;
	not_established = true;
	qp = true;
	handshaking = true
}

inline ep_establish() {
	if
	:: atomic {
			!ep_lock && !queue_lock && state == CONNECTING ->
			kdapl_ep_set_state(CONNECTED)
		};
		atomic { !evd_lock -> reported = true; late = false; not_established = false }
	:: !ep_lock && state != CONNECTING
	fi
}

/* With its caller's test */
inline kdapl_conn_notify_established() {
	if
	:: ep_is_handshaking && inbox_events & DATA_ARRIVED ->
		act_on(DATA_ARRIVED);
		inbox_events = inbox_events & ~DATA_ARRIVED
	:: else
	fi
}

inline ep_advance() {
	if
	:: atomic { !handshaking && !ended && !evd_lock -> ep_connect_or_accept() }
	:: handshaking || ended
	fi;
	if
	:: atomic { must_report -> started = true }; ep_establish()
	:: atomic { !must_report -> kdapl_conn_notify_established() }
	fi;
	if
	:: reported && retry -> atomic { kdapl_queue_submit_deferred(); unsettled = retry }
	:: else
	fi
}

#define ep_conn_is_over	(inbox_end || !must_report && \
			 (ended || late || reported && inbox_events & CQE_FAILED))
/* The case in which ep_conn_is_over() itself ends the connection */
#define timed_out	(late && !inbox_end && !must_report && !ended)

inline ep_choose_end() {
	if
	:: inbox_end -> act_on(END)
	:: !inbox_end && !ended -> act_on(CQE_FAILED)
	:: else
	fi
}

/* The worker may reap the flushes itself, and is then its own kicker. */
inline ep_await_flush() {
	if
	:: atomic {
			!evd_lock && posted != tail && !failed -> lock(evd_lock);
			use_device();
			failed = true;
			kdapl_inbox_post(CQE_FAILED)
		};
		kdapl_inbox_kick(evd_lock)
	:: !evd_lock && (posted == tail || failed)
	fi
}

inline kdapl_conn_close() {
	atomic { !conn_lock -> has_callback = false; peer_answers = false };
	atomic { use_device(); qp = false; established = false; ended = false }
}

inline ep_detach_queue() {
	atomic { !evd_lock -> attached = false; not_established = false; failed = false }
}

inline kdapl_ia_release_device() {
	device_holds--;
	if
	:: !device_holds -> wake_up_var(hold_sleepers)
	:: else
	fi
}

inline ep_tear_down() {
	atomic { !queue_lock -> started = false; retry = false };
	ep_await_flush();
	kdapl_conn_close();
	ep_detach_queue();
	kdapl_keys_repair();

	atomic {
		!ep_lock && !queue_lock -> lock(ep_lock);
		touch();
		conn = false;
		undrained = false;
		kdapl_ep_set_state(DISCONNECTED)
	};
	kdapl_queue_flush();
	ep_lock = false;
	atomic { touch(); kdapl_ia_release_device() }; kdapl_inbox_wake_waiters()
}

/* The teardown reads none of these here, so clearing them early saves states. */
inline forget_attempt() {
	unsettled = false;
	handshaking = false;
	reported = false
}

inline ep_run_connection() {
	if
	:: inbox_end
	:: else -> ep_advance()
	fi;
	if
	::	if
		:: atomic { timed_out -> kdapl_inbox_end_conn(); forget_attempt() };
			kdapl_inbox_kick(late)
		:: atomic {
				ep_conn_is_over && !timed_out -> ep_choose_end();
				forget_attempt();
				late = false
			}
		fi;
		ep_tear_down()
	:: !ep_conn_is_over ->
		atomic {
			touch();
			timer = (unsettled -> PAUSE : (!reported -> DEADLINE : timer));
			unsettled = false
		}
	fi
}

inline ep_work() {
	atomic { !ep_lock -> touch(); has_conn = conn };
	do
	:: nr_to_flush -> kdapl_keys_repair(); kdapl_queue_flush()
	:: atomic { !nr_to_flush && has_conn -> has_conn = false }; ep_run_connection(); break
	:: !nr_to_flush && !has_conn -> break
	od
}

/* The waits */

#define ep_is_quiescent	(!(conn && inbox_end) && !nr_to_flush)

inline kdapl_ep_await_teardown(who) {
	if
	:: !ep_lock && ep_is_quiescent
	:: atomic { !ep_lock && !ep_is_quiescent -> ia_mutex = false };
		wait_var_event(who, inbox_sleepers, !ep_lock, ep_is_quiescent);
		atomic { lock(ia_mutex) }
	fi
}

inline ep_dismantle() {
	!ep_lock && !evd_lock;
	timer_delete_sync();
	cancel_work_sync()
}

inline kdapl_ep_device_gone() {
	atomic { lock(ep_lock); touch() };
	if
	:: atomic { state == UNCONNECTED && !queue_lock -> kdapl_ep_set_state(DISCONNECTED) };
		kdapl_queue_flush();
		ep_lock = false
	:: state != UNCONNECTED -> end_if_connected()
	fi
}

/* The actors */

/* An item never runs on two CPUs at once, but may be queued again while it runs. */
active proctype worker() {
	bool has_conn, unsettled;
	byte last;

	do
	:: atomic { linked -> linked = false; pending = false; working = true };
		ep_work();
		atomic { touch(); working = false }
	od
}

/* The handshake ends, or the peer hangs up. */
active proctype ep_conn_changed() {
	do
	:: atomic {
			if
			:: has_callback && !ended && moves -> moves--; ended = true
			:: qp && !ended && peer_answers -> peer_answers = false; established = true
			fi;
			lock(conn_lock)
		};
		kdapl_inbox_kick(conn_lock)
	od
}

#define can_complete	(moves && attached && !evd_lock && !failed)

/* Whoever polls the CQ. Completions outlast their QP. */
active proctype wc_complete() {
	do
	:: atomic {
			can_complete -> moves--;
			lock(evd_lock);
			if
			:: not_established -> kdapl_inbox_post(DATA_ARRIVED)
			:: failed = true; kdapl_inbox_post(CQE_FAILED)
			:: failed = true; kdapl_inbox_post(CQE_FAILED); kdapl_inbox_end_conn()
			fi
		};
		kdapl_inbox_kick(evd_lock)
	:: atomic {
			can_complete && posted != tail -> moves--;
			if
			:: key_wqe == tail + 1 -> reg_posted = false; peer_reaches_memory = false
			:: else
			fi;
			queue_retire()
		}
	od
}

active proctype ep_timer_fired() {
	do
	:: atomic {
			if
			:: timer == PAUSE
			:: timer == DEADLINE && moves -> moves--; late = ep_is_handshaking
			fi;
			timer = 0;
			timer_running = true
		};
		kdapl_inbox_kick(timer_running)
	od
}

/* Of a transfer, or of the key's invalidation */
active proctype kdapl_queue_end_post() {
	bool refused, flush;

	do
	:: atomic {
			moves && accepting && !queue_lock -> moves--;
			touch();
			head++;
			if
			:: !key_wqe && reg_posted -> key_wqe = head
			:: true
			fi;
			if
			:: started -> kdapl_queue_submit(refused); queue_lock = refused
			:: !started && flushing -> kdapl_queue_mark_for_flush(); flush = true
			:: else
			fi
		};
		if
		/* kdapl_queue_submit_failed() */
		:: atomic { refused -> refused = false; retry = true }; kdapl_inbox_kick(queue_lock)
		:: atomic { flush -> flush = false }; kdapl_queue_flush()
		:: !refused && !flush
		fi
	od
}

/* Its peer invalidates the key. Once the WQE has ended, it binds the key again. */
active proctype other_ep() {
	atomic {
		moves && kdapl_key_needs_repair && has_mr -> moves--;
		reg_posted = false;
		peer_reaches_memory = false
	};
	atomic { key_wqe <= tail && !gone -> rebound = true; reg_posted = true }
}

#define can_begin	(!ep_lock && !dying && !gone)

/* dat_ep_disconnect(), or dat_ep_reset() and a new attempt */
active proctype caller() {
	do
	:: atomic { moves && conn && !dying && !ep_lock -> moves--; lock(ep_lock) };
		kdapl_ep_abort()
	:: atomic {
			moves && state == DISCONNECTED && can_begin && !queue_lock -> moves--;
			kdapl_ep_set_state(UNCONNECTED)
		};
		if
		:: atomic { can_begin -> lock(ep_lock) }; kdapl_ep_begin()
		:: dying || gone
		fi
	od
}

/* All may stop at any point, so nothing can count on a later kick. */
active proctype silence() {
	do
	:: atomic { moves || peer_answers -> moves = 0; peer_answers = false }
	od
}

#if (WAITERS) & FREE
active proctype dat_ep_free() {
	/* kdapl_ep_mark_dying() */
	atomic {
		!ia_mutex && !ep_lock && !queue_lock -> lock(ia_mutex); lock(ep_lock);
		dying = true;
		kdapl_ep_update_queues()
	};
	end_if_connected();
	kdapl_ep_await_teardown(FREE);
	ep_dismantle();
	atomic {
		assert(!qp && !conn && tail == head);
		listed = false;
		ep_freed = true;
		ia_mutex = false;
		returned = returned | FREE
	}
}
#endif

#if (WAITERS) & DRAIN
active proctype dat_ep_drain() {
	byte goal;

	if
	:: atomic {
			!ia_mutex && !ep_lock && !dying -> lock(ia_mutex); lock(ep_lock);
			goal = head;
			undrained = conn
		};
		if
		:: conn -> kdapl_ep_abort()
		:: atomic { !conn -> ep_lock = false }
		fi;
		kdapl_ep_await_teardown(DRAIN);
		atomic {
			assert(!undrained && tail >= goal);
			goal = 0;
			ia_mutex = false;
			returned = returned | DRAIN
		}
	:: atomic { dying -> returned = returned | DRAIN }
	fi
}
#endif

#if (WAITERS) & REMOVAL
/* kdapl_ia_removing(), then kdapl_ia_removed() */
active proctype removal() {
	gone = true;
	if
	:: atomic { !ia_mutex && listed -> lock(ia_mutex) };
		kdapl_ep_device_gone();
		ia_mutex = false
	:: !ia_mutex && !listed
	fi;

	wait_var_event(REMOVAL, hold_sleepers, true, !device_holds);
	atomic { !ia_mutex && !key_mutex -> kdapl_key_drop_mr() };
	kdapl_mr_barrier();
	atomic {
		!ia_mutex -> reg_posted = false;
		assert(!qp && !attached && !has_mr);
		device_released = true;
		returned = returned | REMOVAL
	}
}
#endif

/* Runs when nothing else can. */
active proctype judge() {
	bool stranded;

	timeout;
	assert(returned == WAITERS);
	stranded = nr_to_flush || pending || working || started && posted != head ||
		   conn && (ep_conn_is_over || !handshaking || must_report);
	assert(!stranded)
}
