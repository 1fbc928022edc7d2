// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waiting for a lost target.
 *
 * When a channel is lost, the transport class blocks the devices and starts its
 * timers, and we close the session. That hands all commands back for a retry, so
 * they wait in the block layer until the class has reconnected or given up.
 */
#include <scsi/scsi_device.h>

#include "target.h"

/* Beside the class's logins, one comes this soon after a loss, */
#define FIRST_LOGIN	HZ
/* and one this long before a timer ends the wait. */
#define LAST_LOGIN	(2L * HZ)

/* After so many failures the class starts to lengthen its pauses. */
#define STEADY_FAILURES	10

/* What sd allows a command unless told otherwise */
#define USUAL_RETRIES	5

/* The network may be gone for good, and disks are about to flush their caches. */
static bool rebooting;

static bool ksrp_rport_has_timers(struct srp_rport *rport)
{
	return rport->fast_io_fail_tmo >= 0 || rport->dev_loss_tmo >= 0;
}

/* Jiffies until the class's next timer expires, at least 1; or 0 if none is running. */
static long ksrp_rport_time_left(struct srp_rport *rport)
{
	struct delayed_work *timer = &rport->fast_io_fail_work;

	if (!work_busy(&timer->work))
		timer = &rport->dev_loss_work;
	if (!work_busy(&timer->work))
		return 0;
	return max_t(long, READ_ONCE(timer->timer.expires) - jiffies, 1);
}

/* Blocks the devices and takes back all commands, unless every channel is live. */
void ksrp_outage_begin(struct ksrp_target *target)
{
	struct srp_rport *rport = ksrp_target_rport(target);

	if (!rport || ksrp_session_is_live(&target->session))
		return;

	if (READ_ONCE(target->removing) || READ_ONCE(rebooting)) {
		srp_stop_rport_timers(rport);
	} else {
		srp_start_tl_fail_timers(rport);
		mod_delayed_work(system_dfl_wq, &target->login_work, FIRST_LOGIN);
	}
	ksrp_session_close_unless_live(&target->session);
}

static void ksrp_outage_lost_work(struct work_struct *work)
{
	ksrp_outage_begin(container_of(work, struct ksrp_target, lost_work));
}

/* Has a worker call ksrp_outage_begin(). Any context. */
void ksrp_outage_report(struct Scsi_Host *shost)
{
	struct ksrp_target *target = shost_priv(shost);

	queue_work(system_dfl_wq, &target->lost_work);
}

/* From now on no I/O waits for a lost target. */
void ksrp_outage_reboot(struct ksrp_target *target)
{
	WRITE_ONCE(rebooting, true);
	ksrp_outage_report(target->shost);
}

static void ksrp_outage_login_work(struct work_struct *work)
{
	struct ksrp_target *target = container_of(work, struct ksrp_target, login_work.work);
	struct srp_rport *rport = target->rport;

	/* ksrp_outage_begin() may have blocked the port just after a concurrent login. */
	if (ksrp_session_is_live(&target->session) ? READ_ONCE(rport->state) != SRP_RPORT_RUNNING :
						     READ_ONCE(rport->reconnect_delay) > 0)
		srp_reconnect_rport(rport);
}

static void ksrp_outage_keep_waiting(struct ksrp_target *target, struct srp_rport *rport)
{
	long wait = ksrp_rport_time_left(rport) - LAST_LOGIN;

	/*
	 * With both timers off the class has blocked the devices for this login only,
	 * and would now fail their I/O. It leaves those of a blocked port alone.
	 */
	if (rport->state == SRP_RPORT_RUNNING)
		rport->state = SRP_RPORT_BLOCKED;
	/* Pauses that grow to minutes would keep I/O waiting for a target that is back. */
	if (rport->state == SRP_RPORT_BLOCKED)
		rport->failed_reconnects = min(rport->failed_reconnects, STEADY_FAILURES);
	/* The timer wheel may add an eighth, so get there in steps. */
	if (wait > HZ)
		mod_delayed_work(system_dfl_wq, &target->login_work, wait - wait / 8);
}

/* The class calls this under rport->mutex, which its timers need too. */
int ksrp_outage_reconnect(struct srp_rport *rport)
{
	struct ksrp_target *target = ksrp_rport_target(rport);
	const char *cause;
	int err;

	/* The class's timer runs on after another login has succeeded. */
	if (ksrp_session_is_live(&target->session))
		return 0;
	/* It can also run before lost_work, which starts the other timers. */
	if (rport->state == SRP_RPORT_RUNNING && ksrp_rport_has_timers(rport)) {
		ksrp_outage_report(target->shost);
		return 0;
	}

	err = ksrp_session_restart(&target->session, ksrp_rport_time_left(rport), &cause);
	if (err) {
		shost_printk(KERN_WARNING, target->shost, "kdapl_srp: cannot reconnect: %s\n",
			     cause);
		ksrp_outage_keep_waiting(target, rport);
		return err;
	}

	shost_printk(KERN_NOTICE, target->shost, "kdapl_srp: reconnected\n");
	WRITE_ONCE(target->reconnected_at[target->reconnects % KSRP_OUTAGE_HISTORY], jiffies);
	/* Pairs with ksrp_outage_extend_retries(). */
	smp_store_release(&target->reconnects, target->reconnects + 1);
	if (!READ_ONCE(target->scanned))
		queue_work(system_dfl_wq, &target->scan_work);
	return 0;
}

/* How long @scmd had existed at the login numbered @index; 0 if it is younger. */
static unsigned long ksrp_outage_command_age(struct ksrp_target *target, struct scsi_cmnd *scmd,
					     unsigned int index)
{
	unsigned long back = READ_ONCE(target->reconnected_at[index % KSRP_OUTAGE_HISTORY]);
	unsigned long age_now = jiffies - scmd->jiffies_at_alloc;
	unsigned long age = back - scmd->jiffies_at_alloc;

	return age <= age_now ? age : 0;
}

/*
 * The midlayer retries nothing, not even after the unit attention of a restarted
 * target, once a command is older than its timeout times its retries. So add retries
 * for the time that it spent in outages. A command that has met very many may be what
 * breaks the connection, so it gets one dev_loss_tmo for them all.
 */
void ksrp_outage_extend_retries(struct ksrp_target *target, struct scsi_cmnd *scmd)
{
	/* Pairs with ksrp_outage_reconnect(). */
	unsigned int reconnects = smp_load_acquire(&target->reconnects);
	unsigned int timeout = scsi_cmd_to_rq(scmd)->timeout;
	unsigned long waited;
	int longest;

	if (likely(!reconnects))
		return;
	waited = ksrp_outage_command_age(target, scmd, reconnects - 1);
	if (likely(!waited) || !ksrp_command_survives_outage(scmd) || scmd->allowed <= 0 ||
	    !timeout)
		return;

	longest = READ_ONCE(target->rport->dev_loss_tmo);
	if (longest >= 0 && reconnects >= KSRP_OUTAGE_HISTORY &&
	    ksrp_outage_command_age(target, scmd, reconnects))
		waited = min(waited, (unsigned long)longest * HZ);
	scmd->allowed = max_t(int, scmd->allowed, USUAL_RETRIES + DIV_ROUND_UP(waited, timeout));
}

void ksrp_outage_init(struct ksrp_target *target)
{
	INIT_WORK(&target->lost_work, ksrp_outage_lost_work);
	INIT_DELAYED_WORK(&target->login_work, ksrp_outage_login_work);
}

/* The session is closed for good, and the class's timers are stopped. */
void ksrp_outage_exit(struct ksrp_target *target)
{
	cancel_work_sync(&target->lost_work);
	cancel_delayed_work_sync(&target->login_work);
}
