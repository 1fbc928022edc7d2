// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fails and watches allocations. The kernel can fail a task's Nth allocation;
 * the workqueue tracepoints carry that count into the work items of interest.
 */
#include <linux/hash.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

#include "inject.h"
#include "parts.h"

#define MAX_VICTIMS	64
#define KNOWN_BITS	9
#define LOOP_TURNS	4

enum owner {
	OWNER_OTHER,
	OWNER_SIW_MR,
	OWNER_CM,
	OWNER_CM_EVENT,
	OWNER_PROVIDER,
	OWNER_IWARP_CONNECT,
};

enum plan { FAIL_NONE, FAIL_NTH, FAIL_SOMETIMES, FAIL_ALWAYS };

/* A task, while it runs under the plan. */
struct victim {
	struct task_struct *task;
	enum owner work_of;	/* OWNER_OTHER outside a work item */
	unsigned int given;	/* its fail_nth at the start */
	unsigned int paused;	/* its fail_nth while one allocation is spared */
	bool starved;

	unsigned long call_site;	/* of its latest allocations, */
	unsigned int turns;		/* their number, */
	unsigned int left;		/* and its fail_nth after LOOP_TURNS */
};

static DEFINE_RAW_SPINLOCK(lock);	/* for all of the following */
static struct victim victims[MAX_VICTIMS];
static enum plan plan;
static unsigned int countdown;
static bool watching;
static struct inject_tally tally;
static struct known_code {
	unsigned long code;
	enum owner owner;
} known[1 << KNOWN_BITS];

static enum owner owner_of(unsigned long code)
{
	static const char * const cm_work[] = { "cma_work_handler", "process_one_req" };
	struct known_code *entry = &known[hash_long(code, KNOWN_BITS)];
	static char name[KSYM_SYMBOL_LEN];

	if (entry->code != code) {
		sprint_symbol_no_offset(name, code);
		entry->code = code;
		if (!strcmp(name, "iw_connect_work [kdapl]"))
			entry->owner = OWNER_IWARP_CONNECT;
		else if (!strcmp(name, "siw_alloc_mr [siw]"))
			entry->owner = OWNER_SIW_MR;
		else if (strstr(name, "[kdapl]"))
			entry->owner = OWNER_PROVIDER;
		else if (match_string(cm_work, ARRAY_SIZE(cm_work), name) >= 0)
			entry->owner = OWNER_CM;
		else
			entry->owner = OWNER_OTHER;
	}
	return entry->owner;
}

static struct victim *find_victim(struct task_struct *task)
{
	int i;

	for (i = 0; i < MAX_VICTIMS; i++)
		if (victims[i].task == task)
			return &victims[i];
	return NULL;
}

static unsigned int first_to_fail(enum owner work_of)
{
	u32 dice;

	/*
	 * A later failure would close a TCP connection that the other side has not
	 * accepted yet. siw takes that for the end of its listener, and frees it twice.
	 */
	if (work_of == OWNER_IWARP_CONNECT)
		return plan == FAIL_ALWAYS;

	switch (plan) {
	case FAIL_NTH:
		return countdown;
	case FAIL_SOMETIMES:
		dice = hash_32(random_get_entropy(), 16);
		/* Most calls and work items allocate only a few times. */
		return dice & 1 ? 0 : 1 + (dice >> 2) % (dice & 2 ? 4 : 32);
	case FAIL_ALWAYS:
		return work_of != OWNER_CM && work_of != OWNER_CM_EVENT;
	default:
		return 0;
	}
}

static void enter(enum owner work_of)
{
	struct victim *victim = find_victim(NULL);

	if (!victim)
		return;
	victim->task = current;
	victim->work_of = work_of;
	victim->starved = false;
	victim->paused = 0;
	victim->call_site = 0;
	victim->given = first_to_fail(work_of);
	current->fail_nth = victim->given;
}

static void count_failure(struct victim *victim)
{
	victim->starved = true;
	tally.failed++;
	if (victim->work_of != OWNER_OTHER)
		tally.failed_in_workers++;
}

void inject_enter(void)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	enter(OWNER_OTHER);
	raw_spin_unlock_irqrestore(&lock, flags);
}
EXPORT_SYMBOL_GPL(inject_enter);

static void let_off(struct victim *victim)
{
	unsigned int left = xchg(&victim->task->fail_nth, 0) + xchg(&victim->paused, 0);

	if (victim->given && !left) {
		count_failure(victim);
		countdown = 0;
	} else if (victim->given && countdown) {
		/* Tasks that overlapped have each counted from the same start. */
		countdown -= min(victim->given - left, countdown - 1);
	}
	victim->given = 0;
}

bool inject_leave(void)
{
	struct victim *victim;
	unsigned long flags;
	bool starved = false;

	raw_spin_lock_irqsave(&lock, flags);
	victim = find_victim(current);
	if (victim) {
		let_off(victim);
		starved = victim->starved;
		victim->task = NULL;
	}
	raw_spin_unlock_irqrestore(&lock, flags);
	return starved;
}
EXPORT_SYMBOL_GPL(inject_leave);

static void work_starts(void *unused, struct work_struct *work)
{
	unsigned long flags;
	enum owner owner;

	if (READ_ONCE(plan) == FAIL_NONE && !READ_ONCE(watching))
		return;

	raw_spin_lock_irqsave(&lock, flags);
	owner = owner_of((unsigned long)work->func);
	if (owner != OWNER_OTHER && in_task())
		enter(owner);
	raw_spin_unlock_irqrestore(&lock, flags);
}

static void work_ends(void *unused, struct work_struct *work, work_func_t fn)
{
	/* Only this task adds or removes its entry, so no lock is needed. */
	if (in_task() && find_victim(current))
		inject_leave();
}

/*
 * The work of ib_cm and iw_cm takes part only while it is in our handler. If
 * they cannot make an id for a request, iw_cm leaks the driver's endpoint, and
 * rdma_cm takes its locks in a way that lockdep reports.
 */
static void event_starts(void *unused, const void *id, const void *event)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	if (plan != FAIL_NONE && !find_victim(current))
		enter(OWNER_CM_EVENT);
	raw_spin_unlock_irqrestore(&lock, flags);
}

static void event_ends(void *unused, const void *id, const void *event, int result)
{
	struct victim *victim = find_victim(current);

	if (victim && victim->work_of == OWNER_CM_EVENT)
		inject_leave();
}

/* The accept that may follow is spared: siw would free a queue twice. */
static void qp_created(void *unused, const void *id, const struct ib_pd *pd,
		       const struct ib_qp_init_attr *attr, int err)
{
	struct victim *victim;
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	victim = find_victim(current);
	if (victim && victim->work_of == OWNER_PROVIDER && rdma_protocol_iwarp(pd->device, 1))
		let_off(victim);
	raw_spin_unlock_irqrestore(&lock, flags);
}

/* An iWARP listener allocates thousands of like things. The first few stand for all. */
static void discount_loop(struct victim *victim, unsigned long call_site)
{
	victim->turns = call_site == victim->call_site ? victim->turns + 1 : 1;
	victim->call_site = call_site;
	if (victim->turns == LOOP_TURNS)
		victim->left = current->fail_nth;
	else if (victim->turns > LOOP_TURNS && current->fail_nth)
		current->fail_nth = victim->left;
}

/* If the allocation after its own fails, siw_alloc_mr() leaks its page list. */
static void spare_siw_mr(struct victim *victim, unsigned long call_site)
{
	if (victim->paused)
		current->fail_nth = xchg(&victim->paused, 0);
	else if (owner_of(call_site) == OWNER_SIW_MR)
		victim->paused = xchg(&current->fail_nth, 0);
}

static void slab_allocated(unsigned long call_site, gfp_t gfp, bool from_cache)
{
	struct victim *victim;
	unsigned long flags;

	if (READ_ONCE(plan) == FAIL_NONE && !READ_ONCE(watching))
		return;

	raw_spin_lock_irqsave(&lock, flags);
	victim = in_task() ? find_victim(current) : NULL;
	if (victim && victim->given && plan == FAIL_ALWAYS && !current->fail_nth) {
		count_failure(victim);
		current->fail_nth = 1;
	}
	/* kmemleak's records, which come from a cache, would hide the loop. */
	if (victim && victim->given && plan == FAIL_NTH && !from_cache)
		discount_loop(victim, call_site);
	if (victim && victim->given && plan != FAIL_ALWAYS && !from_cache)
		spare_siw_mr(victim, call_site);
	if (watching && owner_of(call_site) == OWNER_PROVIDER)
		tally.by_provider++;
	if (watching && victim && victim->work_of >= OWNER_PROVIDER) {
		tally.in_workers++;
		if (gfpflags_allow_blocking(gfp) &&
		    current_gfp_context(gfp) & __GFP_IO) {
			tally.may_start_io++;
			tally.io_call_site = call_site;
		}
	}
	raw_spin_unlock_irqrestore(&lock, flags);
}

static void kmalloc_returns(void *unused, unsigned long call_site,
			    const void *memory, size_t asked, size_t size,
			    gfp_t gfp, int node)
{
	slab_allocated(call_site, gfp, false);
}

static void cache_alloc_returns(void *unused, unsigned long call_site,
				const void *memory, struct kmem_cache *cache,
				gfp_t gfp, int node)
{
	slab_allocated(call_site, gfp, true);
}

static void set_plan(enum plan new_plan, unsigned int n)
{
	unsigned long flags;
	int i;

	/* The harness then lets the allocator's own complaints pass. */
	pr_warn_once(KBUILD_MODNAME ": allocations may fail from now on\n");

	raw_spin_lock_irqsave(&lock, flags);
	for (i = 0; i < MAX_VICTIMS; i++)
		if (victims[i].task)
			let_off(&victims[i]);
	WRITE_ONCE(plan, new_plan);
	countdown = n;
	raw_spin_unlock_irqrestore(&lock, flags);
}

void inject_fail_nth(unsigned int n)
{
	set_plan(FAIL_NTH, n);
}
EXPORT_SYMBOL_GPL(inject_fail_nth);

void inject_fail_sometimes(void)
{
	set_plan(FAIL_SOMETIMES, 0);
}
EXPORT_SYMBOL_GPL(inject_fail_sometimes);

void inject_fail_always(void)
{
	set_plan(FAIL_ALWAYS, 0);
}
EXPORT_SYMBOL_GPL(inject_fail_always);

void inject_fail_none(void)
{
	if (READ_ONCE(plan) != FAIL_NONE)
		set_plan(FAIL_NONE, 0);
}
EXPORT_SYMBOL_GPL(inject_fail_none);

void inject_watch(bool allocations)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	tally = (struct inject_tally){};
	WRITE_ONCE(watching, allocations);
	raw_spin_unlock_irqrestore(&lock, flags);
}
EXPORT_SYMBOL_GPL(inject_watch);

struct inject_tally inject_tally(void)
{
	struct inject_tally copy;
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	copy = tally;
	raw_spin_unlock_irqrestore(&lock, flags);
	return copy;
}
EXPORT_SYMBOL_GPL(inject_tally);

static struct probe {
	const char *name;
	void *fn;
	struct tracepoint *attached;
} probes[] = {
	{ "workqueue_execute_start", work_starts },
	{ "workqueue_execute_end", work_ends },
	{ "kmalloc", kmalloc_returns },
	{ "kmem_cache_alloc", cache_alloc_returns },
	{ "cm_event_handler", event_starts },
	{ "cm_event_done", event_ends },
	{ "cm_qp_create", qp_created },
};

static void attach_probe(struct tracepoint *tracepoint, void *arg)
{
	struct probe *probe = arg;

	if (!strcmp(tracepoint->name, probe->name) &&
	    !tracepoint_probe_register(tracepoint, probe->fn, NULL))
		probe->attached = tracepoint;
}

void inject_memory_exit(void)
{
	int i;

	inject_fail_none();
	for (i = 0; i < ARRAY_SIZE(probes); i++)
		if (probes[i].attached)
			tracepoint_probe_unregister(probes[i].attached,
						    probes[i].fn, NULL);
	tracepoint_synchronize_unregister();
}

/*
 * Lets sleeping allocations fail too, and quietly. kmemleak's own records are
 * exempt, as they would double every count. Linux 6.1 has no switch for that,
 * and there kmemleak lives on its reserve.
 */
static const char allow_failures[] =
	"cd /sys/kernel/debug\n"
	"for f in failslab fail_page_alloc; do\n"
	"	echo N >$f/ignore-gfp-wait; echo 0 >$f/verbose\n"
	"done\n"
	"echo 0 >fail_page_alloc/min-order\n"
	"[ -e kmemleak ] && echo 0 >/sys/kernel/slab/kmemleak_object/failslab || exit 0\n"
	"echo Y >failslab/cache-filter\n"
	"for f in /sys/kernel/slab/*/failslab; do echo 1 >$f || :; done\n"
	"echo 0 >/sys/kernel/slab/kmemleak_object/failslab\n";

int inject_memory_init(void)
{
	int i;

	if (inject_shell("%s", allow_failures))
		return -EOPNOTSUPP;

	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		for_each_kernel_tracepoint(attach_probe, &probes[i]);
		if (!probes[i].attached) {
			inject_memory_exit();
			return -ENOENT;
		}
	}
	return 0;
}
