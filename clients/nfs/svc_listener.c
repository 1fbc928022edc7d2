// SPDX-License-Identifier: GPL-2.0-only
/* The server's transport class, its listeners, and whom they let in. */

#include <linux/module.h>
#include <linux/slab.h>
#include <net/ipv6.h>

#include "svc.h"

/* Connection requests that wait for a thread of nfsd: in all, and from one address */
#define MAX_REQUESTS		512
#define MAX_CLIENT_REQUESTS	32

/*
 * At its own limit sunrpc closes the oldest connection, whoever has it. These make a client
 * close its own first. It may have so many that have not yet shown a valid file handle, and so
 * many to one of our addresses: four versions of NFS with the greatest nconnect.
 */
#define MAX_UNPROVEN_CONNS	32
#define MAX_PAIR_CONNS		64

/* A client gets no new connection while so many of its old ones are still closing. */
#define MAX_CLOSING_CONNS	128

struct kdnfsd_listener {
	struct svc_xprt xprt;
	DAT_LISTENER_HANDLE handle;
	/* Guards @requests, which has connections that are not yet accepted */
	spinlock_t lock;
	struct list_head requests;
};

static struct kdnfsd_listener *kdnfsd_listener(struct svc_xprt *xprt)
{
	return container_of(xprt, struct kdnfsd_listener, xprt);
}

static void kdnfsd_adapter_release(struct kref *ref)
{
	kfree(container_of(ref, struct kdnfsd_adapter, ref));
}

static void kdnfsd_adapter_free_conn(struct kdnfsd_conn *conn)
{
	struct kdnfsd_adapter *adapter = conn->adapter;

	kdnfsd_conn_free(conn);
	kref_put(&adapter->ref, kdnfsd_adapter_release);
}

static u32 kdnfsd_address_hash(const union kdnfsd_address *address)
{
	if (address->any.sa_family == AF_INET6)
		return ipv6_addr_hash(&address->in6.sin6_addr);
	return (__force u32)((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

static bool kdnfsd_conn_is_unproven(const struct kdnfsd_conn *conn)
{
#ifdef HAVE_PEER_VALID
	return !test_bit(XPT_PEER_VALID, &conn->xprt.xpt_flags);
#else
	return false;
#endif
}

/* The oldest goes rather than the newest, or what a client left at a crash would lock it out. */
static void kdnfsd_adapter_admit(struct kdnfsd_adapter *adapter, struct kdnfsd_conn *new)
{
	u32 hash = kdnfsd_address_hash(&new->remote);
	unsigned int unproven = 0, pair = 0;
	struct kdnfsd_conn *conn;

	spin_lock(&adapter->lock);
	hash_add(adapter->conns, &new->node, hash);
	hash_for_each_possible(adapter->conns, conn, node, hash) {
		if (test_bit(XPT_CLOSE, &conn->xprt.xpt_flags) ||
		    !rpc_cmp_addr(&conn->remote.any, &new->remote.any))
			continue;
		if ((kdnfsd_conn_is_unproven(conn) && ++unproven > MAX_UNPROVEN_CONNS) ||
		    (rpc_cmp_addr(&conn->local.any, &new->local.any) && ++pair > MAX_PAIR_CONNS))
			kdnfsd_conn_drop(conn, "it has too many connections");
	}
	/* kdnfsd_adapter_remove() has been through the table. */
	if (adapter->removed)
		svc_xprt_deferred_close(&new->xprt);
	spin_unlock(&adapter->lock);
}

static unsigned int kdnfsd_adapter_count_closing(struct kdnfsd_adapter *adapter,
						 const union kdnfsd_address *client)
{
	struct kdnfsd_conn *conn;
	unsigned int count = 0;

	spin_lock(&adapter->lock);
	hash_for_each_possible(adapter->conns, conn, node, kdnfsd_address_hash(client))
		count += test_bit(XPT_CLOSE, &conn->xprt.xpt_flags) &&
			 rpc_cmp_addr(&conn->remote.any, &client->any);
	spin_unlock(&adapter->lock);
	return count;
}

static bool kdnfsd_listener_enqueue(struct kdnfsd_listener *listener, struct kdnfsd_conn *new)
{
	unsigned int all = 0, same = 0;
	struct kdnfsd_conn *conn;
	bool room;

	spin_lock(&listener->lock);
	list_for_each_entry(conn, &listener->requests, link) {
		all++;
		same += rpc_cmp_addr(&conn->remote.any, &new->remote.any);
	}
	room = all < MAX_REQUESTS && same < MAX_CLIENT_REQUESTS;
	if (room) {
		kref_get(&new->adapter->ref);
		list_add_tail(&new->link, &listener->requests);
		set_bit(XPT_CONN, &listener->xprt.xpt_flags);
	}
	spin_unlock(&listener->lock);
	/* Orders XPT_CONN before XPT_BUSY. Pairs with svc_xprt_received(). */
	smp_mb();
	svc_xprt_enqueue(&listener->xprt);
	return room;
}

static void kdnfsd_adapter_upcall(void *instance, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	const DAT_CR_ARRIVAL_EVENT_DATA *arrival = &event->event_data.cr_arrival_event_data;
	struct kdnfsd_conn *conn = kzalloc(sizeof(*conn), GFP_NOWAIT | __GFP_NOWARN);
	/* RFC 8797 counts in KiB. */
	unsigned int size = round_down(READ_ONCE(kdnfsd_inline), SZ_1K);
	struct kdnfsd_adapter *adapter = instance;
	DAT_CR_PARAM request;

	if (conn && !dat_cr_query(arrival->cr_handle, DAT_CR_FIELD_ALL, &request)) {
		conn->adapter = adapter;
		conn->cr = arrival->cr_handle;
		memcpy(&conn->remote, request.remote_ia_address_ptr,
		       svc_addr_len(request.remote_ia_address_ptr));
		memcpy(&conn->local, arrival->local_ia_address_ptr,
		       svc_addr_len(arrival->local_ia_address_ptr));
		conn->inline_size = size;
		conn->thresholds = kdnfs_decode_private(request.private_data,
							request.private_data_size,
							&(struct kdnfs_thresholds){ size, size });
		if (kdnfsd_adapter_count_closing(adapter, &conn->remote) < MAX_CLOSING_CONNS &&
		    kdnfsd_listener_enqueue(adapter->listener, conn))
			return;
	}
	dat_cr_reject(arrival->cr_handle, 0, NULL);
	kfree(conn);
}

static DAT_RETURN kdnfsd_adapter_add(void *data, DAT_IA_HANDLE ia, DAT_EVD_HANDLE *evd,
				     void **context)
{
	struct kdnfsd_adapter *adapter = kzalloc(sizeof(*adapter), GFP_KERNEL);
	DAT_UPCALL_OBJECT handler = { adapter, kdnfsd_adapter_upcall };
	DAT_LMR_HANDLE reserved;
	DAT_RETURN ret;

	if (!adapter)
		return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
	kref_init(&adapter->ref);
	adapter->listener = data;
	adapter->ia = ia;
	init_rwsem(&adapter->closing);
	spin_lock_init(&adapter->lock);
	*context = adapter;

	ret = dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, &adapter->attr, 0, NULL) ?:
	      dat_ia_reserved_lmr(ia, &reserved, &adapter->local_key) ?:
	      dat_evd_kcreate_ex(ia, MAX_REQUESTS, DAT_UPCALL_SINGLE_INSTANCE, &handler,
				 DAT_EVD_CR_FLAG, DAT_EVD_CONTEXT_PROCESS, DAT_COMP_VECTOR_ANY,
				 evd);
	if (ret)
		kfree(adapter);
	return ret;
}

static void kdnfsd_adapter_remove(void *context)
{
	struct kdnfsd_adapter *adapter = context;
	struct kdnfsd_conn *conn;
	unsigned int bucket;

	/* First, so that what the close makes fail is not logged. */
	spin_lock(&adapter->lock);
	adapter->removed = true;
	hash_for_each(adapter->conns, bucket, conn, node)
		svc_xprt_deferred_close(&conn->xprt);
	spin_unlock(&adapter->lock);

	down_write(&adapter->closing);
	dat_ia_close(adapter->ia, DAT_CLOSE_ABRUPT_FLAG);
	up_write(&adapter->closing);
	kref_put(&adapter->ref, kdnfsd_adapter_release);
}

static struct svc_xprt *kdnfsd_listener_create(struct svc_serv *serv, struct net *net,
					       struct sockaddr *address, int len, int flags)
{
	static const struct dat_listener_ops ops = { kdnfsd_adapter_add, kdnfsd_adapter_remove };
	struct kdnfsd_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	int err;

	if (!listener)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&listener->lock);
	INIT_LIST_HEAD(&listener->requests);
	svc_xprt_init(net, &kdnfsd_class, &listener->xprt, serv);
	set_bit(XPT_LISTENER, &listener->xprt.xpt_flags);
	svc_xprt_set_local(&listener->xprt, address, len);
	strscpy(listener->xprt.xpt_remotebuf, "listener", sizeof(listener->xprt.xpt_remotebuf));

	err = dat_to_errno(dat_listener_create(net, address, svc_addr_port(address), &ops, listener,
					       &listener->handle));
	if (!err)
		return &listener->xprt;
	/* Both svc_xprt_put() and our caller put the module. */
	__module_get(THIS_MODULE);
	svc_xprt_put(&listener->xprt);
	return ERR_PTR(err);
}

static struct svc_xprt *kdnfsd_listener_accept(struct svc_xprt *xprt)
{
	struct kdnfsd_listener *listener = kdnfsd_listener(xprt);
	struct kdnfsd_conn *conn;

	spin_lock(&listener->lock);
	conn = list_first_entry_or_null(&listener->requests, struct kdnfsd_conn, link);
	if (conn)
		list_del(&conn->link);
	if (list_empty(&listener->requests))
		clear_bit(XPT_CONN, &xprt->xpt_flags);
	spin_unlock(&listener->lock);
	if (!conn)
		return NULL;

	kdnfsd_conn_accept(conn, xprt);
	kdnfsd_adapter_admit(conn->adapter, conn);
	return &conn->xprt;
}

static void kdnfsd_xprt_close_work(struct work_struct *work)
{
	struct kdnfsd_conn *conn = container_of(work, struct kdnfsd_conn, closer);

	kdnfsd_conn_close(conn);
	spin_lock(&conn->adapter->lock);
	hash_del(&conn->node);
	spin_unlock(&conn->adapter->lock);
	svc_xprt_put(&conn->xprt);
}

/*
 * Closing a connection takes time, and on iWARP a client can prolong it, so no thread of nfsd
 * waits for that. XPT_BUSY stays set, which keeps late upcalls away from the service.
 */
static void kdnfsd_xprt_detach(struct svc_xprt *xprt)
{
	if (test_bit(XPT_LISTENER, &xprt->xpt_flags)) {
		dat_listener_free(kdnfsd_listener(xprt)->handle);
		return;
	}
	svc_xprt_get(xprt);
	INIT_WORK(&kdnfsd_conn(xprt)->closer, kdnfsd_xprt_close_work);
	queue_work(kdnfsd_close_wq, &kdnfsd_conn(xprt)->closer);
}

static void kdnfsd_xprt_free(struct svc_xprt *xprt)
{
	struct kdnfsd_conn *conn, *next;

	if (!test_bit(XPT_LISTENER, &xprt->xpt_flags)) {
		kdnfsd_adapter_free_conn(kdnfsd_conn(xprt));
		return;
	}
	/* Closing their adapters has rejected these. */
	list_for_each_entry_safe(conn, next, &kdnfsd_listener(xprt)->requests, link)
		kdnfsd_adapter_free_conn(conn);
	kfree(kdnfsd_listener(xprt));
}

/* No connection lingers after kdnfsd_conn_close(). */
static void kdnfsd_xprt_kill(struct svc_xprt *xprt)
{
}

#ifdef HAVE_SECURE_PORT
/* A deferred call does not come through kdnfsd_call_recvfrom() again. */
static void kdnfsd_xprt_secure_port(struct svc_rqst *rqstp)
{
	set_bit(RQ_SECURE, &rqstp->rq_flags);
}
#endif

static const struct svc_xprt_ops kdnfsd_ops = {
	.xpo_create		= kdnfsd_listener_create,
	.xpo_accept		= kdnfsd_listener_accept,
	.xpo_has_wspace		= kdnfsd_conn_has_wspace,
	.xpo_recvfrom		= kdnfsd_call_recvfrom,
	.xpo_release_ctxt	= kdnfsd_call_release,
	.xpo_result_payload	= kdnfsd_reply_mark_payload,
	.xpo_sendto		= kdnfsd_reply_sendto,
	.xpo_detach		= kdnfsd_xprt_detach,
	.xpo_free		= kdnfsd_xprt_free,
	.xpo_kill_temp_xprt	= kdnfsd_xprt_kill,
#ifdef HAVE_SECURE_PORT
	.xpo_secure_port	= kdnfsd_xprt_secure_port,
#endif
};

/* nfsd's tools know no other name. */
struct svc_xprt_class kdnfsd_class = {
	.xcl_name		= "rdma",
	.xcl_owner		= THIS_MODULE,
	.xcl_ops		= &kdnfsd_ops,
	.xcl_max_payload	= KDNFS_MAX_PAYLOAD,
	.xcl_ident		= XPRT_TRANSPORT_RDMA,
};
