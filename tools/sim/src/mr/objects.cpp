// SPDX-License-Identifier: GPL-2.0
#include "mr/objects.h"

namespace sim {
namespace {

constexpr Handler<MrObjects> handlers[] = {
    {MLX5_CMD_OP_ALLOC_PD, allocate<&MrObjects::pds, IFC(alloc_pd_out, pd)>},
    {MLX5_CMD_OP_DEALLOC_PD, destroy<&MrObjects::pds, IFC(dealloc_pd_in, pd)>},
    {MLX5_CMD_OP_CREATE_MKEY, create<&MrObjects::mkeys, IFC(create_mkey_out, mkey_index)>},
    {MLX5_CMD_OP_DESTROY_MKEY, destroy<&MrObjects::mkeys, IFC(destroy_mkey_in, mkey_index)>},
};

} // namespace

Handlers<MrObjects> mr_commands() { return handlers; }

} // namespace sim
