// SPDX-License-Identifier: GPL-2.0
// A port's protocols, and the QP types that follow from them. Sysfs and admission both ask here.
#pragma once

#include <planar/provider.hpp>

#include <rdma_bindings.h>

namespace planar {

struct QpTypeCaps {
    u8 protocols;
    u32 types; // User space may create these.
    const char* driver_types;

    bool has(u32 type) const {
        return type == IB_QPT_DRIVER ? driver_types != nullptr : type < 32 && types >> type & 1;
    }
    // Each writes names between spaces, into a buffer of PLANAR_LINE_SIZE.
    void list_protocols(char* line) const;
    void list_qp_types(char* line) const;
};

QpTypeCaps qp_type_caps_of(const PortFacts& facts, Path path);

// The specification calls QP0 and QP1 the special QPs.
constexpr bool is_special_qp(u32 type) { return type == IB_QPT_SMI || type == IB_QPT_GSI; }
constexpr bool is_driver_qp(u32 type) { return type >= IB_QPT_RESERVED1; }

} // namespace planar
