// SPDX-License-Identifier: GPL-2.0-only
/* One run of one check: its steps, and its first failure. */
#include "selftest.h"

#include <linux/random.h>

static const char * const step_names[] = {
	[STEP_OPEN] = "open", [STEP_CLOSE] = "close", [STEP_LISTEN] = "listen",
	[STEP_CONNECT] = "connect", [STEP_ACCEPT] = "accept", [STEP_REJECT] = "reject",
	[STEP_DISCONNECT] = "disconnect", [STEP_FILL] = "fill", [STEP_COMPARE] = "compare",
	[STEP_EXPOSE] = "register", [STEP_REVOKE] = "revoke", [STEP_POST] = "post",
	[STEP_AWAIT] = "wait",
};

void run_fail(struct run *run, const char *format, ...)
{
	va_list args;

	if (run->failed || run->skipped)
		return;
	run->failed = true;
	va_start(args, format);
	vsnprintf(run->detail, sizeof(run->detail), format, args);
	va_end(args);
}

/* Returns @condition. */
bool run_skip(struct run *run, bool condition, const char *reason)
{
	if (condition && !run->failed && !run->skipped) {
		run->skipped = true;
		strscpy(run->detail, reason, sizeof(run->detail));
	}
	return condition;
}

static void run_step(struct side *side, struct step *step)
{
	if (side->control)
		control_do(side->control, step);
	else
		side_do(side, step);
}

/* Leaves it to the caller to judge the result. */
struct step run_try(struct run *run, struct side *side, struct step step)
{
	if (!run->failed && !run->skipped)
		run_step(side, &step);
	return step;
}

struct step run_do(struct run *run, struct side *side, struct step step)
{
	const char *who = side == run->a ? "caller" : "callee", *type, *subtype;
	struct step answer = run_try(run, side, step);

	if (answer.result == -EBADMSG)
		run_fail(run, "%s: wrong bytes from offset %llu on", who, step.offset);
	else if (answer.result < 0)
		run_fail(run, "%s: %s: error %lld", who, step_names[step.op], answer.result);
	else if (answer.result && !dat_strerror(answer.result, &type, &subtype))
		run_fail(run, "%s: %s: %s %s", who, step_names[step.op], type, subtype);
	else if (answer.result)
		run_fail(run, "%s: %s: %#llx", who, step_names[step.op], answer.result);
	return answer;
}

void run_check(struct run *run, const struct check *check)
{
	run->cookie = get_random_u64();
	check->run(run);
	run_step(run->a, &(struct step){ STEP_CLOSE });
	run_step(run->b, &(struct step){ STEP_CLOSE });
}
