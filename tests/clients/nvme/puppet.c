// SPDX-License-Identifier: GPL-2.0-only
/*
 * An NVMe/RDMA target that misbehaves on request. It serves one command at a time on each queue.
 * A read of namespace 1 gives its byte offset, over and over, and a write is dropped. Namespace 2
 * has protection information.
 */

#include <linux/delay.h>
#include <linux/in.h>
#include <linux/module.h>
#include <linux/nvme.h>
#include <linux/nvme-rdma.h>
#include <linux/prandom.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include <dat2/kdat_linux.h>

#define NQN		"nqn.2026-01.org.example:puppet"
#define ENTRIES		32
#define MAX_DATA	SZ_8K
#define CAPSULE_DATA	SZ_4K
#define DO_NOT_RETRY	0x4000

static char trick[16];
module_param_string(trick, trick, sizeof(trick), 0644);
MODULE_PARM_DESC(trick, "What to do to the next read or write that has a key; then cleared");

static uint breaches, mutants, mutate_every, queues = 64, entries = ENTRIES;
module_param(breaches, uint, 0444);
MODULE_PARM_DESC(breaches, "Forbidden accesses that the host has allowed");
module_param(mutants, uint, 0444);
MODULE_PARM_DESC(mutants, "Completions that were mutated");
module_param(mutate_every, uint, 0644);
MODULE_PARM_DESC(mutate_every, "Mutate one in so many completions of reads");
module_param(queues, uint, 0644);
MODULE_PARM_DESC(queues, "The I/O queues to grant");
module_param(entries, uint, 0644);
MODULE_PARM_DESC(entries, "The most entries of a queue");

static bool invalidates = true, refuses;
module_param(invalidates, bool, 0644);
MODULE_PARM_DESC(invalidates, "Whether a completion invalidates its command's key");
module_param(refuses, bool, 0644);
MODULE_PARM_DESC(refuses, "Whether connections are rejected for lack of resources");

static ulong seed = 4420;
module_param(seed, ulong, 0);
MODULE_PARM_DESC(seed, "Seed of the mutations");

struct capsule {
	struct nvme_command command;
	u8 data[CAPSULE_DATA];
};

struct connection {
	struct list_head link;
	DAT_EP_HANDLE ep;
	DAT_EVD_HANDLE requests;
	DAT_LMR_CONTEXT context;
	/* The key of a command that a trick has dealt with, for its second half */
	DAT_RMR_TRIPLET kept;
	struct {
		struct capsule capsules[ENTRIES];
		struct nvme_completion answer[2];
		u8 data[MAX_DATA];
	} memory;
};

static DAT_LISTENER_HANDLE listener;
static DAT_IA_HANDLE adapter;
static LIST_HEAD(connections);
static struct rnd_state dice;
static u32 configuration;

static DAT_LMR_TRIPLET local(struct connection *conn, void *data, u32 length)
{
	return (DAT_LMR_TRIPLET){ (uintptr_t)data, length, conn->context };
}

static bool succeeds(struct connection *conn, DAT_RETURN posted)
{
	DAT_EVENT event;
	DAT_RETURN ret;

	if (posted)
		return false;
	while (DAT_GET_TYPE(ret = dat_evd_dequeue(conn->requests, &event)) == DAT_QUEUE_EMPTY)
		usleep_range(100, 200);
	return !ret && event.event_data.dto_completion_event_data.status == DAT_DTO_SUCCESS;
}

static bool move(struct connection *conn, DAT_RMR_TRIPLET remote, bool to_host)
{
	DAT_LMR_TRIPLET data = local(conn, conn->memory.data, remote.segment_length);
	DAT_DTO_COOKIE cookie = {};

	if (to_host)
		return succeeds(conn,
				dat_ep_post_rdma_write(conn->ep, 1, &data, cookie, &remote, 0));
	return succeeds(conn, dat_ep_post_rdma_read(conn->ep, 1, &data, cookie, &remote, 0));
}

/* On iWARP a Write succeeds before the host has seen it. */
static void trespass(struct connection *conn, DAT_RMR_TRIPLET remote, bool to_host)
{
	DAT_EP_STATE state;

	memset(conn->memory.data, 0xbd, MAX_DATA);
	if (!move(conn, remote, to_host))
		return;
	msleep(1000);
	if (!dat_ep_get_status(conn->ep, &state, NULL, NULL) && state == DAT_EP_STATE_CONNECTED)
		breaches++;
}

static void answer(struct connection *conn, u32 length, DAT_RMR_CONTEXT key)
{
	DAT_LMR_TRIPLET segment = local(conn, conn->memory.answer, length);

	succeeds(conn, dat_ep_post_send_with_invalidate(conn->ep, 1, &segment, (DAT_DTO_COOKIE){},
							0, key != 0, key));
}

static u16 identify(const struct nvme_identify *command, void *data)
{
	struct nvme_id_ctrl *ctrl = data;
	struct nvme_id_ns *ns = data;

	switch (command->cns) {
	case NVME_ID_CNS_CTRL:
		strscpy(ctrl->subnqn, NQN, sizeof(ctrl->subnqn));
		ctrl->cntlid = cpu_to_le16(1);
		ctrl->ver = cpu_to_le32(NVME_VS(1, 3, 0));
		ctrl->mdts = ilog2(MAX_DATA / SZ_4K);
		ctrl->kas = cpu_to_le16(10);
		ctrl->nn = cpu_to_le32(2);
		ctrl->maxcmd = cpu_to_le16(entries);
		ctrl->sgls = cpu_to_le32(BIT(0) | BIT(2) | BIT(20));
		ctrl->ioccsz = cpu_to_le32(sizeof(struct capsule) / 16);
		ctrl->iorcsz = cpu_to_le32(1);
		return 0;
	case NVME_ID_CNS_NS:
		ns->nsze = cpu_to_le64(SZ_16M / SZ_4K);
		ns->ncap = ns->nsze;
		ns->lbaf[0].ds = ilog2(SZ_4K);
		ns->lbaf[1] = (struct nvme_lbaf){ .ms = cpu_to_le16(8), .ds = ilog2(SZ_4K) };
		ns->nlbaf = 1;
		if (le32_to_cpu(command->nsid) == 2) {
			ns->flbas = 1 | NVME_NS_FLBAS_META_EXT;
			ns->dps = NVME_NS_DPS_PI_TYPE1;
		}
		return 0;
	case NVME_ID_CNS_NS_ACTIVE_LIST:
		((__le32 *)data)[0] = cpu_to_le32(1);
		((__le32 *)data)[1] = cpu_to_le32(2);
		return 0;
	case NVME_ID_CNS_NS_DESC_LIST:
		return 0;
	}
	return NVME_SC_INVALID_FIELD | DO_NOT_RETRY;
}

static u64 run_fabrics(const struct nvme_command *command)
{
	if (command->fabrics.fctype == nvme_fabrics_type_connect)
		return 1;
	if (command->fabrics.fctype == nvme_fabrics_type_property_set) {
		configuration = le64_to_cpu(command->prop_set.value);
		return 0;
	}
	switch (le32_to_cpu(command->prop_get.offset)) {
	case NVME_REG_CAP:
		return (entries - 1) | 15 << 24 | BIT_ULL(37);
	case NVME_REG_VS:
		return NVME_VS(1, 3, 0);
	case NVME_REG_CC:
		return configuration;
	case NVME_REG_CSTS:
		return (configuration & NVME_CC_ENABLE) |
		       (configuration & NVME_CC_SHN_MASK ? NVME_CSTS_SHST_CMPLT : 0);
	}
	return 0;
}

static bool tricked(const char *name)
{
	return sysfs_streq(trick, name) && xchg(&trick[0], 0);
}

static void mutate(struct connection *conn, u32 *length)
{
	u32 value = prandom_u32_state(&dice);
	u8 *bytes = (u8 *)conn->memory.answer;

	mutants++;
	if (value % 8 == 0)
		*length = (value >> 8) % sizeof(conn->memory.answer);
	else if (value % 2)
		conn->memory.answer->command_id ^= BIT((value >> 8) % 16);
	else
		bytes[(value >> 8) % *length] = value >> 16;
}

/* The data has been moved. */
static void answer_io(struct connection *conn, DAT_RMR_TRIPLET remote, bool reads)
{
	u32 length = sizeof(*conn->memory.answer), every = READ_ONCE(mutate_every);
	DAT_RMR_CONTEXT key = invalidates ? remote.rmr_context : 0;
	DAT_RMR_TRIPLET outside = { remote.virtual_address, 1, remote.rmr_context };
	DAT_RMR_TRIPLET kept = conn->kept;

	conn->kept = (DAT_RMR_TRIPLET){};
	if (tricked("silence"))
		return;
	if (tricked("direction")) {
		trespass(conn, remote, !reads);
	} else if (tricked("before")) {
		outside.virtual_address--;
		trespass(conn, outside, reads);
	} else if (tricked("beyond")) {
		outside.virtual_address += remote.segment_length;
		trespass(conn, outside, reads);
	} else if (kept.segment_length && tricked("afterwards")) {
		trespass(conn, kept, reads);
	} else if (kept.segment_length && tricked("other key")) {
		key = kept.rmr_context;
	} else if (sysfs_streq(trick, "afterwards")) {
		conn->kept = remote;
		key = 0;
	} else if (sysfs_streq(trick, "other key")) {
		conn->kept = remote;
		return;
	} else if (tricked("twice")) {
		answer(conn, length, key);
		key = 0;
	} else if (tricked("no slot")) {
		conn->memory.answer->command_id = U16_MAX;
	} else if (tricked("old use")) {
		conn->memory.answer->command_id ^= BIT(15);
	} else if (tricked("short")) {
		length--;
	} else if (tricked("long")) {
		length++;
	} else if (reads && every && !(prandom_u32_state(&dice) % every)) {
		mutate(conn, &length);
	}
	answer(conn, length, key);
}

static void serve(struct connection *conn, const struct nvme_command *command)
{
	const u64 descriptor = le64_to_cpu(command->common.dptr.prp2);
	bool keyed = descriptor >> 60 == NVME_KEY_SGL_FMT_DATA_DESC;
	DAT_RMR_TRIPLET remote = { le64_to_cpu(command->common.dptr.prp1),
				   keyed ? descriptor & GENMASK(23, 0) : 0, descriptor >> 24 };
	u8 opcode = command->common.opcode;
	bool admin = opcode != nvme_cmd_flush && opcode != nvme_cmd_write &&
		     (opcode != nvme_cmd_read || le32_to_cpu(command->common.nsid) != 1);
	bool reads = !nvme_is_write((struct nvme_command *)command);
	u64 result = 0;
	u16 status = 0;

	memset(conn->memory.data, 0, MAX_DATA);
	if (remote.segment_length > MAX_DATA)
		status = NVME_SC_INVALID_FIELD | DO_NOT_RETRY;
	else if (!admin)
		memset64((u64 *)conn->memory.data,
			 (__force u64)cpu_to_le64(le64_to_cpu(command->rw.slba) * SZ_4K),
			 MAX_DATA / sizeof(u64));
	else if (opcode == nvme_fabrics_command)
		result = run_fabrics(command);
	else if (opcode == nvme_admin_identify)
		status = identify(&command->identify, conn->memory.data);
	else if (opcode == nvme_admin_set_features)
		result = (queues - 1) * 0x10001;
	else if (opcode != nvme_admin_keep_alive)
		status = NVME_SC_INVALID_OPCODE | DO_NOT_RETRY;

	if (!status && remote.segment_length && !move(conn, remote, reads))
		return;
	*conn->memory.answer = (struct nvme_completion){
		.result.u64 = cpu_to_le64(result),
		.command_id = command->common.command_id,
		.status = cpu_to_le16(status << 1),
	};
	if (!admin && remote.segment_length)
		answer_io(conn, remote, reads);
	else
		answer(conn, sizeof(*conn->memory.answer), 0);
}

static DAT_RETURN post_receive(struct connection *conn, struct capsule *capsule)
{
	DAT_LMR_TRIPLET segment = local(conn, capsule, sizeof(*capsule));

	return dat_ep_post_recv(conn->ep, 1, &segment, (DAT_DTO_COOKIE){ .as_ptr = capsule }, 0);
}

static void connection_upcall(void *instance, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *dto = &event->event_data.dto_completion_event_data;
	struct capsule *capsule = dto->user_cookie.as_ptr;
	struct nvme_command command;

	if (event->event_number != DAT_DTO_COMPLETION_EVENT || dto->status != DAT_DTO_SUCCESS)
		return;
	command = capsule->command;
	post_receive(instance, capsule);
	serve(instance, &command);
}

static DAT_RETURN accept(struct connection *conn, DAT_CR_HANDLE cr)
{
	DAT_UPCALL_OBJECT handler = { conn, connection_upcall };
	DAT_REGION_DESCRIPTION region = { .for_va = &conn->memory };
	struct nvme_rdma_cm_rep reply = { .crqsize = cpu_to_le16(ENTRIES) };
	DAT_EP_ATTR attr = {
		.service_type = DAT_SERVICE_TYPE_RC,
		.max_message_size = sizeof(struct capsule),
		.max_rdma_size = MAX_DATA,
		.max_recv_dtos = ENTRIES,
		.max_request_dtos = 4,
		.max_recv_iov = 1,
		.max_request_iov = 1,
		.max_rdma_read_iov = 1,
		.max_rdma_write_iov = 1,
		.max_rdma_read_out = 1,
	};
	DAT_RMR_CONTEXT key;
	DAT_EVD_HANDLE evd;
	DAT_LMR_HANDLE lmr;
	DAT_PZ_HANDLE pz;
	DAT_RETURN ret;
	int i;

	ret = dat_pz_create(adapter, &pz) ?:
	      dat_lmr_kcreate(adapter, DAT_MEM_TYPE_VIRTUAL, region, sizeof(conn->memory), pz,
			      DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, DAT_MEM_OPTIMIZE_DONT_CARE,
			      &lmr, &conn->context, &key, NULL, NULL) ?:
	      dat_evd_kcreate_ex(adapter, ENTRIES, DAT_UPCALL_SINGLE_INSTANCE, &handler,
				 DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG,
				 DAT_EVD_CONTEXT_PROCESS, DAT_COMP_VECTOR_ANY, &evd) ?:
	      dat_evd_kcreate(adapter, 4, DAT_UPCALL_DISABLE, NULL, DAT_EVD_DTO_FLAG,
			      &conn->requests) ?:
	      dat_ep_create(adapter, pz, evd, conn->requests, evd, &attr, &conn->ep);
	for (i = 0; !ret && i < ENTRIES; i++)
		ret = post_receive(conn, &conn->memory.capsules[i]);
	return ret ?: dat_cr_accept(cr, conn->ep, sizeof(reply), &reply);
}

/* A connection's objects stay until the adapter is closed. */
static void request_upcall(void *instance, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	DAT_CR_HANDLE cr = event->event_data.cr_arrival_event_data.cr_handle;
	struct nvme_rdma_cm_rej rejection = { .sts = cpu_to_le16(NVME_RDMA_CM_NO_RSC) };
	struct connection *conn = refuses ? NULL : kzalloc(sizeof(*conn), GFP_KERNEL);

	if (conn)
		list_add(&conn->link, &connections);
	if (!conn || accept(conn, cr))
		dat_cr_reject(cr, sizeof(rejection), &rejection);
}

static DAT_RETURN add_adapter(void *data, DAT_IA_HANDLE ia, DAT_EVD_HANDLE *evd, void **context)
{
	DAT_UPCALL_OBJECT handler = { NULL, request_upcall };

	adapter = ia;
	return dat_evd_kcreate_ex(ia, 8, DAT_UPCALL_SINGLE_INSTANCE, &handler, DAT_EVD_CR_FLAG,
				  DAT_EVD_CONTEXT_PROCESS, DAT_COMP_VECTOR_ANY, evd);
}

static void remove_adapter(void *context)
{
	struct connection *conn, *next;

	dat_ia_close(adapter, DAT_CLOSE_ABRUPT_FLAG);
	list_for_each_entry_safe(conn, next, &connections, link)
		kfree(conn);
	INIT_LIST_HEAD(&connections);
}

static int __init puppet_init(void)
{
	static const struct dat_listener_ops ops = { add_adapter, remove_adapter };

	prandom_seed_state(&dice, seed);
	return dat_to_errno(dat_listener_create(&init_net, NULL, NVME_RDMA_IP_PORT, &ops, NULL,
						&listener));
}
module_init(puppet_init);

static void __exit puppet_exit(void)
{
	dat_listener_free(listener);
}
module_exit(puppet_exit);

MODULE_DESCRIPTION("An NVMe/RDMA target that misbehaves, for the tests of kdapl_nvme");
MODULE_LICENSE("GPL");
