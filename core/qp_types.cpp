// SPDX-License-Identifier: GPL-2.0
#include "qp_types.hpp"

#include <planar/internal/core.h>

namespace planar {
namespace {

struct Word {
    const char* text;
    u32 bit;
    u32 implies = 0;
};

constexpr u32 infiniband_transport =
    qp_types(PLANAR_QPT_RC, PLANAR_QPT_UC, PLANAR_QPT_UD, PLANAR_QPT_XRC_INI, PLANAR_QPT_XRC_TGT);

constexpr Word protocol_words[] = {
    {"ib", infiniband, infiniband_transport},
    {"roce_v1", roce_v1, infiniband_transport},
    {"roce_v2", roce_v2, infiniband_transport},
    {"raw_packet", raw_packet, qp_types(PLANAR_QPT_RAW_PACKET)},
    {"iwarp", iwarp, qp_types(PLANAR_QPT_RC)},
    {"usnic", usnic, qp_types(PLANAR_QPT_UD)},
};

constexpr Word type_words[] = {
    {"RC", qp_types(PLANAR_QPT_RC)},           {"UC", qp_types(PLANAR_QPT_UC)},
    {"UD", qp_types(PLANAR_QPT_UD)},           {"RAW_PACKET", qp_types(PLANAR_QPT_RAW_PACKET)},
    {"XRC_INI", qp_types(PLANAR_QPT_XRC_INI)}, {"XRC_TGT", qp_types(PLANAR_QPT_XRC_TGT)},
};

constexpr void list(std::span<const Word> words, u32 chosen, char* line) {
    char* end = line;
    for (const Word& word : words) {
        if (!(chosen & word.bit))
            continue;
        if (end != line)
            *end++ = ' ';
        for (const char* letter = word.text; *letter; ++letter)
            *end++ = *letter;
    }
    *end = 0;
}

static_assert([] { // writing past the buffer would not compile
    char line[PLANAR_LINE_SIZE];
    list(protocol_words, ~0U, line);
    list(type_words, ~0U, line);
    return true;
}());

} // namespace

Offer offer_of(const PortFacts& facts, Path path) {
    Offer offer{.protocols = path.plane == 0 ? facts.protocols : u8{0}};
    for (const Word& protocol : protocol_words)
        if (offer.protocols & protocol.bit)
            offer.types |= protocol.implies & ~facts.withheld_qp_types;
    return offer;
}

void Offer::list_protocols(char* line) const { list(protocol_words, protocols, line); }
void Offer::list_qp_types(char* line) const { list(type_words, types, line); }

} // namespace planar
