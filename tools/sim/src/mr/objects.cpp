// SPDX-License-Identifier: GPL-2.0
#include "mr/objects.h"

#include "fw/wqe.h"

namespace sim {
namespace {

void query_special_contexts(MrObjects& objects, Command& command) {
#define REPORT(name, value)                                                                        \
    if (objects.vhca.capability(IFC(cmd_hca_cap, name)))                                           \
    command.put(IFC(query_special_contexts_out, name), value)
    REPORT(dump_fill_mkey, wqe::dump_fill_mkey);
    REPORT(null_mkey, wqe::null_mkey);
    REPORT(terminate_scatter_list_mkey, wqe::terminate_scatter_list_lkey);
#undef REPORT
}

constexpr Handler<MrObjects> handlers[] = {
    {MLX5_CMD_OP_ALLOC_PD, allocate<&MrObjects::pds, IFC(alloc_pd_out, pd)>},
    {MLX5_CMD_OP_DEALLOC_PD, destroy<&MrObjects::pds, IFC(dealloc_pd_in, pd)>},
    {MLX5_CMD_OP_CREATE_MKEY, create<&MrObjects::mkeys, IFC(create_mkey_out, mkey_index)>},
    {MLX5_CMD_OP_DESTROY_MKEY, destroy<&MrObjects::mkeys, IFC(destroy_mkey_in, mkey_index)>},
    {MLX5_CMD_OP_ALLOC_MEMIC,
     [](MrObjects& objects, Command& command) { objects.memic.allocate(command); }},
    {MLX5_CMD_OP_DEALLOC_MEMIC,
     [](MrObjects& objects, Command& command) { objects.memic.deallocate(command); }},
    {MLX5_CMD_OP_QUERY_SPECIAL_CONTEXTS, query_special_contexts},
};

} // namespace

Handlers<MrObjects> mr_commands() { return handlers; }

} // namespace sim
