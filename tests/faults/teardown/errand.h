/* SPDX-License-Identifier: GPL-2.0-only */
/* Calls that wait in another thread, and gates that give them something to wait for. */
#ifndef KDAPL_TEST_ERRAND_H
#define KDAPL_TEST_ERRAND_H

#include "../../lib/fixture/fixture.h"

struct errand {
	DAT_RETURN (*call)(void *arg);
	void *arg;
	struct task_struct *task;
	DAT_RETURN ret;
	atomic_t done;
};

/* Returns once the call sleeps or has ended. */
struct errand *errand_start(struct kunit *test, DAT_RETURN (*call)(void *arg), void *arg);
DAT_RETURN errand_finish(struct kunit *test, struct errand *errand);

static inline bool errand_done(struct errand *errand)
{
	return atomic_read_acquire(&errand->done);
}

/*
 * Holds threads until it is opened. It gives way by itself in the end, so a case
 * that finds itself waiting for such a thread fails and does not hang.
 */
struct gate {
	struct kunit *test;
	atomic_t arrivals;
	wait_queue_head_t wait;
	bool open;
	bool gave_way;
};

struct gate *gate_new(struct kunit *test);
void gate_wait(struct gate *gate);

/* Waits inside an RCU read section. That takes up the CPU unless RCU is preemptible. */
void gate_wait_as_reader(struct gate *gate);

/* Expects that the gate has held so far. */
#define gate_open(gate)	__gate_open(gate, __FILE__, __LINE__)
void __gate_open(struct gate *gate, const char *file, int line);

#endif /* KDAPL_TEST_ERRAND_H */
