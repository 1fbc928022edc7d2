// SPDX-License-Identifier: GPL-2.0-only
/*
 * A connection's memory. It starts with enough for one call of any kind, and a worker
 * adds more. So the sender never allocates: at worst it waits for a call to end.
 */

#include <linux/slab.h>

#include "transport.h"

/* How long the pools stay as they are after an allocation has failed */
#define GROWTH_PAUSE	HZ

/* A new connection waits for the worker, and an attempt to connect can be repeated. */
#define GFP_POOL	(GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)

static int kdnfs_pools_add_call(struct kdnfs_conn *conn)
{
	struct kdnfs_call *call;

	call = kvzalloc(sizeof(*call), GFP_POOL);
	if (!call)
		return -ENOMEM;

	spin_lock(&conn->xprt->rpc.queue_lock);
	hlist_add_head(&call->node, &conn->idle_calls);
	spin_unlock(&conn->xprt->rpc.queue_lock);
	return 0;
}

static int kdnfs_pools_add_bounce(struct kdnfs_conn *conn)
{
	struct hlist_node *bounce = kzalloc(KDNFS_BOUNCE_SIZE, GFP_POOL);

	if (!bounce)
		return -ENOMEM;

	spin_lock(&conn->xprt->rpc.queue_lock);
	hlist_add_head(bounce, &conn->idle_bounces);
	spin_unlock(&conn->xprt->rpc.queue_lock);
	return 0;
}

static int kdnfs_pools_add_key(struct kdnfs_conn *conn)
{
	DAT_RETURN ret = dat_pz_add_keys(conn->pz, 1, conn->key_pages);

	if (ret)
		return dat_to_errno(ret);

	conn->xprt->stats.keys_allocated++;
	spin_lock(&conn->xprt->rpc.queue_lock);
	conn->nr_keys++;
	conn->idle_keys++;
	spin_unlock(&conn->xprt->rpc.queue_lock);
	return 0;
}

static bool kdnfs_pools_lack_keys(struct kdnfs_conn *conn)
{
	return READ_ONCE(conn->idle_keys) < kdnfs_conn_call_keys(conn);
}

/* Provides for one more call. If the sender empties a pool meanwhile, it requeues grow_work. */
static int kdnfs_pools_grow(struct kdnfs_conn *conn, bool bounce)
{
	unsigned int keys = kdnfs_conn_call_keys(conn);
	int err = 0;

	if (hlist_empty(&conn->idle_calls))
		err = kdnfs_pools_add_call(conn);
	if (!err && bounce && hlist_empty(&conn->idle_bounces))
		err = kdnfs_pools_add_bounce(conn);
	while (!err && keys-- && kdnfs_pools_lack_keys(conn) && conn->nr_keys < conn->max_keys)
		err = kdnfs_pools_add_key(conn);
	return err;
}

void kdnfs_pools_work(struct work_struct *work)
{
	struct kdnfs_conn *conn = container_of(work, struct kdnfs_conn, grow_work);
	unsigned int scope = kdnfs_scope_begin(conn->xprt);
	int err = kdnfs_pools_grow(conn, READ_ONCE(conn->wants_bounce));

	kdnfs_scope_end(scope);

	/*
	 * kdnfs_call_reserve() queues this work and calls xprt_wait_for_buffer_space() in
	 * one hold of queue_lock. Taking it here orders our wake-up after that wait.
	 */
	spin_lock(&conn->xprt->rpc.queue_lock);
	if (err)
		conn->growth_failed = get_jiffies_64();
	spin_unlock(&conn->xprt->rpc.queue_lock);
	xprt_write_space(&conn->xprt->rpc);
}

/**
 * kdnfs_pools_check() - see whether the pools hold all that a call may need
 * @conn: the connection
 * @bounce: whether the call needs a bounce buffer
 *
 * Return: 0 if they do. Otherwise write space will be announced, by the worker after
 * -EINPROGRESS, and by the end of a call after -ENOBUFS.
 */
int kdnfs_pools_check(struct kdnfs_conn *conn, bool bounce)
{
	bool lacks_memory = hlist_empty(&conn->idle_calls) ||
			    (bounce && hlist_empty(&conn->idle_bounces));

	lockdep_assert_held(&conn->xprt->rpc.queue_lock);

	if (likely(!lacks_memory && !kdnfs_pools_lack_keys(conn)))
		return 0;
	if (conn->closed || (!lacks_memory && conn->nr_keys == conn->max_keys) ||
	    get_jiffies_64() - conn->growth_failed < GROWTH_PAUSE)
		return -ENOBUFS;

	WRITE_ONCE(conn->wants_bounce, bounce);
	queue_work(kdnfs_grow_wq, &conn->grow_work);
	return -EINPROGRESS;
}

static int kdnfs_pools_create_buffers(struct kdnfs_conn *conn, struct kdnfs_buffer *buffers,
				      size_t count, size_t size, enum dma_data_direction direction)
{
	struct kdnfs_buffer *buffer;
	int err = 0;

	for (buffer = buffers; !err && buffer < buffers + count; buffer++)
		err = kdnfs_buffer_create(buffer, conn->ia, size, direction, GFP_KERNEL);
	return err;
}

/* kdnfs_pools_destroy() frees what this made, even if it fails. */
int kdnfs_pools_create(struct kdnfs_conn *conn)
{
	unsigned int buckets = roundup_pow_of_two(conn->max_credits);
	struct hlist_head *calls = kvcalloc(buckets, sizeof(*calls), GFP_KERNEL);

	/* kdnfs_call_try_abandon() can search the table at any time. */
	spin_lock(&conn->xprt->rpc.queue_lock);
	conn->calls = calls;
	conn->nr_buckets = calls ? buckets : 0;
	spin_unlock(&conn->xprt->rpc.queue_lock);

	conn->receives = kvcalloc(kdnfs_conn_nr_receives(conn), sizeof(*conn->receives),
				  GFP_KERNEL);
	if (!calls || !conn->receives)
		return -ENOMEM;

	return kdnfs_pools_create_buffers(conn, conn->sends, KDNFS_SENDS, conn->offer.send,
					  DMA_TO_DEVICE) ?:
	       kdnfs_pools_create_buffers(conn, conn->receives, kdnfs_conn_nr_receives(conn),
					  conn->offer.receive, DMA_FROM_DEVICE) ?:
	       kdnfs_pools_grow(conn, true);
}

static void kdnfs_pools_free_calls(struct hlist_head *calls)
{
	struct hlist_node *next;
	struct kdnfs_call *call;

	hlist_for_each_entry_safe(call, next, calls, node) {
		kfree(call->bounce);
		kvfree(call);
	}
}

/* Call after kdnfs_conn_close_ia(), which undoes the DMA mappings. */
void kdnfs_pools_destroy(struct kdnfs_conn *conn)
{
	struct hlist_node *bounce, *next;
	unsigned int i;

	for (i = 0; i < conn->nr_buckets; i++)
		kdnfs_pools_free_calls(&conn->calls[i]);
	kvfree(conn->calls);
	kdnfs_pools_free_calls(&conn->idle_calls);
	hlist_for_each_safe(bounce, next, &conn->idle_bounces)
		kfree(bounce);

	for (i = 0; i < KDNFS_SENDS; i++)
		kfree(conn->sends[i].data);
	for (i = 0; conn->receives && i < kdnfs_conn_nr_receives(conn); i++)
		kfree(conn->receives[i].data);
	kvfree(conn->receives);
}
