// SPDX-License-Identifier: GPL-2.0
// What port/ and fabric/ model.
#include "fw/features.h"

namespace sim {
namespace {

constexpr Override general[] = {
    {CAP(pkv), 1},      {CAP(qkv), 1}, {CAP(vport_counters), 1}, {CAP(stat_rate_support), 1},
    {CAP(pcam_reg), 1},
};

constexpr Override on_ethernet[] = {
    {CAP(cc_query_allowed), 1},
    {CAP(disable_local_lb_uc), 1},
    {CAP(disable_local_lb_mc), 1},
};

constexpr Override lag_affinity[] = {
    {CAP(num_lag_ports), 2}, {CAP(lag_tx_port_affinity), 1}, {CAP(init2_lag_tx_port_affinity), 1}};
constexpr Override lag_owner[] = {{CAP(vport_group_manager), 1}, {CAP(lag_master), 1}};

constexpr Override manager[] = {{CAP(vport_group_manager), 1}};
// A representor changes its CQs' period mode without asking whether it can.
constexpr Override eswitch_manager[] = {
    {CAP(eswitch_manager), 1}, {CAP(log_max_l2_table), 16}, {CAP(cq_period_mode_modify), 1}};
constexpr Override eswitch[] = {{IFC(e_switch_cap, esw_uplink_ingress_acl), 1},
                                {IFC(e_switch_cap, nic_vport_node_guid_modify), 1}};

#define FDB(member) IFC(flow_table_eswitch_cap, flow_table_properties_nic_esw_fdb.member)
#define ACL(member) IFC(flow_table_eswitch_cap, flow_table_properties_esw_acl_ingress.member)
#define RDMA(member) IFC(flow_table_nic_cap, flow_table_properties_nic_receive_rdma.member)

// With reg_c_0, drivers tell vports apart by metadata, as on real adapters.
constexpr Override eswitch_tables[] = {
    {IFC(flow_table_eswitch_cap, fdb_to_vport_reg_c_id), MLX5_FDB_TO_VPORT_REG_C_0},
    {FDB(ft_support), 1},
    {FDB(max_ft_level), 255},
    {FDB(log_max_ft_size), 24},
    {ACL(ft_support), 1},
    {ACL(log_max_ft_size), 24},
    {ACL(max_modify_header_actions), 1}};
// mlx5_core enters switchdev mode only with this table.
constexpr Override rdma_table[] = {{RDMA(ft_support), 1},
                                   {RDMA(table_miss_action_domain), 1},
                                   {RDMA(max_ft_level), 255},
                                   {RDMA(log_max_ft_size), 16}};

void offer_vf_management(const AdapterSpec& spec, const Offer& offer) {
    offer(cap_general, manager);
    if (!spec.node.is_ethernet)
        return;
    offer(cap_general, eswitch_manager);
    offer(cap_eswitch, eswitch);
    offer(cap_eswitch_flow_table, eswitch_tables);
    offer(cap_flow_table, rdma_table);
}

} // namespace

void offer_port_features(const AdapterSpec& spec, const Offer& offer) {
    offer(cap_general, general);
    if (spec.node.is_ethernet)
        offer(cap_general, on_ethernet);
    // A virtual function cannot see its card's bond, so it gives its queues an affinity anyway.
    const bool can_bond = spec.is_second_function || spec.has_second_function;
    if (can_bond || (spec.is_virtual_function && spec.node.is_ethernet))
        offer(cap_general, lag_affinity);
    if (can_bond)
        offer(cap_general, lag_owner);
    // An e-switch finds its vports by these.
    const Override identity[] = {
        {CAP(vhca_id), u64{spec.is_second_function} + u64{spec.vport_number}}};
    offer(cap_general, identity);
    if (!spec.vfs.empty())
        offer_vf_management(spec, offer);
}

} // namespace sim
