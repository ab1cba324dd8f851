// SPDX-License-Identifier: GPL-2.0
/* Netdevs: their events, their state, and telling ib_core which one a port has. */
#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <net/bonding.h>
#include <rdma/ib_addr.h>

#include "device.h"

struct planar_netdev_notifier {
	struct notifier_block nb;
	struct planar_adapter *adapter;
};

/*
 * Only the module registers with the kernel, and passes each event on along this chain. Registering
 * takes pernet_ops_rwsem, which is already held when a dying namespace reloads an adapter.
 */
static BLOCKING_NOTIFIER_HEAD(adapter_chain);

static int netdevice_event(struct notifier_block *nb, unsigned long event, void *info)
{
	blocking_notifier_call_chain(&adapter_chain, event, netdev_notifier_info_to_dev(info));
	return NOTIFY_DONE;
}

struct notifier_block planar_netdevice_nb = { .notifier_call = netdevice_event };

static int adapter_netdev_event(struct notifier_block *nb, unsigned long event, void *netdev)
{
	planar_core_netdev_event(container_of(nb, struct planar_netdev_notifier, nb)->adapter,
				 netdev, event);
	return NOTIFY_DONE;
}

int planar_netdev_notifier_register(struct planar_adapter *adapter,
				    struct planar_netdev_notifier **result)
{
	struct planar_netdev_notifier *notifier = kzalloc(sizeof(*notifier), GFP_KERNEL);

	if (!notifier)
		return -ENOMEM;
	notifier->nb.notifier_call = adapter_netdev_event;
	notifier->adapter = adapter;
	blocking_notifier_chain_register(&adapter_chain, &notifier->nb);
	*result = notifier;
	return 0;
}

void planar_netdev_notifier_unregister(struct planar_netdev_notifier *notifier)
{
	blocking_notifier_chain_unregister(&adapter_chain, &notifier->nb);
	kfree(notifier);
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
	link.active_mtu = iboe_get_mtu(READ_ONCE(netdev->mtu));
	rcu_read_unlock();
	dev_put(own);
	return link;
}

int planar_ib_bond_speed(struct ib_device *device, u32 port, u64 *speed)
{
	struct ethtool_link_ksettings settings;
	struct net_device *own, *bond;
	int err;

	rtnl_lock();
	own = ib_device_get_netdev(device, port);
	bond = own ? netdev_master_upper_dev_get(own) : NULL;
	err = bond ? __ethtool_get_link_ksettings(bond, &settings) :
		     planar_refuse(-ENODEV, "port %u has left its bond", port);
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
