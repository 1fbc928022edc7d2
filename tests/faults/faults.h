/* SPDX-License-Identifier: GPL-2.0-only */
/* The traffic that the suites of this folder expose to faults. */
#ifndef KDAPL_TEST_FAULTS_H
#define KDAPL_TEST_FAULTS_H

#include "../lib/fixture/faults.h"

/* A connection whose upcalls keep Sends and Writes going, and check each end. */
struct flow_queue {
	unsigned int posted;
	unsigned int ended;
	bool failed;
};

struct flow_end {
	DAT_EP_HANDLE ep;
	struct flow_queue requests;
	struct flow_queue receives;
	unsigned int terminal_events;
	DAT_EVENT terminal;
};

struct flow {
	DAT_EVD_HANDLE evd;
	struct fx_buf *buf;
	struct flow_end client;
	struct flow_end server;
	unsigned int round_trips;
	const char *complaint;
};

struct flow *flow_start(struct kunit *test);
void flow_expect_progress(struct kunit *test, struct flow *flow);
void flow_expect_all_ended(struct kunit *test, struct flow *flow);

/* A connection that may fail at any point, as long as it accounts for all. */
struct attempt_end {
	DAT_EP_HANDLE ep;
	bool started;
	unsigned int established;
	unsigned int terminal_events;
	unsigned int receives_ended;
};

struct attempt {
	u32 serial;
	struct fx_listener *listener;
	struct fx_buf *buf;
	DAT_EVD_HANDLE evd;
	struct attempt_end client;
	struct attempt_end server;
};

struct attempt *attempt_create(struct kunit *test);
void attempt_make_eps(struct kunit *test, struct attempt *attempt);
void attempt_free_eps(struct kunit *test, struct attempt *attempt);
void attempt_free(struct kunit *test, struct attempt *attempt);

/* Returns whether both ends got connected. */
bool attempt_connect(struct kunit *test, struct attempt *attempt);

/* Disconnects, checks the events, and resets the EPs. */
void attempt_end(struct kunit *test, struct attempt *attempt);

#endif /* KDAPL_TEST_FAULTS_H */
