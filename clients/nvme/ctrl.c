// SPDX-License-Identifier: GPL-2.0-only
/* A controller's associations: making one, ending it, and trying again. */

#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "host.h"

#define ROUTE_TIMEOUT	(3 * USEC_PER_SEC)

/* Each association looks up its adapter afresh, so a device may go and come back. */
static int kdnvme_ctrl_open_adapter(struct kdnvme_ctrl *ctrl)
{
	DAT_EVD_HANDLE no_async_evd = DAT_EVD_ASYNC_EXISTS;
	struct device *device = ctrl->core.device;
	DAT_LMR_HANDLE reserved;
	DAT_RETURN ret;
	u32 longest;

	ret = dat_ia_open_route(&init_net,
				ctrl->source.ss_family ? (struct sockaddr *)&ctrl->source : NULL,
				(struct sockaddr *)&ctrl->address, ROUTE_TIMEOUT, 0, &no_async_evd,
				&ctrl->ia);
	if (ret) {
		dev_err(device, "no RDMA device reaches %pISpc\n", &ctrl->address);
		return dat_to_errno(ret);
	}
	ret = dat_ia_query(ctrl->ia, NULL, DAT_IA_FIELD_ALL, &ctrl->attr, 0, NULL) ?:
	      dat_ia_query_limits(ctrl->ia, &ctrl->limits) ?:
	      dat_ia_reserved_lmr(ctrl->ia, &reserved, &ctrl->mapped_context);
	if (ret)
		return dat_to_errno(ret);

	/* A transfer may start within a page, and may be one entry of its scatterlist. */
	longest = min3((u64)KDNVME_MAX_TRANSFER, (u64)ctrl->limits.max_segment_size,
		       (u64)(ctrl->limits.max_key_pages - 1) * PAGE_SIZE);
	ctrl->max_transfer = ctrl->max_transfer ?: round_down(longest, NVME_CTRL_PAGE_SIZE);
	if (!ctrl->max_transfer || longest < ctrl->max_transfer) {
		dev_err(device, "the adapter can move only %u bytes at a time\n", longest);
		return -EOPNOTSUPP;
	}
	ctrl->core.numa_node = ctrl->limits.numa_node;
	return 0;
}

static int kdnvme_ctrl_create_admin_tags(struct kdnvme_ctrl *ctrl)
{
	struct nvme_ctrl *core = &ctrl->core;

	ctrl->spare = kmalloc(ctrl->max_transfer, GFP_KERNEL | __GFP_NOWARN);
	core->max_hw_sectors = ctrl->max_transfer >> SECTOR_SHIFT;
	core->max_segments = ctrl->max_transfer / NVME_CTRL_PAGE_SIZE + 1;
	return nvme_alloc_admin_tag_set(core, &ctrl->admin_tags, &kdnvme_mq_ops,
					sizeof(struct kdnvme_command));
}

static int kdnvme_ctrl_connect_admin(struct kdnvme_ctrl *ctrl)
{
	struct nvme_ctrl *core = &ctrl->core;
	int err;

	err = kdnvme_ctrl_open_adapter(ctrl);
	if (!err && !core->admin_tagset)
		err = kdnvme_ctrl_create_admin_tags(ctrl);
	err = err ?: kdnvme_queue_connect(ctrl->queues) ?: nvme_enable_ctrl(core) ?:
	      nvme_init_ctrl_finish(core, false);
	if (err)
		return err;

	if (!(core->sgls & KDNVME_SGLS_KEYED)) {
		dev_err(core->device, "the controller takes no keyed SGLs, which RDMA needs\n");
		return -EOPNOTSUPP;
	}
	/* Both count from zero. */
	core->sqsize = min3(core->sqsize, (u16)(core->maxcmd - 1),
			    (u16)(NVME_RDMA_MAX_QUEUE_SIZE - 1));
	if (core->sqsize + 1 < core->opts->queue_size && core->queue_count > 1)
		dev_info(core->device, "queues have %u entries, not %zu\n", core->sqsize + 1,
			 core->opts->queue_size);
	return 0;
}

static int kdnvme_ctrl_create_io_tags(struct kdnvme_ctrl *ctrl)
{
	const u32 *counts = ctrl->queues_by_type;
	struct nvme_ctrl *core = &ctrl->core;
	unsigned int id;

	nvmf_set_io_queues(core->opts, core->queue_count - 1, ctrl->queues_by_type);
	for (id = 1; id < core->queue_count; id++)
		ctrl->queues[id].polled = id > counts[HCTX_TYPE_DEFAULT] + counts[HCTX_TYPE_READ];
	return nvme_alloc_io_tag_set(core, &ctrl->io_tags, &kdnvme_mq_ops,
				     core->opts->nr_poll_queues ? HCTX_MAX_TYPES : HCTX_TYPE_POLL,
				     sizeof(struct kdnvme_command));
}

/*
 * The block layer keeps the queues of the first association. Those that a later one lacks share
 * the others' connections, so the requests that wait on them need not be moved.
 */
static int kdnvme_ctrl_appoint_deputies(struct kdnvme_ctrl *ctrl)
{
	unsigned int count = ctrl->io_tags.nr_hw_queues, id, tries, turn = 0;
	struct kdnvme_queue *queues = ctrl->queues + 1, *deputy;

	for (id = 0; id < count; id++) {
		for (deputy = &queues[id], tries = 0;
		     !READ_ONCE(deputy->ready) || (deputy->polled && tries); tries++) {
			if (tries == count)
				return -ENOTCONN;
			deputy = &queues[turn++ % count];
		}
		WRITE_ONCE(queues[id].deputy, deputy);
	}
	return 0;
}

static int kdnvme_ctrl_connect_io(struct kdnvme_ctrl *ctrl)
{
	struct nvme_ctrl *core = &ctrl->core;
	int count = core->tagset ? ctrl->io_tags.nr_hw_queues : nvmf_nr_io_queues(core->opts);
	int id, err;

	err = nvme_set_queue_count(core, &count);
	if (err)
		return err;
	if (count < 1 || !core->sqsize) {
		dev_err(core->device, "the controller grants no I/O queue\n");
		return -ENOSPC;
	}
	core->queue_count = count + 1;
	if (!core->tagset)
		err = kdnvme_ctrl_create_io_tags(ctrl);
	for (id = 1; !err && id <= count; id++) {
		err = kdnvme_queue_connect(&ctrl->queues[id]);
		/* All its CPUs are offline, so the block layer cannot send its Connect. */
		if (err == -EXDEV) {
			kdnvme_queues_stop(&ctrl->queues[id], 1);
			err = 0;
		}
	}
	return err ?: kdnvme_ctrl_appoint_deputies(ctrl);
}

/* An injected timeout leaves one in flight. The core of 6.1 would also cancel an idle one. */
static bool kdnvme_request_cancel(struct request *rq, void *core)
{
	return blk_mq_rq_state(rq) != MQ_RQ_IN_FLIGHT || nvme_cancel_request(rq, core);
}

static void kdnvme_ctrl_await_completions(struct nvme_ctrl *core, struct blk_mq_tag_set *tags)
{
	if (!tags)
		return;
	blk_mq_tagset_busy_iter(tags, kdnvme_request_cancel, core);
	blk_mq_tagset_wait_completed_request(tags);
}

/* Ends the association, however far it has come. If it still works, the controller is told. */
static void kdnvme_ctrl_disconnect(struct kdnvme_ctrl *ctrl, bool shutdown)
{
	struct nvme_ctrl *core = &ctrl->core;

	kdnvme_queues_stop(ctrl->queues + 1, ctrl->nr_queues - 1);
	if (READ_ONCE(ctrl->queues->ready) && !READ_ONCE(ctrl->failed))
		nvme_disable_ctrl(core, shutdown);
	kdnvme_queues_stop(ctrl->queues, 1);

	/* One that completes on another CPU may start the next keep-alive. */
	kdnvme_ctrl_await_completions(core, core->tagset);
	kdnvme_ctrl_await_completions(core, core->admin_tagset);
	nvme_stop_keep_alive(core);
	dat_ia_close(ctrl->ia, DAT_CLOSE_ABRUPT_FLAG);
	ctrl->ia = DAT_HANDLE_NULL;
}

/* Returns 0, a negative errno or an NVMe status. After a failure there is no association. */
int kdnvme_ctrl_connect(struct kdnvme_ctrl *ctrl)
{
	int err;

	WRITE_ONCE(ctrl->failed, false);
	err = kdnvme_ctrl_connect_admin(ctrl);
	if (!err && ctrl->core.queue_count > 1)
		err = kdnvme_ctrl_connect_io(ctrl);
	if (err) {
		WRITE_ONCE(ctrl->failed, true);
		kdnvme_ctrl_disconnect(ctrl, false);
	}
	return err;
}

/* If the controller is being deleted, kdnvme_ctrl_delete() will end the association. */
void kdnvme_ctrl_start(struct kdnvme_ctrl *ctrl)
{
	struct nvme_ctrl *core = &ctrl->core;

	if (!nvme_change_ctrl_state(core, NVME_CTRL_LIVE))
		return;
	core->nr_reconnects = 0;
	nvme_start_ctrl(core);
	if (READ_ONCE(ctrl->failed))
		nvme_reset_ctrl(core);
}

static void kdnvme_ctrl_retry(struct kdnvme_ctrl *ctrl, int err)
{
	struct nvme_ctrl *core = &ctrl->core;

	if (nvme_ctrl_state(core) != NVME_CTRL_CONNECTING)
		return;
	if (nvmf_should_reconnect(core, err)) {
		queue_delayed_work(nvme_wq, &ctrl->reconnect_work,
				   core->opts->reconnect_delay * HZ);
		return;
	}
	dev_err(core->device, "giving up after %d attempts\n", core->nr_reconnects);
	nvme_delete_ctrl(core);
}

static void kdnvme_ctrl_reconnect(struct kdnvme_ctrl *ctrl)
{
	/* Writeback may be waiting for this controller. */
	unsigned int flags = memalloc_noio_save();
	int err;

	ctrl->core.nr_reconnects++;
	err = kdnvme_ctrl_connect(ctrl);
	memalloc_noio_restore(flags);
	if (err) {
		kdnvme_ctrl_retry(ctrl, err);
		return;
	}
	dev_info(ctrl->core.device, "reconnected at attempt %d\n", ctrl->core.nr_reconnects);
	kdnvme_ctrl_start(ctrl);
}

static void kdnvme_ctrl_reconnect_work(struct work_struct *work)
{
	kdnvme_ctrl_reconnect(container_of(work, struct kdnvme_ctrl, reconnect_work.work));
}

/* After a failure, the delay gives the target time to finish with the commands that it has. */
static void kdnvme_ctrl_reset_work(struct work_struct *work)
{
	struct kdnvme_ctrl *ctrl = container_of(work, struct kdnvme_ctrl, core.reset_work);

	nvme_stop_ctrl(&ctrl->core);
	kdnvme_ctrl_disconnect(ctrl, false);
	if (!nvme_change_ctrl_state(&ctrl->core, NVME_CTRL_CONNECTING))
		return;
	if (READ_ONCE(ctrl->failed))
		kdnvme_ctrl_retry(ctrl, 0);
	else
		kdnvme_ctrl_reconnect(ctrl);
}

void kdnvme_ctrl_stop(struct nvme_ctrl *core)
{
	cancel_delayed_work_sync(&kdnvme_ctrl(core)->reconnect_work);
	/* A firmware activation that has not finished leaves them quiesced. */
	nvme_unquiesce_io_queues(core);
}

/* Also for one that has never been live */
void kdnvme_ctrl_delete(struct nvme_ctrl *core)
{
	kdnvme_ctrl_disconnect(kdnvme_ctrl(core), true);
	/* Again, since the last attempt to connect may have started the timer of ANA. */
	nvme_stop_ctrl(core);
	if (core->tagset)
		nvme_remove_io_tag_set(core);
	if (core->admin_tagset)
		nvme_remove_admin_tag_set(core);
}

/* Its options are set. */
void kdnvme_ctrl_init(struct kdnvme_ctrl *ctrl)
{
	struct nvme_ctrl *core = &ctrl->core;
	unsigned int id;

	core->queue_count = ctrl->nr_queues;
	core->sqsize = core->opts->queue_size - 1;
	core->kato = core->opts->kato;
	INIT_WORK(&core->reset_work, kdnvme_ctrl_reset_work);
	INIT_DELAYED_WORK(&ctrl->reconnect_work, kdnvme_ctrl_reconnect_work);
	for (id = 0; id < ctrl->nr_queues; id++)
		kdnvme_queue_init(ctrl, id);
}
