// SPDX-License-Identifier: GPL-2.0
// Requests that no fence separates. Packets and CQEs keep the order of the queue, but while a read,
// an atomic or a UMR is under way, those behind it may already gather their data or change a key.
#include "qp/objects.h"

namespace sim {
namespace {

constexpr unsigned max_overtakers = 8;
constexpr u64 max_gathered_early = 64 << 10;

} // namespace

void Requester::let_others_overtake() {
    WorkQueues& queues = qp_.work_queues();
    if ((fetched_.empty() && !queues.has_send_wqe()) || !qp_.objects().queue.backlog.toss())
        return;
    auto later = fetched_.begin();
    for (unsigned count = 0; count < max_overtakers; ++count, ++later) {
        if (later == fetched_.end()) {
            auto next = queues.has_send_wqe() ? fetch() : std::nullopt;
            if (!next)
                return;
            later = fetched_.insert(later, std::move(*next));
        }
        if (later->failure || !(later->has_overtaken || overtake(*later)))
            return;
    }
}

bool Requester::may_overtake(const SendWqe& later) const {
    using enum wqe::Fence;
    const SendWqe& earlier = *request_->wqe;
    if (earlier.is_rd_atomic())
        return later.fence <= initiator_small;
    // Any fence waits for a registration, because libmlx5 gives a fenced request no small fence.
    if (umr_has_translations(earlier.rest))
        return later.fence == none;
    // Only a registration can pass an invalidation, and umr_fence says which fence stops it.
    if (later.opcode != wqe::umr || !umr_has_translations(later.rest))
        return false;
    const u64 needed = qp_.vhca().capability(IFC(cmd_hca_cap, umr_fence));
    if (needed == MLX5_CAP_UMR_FENCE_STRONG && qp_.umr_scope() == UmrScope::own_pd)
        return later.fence != strong_ordering;
    return needed != MLX5_CAP_UMR_FENCE_NONE && later.fence == none;
}

// Returns whether those behind `later` may go on too. Its failure waits for its turn to complete.
bool Requester::overtake(Request& later) const {
    try {
        parse(later);
        const SendWqe& wqe = *later.wqe;
        const bool gathers = wqe.goes_on_the_wire() && !wqe.is_rd_atomic();
        if (!may_overtake(wqe) || (gathers && later.sg_list.size() > max_gathered_early))
            return false;
        if (gathers)
            later.sg_list = later.sg_list.gathered(qp_.mkey_user());
        else if (wqe.opcode == wqe::umr)
            run_umr(wqe);
        later.has_overtaken = true;
    } catch (const PageFault&) { // it faults again in its turn
        return false;
    } catch (const Violation&) {
        later.failure = std::current_exception();
    } catch (const WqeError&) {
        later.failure = std::current_exception();
    }
    return !later.failure;
}

} // namespace sim
