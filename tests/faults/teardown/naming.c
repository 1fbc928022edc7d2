// SPDX-License-Identifier: GPL-2.0-only
/* No upcall names an object after its free, whatever its type and whichever the EVD. */
#include "common.h"
#include "errand.h"

#define QLEN	8
#define CONTEXT	0xc0ffee

struct subject {
	const char *name;
	/* Makes the object, and has one event that names it sent to @evd. */
	DAT_HANDLE (*raise)(struct kunit *test, DAT_EVD_HANDLE evd);
	DAT_RETURN (*free)(DAT_HANDLE handle);
	bool async;
	/* The event outlives the object, with a null handle. */
	DAT_EVENT_NUMBER remains;
	DAT_RETURN in_upcall;
};

static DAT_HANDLE flushed_ep(struct kunit *test, DAT_EVD_HANDLE evd)
{
	struct fx_end end = { .recv_evd = evd };

	fx_end_init(test, &end, NULL);
	flush_receives(test, end.ep, 0, 1);
	return end.ep;
}

static DAT_HANDLE broken_ep(struct kunit *test, DAT_EVD_HANDLE evd)
{
	struct fx_pair *pair = fx_pair(test, NULL);

	strict_fail_newest_qp();
	fx_wait_broken(test, &pair->server);
	return pair->server.ep;
}

static DAT_HANDLE greedy_ep(struct kunit *test, DAT_EVD_HANDLE evd)
{
	DAT_LMR_TRIPLET message = fx_local(fx_buf(test, 8, FX_LOCAL), 0, 8);
	struct fx_end server = { .srq = fx_srq(test, 2) }, *client = fx_end(test, NULL);
	int i;

	fx_end_init(test, &server, NULL);
	ASSERT_OK(test, dat_ep_set_watermark(server.ep, 1, DAT_WATERMARK_INFINITE));
	fx_connect(test, client, &server);
	for (i = 0; i < 2; i++) {
		ASSERT_OK(test, dat_srq_post_recv(server.srq, 1, &message, fx_cookie(i)));
		ASSERT_OK(test, fx_send(client->ep, message, i));
	}
	return server.ep;
}

static DAT_HANDLE low_srq(struct kunit *test, DAT_EVD_HANDLE evd)
{
	return starved_srq(test);
}

static DAT_HANDLE unarmed_evd(struct kunit *test, DAT_EVD_HANDLE evd)
{
	struct fx_buf *buf = fx_buf(test, 16, FX_REMOTE);
	struct fx_pair *pair = fx_pair(test, NULL);

	fx_settle();
	strict_inject(STRICT_FAIL_ARM, 0, 1);
	ASSERT_OK(test, fx_write(pair->client.ep, fx_local(buf, 0, 8), fx_remote(buf, 8, 8), 0));
	FX_AWAIT(test, !strict_pending(STRICT_FAIL_ARM));
	ASSERT_OK(test, dat_ep_free(pair->client.ep));
	return pair->client.request_evd;
}

static DAT_HANDLE failed_ia(struct kunit *test, DAT_EVD_HANDLE evd)
{
	KUNIT_ASSERT_EQ(test, inject_port_down(fx_adapter), 0);
	return fx(test)->ia;
}

static DAT_HANDLE called_psp(struct kunit *test, DAT_EVD_HANDLE evd)
{
	DAT_CONN_QUAL qual = fx_unused_qual();
	DAT_PSP_HANDLE psp;

	ASSERT_OK(test, dat_psp_create(fx(test)->ia, qual, evd, DAT_PSP_CONSUMER_FLAG, &psp));
	ASSERT_OK(test, fx_dial(test, fx_end(test, NULL)->ep, qual));
	return psp;
}

static DAT_HANDLE called_csp(struct kunit *test, DAT_EVD_HANDLE evd)
{
	DAT_COMM comm = { AF_INET, SOCK_STREAM };
	DAT_CONN_QUAL qual = fx_unused_qual();
	DAT_CSP_HANDLE csp;

	ASSERT_OK(test, dat_csp_create(fx(test)->ia, &comm, fx_address_at(test, qual), evd, &csp));
	ASSERT_OK(test, fx_dial(test, fx_end(test, NULL)->ep, qual));
	return csp;
}

static DAT_HANDLE bound_rmr(struct kunit *test, DAT_EVD_HANDLE evd)
{
	struct fx_buf *buf = fx_buf(test, 8, FX_LOCAL);
	DAT_LMR_TRIPLET part = fx_local(buf, 0, 8);
	struct fx_end client = { .request_evd = evd };
	DAT_RMR_CONTEXT key;
	DAT_RMR_HANDLE rmr;

	fx_end_init(test, &client, NULL);
	fx_connect(test, &client, fx_end(test, NULL));
	ASSERT_OK(test, dat_rmr_create(fx(test)->pz, &rmr));
	ASSERT_OK(test, dat_rmr_bind(rmr, buf->lmr, &part, FX_REMOTE, DAT_VA_TYPE_VA, client.ep,
				     fx_cookie(0), 0, &key));
	return rmr;
}

static const struct subject subjects[] = {
	{ "EP with a completion", flushed_ep, dat_ep_free },
	{ "broken EP", broken_ep, dat_ep_free, true },
	{ "EP above its watermark", greedy_ep, dat_ep_free, true },
	{ "SRQ", low_srq, dat_srq_free, true },
	{ "EVD", unarmed_evd, dat_evd_free, true, .in_upcall = BAD_STATE(EVD_IN_USE) },
	{ "IA", failed_ia, close_abruptly, true, .in_upcall = BAD_STATE(IA_IN_USE) },
	{ "PSP", called_psp, dat_psp_free, .remains = DAT_CONNECTION_REQUEST_EVENT },
	{ "CSP", called_csp, dat_csp_free, .remains = DAT_CONNECTION_REQUEST_EVENT },
	{ "RMR", bound_rmr, dat_rmr_free, .remains = DAT_RMR_BIND_COMPLETION_EVENT },
};

NAMED_PARAMS(subjects);

struct scene {
	const struct subject *subject;
	DAT_IA_HANDLE ia;
	DAT_EVD_HANDLE evd;
	DAT_HANDLE handle;
	struct gate *gate;
	struct scene *other;

	/* What the upcall saw and did */
	DAT_HANDLE named;
	DAT_CONTEXT context;
	DAT_RETURN lookup;
	DAT_RETURN call;
	atomic_t upcalls;
};

/* Returns with the subject's event queued. A null @evd stands for one of another open. */
static struct scene *set_scene(struct kunit *test, const struct subject *subject,
			       DAT_EVD_HANDLE evd)
{
	struct scene *scene = fx_alloc(test, sizeof(*scene));
	struct recorder *arrivals = recorder_new(test);

	scene->subject = subject;
	scene->gate = gate_new(test);
	scene->evd = evd ?: process_evd(test, QLEN);
	if (!evd && subject->async)
		send_events_to(test, scene->evd);
	scene->ia = fx(test)->ia;
	ASSERT_OK(test, dat_evd_modify_upcall(scene->evd, DAT_UPCALL_NOTIFY, &arrivals->upcall,
					      DAT_UPCALL_INVOC_NEW));
	scene->handle = subject->raise(test, scene->evd);
	recorder_await(arrivals, 1);
	ASSERT_OK(test, dat_evd_modify_upcall(scene->evd, DAT_UPCALL_TEARDOWN, DAT_UPCALL_SAME,
					      DAT_UPCALL_INVOC_NEW));
	ASSERT_OK(test, dat_set_consumer_context(scene->handle, fx_cookie(CONTEXT)));
	return scene;
}

static void note(void *arg, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	struct scene *scene = arg;

	scene->named = named_by(event);
	atomic_inc_return_release(&scene->upcalls);
}

static void await_upcall(struct kunit *test, struct scene *scene)
{
	FX_AWAIT(test, atomic_read_acquire(&scene->upcalls));
}

static void queued_event_is_not_dequeued(struct kunit *test)
{
	const struct subject *subject = test->param_value;
	bool own = subject->async && subject->free != close_abruptly;
	struct scene *scene = set_scene(test, subject, own ? fx(test)->async_evd : NULL);

	ASSERT_OK(test, subject->free(scene->handle));
	if (subject->remains)
		KUNIT_EXPECT_NULL(test, named_by(fx_wait(test, scene->evd, subject->remains)));
	fx_expect_empty(test, scene->evd);
}

static void queued_event_makes_no_upcall(struct kunit *test)
{
	const struct subject *subject = test->param_value;
	struct scene *scene = set_scene(test, subject, NULL);

	ASSERT_OK(test, subject->free(scene->handle));
	start_upcalls(test, scene->evd, note, scene);
	if (subject->remains)
		await_upcall(test, scene);
	fx_settle();
	KUNIT_EXPECT_EQ(test, atomic_read(&scene->upcalls), !!subject->remains);
	KUNIT_EXPECT_NULL(test, scene->named);
}

static void linger(void *arg, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	struct scene *scene = arg;
	DAT_PZ_HANDLE pz;

	gate_wait(scene->gate);
	/* The free must not wait with a lock that this needs. */
	scene->call = dat_pz_create(scene->ia, &pz);
	scene->lookup = dat_get_consumer_context(named_by(event), &scene->context);
	note(scene, event, more);
}

static void hold_upcall(struct kunit *test, struct scene *scene, DAT_UPCALL_FUNC upcall)
{
	start_upcalls(test, scene->evd, upcall, scene);
	FX_AWAIT(test, atomic_read(&scene->gate->arrivals));
}

static void free_waits_for_a_running_upcall(struct kunit *test)
{
	const struct subject *subject = test->param_value;
	struct scene *scene = set_scene(test, subject, NULL);
	struct errand *free;

	hold_upcall(test, scene, linger);
	free = errand_start(test, subject->free, scene->handle);
	KUNIT_EXPECT_FALSE(test, errand_done(free));
	gate_open(scene->gate);
	EXPECT_OK(test, errand_finish(test, free));

	await_upcall(test, scene);
	KUNIT_EXPECT_PTR_EQ(test, scene->named, scene->handle);
	EXPECT_OK(test, scene->lookup);
	KUNIT_EXPECT_EQ(test, scene->context.as_64, CONTEXT);
	if (scene->handle != scene->ia)
		EXPECT_OK(test, scene->call);
	EXPECT_RET(test, dat_get_consumer_context(scene->handle, &scene->context),
		   FAILS(INVALID_HANDLE));
}

/* The close frees the object, and the EVD that names it belongs to another open. */
static void close_waits_for_a_running_upcall(struct kunit *test)
{
	const struct subject *subject = test->param_value;
	struct scene *scene = set_scene(test, subject, NULL);
	struct errand *close;

	hold_upcall(test, scene, linger);
	close = errand_start(test, close_abruptly, scene->ia);
	/* A close has grace periods to wait for in any case. */
	msleep(100);
	KUNIT_EXPECT_FALSE(test, errand_done(close));
	gate_open(scene->gate);
	EXPECT_OK(test, errand_finish(test, close));
	await_upcall(test, scene);
	EXPECT_OK(test, scene->lookup);
	KUNIT_EXPECT_EQ(test, scene->context.as_64, CONTEXT);
}

static void close_drops_the_events_of_its_objects(struct kunit *test)
{
	DAT_EVD_HANDLE evd = fx_evd(test, 2, DAT_EVD_ASYNC_FLAG);
	DAT_SRQ_HANDLE survivor;
	int i;

	send_events_to(test, evd);
	survivor = starved_srq(test);
	send_events_to(test, evd);
	for (i = 0; i < 4; i++)
		starved_srq(test);
	ASSERT_OK(test, dat_srq_set_lw(survivor, 1));

	ASSERT_OK(test, close_abruptly(fx(test)->ia));
	for (i = 0; i < 2; i++)
		KUNIT_EXPECT_PTR_EQ(test, named_by(fx_next(test, evd)), survivor);
	fx_expect_empty(test, evd);
}

static void free_the_other(void *arg, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	struct scene *scene = arg;

	gate_wait(scene->gate);
	scene->call = scene->subject->free(scene->other->handle);
	note(scene, event, more);
}

static void upcall_frees_what_it_names(struct kunit *test)
{
	const struct subject *subject = test->param_value;
	struct scene *scene = set_scene(test, subject, NULL);

	scene->other = scene;
	gate_open(scene->gate);
	start_upcalls(test, scene->evd, free_the_other, scene);
	await_upcall(test, scene);
	EXPECT_RET(test, scene->call, subject->in_upcall);
}

static const struct subject srq_subject = { "SRQ", low_srq, dat_srq_free, true };

static void upcalls_free_what_the_other_names(struct kunit *test)
{
	struct scene *a = set_scene(test, &srq_subject, NULL);
	struct scene *b = set_scene(test, &srq_subject, NULL);

	a->other = b;
	b->other = a;
	hold_upcall(test, a, free_the_other);
	hold_upcall(test, b, free_the_other);
	gate_open(a->gate);
	gate_open(b->gate);
	await_upcall(test, a);
	await_upcall(test, b);
	EXPECT_OK(test, a->call);
	EXPECT_OK(test, b->call);
}

static void free_ignores_an_upcall_about_another_object(struct kunit *test)
{
	struct scene *scene = set_scene(test, &srq_subject, NULL);

	hold_upcall(test, scene, linger);
	ASSERT_OK(test, dat_srq_free(starved_srq(test)));
	ASSERT_OK(test, dat_ep_free(fx_end(test, NULL)->ep));
	send_events_to(test, scene->evd);
	starved_srq(test);
	ASSERT_OK(test, close_abruptly(fx(test)->ia));
	gate_open(scene->gate);

	await_upcall(test, scene);
	fx_settle();
	KUNIT_EXPECT_EQ(test, atomic_read(&scene->upcalls), 1);
}

struct last_work {
	struct work_struct work;
	struct scene *scene;
};

static void free_self_and_evd(struct work_struct *work)
{
	struct last_work *last = container_of(work, struct last_work, work);
	struct scene *scene = last->scene;

	kfree(last);
	scene->call = dat_evd_free(scene->evd);
	atomic_inc_return(&scene->upcalls);
}

/* To learn whether it is in an upcall, a free must not look into the running work item. */
static void work_item_frees_itself_first(struct kunit *test)
{
	struct scene *scene = fx_alloc(test, sizeof(*scene));
	struct last_work *last;

	scene->evd = process_evd(test, 1);
	last = kmalloc(sizeof(*last), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, last);
	last->scene = scene;
	INIT_WORK(&last->work, free_self_and_evd);
	queue_work(system_dfl_wq, &last->work);
	FX_AWAIT(test, atomic_read_acquire(&scene->upcalls));
	EXPECT_OK(test, scene->call);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(queued_event_is_not_dequeued, subjects_gen_params),
	KUNIT_CASE_PARAM(queued_event_makes_no_upcall, subjects_gen_params),
	KUNIT_CASE_PARAM(free_waits_for_a_running_upcall, subjects_gen_params),
	KUNIT_CASE_PARAM(close_waits_for_a_running_upcall, subjects_gen_params),
	KUNIT_CASE(close_drops_the_events_of_its_objects),
	KUNIT_CASE_PARAM(upcall_frees_what_it_names, subjects_gen_params),
	KUNIT_CASE(upcalls_free_what_the_other_names),
	KUNIT_CASE(free_ignores_an_upcall_about_another_object),
	KUNIT_CASE(work_item_frees_itself_first),
	{}
};

LAYERED_SUITE(naming, cases);
