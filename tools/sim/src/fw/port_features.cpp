// SPDX-License-Identifier: GPL-2.0
// What port/ and fabric/ model.
#include "fw/features.h"

namespace sim {
namespace {

constexpr Override general[] = {
    {CAP(pkv), 1},
    {CAP(qkv), 1},
    {CAP(vport_counters), 1},
    {CAP(stat_rate_support), 1},
};

constexpr Override lag[] = {
    {CAP(vport_group_manager), 1}, {CAP(lag_master), 1}, {CAP(num_lag_ports), 2}};

} // namespace

void offer_port_features(const AdapterSpec& spec, const Offer& offer) {
    offer(cap_general, general);
    if (spec.is_second_function || spec.has_second_function)
        offer(cap_general, lag);
}

} // namespace sim
