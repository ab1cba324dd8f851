// SPDX-License-Identifier: GPL-2.0
#include "command.hpp"

namespace planar::mlx5 {

Result<> Firmware::query_special_mkeys() {
    const bool has_terminate = cap(CAP_GEN(terminate_scatter_list_mkey));
    if (!has_terminate && !cap(CAP_GEN(dump_fill_mkey)))
        return {};
    COMMAND(query_special_contexts, QUERY_SPECIAL_CONTEXTS) command;
    const auto out = TRY(command.run(*this));
    special_mkeys_.dump_fill = out.get(IFC(query_special_contexts_out, dump_fill_mkey));
    if (has_terminate)
        special_mkeys_.terminate_scatter_list =
            out.get(IFC(query_special_contexts_out, terminate_scatter_list_mkey));
    return {};
}

} // namespace planar::mlx5
