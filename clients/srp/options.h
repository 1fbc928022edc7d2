/* SPDX-License-Identifier: GPL-2.0-only */
/* The words that are written to add_target, and the module parameters behind them. */
#ifndef KSRP_OPTIONS_H
#define KSRP_OPTIONS_H

#include <linux/socket.h>

#include "wire.h"

#define KSRP_GUID_SIZE		8
#define KSRP_COMPLAINT_SIZE	256

struct net;

/**
 * struct ksrp_options - which target to reach, and how
 * @target_id: id_ext, then ioc_guid
 * @initiator_id: i_port_id, as it goes on the wire
 * @has_initiator_id: whether that was given
 * @initiator_ext: half of the default port ID
 * @topspin_workarounds: such targets get the port ID that they need
 * @io_class: %SRP_REV10_IB_IO_CLASS for a target that has the halves of IDs swapped
 * @dest: the target's address and port
 * @src: our address and port; of family %AF_UNSPEC to let routing choose
 * @ch_count: most channels to open; 0 for one on each completion vector
 * @comp_vector: the first channel's vector
 * @queue_size: most commands on a channel
 * @max_cmd_per_lun: the queue depth that a logical unit starts with; 0 for no limit
 * @target_can_queue: most commands at the target; 0 for no limit
 * @max_sect: most sectors in a command
 * @sg_tablesize: most segments in a command; 0 for as many as @max_sect can need
 * @cmd_sg_entries: most descriptors in a command
 * @allow_ext_sg: lifts that limit
 * @tl_retry_count: retransmissions after which the connection breaks
 * @max_it_iu_size: longest IU that we may send; 0 for what the target allows
 * @max_imm_data: most bytes of data inside a command; 0 for none
 */
struct ksrp_options {
	u8 target_id[KSRP_PORT_ID_SIZE];
	u8 initiator_id[KSRP_PORT_ID_SIZE];
	bool has_initiator_id;
	u8 initiator_ext[KSRP_GUID_SIZE];
	bool topspin_workarounds;
	u16 io_class;
	struct sockaddr_storage dest;
	struct sockaddr_storage src;
	unsigned int ch_count;
	unsigned int comp_vector;
	unsigned int queue_size;
	unsigned int max_cmd_per_lun;
	unsigned int target_can_queue;
	unsigned int max_sect;
	unsigned int sg_tablesize;
	unsigned int cmd_sg_entries;
	unsigned int allow_ext_sg;
	unsigned int tl_retry_count;
	unsigned int max_it_iu_size;
	unsigned int max_imm_data;
};

/* params.c. The timers are in seconds, or negative for off. */
extern int ksrp_reconnect_delay, ksrp_fast_io_fail_tmo, ksrp_dev_loss_tmo;
void ksrp_options_init(struct ksrp_options *options);

/* options.c. Returns 0, or -EINVAL with one printable line in @complaint. */
int ksrp_parse_options(struct net *net, const char *text, struct ksrp_options *options,
		       char complaint[KSRP_COMPLAINT_SIZE]);
void ksrp_options_derive_id(struct ksrp_options *options, const u8 *gid, __be64 node_guid);
void ksrp_options_target_id(const struct ksrp_options *options, u8 id[KSRP_PORT_ID_SIZE]);

#endif /* KSRP_OPTIONS_H */
