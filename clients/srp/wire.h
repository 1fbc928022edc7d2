/* SPDX-License-Identifier: GPL-2.0-only */
/* SRP's information units (IUs): making ours, and checking the target's. */
#ifndef KSRP_WIRE_H
#define KSRP_WIRE_H

#include <linux/dma-direction.h>
#include <linux/sizes.h>
#include <scsi/srp.h>

#include <dat2/kdat.h>

#define KSRP_PORT_ID_SIZE	16

/* Room for the longest IU of a target: a response with 252 bytes of sense. */
#define KSRP_RECEIVE_SIZE	384

/* A command with one descriptor */
#define KSRP_MIN_IU_SIZE	(sizeof(struct srp_cmd) + sizeof(struct srp_direct_buf))

/* As many as fit into an IU of the length that we ask for */
#define KSRP_MAX_DESCRIPTORS	19

#define KSRP_MAX_IMMEDIATE	SZ_64K

/* An IU of ours. Immediate data follows from the command's own pages. */
union ksrp_iu {
	struct srp_cmd command;
	struct srp_tsk_mgmt management;
	struct srp_cred_rsp answer;
	u8 room[KSRP_RECEIVE_SIZE];
};

/**
 * struct ksrp_terms - what we ask for at login
 * @initiator_id: our port ID
 * @target_id: the target's
 * @max_iu: longest IU that we will send, at least %KSRP_MIN_IU_SIZE
 * @max_immediate: most bytes of data that we will put inside a command
 */
struct ksrp_terms {
	u8 initiator_id[KSRP_PORT_ID_SIZE];
	u8 target_id[KSRP_PORT_ID_SIZE];
	u32 max_iu;
	u32 max_immediate;
};

/**
 * struct ksrp_login_rsp - what the target allows a channel at login
 * @credits: requests that may be sent before it grants more
 * @max_immediate: most bytes of data inside a command; 0 if it takes none
 * @max_descriptors: most keys that a command may name
 */
struct ksrp_login_rsp {
	s32 credits;
	u32 max_immediate;
	u32 max_descriptors;
};

/**
 * struct ksrp_message - an IU from the target, whose lengths have been checked
 * @opcode: %SRP_RSP, %SRP_CRED_REQ, %SRP_AER_REQ or %SRP_T_LOGOUT
 * @status: a response's SCSI status
 * @has_code: whether a response has @code
 * @code: the result of task management, or a complaint about the request
 * @credits: change to the request limit
 * @tag: names the request that is answered, or that wants an answer
 * @unsent: bytes of a response's data-out buffer that the target left
 * @unfilled: the same for the data-in buffer
 * @reason: why the target logs us out
 * @lun: the logical unit of an asynchronous event
 * @sense: points into the IU
 * @sense_length: bytes at @sense
 */
struct ksrp_message {
	u8 opcode;
	u8 status;
	bool has_code;
	u8 code;
	s32 credits;
	u64 tag;
	u32 unsent;
	u32 unfilled;
	u32 reason;
	struct scsi_lun lun;
	const u8 *sense;
	u32 sense_length;
};

void ksrp_encode_login(struct srp_login_req_rdma *login, const struct ksrp_terms *terms,
		       bool first_channel);

/* These return the IU's length. The two for data extend a command. */
u32 ksrp_encode_command(union ksrp_iu *iu, u64 tag, const struct scsi_lun *lun,
			const u8 *cdb, size_t cdb_length);
u32 ksrp_encode_buffer(union ksrp_iu *iu, enum dma_data_direction direction,
		       const DAT_RMR_TRIPLET *pieces, unsigned int count);
u32 ksrp_encode_immediate(union ksrp_iu *iu, u32 length);
u32 ksrp_encode_management(union ksrp_iu *iu, u64 tag, const struct scsi_lun *lun,
			   u8 function, u64 task_tag);
u32 ksrp_encode_answer(union ksrp_iu *iu, const struct ksrp_message *request);

/* These return a negative errno and name its @cause. A refusal always does. */
int ksrp_decode_login_rsp(const void *data, size_t length, const struct ksrp_terms *terms,
			  struct ksrp_login_rsp *login_rsp, const char **cause);
int ksrp_decode_login_rej(const void *data, size_t length, const char **cause);
int ksrp_decode(const void *data, size_t length, struct ksrp_message *message,
		const char **cause);

#endif /* KSRP_WIRE_H */
