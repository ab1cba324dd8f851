// SPDX-License-Identifier: GPL-2.0
// The Ethernet side of the fake mlx5_core. It supplies what hw/mlx5/ethernet.h declares.
#include "fake_function.hpp"

using namespace planar;

namespace {

// Nothing is allocated: a handle is its function's address, and the function counts them.
template <typename Handle> int open(mlx5_core_dev* function, Handle** handle) {
    const int status = function->step();
    function->live_objects += status == 0;
    *handle = reinterpret_cast<Handle*>(function);
    return status;
}

void close(void* handle) { --static_cast<mlx5_core_dev*>(handle)->live_objects; }

} // namespace

int pmlx_roce_enable(mlx5_core_dev* function) {
    ++function->roce_enables;
    return open(function, &function);
}

int pmlx_roce_disable(mlx5_core_dev* function) {
    close(function);
    return 0;
}

int pmlx_bond_join(mlx5_core_dev* function) { return open(function, &function); }
int pmlx_bond_leave(mlx5_core_dev* function) { return pmlx_roce_disable(function); }

pmlx_member pmlx_bond_member(mlx5_core_dev* function, u32 index) {
    mlx5_core_dev* member = index == 0 ? function : function->second_member;
    return {member, member && member->carries_traffic};
}

int pmlx_demux_create(mlx5_core_dev* function, pmlx_demux** demux) { return open(function, demux); }
void pmlx_demux_destroy(pmlx_demux* demux) { close(demux); }

int pmlx_listen_for_netdevs(mlx5_core_dev* function, pmlx_ethernet_port*, bool,
                            pmlx_netdev_listener** listener) {
    return open(function, listener);
}

void pmlx_stop_listening_for_netdevs(pmlx_netdev_listener* listener) { close(listener); }
void pmlx_repeat_uplink(mlx5_core_dev*) {}

int pmlx_flow_table_create(mlx5_core_dev* function, pmlx_flow_table_shape shape,
                           mlx5_flow_table** table) {
    function->last_table = shape;
    return open(function, table);
}

void pmlx_flow_table_destroy(mlx5_flow_table* table) { close(table); }

int pmlx_flow_rule_add(mlx5_flow_table* table, const pmlx_flow_match* match, pmlx_flow_action,
                       mlx5_flow_handle** rule) {
    auto* function = reinterpret_cast<mlx5_core_dev*>(table);
    function->last_match = *match;
    return open(function, rule);
}

void pmlx_flow_rule_delete(mlx5_flow_handle* rule) { close(rule); }

// Cases give these structures as they are.
const void* pmlx_unpack_flow_spec(const void* at, pmlx_flow_spec* spec) {
    *spec = *static_cast<const pmlx_flow_spec*>(at);
    return static_cast<const pmlx_flow_spec*>(at) + 1;
}
