// SPDX-License-Identifier: GPL-2.0-only
/* One SRQ that EPs join and leave. A Send claims a buffer before it is posted. */
#include <linux/slab.h>

#include "../lib/inject/inject.h"
#include "torture.h"

#define SIZE	(SRQ_BUFFERS * SLOT_SIZE)

static struct shared_queue *const srq = &world.srq;

bool srq_create(void)
{
	DAT_SRQ_ATTR attr = { .max_recv_dtos = SRQ_BUFFERS, .max_recv_iov = 1 };

	spin_lock_init(&srq->lock);
	srq->buffers = kvzalloc(SIZE, GFP_KERNEL);
	if (!srq->buffers) {
		fail("no memory for the SRQ");
		return false;
	}
	return register_memory(srq->buffers, SIZE, DAT_MEM_PRIV_LOCAL_WRITE_FLAG, &srq->lmr,
			       &srq->lmr_context, NULL) &&
	       MUST(dat_srq_create(world.ia, world.pz, &attr, &srq->handle));
}

void srq_refill(void)
{
	union cookie cookie = { .shared = 1, .valid = 1 };
	DAT_LMR_TRIPLET sink = { 0, SLOT_SIZE, srq->lmr_context };
	unsigned long flags;
	unsigned int i;

	spin_lock_irqsave(&srq->lock, flags);
	for_each_clear_bit(i, &srq->posted, SRQ_BUFFERS) {
		cookie.number = i;
		sink.virtual_address = (uintptr_t)srq->buffers[i];
		if (!MUST(dat_srq_post_recv(srq->handle, 1, &sink, cookie.context)))
			break;
		__set_bit(i, &srq->posted);
	}
	spin_unlock_irqrestore(&srq->lock, flags);
}

/* Under the link's lock, like srq_unclaim() */
bool srq_claim(struct end *receiver)
{
	struct ledger *ledger = &receiver->ledger;
	bool available;

	if (receiver->peer->ledger.sends - ledger->messages >= RING)
		return false;

	spin_lock(&srq->lock);
	available = hweight_long(srq->posted) > srq->claims;
	srq->claims += available;
	ledger->srq_claims += available;
	spin_unlock(&srq->lock);
	return available;
}

void srq_unclaim(struct end *receiver, u32 count)
{
	spin_lock(&srq->lock);
	srq->claims -= count;
	receiver->ledger.srq_claims -= count;
	spin_unlock(&srq->lock);
}

/* A buffer does not say which message it should hold, so its bytes must. */
static void book_message(struct actor *actor, struct end *end, const u8 *buffer, u32 length)
{
	struct ledger *ledger = &end->ledger;
	u32 *seen = &ledger->receives.seen[actor->observer];
	struct piece piece;
	u32 ordinal;

	for (ordinal = max(ledger->messages, *seen); ordinal < end->peer->ledger.sends; ordinal++) {
		piece = piece_of(end->peer, OP_SEND, ordinal);
		if (ledger->messages_ahead & BIT(ordinal - ledger->messages) ||
		    piece.length != length || memcmp(buffer, world.pool + piece.offset, length))
			continue;

		*seen = ordinal + 1;
		ledger->messages_ahead |= BIT(ordinal - ledger->messages);
		for (; ledger->messages_ahead & 1; ledger->messages_ahead >>= 1)
			ledger->messages++;
		tally(TALLY_OPERATIONS);
		return;
	}
	fail("link %td: the SRQ gave a message that is wrong, repeated or out of order",
	     end->link - world.links);
}

void srq_received(struct actor *actor, const DAT_DTO_COMPLETION_EVENT_DATA *dto, bool upcalled)
{
	union cookie cookie = { .context = dto->user_cookie };
	u32 number = cookie.number;
	unsigned long flags;
	struct end *end;

	end = link_lock_end(dto->ep_handle, &flags);
	if (!end)
		return;

	if (number >= SRQ_BUFFERS || !test_bit(number, &srq->posted) || !end->ledger.srq_claims ||
	    (upcalled && end->freed)) {
		fail("buffer %u of the SRQ, with status %d, was not owed", number, dto->status);
	} else {
		if (dto->status == DAT_DTO_SUCCESS)
			book_message(actor, end, srq->buffers[number], dto->transfered_length);
		else
			ledger_check_failure(end, "status", dto->status);
		spin_lock(&srq->lock);
		__clear_bit(number, &srq->posted);
		spin_unlock(&srq->lock);
		srq_unclaim(end, 1);
	}
	spin_unlock_irqrestore(&end->link->lock, flags);
}

/* With no EP left, the SRQ must have every buffer that did not come back. */
void srq_free(void)
{
	DAT_SRQ_PARAM param;

	if (MUST(dat_srq_query(srq->handle, DAT_SRQ_FIELD_ALL, &param)) && !world.removing &&
	    param.available_dto_count != hweight_long(srq->posted))
		fail("the SRQ has %d buffers, not %lu", param.available_dto_count,
		     hweight_long(srq->posted));
	MUST(dat_srq_free(srq->handle));
	MUST(dat_lmr_free(srq->lmr));
}
