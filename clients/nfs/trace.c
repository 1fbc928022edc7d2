// SPDX-License-Identifier: GPL-2.0-only
/* The bodies of the tracepoints. */

#include "transport.h"

#define CREATE_TRACE_POINTS
#include "trace.h"
