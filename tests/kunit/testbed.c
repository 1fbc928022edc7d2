// SPDX-License-Identifier: GPL-2.0-only
/* Under kunit.py no user space runs, so this sends what ip(8) and rdma(8) would. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inet.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include "fixture.h"

#define NETDEV	"net0"

/* The few short attributes that a caller adds always fit. */
static struct sk_buff *__init testbed_request(int type, const void *header, size_t size)
{
	struct sk_buff *skb = nlmsg_new(256, GFP_KERNEL | __GFP_NOFAIL);

	nlmsg_put(skb, 0, 0, type, 0, NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE);
	if (size)
		skb_put_data(skb, header, size);
	return skb;
}

static int __init testbed_send(int protocol, struct sk_buff *skb)
{
	/* Netlink checks the privileges of a socket without a file only if it is addressed. */
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	struct msghdr out = { .msg_name = &kernel, .msg_namelen = sizeof(kernel) }, in = {};
	struct kvec request = { skb->data, skb->len };
	u8 ack[NLMSG_SPACE(sizeof(struct nlmsgerr))] __aligned(NLMSG_ALIGNTO);
	struct kvec reply = { ack, sizeof(ack) };
	struct socket *socket;
	int err;

	nlmsg_end(skb, (struct nlmsghdr *)skb->data);
	err = sock_create_kern(&init_net, AF_NETLINK, SOCK_RAW, protocol, &socket);
	if (err)
		goto free;
	err = kernel_sendmsg(socket, &out, &request, 1, request.iov_len);
	if (err >= 0)
		err = kernel_recvmsg(socket, &in, &reply, 1, sizeof(ack), MSG_DONTWAIT);
	if (err >= 0)
		err = ((struct nlmsgerr *)NLMSG_DATA(ack))->error;
	sock_release(socket);
free:
	nlmsg_free(skb);
	return err;
}

static int __init testbed_link_up(const char *name, int index, const char *kind)
{
	struct ifinfomsg link = { .ifi_index = index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP };
	struct sk_buff *skb = testbed_request(RTM_NEWLINK, &link, sizeof(link));
	struct nlattr *info;

	if (kind) {
		nla_put_string(skb, IFLA_IFNAME, name);
		info = nla_nest_start(skb, IFLA_LINKINFO);
		nla_put_string(skb, IFLA_INFO_KIND, kind);
		nla_nest_end(skb, info);
	}
	return testbed_send(NETLINK_ROUTE, skb);
}

static int __init testbed_add_address(int index, const char *text, u8 prefix)
{
	struct ifaddrmsg header = {
		.ifa_prefixlen = prefix, .ifa_flags = IFA_F_NODAD, .ifa_index = index,
	};
	struct sk_buff *skb;
	struct in6_addr ip;
	bool v4 = in4_pton(text, -1, ip.s6_addr, -1, NULL);

	if (!v4 && !in6_pton(text, -1, ip.s6_addr, -1, NULL))
		return -EINVAL;
	header.ifa_family = v4 ? AF_INET : AF_INET6;
	skb = testbed_request(RTM_NEWADDR, &header, sizeof(header));
	nla_put(skb, IFA_LOCAL, v4 ? sizeof(struct in_addr) : sizeof(ip), &ip);
	return testbed_send(NETLINK_ROUTE, skb);
}

static int __init testbed_add_adapter(void)
{
	struct sk_buff *skb;

	skb = testbed_request(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_NEWLINK), NULL, 0);
	nla_put_string(skb, RDMA_NLDEV_ATTR_DEV_NAME, fx_adapter);
	nla_put_string(skb, RDMA_NLDEV_ATTR_LINK_TYPE, "rxe");
	nla_put_string(skb, RDMA_NLDEV_ATTR_NDEV_NAME, NETDEV);
	return testbed_send(NETLINK_RDMA, skb);
}

/* After rxe's late_initcall(). KUnit starts once all of these have run. */
static int __init testbed_init(void)
{
	const int index = 1000;
	int err;

	fx_adapter = "rxe0";
	err = testbed_link_up("lo", LOOPBACK_IFINDEX, NULL) ?:
	      testbed_link_up(NETDEV, index, "dummy") ?:
	      testbed_add_address(index, "192.0.2.1", 24) ?:
	      testbed_add_address(index, fx_address6, 64) ?:
	      testbed_add_adapter();
	if (err)
		pr_err("cannot make %s on " NETDEV ": %pe\n", fx_adapter, ERR_PTR(err));
	return err;
}
late_initcall_sync(testbed_init);
