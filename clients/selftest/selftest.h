/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A check is a series of steps on the two sides of a connection. A side is an open of the
 * adapter with one endpoint and one buffer. It may be on a second host, which then gets its
 * steps over a control connection.
 */
#ifndef KDAPL_SELFTEST_H
#define KDAPL_SELFTEST_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <linux/socket.h>
#include <linux/wait.h>

#include <dat2/kdat_linux.h>

/* A multiple of every page size. The buffer is what a bounce buffer can hold. */
#define CHUNK		SZ_64K
#define BUFFER_SIZE	(4 * CHUNK)
#define FAST_KEYS	2
#define PATIENCE_MS	10000

enum step_op {
	/* Opens the adapter. @flags are side_flags; returns its DAT_IA_CAP_* and CAP_* there. */
	STEP_OPEN,
	STEP_CLOSE,
	/* On the port @value, or returns a free one there */
	STEP_LISTEN,
	/* These carry @length bytes of private data, which start with the cookie @address. */
	STEP_CONNECT,
	STEP_ACCEPT,
	STEP_REJECT,
	STEP_DISCONNECT,
	/* Writes, or compares, @length bytes at @offset with the pattern from @value on. */
	STEP_FILL,
	STEP_COMPARE,
	/* Gives a key of the kind @what and the rights @flags; returns @address and @key. */
	STEP_EXPOSE,
	STEP_REVOKE,
	/* Posts the operation @what, in as many as @segments. */
	STEP_POST,
	/* Waits @value ms on the stream @what, and returns the event. */
	STEP_AWAIT,
};

enum side_flags {
	SIDE_SRQ	= BIT(0),
	SIDE_POLLED	= BIT(1),
	SIDE_SOLICITED	= BIT(2),
	SIDE_NO_READS_IN = BIT(3),
	/* As deep and wide as the adapter takes */
	SIDE_LARGE	= BIT(4),
};

/* Beside enum dat_ia_capability */
#define CAP_SRQ		BIT(16)
#define CAP_SEGMENTS	BIT(17)

enum key_kind {
	KEY_FAST,
	KEY_SECOND_FAST,
	/* KEY_FAST, over the end of the second chunk and then the first */
	KEY_SCATTERED,
	KEY_LMR,
	KEY_RMR,
};

enum stream { STREAM_CONNECTION, STREAM_REQUEST, STREAM_RECEIVE, STREAM_CR, STREAMS };

/* A request, which its answer overwrites. On the wire each member is big-endian. */
struct step {
	u64 op;
	u64 what;
	u64 flags;
	u64 offset;
	u64 length;
	u64 segments;
	u64 value;
	u64 address;
	u64 key;
	/* 0, a DAT_RETURN, or a negative errno */
	s64 result;
};

struct side_stream {
	DAT_EVD_HANDLE evd;
	wait_queue_head_t wait;
	atomic_t notices;
	bool polled;
};

struct side {
	char *adapter;
	/* Whom it connects to, and the only host that it accepts. AF_UNSPEC is the adapter. */
	struct sockaddr_storage peer;
	/* The side that passes its steps on, if this one is on the second host */
	struct side *control;

	DAT_IA_HANDLE ia;
	DAT_IA_ATTR attr;
	DAT_PZ_HANDLE pz;
	DAT_EP_HANDLE ep;
	DAT_SRQ_HANDLE srq;
	DAT_PSP_HANDLE psp;
	int max_segments;
	struct side_stream streams[STREAMS];

	/* Mapped once, so that all keys share any bounce buffer */
	u8 *buffer;
	struct dat_mapping mapping;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT context;
	DAT_LMR_HANDLE fast[FAST_KEYS];
	struct scatterlist lists[FAST_KEYS][2];
	DAT_LMR_HANDLE keyed;
	DAT_RMR_HANDLE rmr;
};

struct run {
	/* The side that connects, and the one that accepts */
	struct side *a;
	struct side *b;
	u64 cookie;
	/* What both can do */
	u32 capabilities;
	/* The first failure, after which steps do nothing, or the reason for a skip */
	bool failed;
	bool skipped;
	char detail[80];
};

struct check {
	const char *name;
	void (*run)(struct run *run);
};

/* side.c */
void side_do(struct side *side, struct step *step);

/* control.c */
int control_connect(struct side *control);
void control_do(struct side *control, struct step *step);
int control_serve(struct side *control, struct side *side);

/* run.c */
__printf(2, 3) void run_fail(struct run *run, const char *format, ...);
bool run_skip(struct run *run, bool condition, const char *reason);
struct step run_try(struct run *run, struct side *side, struct step step);
struct step run_do(struct run *run, struct side *side, struct step step);
void run_check(struct run *run, const struct check *check);

/* checks.c. The last has no name. */
extern const struct check selftest_checks[];

#endif
