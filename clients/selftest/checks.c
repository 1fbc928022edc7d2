// SPDX-License-Identifier: GPL-2.0-only
/* The checks. On iWARP the caller must send first, and a message needs a receive. */
#include "selftest.h"

#define READ_RIGHT	DAT_MEM_PRIV_REMOTE_READ_FLAG
#define WRITE_RIGHT	DAT_MEM_PRIV_REMOTE_WRITE_FLAG
#define BOTH_RIGHTS	(READ_RIGHT | WRITE_RIGHT)
#define SUPPRESS	DAT_COMPLETION_SUPPRESS_FLAG
#define DEFER		DAT_COMPLETION_DEFER_FLAG

/* Patterns, far enough apart not to overlap */
#define OLD		SZ_1M
#define NEW		SZ_2M
/* Not the start of a page, nor a multiple of one */
#define ODD		1003
/* Longer than an address and a route may take to resolve */
#define REQUEST_MS	5000
/* For what must not happen */
#define QUIET_MS	300
/* A teardown that takes longer has waited in vain for the device. */
#define TEARDOWN_MS	1500

static void fill(struct run *run, struct side *side, u32 offset, u32 length, u32 pattern)
{
	run_do(run, side, (struct step){
		STEP_FILL, .offset = offset, .length = length, .value = pattern,
	});
}

static void compare(struct run *run, struct side *side, u32 offset, u32 length, u32 pattern)
{
	run_do(run, side, (struct step){
		STEP_COMPARE, .offset = offset, .length = length, .value = pattern,
	});
}

static struct step await_any(struct run *run, struct side *side, enum stream stream)
{
	return run_do(run, side, (struct step){ STEP_AWAIT, stream, .value = PATIENCE_MS });
}

static struct step await_status(struct run *run, struct side *side, enum stream stream,
				DAT_DTO_COMPLETION_STATUS status)
{
	struct step event = await_any(run, side, stream);

	if (event.flags != status)
		run_fail(run, "operation %llu ended with status %llu, not %d; syndrome %#llx",
			 event.what, event.flags, status, event.value);
	return event;
}

static struct step await_ok(struct run *run, struct side *side, enum stream stream)
{
	return await_status(run, side, stream, DAT_DTO_SUCCESS);
}

/* With @length bytes of the answer's private data */
static void await_connection(struct run *run, struct side *side, DAT_EVENT_NUMBER number,
			     u32 length)
{
	struct step event = run_do(run, side, (struct step){
		STEP_AWAIT, STREAM_CONNECTION, .length = length, .value = 2 * PATIENCE_MS,
		.address = run->cookie,
	});

	if (event.what != number)
		run_fail(run, "connection event %#llx with error -%llu, not %#x", event.what,
			 event.flags, number);
	else if (!event.value)
		run_fail(run, "wrong private data");
}

static void expect_quiet(struct run *run, struct side *side, enum stream stream, const char *what)
{
	struct step wait = { STEP_AWAIT, stream, .value = QUIET_MS };

	if (run_try(run, side, wait).result != -ETIMEDOUT)
		run_fail(run, "%s", what);
}

/* Returns the most private data that every message of both takes. */
static u32 open_both(struct run *run, u32 a_flags, u32 b_flags)
{
	struct step a = run_do(run, run->a, (struct step){ STEP_OPEN, .flags = a_flags });
	struct step b = run_do(run, run->b, (struct step){ STEP_OPEN, .flags = b_flags });

	run->capabilities = a.flags & b.flags;
	fill(run, run->a, 0, BUFFER_SIZE, NEW);
	fill(run, run->b, 0, BUFFER_SIZE, OLD);
	return min(a.length, b.length);
}

static bool lacks(struct run *run, u32 capability)
{
	return run_skip(run, !(run->capabilities & capability), "not offered");
}

static void dial(struct run *run, u64 port, u32 length)
{
	run_do(run, run->a, (struct step){
		STEP_CONNECT, .length = length, .value = port, .address = run->cookie,
	});
}

static void dial_and_answer(struct run *run, enum step_op op, u32 length)
{
	struct step answer = { op, .length = length, .value = REQUEST_MS, .address = run->cookie };

	dial(run, run_do(run, run->b, (struct step){ STEP_LISTEN }).value, length);
	answer = run_try(run, run->b, answer);
	/* If no request has come, the caller knows why. */
	if (answer.result == -ETIMEDOUT)
		await_connection(run, run->a, DAT_CONNECTION_EVENT_ESTABLISHED, length);
	if (answer.result)
		run_fail(run, "callee: answer: error %lld", answer.result);
}

static void connect_with(struct run *run, u32 length)
{
	dial_and_answer(run, STEP_ACCEPT, length);
	await_connection(run, run->a, DAT_CONNECTION_EVENT_ESTABLISHED, length);
	await_connection(run, run->b, DAT_CONNECTION_EVENT_ESTABLISHED, 0);
}

static void connect(struct run *run)
{
	connect_with(run, sizeof(run->cookie));
}

static void start(struct run *run)
{
	open_both(run, 0, 0);
	connect(run);
}

static void post(struct run *run, struct side *side, DAT_DTOS op, u32 offset, u32 length, u32 flags)
{
	run_do(run, side, (struct step){ STEP_POST, op, flags, offset, length, !!length });
}

/* The first @length bytes of @window, from or to @offset */
static void post_rdma(struct run *run, struct side *side, DAT_DTOS op, u32 offset, u32 length,
		      const struct step *window, u32 flags)
{
	run_do(run, side, (struct step){
		STEP_POST, op, flags, offset, length, !!length, 0, window->address, window->key,
	});
}

static void pass_message(struct run *run, u32 length)
{
	post(run, run->b, DAT_DTO_RECEIVE, ODD, length, 0);
	post(run, run->a, DAT_DTO_SEND, 0, length, 0);
	await_ok(run, run->a, STREAM_REQUEST);
	if (await_ok(run, run->b, STREAM_RECEIVE).length != length)
		run_fail(run, "a message of %u bytes has another length", length);
}

static struct step expose(struct run *run, struct side *side, enum key_kind kind, u32 offset,
			  u32 length, u32 rights)
{
	struct step window = run_do(run, side,
				    (struct step){ STEP_EXPOSE, kind, rights, offset, length });

	if (kind != KEY_LMR)
		await_ok(run, side, STREAM_REQUEST);
	return window;
}

static void revoke(struct run *run, struct side *side, enum key_kind kind)
{
	run_do(run, side, (struct step){ STEP_REVOKE, kind });
	if (kind != KEY_LMR)
		await_ok(run, side, STREAM_REQUEST);
}

/* Into the third and fourth chunk */
static void post_read(struct run *run, struct side *side, u32 length, const struct step *window,
		      u32 flags)
{
	struct step sink = expose(run, side, KEY_SECOND_FAST, 2 * CHUNK, 2 * CHUNK, WRITE_RIGHT);

	run_do(run, side, (struct step){
		STEP_POST, DAT_DTO_RDMA_READ, flags, sink.address, length, 1, sink.key,
		window->address, window->key,
	});
}

/* A Write may end before its bytes have landed, but a later message arrives after them. */
static void write_window(struct run *run, const struct step *window, u32 length)
{
	post_rdma(run, run->a, DAT_DTO_RDMA_WRITE, 0, length, window, 0);
	await_ok(run, run->a, STREAM_REQUEST);
	pass_message(run, 0);
}

/* For a window over @offset of the callee. The bytes around it stay as they were. */
static void expect_usable(struct run *run, const struct step *window, u32 offset)
{
	u32 length = window->length;

	write_window(run, window, length);
	compare(run, run->b, 0, offset, OLD);
	compare(run, run->b, offset, length, NEW);
	compare(run, run->b, offset + length, ODD, OLD + offset + length);
	post_read(run, run->a, length, window, 0);
	await_ok(run, run->a, STREAM_REQUEST);
	compare(run, run->a, 2 * CHUNK, length, NEW);
}

/* On iWARP the Write itself succeeds, and only the end of the connection shows the refusal. */
static void expect_denied(struct run *run, const struct step *window, u32 length)
{
	fill(run, run->b, 0, BUFFER_SIZE, OLD);
	post_rdma(run, run->a, DAT_DTO_RDMA_WRITE, 0, length, window, 0);
	await_any(run, run->a, STREAM_CONNECTION);
	compare(run, run->b, 0, BUFFER_SIZE, OLD);
}

static void hang_up(struct run *run, struct side *side, DAT_CLOSE_FLAGS how)
{
	unsigned long begin = jiffies;

	run_do(run, side, (struct step){ STEP_DISCONNECT, .flags = how });
	await_connection(run, side, DAT_CONNECTION_EVENT_DISCONNECTED, 0);
	if (jiffies_to_msecs(jiffies - begin) > TEARDOWN_MS)
		run_fail(run, "the disconnect took %u ms", jiffies_to_msecs(jiffies - begin));
}

static void check_connect(struct run *run)
{
	connect_with(run, open_both(run, 0, 0));
	hang_up(run, run->a, DAT_CLOSE_GRACEFUL_FLAG);
	await_connection(run, run->b, DAT_CONNECTION_EVENT_DISCONNECTED, 0);
}

static void check_reject(struct run *run)
{
	u32 length = open_both(run, SIDE_POLLED, 0);

	post(run, run->a, DAT_DTO_RECEIVE, 0, ODD, 0);
	dial_and_answer(run, STEP_REJECT, length);
	await_connection(run, run->a, DAT_CONNECTION_EVENT_PEER_REJECTED, length);
	await_status(run, run->a, STREAM_RECEIVE, DAT_DTO_ERR_FLUSHED);
}

/* The port was our own a moment ago, so nobody else gets the request. */
static void check_no_listener(struct run *run)
{
	u64 port;

	open_both(run, 0, 0);
	port = run_do(run, run->b, (struct step){ STEP_LISTEN }).value;
	run_do(run, run->b, (struct step){ STEP_CLOSE });
	dial(run, port, sizeof(run->cookie));
	await_connection(run, run->a, DAT_CONNECTION_EVENT_NON_PEER_REJECTED, 0);
}

static void check_large_queues(struct run *run)
{
	open_both(run, SIDE_LARGE, SIDE_LARGE);
	connect(run);
	pass_message(run, ODD);
}

static void check_send(struct run *run)
{
	u32 length;

	start(run);
	for (length = 1; length < BUFFER_SIZE - 2 * ODD; length = length * 7 + 2) {
		pass_message(run, length);
		compare(run, run->b, ODD, length, NEW);
		compare(run, run->b, ODD + length, ODD, OLD + ODD + length);
	}
}

static void check_segments(struct run *run)
{
	struct step many = { STEP_POST, .length = CHUNK, .segments = U8_MAX };

	open_both(run, SIDE_LARGE, SIDE_LARGE);
	lacks(run, CAP_SEGMENTS);
	connect(run);
	many.what = DAT_DTO_RECEIVE;
	run_do(run, run->b, many);
	many.what = DAT_DTO_SEND;
	run_do(run, run->a, many);
	await_ok(run, run->b, STREAM_RECEIVE);
	compare(run, run->b, 0, CHUNK, NEW);
}

static void check_late_receive(struct run *run)
{
	start(run);
	lacks(run, DAT_IA_CAP_RNR_RETRY);
	post(run, run->a, DAT_DTO_SEND, 0, ODD, 0);
	expect_quiet(run, run->a, STREAM_REQUEST, "the Send ended without a receive");
	post(run, run->b, DAT_DTO_RECEIVE, 0, ODD, 0);
	await_ok(run, run->b, STREAM_RECEIVE);
	await_ok(run, run->a, STREAM_REQUEST);
}

static void check_solicited(struct run *run)
{
	struct step window;

	open_both(run, 0, SIDE_SOLICITED);
	lacks(run, DAT_IA_CAP_SOLICITED_WAIT);
	connect(run);
	window = expose(run, run->b, KEY_FAST, CHUNK, ODD, WRITE_RIGHT);
	post(run, run->b, DAT_DTO_RECEIVE, 0, 16, 0);
	post(run, run->b, DAT_DTO_RECEIVE, 0, 16, 0);
	post(run, run->a, DAT_DTO_SEND, 0, 16, 0);
	expect_quiet(run, run->b, STREAM_RECEIVE, "an unmarked message notified");
	post_rdma(run, run->a, DAT_DTO_RDMA_WRITE, 0, ODD, &window, DEFER);
	post(run, run->a, DAT_DTO_SEND, 0, 16, DAT_COMPLETION_SOLICITED_WAIT_FLAG);
	await_ok(run, run->b, STREAM_RECEIVE);
}

/* The queues go round, so that the empty posts get slots that have named memory. */
static void check_empty_posts(struct run *run)
{
	struct step window;
	int i;

	start(run);
	window = expose(run, run->b, KEY_FAST, CHUNK, ODD, BOTH_RIGHTS);
	for (i = 0; i < 32; i++)
		pass_message(run, ODD);
	fill(run, run->b, 0, BUFFER_SIZE, OLD);
	write_window(run, &window, 0);
	post_read(run, run->a, 0, &window, 0);
	await_ok(run, run->a, STREAM_REQUEST);
	compare(run, run->a, 0, BUFFER_SIZE, NEW);
	/* This one does not fit. */
	post(run, run->b, DAT_DTO_RECEIVE, 0, 0, 0);
	post(run, run->a, DAT_DTO_SEND, 0, 8, 0);
	if (!await_any(run, run->b, STREAM_RECEIVE).flags)
		run_fail(run, "an empty receive took 8 bytes");
	compare(run, run->b, 0, BUFFER_SIZE, OLD);
}

static void check_fast_key(struct run *run)
{
	struct step window;

	start(run);
	window = expose(run, run->b, KEY_FAST, ODD, CHUNK + ODD, BOTH_RIGHTS);
	expect_usable(run, &window, ODD);
	revoke(run, run->b, KEY_FAST);
	expect_denied(run, &window, 8);
}

static void check_scattered_key(struct run *run)
{
	struct step window;

	start(run);
	window = expose(run, run->b, KEY_SCATTERED, CHUNK + ODD, CHUNK - ODD, WRITE_RIGHT);
	write_window(run, &window, window.length);
	compare(run, run->b, CHUNK + ODD, CHUNK - ODD, NEW);
	compare(run, run->b, 0, CHUNK, NEW + CHUNK - ODD);
	compare(run, run->b, CHUNK, ODD, OLD + CHUNK);
}

/* The provider registers this one through a QP of its own. */
static void check_lmr_key(struct run *run)
{
	struct step window;

	open_both(run, 0, 0);
	window = expose(run, run->b, KEY_LMR, CHUNK, CHUNK + ODD, BOTH_RIGHTS);
	connect(run);
	expect_usable(run, &window, CHUNK);
	revoke(run, run->b, KEY_LMR);
	expect_denied(run, &window, 8);
}

static void check_rmr(struct run *run)
{
	struct step window;

	start(run);
	expose(run, run->b, KEY_RMR, 0, ODD, BOTH_RIGHTS);
	window = expose(run, run->b, KEY_RMR, CHUNK + ODD, ODD, BOTH_RIGHTS);
	expect_usable(run, &window, CHUNK + ODD);
	revoke(run, run->b, KEY_RMR);
	expect_denied(run, &window, 8);
}

static void check_rmr_rebinding(struct run *run)
{
	struct step window;

	start(run);
	window = expose(run, run->b, KEY_RMR, 0, ODD, BOTH_RIGHTS);
	expose(run, run->b, KEY_RMR, CHUNK, ODD, BOTH_RIGHTS);
	expect_denied(run, &window, 8);
}

static void check_remote_invalidation(struct run *run)
{
	struct step window;

	start(run);
	window = expose(run, run->b, KEY_FAST, 0, ODD, WRITE_RIGHT);
	post(run, run->b, DAT_DTO_RECEIVE, CHUNK, 8, 0);
	post_rdma(run, run->a, DAT_DTO_SEND, 0, 8, &window, 0);
	if (await_ok(run, run->b, STREAM_RECEIVE).key != window.key)
		run_fail(run, "the receive names another key");
	expect_denied(run, &window, 8);
}

static void check_bounds(struct run *run)
{
	struct step window;

	start(run);
	window = expose(run, run->b, KEY_FAST, ODD, 100, WRITE_RIGHT);
	window.address += 100;
	expect_denied(run, &window, 1);
}

static void check_rights(struct run *run)
{
	struct step window;

	start(run);
	window = expose(run, run->b, KEY_FAST, 0, ODD, READ_RIGHT);
	expect_denied(run, &window, 8);
}

/* A Read of the callee's own buffer, whose address a second host would not tell */
static void check_key_zero(struct run *run)
{
	struct step window = {};

	run_skip(run, run->a->control || run->b->control, "runs only alone");
	start(run);
	window.address = run->b->mapping.address;
	post_read(run, run->a, 8, &window, 0);
	if (!await_any(run, run->a, STREAM_REQUEST).flags)
		run_fail(run, "the Read succeeded");
}

static void check_reads_by_callee(struct run *run)
{
	struct step window;

	start(run);
	pass_message(run, 0);
	window = expose(run, run->a, KEY_FAST, 0, CHUNK, READ_RIGHT);
	post_read(run, run->b, CHUNK, &window, 0);
	await_ok(run, run->b, STREAM_REQUEST);
	compare(run, run->b, 2 * CHUNK, CHUNK, NEW);
}

static void check_one_way_reads(struct run *run)
{
	struct step window;

	open_both(run, SIDE_NO_READS_IN, 0);
	connect(run);
	window = expose(run, run->b, KEY_FAST, 0, CHUNK, READ_RIGHT);
	post_read(run, run->a, CHUNK, &window, 0);
	await_ok(run, run->a, STREAM_REQUEST);
	compare(run, run->a, 2 * CHUNK, CHUNK, OLD);
}

static void check_fence(struct run *run)
{
	struct step source, copy;

	start(run);
	source = expose(run, run->b, KEY_FAST, 0, 2 * CHUNK, READ_RIGHT);
	copy = expose(run, run->b, KEY_SECOND_FAST, 2 * CHUNK, 2 * CHUNK, WRITE_RIGHT);
	post_read(run, run->a, 2 * CHUNK, &source, DEFER | SUPPRESS);
	post_rdma(run, run->a, DAT_DTO_RDMA_WRITE, 2 * CHUNK, 2 * CHUNK, &copy,
		  DEFER | SUPPRESS | DAT_COMPLETION_BARRIER_FENCE_FLAG);
	run_do(run, run->a, (struct step){
		STEP_REVOKE, KEY_SECOND_FAST, DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG,
	});
	await_ok(run, run->a, STREAM_REQUEST);
	pass_message(run, 0);
	compare(run, run->b, 2 * CHUNK, 2 * CHUNK, OLD);
}

static void check_immediate(struct run *run)
{
	const u32 value = 0x01020304;
	struct step window, event;

	start(run);
	lacks(run, DAT_IA_CAP_IMMEDIATE);
	window = expose(run, run->b, KEY_FAST, 0, ODD, WRITE_RIGHT);
	post(run, run->b, DAT_DTO_RECEIVE, 0, 0, 0);
	run_do(run, run->a, (struct step){
		STEP_POST, DAT_IB_DTO_RDMA_WRITE_IMMED, 0, 0, ODD, 1, value, window.address,
		window.key,
	});
	event = await_ok(run, run->b, STREAM_RECEIVE);
	if (event.value != value || event.length != ODD)
		run_fail(run, "got the value %#llx and the length %llu", event.value, event.length);
	compare(run, run->b, 0, ODD, NEW);

	post(run, run->b, DAT_DTO_RECEIVE, 0, 0, 0);
	run_do(run, run->a, (struct step){ STEP_POST, DAT_IB_DTO_SEND_IMMED, .value = value + 1 });
	event = await_ok(run, run->b, STREAM_RECEIVE);
	if (event.what != DAT_IB_DTO_RECV_MSG_IMMED || event.value != value + 1)
		run_fail(run, "a Send came as operation %llu with %#llx", event.what, event.value);
}

/* Returns the event, with the old value. */
static struct step atomic(struct run *run, DAT_DTOS op, const struct step *window, u64 operand,
			  u64 swap)
{
	run_do(run, run->a, (struct step){
		STEP_POST, op, swap, 0, 8, 1, operand, window->address, window->key,
	});
	return await_any(run, run->a, STREAM_REQUEST);
}

/* The values read the same in either byte order, since adapters differ in that. */
static void check_atomics(struct run *run)
{
	const u64 ones = 0x0101010101010101;
	struct step window, first;

	open_both(run, 0, 0);
	lacks(run, DAT_IA_CAP_ATOMICS);
	window = expose(run, run->b, KEY_LMR, 0, 8, BOTH_RIGHTS);
	connect(run);
	first = atomic(run, DAT_IB_DTO_FETCH_ADD, &window, 0, 0);
	run_skip(run, first.flags == DAT_DTO_ERR_REMOTE_ACCESS, "the callee's keys lack the right");
	if (first.flags)
		run_fail(run, "status %llu; syndrome %#llx", first.flags, first.value);
	atomic(run, DAT_IB_DTO_CMP_SWAP, &window, first.value, ones);
	if (atomic(run, DAT_IB_DTO_FETCH_ADD, &window, ones, 0).value != ones ||
	    atomic(run, DAT_IB_DTO_FETCH_ADD, &window, 0, 0).value != 2 * ones)
		run_fail(run, "wrong result, or the other byte order");
}

static void check_atomic_right_ends(struct run *run)
{
	struct step window;

	start(run);
	lacks(run, DAT_IA_CAP_ATOMICS);
	expose(run, run->b, KEY_FAST, 0, 8, BOTH_RIGHTS);
	revoke(run, run->b, KEY_FAST);
	window = expose(run, run->b, KEY_FAST, 0, 8, READ_RIGHT);
	atomic(run, DAT_IB_DTO_FETCH_ADD, &window, 1, 0);
	compare(run, run->b, 0, 8, OLD);
}

static void check_srq(struct run *run)
{
	open_both(run, 0, SIDE_SRQ);
	lacks(run, CAP_SRQ);
	connect(run);
	pass_message(run, CHUNK);
	compare(run, run->b, ODD, CHUNK, NEW);
	pass_message(run, 0);
	hang_up(run, run->b, DAT_CLOSE_ABRUPT_FLAG);
}

/* The provider asks with an empty Write whether the Send has ended. */
static void check_suppressed_send(struct run *run)
{
	start(run);
	post(run, run->b, DAT_DTO_RECEIVE, 0, ODD, 0);
	post(run, run->a, DAT_DTO_SEND, 0, ODD, SUPPRESS);
	await_ok(run, run->b, STREAM_RECEIVE);
	hang_up(run, run->a, DAT_CLOSE_GRACEFUL_FLAG);
	expect_quiet(run, run->a, STREAM_REQUEST, "the Send was reported as failed");
}

static void check_last_message(struct run *run)
{
	open_both(run, 0, SIDE_POLLED);
	connect(run);
	post(run, run->b, DAT_DTO_RECEIVE, 0, ODD, 0);
	post(run, run->a, DAT_DTO_SEND, 0, ODD, 0);
	hang_up(run, run->a, DAT_CLOSE_GRACEFUL_FLAG);
	await_connection(run, run->b, DAT_CONNECTION_EVENT_DISCONNECTED, 0);
	await_ok(run, run->b, STREAM_RECEIVE);
	compare(run, run->b, 0, ODD, NEW);
}

/* The provider takes a suppressed request for a success if the device does not flush it. */
static void check_flush(struct run *run)
{
	start(run);
	post(run, run->a, DAT_DTO_RECEIVE, 0, ODD, 0);
	if (run->capabilities & DAT_IA_CAP_RNR_RETRY)
		post(run, run->a, DAT_DTO_SEND, 0, ODD, SUPPRESS);
	hang_up(run, run->a, DAT_CLOSE_ABRUPT_FLAG);
	await_status(run, run->a, STREAM_RECEIVE, DAT_DTO_ERR_FLUSHED);
	if (run->capabilities & DAT_IA_CAP_RNR_RETRY)
		await_status(run, run->a, STREAM_REQUEST, DAT_DTO_ERR_FLUSHED);
}

const struct check selftest_checks[] = {
	{ "Connect with private data", check_connect },
	{ "Reject with private data", check_reject },
	{ "No listener", check_no_listener },
	{ "Large queues", check_large_queues },
	{ "Send", check_send },
	{ "Most segments", check_segments },
	{ "A Send waits for a receive", check_late_receive },
	{ "Solicited messages", check_solicited },
	{ "Empty posts touch nothing", check_empty_posts },
	{ "Fast key: Write, Read, revoke", check_fast_key },
	{ "Key over scattered pages", check_scattered_key },
	{ "Key made without a peer", check_lmr_key },
	{ "RMR: bind, rebind, unbind", check_rmr },
	{ "RMR: the old key ends", check_rmr_rebinding },
	{ "Send with invalidate", check_remote_invalidation },
	{ "A key ends at its last byte", check_bounds },
	{ "A key gives only its rights", check_rights },
	{ "The key 0 opens nothing", check_key_zero },
	{ "The callee reads", check_reads_by_callee },
	{ "Reads in one direction", check_one_way_reads },
	{ "Fences", check_fence },
	{ "Immediate data", check_immediate },
	{ "Atomics", check_atomics },
	{ "The atomic right ends", check_atomic_right_ends },
	{ "Shared receive queue", check_srq },
	{ "Suppressed Send, then close", check_suppressed_send },
	{ "The last message is kept", check_last_message },
	{ "Flush at a disconnect", check_flush },
	{}
};
