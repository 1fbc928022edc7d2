// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every login starts from the target's address, with an adapter opened anew. So
 * a broken connection, a changed route and a device that went and came back all
 * take the same path.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <scsi/scsi_host.h>

#include "session.h"

#define ROUTE_TIMEOUT	(4L * HZ)
#define LOGIN_TIMEOUT	(10L * HZ)
#define CLOSE_IA_TIMEOUT	(2L * HZ)

/* Each page of a key costs memory, used or not. Longer commands take several keys. */
#define MIN_KEY_PAGES	16U
#define MAX_KEY_PAGES	512U

/*
 * The queue's limits leave no gap in a command's data. But a bounce buffer does not
 * keep the offset in the page, so it may cut off the first segment and the last.
 */
#define GAPS		2U

static void ksrp_session_close_ia_work(struct work_struct *work)
{
	struct ksrp_session *session = container_of(work, struct ksrp_session, close_ia_work);
	unsigned int noio = memalloc_noio_save();

	dat_ia_close(session->closing_ia, DAT_CLOSE_ABRUPT_FLAG);
	memalloc_noio_restore(noio);
	complete_all(&session->ia_closed);
}

void ksrp_session_init(struct ksrp_session *session, struct net *net,
		       const struct ksrp_options *options)
{
	*session = (struct ksrp_session){ .options = *options, .net = get_net(net) };
	spin_lock_init(&session->port_lock);
	mutex_init(&session->mutex);
	INIT_WORK(&session->close_ia_work, ksrp_session_close_ia_work);
	init_completion(&session->ia_closed);
	complete_all(&session->ia_closed);
}

/* Shortens a @timeout so that it ends by @deadline, if there is one. */
static long ksrp_clamp_timeout(long timeout, const unsigned long *deadline)
{
	return deadline ? clamp_t(long, *deadline - jiffies, 1, timeout) : timeout;
}

static int ksrp_session_open_ia(struct ksrp_session *session, long timeout, const char **cause)
{
	struct ksrp_options *options = &session->options;
	/* Every async error that matters here also ends the connections. */
	DAT_EVD_HANDLE no_async_evd = DAT_EVD_ASYNC_EXISTS;
	DAT_IA_HANDLE ia;
	DAT_RETURN ret;

	DAT_IA_ATTR *attr __free(kfree) = kmalloc(sizeof(*attr), GFP_NOIO);

	if (!attr) {
		*cause = "there is no memory";
		return -ENOMEM;
	}
	ret = dat_ia_open_route(session->net,
				options->src.ss_family ? (struct sockaddr *)&options->src : NULL,
				(struct sockaddr *)&options->dest, jiffies_to_usecs(timeout), 0,
				&no_async_evd, &ia);
	if (ret) {
		*cause = "no RDMA device reaches that address";
		return dat_to_errno(ret);
	}

	session->ia = ia;
	dat_ia_query_limits(ia, &session->limits);
	dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, attr, 0, NULL);
	session->shape.send_segments = min(attr->max_iov_segments_per_dto, KSRP_SEND_SEGMENTS);
	spin_lock(&session->port_lock);
	dat_ia_query_port(ia, &session->port);
	spin_unlock(&session->port_lock);
	return 0;
}

/* All data may lie in one segment, whatever the queue's limit on those. */
static unsigned int ksrp_session_wanted_sectors(const struct ksrp_session *session)
{
	return min_t(u32, max_t(u32, session->options.max_sect, PAGE_SECTORS),
		     session->limits.max_segment_size >> SECTOR_SHIFT);
}

static void ksrp_session_choose_shape(struct ksrp_session *session)
{
	unsigned int pages = DIV_ROUND_UP(ksrp_session_wanted_sectors(session), PAGE_SECTORS);
	const struct ksrp_options *options = &session->options;
	struct ksrp_shape *shape = &session->shape;
	unsigned int descriptors = KSRP_MAX_DESCRIPTORS;

	memcpy(shape->terms.initiator_id, options->initiator_id, KSRP_PORT_ID_SIZE);
	ksrp_options_target_id(options, shape->terms.target_id);
	shape->terms.max_iu = options->max_it_iu_size ?: U32_MAX;
	shape->terms.max_immediate = min_t(u32, options->max_imm_data, KSRP_MAX_IMMEDIATE);
	shape->depth = min_t(unsigned int, options->queue_size, KSRP_MAX_DEPTH);
	shape->retry_count = options->tl_retry_count;
	/* IPv6 has its port in the same place. */
	shape->source_port = ntohs(((const struct sockaddr_in *)&options->src)->sin_port);

	if (!options->allow_ext_sg)
		descriptors = clamp(options->cmd_sg_entries, 1 + GAPS, descriptors);
	shape->key_pages = min_t(unsigned int, clamp(pages, MIN_KEY_PAGES, MAX_KEY_PAGES),
				 session->limits.max_key_pages);
	/* Data that does not start a page touches one more. */
	shape->command_keys = min(DIV_ROUND_UP(pages + 1, shape->key_pages) + GAPS, descriptors);
}

/* The longest command that @descriptors keys can cover, however it is aligned */
static unsigned int ksrp_shape_max_sectors(const struct ksrp_shape *shape, unsigned int descriptors)
{
	unsigned int keys = min(descriptors, shape->command_keys);

	return ((keys > GAPS ? keys - GAPS : 1) * shape->key_pages - 1) * PAGE_SECTORS;
}

/* Finds the adapter, and sizes and creates the channels for it. */
int ksrp_session_prepare(struct ksrp_session *session, struct Scsi_Host *shost,
			 void (*lost)(struct Scsi_Host *shost), const char **cause)
{
	unsigned int wanted;
	int err;

	err = ksrp_session_open_ia(session, ROUTE_TIMEOUT, cause);
	if (err)
		return err;

	ksrp_options_derive_id(&session->options, session->port.gid, session->port.node_guid);
	ksrp_session_choose_shape(session);

	*cause = "out of memory";
	wanted = session->options.ch_count ?: session->limits.comp_vectors;
	/* A port serves one connection. */
	wanted = min(wanted, session->shape.source_port ? 1 : num_online_cpus());
	session->channels = kcalloc(wanted + 1, sizeof(*session->channels), GFP_KERNEL);
	if (!session->channels)
		return -ENOMEM;

	for (; session->nr_channels < wanted; session->nr_channels++) {
		session->channels[session->nr_channels] =
			ksrp_channel_create(shost, &session->shape, lost);
		if (!session->channels[session->nr_channels])
			return -ENOMEM;
	}
	return 0;
}

static int ksrp_session_login(struct ksrp_session *session, unsigned int index,
			      const unsigned long *deadline, const char **cause)
{
	struct ksrp_channel *ch = session->channels[index];
	struct ksrp_options *options = &session->options;
	int err;

	err = ksrp_channel_open(ch, session->ia,
				(options->comp_vector + index) % session->limits.comp_vectors);
	if (err) {
		*cause = "the RDMA device has no room for a channel";
		return err;
	}
	return ksrp_channel_login(ch, (struct sockaddr *)&options->dest, index == 0,
				  ksrp_clamp_timeout(LOGIN_TIMEOUT, deadline), cause);
}

/*
 * The first login. It makes do with the channels it gets, and gives their @depth
 * and the most @sectors of a command.
 */
int ksrp_session_start(struct ksrp_session *session, unsigned int *depth, unsigned int *sectors,
		       const char **cause)
{
	struct ksrp_channel *ch;
	unsigned int i;
	int err = 0;

	*depth = session->shape.depth;
	*sectors = ksrp_session_wanted_sectors(session);
	for (i = 0; i < session->nr_channels; i++) {
		ch = session->channels[i];
		err = ksrp_session_login(session, i, NULL, cause);
		if (err) {
			ksrp_channel_close(ch);
			break;
		}
		*depth = min(*depth, ksrp_tasks_allowed(ch));
		*sectors = min(*sectors,
			       ksrp_shape_max_sectors(ch->shape, ch->login_rsp.max_descriptors));
	}
	if (!i)
		return err;

	if (err)
		shost_printk(KERN_NOTICE, session->channels[0]->shost,
			     "kdapl_srp: using %u of %u channels: %s\n",
			     i, session->nr_channels, *cause);
	session->nr_channels = i;
	return 0;
}

/*
 * Closing an adapter can wait for an iWARP handshake that was given up. The
 * transport's timers must not wait for that, so close_ia_work closes it.
 */
static void ksrp_session_close_locked(struct ksrp_session *session)
{
	unsigned int i;

	lockdep_assert_held(&session->mutex);
	if (!session->ia)
		return;

	for (i = 0; i < session->nr_channels; i++)
		ksrp_channel_close(session->channels[i]);

	session->closing_ia = session->ia;
	session->ia = DAT_HANDLE_NULL;
	reinit_completion(&session->ia_closed);
	queue_work(system_dfl_wq, &session->close_ia_work);
}

static int ksrp_session_reopen_locked(struct ksrp_session *session, const unsigned long *deadline,
				      const char **cause)
{
	unsigned int i;
	int err;

	lockdep_assert_held(&session->mutex);
	/* If the old login got through after ours, it would evict our channels. */
	if (!wait_for_completion_timeout(&session->ia_closed,
					 ksrp_clamp_timeout(CLOSE_IA_TIMEOUT, deadline))) {
		*cause = "the last attempt has not ended";
		return -EALREADY;
	}

	err = ksrp_session_open_ia(session, ksrp_clamp_timeout(ROUTE_TIMEOUT, deadline), cause);
	for (i = 0; !err && i < session->nr_channels; i++)
		err = ksrp_session_login(session, i, deadline, cause);
	return err;
}

/*
 * Ends all tasks, and logs in again. Writeback may be waiting for that. Unless
 * @timeout is 0, gives up after so many jiffies.
 */
int ksrp_session_restart(struct ksrp_session *session, long timeout, const char **cause)
{
	unsigned long deadline = jiffies + timeout;
	unsigned int noio = memalloc_noio_save();
	int err;

	mutex_lock(&session->mutex);
	ksrp_session_close_locked(session);
	err = ksrp_session_reopen_locked(session, timeout ? &deadline : NULL, cause);
	if (err)
		ksrp_session_close_locked(session);
	else
		WRITE_ONCE(session->logins, session->logins + 1);
	mutex_unlock(&session->mutex);

	memalloc_noio_restore(noio);
	return err;
}

static bool ksrp_session_is_live_locked(struct ksrp_session *session)
{
	unsigned int i;

	lockdep_assert_held(&session->mutex);
	for (i = 0; i < session->nr_channels; i++)
		if (!READ_ONCE(session->channels[i]->live))
			return false;
	return true;
}

/* Waits for the outcome of a restart that is under way. */
bool ksrp_session_is_live(struct ksrp_session *session)
{
	bool live;

	mutex_lock(&session->mutex);
	live = ksrp_session_is_live_locked(session);
	mutex_unlock(&session->mutex);
	return live;
}

static void __ksrp_session_close(struct ksrp_session *session, bool even_if_live)
{
	unsigned int noio = memalloc_noio_save();

	mutex_lock(&session->mutex);
	if (even_if_live || !ksrp_session_is_live_locked(session))
		ksrp_session_close_locked(session);
	mutex_unlock(&session->mutex);
	memalloc_noio_restore(noio);
}

/* Ends all connections and tasks. */
void ksrp_session_close(struct ksrp_session *session)
{
	__ksrp_session_close(session, true);
}

void ksrp_session_close_unless_live(struct ksrp_session *session)
{
	__ksrp_session_close(session, false);
}

/* The session must be closed. */
void ksrp_session_destroy(struct ksrp_session *session)
{
	struct ksrp_channel **ch;

	flush_work(&session->close_ia_work);
	for (ch = session->channels; ch && *ch; ch++)
		ksrp_channel_destroy(*ch);
	kfree(session->channels);
	put_net(session->net);
}
