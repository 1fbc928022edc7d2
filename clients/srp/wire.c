// SPDX-License-Identifier: GPL-2.0-only
/*
 * Nothing here keeps state or trusts its input. Tags are opaque to the side
 * that echoes them, so they stay in host byte order.
 */
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "wire.h"

#define IMMEDIATE_OFFSET	(sizeof(struct srp_cmd) + sizeof(struct srp_imm_buf))
#define TABLE_OFFSET		(sizeof(struct srp_cmd) + sizeof(struct srp_indirect_buf))

static_assert(TABLE_OFFSET + KSRP_MAX_DESCRIPTORS * sizeof(struct srp_direct_buf) <=
	      sizeof(union ksrp_iu));

/* Response data is three reserved bytes and a code. */
#define RESPONSE_DATA_SIZE	4

/* The format of a data-out descriptor takes the upper half of its byte. */
#define DATA_OUT(format)	((format) << 4)

void ksrp_encode_login(struct srp_login_req_rdma *login, const struct ksrp_terms *terms,
		       bool first_channel)
{
	/*
	 * Targets mirror the requested length as the limit of their own IUs, so
	 * ask for no more than a receive holds. They may still grant more. The
	 * first channel evicts those that the target kept of an earlier session.
	 */
	*login = (struct srp_login_req_rdma){
		.opcode = SRP_LOGIN_REQ,
		.req_it_iu_len = cpu_to_be32(min_t(u32, terms->max_iu, KSRP_RECEIVE_SIZE)),
		.req_buf_fmt = cpu_to_be16(SRP_BUF_FORMAT_DIRECT | SRP_BUF_FORMAT_INDIRECT),
		.req_flags = (terms->max_immediate ? SRP_IMMED_REQUESTED : 0) |
			     (first_channel ? SRP_MULTICHAN_SINGLE : SRP_MULTICHAN_MULTI),
		.imm_data_offset = cpu_to_be16(IMMEDIATE_OFFSET),
	};
	memcpy(login->initiator_port_id, terms->initiator_id, KSRP_PORT_ID_SIZE);
	memcpy(login->target_port_id, terms->target_id, KSRP_PORT_ID_SIZE);
}

u32 ksrp_encode_command(union ksrp_iu *iu, u64 tag, const struct scsi_lun *lun,
			const u8 *cdb, size_t cdb_length)
{
	struct srp_cmd *command = &iu->command;

	*command = (struct srp_cmd){ .opcode = SRP_CMD, .tag = tag, .lun = *lun };
	memcpy(command->cdb, cdb, min(cdb_length, sizeof(command->cdb)));
	return sizeof(*command);
}

static void ksrp_encode_descriptor(struct srp_direct_buf *descriptor, const DAT_RMR_TRIPLET *piece)
{
	descriptor->va = cpu_to_be64(piece->virtual_address);
	descriptor->key = cpu_to_be32(piece->rmr_context);
	descriptor->len = cpu_to_be32(piece->segment_length);
}

/* The whole table is in the IU, so the target has no need to fetch it, and no key to it. */
static u32 ksrp_encode_table(struct srp_indirect_buf *buffer, const DAT_RMR_TRIPLET *pieces,
			     unsigned int count)
{
	u32 size = count * sizeof(struct srp_direct_buf), total = 0;
	unsigned int i;

	for (i = 0; i < count; i++) {
		ksrp_encode_descriptor(&buffer->desc_list[i], &pieces[i]);
		total += pieces[i].segment_length;
	}
	buffer->table_desc = (struct srp_direct_buf){ .len = cpu_to_be32(size) };
	buffer->len = cpu_to_be32(total);
	return TABLE_OFFSET + size;
}

u32 ksrp_encode_buffer(union ksrp_iu *iu, enum dma_data_direction direction,
		       const DAT_RMR_TRIPLET *pieces, unsigned int count)
{
	u8 format = count == 1 ? SRP_DATA_DESC_DIRECT : SRP_DATA_DESC_INDIRECT;
	void *buffer = &iu->room[sizeof(iu->command)];

	iu->command.buf_fmt = direction == DMA_TO_DEVICE ? DATA_OUT(format) : format;
	if (likely(count == 1)) {
		ksrp_encode_descriptor(buffer, pieces);
		return KSRP_MIN_IU_SIZE;
	}

	if (direction == DMA_TO_DEVICE)
		iu->command.data_out_desc_cnt = count;
	else
		iu->command.data_in_desc_cnt = count;
	return ksrp_encode_table(buffer, pieces, count);
}

u32 ksrp_encode_immediate(union ksrp_iu *iu, u32 length)
{
	struct srp_imm_buf *buffer = (void *)&iu->room[sizeof(iu->command)];

	iu->command.buf_fmt = DATA_OUT(SRP_DATA_DESC_IMM);
	buffer->len = cpu_to_be32(length);
	return IMMEDIATE_OFFSET;
}

u32 ksrp_encode_management(union ksrp_iu *iu, u64 tag, const struct scsi_lun *lun,
			   u8 function, u64 task_tag)
{
	iu->management = (struct srp_tsk_mgmt){
		.opcode = SRP_TSK_MGMT,
		.tag = tag,
		.lun = *lun,
		.tsk_mgmt_func = function,
		.task_tag = task_tag,
	};
	return sizeof(iu->management);
}

/* The answers to both of the target's requests have one layout. */
u32 ksrp_encode_answer(union ksrp_iu *iu, const struct ksrp_message *request)
{
	iu->answer = (struct srp_cred_rsp){
		.opcode = request->opcode == SRP_CRED_REQ ? SRP_CRED_RSP : SRP_AER_RSP,
		.tag = request->tag,
	};
	return sizeof(iu->answer);
}

static int ksrp_malformed(const char **cause, const char *text)
{
	*cause = text;
	return -EPROTO;
}

int ksrp_decode_login_rsp(const void *data, size_t length, const struct ksrp_terms *terms,
			  struct ksrp_login_rsp *login_rsp, const char **cause)
{
	const struct srp_login_rsp *rsp = data;
	u32 max_iu;

	if (length < sizeof(*rsp) || rsp->opcode != SRP_LOGIN_RSP)
		return ksrp_malformed(cause, "the peer is no SRP target");

	max_iu = min(be32_to_cpu(rsp->max_it_iu_len), terms->max_iu);
	if (max_iu < KSRP_MIN_IU_SIZE)
		return ksrp_malformed(cause, "the target allows no room for a command");
	if (!(be16_to_cpu(rsp->buf_fmt) & SRP_BUF_FORMAT_DIRECT))
		return ksrp_malformed(cause, "the target takes no direct descriptors");

	/* One credit is for a command, and one for aborting it. */
	login_rsp->credits = be32_to_cpu(rsp->req_lim_delta);
	if (login_rsp->credits < 2)
		return ksrp_malformed(cause, "the target grants fewer than two requests");

	login_rsp->max_immediate = 0;
	if (rsp->rsp_flags & SRP_LOGIN_RSP_IMMED_SUPP)
		login_rsp->max_immediate = min_t(u32, max_iu - IMMEDIATE_OFFSET,
						 terms->max_immediate);

	login_rsp->max_descriptors = 1;
	if (be16_to_cpu(rsp->buf_fmt) & SRP_BUF_FORMAT_INDIRECT && max_iu > TABLE_OFFSET)
		login_rsp->max_descriptors =
			clamp_t(u32, (max_iu - TABLE_OFFSET) / sizeof(struct srp_direct_buf), 1,
				KSRP_MAX_DESCRIPTORS);
	return 0;
}

int ksrp_decode_login_rej(const void *data, size_t length, const char **cause)
{
	const struct srp_login_rej *rej = data;

	if (length < sizeof(*rej) || rej->opcode != SRP_LOGIN_REJ) {
		*cause = "no SRP target listens there";
		return -ECONNREFUSED;
	}

	/* The protocol has no reason for a missing ACL or a disabled port: see ib_srpt. */
	switch (be32_to_cpu(rej->reason)) {
	case SRP_LOGIN_REJ_CHANNEL_LIMIT_REACHED:
		*cause = "the target has no ACL for this i_port_id, or no free channel";
		return -EACCES;
	case SRP_LOGIN_REJ_INSUFFICIENT_RESOURCES:
		*cause = "the target's port is disabled or out of resources";
		return -EBUSY;
	case SRP_LOGIN_REJ_UNABLE_ASSOCIATE_CHANNEL:
		*cause = "the target has another id_ext or ioc_guid";
		return -ENXIO;
	case SRP_LOGIN_REJ_REQ_IT_IU_LENGTH_TOO_LARGE:
		*cause = "the target refuses our message size";
		return -EMSGSIZE;
	case SRP_LOGIN_REJ_UNSUPPORTED_DESCRIPTOR_FMT:
		*cause = "the target refuses our descriptor formats";
		return -EOPNOTSUPP;
	case SRP_LOGIN_REJ_MULTI_CHANNEL_UNSUPPORTED:
		*cause = "the target takes only one channel";
		return -EOPNOTSUPP;
	default:
		*cause = "the target refuses the login";
		return -ECONNREFUSED;
	}
}

/* Each length and count means something only under its flag. */
static int ksrp_decode_response(const struct srp_rsp *rsp, size_t length,
				struct ksrp_message *message, const char **cause)
{
	u32 skip = 0;

	if (length < sizeof(*rsp))
		return ksrp_malformed(cause, "a response is cut short");
	length -= sizeof(*rsp);

	message->tag = rsp->tag;
	message->credits = be32_to_cpu(rsp->req_lim_delta);
	message->status = rsp->status;
	if (rsp->flags & SRP_RSP_FLAG_DOUNDER)
		message->unsent = be32_to_cpu(rsp->data_out_res_cnt);
	if (rsp->flags & SRP_RSP_FLAG_DIUNDER)
		message->unfilled = be32_to_cpu(rsp->data_in_res_cnt);

	if (rsp->flags & SRP_RSP_FLAG_RSPVALID) {
		skip = be32_to_cpu(rsp->resp_data_len);
		if (skip < RESPONSE_DATA_SIZE || skip > length)
			return ksrp_malformed(cause, "response data has a wrong length");
		message->has_code = true;
		message->code = rsp->data[RESPONSE_DATA_SIZE - 1];
	}
	if (rsp->flags & SRP_RSP_FLAG_SNSVALID) {
		message->sense = rsp->data + skip;
		message->sense_length = be32_to_cpu(rsp->sense_data_len);
		if (message->sense_length > length - skip)
			return ksrp_malformed(cause, "sense data runs past its message");
	}
	return 0;
}

static int ksrp_decode_credit(const struct srp_cred_req *req, size_t length,
			      struct ksrp_message *message, const char **cause)
{
	if (length < sizeof(*req))
		return ksrp_malformed(cause, "a credit request is cut short");

	message->tag = req->tag;
	message->credits = be32_to_cpu(req->req_lim_delta);
	return 0;
}

static int ksrp_decode_event(const struct srp_aer_req *req, size_t length,
			     struct ksrp_message *message, const char **cause)
{
	if (length < sizeof(*req))
		return ksrp_malformed(cause, "an asynchronous event is cut short");

	message->tag = req->tag;
	message->credits = be32_to_cpu(req->req_lim_delta);
	message->lun = req->lun;
	message->sense = req->sense_data;
	message->sense_length = be32_to_cpu(req->sense_data_len);
	if (message->sense_length > length - sizeof(*req))
		return ksrp_malformed(cause, "sense data runs past its message");
	return 0;
}

static int ksrp_decode_logout(const struct srp_t_logout *logout, size_t length,
			      struct ksrp_message *message, const char **cause)
{
	if (length < sizeof(*logout))
		return ksrp_malformed(cause, "a logout is cut short");

	message->reason = be32_to_cpu(logout->reason);
	return 0;
}

int ksrp_decode(const void *data, size_t length, struct ksrp_message *message,
		const char **cause)
{
	if (!length)
		return ksrp_malformed(cause, "a message is empty");

	*message = (struct ksrp_message){ .opcode = *(const u8 *)data };
	switch (message->opcode) {
	case SRP_RSP:
		return ksrp_decode_response(data, length, message, cause);
	case SRP_CRED_REQ:
		return ksrp_decode_credit(data, length, message, cause);
	case SRP_AER_REQ:
		return ksrp_decode_event(data, length, message, cause);
	case SRP_T_LOGOUT:
		return ksrp_decode_logout(data, length, message, cause);
	default:
		return ksrp_malformed(cause, "a message has an unknown opcode");
	}
}
