// SPDX-License-Identifier: GPL-2.0-only
/* The connection over which one host gives the other its steps, one at a time. */
#include "selftest.h"

#define CONTROL_PORT	7473
/* "kDAPLst" and the version of struct step */
#define CONTROL_COOKIE	0x6b4441504c737401
#define SERVE_MS	(10 * 60 * MSEC_PER_SEC)
/* For any step, of which a close may outlast a handshake */
#define STEP_MS		(6 * PATIENCE_MS)
#define WORDS		(sizeof(struct step) / sizeof(u64))
/* Places in the buffer */
#define INCOMING	0
#define OUTGOING	PAGE_SIZE

/* Gives an errno, also for an event that is not a success. */
static int control_step(struct side *control, struct step step)
{
	side_do(control, &step);
	if (step.result)
		return step.result < 0 ? step.result : dat_to_errno(step.result);
	if (step.op != STEP_AWAIT || step.what == DAT_CONNECTION_EVENT_ESTABLISHED)
		return 0;
	/* Operations have small numbers, and events large ones. */
	if (step.what > DAT_IB_DTO_CMP_SWAP)
		return -(int)step.flags ?: -ECONNRESET;
	return step.flags ? -ECONNRESET : 0;
}

static int control_await(struct side *control, enum stream stream, unsigned int ms)
{
	return control_step(control, (struct step){ STEP_AWAIT, stream, .value = ms });
}

static int control_post(struct side *control, DAT_DTOS op, u32 offset)
{
	return control_step(control, (struct step){
		STEP_POST, op, .offset = offset, .length = sizeof(struct step), .segments = 1,
	});
}

/* Posts the receive for what the peer sends next, too. */
static int control_send(struct side *control, const struct step *step)
{
	__be64 *words = (__be64 *)(control->buffer + OUTGOING);
	int i;

	for (i = 0; i < WORDS; i++)
		words[i] = cpu_to_be64(((const u64 *)step)[i]);
	return control_post(control, DAT_DTO_RECEIVE, INCOMING) ?:
	       control_post(control, DAT_DTO_SEND, OUTGOING) ?:
	       control_await(control, STREAM_REQUEST, PATIENCE_MS);
}

static int control_receive(struct side *control, struct step *step)
{
	const __be64 *words = (__be64 *)(control->buffer + INCOMING);
	int err = control_await(control, STREAM_RECEIVE, STEP_MS), i;

	for (i = 0; i < WORDS && !err; i++)
		((u64 *)step)[i] = be64_to_cpu(words[i]);
	return err;
}

int control_connect(struct side *control)
{
	return control_step(control, (struct step){ STEP_OPEN }) ?:
	       control_step(control, (struct step){
			STEP_CONNECT, .length = 8, .value = CONTROL_PORT, .address = CONTROL_COOKIE,
	       }) ?: control_await(control, STREAM_CONNECTION, STEP_MS);
}

/* A failure closes @control, so that no late answer is taken for that of the next step. */
void control_do(struct side *control, struct step *step)
{
	int err = control->ia ? control_send(control, step) ?: control_receive(control, step) :
				-ENOTCONN;

	if (!err)
		return;
	step->result = err;
	control_step(control, (struct step){ STEP_CLOSE });
}

/* The peer chooses neither our ports, nor waits that outlast its connection. */
static void control_confine(struct step *step)
{
	if (step->op == STEP_LISTEN)
		step->value = 0;
	else if (step->op == STEP_AWAIT || step->op == STEP_ACCEPT || step->op == STEP_REJECT)
		step->value = min_t(u64, step->value, 2 * PATIENCE_MS);
}

/* Does the peer's steps on @side, until it hangs up. */
int control_serve(struct side *control, struct side *side)
{
	unsigned long deadline;
	struct step step;
	int err;

	err = control_step(control, (struct step){ STEP_OPEN }) ?:
	      control_step(control, (struct step){ STEP_LISTEN, .value = CONTROL_PORT }) ?:
	      control_post(control, DAT_DTO_RECEIVE, INCOMING) ?:
	      control_step(control, (struct step){
			STEP_ACCEPT, .length = 8, .value = SERVE_MS, .address = CONTROL_COOKIE,
	      }) ?: control_await(control, STREAM_CONNECTION, PATIENCE_MS);
	if (err)
		return err;
	deadline = jiffies + msecs_to_jiffies(SERVE_MS);
	do {
		err = time_after(jiffies, deadline) ? -ETIMEDOUT : control_receive(control, &step);
		if (err)
			break;
		control_confine(&step);
		side_do(side, &step);
		err = control_send(control, &step);
	} while (!err);
	return err == -ECONNRESET ? 0 : err;
}
