// SPDX-License-Identifier: GPL-2.0
/* Netdevs: hearing of them, reading them, and telling ib_core which one a port has. */
#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <net/bonding.h>

#include "device.h"

struct planar_netdev_watch {
	struct notifier_block notifier;
	struct planar_netdev_tracker *tracker;
};

/*
 * Only the module registers with the kernel. That takes pernet_ops_rwsem, which is already held
 * when a dying namespace has devlink reload an adapter.
 */
static BLOCKING_NOTIFIER_HEAD(watches);

static int pass_on(struct notifier_block *notifier, unsigned long event, void *info)
{
	blocking_notifier_call_chain(&watches, event, netdev_notifier_info_to_dev(info));
	return NOTIFY_DONE;
}

struct notifier_block planar_netdev_notifier = { .notifier_call = pass_on };

static int notified(struct notifier_block *notifier, unsigned long event, void *netdev)
{
	struct planar_netdev_watch *watch = container_of(notifier, typeof(*watch), notifier);

	switch (event) {
	case NETDEV_REGISTER:
		planar_core_netdev_news(watch->tracker, netdev, PLANAR_NETDEV_CAME);
		break;
	case NETDEV_UNREGISTER:
		planar_core_netdev_news(watch->tracker, netdev, PLANAR_NETDEV_LEFT);
		break;
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
	case NETDEV_CHANGEUPPER:
		planar_core_netdev_news(watch->tracker, netdev, PLANAR_NETDEV_CHANGED);
		break;
	}
	return NOTIFY_DONE;
}

int planar_netdev_watch_all(struct planar_netdev_tracker *tracker,
			    struct planar_netdev_watch **result)
{
	struct planar_netdev_watch *watch = kzalloc(sizeof(*watch), GFP_KERNEL);

	if (!watch)
		return -ENOMEM;
	watch->notifier.notifier_call = notified;
	watch->tracker = tracker;
	blocking_notifier_chain_register(&watches, &watch->notifier);
	*result = watch;
	return 0;
}

void planar_netdev_unwatch(struct planar_netdev_watch *watch)
{
	blocking_notifier_chain_unregister(&watches, &watch->notifier);
	kfree(watch);
}

bool planar_netdev_is_registered(const struct net_device *netdev)
{
	return READ_ONCE(netdev->reg_state) == NETREG_REGISTERED;
}

struct net_device *planar_netdev_active_member(struct net_device *member)
{
	struct net_device *bond, *active = NULL;

	rcu_read_lock();
	bond = netdev_master_upper_dev_get_rcu(member);
	if (bond && netif_is_bond_master(bond))
		active = bond_option_active_slave_get_rcu(netdev_priv(bond));
	rcu_read_unlock();
	return active;
}

struct planar_link planar_ib_read_link(struct ib_device *device, u32 port, bool of_bond)
{
	struct net_device *own = ib_device_get_netdev(device, port), *netdev;
	struct planar_link link = {};

	if (!own)
		return link;
	rcu_read_lock();
	netdev = (of_bond ? netdev_master_upper_dev_get_rcu(own) : NULL) ?: own;
	link.is_up = netif_running(netdev) && netif_carrier_ok(netdev);
	link.mtu = READ_ONCE(netdev->mtu);
	rcu_read_unlock();
	dev_put(own);
	return link;
}

/* In units of 100 Mb/s. */
int planar_read_bond_speed(struct ib_device *device, u32 port, u64 *speed)
{
	struct ethtool_link_ksettings settings;
	struct net_device *own, *bond;
	int err;

	rtnl_lock();
	own = ib_device_get_netdev(device, port);
	bond = own ? netdev_master_upper_dev_get(own) : NULL;
	err = bond ? __ethtool_get_link_ksettings(bond, &settings) : -ENODEV;
	dev_put(own);
	rtnl_unlock();
	if (!err && settings.base.speed != SPEED_UNKNOWN)
		*speed = settings.base.speed / 100;
	return err;
}

/* It can only fail to allocate the port data, which registering then does. */
void planar_ib_set_netdev(struct ib_device *device, u32 port, struct net_device *netdev)
{
	ib_device_set_netdev(device, netdev, port);
}

void planar_ib_refresh_gids(struct ib_device *device, u32 port, struct net_device *former)
{
	if (!ib_device_try_get(device))
		return;
	if (former)
		roce_del_all_netdev_gids(device, port, former);
	rdma_roce_rescan_port(device, port);
	ib_device_put(device);
}
