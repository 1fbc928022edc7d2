// SPDX-License-Identifier: GPL-2.0-only
/* Loading the module runs rounds until the goals are met, or fails. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>

#include "../lib/inject/inject.h"
#include "torture.h"

#define MAX_PHASES	6
#define PHASE_MS	(IS_ENABLED(CONFIG_KASAN) ? 1500 : 500)
#define LOSS_PERCENT	2

static char *adapter = "rxe0";
module_param(adapter, charp, 0444);
MODULE_PARM_DESC(adapter, "Name of the adapter to test");

static unsigned int seed;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "Seed of all dice");

static unsigned int operations = 100000;
module_param(operations, uint, 0444);
MODULE_PARM_DESC(operations, "Goal: posts that succeeded and were checked");

static unsigned int cycles = 100;
module_param(cycles, uint, 0444);
MODULE_PARM_DESC(cycles, "Goal: connections that both ends saw established");

static unsigned int removals;
module_param(removals, uint, 0444);
MODULE_PARM_DESC(removals, "Goal: removals of the device");

static unsigned int seconds;
module_param(seconds, uint, 0444);
MODULE_PARM_DESC(seconds, "Goal: time, over which the removals are spread too");

atomic_long_t tallies[NUM_TALLIES];
unsigned int posts_per_cycle;

static atomic_t failures;
static time64_t began;
static struct actor director, actors[THREADS];
static struct task_struct *threads[THREADS];

static time64_t elapsed(void)
{
	return ktime_get_seconds() - began;
}

void fail(const char *format, ...)
{
	struct va_format message = { .fmt = format };
	va_list arguments;

	if (atomic_inc_return(&failures) > 3)
		return;
	va_start(arguments, format);
	message.va = &arguments;
	pr_err("failed with seed %u after %lld s: %pV%s%s%s\n", seed, elapsed(), &message,
	       world.storm ? ", in a storm" : "", world.removing ? ", during a removal" : "",
	       world.closing ? ", during a close" : "");
	va_end(arguments);
}

bool has_failed(void)
{
	return atomic_read(&failures);
}

bool judge(DAT_RETURN ret, const char *call)
{
	const char *type = "?", *subtype = "?";

	if (!ret)
		return true;
	if (READ_ONCE(world.closing) ||
	    (READ_ONCE(world.removing) && is(ret, DAT_INSUFFICIENT_RESOURCES)))
		return false;
	dat_strerror(ret, &type, &subtype);
	fail("%s gave %s/%s", call, type, subtype);
	return false;
}

bool judge_creation(DAT_RETURN ret, const char *call)
{
	bool starved = inject_leave() && is(ret, DAT_INSUFFICIENT_RESOURCES);

	return !starved && judge(ret, call);
}

static long count(enum tally which)
{
	return atomic_long_read(&tallies[which]);
}

/* Returns whether it got any work done. */
static bool take_turn(struct actor *actor)
{
	struct evd *evd = &world.evds[roll(actor, ARRAY_SIZE(world.evds))];
	struct link *link = &world.links[roll(actor, LINKS)];

	if (one_in(actor, 32))
		misuse(actor);
	if (one_in(actor, 32))
		evd_meddle(actor, evd);
	if (one_in(actor, 32))
		async_meddle(actor);
	if (one_in(actor, 512))
		follow_meddle(actor);
	return evd_serve(actor, evd) + link_tend(actor, link) + link_act(actor, link);
}

static int act(void *actor)
{
	unsigned int idle = 0;

	while (!kthread_should_stop()) {
		idle = !has_failed() && take_turn(actor) ? 0 : idle + 1;
		/* The devices need the same CPUs. */
		if (idle >= 3)
			usleep_range(500, 1000);
		cond_resched();
	}
	return 0;
}

static void start_threads(void)
{
	int i;

	WRITE_ONCE(world.lull, false);
	for (i = 0; i < THREADS; i++) {
		actor_init(&actors[i], &director, i);
		threads[i] = kthread_run(act, &actors[i], "torture/%d", i);
		if (IS_ERR(threads[i]))
			fail("no thread: %pe", threads[i]);
	}
}

static void stop_threads(void)
{
	int i;

	WRITE_ONCE(world.lull, true);
	for (i = 0; i < THREADS; i++)
		if (!IS_ERR(threads[i]))
			kthread_stop(threads[i]);
}

static void let_run(void)
{
	msleep(PHASE_MS / 8 + roll(&director, PHASE_MS));
}

static void storm(bool loses_packets)
{
	unsigned int dropped = inject_packets_dropped();

	WRITE_ONCE(world.storm, true);
	WRITE_ONCE(world.famine, !loses_packets);
	world_disturb();
	inject_watch(false);
	if (loses_packets)
		inject_loss(LOSS_PERCENT);
	else
		inject_fail_sometimes();
	let_run();
	inject_loss(0);
	inject_fail_none();
	WRITE_ONCE(world.famine, false);
	WRITE_ONCE(world.storm, false);
	atomic_long_add(inject_packets_dropped() - dropped, &tallies[TALLY_LOST_PACKETS]);
	atomic_long_add(inject_tally().failed, &tallies[TALLY_LOST_ALLOCATIONS]);
}

/* Each ends in a lull, where an event that wakes nobody would show. */
static void run_phase(void)
{
	static unsigned int storms;

	start_threads();
	let_run();
	/* One of each kind comes early, so that short runs have both. */
	if (storms < 2 || one_in(&director, 8))
		storm(storms++ & 1);
	stop_threads();
	world_settle(&director);
}

static void end_by_removal(void)
{
	const char *driver = inject_link_driver(adapter);

	start_threads();
	let_run();
	WRITE_ONCE(world.removing, true);
	world_disturb();
	if (inject_link_delete(adapter) || inject_link_add(adapter, driver))
		fail("the device did not go and come back");
	stop_threads();
	world_take_apart(&director);
	tally(TALLY_REMOVALS);
}

static void end_by_abrupt_close(void)
{
	start_threads();
	let_run();
	world_close_abruptly();
	msleep(20);
	stop_threads();
	tally(TALLY_CLOSES);
}

static bool removal_is_due(void)
{
	return count(TALLY_REMOVALS) < removals &&
	       (u64)count(TALLY_REMOVALS) * seconds <= elapsed() * removals &&
	       (u64)count(TALLY_REMOVALS) * operations <= (u64)count(TALLY_OPERATIONS) * removals;
}

static void run_round(void)
{
	int phases = removal_is_due() ? roll(&director, 2) : 1 + roll(&director, MAX_PHASES);

	if (world_build(&director, adapter)) {
		while (phases-- && !has_failed())
			run_phase();
		if (has_failed())
			inject_shell("cat /sys/kernel/debug/kdapl/objects >/share/objects");
		else if (removal_is_due())
			end_by_removal();
		else if (!count(TALLY_CLOSES) || one_in(&director, 2))
			end_by_abrupt_close();
		else
			world_take_apart(&director);
	}
	world_release();
}

static void report(const char *verdict)
{
	static const char * const names[] = {
		[TALLY_OPERATIONS] = "operations",
		[TALLY_CYCLES] = "cycles",
		[TALLY_REMOVALS] = "removals",
		[TALLY_FAILED_POSTS] = "failed_posts",
		[TALLY_UPCALLS] = "upcalls",
		[TALLY_BAD_CALLS] = "bad_calls",
		[TALLY_FREES] = "frees",
		[TALLY_RESIZES] = "resizes",
		[TALLY_POLICIES] = "policies",
		[TALLY_WATERMARKS] = "watermarks",
		[TALLY_EXPOSURES] = "exposures",
		[TALLY_ROOM_EVENTS] = "room_events",
		[TALLY_AWAITED_CONNECTS] = "awaited_connects",
		[TALLY_FOLLOWERS] = "followers",
		[TALLY_CLOSES] = "closes",
		[TALLY_LOST_PACKETS] = "lost_packets",
		[TALLY_LOST_ALLOCATIONS] = "lost_allocations",
	};
	char line[400];
	int i, length = 0;

	for (i = 0; i < NUM_TALLIES; i++)
		length += scnprintf(line + length, sizeof(line) - length, " %s=%ld", names[i],
				    count(i));
	pr_warn("%s:%s\n", verdict, line);
}

static bool goals_met(void)
{
	return count(TALLY_OPERATIONS) >= operations && count(TALLY_CYCLES) >= cycles &&
	       count(TALLY_REMOVALS) >= removals && elapsed() >= seconds && count(TALLY_CLOSES) &&
	       count(TALLY_LOST_PACKETS) && count(TALLY_LOST_ALLOCATIONS);
}

static int __init torture_init(void)
{
	unsigned long next_report = jiffies + 20 * HZ;

	began = ktime_get_seconds();
	prandom_seed_state(&director.dice, seed);
	posts_per_cycle = operations / max(cycles, 1U);
	while (!goals_met() && !has_failed()) {
		run_round();
		if (time_after(jiffies, next_report)) {
			report("so far");
			next_report = jiffies + 20 * HZ;
		}
	}
	follow_stop();
	report(has_failed() ? "gave up" : "passed");
	return has_failed() ? -EIO : 0;
}
module_init(torture_init);

static void __exit torture_exit(void)
{
}
module_exit(torture_exit);

MODULE_DESCRIPTION("Random calls to kDAPL, checked against a model");
MODULE_LICENSE("GPL");
