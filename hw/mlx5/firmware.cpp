// SPDX-License-Identifier: GPL-2.0
#include "firmware.hpp"

namespace planar::mlx5 {

Mailbox::Mailbox(u16 opcode, size_t in_size, size_t out_size)
    : in_size_{in_size}, out_size_{out_size} {
    if (in_size + out_size > sizeof(small_)) {
        if (auto memory = Array<u8>::create(in_size + out_size))
            large_ = *std::move(memory);
        else
            outcome_ = memory.error();
    }
    Writer<LAYOUT(nop_in)>{input(), outcome_}.set(IFC(nop_in, opcode), opcode);
}

Result<std::span<u8>> Mailbox::finished_input() {
    if (!outcome_)
        return outcome_.error();
    return std::span{input(), in_size_};
}

Result<> Mailbox::run(mlx5_core_dev* function) {
    const std::span<u8> in = TRY(finished_input());
    return from_errno(pmlx_execute(function, in.data(), in.size(), output(), out_size_));
}

// Dead firmware holds nothing, even if its death came while the command waited.
Result<> Mailbox::give_back(const Firmware& firmware, u32 number) {
    const Result<> outcome = with_retries([&] { return run(firmware); });
    if (outcome || pmlx_is_down(firmware.function()))
        return {};
    planar_warn(firmware.facts().device, "firmware keeps object %#x: command %#x gave error %d",
                number, Reader<LAYOUT(nop_in)>{input()}.get(IFC(nop_in, opcode)),
                to_errno(outcome));
    return outcome;
}

} // namespace planar::mlx5
