/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Targets, each of which is a SCSI host.
 *
 * Locks nest as: ksrp_target.handler_mutex, srp_rport.mutex, ksrp_session.mutex,
 * ksrp_channel.lock.
 */
#ifndef KSRP_TARGET_H
#define KSRP_TARGET_H

#include <scsi/scsi_cmnd.h>
#include <scsi/scsi_host.h>
#include <scsi/scsi_transport_srp.h>

#include "session.h"

/* ksrp_outage_extend_retries() limits the waiting of a command only after so many outages. */
#define KSRP_OUTAGE_HISTORY	16

/**
 * struct ksrp_target - the private part of a SCSI host
 * @session: the connections
 * @shost: the host
 * @parent: its parent, from ksrp_parent_get()
 * @rport: its remote port, with a reference; NULL until the host is published
 * @device: its entry in our class
 * @node: in the list of targets
 * @removing: @remove_work has been queued; written under targets_lock
 * @handler_mutex: admits one error handler at a time, and guards @gone
 * @gone: the session is over. A reset by ioctl can outlast the host's removal.
 * @scanned: a scan has run from start to end on one login
 * @reconnects: counts the logins after a loss; written under @rport's mutex
 * @reconnected_at: a ring of when the last of those succeeded, in jiffies
 * @added: adding has ended, well or not, and removal may begin
 * @lost_work: reacts to the loss of a channel
 * @login_work: the logins that the transport class does not try
 * @scan_work: looks for logical units
 * @remove_work: undoes all that adding did, and frees the target
 */
struct ksrp_target {
	struct ksrp_session session;
	struct Scsi_Host *shost;
	struct device *parent;
	struct srp_rport *rport;
	struct device *device;
	struct list_head node;
	bool removing;
	struct mutex handler_mutex;	/* see above */
	bool gone;
	bool scanned;
	unsigned int reconnects;
	unsigned long reconnected_at[KSRP_OUTAGE_HISTORY];
	struct completion added;
	struct work_struct lost_work;
	struct delayed_work login_work;
	struct work_struct scan_work;
	struct work_struct remove_work;
};

/* The port's files appear before we could set its private data. */
static inline struct ksrp_target *ksrp_rport_target(struct srp_rport *rport)
{
	return shost_priv(dev_to_shost(rport->dev.parent));
}

static inline struct srp_rport *ksrp_target_rport(struct ksrp_target *target)
{
	/* Pairs with ksrp_target_add_host(). */
	return smp_load_acquire(&target->rport);
}

/* target.c. Each target gets a device of @class. */
int ksrp_targets_init(struct class *class);

/* Removes all targets. No ksrp_target_add() may be running. */
void ksrp_targets_exit(void);

/* Logs in and scans for logical units, or logs why it cannot. */
int ksrp_target_add(struct net *net, const struct ksrp_options *options);

/* outage.c */
void ksrp_outage_init(struct ksrp_target *target);
void ksrp_outage_exit(struct ksrp_target *target);
void ksrp_outage_report(struct Scsi_Host *shost);
void ksrp_outage_reboot(struct ksrp_target *target);
void ksrp_outage_begin(struct ksrp_target *target);
int ksrp_outage_reconnect(struct srp_rport *rport);
void ksrp_outage_extend_retries(struct ksrp_target *target, struct scsi_cmnd *scmd);

/* sysfs.c. The data of a target's class device is its session. */
extern const struct attribute_group *ksrp_target_groups[];
extern const struct attribute_group *ksrp_host_groups[];

#endif /* KSRP_TARGET_H */
