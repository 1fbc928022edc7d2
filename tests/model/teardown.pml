/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One EP's worker, those who kick it, and those who wait for its teardown. Each
 * inline stands for the C function of its name in dapl/, openib/conn.c or the
 * kernel; change the two together.
 *
 * Spin tries every order of the steps of the actors at the end of this file.
 * A locked section is one step, but for its kicks and the locks that it takes.
 * Memory is sequentially consistent, so the barriers are taken for granted.
 * Only requests have records. One of them may invalidate the only key, which
 * starts out exposed. Upcalls, SRQs, long syncs, probes and graceful disconnects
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

/* In ep->news */
#define FLUSHING	1
#define DATA_ARRIVED	2
/* Only in fresh, where it stands for ep->cause */
#define CAUSE		4

mtype = { UNCONNECTED, CONNECTING, CONNECTED, DISCONNECTING, DISCONNECTED };
mtype = { NEW, OFFERED, ESTABLISHED };
/* What the timer is set for */
mtype = { DEADLINE, PAUSE };

byte moves = MOVES;
bool peer_answers = true;

/* The kernel. A set of sleepers has the bits of the WAITERS. */
bool pending = true, linked = true, working, timer_running;
mtype timer;
byte ep_sleepers, hold_sleepers;

bool ia_mutex, key_mutex, ep_lock, conn_lock, evd_lock, queue_lock;

/* The IA and the key. Once rebound, it has another serial than the record. */
bool gone, has_mr = true, exposed = true, rebound;
byte device_holds = 1;

/* The EP, whose first attempt has just begun */
mtype state = CONNECTING, phase = NEW;
bool conn = true, cause, late, retired, listed = true;
byte news;

/* Its connection */
bool owned = true, qp, established, ended;

/* Its queues. key_record is one more than the index of that record, or 0. */
bool accepting, flushing, started, retry, attached, gated, failed;
byte head, posted, tail, doomed, key_record;

/* Only the assertions read these. */
bool ep_freed, device_released, peer_reaches_memory = true;
/* The news that has come since the attempt began */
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

/* queue_work() sets the pending bit, and links the item only later. */
inline kick_and_unlock(which) {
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

/* The key */

#define needs_repair	(key_record > tail && exposed)

inline drop_mr() {
	assert(!has_mr || !device_released);
	assert(!rebound || gone);
	has_mr = false
}

inline mr_barrier() {
	peer_reaches_memory = peer_reaches_memory && has_mr
}

/* It releases the mutex. */
inline replace_mr() {
	if
	:: !gone -> atomic { use_device(); has_mr = true }
	:: gone
	fi;
	atomic { exposed = false; key_mutex = false }
}

/* For a key that next_doubted() has found. It releases the mutex. */
inline repair_key() {
	if
	:: atomic { exposed && !rebound -> drop_mr(); key_mutex = false };
		mr_barrier();
		if
		:: atomic { !key_mutex && needs_repair -> lock(key_mutex) }; replace_mr()
		:: !key_mutex && !needs_repair
		fi
	:: atomic { !exposed || rebound -> key_mutex = false }
	fi
}

/* next_doubted() looks no further than the head that get_zone() saw. */
#define is_doubted	(needs_repair && key_record <= last)

inline keys_repair() {
	if
	:: !queue_lock && head == tail
	:: atomic { !queue_lock && head != tail -> last = head };
		if
		:: atomic { !key_mutex && is_doubted -> last = 0; lock(key_mutex) }; repair_key()
		:: atomic { !key_mutex && !is_doubted -> last = 0 }
		fi
	fi
}

/* The queue */

inline retire() {
	touch();
	tail++;
	/* That record's event says that the key is dead. */
	assert(tail != key_record || !peer_reaches_memory)
}

inline queue_doom() {
	posted = head;
	doomed = head - tail
}

inline flush_records() {
	do
	:: doomed && !(needs_repair && key_record == tail + 1) -> retire(); doomed--
	:: else -> break
	od
}

#define can_flush	(!evd_lock && !queue_lock)
#define needs_worker	(needs_repair && key_record <= tail + doomed)

/* The kick does without the queue's lock here, which only allows more orders. */
inline queue_flush() {
#if HAS_EVD
	if
	:: atomic { can_flush && needs_worker -> lock(evd_lock); flush_records() };
		kick_and_unlock(evd_lock)
	:: atomic { can_flush && !needs_worker -> flush_records() }
	fi;
	wake_up_var(ep_sleepers)
#else
	skip
#endif
}

/* The device may say "not just now". */
inline queue_submit(refused) {
	if
	:: use_device(); posted = head
	:: moves -> moves--; refused = true
	fi
}

inline queue_push() {
	!queue_lock -> retry = false;
	if
	:: started && posted != head -> queue_submit(retry)
	:: else
	fi
}

/* The EP's state */

inline tell(what) {
	touch();
	news = news | what;
	fresh = fresh | what
}

/* With a kick, this is kdapl_ep_end(). */
inline set_cause() {
	touch();
	cause = true;
	fresh = fresh | CAUSE
}

/* This and the next are for a step that has found the queue's lock free. */
inline update_queues() {
	accepting = HAS_EVD && !retired && (state == CONNECTED || state == DISCONNECTED);
	flushing = state == DISCONNECTED;
	if
	:: flushing -> queue_doom()
	:: else
	fi
}

inline set_state(next) {
	state = next;
	update_queues()
}

/* The next three release the EP's lock. */
inline ep_abort() {
	atomic { !queue_lock -> set_state(DISCONNECTING); set_cause() };
	kick_and_unlock(ep_lock)
}

inline ep_begin() {
	atomic {
		!queue_lock -> set_state(CONNECTING);
		fresh = 0;
		news = 0;
		cause = false;
		device_holds++;
		conn = true;
		owned = true;
		peer_answers = true
	};
	kick_and_unlock(ep_lock)
}

inline end_if_connected() {
	if
	:: atomic { conn -> set_cause() }; kick_and_unlock(ep_lock)
	:: atomic { !conn -> ep_lock = false }
	fi
}

/* The worker */

inline act_on(what) {
	assert(fresh & what)
}

inline offer() {
	use_device();
	attached = HAS_EVD;
	gated = true;
	qp = true;
	phase = OFFERED
}

inline establish() {
	if
	:: atomic { !ep_lock && !queue_lock && state == CONNECTING -> set_state(CONNECTED) };
		atomic { !evd_lock -> phase = ESTABLISHED; late = false; gated = false }
	:: !ep_lock && state != CONNECTING
	fi
}

inline hasten_if_asked() {
	if
	:: phase == OFFERED && news & DATA_ARRIVED ->
		act_on(DATA_ARRIVED);
		news = news & ~DATA_ARRIVED
	:: else
	fi
}

inline proceed() {
	if
	:: atomic { phase == NEW && !ended && !evd_lock -> offer() }
	:: phase != NEW || ended
	fi;
	if
	:: atomic { phase == OFFERED && established -> started = true }; establish()
	:: atomic { phase != OFFERED || !established -> hasten_if_asked() }
	fi;
	if
	:: phase == ESTABLISHED && retry -> atomic { queue_push(); unsettled = retry }
	:: else
	fi
}

#define is_over	(cause || !(phase == OFFERED && established) && \
		 (ended || late || phase == ESTABLISHED && news & FLUSHING))

inline choose_end() {
	if
	:: cause -> act_on(CAUSE)
	:: !cause && !ended && !late -> act_on(FLUSHING)
	:: else
	fi
}

/* The worker may reap the flushes itself, and is then its own kicker. */
inline await_flush() {
	if
	:: atomic {
			!evd_lock && posted != tail && !failed -> lock(evd_lock);
			use_device();
			failed = true;
			tell(FLUSHING)
		};
		kick_and_unlock(evd_lock)
	:: !evd_lock && (posted == tail || failed)
	fi
}

inline conn_close() {
	atomic { !conn_lock -> owned = false; peer_answers = false };
	atomic { use_device(); qp = false; established = false; ended = false }
}

inline detach() {
	atomic { !evd_lock -> attached = false; gated = false; failed = false }
}

inline release_device() {
	device_holds--;
	if
	:: !device_holds -> wake_up_var(hold_sleepers)
	:: else
	fi
}

inline tear_down() {
	atomic { !queue_lock -> started = false; retry = false };
	await_flush();
	conn_close();
	detach();
	keys_repair();

	atomic {
		!ep_lock && !queue_lock -> lock(ep_lock);
		touch();
		conn = false;
		undrained = false;
		set_state(DISCONNECTED)
	};
	queue_flush();
	ep_lock = false;
	atomic { touch(); release_device() }; wake_up_var(ep_sleepers)
}

inline tend_connection() {
	if
	:: cause
	:: else -> proceed()
	fi;
	if
	/* The next attempt's phase is set here, which saves states. */
	:: atomic { is_over -> choose_end(); unsettled = false; phase = NEW; late = false };
		tear_down()
	:: !is_over ->
		atomic {
			touch();
			timer = (unsettled -> PAUSE : (phase != ESTABLISHED -> DEADLINE : timer));
			unsettled = false
		}
	fi
}

inline ep_work() {
	atomic { !ep_lock -> touch(); has_conn = conn };
	do
	:: doomed -> keys_repair(); queue_flush()
	:: atomic { !doomed && has_conn -> has_conn = false }; tend_connection(); break
	:: !doomed && !has_conn -> break
	od
}

/* The waits */

#define is_settled	(!(conn && cause) && !doomed)

inline await_teardown(who) {
	if
	:: !ep_lock && is_settled
	:: atomic { !ep_lock && !is_settled -> ia_mutex = false };
		wait_var_event(who, ep_sleepers, !ep_lock, is_settled);
		atomic { lock(ia_mutex) }
	fi
}

inline dismantle() {
	!ep_lock && !evd_lock;
	timer_delete_sync();
	cancel_work_sync()
}

inline device_gone() {
	atomic { lock(ep_lock); touch() };
	if
	:: atomic { state == UNCONNECTED && !queue_lock -> set_state(DISCONNECTED) }; queue_flush()
	:: state != UNCONNECTED
	fi;
	end_if_connected()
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
active proctype cm_event() {
	do
	:: atomic {
			if
			:: owned && !ended && moves -> moves--; ended = true
			:: qp && !ended && peer_answers -> peer_answers = false; established = true
			fi;
			lock(conn_lock)
		};
		kick_and_unlock(conn_lock)
	od
}

#define can_complete	(moves && attached && !evd_lock && !failed)

/* Whoever polls the CQ. Completions outlast their QP. */
active proctype complete_carefully() {
	do
	:: atomic {
			can_complete -> moves--;
			lock(evd_lock);
			if
			:: gated -> tell(DATA_ARRIVED)
			:: failed = true; tell(FLUSHING)
			:: failed = true; tell(FLUSHING); set_cause()
			fi
		};
		kick_and_unlock(evd_lock)
	:: atomic {
			can_complete && posted != tail -> moves--;
			if
			:: key_record == tail + 1 -> exposed = false; peer_reaches_memory = false
			:: else
			fi;
			retire()
		}
	od
}

active proctype timer_fired() {
	do
	:: atomic {
			if
			:: timer == PAUSE
			:: timer == DEADLINE && moves -> moves--; late = phase == OFFERED
			fi;
			timer = 0;
			timer_running = true
		};
		kick_and_unlock(timer_running)
	od
}

/* Of a transfer, or of the key's invalidation */
active proctype queue_post() {
	bool refused, flush;

	do
	:: atomic {
			moves && accepting && !queue_lock -> moves--;
			touch();
			head++;
			if
			:: !key_record && exposed -> key_record = head
			:: true
			fi;
			if
			:: started -> queue_submit(refused); queue_lock = refused
			:: !started && flushing -> queue_doom(); flush = true
			:: else
			fi
		};
		if
		/* kdapl_queue_submit_failed() */
		:: atomic { refused -> refused = false; retry = true }; kick_and_unlock(queue_lock)
		:: atomic { flush -> flush = false }; queue_flush()
		:: !refused && !flush
		fi
	od
}

/* Its peer invalidates the key. Once the record has ended, it binds the key again. */
active proctype other_ep() {
	atomic {
		moves && needs_repair && has_mr -> moves--;
		exposed = false;
		peer_reaches_memory = false
	};
	atomic { key_record <= tail && !gone -> rebound = true; exposed = true }
}

#define can_begin	(!ep_lock && !retired && !gone)

/* dat_ep_disconnect(), or dat_ep_reset() and a new attempt */
active proctype caller() {
	do
	:: atomic { moves && conn && !retired && !ep_lock -> moves--; lock(ep_lock) };
		ep_abort()
	:: atomic {
			moves && state == DISCONNECTED && can_begin && !queue_lock -> moves--;
			set_state(UNCONNECTED)
		};
		if
		:: atomic { can_begin -> lock(ep_lock) }; ep_begin()
		:: retired || gone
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
	atomic {
		!ia_mutex && !ep_lock && !queue_lock -> lock(ia_mutex); lock(ep_lock);
		retired = true;
		update_queues()
	};
	end_if_connected();
	await_teardown(FREE);
	dismantle();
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
			!ia_mutex && !ep_lock && !retired -> lock(ia_mutex); lock(ep_lock);
			goal = head;
			undrained = conn
		};
		if
		:: conn -> ep_abort()
		:: atomic { !conn -> ep_lock = false }
		fi;
		await_teardown(DRAIN);
		atomic {
			assert(!undrained && tail >= goal);
			goal = 0;
			ia_mutex = false;
			returned = returned | DRAIN
		}
	:: atomic { retired -> returned = returned | DRAIN }
	fi
}
#endif

#if (WAITERS) & REMOVAL
/* kdapl_ia_removing(), then kdapl_ia_removed() */
active proctype removal() {
	gone = true;
	if
	:: atomic { !ia_mutex && listed -> lock(ia_mutex) }; device_gone(); ia_mutex = false
	:: !ia_mutex && !listed
	fi;

	wait_var_event(REMOVAL, hold_sleepers, true, !device_holds);
	atomic { !ia_mutex && !key_mutex -> drop_mr() };
	mr_barrier();
	atomic {
		!ia_mutex -> exposed = false;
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
	stranded = doomed || pending || working || started && posted != head ||
		   conn && (is_over || phase == NEW || phase == OFFERED && established);
	assert(!stranded)
}
