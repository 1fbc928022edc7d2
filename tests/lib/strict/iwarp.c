// SPDX-License-Identifier: GPL-2.0-only
/* iWARP's connection events, as other drivers than siw report them. */
#include <linux/slab.h>
#include <linux/xarray.h>
#include <rdma/iw_cm.h>

#include "layer.h"

/* MPA version 2's own data, which irdma counts as the consumer's */
#define PADDING	4

/* iw_cm's, and the same for every id */
static iw_event_handler deliver;

/* The numbers of the QPs that are connecting, by the address of their id */
static DEFINE_XARRAY(connecting);

bool layer_iwarp_is_connecting(struct ib_qp *qp)
{
	unsigned long id;
	void *entry;

	xa_for_each(&connecting, id, entry)
		if (xa_to_value(entry) == qp->qp_num)
			return true;
	return false;
}

static void distort_depths(struct iw_cm_id *id, struct iw_cm_event *event)
{
	if (event->event == IW_CM_EVENT_CONNECT_REQUEST) {
		if (layer_has(STRICT_OVERSTATES_DEPTH | STRICT_HIDES_DEPTHS))
			event->ird = id->device->attrs.max_qp_rd_atom;
	} else if (layer_has(STRICT_HIDES_DEPTHS)) {
		event->ird = 0;
		event->ord = 0;
	} else if (layer_has(STRICT_SWAPS_DEPTHS)) {
		swap(event->ird, event->ord);
	}
}

static int distort(struct iw_cm_id *id, struct iw_cm_event *original)
{
	bool reply = original->event == IW_CM_EVENT_CONNECT_REPLY;
	struct iw_cm_event event = *original;
	u8 padded[U8_MAX];

	if (reply)
		xa_erase(&connecting, (unsigned long)id);
	distort_depths(id, &event);
	/* siw calls a reject a reset. */
	if (reply && event.status == -ECONNRESET && event.private_data_len &&
	    layer_has(STRICT_ECHOES_REQUEST))
		event.status = -ECONNREFUSED;
	if (event.private_data_len && event.private_data_len <= U8_MAX - PADDING &&
	    layer_has(STRICT_PADS_PRIVATE_DATA)) {
		memset(padded, 0xa5, sizeof(padded));
		event.private_data = memcpy(padded, event.private_data, event.private_data_len);
		event.private_data_len += PADDING;
	}
	if (event.event == IW_CM_EVENT_ESTABLISHED && layer_fault_due(STRICT_FAIL_ACCEPT))
		event.status = -ECONNRESET;
	return deliver(id, &event);
}

static void intercept(struct iw_cm_id *id)
{
	if (id->event_handler != distort)
		deliver = id->event_handler;
	id->event_handler = distort;
}

static int strict_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct iw_cm_event echo = {
		.event = IW_CM_EVENT_CONNECT_REPLY,
		.status = -ECONNRESET,
		.local_addr = id->local_addr,
		.remote_addr = id->remote_addr,
		.private_data = (void *)param->private_data,
		.private_data_len = param->private_data_len,
	};
	int err;

	intercept(id);
	err = xa_err(xa_store(&connecting, (unsigned long)id, xa_mk_value(param->qpn), GFP_KERNEL));
	err = err ?: layer_driver->iw_connect(id, param);
	if (err)
		xa_erase(&connecting, (unsigned long)id);
	if (err == -ECONNREFUSED && layer_has(STRICT_ECHOES_REQUEST))
		return deliver(id, &echo);
	return err;
}

static int strict_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	intercept(id);
	return layer_driver->iw_accept(id, param);
}

static int strict_listen(struct iw_cm_id *id, int backlog)
{
	intercept(id);
	return layer_driver->iw_create_listen(id, backlog);
}

void layer_iwarp_ops(struct ib_device *device)
{
	xa_destroy(&connecting);
	if (!device->ops.iw_connect)
		return;
	device->ops.iw_connect = strict_connect;
	device->ops.iw_accept = strict_accept;
	device->ops.iw_create_listen = strict_listen;
}
