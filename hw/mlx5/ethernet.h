/* SPDX-License-Identifier: GPL-2.0 */
/* What C++ needs of mlx5_core on Ethernet. shim/ethernet.c supplies it; KUnit links a fake. */
#ifndef PLANAR_MLX5_ETHERNET_H
#define PLANAR_MLX5_ETHERNET_H

#include <planar/types.h>

PLANAR_C_BEGIN

struct mlx5_core_dev;
struct net_device;
struct pmlx_ethernet_port;

/* mlx5_core counts those who want RoCE on the vport. */
int pmlx_roce_enable(struct mlx5_core_dev *function);
int pmlx_roce_disable(struct mlx5_core_dev *function);

int pmlx_bond_join(struct mlx5_core_dev *function);
int pmlx_bond_leave(struct mlx5_core_dev *function);

/* Member 0 is `function` itself, bonded or not. They outlast the bond's binding. */
struct pmlx_member {
	struct mlx5_core_dev *function;	/* NULL past the last */
	bool carries_traffic;
};

struct pmlx_member pmlx_bond_member(struct mlx5_core_dev *function, u32 index);

/* While it lasts, what comes by either port of the bond is this function's. */
struct pmlx_demux;
int pmlx_demux_create(struct mlx5_core_dev *function, struct pmlx_demux **demux);
void pmlx_demux_destroy(struct pmlx_demux *demux);

/* Until it is stopped, it calls the last two. They may sleep. */
struct pmlx_netdev_listener;
int pmlx_listen_for_netdevs(struct mlx5_core_dev *function, struct pmlx_ethernet_port *port,
			    bool is_bond, struct pmlx_netdev_listener **listener);
void pmlx_stop_listening_for_netdevs(struct pmlx_netdev_listener *listener);
void pmlx_repeat_uplink(struct mlx5_core_dev *function);
void pmlx_uplink_changed(struct pmlx_ethernet_port *port, struct net_device *netdev);
void pmlx_active_member_changed(struct pmlx_ethernet_port *port, struct net_device *netdev);

/* mlx5_core chains its users' flow tables, ours before the netdev's or after them. */
enum {
	PMLX_BY_PASS_NUM_REGULAR_PRIOS = 16,
	PMLX_BY_PASS_NUM_PRIOS = 33,
};

struct pmlx_flow_table_shape {
	bool is_for_leftovers;
	u32 priority, entries, groups;
};

struct pmlx_flow_match {
	u32 mask[16], value[16];	/* fte_match_set_lyr_2_4 */
};

struct pmlx_flow_action {
	bool drops, passes_on, has_tag;
	u32 tir, tag;
};

struct mlx5_flow_table;
struct mlx5_flow_handle;
int pmlx_flow_table_create(struct mlx5_core_dev *function, struct pmlx_flow_table_shape shape,
			   struct mlx5_flow_table **table);
void pmlx_flow_table_destroy(struct mlx5_flow_table *table);
int pmlx_flow_rule_add(struct mlx5_flow_table *table, const struct pmlx_flow_match *match,
		       struct pmlx_flow_action action, struct mlx5_flow_handle **rule);
void pmlx_flow_rule_delete(struct mlx5_flow_handle *rule);

PLANAR_C_END

#endif
