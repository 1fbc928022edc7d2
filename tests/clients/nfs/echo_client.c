// SPDX-License-Identifier: GPL-2.0-only
/* The toy program's client, which uses sunrpc as NFS does. */

#include <linux/sunrpc/addr.h>
#include <linux/vmalloc.h>

#include "echo.h"

#define LOOSE_WORDS	20

static void encode(struct rpc_rqst *rqst, struct xdr_stream *xdr, const void *data)
{
	const struct echo_rpc *rpc = data;
	const struct echo_shape *shape = &rpc->shape;

	xdr_stream_encode_u32(xdr, rpc->seed);
	xdr_stream_encode_u32(xdr, shape->in);
	xdr_stream_encode_u32(xdr, shape->out);
	xdr_write_pages(xdr, rpc->out.pages, shape->base, shape->out);
	xdr_stream_encode_u32(xdr, ECHO_TRAILER);

	rpc_prepare_reply_pages(rqst, rpc->in.pages, shape->base, shape->in,
				shape->loose_head ? LOOSE_WORDS : 1);
	if (shape->placeable) {
		rqst->rq_snd_buf.flags |= XDRBUF_WRITE;
		rqst->rq_rcv_buf.flags |= XDRBUF_READ;
	}
	if (shape->sparse)
		rqst->rq_rcv_buf.flags |= XDRBUF_SPARSE_PAGES;
}

static int decode(struct rpc_rqst *rqst, struct xdr_stream *xdr, void *data)
{
	struct echo_rpc *rpc = data;
	u32 trailer;

	if (xdr_stream_decode_u32(xdr, &rpc->received) ||
	    rpc->received > rpc->shape.in ||
	    xdr_read_pages(xdr, rpc->received) != rpc->received)
		return -EILSEQ;
	if (rpc->shape.loose_head)
		return 0;
	return xdr_stream_decode_u32(xdr, &trailer) || trailer != ECHO_TRAILER ?
	       -EILSEQ : 0;
}

static const struct rpc_procinfo procedure = {
	.p_proc = 1,
	.p_encode = encode,
	.p_decode = decode,
	.p_arglen = 5,
	.p_replen = LOOSE_WORDS + 2,
	.p_name = "ECHO",
};

static unsigned int call_count;
static const struct rpc_version version = {
	.nrprocs = 1, .procs = &procedure, .counts = &call_count
};

static const struct rpc_version *versions[] = { &version };
static struct rpc_stat statistics;
static const struct rpc_program program = {
	.name = "echo",
	.number = 0x20008166,
	.nrvers = ARRAY_SIZE(versions),
	.version = versions,
	.stats = &statistics,
};

/* Like a hard mount, it tries for ever. */
struct rpc_clnt *echo_client(struct kunit *test, DAT_CONN_QUAL port,
			     unsigned long timeout)
{
	struct rpc_timeout limits = { .to_initval = timeout, .to_maxval = timeout };
	struct sockaddr_storage address = fx(test)->address;
	struct rpc_create_args args = {
		.net = &init_net,
		.protocol = XPRT_TRANSPORT_RDMA,
		.address = (struct sockaddr *)&address,
		.addrsize = sizeof(address),
		.timeout = &limits,
		.program = &program,
		.authflavor = RPC_AUTH_NULL,
		.flags = RPC_CLNT_CREATE_NOPING | RPC_CLNT_CREATE_HARDRTRY |
			 RPC_CLNT_CREATE_QUIET,
	};
	struct rpc_clnt *client;

	rpc_set_port(args.address, port);
	client = rpc_create(&args);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, client);
	return client;
}

static size_t page_count_of(u32 base, u32 len)
{
	return PFN_UP(base + len) ?: 1;
}

static struct echo_pages make_pages(struct kunit *test, u32 base, u32 len)
{
	size_t count = page_count_of(base, len), i;
	struct echo_pages memory = {
		.data = count > 1 ? fx_vmalloc(test, count * PAGE_SIZE) :
				    fx_alloc(test, PAGE_SIZE),
		.pages = fx_alloc(test, count * sizeof(struct page *)),
	};

	for (i = 0; i < count; i++)
		memory.pages[i] = count > 1 ?
				  vmalloc_to_page(memory.data + i * PAGE_SIZE) :
				  virt_to_page(memory.data);
	memset(memory.data, ECHO_POISON, count * PAGE_SIZE);
	memory.data += base;
	return memory;
}

struct echo_rpc *echo_prepare(struct kunit *test, struct rpc_clnt *client,
			      struct echo_shape shape)
{
	struct echo_rpc *rpc = fx_alloc(test, sizeof(*rpc));
	static u32 seed;

	rpc->shape = shape;
	rpc->client = client;
	rpc->seed = seed += 2;
	rpc->out = make_pages(test, shape.base, shape.out);
	rpc->in = make_pages(test, shape.base, shape.in);
	fx_fill(rpc->out.data, shape.out, rpc->seed);
	if (shape.sparse)
		rpc->in.pages[0] = NULL;
	return rpc;
}

static void note_status(struct rpc_task *task, void *data)
{
	struct echo_rpc *rpc = data;

	rpc->status = task->tk_status;
}

/* From here on the memory is the caller's again. */
static void note_end(void *data)
{
	struct echo_rpc *rpc = data;

	/* Pairs with the acquire in echo_expect_reply(). */
	smp_store_release(&rpc->done, true);
}

static int submit(struct echo_rpc *rpc, unsigned short flags)
{
	static const struct rpc_call_ops ops = {
		.rpc_call_done = note_status,
		.rpc_release = note_end,
	};
	struct rpc_message message = {
		.rpc_proc = &procedure, .rpc_argp = rpc, .rpc_resp = rpc
	};
	struct rpc_task *task = rpc_run_task(&(struct rpc_task_setup){
		.rpc_client = rpc->client,
		.rpc_message = &message,
		.callback_ops = &ops,
		.callback_data = rpc,
		.flags = flags,
	});

	if (IS_ERR(task))
		return PTR_ERR(task);
	rpc_put_task(task);
	return 0;
}

struct echo_rpc *echo_start(struct kunit *test, struct rpc_clnt *client,
			    struct echo_shape shape)
{
	struct echo_rpc *rpc = echo_prepare(test, client, shape);

	KUNIT_ASSERT_EQ(test, submit(rpc, RPC_TASK_ASYNC), 0);
	return rpc;
}

/* A thread's function, which makes the RPC as a killable program would. */
int echo_run(void *rpc)
{
	allow_signal(SIGKILL);
	return submit(rpc, 0);
}

/* Waits for success, with @len right bytes and nothing written around them. */
void echo_expect_reply(struct kunit *test, struct echo_rpc *rpc, u32 len)
{
	const struct echo_shape *shape = &rpc->shape;
	size_t size = page_count_of(shape->base, shape->in) * PAGE_SIZE;
	u8 *data = rpc->in.data;

	/* Pairs with note_end(). */
	FX_AWAIT(test, smp_load_acquire(&rpc->done));
	KUNIT_ASSERT_EQ(test, rpc->status, 0);
	KUNIT_ASSERT_EQ(test, rpc->received, len);

	if (shape->sparse) {
		KUNIT_ASSERT_NOT_NULL(test, rpc->in.pages[0]);
		memcpy_from_page(data, rpc->in.pages[0], shape->base,
				 min_t(u32, len, PAGE_SIZE - shape->base));
		__free_page(rpc->in.pages[0]);
	}
	KUNIT_EXPECT_TRUE(test, fx_filled(data, len, rpc->seed + 1));
	KUNIT_EXPECT_NULL(test, memchr_inv(data - shape->base, ECHO_POISON,
					   shape->base));
	KUNIT_EXPECT_NULL(test, memchr_inv(data + shape->in, ECHO_POISON,
					   size - shape->base - shape->in));
}

bool echo_untouched(const struct echo_rpc *rpc)
{
	return !memchr_inv(rpc->in.data, ECHO_POISON, rpc->shape.in);
}
