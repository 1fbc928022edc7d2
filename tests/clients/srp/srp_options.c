// SPDX-License-Identifier: GPL-2.0-only
/* The words for add_target, as people type and mistype them. */
#include <kunit/test.h>
#include <net/net_namespace.h>

/* The cases read its table. Other names let this copy be built in beside the client. */
#define ksrp_parse_options	ksrp_tested_parse_options
#define ksrp_options_derive_id	ksrp_tested_options_derive_id
#define ksrp_options_target_id	ksrp_tested_options_target_id
#include "../../../clients/srp/options.c"

#define IDS	"id_ext=0002c90300a1b2c3,ioc_guid=00000000000000ff,"
#define DEST	"dest=192.0.2.2:5555"
#define TARGET	"0002c90300a1b2c300000000000000ff "

static void expect_options(struct kunit *test, const char *text, const char *expected)
{
	char complaint[KSRP_COMPLAINT_SIZE] = "", found[200];
	struct ksrp_options options = {};
	struct sockaddr_in6 *dest6 = (void *)&options.dest;
	struct sockaddr_in *src = (void *)&options.src;
	int at;

	KUNIT_ASSERT_EQ_MSG(test, ksrp_parse_options(&init_net, text, &options, complaint), 0,
			    "%s: %s", text, complaint);
	at = sprintf(found, "%16phN %pISpc", options.target_id, &options.dest);
	if (options.dest.ss_family == AF_INET6 && dest6->sin6_scope_id)
		at += sprintf(found + at, " on %u", dest6->sin6_scope_id);
	if (options.has_initiator_id)
		at += sprintf(found + at, " as %16phN", options.initiator_id);
	if (options.src.ss_family)
		at += sprintf(found + at, " from %pISc", &options.src);
	if (src->sin_port)
		at += sprintf(found + at, " port %u", ntohs(src->sin_port));
	if (options.ch_count)
		sprintf(found + at, " times %u", options.ch_count);
	KUNIT_EXPECT_STREQ_MSG(test, found, expected, "%s", text);
}

static void spellings_agree(struct kunit *test)
{
	static const char *const texts[] = {
		IDS DEST,
		IDS DEST "\n",
		IDS DEST "\r\n",
		IDS DEST ",\n",
		"  " IDS ",," DEST " \t\n\n",
		DEST "," IDS,
		"id_ext=0002c90300a1b2c3, ioc_guid=00000000000000ff, " DEST,
		"id_ext=0002c90300a1b2c3 ioc_guid=00000000000000ff\t" DEST,
		"id_ext=0002c90300a1b2c3\r\nioc_guid=00000000000000ff\r\n" DEST "\r\n",
		"id_ext = 0002c90300a1b2c3 , ioc_guid =00000000000000ff , dest= 192.0.2.2:5555",
		"ID_EXT=0002C90300A1B2C3,Ioc_Guid=00000000000000FF,DEST=192.0.2.2:5555",
		"id_ext=0x0002c90300a1b2c3,ioc_guid=0XFF," DEST,
		"id_ext=2c90300a1b2c3,ioc_guid=ff," DEST,
		"id_ext=0002:c903:00a1:b2c3,ioc_guid=00:00:00:00:00:00:00:ff," DEST,
		IDS "dest=192.0.2.2:05555",
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(texts); i++)
		expect_options(test, texts[i], TARGET "192.0.2.2:5555");
}

static void reads_every_option(struct kunit *test)
{
	static const char *const rows[][2] = {
		{ IDS "dest=[2001:DB8::2]:65535", TARGET "[2001:db8::2]:65535" },
		{ IDS "dest=[fe80::2%lo]:1", TARGET "[fe80::2]:1 on 1" },
		{ IDS DEST ",src=192.0.2.1", TARGET "192.0.2.2:5555 from 192.0.2.1" },
		{ IDS "dest=[::2]:1,src=[2001:db8::1]", TARGET "[::2]:1 from 2001:db8::1" },
		{ IDS "dest=[::2]:1,src=2001:db8::1", TARGET "[::2]:1 from 2001:db8::1" },
		{ IDS DEST ",src=192.0.2.1:0", TARGET "192.0.2.2:5555 from 192.0.2.1" },
		{ IDS "dest=[::2]:1,src=[::1]:0", TARGET "[::2]:1 from ::1" },
		{ IDS "dest=[::2]:1,src=2001::1:0", TARGET "[::2]:1 from 2001::1:0" },
		{ IDS DEST ",src=192.0.2.1:070", TARGET "192.0.2.2:5555 from 192.0.2.1 port 70" },
		{ IDS "dest=[::2]:1,src=[::1]:65535", TARGET "[::2]:1 from ::1 port 65535" },
		{ IDS DEST ",ch_count=0x10", TARGET "192.0.2.2:5555 times 16" },
		{ IDS DEST ",ch_count=010", TARGET "192.0.2.2:5555 times 10" },
		{ IDS DEST ",i_port_id=00112233445566778899AABBCCDDEEFF",
		  TARGET "192.0.2.2:5555 as 00112233445566778899aabbccddeeff" },
		{ IDS DEST ",i_port_id=0x00000000000000000000000000000000",
		  TARGET "192.0.2.2:5555 as 00000000000000000000000000000000" },
		{ IDS DEST ",i_port_id=fe80:0000:0000:0000:0002:c903:00a1:b2c3",
		  TARGET "192.0.2.2:5555 as fe800000000000000002c90300a1b2c3" },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++)
		expect_options(test, rows[i][0], rows[i][1]);
}

static void derives_the_ids_of_ib_srp(struct kunit *test)
{
	static const u8 gid[16] = { 0xfe, 0x80, [8] = 0xaa, [15] = 0xbb };
	static const char *const rows[][2] = {
		{ IDS DEST, "0000000000000000aa000000000000bb " TARGET },
		{ IDS DEST ",initiator_ext=7", "0000000000000007aa000000000000bb " TARGET },
		{ IDS DEST ",initiator_ext=7,io_class=FF00",
		  "aa000000000000bb0000000000000007 00000000000000ff0002c90300a1b2c3 " },
		{ "id_ext=1,ioc_guid=0005ad0000000002,initiator_ext=7," DEST,
		  "000000000000000000000000000000cc 00000000000000010005ad0000000002 " },
	};
	char complaint[KSRP_COMPLAINT_SIZE], found[80];
	u8 target_id[KSRP_PORT_ID_SIZE];
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		struct ksrp_options options = { .topspin_workarounds = true };

		KUNIT_ASSERT_EQ(test, 0,
				ksrp_parse_options(&init_net, rows[i][0], &options, complaint));
		ksrp_options_derive_id(&options, gid, cpu_to_be64(0xcc));
		ksrp_options_target_id(&options, target_id);
		sprintf(found, "%16phN %16phN ", options.initiator_id, target_id);
		KUNIT_EXPECT_STREQ(test, &found[0], rows[i][1]);
	}
}

static void expect_complaint(struct kunit *test, const char *text, const char *part)
{
	char complaint[KSRP_COMPLAINT_SIZE] = "";
	struct ksrp_options options = {};

	KUNIT_EXPECT_EQ_MSG(test, ksrp_parse_options(&init_net, text, &options, complaint),
			    -EINVAL, "%s", text);
	KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(complaint, part), "%s: %s", text, complaint);
}

static void names_the_mistake(struct kunit *test)
{
	static const char *const rows[][2] = {
		{ "", "id_ext is missing" },
		{ "\n", "id_ext is missing" },
		{ "id_ext=1," DEST, "ioc_guid is missing" },
		{ IDS, "dest is missing" },
		{ IDS DEST ",PKEY=ffff", "pkey is for a login by GID; write dest=" },
		{ IDS "dgid=fe800000000000000002c90300a1b2c3", "write dest=" },
		{ IDS DEST ",service_id=1", "write dest=" },
		{ IDS DEST ",initiator_ext=1,i_port_id=00112233445566778899aabbccddeeff",
		  "leave out initiator_ext" },
		{ IDS DEST ",max_it_iu_size=63", "at least 64" },
		{ "io_class=1", "io_class must be ff00 or 0100" },
		{ "queue_size=0", "queue_size must be a number above 0" },
		{ "tl_retry_count=1", "from 2 to 7" },
		{ "cmd_sg_entries=256", "from 1 to 255" },
		{ IDS DEST ",id=1", "unknown option 'id'" },
		{ IDS DEST ",=1", "unknown option ''" },
		{ IDS DEST ",\033[2J", "unknown option '\\e[2J'" },
		{ IDS DEST "," DEST, "dest is given twice" },
		{ IDS "dest", "dest needs '='" },
		{ IDS "dest 192.0.2.2:5555", "dest needs '='" },
		{ "id_ext=,", "id_ext must be up to 16 hex digits, not ''" },
		{ "id_ext=0x", "id_ext must be" },
		{ "id_ext=-1", "id_ext must be" },
		{ "id_ext=1;ioc_guid=2", "id_ext must be" },
		{ "id_ext=00000000000000001", "id_ext must be" },
		{ "ioc_guid=12g4", "ioc_guid must be up to 16 hex digits, not '12g4'" },
		{ "ioc_guid=2:c903:a1:b2c3", "ioc_guid must be" },
		{ "i_port_id=0002c90300a1b2c3", "i_port_id must be 32 hex digits" },
		{ "i_port_id=00112233445566778899aabbccddeeff0", "i_port_id must be" },
		{ "i_port_id=fe80::1", "i_port_id must be" },
		{ "dest=", "dest must be" },
		{ "dest=:5555", "dest must be" },
		{ "dest=[:5555", "dest must be" },
		{ "dest=[]:5555", "dest must be" },
		{ "dest=192.0.2.2", "dest must be IPV4:PORT or [IPV6]:PORT, not '192.0.2.2'" },
		{ "dest=192.0.2.2:", "dest must be" },
		{ "dest=192.0.2.2:0", "dest must be" },
		{ "dest=192.0.2.2:65536", "dest must be" },
		{ "dest=192.0.2.2:55x", "dest must be" },
		{ "dest=192.0.2.2:+010", "dest must be" },
		{ "dest=192.0.2.2:1:2", "dest must be" },
		{ "dest=192.0.2.256:5555", "dest must be" },
		{ "dest=192.0.2:5555", "dest must be" },
		{ "dest=storage.example:5555", "dest must be" },
		{ "dest=2001:db8::2:5555", "dest must be" },
		{ "dest=[2001:db8::2]", "dest must be" },
		{ "src=", "src must be" },
		{ "src=192.0.2.1:65536", "src must be" },
		{ IDS DEST ",src=2001:db8::1", "both be IPv4" },
		{ "ch_count=0", "ch_count must be" },
		{ "ch_count=-1", "ch_count must be" },
		{ "ch_count=99999999999", "ch_count must be" },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++)
		expect_complaint(test, rows[i][0], rows[i][1]);
}

static void refuses_a_page_of_text(struct kunit *test)
{
	char *text = kunit_kzalloc(test, PAGE_SIZE, GFP_KERNEL);
	const struct option *option;

	KUNIT_ASSERT_NOT_NULL(test, text);
	memset(text, '1', PAGE_SIZE - 1);
	expect_complaint(test, text, "1111'");

	for (option = known; option < known + ARRAY_SIZE(known); option++) {
		text[sprintf(text, "%s", option->name)] = '=';
		expect_complaint(test, text, option->form);
		memset(text, '1', PAGE_SIZE - 1);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(spellings_agree),
	KUNIT_CASE(reads_every_option),
	KUNIT_CASE(derives_the_ids_of_ib_srp),
	KUNIT_CASE(names_the_mistake),
	KUNIT_CASE(refuses_a_page_of_text),
	{}
};

static struct kunit_suite suite = { .name = "kdapl_srp_options", .test_cases = cases };
kunit_test_suite(suite);
