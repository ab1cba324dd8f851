// SPDX-License-Identifier: GPL-2.0
// What port/ and fabric/ model.
#include "fw/features.h"

namespace sim {
namespace {

constexpr Override general[] = {
    {CAP(pkv), 1},      {CAP(qkv), 1}, {CAP(vport_counters), 1}, {CAP(stat_rate_support), 1},
    {CAP(pcam_reg), 1},
};

constexpr Override on_ethernet[] = {
    {CAP(cc_query_allowed), 1},
    {CAP(disable_local_lb_uc), 1},
    {CAP(disable_local_lb_mc), 1},
};

constexpr Override lag_affinity[] = {
    {CAP(num_lag_ports), 2}, {CAP(lag_tx_port_affinity), 1}, {CAP(init2_lag_tx_port_affinity), 1}};
constexpr Override lag_owner[] = {{CAP(vport_group_manager), 1}, {CAP(lag_master), 1}};

} // namespace

void offer_port_features(const AdapterSpec& spec, const Offer& offer) {
    offer(cap_general, general);
    if (spec.node.is_ethernet)
        offer(cap_general, on_ethernet);
    // A virtual function cannot see its card's bond, so it gives its queues an affinity anyway.
    const bool can_bond = spec.is_second_function || spec.has_second_function;
    if (can_bond || spec.is_virtual_function)
        offer(cap_general, lag_affinity);
    if (can_bond)
        offer(cap_general, lag_owner);
}

} // namespace sim
