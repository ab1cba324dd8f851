/* SPDX-License-Identifier: GPL-2.0 */
// A fabric as ibnetdiscover prints it, or as ibsim's net files describe it.
#pragma once

#include "fabric/node.h"

namespace sim {

struct Topology {
    static constexpr std::size_t max_nodes = 100'000, max_ports = 2'000'000, max_mebibytes = 256;

    struct End {
        std::size_t node;
        u8 port;
        u64 port_guid; // 0 if the file gives none
    };
    struct Cable {
        std::array<End, 2> ends;
        Rate rate;
    };

    std::vector<NodeSpec> nodes; // in the file's order
    std::vector<Cable> cables;

    std::string summary() const;
};

// Both throw BadInput, which starts with "name:line:".
Topology parse_topology(std::string_view text, const std::string& name);
Topology read_topology(const std::string& path);

} // namespace sim
