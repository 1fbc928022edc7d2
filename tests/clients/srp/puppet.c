// SPDX-License-Identifier: GPL-2.0-only
/*
 * The puppet is a scripted SRP target for testing kdapl_srp. It has one channel and
 * one disk of fixed content, and on a test's command does what ib_srpt never would.
 *
 * A script is a list of these words. One that is written to the parameter "next"
 * runs in place of serving the next command; one written to "now" runs at once.
 *
 *   serve         answer the command properly
 *   ignore        do nothing
 *   send=HEX      send these bytes
 *   reply=HEX     the same, with the command's tag XORed into their tag field
 *   pad=N         make the next message N bytes long
 *   invalidate    have the next message revoke the command's key
 *   write=OFFSET  write one byte through the command's key
 *   read=OFFSET   read one
 *   old, new      from here on, mean the command before the last, or the last
 *
 * Every IU other than a command is logged.
 */
#define pr_fmt(fmt) "puppet: " fmt

#include <linux/module.h>
#include <linux/slab.h>
#include <scsi/scsi_common.h>
#include <scsi/scsi_proto.h>
#include <scsi/srp.h>

#include <dat2/kdat_linux.h>

#define PORT		5555
#define CREDITS		4
#define RING		16
#define IU_SIZE		512
#define SCRIPT_SIZE	2048
#define DISK_BYTE	0x5a
#define STRAY_BYTE	0xee

static char *adapter;
module_param(adapter, charp, 0444);

static char login[2 * sizeof(struct srp_login_rsp) + 2];
module_param_string(login, login, sizeof(login), 0644);
MODULE_PARM_DESC(login, "Answer to logins, in hex; a refusal if its opcode says so");

static char next[SCRIPT_SIZE];
module_param_string(next, next, sizeof(next), 0644);

static unsigned int repeats;
module_param(repeats, uint, 0644);
MODULE_PARM_DESC(repeats, "For how many further commands the next script runs");

static int abort_code, reset_code;
module_param(abort_code, int, 0644);
MODULE_PARM_DESC(abort_code, "Response code for an abort; -1 for silence");
module_param(reset_code, int, 0644);
MODULE_PARM_DESC(reset_code, "The same for a LUN reset");

static unsigned int logins, commands;
module_param(logins, uint, 0444);
module_param(commands, uint, 0444);

struct command {
	u64 tag;
	bool lun_exists;
	u8 cdb[16];
	DAT_RMR_TRIPLET data;
};

static struct {
	u8 receives[RING][IU_SIZE];
	u8 sends[RING][IU_SIZE];
	u8 disk[8192];
	u8 stray, sink;
} *memory;

/* Upcalls run under the lock of the module's parameters, as "now" does. */
static DAT_IA_HANDLE ia;
static DAT_PZ_HANDLE pz;
static DAT_EVD_HANDLE evd;
static DAT_EP_HANDLE ep;
static DAT_LMR_CONTEXT context;
static struct command last, before_last;
static unsigned int sends, padded_length;
static DAT_RMR_CONTEXT key_to_revoke;

static const DAT_DTO_COOKIE no_cookie;

static void check(DAT_RETURN ret)
{
	if (ret)
		pr_warn("a call gave %#x\n", ret);
}

static DAT_LMR_TRIPLET segment(void *start, size_t length)
{
	return (DAT_LMR_TRIPLET){ (uintptr_t)start, length, context };
}

static void *send_buffer(void)
{
	return memset(memory->sends[sends++ % RING], 0, IU_SIZE);
}

static void send(void *iu, size_t length)
{
	DAT_LMR_TRIPLET source = segment(iu, padded_length ?: length);

	check(dat_ep_post_send_with_invalidate(ep, !!source.segment_length, &source, no_cookie,
					       DAT_COMPLETION_BARRIER_FENCE_FLAG,
					       !!key_to_revoke, key_to_revoke));
	padded_length = 0;
	key_to_revoke = 0;
}

static void post_receive(unsigned int index)
{
	DAT_LMR_TRIPLET sink = segment(memory->receives[index], IU_SIZE);

	check(dat_ep_post_recv(ep, 1, &sink, (DAT_DTO_COOKIE){ .as_index = index }, 0));
}

static struct srp_rsp *new_response(u64 tag, u32 credits)
{
	struct srp_rsp *rsp = send_buffer();

	rsp->opcode = SRP_RSP;
	rsp->tag = tag;
	rsp->req_lim_delta = cpu_to_be32(credits);
	return rsp;
}

/* Returns the number of bytes at @data, or -1 for a command that we do not know. */
static int execute(const struct command *command, u8 **data)
{
	static const u8 inquiry[36] = "\0\0\4\2\37\0\0\2kDAPL   puppet          1   ";
	static const u8 capacity[8] = { 0, 0, 0xff, 0xff, 0, 0, 2, 0 };

	*data = send_buffer();
	switch (command->cdb[0]) {
	case INQUIRY:
		memcpy(*data, inquiry, sizeof(inquiry));
		**data = command->lun_exists ? TYPE_DISK : TYPE_NO_LUN;
		return command->cdb[1] & 1 ? -1 : sizeof(inquiry);
	case READ_CAPACITY:
		memcpy(*data, capacity, sizeof(capacity));
		return sizeof(capacity);
	case READ_10:
		*data = memory->disk;
		return sizeof(memory->disk);
	case TEST_UNIT_READY:
	case WRITE_10:
		return 0;
	default:
		return -1;
	}
}

static void serve(const struct command *command)
{
	struct srp_rsp *rsp = new_response(command->tag, 1);
	size_t sense_length = 0;
	u8 *data;
	int length = execute(command, &data);

	if (length < 0) {
		sense_length = 18;
		scsi_build_sense_buffer(0, rsp->data, ILLEGAL_REQUEST, 0x20, 0);
		rsp->status = SAM_STAT_CHECK_CONDITION;
		rsp->flags = SRP_RSP_FLAG_SNSVALID;
		rsp->sense_data_len = cpu_to_be32(sense_length);
	} else if (length) {
		DAT_LMR_TRIPLET source = segment(data, min_t(u32, length,
							     command->data.segment_length));

		check(dat_ep_post_rdma_write(ep, 1, &source, no_cookie, &command->data, 0));
	}
	send(rsp, sizeof(*rsp) + sense_length);
}

static int send_hex(const char *hex, u64 tag)
{
	size_t length = strlen(hex) / 2;
	struct srp_rsp *iu = send_buffer();

	if (length > IU_SIZE || hex2bin((u8 *)iu, hex, length))
		return -EINVAL;
	iu->tag ^= tag;
	send(iu, length);
	return 0;
}

static int touch(const struct command *command, const char *offset_text, bool write)
{
	DAT_LMR_TRIPLET local = segment(write ? &memory->stray : &memory->sink, 1);
	DAT_RMR_TRIPLET remote = command->data;
	int offset;

	if (kstrtoint(offset_text, 10, &offset))
		return -EINVAL;
	remote.virtual_address += offset;
	remote.segment_length = 1;
	check((write ? dat_ep_post_rdma_write : dat_ep_post_rdma_read)(ep, 1, &local, no_cookie,
								       &remote, 0));
	return 0;
}

static int run(char *script)
{
	const struct command *command = &last;
	char *value;
	int err = 0;

	while (!err && (value = strsep(&script, " "))) {
		const char *word = strsep(&value, "=");

		if (!strcmp(word, "serve"))
			serve(command);
		else if (!strcmp(word, "invalidate"))
			key_to_revoke = command->data.rmr_context;
		else if (!strcmp(word, "old") || !strcmp(word, "new"))
			command = *word == 'o' ? &before_last : &last;
		else if (!value)
			err = strcmp(word, "ignore") ? -EINVAL : 0;
		else if (!strcmp(word, "send") || !strcmp(word, "reply"))
			err = send_hex(value, *word == 'r' ? command->tag : 0);
		else if (!strcmp(word, "write") || !strcmp(word, "read"))
			err = touch(command, value, *word == 'w');
		else if (!strcmp(word, "pad"))
			err = kstrtouint(value, 10, &padded_length);
		else
			err = -EINVAL;
	}
	return err;
}

static int run_now(const char *text, const struct kernel_param *param)
{
	static char script[SCRIPT_SIZE];

	return strscpy(script, text, sizeof(script)) < 0 ? -E2BIG : run(strim(script));
}
module_param_call(now, run_now, NULL, NULL, 0200);

static void take_command(const struct srp_cmd *iu)
{
	const struct srp_direct_buf *buffer = (void *)iu->add_data;
	static char script[SCRIPT_SIZE];

	commands++;
	before_last = last;
	last = (struct command){ .tag = iu->tag, .lun_exists = !iu->lun.scsi_lun[1] };
	memcpy(last.cdb, iu->cdb, sizeof(last.cdb));
	if (iu->buf_fmt)
		last.data = (DAT_RMR_TRIPLET){ be64_to_cpu(buffer->va), be32_to_cpu(buffer->len),
					       be32_to_cpu(buffer->key) };

	if (!*next) {
		serve(&last);
		return;
	}
	strscpy(script, next, sizeof(script));
	if (repeats)
		repeats--;
	else
		*next = '\0';
	WARN_ON(run(strim(script)));
}

static void manage(const struct srp_tsk_mgmt *iu)
{
	bool is_abort = iu->tsk_mgmt_func == SRP_TSK_ABORT_TASK;
	int code = is_abort ? abort_code : reset_code;
	struct srp_rsp *rsp;

	if (is_abort)
		pr_info("abort of %s command\n", iu->task_tag == last.tag ? "the last" : "another");
	else
		pr_info("function %#x for LUN %u\n", iu->tsk_mgmt_func, iu->lun.scsi_lun[1]);
	if (code < 0)
		return;

	/* The command that was ignored gives up its credit too. */
	rsp = new_response(iu->tag, code ? 1 : 2);
	rsp->flags = SRP_RSP_FLAG_RSPVALID;
	rsp->resp_data_len = cpu_to_be32(4);
	rsp->data[3] = code;
	send(rsp, sizeof(*rsp) + 4);
}

static void transfer_ended(const DAT_DTO_COMPLETION_EVENT_DATA *dto)
{
	u8 *iu = memory->receives[dto->user_cookie.as_index];

	if (dto->ep_handle != ep || dto->status != DAT_DTO_SUCCESS)
		return;
	if (dto->operation == DAT_DTO_RDMA_READ)
		pr_info("read %#x\n", memory->sink);
	if (dto->operation != DAT_DTO_RECEIVE)
		return;

	if (*iu == SRP_CMD)
		take_command((void *)iu);
	else if (*iu == SRP_TSK_MGMT)
		manage((void *)iu);
	else
		pr_info("got %*phN\n", (int)dto->transfered_length, iu);
	post_receive(dto->user_cookie.as_index);
}

static void accept(DAT_CR_HANDLE cr, void *answer, size_t length)
{
	static const DAT_EP_ATTR attr = {
		.max_message_size = IU_SIZE,
		.max_rdma_size = sizeof(memory->disk),
		.max_recv_dtos = RING,
		.max_request_dtos = 2 * RING,
		.max_recv_iov = 1,
		.max_request_iov = 1,
		.max_rdma_read_out = 1,
		.max_rdma_read_iov = 1,
		.max_rdma_write_iov = 1,
	};
	int i;

	logins++;
	if (ep)
		check(dat_ep_free(ep));
	check(dat_ep_create(ia, pz, evd, evd, evd, &attr, &ep));
	for (i = 0; i < RING; i++)
		post_receive(i);
	check(dat_cr_accept(cr, ep, length, answer));
}

static void login_requested(DAT_CR_HANDLE cr)
{
	struct srp_login_rej one_only = {
		.opcode = SRP_LOGIN_REJ,
		.reason = cpu_to_be32(SRP_LOGIN_REJ_MULTI_CHANNEL_UNSUPPORTED),
	};
	struct srp_login_rsp answer = {
		.opcode = SRP_LOGIN_RSP,
		.req_lim_delta = cpu_to_be32(CREDITS),
		.max_it_iu_len = cpu_to_be32(IU_SIZE),
		.max_ti_iu_len = cpu_to_be32(256),
		.buf_fmt = cpu_to_be16(SRP_BUF_FORMAT_DIRECT),
	};
	size_t length = min(strlen(login) / 2, sizeof(answer));
	struct srp_login_req_rdma *request;
	DAT_CR_PARAM param;

	check(dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
	request = param.private_data;
	WARN_ON(hex2bin((u8 *)&answer, login, length));
	length = length ?: sizeof(answer);

	if (request->req_flags & SRP_MULTICHAN_MULTI)
		check(dat_cr_reject(cr, sizeof(one_only), &one_only));
	else if (answer.opcode == SRP_LOGIN_REJ)
		check(dat_cr_reject(cr, length, &answer));
	else
		accept(cr, &answer, length);
}

static void upcall(void *instance, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	kernel_param_lock(THIS_MODULE);
	if (event->event_number == DAT_CONNECTION_REQUEST_EVENT)
		login_requested(event->event_data.cr_arrival_event_data.cr_handle);
	else if (event->event_number == DAT_DTO_COMPLETION_EVENT)
		transfer_ended(&event->event_data.dto_completion_event_data);
	kernel_param_unlock(THIS_MODULE);
}

static DAT_RETURN listen(void)
{
	const DAT_UPCALL_OBJECT handler = { .upcall_func = upcall };
	DAT_LMR_HANDLE lmr;
	DAT_PSP_HANDLE psp;

	/* The sink of a Read needs remote rights on iWARP. */
	return dat_pz_create(ia, &pz) ?:
	       dat_lmr_kcreate(ia, DAT_MEM_TYPE_VIRTUAL,
			       (DAT_REGION_DESCRIPTION){ .for_va = memory }, sizeof(*memory), pz,
			       DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, DAT_MEM_OPTIMIZE_DONT_CARE,
			       &lmr, &context, NULL, NULL, NULL) ?:
	       dat_evd_kcreate_ex(ia, 8 * RING, DAT_UPCALL_SINGLE_INSTANCE, &handler,
				  DAT_EVD_CR_FLAG | DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG,
				  DAT_EVD_CONTEXT_PROCESS, DAT_COMP_VECTOR_ANY, &evd) ?:
	       dat_psp_create(ia, PORT, evd, DAT_PSP_CONSUMER_FLAG, &psp);
}

static void puppet_exit(void)
{
	dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG);
	kfree(memory);
}
module_exit(puppet_exit);

static int __init puppet_init(void)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_RETURN ret;

	memory = kzalloc(sizeof(*memory), GFP_KERNEL);
	if (!memory)
		return -ENOMEM;
	memset(memory->disk, DISK_BYTE, sizeof(memory->disk));
	memory->stray = STRAY_BYTE;

	ret = dat_ia_open(adapter, 8, &async_evd, &ia) ?: listen();
	if (ret)
		puppet_exit();
	return dat_to_errno(ret);
}
module_init(puppet_init);

MODULE_DESCRIPTION("Scripted SRP target for testing kdapl_srp");
MODULE_LICENSE("GPL");
