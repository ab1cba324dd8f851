// SPDX-License-Identifier: GPL-2.0
// MADs that firmware answers.
#pragma once

#include "../fw/command.hpp"

#include <planar/provider.hpp>

namespace planar::mlx5 {

// It may sleep. `request` and `reply` may be the same MAD.
Result<> mad_ifc(const Firmware& fw, Path path, bool check_m_key, bool check_b_key,
                 const Mad& request, Mad& reply);

// Firmware answers SMPs too, which the core does not ask about.
constexpr bool mad_ifc_answers(MadClass management_class) {
    constexpr MadClass vendor_class1{0x09}, vendor_class2{0x0a};
    return management_class == vendor_class1 || management_class == vendor_class2 ||
           management_class == MadClass{IB_MGMT_CLASS_CONG_MGMT};
}

} // namespace planar::mlx5
