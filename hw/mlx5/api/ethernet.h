/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What C++ needs of mlx5_core on Ethernet. shim/ethernet.c supplies it, and KUnit links a fake in
 * its place. Every function may sleep.
 */
#ifndef PLANAR_MLX5_API_ETHERNET_H
#define PLANAR_MLX5_API_ETHERNET_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct mlx5_core_dev;
struct net_device;
struct pmlx_ethernet_port;
struct pmlx_lag_demux;
struct pmlx_netdev_notifier;

/* mlx5_core counts those who want RoCE on the vport. */
int pmlx_enable_roce(struct mlx5_core_dev *mdev);
int pmlx_disable_roce(struct mlx5_core_dev *mdev);

/* It does nothing unless firmware can turn local loopback off. */
int pmlx_update_local_lb(struct mlx5_core_dev *mdev, bool enable);

int pmlx_create_vport_lag(struct mlx5_core_dev *mdev);
int pmlx_destroy_vport_lag(struct mlx5_core_dev *mdev);

/* Member 0 is `mdev` itself, whether it is bonded or not. All outlive the bond's binding. */
struct pmlx_lag_member {
	struct mlx5_core_dev *mdev;	/* It is NULL past the last member. */
	bool is_txable;
};

struct pmlx_lag_member pmlx_get_lag_member(struct mlx5_core_dev *mdev, u32 index);

/* An entry of the function's table of rates, which SQs of one rate share. */
struct pmlx_rate {
	u32 kbps, max_burst_sz;
	u16 typical_pkt_sz;
};

struct pmlx_rate_limit {
	u16 index;
};

int pmlx_rate_limit_add(struct mlx5_core_dev *mdev, struct pmlx_rate rate,
			struct pmlx_rate_limit **limit);
void pmlx_rate_limit_remove(struct pmlx_rate_limit *limit);

/* While the demux table lasts, what comes by either port of the bond goes to this function. */
int pmlx_lag_demux_create(struct mlx5_core_dev *mdev, struct pmlx_lag_demux **demux);
void pmlx_lag_demux_destroy(struct pmlx_lag_demux *demux);

int pmlx_netdev_notifier_register(struct mlx5_core_dev *mdev, struct pmlx_ethernet_port *port,
				  bool is_bond, struct pmlx_netdev_notifier **notifier);
void pmlx_netdev_notifier_unregister(struct pmlx_netdev_notifier *notifier);
void pmlx_uplink_netdev_event_replay(struct mlx5_core_dev *mdev);

/* Defined in binding.cpp. The notifier calls them until it is unregistered. */
void pmlx_uplink_changed(struct pmlx_ethernet_port *port, struct net_device *netdev);
void pmlx_active_member_changed(struct pmlx_ethernet_port *port, struct net_device *netdev);

PLANAR_C_END

#endif
