// SPDX-License-Identifier: GPL-2.0-only
/* The adapter of one round, and the objects that last as long as it does. */
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <net/net_namespace.h>

#include "../lib/inject/inject.h"
#include "torture.h"

struct world world;

bool register_memory(void *memory, size_t size, DAT_MEM_PRIV_FLAGS privileges,
		     DAT_LMR_HANDLE *lmr, DAT_LMR_CONTEXT *context, DAT_RMR_CONTEXT *key)
{
	DAT_REGION_DESCRIPTION region = { .for_va = memory };

	return CREATE(dat_lmr_kcreate(world.ia, DAT_MEM_TYPE_VIRTUAL, region, size, world.pz,
				      privileges, DAT_VA_TYPE_VA, DAT_MEM_OPTIMIZE_DONT_CARE,
				      lmr, context, key, NULL, NULL));
}

static bool make_pool(struct actor *actor)
{
	int i;

	world.pool = alloc_pages_exact(POOL_SIZE, GFP_KERNEL);
	if (!world.pool) {
		fail("no memory for the pool");
		return false;
	}
	for (i = 0; i < POOL_SIZE; i++)
		world.pool[i] = 1 + roll(actor, 255);
	for (i = 0; i < POOL_PAGES; i++)
		world.pool_pages[i] = virt_to_phys(world.pool + i * PAGE_SIZE);
	return register_memory(world.pool, POOL_SIZE, DAT_MEM_PRIV_READ_FLAG, &world.pool_lmr,
			       &world.pool_context, &world.pool_key);
}

static bool make_mirror(void)
{
	static struct page *pages[MIRRORS * POOL_PAGES];
	int i;

	for (i = 0; i < ARRAY_SIZE(pages); i++)
		pages[i] = virt_to_page(world.pool + i % POOL_PAGES * PAGE_SIZE);
	world.mirror = vmap(pages, ARRAY_SIZE(pages), VM_MAP, PAGE_KERNEL);
	return register_memory(world.mirror, MIRRORS * POOL_SIZE, DAT_MEM_PRIV_LOCAL_READ_FLAG,
			       &world.mirror_lmr, &world.mirror_context, NULL);
}

/* Fewer than the ends can ask for */
static bool make_keys(void)
{
	return MUST(dat_pz_add_keys(world.pz, 3, POOL_PAGES)) &&
	       MUST(dat_ia_map_page(world.ia, virt_to_page(world.pool), 0, POOL_SIZE, DMA_TO_DEVICE,
				    &world.pool_mapping));
}

static bool open_adapter(char *adapter)
{
	DAT_PROVIDER_ATTR provider;
	struct dat_ia_port port;
	DAT_IA_ATTR attr;

	if (!MUST(dat_ia_open_net(&init_net, adapter, 256, &world.async_evd, &world.ia)) ||
	    !MUST(dat_ia_query_port(world.ia, &port)) ||
	    !MUST(dat_ia_query(world.ia, NULL, DAT_IA_FIELD_ALL, &attr, DAT_PROVIDER_FIELD_ALL,
			       &provider)))
		return false;
	world.address = *(struct sockaddr_in *)attr.ia_address_ptr;
	world.iwarp = provider.rdma_write_for_rdma_read_req;
	return MUST(dat_pz_create(world.ia, &world.pz));
}

/* The threads make the links' objects. */
bool world_build(struct actor *actor, char *adapter)
{
	struct link *link;
	int i;

	memset(&world, 0, sizeof(world));
	world.lull = true;
	for (i = 0; i < LINKS; i++) {
		link = &world.links[i];
		spin_lock_init(&link->lock);
		link->own_evd = &world.evds[SHARED_EVDS + i];
		link->ends[CLIENT] = (struct end){ link, &link->ends[SERVER] };
		link->ends[SERVER] = (struct end){ link, &link->ends[CLIENT] };
	}

	if (!open_adapter(adapter) || !make_pool(actor) || !make_mirror() || !make_keys() ||
	    !srq_create())
		return false;
	for (i = 0; i < SHARED_EVDS; i++)
		if (!evd_create(actor, &world.evds[i]))
			return false;
	return MUST(dat_psp_create_any(world.ia, &world.qual, world.evds[0].ref.handle,
				       DAT_PSP_CONSUMER_FLAG, &world.psp));
}

/* Set the cause's flag first: it disturbs the connections that start later. */
void world_disturb(void)
{
	struct link *link;

	for (link = world.links; link < world.links + LINKS; link++) {
		spin_lock_irq(&link->lock);
		link->disturbed = true;
		link->lossy = true;
		spin_unlock_irq(&link->lock);
	}
	wait_for_observers();
}

/* The client EP of a link, or an EVD */
static DAT_HANDLE who_is_owed(void)
{
	int i;

	for (i = 0; i < LINKS; i++)
		if (!link_is_settled(&world.links[i]))
			return world.links[i].ends[CLIENT].ep.handle;
	for (i = 0; i < SHARED_EVDS; i++)
		if (READ_ONCE(world.evds[i].software))
			return world.evds[i].ref.handle;
	return DAT_HANDLE_NULL;
}

/* With the threads stopped. An EVD with upcalls gets no help. */
void world_settle(struct actor *actor)
{
	unsigned long deadline = jiffies + PATIENCE;
	DAT_HANDLE owed;
	struct evd *evd;

	while (!has_failed() && (owed = who_is_owed())) {
		if (time_after(jiffies, deadline))
			fail("handle %#lx is owed an event that never came", (unsigned long)owed);
		for (evd = world.evds; evd < world.evds + ARRAY_SIZE(world.evds); evd++)
			while (!evd_delivers(evd) && evd_take(actor, evd))
				;
		usleep_range(1000, 2000);
	}
	async_settle();
}

/* With the threads stopped. The graceful close shows that no object is left. */
void world_take_apart(struct actor *actor)
{
	int i;

	async_settle();
	if (world.removing && !world.removal_announced)
		fail("the removal was not announced");
	for (i = 0; i < LINKS && !has_failed(); i++) {
		if (world.links[i].state == LINK_OPEN)
			link_reckon(actor, &world.links[i]);
		link_dismantle(actor, &world.links[i]);
	}
	if (has_failed())
		return;

	MUST(dat_psp_free(world.psp));
	for (i = 0; i < SHARED_EVDS; i++)
		evd_free(&world.evds[i]);
	srq_free();
	MUST(dat_lmr_free(world.pool_lmr));
	MUST(dat_lmr_free(world.mirror_lmr));
	MUST(dat_pz_free(world.pz));
	if (MUST(dat_ia_close(world.ia, DAT_CLOSE_GRACEFUL_FLAG)))
		bury(xchg(&world.ia, DAT_HANDLE_NULL));
}

void world_close_abruptly(void)
{
	struct evd *evd;

	WRITE_ONCE(world.closing, true);
	world_disturb();
	if (dat_ia_close(world.ia, DAT_CLOSE_ABRUPT_FLAG))
		fail("an abrupt close failed");

	for (evd = world.evds; evd < world.evds + ARRAY_SIZE(world.evds); evd++) {
		WRITE_ONCE(evd->freed, true);
		if (atomic_read(&evd->upcalls))
			fail("an upcall outlasted the close");
		bury(READ_ONCE(evd->ref.handle));
	}
	bury(READ_ONCE(world.links[0].ends[CLIENT].ep.handle));
	bury(world.pool_lmr);
	bury(world.srq.handle);
	bury(world.psp);
	bury(xchg(&world.ia, DAT_HANDLE_NULL));
}

void world_release(void)
{
	int i;

	if (world.ia)
		world_close_abruptly();
	for (i = 0; i < LINKS; i++)
		kvfree(world.links[i].sinks);
	kvfree(world.srq.buffers);
	vunmap(world.mirror);
	if (world.pool)
		free_pages_exact(world.pool, POOL_SIZE);
}
