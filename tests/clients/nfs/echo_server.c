// SPDX-License-Identifier: GPL-2.0-only
/* The steps of an RPC-over-RDMA server, for a case to take or to bend. */

#include "echo.h"

#define SLOT_SIZE	SZ_4K
#define SLOTS		130
#define STAGING_SIZE	SZ_128K
#define MESSAGE_SIZE	(SZ_1M + SZ_4K)

/* With AUTH_NONE */
#define CALL_HEADER_WORDS	10
#define REPLY_HEADER_WORDS	6

struct echo_server *echo_server(struct kunit *test)
{
	struct echo_server *server = fx_alloc(test, sizeof(*server));

	*server = (struct echo_server){
		.listener = fx_listen(test),
		.send_size = SLOT_SIZE,
		.receive_size = SLOT_SIZE,
		.receives = SLOTS,
		.credits = 32,
		.repost = true,
		.inbox = fx_buf(test, SLOTS * SLOT_SIZE, FX_LOCAL),
		.outbox = fx_buf(test, SLOT_SIZE, FX_LOCAL),
		.staging = fx_buf(test, STAGING_SIZE, FX_REMOTE),
		.message = fx_vmalloc(test, MESSAGE_SIZE),
	};
	return server;
}

void echo_post_receive(struct kunit *test, struct echo_server *server, u32 slot)
{
	ASSERT_OK(test, fx_recv(server->end->ep,
				fx_local(server->inbox, slot * SLOT_SIZE, SLOT_SIZE),
				slot));
}

/*
 * siw hands an accepted socket to its QP only after it has sent the reply. A call
 * that comes in between lies there until more arrives: here, the answer to a Read.
 */
static void fetch_stranded_call(struct kunit *test, struct echo_server *server)
{
	unsigned long deadline = jiffies + HZ;
	DAT_EP_HANDLE ep = server->end->ep;
	DAT_COUNT unused;

	while (time_before(jiffies, deadline)) {
		ASSERT_OK(test, dat_ep_recv_query(ep, &unused, NULL));
		if (unused < server->receives)
			return;
		schedule_timeout_uninterruptible(1);
	}
	kunit_info(test, "siw has stranded the first call\n");
	ASSERT_OK(test, dat_ep_post_rdma_read(ep, 0, NULL, (DAT_DTO_COOKIE){},
					      &(DAT_RMR_TRIPLET){},
					      DAT_COMPLETION_SUPPRESS_FLAG));
}

/* Waits for the client's next connection, and forgets the one before. */
void echo_accept(struct kunit *test, struct echo_server *server)
{
	u8 greeting[] = { 0xf6, 0xab, 0x0e, 0x18, 1, 1,
			  server->send_size / SZ_1K - 1,
			  server->receive_size / SZ_1K - 1 };
	DAT_EP_ATTR *attr = fx_ep_attr(test);
	DAT_CR_HANDLE cr;
	u32 slot;

	cr = fx_wait(test, server->listener->evd, DAT_CONNECTION_REQUEST_EVENT)
		->event_data.cr_arrival_event_data.cr_handle;
	if (server->end)
		ASSERT_OK(test, dat_ep_free(server->end->ep));

	attr->max_recv_dtos = SLOTS;
	server->end = fx_end(test, attr);
	for (slot = 0; slot < server->receives; slot++)
		echo_post_receive(test, server, slot);
	ASSERT_OK(test, dat_cr_accept(cr, server->end->ep,
				      server->send_size ? sizeof(greeting) : 0,
				      greeting));
	fx_wait(test, server->end->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	if (fx(test)->iwarp)
		fetch_stranded_call(test, server);
}

static u32 next_word(__be32 **p)
{
	return be32_to_cpup((*p)++);
}

static void parse_segment(struct kunit *test, __be32 **p, struct echo_chunk *chunk)
{
	DAT_RMR_TRIPLET *segment = &chunk->segments[chunk->count];

	KUNIT_ASSERT_LT(test, chunk->count++, ECHO_SEGMENTS);
	*p = xdr_decode_rdma_segment(*p, &segment->rmr_context,
				     &segment->segment_length,
				     &segment->virtual_address);
}

static void parse_chunk(struct kunit *test, __be32 **p, struct echo_chunk *chunk)
{
	u32 count = next_word(p);

	while (count--)
		parse_segment(test, p, chunk);
}

struct echo_call *echo_take(struct kunit *test, struct echo_server *server)
{
	struct echo_call *call = fx_alloc(test, sizeof(*call));
	DAT_DTO_COMPLETION_EVENT_DATA dto;
	__be32 *start, *p;

	dto = fx_wait(test, server->end->recv_evd, DAT_DTO_COMPLETION_EVENT)
		->event_data.dto_completion_event_data;
	KUNIT_ASSERT_EQ(test, dto.status, DAT_DTO_SUCCESS);
	call->length = dto.transfered_length;
	KUNIT_EXPECT_LE(test, call->length,
			server->send_size ? server->receive_size : SZ_1K);
	start = fx_alloc(test, call->length);
	memcpy(start, server->inbox->data + dto.user_cookie.as_64 * SLOT_SIZE,
	       call->length);
	if (server->repost)
		echo_post_receive(test, server, dto.user_cookie.as_64);

	p = start;
	call->xid = next_word(&p);
	KUNIT_ASSERT_EQ(test, next_word(&p), 1);
	call->credits = next_word(&p);
	call->procedure = next_word(&p);
	while (next_word(&p)) {
		call->read.position = next_word(&p);
		parse_segment(test, &p, &call->read);
	}
	while (next_word(&p))
		parse_chunk(test, &p, &call->write);
	if (next_word(&p))
		parse_chunk(test, &p, &call->reply);
	call->body = p;
	call->body_len = call->length - (p - start) * XDR_UNIT;
	return call;
}

static void move(struct kunit *test, struct echo_server *server,
		 DAT_RMR_TRIPLET remote, u8 *data, u32 len, bool write)
{
	struct fx_end *end = server->end;

	while (len) {
		u32 piece = min_t(u32, len, STAGING_SIZE);
		DAT_LMR_TRIPLET local = fx_local(server->staging, 0, piece);

		remote.segment_length = piece;
		if (write) {
			memcpy(server->staging->data, data, piece);
			ASSERT_OK(test, fx_write(end->ep, local, remote, 0));
			fx_wait_ok(test, end->request_evd, 0);
		} else {
			ASSERT_OK(test, fx_read(end->ep, local, remote, 0));
			fx_wait_ok(test, end->request_evd, 0);
			memcpy(data, server->staging->data, piece);
		}
		remote.virtual_address += piece;
		data += piece;
		len -= piece;
	}
}

/* Puts the RPC message together, and checks every byte of its arguments. */
void echo_fetch(struct kunit *test, struct echo_server *server,
		struct echo_call *call)
{
	u32 position = call->read.position, len = position, i, payload;
	__be32 *p = (__be32 *)server->message;

	KUNIT_ASSERT_EQ(test, call->procedure,
			call->read.count && !position ? RDMA_NOMSG : RDMA_MSG);
	KUNIT_ASSERT_LE(test, position, call->body_len);
	memcpy(server->message, call->body, position);
	for (i = 0; i < call->read.count; i++) {
		DAT_RMR_TRIPLET segment = call->read.segments[i];

		KUNIT_ASSERT_LE(test, len + segment.segment_length, MESSAGE_SIZE);
		move(test, server, segment, server->message + len,
		     segment.segment_length, false);
		len += segment.segment_length;
	}
	len = xdr_align_size(len);
	memcpy(server->message + len, call->body + position, call->body_len - position);
	len += call->body_len - position;

	KUNIT_ASSERT_EQ(test, be32_to_cpup(p), call->xid);
	p += CALL_HEADER_WORDS;
	call->seed = next_word(&p);
	call->wanted = next_word(&p);
	payload = next_word(&p);
	KUNIT_ASSERT_EQ(test, len, (CALL_HEADER_WORDS + 4) * XDR_UNIT +
				   xdr_align_size(payload));
	KUNIT_EXPECT_TRUE(test, fx_filled(p, payload, call->seed));
	KUNIT_EXPECT_EQ(test, be32_to_cpu(p[XDR_QUADLEN(payload)]), ECHO_TRAILER);
}

/* Writes @len bytes to the chunk, and encodes it with the lengths written. */
static __be32 *place(struct kunit *test, struct echo_server *server, __be32 *p,
		     const struct echo_chunk *chunk, void *data, u32 len)
{
	u32 i;

	*p++ = xdr_one;
	*p++ = cpu_to_be32(chunk->count);
	for (i = 0; i < chunk->count; i++) {
		DAT_RMR_TRIPLET segment = chunk->segments[i];
		u32 piece = min(len, segment.segment_length);

		move(test, server, segment, data, piece, true);
		p = xdr_encode_rdma_segment(p, segment.rmr_context, piece,
					    segment.virtual_address);
		data += piece;
		len -= piece;
	}
	KUNIT_ASSERT_EQ(test, len, 0);
	return p;
}

/* Does all for a reply of @len payload bytes but send it. Returns its length. */
size_t echo_compose(struct kunit *test, struct echo_server *server,
		    const struct echo_call *call, u32 len)
{
	__be32 *reply = (__be32 *)server->message;
	__be32 *payload = reply + REPLY_HEADER_WORDS + 1, *end = payload;
	__be32 *p = echo_words(server);
	size_t size;

	memset(reply, 0, REPLY_HEADER_WORDS * XDR_UNIT);
	reply[0] = cpu_to_be32(call->xid);
	reply[1] = rpc_reply;
	reply[REPLY_HEADER_WORDS] = cpu_to_be32(len);
	fx_fill(payload, len, call->seed + 1);

	*p++ = cpu_to_be32(call->xid);
	*p++ = xdr_one;
	*p++ = cpu_to_be32(server->credits);
	*p++ = call->reply.count ? rdma_nomsg : rdma_msg;
	*p++ = xdr_zero;
	if (call->write.count)
		p = place(test, server, p, &call->write, payload, len);
	else
		end += XDR_QUADLEN(len);
	*p++ = xdr_zero;

	if (!server->no_trailer)
		*end++ = cpu_to_be32(ECHO_TRAILER);
	size = (end - reply) * XDR_UNIT;
	if (call->reply.count) {
		p = place(test, server, p, &call->reply, reply, size);
		return (p - echo_words(server)) * XDR_UNIT;
	}

	*p++ = xdr_zero;
	KUNIT_ASSERT_LE(test, (p - echo_words(server)) * XDR_UNIT + size,
			server->send_size ?: SZ_1K);
	memcpy(p, reply, size);
	return (p - echo_words(server)) * XDR_UNIT + size;
}

/* How the Send ends is left open, since it may make the client hang up. */
void echo_send(struct kunit *test, struct echo_server *server, size_t len,
	       DAT_RMR_CONTEXT invalidate)
{
	DAT_LMR_TRIPLET message = fx_local(server->outbox, 0, len);

	ASSERT_OK(test, dat_ep_post_send_with_invalidate(server->end->ep, 1, &message,
							 fx_cookie(0), 0,
							 !!invalidate, invalidate));
	fx_wait(test, server->end->request_evd, DAT_DTO_COMPLETION_EVENT);
}

void echo_answer(struct kunit *test, struct echo_server *server,
		 struct echo_call *call)
{
	echo_fetch(test, server, call);
	echo_send(test, server, echo_compose(test, server, call, call->wanted), 0);
}
