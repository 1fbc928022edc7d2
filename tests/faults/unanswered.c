// SPDX-License-Identifier: GPL-2.0-only
/* iWARP connects that get no answer, from the host or from whoever listens on it. */
#include <linux/net.h>
#include <net/ip.h>
#include <net/tcp.h>

#include "faults.h"

/* More than a workqueue runs at once */
#define CROWD		FX_SCALE(520)
/* What the provider lets one open leave with one address and port */
#define MAX_UNANSWERED	64
/* TCP would take two minutes. */
#define PROMPTLY	(30 * HZ)

struct crowd {
	DAT_EVD_HANDLE evd;
	unsigned int count;
	DAT_EP_HANDLE eps[];
};

static void need_iwarp(struct kunit *test)
{
	if (!fx(test)->iwarp)
		kunit_skip(test, "only iWARP's connects block");
}

static struct crowd *make_crowd(struct kunit *test, unsigned int count)
{
	struct crowd *crowd = fx_alloc(test, struct_size(crowd, eps, count));
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	struct fixture *f = fx(test);
	unsigned int i;

	crowd->count = count;
	attr->max_recv_dtos = 1;
	attr->max_request_dtos = 1;
	crowd->evd = fx_evd(test, 2 * count, DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG);
	for (i = 0; i < count; i++)
		ASSERT_OK(test, dat_ep_create(f->ia, f->pz, crowd->evd, crowd->evd, crowd->evd,
					      attr, &crowd->eps[i]));
	return crowd;
}

static unsigned long tcp_connects(void)
{
	unsigned long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += per_cpu_ptr(init_net.mib.tcp_statistics, cpu)->mibs[TCP_MIB_ACTIVEOPENS];
	return sum;
}

/* Returns once the SYNs are out. The hosts are on the guest's dummy link, which drops them. */
static void dial_mute_hosts(struct kunit *test, struct crowd *crowd, unsigned int hosts)
{
	struct sockaddr_in *address = (struct sockaddr_in *)fx_ip(test, "192.0.2.100", 1);
	u32 first = ntohl(address->sin_addr.s_addr);
	unsigned long before = tcp_connects();
	unsigned int i;

	for (i = 0; i < crowd->count; i++) {
		address->sin_addr.s_addr = htonl(first + i % hosts);
		ASSERT_OK(test, dat_ep_common_connect(crowd->eps[i], (struct sockaddr *)address,
						      DAT_TIMEOUT_INFINITE, 0, NULL));
	}
	/* Each within the usual time, however slow the machine is for all */
	for (i = 0; i < crowd->count; i++)
		FX_AWAIT(test, tcp_connects() - before > i);
}

static void abandon(struct kunit *test, struct crowd *crowd)
{
	unsigned int i;

	for (i = 0; i < crowd->count; i++)
		ASSERT_OK(test, dat_ep_disconnect(crowd->eps[i], DAT_CLOSE_ABRUPT_FLAG));
	for (i = 0; i < crowd->count; i++)
		fx_wait(test, crowd->evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	for (i = 0; i < crowd->count; i++)
		ASSERT_OK(test, dat_ep_reset(crowd->eps[i]));
}

static void expect_live_peer_to_answer(struct kunit *test)
{
	struct fx_listener *listener = fx_listen(test);
	struct fx_end *caller = fx_end(test, NULL);
	struct fx_pair *pair = fx_pair(test, NULL);
	char no[] = "no";

	fx_exchange(test, &pair->client, &pair->server);
	ASSERT_OK(test, dat_cr_reject(fx_request(test, caller, listener), sizeof(no), no));
	fx_wait(test, caller->connect_evd, DAT_CONNECTION_EVENT_PEER_REJECTED);
}

static void expect_prompt_close(struct kunit *test, DAT_IA_HANDLE ia)
{
	unsigned long start = jiffies;

	ASSERT_OK(test, dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
	KUNIT_EXPECT_LT(test, jiffies - start, PROMPTLY);
}

static void abandoned_connects_leave_nothing(struct kunit *test)
{
	struct crowd *crowd;
	int i;

	need_iwarp(test);
	crowd = make_crowd(test, 30);
	for (i = 0; i < FX_SCALE(10); i++) {
		dial_mute_hosts(test, crowd, 1);
		abandon(test, crowd);
	}
	/* The zone's PD and MR stay, and a few CQs. Each attempt had a QP and an id. */
	FX_AWAIT(test, (unsigned int)faults_resources() < crowd->count / 2);
	expect_live_peer_to_answer(test);
	expect_prompt_close(test, fx(test)->ia);
}

static void blocked_connects_delay_nobody(struct kunit *test)
{
	struct crowd *crowd;

	need_iwarp(test);
	crowd = make_crowd(test, CROWD);
	dial_mute_hosts(test, crowd, 128);
	expect_live_peer_to_answer(test);
	fx_expect_empty(test, crowd->evd);
	expect_prompt_close(test, fx(test)->ia);
	KUNIT_EXPECT_EQ(test, faults_resources(), 0);
}

static void crowd_reaches_a_live_peer(struct kunit *test)
{
	const int count = FX_SCALE(200);
	DAT_CONN_QUAL qual = fx_unused_qual();
	struct crowd *callers, *servers;
	const DAT_EVENT *event;
	DAT_EVD_HANDLE requests;
	DAT_PSP_HANDLE psp;
	int i;

	need_iwarp(test);
	callers = make_crowd(test, count);
	servers = make_crowd(test, count);
	requests = fx_evd(test, count, DAT_EVD_CR_FLAG);
	ASSERT_OK(test, dat_psp_create(fx(test)->ia, qual, requests, DAT_PSP_CONSUMER_FLAG, &psp));
	for (i = 0; i < count; i++)
		ASSERT_OK(test, fx_dial(test, callers->eps[i], qual));
	for (i = 0; i < count; i++) {
		event = fx_wait(test, requests, DAT_CONNECTION_REQUEST_EVENT);
		ASSERT_OK(test, dat_cr_accept(event->event_data.cr_arrival_event_data.cr_handle,
					      servers->eps[i], 0, NULL));
	}
	for (i = 0; i < count; i++) {
		fx_wait(test, callers->evd, DAT_CONNECTION_EVENT_ESTABLISHED);
		fx_wait(test, servers->evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	}
}

struct hog {
	struct work_struct work;
	unsigned long until;
};

static void hog_cpu(struct work_struct *work)
{
	preempt_disable();
	while (time_before(jiffies, container_of(work, struct hog, work)->until))
		cpu_relax();
	preempt_enable();
}

/* Leaves the CPUs to interrupts and timers. */
static void keep_threads_off(struct hog *hogs, unsigned long until)
{
	int cpu;

	preempt_disable();
	for_each_online_cpu(cpu) {
		hogs[cpu].until = until;
		INIT_WORK(&hogs[cpu].work, hog_cpu);
		queue_work_on(cpu, system_highpri_wq, &hogs[cpu].work);
	}
	preempt_enable();
	for_each_online_cpu(cpu)
		flush_work(&hogs[cpu].work);
}

/*
 * TCP repeats a lost SYN after a second. An attempt that was given up just before must
 * not complete the handshake and hang up, for then siw frees its own listener.
 */
static void giving_up_spares_the_listener(struct kunit *test)
{
	struct hog *hogs = fx_alloc(test, nr_cpu_ids * sizeof(*hogs));
	struct fx_listener *listener;
	unsigned long sent, before;
	struct crowd *crowd;
	unsigned int i;

	need_iwarp(test);
	listener = fx_listen(test);
	crowd = make_crowd(test, 3);
	for (i = 0; i < crowd->count; i++) {
		before = tcp_connects();
		inject_loss(100);
		EXPECT_OK(test, fx_dial(test, crowd->eps[i], listener->qual));
		FX_AWAIT(test, tcp_connects() != before);
		sent = jiffies;
		msleep(800);
		inject_loss(0);
		EXPECT_OK(test, dat_ep_free(crowd->eps[i]));
		keep_threads_off(hogs, sent + HZ * 5 / 4);
		fx_settle();
		KUNIT_ASSERT_EQ(test, inject_shell("ss -4Hltn sport %llu | grep -q .",
						   listener->qual), 0);
	}
}

/* A TCP server that takes requests and says nothing. siw waits 10 s for each. */
struct sulker {
	DAT_CONN_QUAL qual;
	struct socket *listener;
	struct socket *taken[MAX_UNANSWERED];
	unsigned int count;
};

static void hang_up(struct sulker *sulker)
{
	while (sulker->count)
		sock_release(sulker->taken[--sulker->count]);
}

static void free_sulker(struct kunit_resource *resource)
{
	struct sulker *sulker = resource->data;

	hang_up(sulker);
	sock_release(sulker->listener);
}

static int make_sulker(struct kunit_resource *resource, void *data)
{
	struct sulker *sulker = data;

	resource->data = sulker;
	return sock_create_kern(&init_net, AF_INET, SOCK_STREAM, IPPROTO_TCP, &sulker->listener);
}

static struct sulker *start_sulker(struct kunit *test)
{
	struct sulker *sulker = fx_alloc(test, sizeof(*sulker));

	KUNIT_ASSERT_NOT_NULL(test, kunit_alloc_resource(test, make_sulker, free_sulker, GFP_KERNEL,
							 sulker));
	sulker->qual = fx_unused_qual();
	KUNIT_ASSERT_EQ(test, kernel_bind(sulker->listener,
					  (void *)fx_address_at(test, sulker->qual),
					  sizeof(struct sockaddr_in)), 0);
	KUNIT_ASSERT_EQ(test, kernel_listen(sulker->listener, MAX_UNANSWERED), 0);
	return sulker;
}

/* Returns once the requests have arrived, and so cannot be taken back. */
static void dial_sulker(struct kunit *test, struct crowd *crowd, struct sulker *sulker)
{
	unsigned int i;

	for (i = 0; i < crowd->count; i++)
		ASSERT_OK(test, fx_dial(test, crowd->eps[i], sulker->qual));
	for (i = 0; i < crowd->count; i++) {
		struct socket **taken = &sulker->taken[sulker->count];

		FX_AWAIT(test, !kernel_accept(sulker->listener, taken, O_NONBLOCK));
		sulker->count++;
		FX_AWAIT(test, !skb_queue_empty_lockless(&(*taken)->sk->sk_receive_queue));
	}
}

static void unanswered_requests_are_capped(struct kunit *test)
{
	struct crowd *crowd, *one_more;
	struct sulker *sulker;
	const DAT_EVENT *event;

	need_iwarp(test);
	if (IS_ENABLED(CONFIG_KASAN))
		kunit_skip(test, "siw may give up the first request before the last is made");
	sulker = start_sulker(test);
	crowd = make_crowd(test, MAX_UNANSWERED);
	one_more = make_crowd(test, 1);
	dial_sulker(test, crowd, sulker);
	abandon(test, crowd);
	fx_settle();
	ASSERT_OK(test, fx_dial(test, one_more->eps[0], sulker->qual));
	event = fx_wait(test, one_more->evd, DAT_CONNECTION_EVENT_UNREACHABLE);
	KUNIT_EXPECT_EQ(test, dat_event_errno(event), -EHOSTUNREACH);
	ASSERT_OK(test, dat_ep_reset(one_more->eps[0]));
	expect_live_peer_to_answer(test);

	/* Any answer makes room. */
	hang_up(sulker);
	FX_AWAIT(test, faults_resources() < MAX_UNANSWERED);
	dial_sulker(test, one_more, sulker);
	hang_up(sulker);
}

struct removal {
	struct kunit *test;
	const char *driver;
	bool done;
};

static void replace_device(void *arg)
{
	struct removal *removal = arg;

	KUNIT_EXPECT_EQ(removal->test, inject_link_delete(fx_adapter), 0);
	WRITE_ONCE(removal->done, true);
	KUNIT_EXPECT_EQ(removal->test, inject_link_add(fx_adapter, removal->driver), 0);
}

static void expect_removal(struct kunit *test, DAT_EVD_HANDLE async_evd)
{
	const DAT_EVENT *event = fx_wait(test, async_evd, DAT_ASYNC_ERROR_IA_CATASTROPHIC);

	KUNIT_EXPECT_EQ(test, dat_event_errno(event), -ENODEV);
}

/* The removal has to wait for the first open's request. The other opens do not. */
static void one_open_holds_up_a_removal(struct kunit *test)
{
	struct removal *removal = fx_alloc(test, sizeof(*removal));
	DAT_EVD_HANDLE async_evds[3] = {};
	DAT_IA_HANDLE others[2], late;
	struct sulker *sulker;
	int i;

	need_iwarp(test);
	*removal = (struct removal) { test, inject_link_driver(fx_adapter) };
	for (i = 0; i < ARRAY_SIZE(others); i++)
		others[i] = fx_open(test, &async_evds[i]);
	sulker = start_sulker(test);
	dial_sulker(test, make_crowd(test, 1), sulker);

	fx_spawn(test, replace_device, removal);
	expect_removal(test, fx(test)->async_evd);
	for (i = 0; i < ARRAY_SIZE(others); i++) {
		expect_removal(test, async_evds[i]);
		EXPECT_OK(test, dat_ia_close(others[i], DAT_CLOSE_GRACEFUL_FLAG));
	}
	EXPECT_RET(test, dat_ia_open(fx_adapter, 8, &async_evds[2], &late),
		   FAILS(PROVIDER_NOT_FOUND));
	/* So the request was still waiting for its answer. */
	KUNIT_EXPECT_EQ(test, READ_ONCE(sulker->taken[0]->sk->sk_state), TCP_ESTABLISHED);
	KUNIT_EXPECT_FALSE(test, READ_ONCE(removal->done));
	hang_up(sulker);
	fx_join(test);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(one_open_holds_up_a_removal),
	KUNIT_CASE(unanswered_requests_are_capped),
	KUNIT_CASE(crowd_reaches_a_live_peer),
	KUNIT_CASE(abandoned_connects_leave_nothing),
	KUNIT_CASE(giving_up_spares_the_listener),
	KUNIT_CASE(blocked_connects_delay_nobody),
	{}
};

FAULTS_SUITE(unanswered, cases);
