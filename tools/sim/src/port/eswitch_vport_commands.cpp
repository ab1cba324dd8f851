// SPDX-License-Identifier: GPL-2.0
// What only the manager of an e-switch may ask about its vports.
#include "port/vport.h"

namespace sim {
namespace {

void modify_vport_state(Vport& manager, Command& command) {
    constexpr u16 esw_vport = 1;
    require(command.op_mod() == esw_vport, rule::unmodelled_feature, "op_mod {}", command.op_mod());
    manager.named_by(command).set_vf_state(
        static_cast<VfSettings::State>(command.get(IFC(modify_vport_state_in, admin_state))));
}

void query_context(Vport& manager, Command& command) {
    command.put(IFC(query_esw_vport_context_out, esw_vport_context.fdb_to_vport_reg_c_id),
                manager.named_by(command).passes_reg_c_0 ? MLX5_FDB_TO_VPORT_REG_C_0 : 0);
}

void modify_context(Vport& manager, Command& command) {
#define MODIFY(member) IFC(modify_esw_vport_context_in, member)
    constexpr Field all = MODIFY(field_select), known = MODIFY(field_select.fdb_to_vport_reg_c_id);
    const u64 registers = command.get(MODIFY(esw_vport_context.fdb_to_vport_reg_c_id));
    require(std::popcount(command.get(all)) == 1 && command.get(known) &&
                registers <= MLX5_FDB_TO_VPORT_REG_C_0,
            rule::unmodelled_feature, "a vport's VLAN, or registers other than reg_c_0");
    manager.named_by(command).passes_reg_c_0 = registers;
}

void set_l2_table_entry(Vport& manager, Command& command) {
    const u64 index = command.get(IFC(set_l2_table_entry_in, table_index));
    require(index >> manager.vhca.capability(IFC(cmd_hca_cap, log_max_l2_table)) == 0,
            rule::bad_field, "the L2 table has no entry {}", index);
    manager.l2_table.insert(index);
}

void delete_l2_table_entry(Vport& manager, Command& command) {
    const u64 index = command.get(IFC(delete_l2_table_entry_in, table_index));
    // mlx5_core forgets its entries only after a reset, so one that is gone breaks no rule.
    if (!manager.l2_table.erase(index))
        throw Refusal{Status::bad_resource};
}

constexpr Handler<Vport> handlers[] = {
    {MLX5_CMD_OP_MODIFY_VPORT_STATE, modify_vport_state},
    {MLX5_CMD_OP_QUERY_ESW_VPORT_CONTEXT, query_context},
    {MLX5_CMD_OP_MODIFY_ESW_VPORT_CONTEXT, modify_context},
    {MLX5_CMD_OP_SET_L2_TABLE_ENTRY, set_l2_table_entry},
    {MLX5_CMD_OP_DELETE_L2_TABLE_ENTRY, delete_l2_table_entry},
};

} // namespace

Handlers<Vport> eswitch_vport_commands() { return handlers; }

} // namespace sim
