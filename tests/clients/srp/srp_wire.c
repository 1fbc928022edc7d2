// SPDX-License-Identifier: GPL-2.0-only
/* The SRP initiator's encoders and decoders, against bytes laid out by the standard. */
#include <kunit/test.h>
#include <linux/module.h>
#include <linux/prandom.h>

/* Built in beside the client, a second copy would not link. */
#if defined(MODULE) || !IS_BUILTIN(CONFIG_KDAPL_SRP)
#include "../../../clients/srp/wire.c"
#else
#include "../../../clients/srp/wire.h"
#endif

#define MUTATIONS	50000

static const struct ksrp_terms terms = {
	.initiator_id = { 1, [15] = 2 },
	.target_id = { 3, [15] = 4 },
	.max_iu = U32_MAX,
	.max_immediate = SZ_8K,
};

static unsigned long seed = 1;
module_param(seed, ulong, 0444);
MODULE_PARM_DESC(seed, "Seed of the mutation test");

#define TAG		"0102030405060708"
#define TAG_VALUE	((__force u64)cpu_to_be64(0x0102030405060708))
#define ZERO		"00000000"
#define LUN_3		"0003000000000000"

/* Grants two credits. Then: flags, status, both residuals, both lengths. */
#define RSP		"c1000000 00000002" TAG "0000"
#define CRED_REQ	"81000000 fffffffd" TAG
#define AER_REQ		"82000000 00000001" TAG ZERO LUN_3
#define T_LOGOUT	"80000000 00000004" TAG

#define LOGIN_RSP(credits, max_iu, formats, flags) \
	"c0000000" credits TAG max_iu "00000180" formats flags "00" ZERO ZERO ZERO ZERO ZERO ZERO
#define LOGIN_REJ(reason) "c2000000" reason TAG ZERO ZERO "0006 0000" ZERO

/* Spaces part the fields. Returns the number of bytes. */
static size_t unhex(struct kunit *test, const char *hex, u8 *data)
{
	size_t length = 0;

	for (; *(hex = skip_spaces(hex)); hex += 2)
		KUNIT_ASSERT_EQ(test, hex2bin(&data[length++], hex, 1), 0);
	return length;
}

/* The copy is exactly as long, so that KASAN sees any read past it. */
static u8 *bytes(struct kunit *test, const char *hex, size_t *length)
{
	u8 draft[KSRP_RECEIVE_SIZE], *data;

	*length = unhex(test, hex, draft);
	data = kunit_kmalloc(test, *length, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, data);
	return memcpy(data, draft, *length);
}

static void expect_bytes(struct kunit *test, const void *data, size_t length, const char *hex)
{
	u8 expected[sizeof(union ksrp_iu)];

	KUNIT_ASSERT_EQ(test, length, unhex(test, hex, expected));
	KUNIT_EXPECT_EQ_MSG(test, memcmp(data, expected, length), 0, "%*phN is not %s",
			    (int)length, data, hex);
}

static const struct sound {
	const char *name;
	const char *hex;
	struct ksrp_message message;
	size_t sense_offset;
} sound[] = {
	{ "good status", RSP "0000" ZERO ZERO ZERO ZERO,
	  { .opcode = SRP_RSP, .credits = 2, .tag = TAG_VALUE } },
	{ "counts without their flags", RSP "0008 00000001 00000002 ffffffff ffffffff",
	  { .opcode = SRP_RSP, .credits = 2, .tag = TAG_VALUE, .status = SAM_STAT_BUSY } },
	{ "underflows", RSP "2800 00000200 00010000" ZERO ZERO,
	  { .opcode = SRP_RSP, .credits = 2, .tag = TAG_VALUE, .unsent = 512, .unfilled = 65536 } },
	{ "overflows leave nothing", RSP "1400 00000200 00010000" ZERO ZERO,
	  { .opcode = SRP_RSP, .credits = 2, .tag = TAG_VALUE } },
	{ "sense", RSP "0202" ZERO ZERO "00000003" ZERO "700005",
	  { .opcode = SRP_RSP, .credits = 2, .tag = TAG_VALUE, .status = 2, .sense_length = 3 },
	  36 },
	{ "response data", RSP "0100" ZERO ZERO ZERO "00000004 00000005",
	  { .opcode = SRP_RSP, .credits = 2, .tag = TAG_VALUE, .has_code = true, .code = 5 } },
	{ "sense after response data", RSP "0302" ZERO ZERO "00000002 00000004" ZERO "7200",
	  { .opcode = SRP_RSP, .credits = 2, .tag = TAG_VALUE, .status = 2, .has_code = true,
	    .sense_length = 2 }, 40 },
	{ "credits taken back", CRED_REQ,
	  { .opcode = SRP_CRED_REQ, .credits = -3, .tag = TAG_VALUE } },
	{ "asynchronous event", AER_REQ "00000003" ZERO "700006",
	  { .opcode = SRP_AER_REQ, .credits = 1, .tag = TAG_VALUE, .lun = { { 0, 3 } },
	    .sense_length = 3 }, 36 },
	{ "logout", T_LOGOUT, { .opcode = SRP_T_LOGOUT, .reason = 4 } },
};

static void sound_name(const struct sound *row, char *name)
{
	strscpy(name, row->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(sound, sound, sound_name);

static void decodes(struct kunit *test)
{
	const struct sound *row = test->param_value;
	const struct ksrp_message *want = &row->message;
	struct ksrp_message got;
	const char *cause;
	size_t length;
	u8 *data = bytes(test, row->hex, &length);

	memset(&got, 0xff, sizeof(got));
	KUNIT_ASSERT_EQ(test, ksrp_decode(data, length, &got, &cause), 0);
	KUNIT_EXPECT_EQ(test, got.opcode, want->opcode);
	KUNIT_EXPECT_EQ(test, got.tag, want->tag);
	KUNIT_EXPECT_EQ(test, got.credits, want->credits);
	KUNIT_EXPECT_EQ(test, got.status, want->status);
	KUNIT_EXPECT_EQ(test, got.has_code, want->has_code);
	KUNIT_EXPECT_EQ(test, got.code, want->code);
	KUNIT_EXPECT_EQ(test, got.unsent, want->unsent);
	KUNIT_EXPECT_EQ(test, got.unfilled, want->unfilled);
	KUNIT_EXPECT_EQ(test, got.reason, want->reason);
	KUNIT_EXPECT_EQ(test, memcmp(&got.lun, &want->lun, sizeof(got.lun)), 0);
	KUNIT_EXPECT_EQ(test, got.sense_length, want->sense_length);
	if (want->sense_length)
		KUNIT_EXPECT_EQ(test, got.sense - data, row->sense_offset);

	while (length--)
		KUNIT_EXPECT_EQ_MSG(test, ksrp_decode(data, length, &got, &cause), -EPROTO,
				    "when cut to %zu bytes", length);
}

static void refuses_malformed(struct kunit *test)
{
	static const char *const rows[][2] = {
		{ RSP "0202" ZERO ZERO "00000004" ZERO "700005", "sense data" },
		{ RSP "0202" ZERO ZERO "ffffffff" ZERO "700005", "sense data" },
		{ RSP "0302" ZERO ZERO "fffffffc 00000004" ZERO, "sense data" },
		{ RSP "0302" ZERO ZERO "00000004 00000004" ZERO, "sense data" },
		{ RSP "0302" ZERO ZERO "00000008 fffffffc" ZERO, "response data" },
		{ RSP "0100" ZERO ZERO ZERO "00000003" ZERO, "response data" },
		{ RSP "0100" ZERO ZERO ZERO "00000005" ZERO, "response data" },
		{ AER_REQ "ffffffdc" ZERO, "sense data" },
		{ LOGIN_RSP("00000080", "00002044", "0006", "00"), "opcode" },
		{ "02000000" ZERO TAG ZERO LUN_3 ZERO ZERO ZERO ZERO ZERO, "opcode" },
	};
	struct ksrp_message message;
	const char *cause;
	size_t length;
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		u8 *data = bytes(test, rows[i][0], &length);

		KUNIT_ASSERT_EQ_MSG(test, ksrp_decode(data, length, &message, &cause), -EPROTO,
				    "%s", rows[i][0]);
		KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(cause, rows[i][1]), "%s", rows[i][0]);
	}
}

static void reads_grants(struct kunit *test)
{
	static const struct {
		const char *hex;
		int err;
		struct ksrp_login_rsp login_rsp;
	} rows[] = {
		{ LOGIN_RSP("00000080", "00002044", "0006", "80"), 0, { 128, 8192, 19 } },
		{ LOGIN_RSP("00000080", "ffffffff", "0006", "80") ZERO, 0, { 128, 8192, 19 } },
		{ LOGIN_RSP("00000080", "00000180", "0002", "82"), 0, { 128, 332, 1 } },
		{ LOGIN_RSP("00000080", "00000074", "0006", "00"), 0, { 128, 0, 3 } },
		{ LOGIN_RSP("00000080", "00000040", "0006", "00"), 0, { 128, 0, 1 } },
		{ LOGIN_RSP("00000002", "00000040", "0002", "01"), 0, { 2, 0, 1 } },
		{ LOGIN_RSP("00000001", "00002044", "0006", "80"), -EPROTO },
		{ LOGIN_RSP("80000000", "00002044", "0006", "80"), -EPROTO },
		{ LOGIN_RSP("00000080", "0000003f", "0006", "80"), -EPROTO },
		{ LOGIN_RSP("00000080", "00002044", "0004", "80"), -EPROTO },
		{ LOGIN_REJ("00010000") ZERO ZERO ZERO ZERO ZERO, -EPROTO },
		{ "c0000000 00000080", -EPROTO },
		{ "", -EPROTO },
	};
	struct ksrp_login_rsp login_rsp;
	const char *cause;
	size_t length;
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		u8 *data = bytes(test, rows[i].hex, &length);

		KUNIT_ASSERT_EQ_MSG(test,
				    ksrp_decode_login_rsp(data, length, &terms, &login_rsp, &cause),
				    rows[i].err, "%s", rows[i].hex);
		if (rows[i].err)
			continue;
		KUNIT_EXPECT_EQ(test, login_rsp.credits, rows[i].login_rsp.credits);
		KUNIT_EXPECT_EQ(test, login_rsp.max_immediate, rows[i].login_rsp.max_immediate);
		KUNIT_EXPECT_EQ(test, login_rsp.max_descriptors, rows[i].login_rsp.max_descriptors);
	}
}

static void explains_refusals(struct kunit *test)
{
	static const struct {
		const char *hex;
		int err;
		const char *word;
	} rows[] = {
		{ LOGIN_REJ("00010000"), -ECONNREFUSED, "refuses the login" },
		{ LOGIN_REJ("00010001"), -EBUSY, "disabled" },
		{ LOGIN_REJ("00010002"), -EMSGSIZE, "size" },
		{ LOGIN_REJ("00010003"), -ENXIO, "ioc_guid" },
		{ LOGIN_REJ("00010004"), -EOPNOTSUPP, "formats" },
		{ LOGIN_REJ("00010005"), -EOPNOTSUPP, "one channel" },
		{ LOGIN_REJ("00010006") ZERO, -EACCES, "ACL" },
		{ LOGIN_REJ("deadbeef"), -ECONNREFUSED, "refuses the login" },
		{ ZERO "00010006" ZERO ZERO ZERO ZERO ZERO ZERO, -ECONNREFUSED, "listens" },
		{ "c2000000 00010006", -ECONNREFUSED, "listens" },
		{ "", -ECONNREFUSED, "listens" },
	};
	const char *cause;
	size_t length;
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		u8 *data = bytes(test, rows[i].hex, &length);

		KUNIT_EXPECT_EQ(test, ksrp_decode_login_rej(data, length, &cause), rows[i].err);
		KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(cause, rows[i].word), "%s", rows[i].hex);
	}
}

static void encodes(struct kunit *test)
{
	static const u8 cdb[] = { READ_6, 0, 0, 1, 2, 0 };
	static const struct scsi_lun lun = { { 0, 3 } };
	struct ksrp_message request = { .opcode = SRP_CRED_REQ, .tag = TAG_VALUE };
	const DAT_RMR_TRIPLET pieces[] = {
		{ 0x1122334455667788, 1024, 0xaabbccdd },
		{ 0x1122334455667788, 1024, 0xaabbccdd },
	};
	union ksrp_iu iu;

#define COUNTED(format, counts) \
	"0200000000" format counts TAG ZERO LUN_3 ZERO "080000010200 0000" ZERO ZERO
#define COMMAND(format) COUNTED(format, "0000")
#define TABLE ZERO ZERO ZERO "00000020 00000800"
#define BUFFER "1122334455667788 aabbccdd 00000400"

	/* Nothing of an earlier IU may remain. */
	memset(&iu, 0xff, sizeof(iu));
	expect_bytes(test, &iu, ksrp_encode_command(&iu, TAG_VALUE, &lun, cdb, sizeof(cdb)),
		     COMMAND("00"));
	expect_bytes(test, &iu, ksrp_encode_buffer(&iu, DMA_FROM_DEVICE, pieces, 1),
		     COMMAND("01") BUFFER);
	expect_bytes(test, &iu, ksrp_encode_buffer(&iu, DMA_TO_DEVICE, pieces, 1),
		     COMMAND("10") BUFFER);
	expect_bytes(test, &iu, ksrp_encode_immediate(&iu, 4096), COMMAND("30") "00001000");
	expect_bytes(test, &iu, ksrp_encode_buffer(&iu, DMA_TO_DEVICE, pieces, 2),
		     COUNTED("20", "0200") TABLE BUFFER BUFFER);
	ksrp_encode_command(&iu, TAG_VALUE, &lun, cdb, sizeof(cdb));
	expect_bytes(test, &iu, ksrp_encode_buffer(&iu, DMA_FROM_DEVICE, pieces, 2),
		     COUNTED("02", "0002") TABLE BUFFER BUFFER);

	memset(&iu, 0xff, sizeof(iu));
	expect_bytes(test, &iu, ksrp_encode_management(&iu, 0, &lun, SRP_TSK_ABORT_TASK, TAG_VALUE),
		     "01000000" ZERO ZERO ZERO ZERO LUN_3 "00000100" TAG ZERO ZERO);

	memset(&iu, 0xff, sizeof(iu));
	expect_bytes(test, &iu, ksrp_encode_answer(&iu, &request), "41000000" ZERO TAG);
	request.opcode = SRP_AER_REQ;
	expect_bytes(test, &iu, ksrp_encode_answer(&iu, &request), "42000000" ZERO TAG);
}

static void encodes_logins(struct kunit *test)
{
	struct srp_login_req_rdma login;

#define LOGIN(flags) ZERO ZERO "0006" flags "00 00000180 01000000" ZERO ZERO "00000002" \
	"03000000" ZERO ZERO "00000004 00340000" ZERO

	memset(&login, 0xff, sizeof(login));
	ksrp_encode_login(&login, &terms, true);
	expect_bytes(test, &login, sizeof(login), LOGIN("80"));
	ksrp_encode_login(&login, &terms, false);
	expect_bytes(test, &login, sizeof(login), LOGIN("81"));
}

static size_t mutate(struct rnd_state *random, u8 *data, size_t length)
{
	static const u32 edges[] = { 0, 1, 3, 4, 5, 96, 348, 349, S32_MAX, -36, -4, -1 };
	u32 choice = prandom_u32_state(random);
	u32 value = prandom_u32_state(random);
	size_t place = (choice >> 8) % sizeof(struct srp_login_rsp);

	switch (choice % 5) {
	case 0:
		return value % (KSRP_RECEIVE_SIZE + 1);
	case 1:
		return value % (length + 1);
	case 2:
		data[place] ^= BIT(value % 8);
		break;
	case 3:
		data[offsetof(struct srp_rsp, flags)] = value;
		break;
	default:
		((__be32 *)data)[place / 4] = cpu_to_be32(edges[value % ARRAY_SIZE(edges)]);
	}
	return length;
}

/* Returns whether all decoders either gave a cause or stayed within the message. */
static bool decode_safely(const u8 *data, size_t length, unsigned int *accepted)
{
	struct ksrp_message message;
	struct ksrp_login_rsp login_rsp;
	const char *cause = NULL;

	if (ksrp_decode_login_rej(data, length, &cause) >= 0 || !cause)
		return false;

	cause = NULL;
	if (ksrp_decode_login_rsp(data, length, &terms, &login_rsp, &cause) ?
	    !cause : login_rsp.credits < 2 || login_rsp.max_immediate > SZ_8K ||
		     login_rsp.max_descriptors - 1 >= KSRP_MAX_DESCRIPTORS)
		return false;

	cause = NULL;
	if (ksrp_decode(data, length, &message, &cause))
		return cause;

	++*accepted;
	return !message.sense_length ||
	       (message.sense >= data + sizeof(struct srp_rsp) &&
		(u64)(message.sense - data) + message.sense_length <= length);
}

static void survives_mutations(struct kunit *test)
{
	static const char *const logins[] = {
		LOGIN_RSP("00000080", "00002044", "0006", "80"), LOGIN_REJ("00010006"),
	};
	u8 *room = kunit_kmalloc(test, KSRP_RECEIVE_SIZE, GFP_KERNEL);
	u8 *draft = kunit_kzalloc(test, KSRP_RECEIVE_SIZE, GFP_KERNEL);
	unsigned int accepted = 0, i, changes;
	struct rnd_state random;

	KUNIT_ASSERT_TRUE(test, room && draft);
	prandom_seed_state(&random, seed);
	for (i = 0; i < MUTATIONS; i++) {
		const char *hex = i % 8 ? sound[i / 8 % ARRAY_SIZE(sound)].hex : logins[i / 8 % 2];
		size_t length = unhex(test, hex, draft);
		u8 *data;

		for (changes = 1 + i % 3; changes; changes--)
			length = mutate(&random, draft, length);

		/* It ends where the allocation does, for KASAN. */
		data = memcpy(room + KSRP_RECEIVE_SIZE - length, draft, length);
		KUNIT_ASSERT_TRUE_MSG(test, decode_safely(data, length, &accepted),
				      "seed %lu, round %u: %*ph", seed, i, (int)length, data);
	}

	/* Mutations that always or never broke a message would show little. */
	KUNIT_EXPECT_GT(test, accepted, MUTATIONS / 10);
	KUNIT_EXPECT_LT(test, accepted, MUTATIONS * 3 / 4);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(decodes, sound_gen_params),
	KUNIT_CASE(refuses_malformed),
	KUNIT_CASE(reads_grants),
	KUNIT_CASE(explains_refusals),
	KUNIT_CASE(encodes),
	KUNIT_CASE(encodes_logins),
	KUNIT_CASE(survives_mutations),
	{}
};

static struct kunit_suite suite = { .name = "kdapl_srp_wire", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of the SRP initiator's parsers");
MODULE_LICENSE("GPL");
