// SPDX-License-Identifier: GPL-2.0
// A port's protocols, and the QP types that follow from them. Sysfs and admission both ask here.
#pragma once

#include <planar/provider.hpp>

namespace planar {

struct Offer {
    u8 protocols;
    u32 types; // that user space may create

    bool has(u32 type) const { return type < 32 && types >> type & 1; }
    // Words and spaces, in a buffer of PLANAR_LINE_SIZE.
    void list_protocols(char* line) const;
    void list_qp_types(char* line) const;
};

Offer offer_of(const PortFacts& facts, Path path);

constexpr bool is_management(u32 type) { return type == PLANAR_QPT_SMI || type == PLANAR_QPT_GSI; }

} // namespace planar
