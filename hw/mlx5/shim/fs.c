// SPDX-License-Identifier: GPL-2.0
/* mlx5_core's flow steering. */
#include <linux/mlx5/eswitch.h>
#include <linux/mlx5/fs.h>

#include <planar/refusal.h>

#include "../api/fs.h"
#include "compat.h"

struct pmlx_fc {
	struct mlx5_core_dev *mdev;
	struct mlx5_fc *fc;
};

int pmlx_flow_table_create(struct mlx5_core_dev *mdev, struct pmlx_flow_table_attr attr,
			   struct mlx5_flow_table **table)
{
	struct mlx5_flow_table_attr ft_attr = {
		.prio = attr.prio,
		.max_fte = attr.max_fte,
		.autogroup.max_num_groups = attr.max_num_groups,
	};
	struct mlx5_flow_namespace *ns = mlx5_get_flow_namespace(mdev, attr.namespace_type);

	if (!ns)
		return planar_refuse(-EOPNOTSUPP, "mlx5_core has no flow namespace %u",
				     attr.namespace_type);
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
	struct mlx5_flow_act flow_act = {
		.action = (act.drop ? MLX5_FLOW_CONTEXT_ACTION_DROP : 0) |
			  (act.allow ? MLX5_FLOW_CONTEXT_ACTION_ALLOW : 0) |
			  (act.fwd_next_ns ? MLX5_FLOW_CONTEXT_ACTION_FWD_NEXT_NS : 0) |
			  (act.fwd_next_prio ? MLX5_FLOW_CONTEXT_ACTION_FWD_NEXT_PRIO : 0),
	};
	struct mlx5_flow_destination dests[2] = {};
	int count = 0;

	if (!spec)
		return -ENOMEM;
	memcpy(spec->match_criteria, match->criteria, match->size);
	memcpy(spec->match_value, match->value, match->size);
	spec->match_criteria_enable = match->criteria_enable;
	if (match->source)
		match_source(spec, match->source);
	spec->flow_context.flags = act.has_tag ? FLOW_CONTEXT_HAS_TAG : 0;
	spec->flow_context.flow_tag = act.flow_tag;
	if (act.counter) {
		flow_act.action |= MLX5_FLOW_CONTEXT_ACTION_COUNT;
		dests[count].type = MLX5_FLOW_DESTINATION_TYPE_COUNTER;
		compat_set_counter(&dests[count++], act.counter->fc);
	}
	if (!act.drop && !act.allow && !act.fwd_next_ns) {
		flow_act.action |= MLX5_FLOW_CONTEXT_ACTION_FWD_DEST;
		dests[count].type = MLX5_FLOW_DESTINATION_TYPE_TIR;
		dests[count++].tir_num = act.tirn;
	}
	*rule = mlx5_add_flow_rules(table, spec, &flow_act, count ? dests : NULL, count);
	return PTR_ERR_OR_ZERO(*rule);
}

void pmlx_flow_rule_del(struct mlx5_flow_handle *rule)
{
	mlx5_del_flow_rules(rule);
}

int pmlx_fc_create(struct mlx5_core_dev *mdev, struct pmlx_fc **result)
{
	struct pmlx_fc *counter __free(kfree) = kzalloc(sizeof(*counter), GFP_KERNEL);

	if (!counter)
		return -ENOMEM;
	counter->mdev = mdev;
	counter->fc = mlx5_fc_create(mdev, false);
	if (IS_ERR(counter->fc))
		return PTR_ERR(counter->fc);
	*result = no_free_ptr(counter);
	return 0;
}

int pmlx_fc_query(struct pmlx_fc *counter, u64 *packets, u64 *bytes)
{
	return mlx5_fc_query(counter->mdev, counter->fc, packets, bytes);
}

void pmlx_fc_destroy(struct pmlx_fc *counter)
{
	mlx5_fc_destroy(counter->mdev, counter->fc);
	kfree(counter);
}
