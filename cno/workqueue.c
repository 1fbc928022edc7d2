// SPDX-License-Identifier: GPL-2.0-only
/*
 * A workqueue for the upcalls of each consumer module. When memory is short, a
 * queue has only its rescuer, and one consumer's upcall must not occupy another's.
 */
#include <linux/module.h>
#include <linux/slab.h>

#include "cno/workqueue.h"

struct cno_consumer {
	struct list_head link;
	struct workqueue_struct *wq;
	char name[MODULE_NAME_LEN];
};

/* Kept until unload: creating a rescuer can wait for I/O that waits for a reconnect. */
static LIST_HEAD(consumers);
static DEFINE_SPINLOCK(consumers_lock);

/* Returns the consumer called @name, or else lists and returns @new, which may be NULL. */
static struct cno_consumer *consumer_find(const char *name, struct cno_consumer *new)
{
	struct cno_consumer *consumer;

	spin_lock(&consumers_lock);
	list_for_each_entry(consumer, &consumers, link)
		if (!strcmp(consumer->name, name))
			goto out;
	consumer = new;
	if (new)
		list_add(&new->link, &consumers);
out:
	spin_unlock(&consumers_lock);
	return consumer;
}

static struct cno_consumer *consumer_create(const char *name)
{
	struct cno_consumer *consumer = kzalloc(sizeof(*consumer), GFP_KERNEL);

	if (!consumer)
		return NULL;
	strscpy(consumer->name, name, sizeof(consumer->name));
	/* Per CPU, so that upcalls run where the completion vector points. */
	consumer->wq = alloc_workqueue("kdapl/%.17s", WQ_PERCPU | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0,
				       name);
	if (consumer->wq)
		return consumer;
	kfree(consumer);
	return NULL;
}

static void consumer_destroy(struct cno_consumer *consumer)
{
	destroy_workqueue(consumer->wq);
	kfree(consumer);
}

/* Returns NULL if there is no memory. Sleeps. */
struct workqueue_struct *kdapl_cno_workqueue(const char *module)
{
	struct cno_consumer *consumer = consumer_find(module, NULL), *new;

	if (consumer)
		return consumer->wq;
	new = consumer_create(module);
	if (!new)
		return NULL;
	consumer = consumer_find(module, new);
	if (consumer != new)
		consumer_destroy(new);
	return consumer->wq;
}
EXPORT_SYMBOL_IF_KUNIT(kdapl_cno_workqueue);

void kdapl_cno_workqueues_exit(void)
{
	struct cno_consumer *consumer, *next;

	list_for_each_entry_safe(consumer, next, &consumers, link)
		consumer_destroy(consumer);
}
