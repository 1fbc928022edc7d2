// SPDX-License-Identifier: GPL-2.0-only
/*
 * A consumer to look at. It makes an object of every type, moves a known number
 * of bytes, breaks one connection, makes one mistake, and then stays.
 */
#include <linux/completion.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/slab.h>

#include <dat2/kdat_linux.h>

#define MESSAGES	3
#define MESSAGE_SIZE	100
#define PSP_PORT	7001
#define RSP_PORT	7002
#define CSP_PORT	7003

/* A failure shows as a warning, which ends the test. */
#define MUST(call)	WARN_ON((call) != DAT_SUCCESS)

static char *adapter;
module_param(adapter, charp, 0444);
static bool forget;
module_param(forget, bool, 0444);
MODULE_PARM_DESC(forget, "Unload without closing the adapter");

static DAT_IA_HANDLE ia;
static DAT_PZ_HANDLE pz;
static DAT_EVD_HANDLE evd;
static DAT_CR_HANDLE request;
static DAT_LMR_CONTEXT key;
static struct sockaddr_storage address;
static DECLARE_COMPLETION(events);
static void *buffer;

static void observed_upcall(void *instance, const DAT_EVENT *event, DAT_BOOLEAN more)
{
	if (event->event_number == DAT_CONNECTION_REQUEST_EVENT)
		request = event->event_data.cr_arrival_event_data.cr_handle;
	complete(&events);
}

static void await(int count)
{
	while (count--)
		WARN_ON(!wait_for_completion_timeout(&events, 20 * HZ));
}

static DAT_EP_HANDLE make_ep(void)
{
	DAT_EP_HANDLE ep = DAT_HANDLE_NULL;

	MUST(dat_ep_create(ia, pz, evd, evd, evd, NULL, &ep));
	return ep;
}

static DAT_EP_HANDLE ask_to_connect(void)
{
	DAT_EP_HANDLE ep = make_ep();

	MUST(dat_ep_connect(ep, (struct sockaddr *)&address, PSP_PORT, DAT_TIMEOUT_INFINITE,
			    0, NULL, DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
	await(1);
	return ep;
}

/* Connects two endpoints, and has one send the other @messages messages. */
static void converse(int receives, u32 room, int messages)
{
	DAT_LMR_TRIPLET source = { (uintptr_t)buffer, MESSAGE_SIZE, key };
	DAT_LMR_TRIPLET sink = { (uintptr_t)buffer + MESSAGE_SIZE, room, key };
	DAT_EP_HANDLE sender = ask_to_connect(), receiver = make_ep();
	DAT_DTO_COOKIE cookie = { .as_64 = 0xc00c1e };

	while (receives--)
		MUST(dat_ep_post_recv(receiver, 1, &sink, cookie, 0));
	MUST(dat_cr_accept(request, receiver, 0, NULL));
	await(2);
	while (messages--) {
		MUST(dat_ep_post_send(sender, 1, &source, cookie, 0));
		await(2);
	}
}

static void make_idle_objects(void)
{
	const DAT_EVENT event = { .event_number = DAT_SOFTWARE_EVENT };
	DAT_SRQ_ATTR srq_attr = { .max_recv_dtos = 8, .max_recv_iov = 1 };
	DAT_COMM comm = { AF_INET, SOCK_STREAM };
	struct sockaddr_in place = *(struct sockaddr_in *)&address;
	DAT_HANDLE handle;
	DAT_EVENT taken;
	int i;

	place.sin_port = htons(CSP_PORT);
	MUST(dat_csp_create(ia, &comm, (struct sockaddr *)&place, evd, &handle));
	MUST(dat_rsp_create(ia, RSP_PORT, make_ep(), evd, &handle));
	MUST(dat_rmr_create(pz, &handle));
	MUST(dat_srq_create(ia, pz, &srq_attr, &handle));

	MUST(dat_evd_kcreate(ia, 64, DAT_UPCALL_DISABLE, NULL, DAT_EVD_SOFTWARE_FLAG, &handle));
	for (i = 0; i < 5; i++)
		MUST(dat_evd_post_se(handle, &event));
	MUST(dat_evd_dequeue(handle, &taken));
}

static void open_and_listen(void)
{
	const DAT_UPCALL_OBJECT upcall = { .upcall_func = observed_upcall };
	DAT_REGION_DESCRIPTION region = { .for_va = buffer };
	DAT_HANDLE handle = DAT_HANDLE_NULL;
	static DAT_IA_ATTR attr;

	MUST(dat_ia_open(adapter, 8, &handle, &ia));
	MUST(dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, &attr, 0, NULL));
	memcpy(&address, attr.ia_address_ptr, sizeof(struct sockaddr_in));
	MUST(dat_pz_create(ia, &pz));
	MUST(dat_lmr_kcreate(ia, DAT_MEM_TYPE_VIRTUAL, region, PAGE_SIZE, pz,
			     DAT_MEM_PRIV_LOCAL_WRITE_FLAG, DAT_VA_TYPE_VA, 0, &handle, &key,
			     NULL, NULL, NULL));
	MUST(dat_evd_kcreate(ia, 32, DAT_UPCALL_SINGLE_INSTANCE, &upcall, DAT_EVD_CR_FLAG |
			     DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG, &evd));
	MUST(dat_psp_create(ia, PSP_PORT, evd, DAT_PSP_CONSUMER_FLAG, &handle));
}

static int __init observed_init(void)
{
	buffer = kzalloc(PAGE_SIZE, GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;

	open_and_listen();
	make_idle_objects();
	converse(MESSAGES + 2, MESSAGE_SIZE, MESSAGES);
	/* A message that does not fit ends both endpoints. */
	converse(1, MESSAGE_SIZE - 1, 1);
	await(2);
	ask_to_connect();
	WARN_ON(dat_pz_free(pz) == DAT_SUCCESS);
	return 0;
}
module_init(observed_init);

static void __exit observed_exit(void)
{
	if (forget)
		MUST(dat_evd_modify_upcall(evd, DAT_UPCALL_TEARDOWN, &DAT_UPCALL_NULL, 0));
	else
		MUST(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
	kfree(buffer);
}
module_exit(observed_exit);

MODULE_DESCRIPTION("A kDAPL consumer for the tests of tracepoints and debugfs");
MODULE_LICENSE("GPL");
