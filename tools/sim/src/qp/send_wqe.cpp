// SPDX-License-Identifier: GPL-2.0
#include "qp/send_wqe.h"

#include "base/rules.h"

#include <utility>

namespace sim {
namespace {

// Each of these services has all the opcodes of those before it.
enum class Service : u8 { datagram, connected, reliable };

struct OpcodeTraits {
    u8 opcode;
    Operation operation;
    Service needs;
};

constexpr OpcodeTraits opcodes[] = {
    {wqe::send, Operation::send, Service::datagram},
    {wqe::send_imm, Operation::send, Service::datagram},
    {wqe::send_inval, Operation::send, Service::reliable},
    {wqe::rdma_write, Operation::rdma_write, Service::connected},
    {wqe::rdma_write_imm, Operation::rdma_write, Service::connected},
    {wqe::rdma_read, Operation::rdma_read, Service::reliable},
    {wqe::atomic_cs, Operation::compare_swap, Service::reliable},
    {wqe::atomic_fa, Operation::fetch_add, Service::reliable},
};

Operation operation_of(u8 opcode, Transport transport) {
    const Service offered = transport == Transport::ud   ? Service::datagram
                            : transport == Transport::uc ? Service::connected
                                                         : Service::reliable;
    require(opcode != wqe::atomic_masked_cs && opcode != wqe::atomic_masked_fa,
            rule::unmodelled_feature, "masked atomics");
    const auto* traits = std::ranges::find(opcodes, opcode, &OpcodeTraits::opcode);
    require(traits != std::end(opcodes) && traits->needs <= offered, rule::work_request,
            "this QP cannot run opcode {:#x}", opcode);
    return traits->operation;
}

} // namespace

SendWqe::SendWqe(View bytes, Transport transport)
    : opcode(get(bytes, wqe::opcode)), fence{static_cast<wqe::Fence>(get(bytes, wqe::fence))},
      signaled(get(bytes, wqe::cq_update)), solicited(get(bytes, wqe::solicited)),
      imm(get(bytes, wqe::imm)) {
    const auto next_segment = [&](std::size_t size = wqe::ds_size) {
        require(size <= bytes.size(), rule::work_request, "opcode {:#x} lacks a segment", opcode);
        return std::exchange(bytes, bytes.subspan(size)).first(size);
    };
    require(fence <= wqe::Fence::small_and_fence, rule::work_request, "there is no fence {}",
            std::to_underlying(fence));
    next_segment(); // the control segment
    if (transport == Transport::xrc && opcode != wqe::nop)
        xrc_srqn = get(next_segment(), wqe::xrc_srqn);
    if (goes_on_the_wire())
        operation = operation_of(opcode, transport);
    if (goes_on_the_wire() && transport == Transport::ud) {
        av = owned(next_segment(av::size));
        require(get(av, av::is_extended), rule::work_request,
                "a datagram needs a whole address vector");
    }
    if (goes_on_the_wire() && transport == Transport::dc) {
        av = owned(next_segment(av::compact_size));
        av.resize(av::size);
        if (get(av, av::is_extended))
            copy(Span{av}.subspan(av::compact_size), next_segment(av::size - av::compact_size));
    }
    if (operation != Operation::send) {
        const View raddr_segment = next_segment();
        raddr = get(raddr_segment, wqe::raddr);
        rkey = get(raddr_segment, wqe::rkey);
    }
    if (is_atomic()) {
        const View atomic_segment = next_segment();
        swap_add = get(atomic_segment, wqe::swap_add);
        compare = get(atomic_segment, wqe::compare);
    }
    rest = owned(bytes);
}

bool SendWqe::goes_on_the_wire() const { return opcode != wqe::nop && opcode != wqe::umr; }

} // namespace sim
