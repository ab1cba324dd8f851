// SPDX-License-Identifier: GPL-2.0
#include "queue/objects.h"

namespace sim {

namespace {

// Each event suggests these pages around its own, whether the region or the process has them or
// not.
constexpr u64 pages_before = 1, pages_after = 15;

} // namespace

bool PageFaults::are_taken() const {
    return objects_.vhca.has_page_faults() && std::ranges::any_of(objects_.eqs, [](const auto& eq) {
               return eq.second->wants(eqe::page_fault);
           });
}

void PageFaults::raise(const PageFault& fault, Resume resume) {
    const auto [mkey, iova, length] = fault.range;
    const u64 first = iova / adapter_page_size, last = (iova + length - 1) / adapter_page_size;
    Eqe event{};
    set(event, eqe::type, eqe::page_fault);
    set(event, eqe::sub_type, eqe::memory_fault);
    set(event, eqe::fault_is_last, 1);
    set(event, eqe::fault_token, ++last_token_);
    set(event, eqe::fault_mkey, mkey);
    set(event, eqe::fault_va, first * adapter_page_size);
    set(event, eqe::demand_fault_pages, last - first + 1);
    set(event, eqe::pre_demand_fault_pages, std::min(first, pages_before));
    set(event, eqe::post_demand_fault_pages, pages_after);
    pending_[last_token_] = std::move(resume);
    objects_.raise(event);
}

void PageFaults::resume(const Command& command) {
#define INFO(member)                                                                               \
    command.get(IFC(page_fault_resume_in, page_fault_info.mem_page_fault_info.member))
    const u64 token = INFO(fault_token_47_32) << 32 | INFO(fault_token_31_0);
    const auto fault = pending_.extract(token);
    require(!fault.empty(), rule::unknown_object, "no page fault has the token {:#x}", token);
    fault.mapped()(!INFO(error));
#undef INFO
}

} // namespace sim
