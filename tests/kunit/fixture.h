/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a KUnit case needs to use the API: an open adapter, objects on it,
 * connections to itself, and bounded waits.
 *
 * Each case ends with an abrupt close, so nothing has to be freed by hand and
 * a failed assertion leaks nothing. An assertion ends the case's thread:
 * whatever an upcall or a worker uses must come from fx_alloc(), not the stack.
 *
 * Another test module gets a copy by including fixture.c in one of its files.
 */
#ifndef KDAPL_TEST_FIXTURE_H
#define KDAPL_TEST_FIXTURE_H

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/in.h>
#include <linux/jiffies.h>
#include <linux/workqueue.h>

#include <dat2/kdat_linux.h>

#define FX_WAIT_SECONDS	(IS_ENABLED(CONFIG_KASAN) ? 30 : 10)
#define FX_DEPTH	64	/* of each queue of fx_ep_attr() */
#define FX_SEGMENTS	4
#define FX_MAX_IAS	8
#define FX_MAX_WORKERS	8

/* A count, cut down on kernels with sanitizers. */
#define FX_SCALE(n) \
	DIV_ROUND_UP(n, IS_ENABLED(CONFIG_KASAN) ? 16 : 1)

#define FX_LOCAL \
	(DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG)
#define FX_REMOTE	DAT_MEM_PRIV_ALL_FLAG

struct fx_worker {
	struct work_struct work;
	void (*fn)(void *arg);
	void *arg;
};

struct fixture {
	DAT_IA_HANDLE ia;
	DAT_EVD_HANDLE async_evd;
	DAT_PZ_HANDLE pz;
	DAT_IA_ATTR ia_attr;
	DAT_PROVIDER_ATTR provider_attr;
	struct dat_ia_limits limits;
	struct sockaddr_storage address;	/* of the adapter */
	bool iwarp;
	bool stopping;		/* tells workers to return */

	/* private: */
	DAT_IA_HANDLE ias[FX_MAX_IAS];
	unsigned int num_ias;
	struct fx_worker workers[FX_MAX_WORKERS];
	unsigned int num_workers;
	DAT_EVENT event;
	const char *file;
	int line;
};

/* An EP with an EVD for each of its streams. */
struct fx_end {
	DAT_EP_HANDLE ep;
	DAT_EVD_HANDLE recv_evd;
	DAT_EVD_HANDLE request_evd;
	DAT_EVD_HANDLE connect_evd;
	DAT_SRQ_HANDLE srq;	/* optional */
};

struct fx_pair {
	struct fx_end client;
	struct fx_end server;
};

struct fx_listener {
	DAT_PSP_HANDLE psp;
	DAT_EVD_HANDLE evd;
	DAT_CONN_QUAL qual;
};

/* Registered memory. @address is what triplets call its first byte. */
struct fx_buf {
	u8 *data;
	size_t size;
	DAT_VADDR address;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT lmr_context;
	DAT_RMR_CONTEXT rmr_context;
};

/* The module parameters "adapter" and "address6". */
extern char *fx_adapter;
void fx_choose_adapter(void);
extern char *fx_address6;

int fx_init(struct kunit *test);
void fx_exit(struct kunit *test);
bool fx_rxe_of_6_1(struct kunit *test);

#define FX_SUITE(suite_name, cases)				\
	static struct kunit_suite suite_name##_suite = {	\
		.name = "kdapl_" #suite_name,			\
		.init = fx_init,				\
		.exit = fx_exit,				\
		.test_cases = cases,				\
	};							\
	kunit_test_suite(suite_name##_suite)

static inline struct fixture *fx(struct kunit *test)
{
	return test->priv;
}

static inline DAT_IA_ADDRESS_PTR fx_address(struct kunit *test)
{
	return (DAT_IA_ADDRESS_PTR)&fx(test)->address;
}

/* Notes the caller's place, for the failure messages of shared helpers. */
static inline struct kunit *fx_mark(struct kunit *test, const char *file,
				    int line)
{
	fx(test)->file = file;
	fx(test)->line = line;
	return test;
}

#define FX_HERE(test)	fx_mark(test, __FILE__, __LINE__)

/* Expected returns. FAILS() leaves the subtype open. */
#define BAD_HANDLE(x)	DAT_ERROR(DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_##x)
#define BAD_ARG(n)	DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG##n)
#define BAD_STATE(x)	DAT_ERROR(DAT_INVALID_STATE, DAT_INVALID_STATE_##x)
#define NO_RESOURCE(x)	DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_##x)
#define BAD_ADDRESS(x)	DAT_ERROR(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_##x)
#define NO_RIGHT(x)	DAT_ERROR(DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_##x)
#define FAILS(type)	DAT_ERROR(DAT_##type, DAT_SUBTYPE_MASK)

void fx_check_ret(struct kunit *test, const char *call, DAT_RETURN got,
		  DAT_RETURN want, bool fatal);

#define EXPECT_RET(test, call, want)					\
	({								\
		DAT_RETURN __got = (call);				\
		fx_check_ret(FX_HERE(test), #call, __got, want, false);	\
	})
#define ASSERT_RET(test, call, want)					\
	({								\
		DAT_RETURN __got = (call);				\
		fx_check_ret(FX_HERE(test), #call, __got, want, true);	\
	})
#define EXPECT_OK(test, call)	EXPECT_RET(test, call, DAT_SUCCESS)
#define ASSERT_OK(test, call)	ASSERT_RET(test, call, DAT_SUCCESS)

/* Memory that lasts until every IA of the case is closed. All of it is zeroed. */
void *fx_alloc(struct kunit *test, size_t size);
void *fx_vmalloc(struct kunit *test, size_t size);

/* For races: the pauses go from nothing to longer than a disconnect takes. */
#define FX_ROUNDS	(IS_ENABLED(CONFIG_KASAN) ? 6 : 24)

static inline void fx_pause(int round)
{
	if (round)
		fsleep(round * round * (IS_ENABLED(CONFIG_KASAN) ? 600 : 8));
}

/* Objects. Those on the fixture's IA use its PZ. */
void fx_close_at_exit(struct kunit *test, DAT_IA_HANDLE ia);
DAT_IA_HANDLE fx_open(struct kunit *test, DAT_EVD_HANDLE *async_evd);
DAT_PZ_HANDLE fx_pz(struct kunit *test);
DAT_EVD_HANDLE fx_evd(struct kunit *test, DAT_COUNT qlen, DAT_EVD_FLAGS flags);
DAT_EP_ATTR *fx_ep_attr(struct kunit *test);
DAT_EP_PARAM *fx_ep_param(struct kunit *test, DAT_EP_HANDLE ep);
DAT_EP_STATE fx_ep_state(struct kunit *test, DAT_EP_HANDLE ep);
DAT_SRQ_HANDLE fx_srq(struct kunit *test, DAT_COUNT depth);
DAT_RETURN fx_post_se(DAT_EVD_HANDLE evd, unsigned long value);

/* Moves the fixture on to a new IA and PZ, and returns the former IA. */
DAT_IA_HANDLE fx_switch_ia(struct kunit *test);

/* Makes the EP, and each EVD that @end lacks. @attr may be NULL. */
void fx_end_init(struct kunit *test, struct fx_end *end,
		 const DAT_EP_ATTR *attr);
struct fx_end *fx_end(struct kunit *test, const DAT_EP_ATTR *attr);

/* Parses an IP address of either family. */
struct sockaddr *fx_ip(struct kunit *test, const char *text, u16 port);
bool fx_same_ip(const struct sockaddr *a, const struct sockaddr *b);

/* The adapter's address with a port. */
struct sockaddr *fx_address_at(struct kunit *test, u16 port);

/* A case listed with FX_FAMILY_CASE() calls this first, to run on IPv4 and IPv6. */
void fx_use_family(struct kunit *test);
#define FX_FAMILY_CASE(name)	KUNIT_CASE_PARAM(name, fx_family_gen_params)

static const sa_family_t fx_families[] = { AF_INET, AF_INET6 };

static inline void fx_describe_family(const sa_family_t *family, char *description)
{
	strscpy(description, *family == AF_INET ? "IPv4" : "IPv6", KUNIT_PARAM_DESC_SIZE);
}

__maybe_unused KUNIT_ARRAY_PARAM(fx_family, fx_families, fx_describe_family);

/* Connections. */
DAT_CONN_QUAL fx_unused_qual(void);
struct fx_listener *fx_listen(struct kunit *test);
DAT_RETURN fx_dial(struct kunit *test, DAT_EP_HANDLE ep, DAT_CONN_QUAL qual);
DAT_CR_HANDLE fx_request(struct kunit *test, struct fx_end *client,
			 struct fx_listener *listener);
void fx_accept(struct kunit *test, DAT_CR_HANDLE cr, struct fx_end *client,
	       struct fx_end *server);
void fx_connect(struct kunit *test, struct fx_end *client,
		struct fx_end *server);
struct fx_pair *fx_pair(struct kunit *test, const DAT_EP_ATTR *attr);

/*
 * A pair whose EVDs for posts hold one event. After fx_post_se() to one of them
 * no post gives its slot back, until that event is taken.
 */
struct fx_pair *fx_narrow_pair(struct kunit *test, const DAT_EP_ATTR *attr);

/* Disconnects gracefully, and takes the last event of both ends. */
void fx_hang_up(struct kunit *test, struct fx_pair *pair);

/* Resets both ends and connects them again. */
void fx_reconnect(struct kunit *test, struct fx_pair *pair);

/* Buffers and transfers of one segment. Cookies are numbers. */
struct fx_buf *fx_register(struct kunit *test, DAT_PZ_HANDLE pz, void *data,
			   size_t size, DAT_MEM_PRIV_FLAGS privileges);
struct fx_buf *fx_buf(struct kunit *test, size_t size,
		      DAT_MEM_PRIV_FLAGS privileges);
struct fx_buf *fx_read_sink(struct kunit *test, size_t size);
void fx_fill(void *data, size_t size, u32 seed);
bool fx_filled(const void *data, size_t size, u32 seed);

static inline DAT_CONTEXT fx_cookie(u64 value)
{
	return (DAT_CONTEXT){ .as_64 = value };
}

static inline DAT_LMR_TRIPLET fx_local(const struct fx_buf *buf, size_t offset,
				       size_t length)
{
	return (DAT_LMR_TRIPLET){
		buf->address + offset, length, buf->lmr_context
	};
}

static inline DAT_RMR_TRIPLET fx_remote(const struct fx_buf *buf, size_t offset,
					size_t length)
{
	return (DAT_RMR_TRIPLET){
		buf->address + offset, length, buf->rmr_context
	};
}

/* After local stores that a peer is to see, and after a peer's stores. */
void fx_sync_out(struct kunit *test, const struct fx_buf *buf);
void fx_sync_in(struct kunit *test, const struct fx_buf *buf);

/* A buffer of whole pages that are contiguous in memory. It is not registered. */
u8 *fx_pages(struct kunit *test, unsigned int count);

DAT_RETURN fx_recv(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET sink, u64 cookie);
DAT_RETURN fx_send(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET source, u64 cookie);
DAT_RETURN fx_write(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET source,
		    DAT_RMR_TRIPLET sink, u64 cookie);
DAT_RETURN fx_read(DAT_EP_HANDLE ep, DAT_LMR_TRIPLET sink,
		   DAT_RMR_TRIPLET source, u64 cookie);

static inline bool fx_zeroed(const void *data, size_t size)
{
	return !memchr_inv(data, 0, size);
}

/* Polls @condition, and ends the case if it stays false for too long. */
#define FX_AWAIT(test, condition)					\
	do {								\
		unsigned long __start = jiffies;			\
									\
		while (!(condition))					\
			fx_nap(FX_HERE(test), __start, #condition);	\
	} while (0)

void fx_nap(struct kunit *test, unsigned long start, const char *awaited);

/* Gives what must not happen the time to happen. */
void fx_settle(void);

const DAT_EVENT *__fx_next(struct kunit *test, DAT_EVD_HANDLE evd);
const DAT_EVENT *__fx_wait(struct kunit *test, DAT_EVD_HANDLE evd,
			   DAT_EVENT_NUMBER number);
const DAT_DTO_COMPLETION_EVENT_DATA *
__fx_wait_dto(struct kunit *test, DAT_EVD_HANDLE evd, u64 cookie,
	      DAT_DTO_COMPLETION_STATUS status);
void __fx_wait_down(struct kunit *test, struct fx_end *end);
void __fx_expect_empty(struct kunit *test, DAT_EVD_HANDLE evd);
void __fx_expect_state(struct kunit *test, DAT_EP_HANDLE ep, DAT_EP_STATE want);
void __fx_exchange(struct kunit *test, struct fx_end *from, struct fx_end *to);
u32 __fx_expect_window(struct kunit *test, struct fx_pair *pair,
		       DAT_RMR_TRIPLET window, const struct fx_buf *buf,
		       size_t offset);
void __fx_expect_denied(struct kunit *test, struct fx_pair *pair, DAT_DTOS op,
			DAT_RMR_TRIPLET target);

/* The next event, which stays valid until the next wait. */
#define fx_next(test, evd)	__fx_next(FX_HERE(test), evd)

/* The same, asserting what it is. */
#define fx_wait(test, evd, number)	__fx_wait(FX_HERE(test), evd, number)
#define fx_wait_dto(test, evd, cookie, status) \
	__fx_wait_dto(FX_HERE(test), evd, cookie, status)
#define fx_wait_ok(test, evd, cookie) \
	fx_wait_dto(test, evd, cookie, DAT_DTO_SUCCESS)
#define fx_wait_flushed(test, evd, cookie) \
	fx_wait_dto(test, evd, cookie, DAT_DTO_ERR_FLUSHED)

/* DISCONNECTED or BROKEN: a peer's abort can look like either. */
#define fx_wait_down(test, end)	__fx_wait_down(FX_HERE(test), end)

#define fx_wait_broken(test, end) \
	fx_wait(test, (end)->connect_evd, DAT_CONNECTION_EVENT_BROKEN)

#define fx_expect_empty(test, evd)	__fx_expect_empty(FX_HERE(test), evd)

/* Sends one message and checks it. Both ends must have nothing outstanding. */
#define fx_exchange(test, from, to)	__fx_exchange(FX_HERE(test), from, to)

/*
 * The client can write all of @window, and read it back. Those bytes are at
 * @offset in @buf, unless that is NULL. Gives the seed of their pattern.
 */
#define fx_expect_window(test, pair, window, buf, offset) \
	__fx_expect_window(FX_HERE(test), pair, window, buf, offset)

/* The client's RDMA Read or Write is refused, which ends the connection. */
#define fx_expect_denied(test, pair, op, target) \
	__fx_expect_denied(FX_HERE(test), pair, op, target)

#define fx_expect_state(test, ep, state) \
	__fx_expect_state(FX_HERE(test), ep, DAT_EP_STATE_##state)

/* Runs @fn in another thread. If it loops, it must watch fx_stopping(). */
void fx_spawn(struct kunit *test, void (*fn)(void *arg), void *arg);
void fx_join(struct kunit *test);

static inline bool fx_stopping(struct kunit *test)
{
	return READ_ONCE(fx(test)->stopping);
}

#endif /* KDAPL_TEST_FIXTURE_H */
