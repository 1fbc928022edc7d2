/* SPDX-License-Identifier: GPL-2.0-only */
/* An EP's queue of requests or of receives: the record of all that it owes. */
#ifndef KDAPL_DAPL_QUEUE_H
#define KDAPL_DAPL_QUEUE_H

#include <trace/events/kdapl.h>

#include "dapl/dispatcher.h"
#include "dapl/memory.h"
#include "openib/qp.h"

#define KDAPL_QUEUE_FULL	OUT_OF(MEMORY)

/* A work request's id holds the index of its record, above these two bits. */
#define KDAPL_ID_MARKER		BIT(1)
#define KDAPL_ID_SHIFT		2

struct kdapl_ep;

/* In &kdapl_entry.flags. The first four are the consumer's. */
enum {
	KDAPL_SUPPRESS		= DAT_COMPLETION_SUPPRESS_FLAG,
	KDAPL_SOLICITED		= DAT_COMPLETION_SOLICITED_WAIT_FLAG,
	KDAPL_QUIET		= DAT_COMPLETION_UNSIGNALLED_FLAG,
	KDAPL_FENCE		= DAT_COMPLETION_BARRIER_FENCE_FLAG,
	/* Part of a later record's work; it never has an event. */
	KDAPL_HIDDEN		= 0x10,
	/* It gets a completion of its own, and ends only by that or a flush. */
	KDAPL_SIGNALLED		= 0x20,
	KDAPL_INVALIDATES	= 0x40,
	/* That completion has come. */
	KDAPL_DONE		= 0x80,
};

#define KDAPL_REQUEST_FLAGS \
	(KDAPL_SUPPRESS | KDAPL_QUIET | KDAPL_FENCE | DAT_COMPLETION_DEFER_FLAG)

enum kdapl_key_action {
	KDAPL_KEY_REGISTER,
	KDAPL_KEY_INVALIDATE,
	/* The unbinding of what is not bound, which only keeps its turn */
	KDAPL_KEY_NOTHING,
};

/* One post. The contexts of its segments follow the room for the segments. */
struct kdapl_record {
	struct kdapl_event event;
	union {
		DECLARE_FLEX_ARRAY(struct ib_sge, sge);
		struct {
			struct ib_sge result;
			u64 operand;
			u64 swap;
		} atomic;
		struct {
			struct kdapl_key *key;
			u32 serial;
			u32 rkey;
			enum kdapl_key_action action;
		};
	};
};

/* What dat_ep_modify() can change */
struct kdapl_queue_shape {
	void *records;
	u32 mask;
	u32 stride;
	u32 contexts_offset;
	u32 depth;
	/* The completion flags that a post may not have */
	u32 forbidden_flags;
	u32 max_segments;
	u32 max_read_segments;
	u32 max_write_segments;
	u32 max_message_size;
	u32 max_rdma_size;
	u32 signal_interval;
	u32 max_reads;
	struct kdapl_pz *pz;
	struct kdapl_evd *evd;
};

/* What express.c needs at hand. It is all renewed with the mode or the QP. */
struct kdapl_express {
	/* For each operation, the longest segment that may go that way */
	u32 limit[DAT_DTO_RECEIVE + 1];
	/* The LMR that was named last. Its free makes the queue forget it. */
	DAT_LMR_CONTEXT lmr;
	u64 start;
	/* The bytes that the device may read, and write */
	u64 size[2];
	u64 delta;
	struct kdapl_single_wr single;
};

/* Reasons for a completion to leave the fast path */
enum {
	/* The device needs syncs, or a fence that is ours to keep. */
	KDAPL_CARE_DEVICE	= BIT(0),
	/* Completions have come for records beyond the oldest. */
	KDAPL_CARE_HORIZON	= BIT(1),
	/* The consumer has not been told of the connection yet. */
	KDAPL_CARE_GATED	= BIT(2),
	/* Something has failed, so the teardown decides how the rest ends. */
	KDAPL_CARE_FAILED	= BIT(3),
	/* The EP is being freed. */
	KDAPL_CARE_DISCARD	= BIT(4),
	/* The oldest record waits for kdapl_queue_sync_oldest(). */
	KDAPL_CARE_SYNC		= BIT(5),
};

/*
 * Records from @tail to @posted are the device's, and those from there to @head
 * are held back. The indices run freely.
 */
struct kdapl_queue {
	/* Guards all down to the sink. */
	spinlock_t lock;
	/* What a post gets in the EP's present state */
	DAT_RETURN refusal;
	u32 head;
	u32 posted;
	/* Not NULL while the device takes work */
	struct ib_qp *qp;
	/* Requests handed over since the last signalled one */
	u32 unsignalled;
	/* Records from @tail on that wait for nothing but their flush */
	u32 doomed;
	/* The first doomed record that uses this memory gets a protection error. */
	DAT_LMR_CONTEXT blamed;
	/* Every post is doomed. */
	bool flushing;
	/* A fenced request waits for those before it. */
	bool fenced;
	/* The device said "not just now". */
	bool retry;
	bool marker_out;
	bool receives;
	bool need_sync;
	bool soft_fence;
	struct kdapl_queue_shape shape;
	struct kdapl_ep *ep;
	DAT_EP_HANDLE ep_handle;
	DAT_IA_HANDLE ia_handle;
	struct kdapl_express express;

	/* The rest is under the EVD's lock. */
	struct kdapl_sink sink;
	u32 tail;
	/* One past the latest record that a completion has spoken for */
	u32 horizon;
	u32 care;
	u64 operations;
	u64 bytes;
	u64 errors;
};

static __always_inline struct kdapl_record *kdapl_record_at(const struct kdapl_queue *queue,
							    u32 index)
{
	return queue->shape.records + (index & queue->shape.mask) * queue->shape.stride;
}

static __always_inline u32 *kdapl_record_contexts(const struct kdapl_queue *queue,
						  struct kdapl_record *record)
{
	return (void *)record + queue->shape.contexts_offset;
}

static inline bool kdapl_record_has_key(const struct kdapl_record *record)
{
	u8 op = record->event.entry.op;

	return op >= DAT_DTO_BIND_MW && op <= DAT_DTO_LMR_INVALIDATE;
}

/* Whether the device writes to the segments of @op */
static inline bool kdapl_op_sinks(u8 op)
{
	return op != DAT_DTO_SEND && op != DAT_DTO_RDMA_WRITE && op != DAT_IB_DTO_RDMA_WRITE_IMMED;
}

/* Reads are always signalled: siw can complete later requests ahead of them. */
static __always_inline u8 kdapl_transfer_flags(u8 op, u8 flags)
{
	return flags & KDAPL_SUPPRESS && op != DAT_DTO_RDMA_READ ? flags : flags | KDAPL_SIGNALLED;
}

static __always_inline u64 kdapl_queue_wr_id(const struct kdapl_queue *queue, u32 index)
{
	return queue->sink.id | index << KDAPL_ID_SHIFT;
}

/* Ties a post to its completion in a trace. */
static inline u64 kdapl_trace_id(const struct kdapl_queue *queue, u32 index)
{
	return (u64)kdapl_handle_context(queue->ep_handle) << 32 | index << 1 | queue->receives;
}

static inline u32 kdapl_queue_outstanding(const struct kdapl_queue *queue)
{
	/* Pairs with the release that retires a record, after its last use. */
	u32 tail = smp_load_acquire(&queue->tail);

	return READ_ONCE(queue->head) - tail;
}

/* Under the lock, for @record at @index, which is not before the head */
static __always_inline bool kdapl_record_is_free(const struct kdapl_queue *queue,
						 const struct kdapl_record *record, u32 index)
{
	/* Pairs with the release that retires a record, after its last use. */
	return likely(index - smp_load_acquire(&queue->tail) < queue->shape.depth) &&
	       likely(!kdapl_event_waiting(&record->event));
}

/* The record @ahead places beyond the next, or NULL if it is not free */
static __always_inline struct kdapl_record *kdapl_queue_room(struct kdapl_queue *queue, u32 ahead)
{
	struct kdapl_record *record = kdapl_record_at(queue, queue->head + ahead);

	return kdapl_record_is_free(queue, record, queue->head + ahead) ? record : NULL;
}

/* Accepts the record at the @head, whose other parts are filled. */
static __always_inline void kdapl_queue_add_untraced(struct kdapl_queue *queue, u32 head,
						     struct kdapl_record *record, u8 op, u64 cookie,
						     u8 flags, u8 segments)
{
	struct kdapl_entry *entry = &record->event.entry;

	entry->cookie = cookie;
	entry->op = op;
	entry->status = DAT_DTO_SUCCESS;
	entry->flags = flags;
	entry->segments = segments;
	WRITE_ONCE(queue->head, head + 1);
}

static __always_inline void kdapl_queue_add(struct kdapl_queue *queue, struct kdapl_record *record,
					    u8 op, u64 cookie, u8 flags, u8 segments)
{
	const struct kdapl_entry *entry = &record->event.entry;

	trace_kdapl_post(entry->handle, kdapl_trace_id(queue, queue->head), op, entry->length,
			 cookie);
	kdapl_queue_add_untraced(queue, queue->head, record, op, cookie, flags, segments);
}

void kdapl_queue_init(struct kdapl_queue *queue, struct kdapl_ep *ep, bool receives);
int kdapl_queue_shape_alloc(struct kdapl_queue_shape *shape, DAT_EP_HANDLE handle);
bool kdapl_queue_fits(struct kdapl_queue *queue, const struct kdapl_queue_shape *shape);
bool kdapl_queue_in_backlog(struct kdapl_queue *queue);
u32 kdapl_queue_leave_backlog(struct kdapl_queue *queue, struct kdapl_evd *evd);
void kdapl_queue_reshape(struct kdapl_queue *queue, struct kdapl_queue_shape *shape);
void kdapl_queue_set_mode(struct kdapl_queue *queue, DAT_RETURN refusal, bool flushing);
void kdapl_queue_set_qp(struct kdapl_queue *queue, struct ib_qp *qp);
void kdapl_queue_doom(struct kdapl_queue *queue);
void kdapl_queue_blame(struct kdapl_queue *queue, DAT_LMR_CONTEXT context);
int kdapl_queue_uses(struct kdapl_queue *queue, const struct kdapl_memory *memory,
		     bool *only_unreported);
bool kdapl_record_uses(struct kdapl_queue *queue, struct kdapl_record *record,
		       DAT_LMR_CONTEXT context);

int kdapl_submit_init(void);
void kdapl_submit_exit(void);
void kdapl_queue_submit(struct kdapl_queue *queue);
void kdapl_queue_submit_failed(struct kdapl_queue *queue, int err) __cold;
bool kdapl_queue_push(struct kdapl_queue *queue);
void kdapl_queue_probe(struct kdapl_queue *queue);
void kdapl_queue_nudge(struct kdapl_queue *queue);
void kdapl_queue_start(struct kdapl_queue *queue, struct ib_qp *qp);
void kdapl_queue_stop(struct kdapl_queue *queue);

void kdapl_complete_batch(struct kdapl_evd *evd, const struct kdapl_sinks *sinks, int count);
void kdapl_queue_lost_cq(struct kdapl_sink *sink);
void kdapl_queue_set_care(struct kdapl_queue *queue, u32 set, u32 clear);
bool kdapl_queue_reap(struct kdapl_queue *queue);
bool kdapl_queue_make_room(struct kdapl_queue *queue);
void kdapl_queue_sync_oldest(struct kdapl_queue *queue);
bool kdapl_queue_accounted(struct kdapl_queue *queue);
void kdapl_queue_judge(struct kdapl_queue *queue);
bool kdapl_queue_flush(struct kdapl_queue *queue);

/* Ends a post that holds the lock: a refused one too releases the chain. */
static __always_inline void kdapl_queue_unlock(struct kdapl_queue *queue, bool defer,
					       unsigned long flags)
	__releases(&queue->lock)
{
	bool flushing = false;

	if (likely(queue->qp)) {
		if (!defer && queue->posted != queue->head)
			kdapl_queue_submit(queue);
	} else if (queue->flushing && queue->posted != queue->head) {
		flushing = true;
		kdapl_queue_doom(queue);
	}
	spin_unlock_irqrestore(&queue->lock, flags);
	if (unlikely(flushing))
		kdapl_queue_flush(queue);
}

/*
 * Under RCU: evaluates @fill under the lock, to check a post and add its
 * records. Room in a full queue may be waiting in a CQ that nobody has polled.
 * The last try is for room that another CPU has made first.
 */
#define kdapl_queue_post(queue, post_flags, fill) ({				\
	struct kdapl_queue *__queue = (queue);					\
	unsigned long __flags;							\
	DAT_RETURN __result;							\
	bool __again = true;							\
										\
	while (true) {								\
		spin_lock_irqsave(&__queue->lock, __flags);			\
		__result = __queue->refusal ?: (fill);				\
		kdapl_queue_unlock(__queue, !__result &&			\
				   (post_flags) & DAT_COMPLETION_DEFER_FLAG, __flags); \
		if (likely(__result != KDAPL_QUEUE_FULL) || !__again)		\
			break;							\
		__again = kdapl_queue_make_room(__queue);			\
	}									\
	__result;								\
})

#endif
