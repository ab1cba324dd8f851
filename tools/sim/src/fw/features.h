/* SPDX-License-Identifier: GPL-2.0 */
// The capabilities that stand for behaviour. Every model has them, unlike its limits.
#pragma once

#include "fw/vhca.h"

#include <functional>

#define CAP(member) IFC(cmd_hca_cap, member)

namespace sim {

// Sets fields in the capabilities of one of QUERY_HCA_CAP's types.
using Offer = std::function<void(u16 type, std::span<const Override> fields)>;

void offer_port_features(const AdapterSpec& spec, const Offer& offer);
void offer_transport_features(const AdapterSpec& spec, const Offer& offer);

} // namespace sim
