// SPDX-License-Identifier: GPL-2.0-only
/* The checks run while the module loads. Its parameters then hold the table and the verdict. */
#include "selftest.h"

#include <linux/device.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/utsname.h>

static char *adapter = "";
module_param(adapter, charp, 0444);
MODULE_PARM_DESC(adapter, "The adapter to check, such as mlx5_0");

static char *peer = "";
module_param(peer, charp, 0444);
MODULE_PARM_DESC(peer, "The address of the second host; by default the adapter talks to itself");

static bool serve;
module_param(serve, bool, 0444);
MODULE_PARM_DESC(serve, "Be the second host, for one run of the peer");

static char report[SZ_4K - 1];
module_param_string(report, report, sizeof(report), 0444);
MODULE_PARM_DESC(report, "Returns the table");

static bool passed;
module_param(passed, bool, 0444);
MODULE_PARM_DESC(passed, "Returns whether no check has failed");

struct selftest {
	union {
		struct side sides[3];
		struct {
			struct side here, there, control;
		};
	};
	DAT_PROVIDER_ATTR provider;
	unsigned int passes, failures, skips;
};

/* The log gets the line too, for a machine that does not outlive a check. */
static __printf(1, 2) void __init report_line(const char *format, ...)
{
	char line[200];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	pr_info("%s\n", strim(line));
	if (*report)
		strlcat(report, "\n", sizeof(report));
	strlcat(report, line, sizeof(report));
}

static void __init selftest_describe(struct selftest *test)
{
	const DAT_IA_ATTR *attr = &test->here.attr;
	struct dat_ia_limits limits;
	struct dat_ia_port port;

	dat_ia_query(test->here.ia, NULL, 0, NULL, DAT_PROVIDER_FIELD_ALL, &test->provider);
	dat_ia_query_limits(test->here.ia, &limits);
	dat_ia_query_port(test->here.ia, &port);
	report_line("kDAPL %u.%u on Linux %s %s, pages of %lu KiB",
		    test->provider.provider_version_major, test->provider.provider_version_minor,
		    init_utsname()->release, init_utsname()->machine, PAGE_SIZE / SZ_1K);
	report_line("%s: %s, device %s of %s, firmware %x.%x, %s", attr->adapter_name,
		    test->provider.rdma_write_for_rdma_read_req ? "iWARP" : "IB or RoCE",
		    attr->vendor_name,
		    port.hardware ? dev_driver_string(port.hardware) : "software",
		    attr->firmware_version_major, attr->firmware_version_minor,
		    test->provider.lmr_sync_req ? "DMA syncs" : "no DMA syncs");
	report_line("Depth %d, segments %d, Reads %d, pages in a key %d, capabilities %#x",
		    attr->max_dto_per_ep, attr->max_iov_segments_per_dto,
		    attr->max_rdma_read_per_ep_out, limits.max_key_pages, limits.capabilities);
}

static const char *__init selftest_count(struct selftest *test, const struct run *run)
{
	test->failures += run->failed;
	test->skips += run->skipped;
	test->passes += !run->failed && !run->skipped;
	if (run->failed)
		return "FAILED";
	return run->skipped ? "skipped" : "ok";
}

/* With a second host, this one takes each of the two parts. */
static void __init selftest_run(struct selftest *test)
{
	bool alone = !test->there.control;
	const struct check *check;

	report_line("%-31s %-8s%s", "Check", alone ? "Alone" : "Caller", alone ? "" : "Callee");
	for (check = selftest_checks; check->name && !signal_pending(current); check++) {
		struct run first = { &test->here, &test->there };
		struct run second = { &test->there, &test->here };

		run_check(&first, check);
		if (!alone)
			run_check(&second, check);
		report_line("%-31s %-8s%-*s%s", check->name, selftest_count(test, &first),
			    alone ? 0 : 8, alone ? "" : selftest_count(test, &second),
			    first.failed || !*second.detail ? first.detail : second.detail);
		if (!alone && !test->control.ia)
			break;
	}
	report_line("%u passed, %u failed, %u skipped%s", test->passes, test->failures, test->skips,
		    check->name ? "; the rest did not run" : "");
	passed = !test->failures && !check->name;
}

static void __init selftest_start(struct selftest *test)
{
	const char *type = "", *subtype = "";
	struct step open = { STEP_OPEN };
	int err;

	side_do(&test->here, &open);
	if (open.result) {
		dat_strerror(open.result, &type, &subtype);
		report_line("Cannot use the adapter \"%*pE\": %s %s", (int)strnlen(adapter, 64),
			    adapter, open.result < 0 ? "no memory" : type, subtype);
		return;
	}
	selftest_describe(test);
	if (serve) {
		err = control_serve(&test->control, &test->here);
		passed = !err;
		if (err)
			report_line("Serving %pISc failed: error %d", &test->control.peer, err);
		else
			report_line("Served %pISc, which has the table", &test->control.peer);
		return;
	}
	if (test->control.peer.ss_family) {
		err = control_connect(&test->control);
		if (err) {
			report_line("Cannot reach a self-test that serves us at %pISc: error %d",
				    &test->control.peer, err);
			return;
		}
		test->there.control = &test->control;
	}
	selftest_run(test);
}

static int __init selftest_init(void)
{
	struct selftest *test = kzalloc(sizeof(*test), GFP_KERNEL);
	struct net *net = current->nsproxy->net_ns;
	struct sockaddr_storage address = {};
	char *text = *peer ? strim(peer) : peer;
	struct side *side;

	if (!test)
		return -ENOMEM;
	*report = '\0';
	passed = false;
	if (*text ? inet_pton_with_scope(net, AF_UNSPEC, text, NULL, &address) : serve) {
		report_line("The peer \"%*pE\" is no IPv4 or IPv6 address", (int)strnlen(text, 64),
			    text);
	} else {
		for (side = test->sides; side < test->sides + ARRAY_SIZE(test->sides); side++) {
			side->adapter = adapter;
			side->peer = address;
		}
		selftest_start(test);
		for (side = test->sides; side < test->sides + ARRAY_SIZE(test->sides); side++)
			side_do(side, &(struct step){ STEP_CLOSE });
	}
	kfree(test);
	return 0;
}
module_init(selftest_init);

static void __exit selftest_exit(void)
{
}
module_exit(selftest_exit);

MODULE_DESCRIPTION("Checks an RDMA adapter against what kDAPL relies on");
MODULE_LICENSE("GPL");
