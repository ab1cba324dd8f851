// SPDX-License-Identifier: GPL-2.0
// What mr/, queue/, qp/ and nic/ model.
#include "fw/features.h"

namespace sim {
namespace {

constexpr Override general[] = {
    {CAP(ud), 1},
    {CAP(uc), 1},
    {CAP(rc), 1},
    {CAP(xrc), 1},
    {CAP(atomic), 1},
    {CAP(imaicl), 1}, // memory windows
    {CAP(cq_resize), 1},
    {CAP(block_lb_mc), 1},
    {CAP(umr_extended_translation_offset), 1},
    {CAP(out_of_seq_cnt), 1},
    {CAP(retransmission_q_counters), 1},
    {CAP(enhanced_error_q_counters), 1},
    {CAP(cqe_version), 1},
};

constexpr Override on_ethernet[] = {
    {CAP(cq_moderation), 1},
    {CAP(modify_rq_counter_set_id), 1},
};

// The atomics are compare-and-swap and fetch-and-add, of 8 bytes, in either byte order.
constexpr Override atomics[] = {
    {IFC(atomic_caps, atomic_operations), 3},
    {IFC(atomic_caps, atomic_size_qp), MLX5_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES},
    {IFC(atomic_caps, supported_atomic_req_8B_endianness_mode_1), 1}};

} // namespace

void offer_transport_features(const AdapterSpec& spec, const Offer& offer) {
    offer(cap_general, general);
    offer(cap_atomic, atomics);
    if (spec.node.is_ethernet)
        offer(cap_general, on_ethernet);
}

} // namespace sim
