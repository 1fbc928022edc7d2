// SPDX-License-Identifier: GPL-2.0-only
/* The module parameters, which are ib_srp's, and the defaults of the options. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>
#include <scsi/scsi_host.h>
#include <scsi/scsi_transport_srp.h>

#include "options.h"

/* The longest timer that the transport class lets I/O wait for */
#define LONGEST_WAIT	600

int ksrp_reconnect_delay = 10;
int ksrp_fast_io_fail_tmo = -1;
int ksrp_dev_loss_tmo = LONGEST_WAIT;

static int ksrp_param_timer_set(const char *text, const struct kernel_param *kp)
{
	int delay = ksrp_reconnect_delay, fail = ksrp_fast_io_fail_tmo, loss = ksrp_dev_loss_tmo;
	int *timer = kp->arg;
	char word[16];
	int seconds;

	if (strscpy(word, text, sizeof(word)) < 0)
		return -EINVAL;
	text = strim(word);
	if (!strcasecmp(text, "off"))
		seconds = -1;
	else if (kstrtoint(text, 10, &seconds))
		return -EINVAL;

	if (timer == &ksrp_reconnect_delay)
		delay = seconds;
	else if (timer == &ksrp_fast_io_fail_tmo)
		fail = seconds;
	else
		loss = seconds;

	/* ib_srp takes a long dev_loss_tmo without a fast_io_fail_tmo before it. */
	if (srp_tmo_valid(delay, fail, fail < 0 ? min(loss, LONGEST_WAIT) : loss)) {
		pr_err("%s=%d is refused: reconnect_delay must not be 0, fast_io_fail_tmo must be at most 600 and below dev_loss_tmo, and one timer must be on\n",
		       kp->name, seconds);
		return -EINVAL;
	}
	WRITE_ONCE(*timer, seconds);
	return 0;
}

static int ksrp_param_timer_get(char *buffer, const struct kernel_param *kp)
{
	return *(int *)kp->arg < 0 ? sysfs_emit(buffer, "off\n") : param_get_int(buffer, kp);
}

static const struct kernel_param_ops timer_ops = {
	.set = ksrp_param_timer_set,
	.get = ksrp_param_timer_get,
};

module_param_cb(reconnect_delay, &timer_ops, &ksrp_reconnect_delay, 0644);
MODULE_PARM_DESC(reconnect_delay, "Seconds between logins to a lost target, or off (default 10)");
module_param_cb(fast_io_fail_tmo, &timer_ops, &ksrp_fast_io_fail_tmo, 0644);
MODULE_PARM_DESC(fast_io_fail_tmo, "Seconds until a lost target's I/O fails (default off)");
module_param_cb(dev_loss_tmo, &timer_ops, &ksrp_dev_loss_tmo, 0644);
MODULE_PARM_DESC(dev_loss_tmo, "Seconds until a lost target is deleted, or off (default 600)");

static unsigned int cmd_sg_entries;
module_param(cmd_sg_entries, uint, 0444);
MODULE_PARM_DESC(cmd_sg_entries, "Default of that option (12)");
module_param_named(srp_sg_tablesize, cmd_sg_entries, uint, 0444);
MODULE_PARM_DESC(srp_sg_tablesize, "Another name for cmd_sg_entries");

static unsigned int indirect_sg_entries;
module_param(indirect_sg_entries, uint, 0444);
MODULE_PARM_DESC(indirect_sg_entries, "Default of the option sg_tablesize");

static bool allow_ext_sg;
module_param(allow_ext_sg, bool, 0444);
MODULE_PARM_DESC(allow_ext_sg, "Default of that option (N)");

static unsigned int ch_count;
module_param(ch_count, uint, 0444);
MODULE_PARM_DESC(ch_count, "Default of that option (one for each completion vector)");

static int topspin_workarounds = 1;
module_param(topspin_workarounds, int, 0444);
MODULE_PARM_DESC(topspin_workarounds, "Give Topspin and Cisco targets their own kind of port ID");

static bool use_imm_data = true;
module_param(use_imm_data, bool, 0644);
MODULE_PARM_DESC(use_imm_data, "Send short writes inside their commands (default Y)");

static unsigned int max_imm_data = SZ_8K;
module_param(max_imm_data, uint, 0644);
MODULE_PARM_DESC(max_imm_data, "Longest such write, in bytes (default 8192)");

/* The other value of these would hand the target a key to all memory. */
static int ksrp_param_fixed_set(const char *text, const struct kernel_param *kp)
{
	bool fixed = *(bool *)kp->arg, wanted;

	if (kstrtobool(text ?: "Y", &wanted))
		return -EINVAL;
	if (wanted == fixed)
		return 0;
	pr_err("a target gets keys to its commands' data only; write %s=%c, or leave it out\n",
	       kp->name, fixed ? 'Y' : 'N');
	return -EINVAL;
}

static const struct kernel_param_ops fixed_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = ksrp_param_fixed_set,
	.get = param_get_bool,
};

static bool register_always = true, never_register;
module_param_cb(register_always, &fixed_ops, &register_always, 0444);
MODULE_PARM_DESC(register_always, "Always Y");
module_param_cb(never_register, &fixed_ops, &never_register, 0444);
MODULE_PARM_DESC(never_register, "Always N");

void ksrp_options_init(struct ksrp_options *options)
{
	*options = (struct ksrp_options){
		.topspin_workarounds = topspin_workarounds,
		.io_class = SRP_REV16A_IB_IO_CLASS,
		.ch_count = ch_count,
		.queue_size = 64,
		.max_sect = 1024,
		.sg_tablesize = min_t(unsigned int, indirect_sg_entries, SG_MAX_SEGMENTS),
		.cmd_sg_entries = min_t(unsigned int, cmd_sg_entries ?: 12, U8_MAX),
		.allow_ext_sg = allow_ext_sg,
		.tl_retry_count = 7,
		.max_imm_data = READ_ONCE(use_imm_data) ? READ_ONCE(max_imm_data) : 0,
	};
}
