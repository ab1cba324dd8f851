// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's services for an Ethernet function: RoCE, rate limits, bonds and netdevs. */
#include <linux/mlx5/driver.h>
#include <linux/mlx5/vport.h>
#include <net/lag.h>

#include "../api/ethernet.h"
#include "compat.h"

struct rate_limit {
	struct pmlx_rate_limit visible;
	struct mlx5_core_dev *mdev;
	struct mlx5_rate_limit rate;
};

struct pmlx_lag_demux {
	struct mlx5_core_dev *mdev;
	struct mlx5_flow_table *table;
};

struct pmlx_netdev_notifier {
	struct notifier_block uplink_nb, lag_nb;
	struct mlx5_core_dev *mdev;
	struct pmlx_ethernet_port *port;
};

int pmlx_enable_roce(struct mlx5_core_dev *mdev)
{
	return mlx5_nic_vport_enable_roce(mdev);
}

int pmlx_disable_roce(struct mlx5_core_dev *mdev)
{
	return mlx5_nic_vport_disable_roce(mdev);
}

int pmlx_update_local_lb(struct mlx5_core_dev *mdev, bool enable)
{
	return mlx5_nic_vport_update_local_lb(mdev, enable);
}

int pmlx_rate_limit_add(struct mlx5_core_dev *mdev, struct pmlx_rate rate,
			struct pmlx_rate_limit **result)
{
	struct rate_limit *own __free(kfree) = kzalloc(sizeof(*own), GFP_KERNEL);
	int err;

	if (!own)
		return -ENOMEM;
	own->mdev = mdev;
	own->rate = (struct mlx5_rate_limit){ rate.kbps, rate.max_burst_sz, rate.typical_pkt_sz };
	err = mlx5_rl_add_rate(mdev, &own->visible.index, &own->rate);
	if (!err)
		*result = &no_free_ptr(own)->visible;
	return err;
}

void pmlx_rate_limit_remove(struct pmlx_rate_limit *visible)
{
	struct rate_limit *own = container_of(visible, struct rate_limit, visible);

	mlx5_rl_remove_rate(own->mdev, &own->rate);
	kfree(own);
}

int pmlx_create_vport_lag(struct mlx5_core_dev *mdev)
{
	return mlx5_cmd_create_vport_lag(mdev);
}

int pmlx_destroy_vport_lag(struct mlx5_core_dev *mdev)
{
	return mlx5_cmd_destroy_vport_lag(mdev);
}

static bool is_txable(struct mlx5_core_dev *mdev)
{
	struct net_device *netdev;

	guard(mutex)(&mdev->mlx5e_res.uplink_netdev_lock);
	guard(rcu)();
	netdev = mdev->mlx5e_res.uplink_netdev;
	return netdev && netif_carrier_ok(netdev) && netif_is_lag_port(netdev) &&
	       rcu_access_pointer(netdev->rx_handler_data) && net_lag_port_dev_txable(netdev);
}

struct pmlx_lag_member pmlx_get_lag_member(struct mlx5_core_dev *mdev, u32 index)
{
	struct mlx5_core_dev *member = mdev;

	for (int position = 0; member && index > 0; index--)
		member = mlx5_lag_get_next_peer_mdev(mdev, &position);
	return (struct pmlx_lag_member){ member, member && is_txable(member) };
}

int pmlx_lag_demux_create(struct mlx5_core_dev *mdev, struct pmlx_lag_demux **result)
{
	struct pmlx_lag_demux *demux __free(kfree) = kzalloc(sizeof(*demux), GFP_KERNEL);

	if (!demux)
		return -ENOMEM;
	demux->mdev = mdev;
	demux->table = compat_create_lag_demux(mdev);
	if (IS_ERR(demux->table))
		return PTR_ERR(demux->table);
	*result = no_free_ptr(demux);
	return 0;
}

void pmlx_lag_demux_destroy(struct pmlx_lag_demux *demux)
{
	compat_destroy_lag_demux(demux->mdev, demux->table);
	kfree(demux);
}

static int uplink_event(struct notifier_block *nb, unsigned long event, void *netdev)
{
	struct pmlx_netdev_notifier *notifier = container_of(nb, typeof(*notifier), uplink_nb);

	if (event == MLX5_DRIVER_EVENT_UPLINK_NETDEV)
		pmlx_uplink_changed(notifier->port, netdev);
	return NOTIFY_DONE;
}

static int lag_event(struct notifier_block *nb, unsigned long event, void *netdev)
{
	struct pmlx_netdev_notifier *notifier = container_of(nb, typeof(*notifier), lag_nb);

	if (event == MLX5_DRIVER_EVENT_ACTIVE_BACKUP_LAG_CHANGE_LOWERSTATE)
		pmlx_active_member_changed(notifier->port, netdev);
	return NOTIFY_DONE;
}

int pmlx_netdev_notifier_register(struct mlx5_core_dev *mdev, struct pmlx_ethernet_port *port,
				  bool is_bond, struct pmlx_netdev_notifier **result)
{
	struct pmlx_netdev_notifier *notifier = kzalloc(sizeof(*notifier), GFP_KERNEL);

	if (!notifier)
		return -ENOMEM;
	notifier->mdev = mdev;
	notifier->port = port;
	notifier->uplink_nb.notifier_call = uplink_event;
	mlx5_blocking_notifier_register(mdev, &notifier->uplink_nb);
	/* mlx5_core sets this chain up only with a bond. */
	if (is_bond) {
		notifier->lag_nb.notifier_call = lag_event;
		blocking_notifier_chain_register(&mdev->priv.lag_nh, &notifier->lag_nb);
	}
	*result = notifier;
	return 0;
}

void pmlx_netdev_notifier_unregister(struct pmlx_netdev_notifier *notifier)
{
	struct mlx5_core_dev *mdev = notifier->mdev;

	if (notifier->lag_nb.notifier_call)
		blocking_notifier_chain_unregister(&mdev->priv.lag_nh, &notifier->lag_nb);
	mlx5_blocking_notifier_unregister(mdev, &notifier->uplink_nb);
	kfree(notifier);
}

void pmlx_uplink_netdev_event_replay(struct mlx5_core_dev *mdev)
{
	mlx5_core_uplink_netdev_event_replay(mdev);
}
