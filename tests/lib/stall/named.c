// SPDX-License-Identifier: GPL-2.0-only
/* Holds one thread at a point that a test has named. */
#include <linux/completion.h>
#include <linux/export.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "parts.h"

/* How long a held thread waits for stall_wait(), on top of its limit */
#define NOTICE_MS	3000

struct stall {
	struct list_head link;
	struct stall_plan plan;
	struct stall_visit visit;
	bool taken;
	ktime_t deadline;
	struct completion reached;
	struct completion released;
	struct completion left;
};

static DEFINE_RAW_SPINLOCK(stalls_lock);
static LIST_HEAD(stalls);

static bool is_named(const struct stall_visit *visit, const char *function)
{
	char name[64];

	snprintf(name, sizeof(name), "%ps", (void *)visit->work_function ?: (void *)visit->caller);
	/* Without the module, and the suffix of a compiler's copy */
	name[strcspn(name, " .")] = '\0';
	return !strcmp(name, function);
}

static bool fits(const struct stall_plan *plan, const struct stall_visit *visit)
{
	return plan->point == visit->point &&
	       (!plan->task || (plan->task == current && in_task())) &&
	       (!plan->work || plan->work == visit->work) &&
	       (!plan->function || is_named(visit, plan->function));
}

static struct stall *take(const struct stall_visit *visit)
{
	struct stall *stall, *found = NULL;
	unsigned long flags;

	raw_spin_lock_irqsave(&stalls_lock, flags);
	list_for_each_entry(stall, &stalls, link) {
		if (!stall->taken && fits(&stall->plan, visit)) {
			stall->taken = true;
			found = stall;
			break;
		}
	}
	raw_spin_unlock_irqrestore(&stalls_lock, flags);
	return found;
}

static void hold(struct stall *stall)
{
	bool sleeps = stall_may_sleep(&stall->visit);

	/* Not jiffies: this may be the CPU that counts them, with interrupts off. */
	while (!completion_done(&stall->released) &&
	       ktime_before(ktime_get(), READ_ONCE(stall->deadline))) {
		if (sleeps)
			wait_for_completion_timeout(&stall->released, 1);
		else
			cpu_relax();
	}
}

void stall_by_name(const struct stall_visit *visit)
{
	struct stall *stall = list_empty(&stalls) ? NULL : take(visit);

	if (!stall)
		return;
	stall->visit = *visit;
	stall->deadline = ktime_add_ms(ktime_get(), NOTICE_MS + stall->plan.limit_ms);
	complete_all(&stall->reached);
	if (stall->plan.limit_ms)
		hold(stall);
	complete_all(&stall->left);
}

struct stall *stall_arm(const struct stall_plan *plan)
{
	struct stall *stall = kzalloc(sizeof(*stall), GFP_KERNEL);

	if (!stall)
		return NULL;
	stall->plan = *plan;
	init_completion(&stall->reached);
	init_completion(&stall->released);
	init_completion(&stall->left);
	raw_spin_lock_irq(&stalls_lock);
	list_add_tail(&stall->link, &stalls);
	raw_spin_unlock_irq(&stalls_lock);
	return stall;
}
EXPORT_SYMBOL_GPL(stall_arm);

const struct stall_visit *stall_wait(struct stall *stall, unsigned long timeout)
{
	if (!wait_for_completion_timeout(&stall->reached, timeout))
		return NULL;
	WRITE_ONCE(stall->deadline, ktime_add_ms(ktime_get(), stall->plan.limit_ms));
	return stall->plan.limit_ms && completion_done(&stall->left) ? NULL : &stall->visit;
}
EXPORT_SYMBOL_GPL(stall_wait);

void stall_release(struct stall *stall)
{
	complete_all(&stall->released);
}
EXPORT_SYMBOL_GPL(stall_release);

unsigned int stall_end_all(void)
{
	struct stall *stall, *next;
	unsigned int missed = 0;
	LIST_HEAD(ended);

	raw_spin_lock_irq(&stalls_lock);
	list_splice_init(&stalls, &ended);
	raw_spin_unlock_irq(&stalls_lock);

	list_for_each_entry(stall, &ended, link)
		stall_release(stall);
	list_for_each_entry_safe(stall, next, &ended, link) {
		if (stall->taken)
			wait_for_completion(&stall->left);
		else
			missed++;
		kfree(stall);
	}
	return missed;
}
EXPORT_SYMBOL_GPL(stall_end_all);
