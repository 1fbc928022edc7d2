// SPDX-License-Identifier: GPL-2.0-only
/* What each post owes: one end, in order, with the right bytes. */
#include <linux/jhash.h>

#include "torture.h"

/* Enough to tell one message from another */
#define MIN_LENGTH	8

static __printf(3, 4) void breach(struct end *end, u32 number, const char *format, ...)
{
	struct va_format message = { .fmt = format };
	va_list arguments;

	va_start(arguments, format);
	message.va = &arguments;
	fail("link %td, side %u, post %u: %pV", end->link - world.links, side_of(end), number,
	     &message);
	va_end(arguments);
}

static const DAT_DTOS operations[] = {
	[OP_RECEIVE] = DAT_DTO_RECEIVE,
	[OP_SEND] = DAT_DTO_SEND,
	[OP_WRITE] = DAT_DTO_RDMA_WRITE,
	[OP_READ] = DAT_DTO_RDMA_READ,
	[OP_TRESPASS] = DAT_DTO_RDMA_READ,
	[OP_BIND] = DAT_DTO_BIND_MW,
	[OP_FMR] = DAT_DTO_LMR_FMR,
	[OP_INVALIDATE] = DAT_DTO_LMR_INVALIDATE,
	[OP_REVOKE] = DAT_DTO_LMR_INVALIDATE,
};

/* The bytes of the pool that a transfer moves. Most are few. */
struct piece piece_of(const struct end *end, enum op op, u32 ordinal)
{
	u32 hash = jhash_3words(end->link->epoch, side_of(end) << 8 | op, ordinal, 0);
	u32 most = hash & 15 ? 120 : SLOT_SIZE - MIN_LENGTH;

	return (struct piece) {
		.offset = (hash >> 16) % (POOL_SIZE - SLOT_SIZE),
		.length = MIN_LENGTH + (hash >> 4 & 0xfff) % most,
	};
}

/* A slot is all zeros before its transfer. */
bool piece_matches(const u8 *slot, struct piece piece)
{
	return !memcmp(slot, world.pool + piece.offset, piece.length) && !slot[piece.length];
}

static void check_bytes(struct end *end, u32 number, u8 *slot, struct piece piece,
			const char *what)
{
	if (!piece_matches(slot, piece))
		breach(end, number, "a %s of %u bytes left %8ph, not %8ph", what, piece.length,
		       slot, world.pool + piece.offset);
	memset(slot, 0, piece.length);
}

static void check_length(struct end *end, u32 number, struct post *post, struct piece piece)
{
	if (post->ended && post->length != piece.length)
		breach(end, number, "%u bytes reported, not %u", post->length, piece.length);
}

static void check_writes(struct end *end, u32 number, u32 writes)
{
	u32 *checked = &end->ledger.writes_checked;

	for (; *checked != writes; ++*checked)
		check_bytes(end, number, sinks_of(end)->writes[*checked % RING],
			    piece_of(end, OP_WRITE, *checked), "Write");
}

static void check_success(struct end *end, u32 number, struct post *post)
{
	struct piece piece;

	switch (post->op) {
	case OP_RECEIVE:
		piece = piece_of(end->peer, OP_SEND, end->ledger.messages++);
		check_length(end, number, post, piece);
		check_bytes(end, number, sinks_of(end)->receives[number % RING], piece, "message");
		break;
	case OP_READ:
		piece = piece_of(end, OP_READ, number);
		check_length(end, number, post, piece);
		check_bytes(end, number, sinks_of(end)->reads[number % RING], piece, "Read");
		check_writes(end, number, post->writes);
		break;
	case OP_SEND:
	case OP_WRITE:
		check_length(end, number, post, piece_of(end, post->op, post->ordinal));
		/* iWARP calls a Write done once it is sent; only a Read shows more. */
		if (!world.iwarp)
			check_writes(end, number, post->writes);
		break;
	case OP_TRESPASS:
		breach(end, number, "a Read outside its region succeeded");
		break;
	default:
		break;
	}
}

/* Accounts for the oldest post. With no event, it counts as a success. */
static void retire(struct end *end, struct queue *queue)
{
	u32 number = queue->head++;
	struct post *post = &queue->posts[number % RING];

	if (post->status != DAT_DTO_SUCCESS) {
		queue->failed = true;
		tally(TALLY_FAILED_POSTS);
	} else if (queue->failed) {
		breach(end, number, "op %d %s behind a failure", post->op,
		       post->ended ? "succeeded" : "had no event");
	} else {
		check_success(end, number, post);
		tally(TALLY_OPERATIONS);
	}
}

static bool oldest_is_decided(struct queue *queue)
{
	struct post *post = &queue->posts[queue->head % RING];

	return queue->head != queue->tail &&
	       (post->ended || (post->suppressed && queue->head < queue->succeeded));
}

void ledger_check_failure(struct end *end, const char *what, int code)
{
	if (!end->link->disturbed)
		fail("link %td, side %u: %s %#x came with no cause", end->link - world.links,
		     side_of(end), what, code);
}

static void book(struct actor *actor, struct end *end, union cookie cookie,
		 const DAT_DTO_COMPLETION_EVENT_DATA *dto)
{
	struct queue *queue = cookie.receive ? &end->ledger.receives : &end->ledger.requests;
	u32 number = cookie.number;
	struct post *post = &queue->posts[number % RING];

	if (number < queue->head || number >= queue->tail || post->ended) {
		breach(end, number, "an event with status %d was not owed", dto->status);
		return;
	}
	if (number < queue->seen[actor->observer])
		breach(end, number, "it ended after post %u", queue->seen[actor->observer] - 1);
	if (dto->operation != operations[post->op])
		breach(end, number, "op %d was reported as %d", post->op, dto->operation);

	if (dto->status != DAT_DTO_SUCCESS)
		ledger_check_failure(end, "status", dto->status);
	else if (post->suppressed)
		breach(end, number, "a suppressed success had an event");
	else
		queue->succeeded = max(queue->succeeded, number + 1);

	queue->seen[actor->observer] = number + 1;
	post->ended = true;
	post->status = dto->status;
	post->length = dto->transfered_length;
	while (oldest_is_decided(queue))
		retire(end, queue);
}

void ledger_post_ended(struct actor *actor, const DAT_EVENT *event, bool upcalled)
{
	const DAT_EVENT_DATA *data = &event->event_data;
	const DAT_RMR_BIND_COMPLETION_EVENT_DATA *bind = &data->rmr_completion_event_data;
	DAT_DTO_COMPLETION_EVENT_DATA dto = data->dto_completion_event_data;
	bool is_bind = event->event_number == DAT_RMR_BIND_COMPLETION_EVENT;
	union cookie cookie = { .context = is_bind ? bind->user_cookie : dto.user_cookie };
	unsigned long flags;
	struct link *link;
	struct end *end;

	if (!cookie.valid || cookie.link >= LINKS) {
		fail("cookie %llx belongs to no accepted post", cookie.context.as_64);
		return;
	}
	/* A message's immediate data is its length. */
	if (dto.operation == DAT_IB_DTO_RECV_MSG_IMMED &&
	    dat_event_immediate(event) == dto.transfered_length)
		dto.operation = DAT_DTO_RECEIVE;
	else if (dto.operation == DAT_IB_DTO_SEND_IMMED)
		dto.operation = DAT_DTO_SEND;
	if (cookie.shared) {
		srq_received(actor, &dto, upcalled);
		return;
	}
	if (is_bind) {
		dto.status = bind->status;
		dto.operation = DAT_DTO_BIND_MW;
	}

	link = &world.links[cookie.link];
	end = &link->ends[cookie.side];
	spin_lock_irqsave(&link->lock, flags);
	if (cookie.epoch != link->epoch || link->state == LINK_EMPTY || (upcalled && end->freed))
		breach(end, (u32)cookie.number, "an event came after the drain or free");
	else if (!is_bind && dto.ep_handle != end->ep.handle)
		breach(end, (u32)cookie.number, "its event names another EP");
	else
		book(actor, end, cookie, &dto);
	link->last_event = jiffies;
	spin_unlock_irqrestore(&link->lock, flags);
}

static void close_queue(struct end *end, struct queue *queue)
{
	struct post *post;

	while (queue->head != queue->tail) {
		post = &queue->posts[queue->head % RING];
		if (!post->ended && !post->suppressed)
			breach(end, queue->head, "op %d never ended", post->op);
		retire(end, queue);
	}
}

/* For a drained EP, all of whose events have been booked */
void ledger_close(struct end *end)
{
	close_queue(end, &end->ledger.requests);
	close_queue(end, &end->ledger.receives);
	if (end->ledger.started && !end->ledger.terminated)
		fail("link %td, side %u: no terminal event", end->link - world.links, side_of(end));
}

/* Whether a healthy connection owes this end nothing more */
bool ledger_is_settled(struct end *end)
{
	struct queue *queue = &end->ledger.requests;
	u32 i;

	for (i = queue->head; i != queue->tail; i++)
		if (!queue->posts[i % RING].ended && !queue->posts[i % RING].suppressed)
			return false;
	return end->ledger.established && !end->ledger.awaits_room &&
	       end->ledger.messages == end->peer->ledger.sends;
}
