// SPDX-License-Identifier: GPL-2.0
#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>

#include "../ib_core.h"

static netdev_tx_t drop(struct sk_buff *skb, struct net_device *netdev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static const struct net_device_ops ops = { .ndo_start_xmit = drop };

struct net_device *test_netdev_create(void)
{
	struct net_device *netdev = alloc_netdev(0, "fake%d", NET_NAME_ENUM, ether_setup);

	if (!netdev)
		return NULL;
	netdev->netdev_ops = &ops;
	eth_hw_addr_random(netdev);
	if (!register_netdev(netdev))
		return netdev;
	free_netdev(netdev);
	return NULL;
}

void test_netdev_open(struct net_device *netdev, u32 mtu)
{
	rtnl_lock();
	WRITE_ONCE(netdev->mtu, mtu);
	dev_open(netdev, NULL);
	rtnl_unlock();
}

void test_netdev_destroy(struct net_device *netdev)
{
	unregister_netdev(netdev);
	free_netdev(netdev);
}
