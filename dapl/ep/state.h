/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The states of a connection. Four variables describe it, each with its own readers:
 *
 * ep->state	What the consumer sees; state.c has its transitions. Under ep->lock.
 * conn->flags	How far the attempt has come: the worker's steps, and what rdma_cm and the
 *		device have reported. It exists from kdapl_ep_begin() to the teardown.
 * inbox.events	What the queues and the calls want the worker to do. Lock-free.
 * inbox.end	Why we end the attempt, if we do: the first event and errno. Lock-free.
 *
 *   ep->state			  conn->flags gains	the worker then
 *   ACTIVE_CONNECTION_PENDING	  RESOLVING, ROUTED	makes the QP and connects
 *     or COMPLETION_PENDING	  HANDSHAKING		waits for ESTABLISHED
 *   CONNECTED			  REPORTED		serves inbox.events
 *   DISCONNECT_PENDING		  STOPPED, if graceful	waits for HUNG_UP
 *   DISCONNECTED		  (no conn)		has flushed, and posted the last event
 *
 * The other states have no conn. From any row the worker goes to the last once
 * ep_conn_is_over(): inbox.end or KDAPL_CONN_ENDED is set, or a reported connection has a
 * failed CQE or QP. After STOPPED it waits for HUNG_UP in place of ENDED. An ESTABLISHED is
 * still delivered before an ENDED. The consumer is told inbox.end, if that is set.
 * For dat_ep_connect_wait(), a teardown may lead back to the first row; see ep_may_retry().
 */
#ifndef KDAPL_DAPL_EP_STATE_H
#define KDAPL_DAPL_EP_STATE_H

#include "dapl/ep/ep.h"

DAT_RETURN kdapl_ep_state_error(DAT_EP_STATE state);
DAT_RETURN kdapl_ep_set_state(struct kdapl_ep *ep, DAT_EP_STATE state);
void kdapl_ep_move_to(struct kdapl_ep *ep, DAT_EP_STATE state);
void kdapl_ep_unreserve(struct kdapl_ep *ep);
void kdapl_ep_update_queues(struct kdapl_ep *ep);
void kdapl_ep_flush_receives(struct kdapl_ep *ep);
void kdapl_ep_abort(struct kdapl_ep *ep);
void kdapl_ep_device_gone(struct kdapl_ep *ep);
void kdapl_ep_set_conn(struct kdapl_ep *ep, struct kdapl_conn *conn, const void *data, u8 size);
DAT_RETURN kdapl_ep_begin(struct kdapl_ep *ep, DAT_EP_STATE state, struct kdapl_conn *conn,
			  const void *data, u8 size);

#endif
