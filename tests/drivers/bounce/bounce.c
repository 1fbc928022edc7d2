// SPDX-License-Identifier: GPL-2.0-only
/* Bounce buffers: a sync is a copy, which takes long, and the offset in the page is lost. */
#include <linux/dma-direction.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/tracepoint.h>

#include "../../lib/fixture/fixture.h"

#define TRANSFER	SZ_1M
#define MAX_STRETCH	SZ_128K

/* The bytes that a CPU has synced since it last took an interrupt */
static DEFINE_PER_CPU(size_t, stretch);
static DEFINE_PER_CPU(struct irq_work, interrupt);
static atomic_long_t synced, overruns;

static void end_stretch(struct irq_work *work)
{
	this_cpu_write(stretch, 0);
}

static void count_sync(void *unused, struct device *dev, dma_addr_t address, size_t size,
		       enum dma_data_direction direction)
{
	atomic_long_add(size, &synced);
	if (!irqs_disabled())
		return;
	if (this_cpu_add_return(stretch, size) > MAX_STRETCH)
		atomic_long_add(size, &overruns);
	irq_work_queue(this_cpu_ptr(&interrupt));
}

static void attach(struct tracepoint *tracepoint, void *unused)
{
	if (strstarts(tracepoint->name, "dma_sync_single_for_"))
		tracepoint_probe_register(tracepoint, count_sync, NULL);
}

static void detach(struct tracepoint *tracepoint, void *unused)
{
	if (strstarts(tracepoint->name, "dma_sync_single_for_"))
		tracepoint_probe_unregister(tracepoint, count_sync, NULL);
}

static void count_tracepoints(struct tracepoint *tracepoint, void *count)
{
	*(int *)count += strstarts(tracepoint->name, "dma_sync_single_for_");
}

static int watch_syncs(struct kunit_suite *suite)
{
	int cpu;

	for_each_possible_cpu(cpu)
		init_irq_work(per_cpu_ptr(&interrupt, cpu), end_stretch);
	for_each_kernel_tracepoint(attach, NULL);
	return 0;
}

static void stop_watching(struct kunit_suite *suite)
{
	int cpu;

	for_each_kernel_tracepoint(detach, NULL);
	tracepoint_synchronize_unregister();
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&interrupt, cpu));
}

static struct fx_buf *large_buf(struct kunit *test, DAT_MEM_PRIV_FLAGS privileges)
{
	int tracepoints = 0;

	for_each_kernel_tracepoint(count_tracepoints, &tracepoints);
	if (!tracepoints)
		kunit_skip(test, "this kernel does not trace DMA syncs");
	KUNIT_ASSERT_TRUE(test, fx(test)->provider_attr.lmr_sync_req);
	return fx_register(test, fx(test)->pz, fx_vmalloc(test, TRANSFER), TRANSFER, privileges);
}

static void start_counting(void)
{
	atomic_long_set(&synced, 0);
	atomic_long_set(&overruns, 0);
}

static void expect_short_stretches(struct kunit *test)
{
	KUNIT_EXPECT_GE(test, atomic_long_read(&synced), TRANSFER);
	KUNIT_EXPECT_EQ(test, atomic_long_read(&overruns), 0);
}

static void large_message(struct kunit *test)
{
	struct fx_buf *source = large_buf(test, FX_LOCAL), *sink = large_buf(test, FX_LOCAL);
	struct fx_pair *pair = fx_pair(test, NULL);

	fx_fill(source->data, TRANSFER, 1);
	start_counting();
	ASSERT_OK(test, fx_recv(pair->server.ep, fx_local(sink, 0, TRANSFER), 1));
	ASSERT_OK(test, fx_send(pair->client.ep, fx_local(source, 0, TRANSFER), 2));
	fx_wait_ok(test, pair->server.recv_evd, 1);
	KUNIT_EXPECT_TRUE(test, fx_filled(sink->data, TRANSFER, 1));
	fx_wait_ok(test, pair->client.request_evd, 2);
	expect_short_stretches(test);
}

static void large_read(struct kunit *test)
{
	struct fx_buf *source = large_buf(test, FX_REMOTE), *sink = large_buf(test, FX_REMOTE);
	struct fx_pair *pair = fx_pair(test, NULL);

	fx_fill(source->data, TRANSFER, 2);
	fx_sync_out(test, source);
	start_counting();
	ASSERT_OK(test, fx_read(pair->client.ep, fx_local(sink, 0, TRANSFER),
				fx_remote(source, 0, TRANSFER), 1));
	fx_wait_ok(test, pair->client.request_evd, 1);
	KUNIT_EXPECT_TRUE(test, fx_filled(sink->data, TRANSFER, 2));
	expect_short_stretches(test);
}

static void large_sync_by_the_consumer(struct kunit *test)
{
	struct fx_buf *buf = large_buf(test, FX_REMOTE);

	start_counting();
	fx_sync_out(test, buf);
	fx_sync_in(test, buf);
	expect_short_stretches(test);
}

static void rmr_binds_to_unaligned_local_memory(struct kunit *test)
{
	struct fx_buf *buf = fx_register(test, fx(test)->pz, fx_pages(test, 1) + 700, 1000,
					 FX_LOCAL);
	DAT_RMR_TRIPLET window = fx_remote(buf, 10, 900);
	DAT_LMR_TRIPLET part = fx_local(buf, 10, 900);
	struct fx_pair *pair = fx_pair(test, NULL);
	DAT_RMR_HANDLE rmr;

	ASSERT_OK(test, dat_rmr_create(fx(test)->pz, &rmr));
	ASSERT_OK(test, dat_rmr_bind(rmr, buf->lmr, &part, FX_REMOTE, DAT_VA_TYPE_VA,
				     pair->server.ep, fx_cookie(1), 0, &window.rmr_context));
	fx_wait(test, pair->server.request_evd, DAT_RMR_BIND_COMPLETION_EVENT);
	fx_expect_window(test, pair, window, buf, 10);
}

static void list_that_starts_inside_a_page_gets_a_key(struct kunit *test)
{
	struct scatterlist *list = fx_alloc(test, 2 * sizeof(*list));
	struct fx_buf buf = { .data = fx_pages(test, 2) + 700, .size = PAGE_SIZE };
	DAT_REGION_DESCRIPTION region = { .for_platform = list };

	sg_init_table(list, 2);
	sg_set_buf(list, buf.data, PAGE_SIZE - 700);
	sg_set_buf(list + 1, buf.data + PAGE_SIZE - 700, 700);
	ASSERT_OK(test, dat_lmr_kcreate(fx(test)->ia, DAT_MEM_TYPE_PLATFORM, region, 2,
					fx(test)->pz, FX_REMOTE, DAT_VA_TYPE_VA, 0, &buf.lmr,
					&buf.lmr_context, &buf.rmr_context, NULL, &buf.address));
	fx_expect_window(test, fx_pair(test, NULL), fx_remote(&buf, 0, buf.size), &buf, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(rmr_binds_to_unaligned_local_memory),
	KUNIT_CASE(list_that_starts_inside_a_page_gets_a_key),
	KUNIT_CASE(large_message),
	KUNIT_CASE(large_read),
	KUNIT_CASE(large_sync_by_the_consumer),
	{}
};

static struct kunit_suite bounce_suite = {
	.name = "kdapl_bounce",
	.suite_init = watch_syncs,
	.suite_exit = stop_watching,
	.init = fx_init,
	.exit = fx_exit,
	.test_cases = cases,
};

kunit_test_suite(bounce_suite);

MODULE_DESCRIPTION("Tests of kDAPL on a device whose DMA bounces");
MODULE_LICENSE("GPL");
