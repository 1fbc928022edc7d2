// SPDX-License-Identifier: GPL-2.0-only
/*
 * Options are NAME=VALUE, parted by commas or white space. Letter case does not
 * matter, nor does white space around the equals sign. match_token() would
 * allow neither, and could not tell a missing value from an unknown name.
 */
#include <linux/ctype.h>
#include <linux/inet.h>
#include <linux/kernel.h>
#include <linux/scatterlist.h>
#include <linux/string.h>

#include "options.h"

#define SEPARATORS	", \t\r\n"

/* Fits a bracketed IPv6 address with its scope and port. */
#define VALUE_SIZE	80

/* How much of a wrong word is quoted. Escaping may make it four times as long. */
#define MAX_QUOTE	40

/* Takes 0x and the colons of a GUID or GID. Without colons, zeros may be left out. */
static bool ksrp_parse_hex(const char *value, u8 *id, size_t size, bool may_be_short)
{
	char digits[VALUE_SIZE], padded[2 * KSRP_PORT_ID_SIZE];
	size_t count = 0;

	if (!strncasecmp(value, "0x", 2))
		value += 2;
	for (; *value; value++) {
		if (*value == ':')
			may_be_short = false;
		else
			digits[count++] = *value;
	}
	if (count > 2 * size || count < (may_be_short ? 1 : 2 * size))
		return false;

	memset(padded, '0', sizeof(padded));
	memcpy(padded + 2 * size - count, digits, count);
	return !hex2bin(id, padded, size);
}

static bool ksrp_parse_address(struct net *net, char *value, const char *port,
			       struct sockaddr_storage *address)
{
	size_t length = strlen(value);

	if (value[0] == '[' && value[length - 1] == ']') {
		value[length - 1] = '\0';
		return !inet_pton_with_scope(net, AF_INET6, value + 1, port, address);
	}
	return !inet_pton_with_scope(net, strchr(value, ':') ? AF_INET6 : AF_INET, value, port,
				     address);
}

static bool ksrp_parse_id_ext(struct net *net, char *value, struct ksrp_options *options)
{
	return ksrp_parse_hex(value, options->target_id, KSRP_GUID_SIZE, true);
}

static bool ksrp_parse_ioc_guid(struct net *net, char *value, struct ksrp_options *options)
{
	return ksrp_parse_hex(value, options->target_id + KSRP_GUID_SIZE, KSRP_GUID_SIZE, true);
}

static bool ksrp_parse_i_port_id(struct net *net, char *value, struct ksrp_options *options)
{
	options->has_initiator_id = true;
	return ksrp_parse_hex(value, options->initiator_id, KSRP_PORT_ID_SIZE, false);
}

/* Cuts off what follows the last colon, if that is a port. */
static const char *ksrp_split_port(char *value)
{
	char *port = strrchr(value, ':');

	/* Only brackets tell a port from the end of an IPv6 address. */
	if (!port || port == value || !isdigit(port[1]) ||
	    (port[-1] != ']' && port != strchr(value, ':')))
		return NULL;
	*port++ = '\0';

	/* A leading zero would mean octal. Of port 0 nothing is left. */
	return port + strspn(port, "0");
}

static bool ksrp_parse_dest(struct net *net, char *value, struct ksrp_options *options)
{
	const char *port = ksrp_split_port(value);

	return port && *port && ksrp_parse_address(net, value, port, &options->dest);
}

static bool ksrp_parse_src(struct net *net, char *value, struct ksrp_options *options)
{
	const char *port = ksrp_split_port(value);

	return ksrp_parse_address(net, value, port && *port ? port : NULL, &options->src);
}

static bool ksrp_parse_initiator_ext(struct net *net, char *value, struct ksrp_options *options)
{
	return ksrp_parse_hex(value, options->initiator_ext, KSRP_GUID_SIZE, true);
}

static bool ksrp_parse_io_class(struct net *net, char *value, struct ksrp_options *options)
{
	return !kstrtou16(value, 16, &options->io_class) &&
	       (options->io_class == SRP_REV10_IB_IO_CLASS ||
		options->io_class == SRP_REV16A_IB_IO_CLASS);
}

#define NUMBER(member, least, most, words) \
	{ #member, NULL, words, false, offsetof(struct ksrp_options, member), least, most }
#define COUNT(member)	NUMBER(member, 1, INT_MAX, "a number above 0")

/* One without @parse is a number from @least to @most, which is kept at @offset. */
static const struct option {
	const char *name;
	bool (*parse)(struct net *net, char *value, struct ksrp_options *options);
	const char *form;
	bool required;
	size_t offset;
	unsigned int least, most;
} known[] = {
	{ "id_ext", ksrp_parse_id_ext, "up to 16 hex digits", true },
	{ "ioc_guid", ksrp_parse_ioc_guid, "up to 16 hex digits", true },
	{ "dest", ksrp_parse_dest, "IPV4:PORT or [IPV6]:PORT", true },
	{ "i_port_id", ksrp_parse_i_port_id, "32 hex digits" },
	{ "initiator_ext", ksrp_parse_initiator_ext, "up to 16 hex digits" },
	{ "src", ksrp_parse_src, "an IP address, IPV4:PORT or [IPV6]:PORT" },
	{ "io_class", ksrp_parse_io_class, "ff00 or 0100" },
	COUNT(ch_count),
	COUNT(queue_size),
	COUNT(max_cmd_per_lun),
	COUNT(target_can_queue),
	COUNT(max_sect),
	NUMBER(comp_vector, 0, INT_MAX, "a number"),
	NUMBER(sg_tablesize, 1, SG_MAX_SEGMENTS, "from 1 to " __stringify(SG_MAX_SEGMENTS)),
	NUMBER(cmd_sg_entries, 1, U8_MAX, "from 1 to 255"),
	NUMBER(allow_ext_sg, 0, INT_MAX, "0 or 1"),
	NUMBER(tl_retry_count, 2, 7, "from 2 to 7"),
	NUMBER(max_it_iu_size, 0, INT_MAX, "a number of bytes"),
};

/* ib_srp's options for a login by GID */
static const char *const gid_only[] = { "dgid", "pkey", "service_id" };

static bool ksrp_parse_value(struct net *net, const struct option *option, char *value,
			     struct ksrp_options *options)
{
	unsigned int *number = (void *)options + option->offset;

	if (option->parse)
		return option->parse(net, value, options);

	/* A leading zero does not mean octal. */
	return !kstrtouint(value, strncasecmp(value, "0x", 2) ? 10 : 16, number) &&
	       *number >= option->least && *number <= option->most;
}

static bool ksrp_option_is_named(const char *name, const char *word, size_t length)
{
	return strlen(name) == length && !strncasecmp(name, word, length);
}

static const struct option *ksrp_option_find(const char *name, size_t length)
{
	const struct option *option;

	for (option = known; option < known + ARRAY_SIZE(known); option++)
		if (ksrp_option_is_named(option->name, name, length))
			return option;
	return NULL;
}

static __printf(2, 3) int ksrp_option_error(char *complaint, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(complaint, KSRP_COMPLAINT_SIZE, format, args);
	va_end(args);
	return -EINVAL;
}

static int ksrp_option_unknown(char *complaint, const char *word, int length)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(gid_only); i++)
		if (ksrp_option_is_named(gid_only[i], word, length))
			return ksrp_option_error(complaint,
						 "%s is for a login by GID; write dest=ADDRESS:PORT in place of dgid, pkey and service_id",
						 gid_only[i]);
	return ksrp_option_error(complaint, "unknown option '%*pE'", min(length, MAX_QUOTE), word);
}

/* Reads one option, and moves @text past it. */
static int ksrp_parse_option(struct net *net, const char **text, struct ksrp_options *options,
			     unsigned long *seen, char *complaint)
{
	const char *word = *text;
	int length = strcspn(word, "=" SEPARATORS);
	const struct option *option = ksrp_option_find(word, length);
	char value[VALUE_SIZE] = "";

	if (!option)
		return ksrp_option_unknown(complaint, word, length);
	if (__test_and_set_bit(option - known, seen))
		return ksrp_option_error(complaint, "%s is given twice", option->name);

	word = skip_spaces(word + length);
	if (*word != '=')
		return ksrp_option_error(complaint, "%s needs '=' and %s", option->name,
					 option->form);

	word = skip_spaces(word + 1);
	length = strcspn(word, SEPARATORS);
	if (length < sizeof(value))
		memcpy(value, word, length);
	if (!ksrp_parse_value(net, option, value, options))
		return ksrp_option_error(complaint, "%s must be %s, not '%*pE'", option->name,
					 option->form, min(length, MAX_QUOTE), word);

	*text = word + length;
	return 0;
}

int ksrp_parse_options(struct net *net, const char *text, struct ksrp_options *options,
		       char complaint[KSRP_COMPLAINT_SIZE])
{
	unsigned long seen = 0;
	int i, err;

	while (*(text += strspn(text, SEPARATORS))) {
		err = ksrp_parse_option(net, &text, options, &seen, complaint);
		if (err)
			return err;
	}

	for (i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].required && !test_bit(i, &seen))
			return ksrp_option_error(complaint, "%s is missing", known[i].name);
	if (options->src.ss_family && options->src.ss_family != options->dest.ss_family)
		return ksrp_option_error(complaint, "src and dest must both be IPv4, or both IPv6");
	if (options->has_initiator_id && memchr_inv(options->initiator_ext, 0, KSRP_GUID_SIZE))
		return ksrp_option_error(complaint,
					 "i_port_id is the whole ID; leave out initiator_ext");
	if (options->max_it_iu_size && options->max_it_iu_size < KSRP_MIN_IU_SIZE)
		return ksrp_option_error(complaint, "max_it_iu_size must be 0 or at least %zu",
					 KSRP_MIN_IU_SIZE);
	return 0;
}

/* Revision 10 of the standard has the halves of a port ID the other way round. */
static void ksrp_options_join_id(const struct ksrp_options *options, u8 *id, const void *extension,
				 const void *guid)
{
	bool swapped = options->io_class == SRP_REV10_IB_IO_CLASS;

	memcpy(id, swapped ? guid : extension, KSRP_GUID_SIZE);
	memcpy(id + KSRP_GUID_SIZE, swapped ? extension : guid, KSRP_GUID_SIZE);
}

/* Gives the target's port ID as it goes on the wire. */
void ksrp_options_target_id(const struct ksrp_options *options, u8 id[KSRP_PORT_ID_SIZE])
{
	ksrp_options_join_id(options, id, options->target_id, options->target_id + KSRP_GUID_SIZE);
}

/* Without an i_port_id, makes the one that ib_srp would use on the same port. */
void ksrp_options_derive_id(struct ksrp_options *options, const u8 *gid, __be64 node_guid)
{
	static const u8 topspin[] = { 0x00, 0x05, 0xad }, cisco[] = { 0x00, 0x1b, 0x0d };
	const u8 *vendor = options->target_id + KSRP_GUID_SIZE;

	if (options->has_initiator_id)
		return;

	if (options->topspin_workarounds &&
	    (!memcmp(vendor, topspin, sizeof(topspin)) || !memcmp(vendor, cisco, sizeof(cisco)))) {
		memset(options->initiator_id, 0, KSRP_GUID_SIZE);
		memcpy(options->initiator_id + KSRP_GUID_SIZE, &node_guid, KSRP_GUID_SIZE);
	} else {
		ksrp_options_join_id(options, options->initiator_id, options->initiator_ext,
				     gid + KSRP_GUID_SIZE);
	}
}
