/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Threads and upcalls make random calls on one adapter's objects, and a model
 * knows what the provider owes for each. The seed fixes every actor's dice, but
 * not how the actors interleave.
 */
#ifndef KDAPL_TEST_TORTURE_H
#define KDAPL_TEST_TORTURE_H

#include <linux/in.h>
#include <linux/prandom.h>
#include <linux/scatterlist.h>
#include <linux/spinlock.h>

#include <dat2/kdat_linux.h>

#define THREADS		3
#define LINKS		6
#define SHARED_EVDS	4	/* the first takes only connection requests */
#define RING		16	/* most posts outstanding on a queue */
#define SRQ_BUFFERS	32
#define SLOT_SIZE	1280	/* more than a packet of rxe's */
#define POOL_PAGES	2
#define POOL_SIZE	(POOL_PAGES * PAGE_SIZE)
#define MIRRORS		300
#define PATIENCE	((IS_ENABLED(CONFIG_KASAN) ? 30 : 10) * HZ)

/* Only the events that one observer takes have an order: a thread, or upcalls. */
#define UPCALLS		THREADS
#define OBSERVERS	(THREADS + 1)

struct actor {
	struct rnd_state dice;
	unsigned int observer;
};

/* A handle that others go on using while its owner frees and replaces it */
struct ref {
	DAT_HANDLE handle;
	bool doomed;
};

struct evd {
	struct ref ref;
	struct actor actor;
	enum dat_evd_context context;
	bool freed;
	atomic_t upcalls;		/* running now */
	unsigned long changing;		/* bit 0: someone is changing the policy */
	unsigned long software;		/* a bit for each software event owed */
};

enum op {
	OP_RECEIVE,
	OP_SEND,
	OP_WRITE,
	OP_READ,
	OP_TRESPASS,	/* a Read past the end of a region */
	OP_BIND,
	OP_FMR,
	OP_INVALIDATE,
	OP_REVOKE,
};

struct post {
	enum op op;
	bool suppressed;
	bool ended;
	DAT_DTO_COMPLETION_STATUS status;
	u32 length;		/* as its event reported it */
	u32 ordinal;		/* among the end's Sends or Writes */
	u32 writes;		/* posted up to and with this one */
};

/* Posts from @head to @tail have not been accounted for. */
struct queue {
	struct post posts[RING];
	u32 head;
	u32 tail;
	u32 succeeded;		/* one past the latest known success */
	u32 seen[OBSERVERS];	/* one past the latest that each has seen */
	bool failed;
};

enum { WINDOW_RMR, WINDOW_FMR, WINDOW_EXPOSED, WINDOWS };

/* What one connection has done at one end */
struct ledger {
	struct queue requests;
	struct queue receives;
	u32 sends;
	u32 writes;
	u32 writes_checked;
	u32 messages;		/* received without a gap */
	u32 messages_ahead;	/* from the SRQ: a bit for each beyond those */
	u32 srq_claims;		/* Sends to this end whose buffer has not come back */
	DAT_RMR_TRIPLET windows[WINDOWS];
	bool started;
	bool established;
	bool terminated;
	bool awaits_room;
};

struct end {
	struct link *link;
	struct end *peer;
	struct ref ep;
	DAT_RMR_HANDLE rmr;
	DAT_LMR_HANDLE fmr;
	struct evd *recv_evd;
	struct evd *request_evd;
	struct evd *connect_evd;
	u32 recv_depth;
	u32 request_depth;
	bool uses_srq;
	bool uses_lists;
	bool has_source_port;
	/* It exposes the pool through the zone's keys, and reserves its slots. */
	bool uses_keys;
	struct dat_exposure exposure;
	bool freed;
	bool poisoned;
	struct ledger ledger;
	/* For the request with each place in the ledger, if that posts a list */
	struct scatterlist lists[RING][2];
	struct dat_mapping mappings[RING];
};

/* Where the bytes of each end's transfers land */
struct sinks {
	u8 receives[RING][SLOT_SIZE];
	u8 reads[RING][SLOT_SIZE];
	u8 writes[RING][SLOT_SIZE];
};

enum link_state {
	LINK_EMPTY,	/* has no objects, or only some */
	LINK_OPEN,	/* anyone may post and connect */
	LINK_DOOMED,	/* the same, but its objects are being freed */
	LINK_CLOSING,	/* its posts are being counted */
};

enum { CLIENT, SERVER };

/* Two EPs that connect to each other again and again */
struct link {
	/* Held across each post, so that the model knows their order */
	spinlock_t lock;
	enum link_state state;
	unsigned long renewing;		/* bit 0: a thread is renewing it */
	u32 epoch;			/* tells its connections apart */
	/* Something was done that may end the connection. Nothing else may. */
	bool disturbed;
	bool lossy;			/* one end may never hear that the other has gone */
	unsigned int disconnecting;	/* calls under way, which may hit the next */
	int posts_left;
	unsigned long last_event;
	struct end ends[2];
	struct evd *own_evd;
	DAT_PSP_HANDLE psp;		/* some have their own */
	DAT_CONN_QUAL qual;
	struct sinks *sinks;		/* of both ends */
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT lmr_context;
	DAT_RMR_CONTEXT rmr_context;
};

struct shared_queue {
	spinlock_t lock;		/* inside a link's */
	DAT_SRQ_HANDLE handle;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT lmr_context;
	u8 (*buffers)[SLOT_SIZE];
	unsigned long posted;		/* a bit for each buffer */
	u32 claims;
};

struct world {
	DAT_IA_HANDLE ia;
	DAT_EVD_HANDLE async_evd;
	DAT_PZ_HANDLE pz;
	DAT_PSP_HANDLE psp;
	DAT_CONN_QUAL qual;
	struct sockaddr_in address;
	bool iwarp;

	/* Random bytes, none of them zero: the source of every transfer */
	u8 *pool;
	DAT_PADDR pool_pages[POOL_PAGES];
	DAT_LMR_HANDLE pool_lmr;
	DAT_LMR_CONTEXT pool_context;
	DAT_RMR_CONTEXT pool_key;
	struct dat_mapping pool_mapping;
	/* The pool's pages over and over, which makes a region too large for one key */
	u8 *mirror;
	DAT_LMR_HANDLE mirror_lmr;
	DAT_LMR_CONTEXT mirror_context;

	struct evd evds[SHARED_EVDS + LINKS];
	struct link links[LINKS];
	struct shared_queue srq;

	bool lull;		/* upcalls start nothing */
	bool storm;		/* packets are lost, or allocations fail */
	bool famine;		/* the latter */
	bool removing;
	bool removal_announced;
	bool closing;
};

union cookie {
	struct {
		u64 number : 32;	/* in its queue, or the SRQ's buffer */
		u64 epoch : 24;
		u64 link : 4;
		u64 side : 1;
		u64 receive : 1;
		u64 shared : 1;
		u64 valid : 1;
	};
	DAT_CONTEXT context;
};

enum tally {
	TALLY_OPERATIONS,
	TALLY_CYCLES,
	TALLY_REMOVALS,
	TALLY_FAILED_POSTS,
	TALLY_UPCALLS,
	TALLY_BAD_CALLS,
	TALLY_FREES,
	TALLY_RESIZES,
	TALLY_POLICIES,
	TALLY_WATERMARKS,
	TALLY_EXPOSURES,
	TALLY_ROOM_EVENTS,
	TALLY_AWAITED_CONNECTS,
	TALLY_FOLLOWERS,
	TALLY_CLOSES,
	TALLY_LOST_PACKETS,
	TALLY_LOST_ALLOCATIONS,
	NUM_TALLIES
};

extern struct world world;
extern atomic_long_t tallies[NUM_TALLIES];
extern unsigned int posts_per_cycle;

static inline void tally(enum tally which)
{
	atomic_long_inc(&tallies[which]);
}

static inline u32 roll(struct actor *actor, u32 sides)
{
	return reciprocal_scale(prandom_u32_state(&actor->dice), sides);
}

static inline bool one_in(struct actor *actor, u32 sides)
{
	return !roll(actor, sides);
}

static inline void actor_init(struct actor *actor, struct actor *parent,
			      unsigned int observer)
{
	prandom_seed_state(&actor->dice, prandom_u32_state(&parent->dice));
	actor->observer = observer;
}

static inline bool is(DAT_RETURN ret, DAT_RETURN_TYPE type)
{
	return DAT_GET_TYPE(ret) == type;
}

static inline void ref_set(struct ref *ref, DAT_HANDLE handle)
{
	WRITE_ONCE(ref->handle, handle);
	/* Pairs with ref_lost(). */
	smp_store_release(&ref->doomed, false);
}

static inline void ref_doom(struct ref *ref)
{
	/* Whoever finds the object gone must find this set. */
	smp_store_mb(ref->doomed, true);
}

/* Whether @ret is the due answer for a @handle that was read from @ref */
static inline bool ref_lost(struct ref *ref, DAT_HANDLE handle, DAT_RETURN ret)
{
	/* Pairs with ref_set(). */
	return is(ret, DAT_INVALID_HANDLE) && (smp_load_acquire(&ref->doomed) || !handle ||
					       READ_ONCE(ref->handle) != handle);
}

static inline unsigned int side_of(const struct end *end)
{
	return end - end->link->ends;
}

static inline struct sinks *sinks_of(const struct end *end)
{
	return &end->link->sinks[side_of(end)];
}

/* main.c */
__printf(1, 2) void fail(const char *format, ...);
bool has_failed(void);
bool judge(DAT_RETURN ret, const char *call);
bool judge_creation(DAT_RETURN ret, const char *call);

/* Whether @call worked. Only the adapter's end excuses it. */
#define MUST(call)	judge(call, #call)

/* The same for a call that needs memory, which runs under the plan of failures */
#define CREATE(call)	(inject_enter(), judge_creation(call, #call))

/* world.c */
bool world_build(struct actor *actor, char *adapter);
void world_disturb(void);
void world_settle(struct actor *actor);
void world_take_apart(struct actor *actor);
void world_close_abruptly(void);
void world_release(void);
bool register_memory(void *memory, size_t size, DAT_MEM_PRIV_FLAGS privileges,
		     DAT_LMR_HANDLE *lmr, DAT_LMR_CONTEXT *context, DAT_RMR_CONTEXT *key);

/* events.c */
bool evd_create(struct actor *actor, struct evd *evd);
void evd_free(struct evd *evd);
bool evd_take(struct actor *actor, struct evd *evd);
bool evd_serve(struct actor *actor, struct evd *evd);
bool evd_delivers(struct evd *evd);
void evd_meddle(struct actor *actor, struct evd *evd);
void wait_for_observers(void);

/* async.c */
void async_meddle(struct actor *actor);
void async_settle(void);

/* follow.c */
void follow_meddle(struct actor *actor);
void follow_stop(void);

/* final.c */
void final_check_drained(struct end *end);
void final_poison(struct end *end);
void final_check_poison(struct end *end);
void final_await_peer(struct end *end);
void final_check_upcall(const DAT_EVENT *event);

/* link.c */
bool link_act(struct actor *actor, struct link *link);
bool link_tend(struct actor *actor, struct link *link);
bool link_reckon(struct actor *actor, struct link *link);
void link_dismantle(struct actor *actor, struct link *link);
bool link_is_settled(struct link *link);
void link_requested(struct actor *actor, DAT_CR_HANDLE cr);
void link_changed(const DAT_EVENT *event, bool upcalled);
void link_has_room(DAT_EP_HANDLE ep);
struct end *link_lock_end(DAT_EP_HANDLE ep, unsigned long *flags);

/* post.c: under the link's lock. Each returns whether something was posted. */
bool post_receive(struct actor *actor, struct end *end);
bool post_request(struct actor *actor, struct end *end);
bool post_trespass(struct actor *actor, struct end *end);

/* ledger.c */
struct piece {
	u32 offset;
	u32 length;
};

struct piece piece_of(const struct end *end, enum op op, u32 ordinal);
bool piece_matches(const u8 *slot, struct piece piece);
void ledger_post_ended(struct actor *actor, const DAT_EVENT *event, bool upcalled);
void ledger_check_failure(struct end *end, const char *what, int code);
void ledger_close(struct end *end);
bool ledger_is_settled(struct end *end);

/* srq.c */
bool srq_create(void);
void srq_refill(void);
bool srq_claim(struct end *receiver);
void srq_unclaim(struct end *receiver, u32 count);
void srq_received(struct actor *actor, const DAT_DTO_COMPLETION_EVENT_DATA *dto, bool upcalled);
void srq_free(void);

/* misuse.c */
void bury(DAT_HANDLE handle);
void misuse(struct actor *actor);

#endif /* KDAPL_TEST_TORTURE_H */
