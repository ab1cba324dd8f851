// SPDX-License-Identifier: GPL-2.0
#include "qp_types.hpp"

#include <planar/internal/core.h>

namespace planar {
namespace {

struct Name {
    const char* text;
    u32 bit;
    u32 qp_types = 0; // A protocol implies these.
};

constexpr u32 infiniband_transport =
    qp_types(IB_QPT_RC, IB_QPT_UC, IB_QPT_UD, IB_QPT_XRC_INI, IB_QPT_XRC_TGT);

constexpr Name protocol_names[] = {
    {"ib", infiniband, infiniband_transport},
    {"roce_v1", roce_v1, infiniband_transport},
    {"roce_v2", roce_v2, infiniband_transport},
    {"raw_packet", raw_packet, qp_types(IB_QPT_RAW_PACKET)},
    {"iwarp", iwarp, qp_types(IB_QPT_RC)},
    {"usnic", usnic, qp_types(IB_QPT_UD)},
};

constexpr Name qp_type_names[] = {
    {"RC", qp_types(IB_QPT_RC)},           {"UC", qp_types(IB_QPT_UC)},
    {"UD", qp_types(IB_QPT_UD)},           {"RAW_PACKET", qp_types(IB_QPT_RAW_PACKET)},
    {"XRC_INI", qp_types(IB_QPT_XRC_INI)}, {"XRC_TGT", qp_types(IB_QPT_XRC_TGT)},
};

// `more` follows the chosen names, unless it is null. What does not fit the line is cut off.
void list(std::span<const Name> names, u32 chosen, const char* more, char* line) {
    size_t size = 0;
    const auto append = [&](const char* text) {
        while (*text && size < PLANAR_LINE_SIZE - 1)
            line[size++] = *text++;
    };
    const auto add_word = [&](const char* word) {
        append(size ? " " : "");
        append(word);
    };
    for (const Name& name : names)
        if (chosen & name.bit)
            add_word(name.text);
    if (more)
        add_word(more);
    line[size] = 0;
}

} // namespace

QpTypeCaps qp_type_caps_of(const PortFacts& facts, Path path) {
    QpTypeCaps caps{.protocols = path.plane == 0 ? facts.protocols : u8{0}};
    for (const Name& protocol : protocol_names)
        if (caps.protocols & protocol.bit)
            caps.types |= protocol.qp_types & ~facts.withheld_qp_types;
    // A provider's own types are built on InfiniBand's transport.
    if (caps.protocols & (infiniband | roce_v1 | roce_v2))
        caps.driver_types = facts.driver_qp_types;
    return caps;
}

void QpTypeCaps::list_protocols(char* line) const {
    list(protocol_names, protocols, nullptr, line);
}
void QpTypeCaps::list_qp_types(char* line) const { list(qp_type_names, types, driver_types, line); }

} // namespace planar
