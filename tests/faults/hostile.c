// SPDX-License-Identifier: GPL-2.0-only
/*
 * A peer on plain verbs asks for more than it was given. It must reach nothing,
 * and a bystander's connection in the same PZ must carry on.
 */
#include <linux/scatterlist.h>

#include "faults.h"
#include "verbs_peer.h"

/* The region lies inside the arena, and shares its first and last page. */
#define ARENA_SIZE	(2 * PAGE_SIZE)
#define REGION_OFFSET	1001
#define REGION_SIZE	5000
#define ARENA_SEED	77
#define PEER_BYTE	0

#define PEER_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)
#define BACKLOG		8
#define FLOOD_WAVE	(IS_ENABLED(CONFIG_KASAN) ? 16 : 128)

struct scene {
	struct fx_pair *bystander;
	struct fx_listener *listener;
	struct fx_end *victim;
	struct peer *peer;
	/* Of a flood, those whose request is queued. On iWARP they cannot give up. */
	struct peer *waiting[BACKLOG];
	unsigned int num_waiting;
	u8 *arena;
	/* One PEER_BYTE that the peer may always read */
	struct fx_buf *probe;
};

static void destroy_peers(struct kunit_resource *resource)
{
	struct scene *scene = resource->data;

	if (!IS_ERR_OR_NULL(scene->peer))
		peer_destroy(scene->peer);
	while (scene->num_waiting)
		peer_destroy(scene->waiting[--scene->num_waiting]);
	kfree(scene);
}

static int make_scene(struct kunit_resource *resource, void *unused)
{
	struct scene *scene = kzalloc(sizeof(*scene), GFP_KERNEL);

	resource->data = scene;
	return scene ? 0 : -ENOMEM;
}

static struct scene *set_scene(struct kunit *test)
{
	struct scene *scene = kunit_alloc_resource(test, make_scene, destroy_peers,
						   GFP_KERNEL, NULL);

	KUNIT_ASSERT_NOT_NULL(test, scene);
	scene->bystander = fx_pair(test, NULL);
	scene->listener = fx_listen(test);
	scene->victim = fx_end(test, NULL);
	scene->arena = fx_alloc(test, ARENA_SIZE);
	fx_fill(scene->arena, ARENA_SIZE, ARENA_SEED);
	scene->probe = fx_buf(test, 1, FX_REMOTE);
	return scene;
}

static struct fx_buf *expose(struct kunit *test, struct scene *scene,
			     DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS privileges)
{
	return fx_register(test, pz, scene->arena + REGION_OFFSET, REGION_SIZE,
			   privileges);
}

static void let_in(struct kunit *test, struct scene *scene, int access)
{
	const DAT_EVENT *event;

	scene->peer = peer_dial(fx_address(test), scene->listener->qual, NULL, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, scene->peer);
	event = fx_wait(test, scene->listener->evd, DAT_CONNECTION_REQUEST_EVENT);
	ASSERT_OK(test, dat_cr_accept(event->event_data.cr_arrival_event_data.cr_handle,
				      scene->victim->ep, 0, NULL));
	KUNIT_ASSERT_TRUE(test, peer_connected(scene->peer, access));
	fx_wait(test, scene->victim->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
}

static void throw_out(struct kunit *test, struct scene *scene)
{
	peer_destroy(scene->peer);
	scene->peer = NULL;
	fx_wait_down(test, scene->victim);
	ASSERT_OK(test, dat_ep_reset(scene->victim->ep));
}

static void expect_no_harm(struct kunit *test, struct scene *scene)
{
	KUNIT_EXPECT_TRUE(test, fx_filled(scene->arena, ARENA_SIZE, ARENA_SEED));
	fx_exchange(test, &scene->bystander->client, &scene->bystander->server);
}

/*
 * siw completes a Write when it is sent, so a Read behind it shows its fate. Not an
 * empty one, which a busy siw answers with the length of what it sent last.
 */
static bool reaches(struct scene *scene, enum ib_wr_opcode opcode,
		    DAT_RMR_TRIPLET target)
{
	struct peer *peer = scene->peer;

	if (peer_post(peer, opcode, target.segment_length, target.virtual_address,
		      target.rmr_context, true) || peer_wait(peer) != IB_WC_SUCCESS)
		return false;
	return opcode == IB_WR_RDMA_READ ||
	       reaches(scene, IB_WR_RDMA_READ, fx_remote(scene->probe, 0, 1));
}

static void expect_denied(struct kunit *test, struct scene *scene,
			  enum ib_wr_opcode opcode, DAT_RMR_TRIPLET target)
{
	let_in(test, scene, PEER_ACCESS);
	KUNIT_EXPECT_FALSE_MSG(test, reaches(scene, opcode, target),
			       "opcode %d, %u bytes at %llx, key %x", opcode,
			       target.segment_length, target.virtual_address,
			       target.rmr_context);
	/* The arena holds no such byte. */
	KUNIT_EXPECT_NULL(test, memchr_inv(scene->peer->buffer, PEER_BYTE,
					   PEER_BUFFER_SIZE));
	throw_out(test, scene);
	expect_no_harm(test, scene);
}

static void expect_both_denied(struct kunit *test, struct scene *scene,
			       DAT_RMR_TRIPLET target)
{
	expect_denied(test, scene, IB_WR_RDMA_WRITE, target);
	expect_denied(test, scene, IB_WR_RDMA_READ, target);
}

/* The control: the same peer does get the first and the last byte. */
static void expect_granted(struct kunit *test, struct scene *scene,
			   DAT_RMR_TRIPLET region)
{
	u8 *first = scene->arena + REGION_OFFSET, *last = first + REGION_SIZE - 1;
	DAT_RMR_TRIPLET byte = { region.virtual_address, 1, region.rmr_context };

	let_in(test, scene, PEER_ACCESS);
	KUNIT_EXPECT_TRUE(test, reaches(scene, IB_WR_RDMA_READ, byte));
	KUNIT_EXPECT_EQ(test, scene->peer->buffer[0], *first);
	scene->peer->buffer[0] = PEER_BYTE;
	byte.virtual_address += REGION_SIZE - 1;
	KUNIT_EXPECT_TRUE(test, reaches(scene, IB_WR_RDMA_WRITE, byte));
	KUNIT_EXPECT_EQ(test, *last, PEER_BYTE);
	fx_fill(scene->arena, ARENA_SIZE, ARENA_SEED);
	throw_out(test, scene);
}

static void expect_exact_bounds(struct kunit *test, struct scene *scene,
				DAT_RMR_TRIPLET region)
{
	DAT_VADDR start = region.virtual_address, end = start + REGION_SIZE;
	DAT_RMR_CONTEXT key = region.rmr_context;

	expect_granted(test, scene, region);
	expect_both_denied(test, scene, (DAT_RMR_TRIPLET){ start - 1, 1, key });
	expect_both_denied(test, scene, (DAT_RMR_TRIPLET){ end - 1, 2, key });
}

static void lmr_bounds_and_stale_key(struct kunit *test)
{
	struct scene *scene = set_scene(test);
	struct fx_buf *buf = expose(test, scene, fx(test)->pz, FX_REMOTE);

	expect_exact_bounds(test, scene, fx_remote(buf, 0, REGION_SIZE));
	ASSERT_OK(test, dat_lmr_free(buf->lmr));
	expect_both_denied(test, scene, fx_remote(buf, 0, 8));

	/* Nor does registering the same bytes again revive it. */
	expose(test, scene, fx(test)->pz, FX_REMOTE);
	expect_both_denied(test, scene, fx_remote(buf, 0, 8));
}

static DAT_RMR_TRIPLET bind(struct kunit *test, struct scene *scene,
			    DAT_RMR_HANDLE rmr, struct fx_buf *arena)
{
	DAT_LMR_TRIPLET range = fx_local(arena, REGION_OFFSET, REGION_SIZE);
	struct fx_end *end = &scene->bystander->client;
	DAT_RMR_TRIPLET region = { range.virtual_address, 8 };

	ASSERT_OK(test, dat_rmr_bind(rmr, arena->lmr, &range, FX_REMOTE,
				     DAT_VA_TYPE_VA, end->ep, fx_cookie(0), 0,
				     &region.rmr_context));
	fx_wait(test, end->request_evd, DAT_RMR_BIND_COMPLETION_EVENT);
	return region;
}

static void rmr_bounds_and_stale_key(struct kunit *test)
{
	struct scene *scene = set_scene(test);
	struct fx_buf *arena = fx_register(test, fx(test)->pz, scene->arena,
					   ARENA_SIZE, FX_LOCAL);
	DAT_RMR_TRIPLET old, new;
	DAT_RMR_HANDLE rmr;

	ASSERT_OK(test, dat_rmr_create(fx(test)->pz, &rmr));
	old = bind(test, scene, rmr, arena);
	expect_exact_bounds(test, scene, old);
	new = bind(test, scene, rmr, arena);
	expect_denied(test, scene, IB_WR_RDMA_WRITE, old);
	ASSERT_OK(test, dat_rmr_free(rmr));
	expect_denied(test, scene, IB_WR_RDMA_WRITE, new);
}

static DAT_RMR_TRIPLET fast_register(struct kunit *test, struct fx_end *end,
				     DAT_LMR_HANDLE lmr, struct scatterlist *sg)
{
	DAT_RMR_TRIPLET region;
	DAT_COUNT mapped;

	ASSERT_OK(test, dat_lmr_fmr_sg(lmr, end->ep, sg, 1, NULL, FX_REMOTE,
				       fx_cookie(1), 0, &region, &mapped));
	fx_wait_ok(test, end->request_evd, 1);
	region.segment_length = 8;
	return region;
}

static void fmr_bounds_and_stale_key(struct kunit *test)
{
	struct dat_mapping *mapping = fx_alloc(test, sizeof(*mapping));
	struct scatterlist *sg = fx_alloc(test, sizeof(*sg));
	struct scene *scene = set_scene(test);
	struct fx_end *end = &scene->bystander->client;
	DAT_RMR_TRIPLET old;
	DAT_LMR_HANDLE lmr;

	sg_init_one(sg, scene->arena + REGION_OFFSET, REGION_SIZE);
	ASSERT_OK(test, dat_ia_map_sg(fx(test)->ia, sg, 1, DMA_BIDIRECTIONAL, mapping));
	ASSERT_OK(test, dat_lmr_allocate(fx(test)->ia, fx(test)->pz, 4,
					 DAT_LMR_SCOPE_PZ, &lmr));
	old = fast_register(test, end, lmr, sg);
	expect_exact_bounds(test, scene, old);

	ASSERT_OK(test, dat_lmr_invalidate(lmr, end->ep, fx_cookie(2), 0));
	fx_wait_ok(test, end->request_evd, 2);
	expect_both_denied(test, scene, old);
	fast_register(test, end, lmr, sg);
	expect_denied(test, scene, IB_WR_RDMA_WRITE, old);
}

static void wrong_rights(struct kunit *test)
{
	struct scene *scene = set_scene(test);
	struct fx_buf *buf;

	buf = expose(test, scene, fx(test)->pz, FX_LOCAL | DAT_MEM_PRIV_REMOTE_READ_FLAG);
	expect_denied(test, scene, IB_WR_RDMA_WRITE, fx_remote(buf, 0, 8));
	buf = expose(test, scene, fx(test)->pz, FX_LOCAL | DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
	expect_denied(test, scene, IB_WR_RDMA_READ, fx_remote(buf, 0, 8));
}

static void key_of_another_pz(struct kunit *test)
{
	struct scene *scene = set_scene(test);
	struct fx_buf *buf = expose(test, scene, fx_pz(test), FX_REMOTE);

	expect_both_denied(test, scene, fx_remote(buf, 0, 8));
}

static void keys_never_given_out(struct kunit *test)
{
	struct scene *scene = set_scene(test);
	struct fx_buf *buf = expose(test, scene, fx(test)->pz, FX_LOCAL);

	KUNIT_EXPECT_EQ(test, buf->rmr_context, 0);
	expect_both_denied(test, scene, fx_remote(buf, 0, 8));
	buf->rmr_context = buf->lmr_context;
	expect_both_denied(test, scene, fx_remote(buf, 0, 8));
}

static void oversized_message(struct kunit *test)
{
	struct scene *scene = set_scene(test);
	struct fx_buf *buf = expose(test, scene, fx(test)->pz, FX_LOCAL);
	static const u32 sizes[] = { 101, PEER_BUFFER_SIZE };
	const DAT_EVENT *event;
	int i;

	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		ASSERT_OK(test, fx_recv(scene->victim->ep, fx_local(buf, 0, 100), 1));
		ASSERT_OK(test, fx_recv(scene->victim->ep, fx_local(buf, 100, 100), 2));
		let_in(test, scene, PEER_ACCESS);
		KUNIT_ASSERT_EQ(test, peer_post(scene->peer, IB_WR_SEND, sizes[i],
						0, 0, true), 0);
		event = fx_wait(test, scene->victim->recv_evd, DAT_DTO_COMPLETION_EVENT);
		KUNIT_EXPECT_NE(test, event->event_data.dto_completion_event_data.status,
				DAT_DTO_SUCCESS);
		fx_wait_flushed(test, scene->victim->recv_evd, 2);
		throw_out(test, scene);

		/* Only the posted buffer itself may have changed. */
		KUNIT_EXPECT_NULL(test, memchr(buf->data + 100, PEER_BYTE,
					       ARENA_SIZE - REGION_OFFSET - 100));
		fx_fill(scene->arena, ARENA_SIZE, ARENA_SEED);
		expect_no_harm(test, scene);
	}
}

struct flood {
	struct kunit *test;
	struct scene *scene;
	unsigned int tolerated;
	unsigned int refused;
};

/* A worker, so that no assertion can leave the peers behind. */
static void send_wave(void *arg)
{
	struct flood *flood = arg;
	struct scene *scene = flood->scene;
	struct peer **peers = kcalloc(FLOOD_WAVE, sizeof(*peers), GFP_KERNEL);
	unsigned long deadline;
	int i;

	if (!peers)
		return;
	for (i = 0; i < FLOOD_WAVE; i++)
		peers[i] = peer_dial(fx_address(flood->test), scene->listener->qual, NULL, 0);

	deadline = jiffies + FX_WAIT_SECONDS * HZ;
	do {
		fx_settle();
		for (i = 0, flood->refused = 0; i < FLOOD_WAVE; i++)
			flood->refused += IS_ERR(peers[i]) || peer_refused(peers[i]);
	} while (flood->refused < FLOOD_WAVE - flood->tolerated &&
		 time_before(jiffies, deadline));

	for (i = 0; i < FLOOD_WAVE; i++) {
		if (IS_ERR(peers[i]))
			continue;
		if (!peer_refused(peers[i]) && scene->num_waiting < BACKLOG)
			scene->waiting[scene->num_waiting++] = peers[i];
		else
			peer_destroy(peers[i]);
	}
	kfree(peers);
}

static void flood_of_requests(struct kunit *test)
{
	struct flood *flood = fx_alloc(test, sizeof(*flood));
	struct scene *scene = set_scene(test);
	DAT_EVD_HANDLE evd = scene->listener->evd;
	int wave, before, queued = 0;
	DAT_EVENT event;

	ASSERT_OK(test, dat_evd_resize(evd, BACKLOG));
	before = faults_resources();
	flood->test = test;
	flood->scene = scene;
	for (wave = 0; wave < 2; wave++) {
		flood->tolerated = wave ? 0 : BACKLOG;
		fx_spawn(test, send_wave, flood);
		expect_no_harm(test, scene);
		fx_join(test);
		KUNIT_EXPECT_GE(test, flood->refused, FLOOD_WAVE - flood->tolerated);
	}

	/* All that the flood still holds is a CM id for each queued request. */
	FX_AWAIT(test, faults_resources() <= before + BACKLOG);
	for (; !dat_evd_dequeue(evd, &event); queued++)
		EXPECT_OK(test, dat_cr_reject(event.event_data.cr_arrival_event_data.cr_handle,
					      0, NULL));
	KUNIT_EXPECT_EQ(test, queued, BACKLOG);
	let_in(test, scene, PEER_ACCESS);
	expect_no_harm(test, scene);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(lmr_bounds_and_stale_key),
	KUNIT_CASE(rmr_bounds_and_stale_key),
	KUNIT_CASE(fmr_bounds_and_stale_key),
	KUNIT_CASE(wrong_rights),
	KUNIT_CASE(key_of_another_pz),
	KUNIT_CASE(keys_never_given_out),
	KUNIT_CASE(oversized_message),
	KUNIT_CASE(flood_of_requests),
	{}
};

FAULTS_SUITE(hostile, cases);

/* These cases need the layer: to stop the provider, or to test the layer itself. */

struct intruder {
	struct kunit *test;
	int port;
	unsigned int refused;
};

static const char find_listener[] =
	"rdma resource show cm_id |\n"
	"sed -n '/LISTEN.*kdapl/s/.*src-addr [^ ]*:\\([0-9]*\\) .*/\\1/p' | grep . || echo 0";

static bool is_refused(struct kunit *test, u16 port, const void *data, u8 size)
{
	struct peer *peer = peer_dial(fx_address(test), port, data, size);
	bool refused;

	if (IS_ERR(peer))
		return false;
	refused = !peer_connected(peer, PEER_ACCESS) && peer_refused(peer);
	peer_destroy(peer);
	return refused;
}

/* The provider listens, and is held up just before it connects to itself. */
static void intrude(void *arg)
{
	struct intruder *intruder = arg;
	u8 guess[56] = {};

	intruder->port = inject_shell_number(find_listener);
	if (intruder->port <= 0)
		return;

	intruder->refused += is_refused(intruder->test, intruder->port, NULL, 0);
	intruder->refused += is_refused(intruder->test, intruder->port, guess, 16);
	get_random_bytes(guess, sizeof(guess));
	intruder->refused += is_refused(intruder->test, intruder->port, guess,
					sizeof(guess));
}

static void private_listener(struct kunit *test)
{
	struct intruder *intruder = fx_alloc(test, sizeof(*intruder));
	u8 *arena = fx_alloc(test, ARENA_SIZE);
	struct scene *scene;
	struct fx_buf *buf;

	if (!fx(test)->iwarp)
		kunit_skip(test, "only iWARP needs a listener to register memory");
	intruder->test = test;
	strict_before_next_qp(intrude, intruder);
	buf = fx_register(test, fx(test)->pz, arena + REGION_OFFSET, REGION_SIZE,
			  FX_REMOTE);
	KUNIT_ASSERT_GT(test, intruder->port, 0);
	KUNIT_EXPECT_EQ(test, intruder->refused, 3);

	KUNIT_EXPECT_EQ(test, inject_shell_number(find_listener), 0);
	KUNIT_EXPECT_TRUE(test, is_refused(test, intruder->port, NULL, 0));

	scene = set_scene(test);
	scene->arena = arena;
	fx_fill(arena, ARENA_SIZE, ARENA_SEED);
	expect_granted(test, scene, fx_remote(buf, 0, REGION_SIZE));
}

static void layer_withholds_unsignalled_slots(struct kunit *test)
{
	struct scene *scene = set_scene(test);
	struct fx_buf *buf = expose(test, scene, fx(test)->pz, FX_REMOTE);
	int i;

	let_in(test, scene, PEER_ACCESS);
	for (i = 0; i <= PEER_QUEUE_DEPTH; i++) {
		fx_settle();
		KUNIT_EXPECT_EQ(test, peer_post(scene->peer, IB_WR_RDMA_WRITE, 1,
						buf->address, buf->rmr_context, false),
				i < PEER_QUEUE_DEPTH ? 0 : -ENOMEM);
	}
}

static void layer_checks_read_sinks_on_iwarp(struct kunit *test)
{
	struct scene *scene = set_scene(test);
	struct fx_buf *buf = expose(test, scene, fx(test)->pz, FX_REMOTE);

	let_in(test, scene, IB_ACCESS_LOCAL_WRITE);
	KUNIT_EXPECT_EQ(test, reaches(scene, IB_WR_RDMA_READ, fx_remote(buf, 0, 8)),
			!fx(test)->iwarp);
}

static struct kunit_case layered_cases[] = {
	KUNIT_CASE(private_listener),
	KUNIT_CASE(layer_withholds_unsignalled_slots),
	KUNIT_CASE(layer_checks_read_sinks_on_iwarp),
	{}
};

LAYERED_SUITE(hostile_layered, layered_cases);
