/* SPDX-License-Identifier: GPL-2.0-only */
/* Ways to make a test guest go wrong: devices, packets and allocations. */
#ifndef KDAPL_TEST_INJECT_H
#define KDAPL_TEST_INJECT_H

#include <linux/compiler.h>
#include <linux/types.h>

/* Runs a shell command. Returns 0 if it succeeded. */
__printf(1, 2) int inject_shell(const char *format, ...);

/* Runs a shell command, and returns the number that it printed or an errno. */
int inject_shell_number(const char *command);

/* `rdma link delete` and `rdma link add`. A @driver is "rxe" or "siw". */
const char *inject_link_driver(const char *name);
int inject_link_delete(const char *name);
int inject_link_add(const char *name, const char *driver);

/*
 * Tells the clients of a device that its first port is down, or that it has
 * failed, and waits until they have heard. The device itself goes on working.
 */
int inject_port_down(const char *name);
int inject_device_fatal(const char *name);

/*
 * Drops @percent of the guest's packets to itself, until it is called with 0.
 * On rxe that hits the connections that exist at the time of the call.
 */
void inject_loss(unsigned int percent);
unsigned int inject_packets_dropped(void);

/*
 * Allocations. A plan says which are to fail. It covers the work items of the
 * provider and of rdma_cm, the handlers of CM events, and what a thread does
 * between inject_enter() and inject_leave(). The drivers' own workers are spared,
 * since they would only lose packets, and so is the iWARP handshake, which siw
 * does not survive.
 */
void inject_fail_nth(unsigned int n);		/* once, counted over all */
void inject_fail_sometimes(void);
void inject_fail_always(void);			/* not for the CMs' work items */
void inject_fail_none(void);
void inject_enter(void);
bool inject_leave(void);			/* whether an allocation failed */

struct inject_tally {
	unsigned int failed;		/* allocations, by the plan */
	unsigned int failed_in_workers;
	unsigned int by_provider;	/* slab allocations from kdapl.ko's code */
	unsigned int in_workers;	/* from any code in its work items */
	unsigned int may_start_io;	/* of those, which reclaim could stall on I/O */
	unsigned long io_call_site;
};

/* Clears the tally. Its last four members count only if @allocations is set. */
void inject_watch(bool allocations);
struct inject_tally inject_tally(void);

#endif /* KDAPL_TEST_INJECT_H */
