// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's flow steering. */
#include <linux/mlx5/eswitch.h>
#include <linux/mlx5/fs.h>

#include <planar/refusal.h>

#include "../api/fs.h"

static_assert(sizeof_field(struct pmlx_flow_match, value) ==
	      MLX5_ST_SZ_BYTES(fte_match_set_lyr_2_4));

int pmlx_flow_table_create(struct mlx5_core_dev *mdev, struct pmlx_flow_table_attr attr,
			   struct mlx5_flow_table **table)
{
	struct mlx5_flow_table_attr ft_attr = {
		.prio = attr.prio,
		.max_fte = attr.max_fte,
		.autogroup.max_num_groups = attr.max_num_groups,
	};
	int type = attr.is_leftovers ? MLX5_FLOW_NAMESPACE_LEFTOVERS : MLX5_FLOW_NAMESPACE_BYPASS;
	struct mlx5_flow_namespace *ns = mlx5_get_flow_namespace(mdev, type);

	if (!ns)
		return planar_refuse(-EOPNOTSUPP, "mlx5_core has no flow namespace %d", type);
	*table = mlx5_create_auto_grouped_flow_table(ns, &ft_attr);
	return PTR_ERR_OR_ZERO(*table);
}

void pmlx_flow_table_destroy(struct mlx5_flow_table *table)
{
	mlx5_destroy_flow_table(table);
}

static void match_source(struct mlx5_flow_spec *spec, struct mlx5_eswitch_rep *rep)
{
	if (mlx5_eswitch_vport_match_metadata_enabled(rep->esw)) {
		MLX5_SET(fte_match_param, spec->match_criteria, misc_parameters_2.metadata_reg_c_0,
			 mlx5_eswitch_get_vport_metadata_mask());
		MLX5_SET(fte_match_param, spec->match_value, misc_parameters_2.metadata_reg_c_0,
			 mlx5_eswitch_get_vport_metadata_for_match(rep->esw, rep->vport));
		spec->match_criteria_enable |= MLX5_MATCH_MISC_PARAMETERS_2;
	} else {
		MLX5_SET_TO_ONES(fte_match_param, spec->match_criteria,
				 misc_parameters.source_port);
		MLX5_SET(fte_match_param, spec->match_value, misc_parameters.source_port,
			 rep->vport);
		spec->match_criteria_enable |= MLX5_MATCH_MISC_PARAMETERS;
	}
}

int pmlx_flow_rule_add(struct mlx5_flow_table *table, const struct pmlx_flow_match *match,
		       struct pmlx_flow_act act, struct mlx5_flow_handle **rule)
{
	struct mlx5_flow_spec *spec __free(kvfree) = kvzalloc(sizeof(*spec), GFP_KERNEL);
	struct mlx5_flow_destination dest = {
		.type = MLX5_FLOW_DESTINATION_TYPE_TIR,
		.tir_num = act.tirn,
	};
	struct mlx5_flow_act flow_act = {
		.action = (act.drop ? MLX5_FLOW_CONTEXT_ACTION_DROP :
				      MLX5_FLOW_CONTEXT_ACTION_FWD_DEST) |
			  (act.fwd_next_prio ? MLX5_FLOW_CONTEXT_ACTION_FWD_NEXT_PRIO : 0),
	};

	if (!spec)
		return -ENOMEM;
	memcpy(spec->match_criteria, match->criteria, sizeof(match->criteria));
	memcpy(spec->match_value, match->value, sizeof(match->value));
	if (memchr_inv(match->criteria, 0, sizeof(match->criteria)))
		spec->match_criteria_enable = MLX5_MATCH_OUTER_HEADERS;
	if (match->source)
		match_source(spec, match->source);
	spec->flow_context.flags = act.has_tag ? FLOW_CONTEXT_HAS_TAG : 0;
	spec->flow_context.flow_tag = act.flow_tag;
	*rule = mlx5_add_flow_rules(table, spec, &flow_act, act.drop ? NULL : &dest, !act.drop);
	return PTR_ERR_OR_ZERO(*rule);
}

void pmlx_flow_rule_del(struct mlx5_flow_handle *rule)
{
	mlx5_del_flow_rules(rule);
}
