// SPDX-License-Identifier: GPL-2.0-only
/* A watch and a listener that come and go, while the device does so too. */
#include <net/net_namespace.h>

#include "../lib/inject/inject.h"
#include "torture.h"

#define PORT	7555

static struct follower {
	DAT_HANDLE handle;
	bool exists;
	atomic_t calls;
	int adapters;
} watch, listener;

static DEFINE_MUTEX(follow_mutex);

static void follower_note(struct follower *follower, int change)
{
	if (atomic_inc_return(&follower->calls) != 1 || !READ_ONCE(follower->exists))
		fail("a follower's call overlaps another, or follows the free");
	follower->adapters += change;
	if (follower->adapters & ~1)
		fail("a follower knows %d adapters", follower->adapters);
	cond_resched();
	atomic_dec_return_release(&follower->calls);
}

static void on_change(void *data, enum dat_watch_change change, const char *adapter,
		      const struct sockaddr *address)
{
	if (address && !watch.adapters)
		fail("a watch reports an address without its adapter");
	follower_note(&watch, address ? 0 : change == DAT_WATCH_ADAPTER_ADDED ? 1 : -1);
}

static DAT_RETURN on_add(void *data, DAT_IA_HANDLE ia, DAT_EVD_HANDLE *evd, void **context)
{
	DAT_RETURN ret = dat_evd_kcreate(ia, 1, DAT_UPCALL_DISABLE, NULL, DAT_EVD_CR_FLAG, evd);

	follower_note(&listener, !ret);
	return ret;
}

static void on_remove(void *context)
{
	follower_note(&listener, -1);
}

static void follower_free(struct follower *follower)
{
	DAT_RETURN (*free)(DAT_HANDLE) = follower == &watch ? dat_watch_free : dat_listener_free;

	if (!follower->exists)
		return;
	if (follower->handle && free(follower->handle))
		fail("a follower could not be freed");
	if (atomic_read(&follower->calls) || (follower == &listener && listener.adapters))
		fail("a call or an adapter outlasted its follower");
	*follower = (struct follower) {};
}

void follow_meddle(struct actor *actor)
{
	const struct dat_listener_ops ops = { on_add, on_remove };
	struct follower *follower = one_in(actor, 2) ? &watch : &listener;

	if (!mutex_trylock(&follow_mutex))
		return;
	follower_free(follower);
	WRITE_ONCE(follower->exists, true);
	if (follower == &watch ?
	    CREATE(dat_watch_create(&init_net, on_change, NULL, &watch.handle)) :
	    CREATE(dat_listener_create(&init_net, NULL, PORT, &ops, NULL, &listener.handle)))
		tally(TALLY_FOLLOWERS);
	mutex_unlock(&follow_mutex);
}

void follow_stop(void)
{
	follower_free(&watch);
	follower_free(&listener);
}
