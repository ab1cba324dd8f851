/* SPDX-License-Identifier: GPL-2.0 */
// The kinds of line in a topology file. Blanks between words are optional, since tabs get lost.
#pragma once

#include "fabric/node.h"

#include <variant>

namespace sim::topology_line {

// Comments, headings, and whatever was saved above or below the dump.
struct Other {};

// "caguid=0x...": belongs to the next node.
struct Attribute {
    enum class Kind : u8 { vendor, device, system_guid, guid } kind;
    u64 value;
};

// "Switch 36 "S-..." # "description""
struct NodeHeader {
    bool is_switch;
    bool is_router;
    u64 ports;
    std::string id;
    std::optional<std::string> description;
};

// "[1](guid) "S-..."[7] # ... 4xNDR"
struct CableEnd {
    u64 port;
    u64 port_guid;
    std::string peer;
    u64 peer_port;
    u64 peer_port_guid;
    std::optional<Rate> rate;
};

// A line of one of ibnetdiscover's other reports, which lack what a fabric is built from.
struct Report {
    std::string_view option;
    std::string_view lacks;
};

using Line = std::variant<Other, Report, Attribute, NodeHeader, CableEnd>;

// Throws BadInput for a line that starts as one of ours and does not finish as one.
Line parse(std::string_view text);
// The GUID in a name such as S-0002c903007b78b0.
std::optional<u64> guid_in(std::string_view id);

} // namespace sim::topology_line
