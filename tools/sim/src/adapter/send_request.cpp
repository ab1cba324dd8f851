// SPDX-License-Identifier: GPL-2.0
#include "adapter/send_request.h"

#include "adapter/entries.h"
#include "base/rules.h"

#include <utility>

namespace sim {
namespace {

enum class Needs : u8 { nothing, connection, reliability };

struct Kind {
    u8 opcode;
    Operation operation;
    Needs needs;
};

constexpr Kind kinds[] = {
    {wqe::send, Operation::send, Needs::nothing},
    {wqe::send_with_immediate, Operation::send, Needs::nothing},
    {wqe::send_and_invalidate, Operation::send, Needs::reliability},
    {wqe::write, Operation::write, Needs::connection},
    {wqe::write_with_immediate, Operation::write, Needs::connection},
    {wqe::read, Operation::read, Needs::reliability},
    {wqe::compare_swap, Operation::compare_swap, Needs::reliability},
    {wqe::fetch_add, Operation::fetch_add, Needs::reliability},
};

Operation operation_of(u8 opcode, Transport transport) {
    const Needs offered = transport == Transport::ud   ? Needs::nothing
                          : transport == Transport::uc ? Needs::connection
                                                       : Needs::reliability;
    const auto* kind = std::ranges::find(kinds, opcode, &Kind::opcode);
    require(kind != std::end(kinds) && kind->needs <= offered, rule::work_request,
            "this QP cannot run opcode {:#x}", opcode);
    return kind->operation;
}

} // namespace

SendRequest::SendRequest(View entry, Transport transport)
    : opcode(get(entry, wqe::opcode)), signaled(get(entry, wqe::wants_completion)),
      solicited(get(entry, wqe::solicited)), immediate(get(entry, wqe::immediate)) {
    const auto take = [&](std::size_t size) {
        require(size <= entry.size(), rule::work_request, "opcode {:#x} lacks a segment", opcode);
        return std::exchange(entry, entry.subspan(size)).first(size);
    };
    take(wqe::segment);
    if (transport == Transport::xrc && opcode != wqe::nop)
        shared_queue = get(take(wqe::segment), wqe::shared_queue);
    if (goes_on_the_wire())
        operation = operation_of(opcode, transport);
    if (goes_on_the_wire() && transport == Transport::ud) {
        address_vector = owned(take(wqe::address_vector));
        require(get(address_vector, wqe::extended_vector), rule::work_request,
                "a datagram needs a whole address vector");
    }
    if (operation != Operation::send) {
        const View remote = take(wqe::segment);
        remote_address = get(remote, wqe::remote_address);
        remote_key = get(remote, wqe::rkey);
    }
    if (operation > Operation::read) {
        const View operands = take(wqe::segment);
        operand = get(operands, wqe::operand);
        compare = get(operands, wqe::compare);
    }
    body = owned(entry);
}

bool SendRequest::goes_on_the_wire() const { return opcode != wqe::nop && opcode != wqe::umr; }

} // namespace sim
