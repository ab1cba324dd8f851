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

Result<> Mailbox::run(const Firmware& firmware) {
    const std::span<u8> in = TRY(finished_input());
    return from_errno(pmlx_execute(firmware.function(), in.data(), in.size(), output(), out_size_));
}

Result<> Mailbox::insist(const Firmware& firmware) {
    return with_retries([&] { return run(firmware); });
}

} // namespace planar::mlx5
