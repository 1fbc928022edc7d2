// SPDX-License-Identifier: GPL-2.0-only
/* What can be read about a target: in our class, and at its SCSI host as for ib_srp. */
#include "target.h"

static struct ksrp_session *ksrp_host_session(struct device *device)
{
	struct ksrp_target *target = shost_priv(class_to_shost(device));

	return &target->session;
}

/* The rest are a format and its argument, which may use @session. */
#define SESSION_ATTR(prefix, name, find, ...)						\
static ssize_t ksrp_##prefix##_##name##_show(struct device *device,			\
					     struct device_attribute *attr, char *buf)	\
{											\
	struct ksrp_session *session = find(device);					\
											\
	return sysfs_emit(buf, __VA_ARGS__);						\
}											\
static struct device_attribute prefix##_##name =					\
	__ATTR(name, 0444, ksrp_##prefix##_##name##_show, NULL)

#define TARGET_ATTR(name, ...)	SESSION_ATTR(target, name, dev_get_drvdata, __VA_ARGS__)
#define HOST_ATTR(name, ...)	SESSION_ATTR(host, name, ksrp_host_session, __VA_ARGS__)

TARGET_ATTR(id_ext, "%8phN\n", session->options.target_id);
TARGET_ATTR(ioc_guid, "%8phN\n", session->options.target_id + KSRP_GUID_SIZE);
TARGET_ATTR(dest, "%pISpc\n", &session->options.dest);
TARGET_ATTR(i_port_id, "%16phN\n", session->options.initiator_id);
TARGET_ATTR(ch_count, "%u\n", session->nr_channels);

static struct attribute *target_attrs[] = {
	&target_id_ext.attr,
	&target_ioc_guid.attr,
	&target_dest.attr,
	&target_i_port_id.attr,
	&target_ch_count.attr,
	NULL
};

static const struct attribute_group target_group = { .attrs = target_attrs };
const struct attribute_group *ksrp_target_groups[] = { &target_group, NULL };

static int ksrp_session_min_credits(struct ksrp_session *session)
{
	int fewest = INT_MAX, i;

	for (i = 0; i < session->nr_channels; i++)
		fewest = min(fewest, READ_ONCE(session->channels[i]->login_rsp.credits));
	return fewest;
}

static unsigned int ksrp_session_credit_waits(struct ksrp_session *session)
{
	unsigned int waits = 0, i;

	for (i = 0; i < session->nr_channels; i++)
		waits += READ_ONCE(session->channels[i]->credit_waits);
	return waits;
}

/* The port is that of the latest login, which may be changing it. */
static struct dat_ia_port *ksrp_session_copy_port(struct ksrp_session *session,
						  struct dat_ia_port *port)
{
	spin_lock(&session->port_lock);
	*port = session->port;
	spin_unlock(&session->port_lock);
	return port;
}

#define PORT	ksrp_session_copy_port(session, &(struct dat_ia_port){})

HOST_ATTR(id_ext, "0x%8phN\n", session->options.target_id);
HOST_ATTR(ioc_guid, "0x%8phN\n", session->options.target_id + KSRP_GUID_SIZE);
HOST_ATTR(sgid, "%pI6\n", PORT->gid);
HOST_ATTR(local_ib_device, "%s\n", PORT->device_name);
HOST_ATTR(local_ib_port, "%u\n", PORT->number);
HOST_ATTR(req_lim, "%d\n", ksrp_session_min_credits(session));
HOST_ATTR(zero_req_lim, "%u\n", ksrp_session_credit_waits(session));
HOST_ATTR(ch_count, "%u\n", session->nr_channels);
HOST_ATTR(comp_vector, "%u\n", session->options.comp_vector);
HOST_ATTR(tl_retry_count, "%u\n", session->options.tl_retry_count);
HOST_ATTR(cmd_sg_entries, "%u\n", session->options.cmd_sg_entries);
HOST_ATTR(allow_ext_sg, "%s\n", session->options.allow_ext_sg ? "true" : "false");

static struct attribute *host_attrs[] = {
	&host_id_ext.attr,
	&host_ioc_guid.attr,
	&host_sgid.attr,
	&host_local_ib_device.attr,
	&host_local_ib_port.attr,
	&host_req_lim.attr,
	&host_zero_req_lim.attr,
	&host_ch_count.attr,
	&host_comp_vector.attr,
	&host_tl_retry_count.attr,
	&host_cmd_sg_entries.attr,
	&host_allow_ext_sg.attr,
	NULL
};

static const struct attribute_group host_group = { .attrs = host_attrs };
const struct attribute_group *ksrp_host_groups[] = { &host_group, NULL };
