// SPDX-License-Identifier: GPL-2.0-only
/* Listing and opening adapters. */
#include <linux/kallsyms.h>
#include <net/net_namespace.h>

#include "cno/workqueue.h"
#include "dapl/core/async.h"
#include "dapl/ia/close.h"
#include "dapl/ia/evd_create.h"
#include "dapl/ia/open.h"
#include "dapl/ia/query.h"
#include "dapl/mr/lmr.h"

#define NOT_FOUND(what)	DAT_ERROR(DAT_PROVIDER_NOT_FOUND, DAT_##what)

struct registry_listing {
	DAT_PROVIDER_INFO **list;
	DAT_COUNT room;
	DAT_COUNT count;
	bool too_short;
};

static void registry_list_port(const struct kdapl_port_info *port, void *data)
{
	struct registry_listing *listing = data;
	DAT_PROVIDER_INFO *info;

	info = listing->list && listing->count < listing->room ?
	       listing->list[listing->count] : NULL;
	listing->count++;
	if (!info) {
		listing->too_short = true;
		return;
	}
	strscpy_pad(info->ia_name, port->name, sizeof(info->ia_name));
	info->dapl_version_major = DAT_VERSION_MAJOR;
	info->dapl_version_minor = DAT_VERSION_MINOR;
	info->is_thread_safe = DAT_TRUE;
}

DAT_RETURN dat_registry_list_providers(DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
				       DAT_PROVIDER_INFO **dat_provider_list)
{
	struct registry_listing listing = { dat_provider_list, max_to_return };

	if (!entries_returned)
		return kdapl_result(BAD_ARG(2));
	kdapl_ports_visit(&init_net, registry_list_port, &listing);
	*entries_returned = listing.count;
	return kdapl_result(listing.too_short || !dat_provider_list ? BAD_ARG(1) : DAT_SUCCESS);
}
EXPORT_SYMBOL_GPL(dat_registry_list_providers);

static bool ia_name_valid(const char *name)
{
	return name && strnlen(name, DAT_NAME_MAX_LENGTH) < DAT_NAME_MAX_LENGTH;
}

DAT_RETURN dat_registry_providers_related(const DAT_NAME_PTR ia1_name, const DAT_NAME_PTR ia2_name,
					  DAT_HA_RELATIONSHIP *related)
{
	if (!ia_name_valid(ia1_name))
		return kdapl_result(BAD_ARG(1));
	if (!ia_name_valid(ia2_name))
		return kdapl_result(BAD_ARG(2));
	if (!related)
		return kdapl_result(BAD_ARG(3));
	if (!kdapl_port_exists(&init_net, ia1_name) || !kdapl_port_exists(&init_net, ia2_name))
		return kdapl_result(NOT_FOUND(NAME_NOT_REGISTERED));
	*related = DAT_HA_FALSE;
	return DAT_SUCCESS;
}
EXPORT_SYMBOL_GPL(dat_registry_providers_related);

static void ia_port_failed(struct kdapl_hca *hca, int err)
{
	kdapl_ia_announce(container_of(hca, struct kdapl_ia, hca),
			  err == -ENETDOWN ? KDAPL_IA_PORT_DOWN : KDAPL_IA_FATAL, err);
}

static const struct kdapl_hca_ops hca_ops = {
	.removing = kdapl_ia_removing,
	.removed = kdapl_ia_removed,
	.failed = ia_port_failed,
};

/* Modules cannot ask who owns an address, but "%ps" ends in "[module]". */
static void ia_name_owner(struct kdapl_ia *ia)
{
	char symbol[KSYM_NAME_LEN], *module;

	snprintf(symbol, sizeof(symbol), "%ps", (void *)ia->object.creator);
	module = strchr(symbol, '[');
	strreplace(symbol, ']', '\0');
	strscpy(ia->owner, module ? module + 1 : "kernel", sizeof(ia->owner));
}

static struct kdapl_ia *ia_alloc(unsigned long creator)
{
	struct kdapl_ia *ia = kdapl_object_alloc(NULL, DAT_HANDLE_TYPE_IA, sizeof(*ia), creator);
	int type;

	if (!ia)
		return NULL;
	kdapl_mutex_init(&ia->mutex);
	spin_lock_init(&ia->lock);
	xa_init(&ia->keys);
	for (type = 0; type < KDAPL_HANDLE_TYPES; type++)
		INIT_LIST_HEAD(&ia->objects[type]);
	kdapl_ia_init_teardown(ia);
	ia_name_owner(ia);
	ia->upcall_wq = kdapl_cno_workqueue(ia->owner);
	if (ia->upcall_wq)
		return ia;
	kdapl_object_discard(&ia->object);
	return NULL;
}

static DAT_RETURN ia_setup(struct kdapl_ia *ia, DAT_COUNT length, DAT_EVD_HANDLE async_evd)
{
	/* A removal that has not begun by now will find the async EVD. */
	if (kdapl_ia_gone(ia))
		return OUT_OF(DEVICE);
	kdapl_ia_describe(ia);
	ia->reserved_lmr = kdapl_lmr_create_reserved(ia);
	if (!ia->reserved_lmr)
		return OUT_OF(MEMORY);

	if (!async_evd) {
		ia->own_evd = kdapl_evd_create_async(ia, length);
		if (!ia->own_evd)
			return OUT_OF(MEMORY);
		async_evd = ia->own_evd->object.handle;
	}
	if (async_evd != DAT_EVD_ASYNC_EXISTS && !kdapl_async_attach(ia, async_evd))
		return BAD_HANDLE(EVD_ASYNC);
	return DAT_SUCCESS;
}

/* Takes over an IA whose port is open. */
static DAT_RETURN ia_complete_open(struct kdapl_ia *ia, DAT_COUNT length, DAT_EVD_HANDLE *async_evd,
				   DAT_IA_HANDLE *handle)
{
	DAT_RETURN ret;

	kdapl_ia_lock(ia);
	ret = ia_setup(ia, length, *async_evd);
	if (ret) {
		kdapl_ia_destroy(ia);
		return ret;
	}
	*async_evd = kdapl_async_handle(ia);
	*handle = kdapl_object_publish(&ia->object);
	kdapl_ia_unlock(ia);
	return DAT_SUCCESS;
}

/* @length, @async_evd and @handle are the call's arguments from number @position on. */
static DAT_RETURN ia_check_open(DAT_COUNT length, const DAT_EVD_HANDLE *async_evd,
				const DAT_IA_HANDLE *handle, int position)
{
	if (!async_evd)
		return BAD_ARG(position + 1);
	if (!handle)
		return BAD_ARG(position + 2);
	if (!*async_evd && length <= 0)
		return BAD_ARG(position);
	return !*async_evd && length > KDAPL_MAX_EVD_LENGTH ? OUT_OF(TEVD) : DAT_SUCCESS;
}

static DAT_RETURN ia_open_failed(struct kdapl_ia *ia, int err)
{
	kdapl_object_discard(&ia->object);
	switch (err) {
	case -ENODEV:
		return NOT_FOUND(NAME_NOT_REGISTERED);
	case -ENOMEM:
		return OUT_OF(MEMORY);
	case -ETIMEDOUT:
		return FAILURE(TIMEOUT_EXPIRED);
	case -EADDRNOTAVAIL:
	case -EAFNOSUPPORT:
	case -EHOSTUNREACH:
	case -EOPNOTSUPP:
		return kdapl_address_error(err);
	default:
		return OUT_OF(DEVICE);
	}
}

DAT_RETURN kdapl_ia_open(struct net *net, const char *name, DAT_COUNT length,
			 DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *handle, unsigned long creator)
{
	struct kdapl_ia *ia = ia_alloc(creator);
	int err;

	if (!ia)
		return OUT_OF(MEMORY);
	err = kdapl_hca_open(&ia->hca, net, name, &hca_ops);
	return err ? ia_open_failed(ia, err) : ia_complete_open(ia, length, async_evd, handle);
}

DAT_RETURN dat_ia_openv(const DAT_NAME_PTR name, DAT_COUNT async_evd_min_qlen,
			DAT_EVD_HANDLE *async_evd_handle, DAT_IA_HANDLE *ia_handle,
			DAT_UINT32 dat_major, DAT_UINT32 dat_minor, DAT_BOOLEAN thread_safety)
{
	DAT_RETURN ret;

	might_sleep();
	if (!ia_name_valid(name))
		return kdapl_result(BAD_ARG(1));
	ret = ia_check_open(async_evd_min_qlen, async_evd_handle, ia_handle, 2);
	if (ret)
		return kdapl_result(ret);
	if (dat_major != DAT_VERSION_MAJOR)
		return kdapl_result(NOT_FOUND(MAJOR_NOT_FOUND));
	if (dat_minor > DAT_VERSION_MINOR)
		return kdapl_result(NOT_FOUND(MINOR_NOT_FOUND));
	return kdapl_result(kdapl_ia_open(&init_net, name, async_evd_min_qlen, async_evd_handle,
					  ia_handle, _RET_IP_));
}
EXPORT_SYMBOL_GPL(dat_ia_openv);

DAT_RETURN dat_ia_open_net(struct net *net, const char *name, DAT_COUNT async_evd_min_qlen,
			   DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *ia)
{
	might_sleep();
	if (!net)
		return kdapl_result(BAD_ARG(1));
	if (!ia_name_valid(name))
		return kdapl_result(BAD_ARG(2));
	return kdapl_result(ia_check_open(async_evd_min_qlen, async_evd, ia, 3) ?:
			    kdapl_ia_open(net, name, async_evd_min_qlen, async_evd, ia, _RET_IP_));
}
EXPORT_SYMBOL_GPL(dat_ia_open_net);

DAT_RETURN dat_ia_open_route(struct net *net, const struct sockaddr *source,
			     const struct sockaddr *destination, DAT_TIMEOUT timeout,
			     DAT_COUNT async_evd_min_qlen, DAT_EVD_HANDLE *async_evd,
			     DAT_IA_HANDLE *ia_handle)
{
	struct kdapl_ia *ia;
	DAT_RETURN ret;
	int err;

	might_sleep();
	if (!net)
		return kdapl_result(BAD_ARG(1));
	if (!destination)
		return kdapl_result(BAD_ARG(3));
	if (!timeout)
		return kdapl_result(BAD_ARG(4));
	ret = ia_check_open(async_evd_min_qlen, async_evd, ia_handle, 5);
	if (ret)
		return kdapl_result(ret);

	ia = ia_alloc(_RET_IP_);
	if (!ia)
		return kdapl_result(OUT_OF(MEMORY));
	err = kdapl_hca_open_route(&ia->hca, net, source, destination,
				   (timeout - 1) / USEC_PER_MSEC + 1, &hca_ops);
	if (err)
		return kdapl_result(ia_open_failed(ia, err == -ENODEV ? -EHOSTUNREACH : err));
	return kdapl_result(ia_complete_open(ia, async_evd_min_qlen, async_evd, ia_handle));
}
EXPORT_SYMBOL_GPL(dat_ia_open_route);
