/* SPDX-License-Identifier: GPL-2.0 */
// Firmware commands and queue entries as JSON, under the kernel's names. Zeros are left out.
#pragma once

#include "config/layouts.h"
#include "fabric/packet.h"

#include <nlohmann/json.hpp>

namespace sim {

using Json = nlohmann::ordered_json;

// An empty `out` is a command that hangs.
Json decode_command(const Layouts& layouts, View in, View out);
Json decode_send_wqe(Transport transport, View entry);
Json decode_eth_wqe(View entry);
Json decode_data_segments(View segments);
Json decode_cqe(View entry);
Json decode_eqe(View entry);

inline std::string json_line(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace sim
