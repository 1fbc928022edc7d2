// SPDX-License-Identifier: GPL-2.0-only
/*
 * What travels on a channel: commands, task management and the target's own
 * requests.
 *
 * A command goes back to the midlayer only when the target is done with it, its
 * Send has finished and its keys are invalid. That happens under the channel's
 * lock, so an error handler that sees an idle task knows that no completion is
 * still on its way, to hit the command's retry.
 *
 * A Send mostly ends before its response arrives, so its interrupt would be wasted.
 * Once a Send has ended, the requests' EVD is therefore only polled, as responses
 * need it, until a task has to wait for that EVD.
 */
#include <linux/err.h>
#include <scsi/scsi_common.h>
#include <scsi/scsi_device.h>
#include <scsi/scsi_host.h>

#include "channel.h"

#define MANAGEMENT_TIMEOUT	(5 * HZ)

/* A tag is a serial number above a task's index, so later tags are greater. */
#define TAG_INDEX_BITS		16
#define TAG_INDEX(tag)		((unsigned int)(tag) & (BIT(TAG_INDEX_BITS) - 1))
#define MANAGEMENT_INDEX	TAG_INDEX(~0)

/* Commands leave this many credits for task management. */
#define RESERVED_CREDITS	1

/* How many commands the target would take now, but at least one. */
unsigned int ksrp_tasks_allowed(struct ksrp_channel *ch)
{
	s32 credits = READ_ONCE(ch->grant.credits);

	return credits > RESERVED_CREDITS ? credits - RESERVED_CREDITS : 1;
}

static u64 new_tag(struct ksrp_channel *ch, unsigned int index)
{
	return ++ch->serial << TAG_INDEX_BITS | index;
}

/* The queues have room for all that a correct target can cause. */
static void check_post(struct ksrp_channel *ch, DAT_RETURN ret)
{
	if (unlikely(ret))
		ksrp_channel_fail(ch, "cannot post (%pe)", ERR_PTR(dat_to_errno(ret)));
}

static DAT_DTO_COOKIE task_cookie(struct ksrp_task *task)
{
	return (DAT_DTO_COOKIE){ .as_ptr = task };
}

static DAT_LMR_TRIPLET iu_segment(struct ksrp_channel *ch, union ksrp_iu *iu, u32 length)
{
	return (DAT_LMR_TRIPLET){ (uintptr_t)iu, length, ch->buffers_context };
}

static void send_quietly(struct ksrp_channel *ch, union ksrp_iu *iu, u32 length)
{
	DAT_LMR_TRIPLET segment = iu_segment(ch, iu, length);

	check_post(ch, dat_ep_post_send(ch->ep, 1, &segment, task_cookie(NULL),
					DAT_COMPLETION_SUPPRESS_FLAG));
}

static void finish(struct ksrp_channel *ch, struct ksrp_task *task)
{
	struct scsi_cmnd *scmd = task->scmd;

	lockdep_assert_held(&ch->lock);
	dat_ia_unmap(ch->ia, &task->mapping);
	task->scmd = NULL;
	scsi_done(scmd);
}

static void set_polling(struct ksrp_channel *ch, bool polling)
{
	if (ch->polling == polling)
		return;
	ch->polling = polling;
	dat_evd_modify_upcall(ch->request_evd,
			      polling ? DAT_UPCALL_POLL : DAT_UPCALL_SINGLE_INSTANCE,
			      DAT_UPCALL_SAME, DAT_UPCALL_INVOC_ANY);
}

/* The task's Send or invalidation has succeeded. It never waits for both. */
static void request_ended(struct ksrp_channel *ch, struct ksrp_task *task)
{
	bool sent = task->awaits_send;

	task->awaits_send = false;
	ksrp_keys_recycle(ch, task);
	if (!task->awaits_target) {
		ch->lingering--;
		finish(ch, task);
	}
	if (sent && !ch->lingering)
		set_polling(ch, true);
}

static void poll_requests(struct ksrp_channel *ch)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *dto;
	DAT_COUNT count = 0, i;

	dat_evd_dequeue_batch(ch->request_evd, ch->polled, ARRAY_SIZE(ch->polled), &count);
	for (i = 0; i < count; i++) {
		dto = &ch->polled[i].event_data.dto_completion_event_data;
		if (dto->status == DAT_DTO_SUCCESS)
			request_ended(ch, dto->user_cookie.as_ptr);
	}
}

/* The target has no more use for the task. */
static void conclude(struct ksrp_channel *ch, struct ksrp_task *task, int result)
{
	if (task->awaits_send && ch->polling)
		poll_requests(ch);
	task->scmd->result = result;
	task->awaits_target = false;
	if (!task->awaits_send && hlist_empty(&task->keys)) {
		finish(ch, task);
		return;
	}

	ch->lingering++;
	set_polling(ch, false);
	check_post(ch, ksrp_keys_invalidate(ch, task));
}

static u32 begin_command(struct ksrp_channel *ch, struct ksrp_task *task, union ksrp_iu *iu)
{
	struct scsi_cmnd *scmd = task->scmd;
	struct scsi_lun lun;

	ch->grant.credits--;
	int_to_scsilun(scmd->device->lun, &lun);
	return ksrp_encode_command(iu, task->tag, &lun, scmd->cmnd, scmd->cmd_len);
}

/* Sends a command that carries its data, if it has any, and so exposes nothing. */
static void send_whole(struct ksrp_channel *ch, struct ksrp_task *task, union ksrp_iu *iu)
{
	DAT_LMR_TRIPLET segments[KSRP_SEND_SEGMENTS];
	u32 length = begin_command(ch, task, iu);
	struct scsi_cmnd *scmd = task->scmd;
	struct scatterlist *sg;
	int pieces = 0, i;

	if (scsi_sg_count(scmd)) {
		length = ksrp_encode_immediate(iu, scsi_bufflen(scmd));
		pieces = task->mapping.nents;
	}
	segments[0] = iu_segment(ch, iu, length);
	scsi_for_each_sg(scmd, sg, pieces, i)
		segments[1 + i] = (DAT_LMR_TRIPLET){ sg_dma_address(sg), sg_dma_len(sg),
						     ch->mapped_context };

	task->awaits_send = true;
	check_post(ch, dat_ep_post_send(ch->ep, 1 + pieces, segments, task_cookie(task),
					DAT_COMPLETION_DEFAULT_FLAG));
}

/* Sends a command with keys to its data. The invalidation will vouch for all these posts. */
static void send_with_keys(struct ksrp_channel *ch, struct ksrp_task *task, union ksrp_iu *iu)
{
	DAT_RMR_TRIPLET pieces[KSRP_MAX_DESCRIPTORS];
	struct scsi_cmnd *scmd = task->scmd;
	int count = ksrp_keys_bind(ch, task, pieces);

	if (likely(count > 0)) {
		begin_command(ch, task, iu);
		send_quietly(ch, iu,
			     ksrp_encode_buffer(iu, scmd->sc_data_direction, pieces, count));
	} else if (count == -EMSGSIZE && !hlist_empty(&task->keys)) {
		dev_err_ratelimited(&scmd->device->sdev_gendev,
				    "kdapl_srp: the target takes too few descriptors for this data\n");
		conclude(ch, task, DID_ERROR << 16);
	} else {
		ksrp_channel_fail(ch, "cannot register memory (%pe)", ERR_PTR(count));
	}
}

static bool fits_in_send(struct ksrp_channel *ch, struct ksrp_task *task)
{
	struct scsi_cmnd *scmd = task->scmd;

	return !scsi_sg_count(scmd) ||
	       (scmd->sc_data_direction == DMA_TO_DEVICE &&
		scsi_bufflen(scmd) <= ch->grant.max_immediate &&
		task->mapping.nents < KSRP_SEND_SEGMENTS);
}

static int start_locked(struct ksrp_channel *ch, unsigned int index, struct scsi_cmnd *scmd)
{
	union ksrp_iu *iu = &ch->buffers->commands[index];
	struct ksrp_task *task = &ch->tasks[index];

	if (unlikely(ch->state != KSRP_LIVE))
		return -ENOTCONN;
	if (unlikely(ch->grant.credits <= RESERVED_CREDITS)) {
		ch->credit_waits++;
		return -EBUSY;
	}
	/* The error handler borrows commands, and with them their tasks. */
	if (unlikely(task->scmd || ch->nr_idle_keys < ch->shape->command_keys))
		return -EBUSY;
	if (scsi_sg_count(scmd) && dat_ia_map_sg(ch->ia, scsi_sglist(scmd), scsi_sg_count(scmd),
						 scmd->sc_data_direction, &task->mapping))
		return -ENOMEM;

	/* From here on a failure takes the channel down, whose close ends the task. */
	task->scmd = scmd;
	task->tag = new_tag(ch, index);
	task->awaits_target = true;
	if (fits_in_send(ch, task))
		send_whole(ch, task, iu);
	else
		send_with_keys(ch, task, iu);
	return 0;
}

/* Returns 0 if the command will be completed, or a negative errno if it was not taken. */
int ksrp_task_start(struct ksrp_channel *ch, unsigned int index, struct scsi_cmnd *scmd)
{
	int err;

	spin_lock_bh(&ch->lock);
	err = start_locked(ch, index, scmd);
	spin_unlock_bh(&ch->lock);
	return err;
}

static void command_response(struct ksrp_channel *ch, struct ksrp_task *task,
			     const struct ksrp_message *rsp)
{
	struct scsi_cmnd *scmd = task->scmd;
	u32 residual = scmd->sc_data_direction == DMA_TO_DEVICE ? rsp->unsent : rsp->unfilled;

	if (unlikely(residual > scsi_bufflen(scmd))) {
		ksrp_channel_fail(ch, "a residual exceeds its buffer");
		return;
	}

	scsi_set_resid(scmd, residual);
	if (unlikely(rsp->sense_length))
		memcpy(scmd->sense_buffer, rsp->sense,
		       min_t(u32, rsp->sense_length, SCSI_SENSE_BUFFERSIZE));

	/* A code says that the target did not run the command, and voids the status. */
	conclude(ch, task, rsp->code ? DID_ERROR << 16 : rsp->status);
}

static void take_response(struct ksrp_channel *ch, const struct ksrp_message *rsp)
{
	unsigned int index = TAG_INDEX(rsp->tag);
	u64 serial = rsp->tag >> TAG_INDEX_BITS;

	if (likely(index < ch->shape->depth && ch->tasks[index].awaits_target &&
		   ch->tasks[index].tag == rsp->tag)) {
		command_response(ch, &ch->tasks[index], rsp);
	} else if (!serial || serial > ch->serial ||
		   (index >= ch->shape->depth && index != MANAGEMENT_INDEX)) {
		ksrp_channel_fail(ch, "a response has a tag that was never sent");
	} else if (rsp->tag == ch->management_tag) {
		ch->management_done = rsp->has_code && !rsp->code;
		ch->management_tag = 0;
	} else {
		/* It may have crossed the reset that ended its task. */
		dev_warn_ratelimited(&ch->shost->shost_gendev,
				     "kdapl_srp: ignoring a response to no open request\n");
	}
}

static void answer(struct ksrp_channel *ch, const struct ksrp_message *request)
{
	union ksrp_iu *iu = &ch->buffers->answers[ch->answers++ % KSRP_TARGET_REQUESTS];

	send_quietly(ch, iu, ksrp_encode_answer(iu, request));
}

static void report_event(struct ksrp_channel *ch, struct ksrp_message *event)
{
	struct scsi_sense_hdr sense;

	scsi_normalize_sense(event->sense, event->sense_length, &sense);
	dev_warn_ratelimited(&ch->shost->shost_gendev,
			     "kdapl_srp: LUN %llu reports sense key %#x, ASC %#x, ASCQ %#x\n",
			     scsilun_to_int(&event->lun), sense.sense_key, sense.asc, sense.ascq);
}

static void receive(struct ksrp_channel *ch, unsigned int index, u32 length)
{
	const u8 *buffer = ksrp_channel_receive_buffer(ch, index);
	struct ksrp_message message;
	const char *cause;

	if (unlikely(ksrp_decode(buffer, length, &message, &cause))) {
		ksrp_channel_fail(ch, "%s", cause);
		return;
	}
	if (unlikely(check_add_overflow(ch->grant.credits, message.credits, &ch->grant.credits))) {
		ksrp_channel_fail(ch, "the request limit overflows");
		return;
	}

	switch (message.opcode) {
	case SRP_RSP:
		take_response(ch, &message);
		break;
	case SRP_AER_REQ:
		report_event(ch, &message);
		fallthrough;
	case SRP_CRED_REQ:
		answer(ch, &message);
		break;
	case SRP_T_LOGOUT:
		ksrp_channel_fail(ch, "the target logs out, with reason %#x", message.reason);
		return;
	}

	/* The lock keeps the new credits unspent until the buffer is back. */
	check_post(ch, ksrp_channel_post_receive(ch, index));
}

/* Takes a successful completion of a live channel. */
void ksrp_task_event(struct ksrp_channel *ch, const DAT_DTO_COMPLETION_EVENT_DATA *dto)
{
	lockdep_assert_held(&ch->lock);
	switch (dto->operation) {
	case DAT_DTO_RECEIVE:
		receive(ch, dto->user_cookie.as_index, dto->transfered_length);
		break;
	case DAT_DTO_SEND:
	case DAT_DTO_LMR_INVALIDATE:
		request_ended(ch, dto->user_cookie.as_ptr);
		break;
	default:
		ksrp_channel_fail(ch, "a message is no plain Send");
	}

	/* Waiters look under the lock, so this needs no barrier. */
	if (unlikely(waitqueue_active(&ch->wait)))
		wake_up(&ch->wait);
}

/* Ends all tasks of a channel that is down and has lost its endpoint. */
void ksrp_tasks_disrupt(struct ksrp_channel *ch)
{
	struct ksrp_task *task;

	/* Nothing else changes a task now. */
	for (task = ch->tasks; task < ch->tasks + ch->shape->depth; task++)
		ksrp_keys_free(task);

	spin_lock_bh(&ch->lock);
	for (task = ch->tasks; task < ch->tasks + ch->shape->depth; task++) {
		if (!task->scmd)
			continue;
		/* A requeue costs none of the command's retries. */
		if (task->awaits_target)
			task->scmd->result = ksrp_command_is_patient(task->scmd) ?
					     DID_REQUEUE << 16 : DID_TRANSPORT_DISRUPTED << 16;
		task->awaits_target = false;
		task->awaits_send = false;
		INIT_HLIST_HEAD(&task->keys);
		finish(ch, task);
	}
	ch->lingering = 0;
	ch->management_tag = 0;
	wake_up(&ch->wait);
	spin_unlock_bh(&ch->lock);
}

/**
 * struct scope - the tasks that task management is aimed at
 * @lun: their logical unit
 * @first: lowest tag
 * @last: highest tag
 */
struct scope {
	u64 lun;
	u64 first;
	u64 last;
};

static bool in_scope(const struct ksrp_task *task, const struct scope *scope)
{
	return task->scmd && task->scmd->device->lun == scope->lun &&
	       task->tag >= scope->first && task->tag <= scope->last;
}

static bool any_task(struct ksrp_channel *ch, const struct scope *scope, bool at_target)
{
	struct ksrp_task *task;

	for (task = ch->tasks; task < ch->tasks + ch->shape->depth; task++)
		if (in_scope(task, scope) && (task->awaits_target || !at_target))
			return true;
	return false;
}

static bool may_ask(struct ksrp_channel *ch, const struct scope *scope)
{
	return ch->state != KSRP_LIVE || ch->grant.credits > 0;
}

static bool is_answered(struct ksrp_channel *ch, const struct scope *scope)
{
	return ch->state != KSRP_LIVE || !ch->management_tag;
}

static bool is_idle(struct ksrp_channel *ch, const struct scope *scope)
{
	return !any_task(ch, scope, false);
}

/* Returns whether @done came true in time. Drops the lock while it sleeps. */
static bool await(struct ksrp_channel *ch, const struct scope *scope,
		  bool (*done)(struct ksrp_channel *ch, const struct scope *scope))
	__must_hold(&ch->lock)
{
	long left = MANAGEMENT_TIMEOUT;
	DEFINE_WAIT(wait);

	while (left && !done(ch, scope)) {
		prepare_to_wait(&ch->wait, &wait, TASK_UNINTERRUPTIBLE);
		spin_unlock_bh(&ch->lock);
		left = schedule_timeout(left);
		spin_lock_bh(&ch->lock);
	}
	finish_wait(&ch->wait, &wait);
	return done(ch, scope);
}

/*
 * Returns whether the target carried out @function. Silence is taken for a dead
 * link, which on iWARP shows in no other way: the commands then wait under the
 * transport's timers, where the midlayer would take their devices offline.
 */
static bool ask_target(struct ksrp_channel *ch, u8 function, const struct scope *scope)
	__must_hold(&ch->lock)
{
	union ksrp_iu *iu = &ch->buffers->management;
	struct scsi_lun lun;

	if (!await(ch, scope, may_ask))
		ksrp_channel_fail(ch, "no credit for task management");
	if (ch->state != KSRP_LIVE)
		return false;

	ch->grant.credits--;
	ch->management_done = false;
	ch->management_tag = new_tag(ch, MANAGEMENT_INDEX);
	int_to_scsilun(scope->lun, &lun);
	send_quietly(ch, iu, ksrp_encode_management(iu, ch->management_tag, &lun, function,
						    scope->first));

	if (!await(ch, scope, is_answered))
		ksrp_channel_fail(ch, "no answer to task management");
	return ch->management_done;
}

/* Returns whether the tasks have gone back to the midlayer, for whatever reason. */
static bool settle(struct ksrp_channel *ch, const struct scope *scope, bool done, int result)
	__must_hold(&ch->lock)
{
	struct ksrp_task *task;

	for (task = ch->tasks; task < ch->tasks + ch->shape->depth; task++)
		if (done && ch->state == KSRP_LIVE && in_scope(task, scope) && task->awaits_target)
			conclude(ch, task, result);

	if (ch->state == KSRP_LIVE && any_task(ch, scope, true))
		return false;
	return await(ch, scope, is_idle);
}

/* Returns whether the task is idle now. */
bool ksrp_task_abort(struct ksrp_channel *ch, unsigned int index, u64 lun)
{
	struct ksrp_task *task = &ch->tasks[index];
	struct scope scope = { .lun = lun };
	bool done;

	spin_lock_bh(&ch->lock);
	scope.first = task->tag;
	scope.last = task->tag;
	done = task->awaits_target && ask_target(ch, SRP_TSK_ABORT_TASK, &scope);
	done = settle(ch, &scope, done, DID_ABORT << 16);
	spin_unlock_bh(&ch->lock);
	return done;
}

/* Resets a logical unit. Returns whether that was done, and its tasks are idle. */
bool ksrp_tasks_reset(struct ksrp_channel *ch, u64 lun, bool even_if_idle)
{
	struct scope scope = { .lun = lun };
	bool done = true;

	spin_lock_bh(&ch->lock);
	scope.last = ch->serial << TAG_INDEX_BITS | MANAGEMENT_INDEX;
	if (even_if_idle || any_task(ch, &scope, true))
		done = ask_target(ch, SRP_TSK_LUN_RESET, &scope);
	done = settle(ch, &scope, done, DID_RESET << 16) && done;
	spin_unlock_bh(&ch->lock);
	return done;
}
