// SPDX-License-Identifier: GPL-2.0-only
/* The steps of an NFS/RDMA client, for a case to take or to bend. */

#include <linux/module.h>
#include <linux/nfs.h>

#include "caller.h"

struct caller *caller_create(struct kunit *test, unsigned int receives)
{
	struct caller *caller = fx_alloc(test, sizeof(*caller));

	caller->test = test;
	caller->inbox = fx_buf(test, FX_DEPTH * CALLER_SLOT, FX_LOCAL);
	caller->outbox = fx_buf(test, 2 * CALLER_SLOT, FX_LOCAL);
	caller->window = fx_buf(test, CALLER_WINDOW, FX_REMOTE);
	caller_connect(caller, fx_address(test), receives);
	return caller;
}

static DAT_RETURN caller_post_receive(struct caller *caller, u64 slot)
{
	return fx_recv(caller->end->ep, fx_local(caller->inbox, slot * CALLER_SLOT, CALLER_SLOT),
		       slot);
}

/* In place of the last connection. It offers 4 KiB each way, and no remote invalidation. */
void caller_connect(struct caller *caller, struct sockaddr *address, unsigned int receives)
{
	u8 greeting[] = { 0xf6, 0xab, 0x0e, 0x18, 1, 0, 3, 3 };
	struct kunit *test = caller->test;
	struct fx_end *old = caller->end;

	if (old) {
		ASSERT_OK(test, dat_ep_free(old->ep));
		ASSERT_OK(test, dat_evd_free(old->recv_evd));
		ASSERT_OK(test, dat_evd_free(old->request_evd));
	}
	caller->end = fx_end(test, NULL);
	while (receives--)
		ASSERT_OK(test, caller_post_receive(caller, receives));
	ASSERT_OK(test, dat_ep_connect(caller->end->ep, address, CALLER_PORT, DAT_TIMEOUT_INFINITE,
				       sizeof(greeting), greeting, DAT_QOS_BEST_EFFORT,
				       DAT_CONNECT_DEFAULT_FLAG));
	fx_wait(test, caller->end->connect_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
}

bool caller_is_down(struct caller *caller)
{
	DAT_EP_STATE state;

	ASSERT_OK(caller->test, dat_ep_get_status(caller->end->ep, &state, NULL, NULL));
	return state != DAT_EP_STATE_CONNECTED;
}

void caller_put(struct caller *caller, const u32 *words, size_t count)
{
	cpu_to_be32_array(caller->out, words, count);
	caller->out += count;
}

void caller_begin(struct caller *caller, u32 procedure)
{
	/* nfsd's reply cache outlasts a case, and the module. */
	caller->xid = get_random_u32();
	caller->out = (__be32 *)caller->outbox->data;
	PUT(caller, caller->xid, 1, 32, procedure);
}

static u32 segment_offset(const struct caller_chunk *chunk, u32 index)
{
	return chunk->end - (index + 1) * (chunk->segment_len + CALLER_GAP);
}

static void caller_segment(struct caller *caller, const struct caller_chunk *chunk, u32 index)
{
	u64 address = caller->window->address + segment_offset(chunk, index);

	PUT(caller, caller->window->rmr_context, chunk->segment_len, address >> 32, address);
}

void caller_read_chunk(struct caller *caller, u32 position, const struct caller_chunk *chunk)
{
	u32 i;

	for (i = 0; i < chunk->count; i++) {
		PUT(caller, 1, position);
		caller_segment(caller, chunk, i);
	}
}

void caller_sink(struct caller *caller, const struct caller_chunk *chunk)
{
	u32 i;

	PUT(caller, 1, chunk->count);
	for (i = 0; i < chunk->count; i++)
		caller_segment(caller, chunk, i);
}

/* As root */
void caller_rpc(struct caller *caller, u32 procedure)
{
	PUT(caller, caller->xid, RPC_CALL, 2, NFS_PROGRAM, 4, procedure,
	    RPC_AUTH_UNIX, 20, 0, 0, 0, 0, 0, RPC_AUTH_NULL, 0);
}

/* So many @operations on the file must follow. */
void caller_compound(struct caller *caller, u32 operations)
{
	caller_rpc(caller, NFSPROC4_COMPOUND);
	PUT(caller, 0, 0, 2 + operations, OP_PUTROOTFH, OP_LOOKUP, 4, 0x66696c65);
}

void caller_read(struct caller *caller, u32 offset, u32 len)
{
	PUT(caller, OP_READ, 0, 0, 0, 0, 0, offset, len);
}

void caller_write(struct caller *caller, u32 offset, u32 len)
{
	PUT(caller, OP_WRITE, 0, 0, 0, 0, 0, offset, 0, len);
}

/* The outbox must stay as it is until the server has the message. */
DAT_RETURN caller_post(struct caller *caller)
{
	size_t len = (u8 *)caller->out - caller->outbox->data;
	DAT_EVENT event;

	while (!dat_evd_dequeue(caller->end->request_evd, &event))
		;
	return fx_send(caller->end->ep, fx_local(caller->outbox, 0, len), 0);
}

void caller_scatter(struct caller *caller, const struct caller_chunk *chunk, const void *from,
		    u32 len)
{
	u32 done;

	for (done = 0; done < len; done += chunk->segment_len)
		memcpy(caller->window->data + segment_offset(chunk, done / chunk->segment_len),
		       from + done, min(chunk->segment_len, len - done));
}

/* Also wipes those bytes, so that a case can see that no others were written. */
void caller_gather(struct caller *caller, const struct caller_chunk *chunk, void *to, u32 len)
{
	u32 done, part;
	void *from;

	for (done = 0; done < len; done += part) {
		from = caller->window->data + segment_offset(chunk, done / chunk->segment_len);
		part = min(chunk->segment_len, len - done);
		memcpy(to + done, from, part);
		memset(from, 0, part);
	}
}

/* Waits for the next message. Returns false if the connection ends instead. */
bool caller_receive(struct caller *caller)
{
	struct kunit *test = caller->test;
	DAT_DTO_COMPLETION_EVENT_DATA dto;

	dto = fx_wait(test, caller->end->recv_evd, DAT_DTO_COMPLETION_EVENT)
		->event_data.dto_completion_event_data;
	if (dto.status != DAT_DTO_SUCCESS)
		return false;
	KUNIT_EXPECT_EQ(test, dto.operation, DAT_DTO_RECEIVE);
	caller->answer_len = dto.transfered_length;
	memcpy(caller->answer, caller->inbox->data + dto.user_cookie.as_64 * CALLER_SLOT,
	       caller->answer_len);
	caller->in = caller->answer;
	caller_post_receive(caller, dto.user_cookie.as_64);
	return true;
}

/* Sends the call, and returns the procedure of its answer. */
u32 caller_exchange(struct caller *caller)
{
	ASSERT_OK(caller->test, caller_post(caller));
	KUNIT_ASSERT_TRUE(caller->test, caller_receive(caller));
	GET(caller, caller->xid);
	caller_get(caller);
	KUNIT_EXPECT_EQ(caller->test, caller_get(caller), 128);
	return caller_get(caller);
}

u32 caller_get(struct caller *caller)
{
	return be32_to_cpup(caller->in++);
}

void caller_expect(struct caller *caller, const u32 *words, size_t count, int line)
{
	size_t i;

	for (i = 0; i < count; i++) {
		u32 word = caller_get(caller);

		KUNIT_ASSERT_EQ_MSG(caller->test, word, words[i], "line %d, word %zu", line, i);
	}
}

/* Checks that @chunk has come back, and returns the bytes in it. */
u32 caller_get_sink(struct caller *caller, const struct caller_chunk *chunk)
{
	u32 i, len, sum = 0;

	GET(caller, 1, chunk->count);
	for (i = 0; i < chunk->count; i++) {
		u64 address = caller->window->address + segment_offset(chunk, i);

		GET(caller, caller->window->rmr_context);
		len = caller_get(caller);
		GET(caller, address >> 32, address);
		KUNIT_ASSERT_LE(caller->test, len,
				sum == i * chunk->segment_len ? chunk->segment_len : 0);
		sum += len;
	}
	return sum;
}

/* Of a COMPOUND. If that is 0, the result of its first operation on the file is next. */
u32 caller_get_status(struct caller *caller)
{
	u32 status;

	GET(caller, caller->xid, RPC_REPLY, RPC_MSG_ACCEPTED, 0, 0, RPC_SUCCESS);
	status = caller_get(caller);
	caller->in += 6;
	return status;
}

/* Looks the file up. nfsd may have to ask rpc.mountd first. */
void caller_ping(struct caller *caller)
{
	u32 status;

	do {
		caller_begin(caller, RDMA_MSG);
		PUT(caller, 0, 0, 0);
		caller_compound(caller, 0);
		KUNIT_ASSERT_EQ(caller->test, caller_exchange(caller), RDMA_MSG);
		GET(caller, 0, 0, 0);
		status = caller_get_status(caller);
	} while (status == NFS4ERR_DELAY);
	KUNIT_ASSERT_EQ(caller->test, status, 0);
}

void caller_fill_file(struct caller *caller, u32 len, u32 seed)
{
	struct caller_chunk chunk = { len + CALLER_GAP, 1, len };

	caller_ping(caller);
	fx_fill(caller->window->data, len, seed);
	caller_begin(caller, RDMA_MSG);
	caller_read_chunk(caller, COMPOUND_BYTES + WRITE_BYTES, &chunk);
	PUT(caller, 0, 0, 0);
	caller_compound(caller, 1);
	caller_write(caller, 0, len);
	KUNIT_ASSERT_EQ(caller->test, caller_exchange(caller), RDMA_MSG);
	GET(caller, 0, 0, 0);
	KUNIT_ASSERT_EQ(caller->test, caller_get_status(caller), 0);
	GET(caller, OP_WRITE, 0, len);
	memset(caller->window->data, 0, len);
}

/* Reads inline, so that no fault of a chunk can make up for another. */
void caller_expect_file(struct caller *caller, u32 offset, const void *data, u32 len)
{
	u32 done, part;

	for (done = 0; done < len; done += part) {
		part = min(len - done, 3999U);
		caller_begin(caller, RDMA_MSG);
		PUT(caller, 0, 0, 0);
		caller_compound(caller, 1);
		caller_read(caller, offset + done, part);
		KUNIT_ASSERT_EQ(caller->test, caller_exchange(caller), RDMA_MSG);
		GET(caller, 0, 0, 0);
		KUNIT_ASSERT_EQ(caller->test, caller_get_status(caller), 0);
		GET(caller, OP_READ, 0);
		caller_get(caller);
		GET(caller, part);
		KUNIT_ASSERT_EQ_MSG(caller->test, memcmp(caller->in, data + done, part), 0,
				    "at %u", offset + done);
	}
}

MODULE_DESCRIPTION("Tests of the server of kdapl_nfs with a scripted client");
MODULE_LICENSE("GPL");
