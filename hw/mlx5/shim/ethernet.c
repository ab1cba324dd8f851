// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's services for an Ethernet function. */
#include <linux/mlx5/driver.h>
#include <linux/mlx5/fs.h>
#include <linux/mlx5/vport.h>
#include <net/lag.h>
#include <planar/compat.h>

#include "../ethernet.h"

struct pmlx_demux {
	struct mlx5_core_dev *function;
	struct mlx5_flow_table *table;
};

struct pmlx_netdev_listener {
	struct notifier_block uplink, bond;
	struct mlx5_core_dev *function;
	struct pmlx_ethernet_port *port;
};

static_assert(PMLX_BY_PASS_NUM_REGULAR_PRIOS == MLX5_BY_PASS_NUM_REGULAR_PRIOS);
static_assert(PMLX_BY_PASS_NUM_PRIOS == MLX5_BY_PASS_NUM_PRIOS);
static_assert(sizeof_field(struct pmlx_flow_match, mask) ==
	      MLX5_ST_SZ_BYTES(fte_match_set_lyr_2_4));

int pmlx_roce_enable(struct mlx5_core_dev *function)
{
	return mlx5_nic_vport_enable_roce(function);
}

int pmlx_roce_disable(struct mlx5_core_dev *function)
{
	return mlx5_nic_vport_disable_roce(function);
}

int pmlx_bond_join(struct mlx5_core_dev *function)
{
	return mlx5_cmd_create_vport_lag(function);
}

int pmlx_bond_leave(struct mlx5_core_dev *function)
{
	return mlx5_cmd_destroy_vport_lag(function);
}

static bool carries_traffic(struct mlx5_core_dev *function)
{
	struct net_device *netdev;

	guard(mutex)(&function->mlx5e_res.uplink_netdev_lock);
	guard(rcu)();
	netdev = function->mlx5e_res.uplink_netdev;
	return netdev && netif_carrier_ok(netdev) && netif_is_lag_port(netdev) &&
	       rcu_access_pointer(netdev->rx_handler_data) && net_lag_port_dev_txable(netdev);
}

struct pmlx_member pmlx_bond_member(struct mlx5_core_dev *function, u32 index)
{
	struct mlx5_core_dev *member = function;

	for (int position = 0; member && index > 0; index--)
		member = mlx5_lag_get_next_peer_mdev(function, &position);
	return (struct pmlx_member){ member, member && carries_traffic(member) };
}

int pmlx_demux_create(struct mlx5_core_dev *function, struct pmlx_demux **result)
{
	struct pmlx_demux *demux __free(kfree) = kzalloc(sizeof(*demux), GFP_KERNEL);

	if (!demux)
		return -ENOMEM;
	demux->function = function;
	demux->table = compat_create_lag_demux(function);
	if (IS_ERR(demux->table))
		return PTR_ERR(demux->table);
	*result = no_free_ptr(demux);
	return 0;
}

void pmlx_demux_destroy(struct pmlx_demux *demux)
{
	compat_destroy_lag_demux(demux->function, demux->table);
	kfree(demux);
}

static int uplink_notified(struct notifier_block *notifier, unsigned long event, void *netdev)
{
	struct pmlx_netdev_listener *listener = container_of(notifier, typeof(*listener), uplink);

	if (event == MLX5_DRIVER_EVENT_UPLINK_NETDEV)
		pmlx_uplink_changed(listener->port, netdev);
	return NOTIFY_DONE;
}

static int bond_notified(struct notifier_block *notifier, unsigned long event, void *netdev)
{
	struct pmlx_netdev_listener *listener = container_of(notifier, typeof(*listener), bond);

	if (event == MLX5_DRIVER_EVENT_ACTIVE_BACKUP_LAG_CHANGE_LOWERSTATE)
		pmlx_active_member_changed(listener->port, netdev);
	return NOTIFY_DONE;
}

int pmlx_listen_for_netdevs(struct mlx5_core_dev *function, struct pmlx_ethernet_port *port,
			    bool is_bond, struct pmlx_netdev_listener **result)
{
	struct pmlx_netdev_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL);

	if (!listener)
		return -ENOMEM;
	listener->function = function;
	listener->port = port;
	listener->uplink.notifier_call = uplink_notified;
	mlx5_blocking_notifier_register(function, &listener->uplink);
	if (is_bond) { /* mlx5_core sets this chain up only with a bond */
		listener->bond.notifier_call = bond_notified;
		blocking_notifier_chain_register(&function->priv.lag_nh, &listener->bond);
	}
	*result = listener;
	return 0;
}

void pmlx_stop_listening_for_netdevs(struct pmlx_netdev_listener *listener)
{
	struct mlx5_core_dev *function = listener->function;

	if (listener->bond.notifier_call)
		blocking_notifier_chain_unregister(&function->priv.lag_nh, &listener->bond);
	mlx5_blocking_notifier_unregister(function, &listener->uplink);
	kfree(listener);
}

void pmlx_repeat_uplink(struct mlx5_core_dev *function)
{
	mlx5_core_uplink_netdev_event_replay(function);
}

int pmlx_flow_table_create(struct mlx5_core_dev *function, struct pmlx_flow_table_shape shape,
			   struct mlx5_flow_table **table)
{
	struct mlx5_flow_table_attr attr = {
		.prio = shape.priority,
		.max_fte = shape.entries,
		.autogroup.max_num_groups = shape.groups,
	};
	struct mlx5_flow_namespace *ns;

	ns = mlx5_get_flow_namespace(function, shape.is_for_leftovers ?
				     MLX5_FLOW_NAMESPACE_LEFTOVERS : MLX5_FLOW_NAMESPACE_BYPASS);
	*table = ns ? mlx5_create_auto_grouped_flow_table(ns, &attr) : ERR_PTR(-EOPNOTSUPP);
	return PTR_ERR_OR_ZERO(*table);
}

void pmlx_flow_table_destroy(struct mlx5_flow_table *table)
{
	mlx5_destroy_flow_table(table);
}

int pmlx_flow_rule_add(struct mlx5_flow_table *table, const struct pmlx_flow_match *match,
		       struct pmlx_flow_action action, struct mlx5_flow_handle **rule)
{
	struct mlx5_flow_spec *spec __free(kvfree) = kvzalloc(sizeof(*spec), GFP_KERNEL);
	struct mlx5_flow_destination to = {
		.type = MLX5_FLOW_DESTINATION_TYPE_TIR,
		.tir_num = action.tir,
	};
	struct mlx5_flow_act act = {
		.action = (action.drops ? MLX5_FLOW_CONTEXT_ACTION_DROP :
					  MLX5_FLOW_CONTEXT_ACTION_FWD_DEST) |
			  (action.passes_on ? MLX5_FLOW_CONTEXT_ACTION_FWD_NEXT_PRIO : 0),
	};

	if (!spec)
		return -ENOMEM;
	memcpy(spec->match_criteria, match->mask, sizeof(match->mask));
	memcpy(spec->match_value, match->value, sizeof(match->value));
	if (memchr_inv(match->mask, 0, sizeof(match->mask)))
		spec->match_criteria_enable = MLX5_MATCH_OUTER_HEADERS;
	spec->flow_context.flags = action.has_tag ? FLOW_CONTEXT_HAS_TAG : 0;
	spec->flow_context.flow_tag = action.tag;
	*rule = mlx5_add_flow_rules(table, spec, &act, action.drops ? NULL : &to, !action.drops);
	return PTR_ERR_OR_ZERO(*rule);
}

void pmlx_flow_rule_delete(struct mlx5_flow_handle *rule)
{
	mlx5_del_flow_rules(rule);
}
