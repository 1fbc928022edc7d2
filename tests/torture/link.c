// SPDX-License-Identifier: GPL-2.0-only
/* The life of a pair of EPs: built, connected, ended in some way, and renewed. */
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../lib/inject/inject.h"
#include "torture.h"

#define SOURCE_PORTS	7600
#define SINKS_SIZE	(2 * sizeof(struct sinks))

/* How long a disturbed link may go without an event before it is renewed */
#define STALL		(IS_ENABLED(CONFIG_KASAN) ? 2 * HZ : HZ)

struct greeting {
	u32 link;
	u32 epoch;
};

static void set_state(struct link *link, enum link_state state)
{
	spin_lock_irq(&link->lock);
	link->state = state;
	link->disturbed = true;
	spin_unlock_irq(&link->lock);
}

/* Returns the end that has @ep, with its link locked. */
struct end *link_lock_end(DAT_EP_HANDLE ep, unsigned long *flags)
{
	struct link *link;
	struct end *end;

	for (link = world.links; link < world.links + LINKS; link++) {
		for (end = link->ends; end < link->ends + 2; end++) {
			if (READ_ONCE(end->ep.handle) != ep)
				continue;
			spin_lock_irqsave(&link->lock, *flags);
			if (link->state != LINK_EMPTY) {
				link->last_event = jiffies;
				return end;
			}
			spin_unlock_irqrestore(&link->lock, *flags);
		}
	}
	fail("an event names an EP that was freed");
	return NULL;
}

void link_changed(const DAT_EVENT *event, bool upcalled)
{
	bool up = event->event_number == DAT_CONNECTION_EVENT_ESTABLISHED;
	struct ledger *ledger;
	unsigned long flags;
	struct end *end;

	end = link_lock_end(event->event_data.connect_event_data.ep_handle, &flags);
	if (!end)
		return;

	ledger = &end->ledger;
	if (!ledger->started || (up ? ledger->established : ledger->terminated) ||
	    (upcalled && end->freed))
		fail("link %td, side %u: event %#x was not owed", end->link - world.links,
		     side_of(end), event->event_number);
	if (up) {
		ledger->established = true;
		if (end->peer->ledger.established)
			tally(TALLY_CYCLES);
	} else {
		ledger->terminated = true;
		ledger_check_failure(end, "event and errno",
				     event->event_number << 8 | -dat_event_errno(event));
	}
	spin_unlock_irqrestore(&end->link->lock, flags);
}

void link_has_room(DAT_EP_HANDLE ep)
{
	unsigned long flags;
	struct end *end = link_lock_end(ep, &flags);

	if (!end)
		return;
	end->ledger.awaits_room = false;
	tally(TALLY_ROOM_EVENTS);
	spin_unlock_irqrestore(&end->link->lock, flags);
}

static bool accept(struct actor *actor, struct link *link, u32 epoch, DAT_CR_HANDLE cr)
{
	struct end *server = &link->ends[SERVER];
	DAT_RETURN ret;

	if (link->epoch != epoch || link->state == LINK_EMPTY || link->state == LINK_CLOSING ||
	    server->ledger.started)
		return false;
	if (one_in(actor, 32)) {
		link->disturbed = true;
		return false;
	}
	ret = dat_cr_accept(cr, server->ep.handle, 0, NULL);
	server->ledger.started = !ret;
	if (ret && !link->disturbed)
		judge(ret, "dat_cr_accept");
	return !ret;
}

void link_requested(struct actor *actor, DAT_CR_HANDLE cr)
{
	struct greeting greeting;
	unsigned long flags;
	DAT_CR_PARAM param;
	struct link *link;
	bool accepted;

	/* A close or a removal takes the request away, and its data with it. */
	if (READ_ONCE(world.closing) || READ_ONCE(world.removing) ||
	    !MUST(dat_cr_query(cr, DAT_CR_FIELD_ALL, &param)))
		return;
	memcpy(&greeting, param.private_data, sizeof(greeting));
	if (param.private_data_size < sizeof(greeting) || greeting.link >= LINKS) {
		fail("a request came with the wrong data");
		return;
	}

	link = &world.links[greeting.link];
	spin_lock_irqsave(&link->lock, flags);
	accepted = accept(actor, link, greeting.epoch, cr);
	spin_unlock_irqrestore(&link->lock, flags);
	if (accepted || MUST(dat_cr_reject(cr, 0, NULL)))
		bury(cr);
}

static void connect(struct actor *actor, struct link *link)
{
	struct greeting greeting = { link - world.links, link->epoch };
	DAT_TIMEOUT timeout = DAT_TIMEOUT_INFINITE;
	struct end *client = &link->ends[CLIENT];
	DAT_RETURN ret;

	if (link->state == LINK_OPEN && memchr_inv(link->sinks, 0, SINKS_SIZE))
		fail("link %u: a buffer was written after the drain", greeting.link);
	if (one_in(actor, 32)) {
		link->disturbed = true;
		timeout = 1 + roll(actor, 20 * USEC_PER_MSEC);
	}
	ret = dat_ep_connect(client->ep.handle, (struct sockaddr *)&world.address, link->qual,
			     timeout, sizeof(greeting), &greeting, DAT_QOS_BEST_EFFORT,
			     DAT_CONNECT_DEFAULT_FLAG);
	client->ledger.started = !ret;
	link->last_event = jiffies;
	if (!link->disturbed)
		judge(ret, "dat_ep_connect");
}

static bool post_some(struct actor *actor, struct link *link)
{
	struct end *end = &link->ends[roll(actor, 2)];
	int posts = 0, burst = 1 + roll(actor, 2 * RING);

	if (end->peer->uses_srq)
		srq_refill();
	while (posts < burst && post_receive(actor, end->peer))
		posts++;
	while (posts < burst && post_request(actor, end))
		posts++;
	return posts;
}

/* Without the link's lock, so that it races with everything */
static void disconnect(struct actor *actor, struct end *end, DAT_EP_HANDLE ep)
{
	DAT_RETURN ret = dat_ep_disconnect(ep, one_in(actor, 2) ? DAT_CLOSE_GRACEFUL_FLAG :
					   DAT_CLOSE_ABRUPT_FLAG);

	if (!is(ret, DAT_INVALID_STATE) && !ref_lost(&end->ep, ep, ret))
		judge(ret, "dat_ep_disconnect");
}

/* What threads and upcalls alike do. Returns whether it got any work done. */
bool link_act(struct actor *actor, struct link *link)
{
	struct end *end = &link->ends[roll(actor, 2)];
	DAT_EP_HANDLE victim = DAT_HANDLE_NULL;
	unsigned long flags;
	bool busy = false;

	spin_lock_irqsave(&link->lock, flags);
	if (link->state == LINK_OPEN || link->state == LINK_DOOMED) {
		busy = post_some(actor, link);
		if (!link->ends[CLIENT].ledger.started) {
			connect(actor, link);
		} else if (link->posts_left < 0) {
			link->disturbed = true;
			if (!one_in(actor, 8) || !post_trespass(actor, end))
				victim = end->ep.handle;
		}
		link->disconnecting += !!victim;
	}
	spin_unlock_irqrestore(&link->lock, flags);

	if (victim) {
		disconnect(actor, end, victim);
		spin_lock_irqsave(&link->lock, flags);
		link->disconnecting--;
		spin_unlock_irqrestore(&link->lock, flags);
	}
	return busy;
}

static void forget_connection(struct link *link)
{
	struct end *end;

	lockdep_assert_held(&link->lock);
	for (end = link->ends; end < link->ends + 2; end++) {
		srq_unclaim(end, end->ledger.srq_claims);
		memset(&end->ledger, 0, sizeof(end->ledger));
	}
}

static void reopen(struct actor *actor, struct link *link)
{
	static atomic_t epochs;

	memset(link->sinks, 0, SINKS_SIZE);
	spin_lock_irq(&link->lock);
	forget_connection(link);
	link->epoch = atomic_inc_return(&epochs) & GENMASK(23, 0);
	link->state = LINK_OPEN;
	link->lossy = READ_ONCE(world.storm) || READ_ONCE(world.removing) ||
		      READ_ONCE(world.closing);
	/* The last connection may still have a chosen port. */
	link->disturbed = link->disconnecting || link->lossy || link->ends[CLIENT].has_source_port;
	/* Some end during the handshake. */
	link->posts_left = one_in(actor, 8) ? 0 : roll(actor, 2 * posts_per_cycle);
	link->last_event = jiffies;
	spin_unlock_irq(&link->lock);
}

static struct evd *any_evd(struct actor *actor, struct link *link)
{
	u32 index = roll(actor, SHARED_EVDS);

	return index ? &world.evds[index] : link->own_evd;
}

static u32 any_depth(struct actor *actor)
{
	return one_in(actor, 4) ? 1 + roll(actor, RING) : RING;
}

static bool build_end(struct actor *actor, struct end *end)
{
	DAT_EP_ATTR attr = {
		.max_message_size = SLOT_SIZE,
		.max_rdma_size = SLOT_SIZE,
		.max_recv_dtos = any_depth(actor),
		.max_request_dtos = any_depth(actor),
		.max_recv_iov = 2,
		.max_request_iov = 2,
		.max_rdma_read_in = 1 + roll(actor, 8),
		.max_rdma_read_out = 1 + roll(actor, 8),
		.srq_soft_hw = DAT_HW_DEFAULT,
		.max_rdma_read_iov = 1,
		.max_rdma_write_iov = 2,
	};
	const struct dat_rdma_sg_shape largest_list = { SLOT_SIZE, 2, 0, 2 };
	DAT_EVD_HANDLE recv, request, connect;
	char port[sizeof("65535")];
	DAT_NAMED_ATTR source = { DAT_EP_ATTR_SOURCE_PORT, port };
	DAT_EP_HANDLE ep;

	snprintf(port, sizeof(port), "%td", SOURCE_PORTS + (end->link - world.links));
	end->has_source_port = side_of(end) == CLIENT && one_in(actor, 16);
	attr.ep_transport_specific_count = end->has_source_port;
	attr.ep_transport_specific = &source;
	end->recv_depth = attr.max_recv_dtos;
	end->request_depth = attr.max_request_dtos;
	end->uses_srq = one_in(actor, 4);
	end->recv_evd = any_evd(actor, end->link);
	end->request_evd = any_evd(actor, end->link);
	end->connect_evd = any_evd(actor, end->link);
	recv = end->recv_evd->ref.handle;
	request = end->request_evd->ref.handle;
	connect = end->connect_evd->ref.handle;

	if (!CREATE(end->uses_srq ?
		    dat_ep_create_with_srq(world.ia, world.pz, recv, request, connect,
					   world.srq.handle, &attr, &ep) :
		    dat_ep_create(world.ia, world.pz, recv, request, connect, &attr, &ep)))
		return false;
	end->freed = false;
	end->uses_lists = one_in(actor, 3) &&
			  CREATE(dat_ep_prepare_rdma_sg(ep, &largest_list, RING, NULL));
	end->uses_keys = !end->uses_lists && one_in(actor, 3);
	end->exposure = (struct dat_exposure) {};
	ref_set(&end->ep, ep);
	return CREATE(dat_rmr_create(world.pz, &end->rmr)) &&
	       CREATE(dat_lmr_allocate(world.ia, world.pz, POOL_PAGES, DAT_LMR_SCOPE_PZ,
				       &end->fmr));
}

static bool listen(struct actor *actor, struct link *link)
{
	link->qual = world.qual;
	return !one_in(actor, 4) ||
	       CREATE(dat_psp_create_any(world.ia, &link->qual, world.evds[0].ref.handle,
					 DAT_PSP_CONSUMER_FLAG, &link->psp));
}

static bool build(struct actor *actor, struct link *link)
{
	link->sinks = one_in(actor, 4) ? vmalloc(SINKS_SIZE) : kvmalloc(SINKS_SIZE, GFP_KERNEL);
	return link->sinks &&
	       register_memory(link->sinks, SINKS_SIZE, DAT_MEM_PRIV_ALL_FLAG, &link->lmr,
			       &link->lmr_context, &link->rmr_context) &&
	       evd_create(actor, link->own_evd) && listen(actor, link) &&
	       build_end(actor, &link->ends[CLIENT]) && build_end(actor, &link->ends[SERVER]);
}

static void free_object(DAT_HANDLE *handle, DAT_RETURN (*free)(DAT_HANDLE), const char *call)
{
	if (*handle && judge(free(*handle), call))
		bury(*handle);
	WRITE_ONCE(*handle, DAT_HANDLE_NULL);
}

static void free_ep(struct actor *actor, struct end *end)
{
	if (!end->ep.handle || end->ep.doomed)
		return;
	ref_doom(&end->ep);
	if (!MUST(dat_ep_free(end->ep.handle)))
		return;
	spin_lock_irq(&end->link->lock);
	end->freed = true;
	spin_unlock_irq(&end->link->lock);
	bury(end->ep.handle);
	tally(TALLY_FREES);

	final_poison(end);
	/* Not always, or the second free would never race with the hang-up. */
	if (one_in(actor, 2))
		final_await_peer(end);
}

static void free_one(struct actor *actor, struct link *link, unsigned int which)
{
	struct end *end = &link->ends[which & 1];

	switch (which / 2) {
	case 0:
		free_ep(actor, end);
		break;
	case 1:
		free_object(&end->rmr, dat_rmr_free, "dat_rmr_free");
		break;
	case 2:
		free_object(&end->fmr, dat_lmr_free, "dat_lmr_free of an FMR");
		break;
	default:
		if (which & 1)
			free_object(&link->psp, dat_psp_free, "dat_psp_free");
		else
			free_object(&link->lmr, dat_lmr_free, "dat_lmr_free");
	}
}

/* Frees everything, in some order, while others go on posting. */
void link_dismantle(struct actor *actor, struct link *link)
{
	unsigned int i, objects = 8, first = roll(actor, objects);
	/* An odd one reaches them all. */
	unsigned int stride = roll(actor, objects) | 1;
	struct end *end;

	if (link->state == LINK_OPEN)
		set_state(link, LINK_DOOMED);
	for (i = 0; i < objects; i++)
		free_one(actor, link, (first + i * stride) % objects);
	evd_free(link->own_evd);
	wait_for_observers();

	/* The close may have taken an object over, and still be at work on it. */
	if (READ_ONCE(world.closing) || has_failed())
		return;
	for (end = link->ends; end < link->ends + 2; end++) {
		if (end->poisoned)
			final_check_poison(end);
		end->poisoned = false;
	}
	spin_lock_irq(&link->lock);
	link->state = LINK_EMPTY;
	forget_connection(link);
	spin_unlock_irq(&link->lock);
	kvfree(link->sinks);
	link->sinks = NULL;
}

static bool drain_end(struct end *end)
{
	if (!MUST(dat_ep_drain(end->ep.handle)))
		return false;
	final_check_drained(end);
	return true;
}

static bool drain(struct link *link, unsigned int first)
{
	return drain_end(&link->ends[first]) && drain_end(&link->ends[!first]);
}

/* Ends the connection, and checks that all that it owed has come. */
bool link_reckon(struct actor *actor, struct link *link)
{
	struct end *end;

	set_state(link, LINK_CLOSING);
	if (!drain(link, roll(actor, 2)))
		return false;
	for (end = link->ends; end < link->ends + 2; end++)
		while (evd_take(actor, end->recv_evd) || evd_take(actor, end->request_evd) ||
		       evd_take(actor, end->connect_evd))
			cond_resched();
	/* Upcalls and other threads may still be holding the last events. */
	if (!drain(link, CLIENT))
		return false;
	wait_for_observers();

	spin_lock_irq(&link->lock);
	if (!READ_ONCE(world.closing))
		for (end = link->ends; end < link->ends + 2; end++)
			ledger_close(end);
	spin_unlock_irq(&link->lock);
	return true;
}

static bool is_due(struct actor *actor, struct link *link)
{
	bool due;

	spin_lock_irq(&link->lock);
	due = link->state != LINK_OPEN || link->ends[CLIENT].ledger.terminated ||
	      link->ends[SERVER].ledger.terminated ||
	      (link->posts_left < 0 && one_in(actor, 4)) ||
	      (READ_ONCE(world.famine) && one_in(actor, 16)) ||
	      (link->disturbed && time_after(jiffies, link->last_event + STALL));
	spin_unlock_irq(&link->lock);
	return due;
}

static bool reset(struct actor *actor, struct link *link)
{
	return link->state == LINK_OPEN && !one_in(actor, 4) && link_reckon(actor, link) &&
	       !link->ends[CLIENT].exposure.keys && !link->ends[SERVER].exposure.keys &&
	       !one_in(actor, 8) && MUST(dat_ep_reset(link->ends[CLIENT].ep.handle)) &&
	       MUST(dat_ep_reset(link->ends[SERVER].ep.handle));
}

static bool rebuild(struct actor *actor, struct link *link)
{
	link_dismantle(actor, link);
	return !link->sinks && build(actor, link);
}

/* The timeout is short, since the other threads may have stopped serving requests. */
static void connect_and_wait(struct link *link)
{
	struct greeting greeting = { link - world.links, link->epoch };
	struct end *client = &link->ends[CLIENT];
	struct sockaddr_in server = world.address;
	DAT_EVENT outcome;
	bool taken;
	int err;

	spin_lock_irq(&link->lock);
	taken = client->ledger.started;
	client->ledger.started = true;
	link->disturbed |= !taken;
	spin_unlock_irq(&link->lock);
	if (taken)
		return;

	server.sin_port = htons(link->qual);
	err = dat_ep_connect_wait(client->ep.handle, (struct sockaddr *)&server,
				  200 * USEC_PER_MSEC, sizeof(greeting), &greeting, &outcome);
	if (outcome.event_number == DAT_CONNECTION_EVENT_ESTABLISHED ? err : !err)
		fail("a connect gave %d with event %#x", err, outcome.event_number);
	if (outcome.event_number) {
		link_changed(&outcome, false);
		tally(TALLY_AWAITED_CONNECTS);
		return;
	}
	spin_lock_irq(&link->lock);
	client->ledger.started = false;
	spin_unlock_irq(&link->lock);
}

/* For threads: renews a link whose connection is over. Returns whether it did. */
bool link_tend(struct actor *actor, struct link *link)
{
	bool renewed;

	if (test_and_set_bit_lock(0, &link->renewing))
		return false;
	renewed = is_due(actor, link) && (reset(actor, link) || rebuild(actor, link));
	if (renewed)
		reopen(actor, link);
	if (renewed && one_in(actor, 16))
		connect_and_wait(link);
	clear_bit_unlock(0, &link->renewing);
	return renewed;
}

/* In a lull: whether it has all that it is owed, or is owed nothing for sure */
bool link_is_settled(struct link *link)
{
	bool settled = true;
	struct end *end;

	spin_lock_irq(&link->lock);
	if (link->state == LINK_OPEN && !link->disturbed && link->ends[CLIENT].ledger.started) {
		for (end = link->ends; end < link->ends + 2; end++) {
			MUST(dat_ep_post_flush(end->ep.handle));
			settled &= ledger_is_settled(end);
		}
	}
	spin_unlock_irq(&link->lock);
	return settled;
}
