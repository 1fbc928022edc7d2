// SPDX-License-Identifier: GPL-2.0-only
/*
 * Builds a crowd of EPs on one EVD, and takes it apart. The steps that are
 * written to the parameter "command" run on one clock, so that work which one of
 * them leaves to the next is counted. Reading it gives their time.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "check.h"
#include "clock.h"

#define MAX_EPS		10000
#define RECEIVES	128
#define SPARE_LMRS	64
#define BUFFER_SIZE	64
#define PORT		7472
#define TIMEOUT		(10 * HZ)

static char adapter[DAT_NAME_MAX_LENGTH];
module_param_string(adapter, adapter, sizeof(adapter), 0444);
MODULE_PARM_DESC(adapter, "The adapter to open");

static unsigned int eps = 1;
module_param(eps, uint, 0644);
MODULE_PARM_DESC(eps, "For open: the number of EPs");

static int ring = RECEIVES;
module_param(ring, int, 0644);
MODULE_PARM_DESC(ring, "For open: the length of their EVD");

struct region {
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT context;
};

struct member {
	DAT_EP_HANDLE ep;
	/* Receives that are posted, and flushes that wait on the EVD */
	u32 posted;
	u32 queued;
	/* Its request, as the listener has it */
	DAT_CR_HANDLE request;
};

static struct crowd {
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_EVD_HANDLE evd;
	void *buffer;
	struct region common;
	struct region spares[SPARE_LMRS];
	struct member *members;
	u32 size;
	/* The members that have used the spare LMRs */
	u32 users;
	/* Only the upcall writes these. */
	u32 flushes;
	u32 requests;
	u32 rejections;
} crowd;

static DECLARE_WAIT_QUEUE_HEAD(news);
static struct bench_clock clock;

static int expect(const char *what, u32 found, u32 wanted)
{
	if (found == wanted)
		return 0;
	pr_err("%u %s instead of %u\n", found, what, wanted);
	return -EPROTO;
}

static void upcall(void *unused, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	const DAT_CR_ARRIVAL_EVENT_DATA *arrival = &event->event_data.cr_arrival_event_data;

	if (event->event_number == DAT_DTO_COMPLETION_EVENT) {
		crowd.flushes++;
		return;
	}
	if (event->event_number == DAT_CONNECTION_REQUEST_EVENT && crowd.requests < crowd.size) {
		crowd.members[crowd.requests].request = arrival->cr_handle;
		/* Pairs with await(). */
		smp_store_release(&crowd.requests, crowd.requests + 1);
	} else if (event->event_number == DAT_CONNECTION_EVENT_PEER_REJECTED) {
		WRITE_ONCE(crowd.rejections, crowd.rejections + 1);
	}
	wake_up(&news);
}

static int await(const u32 *counter, u32 value)
{
	/* Pairs with upcall(). */
	return wait_event_timeout(news, smp_load_acquire(counter) == value, TIMEOUT) ? 0 :
	       -ETIMEDOUT;
}

static int enable_upcalls(void)
{
	const DAT_UPCALL_OBJECT object = { NULL, upcall };

	return check(dat_evd_modify_upcall(crowd.evd, DAT_UPCALL_SINGLE_INSTANCE, &object,
					   DAT_UPCALL_INVOC_NEW));
}

static int create_lmr(struct region *region)
{
	DAT_REGION_DESCRIPTION where = { .for_va = crowd.buffer };
	DAT_RMR_CONTEXT unused;

	return check(dat_lmr_kcreate(crowd.ia, DAT_MEM_TYPE_VIRTUAL, where, BUFFER_SIZE, crowd.pz,
				     DAT_MEM_PRIV_LOCAL_WRITE_FLAG, DAT_VA_TYPE_VA,
				     DAT_MEM_OPTIMIZE_DONT_CARE, &region->lmr, &region->context,
				     &unused, NULL, NULL));
}

static int create_ep(struct member *member)
{
	static const DAT_EP_ATTR attr = {
		.max_message_size = BUFFER_SIZE,
		.max_recv_dtos = RECEIVES,
		.max_request_dtos = 1,
		.max_recv_iov = 1,
		.max_request_iov = 1,
	};

	return check(dat_ep_create(crowd.ia, crowd.pz, crowd.evd, crowd.evd, crowd.evd, &attr,
				   &member->ep));
}

static int post_receive(struct member *member, const struct region *region)
{
	DAT_LMR_TRIPLET local = { (uintptr_t)crowd.buffer, BUFFER_SIZE, region->context };

	member->posted++;
	return check(dat_ep_post_recv(member->ep, 1, &local, (DAT_DTO_COOKIE) {},
				      DAT_COMPLETION_DEFAULT_FLAG));
}

static int fill_ep(struct member *member)
{
	int err = 0;

	while (!err && member->posted < RECEIVES)
		err = post_receive(member, &crowd.common);
	return err;
}

static int drain_ep(struct member *member)
{
	member->queued += member->posted;
	member->posted = 0;
	return check(dat_ep_drain(member->ep));
}

static int free_ep(struct member *member)
{
	DAT_EP_HANDLE ep = member->ep;

	*member = (struct member) {};
	return check(dat_ep_free(ep));
}

/* Visits every @stride-th member, from the newest if that is negative. */
static int visit(int (*action)(struct member *member), int stride)
{
	u32 i = stride < 0 ? crowd.size - 1 : 0;
	int err = 0;

	for (; i < crowd.size && !err; i += stride) {
		err = action(&crowd.members[i]);
		cond_resched();
	}
	return err;
}

/* The flushes that are due, and then are no longer */
static u32 collect_queued(void)
{
	struct member *member;
	u32 queued = 0;

	for (member = crowd.members; member < crowd.members + crowd.size; member++) {
		queued += member->queued;
		member->queued = 0;
	}
	return queued;
}

static int close_crowd(void)
{
	int err = crowd.ia ? check(dat_ia_close(crowd.ia, DAT_CLOSE_ABRUPT_FLAG)) : 0;

	kvfree(crowd.members);
	kfree(crowd.buffer);
	memset(&crowd, 0, sizeof(crowd));
	return err;
}

static int open_crowd(void)
{
	const DAT_EVD_FLAGS streams = DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG | DAT_EVD_CR_FLAG |
				      DAT_EVD_SOFTWARE_FLAG;
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;

	close_crowd();
	if (!eps || eps > MAX_EPS)
		return -ERANGE;
	crowd.members = kvcalloc(eps, sizeof(*crowd.members), GFP_KERNEL);
	crowd.buffer = kmalloc(BUFFER_SIZE, GFP_KERNEL);
	if (!crowd.members || !crowd.buffer)
		return -ENOMEM;
	crowd.size = eps;
	return check(dat_ia_open(adapter, 8, &async_evd, &crowd.ia)) ?:
	       check(dat_pz_create(crowd.ia, &crowd.pz)) ?:
	       check(dat_evd_kcreate(crowd.ia, ring, DAT_UPCALL_DISABLE, NULL, streams,
				     &crowd.evd)) ?:
	       create_lmr(&crowd.common) ?: visit(create_ep, 1);
}

static int refuse_close(void)
{
	DAT_RETURN ret = dat_ia_close(crowd.ia, DAT_CLOSE_GRACEFUL_FLAG);

	return DAT_GET_TYPE(ret) == DAT_INVALID_STATE ? 0 : check(ret) ?: -EPROTO;
}

static int fill(void)
{
	return visit(fill_ep, 1);
}

static int flush(void)
{
	return visit(drain_ep, 1);
}

/* The first drain has to wait for every event. */
static int deliver(void)
{
	return enable_upcalls() ?: visit(drain_ep, -1) ?:
	       expect("upcalls", crowd.flushes, collect_queued());
}

static int free_oldest_first(void)
{
	return visit(free_ep, 1);
}

static int free_newest_first(void)
{
	return visit(free_ep, -1);
}

static int free_every_other(void)
{
	return visit(free_ep, -2);
}

static int dequeue(void)
{
	DAT_EVENT event;
	DAT_RETURN ret;
	u32 taken = 0;

	while ((ret = dat_evd_dequeue(crowd.evd, &event)) == DAT_SUCCESS) {
		taken += event.event_number == DAT_DTO_COMPLETION_EVENT;
		cond_resched();
	}
	if (DAT_GET_TYPE(ret) != DAT_QUEUE_EMPTY)
		return check(ret);
	return expect("flushes", taken, collect_queued());
}

static DAT_RETURN try_to_post(void)
{
	const DAT_EVENT event = { .event_number = DAT_SOFTWARE_EVENT };

	return dat_evd_post_se(crowd.evd, &event);
}

static int post_event(void)
{
	return check(try_to_post());
}

static int free_ep_and_post(struct member *member)
{
	int err = free_ep(member);
	DAT_RETURN ret = try_to_post();

	return err ?: DAT_GET_TYPE(ret) == DAT_QUEUE_FULL ? 0 : check(ret);
}

static int free_and_post(void)
{
	return visit(free_ep_and_post, -1);
}

static int resize(void)
{
	return check(dat_evd_resize(crowd.evd, crowd.size * RECEIVES + 1));
}

static int free_evd(void)
{
	return check(dat_evd_free(crowd.evd));
}

static int await_rcu(void)
{
	rcu_barrier();
	return 0;
}

static int create_lmrs(void)
{
	int i, err = 0;

	crowd.users = 0;
	for (i = 0; i < SPARE_LMRS && !err; i++)
		err = create_lmr(&crowd.spares[i]);
	return err;
}

/* One more member has a receive flushed in each spare LMR, and is then as busy as before. */
static int use_lmrs(void)
{
	struct member *member = &crowd.members[crowd.users++ % crowd.size];
	int i, err = drain_ep(member) ?: dequeue();

	for (i = 0; i < SPARE_LMRS && !err; i++)
		err = post_receive(member, &crowd.spares[i]);
	return err ?: drain_ep(member) ?: dequeue() ?: fill_ep(member);
}

static int free_lmrs(void)
{
	int i, err = 0;

	for (i = 0; i < SPARE_LMRS && !err; i++)
		err = check(dat_lmr_free(crowd.spares[i].lmr));
	return err;
}

/* Each member calls a listener that makes an EP for it, and gets no answer. */
static int call(void)
{
	DAT_PSP_HANDLE psp;
	DAT_IA_ATTR attr;
	int err, i;

	err = enable_upcalls() ?:
	      check(dat_ia_query(crowd.ia, NULL, DAT_IA_FIELD_IA_ADDRESS_PTR, &attr, 0, NULL)) ?:
	      check(dat_psp_create(crowd.ia, PORT, crowd.evd, DAT_PSP_PROVIDER_FLAG, &psp));
	for (i = 0; i < crowd.size && !err; i++)
		err = check(dat_ep_connect(crowd.members[i].ep, attr.ia_address_ptr, PORT,
					   DAT_TIMEOUT_INFINITE, 0, NULL, DAT_QOS_BEST_EFFORT,
					   DAT_CONNECT_DEFAULT_FLAG)) ?:
		      await(&crowd.requests, i + 1);
	return err;
}

/* One at a time, so that the provider cannot tidy up after several at once */
static int reject_request(struct member *member)
{
	return check(dat_cr_reject(member->request, 0, NULL)) ?:
	       await(&crowd.rejections, member - crowd.members + 1);
}

static int reject(void)
{
	return visit(reject_request, 1);
}

static const struct step {
	const char *name;
	int (*run)(void);
	bool needs_no_crowd;
} steps[] = {
	{ "open", open_crowd, true },
	{ "close", close_crowd },
	{ "refuse-close", refuse_close },
	{ "fill", fill },
	{ "flush", flush },
	{ "deliver", deliver },
	{ "free-oldest-first", free_oldest_first },
	{ "free-newest-first", free_newest_first },
	{ "free-every-other", free_every_other },
	{ "dequeue", dequeue },
	{ "post-event", post_event },
	{ "free-and-post", free_and_post },
	{ "resize", resize },
	{ "free-evd", free_evd },
	{ "await-rcu", await_rcu, true },
	{ "create-lmrs", create_lmrs },
	{ "use-lmrs", use_lmrs },
	{ "free-lmrs", free_lmrs },
	{ "call", call },
	{ "reject", reject },
};

static int run_step(const char *name)
{
	const struct step *step;

	for (step = steps; step < steps + ARRAY_SIZE(steps); step++)
		if (!strcmp(name, step->name))
			return crowd.ia || step->needs_no_crowd ? step->run() : -EBADF;
	return -EINVAL;
}

static int set_command(const char *value, const struct kernel_param *param)
{
	char buffer[128], *rest, *name;
	int err = 0;

	if (strscpy(buffer, value, sizeof(buffer)) < 0)
		return -E2BIG;
	rest = strim(buffer);
	start_clock(&clock);
	while (!err && (name = strsep(&rest, " ")))
		err = run_step(name);
	if (stop_clock(&clock, err)) {
		pr_err("%s failed: %pe\n", name, ERR_PTR(err));
		close_crowd();
	}
	return err;
}

static int get_result(char *buffer, const struct kernel_param *param)
{
	return show_clock(&clock, buffer);
}

static const struct kernel_param_ops command_ops = { .set = set_command, .get = get_result };
module_param_cb(command, &command_ops, NULL, 0644);
MODULE_PARM_DESC(command, "Steps with spaces between them, of which the very first is open");

static void __exit crowd_exit(void)
{
	kernel_param_lock(THIS_MODULE);
	close_crowd();
	kernel_param_unlock(THIS_MODULE);
}
module_exit(crowd_exit);

MODULE_DESCRIPTION("What it costs to free one of many kDAPL objects");
MODULE_LICENSE("GPL");
