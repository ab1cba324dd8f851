// SPDX-License-Identifier: GPL-2.0
#include "vfs.hpp"

#include "port_source.hpp"

namespace planar::mlx5 {
namespace {

constexpr struct {
    u32 link_state, policy;
} policies[] = {{IFLA_VF_LINK_STATE_DISABLE, MLX5_POLICY_DOWN},
                {IFLA_VF_LINK_STATE_ENABLE, MLX5_POLICY_UP},
                {IFLA_VF_LINK_STATE_AUTO, MLX5_POLICY_FOLLOW}};

Result<u16> vport_of(const Firmware& fw, u32 vf) {
    if (vf >= fw.info().total_vfs)
        return REFUSE(Error::invalid, "there is no VF %u: the function has %u", vf,
                      fw.info().total_vfs);
    if (!fw.cap(CAP_GEN(vport_group_manager)))
        return REFUSE(Error::not_permitted, "the function does not manage its VFs' vports");
    return static_cast<u16>(vf + 1);
}

// Firmware takes what `field_select` names, and mlx5_core remembers it once firmware has.
Result<> modify_vf(const Firmware& fw, u32 port_num, u32 vf, u32 field_select,
                   const pmlx_vf_settings& settings) {
    COMMAND(modify_hca_vport_context, MODIFY_HCA_VPORT_CONTEXT) command;
    command.in().set(IFC(modify_hca_vport_context_in, other_vport), true);
    command.in().set(IFC(modify_hca_vport_context_in, vport_number), TRY(vport_of(fw, vf)));
    command.in().set(IFC(modify_hca_vport_context_in, port_num), vport_port_num(fw, port_num));
    const auto context = command.in().at(IFC(modify_hca_vport_context_in, hca_vport_context));
    context.set(IFC(hca_vport_context, field_select), field_select);
    if (field_select & MLX5_HCA_VPORT_SEL_STATE_POLICY)
        context.set(IFC(hca_vport_context, vport_state_policy), settings.policy);
    if (field_select & MLX5_HCA_VPORT_SEL_NODE_GUID)
        context.set(IFC(hca_vport_context, node_guid), settings.node_guid);
    if (field_select & MLX5_HCA_VPORT_SEL_PORT_GUID)
        context.set(IFC(hca_vport_context, port_guid), settings.port_guid);
    TRY(command.exec(fw));
    pmlx_save_vf_settings(fw.mdev(), vf, settings);
    return {};
}

} // namespace

Result<u32> query_vf_link_state(const Firmware& fw, u32 port_num, u32 vf) {
    COMMAND(query_hca_vport_context, QUERY_HCA_VPORT_CONTEXT) command;
    command.in().set(IFC(query_hca_vport_context_in, other_vport), true);
    command.in().set(IFC(query_hca_vport_context_in, vport_number), TRY(vport_of(fw, vf)));
    command.in().set(IFC(query_hca_vport_context_in, port_num), vport_port_num(fw, port_num));
    const u32 policy =
        TRY(command.run(fw))
            .get(IFC(query_hca_vport_context_out, hca_vport_context.vport_state_policy));
    for (const auto& each : policies)
        if (each.policy == policy)
            return each.link_state;
    return REFUSE(Error::invalid, "VF %u has the unknown policy %u", vf, policy);
}

Result<> set_vf_link_state(const Firmware& fw, u32 port_num, u32 vf, u32 link_state) {
    pmlx_vf_settings settings = TRY(vf_settings(fw, vf));
    for (const auto& each : policies)
        if (each.link_state == link_state) {
            settings.policy = each.policy;
            return modify_vf(fw, port_num, vf, MLX5_HCA_VPORT_SEL_STATE_POLICY, settings);
        }
    return REFUSE(Error::invalid, "a VF has no link state %u", link_state);
}

Result<pmlx_vf_settings> vf_settings(const Firmware& fw, u32 vf) {
    TRY(vport_of(fw, vf));
    return pmlx_get_vf_settings(fw.mdev(), vf);
}

Result<> set_vf_guid(const Firmware& fw, u32 port_num, u32 vf, u32 type, u64 guid) {
    const bool is_node = type == IFLA_VF_IB_NODE_GUID;
    if (!is_node && type != IFLA_VF_IB_PORT_GUID)
        return REFUSE(Error::invalid, "a VF has no GUID of type %u", type);
    pmlx_vf_settings settings = TRY(vf_settings(fw, vf));
    (is_node ? settings.node_guid : settings.port_guid) = guid;
    return modify_vf(fw, port_num, vf,
                     is_node ? MLX5_HCA_VPORT_SEL_NODE_GUID : MLX5_HCA_VPORT_SEL_PORT_GUID,
                     settings);
}

Result<TrafficCounts> query_vf_traffic(const Firmware& fw, u32 port_num, u32 vf) {
    return query_vport_traffic(fw, port_num, TRY(vport_of(fw, vf)));
}

} // namespace planar::mlx5
