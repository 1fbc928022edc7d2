/* SPDX-License-Identifier: GPL-2.0-only */
/* A session is the adapter that reaches a target, and all channels through it. */
#ifndef KSRP_SESSION_H
#define KSRP_SESSION_H

#include <linux/completion.h>
#include <linux/workqueue.h>

#include "channel.h"
#include "options.h"

/**
 * struct ksrp_session - the way to one target
 * @options: whom to reach; complete once the session is prepared
 * @net: the namespace that @options speak of
 * @channels: all that were made, and then NULL
 * @nr_channels: how many are used, one for each hardware queue; fixed by the
 *	first login
 * @shape: what the channels have in common
 * @port_lock: guards @port, for sysfs
 * @port: that of the latest adapter; its hardware is valid only while that is open
 * @logins: counts the restarts that succeeded
 * @mutex: serializes opening and closing, and guards what follows
 * @ia: the adapter; null while closed
 * @limits: its limits
 * @closing_ia: the adapter that @close_ia_work closes
 * @close_ia_work: see ksrp_session_close_locked()
 * @ia_closed: done unless @close_ia_work is pending or running
 */
struct ksrp_session {
	struct ksrp_options options;
	struct net *net;
	struct ksrp_channel **channels;
	unsigned int nr_channels;
	struct ksrp_shape shape;
	spinlock_t port_lock;	/* see above */
	struct dat_ia_port port;
	unsigned int logins;
	struct mutex mutex;	/* see above */
	DAT_IA_HANDLE ia;
	struct dat_ia_limits limits;
	DAT_IA_HANDLE closing_ia;
	struct work_struct close_ia_work;
	struct completion ia_closed;
};

/* Those with a @cause name it when they return a negative errno. */
void ksrp_session_init(struct ksrp_session *session, struct net *net,
		       const struct ksrp_options *options);
int ksrp_session_prepare(struct ksrp_session *session, struct Scsi_Host *shost,
			 void (*lost)(struct Scsi_Host *shost), const char **cause);
int ksrp_session_start(struct ksrp_session *session, unsigned int *depth, unsigned int *sectors,
		       const char **cause);
int ksrp_session_restart(struct ksrp_session *session, long timeout, const char **cause);
bool ksrp_session_is_live(struct ksrp_session *session);
void ksrp_session_close(struct ksrp_session *session);
void ksrp_session_close_unless_live(struct ksrp_session *session);
void ksrp_session_destroy(struct ksrp_session *session);

#endif /* KSRP_SESSION_H */
